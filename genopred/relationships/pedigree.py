"""A = T·D·T′: the numerator relationships of a pedigree."""

from functools import cached_property

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats, Ints
from genopred.core.linalg.sparse import factorize
from genopred.data.pedigree.conditional import Conditional
from genopred.data.pedigree.inverse import LEAST_MENDELIAN, a_inverse
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.pedigree.relationship import a_times, dense_a, to_descendants
from genopred.relationships.blend import Blend, Means
from genopred.relationships.relationship import Precision, Relationship, random_signs


def founder_base(pedigree: Pedigree) -> Floats:
    """The weights of a base that is the mean of the founders."""
    return pedigree.is_founder / pedigree.is_founder.sum()


class PedigreeRelationship(Relationship):
    """A. With `ignore_inbreeding`, the matrix whose inverse follows Henderson's simple rules.

    With `inbreeding`, that inverse is built from these coefficients and not from the pedigree's.
    """

    def __init__(
        self,
        pedigree: Pedigree,
        *,
        ignore_inbreeding: bool = False,
        base: Floats | None = None,
        inbreeding: Floats | None = None,
    ) -> None:
        self.pedigree, self.size, self.base = pedigree, len(pedigree), base
        self._assumed = np.zeros(self.size) if ignore_inbreeding else inbreeding

    @cached_property
    def mendelian_variances(self) -> Floats:
        """The diagonal of D."""
        if self._assumed is not None:
            return np.maximum(self.pedigree.variances_given(self._assumed), LEAST_MENDELIAN)
        return np.maximum(self.pedigree.mendelian_variances, LEAST_MENDELIAN)

    def times(self, vectors: Floats, *, rough: int = 0) -> Floats:  # noqa: ARG002
        return a_times(self.pedigree, vectors, self.mendelian_variances)

    @cached_property
    def _diagonal(self) -> Floats:
        if self._assumed is not None and (self._assumed != self.pedigree.inbreeding).any():
            return factorize(self._precision.matrix).selected_inverse(overwrite=True).diagonal()
        return 1 + self.pedigree.inbreeding

    def diagonal(self) -> Floats:
        return self._diagonal

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return self.root_times(random_signs(rng, (self.size, count)))

    def root_times(self, vectors: Floats) -> Floats:
        """L · vectors, where L·L′ = A."""
        return to_descendants(self.pedigree, np.sqrt(self.mendelian_variances)[:, None] * vectors)

    def among(self, levels: Ints) -> Floats:
        return dense_a(self.pedigree, levels, self.mendelian_variances)

    def conditional(self, known: Ints) -> Conditional:
        """Products with the inverse of A among these animals, from them and their ancestors."""
        kept = self.ancestors(known)
        return Conditional(self.inverse_among(kept), np.searchsorted(kept, known))

    def means_among(self, animals: Ints) -> Means:
        """The mean diagonal and off-diagonal of A among these animals, to which G is tuned."""
        member = np.zeros((self.size, 1))
        member[animals] = 1
        return Means.from_sums(self.diagonal()[animals], self.times(member)[animals].sum())

    def blend(self, weight: float) -> Blend:
        """w·G + (1 − w)·A22, without tuning."""
        return Blend(weight)

    def ancestors(self, animals: Ints) -> Ints:
        """These animals and all others that their breeding values follow from, in order."""
        return self.pedigree.ancestors(animals)

    def inverse_among(self, kept: Ints) -> sparse.csr_array:
        """The inverse of A among the sorted animals `kept`, which include their `ancestors`."""
        return a_inverse(self.pedigree.take(kept), variances=self.mendelian_variances[kept])

    def inverse_with_groups(self) -> sparse.csr_array:
        """The inverse of A with the pedigree's groups as further levels, which have no prior."""
        return a_inverse(self.pedigree, with_groups=True, variances=self.mendelian_variances)

    @cached_property
    def _precision(self) -> Precision:
        inverse = a_inverse(self.pedigree, variances=self.mendelian_variances)
        return Precision(inverse, float(np.log(self.mendelian_variances).sum()))

    def precision(self) -> Precision:
        return self._precision

    @property
    def stand_in(self) -> "PedigreeRelationship":
        return self
