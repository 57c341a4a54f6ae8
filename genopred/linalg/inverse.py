"""The inverse of a dense positive definite matrix, worked out only as far as it is needed."""

import numpy as np

from genopred import parallel
from genopred.arrays import Floats, Ints
from genopred.linalg import dense


class DenseInverse:
    """Takes over `matrix`, and holds in turn L, L⁻¹ and the inverse: a third of the work each."""

    def __init__(self, matrix: Floats) -> None:
        self._values = dense.cholesky(matrix)
        self.log_determinant = dense.log_determinant(matrix)
        self._diagonal: Floats | None = None
        self._is_whole = False

    @property
    def has_diagonal(self) -> bool:
        return self._diagonal is not None

    def diagonal(self) -> Floats:
        if self._diagonal is None:
            lower = dense.invert_triangle(self._values)
            self._diagonal = np.zeros(len(lower))
            for rows in parallel.blocks(len(lower), dense.TILE):
                left = lower[rows, : rows.start]
                self._diagonal[: rows.start] += np.einsum("ij,ij->j", left, left)
                self._diagonal[rows] += (np.tril(lower[rows, rows]) ** 2).sum(axis=0)
        return self._diagonal

    def matrix(self) -> Floats:
        if not self._is_whole:
            self.diagonal()
            dense.mirror(dense.square_triangle(self._values))
            self._is_whole = True
        return self._values

    def _half(self, right: Floats, transpose: bool = False) -> Floats:
        apply = dense.multiply_triangle if self.has_diagonal else dense.solve_triangle
        return apply(self._values, right, transpose=transpose)

    def solve(self, right: Floats) -> Floats:
        if self._is_whole:
            return dense.symmetric_times(self._values, right)
        half = self._half(np.array(right, self._values.dtype, order="C"))
        return self._half(half, transpose=True)

    def quadratics(self, columns: Floats) -> Floats:
        """c′·inverse·c for each column c. The columns may be overwritten."""
        if not self._is_whole:
            half = self._half(columns)
            return np.einsum("ij,ij->j", half, half)
        lower = dense.multiply_triangle(self._values, columns.copy(order="K"))  # half the work
        return np.einsum("ij,ij->j", columns, 2 * lower - self.diagonal()[:, None] * columns)


class DeletedInverse:
    """The inverse of a matrix without some rows and columns, from the inverse W of the whole.

    It is W_kk − W_kd·W_dd⁻¹·W_dk, for the kept rows k and the deleted rows d.
    """

    def __init__(self, whole: DenseInverse, deleted: Ints) -> None:
        self._whole, self._deleted = whole.matrix(), deleted
        self._kept = np.delete(np.arange(len(self._whole)), deleted)
        self._rows = self._whole[deleted]
        self.corner = DenseInverse(self._rows.take(deleted, axis=1))  # W_dd⁻¹
        self.log_determinant = whole.log_determinant + self.corner.log_determinant

    def solve(self, right: Floats) -> Floats:
        padded = np.zeros((len(self._whole), right.shape[1]))
        padded[self._kept] = right
        solved = dense.symmetric_times(self._whole, padded)
        dense.add_product(solved, self._rows.T, self.corner.solve(solved[self._deleted]), -1.0)
        return solved[self._kept]

    def quadratics(self, columns: Floats) -> Floats:
        return np.einsum("ij,ij->j", columns, self.solve(columns))
