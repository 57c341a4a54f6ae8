"""What the solvers ask of a relationship matrix K. Each kind of K is a subclass in its own file."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints, Labels
from genopred.core.errors import InputError
from genopred.core.linalg import dense
from genopred.data.genotypes.coded import CodedGenotypes


@dataclass(frozen=True)
class Precision:
    """K⁻¹: `matrix` (both triangles), plus the dense `block` among `animals`."""

    matrix: sparse.csr_array
    log_determinant: float  # of K
    animals: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    block: Floats = field(default_factory=lambda: np.zeros((0, 0)))


class Relationship(ABC):
    """The covariance structure K of a random effect, over `size` levels.

    The levels are the animals of the evaluation and after them any that only K needs, unless
    `levels` names others. Where `base` is set, PEV and reliability are those of a level's
    difference from the mean with these weights. The variance that follows from the levels `lags`,
    whose priors are vague, counts towards no reliability.

    A new kind needs `times`, `diagonal` and `draw`; with `precision`, the sparse equations can
    take it too. Nothing costly happens before a solver asks for it.
    """

    size: int
    levels: Labels | None = None
    base: Floats | None = None
    lags: Ints = np.zeros(0, np.int64)
    dense_size: int = 0  # the levels among which K⁻¹ is dense
    z: CodedGenotypes | None = None  # where K holds G = ZZ′, which then need not be formed

    @abstractmethod
    def times(self, vectors: Floats, *, rough: int = 0) -> Floats:
        """K · vectors, as a new array of levels by columns.

        A `rough` of 1 allows errors of about 1e-4, and one of 2 about 1e-2.
        """

    @abstractmethod
    def diagonal(self) -> Floats:
        """The diagonal of K, which must not be changed."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Random columns whose covariance is K, less `shift` times the square of `shifted()`."""

    def precision(self) -> Precision | None:
        """The inverse of K, if it can be had."""
        return None

    @property
    def has_precision(self) -> bool:
        """Whether `precision` gives anything, which this tells without its work."""
        return type(self).precision is not Relationship.precision

    @property
    def has_products(self) -> bool:
        """Whether there is a `matrix_free` form."""
        return self.matrix_free is not None

    @property
    def stand_in(self) -> "Relationship | None":
        """A matrix near K with a sparse inverse, for preconditioning; None if there is none."""
        return None

    @property
    def matrix_free(self) -> "Relationship | None":
        """The same K, with products that form no dense matrix; None if there are no such."""
        return self

    @property
    def shift(self) -> float:
        """What tuning added to every element of G. It may be negative, so it cannot be drawn."""
        return 0.0

    def shifted(self) -> Floats:
        """How far each level follows when all genotyped animals rise by one."""
        return np.ones(self.size)

    def typical_variance(self) -> float:
        """Roughly the mean of the diagonal: it scales the starting values."""
        return 1.0

    def genomic_loadings(self, _loadings: Floats, /) -> Floats:
        """The c for which Z′c gives the SNP effects, where the EBVs are K · loadings."""
        raise TypeError("these relationships hold no genotypes")

    def columns(self, levels: Ints) -> tuple[Floats, Ints]:
        """A matrix that holds K's columns for `levels`, and where each stands in it."""
        out = np.empty((self.size, len(levels)))
        for part in parallel.blocks(len(levels), dense.TILE):
            chosen = levels[part]
            unit = np.zeros((self.size, len(chosen)))
            unit[chosen, np.arange(len(chosen))] = 1
            out[:, part] = self.times(unit)
        return out, np.arange(len(levels))

    def lag_loadings(self) -> Floats:
        """Levels by lags: F, for which F·F′ is the part of K that follows from the lags."""
        matrix, where = self.columns(self.lags)
        related = matrix[:, where]
        return related @ np.linalg.cholesky(np.linalg.inv(related[self.lags]))

    def among(self, levels: Ints) -> Floats:
        """K among these levels, as a new array."""
        matrix, where = self.columns(levels)
        return matrix[np.ix_(levels, where)]


class NotACovariance(InputError):
    """A matrix that should hold covariances has a negative eigenvalue."""


def not_a_covariance(name: str) -> NotACovariance:
    """The error for the relationship matrix `name`, with its remedies."""
    return NotACovariance(
        f"{name} has negative eigenvalues, so it is no relationship matrix; "
        "make it again from the genotypes, or blend it with --g-weight. In ssgblup, tuning does "
        "this to a G that is centred on given frequencies: then give --tune none"
    )


def random_signs(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Independent values of ±1. Of all draws with unit variance, they give the quietest traces."""
    return rng.integers(0, 2, shape, np.int8) * 2.0 - 1
