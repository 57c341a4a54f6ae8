"""What REML and the results need from a way of solving. All else is common to every way."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats, Ints
from genopred.inference.checkpoints import FitCheckpoint
from genopred.model.model import Model
from genopred.model.terms import Variances
from genopred.model.variances import VarianceParameters
from genopred.model.variates import Variates


class Aim(NamedTuple):
    """How closely an iterative system solves, and its task for the log. Exact ones ignore it."""

    tolerance: float
    task: str
    is_quadratic: bool = False  # only right′·solution is wanted, so the tolerance counts squared


FOR_ERRORS = Aim(1e-5, "standard errors")
FOR_INFORMATION = Aim(1e-3, "REML, average information", is_quadratic=True)


class System(ABC):
    """A model at given variances. V is the covariance of the observations, and
    P = V⁻¹ − V⁻¹X(X′V⁻¹X)⁻¹X′V⁻¹.

    A term's effects and their errors are without fixed parent groups and any base: `predict` adds
    these.
    """

    log_determinant: float  # log|V| + log|X′V⁻¹X|, or NaN where the method cannot tell

    def __init__(self, model: Model, variances: Variances) -> None:
        self.model, self.variances = model, variances

    @abstractmethod
    def solve(
        self, right: Floats, fixed_right: Floats | None = None, aim: Aim = FOR_ERRORS
    ) -> tuple[Floats, Floats]:
        """α and b from Vα + Xb = right and X′α = fixed_right (by default 0), column by column."""

    def solve_records(self) -> tuple[Floats, Floats]:
        """Py and the fixed effects, each as one column."""
        return self.solve(self.model.values[:, None])

    def loadings(self, term: str, projected: Floats) -> Floats:
        """What K turns into a term's own effects, from Py as a vector: levels by dimensions."""
        return self.model.term(term).to_levels(projected) @ self.variances[term]

    def effects(self, term: str, projected: Floats) -> Floats:
        """The BLUP of a term's effects, from Py as a vector: levels by dimensions."""
        return self.model.term(term).related(self.loadings(term, projected))

    def quadratics(self, columns: Floats, aim: Aim = FOR_ERRORS) -> Floats:
        """diag(C′PC), for the columns C."""
        return np.einsum("ij,ij->j", columns, self.solve(columns, aim=aim)[0])

    def project(self, columns: sparse.csc_array) -> Floats:
        """P · columns, for a few of the many sparse ones that are to come."""
        return self.solve(columns.toarray())[0]

    def projection_diagonal(self) -> Floats:
        """The diagonal of P, where the solver `is_exact` and the residual a `NoisyResidual`."""
        raise NotImplementedError

    @abstractmethod
    def traces(self) -> Variances:
        """For each covariance matrix, tr(P·Z_a·K·Z_b′) over its dimensions a and b."""

    @abstractmethod
    def error_variances(self, term: str, levels: Ints, contrasts: Floats | None = None) -> Floats:
        """The PEV of contrasts of a term's dimensions: levels by contrasts.

        `contrasts` is dimensions by contrasts. Without it, each dimension is one.
        """

    def error_covariances(self, term: str, levels: Ints) -> Floats:
        """Each level's block of error covariances: levels by dimensions by dimensions."""
        # They follow from the variance of each sum of two dimensions, taken in like units.
        variances = self.variances[term].diagonal()
        deviations = np.sqrt(np.where(variances > 0, variances, 1))
        first, second = np.triu_indices(len(deviations))
        units = np.diag(1 / deviations)
        of_sums = self.error_variances(term, levels, units[:, first] + units[:, second])
        return blocks_from_sums(of_sums, deviations)

    def prior_times(self, term: str, effects: Floats) -> Floats:
        """The covariance matrix of a term's effects, times levels by dimensions by vectors."""
        return self.model.term(term).covariance_times(self.variances[term], effects)

    def errors_times(self, term: str, fixed: Floats, effects: Floats) -> tuple[Floats, Floats]:
        """The covariance matrix of the errors of the fixed effects and a term's, times vectors.

        `fixed` and `effects` hold the two parts of the vectors, with a vector in each last index.
        """
        source = self.model.term(term)
        prior = self.prior_times(term, effects) if effects.any() else effects
        projected, of_fixed = self.solve(-source.to_observations(prior), -fixed)
        return of_fixed, prior + self.prior_times(term, source.to_levels(projected))

    def relationship_diagonal(self, term: str) -> Floats:
        """The diagonal of the term's K that goes with the error variances found so far."""
        return self.model.term(term).diagonal()

    @abstractmethod
    def fixed_error_variances(self) -> Floats:
        """The diagonal of (X′V⁻¹X)⁻¹; NaN where the method cannot tell."""


