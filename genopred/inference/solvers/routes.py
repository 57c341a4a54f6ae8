"""The choice of a solver: each says what it would cost or declines, and one function chooses."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace

from genopred.core.errors import InputError
from genopred.core.machine import require_memory
from genopred.inference.liabilities.costs import (
    ITERATIVE_SOLVES,
    SWEEPS,
    SWEEPS_IN_REML,
    pieces_memory,
    reweighed,
)
from genopred.inference.reliability.animal_model import has_approximation
from genopred.inference.reliability.approximating import Approximating
from genopred.inference.solvers.costs import (
    FLOPS,
    Cost,
    Iterations,
    Request,
    Route,
    held_memory,
    reading_seconds,
)
from genopred.inference.solvers.direct.canonical import Canonical
from genopred.inference.solvers.direct.completion import Completion
from genopred.inference.solvers.direct.equations import Equations
from genopred.inference.solvers.direct.exact import USUAL_ITERATIONS, ExactSolver
from genopred.inference.solvers.direct.record_space import RecordSpace
from genopred.inference.solvers.iterative.cost import ancestors_cost, reliability_cost
from genopred.inference.solvers.iterative.solver import IterativeSolver
from genopred.inference.solvers.random_groups import groups_cost
from genopred.inference.solvers.solver import Solver
from genopred.model.model import Model
from genopred.model.residual_noise import NoisyResidual

log = logging.getLogger(__name__)

_QUICK = 2.0  # seconds; below this, direct solving is kept for its likelihood
_WITHIN_REACH = 900.0  # seconds that exact variances or reliabilities are worth
_WORTH_ORDERING = 100_000  # equations; solving more is quicker than finding their best order
_BRIEF = 20.0  # seconds that exact REML on a pedigree is worth, however quick the other is
_WORTH_EXACT_REML = 200_000  # animals of a pedigree
_WORTH_PROBING = 2.5e13 / FLOPS  # seconds of the exact route
_PILOT_PROBES = 16
_BYTES_A_LINK = 110  # of an observation with an effect, while the equations are summed
_SECONDS_TO_FACTOR, _SECONDS_TO_SOLVE = 8e-7, 1e-7  # for a sparse equation, beside the arithmetic


def _sweeps(model: Model, reml: bool) -> int:
    """How often an exact solver inverts a model of liabilities; 0 for a linear model."""
    return (SWEEPS_IN_REML if reml else SWEEPS) * isinstance(model.residual, NoisyResidual)


def direct_routes(model: Model, *, reml: bool = True) -> list[Route[ExactSolver]]:
    """Every exact route that takes the model. Of two that cost the same, the first is better."""
    if sweeps := _sweeps(model, reml):  # reweighed traits have nothing in common
        times, sparse = sweeps / USUAL_ITERATIONS, Equations.plan(model, reml=True)
        routes = [reweighed(RecordSpace.plan(model, reml=True), model, times)]
        return routes + ([reweighed(sparse, model, times, pieces_memory(model))] if sparse else [])
    plans = [
        Canonical.plan(model, reml, RecordSpace),
        Canonical.plan(model, reml, Equations),
        RecordSpace.plan(model, reml),
        Equations.plan(model, reml),
        Completion.plan(model, reml),
    ]
    return [route for route in plans if route]


def direct_route(model: Model, *, reml: bool = True) -> Route[ExactSolver]:
    """The quickest exact route among those that fit in memory; if none does, the smallest."""
    routes = direct_routes(model, reml=reml)
    if fitting := [route for route in routes if route.cost.fits]:
        return min(fitting, key=lambda route: route.cost.seconds)
    return min(routes, key=lambda route: route.cost.memory)


def direct_solver(model: Model, *, reml: bool = True) -> ExactSolver:
    """The solver of `direct_route`, for callers that need an exact one and announce no cost."""
    route = direct_route(model, reml=reml)
    require_memory(route.cost.memory, f"the direct solver ({route.name})")
    return route.solver(model)


def _in_all(route: Route[Solver], model: Model, request: Request) -> Cost:
    """A route's cost, with that of random groups and what every route holds."""
    groups = groups_cost(model, request.steps * route.seconds_a_solve)
    return route.cost + groups + Cost(0, held_memory(model, request))


def _forming_cost(model: Model) -> Cost:
    """Of making each G from its genotypes."""
    flops = sum(k.dense_size**2 * len(k.z.values) / 10 for k in model.relationships.values() if k.z)
    return Cost(flops / FLOPS, 0)


def _once_ordered(route: Route[Solver], parts: list[Equations], request: Request) -> Route[Solver]:
    """The route at the cost of its sparse factors, which their order has now shown."""
    analysis, sweeps = parts[0].analysis, _sweeps(parts[0].model, request.reml)
    inverts = request.reml or request.reliability != "none" or sweeps > 0
    a_pass = analysis.flops / FLOPS + _SECONDS_TO_FACTOR * analysis.size
    steps = min(request.steps, USUAL_ITERATIONS) if parts[0].is_costly else request.steps
    seconds = len(parts) * (3 if inverts else 1) * (sweeps or steps) * a_pass
    stored = (1 + inverts) * analysis.n_values - inverts * analysis.tail_size**2
    of_records = _BYTES_A_LINK * parts[0].design.nnz
    cost = Cost(seconds, 8.0 * len(parts) * stored + 600 * analysis.size + of_records)
    a_solve = 4 * analysis.n_values / FLOPS + _SECONDS_TO_SOLVE * analysis.size
    return replace(route, cost=cost, seconds_a_solve=len(parts) * a_solve)


