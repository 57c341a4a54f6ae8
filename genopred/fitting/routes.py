"""The choice between exact and iterative solving, from estimates of time and memory.

Times are for one core, so that the number of threads never changes the route.
"""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from genopred.errors import InputError
from genopred.iterative.approximating import Approximating
from genopred.iterative.covariance import columns_at_once
from genopred.iterative.factor import MAX_RANK
from genopred.iterative.kinship import is_matrix_free
from genopred.iterative.reliability import sample_for
from genopred.iterative.solver import Iterations, IterativeSolver
from genopred.machine import available_memory, describe_bytes, require_memory
from genopred.mixed.direct import direct_route, direct_solver
from genopred.mixed.equations import Equations
from genopred.mixed.exact import ExactSolver
from genopred.mixed.model import Model
from genopred.mixed.record_space import RecordSpace
from genopred.mixed.single_step import SingleStep
from genopred.mixed.solver import Solver

log = logging.getLogger(__name__)

_FLOPS = 6e10
_GENOTYPES_A_SECOND = 5e10
_SECONDS_AN_EQUATION = 1.5e-7  # in one iteration
_REML_STEPS = 7

_QUICK = 2.0  # seconds; below this, direct solving is kept for its likelihood
_WITHIN_REACH = 900.0  # seconds that exact variances or reliabilities are worth
_WORTH_ORDERING = 100_000  # equations; solving more is quicker than finding their best order
_WORTH_PROBING = 2.5e13  # operations of the exact route
_PILOT_PROBES = 16


@dataclass(frozen=True)
class Request:
    solver: str
    reliability: str
    reml: bool
    likelihood: bool  # fits are to be compared by it

    @property
    def wants_exact(self) -> bool:
        return self.reml or self.likelihood or self.reliability == "auto"


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: float  # bytes

    def __str__(self) -> str:
        seconds = math.ceil(self.seconds)
        time = f"{seconds / 60:,.0f} min" if seconds > 120 else f"{seconds} s"
        return f"about {time} of CPU time and {describe_bytes(self.memory)}"

    @property
    def fits(self) -> bool:
        return self.memory <= available_memory()


def _held(model: Model) -> float:
    """Bytes that every route needs: the program, the IDs, the records and the genotypes."""
    z = model.relationship.z
    packed = z.genotypes.packed.size if z else 0
    return 2e8 + packed + 300.0 * (model.genetic.size + len(model))


def _usual_iterations(model: Model) -> float:
    """They grow with the number of records, and with how much the best of them tell."""
    heavy = np.quantile(model.weights, 0.9) > 10
    return float(np.clip(0.25 * math.sqrt(len(model)), 30, 300)) * (3 if heavy else 1)


