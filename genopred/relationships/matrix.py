"""A relationship that is held as a dense matrix: a user's own, or a G that has been formed."""

import logging
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats, Ints, Labels
from genopred.core.linalg import dense
from genopred.relationships.blend import Means
from genopred.relationships.genomic import Genomic
from genopred.relationships.low_rank import EXPLAINED, LowRank, RootFactor
from genopred.relationships.relationship import Precision, not_a_covariance, random_signs

log = logging.getLogger(__name__)

# Shares of the mean diagonal. The first is below the precision of the results; the others
# cover a matrix that was stored in single precision or as text.
_RIDGES = (0.0, 1e-7, 1e-5)
_SMALLEST_PIVOT = 1e-8


def semidefinite_inverse(matrix: Floats, name: str) -> tuple[Floats, float]:
    """The inverse and the log-determinant. A singular matrix gets a vanishing ridge first."""
    inverse = np.empty_like(matrix)
    for ridge in _RIDGES:
        inverse[:] = matrix
        inverse[np.diag_indices(len(matrix))] += ridge * matrix.diagonal().mean()
        try:
            logarithm = dense.invert(inverse, _SMALLEST_PIVOT)
        except dense.NotPositiveDefinite:
            continue
        if ridge:
            log.info(f"{name} is singular: {ridge:g} of its mean diagonal is added to invert it")
        return inverse, logarithm
    raise not_a_covariance(name)


class MatrixRelationship(Genomic):
    """The symmetric matrix that `load` returns when it is first needed. It may be singular."""

    def __init__(
        self,
        size: int,
        load: Callable[[], Floats],
        base: Floats | None = None,
        levels: Labels | None = None,
        name: str = "G",
    ) -> None:
        self._name = name
        self.size = self.dense_size = size
        self._load, self.base, self.levels = load, base, levels
        self.cost = 20.0 * size**2

    @cached_property
    def matrix(self) -> Floats:
        """K itself, which must not be changed."""
        return self._load()

    def times(self, vectors: Floats, *, rough: int = 0) -> Floats:  # noqa: ARG002
        return dense.symmetric_times(self.matrix, vectors)

    def diagonal(self) -> Floats:
        return self.matrix.diagonal()

    @cached_property
    def root(self) -> Floats:
        """The Cholesky factor of K, with a vanishing ridge."""
        lifted = self.form()
        lifted[np.diag_indices(self.size)] += _RIDGES[-1] * self.typical_variance()
        try:
            lower = dense.cholesky(lifted)
        except dense.NotPositiveDefinite:
            raise not_a_covariance(self._name) from None
        for row in range(self.size):
            lower[row, row + 1 :] = 0
        return lower

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return self.root @ random_signs(rng, (self.size, count))

    def columns(self, levels: Ints) -> tuple[Floats, Ints]:
        return self.matrix, levels

    @cached_property
    def _precision(self) -> Precision:
        inverse, logarithm = semidefinite_inverse(self.matrix, self._name)
        empty = sparse.csr_array((self.size, self.size))
        return Precision(empty, logarithm, np.arange(self.size), inverse)

    def precision(self) -> Precision:
        return self._precision

    def form(self) -> Floats:
        return np.array(self.matrix)

    def about(self, weights: Floats) -> "MatrixRelationship":
        return _Centred(self, weights)

    def means(self) -> Means:
        return Means.of_matrix(self.matrix)

    def factor(self, most_rank: int, explained: float = EXPLAINED) -> LowRank:  # noqa: ARG002
        return RootFactor(self.root)


class _Centred(MatrixRelationship):
    """A matrix `about` a weighted mean. A blend only forms it, so it is not kept as well."""

    def __init__(self, whole: MatrixRelationship, weights: Floats) -> None:
        super().__init__(whole.size, self.form)
        self._whole, self.centre = whole, weights

    def form(self) -> Floats:
        assert self.centre is not None
        matrix = self._whole.form()
        with_mean = matrix @ self.centre
        with_mean -= with_mean @ self.centre / 2
        matrix -= with_mean
        matrix -= with_mean[:, None]
        return matrix

    def means(self) -> Means:
        return Means.of_matrix(self.form())
