"""Approximate error covariances, corrected and checked by exact ones.

A regression removes what the approximation misses for many animals alike, above all the error of
the population's mean. It is fitted to a sample of exact values; or, in a large single step and
where a sample for each dimension would cost too much, to the errors of all animals in simulated
data sets. Then the sires are checked on their own. The correlations within an animal's block stay
as approximated.
"""

import logging
from typing import NamedTuple

import numpy as np

from genopred.core.arrays import Floats, Ints
from genopred.core.linalg import stacks
from genopred.inference.reliability.animal_model import genomic_blend, pedigree_of, recorded_shares
from genopred.inference.reliability.approximation import approximate
from genopred.inference.reliability.calibration import Calibration, smoothed
from genopred.inference.reliability.contrasts import add_to_blocks, added_errors
from genopred.inference.reliability.plan import FEW_DIMENSIONS, Plan
from genopred.inference.reliability.relatives import sires_of
from genopred.inference.reliability.simulated import simulated_errors
from genopred.inference.reliability.sire_check import PROMISED, Checked, check_sires, discrepancies
from genopred.inference.reliability.solved import solved_errors
from genopred.inference.solvers.iterative.covariance import Covariance
from genopred.inference.solvers.solver import System, each_dimension
from genopred.model.model import GENETIC

log = logging.getLogger(__name__)

_LEAST_SHARE = 1e-4
_WELL_PROVEN = 0.05  # a share below which a simulated error gains no more weight
_RELATIVES_ALIKE = 10  # relatives share their errors, so this many tell as much as one alone


class Approximated(NamedTuple):
    """Some levels' error covariances as a stack, their diagonal of K, and the summary's part."""

    levels: Ints
    blocks: Floats
    diagonal: Floats
    account: dict[str, str | float]

    def error_variances(self, contrasts: Floats | None) -> Floats:
        """As `System.error_variances`."""
        return stacks.quadratics(self.blocks, each_dimension(self.blocks, contrasts).T).T

    def error_covariances(self) -> Floats:
        """As `System.error_covariances`."""
        return self.blocks.transpose(2, 0, 1).astype(float)


def _kinships(covariance: Covariance, diagonal: Floats) -> tuple[Floats, Floats]:
    """Each level's with itself, and with the mean of the records; all measured from any base."""
    relationship = covariance.model.relationship
    base = np.zeros(relationship.size) if relationship.base is None else relationship.base
    with_records, with_base = relationship.times(
        np.column_stack([recorded_shares(covariance.model) - base, base])
    ).T
    own = diagonal - 2 * with_base + base @ with_base
    return own.clip(1e-6), with_records - base @ with_records


class _Corrector:
    """Errors are handled as shares of each animal's prior variance, both measured from any base."""

    def __init__(self, covariance: Covariance, animals: Ints, plan: Plan, seed: int) -> None:
        model = covariance.model
        self._genetic, self._base = covariance.variances[GENETIC], model.relationship.base
        self._covariance, self._sample, self._most_sires = covariance, plan.sample, plan.most_sires
        self.rough = rough = approximate(model, covariance.variances, plan)
        self.diagonal = model.genetic.diagonal() if rough.diagonal is None else rough.diagonal
        self._own, self._with_records = _kinships(covariance, self.diagonal)
        self.mean_errors: list[float] = []  # of each dimension that has a sample
        self.checks: list[Checked] = []
        self._rng = np.random.default_rng([seed, 1 << 20])
        proper = animals[animals < rough.errors.shape[1]]  # metafounders may get none
        blend, fitted = genomic_blend(model), proper
        if not plan.sample.size:  # simulated errors are too noisy to leave any animal out
            fitted = np.arange(rough.errors.shape[1])
        is_genotyped = np.isin(fitted, blend.genotyped if blend else [])
        self._strata = [s for s in (fitted[is_genotyped], fitted[~is_genotyped]) if len(s)]
        # Without a pedigree, any animal may be a sire.
        pedigree = pedigree_of(model)
        self.sires = np.intersect1d(proper, sires_of(pedigree)) if pedigree else proper
        count, tolerance = self._sample.data_sets, self._sample.data_tolerance
        self._simulated = (
            simulated_errors(covariance, self._rng, count, tolerance) if count else None
        )

    def _exact_shares(self, row: int, animals: Ints) -> Floats:
        unit, tolerance = np.eye(len(self._genetic))[row], self._sample.tolerance
        own, errors = solved_errors(self._covariance, GENETIC, animals, unit, self._base, tolerance)
        return errors / (self._genetic[row, row] * own.clip(1e-6))

    def _predictors(self, row: int, errors: Floats, stratum: Ints) -> list[Floats]:
        """The first is the approximate share, and the last marks the sires."""
        scale = 1 / self._own[stratum]
        share, common = errors[stratum] * scale, self._with_records[stratum] * scale
        doubt = self.rough.otherwise[row, stratum] * scale - share
        is_sire = np.isin(stratum, self.sires) * 1.0
        return [share, doubt, scale, common, common * share, share**2, is_sire]

    def _by_simulation(self, row: int, errors: Floats) -> Floats:
        """Every level's share."""
        assert self._simulated is not None
        shares = np.full(len(self._own), np.nan)
        seen = self._simulated.missed[:, row] / (self._genetic[row, row] * self._own)
        for stratum in self._strata:
            share, *_ = predictors = self._predictors(row, errors, stratum)
            noise = 2 * _RELATIVES_ALIKE * share.clip(_WELL_PROVEN) ** 2 / self._sample.data_sets
            corrections = smoothed(predictors, seen[stratum] - share, noise)
            shares[stratum] = (share + corrections).clip(share / 2, 1)
        return shares

    def _by_sample(self, row: int, errors: Floats) -> tuple[Floats, Ints, float]:
        """Every level's share, the animals of the sample, and its mean leave-one-out error."""
        shares, calibrations = np.full(len(self._own), np.nan), []
        for stratum in self._strata:
            share, *_, is_sire = predictors = self._predictors(row, errors, stratum)
            size = self._sample.size // len(self._strata)
            calibration = Calibration(predictors, is_sire > 0, size, self._rng)
            calibrations.append((stratum, share, calibration))
        chosen = np.concatenate([stratum[fitted.rows] for stratum, _, fitted in calibrations])
        shares[chosen], checks = self._exact_shares(row, chosen), []
        for stratum, share, calibration in calibrations:
            corrections, check = calibration.corrections(
                (shares[stratum] - share)[calibration.rows]
            )
            shares[stratum] = (share + corrections).clip(_LEAST_SHARE, 1)
            checks.append(check)
        return shares, chosen, float(np.average(checks, weights=[len(s) for s in self._strata]))

    def _check(self, row: int, shares: Floats, solved: Ints) -> Checked:
        """Puts the exact values of the sires that it checks into `shares`."""

        def correct(sires: Ints) -> Floats:
            before = shares[sires]
            shares[sires] = self._exact_shares(row, sires)
            return shares[sires] - before

        sires, rough = np.setdiff1d(self.sires, solved), self.rough
        doubts = [
            np.abs(rough.errors[row, sires] - rough.otherwise[row, sires]),
            self._rng.random(len(sires)),
        ]
        if self._simulated:
            simulated = self._simulated.reliabilities(row)[sires]
            doubts.append(discrepancies(1 - shares[sires], simulated))
        return check_sires(correct, sires, doubts, self._sample.sires, self._most_sires)

    def errors(self, row: int, of_base: Floats | float) -> Floats:
        """Of every level in one dimension. `of_base` is what the base adds to them."""
        variance, rough = self._genetic[row, row], self.rough.errors[row]
        if self.rough.diagonal is not None:  # else the regression has to find the base's part
            rough = rough + of_base / variance
        if self._sample.size:
            shares, solved, mean_error = self._by_sample(row, rough)
            self.mean_errors.append(mean_error)
        else:
            shares, solved = self._by_simulation(row, rough), np.zeros(0, np.int64)
        if self._sample.size or row == 0 or len(self._genetic) <= FEW_DIMENSIONS:
            self.checks.append(self._check(row, shares, solved))
        return shares * self._own * variance


