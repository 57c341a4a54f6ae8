"""The choice of what unknown parents are: base animals, or like the known parents of their time.

Under selection the textbook's base animals are too poor. Their offspring then contradict the
genetic trend, from which REML would conclude that there is little genetic variance.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from genopred.core.arrays import Floats, Ints
from genopred.data.pedigree.cohorts import cohorts
from genopred.data.pedigree.relationship import to_descendants
from genopred.data.records import Records
from genopred.methods.blup import Ancestry, Relatedness
from genopred.methods.selection import selection_score
from genopred.model.specification import Specification
from genopred.model.tasks import Task

_SELECTED = 2.5  # a score beyond chance
_MATERIAL = 0.02  # of the recorded animals' genes


@dataclass(frozen=True)
class UnknownParents:
    """A run's choice. Unless `always`, each fit decides from the records that it may see."""

    ancestry: Ancestry
    records: Records
    specification: Specification
    years: Callable[[], Floats]  # of birth, or NaN
    genotyped: Ints
    always: bool = False

    @cached_property
    def _cohort(self) -> Ints:
        return cohorts(self.ancestry.pedigree, self.years(), self.records, self.genotyped)

    @cached_property
    def _late_share(self) -> float:
        """Of the recorded animals' genes, from unknown parents after the first cohort."""
        pedigree = self.ancestry.pedigree
        direct = np.mean([pedigree.sire < 0, pedigree.dam < 0], axis=0) * (self._cohort > 0)
        return float(to_descendants(pedigree, direct)[self.records.animal].mean())

    def matter_in(self, records: Records) -> bool:
        """Whether these records show selection, and enough genes come from late unknown parents."""
        score = selection_score(self.ancestry.pedigree, records, self.specification)
        return score > _SELECTED and self._late_share > _MATERIAL

    def _are_by_cohort(self, task: Task) -> bool:
        return self._late_share > 0 if self.always else self.matter_in(task.records())

    def relatedness(self, relate: Callable[[Ancestry], Relatedness]) -> Relatedness:
        """What `relate` makes of the ancestry, with cohorts for the fits that need them."""
        plain = relate(self.ancestry)
        by_cohort = cache(lambda: relate(replace(self.ancestry, cohort=self._cohort)))
        return replace(
            plain, instead=lambda task: by_cohort() if self._are_by_cohort(task) else None
        )
