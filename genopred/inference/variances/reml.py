"""Average-information REML, for any solver."""

import logging
from contextlib import suppress
from dataclasses import dataclass, fields

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Floats
from genopred.core.errors import ConvergenceError, GenopredError
from genopred.core.linalg.dense import NotPositiveDefinite
from genopred.inference.checkpoints import FitCheckpoint
from genopred.inference.solvers.solver import Solver, System
from genopred.inference.variances.space import SLIVER, ParameterSpace
from genopred.inference.variances.start import completed, starting_variances
from genopred.inference.variances.steps import constrained_step
from genopred.model.identifiability import require_separable
from genopred.model.terms import Variances
from genopred.model.variances import VarianceParameters
from genopred.relationships.relationship import NotACovariance

log = logging.getLogger(__name__)

MAX_ITERATIONS = 100

# The share of the way to the boundary that a step must leave, by how many steps in a row have
# pressed against it: an early step often overshoots.
_MARGINS = (0.1, 0.01, 0.0)
_HALVINGS = 12
_ROUNDING_LIMIT = 1e-5  # a promised gain this small that stops shrinking is rounding
_SECANTS = 3
_APPROACH_ITERATIONS = 25


class Point:
    """A model solved at one set of variances, with its restricted likelihood there."""

    def __init__(self, solver: Solver, variances: Variances) -> None:
        self._solver, self.model, self.variances = solver, solver.model, variances
        self.system: System = solver.at(variances)
        projected, fixed = self.system.solve_records()
        self.projected, self.fixed = projected[:, 0], fixed[:, 0]  # Py and b
        constant = (len(self.model) - self.model.n_fixed) * np.log(2 * np.pi)
        quadratic = self.model.values @ self.projected
        self.deviance = float(self.system.log_determinant + quadratic + constant)  # −2 log L

    def derivatives(self, parameters: VarianceParameters) -> tuple[Floats, Floats]:
        """The gradient of −2 log L, and twice the average information: about its Hessian."""
        return self._solver.derivatives(self.system, self.projected, parameters)


@dataclass(frozen=True)
class Convergence:
    """How REML ended. `covariance` is that of the estimates, ordered as `VarianceParameters`."""

    iterations: int
    covariance: Floats
    ranks: dict[str, int]  # of the covariance matrices that are singular at the optimum
    deviances: list[float]

    @property
    def boundary(self) -> list[str]:
        """The names of the singular matrices."""
        return list(self.ranks)


def _sampling_covariance(information: Floats) -> Floats:
    """NaN where the information is singular, as when balanced families have equal means."""
    scale = np.maximum(information.diagonal(), 1e-14 * information.diagonal().max()) ** -0.5
    if np.linalg.eigvalsh(information * np.outer(scale, scale))[0] < 1e-14:
        return np.full(information.shape, np.nan)
    return 2 * np.linalg.inv(_with_secants(information, []))


def _with_secants(hessian: Floats, secants: list[tuple[Floats, Floats]]) -> Floats:
    """Where the model fits badly, average information misjudges the curvature and converges
    slowly. BFGS updates from the last short steps put that right.
    """
    hessian = hessian + 1e-12 * np.diag(hessian.diagonal() + 1e-6 * hessian.diagonal().max())
    for step, change in secants[-_SECANTS:]:
        expected = hessian @ step
        assumed, seen = step @ expected, step @ change
        if 1e-9 < assumed < 0.2 and 0.02 < seen / assumed < 50:
            hessian += np.outer(change, change) / seen - np.outer(expected, expected) / assumed
    return hessian


def _descend(
    solver: Solver, space: ParameterSpace, position: Floats, step: Floats, deviance: float
) -> tuple[Point, Floats]:
    """Halve the step until the likelihood does not fall. Without a likelihood, take it whole."""
    rounding = 1e-4 + solver.rounding * len(solver.model)
    for _ in range(_HALVINGS):
        # A G from elsewhere may have small negative eigenvalues, which a long step exposes.
        with suppress(NotACovariance, NotPositiveDefinite):
            point = Point(solver, space.variances(position + step))
            if not point.deviance > deviance + rounding:
                return point, step
            del point
        step = step / 2
    raise ConvergenceError(
        f"REML for {'+'.join(solver.model.traits)} found no step that raises the likelihood; "
        "simplify the model, or give the variances"
    )


def _stalled(gains: list[float], gradient: Floats, position: Floats) -> bool:
    """Without any residual the likelihood has no bound, and each sliver promises as much again."""
    limit = _ROUNDING_LIMIT + 2 * SLIVER * max(1, abs(position).sum()) * abs(gradient).sum()
    return len(gains) > 3 and gains[-1] < limit and min(gains[-3:]) > 0.9 * gains[-4]


def _summary(point: Point, parameters: VarianceParameters) -> str:
    pairs = zip(parameters.keys, parameters.vector(point.variances), strict=True)
    likelihood = f"-2logL {point.deviance:.4f}; " if np.isfinite(point.deviance) else ""
    return likelihood + ", ".join(f"{k[0]} {v:.6g}" for k, v in pairs)


