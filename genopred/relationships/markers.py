"""G = ZZ′ from packed genotypes (VanRaden 2008), by products that never form it."""

from functools import cached_property

import numpy as np

from genopred.core.arrays import Floats
from genopred.data.genotypes.coded import CodedGenotypes
from genopred.data.genotypes.fixed_point import COARSE, PRECISE, ROUGH, FixedPointGenotypes
from genopred.data.genotypes.gram import dense_g
from genopred.data.genotypes.vanraden import g_diagonal, g_sum
from genopred.relationships.blend import Means
from genopred.relationships.genomic import Genomic
from genopred.relationships.low_rank import EXPLAINED, LowRank, SegmentFactor
from genopred.relationships.relationship import random_signs

_EVEN = 64  # the largest element of a vector that one digit serves, in root mean squares


def _digits(rows: Floats, rough: int) -> int:
    """Rounding goes by the largest element, so a row in which one stands far out takes two."""
    if rough < 2:
        return ROUGH if rough else PRECISE
    is_even = np.abs(rows).max(axis=1) <= _EVEN * np.sqrt(np.vecdot(rows, rows) / rows.shape[1])
    return COARSE if is_even.all() else ROUGH


class MarkerRelationship(Genomic):
    """ZZ′, where `z` has a value for each call of each SNP.

    With `keep`, G is formed only once, for several blends of it. For the direct solvers, wrap it
    in a `BlendedRelationship`, which holds the dense matrix and its inverse.
    """

    z: CodedGenotypes

    def __init__(self, z: CodedGenotypes, *, keep: bool = False) -> None:
        self.z, self._keep = z, keep
        self.size = self.dense_size = z.genotypes.n_animals
        self.cost = 2.0 * self.size * len(z.values)
        self._factors: dict[tuple[int, float], LowRank] = {}  # traits and folds share them

    def about(self, weights: Floats) -> "MarkerRelationship":
        centred = MarkerRelationship(self.z.about(weights), keep=self._keep)
        centred.centre = weights
        return centred

    @cached_property
    def _products(self) -> FixedPointGenotypes:
        return FixedPointGenotypes(self.z)

    def times(self, vectors: Floats, *, rough: int = 0) -> Floats:
        rows = np.ascontiguousarray(vectors.T)
        by_snp = self._products.to_snps(rows, _digits(rows, rough))
        return self._products.to_animals(by_snp, _digits(by_snp, rough)).T

    @cached_property
    def _diagonal(self) -> Floats:
        return g_diagonal(self.z)

    def diagonal(self) -> Floats:
        return self._diagonal

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return self._products.to_animals(random_signs(rng, (count, len(self.z.values))), ROUGH).T

    def genomic_loadings(self, loadings: Floats) -> Floats:
        return loadings

    @cached_property
    def _kept(self) -> Floats:
        return dense_g(self.z)

    def form(self) -> Floats:
        return self._kept.copy() if self._keep else dense_g(self.z)

    def means(self) -> Means:
        alike = np.full(self.size, self.z.column_squares().sum() / self.size)  # without a pass
        return Means.from_sums(alike, g_sum(self.z))

    def factor(self, most_rank: int, explained: float = EXPLAINED) -> LowRank:
        if (limits := (most_rank, explained)) not in self._factors:
            self._factors[limits] = SegmentFactor(self.z, *limits)
        return self._factors[limits]
