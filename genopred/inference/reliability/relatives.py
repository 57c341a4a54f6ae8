"""Prediction error variances from the information that relatives pass to each other.

This is Gaussian belief propagation over full-sib families: exact in a pedigree without loops, and
close to the method of Tier and Meyer (2004) otherwise.
"""

from dataclasses import dataclass

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints, Mask
from genopred.core.linalg.stacks import diagonals, invert_each, storage, totals
from genopred.data.pedigree.pedigree import Pedigree
from genopred.kernels import messages

_ROUNDS = 2  # up the pedigree and down again; fitting the sires' shares takes one more
_BISECTIONS = 12


def sires_of(pedigree: Pedigree) -> Ints:
    """The sorted positions of the animals that are the sire of another."""
    return np.flatnonzero(pedigree.is_sire)


@dataclass(frozen=True)
class Inheritance:
    """An animal's state starts with `n_genetic` genetic effects, scaled to a unit covariance.

    Any others are `from_dam` times its dam's state, plus `fresh` variances.
    """

    n_genetic: int
    from_dam: Floats
    fresh: Floats

    @classmethod
    def additive(cls, n_genetic: int) -> "Inheritance":
        """The inheritance of a state that holds genetic effects alone."""
        return cls(n_genetic, np.zeros((0, n_genetic)), np.zeros(0))

    @classmethod
    def maternal(cls, genetic: Floats, permanent: Floats) -> "Inheritance":
        """The state goes on with the animal's permanent environment as a dam, and ends with what
        it gets from its own dam in each trait: `genetic` and `permanent` times her two parts.
        """
        (n_traits, n_genetic), n_permanent = genetic.shape, permanent.shape[1]
        from_dam = np.pad(np.hstack([genetic, permanent]), ((n_permanent, 0), (0, n_traits)))
        fresh = np.repeat([1, messages.KNOWN_VARIANCE], [n_permanent, n_traits])
        return cls(n_genetic, from_dam, fresh)


@dataclass(frozen=True)
class Beliefs:
    """What the messages come to. `errors` is the covariance of each animal's genetic errors."""

    errors: Floats
    to_sires: Floats  # the information that each family gives its sire about his first effect
    retained: Floats  # for each animal, the share of such information which counts


def _genetic_variance(precision: Floats, n_genetic: int) -> Floats:
    return diagonals(invert_each(precision))[:n_genetic].sum(axis=0)


def _share_that_gives(variance: Floats, base: Floats, added: Floats, n_genetic: int) -> Floats:
    """The share of `added` information that leaves this sum of error variances, by bisection."""
    low, high = np.zeros(len(variance)), np.ones(len(variance))
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        is_too_much = _genetic_variance(base + middle * added, n_genetic) < variance
        low, high = np.where(is_too_much, low, middle), np.where(is_too_much, middle, high)
    return high


class Families:
    """The full-sib families of a pedigree, through which information passes.

    They stand in the order of their eldest members, so each follows those of its `parents`.
    """

    def __init__(self, pedigree: Pedigree) -> None:
        count, parents = len(pedigree), np.array([pedigree.sire, pedigree.dam], np.int64)
        pair = np.where((parents < 0).any(axis=0), -1 - np.arange(count), parents.T @ [count, 1])
        _, first, family = np.unique(pair, return_index=True, return_inverse=True)
        self.members = np.argsort(first[family], kind="stable")
        self.starts = np.flatnonzero(np.diff(first[family[self.members]], prepend=-1, append=count))
        self.parents = parents.take(np.sort(first), axis=1)
        self.sires, self.shares = sires_of(pedigree), np.array([0.5, pedigree.dam_share])

    def beliefs(
        self,
        own: Floats,
        inheritance: Inheritance,
        *,
        known: Mask | None = None,
        retained: Floats | None = None,
        unrecorded: Floats | float = 0.0,
        target: Floats | None = None,
    ) -> Beliefs:
        """Given the information `own` about each animal's state.

        To their relatives, the genetic effects of the `known` animals have no error. A sire keeps
        the share `retained` of what his families tell beyond `unrecorded`, which they would tell
        without records. Or that share is fitted, to make the sum of his error variances `target`.
        """
        passed = Messages(self, own, inheritance)
        passed.known[:] = False if known is None else known
        passed.retained[:] = 1 if retained is None else retained
        passed.unrecorded[:] = unrecorded
        for _ in range(_ROUNDS + (target is not None)):
            passed.sweep(upward=True)
            if target is not None:
                passed.fit_retained(target)
            passed.sweep(upward=False)
        return passed.beliefs()


class Messages:
    """What each animal learns from `below` (its own records and its descendants) and from `above`
    (all other relatives): animals by states by states. `Families.beliefs` explains the rest.

    With one trait, an animal counts as having enough records to reach the precision `least`.
    """

    def __init__(self, families: Families, own: Floats, inheritance: Inheritance) -> None:
        self._families, self._n_genetic = families, inheritance.n_genetic
        size, _, count = own.shape
        genetic, kind = np.arange(size) < self._n_genetic, storage(size)
        self._passing = families.shares[:, None, None] * np.diag(genetic)
        self._passing[1, ~genetic] = inheritance.from_dam
        mendelian = np.full(self._n_genetic, 1 - families.shares @ families.shares)
        self._fresh = np.append(mendelian, inheritance.fresh)
        self.below: Floats = np.array(own.transpose(2, 0, 1), kind, order="C")
        self.above: Floats = np.tile(np.eye(size, dtype=kind), (count, 1, 1))
        self._to_parents: Floats = np.zeros((*families.parents.shape, size, size), kind)
        self.known, self.least = np.zeros(count, np.uint8), np.zeros(count)
        self.retained, self.unrecorded = np.ones(count), np.zeros(families.parents.shape[1])

    def sweep(self, *, upward: bool) -> None:
        """Pass information from all offspring to their parents, or the other way."""
        parallel.check_cancelled()
        families = self._families
        messages.sweep(
            families.parents,
            families.starts,
            families.members,
            self._passing,
            self._fresh.item() if self._fresh.size == 1 else self._fresh,
            self._n_genetic,
            self.below,
            self.above,
            self._to_parents,
            self.known,
            self.least,
            self.retained,
            self.unrecorded,
            upward,
        )

    def fit_retained(self, target: Floats) -> None:
        """Scale what each sire is told, so that his error variances sum to his `target`."""
        sires, sire, to_sires = self._families.sires, self._families.parents[0], self._to_parents[0]
        place = np.where(sire < 0, len(sires), np.searchsorted(sires, sire))
        told = totals(to_sires.T, place, len(sires) + 1)[..., :-1]
        base, before = (self.above[sires] + self.below[sires]).T - told, self.retained[sires]
        self.retained[sires] = _share_that_gives(
            target[sires], base, told / before, self._n_genetic
        )
        change = self.retained[sires] / before
        self.below[sires] += ((change - 1) * told).T
        to_sires *= np.append(change, 1)[place, None, None]

    def beliefs(self) -> Beliefs:
        """The errors that the messages now imply."""
        errors = np.empty((self._n_genetic, self._n_genetic, len(self.below)), self.below.dtype)
        messages.errors(self.below, self.above, errors)
        return Beliefs(errors, self._to_parents[0, :, 0, 0].astype(float), self.retained)
