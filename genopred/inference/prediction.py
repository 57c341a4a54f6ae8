"""The estimate, PEV and reliability of any contrast of a term's dimensions, on any base."""

from dataclasses import dataclass

import numpy as np

from genopred.core.arrays import Floats, Ints
from genopred.data.error_blocks import packed_blocks
from genopred.inference.reliability.contrasts import add_to_blocks, added_errors, fixed_groups
from genopred.inference.solvers.solver import each_dimension
from genopred.inference.variances.reml import Point

_NO_VARIANCE = 1e-12  # on the diagonal of K, as for the only animal of a base


@dataclass(frozen=True)
class Prediction:
    """Contrasts of each level's effects, less their mean in the base: levels by contrasts.

    Parent groups count towards the estimate and its PEV, but not towards the variance of which the
    reliability is a share. Errors that were not asked for are NaN.
    """

    estimate: Floats
    pev: Floats
    reliability: Floats
    base_mean: Floats  # for each contrast, what was taken from the estimates
    # On request, of the levels that need errors: the dimensions' error covariances as
    # `packed_blocks`, and the diagonal of K, measured from the base.
    blocks: tuple[Floats, Floats] | None = None


def _estimates(point: Point, term: str, contrasts: Floats) -> Floats:
    estimates = point.system.effects(term, point.projected) @ contrasts
    for column, contrast in enumerate(contrasts.T):
        if groups := fixed_groups(point.model, term, contrast):
            estimates[:, column] += groups.shares @ point.fixed[groups.columns]
    return estimates


def _error_variances(
    point: Point, term: str, contrasts: Floats | None, base: Floats | None, levels: Ints
) -> Floats:
    pev = point.system.error_variances(term, levels, contrasts)
    for column, contrast in enumerate(each_dimension(point.variances[term], contrasts).T):
        for _, half in added_errors(point.system, term, contrast[:, None], base):
            pev[:, column] += 2 * half[levels, 0]
    return pev


def _error_covariances(point: Point, term: str, base: Floats | None, levels: Ints) -> Floats:
    blocks = point.system.error_covariances(term, levels)
    add_to_blocks(blocks, added_errors(point.system, term, np.eye(blocks.shape[1]), base), levels)
    return blocks


def _diagonal(point: Point, term: str, base: Floats | None) -> Floats:
    """That of K, measured from the base. It is best once the errors have been found."""
    own = point.system.relationship_diagonal(term)
    if base is not None:
        shared = point.model.term(term).related(base[:, None])[:, 0]
        own = own - 2 * shared + base @ shared
    if (relationship := point.model.term(term).relationship) and len(relationship.lags):
        loadings = relationship.lag_loadings()
        loadings -= 0 if base is None else base @ loadings
        own = own - np.vecdot(loadings, loadings)
    return np.where(own > _NO_VARIANCE, own, np.nan)


def predict(
    point: Point,
    term: str,
    contrasts: Floats | None = None,
    base: Floats | None = None,
    levels: Ints | None = None,
    *,
    with_blocks: bool = False,
) -> Prediction:
    """Predict contrasts of a term's dimensions, such as a point of a curve or an index.

    `contrasts` is dimensions by contrasts, or one vector; without it, each dimension is one.
    `base` weighs the levels, and sums to 1. `levels` are those that need errors; by default all.
    """
    source = point.model.term(term)
    if contrasts is not None:
        contrasts = np.asarray(contrasts, float).reshape(len(contrasts), -1)
        if len(contrasts) != len(source.dimensions):
            raise ValueError(f"a contrast of {term} needs {len(source.dimensions)} coefficients")
    if base is not None and (base.shape != (source.size,) or not np.isclose(base.sum(), 1)):
        raise ValueError(f"a base needs a weight for each level of {term}, with a sum of 1")
    estimates = _estimates(point, term, each_dimension(source.held, contrasts))
    base_mean = np.zeros(estimates.shape[1]) if base is None else base @ estimates
    pev, reliability = np.full((2, *estimates.shape), np.nan)
    levels = np.arange(source.size) if levels is None else levels
    if not len(levels):
        return Prediction(estimates - base_mean, pev, reliability, base_mean)
    covariance, packed = point.variances[term], None
    columns = each_dimension(covariance, contrasts)
    if with_blocks:
        blocks = _error_covariances(point, term, base, levels)
        errors = np.column_stack([blocks @ contrast @ contrast for contrast in columns.T])
        packed = packed_blocks(blocks, covariance)
        del blocks
    else:
        errors = _error_variances(point, term, contrasts, base, levels)
    own = _diagonal(point, term, base)[levels]
    prior = np.outer(own, (columns * (covariance @ columns)).sum(axis=0))
    pev[levels] = errors = np.maximum(errors, 0)
    reliability[levels] = np.clip(1 - errors / np.where(prior > 0, prior, np.nan), 0, 1)
    kept = None if packed is None else (packed, own)
    return Prediction(estimates - base_mean, pev, reliability, base_mean, kept)
