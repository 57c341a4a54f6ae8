"""Several traits as independent single ones, by the canonical transformation (Meyer 1985).

Where all traits share their records, weights and fixed effects, and have no random effect but the
animal's, one T gives T′·Σe·T = I and a diagonal T′·Σa·T. So t traits cost t fits, and not t³.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from genopred.arrays import Floats, Ints
from genopred.mixed.exact import ExactSolver
from genopred.mixed.model import Model, Variances
from genopred.mixed.record_space import RecordSpace
from genopred.mixed.solver import System


def common_model(model: Model) -> Model | None:
    """The model of the first trait, if there are several and all have it."""
    traits = len(model.traits)
    if traits == 1 or len(model.terms) > 2 or len(model.genetic.dimensions) > traits:
        return None
    rows, columns = slice(len(model) // traits), next(model.fixed_columns())
    fixed = model.fixed[rows, columns]
    repeated = sparse.block_diag([fixed] * traits, format="csr")
    by_observation = model.record, model.weights
    if (
        not all(np.array_equal(x, np.tile(x[rows], traits)) for x in by_observation)
        or model.trait[rows].any()
        or repeated.shape != model.fixed.shape
        or (repeated != model.fixed).nnz
    ):
        return None
    return Model(
        traits=model.traits[:1],
        values=model.values[rows],
        weights=model.weights[rows],
        trait=model.trait[rows],
        record=model.record[rows],
        fixed=fixed,
        designs=model.designs[:1],
        terms=[
            replace(term, dimensions=term.dimensions[:1], incidence=[term.incidence[0][rows]])
            for term in model.terms
        ],
        trait_means=model.trait_means[:1],
        column_means=model.column_means[columns],
    )


class Canonical(ExactSolver):
    """`solver` makes the solver of one trait."""

    def __init__(self, model: Model, solver: Callable[[Model], ExactSolver]) -> None:
        common = common_model(model)
        assert common is not None
        self.single = solver(common)
        super().__init__(model, self.single.dense_size)
        self.name, self.floor = f"{self.single.name}, by canonical traits", self.single.floor

    @property
    def parts(self) -> list[ExactSolver]:
        return [self.single] * len(self.model.traits)

    def at(self, variances: Variances, dtype: type = np.float64) -> System:
        return _Transformed(self.single, variances, dtype)

    def improve_start(self, variances: Variances) -> Variances:
        if isinstance(self.single, RecordSpace):
            by_trait = self.model.values.reshape(len(self.model.traits), -1).T
            variances = self.single.spectral_covariances(by_trait) or variances
        return super().improve_start(variances)


def _mixed(weights: Floats, by_trait: Floats) -> Floats:
    """(weights ⊗ I) · by_trait"""
    return (weights @ by_trait.reshape(len(weights), -1)).reshape(by_trait.shape)


class _Transformed(System):
    def __init__(self, single: ExactSolver, variances: Variances, dtype: type) -> None:
        genetic, residual = map(np.linalg.cholesky, variances)
        axes, deviations, _ = np.linalg.svd(np.linalg.solve(residual, genetic))
        self._forth, self._back = np.linalg.solve(residual.T, axes), residual @ axes  # T and T⁻¹′
        self._systems = [single.at([np.array([[d**2]]), np.eye(1)], dtype) for d in deviations]
        freedom = len(single.model) - single.model.n_fixed
        self.log_determinant = sum(system.log_determinant for system in self._systems)
        self.log_determinant += 2 * freedom * float(np.log(residual.diagonal()).sum())

    def solve(self, right: Floats, fixed_right: Floats | None = None) -> tuple[Floats, Floats]:
        count = len(self._systems)
        sides = [np.split(_mixed(self._forth.T, right), count)]
        if fixed_right is not None:
            sides.append(np.split(_mixed(self._back.T, fixed_right), count))
        solved = [system.solve(*own) for system, *own in zip(self._systems, *sides, strict=True)]
        projected, fixed = map(np.vstack, zip(*solved, strict=True))
        return _mixed(self._forth, projected), _mixed(self._back, fixed)

    def traces(self) -> list[Floats]:
        by_term = np.array([np.ravel(system.traces()) for system in self._systems]).T
        return [(self._forth * traces) @ self._forth.T for traces in by_term]

    def error_variances(self, animals: Ints) -> Floats:
        own = np.hstack([system.error_variances(animals) for system in self._systems])
        return own @ self._back.T**2

    def fixed_error_variances(self) -> Floats:
        own = np.concatenate([system.fixed_error_variances() for system in self._systems])
        return _mixed(self._back**2, own)
