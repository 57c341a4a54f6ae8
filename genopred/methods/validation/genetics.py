"""What the responses and the relationships say about the breeding values behind the responses.

An accuracy needs the genetic variance among the validated animals themselves, which selection,
families and classes all take below that of the base population (Sorensen et al. 2001).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genopred.core.arrays import Floats, Ints
from genopred.core.errors import InputError
from genopred.data.records import Records
from genopred.inference.solvers.routes import direct_solver
from genopred.inference.solvers.solver import Solver
from genopred.inference.variances.reml import Convergence, Point, estimate_variances
from genopred.model.build import build_model
from genopred.model.groups import ParentGroups
from genopred.model.model import GENETIC, PERMANENT, RESIDUAL
from genopred.model.repeats import permanent_traits
from genopred.model.shorthands import animal_model
from genopred.model.specification import ADDITIVE
from genopred.model.variances import VarianceParameters
from genopred.model.variates import Variates
from genopred.relationships.relationship import Relationship

_LEAST_SHARE = 1e-4  # of the total, for any variance
_SPAN = 6  # standard errors, beyond which the likelihood is nothing
_MOST_DILUTION = 0.5
_TOLERANCE = 1e-6
_STEP = 0.1  # of a standard error, for a derivative


class BreedingValues:
    """The breeding value behind each record, given all records, at one set of variances."""

    def __init__(self, point: Point) -> None:
        self.point, self._term = point, point.model.genetic
        self.mean = self._prior_times(point.projected[:, None])[:, 0]
        self._groups = next(iter(point.model.groups.values()), None)
        self.mean += self._of_groups(point.fixed)

    def _of_groups(self, fixed: Floats) -> Floats | float:
        """What these fixed effects add to each record's breeding value."""
        if self._groups is None:
            return 0.0
        return self._term.incidence[0] @ (self._groups.shares @ fixed[self._groups.columns])

    def _prior_times(self, vectors: Floats) -> Floats:
        """The genetic part of V, times columns with a value for each record."""
        term, variance = self._term, self.point.variances[GENETIC]
        return term.to_observations(term.covariance_times(variance, term.to_levels(vectors)))

    def project(self, vectors: Floats) -> Floats:
        """P · vectors"""
        return self.point.system.solve(vectors)[0]

    def _solve(self, contrasts: Floats) -> tuple[Floats, Floats]:
        fixed = np.zeros((self.point.model.n_fixed, contrasts.shape[1]))
        if self._groups is not None:
            by_animal = self._term.incidence[0].T @ contrasts
            fixed[self._groups.columns] = self._groups.shares.T @ by_animal
        return self.point.system.solve(self._prior_times(contrasts), fixed)

    def gradient(self, contrasts: Floats) -> Floats:
        """How these contrasts of `mean` move with each record."""
        return self._solve(contrasts)[0]

    def errors_times(self, contrasts: Floats) -> Floats:
        """The covariance of the errors of `mean`, times columns."""
        gradient, fixed = self._solve(contrasts)
        return self._prior_times(contrasts - gradient) - self._of_groups(fixed)

    def error_variances(self, records: Ints) -> Floats:
        """The PEV of the breeding value behind each of these records."""
        animals, places = np.unique(self._term.incidence[0].indices[records], return_inverse=True)
        return self.point.system.error_variances(GENETIC, animals)[places, 0]

    def environment_times(self, vectors: Floats) -> Floats:
        """V less its genetic part, times columns."""
        return self.point.model.covariance_times(self.point.variances, vectors, without=GENETIC)

    def shared_environment(self, hidden: Ints) -> Floats:
        """What all other records predict of the environment of these, such as their litters'."""
        from scipy.sparse.linalg import LinearOperator, cg  # few validations need it

        def projected(of_hidden: Floats) -> Floats:
            column = np.zeros((len(self.mean), 1))
            column[hidden, 0] = of_hidden
            return self.project(column)[:, 0]

        # Giving each hidden record a fixed effect of its own takes it out of the fit.
        among = LinearOperator((len(hidden),) * 2, lambda x: projected(x)[hidden], dtype=float)
        own_effects, _ = cg(among, self.point.projected[hidden], rtol=_TOLERANCE)
        others = self.point.projected - projected(own_effects)
        return self.environment_times(others[:, None])[hidden, 0]


@dataclass(frozen=True)
class _Estimates:
    """The posterior of the variances, along the ridge of their likelihood."""

    mean: Floats
    ridge: Floats  # how each variance moves with the genetic one
    sd: float  # of the genetic variance
    sampling: float  # the variance of its estimate, were there no boundary
    response: Floats  # how the genetic variance moves with the score of each variance
    residual_score: float  # the residual variance without any boundary, in standard errors


