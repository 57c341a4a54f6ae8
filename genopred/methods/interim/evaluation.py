"""Interim EBVs: nearly those of a refit with the new animals, without a record being read."""

import numpy as np

from genopred.core.arrays import Floats, Ints, Mask
from genopred.core.machine import require_memory
from genopred.data.genotypes.scoring import ScoredCalls, Scores
from genopred.data.stored_fit import StoredFit
from genopred.methods.interim.by_scores import Interim, from_scores, of_fit
from genopred.methods.interim.errors import FamilyErrors
from genopred.methods.interim.expectation import expectations, from_unknown_parents
from genopred.methods.interim.family import Family
from genopred.methods.interim.news import NewGenotypes

_LEAST_WIDTH = 0.5  # the share of its variance that the most heterozygous calf keeps
_BYTES_AN_ANIMAL, _BYTES_A_VALUE = 300, 200  # of the family, at the peak


def _gains_by_snps_alone(
    fit: StoredFit, family: Family, scored: Ints, before: Floats, alone: Floats
) -> Floats:
    """What the reliabilities `before` gain where the fit knew no pedigree.

    A scored animal has its reliability `alone`, and more as its parents in the fit are well known.
    """
    usual, count = fit.of_each("usual"), len(before)
    rows = np.append(family.stored, np.full(len(fit.origins) + 2, -1))
    of_parents = of_fit(fit.values.reliability, rows, usual)
    own = family.inherited(of_parents, scored, 2) + fit.of_each("explained") / 2
    gains = np.zeros(of_parents.shape)
    gains[scored] = own * alone / np.where(usual > 0, usual, 1) - before[scored]
    for animals in family.generations:
        animals = animals[family.is_calf[animals] & ~np.isin(animals, scored)]
        gains[animals] = family.inherited(gains, animals, 2)
    return gains[:count]


def _by_inbreeding(excess: Floats, priors: Floats, reliability: Floats) -> Floats:
    """The factor on calves' PEVs and reliabilities, from an `excess` of genomic inbreeding.

    That widens a calf's prior, while the data tell as much about it as before.
    """
    wider = (1 + (excess - excess.mean())[:, None] / priors).clip(_LEAST_WIDTH)
    return wider / (1 + (wider - 1) * reliability)


def from_family(
    fit: StoredFit, family: Family, scores: Scores, calls: ScoredCalls | None
) -> Interim:
    """With a pedigree. `scores` and their `calls` are of the first animals that it shows."""
    count = len(family.pedigree)
    needed = count * (_BYTES_AN_ANIMAL + _BYTES_A_VALUE * len(fit.listed))
    require_memory(needed, f"the new animals with their relatives, {count:,} in all,")
    shown, given = family.shown, family.shown[: len(scores.values)]
    alone = from_scores(fit, family.pedigree.ids[given], scores)
    by_parents, of_scores = expectations(fit, family)
    ebv, expected = by_parents.values, of_scores.values
    known: Mask = np.append(fit.genotyped, False)[family.stored]
    is_news, errors = ~known[given], FamilyErrors(fit, family)
    scored, priors, old = given[is_news], errors.priors, np.flatnonzero(family.stored >= 0)
    reliability = 1 - errors.errors[: len(known)] / priors
    gains: Floats = np.zeros(priors.shape)
    reliability[old] = fit.values.reliability[family.stored[old]]

    if calls and len(scored) and fit.has_pedigree:
        gains, weights, unexplained = errors.with_genotypes(known, scored, scores.take(is_news))
        news = weights * scores.departures(expected[given])[is_news]
        rests = ebv - expected - from_unknown_parents(family, by_parents, of_scores)
        genotypes = NewGenotypes(
            family, errors, known, scored, fit.of_each("explained"), unexplained
        )
        own, learnt = genotypes.changes(news, rests, calls.centred(), is_news)
        ebv[scored] += own + learnt
        gains[scored] += (learnt**2).mean(axis=0) / errors.variances
    elif len(scored):
        ebv[scored] += alone.dgv[is_news] - expected[scored]
        gains = priors * _gains_by_snps_alone(
            fit, family, scored, reliability, alone.reliability[is_news]
        )
    is_average = family.is_calf.copy()
    is_average[scored] = False
    family.pass_down(ebv, is_average, by_parents.by_cohort)

    left = (errors.errors[: len(known)] - gains).clip(0)
    reliability = (reliability + gains / priors).clip(0, 1)
    if calls and len(scored):
        excess = calls.inbreeding()[is_news] - family.pedigree.inbreeding[scored]
        factor = _by_inbreeding(excess, priors[scored], reliability[scored])
        left[scored] *= factor
        reliability[scored] *= factor
    pev, reliability = left[shown] * fit.of_each("variance"), reliability[shown]
    dgv = np.vstack([alone.dgv, np.full((len(shown) - len(given), len(fit.listed)), np.nan)])
    return Interim(family.pedigree.ids[shown], ebv[shown], pev, reliability, dgv)
