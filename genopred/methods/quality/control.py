"""Quality control from start to end: chromosomes, animals, SNPs, then the checks of samples."""

import logging
import math
from dataclasses import dataclass, field, replace

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Dropped, Floats, Ints, Labels, Mask
from genopred.core.dropping import sift, tally
from genopred.core.errors import InputError
from genopred.data.genotypes.filters import Filters, below, snp_failures
from genopred.data.genotypes.packed import MISSING_CODE, ONE_COPY, Genotypes
from genopred.data.genotypes.snps import Snps
from genopred.kernels import quality as kernels
from genopred.methods.quality.chips import refuse_to_drop_a_chip
from genopred.methods.quality.chromosomes import sex_linked_snps, unwanted
from genopred.methods.quality.duplicates import Duplicates, find_duplicates
from genopred.methods.quality.merge import Merged, Scores
from genopred.methods.quality.pairs import LEAST_SNPS, Screen
from genopred.methods.quality.parentage import Parentage, Parents, check_parentage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Thresholds:
    """The limits of quality control, and what is dropped at them."""

    filters: Filters = field(default_factory=Filters)
    chromosomes: tuple[str, ...] = ("autosomes",)
    hwe: float = 0.0
    animal_gencall: float = 0.0
    snp_gencall: float = 0.0
    duplicate_discordance: float = 0.05
    conflict_rate: float = 0.01
    drop_duplicates: bool = False
    drop_conflicts: bool = False
    drop_sparse_chips: bool = False


class Ledger:
    """A row for each animal or SNP: its statistics, and why it was dropped if it was."""

    def __init__(self, kind: str, names: Labels) -> None:
        self.kind, self.names = kind, names
        self.kept = np.arange(len(names))
        self.reasons = np.full(len(names), None, object)
        self.statistics: dict[str, Floats] = {}
        self.dropped: list[Dropped] = []

    def note(self, name: str, values: Floats) -> None:
        """`values` are for those still kept."""
        self.statistics.setdefault(name, np.full(len(self.names), np.nan))[self.kept] = values

    def drop(self, failures: dict[str, Mask]) -> Mask:
        """`failures` and the result, who stays, are for those still kept."""
        stays, dropped = sift(self.kind, self.names[self.kept], failures)
        self.dropped += dropped
        for reason, failed in reversed(failures.items()):
            self.reasons[self.kept[failed]] = reason
        if not stays.any():
            raise InputError(f"no {self.kind} passes ({tally(self.dropped)}); loosen the filters")
        self.kept = self.kept[stays]
        return stays


@dataclass(frozen=True)
class QualityOutcome:
    """The genotypes that pass quality control, and what it found on the way."""

    genotypes: Genotypes
    animals: Ledger
    snps: Ledger
    all_snps: Snps
    checked_ids: Labels  # the animals that `duplicates` and `parentage` count among
    duplicates: Duplicates
    parentage: Parentage


def hardy_weinberg(genotypes: Genotypes) -> Floats:
    """The p-value of the exact test for each SNP."""
    factorials = np.array([math.lgamma(n + 1) for n in range(2 * genotypes.n_animals + 1)])
    counts, p = genotypes.code_counts, np.empty(genotypes.n_snps)
    parallel.map_in_threads(
        lambda rows: kernels.hardy_weinberg(counts[rows], factorials, p[rows]),
        parallel.blocks(len(p), 1024),
    )
    return p


def _chips(merged: Merged) -> tuple[Ints, Mask]:
    """Animals grouped by the panels that they are on: each one's group, and each group's SNPs."""
    on_panel = np.zeros((merged.genotypes.n_animals, len(merged.sources)), bool)
    for panel, source in enumerate(merged.sources):
        on_panel[source.animals, panel] = True
    patterns, groups = np.unique(on_panel, axis=0, return_inverse=True)
    typed = np.array([source.rows >= 0 for source in merged.sources])
    return groups.ravel(), np.array([typed[pattern].any(axis=0) for pattern in patterns])


def _animal_failures(
    genotypes: Genotypes, typed: Ints, ledger: Ledger, limits: Thresholds
) -> dict[str, Mask]:
    """`typed` counts the SNPs that were tried on each animal and called in some."""
    called = genotypes.n_snps - genotypes.count_by_animal(MISSING_CODE)
    ledger.note("call_rate", call_rates := called / np.maximum(typed, 1))
    ledger.note("heterozygosity", _ratio(genotypes.count_by_animal(ONE_COPY), called))
    least_rate, least_score = limits.filters.animal_call_rate, limits.animal_gencall
    poorly_called = below(call_rates, least_rate)
    if not limits.drop_sparse_chips:
        refuse_to_drop_a_chip(genotypes, poorly_called)
    return {
        f"call rate below {least_rate:g}": poorly_called,
        f"mean GenCall score below {least_score:g}": ledger.statistics["gencall"] < least_score,
    }


