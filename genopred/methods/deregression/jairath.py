"""Jairath et al. (1998): the proofs from which the animal model gives back the EBVs."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats, Ints, labels
from genopred.core.errors import ConvergenceError
from genopred.data.pedigree.inverse import a_inverse
from genopred.data.pedigree.order import UNKNOWN_PARENT
from genopred.data.pedigree.pedigree import Groups, Pedigree
from genopred.methods.deregression.proofs import NO_INFORMATION, Proofs, parents_mean

_TOLERANCE = 1e-12
_MOST_ITERATIONS = 20_000


def daughters_weight(edc: Floats, h2: float) -> Floats:
    """A proof's weight: its effective daughter contributions over a sire model's variance ratio."""
    return edc * h2 / (4 - h2)


def _all_in_groups(pedigree: Pedigree) -> Pedigree:
    """The pedigree with a last group, for the unknown parents that are in none."""
    groups = pedigree.groups or Groups(labels([]), *np.full((2, len(pedigree)), -1))
    sides = (
        np.where((parent == UNKNOWN_PARENT) & (group < 0), len(groups.names), group)
        for parent, group in ((pedigree.sire, groups.sire), (pedigree.dam, groups.dam))
    )
    return replace(pedigree, groups=Groups(labels([*groups.names, ""]), *sides))


def own_evidence(
    pedigree: Pedigree, ebv: Floats, animals: Ints, base: float = np.nan
) -> tuple[Floats, float]:
    """The evidence A_bb⁻¹(a − μ) of the sorted `animals` b, and the level of an unknown parent.

    By the mixed model equations this is weight·(proof − EBV). μ follows from the levels of the
    pedigree's groups and of its other unknown parents, which are absorbed from A⁻¹ like the
    ancestors outside b. That estimates them by GLS; a `base` holds the last instead.
    """
    kept = pedigree.ancestors(animals)
    inverse = a_inverse(_all_in_groups(pedigree.take(kept)), with_groups=True)
    centre = ebv[animals].mean() if np.isnan(base) else base
    listed = np.searchsorted(kept, animals)
    values, absorbed = np.zeros(inverse.shape[0]), inverse.diagonal() > 0
    values[listed], absorbed[listed] = ebv[animals] - centre, False
    absorbed[-1] &= np.isnan(base)
    if absorbed.any():
        of_others = inverse[absorbed]
        among_others = of_others[:, absorbed]
        values[absorbed], unfinished = sparse.linalg.cg(
            among_others,
            -(of_others @ values),
            rtol=_TOLERANCE,
            atol=_TOLERANCE * np.abs(values).max(),
            maxiter=_MOST_ITERATIONS,
            M=sparse.diags_array(1 / among_others.diagonal()),
        )
        if unfinished:
            raise ConvergenceError("the values of the ancestors without proofs did not converge")
    return (inverse @ values)[listed], float(centre + values[-1])


def jairath(
    pedigree: Pedigree, ebv: Floats, weight: Floats, *, base: float, min_reliability: float
) -> Proofs:
    """Jairath's proofs, for a model with one mean. `weight` is each animal's information, D/λ.

    Unreliable animals leave before the solve, so that the proofs that remain are complete.
    """
    weight = np.where(weight < NO_INFORMATION, 0, weight)
    reliability = weight / (1 + weight)
    animals = np.flatnonzero(~np.isnan(ebv) & (weight > 0) & (reliability >= min_reliability))
    debv = np.full(len(pedigree), np.nan)
    if len(animals):
        evidence, _ = own_evidence(replace(pedigree, groups=None), ebv, animals)
        debv[animals] = ebv[animals] + evidence / weight[animals]
    with_pa = debv + parents_mean(ebv, pedigree.sire, pedigree.dam, base)
    return Proofs(debv, with_pa, reliability, weight)
