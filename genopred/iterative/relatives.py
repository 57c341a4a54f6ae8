"""Prediction error variances from the information that relatives pass to each other.

This is Gaussian belief propagation over full-sib families: exact in a pedigree without loops, and
close to the method of Tier and Meyer (2004) otherwise. Effects are scaled to a unit covariance.
"""

import numpy as np

from genopred.arrays import Floats, Mask
from genopred.iterative import stacks
from genopred.iterative.stacks import attenuate, invert, totals
from genopred.pedigree.pedigree import Pedigree

_ROUNDS = 6  # each reaches one generation further, where a quarter as much is to be learnt
_MENDELIAN = 0.5
_CERTAIN = 1e-6


class Families:
    def __init__(self, pedigree: Pedigree) -> None:
        count = self._count = len(pedigree)
        parents = np.array([pedigree.sire, pedigree.dam])
        pair = np.where((parents < 0).any(axis=0), -1 - np.arange(count), parents.T @ [count, 1])
        _, first, self._family = np.unique(pair, return_index=True, return_inverse=True)
        self._parents = parents[:, first] % (count + 1)  # the last one is any unknown parent

    def precisions(self, own: Floats, known: Mask | None = None) -> Floats:
        """Of each animal's error. To their relatives, the `known` animals have no error."""
        count, family, parents = self._count, self._family, self._parents
        unit = stacks.identity(len(own))
        known = np.zeros(count, bool) if known is None else known
        is_unknown, is_known = parents == count, np.append(known, False)[parents]
        to_parents = np.zeros((2, *unit.shape[:2], parents.shape[1]))
        below, precision = own, unit + own
        for _ in range(_ROUNDS):
            to_family = attenuate(below, _MENDELIAN * unit)
            to_family[..., known] = unit / _MENDELIAN
            of_family = totals(to_family, family, parents.shape[1])
            # What is known of each parent without this family, as a share of the parents' mean.
            apart = []
            for side in range(2):
                without = precision.take(parents[side], axis=2, mode="clip") - to_parents[side]
                without[..., is_unknown[side]] = unit
                without[..., is_known[side]] = unit / _CERTAIN
                apart.append(invert(without) / 4)
            below = own.copy()
            for side in range(2):
                to_parents[side] = attenuate(of_family, apart[1 - side]) / 4
                below += totals(to_parents[side], parents[side], count + 1)[..., :count]
            of_mean = (invert(apart[0] + apart[1]) + of_family).take(family, axis=2) - to_family
            precision = invert(invert(of_mean) + _MENDELIAN * unit) + below
        return precision
