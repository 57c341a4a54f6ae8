"""How new genotypes change their animals' EBVs in a single step.

A genotype tells how far an animal's score departs from what the fit expected of it. That news
passes to the animal's EBV, except as far as records have settled its ungenotyped relatives.
"""

import numpy as np

from genopred.core.arrays import Floats, Ints, Mask
from genopred.core.machine import require_memory
from genopred.data.genotypes.coded import CodedGenotypes
from genopred.data.genotypes.vanraden import g_diagonal
from genopred.data.pedigree.conditional import Conditional
from genopred.data.pedigree.inverse import a_inverse
from genopred.data.pedigree.relationship import a_times
from genopred.methods.interim.errors import FamilyErrors
from genopred.methods.interim.family import Family

_MOST_ROUNDS, _SETTLED = 50, 1e-3
_BYTES_AN_ANIMAL, _BYTES_A_VALUE = 300, 100  # of the family, beside the factor
_TINY = np.finfo(float).tiny
_LESS_TO_LEARN = 0.8  # calves share most where the SNP effects are best known; from simulated herds


class NewGenotypes:
    """Those of the animals `scored`, beside the ones that were `known` to the fit."""

    def __init__(
        self,
        family: Family,
        errors: FamilyErrors,
        known: Mask,
        scored: Ints,
        explained: Floats,
        unexplained: float,
    ) -> None:
        """Their variance is `unexplained` by genotyped relatives, and of that the SNP effects have
        `explained` a share.
        """
        self._to_learn = _LESS_TO_LEARN * min(unexplained, 1) * (1 - explained)
        self._family, self._errors = family, errors
        self._scored, self._explained = scored, explained
        self._inverse = a_inverse(family.pedigree)
        self._relatives = Conditional(self._inverse, np.append(scored, np.flatnonzero(known)))
        needed = len(known) * (_BYTES_AN_ANIMAL + _BYTES_A_VALUE * len(explained))
        needed += 8 * self._relatives.analysis.n_values if len(self._relatives.others) else 0
        require_memory(needed, f"relating new genotypes to {known.sum():,} earlier ones")

    def _among_known(self, of_scored: Floats) -> Floats:
        """These values, and 0 for the fit's genotyped animals."""
        return np.pad(of_scored, ((0, len(self._relatives.known) - len(of_scored)), (0, 0)))

    def _passed_on(self, news: Floats) -> Floats:
        """The part of the news that reaches the EBVs."""
        relatives, absorbed = self._relatives, np.zeros(news.shape)
        spread = np.zeros((len(self._family.pedigree), news.shape[1]))
        for _ in range(_MOST_ROUNDS):
            # What records absorb was in the expected scores too, from which the news was taken.
            spread[self._scored] = news + self._explained * absorbed
            spread[relatives.others] = relatives.predict(spread[relatives.known])
            changes = self._errors.times(self._inverse @ spread)[self._scored]
            before, absorbed = absorbed, spread[self._scored] - changes
            if (np.abs(absorbed - before) <= _SETTLED * np.abs(news).max(axis=0)).all():
                break
        return changes

    def _lessons(self, rests: Floats, z: CodedGenotypes, rows: Mask) -> Floats:
        """How the scores would move if the SNP effects were to learn these `rests` of the EBVs.

        Through its genotyped calf, an ungenotyped dam's record bears on every calf that shares
        more of its genes than their pedigree says. The scored animals are these `rows` of `z`.
        """
        pedigree, scored = self._family.pedigree, self._scored
        weights = self._relatives.solve(rests)[: len(scored)]
        of_rows, of_all = (
            np.zeros((len(rows), rests.shape[1])),
            np.zeros((len(pedigree), rests.shape[1] + 1)),
        )
        of_rows[rows] = weights - weights.mean(axis=0)
        of_all[scored] = np.column_stack([of_rows[rows], np.ones(len(scored))])
        by_pedigree = a_times(pedigree, of_all)[scored]
        spread = (1 + pedigree.inbreeding[scored] - by_pedigree[:, -1] / len(scored)).sum()
        scale = spread / max(g_diagonal(z)[rows].sum(), _TINY)
        excess = scale * z.times(z.transposed_times(of_rows))[rows] - by_pedigree[:, :-1]
        return self._to_learn * (excess - excess.mean(axis=0))

    def changes(
        self, news: Floats, rests: Floats, z: CodedGenotypes, rows: Mask
    ) -> tuple[Floats, Floats]:
        """Of the scored animals' EBVs: by their own news, and by what they teach one another.

        `rests` are the family's EBVs less their expected scores and their groups.
        """
        changes = self._passed_on(news)
        rests = rests[self._relatives.known] + self._among_known(changes - news)
        lessons = self._lessons(rests, z, rows)
        further = self._passed_on(lessons)
        # Once learnt, the rests are smaller: the step is shortened to where both agree.
        undone = self._lessons(self._among_known(lessons - further), z, rows)
        against = (lessons * undone).sum(axis=0) / (lessons**2).sum(axis=0).clip(_TINY)
        return changes, further / (1 + against.clip(0))
