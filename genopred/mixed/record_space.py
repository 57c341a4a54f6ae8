"""Dense algebra on V itself. It never inverts the relationship, so G may be singular."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Protocol

import numpy as np

from genopred import parallel
from genopred.arrays import Floats, Ints
from genopred.linalg import dense
from genopred.linalg.inverse import DenseInverse
from genopred.mixed.lanczos import lanczos_estimates
from genopred.mixed.model import Model, Variances
from genopred.mixed.relationship import not_a_covariance
from genopred.mixed.solver import COSTLY_SIZE, COSTLY_TOLERANCE, Solver, System

_ROWS_AT_ONCE = 16
_ANIMALS_AT_ONCE = 1024
_WORTH_A_START = 400  # observations


class CovarianceInverse(Protocol):
    log_determinant: float

    def solve(self, right: Floats) -> Floats: ...

    def quadratics(self, columns: Floats) -> Floats: ...


class RecordSpace(Solver):
    name = "dense record space"

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        if len(model) >= COSTLY_SIZE:
            self.tolerance = COSTLY_TOLERANCE
        # For each term and dimension, the observations on which it acts and their levels.
        self.acting = [
            [(np.flatnonzero(np.diff(part.indptr)), part.indices) for part in term.incidence]
            for term in model.terms[:-1]
        ]

    @cached_property
    def _relationships(self) -> tuple[Floats, Ints]:
        used = np.unique(np.concatenate([levels for _, levels in self.acting[0]]))
        matrix, where = self.model.relationship.columns(used)
        column = np.full(self.model.genetic.size, -1)
        column[used] = where
        return matrix, column

    def structure(self, term: int, row_levels: Ints, column_levels: Ints) -> Floats:
        """Part of a term's K. The columns are levels that have observations."""
        if term > 0:
            return (row_levels[:, None] == column_levels).astype(float)
        matrix, column = self._relationships
        return matrix[row_levels].take(column[column_levels], axis=1)

    def strips(self, rows: slice) -> Iterator[tuple[int, int, int, tuple, Floats]]:
        """Each term's Z_a·K·Z_b′ within these rows, as far right as their last diagonal element."""
        for term, dimensions in enumerate(self.acting):
            for a, (own, own_levels) in enumerate(dimensions):
                inside = slice(*np.searchsorted(own, [rows.start, rows.stop]))
                for b, (other, other_levels) in enumerate(dimensions):
                    before = slice(0, np.searchsorted(other, rows.stop))
                    if inside.start < inside.stop and before.stop:
                        part = self.structure(term, own_levels[inside], other_levels[before])
                        yield term, a, b, _grid(own[inside] - rows.start, other[before]), part

    def covariance(self, variances: Variances) -> Floats:
        """The lower triangle of V."""
        out = np.zeros((len(self.model), len(self.model)))

        def fill(rows: slice) -> None:
            for term, a, b, where, part in self.strips(rows):
                part *= variances[term][a, b]
                out[rows][where] += part

        self._fill_rows(fill)
        residual = self.model.residual_matrix(variances[-1]).tocoo()
        out[residual.row, residual.col] += residual.data
        return out

    def inverse(self, variances: Variances) -> DenseInverse:
        try:
            return DenseInverse(self.covariance(variances))
        except dense.NotPositiveDefinite:
            raise not_a_covariance("G") from None

    def improve_start(self, variances: Variances) -> Variances:
        if not self.model.is_simple or len(self.model) < _WORTH_A_START:
            return variances
        levels, root = self.acting[0][0][1], np.sqrt(self.model.weights)
        root /= (size := np.sqrt(np.mean(root**2) * self.model.relationship.typical_variance()))
        matrix = np.empty((len(levels), len(levels)), np.float32)

        def fill(rows: slice) -> None:
            part = self.structure(0, levels[rows], levels)
            part *= root
            np.multiply(part, root[rows, None], out=matrix[rows], casting="same_kind")

        self._fill_rows(fill)
        found = lanczos_estimates(self.model, matrix)
        return [found[0] / size**2, found[1]] if found else variances

    def _fill_rows(self, fill: Callable[[slice], None]) -> None:
        _ = self._relationships  # made once, before the threads need it
        parallel.side_by_side(fill, parallel.blocks(len(self.model), _ROWS_AT_ONCE))

    def at(self, variances: Variances) -> System:
        return ExactSystem(self, variances)


def _grid(rows: Ints, columns: Ints) -> tuple:
    """An index for rows by columns, with slices where they run on, as they nearly always do."""
    runs = [slice(x[0], x[-1] + 1) if x[-1] - x[0] < len(x) else x for x in (rows, columns)]
    return tuple(runs) if any(isinstance(run, slice) for run in runs) else np.ix_(rows, columns)


