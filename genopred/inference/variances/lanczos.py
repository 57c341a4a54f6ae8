"""Nearly the REML estimates of a model with two variances, for a fraction of the exact work.

With the weights and fixed effects taken out, the likelihood depends on the ratio of the variances
only through the spectrum of K. Lanczos quadrature estimates that spectrum from random probes, and
one inverse in single precision corrects it where it matters. Exact iterations then confirm the
result, usually at the first attempt, so it does not depend on the probes.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from genopred.core.arrays import Floats
from genopred.core.linalg import dense
from genopred.inference.variances.start import with_links
from genopred.model.model import Model
from genopred.model.residual import Residual

_WORTH_A_START = 400  # observations
_PROBES = 15
_STEPS = (16, 22, 30, 40, 54, 72, 96, 128)
_SETTLED = 1e-4
_NOTHING = 1e-200  # stands in for the zero sum of two opposite traits
_RATIOS = (1e-7, 1e4)  # genetic over residual, where the mean eigenvalue is 1


def applies(model: Model, least_observations: int = _WORTH_A_START) -> bool:
    """Whether the model has just two variances, both free, and is large enough to gain."""
    is_free = all(source.free.all() for source in model.covariances)
    is_plain = type(model.residual) is Residual
    return model.is_simple and is_free and is_plain and len(model) >= least_observations


class Quadrature(NamedTuple):
    """For each of some vectors v, a row of nodes x and of weights w with v′f(K)v ≈ Σ w·f(x)."""

    nodes: Floats
    weights: Floats

    def of(self, rows: slice) -> "Quadrature":
        """That of some of the vectors."""
        return Quadrature(self.nodes[rows], self.weights[rows])

    @classmethod
    def joined(cls, parts: Iterable["Quadrature"]) -> "Quadrature":
        """That of the vectors of all parts, which have as many nodes."""
        return cls(*map(np.vstack, zip(*parts, strict=True)))


class Lanczos:
    """A run of Lanczos from each of the columns `vectors`. `times` multiplies by K.

    With `keeps_basis`, there is one column, and the run can give a `solution`.
    """

    def __init__(
        self, times: Callable[[Floats], Floats], vectors: Floats, *, keeps_basis: bool = False
    ) -> None:
        self._times, self._squares = times, np.einsum("ij,ij->j", vectors, vectors)
        self._current = vectors / np.sqrt(self._squares + _NOTHING)
        self._before = np.zeros(vectors.shape)
        self._diagonal: list[Floats] = []
        self._lengths = [np.zeros(len(self._squares))]
        self._basis: list[Floats] | None = [] if keeps_basis else None

    def _step(self) -> None:
        following, current = self._before, self._current
        if self._basis is not None:
            self._basis.append(current[:, 0].astype(np.float32))
        following *= -self._lengths[-1]
        following += self._times(current)
        own = np.einsum("ij,ij->j", following, current)
        following -= own * current
        length = np.sqrt(np.einsum("ij,ij->j", following, following))
        following /= np.where(length > 1e-5 * abs(own), length, np.inf)
        self._diagonal.append(own)
        self._lengths.append(length)
        self._before, self._current = current, following

    def _ritz(self, steps: int) -> tuple[Floats, Floats]:
        """The eigenvalues and eigenvectors of each column's tridiagonal matrix."""
        while len(self._diagonal) < steps:
            self._step()
        tridiagonal, rows = np.zeros((len(self._squares), steps, steps)), np.arange(steps)
        tridiagonal[:, rows, rows] = np.transpose(self._diagonal[:steps])
        tridiagonal[:, rows[1:], rows[:-1]] = np.transpose(self._lengths[:steps])[:, 1:]
        nodes, eigenvectors = np.linalg.eigh(tridiagonal)
        return np.maximum(nodes, 0), eigenvectors

    def quadrature(self, steps: int) -> Quadrature:
        """That of the first so many steps, which it takes if it has not yet."""
        nodes, eigenvectors = self._ritz(steps)
        return Quadrature(nodes, eigenvectors[:, 0] ** 2 * self._squares[:, None])

    def solution(self, genetic: float, residual: float) -> Floats | None:
        """Nearly (genetic·K + residual·I)⁻¹ times the column; None without a basis."""
        if not self._basis:
            return None
        (nodes,), (eigenvectors,) = self._ritz(len(self._basis))
        amounts = eigenvectors @ (eigenvectors[0] / (genetic * nodes + residual))
        out = np.zeros(len(self._current))
        for amount, vector in zip(amounts * np.sqrt(self._squares), self._basis, strict=True):
            out += amount * vector
        return out[:, None]


