"""The model at given variances, known only through products with V."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Floats
from genopred.core.machine import reusing_memory
from genopred.inference.solvers.costs import genotype_cells
from genopred.inference.solvers.iterative.conjugate import (
    ApproximateSolve,
    SolveOutcome,
    Watch,
    conjugate_gradients,
)
from genopred.inference.solvers.solver import Aim
from genopred.model.model import Model
from genopred.model.terms import Variances

ROUGH_FROM = 1e-4  # a tolerance from which rough products are good enough

_NUMBERS_IN_A_BLOCK = 1 << 24
_WORTH_ROUNDING = 1e7  # genotypes in a product
_MOST_COLUMNS = 64
_WORTH_SHARING = 200_000  # records
_FEW_GENOTYPES = 2500  # for each record, up to which G is the lesser part of an iteration


def columns_at_once(model: Model) -> int:
    """Columns that are solved together converge sooner, but each takes memory."""
    longest = max(len(model), model.n_related)
    return min(_MOST_COLUMNS, max(4, _NUMBERS_IN_A_BLOCK // longest // 8 * 8))


def roughness(model: Model) -> int:
    """How rough the products are in which it pays to take steps."""
    is_packed = any(k.z for k in model.relationships.values())
    return 2 if is_packed and genotype_cells(model) >= _WORTH_ROUNDING else 0


@contextmanager
def many_products(model: Model) -> Iterator[None]:
    """The settings of BLAS and of memory under which a long run of products is quickest."""
    with (
        parallel.serial_blas(if_so=roughness(model) > 0),
        reusing_memory(if_so=len(model) >= _WORTH_SHARING),
    ):
        yield


@dataclass(frozen=True)
class Covariance:
    """A model with matrix-free relationships, its variances, and the means to solve it."""

    model: Model
    variances: Variances
    precondition: ApproximateSolve
    max_iterations: int

    def times(self, vectors: Floats, rough: int = 0) -> Floats:
        """V · vectors"""
        return self.model.covariance_times(self.variances, vectors, rough=rough)

    def _sharing(self, count: int) -> tuple[int, int]:
        """Of `count` columns: those in a block, and the blocks that are solved side by side.

        Only the products with G spread over threads. The width never depends on the threads.
        """
        if len(self.model) < _WORTH_SHARING:
            return columns_at_once(self.model), 1
        shares = 2 if self.model.dense_size else 4
        width = min(32, columns_at_once(self.model)) // shares
        if genotype_cells(self.model) > _FEW_GENOTYPES * len(self.model):
            return width, 1 if parallel.threads() > shares else shares
        return min(width, -(-count // 2)), shares  # one block would leave the other threads idle

    def solve(
        self,
        right: Floats,
        fixed_right: Floats | None = None,
        *,
        aim: Aim,
        start: Floats | None = None,
        watch: Watch | None = None,
    ) -> SolveOutcome:
        """As `System.solve`, perhaps from a `start` that obeys the constraint."""

        def solve_part(part: slice) -> SolveOutcome:
            return conjugate_gradients(
                self.times,
                self.precondition,
                self.model.fixed,
                right[:, part],
                None if fixed_right is None else fixed_right[:, part],
                tolerance=aim.tolerance,
                max_iterations=self.max_iterations,
                start=None if start is None else start[:, part],
                rough=roughness(self.model),
                is_quadratic=aim.is_quadratic,
                task=aim.task,
                watch=watch,
            )

        width, at_once = self._sharing(right.shape[1])
        blocks = parallel.blocks(right.shape[1], width)
        with many_products(self.model):
            parts = parallel.map_in_threads(solve_part, blocks, uses_blas=True, at_most=at_once)
        if len(parts) == 1:
            return parts[0]
        return SolveOutcome(
            np.hstack([part.projected for part in parts]),
            np.hstack([part.fixed for part in parts]),
            max(part.iterations for part in parts),
            max(part.residual for part in parts),
        )
