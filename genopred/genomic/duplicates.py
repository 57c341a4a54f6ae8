"""Samples that are too alike to be two animals, unless they are identical twins or clones."""

import numpy as np

from genopred import parallel
from genopred.arrays import Floats, Ints
from genopred.genomic.blend import Means

_SHARE_OF_MEAN_DISTANCE = 0.1  # a correlation of 0.9 where G comes from observed frequencies
_ROWS_AT_ONCE = 32


def duplicates_in_rows(g: Floats, first_row: int, diagonal: Floats, means: Means) -> Ints:
    """Pairs (earlier, later) among rows of G, each later animal with its nearest earlier one.

    The distance gii + gjj − 2gij is used, because the frequencies that centre G do not move it.
    """
    limit = _SHARE_OF_MEAN_DISTANCE * means.spread

    def search(rows: slice) -> Ints:
        animals = np.arange(rows.start, rows.stop) + first_row
        nearness = g[rows, : animals[-1] + 1] - diagonal[: animals[-1] + 1] / 2
        nearness[:, animals[0] :][~np.tri(len(animals), k=-1, dtype=bool)] = -np.inf
        nearest = nearness.argmax(axis=1)
        close = diagonal[animals] / 2 - nearness[np.arange(len(animals)), nearest] < limit
        return np.column_stack([nearest, animals])[close]

    return np.vstack(parallel.side_by_side(search, parallel.blocks(len(g), _ROWS_AT_ONCE)))


def duplicates(g: Floats) -> Ints:
    return duplicates_in_rows(g, 0, g.diagonal().copy(), Means.of_matrix(g))
