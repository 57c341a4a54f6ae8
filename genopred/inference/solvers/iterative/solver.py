"""The general solver that needs only products with V: conjugate gradients."""

import logging
from functools import cached_property, partial

import numpy as np

from genopred.core.arrays import Floats, Ints
from genopred.inference.checkpoints import FitCheckpoint
from genopred.inference.reliability.plan import Plan, plan_for
from genopred.inference.reliability.reliability import Approximated, approximate_errors
from genopred.inference.reliability.solved import exact_error_variances
from genopred.inference.solvers.costs import Iterations, Request, Route
from genopred.inference.solvers.iterative import affordable
from genopred.inference.solvers.iterative.conjugate import SolveOutcome
from genopred.inference.solvers.iterative.cost import iterative_cost, seconds_a_solve
from genopred.inference.solvers.iterative.covariance import ROUGH_FROM, Covariance
from genopred.inference.solvers.iterative.preconditioners import choose_preconditioner
from genopred.inference.solvers.iterative.spectrum import Spectrum
from genopred.inference.solvers.iterative.traces import Probes
from genopred.inference.solvers.iterative.warm_start import earlier_projection
from genopred.inference.solvers.solver import FOR_ERRORS, Aim, Solver, System, each_dimension
from genopred.inference.variances import lanczos
from genopred.inference.variances.reml import approach
from genopred.model.model import GENETIC, Model
from genopred.model.residual_noise import NoisyResidual
from genopred.model.terms import Variances
from genopred.model.variances import VarianceParameters, is_near
from genopred.model.variates import Variates

log = logging.getLogger(__name__)

_SHARE_OF_NOISE = 0.4  # how near REML comes to its optimum, in Monte Carlo errors
_SAME_INFORMATION = 0.05  # the relative change of any variance, and at most of its standard error
_MOST_FIXED_ERRORS = 64  # each standard error costs a solve
_FOR_FIXED_ERRORS = FOR_ERRORS._replace(tolerance=1e-4)
_IN_A_SWEEP = 0.1  # the fall of the residual that is enough for pseudo-records, which then change
_FEW = 2_000_000  # levels times records, up to which each PEV gets a solve of its own


