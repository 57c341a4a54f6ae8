"""Nearly the REML estimates of a model with two variances, for a fraction of the exact work.

With the weights and fixed effects taken out, the likelihood depends on the ratio of the variances
only through the spectrum of K. Lanczos quadrature estimates that spectrum from random probes, and
one inverse in single precision corrects it where it matters. Exact iterations then confirm the
result, usually at the first attempt, so it does not depend on the probes.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from genopred.arrays import Floats
from genopred.linalg import dense
from genopred.linalg.inverse import DenseInverse
from genopred.mixed.model import Model, Variances

_PROBES = 15
_STEPS = (16, 22, 30, 40, 54, 72, 96, 128)
_SETTLED = 1e-4
_RATIOS = (1e-7, 1e4)  # genetic over residual, where the mean eigenvalue is 1


def _quadratures(model: Model, matrix: Floats, vectors: Floats) -> Iterator[tuple[Floats, Floats]]:
    """For each vector v, nodes x and weights w with v′f(K)v ≈ Σ w·f(x): ever more of them."""
    squares = (vectors**2).sum(axis=0)
    current, before = vectors / np.sqrt(squares), np.zeros(vectors.shape)
    tridiagonal = np.zeros((vectors.shape[1], _STEPS[-1] + 1, _STEPS[-1] + 1))
    length = np.zeros(vectors.shape[1])
    for step in range(_STEPS[-1]):
        following = model.without_fixed(dense.symmetric_times(matrix, current)) - length * before
        own = tridiagonal[:, step, step] = np.einsum("ij,ij->j", following, current)
        following -= own * current
        length = tridiagonal[:, step + 1, step] = np.linalg.norm(following, axis=0)
        before, current = current, following / np.where(length > 1e-5 * abs(own), length, np.inf)
        if step + 1 in _STEPS:
            nodes, eigenvectors = np.linalg.eigh(tridiagonal[:, : step + 1, : step + 1])
            yield np.maximum(nodes, 0), eigenvectors[:, 0] ** 2 * squares[:, None]


class _Likelihood:
    """From the quadratures of the records, which come first, and of the probes."""

    def __init__(self, nodes: Floats, weights: Floats, freedom: int) -> None:
        self.freedom, self._of_values = freedom, (nodes[0], weights[0])
        self._spectrum, self._density = nodes[1:].ravel(), weights[1:].ravel() / weights[1:].sum()

    def residual_variances(self, ratios: Floats) -> Floats:
        nodes, weights = self._of_values
        return (weights / (1 + np.outer(ratios, nodes))).sum(axis=1) / self.freedom

    def best_ratio(self) -> float:
        low, high = np.array(_RATIOS) / max(self._spectrum @ self._density, 1e-100)
        for _ in range(5):
            ratios = np.geomspace(low, high, 80)
            log_determinants = np.log1p(np.outer(ratios, self._spectrum)) @ self._density
            best = int(np.argmin(np.log(self.residual_variances(ratios)) + log_determinants))
            low, high = ratios[max(best - 1, 0)], ratios[min(best + 1, len(ratios) - 1)]
        return float(ratios[best])

    def calibrate(self, ratio: float, trace: float) -> None:
        """Tilt the spectrum so that it gives the known trace of P at this ratio."""
        shrinkage = 1 / (1 + ratio * self._spectrum)
        centred = shrinkage - (mean := shrinkage @ self._density)
        if (spread := centred**2 @ self._density) > 1e-6:
            self._density *= 1 + centred * (trace / self.freedom - mean) / spread


def _trace_of_projection(model: Model, matrix: Floats, ratio: float) -> float:
    matrix *= ratio
    matrix[np.diag_indices(len(matrix))] += 1
    inverse = DenseInverse(matrix)
    whole = inverse.diagonal().sum()
    design = model.fixed.toarray() * np.sqrt(model.weights)[:, None]
    design = dense.solve_triangle(dense.cholesky(design.T @ design), design.T).T  # orthonormal
    solved = inverse.solve(design).astype(float)
    half = dense.solve_triangle(dense.cholesky(design.T @ solved), solved.T)
    return float(whole - np.vdot(half.T, half.T))


def _settled_likelihood(model: Model, matrix: Floats) -> _Likelihood | None:
    vectors = np.random.default_rng(0).choice([-1.0, 1.0], (len(model), 1 + _PROBES))
    vectors[:, 0] = model.values * np.sqrt(model.weights)
    before = None
    for nodes, weights in _quadratures(model, matrix, model.without_fixed(vectors)):
        likelihood = _Likelihood(nodes, weights, len(model) - model.n_fixed)
        ratio = np.array([likelihood.best_ratio()])
        residual = likelihood.residual_variances(ratio)
        if before and abs(before.residual_variances(ratio) / residual - 1) < _SETTLED:
            return likelihood
        before = likelihood
    return None


def lanczos_estimates(model: Model, matrix: Floats) -> Variances | None:
    """`matrix` is ZKZ′ times the roots of the weights, in single precision. It is overwritten.

    Gives None where the quadrature does not settle, as with almost no residual variance.
    """
    if (likelihood := _settled_likelihood(model, matrix)) is None:
        return None
    ratio = likelihood.best_ratio()
    # Where single precision is too coarse, the exact iterations do this part too.
    with suppress(dense.NotPositiveDefinite):
        likelihood.calibrate(ratio, _trace_of_projection(model, matrix, ratio))
    ratio = likelihood.best_ratio()
    residual = likelihood.residual_variances(np.array([ratio]))[:, None]
    return [ratio * residual, residual]
