"""What an unknown parent is expected to be worth: the mean of its cohort's known parents.

These means are further levels after the animals, and each is a weighted sum of earlier levels plus
a deviation of its own, just as an animal is. The first levels are the `LAGS`, then come the means
of each cohort's sires and dams, and last the partial sums.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats, Ints
from genopred.data.pedigree.pedigree import Pedigree

# How far unknown parents may be from the known, as variances in genetic variances: all sires, all
# dams, and by the last cohort the parents of founders, which may come from another population.
LAGS = {"sires": 0.25, "dams": 0.05, "founders": 4.0}

_OWN_VARIANCE = 0.01  # of a cohort's mean
_AMONG_PARENTS = 0.25  # the variance by which a few known parents may miss the unknown
_SUMMED_AT_ONCE = 8  # parents: those of one sum are all linked in the inverse
_VARIANCE_OF_SUMS = 0.002  # what each round of partial sums adds to the mean
_STAGES = 12  # rounds of sums before a cohort's animals: enough for any number of parents


class _Level(NamedTuple):
    members: Ints
    weights: Floats
    variance: float
    depth: int  # it comes after its members'


@dataclass(frozen=True)
class CohortMeans:
    """u = `parents`·u + deviations, over the animals and the further levels."""

    parents: sparse.csr_array  # without the animals' known parents
    variances: Floats  # of the further levels' deviations
    depth: Ints  # of every level: it is beyond that of all its parents
    n_means: int  # the further levels that stand in for parents, with the lags


def _levels_of(cohort: Ints, first: int) -> Ints:
    """The mean of each cohort's sires and, below, of its dams. The first cohort has the base's."""
    return np.where(cohort > 0, first + len(LAGS) + 2 * (cohort - 1) + np.arange(2)[:, None], -1)


def _maternal_lines(pedigree: Pedigree) -> Ints:
    """Each animal's earliest known ancestor through dams alone."""
    line = np.where(pedigree.dam < 0, np.arange(len(pedigree)), pedigree.dam)
    while ((earlier := line[line]) != line).any():
        line = earlier
    return line


def _summed(members: Ints, weights: Floats, depth: int, first: int) -> tuple[_Level, list[_Level]]:
    """A weighted sum of a few levels, and the partial sums, from level `first`, that it needs."""
    sums: list[_Level] = []
    while len(members) > _SUMMED_AT_ONCE:
        starts = np.arange(0, len(members), _SUMMED_AT_ONCE)
        totals = np.add.reduceat(weights, starts)
        for start, total in zip(starts, totals, strict=True):
            part = slice(start, start + _SUMMED_AT_ONCE)
            # With this variance, the mean's does not depend on which parents share a sum.
            variance = _VARIANCE_OF_SUMS / total
            sums.append(_Level(members[part], weights[part] / total, variance, depth))
        members, weights = first + np.arange(len(sums) - len(starts), len(sums)), totals
        depth += 1
    return _Level(members, weights, 0, depth), sums


def _mean(whole: _Level, count: int, earlier: int) -> _Level:
    """Of `count` parents. The mean of the `earlier` cohort counts as one more."""
    members = np.append(whole.members, earlier)
    weights = np.append(count * whole.weights, 1) / (count + 1)
    return _Level(members, weights, _OWN_VARIANCE + _AMONG_PARENTS / (count + 1), whole.depth)


def cohort_means(pedigree: Pedigree, cohort: Ints) -> CohortMeans:
    """Of a pedigree whose animals have these cohorts, each later than its parents'."""
    count, last = len(pedigree), int(cohort.max())
    n_means = len(LAGS) + 2 * last
    means = [_Level(np.zeros(0, np.int64), np.zeros(0), lag, 0) for lag in LAGS.values()]
    sums: list[_Level] = []
    order = np.argsort(cohort, kind="stable")
    _, *later = np.split(order, np.searchsorted(cohort[order], np.arange(1, last + 1)))
    line = _maternal_lines(pedigree)
    for before, animals in enumerate(later):
        earlier = _levels_of(np.array([before]), count)[:, 0]
        for of_side, level in zip((pedigree.sire, pedigree.dam), earlier, strict=True):
            known = of_side[animals][of_side[animals] >= 0]
            parents, uses = np.unique(known, return_counts=True)
            # Sums of relatives add the least to the factor of the equations.
            by_line, first = np.argsort(line[parents], kind="stable"), count + n_means + len(sums)
            weights = uses[by_line] / len(known)
            whole, partial = _summed(parents[by_line], weights, _STAGES * before + 1, first)
            means.append(_mean(whole, len(parents), level))
            sums += partial
    further = means + sums

    is_unknown = np.array([pedigree.sire, pedigree.dam]) < 0
    stand_ins = np.where(is_unknown, _levels_of(cohort, count), -1)
    side, animal = np.nonzero(stand_ins >= 0)
    of_founders = np.where(pedigree.is_founder[animal], count + 2, -1)
    sizes, halves = [len(level.members) for level in further], np.full(len(animal), 0.5)
    rows = [animal, animal, animal, count + np.arange(len(further)).repeat(sizes)]
    columns = [stand_ins[side, animal], count + side, of_founders]
    columns += [level.members for level in further]
    values = [halves, halves, halves * cohort[animal] / last, *(level.weights for level in further)]
    row, column, value = map(np.concatenate, (rows, columns, values))
    kept, size = column >= 0, count + len(further)
    return CohortMeans(
        sparse.csr_array((value[kept], (row[kept], column[kept])), (size, size)),
        np.array([level.variance for level in further]),
        np.append(_STAGES * cohort, [level.depth for level in further]),
        n_means,
    )
