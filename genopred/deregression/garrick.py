"""Garrick, Taylor and Fernando (2009): each EBV freed of its parent average."""

import numpy as np

from genopred.arrays import Floats
from genopred.deregression.proofs import NO_INFORMATION, Proofs, parents_mean
from genopred.pedigree.pedigree import Pedigree


def garrick(
    pedigree: Pedigree,
    ebv: Floats,
    reliability: Floats,
    *,
    h2: float,
    c: float,
    base: float,
    min_reliability: float,
) -> Proofs:
    """`c` is the share of the genetic variance that the markers do not explain."""
    parent_average = parents_mean(ebv, pedigree.sire, pedigree.dam, base)
    evaluated = np.where(np.isnan(ebv), np.nan, reliability)
    parents = parents_mean(evaluated, pedigree.sire, pedigree.dam, 0) / 2
    # The diagonal of Z′Z in units of λ, which cancels from everything but the weight.
    alpha = 1 / (0.5 - parents)
    delta = (0.5 - parents) / (1 - evaluated)
    of_parents = 0.5 * alpha - 4 + 0.5 * np.sqrt(alpha**2 + 16 / delta)
    own = delta * of_parents + 2 * (2 * delta - 1)
    own[own < NO_INFORMATION] = 0
    own_reliability = own / (own + 1)
    own[(own == 0) | (own_reliability < min_reliability)] = np.nan
    debv = ebv + 2 * (ebv - parent_average) / own
    return Proofs(debv, parent_average, own_reliability, (1 - h2) / ((c + 1 / own) * h2))
