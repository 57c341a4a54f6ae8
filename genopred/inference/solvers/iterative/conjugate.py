"""Block conjugate gradients for Vα + Xb = y with X′α given.

The preconditioner solves the same problem for a simpler V, which keeps every step within
the constraint (Gould, Hribar and Nocedal 2001). The columns share their search directions, and
dependent ones are dropped (Ji and Li 2017).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from genopred.core import parallel
from genopred.core.arrays import Floats
from genopred.core.errors import ConvergenceError
from genopred.core.heartbeat import heartbeat
from genopred.core.linalg import dense
from genopred.relationships.relationship import not_a_covariance

ApproximateSolve = Callable[[Floats, Floats | None], tuple[Floats, Floats]]

_DEPENDENT = 1e-12
_SHRUNK = {1: 1e-3, 2: 0.1}  # by how rough the steps are: the fall that calls for a correction
_PATIENCE = 150  # steps for such a fall
_AVERAGED_FROM = 10  # times the tolerance
_SAFELY = 0.85  # of the tolerance, so that the check of a mean seldom fails
_ATTAINABLE = 1e-11  # of the first residual, whatever the tolerance


@dataclass(frozen=True)
class SolveOutcome:
    """The solutions of conjugate gradients, and how far they went."""

    projected: Floats  # α
    fixed: Floats  # b
    iterations: int
    residual: float  # the largest among the columns, as `tolerance` measures it


Watch = Callable[[SolveOutcome], bool]


def _independent(directions: Floats) -> Floats:
    """An orthonormal basis."""
    if directions.shape[1] == 1:
        return directions
    gram = directions.T @ directions
    scale = np.maximum(gram.diagonal(), np.finfo(float).tiny) ** -0.5
    values, vectors = np.linalg.eigh(gram * scale * scale[:, None])
    kept = values > _DEPENDENT * values[-1]
    return directions @ (scale[:, None] * vectors[:, kept] / np.sqrt(values[kept]))


def conjugate_gradients(
    times: Callable[[Floats, int], Floats],
    precondition: ApproximateSolve,
    design: sparse.csr_array,
    right: Floats,
    fixed_right: Floats | None = None,
    *,
    tolerance: float,
    max_iterations: int,
    start: Floats | None = None,
    rough: int = 0,
    is_quadratic: bool = False,
    task: str,
    watch: Watch | None = None,
) -> SolveOutcome:
    """Stops once each column's residual is `tolerance` times its right-hand side, in the norm of
    the preconditioner. A side larger than the model's variances explain counts as no larger.

    `times` takes vectors and how `rough` their product may be, which is that of the first steps.
    `start` must obey the constraint. `task` names a long solve in the log, and `watch` sees each
    iteration, and may end the solve. `is_quadratic` is as in `Aim`.
    """
    projected = np.zeros(right.shape) if start is None else start.astype(float)
    if fixed_right is not None and fixed_right.any() and start is None:
        projected = precondition(projected, fixed_right)[0]
    is_loose = tolerance >= _SHRUNK[1]
    residual = right - times(projected, min(rough, is_loose)) if projected.any() else right.copy()
    sizes = np.zeros(0) if start is None else _squares(precondition, design, right.copy())[0]
    fixed, searching = np.zeros((design.shape[1], right.shape[1])), _Search()
    drift = _Drift(times, design, projected, residual, rough, tolerance)
    mean = _Mean(is_quadratic)
    for iteration in range(max_iterations + 1):
        parallel.check_cancelled()
        squares, smoothed, explained = _squares(precondition, design, residual)
        fixed += explained
        if iteration == 0:
            sizes = squares if start is None else sizes
            floor = np.maximum((_ATTAINABLE / tolerance) ** 2 * sizes, np.finfo(float).tiny)
            sizes = np.maximum(np.minimum(sizes, len(right)), floor)
        worst = float(np.sqrt((squares / sizes).max()))
        if drift.is_due(worst):
            drift.correct(projected, fixed, residual)
            continue
        outcome = SolveOutcome(projected, fixed, iteration, worst)
        if worst <= tolerance or (watch and watch(outcome)):
            return outcome
        if worst < _AVERAGED_FROM * tolerance:
            outcome = mean.including(outcome, squares / sizes)
            if outcome.residual <= tolerance and (is_quadratic or not drift.is_rough):
                return outcome
            if outcome.residual <= _SAFELY * tolerance:  # unless rough products have flattered it
                projected[:], fixed[:] = outcome.projected, outcome.fixed
                mean, searching = _Mean(is_quadratic), _Search()
                drift.correct(projected, fixed, residual)
                continue
        heartbeat(f"{task}: iteration {iteration:,}, residual {worst:.1e}, aim {tolerance:.0e}")
        if not searching.step(drift.times, projected, residual, smoothed):
            drift.blame()
    raise ConvergenceError(
        f"the iterative solver did not converge in {max_iterations:,} iterations (residual "
        f"{worst:.1e}); raise --solver-iterations or --solver-tolerance, or use --solver direct"
    )


def _squares(
    precondition: ApproximateSolve, design: sparse.csr_array, residual: Floats
) -> tuple[Floats, Floats, Floats]:
    """The squared norms of residuals, and their preconditioned solve. They lose its fixed part."""
    smoothed, explained = precondition(residual, None)
    residual -= design @ explained  # left in, it would swamp the little that remains
    return np.abs(np.einsum("ij,ij->j", residual, smoothed)), smoothed, explained


class _Drift:
    """Rough products carry the residual away from the true one, by a share of what it once was.

    So it is worked out again each time that it has shrunk enough (van der Vorst and Ye 2000).
    Where that finds it far off, or it does not shrink, the steps take finer products from then on.
    """

    def __init__(
        self,
        times: Callable[[Floats, int], Floats],
        design: sparse.csr_array,
        projected: Floats,
        residual: Floats,
        rough: int,
        tolerance: float,
    ) -> None:
        self._times, self._design, self._rough, self._tolerance = times, design, rough, tolerance
        self._stepped = rough  # the roughest of the steps since the last correction
        self._sizes: list[float] = []  # of the residual since then
        self._believed = np.inf  # its size just before
        if rough:
            self._projected, self._residual = projected.copy(), residual.copy()
            self._fixed = np.zeros((design.shape[1], residual.shape[1]))

    @property
    def is_rough(self) -> bool:
        """Whether any step since the last correction took a rough product."""
        return self._stepped > 0

    def times(self, directions: Floats) -> Floats:
        """The product for a step."""
        return self._times(directions, self._rough)

    def blame(self) -> None:
        """Put a direction without variance down to rough products, if there were such."""
        if not self._rough:
            raise not_a_covariance("the relationship matrix")
        self._rough -= 1

    def is_due(self, size: float) -> bool:
        """Whether a residual that seems to be of this size needs correcting."""
        if not self._stepped:
            return False
        self._sizes.append(size)
        is_off = len(self._sizes) == 1 and size > 3 * max(self._believed, self._tolerance / 2)
        if is_off or len(self._sizes) > _PATIENCE:
            self._rough = max(0, self._rough - 1)
        if len(self._sizes) == 1:
            self._stepped = self._rough
            return False
        shrunk = _SHRUNK[self._stepped] * max(self._sizes)
        return self._rough < self._stepped or max(size, self._tolerance / 2) < shrunk

    def correct(self, projected: Floats, fixed: Floats, residual: Floats) -> None:
        """Overwrite the `residual` with the true one."""
        is_near = max(self._sizes) <= self._tolerance / _SHRUNK[1]
        self._residual -= self._times(projected - self._projected, is_near)
        self._residual -= self._design @ (fixed - self._fixed)
        residual[:], self._projected[:], self._fixed[:] = self._residual, projected, fixed
        self._believed, self._sizes = self._sizes[-1], []


class _Mean:
    """The mean of each column's iterates that has the least residual (Zhou and Walker 1994).

    Their residuals are orthogonal, so where they fall slowly the mean's is far below the last. It
    also bounds the error of a quadratic form of the last iterate (Meurant and Tichý 2019), which is
    then the better one to keep.
    """

    def __init__(self, is_quadratic: bool) -> None:
        self._is_quadratic = is_quadratic
        self._precisions: Floats | float = 0.0
        self._means: list[Floats] = []

    def including(self, latest: SolveOutcome, squares: Floats) -> SolveOutcome:
        """`squares` are those of each column's relative residual in the `latest`."""
        weights = 1 / squares.clip(_ATTAINABLE**4)
        self._precisions = precisions = self._precisions + weights
        latest = replace(latest, residual=float(precisions.min() ** -0.5))
        if self._is_quadratic:
            return latest
        parts = latest.projected, latest.fixed
        self._means = self._means or [np.zeros(part.shape) for part in parts]
        for mean, new in zip(self._means, parts, strict=True):
            change = new - mean
            change *= weights / precisions
            mean += change
        return replace(latest, projected=self._means[0], fixed=self._means[1])


class _Search:
    """The last directions, with their products."""

    def __init__(self) -> None:
        self._last: tuple[Floats, Floats, Floats] | None = None

    def step(
        self,
        times: Callable[[Floats], Floats],
        projected: Floats,
        residual: Floats,
        smoothed: Floats,
    ) -> bool:
        """Improve `projected` and its `residual` in place, unless a direction has no variance."""
        if self._last is not None:
            directions, products, curvature = self._last
            lengths = np.linalg.solve(curvature, products.T @ smoothed)
            dense.add_product(smoothed, directions, -lengths)
            self._last = None
            del directions, products
        directions = _independent(smoothed)
        products = times(directions)
        curvature = directions.T @ products
        if np.linalg.eigvalsh(curvature + curvature.T)[0] <= 0:
            return False
        lengths = np.linalg.solve(curvature, directions.T @ residual)
        dense.add_product(projected, directions, lengths)
        dense.add_product(residual, products, -lengths)
        self._last = directions, products, curvature.T
        return True
