"""New animals, joined to the pedigree of a fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genopred.core.arrays import Floats, Ints, Labels, Mask
from genopred.core.machine import require_memory
from genopred.core.matching import positions
from genopred.data.pedigree import order
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.stored_fit import RECENT, UNGROUPED, StoredFit

_BYTES_TO_JOIN = 200  # for each animal of either pedigree


@dataclass(frozen=True)
class Family:
    """The animals to evaluate, the fit's genotyped ones, and the ancestors of both."""

    pedigree: Pedigree
    stored: Ints  # each animal's row in the fit; -1 for a new one
    origins: Ints  # sires' and dams': where unknown, a row of the fit's values, from their end
    is_calf: Mask  # the fit knew nothing of it but its parents, if that
    shown: Ints  # the genotyped animals that were given, and then the other calves
    other_parents: Labels  # the shown animals whose parents in the fit stand against new ones

    @cached_property
    def parents(self) -> Ints:
        """Sires and dams, as rows of an array in which the fit's origins follow the animals."""
        known = np.array([self.pedigree.sire, self.pedigree.dam])
        return np.where(known < 0, self.origins, known)

    @cached_property
    def generations(self) -> list[Ints]:
        """The animals of each generation."""
        generation = self.pedigree.generations
        return np.split(
            np.argsort(generation, kind="stable"), np.bincount(generation).cumsum()[:-1]
        )

    def inherited(self, values: Floats, animals: Ints, power: int = 1) -> Floats:
        """The parent average; with a `power` of 2, its variance if the parents are independent."""
        sire, dam = self.parents[:, animals]
        return 0.5**power * values[sire] + self.pedigree.dam_share**power * values[dam]

    def pass_down(self, values: Floats, chosen: Mask, added: Floats | None = None) -> None:
        """Give the `chosen` animals their parent average, and what is `added` to each."""
        for animals in self.generations:
            animals = animals[chosen[animals]]
            values[animals] = self.inherited(values, animals)
            if added is not None:
                values[animals] += added[animals]


def _origins(fit: StoredFit, pedigree: Pedigree) -> Ints:
    """For sires and dams, as `Family.origins`. A group that the fit lacks is a recent one."""
    ungrouped = UNGROUPED if fit.has_ungrouped else RECENT
    if pedigree.groups is None or not len(fit.origins):
        return np.full((2, len(pedigree)), ungrouped)
    found = positions(pedigree.groups.names, fit.origins)
    rows = np.where(found < 0, RECENT, found - len(fit.origins) + RECENT)
    return np.append(rows, ungrouped)[np.array([pedigree.groups.sire, pedigree.groups.dam])]


def join_family(fit: StoredFit, given: Pedigree, has_row: Mask, genotyped: Labels) -> Family:
    """The `given` pedigree holds the `genotyped`, and may be the whole herd book or just calves.

    An animal of the fit keeps the parents on which its EBV rests, unless it was a mere calf there.
    """
    count = len(fit.pedigree) + len(given)
    require_memory(_BYTES_TO_JOIN * count, "joining the new animals to the fit's pedigree")
    old, place = fit.pedigree, positions(given.ids, fit.pedigree.ids)
    is_new = place < 0
    place[is_new] = len(old) + np.arange(is_new.sum())
    merged = old.with_founders(given.ids[is_new])
    parents, origins = np.array([merged.sire, merged.dam]), _origins(fit, merged)
    stored = np.append(np.arange(len(old)), np.full(is_new.sum(), -1))
    is_calf = np.append(
        ~(fit.genotyped | old.is_parent | fit.values.n_records.any(axis=1)), is_new[is_new]
    )

    stated = np.append(place, -1)[np.array([given.sire, given.dam])]
    differs = has_row & (stated != parents[:, place]).any(axis=0)
    taken = is_new | (differs & is_calf[place])
    parents[:, place[taken]], stored[place[taken]] = stated[:, taken], -1
    origins[:, place[taken]] = _origins(fit, given)[:, taken]

    # An ancestor is no calf, though the fit may lack it: beyond --depth, or without a genotype.
    is_shown = has_row & is_calf[place]
    is_shown[given.ancestors(~is_calf[place])] = False
    scored = positions(genotyped, given.ids)
    is_shown[scored] = False
    shown = np.append(scored, np.flatnonzero(is_shown))
    overruled = shown[(differs & ~taken)[shown] & fit.has_pedigree]

    rows = order.parents_first(*parents)
    new = order.renumbering(rows, len(rows))
    whole = type(given)(merged.ids[rows], *(new[parent[rows]] for parent in parents))
    kept = whole.ancestors(new[np.append(place[shown], np.flatnonzero(fit.genotyped))])
    rows = rows[kept]
    return Family(
        whole.take(kept),
        stored[rows],
        origins[:, rows],
        is_calf[rows],
        np.searchsorted(kept, new[place[shown]]),
        given.ids[overruled],
    )
