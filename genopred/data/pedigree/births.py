"""When animals were born, where the pedigree does not say."""

import numpy as np

from genopred.core.arrays import Floats
from genopred.data.pedigree.pedigree import Pedigree


def _first_offspring(pedigree: Pedigree, times: Floats) -> Floats:
    """The time of each animal's first dated offspring, or NaN."""
    first = np.full(len(pedigree) + 1, np.nan)
    for parent in (pedigree.sire, pedigree.dam):
        np.fmin.at(first, parent, times)
    return first[:-1]


def _last_parent(pedigree: Pedigree, times: Floats) -> Floats:
    padded = np.append(times, np.nan)
    return np.fmax(padded[pedigree.sire], padded[pedigree.dam])


def generations_of_birth(pedigree: Pedigree) -> Floats:
    """Each animal's generation, in which a late founder stands just before its first offspring."""
    times = pedigree.generations.astype(float)
    for _ in range(pedigree.generations.max()):
        later = np.fmax(times, _first_offspring(pedigree, times) - 1)
        later = np.fmax(later, _last_parent(pedigree, later) + 1)
        if (later == times).all():
            break
        times = later
    return times


def filled_years(pedigree: Pedigree, years: Floats) -> Floats:
    """The `years`, with gaps filled from offspring or parents, at the usual age of a first parent.

    An animal without any dated relative stays NaN.
    """
    ages = _first_offspring(pedigree, years) - years
    age, years = 1 if np.isnan(ages).all() else np.round(np.nanmedian(ages)), years.copy()
    while True:
        guess = _first_offspring(pedigree, years) - age
        guess = np.where(np.isnan(guess), _last_parent(pedigree, years) + age, guess)
        if not (filled := np.isnan(years) & ~np.isnan(guess)).any():
            return years
        years[filled] = guess[filled]


def years_of_birth(pedigree: Pedigree, years: Floats) -> Floats:
    """Every animal's year. Unless a parent and its offspring are dated, its generation instead."""
    if np.isnan(_first_offspring(pedigree, years) - years).all():
        return generations_of_birth(pedigree)
    return np.nan_to_num(filled_years(pedigree, years), nan=float(np.nanmin(years)))
