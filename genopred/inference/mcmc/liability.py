"""A categorical trait as the sampler starts it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genopred.core import normal
from genopred.core.arrays import Floats, Ints
from genopred.data.categories import Categories
from genopred.inference.mcmc.priors import Spread
from genopred.inference.mcmc.spread import in_single_precision

# What stands for the records' variance in the priors. It makes that of h² fall gently from 0 to 1.
LIABILITY_SPREAD = Spread(np.array([0.5]), np.ones(1), np.ones((1, 1)))

_STEP = 2.4  # of a threshold's proposals, in standard errors


@dataclass(frozen=True)
class LiabilityStart:
    """The categories of a fit's records, with the thresholds that their frequencies suggest."""

    categories: Categories

    @property
    def codes(self) -> Ints:
        """Each record's category."""
        return self.categories.codes

    @cached_property
    def _cuts(self) -> Floats:
        return in_single_precision(self.categories.standard_thresholds)

    @property
    def thresholds(self) -> Floats:
        """Their first values. The lowest is 0."""
        return self._cuts - self._cuts[0]

    @property
    def steps(self) -> Floats:
        """The SD of each threshold's proposals."""
        counts = self.categories.counts
        density = counts.sum() * np.exp(normal.log_density(self._cuts))
        errors = 1 / (density * np.sqrt(1 / counts[:-1] + 1 / counts[1:]))
        return in_single_precision(_STEP * errors)

    @property
    def first_values(self) -> Floats:
        """A liability for each record, in the middle of its category."""
        bounds = np.concatenate([[-1], self.thresholds, self.thresholds[-1:] + 1])
        return ((bounds[:-1] + bounds[1:]) / 2)[self.codes]
