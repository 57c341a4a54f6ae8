"""What an unknown parent is expected to be worth: the mean of its cohort's known parents.

These means are further levels after the animals, and each is a weighted sum of earlier levels plus
a deviation of its own, just as an animal is. The first levels are the `LAGS`, then come the means
of each cohort's sires and dams, and last a hub for each mean.

A sum of thousands of dams would fill in the factor of the equations. So a mean is linked only to
the animals that weigh much in it. The others' Mendelian terms regress on its hub instead, so
slightly that they stay almost independent, and yet have the covariances with it that the sum gives.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats, Ints, Mask
from genopred.data.pedigree.inverse import mendelian_operator
from genopred.data.pedigree.pedigree import Pedigree

# How far unknown parents may be from the known, as variances in genetic variances: all sires, all
# dams, and by the last cohort the parents of founders, which may come from another population.
LAGS = {"sires": 0.25, "dams": 0.05, "founders": 4.0}

_OWN_VARIANCE = 0.01  # of a mean, and the least of a hub
_AMONG_PARENTS = 0.25  # the variance by which a few known parents may miss the unknown
_LINKED = 0.0151  # the weight from which an animal is linked; no simple fraction, to avoid ties
_INFLATION = 0.1  # the most that hubs add to the variance of any sum of Mendelian terms


@dataclass(frozen=True)
class CohortMeans:
    """u = `parents`·u + deviations, over the animals and the further levels."""

    parents: sparse.csr_array  # without the animals' known parents
    variances: Floats  # of the further levels' deviations
    depth: Ints  # of every level: it is beyond that of all its parents
    n_means: int  # with the lags


def _means_of(cohort: Ints) -> Ints:
    """The mean of each cohort's sires and, below, of its dams. The first cohort has the base's."""
    return np.where(cohort > 0, 2 * (cohort - 1) + np.arange(2)[:, None], -1)


def _to_means(cohort: Ints, chosen: Mask) -> sparse.csr_array:
    """Animals by means: ½ for each of their `chosen` parents, which are sires above dams."""
    means = _means_of(cohort)
    side, animal = np.nonzero(chosen & (means >= 0))
    shape = len(cohort), 2 * int(cohort.max())
    return sparse.csr_array((np.full(len(side), 0.5), (animal, means[side, animal])), shape)


def _stand_ins(pedigree: Pedigree, cohort: Ints, is_unknown: Mask) -> sparse.csr_array:
    """Animals by lags and means: what takes the place of their unknown parents."""
    of_founders = pedigree.is_founder * cohort / max(cohort.max(), 1)
    lags = np.column_stack([*(is_unknown & (cohort > 0)) / 2, of_founders])
    return sparse.hstack([sparse.csr_array(lags), _to_means(cohort, is_unknown)], format="csr")


def _known_parents(parents: Ints, cohort: Ints) -> tuple[sparse.csr_array, Ints]:
    """Means by animals: each parent's share of a cohort's offspring; and the numbers of parents."""
    means, shape = _means_of(cohort)[parents >= 0], (2 * int(cohort.max()), len(cohort))
    shares = 1 / np.bincount(means)[means]
    weights = sparse.csr_array((shares, (means, parents[parents >= 0])), shape)
    return weights, np.diff(weights.indptr)


def _split(weights: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Those of the animals that are linked, and the slight ones."""
    linked = weights * (weights >= _LINKED)
    return linked, weights - linked


def _hubs(slight: sparse.csr_array, mendelian: Floats) -> tuple[sparse.csr_array, Floats]:
    """The animals' regressions on the hubs, and the hubs' variances."""
    covariances = slight @ sparse.diags_array(mendelian)
    # An animal weighs in several means, and by Gershgorin's bound this allows for all.
    variances = _OWN_VARIANCE + covariances @ slight.sum(axis=0) / _INFLATION
    return (sparse.diags_array(1 / variances) @ covariances).T.tocsr(), variances


def cohort_means(pedigree: Pedigree, cohort: Ints) -> CohortMeans:
    """Of a pedigree whose animals have these cohorts, each later than its parents'."""
    parents = np.array([pedigree.sire, pedigree.dam])
    stand_ins = _stand_ins(pedigree, cohort, parents < 0)
    weights, counts = _known_parents(parents, cohort)
    weights = sparse.diags_array(counts / (counts + 1)) @ weights
    count, n_lags = len(counts), len(LAGS)

    # A slight parent is its Mendelian term and its own parents; theirs are their cohort's means.
    linked, slight = _split(weights)
    linked_above, slight_above = _split(slight - slight @ mendelian_operator(pedigree))
    beyond = slight_above @ _to_means(cohort, parents >= 0)
    beyond += sparse.diags_array(1 / (counts + 1)) @ sparse.eye_array(count, k=-2)  # as one more
    slight += slight_above
    on_levels = slight @ stand_ins + beyond @ sparse.eye_array(count, n_lags + count, k=n_lags)
    on_hubs, of_hubs = _hubs(slight, pedigree.mendelian_variances)

    lags, hubs = (sparse.csr_array((size, len(pedigree))) for size in (n_lags, count))
    rows = [
        [None, stand_ins, on_hubs],
        [lags, None, None],
        [linked + linked_above, on_levels, sparse.eye_array(count)],
        [hubs, None, None],
    ]
    of_means = _OWN_VARIANCE + _AMONG_PARENTS / (counts + 1)
    depths = 2 * cohort + 1, [0] * n_lags, 2 * (np.arange(count) // 2 + 1), [0] * count
    return CohortMeans(
        sparse.block_array(rows, format="csr"),
        np.concatenate([list(LAGS.values()), of_means, of_hubs]),
        np.concatenate(depths),
        n_lags + count,
    )
