"""The choice between the two exact solvers."""

from collections.abc import Callable
from dataclasses import dataclass

from genopred.machine import available_memory, require_memory
from genopred.mixed.equations import Equations
from genopred.mixed.model import Model
from genopred.mixed.record_space import RecordSpace
from genopred.mixed.solver import Solver

_USUAL_ITERATIONS = 7


@dataclass(frozen=True)
class Route:
    """A solver with the cost of its dense algebra, known before any matrix is formed."""

    solver: Callable[[Model], Solver]
    name: str
    flops: float
    memory: float  # bytes


def _record_space(model: Model, reml: bool) -> Route:
    count, levels, genotyped = len(model), model.genetic.size, model.relationship.dense_size
    passes = (1.4 if model.is_simple else _USUAL_ITERATIONS) if reml else 0.7
    unrecorded = max(0, levels - count) if model.is_simple else levels
    flops = count**2 * (passes * (count + 3 * model.n_fixed) + len(model.traits) * unrecorded)
    cells = count**2 + genotyped**2 + count * (2 * model.n_fixed + 3000)
    if levels > genotyped:  # then K's columns must be worked out, and A22 is held beside G
        flops += min(count, levels) * (2 * genotyped**2 + 1000 * levels)
        cells += levels * min(count, levels) + genotyped**2
    return Route(RecordSpace, RecordSpace.name, float(flops), 8.0 * cells)


def _equations(model: Model, reml: bool) -> Route:
    genotyped = model.relationship.dense_size
    tail = len(model.genetic.dimensions) * genotyped + (model.n_fixed if genotyped else 0)
    flops = (_USUAL_ITERATIONS if reml else 1) * tail**3 + 2 * genotyped**3
    return Route(Equations, Equations.name, float(flops), 8.0 * (2 * tail**2 + 4 * genotyped**2))


def direct_route(model: Model, *, reml: bool = True) -> Route:
    """The cheaper exact route among those that fit in memory; if none does, the smaller."""
    routes = [_equations(model, reml)]
    if model.relationship.dense_size:
        routes.insert(0, _record_space(model, reml))
    if fitting := [route for route in routes if route.memory <= available_memory()]:
        return min(fitting, key=lambda route: route.flops)
    return min(routes, key=lambda route: route.memory)


def direct_solver(model: Model, *, reml: bool = True) -> Solver:
    route = direct_route(model, reml=reml)
    require_memory(route.memory, f"the direct solver ({route.name})")
    return route.solver(model)
