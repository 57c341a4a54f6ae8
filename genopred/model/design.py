"""The fixed-effect design of one trait, reduced to full rank."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats, Labels, Mask, determines, labels
from genopred.data.records import Covariate, Factor, Records
from genopred.model.covariates import choose_regressions
from genopred.model.least_squares import NormalEquations, fills_in
from genopred.model.rank import redundant_levels
from genopred.model.slopes import Slopes, compact, redundant_columns

INTERCEPT = "intercept"

_REMOTE = 30  # standard deviations between a covariate's mean and zero


@dataclass(frozen=True)
class FixedDesign:
    """The fixed effects of one trait, with full rank.

    `matrix` has a column for each `free` level; the others are constrained to zero.

    A covariate that all but repeats others, as year³ does, stands there as what it adds to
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
        """Each level's standard error; NaN where constrained, or a sum over several columns."""
        by_level = np.full(len(self.free), np.nan)
        by_level[self.free] = by_column
        for multiples in self.reductions.values():
            by_level[multiples != 0] = np.nan
        return by_level

    def centred(self) -> tuple[sparse.csr_array, Floats]:
        """`matrix` less the means of columns such as dates, which would be nearly the intercept.

        Also returns those means, with 0 for the other columns.
        """
        matrix, count = self.matrix.astype(float, copy=False), self.matrix.shape[0]
        mean, square = matrix.sum(axis=0) / count, matrix.multiply(matrix).sum(axis=0) / count
        full = np.bincount(matrix.indices, minlength=len(mean)) == count
        mean *= full & (mean**2 > _REMOTE**2 * (square - mean**2))
        mean[0] = 0
        if mean.any():
            matrix = matrix.copy()
            matrix.data -= mean[matrix.indices]
        return matrix, mean

    @cached_property
    def fills_in(self) -> bool:
        """Whether large classes cross so freely that their equations have no sparse factor."""
        return fills_in(self.matrix.T @ self.matrix)

    def confounded_names(self) -> Labels:
        """The redundant levels and covariates, for a message."""
        pairs = zip(self.effect[self.confounded], self.level[self.confounded], strict=True)
        return labels(effect if effect == level else f"{effect}={level}" for effect, level in pairs)


def _deviations(largest: Factor, crossed: sparse.csr_array, columns: Floats) -> Floats:
    """What least squares on the largest class and the `crossed` levels leaves of `columns`."""
    groups = largest.incidence()
    if not crossed.shape[1]:
        return columns - groups @ (groups.T @ columns / groups.sum(axis=0)[:, None])
    return _left_by(sparse.hstack([groups, crossed], format="csr"), columns)


def _left_by(design: sparse.csr_array, columns: Floats) -> Floats:
    return columns - design @ NormalEquations(design.T @ design).solve(design.T @ columns)


def _largest(factors: Sequence[Factor]) -> int:
    return int(np.argmax([len(factor.levels) for factor in factors]))


def _free_levels(factors: Sequence[Factor]) -> list[Mask]:
    """For each class, the levels that are not constrained. The first class is the intercept."""
    free = [(np.arange(len(f.levels)) > 0) | (f is factors[0]) for f in factors]
    largest = _largest(factors)
    if others := [number for number in range(1, len(factors)) if number != largest]:
        redundant = redundant_levels(factors[largest], [factors[k] for k in others])
        ends = np.cumsum([len(free[k]) for k in others])
        for number, part in zip(others, np.split(redundant, ends[:-1]), strict=True):
            free[number] = ~part
    return free


def _free_by_level(factors: list[Factor], slopes: list[Slopes]) -> tuple[Mask, Mask]:
    """The free columns of classes and slopes, as far as their own levels tell; and those that are
    constrained as a matter of course: a class's first level, or a constant that others hold.
    """
    is_held = [
        bool(s.factor and any(determines(f.codes, s.factor.codes) for f in factors)) for s in slopes
    ]
    # The constants of a set of curves are a class like any other.
    as_classes = {
        number: curves.factor
        for number, curves in enumerate(slopes)
        if curves.factor and not is_held[number] and curves.spans_constant
    }
    free = _free_levels([*factors, *as_classes.values()])
    own_constants = dict(zip(as_classes, free[len(factors) :], strict=True))
    free = free[: len(factors)]
    reference = [np.arange(len(factor.levels)) == 0 for factor in factors]
    for number, curves in enumerate(slopes):
        has_constant = np.full(len(curves.levels), is_held[number])
        if number in own_constants:
            has_constant = ~own_constants[number]
        free.append(curves.independent(has_constant).ravel())
        alone = curves.independent(np.zeros_like(has_constant)).ravel()
        reference.append(alone & ~free[-1] & curves.spans_constant)
    return np.concatenate(free), np.concatenate(reference)


def fixed_design(records: Records, shares: Sequence[Covariate] = ()) -> FixedDesign:
    """The design of the records of one trait: an intercept, classes, slopes by level, covariates,
    then `shares`. These are covariates whose columns are never reduced.
    """
    count = len(records)
    intercept = Factor(INTERCEPT, np.zeros(count, np.int64), labels([INTERCEPT]))
    factors = [intercept, *records.fixed]
    slopes = [covariate for covariate in records.covariates if isinstance(covariate, Slopes)]
    plain = [covariate for covariate in records.covariates if not isinstance(covariate, Slopes)]
    effects = [(factor.name, factor.levels) for factor in factors]
    effects += [(name, curves.levels) for curves in slopes for name in curves.names]
    owner = np.repeat(np.arange(len(effects)), [len(levels) for _, levels in effects])
    classes = (compact(factor.incidence()) for factor in factors)
    matrix = sparse.hstack([*classes, *map(Slopes.matrix, slopes)], format="csr")

    free, reference = _free_by_level(factors, slopes)
    if slopes:
        matrix = matrix[:, np.flatnonzero(free)]
        if (redundant := redundant_columns(matrix, owner[free] >= len(factors))).any():
            matrix, free[free] = matrix[:, np.flatnonzero(~redundant)], ~redundant
        within = partial(_left_by, matrix)
    else:
        largest = _largest(factors)
        crossed = matrix[:, np.flatnonzero(free & (owner > 0) & (owner != largest))]
        within = partial(_deviations, factors[largest], crossed)
        matrix = matrix[:, np.flatnonzero(free)]

    names, reductions = labels(covariate.name for covariate in (*plain, *shares)), {}
    if len(names):
        covariates = np.array([covariate.values for covariate in (*plain, *shares)], float).T
        chosen = choose_regressions(covariates, len(plain), within)
        for column, taken in chosen.reductions.items():
            reductions[len(owner) + column] = np.insert(taken, 1, np.zeros(len(owner) - 1))
        kept = sparse.csr_array(chosen.columns[:, chosen.free])
        matrix = sparse.hstack([matrix, kept], format="csr")
        free, reference = np.append(free, chosen.free), np.pad(reference, (0, len(names)))
    matrix.sort_indices()
    return FixedDesign(
        matrix=matrix,
        effect=np.concatenate([labels(name for name, _ in effects)[owner], names]),
        level=np.concatenate([*(levels for _, levels in effects), names]),
        free=free,
        confounded=~free & ~reference,
        reductions=reductions,
    )
