"""What both methods of deregression return, and the scales that they accept."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from genopred.arrays import Floats, Ints

Accuracy = Literal["reliability", "accuracy", "bif"]

NO_INFORMATION = 1e-5  # of an effective record: less than this is rounding error
MOST_RELIABLE = 0.9999  # a published 1.00 has been rounded, and would have an infinite weight


@dataclass(frozen=True)
class Proofs:
    """A value for each animal of the pedigree. `debv` is NaN where there is no proof."""

    debv: Floats
    parent_average: Floats
    reliability: Floats  # of the animal's own and its descendants' information; 0 if it has none
    weight: Floats

    def columns(self) -> dict[str, Floats]:
        found = {
            "debv": self.debv,
            "debv_with_pa": self.debv + self.parent_average,
            "reliability": self.reliability,
            "weight": self.weight,
        }
        return {name: np.where(np.isnan(self.debv), np.nan, v) for name, v in found.items()}


def as_reliability(values: Floats, kind: Accuracy) -> Floats:
    converted = {"reliability": values, "accuracy": values**2, "bif": 1 - (1 - values) ** 2}
    return np.minimum(converted[kind], MOST_RELIABLE)


def parents_mean(values: Floats, sire: Ints, dam: Ints, unknown: float) -> Floats:
    """The mean of each animal's parents; one that is unknown or NaN counts as `unknown`."""
    padded = np.append(np.where(np.isnan(values), unknown, values), unknown)
    return (padded[sire] + padded[dam]) / 2
