"""Every animal's error variance, by the best method that the model's size allows.

The whole model is solved with a low-rank factor of G where that is affordable. Otherwise:

1. The pedigree model is inverted in blocks. Where those are too costly, step 2 stands in for them,
   and a sire keeps the share of his progeny's contemporaries that are not his own.
2. Relatives pass the information of their records to the genotyped animals. A sire keeps only as
   much of what his progeny tell as he does in step 1.
3. That information weighs a regression on the factor of G.
4. Other animals gain as far as they would from knowing their genotyped relatives that well.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from genopred.core.arrays import Floats
from genopred.core.linalg import stacks
from genopred.data.pedigree.pedigree import Pedigree
from genopred.inference.reliability.animal_model import (
    carriers_of,
    genomic_blend,
    has_several_effects,
    pedigree_of,
    recorded_shares,
    with_others_unrelated,
)
from genopred.inference.reliability.blocks import pedigree_errors
from genopred.inference.reliability.evidence import SireFamilies, in_classes
from genopred.inference.reliability.information import OwnRecords
from genopred.inference.reliability.joint import joint_errors
from genopred.inference.reliability.plan import Plan
from genopred.inference.reliability.regression import genomic_errors
from genopred.inference.reliability.relatives import Beliefs, Families, Inheritance
from genopred.model.model import GENETIC, Model
from genopred.model.terms import Variances
from genopred.relationships.gblup import GenomicBlend
from genopred.relationships.pedigree import PedigreeRelationship

_REGRESSION = "regression on a low-rank factor of G"


@dataclass(frozen=True)
class Approximation:
    """Error variances as shares of the genetic variances: dimensions by animals."""

    errors: Floats
    otherwise: Floats  # by another rule; where the two differ, the errors are less sure
    method: str
    blocks: Floats  # a stack of error covariances, of which only the correlations count
    diagonal: Floats | None = None  # of K, from a method that leaves out none of its variance


def _shares(root: Floats, errors: Floats) -> Floats:
    """From the errors of the effects x for which `root`·x is genetic."""
    return stacks.quadratics(errors, root / np.linalg.norm(root, axis=1, keepdims=True))


def _turned(errors: Floats, matrix: Floats) -> Floats:
    """The errors of matrix·x, in place of those of x."""
    for animals in stacks.in_cache(errors):
        errors[..., animals] = stacks.transform(errors[..., animals], matrix)
    return errors


def _with_the_mean(model: Model, pedigree: Pedigree) -> Floats:
    """The variance that each animal shares with the mean of the records, which none can tell."""
    recorded = recorded_shares(model)[: len(pedigree)]
    related = PedigreeRelationship(pedigree).times(recorded[:, None])[:, 0]
    return related**2 / (related @ recorded)


def _genomic(
    model: Model, relationship: GenomicBlend, variances: Variances, plan: Plan
) -> Approximation:
    root = np.linalg.cholesky(variances[GENETIC])
    own = OwnRecords(model, variances, root, known_classes=True).separately()
    evidence = partial(in_classes, model, variances, carriers_of(model))
    factor = relationship.genomic.factor(plan.rank, plan.explained)
    errors = genomic_errors(relationship, factor, own, evidence)
    alone = stacks.invert_each(own + stacks.identity(len(root)))
    shares = _shares(root, errors)
    return Approximation(shares, _shares(root, alone), _REGRESSION, _turned(errors, root))


class _Relatives:
    """Step 2, for the effects x for which `root`·x is genetic. `errors` are step 1's, if any."""

    def __init__(
        self, pedigree: Pedigree, records: OwnRecords, root: Floats, errors: Floats | None = None
    ) -> None:
        self.pedigree, self.root, self.families = pedigree, root, Families(pedigree)
        self.own, self.inheritance = records.along(pedigree)
        if errors is None:
            passed = self.beliefs(retained=records.retained(pedigree))
        else:
            passed = self.beliefs(target=stacks.diagonals(errors).sum(axis=0))
        self.retained, self.as_passed = passed.retained, _shares(root, passed.errors)
        self.errors = passed.errors if errors is None else errors

    def beliefs(self, **conditions: Any) -> Beliefs:
        """`Families.beliefs`, from the animals' own records."""
        return self.families.beliefs(self.own, self.inheritance, **conditions)


