"""Prediction error variances without an inverse: approximated for all, then set against exact ones.

1. Relatives pass the information of their records through the pedigree.
2. What reaches the genotyped animals from outside weighs a regression on a low-rank factor of G.
3. Other animals gain as far as they would from knowing their genotyped relatives that well.
4. A sample of animals is solved for exactly. A regression on it removes what the first three steps
   miss for many animals alike, above all the error of the population's mean, and measures the rest.
"""

import logging

import numpy as np

from genopred import parallel
from genopred.arrays import Floats, Ints
from genopred.iterative.approximation import approximate
from genopred.iterative.covariance import Covariance, columns_at_once

log = logging.getLogger(__name__)

SAMPLE_SIZE = 96

_EXACT = 1e-5  # a tolerance; the error of a variance is about its square
_USUAL_SAMPLE = SAMPLE_SIZE, 5e-3  # its size and its tolerance
_QUICK_SAMPLE = 64, 2e-2
_QUICK_FROM = 300_000  # levels, from which the sample would be most of the run
_RIDGE = 0.02


def _solved(
    covariance: Covariance, animals: Ints, row: int, base: Floats | None, tolerance: float
) -> tuple[Floats, Floats]:
    """The prior and the error variances of the animals' differences from `base`."""
    term, priors, errors = covariance.model.genetic, [], []
    for part in parallel.blocks(len(animals), columns_at_once(covariance.model)):
        chosen = animals[part]
        contrasts = np.zeros((term.size, len(chosen)))
        contrasts[chosen, np.arange(len(chosen))] = 1
        if base is not None:
            contrasts -= base[:, None]
        related = covariance.kinship.times(contrasts)
        shares = covariance.variances[0][row]
        priors.append(shares[row] * np.einsum("lv,lv->v", contrasts, related))
        with_records = term.to_observations(related[:, None, :] * shares[:, None])
        del contrasts, related
        # In these units the tolerance is an absolute one, as the solver measures it.
        scale = np.sqrt(len(with_records) / shares[row]) if tolerance == _EXACT else 1
        solved = covariance.solve(with_records * scale, tolerance=tolerance).projected / scale
        errors.append(priors[-1] - np.einsum("ov,ov->v", with_records, solved))
    return np.concatenate(priors), np.concatenate(errors)


def exact_error_variances(covariance: Covariance, animals: Ints) -> tuple[Floats, Floats]:
    """Animals by dimensions, and their diagonal of K, which comes out on the way."""
    genetic = covariance.variances[0]
    solved = [_solved(covariance, animals, row, None, _EXACT) for row in range(len(genetic))]
    return np.column_stack([errors for _, errors in solved]), solved[0][0] / genetic[0, 0]


def _spread_sample(features: Floats, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Rows with their sampling weights. Unusual rows steer a regression most, so more are taken."""
    leverage = (np.linalg.qr(features)[0] ** 2).sum(axis=1)
    chances = 1 / len(features) + leverage / leverage.sum()
    order = np.argsort(features[:, 1], kind="stable")
    steps = (np.arange(count) + rng.random()) * chances.sum() / count
    rows = np.unique(
        order[np.searchsorted(np.cumsum(chances[order]), steps).clip(0, len(order) - 1)]
    )
    return rows, 1 / chances[rows]


def _correction(
    features: Floats, rows: Ints, weights: Floats, misses: Floats
) -> tuple[Floats, Floats]:
    """A ridge regression's predictions for all rows, and its leave-one-out errors in the sample."""
    sample = features[rows]
    weighted = sample.T * (weights / weights.mean())
    penalty = _RIDGE * np.diag(np.arange(features.shape[1]) > 0) + 1e-9 * np.eye(features.shape[1])
    solver = np.linalg.solve(weighted @ sample + penalty * len(rows) ** 0.5, weighted)
    hat = sample @ solver
    return features @ (solver @ misses), (misses - hat @ misses) / (1 - hat.diagonal()).clip(1e-3)


def _standardised(columns: list[Floats]) -> Floats:
    features = np.column_stack([np.ones(len(columns[0])), *columns])
    features[:, 1:] -= features[:, 1:].mean(axis=0)
    features[:, 1:] /= np.maximum(features[:, 1:].std(axis=0), 1e-3)
    return features


def _base_offset(covariance: Covariance, row: int, base: Floats) -> Floats:
    """The PEV of each level's difference from the base, less that of the level itself."""
    term = covariance.model.genetic
    contrast = np.zeros((term.size, len(term.dimensions), 1))
    contrast[:, row, 0] = base
    prior = covariance.genetic_times(contrast)
    solved = covariance.solve(term.to_observations(prior), tolerance=1e-5).projected
    shared = (prior - covariance.genetic_times(term.to_levels(solved)))[:, row, 0]
    return base @ shared - 2 * shared


def approximate_error_variances(
    covariance: Covariance, animals: Ints, seed: int
) -> tuple[Floats, dict[str, str | float]]:
    """Animals by dimensions, and an account of the method with its error in the sample."""
    model, kinship, base = covariance.model, covariance.kinship, covariance.model.relationship.base
    recorded = np.bincount(model.genetic.incidence[0].indices, minlength=model.genetic.size)
    towards = np.column_stack([recorded / recorded.sum(), recorded * 0 if base is None else base])
    shared = kinship.times(towards - towards[:, [1]] * [1, 0])
    on_base = towards[:, 1] @ shared
    own = (kinship.diagonal() - 2 * shared[:, 1] + on_base[1]).clip(1e-6)
    kinship_with_records = shared[:, 0] - on_base[0]
    approximation = approximate(model, kinship, covariance.variances)

    rng = np.random.default_rng([seed, 1 << 20])
    out = np.full((model.genetic.size, len(covariance.variances[0])), np.nan)
    animals_proper = animals[animals < approximation.errors.shape[1]]
    is_genotyped = np.isin(animals_proper, kinship.genotyped)
    strata = [s for s in (animals_proper[is_genotyped], animals_proper[~is_genotyped]) if len(s)]
    sample_size, tolerance = _USUAL_SAMPLE if len(out) < _QUICK_FROM else _QUICK_SAMPLE
    checks = np.zeros(out.shape[1])
    for row, variance in enumerate(covariance.variances[0].diagonal()):
        for stratum in strata:
            scale, common = 1 / own[stratum], kinship_with_records[stratum] / own[stratum]
            share = approximation.errors[row, stratum] * scale
            by_pedigree = approximation.by_pedigree[row, stratum] * scale
            features = _standardised([share, by_pedigree, scale, common, common * share, share**2])
            rows, weights = _spread_sample(features, sample_size // len(strata), rng)
            priors, errors = _solved(covariance, stratum[rows], row, base, tolerance)
            misses = errors / priors.clip(1e-6 * variance) - share[rows]
            correction, left_out = _correction(features, rows, weights, misses)
            correction[rows] = misses
            out[stratum, row] = (share + correction).clip(1e-4, 1) * own[stratum] * variance
            checks[row] += np.average(np.abs(left_out), weights=weights) * len(stratum)
        if base is not None:
            out[:, row] -= _base_offset(covariance, row, base)
    error = float(checks.max() / len(animals_proper))
    steps = ["pedigree message passing"] * bool(kinship.pedigree)
    steps += ["regression on a low-rank factor of G"] * bool(kinship.genomic)
    method = f"approximate: {' and '.join(steps)}, calibrated on exact values of a sample"
    log.info(f"reliabilities are {method}; their mean error there is {error:.3f}")
    return out[animals], {"reliability_method": method, "reliability_mean_error": error}
