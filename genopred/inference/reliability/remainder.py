"""What a factor F of modest rank leaves of G, as a covariance whose inverse is sparse.

The genotyped animals' values are F·a + ε, where a has unit variance. In `gblup` the ε are
independent. In a single step they follow the pedigree, as the SNPs that F leaves out do.
"""

from abc import abstractmethod

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats
from genopred.core.linalg.sparse import factorize
from genopred.inference.reliability.regression import LEAST_INDEPENDENT
from genopred.relationships.gblup import GenomicBlend
from genopred.relationships.relationship import Precision, Relationship
from genopred.relationships.single_step import SingleStep

_ONLY_INVERSE = "the remainder of G is known only by its inverse"


class Remainder(Relationship):
    """The covariance of all animals once a is known. Only its inverse and diagonal are at hand."""

    in_common = 0.0  # what it adds to the variance of the genotyped animals' mean, and G does not

    def times(self, vectors: Floats, *, rough: int = 0) -> Floats:  # noqa: ARG002
        raise TypeError(_ONLY_INVERSE)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:  # noqa: ARG002
        raise TypeError(_ONLY_INVERSE)

    @abstractmethod
    def weigh(self, by_genotyped: Floats) -> Floats:
        """The inverse of the covariance of ε, times these columns."""

    @abstractmethod
    def spread(self, weighed: Floats) -> Floats:
        """What the columns that gave this result of `weigh` predict for every animal."""


class _Independent(Remainder):
    def __init__(self, variances: Floats) -> None:
        self._variances, self.size = variances.clip(LEAST_INDEPENDENT), len(variances)

    def weigh(self, by_genotyped: Floats) -> Floats:
        return by_genotyped / self._variances[:, None]

    def spread(self, weighed: Floats) -> Floats:
        return weighed * self._variances[:, None]

    def diagonal(self) -> Floats:
        return self._variances

    def precision(self) -> Precision:
        return Precision(sparse.diags_array(1 / self._variances, format="csr"), np.nan)


class _Polygenic(Remainder):
    """ε has the covariance share·A22, so the inverse is A⁻¹ + (1/share − 1)·A22⁻¹.

    A22⁻¹ is dense, but is what remains of the inverse for the genotyped animals and their ancestors
    once the ancestors are eliminated. So a copy of each ancestor follows the real levels.
    """

    def __init__(self, relationship: SingleStep, left_out: float) -> None:
        self._relationship, self._pedigree = relationship, relationship.a
        means = self._pedigree.means_among(relationship.genotyped)
        added = left_out / means.spread
        self.in_common = added * means.off_diagonal
        share = relationship.blend.on_a22 + added
        self._share = float(np.clip(share, LEAST_INDEPENDENT, 1 - LEAST_INDEPENDENT))
        self.size = self._pedigree.size + len(relationship.conditional.others)

    def weigh(self, by_genotyped: Floats) -> Floats:
        return self._relationship.conditional.solve(by_genotyped) / self._share

    def spread(self, weighed: Floats) -> Floats:
        weights = np.zeros((self._pedigree.size, weighed.shape[1]))
        weights[self._relationship.genotyped] = self._share * weighed
        return self._pedigree.times(weights)

    def diagonal(self) -> Floats:
        """Of the real levels."""
        out = self._share * self._pedigree.diagonal()
        others = np.delete(np.arange(len(out)), self._relationship.genotyped)
        if len(others):
            among = factorize(self._pedigree.precision().matrix[others][:, others])
            out[others] += (1 - self._share) * among.selected_inverse(overwrite=True).diagonal()
        return out

    def precision(self) -> Precision:
        relationship, conditional = self._relationship, self._relationship.conditional
        ancestors = self._pedigree.ancestors(relationship.genotyped)
        copied = self._pedigree.inverse_among(ancestors).tocoo()
        level = np.empty(copied.shape[0], np.int64)
        level[conditional.known] = relationship.genotyped
        level[conditional.others] = np.arange(self._pedigree.size, self.size)
        places, shape = (level[copied.row], level[copied.col]), (self.size, self.size)
        real = self._pedigree.precision().matrix.copy()
        real.resize(shape)
        added = sparse.csr_array(((1 / self._share - 1) * copied.data, places), shape)
        return Precision(real + added, np.nan)


def remainder_of(relationship: GenomicBlend, left_out: Floats) -> Remainder:
    """The remainder, given what F leaves out of each genotyped animal's variance."""
    if isinstance(relationship, SingleStep):
        return _Polygenic(relationship, float(left_out.mean()))
    return _Independent(relationship.blend.on_a22 + left_out)
