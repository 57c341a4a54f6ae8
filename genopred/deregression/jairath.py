"""Jairath et al. (1998): the proofs from which the animal model gives back the EBVs."""

import numpy as np
from scipy import sparse

from genopred import parallel
from genopred.arrays import Floats, Ints
from genopred.deregression.proofs import NO_INFORMATION, Proofs, parents_mean
from genopred.errors import ConvergenceError
from genopred.pedigree.inverse import a_inverse
from genopred.pedigree.pedigree import Pedigree

_TOLERANCE = 1e-12
_MOST_ITERATIONS = 20_000


def daughters_weight(edc: Floats, h2: float) -> Floats:
    """Effective daughter contributions over the variance ratio of a sire model."""
    return edc * h2 / (4 - h2)


def _solve_among(pedigree: Pedigree, animals: Ints, vectors: list[Floats]) -> list[Floats]:
    """A_bb⁻¹·v for each vector: the ancestors of the `animals` b are absorbed from A⁻¹."""
    kept = pedigree.ancestors(animals)
    inverse = a_inverse(pedigree.take(kept), variances=pedigree.mendelian_variances[kept])
    chosen = np.isin(kept, animals)
    if chosen.all():
        return [inverse @ vector for vector in vectors]
    from scipy.sparse.linalg import cg

    of_others = inverse[~chosen]
    among_others = of_others[:, ~chosen]
    preconditioner = sparse.diags_array(1 / among_others.diagonal())

    def solve(vector: Floats) -> Floats:
        whole = np.zeros(len(kept))
        whole[chosen] = vector
        whole[~chosen], unfinished = cg(
            among_others,
            -(of_others @ whole),
            rtol=_TOLERANCE,
            maxiter=_MOST_ITERATIONS,
            M=preconditioner,
        )
        if unfinished:
            raise ConvergenceError("the values of the ancestors without proofs did not converge")
        return (inverse @ whole)[chosen]

    return parallel.side_by_side(solve, vectors, uses_blas=True)


def jairath(
    pedigree: Pedigree, ebv: Floats, weight: Floats, *, base: float, min_reliability: float
) -> Proofs:
    """`weight` is each animal's own information, D/λ.

    Unreliable animals leave before the solve, so that the proofs that remain are complete.
    """
    weight = np.where(weight < NO_INFORMATION, 0, weight)
    reliability = weight / (1 + weight)
    animals = np.flatnonzero(~np.isnan(ebv) & (weight > 0) & (reliability >= min_reliability))
    debv = np.full(len(pedigree), np.nan)
    if len(animals):
        centred = ebv[animals] - ebv[animals].mean()
        of_ebv, of_ones = _solve_among(pedigree, animals, [centred, np.ones(len(animals))])
        mean = of_ebv.sum() / of_ones.sum()
        debv[animals] = ebv[animals] + (of_ebv - mean * of_ones) / weight[animals]
    return Proofs(debv, parents_mean(ebv, pedigree.sire, pedigree.dam, base), reliability, weight)
