"""The SNPs' information where a solve for each is out of reach.

The top SNPs and a random sample get solves. All others get what their neighbours leave them, scaled
by a regression on that sample, which also measures the error. In a large population, SNPs of
different chromosomes say nearly nothing about each other, so several share one solve.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints
from genopred.core.matching import distinct
from genopred.data.genotypes.snps import UNKNOWN
from genopred.inference.association.covariates import EXACTLY, SnpCovariates
from genopred.inference.association.neighbours import retained_shares
from genopred.inference.solvers.iterative.cost import seconds_a_solve
from genopred.model.model import GENETIC
from genopred.relationships.relationship import random_signs

_ANIMALS_FOR_A_PARTNER = 6000  # the others in a solve then add an error of about 1.3%
_FEWEST_SOLVES, _MOST_SOLVES, _FEWEST_SNPS, _MOST_AT_RANDOM = 8, 512, 48, 96
_SECONDS = 15.0  # that solves are worth in any case
_STEPS = 3.0 ** np.arange(-3, 4)  # multiples of the expected strength, among which the fit chooses
_RESIDUAL = 0.1  # its square bounds the share of the information that a solve has yet to find
_CONFOUNDED = 0.03  # of the information that was expected
_PARAMETERS = 4  # of the regression, with the choice of a strength


@dataclass(frozen=True)
class Approximation:
    """X′PX of every SNP, which for the `solved` ones comes from solves."""

    information: Floats
    solved: Ints
    sampled: Ints  # those of them that were drawn at random
    regressed: Floats  # what these would have had without their solves
    freedom: int  # that the regression leaves them


def _partners(covariates: SnpCovariates) -> int:
    """How many SNPs may share a solve."""
    squares = covariates.loadings**2
    effective = 3 * squares.sum(axis=0) ** 2 / (squares**2).sum(axis=0).clip(1e-300)
    chromosomes = set(covariates.z.genotypes.snps.chrom) - {UNKNOWN}
    return max(1, min(len(chromosomes), int(effective.min() / _ANIMALS_FOR_A_PARTNER)))


def solves_in_reach(seconds: float) -> int:
    """The solves in each dimension that take seconds, or else about as long as the fit."""
    return int(np.clip(_SECONDS / seconds, _FEWEST_SOLVES, _MOST_SOLVES))


def affordable_solves(covariates: SnpCovariates) -> int:
    """Those in reach, or as many as seat enough SNPs."""
    seconds = covariates.n_dimensions * seconds_a_solve(covariates.point.model)
    return max(solves_in_reach(seconds), -(-_FEWEST_SNPS // _partners(covariates)))


class _Seating:
    """The SNPs of each solve, no two of which are on one chromosome."""

    def __init__(self, covariates: SnpCovariates, solves: int) -> None:
        self._seats, self._chromosome = _partners(covariates), covariates.z.genotypes.snps.chrom
        self._codes = distinct(self._chromosome)[0]
        self.members: list[list[int]] = [[] for _ in range(solves)]
        self.size, self._seated = solves * self._seats, set[int]()

    def _may_join(self, snp: int, members: list[int]) -> bool:
        if not members:
            return True
        is_placed = UNKNOWN not in (self._chromosome[snp], self._chromosome[members[0]])
        is_apart = self._codes[snp] not in self._codes[members]
        return len(members) < self._seats and is_placed and is_apart

    def seat(self, candidates: Ints, count: int) -> Ints:
        """The first `count` of these SNPs that find a place."""
        seated: list[int] = []
        for snp in candidates[: 20 * self.size].tolist():
            if len(seated) == count:
                break
            places = (members for members in self.members if self._may_join(snp, members))
            if (
                snp not in self._seated
                and (place := min(places, key=len, default=None)) is not None
            ):
                place.append(snp)
                seated.append(snp)
                self._seated.add(snp)
        return np.array(seated, np.int64)


def _solve(
    covariates: SnpCovariates,
    groups: list[list[int]],
    shares: Floats,
    rng: np.random.Generator,
) -> Floats:
    """X′PX of the SNPs in these groups, each of which shares a solve; NaN for the others."""
    count = covariates.n_dimensions
    found = np.full((covariates.n_snps, count, count), np.nan)
    # Each has about the same information in the sum, which is far below 1.
    units = (shares * covariates.spread * (covariates.loadings**2).sum(axis=0).max()) ** 0.5
    # The solver measures a residual by the whole of a SNP, and not by what its neighbours leave.
    tolerance = _RESIDUAL * float(np.median(shares[np.concatenate(groups)])) ** 0.5
    for part in parallel.blocks(len(groups), covariates.at_once):
        block = [np.array(snps) for snps in groups[part]]
        weights = [random_signs(rng, snps.shape) / units[snps] for snps in block]
        sums = [covariates.genotypes(snps) @ w for snps, w in zip(block, weights, strict=True)]
        aim = EXACTLY._replace(tolerance=tolerance)
        products = covariates.information_times(np.column_stack(sums), aim)
        for column, (snps, own) in enumerate(zip(block, weights, strict=True)):
            found[snps] = np.tensordot(
                covariates.genotypes(snps) / own, products[..., column], (0, 0)
            )
    return (found + found.mT) / 2


def _regressed(solved: Floats, sampled: Ints, spread: Floats, shares: Floats) -> Floats:
    """Every SNP's information in one dimension, from that `solved` for the `sampled` ones."""
    response, best = np.log(solved / spread[sampled]), (np.inf, np.zeros(0))
    for of_strength in np.log(shares).T:
        design = np.column_stack([np.ones(len(spread)), of_strength, np.log(spread)])
        design[:, 1:] -= design[sampled, 1:].mean(axis=0)
        # A slight ridge holds the slopes at 1 and 0 where the sample cannot tell them.
        known, left = design[sampled], response - of_strength[sampled]
        slopes = np.linalg.solve(known.T @ known + np.diag([0, 0.1, 0.1]), known.T @ left)
        squares = float(((left - known @ slopes) ** 2).sum())
        if squares < best[0]:
            best = squares, spread * np.exp(of_strength + design @ slopes)
    return best[1]


