"""The errors of a family's EBVs, as shares of the genetic variance, from the PEVs of a fit.

Given its parents, an animal's breeding value keeps the share k of its Mendelian variance, and
follows their average by k. It is 1 for a calf, and falls with records and offspring. Each animal's
PEV gives its k, and together they stand in for the error covariances, which no fit could store.
"""

import numpy as np

from genopred.core.arrays import Floats, Ints, Mask
from genopred.data.genotypes.scoring import Scores
from genopred.data.pedigree.inverse import LEAST_MENDELIAN, mendelian_operator
from genopred.data.stored_fit import UNGROUPED, StoredFit
from genopred.methods.interim.family import Family
from genopred.model.groups import placed_generations, young_animals

_LEAST = 1e-6
_IN_A_RECORD, _OFFSPRING_FOR_A_RECORD = 0.4, 5  # the information at a heritability of about 0.3


def _usual_information(fit: StoredFit) -> Floats:
    """For a fit without reliabilities: roughly what each animal's records and offspring tell."""
    counts = fit.values.n_records
    of_offspring = np.zeros((len(counts) + 1, counts.shape[1]))
    for parent in (fit.pedigree.sire, fit.pedigree.dam):
        np.add.at(of_offspring, parent, counts > 0)
    return _IN_A_RECORD * (np.sqrt(counts) + of_offspring[:-1] / _OFFSPRING_FOR_A_RECORD)


def _from_metafounders(fit: StoredFit, family: Family) -> Floats:
    """What Γ adds to each animal's Mendelian variance. A new parent is like the young animals."""
    if not len(fit.gametic):
        return np.zeros((len(family.pedigree), 1))
    of_young = fit.gametic[young_animals(fit.pedigree)].mean()
    of_animals = np.where(family.stored < 0, of_young, fit.gametic[family.stored])
    gametic = np.concatenate([of_animals, fit.gametic[len(fit.pedigree) :], [0]])
    return gametic[family.parents].sum(axis=0)[:, None]


def _left_by(offspring: Ints, variance: Floats) -> Floats:
    """The share of a parent's `variance` that so many genotyped offspring leave open."""
    return 1 / (1 + offspring * variance / 3)