class Likelihood:
    """One response's restricted likelihood, from the probes' quadratures and its own."""

    def __init__(self, probes: Quadrature, response: Quadrature, freedom: int) -> None:
        self.freedom, self._of_values = freedom, (response.nodes[0], response.weights[0])
        self._spectrum = probes.nodes.ravel()
        self._density = probes.weights.ravel() / probes.weights.sum()

    def residual_variances(self, ratios: Floats) -> Floats:
        """The best residual variance at each ratio of the genetic to the residual one."""
        nodes, weights = self._of_values
        return (weights / (1 + np.outer(ratios, nodes))).sum(axis=1) / self.freedom + _NOTHING

    def estimates(self) -> Floats:
        """The genetic and the residual variance."""
        ratio = self.best_ratio()
        return np.array([ratio, 1]) * self.residual_variances(np.array([ratio]))

    def best_ratio(self) -> float:
        """The ratio of the variances at the likelihood's highest peak, or the largest without one.

        Until the nodes reach K's zero eigenvalues, it rises again falsely as the residual vanishes.
        """
        low, high = np.array(_RATIOS) / max(self._spectrum @ self._density, 1e-100)
        for _ in range(5):
            ratios = np.geomspace(low, high, 80)
            log_determinants = np.log1p(np.outer(ratios, self._spectrum)) @ self._density
            deviances = np.log(self.residual_variances(ratios)) + log_determinants
            turns = np.flatnonzero(np.diff(deviances) > 0)
            best = int(np.argmin(deviances[: turns[-1] + 1] if len(turns) else deviances))
            low, high = ratios[max(best - 1, 0)], ratios[min(best + 1, len(ratios) - 1)]
        return float(ratios[best])

    def agrees_with(self, other: "Likelihood") -> bool:
        """Whether another quadrature gives the same residual variance at this optimum."""
        ratio = np.array([self.best_ratio()])
        own, others = self.residual_variances(ratio), other.residual_variances(ratio)
        return bool(abs(others - own) < _SETTLED * own)

    def calibrate(self, ratio: float, trace: float) -> None:
        """Tilt the spectrum so that it gives the known trace of P at this ratio."""
        shrinkage = 1 / (1 + ratio * self._spectrum)
        centred = shrinkage - (mean := shrinkage @ self._density)
        if (spread := centred**2 @ self._density) > 1e-6:
            self._density *= 1 + centred * (trace / self.freedom - mean) / spread


def likelihoods(model: Model, matrix: Floats, responses: Floats) -> list[Likelihood] | None:
    """The likelihood of each column of `responses`. `matrix` is ZKZ′ times the weights' roots.

    Gives None where the quadrature does not settle, as with almost no residual variance.
    """
    probes = np.random.default_rng(0).choice([-1.0, 1.0], (len(model), _PROBES))
    vectors = np.hstack([probes, responses * np.sqrt(model.weights)[:, None]])
    freedom, before = len(model) - model.n_fixed, None

    def times(columns: Floats) -> Floats:
        return model.without_fixed(dense.symmetric_times(matrix, columns))

    for both in map(Lanczos(times, model.without_fixed(vectors)).quadrature, _STEPS):
        own = (both.of(slice(k, k + 1)) for k in range(_PROBES, vectors.shape[1]))
        found = [Likelihood(both.of(slice(_PROBES)), response, freedom) for response in own]
        if before and all(map(Likelihood.agrees_with, found, before)):
            return found
        before = found
    return None


def covariances(model: Model, matrix: Floats, traits: Floats) -> list[Floats] | None:
    """The genetic and the residual covariance matrix of traits that have one model.

    They follow from the variances of each trait and of each sum of two.
    """
    sizes = np.linalg.norm(model.without_fixed(traits * np.sqrt(model.weights)[:, None]), axis=0)
    first, second = np.triu_indices(len(sizes))
    sums = (traits / sizes)[:, first] + (traits / sizes)[:, second]
    if (found := likelihoods(model, matrix, sums)) is None:
        return None
    variances = []
    for estimates in np.transpose([likelihood.estimates() for likelihood in found]):
        of_sums = np.empty((len(sizes),) * 2)
        of_sums[first, second] = of_sums[second, first] = estimates
        own = of_sums.diagonal() / 4
        correlations = (of_sums - own - own[:, None]) / (2 * np.sqrt(np.outer(own, own)))
        variances.append(with_links(np.sqrt(own) * sizes, correlations))
    return variances
