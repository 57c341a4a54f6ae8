"""The breeder's tools: pedigree BLUP with the true variances, and a limit on related matings."""

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats, Ints
from genopred.core.errors import ConvergenceError
from genopred.data.pedigree.inverse import a_inverse
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.pedigree.relationship import Submatrix
from genopred.methods.simulation.design import TraitDesign
from genopred.methods.simulation.herd import Herd

_SIRES_IN_REACH = 256  # a dam's mate comes from at most this many, which keeps the work linear
_HIGHEST_H2 = 0.999


def _incidence(levels: Ints) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(levels)), levels, np.arange(len(levels) + 1)))


def pedigree_blup(herd: Herd, generation: int, design: TraitDesign) -> Floats:
    """EBVs of the first trait for the animals born up to `generation`, from all their records."""
    pedigree = herd.pedigree(generation)
    count, h2 = len(pedigree), min(design.h2[0], _HIGHEST_H2)
    if h2 == 0:
        return np.zeros(count)
    sex = herd.male[:count] if design.sex_effect else np.zeros(count)
    fixed = _incidence(sex.astype(int))
    effects = [sparse.eye_array(count), fixed]
    priors = [a_inverse(pedigree) * ((1 - h2) / h2), sparse.csr_array((fixed.shape[1],) * 2)]
    if design.group_variance:
        effects.append(_incidence(herd.group[:count] - 1))
        ratio = design.variance * (1 - h2) / design.group_variance
        priors.append(ratio * sparse.eye_array(effects[-1].shape[1]))
    model = sparse.hstack(effects, format="csr")
    weighted = model.T @ sparse.diags_array(herd.weight[:count])
    equations = sparse.csr_array(weighted @ model + sparse.block_diag(priors))
    jacobi = sparse.diags_array(1 / equations.diagonal())
    solution, unfinished = sparse.linalg.cg(
        equations, weighted @ herd.records[:count, 0], rtol=1e-9, M=jacobi
    )
    if unfinished:
        raise ConvergenceError(f"the BLUP of generation {generation} did not converge")
    return solution[:count]


def avoid_relatives(
    pedigree: Pedigree, sires: Ints, dams: Ints, limit: float, rng: np.random.Generator
) -> tuple[Ints, int]:
    """Each dam's mate, and how many matings stay above the limit.

    A dam too close to her planned sire gets another at random, or else the least related.
    """
    mates, above = sires.copy(), 0
    in_use = rng.permutation(np.unique(sires))
    for team in np.array_split(in_use, -(-len(in_use) // _SIRES_IN_REACH)):
        matings = np.flatnonzero(np.isin(sires, team))
        animals = np.concatenate([team, dams[matings]])
        related = Submatrix(pedigree, animals).rows(slice(len(team)))[:, len(team) :]
        preference = np.where(team[:, None] == sires[matings], -2, -rng.random(related.shape))
        choice = np.where(related > limit, related, preference).argmin(axis=0)
        mates[matings] = team[choice]
        above += int((related.min(axis=0) > limit).sum())
    return mates, above
