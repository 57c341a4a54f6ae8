"""Each animal's cohort: its place in time, counted in years of birth or else in generations.

The longest path up to a founder puts an animal too early where its ancestors are unknown. Its year,
or else its contemporaries in the records, or else its offspring, tell better.
"""

import numpy as np

from genopred.core.arrays import Floats, Ints, Mask
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.records import Records

_MOST_PERIODS = 24
_ANCIENT = 0.01  # the share of the animals whose years all fall in the first period
_TELLS_TIME = 0.5  # the share of the variance of cohorts that a class must explain


def by_layer(depth: Ints) -> list[Ints]:
    """The positions of each depth that occurs, from the least."""
    order = np.argsort(depth, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(depth[order])) + 1)


def _periods(years: Floats) -> Ints:
    """The rank of each year, or of several if they are many; -1 without one, or if few have."""
    period, is_dated = np.full(len(years), -1), ~np.isnan(years)
    if is_dated.mean() > 0.5:
        dated = years[is_dated]
        first = np.quantile(dated, _ANCIENT, method="lower")
        levels, ranks = np.unique(dated.clip(first), return_inverse=True)
        period[is_dated] = ranks // -(len(levels) // -_MOST_PERIODS)
    return period


def _after_parents(pedigree: Pedigree, layers: list[Ints], earliest: Ints) -> Ints:
    """The earliest cohorts that are later than the parents'."""
    cohort = np.append(earliest, -1)  # the last is the unknown parent's
    for animals in layers:
        of_parents = np.maximum(cohort[pedigree.sire[animals]], cohort[pedigree.dam[animals]])
        cohort[animals] = np.maximum(cohort[animals], of_parents + 1)
    return cohort[:-1]


def _by_level(codes: Ints, cohort: Ints, has_say: Mask) -> tuple[float, Ints]:
    """How well a class tells the cohorts, and the usual one in each member's level, or -1."""
    is_placed = has_say & (codes >= 0)
    placed, cohort = codes[is_placed], cohort[is_placed]
    sizes = np.bincount(placed, minlength=codes.max(initial=0) + 1)
    means = np.bincount(placed, cohort, len(sizes)) / sizes.clip(1)
    usual = np.where(codes < 0, -1, np.floor(means[codes] + 0.5).astype(np.int64))
    freedom = len(placed) - np.count_nonzero(sizes)
    if 2 * freedom <= len(placed) or not np.ptp(cohort):
        return 0, usual
    return 1 - ((cohort - means[placed]) ** 2).sum() / freedom / cohort.var(), usual


def _by_contemporaries(records: Records, cohort: Ints, has_say: Mask) -> Ints:
    """The usual cohort in the level of each animal's first record; -1 where no class tells."""
    animal, best = records.animal, _TELLS_TIME
    found = np.full(len(cohort), unplaced := cohort.max() + 1)
    for factor in records.classes:
        explained, usual = _by_level(factor.codes, cohort[animal], has_say[animal])
        if explained > best:
            found[:], best = unplaced, explained
            np.minimum.at(found, animal[usual >= 0], usual[usual >= 0])
    return np.where(found < unplaced, found, -1)


def cohorts(pedigree: Pedigree, years: Floats, records: Records, genotyped: Ints) -> Ints:
    """Each is later than its parents'. A genotyped animal that nothing else places is young."""
    period, layers = _periods(years), by_layer(pedigree.generations)
    rough, has_say = _after_parents(pedigree, layers, period), ~pedigree.is_founder
    known = np.where(period < 0, _by_contemporaries(records, rough, has_say), period)
    cohort, childless = _after_parents(pedigree, layers, known), np.iinfo(np.int64).max
    first_offspring = np.full(len(cohort) + 1, childless)
    for animals in reversed(layers):
        parents = animals[(known[animals] < 0) & (first_offspring[animals] < childless)]
        cohort[parents] = first_offspring[parents] - 1
        for parent in (pedigree.sire, pedigree.dam):
            np.minimum.at(first_offspring, parent[animals], cohort[animals])
    # Where generations are shorter than periods, late founders must move on with the others.
    usual = np.minimum(_by_level(period, cohort, has_say)[1], first_offspring[:-1] - 1)
    cohort = np.where(pedigree.is_founder & (period > 0), np.maximum(cohort, usual), cohort)
    is_unplaced = (known < 0) & pedigree.is_founder & ~pedigree.is_parent
    is_unplaced[records.animal] = False
    cohort[genotyped[is_unplaced[genotyped]]] = cohort.max()
    return cohort