class RecordSystem(System):
    """Generalised least squares and PEV, from any form of V⁻¹."""

    def __init__(self, space: RecordSpace, variances: Variances, inverse: CovarianceInverse):
        self.space, self.model, self.variances = space, space.model, variances
        self._inverse = inverse
        solved = inverse.solve(self.model.fixed.toarray())
        self._normal = dense.cholesky(np.ascontiguousarray(self.model.fixed.T @ solved))
        # P = V⁻¹ − absorbed · absorbed′
        self.absorbed = dense.solve_triangle(self._normal, solved.T).T
        self.log_determinant = inverse.log_determinant + dense.log_determinant(self._normal)

    def solve(self, right: Floats, fixed_right: Floats | None = None) -> tuple[Floats, Floats]:
        half = self.absorbed.T @ right
        if fixed_right is not None:
            half -= dense.solve_triangle(self._normal, fixed_right.copy())
        projected = self._inverse.solve(right) - self.absorbed @ half
        return projected, dense.solve_triangle(self._normal, half, transpose=True)

    def fixed_error_variances(self) -> Floats:
        return (np.tril(dense.invert_triangle(self._normal.copy())) ** 2).sum(axis=0)

    def ready_errors(self) -> Floats:
        """Each animal's PEV were the fixed effects known, where it comes free; NaN elsewhere."""
        return np.full(self.model.genetic.size, np.nan)

    def _explained(self, animals: Ints, dimension: int) -> Floats:
        """c′V⁻¹c, where c is the covariance of the observations with an animal's value."""
        shared = np.zeros((len(animals), len(self.model)))
        for other, (observations, levels) in enumerate(self.space.acting[0]):
            if len(observations):
                part = self.space.structure(0, animals, levels)
                where = _grid(np.arange(len(animals)), observations)
                shared[where] += self.variances[0][dimension, other] * part
        return self._inverse.quadratics(shared.T)

    def error_variances(self, animals: Ints) -> Floats:
        genetic, covariance = self.model.genetic, self.variances[0]
        errors = np.repeat(self.ready_errors()[animals, None], len(covariance), axis=1)
        rest = np.flatnonzero(np.isnan(errors[:, 0]))
        errors[rest] = np.outer(
            self.model.relationship.diagonal()[animals[rest]], covariance.diagonal()
        )
        for part in parallel.blocks(len(rest), _ANIMALS_AT_ONCE):
            for dimension in range(len(covariance)):
                errors[rest[part], dimension] -= self._explained(animals[rest[part]], dimension)
        for part in parallel.blocks(self.model.n_fixed, dense.TILE):
            loadings = genetic.to_levels(self.absorbed[:, part])
            errors += (genetic.covariance_times(covariance, loadings)[animals] ** 2).sum(axis=2)
        return errors


class ExactSystem(RecordSystem):
    def __init__(self, space: RecordSpace, variances: Variances) -> None:
        self._dense = space.inverse(variances)
        super().__init__(space, variances, self._dense)

    def ready_errors(self) -> Floats:
        errors = super().ready_errors()
        if self.model.is_simple and self._dense.has_diagonal:
            noise = self.variances[1][0, 0] / self.model.weights
            errors[self.space.acting[0][0][1]] = noise - noise**2 * self._dense.diagonal()
        return errors

    def error_variances(self, animals: Ints) -> Floats:
        if self.model.is_simple:
            recorded = np.isin(animals, self.space.acting[0][0][1]).sum()
            if 3 * recorded > len(self.model):  # then the whole diagonal is the cheaper way
                self._dense.diagonal()
        return super().error_variances(animals)

    def _simple_traces(self) -> list[Floats]:
        """tr(PV) is known, so the diagonal of P gives both traces."""
        diagonal = self._dense.diagonal() - np.einsum("ij,ij->i", self.absorbed, self.absorbed)
        residual = (diagonal / self.model.weights).sum()
        genetic = len(self.model) - self.model.n_fixed - self.variances[1] * residual
        return [genetic / self.variances[0], np.array([[residual]])]

    def traces(self) -> list[Floats]:
        if self.model.is_simple:
            return self._simple_traces()
        inverse, model = self._dense.matrix(), self.model
        residual = model.terms[-1].incidence
        pairs = [[first @ second.T for second in residual] for first in residual]

        def strip_traces(rows: slice) -> list[Floats]:
            """Half of each trace: an element left of the diagonal stands for its mirror too."""
            left = slice(0, rows.stop)
            strip = inverse[rows, left] - self.absorbed[rows] @ self.absorbed[left].T
            strip[:, rows] /= 2
            halves: list[Floats] = [np.zeros(matrix.shape) for matrix in self.variances]
            for term, a, b, where, part in self.space.strips(rows):
                halves[term][a, b] = np.einsum("ij,ij->", strip[where], part)
            for a, b in np.ndindex(halves[-1].shape):
                part = pairs[a][b][rows, left].tocoo()
                halves[-1][a, b] = strip[part.row, part.col] @ part.data
            return halves

        parts = parallel.blocks(len(model), dense.TILE)
        by_strip = parallel.side_by_side(strip_traces, parts, uses_blas=True)
        halves = [np.sum(by_term, axis=0) for by_term in zip(*by_strip, strict=True)]
        return [half + half.T for half in halves]
