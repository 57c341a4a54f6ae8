"""Simpler models that are quick to solve, and so steer the iterations for the real one.

Each keeps the fixed effects, the weights and the covariances among traits.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Floats
from genopred.inference.solvers.costs import genotype_cells
from genopred.inference.solvers.direct.equations import Equations
from genopred.inference.solvers.iterative.conjugate import ApproximateSolve
from genopred.inference.solvers.iterative.filtering import Filters, stand_in_pedigree
from genopred.model.least_squares import NormalEquations
from genopred.model.model import Model
from genopred.model.terms import Variances
from genopred.relationships.relationship import Relationship

_MENDELIAN_SHARE = 0.5  # relatives account for the rest of an animal's variance
_MOST_PEDIGREE_EQUATIONS = 20_000  # beyond this, ordering them costs more than it saves
_MOST_PRODUCTS = 2e7  # of two effects on one record, from which the equations are summed
_FILL_PER_EQUATION = 40
_SMALL_FACTOR = 2e6  # values


class Preconditioner(ABC):
    """A simpler model."""

    name: str

    @abstractmethod
    def at(self, variances: Variances) -> ApproximateSolve:
        """Its solve, for the variances of the real model."""


class _FixedEffects:
    """Those of one trait, by weighted least squares."""

    def __init__(self, model: Model, trait: int, columns: slice) -> None:
        self.rows, self.columns = model.rows_of(trait), columns
        self._design = model.designs[trait].centred()[0]
        self._weights = model.weights[self.rows, None]
        self._by_effect = self._design.T.tocsr()  # each sum then stays in a register
        self._normal = NormalEquations(self._by_effect @ self._design.multiply(self._weights))

    def take_out(self, right: Floats, left: Floats) -> Floats:
        """Their estimates from the columns `right`. What they leave is written to `left`."""
        fixed = self._normal.solve(self._by_effect @ (self._weights * right))
        np.subtract(right, self._design @ fixed, out=left)
        return fixed

    def constrain(self, vectors: Floats, sums: Floats | float) -> None:
        """Change the vectors as little as makes X′ · vectors equal to `sums`."""
        correction = self._design @ self._normal.solve(self._by_effect @ vectors - sums)
        correction *= self._weights
        vectors -= correction


class Filtered(Preconditioner):
    """The filters, between two projections that take out the fixed effects. It suits any model."""

    def __init__(self, model: Model) -> None:
        self.name = "pedigree filter" if any(map(stand_in_pedigree, model.terms)) else "filter"
        self._filters = Filters(model)
        self._fixed = [_FixedEffects(model, *own) for own in enumerate(model.fixed_columns())]

    def at(self, variances: Variances) -> ApproximateSolve:
        sweeps, decorrelate = self._filters.at(variances)

        def solve(right: Floats, fixed_right: Floats | None) -> tuple[Floats, Floats]:
            def forwards(trait: int) -> Floats:
                own = self._fixed[trait]
                fixed = own.take_out(right[own.rows], out[own.rows])
                sweeps[trait](out[own.rows], False)
                return fixed

            def backwards(trait: int) -> None:
                own = self._fixed[trait]
                sweeps[trait](out[own.rows], True)
                own.constrain(out[own.rows], 0 if fixed_right is None else fixed_right[own.columns])

            out: Floats = np.empty(right.shape)
            at_once = parallel.worth_threads(right.size)
            fixed = parallel.map_in_threads(forwards, range(len(sweeps)), at_most=at_once)
            out = decorrelate(out)
            parallel.map_in_threads(backwards, range(len(sweeps)), at_most=at_once)
            return out, np.vstack(fixed)

        return solve


class SparseEquations(Preconditioner):
    """The whole model, with `stand_ins` in place of its relationships: None for unrelated."""

    def __init__(self, model: Model, stand_ins: Mapping[str, Relationship | None]) -> None:
        self.name = "pedigree model" if any(stand_ins.values()) else "unrelated animals"
        self._unrelated = [name for name, stand_in in stand_ins.items() if stand_in is None]
        self.equations = Equations(model.with_relationships(stand_ins))

    @staticmethod
    def candidates(model: Model) -> list[dict[str, Relationship | None]]:
        """The stand-ins that could steer this model better than the filter, best first."""
        if any(design.fills_in for design in model.designs):
            return []
        relationships, found = model.relationships, []
        simplifies_h = any(k.dense_size and k.stand_in for k in relationships.values())
        if simplifies_h and model.n_related <= _MOST_PEDIGREE_EQUATIONS:
            found.append({name: k.stand_in for name, k in relationships.items()})
        # The filter takes an animal's records in turn, and so learns their groups too slowly.
        parts = [part for term in model.terms for part in term.incidence]
        is_repeated = any(np.bincount(part.indices, minlength=1).max() > 1 for part in parts)
        links = (model.fixed.nnz + sum(part.nnz for part in parts)) / (model.record.max() + 1)
        if is_repeated and links**2 * (model.record.max() + 1) <= _MOST_PRODUCTS:
            found.append(dict.fromkeys(relationships))
        return found

    def at(self, variances: Variances) -> ApproximateSolve:
        own = {name: _MENDELIAN_SHARE * variances[name] for name in self._unrelated}
        return self.equations.at(variances | own).solve


def _most_values(model: Model) -> float:
    """In a factor that costs no more than a product with V."""
    return max(_SMALL_FACTOR, _FILL_PER_EQUATION * _n_equations(model), genotype_cells(model) / 100)


def _n_equations(model: Model) -> int:
    return model.n_related or model.n_equations


def _filter_memory(model: Model) -> float:
    links = len(model) + sum(part.nnz for term in model.terms for part in term.incidence)
    return 32.0 * links + 24 * len(model) + 16 * model.n_equations


def preconditioner_memory(model: Model) -> float:
    """The most bytes that a simpler model may take."""
    size, memory = _n_equations(model), _filter_memory(model)
    if SparseEquations.candidates(model):
        memory += 8 * min(_most_values(model), size**2) + 400.0 * size
    return memory


def choose_preconditioner(model: Model) -> Preconditioner:
    """The closest simpler model whose factor costs no more than a product with V."""
    for stand_ins in SparseEquations.candidates(model):
        simpler = SparseEquations(model, stand_ins)
        if simpler.equations.analysis.n_values <= _most_values(model):
            return simpler
    return Filtered(model)
