"""Prediction error variances without an inverse: exact at a solve for each animal, or approximate.

The approximation is set against a sample of exact values. That removes what it misses for many
animals alike, above all the error of the population's mean, and measures the rest.
"""

import logging
from typing import NamedTuple

import numpy as np

from genopred import parallel
from genopred.arrays import Floats, Ints
from genopred.iterative.approximation import approximate
from genopred.iterative.calibration import Calibration
from genopred.iterative.covariance import ROUGH_FROM, Covariance, columns_at_once
from genopred.mixed.model import Model

log = logging.getLogger(__name__)

_EXACT = 1e-5  # a tolerance; the error of a variance is about its square
_MANY_LEVELS, _MANY_GENOTYPED = 300_000, 30_000  # from which the sample is most of the run


class Sample(NamedTuple):
    size: int
    tolerance: float


def sample_for(model: Model) -> Sample:
    """The regression has little to learn, so a smaller sample costs it little accuracy."""
    is_large = (
        model.genetic.size >= _MANY_LEVELS or model.relationship.dense_size >= _MANY_GENOTYPED
    )
    return Sample(32, 4e-2) if is_large else Sample(96, 5e-3)


def _solved(
    covariance: Covariance, animals: Ints, row: int, base: Floats | None, tolerance: float
) -> tuple[Floats, Floats]:
    """The prior and the error variances of the animals' differences from `base`."""
    term, shares, priors, errors = covariance.model.genetic, covariance.variances[0][row], [], []
    # In these units the tolerance is an absolute one, as the solver measures it.
    scale = np.sqrt(len(covariance.model) / shares[row]) if tolerance == _EXACT else 1
    for part in parallel.blocks(len(animals), columns_at_once(covariance.model)):
        contrasts = np.zeros((term.size, part.stop - part.start))
        contrasts[animals[part], np.arange(contrasts.shape[1])] = 1
        if base is not None:
            contrasts -= base[:, None]
        related = covariance.kinship.times(contrasts, rough=tolerance >= ROUGH_FROM)
        priors.append(shares[row] * np.einsum("lv,lv->v", contrasts, related))
        with_records = term.to_observations(related[:, None, :] * (scale * shares[:, None]))
        del contrasts, related
        task = f"reliabilities, animals {part.start + 1:,} to {part.stop:,} of {len(animals):,}"
        solved = covariance.solve(with_records, tolerance=tolerance, task=task).projected
        errors.append(priors[-1] - np.einsum("ov,ov->v", with_records, solved) / scale**2)
        del with_records, solved
    return np.concatenate(priors), np.concatenate(errors)


def exact_error_variances(covariance: Covariance, animals: Ints) -> tuple[Floats, Floats]:
    """Animals by dimensions, and their diagonal of K, which comes out on the way."""
    genetic = covariance.variances[0]
    solved = [_solved(covariance, animals, row, None, _EXACT) for row in range(len(genetic))]
    return np.column_stack([errors for _, errors in solved]), solved[0][0] / genetic[0, 0]


def _base_offset(covariance: Covariance, row: int, base: Floats) -> Floats:
    """The PEV of each level's difference from the base, less that of the level itself."""
    term = covariance.model.genetic
    contrast = np.zeros((term.size, len(term.dimensions), 1))
    contrast[:, row, 0] = base
    prior = covariance.genetic_times(contrast)
    outcome = covariance.solve(term.to_observations(prior), tolerance=1e-5, task="the base's error")
    shared = (prior - covariance.genetic_times(term.to_levels(outcome.projected)))[:, row, 0]
    return base @ shared - 2 * shared


def _kinships(covariance: Covariance) -> tuple[Floats, Floats]:
    """Each level's with itself, and with the mean of the records; all measured from any base."""
    term, kinship = covariance.model.genetic, covariance.kinship
    recorded = np.bincount(term.incidence[0].indices, minlength=term.size)
    base = covariance.model.relationship.base
    base = np.zeros(term.size) if base is None else base
    with_records, with_base = kinship.times(
        np.column_stack([recorded / recorded.sum() - base, base])
    ).T
    own = kinship.diagonal() - 2 * with_base + base @ with_base
    return own.clip(1e-6), with_records - base @ with_records


class _Calibrated:
    """Errors are handled as shares of each animal's prior variance."""

    def __init__(self, covariance: Covariance, animals: Ints, seed: int) -> None:
        self._covariance, self._sample = covariance, sample_for(covariance.model)
        self._own, self._with_records = _kinships(covariance)
        self._rough = approximate(covariance.model, covariance.kinship, covariance.variances)
        self._rng = np.random.default_rng([seed, 1 << 20])
        proper = animals[animals < self._rough.errors.shape[1]]  # metafounders get none
        is_genotyped = np.isin(proper, covariance.kinship.genotyped)
        self._strata = [s for s in (proper[is_genotyped], proper[~is_genotyped]) if len(s)]

    def _calibration(self, row: int, stratum: Ints) -> Calibration:
        scale = 1 / self._own[stratum]
        share, common = (
            self._rough.errors[row, stratum] * scale,
            self._with_records[stratum] * scale,
        )
        by_pedigree = self._rough.by_pedigree[row, stratum] * scale
        predictors = [share, by_pedigree, scale, common, common * share, share**2]
        return Calibration(predictors, self._sample.size // len(self._strata), self._rng)

    def errors(self, row: int) -> tuple[Floats, float]:
        """Of every level in one dimension, and the mean error of its reliabilities."""
        covariance, base = self._covariance, self._covariance.model.relationship.base
        variance, shares = covariance.variances[0][row, row], np.full(len(self._own), np.nan)
        calibrations = [(stratum, self._calibration(row, stratum)) for stratum in self._strata]
        chosen = np.concatenate(
            [stratum[calibration.rows] for stratum, calibration in calibrations]
        )
        priors, errors = _solved(covariance, chosen, row, base, self._sample.tolerance)
        shares[chosen], checks = errors / priors.clip(1e-6 * variance), []
        for stratum, calibration in calibrations:
            rough = self._rough.errors[row, stratum] / self._own[stratum]
            corrections, check = calibration.corrections(
                (shares[stratum] - rough)[calibration.rows]
            )
            shares[stratum] = (rough + corrections).clip(1e-4, 1)
            checks.append(check)
        out = shares * self._own * variance
        if base is not None:
            out -= _base_offset(covariance, row, base)
        return out, float(np.average(checks, weights=[len(s) for s in self._strata]))


def approximate_error_variances(
    covariance: Covariance, animals: Ints, seed: int
) -> tuple[Floats, dict[str, str | float]]:
    """Animals by dimensions, and an account of the method with its error in the sample."""
    calibrated, kinship = _Calibrated(covariance, animals, seed), covariance.kinship
    errors, checks = zip(*map(calibrated.errors, range(len(covariance.variances[0]))), strict=True)
    steps = ["pedigree message passing"] * bool(kinship.pedigree)
    steps += ["regression on a low-rank factor of G"] * bool(kinship.genomic)
    method = f"approximate: {' and '.join(steps)}, calibrated on exact values of a sample"
    log.info(f"reliabilities are {method}; their mean error there is {max(checks):.3f}")
    account = {"reliability_method": method, "reliability_mean_error": max(checks)}
    return np.column_stack(errors)[animals], account
