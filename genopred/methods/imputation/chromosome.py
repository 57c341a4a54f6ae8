"""Phasing and imputation of one chromosome, in two cycles over its panels.

The first cycle masks some known calls, to learn how often the model errs and where. The second
uses every call, and the haplotypes that the first left in each animal's offspring.
"""

import zlib
from dataclasses import asdict, dataclass

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Advance, Floats, Ints, Mask, aligned_zeros, no_progress
from genopred.core.vector import vector_path
from genopred.data.genotypes.bits import Bits, as_bits, count_bits, missing_in, transposed
from genopred.data.genotypes.haplotypes import Phased
from genopred.kernels import imputation as kernels
from genopred.methods.imputation.family import Family
from genopred.methods.imputation.plan import Lenders, Plan
from genopred.methods.imputation.settings import LIBRARY_ANIMALS, Effort

_ANIMALS_AT_ONCE = 1024
_USUAL_ERROR = 0.0015  # of an allele against its template's
_PRIOR_CALLS = 20  # with the usual error, beside a SNP's own
_PRIOR_ERRORS = 3  # as the model expects them, beside a bin's own
_FIRST_ANIMALS = 256  # that are phased from each other
_ROUGH_ROUNDS = 2
_SAMPLE = 1024  # of a panel's animals, which suffice to measure its errors
_FAR_WORSE, _BAD_SHARE = 4, 0.02  # times the panel's rate of errors, and this on top
_SHARE_OF_VARIANCE = 0.05
_UNTELLING = 0.02  # a SNP with such an excess of errors would break true matches


@dataclass(frozen=True)
class Herd:
    """The animals on one chromosome. The last ones may bring `known` haplotypes, and stay so."""

    calls: Bits  # animals by 2 by words
    morgans: Floats
    panels: Ints  # of each animal
    plan: Plan
    family: Family
    haploid: Mask
    known: Bits
    known_excess: Floats  # as `Phased.excess`

    def fingerprint(self, min_probability: float, seed: int) -> int:
        """A checksum of all that decides the result."""
        checksum = zlib.crc32(repr((float(min_probability), seed)).encode())
        arrays = self.calls, self.morgans, self.panels, self.family.parents, self.haploid
        for array in arrays:
            checksum = zlib.crc32(array.data, checksum)
        return checksum


class _Tallies:
    """What filling adds up: see the kernel."""

    def __init__(self, n_animals: int, n_snps: int, n_panels: int) -> None:
        self.by_animal, self.by_site = np.zeros((n_animals, 2)), np.zeros((n_panels, n_snps, 4))
        self.by_bin = np.zeros((n_panels, 2, kernels.BINS, 3))

    def calibration(self) -> Floats:
        """Panels by bins: the errors found over those that the model expected."""
        singly, whole_snps = self.by_bin[:, 0], self.by_bin[:, 1]
        tallies = np.where(whole_snps.any(axis=(1, 2), keepdims=True), whole_snps, singly)
        ratios = (tallies[..., 1] + _PRIOR_ERRORS) / (tallies[..., 2] + _PRIOR_ERRORS)
        return ratios.astype(np.float32)

    def excess(self) -> Floats:
        """Each SNP's share of errors beyond what the model and the other SNPs make likely."""
        _, calls, errors, modelled = self.by_site.sum(axis=0).T
        usual = modelled * (errors.sum() + _PRIOR_ERRORS) / (modelled.sum() + _PRIOR_ERRORS)
        return np.maximum(errors - usual - 2 * np.sqrt(usual) - 1, 0) / (calls + _PRIOR_CALLS)

    def suspects(self, variance: Floats) -> Mask:
        """The SNPs whose known calls are mispredicted far more often than their panels' others.

        One ancestor's wrong phase spoils many calls of a SNP, the more so the greater its
        `variance`, which is 2pq. At a misplaced SNP the share of errors is near that variance.
        """
        calls, errors = self.by_site[..., 1], self.by_site[..., 2]
        rates = errors.sum(axis=1, keepdims=True) / np.maximum(calls.sum(axis=1, keepdims=True), 1)
        expected = (_FAR_WORSE * rates + _BAD_SHARE + _SHARE_OF_VARIANCE * variance) * calls
        return (errors > expected + 2 * np.sqrt(expected) + 1).any(axis=0)


