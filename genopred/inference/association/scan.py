"""Each SNP's effect as a fixed covariate, with its standard error and p-value."""

import time
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from genopred.core import normal
from genopred.core.arrays import Floats, Mask
from genopred.data.genotypes.coded import CodedGenotypes
from genopred.data.genotypes.vanraden import Coding
from genopred.inference.association.approximate import (
    affordable_solves,
    approximate_information,
    solves_in_reach,
)
from genopred.inference.association.covariates import SnpCovariates
from genopred.inference.association.exact import STRIP_BYTES, exact_information
from genopred.inference.solvers.costs import FLOPS
from genopred.inference.solvers.iterative.cost import seconds_a_solve
from genopred.inference.variances.reml import Point
from genopred.model.model import GENETIC, Model
from genopred.model.readouts import named_contrasts
from genopred.model.tasks import Task

Test = Literal["joint", "backsolved"]

_MEDIAN_CHI_SQUARE = 0.454936423119572
_CONFOUNDED = 1e-9  # of the information that a SNP of this variance typically has
_BYTES_A_ROW = 100
_ESTIMABLE = 1e-6  # of a contrast's square may lie where a SNP has no information


@dataclass(frozen=True)
class SnpTests:
    """The effect of an allele on one breeding value, and its standard error; NaN without a test."""

    beta: Floats
    se: Floats

    def neg_log10_p(self) -> Floats:
        """−log₁₀ of the two-sided p-value, which does not underflow."""
        return np.abs(np.log(2) + normal.log_below(-np.abs(self.beta / self.se))) / np.log(10)


def inflation(z_scores: Floats) -> float:
    """The median χ² over the one that is expected without any effects."""
    squares = z_scores[np.isfinite(z_scores)] ** 2
    return float(np.median(squares)) / _MEDIAN_CHI_SQUARE if len(squares) else np.nan


@dataclass(frozen=True)
class Association:
    """The tests of a fit, by the names of its SNP effects.

    Where they are approximate, `solved` marks the SNPs that had solves, and `errors` holds the root
    mean square of the relative error in the others' χ².
    """

    tests: dict[str, SnpTests]
    seconds: float
    solved: Mask | None = None
    errors: dict[str, float] = field(default_factory=dict)


def _joint(scores: Floats, information: Floats, contrasts: Floats) -> tuple[Floats, Floats]:
    """The estimates and variances of contrasts, with an effect in every dimension at once."""
    values, vectors = np.linalg.eigh(information)
    inverses = np.divide(1, values, out=np.zeros_like(values), where=values > _CONFOUNDED)
    along = vectors.mT @ contrasts
    estimates = np.einsum("jk,jkc->jc", inverses * np.vecdot(vectors.mT, scores[:, None]), along)
    variances = np.einsum("jk,jkc->jc", inverses, along**2)
    beyond = np.einsum("jk,jkc->jc", inverses == 0, along**2)
    return estimates, np.where(beyond > _ESTIMABLE * (contrasts**2).sum(axis=0), np.nan, variances)


def _along(scores: Floats, information: Floats, directions: Floats) -> tuple[Floats, Floats]:
    """The same, with one effect that acts on the dimensions in these proportions."""
    sizes = np.einsum("ac,jab,bc->jc", directions, information, directions)
    variances = 1 / np.where(sizes > _CONFOUNDED * (directions**2).sum(axis=0), sizes, np.nan)
    return scores @ directions * variances, variances


@dataclass(frozen=True)
class Scan:
    """How to test the SNPs of `coding`. `solves` is their number beyond the direct solvers."""

    coding: Coding
    test: Test = "joint"
    solves: int | None = None
    seed: int = 0

    def memory(self, tasks: list[Task], n_settings: int) -> float:
        """The bytes in which it works, and those of its results."""
        genotypes, traits = self.coding.z.genotypes, [len(task.traits) for task in tasks]
        of_pairs = 16.0 * (max(traits) * genotypes.n_animals) ** 2
        rows = genotypes.n_snps * (n_settings * sum(traits) + max(traits) ** 2)
        return min(of_pairs, 2.0 * STRIP_BYTES) + _BYTES_A_ROW * rows

    def seconds(self, model: Model, is_exact: bool) -> float:
        """The CPU time that it takes in this model, by a solver that `is_exact` or not."""
        genotypes, dimensions = self.coding.z.genotypes, len(model.genetic.dimensions)
        if is_exact:
            return (dimensions * genotypes.n_animals) ** 2 * genotypes.n_snps / (2 * FLOPS)
        a_solve = dimensions * seconds_a_solve(model)
        return (self.solves or solves_in_reach(a_solve)) * a_solve

    def _estimates(
        self, point: Point, scores: Floats, information: Floats, spread: Floats
    ) -> tuple[Floats, Floats]:
        """Effects and their variances, SNPs by contrasts, worked out in units that are near 1."""
        genetic = point.variances[GENETIC]
        contrasts = np.column_stack(list(named_contrasts(point.model).values()))
        spread = np.where(spread > 0, spread, np.inf)[:, None]
        typical = (information.diagonal(axis1=1, axis2=2) / spread).max(axis=0)
        units = np.sqrt(np.maximum(typical, _CONFOUNDED / genetic.diagonal()))
        scores = scores / units / spread
        information = information / np.outer(units, units) / spread[..., None]
        if self.test == "joint":
            effects, variances = _joint(scores, information, contrasts / units[:, None])
        else:
            shared = genetic @ contrasts
            directions = shared / (contrasts * shared).sum(axis=0)
            effects, variances = _along(scores, information, directions * units[:, None])
        return np.where(np.isnan(variances), np.nan, effects), variances / spread

    def __call__(self, point: Point, is_exact: bool) -> Association:
        """The tests in the model that is solved at `point`, by a solver that `is_exact` or not."""
        began, coding = time.perf_counter(), self.coding
        z = CodedGenotypes.centred(coding.z.genotypes, coding.frequencies)
        covariates, names = SnpCovariates(point, z), list(named_contrasts(point.model))
        scores, spread = covariates.scores(), covariates.spread
        solves = np.inf if is_exact else self.solves or affordable_solves(covariates)
        solved, errors = None, {}
        if min(covariates.informative.sum(), np.count_nonzero(spread)) <= solves:
            information = exact_information(covariates)
        else:
            found = approximate_information(
                covariates, scores, coding.snp_scales, int(solves), self.seed
            )
            information, sampled = found.information, found.sampled
            solved = np.isin(np.arange(len(scores)), found.solved)
            true, regressed = (
                self._estimates(point, scores[sampled], each, spread[sampled])[1]
                for each in (information[sampled], found.regressed)
            )
            squares = np.nansum((true / regressed - 1) ** 2, axis=0) / max(1, found.freedom)
            errors = dict(zip(names, np.sqrt(squares).tolist(), strict=True))
        effects, variances = self._estimates(point, scores, information, spread)
        tests = map(SnpTests, effects.T, np.sqrt(variances).T)
        seconds = time.perf_counter() - began
        return Association(dict(zip(names, tests, strict=True)), seconds, solved, errors)