class IterativeSolver(Solver):
    """Conjugate gradients in the space of the observations, with stochastic REML."""

    name = "conjugate gradients"
    scales_by_diagonal = True

    def __init__(self, model: Model, settings: Iterations | None = None) -> None:
        unformed = {name: k.matrix_free for name, k in model.relationships.items()}
        assert all(unformed.values()), "`plan` declines a relationship without such products"
        super().__init__(model.with_relationships(unformed))
        self.settings = settings or Iterations()
        self._preconditioner = choose_preconditioner(self.model)
        self._n_probes = self.settings.probes_for(model)
        self._probes = Probes(self._n_probes, self.settings.seed)
        self.tolerance = _SHARE_OF_NOISE**2 / self._n_probes
        self._has_pseudo_records = isinstance(model.residual, NoisyResidual)
        self._last_solution: Floats | None = None
        self._trace_samples: Variances = {}  # each matrix for each probe
        self._informed: tuple[Variances, Floats] | None = None  # the last information, and where
        self.details["preconditioner"] = self._preconditioner.name

    @classmethod
    def plan(
        cls, model: Model, request: Request, settings: Iterations
    ) -> "Route[IterativeSolver] | None":
        """The cost; None if a relationship is known only through a dense inverse."""
        if not all(k.has_products for k in model.relationships.values()):
            return None
        cost = iterative_cost(model, request, settings)
        return Route(cls.name, partial(cls, settings=settings), cost, seconds_a_solve(model))

    @cached_property
    def reliability_plan(self) -> Plan | None:
        """The plan for approximate reliabilities, from which the run announced its cost."""
        return plan_for(self.model)

    def at(self, variances: Variances, *, warm_up: bool = False) -> System:
        precondition, limit = self._preconditioner.at(variances), self.settings.max_iterations
        return _Iterated(self, Covariance(self.model, variances, precondition, limit), warm_up)

    @cached_property
    def _spectrum(self) -> Spectrum | None:
        """All that REML needs of a model with two variances; None for other models."""
        if not lanczos.applies(self.model):
            return None
        log.info(f"{self.model.traits[0]}: REML by quadrature, with {self._n_probes} probes")
        return Spectrum.of(self.model, self._n_probes, self.settings.seed)

    def improve_start(self, variances: Variances) -> Variances:
        if not self._spectrum:
            return approach(_WarmUp(self), variances)
        estimates = self._spectrum.estimates()
        if not self.settings.earlier:
            self._last_solution = self._spectrum.projection(estimates)
        return estimates

    def information(self, system: System, variates: Variates) -> Floats:
        """It takes a solve for each parameter, so that of a step before serves while it is near."""
        if self._spectrum:
            return self._spectrum.information(system.variances, variates.parameters)
        if not (self._informed and is_near(system.variances, self._informed[0], _SAME_INFORMATION)):
            self._informed = system.variances, super().information(system, variates)
        return self._informed[1].copy()

    def _start(
        self, covariance: Covariance, checkpoint: FitCheckpoint | None
    ) -> tuple[Floats | None, int]:
        """The last solution, a saved one or an earlier run's, and the iterations that it saves."""
        if self._last_solution is not None:
            return self._last_solution, 0
        if checkpoint and (saved := checkpoint.load()):
            return saved["projected"], int(saved["iteration"][0])
        if self.settings.earlier and self.model.has_genetic and not self._has_pseudo_records:
            self.details["started_from"] = "earlier solutions"
            return earlier_projection(covariance, self.settings.earlier), 0
        return None, 0

    def solve_records(self, covariance: Covariance, warm_up: bool) -> SolveOutcome:
        """The solution for the records. Each step of REML starts from that of the last."""
        aim = Aim(max(self.settings.tolerance, ROUGH_FROM if warm_up else 0), "solving")
        checkpoint = self.checkpoint and self.checkpoint.stage("solving")
        start, done = self._start(covariance, checkpoint)

        sizes: list[float] = []

        def watch(so_far: SolveOutcome) -> bool:
            if checkpoint and checkpoint.is_due:
                checkpoint.save(done + so_far.iterations, {"projected": so_far.projected})
            sizes.append(so_far.residual)
            return self._has_pseudo_records and sizes[-1] < _IN_A_SWEEP * sizes[0]

        outcome = covariance.solve(self.model.values[:, None], aim=aim, start=start, watch=watch)
        self._last_solution = outcome.projected
        self.details |= {"iterations": done + outcome.iterations, "residual": outcome.residual}
        log.debug(f"solved in {outcome.iterations:,} iterations")
        return outcome

    def traces(self, covariance: Covariance, warm_up: bool) -> Variances:
        """`System.traces`, as the mean over the probes."""
        if self._spectrum:
            self._trace_samples = self._spectrum.samples(covariance.variances)
        else:
            parameters = VarianceParameters(self.model)
            pairs = zip(parameters.keys, parameters.vector(covariance.variances), strict=True)
            state = ", ".join(f"{key[0]} {value:.4g}" for key, value in pairs if key[1] == key[2])
            kind = "a rough REML step" if warm_up else f"a REML step with {self._n_probes} probes"
            log.info(f"{'+'.join(self.model.traits)}: {kind}, from {state}")
            self._trace_samples = self._probes.samples(covariance, few=warm_up)
        return {name: samples.mean(axis=0) for name, samples in self._trace_samples.items()}

    def monte_carlo_covariance(self, sampling: Floats, /) -> Floats:
        parameters, names = VarianceParameters(self.model), list(self._trace_samples)
        probes = zip(*self._trace_samples.values(), strict=True)
        gradients = np.array([parameters.slopes(dict(zip(names, p, strict=True))) for p in probes])
        return np.atleast_2d(np.cov(sampling @ gradients.T / 2)) / len(gradients)


