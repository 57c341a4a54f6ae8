"""Random terms: effects with the covariance Σ ⊗ K, and the observations on which they act."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats, Labels, Mask
from genopred.core.errors import InputError
from genopred.relationships.relationship import Relationship, random_signs

Variances = dict[str, Floats]  # each covariance matrix of a model, by name


def covariance_inverse(covariance: Floats) -> Floats:
    """The inverse of a covariance matrix, or of each in a stack.

    It goes through the Cholesky factor: near the boundary, a general inverse loses the likelihood.
    """
    half = np.linalg.inv(np.linalg.cholesky(covariance))
    return half.mT @ half


def uncorrelated(size: int) -> Floats:
    """The pattern in which the variances are free and the covariances zero."""
    return np.where(np.eye(size, dtype=bool), np.nan, 0.0)


class Dimension(NamedTuple):
    """A row of a covariance matrix: an effect on one trait, or one coefficient of its curve."""

    effect: str
    trait: str
    coefficient: str = ""

    @property
    def component(self) -> str:
        """Its name in the table of variances."""
        return f"{self.effect}[{self.coefficient}]" if self.coefficient else self.effect


class Source(ABC):
    """A source of variance, Z·(Σ ⊗ K)·Z′: a random term, or one class of the residual.

    Its effects are arrays of levels by dimensions (by vectors). `pattern` has an element for each
    of Σ: NaN where that is free, and else the value, such as zero, at which it is held.
    """

    name: str
    dimensions: list[Dimension]
    pattern: Floats | None
    undetermined: frozenset[str] = frozenset()

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of levels."""

    @abstractmethod
    def to_levels(self, by_observation: Floats) -> Floats:
        """Z′ · by_observation"""

    @abstractmethod
    def to_observations(self, effects: Floats) -> Floats:
        """Z · effects"""

    @abstractmethod
    def of_dimension(self, row: int, effects: Floats) -> Floats:
        """What the levels' effects in one dimension add to the observations."""

    @abstractmethod
    def linked(self) -> Mask:
        """The pairs of dimensions on whose covariance any observations bear."""

    def related(self, effects: Floats, *, rough: int = 0) -> Floats:  # noqa: ARG002
        """(I ⊗ K) · effects. A rough product may use single precision."""
        return effects

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """`count` sets of effects with the covariance I ⊗ K."""
        return random_signs(rng, (self.size, len(self.dimensions), count))

    def covariance_times(self, covariance: Floats, effects: Floats, *, rough: int = 0) -> Floats:
        """(Σ ⊗ K) · effects, for levels by dimensions by vectors."""
        if covariance.size > 1 and effects.shape[2] <= 2:  # one product, not one for each level
            flat = effects.reshape(len(effects), -1) @ np.kron(covariance, np.eye(effects.shape[2]))
            return self.related(flat.reshape(effects.shape), rough=rough)
        if covariance.size > 1:
            return self.related(covariance @ effects, rough=rough)
        related = self.related(effects, rough=rough)
        is_new = not np.may_share_memory(related, effects)
        return np.multiply(related, covariance, out=related if is_new else None)

    def quadratics(self, by_observation: Floats, *, rough: int = 0) -> Floats:
        """v′·Z_a·K·Z_b′·v for each column v: columns by dimensions by dimensions."""
        levels = self.to_levels(by_observation)
        products = np.einsum("lav,lbv->vab", levels, self.related(levels, rough=rough))
        return (products + products.mT) / 2

    @cached_property
    def free(self) -> Mask:
        """The elements of Σ that are estimated or given. The others are those of `held`."""
        free = self.linked() | np.eye(len(self.dimensions), dtype=bool)
        return free if self.pattern is None else free & np.isnan(self.pattern)

    @cached_property
    def held(self) -> Floats:
        """Σ with zeros for its free elements."""
        if self.pattern is None:
            return np.zeros((len(self.dimensions),) * 2)
        return np.nan_to_num(self.pattern)

    def _check_pattern(self) -> None:
        if self.pattern is None:
            return
        is_square = self.pattern.shape == (len(self.dimensions),) * 2
        if not (is_square and np.array_equal(self.pattern, self.pattern.T, equal_nan=True)):
            raise InputError(
                f"the pattern of {self.name} must be a symmetric matrix with a row for each of "
                f"its {len(self.dimensions)} dimensions"
            )
        if (self.pattern.diagonal() <= 0).any():
            raise InputError(
                f"a variance of {self.name} is held at 0 or below; leave that effect out instead"
            )


