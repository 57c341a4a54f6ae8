"""The space in which REML searches, and the boundary that keeps each matrix positive definite."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from genopred.core.arrays import Floats
from genopred.inference.solvers.solver import Solver
from genopred.inference.variances.start import Units, with_held
from genopred.inference.variances.steps import Bound
from genopred.model.terms import Variances
from genopred.model.variances import VarianceParameters

SLIVER = 1e-12


def _bases(parameters: VarianceParameters) -> Iterator[tuple[slice, Floats]]:
    """For each matrix with any parameters: their place in the vector, and the direction of each."""
    first = 0
    for _, group in groupby(parameters.elements, lambda element: element.source.name):
        own = list(group)
        basis = np.zeros((len(own), *own[0].source.held.shape))
        for direction, (_, row, column) in zip(basis, own, strict=True):
            direction[row, column] = direction[column, row] = 1
        yield slice(first, first := first + len(own)), basis


class ParameterSpace:
    """The parameters in units of their traits' variances, where the floor is one number."""

    def __init__(self, solver: Solver) -> None:
        model, self.floor = solver.model, solver.floor
        self.parameters = VarianceParameters(model)
        self.units = Units.of(model, solver.scales_by_diagonal)
        self._scales = {name: np.sqrt(np.outer(u, u)) for name, u in self.units.by_source.items()}
        self.scale = self.parameters.vector(self._scales)
        # Matrices that are held whole set no bounds.
        self._moving = [source for source in model.covariances if source.free.any()]
        self._bases = list(_bases(self.parameters))

    def _matrices(self, position: Floats) -> Variances:
        free = self.parameters.directions(position)
        return {s.name: free[s.name] + s.held / self._scales[s.name] for s in self._moving}

    def place(self, variances: Variances) -> Floats:
        """The nearest position above the floor."""
        variances = {
            s.name: with_held(s, variances[s.name]) if s.held.any() else variances[s.name]
            for s in self._moving
        }
        lifted = self._matrices(self.parameters.vector(variances) / self.scale)
        for matrix in lifted.values():
            lack = max(0, 1.001 * self.floor - np.linalg.eigvalsh(matrix)[0])
            matrix += lack * np.eye(len(matrix))
        return self.parameters.vector(lifted)

    def variances(self, position: Floats) -> Variances:
        """The covariance matrices at a position."""
        return self.parameters.matrices(position * self.scale)

    def bounds(self, position: Floats, margin: float) -> list[Bound]:
        """What a step may take from each matrix. A sliver is left, to slide along the boundary."""
        spectra = [np.linalg.eigh(matrix) for matrix in self._matrices(position).values()]
        sliver = SLIVER * max(1, *(values[-1] for values, _ in spectra))
        bounds = []
        for (values, vectors), (own, basis) in zip(spectra, self._bases, strict=True):
            spare = np.maximum((values - self.floor) * (1 - margin), sliver)
            bounds.append(Bound((vectors * spare) @ vectors.T, own, basis))
        return bounds

    def reduced_ranks(self, position: Floats) -> dict[str, int]:
        """The rank of each matrix that is singular at a position."""
        ranks = {}
        for name, matrix in self._matrices(position).items():
            if (rank := int((np.linalg.eigvalsh(matrix) >= 2 * self.floor).sum())) < len(matrix):
                ranks[name] = rank
        return ranks