def _regressed_blocks(
    solved: Floats, sampled: Ints, spread: Floats, shares: Floats, genetic: Floats
) -> Floats:
    """The same for all dimensions, along the axes that neither records nor genes correlate."""
    root = np.linalg.cholesky(genetic)
    whitened = root.T @ solved @ root
    sizes, axes = eigh((whitened / spread[sampled, None, None]).mean(axis=0))
    back = np.linalg.solve(root.T, axes)
    along = np.einsum("ak,jab,bk->kj", axes, whitened, axes)
    found = np.zeros((len(spread), len(axes)))
    for axis in np.flatnonzero(sizes > 1e-9 * sizes.max()):
        floor = _CONFOUNDED * sizes[axis] * spread[sampled]
        found[:, axis] = _regressed(np.maximum(along[axis], floor / 100), sampled, spread, shares)
    return (back * found[:, None]) @ back.T


def approximate_information(
    covariates: SnpCovariates, scores: Floats, scales: Floats, solves: int, seed: int
) -> Approximation:
    """With this many solves in each dimension. G gives each SNP the square of its `scales`."""
    rng, genetic = np.random.default_rng(seed), covariates.point.variances[GENETIC]
    varying, loadings = np.flatnonzero(covariates.spread), covariates.loadings
    spread = np.where(covariates.spread > 0, covariates.spread, 1)
    strength = covariates.relationship.blend.on_g * np.vdot(loadings @ genetic, loadings)
    shares = retained_shares(covariates, scales, strength / len(genetic) * _STEPS, rng)
    expected = shares[:, len(_STEPS) // 2]

    # Scores that are uncorrelated, and the joint estimates of the effects, rank the SNPs in turn.
    estimates = scores @ np.linalg.pinv(scores.T @ scores, hermitian=True)
    signals = np.hstack([estimates, scores @ genetic])[varying] ** 2
    signals /= (expected * spread)[varying, None]
    ranked = varying[np.argsort(-(signals / signals.mean(axis=0).clip(1e-300)).max(axis=1))]
    seating = _Seating(covariates, solves)
    at_random = min(seating.size // 2, _MOST_AT_RANDOM)
    top = seating.seat(ranked, seating.size - at_random)
    sampled = seating.seat(rng.permutation(varying), seating.size - len(top))
    found = _solve(covariates, [snps for snps in seating.members if snps], expected, rng)
    solved = np.concatenate([top, sampled])
    if len(sampled) <= 2 * _PARAMETERS:
        sampled = solved

    relative = np.einsum("jab,ab->j", found[solved], genetic) / (expected * spread)[solved]
    confounded = solved[relative < _CONFOUNDED * np.median(relative)]  # with the fixed effects
    found[confounded], sampled = 0, np.setdiff1d(sampled, confounded)
    information = _regressed_blocks(found[sampled], sampled, spread, shares, genetic)
    regressed, information[solved] = information[sampled], found[solved]
    return Approximation(information, solved, sampled, regressed, len(sampled) - _PARAMETERS)
