"""How the errors of an animal's several breeding values go together."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from genopred.core.arrays import Floats, Labels


def merit_name(trait: str, effect: str = "", at: str = "") -> str:
    """What a breeding value is called: `ww`, `ww_maternal` or `milk_at_6:305`."""
    return "_".join(filter(None, [trait, effect, at and f"at_{at}"]))


def _deviations(genetic: Floats) -> Floats:
    return np.sqrt(np.where(genetic.diagonal() > 0, genetic.diagonal(), 1))


def packed_blocks(blocks: Floats, genetic: Floats) -> Floats:
    """Of animals by dimensions by dimensions, a row for each element of the upper triangle.

    They are in genetic standard deviations, so that single precision holds traits in any units.
    """
    deviations = _deviations(genetic)
    first, second = np.triu_indices(len(genetic))
    packed = np.empty((len(first), len(blocks)), np.float32)
    for row, a, b in zip(packed, first, second, strict=True):
        row[:] = blocks[:, a, b] / deviations[a] / deviations[b]
    return packed


@dataclass(frozen=True, eq=False)
class ErrorBlocks:
    """The genetic dimensions of one model. Without reliabilities, it has no animals."""

    names: Labels  # of its breeding values
    contrasts: Floats  # dimensions by `names`
    genetic: Floats  # the covariance matrix of the dimensions
    ids: Labels
    errors: Floats  # as `packed_blocks` gives them
    diagonal: Floats  # each animal's relationship with itself, measured from the fit's base

    @property
    def covariances(self) -> Floats:
        """The genetic covariance matrix of the `names`."""
        return self.contrasts.T @ self.genetic @ self.contrasts

    @property
    def of_estimates(self) -> Floats:
        """The covariance matrix of the animals' EBVs of the `names`, as their errors imply it."""
        errors, deviations = np.zeros(self.genetic.shape), _deviations(self.genetic)
        known = np.isfinite(self.diagonal)
        rows, columns = np.triu_indices(len(errors))
        errors[rows, columns] = errors[columns, rows] = self.errors[:, known].mean(axis=1)
        explained = self.genetic * self.diagonal[known].mean()
        explained -= errors * np.outer(deviations, deviations)
        return self.contrasts.T @ explained @ self.contrasts

    def of_sum(self, weights: Mapping[str, float]) -> tuple[Floats, Floats]:
        """Each animal's PEV and prior variance of a weighted sum of some of the `names`."""
        contrast = self.contrasts @ np.array([weights.get(name, 0.0) for name in self.names])
        pev, scaled = np.zeros(len(self.ids)), contrast * _deviations(self.genetic)
        for a, b, element in zip(*np.triu_indices(len(contrast)), self.errors, strict=True):
            pev += (1 if a == b else 2) * scaled[a] * scaled[b] * element
        return pev.clip(0), contrast @ self.genetic @ contrast * self.diagonal
