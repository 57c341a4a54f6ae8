"""The density of K's eigenvalues, from a few long runs of Lanczos and many short ones.

A run of k steps gives v′p(K)v exactly for every polynomial p of a degree under 2k. Most of the
variance of a probe's trace is that of such a polynomial, so short runs average that part out, and
only what the polynomial misses is left to the long ones. This is a regression estimator: it tilts
the long runs' density until that has the moments of all runs.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from genopred.core.arrays import Floats
from genopred.inference.variances.lanczos import Quadrature

# In eigenvalues. It keeps the polynomials small in the gaps of the spectrum, where they would
# magnify the rounding of the products.
_RIDGE = 0.1
_HEADROOM = 1.02  # above the largest node
_UNIT = 16  # short runs come in multiples of this, so that two threads get equal shares


class ShortRuns(NamedTuple):
    """How many further probes are needed, and the steps of each."""

    probes: int
    steps: int


class Density(NamedTuple):
    """A `quadrature` of one row for tr f(K), and what each probe would have made of it."""

    quadrature: Quadrature
    polynomials: Floats  # nodes by degrees, times the weights
    deviations: Floats  # of each probe's moments from the mean: probes by degrees

    def samples(self, values: Floats) -> Floats:
        """From f at the nodes: as if independent estimates, with its trace for their mean."""
        return self.quadrature.weights[0] @ values + self.deviations @ (values @ self.polynomials)


class Regression:
    """That of the genetic share at `ratio` on polynomials, over the nodes of the `long` runs."""

    def __init__(self, long: Quadrature, ratio: float, freedom: int) -> None:
        self._n_long, steps = long.nodes.shape
        self._nodes, self._freedom = long.nodes.ravel(), freedom
        self._shares = long.weights.ravel() / long.weights.sum()
        self._top = max(_HEADROOM * self._nodes.max(), np.finfo(float).tiny)
        # The long runs know the products of two polynomials up to the degree of their steps.
        centred = self._chebyshev(self._nodes, steps // 2)
        centred -= self._shares @ centred
        squares = (centred.T * self._shares) @ centred + _RIDGE / freedom * np.eye(centred.shape[1])
        self._whiten = np.triu(np.linalg.inv(np.linalg.cholesky(squares)).T)
        self._orthonormal = centred @ self._whiten
        genetic = ratio * self._nodes / (1 + ratio * self._nodes)
        genetic -= self._shares @ genetic
        explained = np.cumsum(((self._shares * genetic) @ self._orthonormal) ** 2)[::2]
        # After 1, 2, … steps: the share of a probe's variance that its polynomials miss.
        self._missed = np.clip(1 - explained / max(self._shares @ genetic**2, 1e-300), 0, 0.999)

    def _chebyshev(self, nodes: Floats, steps: int) -> Floats:
        return chebvander(2 * nodes / self._top - 1, 2 * steps - 1)[..., 1:]

    def short_runs(self, probes: int) -> ShortRuns:
        """The fewest products that make the error as small as that of so many long runs."""
        missed, options = self._missed - self._missed[-1], []
        for steps in range(len(missed), 0, -1):
            if (room := 1 / probes - missed[steps - 1] / self._n_long) > 0:
                further = round((1 - missed[steps - 1]) / room) - self._n_long
                options.append(ShortRuns(_UNIT * -(-further // _UNIT), steps))
        return min(options, key=lambda runs: runs.probes * runs.steps)

    def density(self, runs: Quadrature) -> Density:
        """From the quadratures of all runs after the same few steps, the long ones first."""
        count, steps = runs.nodes.shape
        shares, degrees = runs.weights / runs.weights.sum(axis=1, keepdims=True), 2 * steps - 1
        rows = zip(shares, runs.nodes, strict=True)
        moments = np.array([own @ self._chebyshev(nodes, steps) for own, nodes in rows])
        moments = moments @ self._whiten[:degrees, :degrees]
        mean, weights = moments.mean(axis=0), self._freedom * self._shares
        polynomials = weights[:, None] * self._orthonormal[:, :degrees]
        weights += polynomials @ (mean - moments[: self._n_long].mean(axis=0))
        # The spread is widened by the error of the part that only the long runs saw.
        missed = self._missed[steps - 1]
        widening = np.sqrt(1 + missed / (1 - missed) * count / self._n_long)
        quadrature = Quadrature(self._nodes[None], weights[None])
        return Density(quadrature, polynomials, widening * (moments - mean))
