"""What blends, single steps and approximate reliabilities ask of a G, whatever it is made from."""

from abc import abstractmethod

import numpy as np

from genopred.core.arrays import Floats
from genopred.relationships.blend import Means
from genopred.relationships.low_rank import EXPLAINED, LowRank
from genopred.relationships.relationship import Relationship


class Genomic(Relationship):
    """A relationship in which every level is related to every other. It may be singular."""

    cost: float  # of one product, in multiplications of packed genotypes
    centre: Floats | None = None  # the weights that `about` was given

    @abstractmethod
    def about(self, weights: Floats) -> "Genomic":
        """(I − 1w′)·G·(I − w1′): the G of the levels' differences from their weighted mean."""

    @abstractmethod
    def form(self) -> Floats:
        """G as a dense array, which the caller may overwrite."""

    @abstractmethod
    def means(self) -> Means:
        """The mean diagonal and off-diagonal of G."""

    @abstractmethod
    def factor(self, most_rank: int, explained: float = EXPLAINED) -> LowRank:
        """A factor of G. One that is made from genotypes ends at this rank or share of variance."""

    def typical_variance(self) -> float:
        return float(self.diagonal().mean())

    def centred_diagonal(self) -> Floats:
        """The variance of each level's difference from the mean of all."""
        means = self.times(np.full((self.size, 1), 1 / self.size))[:, 0]
        return self.diagonal() - 2 * means + means.mean()
