"""The working variates of average-information REML: the derivatives of V, times a vector."""

from collections.abc import Callable, Iterator

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Floats
from genopred.model.terms import Variances
from genopred.model.variances import VarianceParameters

_NUMBERS_IN_A_BLOCK = 1 << 23


def variates_at_once(n_observations: int) -> int:
    """The columns that are formed together."""
    return max(4, _NUMBERS_IN_A_BLOCK // n_observations // 8 * 8)


class Variates:
    """F, observations by parameters, which would grow with the cube of the traits if stored.

    `related` has K·Z′ times the vector for each source: levels by dimensions.
    """

    def __init__(self, parameters: VarianceParameters, related: Variances) -> None:
        self.parameters, self._related = parameters, related
        self._subtracted: list[tuple[Floats, Floats]] = []

    @classmethod
    def of_each(cls, parameters: VarianceParameters, vectors: Floats) -> Iterator["Variates"]:
        """Those of each column."""
        sources = parameters.model.covariances
        related = {source.name: source.related(source.to_levels(vectors)) for source in sources}
        for column in range(vectors.shape[1]):
            yield cls(parameters, {name: each[:, :, column] for name, each in related.items()})

    @classmethod
    def of(cls, parameters: VarianceParameters, vector: Floats) -> "Variates":
        """Those of one vector."""
        return next(cls.of_each(parameters, vector[:, None]))

    def subtract(self, column: Floats, by_parameter: Floats) -> None:
        """Take this outer product off F."""
        self._subtracted.append((column, by_parameter))

    def columns(self, part: slice = slice(None)) -> Floats:
        """Some columns of F, or all."""
        elements = self.parameters.elements[part]
        out = np.empty((len(self.parameters.model), len(elements)))
        for place, (source, a, b) in enumerate(elements):
            effects = self._related[source.name]
            out[:, place] = source.of_dimension(a, effects[:, b])
            if a != b:
                out[:, place] += source.of_dimension(b, effects[:, a])
        for column, by_parameter in self._subtracted:
            out -= np.outer(column, by_parameter[part])
        return out

    def blocks(self) -> Iterator[Floats]:
        """The columns of F, as many at a time as memory allows."""
        width = variates_at_once(len(self.parameters.model))
        return map(self.columns, parallel.blocks(len(self.parameters), width))

    def transposed_times(self, vectors: Floats) -> Floats:
        """F′ · vectors, or one vector."""
        products = {
            source.name: np.tensordot(self._related[source.name], source.to_levels(vectors), (0, 0))
            for source in self.parameters.model.covariances
        }
        pairs = [(products[source.name], a, b) for source, a, b in self.parameters.elements]
        out = np.array([own[a, b] + (a != b) * own[b, a] for own, a, b in pairs])
        for column, by_parameter in self._subtracted:
            out -= np.multiply.outer(by_parameter, column @ vectors)
        return out

    def quadratic(self, times: Callable[[Floats], Floats]) -> Floats:
        """F′MF, for the symmetric M by which `times` multiplies."""
        out = np.hstack([self.transposed_times(times(block)) for block in self.blocks()])
        return (out + out.T) / 2
