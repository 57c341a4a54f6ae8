"""How far small fixed levels inflate the variances of a probit, by exact sums over such levels.

A record's score follows its own liability by D, where the fit expects its curvature H, so a small
variance comes out D²/H² times too large. The mean squared score G exceeds H for the same reason,
and REML can see that excess in the records.
"""

import math
from itertools import combinations

import numpy as np

from genopred.core import normal
from genopred.core.arrays import Floats, Ints
from genopred.inference.liabilities.truncation import Truncation
from genopred.model.category_spread import level_variance, spread
from genopred.model.liabilities import Liability

_EFFECTS = np.linspace(-9, 9, 151)  # of a level
_LEAST_SPREAD = 0.01  # which those points resolve
_LARGEST_SIZE = 50  # of a level; beyond it the ratio hardly changes
_QUANTILES = np.linspace(0.1, 0.9, 5)  # of the sizes, which stand for them all
# Only large levels have more outcomes, and there is little inflation left to get wrong.
_MOST_OUTCOMES = 600
_MOST_STEPS, _SETTLED = 30, 1e-5  # of the thresholds
_OF_LARGE_LEVELS = 1.5  # the ratio's limit at one central threshold
_LARGEST_RATIO = 6.0  # in levels of one or two records the excess vanishes


def _outcomes(size: int, n_thresholds: int) -> tuple[Ints, Floats]:
    """All counts that so many records can have in the categories, and the orders of each."""
    places = size + n_thresholds
    bars = np.array(list(combinations(range(places), n_thresholds)))
    counts = np.diff(bars, prepend=-1, append=places) - 1
    factorials = np.cumprod(np.arange(size + 1.0).clip(1))
    return counts, factorials[size] / factorials[counts].prod(axis=1)


def _information(thresholds: Floats) -> float:
    """What a category tells of a standard liability's mean."""
    densities = np.diff(np.exp(normal.log_density(thresholds)), prepend=0, append=0)
    return float((densities**2 / np.diff(normal.below(thresholds), prepend=0, append=1)).sum())


def _telling(thresholds: Floats, size: int) -> Floats:
    """The most telling thresholds, as many as leave a level's outcomes few enough to sum."""
    while math.comb(size + len(thresholds), size) > _MOST_OUTCOMES:
        fewer = (np.delete(thresholds, one) for one in range(len(thresholds)))
        thresholds = max(fewer, key=_information)
    return thresholds


def _weights(logarithms: Floats) -> Floats:
    weights = np.exp(logarithms - logarithms.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def score_moments(size: int, thresholds: Floats, true_spread: float, prior: float) -> Floats:
    """D, G and H in levels of `size` records, with this spread and this prior variance.

    The `thresholds` are in standard deviations of the liability with its levels.
    """
    counts, orders = _outcomes(size, len(thresholds))
    shape = len(thresholds) + 1, len(_EFFECTS)
    codes, effects = np.arange(shape[0]).repeat(shape[1]), np.tile(_EFFECTS, shape[0])

    def at(thresholds: Floats) -> tuple[Truncation, Floats]:
        """Each category at each effect, and the log likelihoods: outcomes by effects."""
        known = Truncation(codes, thresholds, effects, np.ones(len(effects)))
        return known, counts @ known.log_probability.reshape(shape)

    thresholds = thresholds * np.sqrt(1 + true_spread)
    known, likelihoods = at(thresholds)
    true = _weights(-(_EFFECTS**2) / (2 * max(true_spread, _LEAST_SPREAD)))
    joint = orders[:, None] * np.exp(likelihoods) * true
    chances, response = joint.sum(axis=1), known.slope.reshape(shape) @ joint.T
    for _ in range(_MOST_STEPS):  # of EM, to the thresholds that a fit with this prior finds
        known, likelihoods = at(thresholds)
        posterior = _weights(likelihoods - _EFFECTS**2 / (2 * prior))
        expected, before = (counts.T * chances) @ posterior, thresholds
        thresholds = known.better_thresholds(expected.ravel(), means=False)
        thresholds -= chances @ posterior @ _EFFECTS
        if np.abs(thresholds - before).max() < _SETTLED:
            break

    # The first axis is a record's category; the second, the outcome of its level.
    slopes, curvatures = known.slope.reshape(shape), known.curvature.reshape(shape)
    score = slopes @ posterior.T
    curvature = (curvatures - slopes**2) @ posterior.T + score**2
    summands = [score * response, score**2 * chances, curvature * chances]
    return np.asarray((counts.T / size * summands).sum(axis=(1, 2)))


def inflation_ratio(liability: Liability) -> float:
    """(D²/H² − 1) / (G/H − 1), at the finest class's spread and prior."""
    if not liability.classes:
        return _OF_LARGE_LEVELS
    categories = liability.categories
    finest = max(liability.classes, key=lambda factor: len(factor.levels))
    thresholds = categories.standard_thresholds
    variances = spread(categories, finest.incidence()), level_variance(categories, finest)
    sizes = np.quantile(
        liability.group_sizes().clip(1, _LARGEST_SIZE),
        _QUANTILES,
        weights=categories.copies,
        method="inverted_cdf",
    )
    sizes, counts = np.unique(sizes.astype(int), return_counts=True)
    moments = [
        score_moments(size, _telling(thresholds, size), *variances) for size in sizes.tolist()
    ]
    response, squares, curvature = counts @ np.array(moments)
    inflation, excess = (response / curvature) ** 2 - 1, squares / curvature - 1
    # Both are negative where the levels spread more widely than their prior.
    is_within = 0 < inflation * excess < _LARGEST_RATIO * excess**2
    return float(inflation / excess) if is_within else _LARGEST_RATIO
