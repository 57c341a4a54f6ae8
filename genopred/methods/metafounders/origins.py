"""Metafounders without clustering: one for all founders, or one for each breed and period."""

from dataclasses import dataclass

import numpy as np

from genopred.core.arrays import Advance, Floats, Ints
from genopred.data.pedigree.births import generations_of_birth, years_of_birth
from genopred.data.pedigree.pedigree import Pedigree
from genopred.methods.metafounders.discovery import Discovery, Population, numbered_names
from genopred.relationships.metafounders import NO_METAFOUNDER, lacks_parent


@dataclass(frozen=True)
class Origins:
    """Each animal's breed and time of birth, and the metafounders that follow from those."""

    breed: Ints
    born: Floats
    discovery: Discovery

    @property
    def n_breeds(self) -> int:
        """How many breeds the founders are of."""
        return len(np.unique(self.breed[self.breed != NO_METAFOUNDER]))


def years_that_count(
    pedigree: Pedigree, years: Floats | None, first: float | None, last: float | None
) -> Floats:
    """Each animal's year, or else generation, for the rate of inbreeding; NaN outside the span."""
    times = pedigree.generations.astype(float) if years is None else np.floor(years)
    if first is not None:
        times[times < first] = np.nan
    if last is not None:
        times[times > last] = np.nan
    return times


def by_origin(
    population: Population, pedigree: Pedigree, years: Floats | None, advance: Advance
) -> Origins:
    """A metafounder for each breed and period. Without `years`, generations stand in."""
    breed = population.breeds(advance)
    if years is None:
        born = generations_of_birth(pedigree)
    else:
        born = years_of_birth(pedigree, np.floor(years))
    return Origins(breed, born, population.from_origins(breed, born))


def one_for_all(population: Population, pedigree: Pedigree) -> Discovery:
    """A single metafounder behind every unknown parent."""
    assignment = np.where(lacks_parent(pedigree), 0, NO_METAFOUNDER)
    return population.from_groups(assignment, numbered_names(1))
