"""Nearly the REML estimates of a model with two variances, from a few products with K.

With the weights and fixed effects taken out, the likelihood depends on the ratio of the variances
only through the spectrum of K. Lanczos quadrature estimates that spectrum from random probes.
The result is only a start: exact iterations follow.
"""

import numpy as np

from genopred.arrays import Floats
from genopred.mixed.model import Model, Variances

_PROBES = 31
_STEPS = 20
_SEED = 0


def _quadratures(model: Model, vectors: Floats) -> tuple[Floats, Floats]:
    """For each vector v, nodes x and weights w with v′f(K)v ≈ Σ w·f(x)."""
    term, root = model.genetic, np.sqrt(model.weights)[:, None]
    squares = (vectors**2).sum(axis=0)
    current, before = vectors / np.sqrt(squares), np.zeros(vectors.shape)
    tridiagonal = np.zeros((vectors.shape[1], _STEPS + 1, _STEPS + 1))
    length = np.zeros(vectors.shape[1])
    for step in range(_STEPS):
        related = term.to_observations(term.related(term.to_levels(root * current)))
        following = model.without_fixed(root * related) - length * before
        own = tridiagonal[:, step, step] = (following * current).sum(axis=0)
        following -= own * current
        length = tridiagonal[:, step + 1, step] = np.linalg.norm(following, axis=0)
        before, current = current, following / np.where(length > 1e-10 * own, length, np.inf)
    nodes, eigenvectors = np.linalg.eigh(tridiagonal[:, :_STEPS, :_STEPS])
    return np.maximum(nodes, 0), eigenvectors[:, 0] ** 2 * squares[:, None]


def lanczos_estimates(model: Model) -> Variances:
    freedom = len(model) - model.n_fixed
    vectors = np.random.default_rng(_SEED).choice([-1.0, 1.0], (len(model), 1 + _PROBES))
    vectors[:, 0] = model.values * np.sqrt(model.weights)
    nodes, weights = _quadratures(model, model.without_fixed(vectors))
    spectrum, density = nodes[1:].ravel(), weights[1:].ravel() / weights[1:].sum()
    ratios = np.geomspace(1e-5, 1e4, 20_001) / max(spectrum @ density, 1e-300)
    residuals = (weights[0] / (1 + np.outer(ratios, nodes[0]))).sum(axis=1) / freedom
    best = np.argmin(np.log(residuals) + np.log1p(np.outer(ratios, spectrum)) @ density)
    return [np.array([[ratios[best] * residuals[best]]]), np.array([[residuals[best]]])]
