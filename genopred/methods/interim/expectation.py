"""What a fit expects of new animals before their genotypes are seen: their parent average."""

from typing import NamedTuple

import numpy as np

from genopred.core.arrays import Floats
from genopred.data.stored_fit import UNGROUPED, StoredFit
from genopred.methods.interim.by_scores import of_fit
from genopred.methods.interim.family import Family

_MEANS, _LAGS, _OF_FOUNDERS = slice(2), slice(2, 4), 4  # in a row of `Value.cohort`


class Expectation(NamedTuple):
    """EBVs or scores of a family."""

    values: Floats  # and then those of the fit's origins
    by_cohort: Floats  # what each has of them because its unknown parents are no base animals


def _by_cohort(family: Family, values: Floats, cohort: Floats) -> Floats:
    """For the new animals, where `cohort` has a column for each breeding value, or NaN.

    The youngest form a cohort, whose known parents have these `values`. Others join the fit's last.
    """
    pedigree, is_new = family.pedigree, family.stored < 0
    youngest, added = is_new & ~pedigree.is_parent, np.zeros((len(pedigree), values.shape[1]))
    sides = (pedigree.sire, pedigree.dam), (0.5, pedigree.dam_share), cohort[_MEANS], cohort[_LAGS]
    for parent, share, latest, lag in zip(*sides, strict=True):
        known = parent[youngest & (parent >= 0)]
        mean, count = values[known].sum(axis=0) / max(len(known), 1), len(np.unique(known))
        mean = (count * (mean - values[UNGROUPED]) + latest) / (count + 1)
        lacking = is_new & (parent < 0)
        added[lacking] += share * (np.where(youngest[lacking, None], mean, latest) + lag)
    added[is_new & pedigree.is_founder] += cohort[_OF_FOUNDERS]
    return np.nan_to_num(added)


def _expectation(
    fit: StoredFit, family: Family, stored: Floats, by_cohort: Floats, row: int
) -> Expectation:
    values = np.vstack([of_fit(stored, family.stored), stored[len(fit.pedigree) :]])
    is_new = family.stored < 0
    added: Floats = np.zeros((len(family.pedigree), len(fit.listed)))
    family.pass_down(values, is_new)
    if len(by_cohort):
        plain = [np.nan] * (_OF_FOUNDERS + 1)
        cohort = np.array([value.cohort[row] if value.cohort else plain for value in fit.listed]).T
        for _ in range(2):  # the first settles new parents, on whom the youngest's mean rests
            family.pass_down(values, is_new, added := _by_cohort(family, values, cohort))
        added += of_fit(by_cohort, family.stored, 0)
    return Expectation(values, added)


def expectations(fit: StoredFit, family: Family) -> tuple[Expectation, Expectation]:
    """Of the EBVs and of the scores. An animal of the fit has the fit's."""
    values = fit.values
    return (
        _expectation(fit, family, values.ebv, values.ebv_by_cohort, 0),
        _expectation(fit, family, values.score, values.score_by_cohort, 1),
    )


def from_unknown_parents(family: Family, ebv: Expectation, score: Expectation) -> Floats:
    """What groups and cohorts pass down of the EBVs less the scores."""
    rests, everyone = ebv.values - score.values, np.ones(len(family.pedigree), bool)
    family.pass_down(rests, everyone, ebv.by_cohort - score.by_cohort)
    return rests
