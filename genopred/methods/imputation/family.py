"""The pedigree as imputation uses it."""

from dataclasses import dataclass, replace

import numpy as np

from genopred.core.arrays import Ints, Mask
from genopred.data.pedigree.pedigree import Pedigree

GENERATIONS = 3  # that the kernels search for a gamete's genotyped ancestors


@dataclass(frozen=True)
class Family:
    """The genotyped animals in their own order, followed by their near ancestors without calls."""

    parents: Ints  # all of these by sire and dam: positions among them, or -1
    generation: Ints  # of each genotyped animal

    @classmethod
    def unrelated(cls, n_animals: int) -> "Family":
        """Animals without a pedigree."""
        return cls(np.full((n_animals, 2), -1), np.zeros(n_animals, np.int64))

    @classmethod
    def of(cls, pedigree: Pedigree, rows: Ints) -> "Family":
        """`rows` places each genotyped animal in the pedigree, or is -1."""
        known = rows[rows >= 0]
        others = np.setdiff1d(pedigree.ancestors(known, GENERATIONS), known)
        everyone = np.append(rows, others)
        position = np.full(len(pedigree) + 1, -1)
        position[everyone[everyone >= 0]] = np.flatnonzero(everyone >= 0)
        recorded = np.vstack([np.column_stack([pedigree.sire, pedigree.dam]), [-1, -1]])
        return cls(position[recorded[everyone]], np.append(pedigree.generations, 0)[rows])

    @property
    def n_genotyped(self) -> int:
        """The number of genotyped animals."""
        return len(self.generation)

    def without(self, animals: Ints, role: int) -> "Family":
        """With these animals' parents in this role unknown."""
        parents = self.parents.copy()
        parents[animals, role] = -1
        return replace(self, parents=parents)

    def with_one_copy(self, haploid: Mask, sex: int) -> "Family":
        """For a chromosome of which this `sex` has one copy, from its parent of the other sex."""
        single = np.isin(np.arange(len(self.parents)), self.parents[:, sex])
        single[: self.n_genotyped] = haploid
        return replace(
            self, parents=np.where(single[:, None], self.parents[:, [1 - sex]], self.parents)
        )

    def gametes(self, haploid: Mask, preference: Ints) -> tuple[Ints, Ints]:
        """Where each animal's gametes start in a list, and that list.

        A gamete is the row of a haplotype in an offspring. Those of low `preference` come first.
        """
        parent = self.parents[: self.n_genotyped].copy()
        parent[haploid, 1] = -1
        rows = np.flatnonzero(parent >= 0)
        rows = rows[np.lexsort((preference[rows // 2], parent.ravel()[rows]))]
        starts = np.searchsorted(parent.ravel()[rows], np.arange(len(self.parents) + 1))
        return starts, np.append(rows, -1)
