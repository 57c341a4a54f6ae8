"""Each animal's cohort: its place in time, counted in generations.

The longest path up to a founder puts an animal too early where its ancestors are unknown. Those
born in its year, or else its contemporaries in the records, or else its offspring, tell better.
"""

from collections.abc import Sequence

import numpy as np

from genopred.core.arrays import Floats, Ints, labels
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.records import Factor, Records

_TELLS_TIME = 0.5  # the share of the variance of generations that a class must explain


def by_layer(depth: Ints) -> list[Ints]:
    """The positions of each depth that occurs, from the least."""
    order = np.argsort(depth, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(depth[order])) + 1)


def _level_generations(factor: Factor, generation: Ints) -> tuple[float, Floats]:
    """How well a class tells its records' generations, and each level's. Founders have no say."""
    is_placed = (generation > 0) & (factor.codes >= 0)
    codes, generation = factor.codes[is_placed], generation[is_placed]
    sizes = np.bincount(codes, minlength=len(factor.levels) + 1)  # the last is the missing level
    means = np.bincount(codes, generation, len(sizes)) / sizes.clip(1)
    freedom = len(codes) - np.count_nonzero(sizes)
    if 2 * freedom <= len(codes) or not np.ptp(generation):
        return 0, means
    return 1 - ((generation - means[codes]) ** 2).sum() / freedom / generation.var(), means


def _by_contemporaries(pedigree: Pedigree, animal: Ints, classes: Sequence[Factor]) -> Floats:
    """The generation in the level of each animal's first record; NaN where no class tells."""
    found, best = np.full(len(pedigree), np.nan), _TELLS_TIME
    for factor in classes:
        explained, means = _level_generations(factor, pedigree.generations[animal])
        if explained > best:
            found[:], best = np.inf, explained
            np.minimum.at(found, animal, np.floor(means[factor.codes] + 0.5))
    return np.where(np.isfinite(found), found, np.nan)


def _by_year(pedigree: Pedigree, years: Floats) -> Floats:
    """The generation of those born in each animal's year; NaN where that does not tell."""
    dated = np.flatnonzero(~np.isnan(years))
    levels, codes = np.unique(years[dated], return_inverse=True)
    return _by_contemporaries(pedigree, dated, [Factor("year", codes, labels(map(str, levels)))])


def cohorts(pedigree: Pedigree, years: Floats, records: Records, genotyped: Ints) -> Ints:
    """Each is later than its parents'. A genotyped animal that nothing else places is young."""
    known, layers = _by_year(pedigree, years), by_layer(pedigree.generations)
    recorded = _by_contemporaries(pedigree, records.animal, records.classes)
    known = np.where(np.isnan(known), recorded, known)
    cohort = np.append(np.nan_to_num(known), -1).astype(np.int64)  # the last is unknown
    for animals in layers:
        of_parents = np.maximum(cohort[pedigree.sire[animals]], cohort[pedigree.dam[animals]])
        cohort[animals] = np.maximum(cohort[animals], of_parents + 1)
    childless = np.iinfo(np.int64).max
    first_offspring = np.full(len(cohort), childless)
    for animals in reversed(layers):
        parents = animals[np.isnan(known[animals]) & (first_offspring[animals] < childless)]
        cohort[parents] = first_offspring[parents] - 1
        for parent in (pedigree.sire, pedigree.dam):
            np.minimum.at(first_offspring, parent[animals], cohort[animals])
    is_unplaced = np.isnan(known) & pedigree.is_founder & ~pedigree.is_parent
    is_unplaced[records.animal] = False
    cohort[genotyped[is_unplaced[genotyped]]] = cohort.max()
    return cohort[:-1]
