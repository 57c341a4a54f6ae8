"""Estimates of the time and the memory of a fit, before any of its work is done.

Times are for one core, so that the number of threads never changes the route.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from genopred.core.machine import available_memory, describe_bytes
from genopred.data.solutions import EarlierSolutions
from genopred.inference.solvers.budget import Budget
from genopred.inference.solvers.solver import Solver
from genopred.model.model import Model

FLOPS = 6e10
REML_STEPS = 7

_MOST_PROBES, _FEWEST_PROBES = 160, 32  # Monte Carlo errors of 0.08 and 0.18 standard errors
_SMALL = 50_000  # observations, up to which a model gets the most
_CELLS_AN_OBSERVATION = 2000  # genotypes that take as long in an iteration

SomeSolver = TypeVar("SomeSolver", bound=Solver, covariant=True)


@dataclass(frozen=True)
class Iterations:
    """The settings of the iterative solver."""

    tolerance: float = 1e-7
    max_iterations: int = 5000
    probes: int | None = None  # by the size of the model
    seed: int = 0
    reliability: str = "auto"
    earlier: EarlierSolutions | None = field(default=None, repr=False)  # to start from

    def probes_for(self, model: Model) -> int:
        """The probes of stochastic REML: by default, fewer where each costs more."""
        size = len(model) + genotype_cells(model) / _CELLS_AN_OBSERVATION
        affordable = 8 * int(_MOST_PROBES * _SMALL / size / 8)
        return self.probes or min(_MOST_PROBES, max(_FEWEST_PROBES, affordable))


@dataclass(frozen=True)
class Request:
    """What a fit is asked for, as far as that bears on its route."""

    solver: str = "auto"
    reliability: str = "auto"
    reml: bool = True
    likelihood: bool = False  # fits are to be compared by it
    budget: Budget = field(default_factory=Budget)
    scan_seconds: Callable[[Model, bool], float] | None = None  # by whether the solver is exact

    @property
    def wants_exact(self) -> bool:
        """Whether an exact route gives anything that the iterative one would only approximate."""
        return self.reml or self.likelihood or self.reliability == "auto"

    @property
    def steps(self) -> int:
        """The sets of variances at which the model will be solved, roughly."""
        return REML_STEPS if self.reml else 1


@dataclass(frozen=True)
class Cost:
    """CPU seconds and bytes."""

    seconds: float
    memory: float

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, self.memory + other.memory)

    def __str__(self) -> str:
        seconds = max(1, round(self.seconds))
        time = f"{seconds / 60:,.0f} min" if seconds > 120 else f"{seconds} s"
        return f"about {time} of CPU time and {describe_bytes(self.memory)}"

    @property
    def fits(self) -> bool:
        """Whether the job has this much memory."""
        return self.memory <= available_memory()


@dataclass(frozen=True)
class Route(Generic[SomeSolver]):
    """A solver that accepts a model, with its own cost as known before any matrix is formed."""

    name: str
    solver: Callable[[Model], SomeSolver]
    cost: Cost
    seconds_a_solve: float  # for one more right-hand side among many


def _results_memory(model: Model, request: Request) -> float:
    """Of the breeding values, with what `predict` and `publish` keep of them."""
    if not model.has_genetic:
        return 0
    width = len(model.genetic.dimensions)
    has_blocks = width > 1 and request.reliability != "none"
    of_blocks = 8 * width**2 + 2 * width * (width + 1)  # whole, and packed in single precision
    return model.genetic.size * (64.0 * len(model.reported) + has_blocks * of_blocks)


def held_memory(model: Model, request: Request) -> float:
    """Bytes that every route needs: the program, IDs, records, genotypes and results."""
    relationships = model.relationships.values()
    genotypes = {id(k.z.genotypes): k.z.genotypes.packed.size for k in relationships if k.z}
    levels = sum(relationship.size for relationship in relationships)
    of_rows = 300.0 * levels + 150 * (len(model) + model.record.max())
    kept = _results_memory(model, request) + request.budget.kept
    return 2e8 + sum(genotypes.values()) + of_rows + kept


def reading_seconds(model: Model) -> float:
    """What every route takes to start, read, check and write."""
    genotypes = sum(k.z.genotypes.packed.size for k in model.relationships.values() if k.z)
    return 0.3 + 2.5e-6 * (len(model) + model.n_related) + 6e-9 * genotypes


def genotype_cells(model: Model) -> float:
    """The genotypes that a product with V reads. An element of a stored G costs as much as ten."""
    cells = 0.0
    for name, k in model.relationships.items():
        width = len(k.z.values) if k.z else 10 * k.dense_size
        cells += len(model.term(name).dimensions) * k.dense_size * width
    return cells
