"""H: the pedigree's relationships, with those of the genotyped animals replaced.

H = A + J·(H22 − A22)·J′ (Legarra et al. 2009), where J = A·2·A22⁻¹ regresses every animal on the
genotyped ones, and H⁻¹ = A⁻¹ + [0 0; 0 τ·Gw⁻¹ − ω·A22⁻¹] (Aguilar et al. 2010). H22 is the blend
Gw where τ = ω = 1.
"""

from functools import cached_property, partial

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints
from genopred.core.errors import InputError
from genopred.core.linalg import dense
from genopred.core.linalg.schur import Elimination
from genopred.data.pedigree.conditional import Conditional
from genopred.relationships.blend import Blend
from genopred.relationships.gblup import GenomicBlend
from genopred.relationships.genomic import Genomic
from genopred.relationships.matrix import MatrixRelationship, semidefinite_inverse
from genopred.relationships.pedigree import PedigreeRelationship
from genopred.relationships.relationship import Precision

_WORTH_THREADS = 50_000  # animals
_LEAST_COLUMNS, _MOST_SHARES = 4, 4


def _blended(a: PedigreeRelationship, genotyped: Ints, genomic: Genomic, blend: Blend) -> Floats:
    """Gw, as a new array."""
    return blend.apply(genomic.form(), a.among(genotyped) if blend.on_a22 else None)


