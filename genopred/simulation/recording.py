"""What becomes known of a herd: its herd book, who is genotyped and who has records."""

import numpy as np

from genopred.arrays import Floats, Ints, Mask
from genopred.errors import InputError
from genopred.simulation.design import DataDesign, Stream
from genopred.simulation.herd import Herd


def _is_parent(parents: Ints) -> Mask:
    return np.isin(np.arange(len(parents)), parents)


def herd_book(herd: Herd, design: DataDesign, seed: int) -> Ints:
    """The recorded parents. A late founder is a parent whose own parents went unrecorded."""
    draws = Stream.HERD_BOOK.rng(seed).random((2, len(herd)))
    parents = herd.parents.copy()
    parents[_is_parent(parents) & (draws[0] < design.late_founders)] = -1
    parents[draws[1] < design.unknown_sires, 0] = -1
    return parents


def founders_and_offspring(parents: Ints) -> Mask:
    founder = parents.max(axis=1) < 0
    return founder | (founder[parents] & (parents >= 0)).any(axis=1)


def choose_genotyped(
    herd: Herd, parents: Ints, ebv: Floats | None, design: DataDesign, seed: int
) -> Ints:
    """The genotyped animals. `ebv` ranks those born up to the truncation for `top`."""
    last = herd.last_generation if design.truncate_at is None else design.truncate_at
    allowed = ~(founders_and_offspring(parents) & design.mask_founders)
    pool = np.flatnonzero(
        allowed & (design.genotype_from <= herd.generation) & (herd.generation <= last)
    )
    count = len(pool) if design.genotyped is None else design.genotyped
    if count > len(pool):
        raise InputError(
            f"--genotyped {count:,} is more than the {len(pool):,} animals of generations "
            f"{design.genotype_from} to {last} that can be genotyped"
        )
    priority = Stream.GENOTYPING.rng(seed, last).random(len(pool))
    generation = herd.generation[pool]
    if design.genotyping == "youngest":
        priority -= generation
    elif ebv is not None:  # the same share of each generation, or the trend would fill the last
        ranks = np.argsort(np.lexsort((-ebv[pool], generation)))
        within = ranks - np.searchsorted(generation, generation)
        priority = (within + 0.5) / np.bincount(generation)[generation]
    chosen = np.sort(pool[np.argsort(priority, kind="stable")[:count]])
    if design.truncate_at is None:
        return chosen
    candidates = np.flatnonzero(allowed & (herd.generation == herd.last_generation))
    return np.concatenate([chosen, candidates])


def has_record(
    male: Mask, parents: Ints, genotyped: Ints, traits: int, design: DataDesign, seed: int
) -> Mask:
    """Animals by traits."""
    recorded = {
        "all": np.ones(len(male), bool),
        "females": ~male,
        "females-and-sires": ~male | _is_parent(parents),
        "genotyped": np.isin(np.arange(len(male)), genotyped),
    }[design.phenotyped]
    draws = Stream.RECORDING.rng(seed).random((len(male), traits))
    return recorded[:, None] & (draws >= design.missing_records)
