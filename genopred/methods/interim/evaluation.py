"""Interim EBVs: nearly those of a refit with the new animals, without a record being read."""

import numpy as np

from genopred.core.arrays import Floats, Ints, Mask
from genopred.data.genotypes.scoring import ScoredCalls, Scores
from genopred.data.stored_fit import UNGROUPED, StoredFit
from genopred.methods.interim.by_scores import Interim, from_scores, of_fit
from genopred.methods.interim.centring import centred_anew
from genopred.methods.interim.errors import FamilyErrors
from genopred.methods.interim.family import Family
from genopred.methods.interim.news import NewGenotypes

_LEAST_WIDTH = 0.5  # the share of its variance that the most heterozygous calf keeps


def _expected(fit: StoredFit, family: Family, values: Floats) -> Floats:
    """The fit's EBVs or scores, with parent averages for new animals; then those of its origins."""
    expected = np.vstack([of_fit(values, family.stored), values[len(fit.pedigree) :]])
    family.pass_down(expected, family.stored < 0)
    return expected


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


def from_family(
    fit: StoredFit, family: Family, scores: Scores, calls: ScoredCalls | None
) -> Interim:
    """With a pedigree. `scores` and their `calls` are of the first animals that it shows."""
    shown, given = family.shown, family.shown[: len(scores.values)]
    alone = from_scores(fit, family.pedigree.ids[given], scores)
    ebv, expected = (_expected(fit, family, part) for part in (fit.values.ebv, fit.values.score))
    known: Mask = np.append(fit.genotyped, False)[family.stored]
    is_news, errors = ~known[given], FamilyErrors(fit, family)
    scored, priors, old = given[is_news], errors.priors, np.flatnonzero(family.stored >= 0)
    reliability = 1 - errors.errors[: len(known)] / priors
    gains: Floats = np.zeros(priors.shape)
    reliability[old] = fit.values.reliability[family.stored[old]]

    if calls and len(scored) and fit.has_pedigree:
        gains, weights, unexplained = errors.with_genotypes(known, scored, scores.take(is_news))
        news = weights * scores.departures(expected[given])[is_news]
        explained, of_groups = fit.of_each("explained"), ebv - expected
        family.pass_down(of_groups, np.ones(len(known), bool))
        genotypes = NewGenotypes(family, errors, known, scored, explained, unexplained)
        own, learnt = genotypes.changes(news, ebv - expected - of_groups, calls.centred(), is_news)
        ebv[scored] += own + learnt
        if fit.is_centred:
            genetic = (ebv - of_groups + of_groups[UNGROUPED])[: len(known)]
            ebv[scored] += centred_anew(family, errors, known, scored, genetic, 1 - explained)
        gains[scored] += (learnt**2).mean(axis=0) / errors.variances
    elif len(scored):
        ebv[scored] += alone.dgv[is_news] - expected[scored]
        gains = priors * _gains_by_snps_alone(
            fit, family, scored, reliability, alone.reliability[is_news]
        )
    is_average = family.is_calf.copy()
    is_average[scored] = False
    family.pass_down(ebv, is_average)

    left = (errors.errors[: len(known)] - gains).clip(0)
    reliability = (reliability + gains / priors).clip(0, 1)
    if calls and len(scored):
        excess = calls.inbreeding()[is_news] - family.pedigree.inbreeding[scored]
        wider = (1 + (excess - excess.mean())[:, None] / priors[scored]).clip(_LEAST_WIDTH)
        # The data tell as much about a calf, whatever the variance that its genotype gives it.
        factor = wider / (1 + (wider - 1) * reliability[scored])
        left[scored] *= factor
        reliability[scored] *= factor
    pev, reliability = left[shown] * fit.of_each("variance"), reliability[shown]
    dgv = np.vstack([alone.dgv, np.full((len(shown) - len(given), len(fit.listed)), np.nan)])
    return Interim(family.pedigree.ids[shown], ebv[shown], pev, reliability, dgv)