class FamilyErrors:
    """Animals by breeding values, before any new genotype."""

    def __init__(self, fit: StoredFit, family: Family) -> None:
        self._fit, self._family, pedigree = fit, family, family.pedigree
        self._by_pedigree = np.maximum(pedigree.mendelian_variances, LEAST_MENDELIAN)[:, None]
        mendelian = self._by_pedigree + _from_metafounders(fit, family)
        self.mendelian = mendelian = mendelian.clip(LEAST_MENDELIAN)
        self.variances = variances = np.maximum(fit.of_each("variance"), np.finfo(float).tiny)
        old, is_new = np.flatnonzero(family.stored >= 0), family.stored < 0
        shape = len(pedigree) + len(fit.origins) + 2, len(variances)
        self.errors, self._common = np.zeros(shape), np.zeros(shape)
        if len(old):
            # A group's level is about as uncertain as the young animals', and errs along with it.
            of_young = fit.values.common[young_animals(fit.pedigree)].mean(axis=0) / variances
            self.errors[:], self._common[:] = of_young, of_young
            self.errors[UNGROUPED], self._common[UNGROUPED] = 0, -of_young
            of_metafounders = fit.values.pev[len(fit.pedigree) :] / variances
            self.errors[len(pedigree) :][: len(of_metafounders)] = np.fmax(of_metafounders, 0)
        self.errors[old] = fit.values.pev[family.stored[old]] / variances
        self._common[old] = fit.values.common[family.stored[old]] / variances
        family.pass_down(self._common, is_new)
        for animals in family.generations:
            animals = animals[is_new[animals]]
            self.errors[animals] = self._of_parent_average(animals) + mendelian[animals]

        self.priors = self._priors(old)

        # An error is k² times the parent average's, plus k times the Mendelian variance.
        own, inherited = self.errors[old], self._of_parent_average(old)
        root = np.sqrt(mendelian[old] ** 2 + 4 * inherited * own)
        kept = 2 * own / (mendelian[old] + root)
        if np.isnan(kept).any():
            usual = 1 / (1 + _usual_information(fit)[family.stored[old]] * mendelian[old])
            kept = np.where(np.isnan(kept), usual, kept)
        self.kept = np.ones((len(pedigree), len(variances)))
        self.kept[old] = np.where(family.is_calf[old, None], 1, kept.clip(_LEAST, 1))
        passing = -mendelian_operator(pedigree)
        passing.setdiag(0)
        self._passing = [(animals, passing[animals]) for animals in family.generations]

    def _priors(self, old: Ints) -> Floats:
        """The variances of which reliabilities are shares. A calf's follows its parents' G."""
        family, usual = self._family, self._fit.of_each("prior")
        priors, excess = usual + family.pedigree.inbreeding[:, None], np.zeros(self.errors.shape)
        unknown = 1 - self._fit.values.reliability[family.stored[old]]
        is_told = (unknown > _LEAST) & (unknown < 1)
        excess[old] = np.where(is_told, self.errors[old] / unknown.clip(_LEAST) - priors[old], 0)
        passed = excess.copy()
        if len(gametic := self._fit.gametic):  # a parent that Γ makes inbred segregates less
            usual_gametic = gametic[young_animals(self._fit.pedigree)].mean()
            passed[old] += 4 * (gametic[family.stored[old], None] - usual_gametic)
        new = np.flatnonzero(family.stored < 0)
        excess[new] = family.inherited(passed, new, 2)
        return priors + excess[: len(priors)]

    def _of_parent_average(self, animals: Ints) -> Floats:
        """Mates err alike as far as all young animals do, and more if they are closer kin.

        Their common ancestor is about as uncertain as they are, and each follows it by that share.
        """
        family = self._family
        (sire, dam), pedigree = family.parents[:, animals], family.pedigree
        both = np.sqrt(self.errors[sire] * self.errors[dam])
        closer = (2 * pedigree.inbreeding[animals] - self._fit.kinship) * ((sire >= 0) & (dam >= 0))
        shared = (self._common[sire] + self._common[dam]) / 2 + closer[:, None] * both**3
        return family.inherited(self.errors, animals, 2) + pedigree.dam_share * shared.clip(0, both)

    def times(self, vectors: Floats) -> Floats:
        """The error covariance matrix of each breeding value, times its column."""
        out = vectors.copy()
        for animals, passing in reversed(self._passing):
            out += passing.T @ (self.kept[animals] * out[animals])
        for animals, passing in self._passing:
            out[animals] = self.kept[animals] * (
                self._by_pedigree[animals] * out[animals] + passing @ out
            )
        return out

    def with_genotypes(
        self, known: Mask, scored: Ints, scores: Scores
    ) -> tuple[Floats, Floats, float]:
        """What scoring takes from each animal's errors, the weight that each score deserves, and
        the mean variance that genotyped relatives leave to the scored animals.

        The `known` were genotyped in the fit. A parent counts as partly genotyped through the
        scored sibs of a calf.
        """
        family, count = self._family, len(known)
        explained, noise = self._fit.of_each("explained"), scores.noise / self.variances
        # An unknown parent is mostly one of the herd, whose genes the SNPs know as well as any.
        # That passes through ungenotyped descendants, but does not hold for the base generation.
        of_herd = 3 * (self._fit.of_each("usual") - explained).clip(0)
        unrecorded = np.append(np.zeros(count), np.ones(len(self.errors) - count))[:, None]
        is_late = placed_generations(family.pedigree) >= 1
        is_late[scored] = True
        number = np.full(count, -1)
        number[scored] = np.arange(len(scored))
        offspring, sibs = (
            np.bincount(family.parents[:, own].ravel().clip(-1) + 1, minlength=count + 1)[1:, None]
            for own in (known, scored)
        )
        sibs = (sibs - 1).clip(0)
        # The variance that the fit's genotypes leave open, that the new ones leave of it, and that
        # the records leave of that.
        unexplained, untold = np.zeros((2, len(self.errors), 1))
        unknown, gains = np.zeros((2, *self.errors.shape))
        weights, totals = np.ones(noise.shape), 0.0
        for animals in family.generations:
            animals = animals[~known[animals]]
            kept, mendelian = self.kept[animals], self.mendelian[animals]
            by_parents = mendelian + family.inherited(unexplained, animals, 2)
            left = _left_by(offspring[animals], by_parents)
            unexplained[animals] = left * by_parents
            whole = left * (mendelian + family.inherited(untold, animals, 2))
            open_ = left * kept * (mendelian + kept * family.inherited(unknown, animals, 2))
            from_herd = left * is_late[animals, None] * family.inherited(unrecorded, animals, 2)

            told = 1 - _left_by(sibs[animals], whole)
            own = number[animals] >= 0
            rows = number[animals[own]]
            signal = np.maximum(explained * unexplained[animals[own]], _LEAST)
            weights[rows] = signal / (signal + noise[rows])
            totals += unexplained[animals[own]].sum()
            told[own] = 1
            share = told * (explained + of_herd * from_herd / whole)
            share[own] *= weights[rows] * scores.quality[rows]
            share[~own] *= scores.quality.mean(axis=0)
            gains[animals] = kept**2 * family.inherited(gains, animals, 2)
            gains[animals] += share * open_**2 / (whole - share * (whole - open_))
            unexplained[animals[own]] = 0
            untold[animals], unknown[animals] = (1 - told) * whole, (1 - told) * open_
            unrecorded[animals] = (1 - told) * from_herd
        return gains[:count], weights, totals / len(scored)
