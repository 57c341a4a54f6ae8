"""The location effects of a model, fixed and of its random terms, as one matrix."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats, Ints, labels, number_by_appearance
from genopred.core.errors import InputError
from genopred.core.linalg.dense import NotPositiveDefinite
from genopred.core.linalg.sparse import SymbolicFactor
from genopred.core.machine import available_memory, memory_in_use
from genopred.data.categories import Categories
from genopred.data.records import Factor
from genopred.inference.mcmc.polygenic import POLYGENIC, PanelPedigree
from genopred.model.category_spread import VAGUE_VARIANCE, level_variance
from genopred.model.design import FixedDesign
from genopred.model.least_squares import fills_in, iterate
from genopred.model.level_trends import TREND_VARIANCE, level_trends
from genopred.model.model import GENETIC, Model
from genopred.model.terms import Term

_BYTES_PER_VALUE = 18  # of a dense factor, with the copy of its triangle that the chains read
_GRID = (
    2.0**20
)  # to which trends are rounded, so that a processor's rounding cannot reach the chain


@dataclass(frozen=True)
class FixedColumns:
    """One trait's fixed effects, from column `first` on in the order of their factor."""

    trait: int
    first: int
    order: Ints  # the column of the trait's design at each place
    factor: sparse.csc_array | None  # L of X′WX + ridge, unless it is too large to hold
    ridge: Floats  # zeros, or the precisions of a liability's vague prior
    # Columns by trends. The prior precision lacks their outer products, in units of the ridge.
    trends: Floats
    class_of: Ints  # the number of each column's class; -1 for the intercept and covariates
    offsets: Floats  # the reported intercept gains these multiples of all the location effects


@dataclass(frozen=True)
class TermColumns:
    """A random term's effects, which stand from column `first` on, one trait after the other."""

    first: int
    traits: Ints
    precision: sparse.csr_array  # K⁻¹

    def start_of(self, trait: int) -> int:
        """The first column of those that act on this trait."""
        return self.first + self.traits.tolist().index(trait) * int(self.precision.shape[0])


@dataclass(frozen=True)
class LocationDesign:
    """Observations by location effects: each trait's X, then each random term."""

    matrix: sparse.csc_array
    squares: Floats  # x′Wx of each column
    trait_of: Ints  # each column's trait
    column_means: Floats  # taken out of the fixed columns
    fixed: list[FixedColumns]
    terms: dict[str, TermColumns]
    polygenic: list[Ints]  # by trait: any columns of the genotyped animals' polygenic effects
    fixed_residuals: Floats  # what least squares on X leaves of each observation


def _can_hold(symbolic: SymbolicFactor) -> bool:
    return _BYTES_PER_VALUE * symbolic.n_values <= available_memory() - memory_in_use()


def _least_squares(
    design: sparse.csr_array, values: Floats, weights: Floats, ridge: Floats
) -> tuple[Floats, Ints, sparse.csc_array | None]:
    """The solution for the fixed effects alone, and the order and factor of their equations.

    Large classes that cross at random have a dense factor. Where memory cannot hold it there is
    none, and conjugate gradients take its place.
    """
    weighted = design.T @ sparse.diags_array(weights)
    normal, right = weighted @ design, weighted @ values
    if ridge.any():
        normal = normal + sparse.diags_array(ridge)
    symbolic = SymbolicFactor(normal)
    if not _can_hold(symbolic) and fills_in(normal):
        solutions = iterate(normal, right[:, None])
        if solutions is not None:
            return solutions[:, 0], np.arange(len(right)), None
    factor = symbolic.factor(normal)
    return factor.solve(right), factor.order, factor.lower()


def _classes(design: FixedDesign) -> Ints:
    """The number of each column's class. Only a class has a level that is zero by convention."""
    classes = design.effect[~design.free & ~design.confounded]
    numbers = {name: number for number, name in enumerate(classes)}
    return np.array([numbers.get(name, -1) for name in design.effect[design.free]], np.int64)


