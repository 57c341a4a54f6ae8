"""Exact prediction error variances, at a solve for each level."""

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints
from genopred.inference.solvers.iterative.covariance import ROUGH_FROM, Covariance, columns_at_once
from genopred.inference.solvers.solver import Aim

_EXACT = 1e-5  # a tolerance


def _solved_blocks(
    covariance: Covariance,
    term: str,
    levels: Ints,
    contrasts: Floats,
    base: Floats | None,
    tolerance: float,
) -> tuple[Floats, Floats]:
    """As `solved_errors`, with the error covariances of several contrasts."""
    source, shares = covariance.model.term(term), covariance.variances[term] @ contrasts
    prior, own, size = contrasts.T @ shares, np.empty(len(levels)), contrasts.shape[1]
    errors = np.empty((len(levels), size, size))
    # In these units the tolerance is an absolute one, as the solver measures it.
    scales = np.sqrt(len(covariance.model) / np.where(prior.diagonal(), prior.diagonal(), 1))
    for part in parallel.blocks(len(levels), max(1, columns_at_once(covariance.model) // size)):
        differences = np.zeros((source.size, part.stop - part.start))
        differences[levels[part], np.arange(differences.shape[1])] = 1
        if base is not None:
            differences -= base[:, None]
        related = source.related(differences, rough=tolerance >= ROUGH_FROM)
        own[part] = np.einsum("lv,lv->v", differences, related)
        effects = related[:, None, :, None] * (scales * shares)[:, None, :]
        with_records = source.to_observations(effects.reshape(source.size, len(shares), -1))
        del differences, related, effects
        task = f"reliabilities, animals {part.start + 1:,} to {part.stop:,} of {len(levels):,}"
        aim = Aim(tolerance, task, is_quadratic=True)
        solved = covariance.solve(with_records, aim=aim).projected
        shape = len(solved), -1, size
        found = np.einsum("ova,ovb->vab", with_records.reshape(shape), solved.reshape(shape))
        errors[part] = own[part, None, None] * prior - found / np.outer(scales, scales)
        del with_records, solved
    return own, errors


def solved_errors(
    covariance: Covariance,
    term: str,
    levels: Ints,
    contrast: Floats,
    base: Floats | None,
    tolerance: float,
) -> tuple[Floats, Floats]:
    """For the levels' differences from `base`: the diagonal of K, and the PEV of a contrast.

    The second is off by about the square of `tolerance`, as a share of the contrast's variance,
    however many relatives an animal has.
    """
    own, errors = _solved_blocks(covariance, term, levels, contrast[:, None], base, tolerance)
    return own, errors[:, 0, 0]


def exact_error_variances(
    covariance: Covariance, term: str, levels: Ints, contrasts: Floats
) -> tuple[Floats, Floats]:
    """The PEV, levels by contrasts, and the levels' diagonal of K, which comes out on the way."""
    if contrasts.shape[1] > (size := len(contrasts)):  # a solve for each dimension gives them all
        own, blocks = _solved_blocks(covariance, term, levels, np.eye(size), None, _EXACT)
        return ((blocks @ contrasts) * contrasts).sum(axis=1), own
    found = [solved_errors(covariance, term, levels, c, None, _EXACT) for c in contrasts.T]
    diagonals, errors = zip(*found, strict=True)
    return np.column_stack(errors), diagonals[0]
