"""How far small fixed levels inflate the variances of a probit, by exact sums over such levels.

A record's score follows its own liability by D, where the fit expects its curvature H, so a small
variance comes out D²/H² times too large. The mean squared score G exceeds H for the same reason,
and REML can see that excess in the records.
"""

import math

import numpy as np

from genopred.core import normal
from genopred.core.arrays import Floats
from genopred.inference.liabilities.truncation import Truncation
from genopred.model.category_spread import level_variance, spread
from genopred.model.liabilities import Liability

_EFFECTS = np.linspace(-12, 12, 481)  # of a level, from the threshold
_LEAST_SPREAD = 0.01  # which those points resolve
_LARGEST_SIZE = 50  # of a level; beyond it the ratio hardly changes
_QUANTILES = np.linspace(0.1, 0.9, 5)  # of the sizes, which stand for them all
_MEAN_STEPS = 30
_OF_LARGE_LEVELS = 1.5  # the ratio's limit at a central threshold
_LARGEST_RATIO = 6.0  # in levels of one or two records the excess vanishes


def _binomial(size: int) -> Floats:
    """The chance of each count of cases among so many records: counts by `_EFFECTS`."""
    cases = np.arange(size + 1)[:, None]
    ways = np.array([[float(math.comb(size, count))] for count in range(size + 1)])
    return ways * normal.below(_EFFECTS) ** cases * normal.below(-_EFFECTS) ** (size - cases)


def _shares(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _normal(mean: float, variance: float) -> Floats:
    return _shares(np.exp(-((_EFFECTS - mean) ** 2) / (2 * variance)))


def score_moments(size: int, threshold: float, true_spread: float, prior: float) -> Floats:
    """D, G and H in levels of `size` binary records, with this spread and this prior variance.

    The `threshold` is in standard deviations of the liability with its levels.
    """
    mean = -threshold * np.sqrt(1 + true_spread)
    true, of_level = _normal(mean, max(true_spread, _LEAST_SPREAD)), _binomial(size)
    chances = of_level @ true
    for _ in range(_MEAN_STEPS):  # the intercept is the mean of the levels' posterior means
        posterior = _shares(of_level * _normal(mean, prior))
        mean = chances @ posterior @ _EFFECTS

    # The first axis is a record without and with a case; the second, the cases in its level.
    codes, effects = np.repeat([0, 1], len(_EFFECTS)), np.tile(_EFFECTS, 2)
    known = Truncation(codes, np.zeros(1), effects, np.ones(len(effects)))
    slopes, curvatures = known.slope.reshape(2, -1), known.curvature.reshape(2, -1)
    score = slopes @ posterior.T
    curvature = (curvatures - slopes**2) @ posterior.T + score**2
    cases = np.arange(size + 1) / size
    shares = np.array([1 - cases, cases])
    response = (slopes * true) @ of_level.T
    summands = [score * response, score**2 * chances, curvature * chances]
    return np.asarray((shares * summands).sum(axis=(1, 2)))


def inflation_ratio(liability: Liability) -> float:
    """(D²/H² − 1) / (G/H − 1), at the most central threshold and the finest class's prior."""
    if not liability.classes:
        return _OF_LARGE_LEVELS
    categories = liability.categories
    finest = max(liability.classes, key=lambda factor: len(factor.levels))
    threshold = np.abs(categories.standard_thresholds).min()
    variances = spread(categories, finest.incidence()), level_variance(categories, finest)
    sizes = np.quantile(
        liability.group_sizes().clip(1, _LARGEST_SIZE),
        _QUANTILES,
        weights=categories.copies,
        method="inverted_cdf",
    )
    response, squares, curvature = sum(
        count * score_moments(int(size), threshold, *variances)
        for size, count in zip(*np.unique(sizes, return_counts=True), strict=True)
    )
    inflation, excess = (response / curvature) ** 2 - 1, squares / curvature - 1
    return float(inflation / excess) if 0 < inflation < _LARGEST_RATIO * excess else _LARGEST_RATIO