@dataclass
class _Path:
    """All that the search remembers, so that it can go on from a checkpoint as if never stopped.

    Each array has a row for each iteration; `positions` ends with the one that is still to come.
    """

    positions: Floats
    gradients: Floats
    gains: Floats  # that the full steps promised
    deviances: Floats
    pressed: int  # the steps in a row that have pressed against the boundary

    @classmethod
    def starting_at(cls, position: Floats, *, is_near: bool) -> "_Path":
        nothing = np.zeros(0)
        gradients, pressed = np.zeros((0, len(position))), len(_MARGINS) * is_near
        return cls(position[None], gradients, nothing, nothing, pressed)

    def secants(self) -> list[tuple[Floats, Floats]]:
        """Each step that was taken, with the change of the gradient along it."""
        steps, changes = np.diff(self.positions, axis=0), np.diff(self.gradients, axis=0)
        return list(zip(steps, changes, strict=True))


class _Search:
    """`best` is the best guess so far, and in the end includes the step too short to take."""

    def __init__(self, solver: Solver, space: ParameterSpace, path: _Path) -> None:
        self._solver, self._space, self._path = solver, space, path
        self.best = space.variances(path.positions[-1])

    @classmethod
    def starting_at(cls, solver: Solver, space: ParameterSpace, start: Variances) -> "_Search":
        best = solver.improve_start(start)
        return cls(solver, space, _Path.starting_at(space.place(best), is_near=best is not start))

    def run(
        self, max_iterations: int, checkpoint: FitCheckpoint | None = None
    ) -> tuple[Point, Convergence]:
        solver, space, path = self._solver, self._space, self._path
        name, scales = "+".join(solver.model.traits), np.outer(space.scale, space.scale)
        point = Point(solver, self.best)
        if not len(path.gains) and not np.isfinite(point.deviance):
            path.pressed = 0  # without a likelihood, a step to the boundary cannot be taken back
        state = _summary(point, space.parameters)
        for iteration in range(len(path.gains) + 1, max_iterations + 1):
            parallel.check_cancelled()
            if checkpoint and checkpoint.is_due:
                checkpoint.save(iteration - 1, vars(path))
            position = path.positions[-1]
            self.best, state = point.variances, _summary(point, space.parameters)
            gradient, information = point.derivatives(space.parameters)
            gradient, information = gradient * space.scale, information * scales
            # Where the likelihood is flat, this keeps a parameter where it is unless it must move.
            information += np.diag(space.parameters.undetermined)
            path.gradients = np.vstack([path.gradients, gradient])
            hessian = _with_secants(information, path.secants())
            step, held = constrained_step(gradient, hessian, space.bounds(position, 0))
            gain = -float(gradient @ step + step @ hessian @ step / 2)
            path.gains = np.append(path.gains, gain)
            path.deviances = np.append(path.deviances, point.deviance)
            log.debug(
                f"{name}: REML iteration {iteration} ({solver.name}): {state}; next gain {gain:.1e}"
            )
            gains = path.gains.tolist()
            if solver.has_converged(gains) or _stalled(gains, gradient, position):
                self.best = space.variances(position + step)
                covariance = _sampling_covariance(information) * scales
                ranks = space.reduced_ranks(position + step)
                return point, Convergence(iteration, covariance, ranks, path.deviances.tolist())
            if margin := _MARGINS[min(path.pressed, len(_MARGINS) - 1)]:
                step, held = constrained_step(gradient, hessian, space.bounds(position, margin))
            del point  # its factor may be most of the memory
            point, taken = _descend(solver, space, position, step, path.deviances[-1])  # noqa: RUF059
            path.pressed = path.pressed + 1 if held and taken is step else 0
            path.positions = np.vstack([path.positions, position + taken])
        raise ConvergenceError(
            f"REML for {name} did not converge in {max_iterations} iterations ({state}); "
            "raise --max-iterations, simplify the model, or give the variances"
        )


def approach(solver: Solver, start: Variances) -> Variances:
    """The estimates of a solver that stands in for a costlier one, or as far as it gets."""
    search = _Search.starting_at(solver, ParameterSpace(solver), start)
    with suppress(GenopredError, np.linalg.LinAlgError):  # then the real one speaks for itself
        search.run(_APPROACH_ITERATIONS)
    return search.best


def _first_variances(solver: Solver, space: ParameterSpace, given: Variances | None) -> Variances:
    """The `given` ones. Any gaps are filled with the usual start, and then a pilot goes ahead."""
    start = starting_variances(solver.model, space.units)
    if given is not None:
        start = {name: completed(given[name], usual) for name, usual in start.items()}
    is_whole = given is not None and not np.isnan(space.parameters.vector(given)).any()
    if solver.pilot is not None and not is_whole:
        log.debug("REML starts with a cheaper pilot")
        with suppress(GenopredError):
            start = approach(solver.pilot(), start)
    return start


def estimate_variances(
    solver: Solver, start: Variances | None = None, max_iterations: int = MAX_ITERATIONS
) -> tuple[Point, Convergence]:
    """The REML optimum within the parameter space. Raises ConvergenceError if it is not found."""
    space = ParameterSpace(solver)
    checkpoint = solver.checkpoint and solver.checkpoint.stage("REML")
    if checkpoint and (saved := checkpoint.load()):
        path = _Path(*(saved[field.name] for field in fields(_Path)))
        return _Search(solver, space, path).run(max_iterations, checkpoint)
    require_separable(space.parameters)
    search = _Search.starting_at(solver, space, _first_variances(solver, space, start))
    return search.run(max_iterations, checkpoint)