def _posterior_variances(point: Point, convergence: Convergence) -> _Estimates:
    """Under a flat prior. REML can end at no genetic variance, where no accuracy exists."""
    parameters = VarianceParameters(point.model)
    gradient, hessian = point.derivatives(parameters)
    current = parameters.vector(point.variances)
    names = [element.source.name for element in parameters.elements]
    own, residual = names.index(GENETIC), names.index(RESIDUAL)
    free = [name == GENETIC or name not in convergence.boundary for name in names]
    covariance = np.zeros(hessian.shape)
    covariance[np.ix_(free, free)] = 2 * np.linalg.pinv(hessian[np.ix_(free, free)])
    if not covariance[own, own] > 0:
        raise InputError("within their classes, the records say nothing of the genetic variance")
    optimum = current - covariance @ gradient / 2  # beyond the boundary, if REML ended on it
    sd, ridge = np.sqrt(covariance[own, own]), covariance[own] / covariance[own, own]
    highest = min(max(optimum[own], 0) + _SPAN * sd, current.sum() + _SPAN * sd * sum(ridge))
    grid = np.linspace(max(optimum[own] - _SPAN * sd, 0), max(highest, current[own]), 1001)
    exponent = -(((grid - optimum[own]) / sd) ** 2) / 2
    density = np.exp(exponent - exponent.max())
    genetic = np.average(grid, weights=density)
    spread = np.sqrt(np.average((grid - genetic) ** 2, weights=density))
    mean = optimum + ridge * (genetic - optimum[own])
    least = np.full(len(current), _LEAST_SHARE * current[residual])
    least[own] = _LEAST_SHARE * current.sum()
    unbounded = 2 * np.linalg.pinv(hessian)
    score = (current - unbounded @ gradient / 2)[residual] / np.sqrt(unbounded[residual, residual])
    return _Estimates(np.maximum(mean, least), ridge, spread, sd**2, ridge * spread**2, score)


class GeneticModel:
    """One animal model for `rows` of a trait's responses; `records` stand on the relationship.

    `groups` are fixed. `markers` is the number of SNPs behind a genomic relationship.
    """

    def __init__(
        self,
        records: Records,
        relationship: Relationship,
        rows: Ints,
        *,
        groups: ParentGroups | None = None,
        markers: int | None = None,
    ) -> None:
        self.rows, self._is_pedigree = rows, not relationship.dense_size
        specification = animal_model(
            records, permanent=permanent_traits(records), groups="fixed" if groups else None
        )
        model = build_model(specification, records, {ADDITIVE: relationship}, groups)
        self._solver: Solver = direct_solver(model)
        self._parameters = VarianceParameters(self._solver.model)
        optimum, convergence = estimate_variances(self._solver)
        self._estimates = _posterior_variances(optimum, convergence)
        names = [element.source.name for element in self._parameters.elements]
        self.variances = dict(zip(names, map(float, self._estimates.mean), strict=True))
        self.unmarked = self._unmarked(optimum, markers) if markers else 0.0
        del optimum  # it holds a factor
        self.genetic_sd = self._estimates.sd
        self.posterior = self._at(self._estimates.mean)
        self.step = _STEP * min(self.genetic_sd, self.genetic)
        moved = self._estimates.mean + self.step * self._estimates.ridge
        self.stepped = self._at(np.maximum(moved, self._estimates.mean / 2))

    def _unmarked(self, optimum: Point, markers: int) -> float:
        """The genetic variance that so few markers miss, which the model takes for residual.

        G is a sample of the genome, and its sampling error dilutes the estimate as an error in a
        covariate dilutes a regression. Against that, each marker fits the records
        a little better than the unseen loci that it stands for.
        """
        trace = float(optimum.system.traces()[GENETIC][0, 0])
        dilution = min(trace**2 * self._estimates.sampling / (2 * markers), _MOST_DILUTION)
        fitted = trace * float(optimum.variances[GENETIC][0, 0]) / markers
        missed = self.genetic * ((1 - fitted) ** 2 / (1 - dilution) - 1)
        return float(np.clip(missed, 0, self.residual + self.permanent))

    def _at(self, variances: Floats) -> BreedingValues:
        return BreedingValues(Point(self._solver, self._parameters.matrices(variances)))

    @property
    def genetic(self) -> float:
        """The genetic variance of the base population."""
        return self.variances[GENETIC]

    @property
    def permanent(self) -> float:
        """The variance of the animals' permanent environment; 0 without repeated records."""
        return self.variances.get(PERMANENT, 0.0)

    @property
    def residual(self) -> float:
        """The residual variance of a record of weight 1."""
        return self.variances[RESIDUAL]

    @property
    def classes(self) -> dict[str, float]:
        """The variance of each random class."""
        own = (GENETIC, PERMANENT, RESIDUAL)
        return {name: value for name, value in self.variances.items() if name not in own}

    @property
    def residual_score(self) -> float:
        """The residual variance that the responses call for, in standard errors."""
        return float(self._estimates.residual_score)

    def describe(self) -> str:
        """A line for the log."""
        variances = ", ".join(f"{name} {value:.4g}" for name, value in self.variances.items())
        source = "pedigree" if self._is_pedigree else "genotypes"
        return f"the accuracy rests on {len(self.rows):,} responses and the {source}: {variances}"

    @cached_property
    def genetic_gradient(self) -> Floats:
        """How the estimate of the genetic variance moves with each record."""
        variates = Variates.of(self._parameters, self.posterior.point.projected).columns()
        return self.posterior.project(variates @ self._estimates.response[:, None])[:, 0]