class _Imputer:
    """The haplotypes as they improve."""

    def __init__(self, herd: Herd, seed: list[int], advance: Advance) -> None:
        self.herd, self.plan, self.advance = herd, herd.plan, advance
        self.rng = np.random.default_rng(seed)
        self.n_snps, self.n_animals = len(herd.morgans), len(herd.calls)
        self.everywhere = as_bits(np.ones(self.n_snps, bool))
        frequencies = self._frequencies()
        self.variance = (2 * frequencies * (1 - frequencies)).astype(np.float32)
        self.major = as_bits(frequencies > 0.5)

        low, high = herd.calls[:, :1], herd.calls[:, 1:]
        self.sure: Bits = np.repeat(~(low ^ high), 2, axis=1)
        self.haplotypes: Bits = self.sure & ~low | ~self.sure & self.major
        if len(herd.known):
            self.haplotypes[-len(herd.known) :] = herd.known
            self.sure[-len(herd.known) :] = self.everywhere
        self.doubtful = missing_in(herd.calls) & self.everywhere
        self.error, self.excess = np.zeros((2, self.n_snps), np.float32)
        self._set_excess(herd.known_excess)
        self.calibration = np.ones((len(self.plan.sizes), kernels.BINS), np.float32)

        self.phased = self.plan.finished[herd.panels]
        self.filled = self.phased.copy()
        self.by_age = np.lexsort((self.rng.random(self.n_animals), herd.family.generation))
        rank = self.plan.rank[herd.panels]
        starts, gametes = herd.family.gametes(herd.haploid, rank)
        # Parents have the best phases, and carry what their offspring carry.
        self.offspring = np.diff(starts)[: self.n_animals]
        self.by_merit = np.lexsort((self.rng.random(self.n_animals), -self.offspring, rank))
        self.in_both_cycles = self._copied_or_sampled()
        self.kernel = kernels.Chromosome(
            herd.calls,
            self.haplotypes,
            self.sure,
            herd.morgans.astype(np.float32),
            self.error,
            herd.family.parents,
            starts,
            gametes,
            herd.haploid.view(np.uint8),
            vector_path(),
        )

    def _frequencies(self) -> Floats:
        low, high = (transposed(self.herd.calls[:, plane], self.n_snps) for plane in range(2))
        missing, one, none = map(count_bits, (low & ~high, high & ~low, low & high))
        return 1 - (2 * none + one + 0.5) / (2 * (self.n_animals - missing) + 1)

    def _set_excess(self, excess: Floats) -> None:
        self.excess[:] = excess
        self.error[:] = np.minimum(_USUAL_ERROR + excess, 0.45)

    def _library(self, panel: int, lenders: Lenders, among: Mask) -> Ints:
        lending = lenders.library[self.herd.panels] & among
        return self.by_merit[lending[self.by_merit]][: self._effort(panel).library_animals]

    def _copied_or_sampled(self) -> Mask:
        """The parents, the libraries' members, and a sample of each panel."""
        everyone = np.ones(self.n_animals, bool)
        chosen = np.isin(np.arange(self.n_animals), self.herd.family.parents)
        for panel in self.plan.turns:
            filling = self.plan.for_filling(panel, from_later=True)
            for lenders in (self.plan.for_phasing(panel), *filling):
                chosen[self._library(panel, lenders, everyone)] = True
            animals = self._animals(panel)
            chosen[animals[:: max(1, len(animals) // _SAMPLE)]] = True
        return chosen

    def _lend(self, panel: int, lenders: Lenders, used: Mask) -> None:
        """Show the kernel the relatives and the library, as their haplotypes are now."""
        worth = np.full(len(self.herd.family.parents), kernels.UNUSABLE, np.int8)
        own = lenders.worth[self.herd.panels]
        own[(own == kernels.WELL_IMPUTED) & ~self.filled] = kernels.IMPUTED
        worth[: self.n_animals] = own
        reliable = self.excess < _UNTELLING
        telling, bounds = self.plan.blocks(panel, self.variance * (used & reliable))
        self.kernel.set_panel(worth, as_bits(used), as_bits(telling & reliable), bounds)

        members = self._library(panel, lenders, self.phased)
        alleles = self.haplotypes[members].reshape(-1, len(self.everywhere))
        unsure = ~self.sure[members].reshape(alleles.shape)
        whole_vectors = 8 * max(1, -(-len(alleles) // 512))
        carriers = aligned_zeros((2, 64 * len(self.everywhere), whole_vectors), np.uint64)
        kernels.transpose(~alleles | unsure, carriers[0])
        kernels.transpose(alleles | unsure, carriers[1])
        place = np.full(self.n_animals, -1)
        place[members] = np.arange(len(members))
        self.kernel.set_library(carriers, members, place)

    def _animals(self, panel: int) -> Ints:
        """The panel's animals, parents first."""
        return self.by_age[self.herd.panels[self.by_age] == panel]

    def _in_turn(self, panel: int, *, last: bool) -> Ints:
        """Earlier turns serve relatives and calibration. The others get a first and a `last`."""
        animals = self._animals(panel)
        return animals if last else animals[self.in_both_cycles[animals]]

    def _effort(self, panel: int) -> Effort:
        plan, morgans = self.plan, max(self.herd.morgans[-1], 0.01)
        return Effort(plan.counts[panel] / morgans, plan.sizes[plan.rank <= plan.rank[panel]].sum())

    def _seed(self) -> int:
        return int(self.rng.integers(2**62))

    def phase(self, panel: int, used: Mask, animals: Ints, *, rough: bool = False) -> None:
        first = not self.phased[animals].any()
        self._lend(panel, self.plan.for_phasing(panel), used)
        model, seed = asdict(self._effort(panel).for_phasing(rough, first)), self._seed()
        for part in parallel.blocks(len(animals), _ANIMALS_AT_ONCE):
            parallel.check_cancelled()
            self.kernel.phase(animals[part], model, seed)
        self.phased[animals] = True

    def phase_afresh(self, panel: int, used: Mask) -> None:
        """Give each animal a first phase, from a library that doubles as they get theirs."""
        animals, done = self._animals(panel), 0
        if self.phased.sum() < _FIRST_ANIMALS:  # the first ones have only each other's homozygotes
            done = _FIRST_ANIMALS
            self.phased[animals[:done]] = True
            for turn in range(_ROUGH_ROUNDS + 1):
                self.phase(panel, used, animals[:done], rough=turn < _ROUGH_ROUNDS)
        while done < len(animals):
            count = self.phased.sum() if self.phased.sum() < LIBRARY_ANIMALS else len(animals)
            self.phase(panel, used, animals[done : done + count])
            done += count

    def fill(
        self, panel: int, used: Mask, tallies: _Tallies, most_error: float, last: bool
    ) -> None:
        model, seed = asdict(self._effort(panel).for_filling()), self._seed()
        animals = self._in_turn(panel, last=last)
        for lenders in self.plan.for_filling(panel, from_later=last):
            self._lend(panel, lenders, used)
            for part in parallel.blocks(len(animals), _ANIMALS_AT_ONCE):
                parallel.check_cancelled()
                self.kernel.fill(
                    animals[part],
                    model,
                    seed,
                    as_bits(lenders.sites),
                    self.excess,
                    self.variance,
                    self.calibration[panel],
                    most_error,
                    self.doubtful,
                    tallies.by_animal,
                    tallies.by_site[panel],
                    tallies.by_bin[panel],
                )
        self.filled[animals] = True

    def cycle(self, most_error: float, *, last: bool) -> _Tallies:
        """Phase and fill each panel in turn."""
        plan = self.plan
        tallies = _Tallies(self.n_animals, self.n_snps, len(plan.sizes))
        used = {panel: np.ones(self.n_snps, bool) for panel in plan.turns}
        for panel in [] if last else plan.turns:
            used[panel] = ~plan.hidden(panel, self.rng)
            animals, shown = self.herd.panels == panel, as_bits(used[panel])
            self.sure[animals] &= shown
            self.haplotypes[animals] = self.haplotypes[animals] & shown | self.major & ~shown
        for panel in plan.turns:
            if not last:
                self.phase_afresh(panel, used[panel])
            effort = self._effort(panel)
            rounds = effort.rounds(last=last, densest=plan.rank[panel] == 0)
            for turn in range(1, rounds + 1):
                everyone = last and (turn == rounds or effort.is_very_sparse)
                self.phase(panel, used[panel], self._in_turn(panel, last=everyone))
            self.fill(panel, used[panel], tallies, most_error, last)
            self.advance(int(plan.sizes[panel]) * self.n_snps)
        self._set_excess(np.maximum(tallies.excess(), self.herd.known_excess))
        return tallies


def impute_chromosome(
    herd: Herd, min_probability: float, seed: list[int], advance: Advance = no_progress
) -> Phased:
    """The haplotypes of the animals that lack them. `advance` counts twice their calls."""
    imputer = _Imputer(herd, seed, advance)
    imputer.calibration = imputer.cycle(1.0, last=False).calibration()
    tallies = imputer.cycle(1 - min_probability, last=True)
    new = slice(len(herd.calls) - len(herd.known))
    filled = count_bits(missing_in(herd.calls[new]) & ~imputer.doubtful[new])
    return Phased(
        imputer.haplotypes[new] & imputer.everywhere,
        imputer.doubtful[new],
        np.column_stack([filled, tallies.by_animal[new]]),
        tallies.by_site.sum(axis=0)[:, :3],
        imputer.excess,
        tallies.suspects(imputer.variance),
        herd.fingerprint(min_probability, seed[0]),
    )
