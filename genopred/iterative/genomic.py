"""G as the iterative solver needs it: products, random draws, and a factor of modest rank."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from genopred import parallel
from genopred.arrays import CACHE_LINE, Floats, Ints
from genopred.genotypes.coded import CodedGenotypes
from genopred.genotypes.fixed_point import PRECISE, ROUGH, FixedPointGenotypes
from genopred.genotypes.packed import MISSING_CODE
from genopred.genotypes.vanraden import g_diagonal
from genopred.linalg import dense
from genopred.mixed.relationship import not_a_covariance

MAX_RANK = 6144

_EXPLAINED = 0.99
_SNPS_IN_A_SEGMENT = 512
_LINES_AT_ONCE = 8  # of 256 animals each
_LINES_FOR_COMPONENTS = 16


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
        """Blocks of rows of an F for which FF′ is nearly G, once G is centred on its animals."""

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
    def _centred(self) -> CodedGenotypes:
        return CodedGenotypes(self._z.genotypes, self._z.values - self._z.values[:, [MISSING_CODE]])

    @cached_property
    def _components(self) -> list[tuple[Ints, Floats]]:
        """Neighbouring SNPs say much the same: the leading principal components of each segment."""
        snps = self._z.genotypes.snps
        _, chromosome = np.unique(snps.chrom.astype(str), return_inverse=True)
        along_genome = np.lexsort((snps.pos, chromosome))
        segments = [along_genome[part] for part in parallel.blocks(len(snps), _SNPS_IN_A_SEGMENT)]
        lines = parallel.blocks(self._z.genotypes.packed.shape[1], CACHE_LINE)
        sample = lines[:: -(-len(lines) // _LINES_FOR_COMPONENTS)]

        def decompose(segment: Ints) -> tuple[Floats, Floats]:
            tile = np.hstack([self._centred.tile(segment, line) for line in sample])
            values, vectors = np.linalg.eigh(tile @ tile.T)
            return values, vectors.astype(np.float32)

        spectra = parallel.side_by_side(decompose, segments, uses_blas=True)
        ordered = np.sort(np.concatenate([values for values, _ in spectra]))[::-1]
        enough = int(np.searchsorted(np.cumsum(ordered.clip(0)), _EXPLAINED * ordered.sum()))
        smallest = ordered[min(enough, MAX_RANK - 1, len(ordered) - 1)]
        return [
            (segment, vectors[:, values >= smallest].astype(float))
            for segment, (values, vectors) in zip(segments, spectra, strict=True)
        ]

    def _scores(self, columns: slice) -> Floats:
        def project(component: tuple[Ints, Floats]) -> Floats:
            return np.dot(component[1].T, self._centred.tile(component[0], columns))

        return np.vstack(parallel.side_by_side(project, self._components, uses_blas=True)).T

    def factor(self) -> Iterator[tuple[slice, Floats]]:
        width = self._z.genotypes.packed.shape[1]
        for columns in parallel.blocks(width, _LINES_AT_ONCE * CACHE_LINE):
            rows = slice(4 * columns.start, min(4 * columns.stop, self.size))
            yield rows, self._scores(columns)[: rows.stop - rows.start]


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
        for rows in parallel.blocks(self.size, 2048):
            yield rows, self._root[rows] - mean