def _ratio(part: Floats | Ints, whole: Floats | Ints) -> Floats:
    return np.where(whole > 0, part / np.maximum(whole, 1), np.nan)


def _snp_failures(
    genotypes: Genotypes, typed: Ints, sex_linked: Mask, ledger: Ledger, limits: Thresholds
) -> dict[str, Mask]:
    """`typed` counts the animals on which each SNP was tried."""
    called = genotypes.n_animals - genotypes.code_counts[:, MISSING_CODE]
    frequencies = np.where(called > 0, genotypes.frequencies, np.nan)
    p = np.where(sex_linked | (called == 0), np.nan, hardy_weinberg(genotypes))
    ledger.note("call_rate", call_rates := called / np.maximum(typed, 1))
    ledger.note("freq", frequencies)
    ledger.note("maf", np.minimum(frequencies, 1 - frequencies))
    ledger.note("heterozygosity", _ratio(genotypes.code_counts[:, ONE_COPY], called))
    ledger.note("hwe_p", p)
    scores = ledger.statistics["gencall"][ledger.kept]
    return snp_failures(genotypes, call_rates, limits.filters) | {
        f"mean GenCall score below {limits.snp_gencall:g}": scores < limits.snp_gencall,
        f"Hardy-Weinberg p below {limits.hwe:g}": p < limits.hwe,
    }


def _keep_animals(genotypes: Genotypes, stays: Mask) -> Genotypes:
    return (
        genotypes if stays.all() else genotypes.take_animals(np.flatnonzero(stays), overwrite=True)
    )


def _check_samples(
    genotypes: Genotypes, parents: Parents, sex_linked: Mask, snps: Ledger, limits: Thresholds
) -> tuple[Duplicates, Parentage]:
    autosomal = ~sex_linked
    if autosomal.any() and not autosomal.all():
        genotypes = replace(
            genotypes, packed=genotypes.packed[autosomal], snps=genotypes.snps.take(autosomal)
        )
    if genotypes.n_snps < LEAST_SNPS:
        log.warning(f"with fewer than {LEAST_SNPS} SNPs, duplicates and parents cannot be checked")
    screen = Screen(genotypes)
    parentage = check_parentage(genotypes, screen, parents, limits.conflict_rate)
    error_rates = np.full(len(autosomal), np.nan)
    error_rates[autosomal | ~autosomal.any()] = parentage.snp_error_rates
    snps.note("mendel_error_rate", error_rates)
    return find_duplicates(genotypes, screen, limits.duplicate_discordance), parentage


def _sample_failures(
    duplicates: Duplicates, parentage: Parentage, call_rates: Floats, limits: Thresholds
) -> dict[str, Mask]:
    repeated, in_conflict = np.zeros((2, len(call_rates)), bool)
    first_is_worse = call_rates[duplicates.first] < call_rates[duplicates.second]
    repeated[np.where(first_is_worse, duplicates.first, duplicates.second)] = limits.drop_duplicates
    in_conflict[parentage.animal[parentage.conflict]] = limits.drop_conflicts
    return {"duplicate sample": repeated, "conflict with a parent": in_conflict}


def control(
    merged: Merged, scores: Scores, parents: Parents, sexes: Ints, limits: Thresholds
) -> QualityOutcome:
    """Apply every check in turn. `scores` are NaN where there are none. `merged` is spoiled."""
    genotypes, all_snps = merged.genotypes, merged.genotypes.snps
    animals, snps = Ledger("animal", genotypes.ids), Ledger("snp", all_snps.name)
    animals.note("gencall", scores[0])
    snps.note("gencall", scores[1])
    groups, typed = _chips(merged)

    sex_linked = sex_linked_snps(genotypes, sexes)
    outside = unwanted(all_snps.chrom, limits.chromosomes, sex_linked)
    genotypes = genotypes.keep_snps(snps.drop(outside))
    typed = typed[:, snps.kept]
    tried = (typed & (genotypes.snp_call_rates > 0)).sum(axis=1)[groups]
    failures = {"calls differ between panels": merged.discordance > limits.duplicate_discordance}
    failures |= _animal_failures(genotypes, tried, animals, limits)
    genotypes = _keep_animals(genotypes, animals.drop(failures))

    tried = np.bincount(groups[animals.kept], minlength=len(typed)) @ typed
    failures = _snp_failures(genotypes, tried, sex_linked[snps.kept], snps, limits)
    genotypes = genotypes.keep_snps(snps.drop(failures))

    checked_ids = genotypes.ids
    duplicates, parentage = _check_samples(
        genotypes, parents.among(animals.kept), sex_linked[snps.kept], snps, limits
    )
    call_rates = animals.statistics["call_rate"][animals.kept]
    stays = animals.drop(_sample_failures(duplicates, parentage, call_rates, limits))
    return QualityOutcome(
        _keep_animals(genotypes, stays), animals, snps, all_snps, checked_ids, duplicates, parentage
    )
