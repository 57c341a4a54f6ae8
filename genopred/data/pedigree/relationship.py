"""Products with A = TDT′, and parts of A, without forming it (Colleau 2002).

T holds the share of each animal's genes that comes from each ancestor. Where a function takes
`variances`, they stand in for the Mendelian variances D.
"""

from typing import Protocol

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints
from genopred.core.machine import require_memory
from genopred.data.pedigree.pedigree import Pedigree

_COLUMNS_AT_ONCE = 16


class Descent(Protocol):
    """Whatever passes values between ancestors and descendants, as a `Pedigree` does."""

    def __len__(self) -> int: ...

    def pass_down(self, columns: Floats) -> None:
        """Overwrite the columns with T times them."""

    def pass_up(self, columns: Floats) -> None:
        """Overwrite the columns with T′ times them."""


def _columns(pedigree: Descent, vectors: Floats) -> Floats:
    if len(vectors) != len(pedigree):
        raise ValueError("a row is needed for each animal of the pedigree")
    return np.array(vectors, float, order="C").reshape(len(pedigree), -1)


def to_descendants(pedigree: Descent, vectors: Floats) -> Floats:
    """The product T · vectors: each animal's own value plus the mean of its parents' results."""
    x = _columns(pedigree, vectors)
    pedigree.pass_down(x)
    return x.reshape(vectors.shape)


def to_ancestors(pedigree: Descent, vectors: Floats) -> Floats:
    """The product T′ · vectors: each animal's own value plus half of each offspring's result."""
    x = _columns(pedigree, vectors)
    pedigree.pass_up(x)
    return x.reshape(vectors.shape)


def _multiply_in_place(pedigree: Pedigree, variances: Floats, x: Floats) -> None:
    pedigree.pass_up(x)
    x *= variances[:, None]
    pedigree.pass_down(x)


def a_times(pedigree: Pedigree, vectors: Floats, variances: Floats | None = None) -> Floats:
    """The product A · vectors, for a vector or for the columns of a matrix."""
    x = _columns(pedigree, vectors)
    _multiply_in_place(
        pedigree, pedigree.mendelian_variances if variances is None else variances, x
    )
    return x.reshape(vectors.shape)


class Submatrix:
    """The pedigree relationships among chosen animals (A22), in their order, never stored."""

    def __init__(self, pedigree: Pedigree, animals: Ints, variances: Floats | None = None) -> None:
        kept = pedigree.ancestors(animals)
        self._pedigree, self._animals = pedigree.take(kept), np.searchsorted(kept, animals)
        self._variances = (
            self._pedigree.mendelian_variances if variances is None else variances[kept]
        )

    def __len__(self) -> int:
        return len(self._animals)

    @property
    def inbreeding(self) -> Floats:
        """The chosen animals' coefficients of inbreeding, with unrelated founders."""
        return self._pedigree.inbreeding[self._animals]

    def times(self, vectors: Floats) -> Floats:
        """The product A22 · vectors, for a vector or for the columns of a matrix."""
        spread = np.zeros((len(self._pedigree), *vectors.shape[1:]))
        np.add.at(spread, self._animals, vectors)
        _multiply_in_place(self._pedigree, self._variances, spread.reshape(len(spread), -1))
        return spread[self._animals]

    def rows(self, rows: slice, columns: slice = slice(None)) -> Floats:
        """The block A22[rows, columns], as a dense matrix."""
        wanted, others = self._animals[rows], self._animals[columns]
        out = np.empty((len(wanted), len(others)))

        def fill(part: slice) -> None:
            x = np.zeros((len(self._pedigree), part.stop - part.start))
            x[wanted[part], np.arange(x.shape[1])] = 1
            _multiply_in_place(self._pedigree, self._variances, x)
            out[part] = x.take(others, axis=0).T

        parallel.map_in_threads(fill, parallel.blocks(len(wanted), _COLUMNS_AT_ONCE))
        return out


def dense_a(
    pedigree: Pedigree, animals: Ints | None = None, variances: Floats | None = None
) -> Floats:
    """The dense relationship matrix A among `animals` (by default all), in their order."""
    animals = np.arange(len(pedigree)) if animals is None else animals
    require_memory(8 * len(animals) ** 2, f"A for {len(animals):,} animals")
    return Submatrix(pedigree, animals, variances).rows(slice(None))