def _vague_prior(model: Model, categories: Categories) -> tuple[Floats, Floats]:
    """The `ridge` and `trends` of a liability. A covariate's prior is that of its whole range."""
    (design,) = model.designs
    trends = np.zeros((design.matrix.shape[1], 0))
    ranges = (design.matrix.max(axis=0) - design.matrix.min(axis=0)).toarray()
    ridge, classes = ranges**2 / VAGUE_VARIANCE, _classes(design)  # so the intercept is flat
    for number in np.unique(classes[classes >= 0]):
        columns = np.flatnonzero(classes == number)
        codes = (design.matrix[:, columns] @ np.arange(1, len(columns) + 1)).astype(np.int64)
        factor = Factor("", codes, labels(range(len(columns) + 1)))
        variance = level_variance(categories, factor, sampled=True)
        ridge[columns] = np.float32(1 / variance)
        found = level_trends(model, categories.trait, factor.incidence())
        own = np.zeros((len(ridge), found.shape[1]))
        own[columns] = found[1:] / np.sqrt(variance / TREND_VARIANCE + (found**2).sum(axis=0))
        trends = np.hstack([trends, np.rint(own * _GRID) / _GRID])
    return ridge, trends


def _term_matrix(term: Term) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Its incidence, one trait's columns after the other's, and the inverse of its relationship."""
    if term.relationship is not None:
        precision = term.relationship.precision()
        assert precision is not None
        return sparse.hstack(term.incidence, format="csr"), precision.matrix
    # Levels are often named after animals, and names must not affect the order of the draws.
    used = np.concatenate([part.indices for part in term.incidence])
    levels = used[number_by_appearance(used)[1]]
    matrix = sparse.hstack([part[:, levels] for part in term.incidence], format="csr")
    return matrix, sparse.eye_array(len(levels), format="csr")


def _polygenic_columns(model: Model, terms: dict[str, TermColumns], trait: int) -> Ints:
    pedigree = model.relationships.get(POLYGENIC)
    if not isinstance(pedigree, PanelPedigree):
        return np.zeros(0, np.int64)
    return terms[POLYGENIC].start_of(trait) + pedigree.genotyped


def location_design(
    model: Model, weights: Floats, categories: Categories | None = None
) -> LocationDesign:
    """The design of all of a model's effects but the SNPs', under these weights.

    The fixed effects of a trait in `categories` have a vague prior.
    """
    random, terms, end = [], {}, model.n_fixed
    for term in model.terms_besides(GENETIC):
        matrix, precision = _term_matrix(term)
        terms[term.name] = TermColumns(end, np.array(model.traits_of(term), np.int64), precision)
        random.append(matrix)
        end += matrix.shape[1]
    polygenic = [_polygenic_columns(model, terms, trait) for trait in range(len(model.traits))]

    fixed, residuals = [], np.empty(len(model))
    for trait, columns in enumerate(model.fixed_columns()):
        design, rows = model.designs[trait], model.rows_of(trait)
        own, values = model.fixed[rows, columns], model.values[rows]
        flat = np.zeros(own.shape[1]), np.zeros((own.shape[1], 0))
        ridge, trends = _vague_prior(model, categories) if categories else flat
        try:
            solution, order, factor = _least_squares(own, values, weights[rows], ridge)
        except NotPositiveDefinite:
            raise InputError(
                f"the fixed effects of {model.traits[trait]} are singular to rounding; look for "
                "extreme weights, and for covariates that nearly repeat one another"
            ) from None
        residuals[rows] = values - own @ solution
        # Covariates are reported as they were given, and polygenic effects about their mean.
        offsets = np.zeros(end)
        offsets[columns] = -model.column_means[columns][order]
        offsets[polygenic[trait]] = 1 / max(1, len(polygenic[trait]))
        classes = _classes(design)[order]
        fixed.append(
            FixedColumns(
                trait, columns.start, order, factor, ridge[order], trends[order], classes, offsets
            )
        )

    order = np.concatenate([part.first + part.order for part in fixed])
    matrix = sparse.hstack([model.fixed[:, order], *random], format="csc")
    trait_of = [np.full(len(part.order), part.trait) for part in fixed]
    trait_of += [term.traits.repeat(term.precision.shape[0]) for term in terms.values()]
    return LocationDesign(
        matrix=matrix,
        squares=matrix.power(2).T @ weights,
        trait_of=np.concatenate(trait_of),
        column_means=model.column_means[order],
        fixed=fixed,
        terms=terms,
        polygenic=polygenic,
        fixed_residuals=residuals,
    )
