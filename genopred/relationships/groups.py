"""Many unknown-parent groups, by sweeps through the pedigree and by Quaas and Pollak's equations.

The groups' effects are L·γ, for independent γ: one for each group, and a few that all share.
"""

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats
from genopred.data.pedigree.shares import GroupShares
from genopred.relationships.pedigree import PedigreeRelationship
from genopred.relationships.relationship import Precision, Relationship, random_signs

_TRACE = 1e-100  # keeps an element in a sparse pattern
_NO_COVARIANCE = "without a prior for the groups, there is no covariance"


class GroupRelationship(Relationship):
    """Q·L·L′·Q′: what groups add to the animals' covariances. L is I beside `shared`."""

    def __init__(self, shares: GroupShares, shared: Floats) -> None:
        self.shares, self._shared, self.size = shares, shared, shares.direct.shape[0]
        self.n_groups, self.n_sources = len(shared), sum(shared.shape)

    def to_groups(self, sources: Floats) -> Floats:
        """L · sources"""
        return sources[: self.n_groups] + self._shared @ sources[self.n_groups :]

    def to_animals(self, sources: Floats) -> Floats:
        """Q·L · sources"""
        return self.shares.times(self.to_groups(sources))

    def to_sources(self, by_animal: Floats) -> Floats:
        """L′·Q′ · by_animal"""
        by_group = self.shares.transposed_times(by_animal)
        return np.vstack([by_group, self._shared.T @ by_group])

    def times(self, vectors: Floats, *, rough: int = 0) -> Floats:  # noqa: ARG002
        return self.to_animals(self.to_sources(vectors))

    def diagonal(self) -> Floats:
        raise TypeError("groups count towards no reliability, and their diagonal is costly")

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return self.to_animals(random_signs(rng, (self.n_sources, count)))

    def prior_precision(self) -> sparse.csr_array:
        """The inverse covariance of the groups' effects and, after them, the shared sources."""
        own, shared = (sparse.eye_array(count) for count in self._shared.shape)
        operator = sparse.block_array([[own, sparse.csr_array(-self._shared)], [None, shared]])
        return sparse.csr_array(operator.T @ operator)


class WithGroups(Relationship):
    """A or H for breeding values that include their groups, which follow the animals as levels.

    It is known by its precision alone, in which the groups have no prior.
    """

    def __init__(self, plain: Relationship, groups: GroupRelationship) -> None:
        self._plain, self._groups = plain, groups
        self.size = plain.size + groups.n_sources
        self.dense_size = plain.dense_size and plain.dense_size + groups.n_groups

    def times(self, vectors: Floats, *, rough: int = 0) -> Floats:  # noqa: ARG002
        raise TypeError(_NO_COVARIANCE)

    def diagonal(self) -> Floats:
        raise TypeError(_NO_COVARIANCE)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:  # noqa: ARG002
        raise TypeError(_NO_COVARIANCE)

    def precision(self) -> Precision:
        """With room in its pattern for the groups' prior."""
        a, own, count = self._plain.stand_in, self._plain.precision(), self._plain.size
        assert isinstance(a, PedigreeRelationship) and own is not None
        matrix = a.inverse_with_groups()
        matrix.resize(self.size, self.size)
        room = [sparse.csr_array((count, count)), _TRACE * self._groups.prior_precision()]
        matrix = matrix + sparse.block_diag(room, format="csr")
        if not len(own.animals):
            return Precision(matrix, own.log_determinant)
        shares = self._groups.shares.of_animals(own.animals).direct.toarray()
        across = -own.block @ shares
        block = np.block([[own.block, across], [across.T, -shares.T @ across]])
        levels = np.append(own.animals, count + np.arange(self._groups.n_groups))
        return Precision(matrix, own.log_determinant, levels, block)
