"""D: dominance relationships from a pedigree, through the effects of its sire-dam subclasses.

An animal's deviation is half the effect of its subclass, and a part of its own. So D is never
formed, and its inverse is as sparse as that among the subclasses.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy import sparse

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.pedigree.subclasses import Subclasses
from genopred.relationships.matrix import MatrixRelationship
from genopred.relationships.pedigree import PedigreeRelationship
from genopred.relationships.relationship import Precision

MOST_EXACT = 2000  # subclasses

_LEAST_OWN = 0.05  # the variance within a subclass, where parents are so inbred that none is left
_COLUMNS_AT_ONCE = 64


class _SubclassEffects(ABC):
    """F, the relationships among subclasses."""

    diagonal: Floats

    @abstractmethod
    def times(self, vectors: Floats) -> Floats:
        """F · vectors"""

    @abstractmethod
    def root_times(self, vectors: Floats) -> Floats:
        """L · vectors, where L·L′ = F."""

    @abstractmethod
    def inverse(self) -> tuple[sparse.csr_array, float]:
        """F⁻¹ and log |F|."""


class _Exact(_SubclassEffects):
    def __init__(self, subclasses: Subclasses) -> None:
        self._dense = MatrixRelationship(len(subclasses), subclasses.relationships, name="D")
        self.diagonal = self._dense.diagonal()

    def times(self, vectors: Floats) -> Floats:
        return self._dense.times(vectors)

    def root_times(self, vectors: Floats) -> Floats:
        return self._dense.root @ vectors

    def inverse(self) -> tuple[sparse.csr_array, float]:
        precision = self._dense.precision()
        return sparse.csr_array(precision.block), precision.log_determinant


class _Recursive(_SubclassEffects):
    """F = (I − B)⁻¹·V·(I − B)⁻ᵀ, whose diagonal is nearly 1."""

    def __init__(self, subclasses: Subclasses) -> None:
        regressions, self._variances = subclasses.regressions()
        self._operator = sparse.eye_array(len(subclasses), format="csr") - regressions
        self._triangle = sparse.linalg.splu(
            self._operator.tocsc(), permc_spec="NATURAL", diag_pivot_thresh=0
        )
        self.diagonal = np.ones(len(subclasses))

    def times(self, vectors: Floats) -> Floats:
        return self._triangle.solve(self._variances[:, None] * self._triangle.solve(vectors, "T"))

    def root_times(self, vectors: Floats) -> Floats:
        return self._triangle.solve(np.sqrt(self._variances)[:, None] * vectors)

    def inverse(self) -> tuple[sparse.csr_array, float]:
        inverse = self._operator.T @ sparse.diags_array(1 / self._variances) @ self._operator
        return inverse, float(np.log(self._variances).sum())


class PedigreeDominance(PedigreeRelationship):
    """D among the animals, and after them the subclasses.

    It is exact for up to `most_exact` subclasses. Beyond that, it leaves out inbreeding and the
    ties through remote ancestors.
    """

    def __init__(self, pedigree: Pedigree, most_exact: int = MOST_EXACT) -> None:
        super().__init__(pedigree)
        subclasses = Subclasses.of_mates(pedigree)
        self.is_exact = len(subclasses) <= most_exact
        subclasses = subclasses if self.is_exact else subclasses.with_links()
        self._effects = _Exact(subclasses) if self.is_exact else _Recursive(subclasses)
        self._count, self.size = len(pedigree), len(pedigree) + len(subclasses)
        own = subclasses.of_animals()
        animals = np.flatnonzero(own >= 0)
        elements = np.full(len(animals), 0.5), (animals, own[animals])
        self._halves = sparse.csr_array(elements, (self._count, len(subclasses)))
        self._shared = self._halves @ self._effects.diagonal / 2
        self._own = np.maximum(1 - self._shared, _LEAST_OWN)

    def _passed_down(self, own: Floats, of_subclasses: Floats) -> Floats:
        return np.vstack([own + self._halves @ of_subclasses, of_subclasses])

    def times(self, vectors: Floats, *, rough: int = 0) -> Floats:  # noqa: ARG002
        by_animal, by_subclass = np.split(vectors, [self._count])
        shared = self._effects.times(self._halves.T @ by_animal + by_subclass)
        return self._passed_down(self._own[:, None] * by_animal, shared)

    def root_times(self, vectors: Floats) -> Floats:
        by_animal, by_subclass = np.split(vectors, [self._count])
        own = np.sqrt(self._own)[:, None] * by_animal
        return self._passed_down(own, self._effects.root_times(by_subclass))

    def diagonal(self) -> Floats:
        return np.append(self._own + self._shared, self._effects.diagonal)

    def among(self, levels: Ints) -> Floats:
        out = np.empty((len(levels), len(levels)))
        for part in parallel.blocks(len(levels), _COLUMNS_AT_ONCE):
            out[part] = self.columns(levels[part])[0][levels].T
        return out

    def inverse_among(self, kept: Ints) -> sparse.csr_array:
        """The inverse among the sorted animals `kept` and, after them, all subclasses."""
        levels = sparse.eye_array(len(kept), format="csr")
        operator = sparse.hstack([levels, -self._halves[kept]], format="csr")
        of_animals = operator.T @ sparse.diags_array(1 / self._own[kept]) @ operator
        corner = sparse.block_diag([sparse.csr_array(levels.shape), self._of_subclasses[0]])
        return sparse.csr_array(of_animals + corner).sorted_indices()

    @cached_property
    def _of_subclasses(self) -> tuple[sparse.csr_array, float]:
        return self._effects.inverse()

    @cached_property
    def _precision(self) -> Precision:
        logarithm = self._of_subclasses[1] + float(np.log(self._own).sum())
        return Precision(self.inverse_among(np.arange(self._count)), logarithm)
