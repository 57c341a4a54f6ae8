"""Interim EBVs: nearly those of a refit with the new animals, without a record being read."""

from dataclasses import dataclass

import numpy as np

from genopred.core.arrays import Floats, Ints, Labels, Mask
from genopred.core.matching import positions
from genopred.data.genotypes.coded import CodedGenotypes
from genopred.data.genotypes.scoring import Scores
from genopred.data.stored_fit import UNGROUPED, StoredFit
from genopred.methods.interim.centring import centred_anew
from genopred.methods.interim.errors import FamilyErrors
from genopred.methods.interim.family import Family
from genopred.methods.interim.news import NewGenotypes


@dataclass(frozen=True)
class Interim:
    """Animals by breeding values. The animals that were scored come first."""

    ids: Labels
    ebv: Floats
    pev: Floats
    reliability: Floats
    dgv: Floats  # what the SNPs alone give


def _of_fit(values: Floats, rows: Ints, otherwise: Floats | float = np.nan) -> Floats:
    """These rows, and `otherwise` for an animal that was not in the fit."""
    found = np.full((len(rows), values.shape[1]), otherwise)
    found[rows >= 0] = values[rows[rows >= 0]]
    return found


def from_scores(fit: StoredFit, ids: Labels, scores: Scores) -> Interim:
    """Without a pedigree. New animals have the reliability that is usual for them."""
    rows = np.append(np.flatnonzero(fit.genotyped), -1)[
        positions(ids, fit.pedigree.ids[fit.genotyped])
    ]
    dgv, trusted = scores.regressed(fit.of_each("score_variance"))
    usual, prior = fit.of_each("usual"), fit.of_each("variance") * fit.of_each("prior")
    whole = _of_fit(fit.values.reliability, rows, usual)
    reliability = whole * trusted * scores.quality
    pev = _of_fit(fit.values.pev, rows, (1 - usual) * prior) + (whole - reliability) * prior
    return Interim(ids, dgv, pev, reliability, dgv)


def _expected(fit: StoredFit, family: Family, values: Floats) -> Floats:
    """The fit's EBVs or scores, with parent averages for new animals; then those of its origins."""
    expected = np.vstack([_of_fit(values, family.stored), values[len(fit.pedigree) :]])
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
    of_parents = _of_fit(fit.values.reliability, rows, usual)
    own = family.inherited(of_parents, scored, 2) + fit.of_each("explained") / 2
    gains = np.zeros(of_parents.shape)
    gains[scored] = own * alone / np.where(usual > 0, usual, 1) - before[scored]
    for animals in family.generations:
        animals = animals[family.is_calf[animals] & ~np.isin(animals, scored)]
        gains[animals] = family.inherited(gains, animals, 2)
    return gains[:count]


def from_family(
    fit: StoredFit, family: Family, scores: Scores, z: CodedGenotypes | None
) -> Interim:
    """With a pedigree. `scores` and the genotypes `z` are of the first animals that it shows."""
    shown, given = family.shown, family.shown[: len(scores.values)]
    alone = from_scores(fit, family.pedigree.ids[given], scores)
    ebv, expected = (_expected(fit, family, part) for part in (fit.values.ebv, fit.values.score))
    known: Mask = np.append(fit.genotyped, False)[family.stored]
    is_news, errors = ~known[given], FamilyErrors(fit, family)
    scored, priors, old = given[is_news], errors.priors, np.flatnonzero(family.stored >= 0)
    reliability = 1 - errors.errors[: len(known)] / priors
    gains: Floats = np.zeros(priors.shape)
    reliability[old] = fit.values.reliability[family.stored[old]]

    if z and len(scored) and fit.has_pedigree:
        gains, weights, unexplained = errors.with_genotypes(known, scored, scores.take(is_news))
        news = weights * scores.departures(expected[given])[is_news]
        explained, of_groups = fit.of_each("explained"), ebv - expected
        family.pass_down(of_groups, np.ones(len(known), bool))
        genotypes = NewGenotypes(family, errors, known, scored, explained, unexplained)
        own, learnt = genotypes.changes(news, ebv - expected - of_groups, z, is_news)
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

    pev = (errors.errors[shown] - gains[shown]).clip(0) * fit.of_each("variance")
    reliability = (reliability[shown] + gains[shown] / priors[shown]).clip(0, 1)
    dgv = np.vstack([alone.dgv, np.full((len(shown) - len(given), len(fit.listed)), np.nan)])
    return Interim(family.pedigree.ids[shown], ebv[shown], pev, reliability, dgv)
