"""The fixed-effect design of one trait, reduced to full rank."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from genopred.arrays import Floats, Labels, Mask, labels
from genopred.errors import InputError
from genopred.machine import require_memory
from genopred.model.records import Covariate, Factor, Records

INTERCEPT = "intercept"
MAX_CROSSED_LEVELS = 16_000  # outside the largest class: their rank is found densely

_DEPENDENT = 1e-9  # a column is redundant when less than this share of it is its own
_REMOTE = 30  # standard deviations between a covariate's mean and zero
_PRECISION = 1e-11  # of a covariate: a smaller part of its own may be the error of arithmetic
_FAR_COARSER = 300  # times a covariate's last digit


@dataclass(frozen=True)
class FixedDesign:
    """`matrix` has a column for each `free` level; the others are constrained to zero.

    A covariate that all but repeats earlier ones, as year³ does, stands there as what it adds to
    them. `reductions` gives its level, and the multiples of each level that were taken from it.
    """

    matrix: sparse.csr_array
    effect: Labels
    level: Labels
    free: Mask
    confounded: Mask  # constrained, although not the first level of its class
    reductions: dict[int, Floats]

    def estimates(self, by_column: Floats) -> Floats:
        """The effect of every level, from those of the columns of `matrix`."""
        by_level = np.zeros(len(self.free))
        by_level[self.free] = by_column
        for level, multiples in reversed(self.reductions.items()):
            by_level -= by_level[level] * multiples
        return by_level

    def errors(self, by_column: Floats) -> Floats:
        """Their standard errors; NaN where constrained, or a sum over several columns."""
        by_level = np.full(len(self.free), np.nan)
        by_level[self.free] = by_column
        for multiples in self.reductions.values():
            by_level[multiples != 0] = np.nan
        return by_level

    def centred(self) -> tuple[sparse.csr_array, Floats]:
        """`matrix` less the means of columns such as dates, which would be nearly the intercept.

        Also returns those means, with 0 for the other columns.
        """
        matrix, count = self.matrix.astype(float), self.matrix.shape[0]
        mean, square = matrix.sum(axis=0) / count, matrix.multiply(matrix).sum(axis=0) / count
        full = np.bincount(matrix.indices, minlength=len(mean)) == count
        mean *= full & (mean**2 > _REMOTE**2 * (square - mean**2))
        mean[0] = 0
        matrix.data -= mean[matrix.indices]
        return matrix, mean

    def confounded_names(self) -> Labels:
        pairs = zip(self.effect[self.confounded], self.level[self.confounded], strict=True)
        return labels(effect if effect == level else f"{effect}={level}" for effect, level in pairs)


def _pivots(gram: Floats) -> tuple[Mask, Floats, list[int]]:
    """The independent columns of a scaled Gram matrix, their Cholesky factor and its order."""
    from scipy.linalg import lapack  # most designs never need it

    factor, order, rank, _ = lapack.dpstrf(gram, tol=_DEPENDENT, lower=True)
    chosen = order[:rank] - 1
    return np.isin(np.arange(len(gram)), chosen), np.tril(factor[:rank, :rank]), list(chosen)


def _independent(largest: Factor, classes: sparse.csr_array, covariates: Floats) -> Mask:
    """Which further columns add to the largest class: other levels first, then covariates."""
    groups = largest.incidence()
    averaging = sparse.diags_array(1 / groups.sum(axis=0)) @ groups.T
    counts = classes.sum(axis=0)
    within = classes.T @ classes - (groups.T @ classes).T @ (averaging @ classes)
    free = within.diagonal() > _DEPENDENT * counts  # levels that contain whole groups go at once
    if free.sum() > MAX_CROSSED_LEVELS:
        raise InputError(
            f"the fixed classes other than {largest.name} have {free.sum():,} levels; the limit is "
            f"{MAX_CROSSED_LEVELS:,}. Combine two as in --fixed herd:year, or make one --random"
        )
    require_memory(24 * int(free.sum()) ** 2, "finding the rank of the fixed effects")

    centred = covariates - covariates.mean(axis=0)
    varying = np.abs(centred).max(axis=0) > 1e-12 * np.abs(covariates).max(axis=0)
    scaled = centred * varying / np.where(varying, np.linalg.norm(centred, axis=0), 1)
    deviations = scaled - groups @ (averaging @ scaled)
    remainder = deviations.T @ deviations
    if free.any() and (free.sum() > 1 or len(remainder)):
        from scipy.linalg import solve_triangular

        candidates, scale = np.flatnonzero(free), counts[free] ** -0.5
        gram = within.tocsr()[candidates][:, candidates].toarray() * np.outer(scale, scale)
        free[candidates], factor, order = _pivots(gram)
        shared = (classes.T @ deviations)[candidates] * scale[:, None]
        explained = solve_triangular(factor, shared[order], lower=True)
        remainder -= explained.T @ explained

    own = np.zeros(len(remainder), bool)
    for column in range(len(remainder)):
        if (pivot := remainder[column, column]) > _DEPENDENT:
            own[column] = True
            remainder -= np.outer(remainder[column], remainder[column]) / pivot
    return np.concatenate([free, own])


def _last_digit(values: Floats) -> float:
    """The unit of the last decimal with which most of the values were saved."""
    some = np.unique(values[:: 1 + len(values) // 1000])
    unit = np.zeros(len(some))
    for decimals in range(12, -1, -1):
        unit[np.round(some, decimals) == some] = 10.0**-decimals
    return float(np.quantile(unit, 0.75, method="lower"))


def _rounding(values: Floats, earlier: Floats, slopes: Floats) -> float:
    """A bound on the spread that rounding leaves in `values` − `earlier`·`slopes`.

    The errors of all terms add up, as in breed shares that sum to one. Far coarser terms, such as
    the year beside its cube, are taken as exact.
    """
    own = _last_digit(values)
    others = np.abs(slopes) * [_last_digit(column) for column in earlier.T]
    return float(np.linalg.norm([own, *others[others <= _FAR_COARSER * own]])) / 2


def _small_own_part(values: Floats, earlier: Floats) -> tuple[Floats, Floats] | None:
    """A covariate's residual on an intercept and `earlier` ones, and their coefficients.

    None unless it is too small for cross-products to show, and yet more than rounding.
    """
    means, centred = earlier.mean(axis=0), values - values.mean()
    spreads = earlier.std(axis=0)
    slopes = np.linalg.lstsq((earlier - means) / spreads, centred)[0] / spreads
    own = centred - (earlier - means) @ slopes
    rounding = max(_rounding(values, earlier, slopes), _PRECISION * np.abs(values).max())
    if not rounding < own.std() < 1e-3 * centred.std():
        return None
    return own - own.mean(), np.append(values.mean() + own.mean() - means @ slopes, slopes)


def fixed_design(records: Records, shares: Sequence[Covariate] = ()) -> FixedDesign:
    """The design of the records of one trait: an intercept, classes, covariates, then `shares`.

    These are covariates whose columns are never reduced.
    """
    count, regressions = len(records), [*records.covariates, *shares]
    intercept = Factor(INTERCEPT, np.zeros(count, np.int64), labels([INTERCEPT]))
    factors = [intercept, *records.fixed]
    covariates = np.array([c.values for c in regressions], float).reshape(-1, count).T
    names = labels(covariate.name for covariate in regressions)
    classes = sparse.hstack([factor.incidence() for factor in factors], format="csr")

    sizes, n_levels = [len(factor.levels) for factor in factors], classes.shape[1]
    owner = np.repeat(np.arange(len(factors) + 1), [*sizes, len(names)])
    reference = (owner < len(factors)) & (np.diff(owner, prepend=0) > 0)
    largest = int(np.argmax(sizes))
    free = ~reference
    doubtful = free & (owner != largest) & (owner != 0)
    crossed = classes[:, np.flatnonzero(doubtful[:n_levels])]
    if doubtful.any():
        free[doubtful] = _independent(factors[largest], crossed, covariates)
    reductions = {}
    for column in range(1, len(records.covariates)):
        level, earlier = n_levels + column, np.flatnonzero(free[n_levels:][:column])
        if free[level] or not len(earlier):
            continue
        if found := _small_own_part(covariates[:, column], covariates[:, earlier]):
            covariates[:, column], reductions[level] = found[0], np.zeros(len(free))
            reductions[level][np.append(0, n_levels + earlier)] = found[1]
            free[doubtful] = _independent(factors[largest], crossed, covariates)
    matrix = sparse.hstack([classes, sparse.csr_array(covariates)], format="csr")
    return FixedDesign(
        matrix=matrix[:, np.flatnonzero(free)].sorted_indices(),
        effect=np.concatenate([np.repeat(labels(f.name for f in factors), sizes), names]),
        level=np.concatenate([*(factor.levels for factor in factors), names]),
        free=free,
        confounded=~free & ~reference,
        reductions={level: multiples for level, multiples in reductions.items() if free[level]},
    )
