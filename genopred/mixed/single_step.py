"""H: the pedigree's relationships, with those of the genotyped animals replaced.

H = A + J·(H22 − A22)·J′, where J regresses every animal on the genotyped ones, and
H⁻¹ = A⁻¹ + [0 0; 0 τ·Gw⁻¹ − ω·A22⁻¹].
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from genopred import parallel
from genopred.arrays import Floats, Ints
from genopred.errors import InputError
from genopred.genomic.blend import Blend, Means
from genopred.genotypes.coded import CodedGenotypes
from genopred.linalg import dense
from genopred.mixed.relationship import Precision, Relationship, semidefinite_inverse
from genopred.pedigree.conditional import Conditional


def pedigree_means(pedigree: Relationship, genotyped: Ints) -> Means:
    """Those of A22, to which G is tuned."""
    member = np.zeros((pedigree.size, 1))
    member[genotyped] = 1
    total = pedigree.times(member)[genotyped].sum()
    return Means.from_sums(pedigree.diagonal()[genotyped], total)


class SingleStep(Relationship):
    """`form_g` returns a G for the animals `genotyped` that may be overwritten."""

    def __init__(
        self,
        pedigree: Relationship,
        genotyped: Ints,
        form_g: Callable[[], Floats],
        blend: Blend,
        tau: float = 1.0,
        omega: float = 1.0,
        z: CodedGenotypes | None = None,
    ) -> None:
        self.pedigree, self.genotyped, self.blend = pedigree, genotyped, blend
        self.size, self.dense_size, self.base = pedigree.size, len(genotyped), pedigree.base
        self._form_g, self.tau, self.omega, self.z = form_g, tau, omega, z

    @cached_property
    def _conditional(self) -> Conditional:
        return Conditional(self.pedigree.precision().matrix, self.genotyped)

    def _mixed_inverse(self, blended: Floats, a22: Floats) -> tuple[Floats, Floats, float, float]:
        """τ·Gw⁻¹ − ω·A22⁻¹, A22⁻¹ in the place of A22, and the log-determinants of Gw and A22."""
        block, of_blend = semidefinite_inverse(blended, "the blended G")
        of_pedigree = dense.invert(a22)
        for rows in parallel.blocks(len(block), 16):
            block[rows] = self.tau * block[rows] - self.omega * a22[rows]
        return block, a22, of_blend, of_pedigree

    @cached_property
    def _excess(self) -> tuple[Floats, Precision | None]:
        """H22 − A22; with τ or ω it takes the inverses, so then H⁻¹ is made too."""
        a22 = self.pedigree.among(self.genotyped)
        h22, precision = self.blend.apply(self._form_g(), a22), None
        if (self.tau, self.omega) != (1, 1):
            block, a22_inverse, _, of_pedigree = self._mixed_inverse(h22, a22.copy())
            np.add(block, a22_inverse, out=h22)
            try:
                precision = self._with_block(block, -dense.invert(h22) - of_pedigree)
            except dense.NotPositiveDefinite:
                raise InputError(
                    f"with --tau {self.tau:g} and --omega {self.omega:g}, H is not positive "
                    "definite; lower --omega or raise --tau"
                ) from None
        h22 -= a22
        return h22, precision

    def among_genotyped(self) -> Floats:
        """H22, as a new array."""
        matrix = self.pedigree.among(self.genotyped)
        matrix += self._excess[0]
        return matrix

    def _with_block(self, block: Floats, log_ratio: float) -> Precision:
        sparse_part = self.pedigree.precision()
        logarithm = sparse_part.log_determinant + log_ratio
        return Precision(sparse_part.matrix, logarithm, self.genotyped, block)

    @cached_property
    def _precision(self) -> Precision:
        excess, ready = self._excess
        if ready is not None:
            return ready
        a22 = self.pedigree.among(self.genotyped)
        block, _, of_blend, of_pedigree = self._mixed_inverse(excess + a22, a22)
        return self._with_block(block, of_blend - of_pedigree)

    def precision(self) -> Precision:
        return self._precision

    def _spread(self, by_genotyped: Floats) -> Floats:
        """J · by_genotyped"""
        out = np.empty((self.size, by_genotyped.shape[1]))
        out[self.genotyped] = by_genotyped
        out[self._conditional.others] = self._conditional.predict(by_genotyped)
        return out

    def _gather(self, vectors: Floats) -> Floats:
        """J′ · vectors"""
        of_others = vectors[self._conditional.others]
        if not of_others.any():
            return vectors[self.genotyped]
        return self._conditional.gather(vectors[self.genotyped], of_others)

    def times(self, vectors: Floats) -> Floats:
        genomic = dense.symmetric_times(self._excess[0], self._gather(vectors))
        return self.pedigree.times(vectors) + self._spread(genomic)

    @cached_property
    def _diagonal(self) -> Floats:
        diagonal, excess = self.pedigree.diagonal().copy(), self._excess[0]
        for part in parallel.blocks(len(excess), dense.TILE):
            unit = np.eye(len(excess), part.stop - part.start, -part.start)
            diagonal += np.einsum("ij,ij->i", self._spread(unit), self._spread(excess[:, part]))
        return diagonal

    def diagonal(self) -> Floats:
        return self._diagonal

    def genomic_loadings(self, loadings: Floats) -> Floats:
        """Gw⁻¹·u2, the weight of each genotyped animal in the SNP effects, scaled for G."""
        gathered = self._gather(loadings)
        if self.omega != 1:
            of_genotyped = self.times(loadings)[self.genotyped]
            gathered = gathered - (1 - self.omega) * self._conditional.solve(of_genotyped)
        return self.blend.on_g / self.tau * gathered
