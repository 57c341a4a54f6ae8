"""Prediction error variances from the information that relatives pass to each other.

This is Gaussian belief propagation over full-sib families: exact in a pedigree without loops, and
close to the method of Tier and Meyer (2004) otherwise.
"""

from dataclasses import dataclass

import numpy as np

from genopred.arrays import Floats, Mask
from genopred.iterative.stacks import attenuate, invert, totals, transform
from genopred.pedigree.pedigree import Pedigree

_ROUNDS = 6  # each reaches one generation further, where a quarter as much is to be learnt
_CERTAIN = 1e-5  # the variance of what is known


@dataclass(frozen=True)
class Inheritance:
    """An animal's state is `from_parents` times its sire's and its dam's, plus `fresh` variances.

    The first `n_genetic` elements of a state are genetic effects, scaled to a unit covariance.
    """

    n_genetic: int
    from_parents: tuple[Floats, Floats]
    fresh: Floats

    @classmethod
    def additive(cls, n_genetic: int) -> "Inheritance":
        half = np.eye(n_genetic) / 2
        return cls(n_genetic, (half, half), np.full(n_genetic, 0.5))

    @classmethod
    def maternal(cls, genetic: Floats, permanent: Floats) -> "Inheritance":
        """The state goes on with the animal's permanent environment as a dam, and ends with what
        it gets from its own dam in each trait: `genetic` and `permanent` times her two parts.
        """
        (n_traits, n_genetic), n_permanent = genetic.shape, permanent.shape[1]
        counts = [n_genetic, n_permanent, n_traits]
        from_sire = np.diag(np.repeat([0.5, 0, 0], counts))
        from_dam = from_sire.copy()
        from_dam[-n_traits:, :-n_traits] = np.hstack([genetic, permanent])
        return cls(n_genetic, (from_sire, from_dam), np.repeat([0.5, 1, _CERTAIN], counts))


class Families:
    def __init__(self, pedigree: Pedigree) -> None:
        count = self._count = len(pedigree)
        parents = np.array([pedigree.sire, pedigree.dam])
        pair = np.where((parents < 0).any(axis=0), -1 - np.arange(count), parents.T @ [count, 1])
        _, first, self._family = np.unique(pair, return_index=True, return_inverse=True)
        self._parents = parents[:, first] % (count + 1)  # the last one is any unknown parent

    def errors(self, own: Floats, inheritance: Inheritance, known: Mask | None = None) -> Floats:
        """The covariance of each animal's errors, given the information `own` about its state.

        To their relatives, the genetic effects of the `known` animals have no error.
        """
        count, family, parents = self._count, self._family, self._parents
        unit, fresh = np.eye(len(own))[..., None], np.diag(inheritance.fresh)[..., None]
        genetic = np.diag(np.arange(len(own)) < inheritance.n_genetic)[..., None]
        certainty = 0 if known is None else genetic * known / _CERTAIN
        to_parents = np.zeros((2, len(own), len(own), parents.shape[1]))
        below, precision = own, unit + own
        for _ in range(_ROUNDS):
            to_family = attenuate(below + certainty, fresh)
            of_family = totals(to_family, family, parents.shape[1])
            # The error in what each parent passes on, as far as is known without this family.
            apart, precision = [], precision + certainty
            for side, passed in enumerate(inheritance.from_parents):
                without = precision.take(parents[side], axis=2, mode="clip") - to_parents[side]
                apart.append(transform(invert(without), passed) + _CERTAIN * ~genetic * unit)
                apart[side][..., parents[side] == count] = genetic / 4 + _CERTAIN * ~genetic * unit
            below = own.copy()
            for side, passed in enumerate(inheritance.from_parents):
                to_parents[side] = transform(attenuate(of_family, apart[1 - side]), passed.T)
                below += totals(to_parents[side], parents[side], count + 1)[..., :count]
            of_mean = (invert(apart[0] + apart[1]) + of_family).take(family, axis=2) - to_family
            precision = invert(invert(of_mean) + fresh) + below
        return invert(precision)[: inheritance.n_genetic, : inheritance.n_genetic]