class SingleStep(GenomicBlend):
    """H, from the pedigree's relationships `a` and the G of its animals `genotyped`."""

    def __init__(
        self,
        a: PedigreeRelationship,
        genotyped: Ints,
        genomic: Genomic,
        blend: Blend,
        tau: float = 1.0,
        omega: float = 1.0,
        *,
        formed: bool = True,
        conditional: Conditional | None = None,
    ) -> None:
        super().__init__(genomic, genotyped, blend, formed)
        self.a, self.size, self.base, self.tau, self.omega = a, a.size, a.base, tau, omega
        self.lags, self._conditional = a.lags, conditional
        self._form_gw = partial(_blended, a, genotyped, genomic, blend)
        self._gw = MatrixRelationship(len(genotyped), self._form_gw)
        self._is_scaled = not tau == omega == 1
        self._diagonal: Floats | None = None

    @property
    def stand_in(self) -> PedigreeRelationship:
        return self.a

    @cached_property
    def _unformed(self) -> "SingleStep":
        genomic, blend = (self.genomic, self.blend) if self.z else (self._gw, Blend())
        unformed = SingleStep(
            self.a, self.genotyped, genomic, blend, formed=False, conditional=self._conditional
        )
        unformed.base = self.base
        return unformed

    @property
    def matrix_free(self) -> "SingleStep | None":
        """None for other values of τ and ω than 1, which define H only through dense inverses."""
        if self._is_scaled:
            return None
        return self._unformed if self.formed else self

    @cached_property
    def conditional(self) -> Conditional:
        """Products with A22⁻¹."""
        return self._conditional or self.a.conditional(self.genotyped)

    def _spread(self, by_genotyped: Floats, by_animal: Floats | None = None) -> Floats:
        """J · by_genotyped + A · by_animal"""
        shape = self.size, by_genotyped.shape[1]
        weights = np.zeros(shape) if by_animal is None else by_animal.astype(float, order="C")
        weights[self.genotyped] += self.conditional.solve(by_genotyped)
        return self.a.times(weights)

    def _gather(self, vectors: Floats) -> tuple[Floats, Floats]:
        """J′ · vectors, and A22 times that."""
        by_pedigree = self.a.times(vectors)[self.genotyped]
        return self.conditional.solve(by_pedigree), by_pedigree

    def from_genotyped(self, by_genotyped: Floats) -> Floats:
        return self._spread(by_genotyped)

    def to_genotyped(self, vectors: Floats) -> Floats:
        return self._gather(vectors)[0]

    def times(self, vectors: Floats, *, rough: int = 0) -> Floats:
        if self.formed and not np.delete(vectors.any(axis=1), self.genotyped).any():
            return self._spread(dense.symmetric_times(self._h22, vectors[self.genotyped]))
        parts = self._column_shares(vectors.shape[1])
        if len(parts) > 1:
            self.conditional.prepare()
        found = parallel.map_in_threads(lambda part: self._gather(vectors[:, part]), parts)
        gathered, by_pedigree = map(np.hstack, zip(*found, strict=True))
        if self.formed:
            change = dense.symmetric_times(self._h22, gathered) - by_pedigree
        else:
            blend = self.blend
            change = (blend.on_a22 - 1) * by_pedigree + blend.shift * gathered.sum(axis=0)
            change += blend.on_g * self.genomic.times(gathered, rough=rough)
        if len(parts) == 1:
            return self._spread(change, vectors)
        out = np.empty(vectors.shape)

        def spread(part: slice) -> None:
            out[:, part] = self._spread(change[:, part], vectors[:, part])

        parallel.map_in_threads(spread, parts)
        return out

    def _column_shares(self, count: int) -> list[slice]:
        """The columns that go through the pedigree together. They do not depend on the threads."""
        if self.formed or self.size < _WORTH_THREADS:
            return [slice(count)]
        return parallel.blocks(count, _LEAST_COLUMNS * -(-count // (_LEAST_COLUMNS * _MOST_SHARES)))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        if self._is_scaled:
            raise TypeError("with τ or ω, H is known only through its inverse")
        out = self.a.draw(rng, count)
        change = (np.sqrt(self.blend.on_a22) - 1) * out[self.genotyped]
        return out + self._spread(change + np.sqrt(self.blend.on_g) * self.genomic.draw(rng, count))

    def shifted(self) -> Floats:
        return self._spread(np.ones((self.dense_size, 1)))[:, 0]

    def genomic_loadings(self, loadings: Floats) -> Floats:
        """Gw⁻¹·u2, the weight of each genotyped animal in the SNP effects, scaled for G."""
        gathered, _ = self._gather(loadings)
        if self.omega != 1:
            of_genotyped = self.times(loadings)[self.genotyped]
            gathered -= (1 - self.omega) * self.conditional.solve(of_genotyped)
        return self.blend.on_g / self.tau * gathered

    def diagonal(self) -> Floats:
        """Exact where formed. Otherwise, for ungenotyped animals, Gw − A22 stands at its mean."""
        if not self.formed:
            return self._approximate_diagonal
        h22 = self._h22
        if self._diagonal is None:
            self._diagonal = self._eliminated().diagonal(h22)
        return self._diagonal

    @cached_property
    def _approximate_diagonal(self) -> Floats:
        blend, by_pedigree = self.blend, self.a.diagonal()
        mean = np.zeros((self.size, 1))
        mean[self.genotyped] = 1 / self.dense_size
        excess = (mean * (self.times(mean) - self.a.times(mean))).sum()
        out = by_pedigree + excess * self.shifted() ** 2
        blended = blend.on_g * self.genomic.diagonal() + blend.on_a22 * by_pedigree[self.genotyped]
        out[self.genotyped] = blend.shift + blended
        return out

    def precision(self) -> Precision | None:
        return self._inverted[0] if self.formed else None

    @property
    def _h22(self) -> Floats:
        return self._inverted[1] if self._is_scaled else self._gw.matrix

    def _eliminated(self) -> Elimination:
        """A⁻¹ without the other animals, which leaves A22⁻¹ far sooner than inverting A22 would."""
        return Elimination(self.a.precision().matrix, self.genotyped)

    def _scaled_corner(self, block: Floats, a22_inverse: Floats) -> tuple[Floats, float]:
        """H22 and its log-determinant, where τ or ω make it differ from Gw."""
        h22 = block.copy()
        dense.add_multiple(h22, a22_inverse, 1.0)
        try:
            return h22, -dense.invert(h22)
        except dense.NotPositiveDefinite:
            raise InputError(
                f"with --tau {self.tau:g} and --omega {self.omega:g}, H is not positive "
                "definite; lower --omega or raise --tau"
            ) from None

    @cached_property
    def _inverted(self) -> tuple[Precision, Floats]:
        """H⁻¹ and H22. The diagonal is found too, while the elimination is at hand."""
        h22 = self._form_gw() if self._is_scaled else self._gw.matrix
        block, logarithm = semidefinite_inverse(h22, "the blended G")
        eliminated = self._eliminated()
        a22_inverse = eliminated.complement()
        if self.tau != 1:
            block *= self.tau
        dense.add_multiple(block, a22_inverse, -self.omega)
        dense.mirror(block)
        if self._is_scaled:
            del h22
            h22, logarithm = self._scaled_corner(block, a22_inverse)
        self._diagonal = eliminated.diagonal(h22)
        logarithm -= eliminated.log_determinant
        return Precision(self.a.precision().matrix, logarithm, self.genotyped, block), h22
