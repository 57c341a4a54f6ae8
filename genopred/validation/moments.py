"""Statistics of paired values, with standard errors from leaving out one animal at a time."""

from dataclasses import dataclass, field

import numpy as np

from genopred.arrays import Floats, Ints

_CONSTANT = 1e-13  # a variance below this share of the mean square is rounding error


@dataclass(frozen=True)
class Estimate:
    value: float
    se: float
    # The statistic without each animal in turn, for paired comparisons within one fold.
    leave_one_out: Floats | None = field(default=None, repr=False)


def jackknife_se(leave_one_out: Floats) -> float:
    return float(np.sqrt((len(leave_one_out) - 1) * leave_one_out.var()))


class Moments:
    """Weighted moments. Each is an array: of all animals first, then without each animal."""

    def __init__(self, animals: Ints, weights: Floats, n_fitted: int = 1) -> None:
        _, self._animals = np.unique(animals, return_inverse=True)
        self._weights = weights
        self._total = self._sums(weights)
        # Residuals of `n_fitted` effects vary less than the values that they came from.
        self._inflation = np.sqrt((len(animals) - 1) / max(len(animals) - n_fitted, 1))

    def _sums(self, values: Floats) -> Floats:
        by_animal = np.bincount(self._animals, values)
        return by_animal.sum() - np.concatenate([[0], by_animal])

    def mean(self, values: Floats) -> Floats:
        return self._sums(self._weights * values) / self._total

    def covariance(self, first: Floats, second: Floats) -> Floats:
        first, second = (v - np.average(v, weights=self._weights) for v in (first, second))
        return self.mean(first * second) - self.mean(first) * self.mean(second)

    def variance(self, values: Floats) -> Floats:
        """NaN for a constant, of which no correlation or slope exists."""
        variance = self.covariance(values, values)
        floor = _CONSTANT * max(variance[0], _CONSTANT * np.mean(values**2))
        return np.where(variance > floor, variance, np.nan)

    def correlation(self, first: Floats, second: Floats) -> Floats:
        spread = np.sqrt(self.variance(first) * self.variance(second))
        return np.clip(self.covariance(first, second) / spread, -1, 1)

    def slope(self, response: Floats, prediction: Floats) -> Floats:
        return self.covariance(response, prediction) / self.variance(prediction)

    def intercept(self, response: Floats, prediction: Floats) -> Floats:
        return self.mean(response) - self.slope(response, prediction) * self.mean(prediction)

    def estimates(self, **statistics: Floats) -> dict[str, Estimate]:
        scale = self._inflation
        return {
            name: Estimate(float(values[0]), scale * jackknife_se(values[1:]), scale * values[1:])
            for name, values in statistics.items()
        }