class _SingleStep:
    """Steps 3 and 4."""

    def __init__(self, relationship: GenomicBlend, relatives: _Relatives) -> None:
        self._relationship = relationship
        self._own = relatives.own
        self._retained = relatives.retained
        pedigree, families, root = relatives.pedigree, relatives.families, relatives.root
        self._pedigree, self._families, self._root = pedigree, families, root
        self._as_passed = relatives.as_passed
        self._by_pedigree, genotyped = _shares(root, relatives.errors), relationship.genotyped
        known = np.zeros(len(pedigree), bool)
        known[genotyped] = True
        bare = families.beliefs(np.zeros((1, 1, len(known))), Inheritance.additive(1), known=known)
        given_known = relatives.beliefs(
            known=known, retained=self._retained, unrecorded=bare.to_sires
        ).errors
        # What would remain unknown if the genotyped relatives were known: with records and without.
        self._floor, self._unexplained = _shares(root, given_known), bare.errors[0, 0]
        self._outside = stacks.invert_each(given_known[..., genotyped])
        self._outside -= stacks.identity(len(root)) / self._unexplained[genotyped]

    def regressed(self, plan: Plan) -> Floats:
        """The errors of the genotyped animals."""
        genetic, genotyped = slice(len(self._root)), self._relationship.genotyped
        sires = SireFamilies(self._pedigree, genotyped, self._own[genetic, genetic], self._retained)
        factor = self._relationship.genomic.factor(plan.rank, plan.explained)
        return genomic_errors(self._relationship, factor, self._outside, sires.evidence)

    def understatement(self) -> Floats:
        """The factor by which the pedigree model's errors exceed those that it would have if the
        genotyped animals' information were independent, as the regression takes it to be.
        """
        count, genotyped = len(self._root), self._relationship.genotyped
        own: Floats = np.zeros((count, count, len(self._pedigree)), stacks.storage(count))
        own[..., genotyped] = self._outside
        found = self._families.beliefs(own, Inheritance.additive(count), retained=self._retained)
        return self._by_pedigree[:, genotyped] / _shares(self._root, found.errors[..., genotyped])

    def of_all(self, of_genotyped: Floats) -> Floats:
        """Every animal's shares, from those of the genotyped."""
        before = self._by_pedigree
        genotyped = self._relationship.genotyped
        sire = self._pedigree.sire
        gain = (1 / of_genotyped.mean(axis=1) - 1 / before[:, genotyped].mean(axis=1)).clip(0)
        removable = (self._as_passed - self._floor).clip(0)
        # The variance of the sum of genotyped relatives that the removable error stands for.
        of_sum = ((1 - self._unexplained) * (self._floor / self._unexplained) ** 2).clip(1e-6)
        removed = removable / self._as_passed * (1 - 1 / (1 + gain[:, None] * removable / of_sum))
        removed[:, genotyped] = 1 - of_genotyped / before[:, genotyped]
        # What the messages miss of an animal's error is its family's, and shrinks with its sire's.
        of_family = (before - self._as_passed).clip(0)
        errors = before - removed * (before - of_family)
        errors -= np.where(sire < 0, removed, removed[:, sire]) * of_family
        errors[:, genotyped] = of_genotyped
        return errors


def _by_pedigree(
    model: Model, pedigree: Pedigree, variances: Variances, plan: Plan
) -> Approximation:
    """Steps 1 to 4."""
    root, relationship = np.linalg.cholesky(variances[GENETIC]), genomic_blend(model)
    method, errors, common = "the information that relatives pass on", None, np.zeros(1)
    if plan.in_blocks:
        errors, apart, n_blocks = pedigree_errors(model, pedigree, variances)
        method = "the pedigree model" + (f" in {n_blocks:,} blocks" if n_blocks > 1 else "")
        if relationship is None:
            scale = variances[GENETIC].diagonal()[:, None]
            shares, otherwise = (stacks.diagonals(stack) / scale for stack in (errors, apart))
            return Approximation(shares, otherwise, method, errors)
        errors = stacks.transform(errors, np.linalg.inv(root))
        if n_blocks == 1:  # only then do they hold the error of the mean, of which G tells nothing
            least = np.linalg.eigvalsh(errors.T)[:, 0]
            common = np.minimum(_with_the_mean(model, pedigree), 0.9 * least)
            errors -= stacks.identity(len(root)) * common
    relatives = _Relatives(pedigree, OwnRecords(model, variances, root), root, errors)
    errors = relatives.errors
    if relationship is None:
        return Approximation(
            relatives.as_passed, relatives.as_passed, method, _turned(errors, root)
        )

    step = _SingleStep(relationship, relatives)
    errors[..., relationship.genotyped] = of_genotyped = step.regressed(plan)
    regressed = _shares(root, of_genotyped)
    plain = scaled = step.of_all(regressed) + common
    if plan.in_blocks:
        scaled = step.of_all(regressed * step.understatement()) + common
        errors += stacks.identity(len(root)) * common
    if has_several_effects(model):  # a record then counts for both an animal and its dam
        plain, scaled = scaled, plain
    return Approximation(plain, scaled, f"{method} and {_REGRESSION}", _turned(errors, root))


def approximate(model: Model, variances: Variances, plan: Plan) -> Approximation:
    """The genetic errors of a model that has a `plan`, before they are calibrated."""
    model, variances = with_others_unrelated(model, variances)
    if plan.joint_rank and (found := joint_errors(model, variances, plan.joint_rank)):
        shares = stacks.diagonals(found[0]) / variances[GENETIC].diagonal()[:, None]
        return Approximation(shares, shares, "the whole model with a low-rank factor of G", *found)
    if pedigree := pedigree_of(model):
        return _by_pedigree(model, pedigree, variances, plan)
    relationship = genomic_blend(model)
    assert relationship is not None
    return _genomic(model, relationship, variances, plan)