@dataclass(frozen=True)
class Term(Source):
    """Random effects whose levels have the `relationship` K, or without one are independent.

    `incidence` has a matrix for each dimension, observations by levels. A row may hold any number
    of elements, with any values, but only in the observations of the dimension's trait.
    """

    name: str
    dimensions: list[Dimension]
    incidence: list[sparse.csr_array]
    relationship: Relationship | None = None
    levels: Labels | None = None  # their names, unless they are the animals
    pattern: Floats | None = None
    # Traits in which it is one with the residual, and is fitted only for its covariances.
    undetermined: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        self._check_pattern()

    @property
    def size(self) -> int:
        return int(self.incidence[0].shape[1])

    @property
    def n_equations(self) -> int:
        """Its share of Henderson's equations."""
        return self.size * len(self.dimensions)

    @property
    def dense_size(self) -> int:
        """The levels among which K⁻¹ is dense."""
        return self.relationship.dense_size if self.relationship else 0

    @cached_property
    def is_indicator(self) -> bool:
        """Whether each dimension adds to an observation the plain effect of at most one level."""
        return all(
            (part.data == 1).all() and np.diff(part.indptr).max(initial=0) <= 1
            for part in self.incidence
        )

    @property
    def is_by_trait(self) -> bool:
        """Whether no observation takes more than one of its effects, and that one plain."""
        traits = {dimension.trait for dimension in self.dimensions}
        return len(traits) == len(self.dimensions) and self.is_indicator

    @cached_property
    def _whole_incidence(self) -> sparse.csr_array | sparse.csc_array:
        """Z, with the columns of each level side by side.

        Stored by columns, it passes over the effects once, and not once for each trait.
        """
        if len(self.incidence) == 1:
            return self.incidence[0]
        whole = sparse.hstack([part.tocsc() for part in self.incidence], format="csc")
        whole.indices, whole.indptr = whole.indices.astype(np.int32), whole.indptr.astype(np.int32)
        return whole[:, np.arange(self.n_equations).reshape(-1, self.size).T.ravel()]

    def to_levels(self, by_observation: Floats) -> Floats:
        flat = self._whole_incidence.T @ by_observation
        return flat.reshape(self.size, len(self.dimensions), *by_observation.shape[1:])

    def to_observations(self, effects: Floats) -> Floats:
        return self._whole_incidence @ effects.reshape(self.n_equations, *effects.shape[2:])

    def of_dimension(self, row: int, effects: Floats) -> Floats:
        return self.incidence[row] @ effects

    def linked(self) -> Mask:
        if self.relationship is not None:
            return np.ones((len(self.dimensions),) * 2, bool)
        used = np.array([np.bincount(z.indices, minlength=self.size) > 0 for z in self.incidence])
        return used @ used.T

    def related(self, effects: Floats, *, rough: int = 0) -> Floats:
        if self.relationship is None:
            return effects
        flat = effects.reshape(self.size, -1)
        return self.relationship.times(flat, rough=rough).reshape(effects.shape)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        if self.relationship is None:
            return super().draw(rng, count)
        flat = self.relationship.draw(rng, len(self.dimensions) * count)
        return flat.reshape(self.size, len(self.dimensions), count)

    def diagonal(self) -> Floats:
        """The diagonal of K."""
        return self.relationship.diagonal() if self.relationship else np.ones(self.size)