def _iterative_cost(model: Model, request: Request, settings: Iterations) -> Cost:
    relationship, dimensions = model.relationship, len(model.genetic.dimensions)
    length, genotyped = len(model) + dimensions * model.genetic.size, relationship.dense_size
    cells = genotyped * (len(relationship.z.values) if relationship.z else 10 * genotyped)
    solve = _usual_iterations(model) * (
        2 * dimensions * cells / _GENOTYPES_A_SECOND + _SECONDS_AN_EQUATION * length
    )
    seconds = solve * (1 + request.reml * (2 * _REML_STEPS + settings.probes / 3))
    working = 4.0 * request.reml * settings.probes * len(model)
    if request.reliability == "exact":
        seconds += solve * dimensions * model.genetic.size / 5
    elif request.reliability != "none":
        rank = min(MAX_RANK, cells // max(genotyped, 1))
        seconds += dimensions * (
            solve * sample_for(model).size / 15 + 2 * genotyped * rank**2 / _FLOPS
        )
        working += 8.0 * dimensions * (rank * (rank + 8192) + 20 * dimensions * model.genetic.size)
    columns = columns_at_once(model) if request.reml or request.reliability != "none" else 1
    stored = 0 if relationship.z else 16 * genotyped**2
    return Cost(seconds, _held(model) + working + stored + (300.0 + 50 * columns) * length)


def _direct_cost(model: Model, request: Request) -> Cost:
    """Of the dense algebra. What the sparse equations cost is known only once they are ordered."""
    route, relationship = direct_route(model, reml=request.reml), model.relationship
    forming = relationship.dense_size**2 * len(relationship.z.values) / 10 if relationship.z else 0
    return Cost((route.flops + forming) / _FLOPS, route.memory + _held(model))


def _with_fill(cost: Cost, solver: Equations, copies: int, request: Request) -> Cost:
    inverts = request.reml or request.reliability != "none"
    passes = (3 if inverts else 1) * (_REML_STEPS if request.reml else 1)
    seconds = copies * passes * (solver.analysis.flops / _FLOPS + 2e-6 * solver.analysis.size)
    stored = (1 + inverts) * solver.analysis.n_values - inverts * solver.analysis.tail_size**2
    memory = _held(solver.model) + 8.0 * copies * stored
    return Cost(max(cost.seconds, seconds), max(cost.memory, memory + 600 * solver.analysis.size))


def _patience(request: Request, iterative: Cost) -> float:
    """The seconds that the direct route may take and still be chosen."""
    return max(iterative.seconds, _WITHIN_REACH if request.wants_exact else _QUICK)


def _announce(name: str, cost: Cost, remedy: str) -> None:
    require_memory(cost.memory, f"this model ({name})", remedy)
    log.log(logging.INFO if cost.seconds > _QUICK else logging.DEBUG, f"solver: {name}, {cost}")


def _pilot(solver: ExactSolver, iterations: Iterations) -> Callable[[], Solver] | None:
    """Stochastic REML where each exact iteration is slow; else the pedigree alone, for H."""
    model, relationship = solver.model, solver.model.relationship
    part = solver.parts[0]
    if (isinstance(part, RecordSpace) and part.model.is_simple) or not solver.is_costly:
        return None
    if is_matrix_free(relationship) and direct_route(model).flops > _WORTH_PROBING:
        return lambda: IterativeSolver(model, replace(iterations, probes=_PILOT_PROBES))
    if isinstance(relationship, SingleStep):
        genetic = replace(model.genetic, relationship=relationship.pedigree)
        return lambda: direct_solver(replace(model, terms=[genetic, *model.terms[1:]]))
    return None


def _direct(model: Model, request: Request, iterative: Cost | None) -> ExactSolver | None:
    """The direct solver, unless the `iterative` one is open and better."""
    route, cost = direct_route(model, reml=request.reml), _direct_cost(model, request)
    remedy = "ask for more memory"
    if is_matrix_free(model.relationship):
        remedy += ", or leave --solver and --reliability at auto"
    patience = math.inf if iterative is None else _patience(request, iterative)

    def loses(estimate: Cost) -> bool:
        return iterative is not None and (not estimate.fits or estimate.seconds > patience)

    equations = model.genetic.size * len(model.genetic.dimensions)
    if loses(cost) or (equations > _WORTH_ORDERING and not request.wants_exact and iterative):
        return None
    _announce(route.name, cost, remedy)
    solver = route.solver(model)
    if isinstance(part := solver.parts[0], Equations):
        filled = _with_fill(cost, part, len(solver.parts), request)
        if loses(filled):
            return None
        if filled != cost:
            _announce(route.name, filled, remedy)
    return solver


def choose_route(model: Model, request: Request, settings: Iterations) -> Solver:
    """The solver that was asked for, or the quickest that fits. Exact results come first, while
    they take minutes.
    """
    is_open = is_matrix_free(model.relationship)
    if not is_open and (request.solver == "iterative" or request.reliability == "approximate"):
        raise InputError(
            "--tau and --omega other than 1 need the direct solver and exact reliabilities"
        )
    cost = _iterative_cost(model, request, settings)
    if request.solver != "iterative":
        optional = is_open and request.solver == "auto" and request.reliability != "exact"
        if solver := _direct(model, request, cost if optional else None):
            solver.pilot = _pilot(solver, settings) if request.reml else None
            if request.reliability == "approximate":
                return Approximating(solver, IterativeSolver(model, settings))
            return solver
    _announce(
        IterativeSolver.name, cost, "ask for more memory, or give variances and --reliability none"
    )
    return IterativeSolver(model, settings)
