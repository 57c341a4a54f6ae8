"""Variance components as a vector of named parameters, and from values that are given."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from genopred.core.arrays import Floats, Mask
from genopred.core.errors import InputError, some
from genopred.model.model import GENETIC, GROUP_EFFECTS, MATERNAL, Model
from genopred.model.terms import Dimension, Source, Variances

DIRECT_MATERNAL = f"{GENETIC}_{MATERNAL}"  # trait1 is the direct effect's, trait2 the maternal's

# A variance that is held at 0 keeps its equations, so that every result keeps its shape.
ZERO_VARIANCE = 1e-20

_LEAST_RESIDUAL = 1e-10  # beside the other variances; rounding then reaches 1e-5 of an EBV

Key = tuple[str, str, str]  # component, trait1, trait2


def element_key(dimensions: Sequence[Dimension], row: int, column: int) -> Key:
    """An element's name. Two components are joined by `_`, in the order of their first rows."""
    first, second = dimensions[row], dimensions[column]
    if first.component == second.component:
        return first.component, first.trait, second.trait
    order = [dimension.component for dimension in dimensions]
    if order.index(second.component) < order.index(first.component):
        first, second = second, first
    return f"{first.component}_{second.component}", first.trait, second.trait


class Element(NamedTuple):
    """An element of a covariance matrix, on or above its diagonal."""

    source: Source
    row: int
    column: int

    @property
    def is_free(self) -> bool:
        """Whether it is estimated or given, as against held by the model."""
        return bool(self.source.free[self.row, self.column])

    @property
    def is_across(self) -> bool:
        """Whether it links two different components."""
        dimensions = self.source.dimensions
        return dimensions[self.row].component != dimensions[self.column].component

    @property
    def key(self) -> Key:
        """Its name in the table of variances."""
        return element_key(self.source.dimensions, self.row, self.column)

    @property
    def spellings(self) -> list[Key]:
        """Its names in a user's table, where a component may have its traits in either order."""
        component, first, second = self.key
        return [self.key] if self.is_across else [self.key, (component, second, first)]

    def of(self, variances: Variances) -> float:
        """Its value."""
        return float(variances[self.source.name][self.row, self.column])

    def describe(self) -> str:
        """Its name in words, for a message."""
        component, first, second = self.key
        if self.row == self.column:
            return f"{component} variance of {first}"
        return f"{component} covariance of {first}" + f" and {second}" * (first != second)


def _is_listed(source: Source) -> Mask:
    if source.pattern is None:
        return source.free
    return source.free | (source.held != 0) | source.linked()


def elements_of(model: Model) -> list[Element]:
    """The elements of all covariance matrices, but for zeros on which no records bear."""
    return [
        Element(source, int(row), int(column))
        for source in model.covariances
        for row, column in np.argwhere(np.triu(_is_listed(source)))
    ]