def blocks_from_sums(of_sums: Floats, units: Floats) -> Floats:
    """Covariance matrices, from the variance of the sum of each two dimensions in these units.

    `of_sums` has a column for each element of the upper triangle.
    """
    first, second = np.triu_indices(len(units))
    own, blocks = of_sums[:, first == second] / 4, np.empty((len(of_sums), len(units), len(units)))
    for a, b, total in zip(first, second, of_sums.T, strict=True):
        blocks[:, a, b] = blocks[:, b, a] = (
            (total - own[:, a] - own[:, b]) * units[a] * units[b] / 2
        )
    return blocks


def each_dimension(covariance: Floats, contrasts: Floats | None) -> Floats:
    """The contrasts, or without them one for each dimension of this covariance matrix."""
    return np.eye(len(covariance)) if contrasts is None else contrasts


class Solver(ABC):
    """A way of solving one model. It holds whatever stays the same while the variances change."""

    name: str
    is_exact = False  # whether it factors the model, so that a further solve costs little
    # REML ends when a step promises to lower −2 log L by less: its square root is the distance
    # to the optimum, in standard errors.
    tolerance = 1e-10
    rounding = 1e-9  # of −2 log L, for each observation
    # A cheaper solver for nearly the same model. REML starts from its estimates.
    pilot: Callable[[], "Solver"] | None = None
    # The least eigenvalue of a covariance matrix, as a share of the traits' variance.
    floor = 1e-6
    # Whether REML measures a term by the mean diagonal of its K, and not by a rough guess at that.
    scales_by_diagonal = False
    # Where the fit is saved, if it is. Each long stage takes a `stage` of it.
    checkpoint: FitCheckpoint | None = None

    def __init__(self, model: Model) -> None:
        self.model = model
        self.details: dict[str, str | float] = {}  # of the last fit, for its summary

    @abstractmethod
    def at(self, variances: Variances) -> System:
        """The model at these variances."""

    def derivatives(
        self, system: System, projected: Floats, parameters: VarianceParameters
    ) -> tuple[Floats, Floats]:
        """The gradient of −2 log L at Py, and twice the average information: about its Hessian."""
        variates = Variates.of(parameters, projected)
        hessian = self.information(system, variates)
        return parameters.slopes(system.traces()) - variates.transposed_times(projected), hessian

    def information(self, system: System, variates: Variates) -> Floats:
        """Twice the average information, from the working variates of Py."""
        return variates.quadratic(lambda columns: system.solve(columns, aim=FOR_INFORMATION)[0])

    def has_converged(self, gains: list[float]) -> bool:
        """Whether REML may stop. `gains` are what each of its steps has promised."""
        return gains[-1] < self.tolerance

    def monte_carlo_covariance(self, _sampling: Floats, /) -> Floats | None:
        """The covariance of REML's estimates between seeds, from their sampling covariance.

        It is None where REML is exact.
        """
        return None

    def improve_start(self, variances: Variances) -> Variances:
        """Variances nearer the REML optimum, if the solver has a cheap way to find them."""
        return variances
