"""A for a selected population, in which an unknown parent is like the known ones of its time."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints
from genopred.core.linalg.dense import add_product
from genopred.data.pedigree.inverse import mendelian_operator
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.pedigree.relationship import to_ancestors, to_descendants
from genopred.data.pedigree.shares import GroupShares
from genopred.kernels import pedigree as kernels
from genopred.relationships.blend import Means
from genopred.relationships.cohort_means import LAGS, cohort_means
from genopred.relationships.pedigree import PedigreeRelationship
from genopred.relationships.relationship import Precision, Relationship

_COLUMNS_AT_ONCE = 8


def _inverse(operator: sparse.csr_array, variances: Floats) -> sparse.csr_array:
    weighed = sparse.diags_array(1 / variances) @ operator
    return (operator.T.tocsr() @ weighed).sorted_indices()


class CohortRelationship(PedigreeRelationship):
    """(I − P)⁻¹·D·(I − P)⁻ᵀ over the animals and, after them, the levels of `CohortMeans`."""

    def __init__(self, pedigree: Pedigree, cohort: Ints, base: Floats | None = None) -> None:
        super().__init__(pedigree)
        self.means, self._count = cohort_means(pedigree, cohort), len(pedigree)
        self.size = len(self.means.depth)
        self.base = None if base is None else np.pad(base, (0, self.size - self._count))
        self.lags = self._count + np.arange(len(LAGS))

    @property
    def latest_means(self) -> Ints:
        """The levels of the last cohort's sires and dams."""
        return self._count + self.means.n_means - np.array([2, 1])

    @cached_property
    def _operator(self) -> sparse.csr_array:
        """I − P"""
        further = sparse.eye_array(self.size - self._count)
        known = sparse.block_diag([mendelian_operator(self.pedigree), further], format="csr")
        return known - self.means.parents

    @cached_property
    def _variances(self) -> Floats:
        return np.append(self.mendelian_variances, self.means.variances)

    @cached_property
    def _links(self) -> tuple[Ints, Floats]:
        """The elements of P from the oldest level on: the row and column of each, and its value."""
        order = np.argsort(self.means.depth, kind="stable")
        parents = (sparse.eye_array(self.size, format="csr") - self._operator)[order].tocoo()
        return np.column_stack([order[parents.row], parents.col]).astype(np.int32), parents.data

    def __len__(self) -> int:
        return self.size

    def pass_down(self, columns: Floats) -> None:
        """Overwrite these columns with (I − P)⁻¹ · columns."""
        kernels.sweep_links(*self._links, columns, upwards=False)

    def pass_up(self, columns: Floats) -> None:
        """Overwrite these columns with (I − P)⁻ᵀ · columns."""
        kernels.sweep_links(*self._links, columns, upwards=True)

    def times(self, vectors: Floats, *, rough: int = 0) -> Floats:  # noqa: ARG002
        gathered = to_ancestors(self, vectors)
        gathered *= self._variances[:, None]
        self.pass_down(gathered)
        return gathered

    def root_times(self, vectors: Floats) -> Floats:
        return to_descendants(self, np.sqrt(self._variances)[:, None] * vectors)

    def _beyond_plain(self) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Some further levels at a time: their variances, and their columns of Q and C.

        Q has the animals' shares of them, and the plain A falls short by Q·C′ + C·Q′.
        """
        further = np.arange(self._count, self.size)
        direct = self.means.parents[: self._count, self._count :].tocsc()
        for part in parallel.blocks(len(further), _COLUMNS_AT_ONCE):
            related, _ = self.columns(further[part])
            shares = to_descendants(self.pedigree, direct[:, part].toarray())
            through = to_descendants(self.pedigree, direct @ related[further])
            yield related[further[part]].diagonal(), shares, related[: self._count] - through / 2

    @cached_property
    def _diagonal(self) -> Floats:
        parts = [1 + self.pedigree.inbreeding]
        for own, shares, related in self._beyond_plain():
            parts[0] += 2 * np.vecdot(shares, related)
            parts.append(own.copy())
        return np.concatenate(parts)

    def among(self, levels: Ints) -> Floats:
        if (levels >= self._count).any():
            return Relationship.among(self, levels)
        parts = [(shares[levels], related[levels]) for _, shares, related in self._beyond_plain()]
        shares, related = map(np.hstack, zip(*parts, strict=True))
        matrix = super().among(levels)
        add_product(matrix, np.hstack([shares, related]), np.hstack([related, shares]).T)
        return matrix

    def means_among(self, animals: Ints) -> Means:
        """Without the lags, whose variances are only vague priors."""
        whole, lags = super().means_among(animals), self.lag_loadings()[animals]
        of_lags = Means.from_sums(np.vecdot(lags, lags), (lags.sum(axis=0) ** 2).sum())
        return Means(whole.diagonal - of_lags.diagonal, whole.off_diagonal - of_lags.off_diagonal)

    def ancestors(self, animals: Ints) -> Ints:
        """With those that the means are linked to, and their ancestors."""
        linked = self.means.parents[self._count :, : self._count].indices
        return super().ancestors(np.union1d(animals, linked))

    def inverse_among(self, kept: Ints) -> sparse.csr_array:
        levels = np.append(kept, np.arange(self._count, self.size))
        return _inverse(self._operator[levels][:, levels], self._variances[levels])

    def inverse_with_groups(self) -> sparse.csr_array:
        direct = GroupShares.of(self.pedigree).through(self).direct
        return _inverse(sparse.hstack([self._operator, -direct], format="csr"), self._variances)

    @cached_property
    def _precision(self) -> Precision:
        inverse = self.inverse_among(np.arange(self._count))
        return Precision(inverse, float(np.log(self._variances).sum()))
