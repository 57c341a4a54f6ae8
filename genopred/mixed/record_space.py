"""Dense algebra on V itself. It never inverts the relationship, so G may be singular."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from genopred import parallel
from genopred.arrays import Floats, Ints
from genopred.linalg import dense
from genopred.linalg.inverse import DenseInverse
from genopred.mixed import lanczos
from genopred.mixed.exact import ExactSolver
from genopred.mixed.model import Model, Variances
from genopred.mixed.relationship import NotACovariance, not_a_covariance
from genopred.mixed.solver import System

_ROWS_AT_ONCE = 16
_ANIMALS_AT_ONCE = 1024
_WORTH_A_START = 400  # observations


class CovarianceInverse(Protocol):
    log_determinant: float

    def solve(self, right: Floats) -> Floats: ...

    def quadratics(self, columns: Floats) -> Floats: ...


class RecordSpace(ExactSolver):
    name = "dense record space"

    def __init__(self, model: Model) -> None:
        super().__init__(model, len(model))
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
        """Part of a term's K, perhaps as a view. The columns are levels that have observations."""
        if term > 0:
            return (row_levels[:, None] == column_levels).astype(float)
        matrix, column = self._relationships
        return matrix[_grid(row_levels, column[column_levels])]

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

    def covariance(self, variances: Variances, dtype: type) -> Floats:
        """The lower triangle of V."""
        out: Floats = np.zeros((len(self.model), len(self.model)), dtype)

        def fill(rows: slice) -> None:
            for term, a, b, where, part in self.strips(rows):
                out[rows][where] += variances[term][a, b] * part

        self._fill_rows(fill)
        residual = self.model.residual_matrix(variances[-1]).tocoo()
        out[residual.row, residual.col] += residual.data
        return out

    def inverse(self, variances: Variances, dtype: type = np.float64) -> DenseInverse:
        try:
            return DenseInverse(self.covariance(variances, dtype))
        except dense.NotPositiveDefinite:
            raise not_a_covariance("G") from None

    def _weighted_relationships(self) -> tuple[Floats, float]:
        """What `lanczos` takes, in single precision, and by what it has been divided."""
        levels, weights = self.acting[0][0][1], self.model.weights
        size = float(weights.mean()) * self.model.relationship.typical_variance()
        root, matrix = np.sqrt(weights / size), np.empty((len(levels), len(levels)), np.float32)

        def fill(rows: slice) -> None:
            part = self.structure(0, levels[rows], levels) * root
            np.multiply(part, root[rows, None], out=matrix[rows], casting="same_kind")

        self._fill_rows(fill)
        return matrix, size

    def spectral_covariances(self, traits: Floats) -> Variances | None:
        """Rough estimates for the columns of `traits`, each of which has this simple model."""
        if not self.is_costly:
            return None
        matrix, size = self._weighted_relationships()
        found = lanczos.covariances(self.model, matrix, traits)
        return found and [found[0] / size, found[1]]

    def _spectral_variances(self) -> Variances | None:
        matrix, size = self._weighted_relationships()
        if not (found := lanczos.likelihoods(self.model, matrix, self.model.values[:, None])):
            return None
        del matrix
        ratio, unit = found[0].best_ratio(), np.eye(1)
        # Where single precision is too coarse, the exact iterations do this part too.
        with suppress(dense.NotPositiveDefinite, NotACovariance):
            trace = self.at([ratio / size * unit, unit], np.float32).traces()[1]
            found[0].calibrate(ratio, trace.item())
        genetic, residual = found[0].estimates()
        return [genetic / size * unit, residual * unit]

    def improve_start(self, variances: Variances) -> Variances:
        suits = self.model.is_simple and len(self.model) >= _WORTH_A_START
        return (suits and self._spectral_variances()) or super().improve_start(variances)

    def _fill_rows(self, fill: Callable[[slice], None]) -> None:
        _ = self._relationships  # made once, before the threads need it
        parallel.side_by_side(fill, parallel.blocks(len(self.model), _ROWS_AT_ONCE))

    def at(self, variances: Variances, dtype: type = np.float64) -> System:
        return ExactSystem(self, variances, dtype)


def _grid(rows: Ints, columns: Ints) -> tuple:
    """An index for rows by columns, with slices where they run on, as they nearly always do."""
    runs = [slice(x[0], x[-1] + 1) if (np.diff(x) == 1).all() else x for x in (rows, columns)]
    return tuple(runs) if any(isinstance(run, slice) for run in runs) else np.ix_(rows, columns)


