"""A factor of G of modest rank. Neighbouring SNPs say much the same, so the leading principal
components of each segment of the genome stand in for its SNPs.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import CACHE_LINE, Floats, Ints
from genopred.data.genotypes.coded import CodedGenotypes
from genopred.data.genotypes.packed import MISSING_CODE

MAX_RANK = 6144
ANIMALS_AT_ONCE = 4096
EXPLAINED = 0.99  # of the variance of the genotypes

_SNPS_IN_A_SEGMENT = 512
_LINES_FOR_COMPONENTS = 16  # of 256 animals each


class LowRank(ABC):
    """F, in single precision, for which FF′ is nearly G once G is centred on its animals."""

    @abstractmethod
    def mean(self) -> Floats:
        """What centring took from each row of F."""

    @abstractmethod
    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Some animals at a time, with their columns of F′."""


class RootFactor(LowRank):
    """The factor from a root of a G that came as a matrix, and so of full rank."""

    def __init__(self, root: Floats) -> None:
        self._root = root

    def mean(self) -> Floats:
        return self._root.mean(axis=0)

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        mean = self.mean()
        for animals in parallel.blocks(len(self._root), ANIMALS_AT_ONCE):
            yield animals, (self._root[animals] - mean).T.astype(np.float32, order="C")


class SegmentFactor(LowRank):
    """The factor from the principal components of each segment of Z, where G = ZZ′."""

    def __init__(
        self, z: CodedGenotypes, most_rank: int = MAX_RANK, explained: float = EXPLAINED
    ) -> None:
        self._centred = CodedGenotypes(z.genotypes, z.values - z.values[:, [MISSING_CODE]])
        self._means = z.values[:, MISSING_CODE]
        order = z.genotypes.snps.along_genome()
        self._segments = [order[part] for part in parallel.blocks(len(order), _SNPS_IN_A_SEGMENT)]
        spectra = parallel.map_in_threads(self._decompose, self._segments, uses_blas=True)
        ordered = np.sort(np.concatenate([values for values, _ in spectra]))[::-1]
        enough = int(np.searchsorted(np.cumsum(ordered.clip(0)), explained * ordered.sum()))
        smallest = ordered[min(enough, most_rank - 1, len(ordered) - 1)]
        self._components = [rows[values >= smallest] for values, rows in spectra]
        self._starts = np.cumsum([0, *map(len, self._components)])

    def _tile(self, segment: Ints, line: slice) -> Floats:
        return self._centred.tile(segment, line).astype(np.float32)

    def _decompose(self, segment: Ints) -> tuple[Floats, Floats]:
        """Eigenvalues, and eigenvectors as rows, from animals all over the file."""
        lines = parallel.blocks(self._centred.genotypes.packed.shape[1], CACHE_LINE)
        sample = lines[:: -(-len(lines) // _LINES_FOR_COMPONENTS)]
        tile = np.hstack([self._tile(segment, line) for line in sample])
        values, vectors = np.linalg.eigh(tile @ tile.T)
        return values.astype(float), vectors.T

    def _scores(self, animals: slice) -> Floats:
        lines = parallel.blocks(-(-(animals.stop - animals.start) // 256) * CACHE_LINE, CACHE_LINE)
        out = np.empty((self._starts[-1], 4 * lines[-1].stop), np.float32)

        def project(k: int) -> None:
            for line in lines:
                in_file = slice(animals.start // 4 + line.start, animals.start // 4 + line.stop)
                target = out[self._starts[k] : self._starts[k + 1], 4 * line.start : 4 * line.stop]
                np.matmul(self._components[k], self._tile(self._segments[k], in_file), out=target)

        parallel.map_in_threads(project, range(len(self._segments)), uses_blas=True)
        return out[:, : animals.stop - animals.start]

    def mean(self) -> Floats:
        parts = zip(self._components, self._segments, strict=True)
        return np.concatenate([rows @ self._means[segment] for rows, segment in parts])

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        for animals in parallel.blocks(self._centred.genotypes.n_animals, ANIMALS_AT_ONCE):
            yield animals, self._scores(animals)
