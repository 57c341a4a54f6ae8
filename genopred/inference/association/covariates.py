"""SNPs as covariates of a solved model.

A SNP has a covariate X_a = Z_a·J·z in each genetic dimension a, where z holds its centred genotypes
and J carries them to ungenotyped relatives. Its scores are X′Py, and its information is X′PX.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints, Mask
from genopred.core.heartbeat import heartbeat
from genopred.data.genotypes.coded import CodedGenotypes
from genopred.data.genotypes.packed import NO_COPY, ONE_COPY, TWO_COPIES
from genopred.inference.solvers.solver import Aim
from genopred.inference.variances.reml import Point
from genopred.relationships.gblup import GenomicBlend

EXACTLY = Aim(1e-5, "association")

_NUMBERS_AT_ONCE, _MOST_COLUMNS = 1 << 23, 512
_NO_LOADING = 1e-9  # of the largest


class SnpCovariates:
    """The SNPs `z` as covariates of the model that is solved at `point`."""

    def __init__(self, point: Point, z: CodedGenotypes) -> None:
        relationship = point.model.relationship
        assert isinstance(relationship, GenomicBlend)
        centre = relationship.genomic.centre
        self.point, self.relationship = point, relationship
        self.z = z if centre is None else z.about(centre)
        self.term, self.n_snps = point.model.genetic, z.genotypes.n_snps
        self.n_dimensions = len(self.term.dimensions)
        self.loadings = self._gathered(point.projected[:, None])[..., 0]  # animals by dimensions
        longest = max(len(point.model), self.term.n_equations) * self.n_dimensions
        self.at_once = int(np.clip(_NUMBERS_AT_ONCE // longest, 8, _MOST_COLUMNS))

    def _gathered(self, by_observation: Floats) -> Floats:
        """J′Z_a′ times columns: genotyped animals by dimensions by columns."""
        by_level = self.term.to_levels(by_observation)
        gathered = self.relationship.to_genotyped(by_level.reshape(len(by_level), -1))
        return gathered.reshape(-1, *by_level.shape[1:])

    @cached_property
    def informative(self) -> Mask:
        """The genotyped animals on which any record bears."""
        sizes = np.abs(self.loadings)
        return np.asarray((sizes > _NO_LOADING * sizes.max(axis=0)).any(axis=1))

    @cached_property
    def spread(self) -> Floats:
        """Each SNP's sum of squares among the informative animals; 0 if it can have no test."""
        z, count = self.z, max(1, int(self.informative.sum()))
        if self.informative.all():
            sums, squares = ((z.values**k * z.genotypes.code_counts).sum(axis=1) for k in (1, 2))
        else:
            sums, squares = (c.transposed_times(self.informative * 1.0) for c in (z, z.squared()))
        spread = squares - sums**2 / count
        is_constant = spread <= 1e-10 * squares + 1e-12
        if self.relationship.size == self.relationship.dense_size:
            return np.where(is_constant, 0, spread)
        # Informative animals that are all alike may still differ from what the ungenotyped get.
        varies = (z.genotypes.code_counts[:, [TWO_COPIES, ONE_COPY, NO_COPY]] > 0).sum(axis=1) > 1
        return np.where(is_constant, squares * (varies & (squares > 1e-12)), spread)

    def scores(self) -> Floats:
        """X′Py: SNPs by dimensions."""
        return self.z.transposed_times(self.loadings)

    def genotypes(self, snps: Ints) -> Floats:
        """Animals by these SNPs."""
        return self.z.tile(snps, slice(None))[:, : self.z.genotypes.n_animals].T

    def information_times(self, columns: Floats, aim: Aim = EXACTLY) -> Floats:
        """Q_ab times columns, where Q_ab = J′Z_a′·P·Z_b·J: animals by a by b by columns."""
        by_level = self.relationship.from_genotyped(columns)
        right = np.hstack([part @ by_level for part in self.term.incidence])
        return self._by_pair(self.point.system.solve(right, aim=aim)[0])

    def information_columns(self, animals: Ints) -> Floats:
        """These animals' columns of each Q_ab."""
        if self.relationship.size > self.relationship.dense_size:
            units = np.zeros((len(self.loadings), len(animals)))
            units[animals, np.arange(len(animals))] = 1
            return self.information_times(units)
        levels = self.relationship.genotyped[animals]
        right = sparse.hstack([part[:, levels] for part in self.term.incidence], "csc")
        return self._by_pair(self.point.system.project(right))

    def _by_pair(self, projected: Floats) -> Floats:
        count = self.n_dimensions
        return self._gathered(projected).reshape(len(self.loadings), count, count, -1)

    def information(self, snps: Ints) -> Floats:
        """X′PX of these SNPs, by a solve for each covariate: SNPs by dimensions by dimensions."""
        found = np.empty((len(snps), self.n_dimensions, self.n_dimensions))
        for part in parallel.blocks(len(snps), self.at_once):
            z = self.genotypes(snps[part])
            found[part] = np.einsum("ij,iabj->jab", z, self.information_times(z))
            heartbeat(f"association: {part.stop / len(snps):.0%} done")
        return (found + found.mT) / 2