def _account(corrector: _Corrector, has_pedigree: bool) -> dict[str, str | float]:
    """Log what the checks found in the worst dimension, and return it for the summary."""
    sires = max(corrector.checks, key=lambda checked: checked.largest_error)
    mean_error = max(corrector.mean_errors, default=None)
    basis = "simulated records" if mean_error is None else "exact values of a sample"
    method = f"approximate: {corrector.rough.method}, calibrated on {basis}"
    of_all = "" if mean_error is None else f"their mean error there is {mean_error:.3f}; "
    who = "sires" if has_pedigree else "animals"
    of_sires = (
        f"among the {who} most in doubt the mean error is {sires.mean_error:.3f}, "
        f"and the largest to expect is {sires.largest_error:.3f}"
        if sires.largest_error
        else f"those of all {who} are exact"
    )
    log.info(f"reliabilities are {method}; {of_all}{of_sires}")
    if sires.largest_error > PROMISED:
        log.warning(
            f"the approximate reliabilities of some {who} may be off by "
            f"{sires.largest_error:.2f}, and there are too many to solve for each; "
            "--reliability exact does, at its cost"
        )
    return {
        "reliability_method": method,
        **({} if mean_error is None else {"reliability_mean_error": mean_error}),
        "reliability_sire_mean_error": sires.mean_error,
        "reliability_sire_largest_error": sires.largest_error,
        "reliability_sires_checked": sires.n_solved,
    }


def approximate_errors(
    system: System, covariance: Covariance, levels: Ints, plan: Plan, seed: int
) -> Approximated:
    """The genetic errors of these levels in the `system`, which the `covariance` solves."""
    corrector, base = _Corrector(covariance, levels, plan, seed), system.model.relationship.base
    blocks = corrector.rough.blocks.take(levels, axis=2, mode="clip")
    of_base: Floats | None = None
    if base is not None:
        of_base = np.zeros((*blocks.shape[:2], len(base)), stacks.storage(len(blocks)))
        parts = added_errors(system, GENETIC, np.eye(len(blocks)), base, with_groups=False)
        add_to_blocks(of_base.transpose(2, 0, 1), parts)
    for row in range(len(blocks)):
        errors = corrector.errors(row, 0 if of_base is None else of_base[row, row])[levels]
        scale = np.sqrt(errors.clip(0) / blocks[row, row].clip(np.finfo(blocks.dtype).tiny))
        blocks[row] *= scale
        blocks[:, row] *= scale
    if of_base is not None:
        blocks -= of_base[..., levels]
    account = _account(corrector, pedigree_of(system.model) is not None)
    return Approximated(levels, blocks, corrector.diagonal[levels], account)