class VarianceParameters:
    """The free elements of a model's covariance matrices, as one vector."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.elements = [element for element in elements_of(model) if element.is_free]
        self.keys = [element.key for element in self.elements]
        if len(set(self.keys)) < len(self.keys):
            name = next(key[0] for key in self.keys if self.keys.count(key) > 1)
            raise InputError(f"the model has two variance components named {name}; rename one")
        self.undetermined = np.array(
            [element.source.undetermined >= set(element.key[1:]) for element in self.elements]
        )

    def __len__(self) -> int:
        return len(self.elements)

    def vector(self, variances: Variances) -> Floats:
        """The free elements of these matrices."""
        return np.array([element.of(variances) for element in self.elements])

    def slopes(self, traces: Variances) -> Floats:
        """tr(P·∂V) for each parameter, from `System.traces`: a covariance stands in V twice."""
        return self.vector(traces) * [1 if row == column else 2 for _, row, column in self.elements]

    def directions(self, vector: Floats) -> Variances:
        """The matrices with these free elements, and zeros for the others."""
        matrices = {source.name: np.zeros(source.held.shape) for source in self.model.covariances}
        for (source, row, column), value in zip(self.elements, vector, strict=True):
            matrices[source.name][row, column] = matrices[source.name][column, row] = value
        return dict(matrices)

    def matrices(self, vector: Floats) -> Variances:
        """The matrices with these free elements, and the others as the model holds them."""
        free = self.directions(vector)
        return {source.name: free[source.name] + source.held for source in self.model.covariances}


def is_definite(covariance: Floats) -> bool:
    """Whether a covariance matrix is positive definite by more than rounding, in any units."""
    if (covariance.diagonal() <= 0).any():
        return False
    scale = covariance.diagonal() ** -0.5
    return bool(np.linalg.eigvalsh(covariance * np.outer(scale, scale))[0] > 1e-10)


def is_near(variances: Variances, others: Variances, share: float) -> bool:
    """Whether every contrast has the variance that the `others` give it, within this share."""
    changes = ((share * others[name], matrix - others[name]) for name, matrix in variances.items())
    return all(is_definite(room - by) and is_definite(room + by) for room, by in changes)


def _refuse_vanishing_residuals(model: Model, variances: Variances, origin: str) -> None:
    residuals, largest = model.residual.diagonal(variances), np.zeros(len(model.traits))
    for term in model.terms:
        np.maximum.at(largest, model.traits_of(term), variances[term.name].diagonal())
    for number, trait in enumerate(model.traits):
        least = residuals[model.trait == number].min()
        if least < _LEAST_RESIDUAL * largest[number]:
            raise InputError(
                f"{origin}: the residual variance of {trait} over its largest weight is {least:g}, "
                f"too small beside {largest[number]:g} to solve accurately; raise it, or cap the "
                "weights"
            )


def given_value(element: Element, given: Mapping[Key, float], origin: str) -> float | None:
    """An element's value among named ones, if it is there."""
    found = {given[spelling] for spelling in element.spellings if spelling in given}
    if len(found) > 1:
        raise InputError(f"{origin}: the {element.describe()} has two values; keep one")
    return found.pop() if found else None


def given_variances(model: Model, given: Mapping[Key, float], origin: str) -> Variances:
    """The model's matrices from named values. Covariances may name their traits in either order.

    `origin` says in a message where the values came from.
    """
    values = []
    for element in elements_of(model):
        value = given_value(element, given, origin)
        held = element.source.held[element.row, element.column]
        if element.is_free and value is None:
            present = [name for name, *traits in given if tuple(traits) == element.key[1:]]
            present = [name for name in present if not name.endswith("correlation")]
            others = f", only {some(present, 20)}" if present else ""
            raise InputError(
                f"{origin}: the {element.describe()} is not given{others}. --variances takes a "
                "table with the columns component, trait1, trait2 and estimate; add the row "
                f"'{' '.join(element.key)} VALUE', or give no variances to estimate them all"
            )
        if element.is_free:
            values.append(value)
        elif value is not None and not np.isclose(value, held, rtol=1e-5, atol=ZERO_VARIANCE):
            raise InputError(
                f"{origin}: the {element.describe()} is {value:g}, but the model holds it at "
                f"{held:g}"
            )
    variances = VarianceParameters(model).matrices(np.array(values))
    for name, covariance in variances.items():
        if not is_definite(covariance):
            raise InputError(
                f"{origin}: the {name} covariance matrix of {', '.join(model.traits)} is not "
                "positive definite; variances must be above 0 and correlations between -1 and 1"
            )
    _refuse_vanishing_residuals(model, variances, origin)
    return variances


def given_group_variances(given: Mapping[Key, float], origin: str) -> dict[tuple[str, str], float]:
    """The variances of random groups among named values, by genetic component and trait."""
    found = {}
    for (name, first, second), value in given.items():
        if not name.endswith(GROUP_EFFECTS[GENETIC]) or first != second:
            continue
        if value <= 0:
            raise InputError(
                f"{origin}: the {name} variance of {first} must be above 0; leave it out to "
                "have it estimated, or give --no-groups"
            )
        component = name.removesuffix(GROUP_EFFECTS[GENETIC]).removesuffix("_")
        found[component or GENETIC, first] = value
    return found