class _WarmUp(Solver):
    """The first steps of REML are long, so a few probes can take them."""

    name = "warm-up"
    tolerance = 0.5
    scales_by_diagonal = True

    def __init__(self, solver: IterativeSolver) -> None:
        super().__init__(solver.model)
        self._solver = solver

    def at(self, variances: Variances) -> System:
        return self._solver.at(variances, warm_up=True)

    def information(self, system: System, variates: Variates) -> Floats:
        return self._solver.information(system, variates)


class _Iterated(System):
    log_determinant = np.nan

    def __init__(self, solver: IterativeSolver, covariance: Covariance, warm_up: bool) -> None:
        super().__init__(solver.model, covariance.variances)
        self._solver, self._covariance, self._warm_up = solver, covariance, warm_up
        self._diagonals: dict[str, Floats] = {}
        self._errors: Approximated | None = None

    def solve(
        self, right: Floats, fixed_right: Floats | None = None, aim: Aim = FOR_ERRORS
    ) -> tuple[Floats, Floats]:
        outcome = self._covariance.solve(right, fixed_right, aim=aim)
        return outcome.projected, outcome.fixed

    def solve_records(self) -> tuple[Floats, Floats]:
        outcome = self._solver.solve_records(self._covariance, self._warm_up)
        return outcome.projected, outcome.fixed

    def traces(self) -> Variances:
        return self._solver.traces(self._covariance, self._warm_up)

    @cached_property
    def _factored(self) -> System | None:
        """A model without genotypes, if its sparse factor is affordable; its errors are exact."""
        equations = affordable.whole_equations(self.model)
        return equations.at(self.variances) if equations else None

    def relationship_diagonal(self, term: str) -> Floats:
        """That of H starts as an approximation, and is overwritten as the solves tell better."""
        if term not in self._diagonals:
            self._diagonals[term] = super().relationship_diagonal(term).copy()
        return self._diagonals[term]

    def _approximated(self, term: str, levels: Ints) -> Approximated | None:
        """None where these errors have no approximation, or a solve for each is as good."""
        solver, wanted = self._solver, self._solver.settings.reliability
        if term != GENETIC or wanted == "exact":
            return None
        if wanted == "auto" and len(levels) * len(self.model) <= _FEW:
            return None
        if not (plan := solver.reliability_plan) or len(levels) <= (
            plan.sample.size or plan.sample.sires
        ):
            return None
        if self._errors is None or not np.array_equal(self._errors.levels, levels):
            seed = solver.settings.seed
            self._errors = approximate_errors(self, self._covariance, levels, plan, seed)
        solver.details |= self._errors.account
        self.relationship_diagonal(term)[levels] = self._errors.diagonal
        return self._errors

    def error_variances(self, term: str, levels: Ints, contrasts: Floats | None = None) -> Floats:
        self._solver.details.setdefault("reliability_method", "exact")
        if self._factored:
            return self._factored.error_variances(term, levels, contrasts)
        if approximated := self._approximated(term, levels):
            return approximated.error_variances(contrasts)
        contrasts = each_dimension(self.variances[term], contrasts)
        errors, diagonal = exact_error_variances(self._covariance, term, levels, contrasts)
        self.relationship_diagonal(term)[levels] = diagonal
        return errors

    def error_covariances(self, term: str, levels: Ints) -> Floats:
        if self._factored:
            return self._factored.error_covariances(term, levels)
        if approximated := self._approximated(term, levels):
            return approximated.error_covariances()
        return super().error_covariances(term, levels)

    def fixed_error_variances(self) -> Floats:
        if self._factored:
            return self._factored.fixed_error_variances()
        if (count := self.model.n_fixed) > _MOST_FIXED_ERRORS:
            return np.full(count, np.nan)
        nothing = np.zeros((len(self.model), count))
        return self.solve(nothing, -np.eye(count), _FOR_FIXED_ERRORS)[1].diagonal()
