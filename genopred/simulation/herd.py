"""The simulated animals, and the true pedigree through which their genes fall."""

from dataclasses import dataclass

import numpy as np

from genopred.arrays import Floats, Ints, Mask


@dataclass
class Herd:
    """Animals in order of birth."""

    generation: Ints
    parents: Ints  # sire and dam; -1 for founders
    base_parents: Ints  # the founders' parents in the base population
    line: Ints  # the founders' lines
    male: Mask
    tbv: Floats  # animals by traits
    records: Floats
    group: Ints
    weight: Floats

    @classmethod
    def unborn(cls, sizes: list[int], traits: int) -> "Herd":
        count = sum(sizes)
        return cls(
            generation=np.repeat(np.arange(len(sizes)), sizes),
            parents=np.full((count, 2), -1),
            base_parents=np.zeros((sizes[0], 2), np.int64),
            line=np.zeros(sizes[0], np.int64),
            male=np.zeros(count, bool),
            tbv=np.zeros((count, traits)),
            records=np.zeros((count, traits)),
            group=np.zeros(count, np.int64),
            weight=np.ones(count),
        )

    def __len__(self) -> int:
        return len(self.generation)

    @property
    def last_generation(self) -> int:
        return int(self.generation[-1])

    def born_in(self, generation: int) -> slice:
        return slice(*np.searchsorted(self.generation, [generation, generation + 1]).tolist())

    def with_ancestors(self, animals: Ints) -> Ints:
        # The spare last element takes the founders' unknown parents.
        needed = np.zeros(len(self) + 1, bool)
        needed[animals] = True
        for generation in range(self.last_generation, 0, -1):
            born = self.born_in(generation)
            needed[self.parents[born][needed[born]]] = True
        return np.flatnonzero(needed[:-1])