def _announce(name: str, cost: Cost, model: Model, request: Request, remedy: str) -> None:
    require_memory(cost.memory, f"this model ({name})", remedy, in_all=True)
    request.budget.note(cost.memory, held_memory(model, request))
    cost += Cost(reading_seconds(model), 0)
    if request.scan_seconds:
        cost += Cost(request.scan_seconds(model, name != IterativeSolver.name), 0)
    log.log(logging.INFO if cost.seconds > _QUICK else logging.DEBUG, f"solver: {name}, {cost}")


def _pilot(
    solver: ExactSolver, route: Route[Solver], iterative: Route[Solver] | None, settings: Iterations
) -> Callable[[], Solver] | None:
    """Stochastic REML where each exact iteration is slow; else the pedigree alone, for H."""
    model, part = solver.model, solver.parts[0]
    if (isinstance(part, RecordSpace) and part.model.is_simple) or not solver.is_costly:
        return None
    if iterative and route.cost.seconds > _WORTH_PROBING:
        return lambda: IterativeSolver(model, replace(settings, probes=_PILOT_PROBES))
    stand_ins = {name: k.stand_in for name, k in model.relationships.items() if k.dense_size}
    if stand_ins and all(stand_ins.values()):
        return lambda: direct_solver(model.with_relationships(stand_ins))
    return None


def _is_sparse_reml(model: Model, request: Request) -> bool:
    return request.reml and not request.likelihood and not model.dense_size


def _patience(model: Model, request: Request, iterative_seconds: float) -> float:
    """The seconds that the direct solver may take."""
    # A pedigree's factor grows with the cube of its sires, so a long wait for it would be a cliff.
    if _is_sparse_reml(model, request):
        return max(2 * iterative_seconds, _BRIEF)
    return max(iterative_seconds, _WITHIN_REACH if request.wants_exact else _QUICK)


def _direct(
    model: Model, request: Request, iterative: Route[Solver] | None, settings: Iterations
) -> ExactSolver | None:
    """The direct solver, unless the request leaves the `iterative` one open and that is better."""
    route, remedy = direct_route(model, reml=request.reml), "ask for more memory"
    beside, later, patience = Cost(0, 0), Cost(0, 0), math.inf
    if iterative:
        remedy += ", or leave --solver and --reliability at auto"
        if request.reliability == "approximate":  # then it runs while the factor is held
            beside = Cost(0, iterative.cost.memory)
            later = Cost(reliability_cost(model, request).seconds, 0)
        if request.solver == "auto" and request.reliability != "exact":
            seconds = _in_all(iterative, model, request).seconds
            patience = _patience(model, request, seconds)
    is_optional = patience < math.inf

    def loses(estimate: Cost) -> bool:
        return is_optional and (not estimate.fits or estimate.seconds > patience)

    cost = _in_all(route, model, request) + _forming_cost(model) + beside
    is_many = model.n_related > _WORTH_ORDERING and not request.wants_exact
    if _is_sparse_reml(model, request):
        is_many = any(k.size > _WORTH_EXACT_REML for k in model.relationships.values())
    # Fixed effects that fill in would take too long even to order.
    if loses(cost) or (is_optional and (is_many or any(d.fills_in for d in model.designs))):
        return None
    _announce(route.name, cost + later, model, request, remedy)
    solver = route.solver(model)
    if parts := [part for part in solver.parts if isinstance(part, Equations)]:
        ordered = _in_all(_once_ordered(route, parts, request), model, request) + beside
        filled = Cost(max(cost.seconds, ordered.seconds), max(cost.memory, ordered.memory))
        if loses(filled):
            return None
        if filled != cost:
            _announce(route.name, filled + later, model, request, remedy)
    solver.pilot = _pilot(solver, route, iterative, settings) if request.reml else None
    return solver


def choose_route(model: Model, request: Request, settings: Iterations) -> Solver:
    """The solver that was asked for, or the quickest that fits.

    Exact results come first, while they take minutes.
    """
    has_products = all(k.has_products for k in model.relationships.values())
    if not has_products and (request.solver == "iterative" or request.reliability == "approximate"):
        raise InputError(
            "--tau and --omega other than 1 need the direct solver and exact reliabilities"
        )
    if request.reliability == "approximate" and not has_approximation(model):
        log.info(
            "reliabilities are exact: only those of a genetic term with A, G or H are approximated"
        )
        request = replace(request, reliability="auto")
    iterative = IterativeSolver.plan(model, request, settings)
    if iterative and _sweeps(model, request.reml):
        iterative = reweighed(iterative, model, 1.2 if request.reml else ITERATIVE_SOLVES)
    approximates = request.reliability == "approximate"
    if request.solver != "iterative" and (solver := _direct(model, request, iterative, settings)):
        return Approximating(solver, IterativeSolver(model, settings)) if approximates else solver
    assert iterative is not None
    cost = _in_all(iterative, model, request)
    if cost.fits:  # a refusal must not wait for an ordering
        cost += ancestors_cost(model)
    remedy = "ask for more memory, or give variances and --reliability none"
    _announce(iterative.name, cost, model, request, remedy)
    if request.reml and cost.seconds > _WITHIN_REACH:
        log.info(
            f"most of that is REML, in proportion to its {settings.probes_for(model)} --probes; "
            "--variances from an earlier fit would save it"
        )
    return iterative.solver(model)
