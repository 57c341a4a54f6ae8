"""The directions in which the fixed levels of a liability may follow its relatives.

Hundreds of independent priors, however vague, are together sure that the levels have no trend. A
trend of the environment would then pass for a genetic one, and under selection for a larger
variance. So the prior is all but flat where the levels' mean breeding values can differ most:
between generations, and between breeds.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats
from genopred.model.category_spread import MANY_LEVELS
from genopred.model.model import Model
from genopred.relationships.relationship import Relationship

# The prior variance along a trend, in units of the relationship that the levels share along it.
TREND_VARIANCE = 100.0

_MOST_TRENDS = 4
_NEGLIGIBLE = 0.1  # a shared relationship, beside the levels' own prior
_BLOCK, _STEPS = 8, 5


def _leading(times: Callable[[Floats], Floats], size: int) -> tuple[Floats, Floats]:
    """A symmetric operator's largest eigenvalues, falling, and their vectors: block Lanczos."""
    basis = images = np.zeros((size, 0))
    block: Floats = np.random.default_rng(0).standard_normal((size, _BLOCK))
    while basis.shape[1] < min(size, _BLOCK * _STEPS):
        new = np.linalg.qr(np.hstack([basis, block])).Q[:, basis.shape[1] :]
        block = times(new)
        basis, images = np.hstack([basis, new]), np.hstack([images, block])
    values, vectors = np.linalg.eigh(basis.T @ images)
    return values[::-1], basis @ vectors[:, ::-1]


def _trends(
    levels: sparse.csr_array, animals: sparse.csr_array, relationship: Relationship
) -> Floats:
    """The leading eigenvectors of the mean relationships between the levels' records.

    Each is scaled by the root of its eigenvalue's lead over those left out, so ties do no harm.
    """
    means = sparse.diags_array(1 / levels.sum(axis=0).clip(1)) @ levels.T @ animals
    unit = relationship.typical_variance()
    unshared = means.multiply(means).sum(axis=1)[:, None]

    def shared_times(vectors: Floats) -> Floats:
        centred = vectors - vectors.mean(axis=0)
        product = means @ relationship.times(np.ascontiguousarray(means.T @ centred)) / unit
        product -= unshared * centred
        return np.asarray(product - product.mean(axis=0))

    values, vectors = _leading(shared_times, levels.shape[1])
    leads = values - max(values[_MOST_TRENDS], _NEGLIGIBLE)
    return vectors[:, leads > 0] * np.sqrt(leads[leads > 0])


def level_trends(model: Model, trait: str, levels: sparse.csr_array) -> Floats:
    """Levels by trends, for the class with this incidence and the trait's first breeding value.

    The columns are orthogonal, and each adds up to 0.
    """
    if levels.shape[1] >= MANY_LEVELS and model.has_genetic and (k := model.genetic.relationship):
        term = model.genetic
        for dimension, animals in zip(term.dimensions, term.incidence, strict=True):
            if dimension.trait == trait:
                return _trends(levels, animals, k.matrix_free or k)
    return np.zeros((levels.shape[1], 0))
