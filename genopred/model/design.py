"""The fixed-effect design of one trait, reduced to full rank."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from genopred.arrays import Floats, Labels, Mask, labels
from genopred.errors import InputError
from genopred.machine import require_memory
from genopred.model.records import Factor, Records

INTERCEPT = "intercept"
MAX_CROSSED_LEVELS = 16_000  # outside the largest class: their rank is found densely

_DEPENDENT = 1e-9  # a column is redundant when less than this share of it is its own
_REMOTE = 30  # standard deviations between a covariate's mean and zero


@dataclass(frozen=True)
class FixedDesign:
    """`matrix` has a column for each `free` level; the others are constrained to zero."""

    matrix: sparse.csr_array
    effect: Labels
    level: Labels
    free: Mask
    confounded: Mask  # constrained, although not the first level of its class

    def expand(self, by_column: Floats, fill: float = 0.0) -> Floats:
        """A value for every level, from one for each column of `matrix`."""
        by_level = np.full(len(self.free), fill)
        by_level[self.free] = by_column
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


def fixed_design(records: Records) -> FixedDesign:
    """The design of the records of one trait: an intercept, classes, then covariates."""
    count = len(records)
    intercept = Factor(INTERCEPT, np.zeros(count, np.int64), labels([INTERCEPT]))
    factors = [intercept, *records.fixed]
    covariates = np.array([c.values for c in records.covariates], float).reshape(-1, count).T
    names = labels(covariate.name for covariate in records.covariates)
    blocks = [*(factor.incidence() for factor in factors), sparse.csr_array(covariates)]
    matrix = sparse.hstack(blocks, format="csr")

    sizes = [len(factor.levels) for factor in factors]
    owner = np.repeat(np.arange(len(factors) + 1), [*sizes, len(names)])
    is_class = owner < len(factors)
    reference = is_class & (np.diff(owner, prepend=0) > 0)
    largest = int(np.argmax(sizes))
    free = ~reference
    doubtful = free & (owner != largest) & (owner != 0)
    if doubtful.any():
        classes = matrix[:, np.flatnonzero(doubtful & is_class)]
        free[doubtful] = _independent(factors[largest], classes, covariates)
    return FixedDesign(
        matrix=matrix[:, np.flatnonzero(free)].sorted_indices(),
        effect=np.concatenate([np.repeat(labels(f.name for f in factors), sizes), names]),
        level=np.concatenate([*(factor.levels for factor in factors), names]),
        free=free,
        confounded=~free & ~reference,
    )
