"""The periods in which unknown parents were born. Under selection, each has its own level."""

import numpy as np

from genopred.core.arrays import Floats, Ints

_MOST_PERIODS = 20
_FEWEST_MEMBERS = 5
_LEAST_INFORMATION = 3.0  # as much as so many founders' own genotypes would give
_RIDGE = 1e-6


def periods(times: Floats) -> Ints:
    """The period of each time of birth, from 0 for the earliest. A few animals join the next."""
    distinct, rank, sizes = np.unique(times, return_inverse=True, return_counts=True)
    width = -(-len(distinct) // _MOST_PERIODS)
    period, current, start, members = np.empty(len(distinct), np.int64), 0, 0, 0
    for place, size in enumerate(sizes):
        period[place], members = current, members + size
        if members >= _FEWEST_MEMBERS and place + 1 - start >= width:
            current, start, members = current + 1, place + 1, 0
    return np.minimum(period, max(0, current - 1))[rank]


def pools(information: Floats, breed: Ints) -> Ints:
    """Each period's pool: neighbours in a breed, joined until their frequencies can be told.

    `information` is Q′A22⁻¹Q of the periods, which are sorted by `breed` and then by time.
    """
    pool = np.arange(len(breed))
    while True:
        member = np.eye(pool[-1] + 1)[pool]
        merged = member.T @ information @ member
        own = 1 / np.linalg.inv(merged + _RIDGE * np.eye(len(merged))).diagonal()
        of_pool = breed[member.argmax(axis=0)]
        joinable = np.flatnonzero(of_pool[:-1] == of_pool[1:])  # each with the next
        weaker = np.minimum(own[joinable], own[joinable + 1])
        if not len(joinable) or weaker.min() >= _LEAST_INFORMATION:
            return pool
        stronger = np.maximum(own[joinable], own[joinable + 1])
        weakest = joinable[np.lexsort((stronger, weaker.round(4)))[0]]
        pool[pool > weakest] -= 1
