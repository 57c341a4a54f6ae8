"""An order of the records and animals in which those that bear on each other stand together.

Contemporary groups that share parents are joined into herds, and herds into regions, by rounds in
which each cluster joins the one to which it is most closely tied.
"""

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats, Ints
from genopred.data.pedigree.pedigree import Pedigree
from genopred.inference.reliability.animal_model import has_several_effects, levels_of
from genopred.inference.reliability.classes import fixed_classes
from genopred.model.model import GENETIC, Model

_WIDESPREAD = 2000  # records; a parent or a level with more belongs to no one place


def _groups(model: Model, pedigree: Pedigree, animals: Ints) -> Ints:
    """Each observation's level of the finest class. Widespread levels fall into sire families."""
    by_record = np.zeros(model.record.max() + 1, np.int64)
    for observations, levels in sorted(fixed_classes(model), key=lambda found: -found[1].max()):
        # A record that lacks the traits so far joins its contemporaries in this one.
        records = model.record[observations]
        of_level = by_record.max() + 1 + np.arange(levels.max() + 1)
        is_placed = by_record[records] > 0
        of_level[levels[is_placed]] = by_record[records[is_placed]]
        by_record[records[~is_placed]] = of_level[levels[~is_placed]]
    levels = by_record[model.record]
    # Apart, each record would seem to tell the animal from its dam anew.
    if has_several_effects(model):
        by_animal = np.zeros(len(pedigree), np.int64)
        by_animal[animals] = levels
        levels = by_animal[animals]
    family = np.where(pedigree.sire[animals] >= 0, pedigree.sire[animals], animals)
    is_widespread = np.bincount(levels)[levels] > _WIDESPREAD
    return np.unique(np.where(is_widespread, -1 - family, levels), return_inverse=True)[1]


def _membership(clusters: Ints) -> sparse.csr_array:
    """Clusters by their members."""
    return sparse.csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters)))))


def _ties(model: Model, pedigree: Pedigree, animals: Ints, groups: Ints) -> sparse.csr_array:
    """For each group, the number of its records that each animal and each other effect acts on."""

    def counts(codes: Ints, width: int) -> sparse.csr_array:
        known = codes >= 0
        places = groups[known], codes[known]
        return sparse.csr_array((np.ones(known.sum()), places), (groups.max() + 1, width))

    kin = [
        counts(k, len(pedigree)) for k in (animals, pedigree.sire[animals], pedigree.dam[animals])
    ]
    parts = [kin[0] + kin[1] + kin[2], _membership(groups) @ (model.fixed != 0)]
    for term in model.terms_besides(GENETIC):
        parts.append(counts(levels_of(term.incidence[0]), term.size))
    ties = sparse.hstack(parts, format="csr")
    totals = ties.sum(axis=0)
    return ties[:, np.flatnonzero((totals > 1) & (totals <= _WIDESPREAD))]


def _largest_in_rows(matrix: sparse.csr_array) -> tuple[Ints, Ints]:
    """The rows that hold anything, and the position in `data` of the largest element of each."""
    rows = np.flatnonzero(np.diff(matrix.indptr))
    if not len(rows):
        return rows, rows
    starts = matrix.indptr[rows]
    largest = np.repeat(np.maximum.reduceat(matrix.data, starts), np.diff(matrix.indptr)[rows])
    candidates = np.flatnonzero(matrix.data == largest)
    return rows, candidates[np.searchsorted(candidates, starts)]


def _joined(ties: sparse.csr_array, sizes: Floats) -> Ints:
    """The new cluster of each old one. An effect ties its clusters to the one that has most of it,
    which takes no more room than `ties`.
    """
    by_effect = sparse.csr_array(ties.T)
    effects, largest = _largest_in_rows(by_effect)
    shares = by_effect.data[largest] / by_effect.sum(axis=1)[effects]
    homes = sparse.csr_array((shares, (effects, by_effect.indices[largest])), by_effect.shape)
    links = ties @ homes
    links = sparse.triu(links + links.T, 1, format="coo")
    links.data /= sizes[links.row] * sizes[links.col]
    links = sparse.csr_array(links + links.T)
    clusters, closest = _largest_in_rows(links)
    if len(clusters):  # a herd that is whole waits while others, which are not, find their parts
        is_close = links.data[closest] >= np.median(links.data[closest])
        clusters, closest = clusters[is_close], closest[is_close]
    chosen = sparse.csr_array(
        (np.ones(len(clusters)), (clusters, links.indices[closest])), links.shape
    )
    return sparse.csgraph.connected_components(chosen, directed=False)[1]


def _places_of_animals(pedigree: Pedigree, animals: Ints, places: Ints) -> Ints:
    """An animal stands with its records; else with an offspring, or else with a parent."""
    out = np.full(len(pedigree) + 1, -1)  # the last one is any unknown parent
    out[animals] = places
    order = np.argsort(pedigree.generations, kind="stable")
    generations = np.split(order, np.cumsum(np.bincount(pedigree.generations))[:-1])
    for members in reversed(generations):
        for parents in (pedigree.sire[members], pedigree.dam[members]):
            waits = (parents >= 0) & (out[parents] < 0) & (out[members] >= 0)
            out[parents[waits]] = out[members[waits]]
    for members in generations:
        for parents in (pedigree.dam[members], pedigree.sire[members]):
            out[members] = np.where(out[members] < 0, out[parents], out[members])
    return out[:-1].clip(0)


class Neighbourhoods:
    """Each observation and each animal has one of `count` places along a line.

    `carriers` has the animal whose genes act on each record, or -1.
    """

    def __init__(self, model: Model, pedigree: Pedigree, carriers: Ints) -> None:
        animals = carriers[model.record].clip(0)
        groups = _groups(model, pedigree, animals)
        ties, sizes = _ties(model, pedigree, animals, groups), np.bincount(groups).astype(float)
        self.count = len(sizes)
        rounds: list[Ints] = [np.arange(self.count)]  # each group's cluster
        while (joined := _joined(ties, sizes)).max() + 1 < len(sizes):
            ties, sizes = _membership(joined) @ ties, np.bincount(joined, sizes)
            rounds.append(joined[rounds[-1]])
        order = np.lexsort(rounds)
        self.of_observations: Ints = np.argsort(order)[groups]
        self.of_animals = _places_of_animals(pedigree, animals, self.of_observations)
        # The rounds for which each place stayed apart from the one before it.
        self._gaps = sum(np.diff(clusters[order], prepend=-1) != 0 for clusters in rounds)
        self._before = np.append(0, np.cumsum(np.bincount(self.of_observations)))

    def n_observations(self, places: slice) -> int:
        """The number of observations at these places."""
        return int(self._before[places.stop] - self._before[places.start])

    def halves(self, places: slice) -> list[slice]:
        """Two or more places, cut at the widest gap that is near their middle."""
        cuts = np.arange(places.start + 1, places.stop)
        shares = (self._before[cuts] - self._before[places.start]) / self.n_observations(places)
        off_centre = np.abs(shares - 0.5)
        cut = int(cuts[np.argmax((off_centre < 0.25) * np.take(self._gaps, cuts) - off_centre)])
        return [slice(places.start, cut), slice(cut, places.stop)]
