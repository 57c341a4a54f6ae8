"""What known animals say about their relatives, from the sparse inverse of A alone.

Index 2 is the known animals and 1 the others. The regression A12·A22⁻¹ equals −(A¹¹)⁻¹·A¹²
(Fernando et al. 2014), so one sparse factor of A¹¹ stands in for the dense inverse of A22.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats, Ints
from genopred.core.linalg.sparse import CholeskyFactor, SymbolicFactor


class Conditional:
    """The distribution of the other animals' breeding values, given those of the `known`.

    `inverse` is A⁻¹, best of the known animals and their ancestors, whose factor stays small.
    """

    def __init__(self, inverse: sparse.csr_array, known: Ints) -> None:
        self.known = known
        self.others = np.delete(np.arange(inverse.shape[0]), known)
        of_others = inverse[self.others]
        self._among_others, self._links = of_others[:, self.others], of_others[:, known]
        self._among_known = inverse[known][:, known]

    @cached_property
    def analysis(self) -> SymbolicFactor:
        """The symbolic factorisation of A¹¹, which tells what its factor will cost."""
        return SymbolicFactor(self._among_others)

    @cached_property
    def _factor(self) -> CholeskyFactor:
        return self.analysis.factor(self._among_others)

    def prepare(self) -> None:
        """Factor A¹¹ now, before several threads each set about it."""
        if len(self.others):
            _ = self._factor

    def residual_times(self, by_other: Floats) -> Floats:
        """The product (A¹¹)⁻¹·by_other, with the covariance that the others keep."""
        return self._factor.solve(by_other) if len(self.others) else by_other

    def predict(self, by_known: Floats, by_other: Floats | float = 0.0) -> Floats:
        """The others' expected values A12·A22⁻¹·by_known, plus (A¹¹)⁻¹·by_other."""
        return self.residual_times(by_other - self._links @ by_known)

    def gather(self, by_known: Floats, by_other: Floats) -> Floats:
        """Values of all animals, passed to the known ones: by_known + A22⁻¹·A21·by_other."""
        return by_known - self._links.T @ self.residual_times(by_other)

    def solve(self, by_known: Floats) -> Floats:
        """The product A22⁻¹·by_known, without forming A22."""
        return self._among_known @ by_known + self._links.T @ self.predict(by_known)