class RecordSystem(System):
    """Generalised least squares and PEV, from any form of V⁻¹."""

    def __init__(self, space: RecordSpace, variances: Variances, inverse: CovarianceInverse):
        self.space, self.model, self.variances = space, space.model, variances
        self._inverse = inverse
        solved = inverse.solve(self.model.fixed.toarray()).astype(float, copy=False)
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

    @cached_property
    def _fixed_root(self) -> Floats:
        """R, with R′R = (X′V⁻¹X)⁻¹"""
        return np.tril(dense.invert_triangle(self._normal.copy()))

    def fixed_error_variances(self) -> Floats:
        return (self._fixed_root**2).sum(axis=0)

    @abstractmethod
    def ready_errors(self, animals: Ints) -> Floats:
        """The PEV, animals by dimensions, where it comes cheaply; NaN elsewhere."""

    def _explained(self, animals: Ints, dimension: int) -> Floats:
        """c′Pc, where c is the covariance of the observations with an animal's value."""
        shared = np.zeros((len(animals), len(self.model)))
        for other, (observations, levels) in enumerate(self.space.acting[0]):
            if len(observations):
                part = self.space.structure(0, animals, levels)
                where = _grid(np.arange(len(animals)), observations)
                shared[where] += self.variances[0][dimension, other] * part
        of_fixed = np.zeros((len(animals), self.model.n_fixed))
        dense.add_product(of_fixed, shared, self.absorbed)
        return self._inverse.quadratics(shared.T) - np.vecdot(of_fixed, of_fixed)

    def error_variances(self, animals: Ints) -> Floats:
        errors, own = self.ready_errors(animals), self.model.relationship.diagonal()
        for dimension, variance in enumerate(self.variances[0].diagonal()):
            rest = np.flatnonzero(np.isnan(errors[:, dimension]))
            for part in parallel.blocks(len(rest), _ANIMALS_AT_ONCE):
                chosen = animals[rest[part]]
                explained = self._explained(chosen, dimension)
                errors[rest[part], dimension] = variance * own[chosen] - explained
        return errors


class ExactSystem(RecordSystem):
    def __init__(self, space: RecordSpace, variances: Variances, dtype: type) -> None:
        self._dense = space.inverse(variances, dtype)
        super().__init__(space, variances, self._dense)

    def _errors_by_observation(self) -> Floats:
        """Of its genetic part. With E for the other parts of V, that is E − E·V⁻¹·E were the fixed
        effects known, and they add the squares of (V − E)·absorbed."""
        model = self.model
        others = partial(model.environment_times, self.variances)
        noise = sum(
            covariance[row, row] * part.power(2).sum(axis=1)
            for term, covariance in zip(model.terms[1:], self.variances[1:], strict=True)
            for row, part in enumerate(term.incidence)
        )
        if model.is_simple:
            errors = noise - noise**2 * self._dense.diagonal()
        else:
            errors = noise - self._dense.diagonal_through(others)
        for part in parallel.blocks(model.n_fixed, _ROWS_AT_ONCE):
            shared = model.fixed @ self._fixed_root[part].T - others(self.absorbed[:, part])
            errors += np.vecdot(shared, shared)
        return errors

    def ready_errors(self, animals: Ints) -> Floats:
        acting = self.space.acting[0]
        errors = np.full((self.model.genetic.size, len(acting)), np.nan)
        wanted = sum(np.isin(animals, levels).sum() for _, levels in acting)
        is_cheaper = self._dense.is_inverted or 3 * wanted > len(self.model)
        if len(acting) == len(self.model.traits) and is_cheaper:  # no record holds a dam's genes
            by_observation = self._errors_by_observation()
            for dimension, (observations, levels) in enumerate(acting):
                errors[levels, dimension] = by_observation[observations]
        return errors[animals]

    def _traces_of_one_trait(self) -> list[Floats]:
        """tr(PV) is known, so the genetic trace follows from the others, which need only L⁻¹."""
        model, traces = self.model, []
        for term in model.terms[1:-1]:
            summing = term.incidence[0].T
            whole = self._dense.diagonal_through(summing.dot).sum()
            traces.append(whole - ((summing @ self.absorbed) ** 2).sum())
        diagonal = self._dense.diagonal() - np.einsum("ij,ij->i", self.absorbed, self.absorbed)
        traces.append((diagonal / model.weights).sum())
        genetic = len(model) - model.n_fixed - np.ravel(self.variances[1:]) @ traces
        return [genetic / self.variances[0], *np.reshape(traces, (-1, 1, 1))]

    def traces(self) -> list[Floats]:
        if len(self.model.genetic.dimensions) == 1:
            return self._traces_of_one_trait()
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
