"""G as the iterative solver needs it: products, random draws, and a factor of modest rank."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from genopred import parallel
from genopred.arrays import Floats
from genopred.genotypes.coded import CodedGenotypes
from genopred.genotypes.fixed_point import PRECISE, ROUGH, FixedPointGenotypes
from genopred.genotypes.vanraden import g_diagonal
from genopred.iterative.factor import ANIMALS_AT_ONCE, SegmentFactor
from genopred.linalg import dense
from genopred.mixed.relationship import not_a_covariance


def random_signs(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Of all draws with unit variance, these give traces with the least noise."""
    return rng.integers(0, 2, shape, np.int8) * 2.0 - 1


class Genomic(ABC):
    size: int
    cost: float  # of one product, in multiplications of packed genotypes

    @abstractmethod
    def times(self, vectors: Floats, *, rough: bool = False) -> Floats:
        """G · vectors; `rough` allows errors of about 1e-4."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Columns with covariance G."""

    @abstractmethod
    def diagonal(self) -> Floats: ...

    @abstractmethod
    def factor(self) -> Iterator[tuple[slice, Floats]]:
        """Some animals at a time, with their columns of F′ in single precision. FF′ is nearly G,
        once G is centred on its animals.
        """

    def centred_diagonal(self) -> Floats:
        means = self.times(np.full((self.size, 1), 1 / self.size))[:, 0]
        return self.diagonal() - 2 * means + means.mean()


class PackedGenomic(Genomic):
    """G = ZZ′"""

    def __init__(self, z: CodedGenotypes) -> None:
        self._z, self._products = z, FixedPointGenotypes(z)
        self.size, self.cost = z.genotypes.n_animals, 2.0 * z.genotypes.n_animals * len(z.values)

    def times(self, vectors: Floats, *, rough: bool = False) -> Floats:
        digits = ROUGH if rough else PRECISE
        by_snp = self._products.to_snps(np.ascontiguousarray(vectors.T), digits)
        return self._products.to_animals(by_snp, digits).T

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return self._products.to_animals(random_signs(rng, (count, len(self._z.values))), ROUGH).T

    @cached_property
    def _diagonal(self) -> Floats:
        return g_diagonal(self._z)

    def diagonal(self) -> Floats:
        return self._diagonal

    @cached_property
    def _factor(self) -> SegmentFactor:
        return SegmentFactor(self._z)

    def factor(self) -> Iterator[tuple[slice, Floats]]:
        return self._factor.blocks()


class DenseGenomic(Genomic):
    """A G that came as a matrix."""

    def __init__(self, matrix: Floats) -> None:
        self._matrix, self.size, self.cost = matrix, len(matrix), 20.0 * matrix.size

    def times(self, vectors: Floats, *, rough: bool = False) -> Floats:  # noqa: ARG002
        return self._matrix @ vectors

    @cached_property
    def _root(self) -> Floats:
        lifted = self._matrix.copy()
        lifted[np.diag_indices(self.size)] += 1e-5 * self.diagonal().mean()  # G may be singular
        try:
            lower = dense.cholesky(lifted)
        except dense.NotPositiveDefinite:
            raise not_a_covariance("G") from None
        for row in range(self.size):
            lower[row, row + 1 :] = 0
        return lower

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return self._root @ random_signs(rng, (self.size, count))

    def diagonal(self) -> Floats:
        return self._matrix.diagonal()

    def factor(self) -> Iterator[tuple[slice, Floats]]:
        mean = self._root.mean(axis=0)
        for animals in parallel.blocks(self.size, ANIMALS_AT_ONCE):
            yield animals, (self._root[animals] - mean).T.astype(np.float32, order="C")
