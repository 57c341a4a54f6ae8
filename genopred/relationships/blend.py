"""G blended with A22, then tuned to its level: shift + factor·(w·G + (1 − w)·A22)."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Floats
from genopred.core.errors import InputError
from genopred.data.pedigree.relationship import Submatrix

Tune = Literal["means", "none"]

_ROWS_AT_ONCE = 16


@dataclass(frozen=True)
class Means:
    """The mean diagonal and mean off-diagonal element of a relationship matrix."""

    diagonal: float
    off_diagonal: float

    @classmethod
    def from_sums(cls, diagonal: Floats, total: float) -> "Means":
        """The means of a matrix with this diagonal and this sum of all elements."""
        count, trace = len(diagonal), float(diagonal.sum())
        return cls(trace / count, (float(total) - trace) / max(1, count * (count - 1)))

    @classmethod
    def of_matrix(cls, matrix: Floats) -> "Means":
        """The means of a dense matrix."""
        return cls.from_sums(matrix.diagonal(), matrix.sum())

    @classmethod
    def of_pedigree(cls, a22: Submatrix) -> "Means":
        """The means of A22, without forming it."""
        return cls.from_sums(1 + a22.inbreeding, a22.times(np.ones(len(a22))).sum())

    @property
    def spread(self) -> float:
        """The variance among the animals that the matrix implies."""
        return self.diagonal - self.off_diagonal


@dataclass(frozen=True)
class Blend:
    """Gw = shift + factor·(weight·G + (1 − weight)·A22)."""

    weight: float = 1.0
    shift: float = 0.0
    factor: float = 1.0

    @classmethod
    def tuned(cls, weight: float, g: Means, a22: Means) -> "Blend":
        """The blend whose mean diagonal and mean off-diagonal are those of A22."""
        spread = weight * g.spread + (1 - weight) * a22.spread
        if spread <= 0:
            raise InputError("--tune means: G's diagonal is no larger than its other elements")
        factor = a22.spread / spread
        diagonal = weight * g.diagonal + (1 - weight) * a22.diagonal
        return cls(weight, a22.diagonal - factor * diagonal, factor)

    def at_base(self, uncertainty: float) -> "Blend":
        """For a G about the estimated base, to which this gives that estimate's error variance."""
        return replace(self, shift=(1 - self.on_a22) * uncertainty)

    @property
    def on_g(self) -> float:
        """The multiple of G in the blend."""
        return self.factor * self.weight

    @property
    def on_a22(self) -> float:
        """The multiple of A22 in the blend; in GBLUP, of I."""
        return self.factor * (1 - self.weight)

    def apply(self, g: Floats, a22: Floats | None) -> Floats:
        """Overwrite `g` with the blend. `a22` has its shape, and may be None without a share."""

        def blend(rows: slice) -> None:
            g[rows] *= self.on_g
            g[rows] += self.shift if a22 is None else self.shift + self.on_a22 * a22[rows]

        if self != Blend():
            parallel.map_in_threads(blend, parallel.blocks(len(g), _ROWS_AT_ONCE))
        return g
