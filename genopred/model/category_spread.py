"""How much of a liability's variance lies in its fixed effects, and the prior that follows."""

from scipy import sparse

from genopred.data.categories import Categories
from genopred.data.records import Factor
from genopred.model.least_squares import NormalEquations

# The prior variance of a fixed level, in units of the liability's variance within the levels.
VAGUE_VARIANCE = 4.0

MANY_LEVELS = 30
# The records in a level at which the prior exceeds the spread by a variance of 1. REML makes up
# for most of what a wide prior does to the variances, and a sampler cannot.
_UNIT_SIZE, _UNIT_SIZE_SAMPLED = 4, 15


def spread(categories: Categories, design: sparse.csr_array) -> float:
    """The variance that fixed effects give a liability, over its variance about them.

    It comes from least squares on the scores. The `design` has full rank and spans the mean.
    """
    copies, total = categories.copies, int(categories.copies.sum())
    deviations = categories.codes - copies @ categories.codes / total
    weighted = sparse.diags_array(copies * 1.0) @ design
    sums, squares = weighted.T @ deviations, copies @ deviations**2
    left = squares - sums @ NormalEquations(design.T @ weighted).solve(sums)
    share = categories.liability_share(
        squares / (total - 1) - left / max(total - design.shape[1], 1)
    )
    return share / (1 - share)


def level_variance(categories: Categories, factor: Factor, *, sampled: bool = False) -> float:
    """The prior variance of the levels of one fixed class.

    Among many small levels, a prior much wider than their true spread biases the heritability.
    There it comes down towards the spread that the records show.
    """
    unit = _UNIT_SIZE_SAMPLED if sampled else _UNIT_SIZE
    by_size = (categories.copies.sum() / len(factor.levels) / unit) ** 2
    if len(factor.levels) < MANY_LEVELS or by_size >= VAGUE_VARIANCE:
        return VAGUE_VARIANCE
    return float(min(VAGUE_VARIANCE, by_size + spread(categories, factor.incidence())))
