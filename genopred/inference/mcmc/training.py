"""The genotypes of one fit's records, as the sweep over the SNPs reads them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from genopred.core import parallel
from genopred.core.arrays import Bytes, Floats, Ints, aligned_zeros
from genopred.core.errors import InputError
from genopred.core.vector import vector_path
from genopred.data.genotypes.coded import CodedGenotypes
from genopred.inference.mcmc.panel import SamplerGenotypes, slots_of
from genopred.kernels import bayes

# Chains share the panel, where animals without a record have weight 0. Below this share of
# animals with records, a small copy of their genotypes saves more than it costs.
COPY_BELOW_SHARE = 0.5
WIDEST_WEIGHT_RATIO = 1e8

_SHORTEST_SPAN, _LONGEST_SPAN = 64, 512
_VISITS_PER_EFFECT = 3
_FREE_BYTES = 32e6  # of correlations; beyond this they may take half as much as the genotypes
_UNEVEN_WEIGHTS = 8  # the largest over the mean, from which correlations need more digits


@dataclass(frozen=True)
class TrainingGenotypes:
    """The recorded animals' genotypes, with each animal's total weight."""

    panel: SamplerGenotypes
    packed: Bytes  # the panel's, or a copy of the recorded animals
    slots: Ints  # each record's animal in `packed`
    panel_slots: Ints  # and in the panel
    slot_weights: Floats  # each animal's total, in half precision and in units of `weight_unit`
    weight_unit: float
    weighted: bool  # whether any animal's total is not 1
    record_weights: Floats  # moved by up to 0.05%, so that they add up to `slot_weights`
    entries: NDArray[np.void]  # the panel's, with each SNP's z′Wz
    span: int  # the SNPs stand in spans of so many
    correlations: Ints  # under W, of each SNP with the later ones of its span: in 15 bits

    def of_records(self, records: Ints) -> "TrainingGenotypes":
        """With only these records. The others stay in the animals' weights, as gaps to fill."""
        return replace(
            self,
            slots=self.slots[records],
            panel_slots=self.panel_slots[records],
            record_weights=self.record_weights[records],
        )


def choose_span(panel: SamplerGenotypes, pi: float, iterations: int) -> int:
    """A power of two. Longer spans save passes over the animals, and cost more correlations."""
    fills_a_batch = 2 * _SHORTEST_SPAN / min(2, _VISITS_PER_EFFECT * (1 - pi))
    pays_back = np.sqrt(32 * iterations)
    allowed_bytes = max(_FREE_BYTES, panel.genotypes.packed.nbytes / 2)
    # A pass over few animals takes less time than fetching correlations from memory.
    row_bytes = panel.genotypes.packed.shape[1]
    fits = allowed_bytes / len(panel.entries)
    longest = min(_LONGEST_SPAN, fills_a_batch, pays_back, row_bytes, fits)
    return 1 << int(np.log2(max(_SHORTEST_SPAN, longest)))


def n_correlations(n_snps: int, span: int) -> int:
    """How many of them a fit stores for one set of weights."""
    return -(-n_snps // span) * span * (span - 1) // 2


def _in_half_precision(totals: Floats) -> tuple[Floats, float]:
    """Weights to within 0.05%, and their unit. No chain is long enough to tell the difference."""
    largest, smallest = totals.max(), totals[totals > 0].min()
    if largest > WIDEST_WEIGHT_RATIO * smallest:
        raise InputError(
            f"the weights run from {smallest:g} to {largest:g}, and bayesc takes a ratio up to "
            f"{WIDEST_WEIGHT_RATIO:g}; leave out the records with next to no weight"
        )
    unit = 2.0 ** (int(np.frexp(largest)[1]) - 15)
    return (totals / unit).astype(np.float16), unit


def training_genotypes(
    panel: SamplerGenotypes, animals: Ints, weights: Floats, span: int
) -> TrainingGenotypes:
    """The genotypes of records with these `weights`, whose `animals` count `panel.genotypes`."""
    coded, columns, recorded = panel.coded, animals, np.unique(animals)
    if len(recorded) < COPY_BELOW_SHARE * len(panel.ids):
        coded = CodedGenotypes(panel.genotypes.take_animals(recorded), coded.values)
        columns = np.searchsorted(recorded, animals)
    exact = np.bincount(columns, weights, coded.genotypes.n_animals).astype(float)
    halves, unit = _in_half_precision(exact)
    totals = halves.astype(float) * unit
    slot_weights = aligned_zeros((4 * coded.genotypes.packed.shape[1],), np.float16)
    slot_weights[slots_of(np.arange(len(totals)))] = halves
    entries = aligned_zeros(panel.entries.shape, panel.entries.dtype)  # each within a cache line
    entries[:] = panel.entries
    entries["squares"] = coded.squared().transposed_times(totals)[panel.snp_order]
    training = TrainingGenotypes(
        panel=panel,
        packed=coded.genotypes.packed,
        slots=slots_of(columns),
        panel_slots=slots_of(animals),
        slot_weights=slot_weights,
        weight_unit=unit,
        weighted=bool((totals != 1).any()),
        record_weights=weights * (totals[columns] / exact[columns]),
        entries=entries,
        span=span,
        correlations=np.zeros(n_correlations(len(entries), span), np.int16),
    )
    is_uneven = totals.max() > _UNEVEN_WEIGHTS * totals.mean()

    def fill(snps: slice) -> None:
        parallel.check_cancelled()
        bayes.fill_correlations(training, snps.start, snps.stop, is_uneven, vector_path())

    parallel.map_in_threads(fill, parallel.blocks(len(entries), 4 * span))
    return training
