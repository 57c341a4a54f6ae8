"""A sorted pedigree."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from genopred.core.arrays import Floats, Ints, Labels, Mask, labels
from genopred.data.pedigree import order
from genopred.data.pedigree.inbreeding import inbreeding
from genopred.data.pedigree.order import UNKNOWN_PARENT
from genopred.kernels import pedigree as kernels


@dataclass(frozen=True)
class Groups:
    """Unknown-parent groups: each sire's and dam's position in `names`, or -1 for none."""

    names: Labels
    sire: Ints
    dam: Ints


@dataclass(frozen=True)
class Pedigree:
    """Animals with their parents, who come first. `sire` and `dam` are positions, or -1."""

    ids: Labels
    sire: Ints
    dam: Ints
    groups: Groups | None = None
    dam_share: ClassVar[float] = 0.5  # of an animal's genes, from the one in `dam`

    def __post_init__(self) -> None:
        own = np.arange(len(self.ids))
        for parent in (self.sire, self.dam):
            if parent.shape != own.shape or ((parent >= own) | (parent < UNKNOWN_PARENT)).any():
                raise ValueError("each animal needs two parents that come before it, or are -1")

    @classmethod
    def from_parents(cls, sire: ArrayLike, dam: ArrayLike, ids: Labels | None = None) -> "Pedigree":
        """A pedigree from parents' positions in any order; it is sorted if it must be."""
        sires, dams = np.array(sire, np.int64), np.array(dam, np.int64)
        ids = labels(range(1, len(sires) + 1)) if ids is None else ids
        rows = order.parents_first(sires, dams)
        new = order.renumbering(rows, len(rows))
        return cls(ids[rows], new[sires[rows]], new[dams[rows]])

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def generations(self) -> Ints:
        """The longest path from each animal up to a founder."""
        generation = order.generations(self.sire, self.dam)
        assert generation is not None
        return generation

    @cached_property
    def inbreeding(self) -> Floats:
        """Each animal's coefficient of inbreeding, with unrelated founders."""
        return inbreeding(self.sire, self.dam, self.generations)

    @cached_property
    def mendelian_variances(self) -> Floats:
        """Each animal's Mendelian sampling variance: the diagonal of D in A = TDT′."""
        return self.variances_given(self.inbreeding)

    def variances_given(self, inbreeding: Floats) -> Floats:
        """Mendelian variances if the animals had this inbreeding."""
        of_parent = np.append(inbreeding, -1.0)
        return 0.5 - (of_parent[self.sire] + of_parent[self.dam]) / 4

    def pass_down(self, columns: Floats) -> None:
        """Overwrite these columns with T · columns, where A = TDT′."""
        kernels.sweep(self.sire, self.dam, columns, upwards=False)

    def pass_up(self, columns: Floats) -> None:
        """Overwrite these columns with T′ · columns."""
        kernels.sweep(self.sire, self.dam, columns, upwards=True)

    @property
    def is_founder(self) -> Mask:
        """Which animals have no known parent."""
        return (self.sire == UNKNOWN_PARENT) & (self.dam == UNKNOWN_PARENT)

    @property
    def is_parent(self) -> Mask:
        """Which animals have offspring."""
        return order.has_offspring(self.sire, self.dam)

    @property
    def is_sire(self) -> Mask:
        """Which animals are the sire of another."""
        return order.has_offspring(self.sire)

    def ancestors(self, animals: Ints | Mask, depth: int | None = None) -> Ints:
        """The sorted positions of `animals` and their ancestors, up to `depth` generations back."""
        distance = np.full(len(self), len(self), np.int64)
        distance[animals] = 0
        kernels.spread_distance(self.sire, self.dam, distance)
        farthest = len(self) - 1 if depth is None else min(depth, len(self) - 1)
        return np.flatnonzero(distance <= farthest)

    def take(self, kept: Ints) -> Self:
        """The animals at these sorted positions. Parents that are left out become unknown."""
        if len(kept) == len(self):
            return self
        new, groups = order.renumbering(kept, len(self)), self.groups
        if groups:
            groups = Groups(groups.names, groups.sire[kept], groups.dam[kept])
        return type(self)(self.ids[kept], new[self.sire[kept]], new[self.dam[kept]], groups)

    def pruned(self, animals: Ints, depth: int | None = None) -> tuple["Pedigree", Ints]:
        """The pedigree of `animals` and their ancestors, and their positions in it."""
        kept = self.ancestors(animals, depth)
        return self.take(kept), np.searchsorted(kept, animals)

    def with_founders(self, ids: Labels) -> Self:
        """This pedigree, followed by more animals of unknown parentage."""
        if not len(ids):
            return self

        def longer(parents: Ints) -> Ints:
            return np.append(parents, np.full(len(ids), UNKNOWN_PARENT))

        groups = self.groups
        if groups:
            groups = Groups(groups.names, longer(groups.sire), longer(groups.dam))
        return type(self)(np.append(self.ids, ids), longer(self.sire), longer(self.dam), groups)
