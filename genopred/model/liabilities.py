"""The linear model of pseudo-records that stands for a model of liabilities."""

import logging
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import sparse

from genopred.core.arrays import Floats, Ints, Mask
from genopred.core.errors import InputError, counted, some
from genopred.data.categories import Categories
from genopred.data.records import Factor, Records
from genopred.model.category_spread import VAGUE_VARIANCE, level_variance
from genopred.model.fixed_effects import with_fixed_effects
from genopred.model.identifiability import require_separable
from genopred.model.level_trends import TREND_VARIANCE, level_trends
from genopred.model.model import Model
from genopred.model.residual_noise import NoisyResidual
from genopred.model.specification import Specification
from genopred.model.starting import Start
from genopred.model.terms import Dimension, Term
from genopred.model.variances import VarianceParameters

log = logging.getLogger(__name__)

Estimate = Literal["mean", "mode"]


def with_unit_residuals(model: Model, traits: list[str]) -> Model:
    """The model in which these traits have a residual variance of 1, in their first class."""
    held = {}
    for trait in traits:
        number = model.traits.index(trait)
        first = next(part for part in model.residual.by_class if number in part.traits)
        if (given := first.held.diagonal()[first.traits == number].item()) not in (0, 1):
            raise InputError(
                f"the residual variance of {trait} is held at {given:g}, but that of a liability "
                "is 1; divide its other variances by that"
            )
        held[first.name, trait, trait] = 1.0
    return Start(held=held).holding(model)


@dataclass(frozen=True)
class Liability:
    """A categorical trait in a model. `rows` are its observations, and `columns` its fixed effects.

    `separating` are the columns of the regressions that sort its records into their categories.
    """

    categories: Categories
    number: int  # among the model's traits
    rows: slice
    columns: slice
    classes: list[Factor]
    separating: Ints

    @property
    def trait(self) -> str:
        """Its name."""
        return self.categories.trait

    def group_sizes(self, among: Mask | bool = True) -> Floats:
        """For each observation, the records in the smallest of its fixed levels."""
        copies = self.categories.copies * among
        sizes = np.full(len(copies), float(copies.sum()))
        for factor in self.classes:
            sizes = np.minimum(sizes, np.bincount(factor.codes, copies)[factor.codes])
        return sizes

    def unbounded(self) -> Mask:
        """The observations that flat fixed effects would send to an infinite liability."""
        left = np.ones(len(self.categories.codes), bool)
        while True:  # without some records, the rest of another level may be all alike
            before = left.sum()
            for factor in self.classes:
                left &= ~self.categories.extreme_levels(factor, left)[factor.codes]
            if left.sum() == before:
                return ~left


@dataclass(frozen=True)
class VagueTerm:
    """Fixed effects with a proper prior, as a term whose held variance counts in the liability's.

    Each level but the first of a class is one of the plain model's `columns`, times `scales`. A
    class's levels are the effects of its `term` plus what they have of those of its `trends`.
    """

    term: Term
    liability: int  # the position of its trait among the liabilities
    is_class: bool
    columns: Ints
    scales: Floats
    trends: Term | None = None


@dataclass(frozen=True)
class LiabilityModel:
    """A model with categorical traits: as it was stated (`plain`), and as it is solved (`working`).

    The values and the noise of `working` are rewritten as the fit goes on. Its flat fixed effects
    are the `kept` columns of `plain`. An observation stands for `copies` equal records.
    """

    plain: Model
    working: Model
    liabilities: list[Liability]
    vague: list[VagueTerm]
    kept: Ints
    copies: Floats
    estimate: Estimate

    @property
    def residual(self) -> NoisyResidual:
        """The residual of the working model."""
        assert isinstance(self.working.residual, NoisyResidual)
        return self.working.residual


def require_separable_liabilities(model: LiabilityModel) -> None:
    """Refuse variances that only the residual's being held would seem to tell apart.

    Categories show shares of a liability's variance, so its residual must be separable too.
    """
    plain = model.plain
    if plain.residual.pattern is None or model.copies.max() > 1:  # copies do show a residual
        return
    pattern, numbers = plain.residual.pattern.copy(), [own.number for own in model.liabilities]
    pattern[..., numbers, numbers] = np.nan
    loose = replace(plain, residual=replace(plain.residual, pattern=pattern))
    require_separable(VarianceParameters(loose))


def _separates(columns: sparse.csr_array, codes: Ints) -> Mask:
    """The columns whose values never fall, or never rise, from one category to the next."""
    parts = [columns[np.flatnonzero(codes == code)] for code in range(codes.max() + 1)]
    least = np.array([part.min(axis=0).toarray() for part in parts])
    most = np.array([part.max(axis=0).toarray() for part in parts])
    never_falls, never_rises = most[:-1] <= least[1:], least[:-1] >= most[1:]
    return np.asarray(never_falls.all(axis=0) | never_rises.all(axis=0))


def _liability(
    model: Model, records: Records, specification: Specification, trait: str
) -> Liability:
    number, categories = model.traits.index(trait), Categories.of(records, trait)
    rows = model.rows_of(number)
    columns, design = list(model.fixed_columns())[number], model.designs[number]
    classes = with_fixed_effects(specification, records.of_traits([trait])).fixed
    is_regression = ~np.isin(design.effect[design.free], [factor.name for factor in classes])
    is_regression[0] = False  # the intercept
    found = columns.start + np.flatnonzero(is_regression)
    if len(found):
        found = found[_separates(model.fixed[rows][:, found], categories.codes)]
    if len(found):
        names = dict.fromkeys(design.effect[design.free][found - columns.start])
        log.info(
            f"{trait}: {counted(len(found), 'regression')} on {some(names)} would by itself sort "
            "the records into their categories, and so has no finite value without a prior"
        )
    return Liability(categories, number, rows, columns, classes, found)


def _vague_terms(model: Model, liability: Liability, position: int) -> list[VagueTerm]:
    """For each fixed class and its trends, and for regressions that would else be infinite."""

    def term(name: str, incidence: sparse.csr_array, variance: float = VAGUE_VARIANCE) -> Term:
        name = f"fixed {name} of {liability.trait}"
        pattern = np.array([[variance]])
        return Term(name, [Dimension(name, liability.trait)], [incidence], pattern=pattern)

    design, found = model.designs[liability.number], []
    for factor in liability.classes:
        codes = np.full(len(model), -1)
        codes[liability.rows] = factor.codes
        variance = level_variance(liability.categories, factor)
        levels = replace(factor, codes=codes).incidence()
        of_class, of_trends = term(factor.name, levels, variance), None
        if (trends := level_trends(model, liability.trait, levels)).size:
            of_trends = term(
                f"{factor.name} trends", levels @ sparse.csr_array(trends), TREND_VARIANCE
            )
            found.append(VagueTerm(of_trends, position, False, np.zeros(0, np.int64), np.zeros(0)))
        columns = liability.columns.start + np.flatnonzero(
            design.effect[design.free] == factor.name
        )
        found.append(VagueTerm(of_class, position, True, columns, np.ones(len(columns)), of_trends))
    if len(columns := liability.separating):
        if any(np.isin(groups.columns, columns).any() for groups in model.groups.values()):
            raise InputError(
                f"all records of {liability.trait} that descend from one parent group are in one "
                "category, so its fixed effect is infinite; merge it, or use random groups"
            )
        own = model.fixed[liability.rows][:, columns]
        scales = 1 / (own.max(axis=0) - own.min(axis=0)).toarray()
        incidence = sparse.csr_array(model.fixed[:, columns] @ sparse.diags_array(scales))
        found.append(VagueTerm(term("regressions", incidence), position, False, columns, scales))
    return found


def _with_columns(model: Model, is_kept: Mask) -> Model:
    """The model with only some of its fixed effects."""
    designs, place = [], np.cumsum(is_kept) - 1
    for design, columns in zip(model.designs, model.fixed_columns(), strict=True):
        free = design.free.copy()
        free[design.free] = is_kept[columns]
        designs.append(
            replace(design, matrix=design.matrix[:, np.flatnonzero(is_kept[columns])], free=free)
        )
    return replace(
        model,
        fixed=model.fixed[:, np.flatnonzero(is_kept)],
        designs=designs,
        column_means=model.column_means[is_kept],
        groups={row: replace(g, columns=place[g.columns]) for row, g in model.groups.items()},
    )


def liability_model(
    model: Model, records: Records, specification: Specification, estimate: Estimate = "mean"
) -> LiabilityModel:
    """From the `model` of these records, which is `with_unit_residuals`.

    The mode has flat priors. For the mean, fixed classes get a vague one, under which a level whose
    records are all alike is finite.
    """
    records = records.of_traits(records.traits)
    traits = [trait for trait in model.traits if trait in records.categories]
    liabilities = [_liability(model, records, specification, trait) for trait in traits]
    values, means = model.values.copy(), model.trait_means.copy()
    vague, is_kept, copies = [], np.ones(model.n_fixed, bool), np.ones(len(model))
    for position, liability in enumerate(liabilities):
        # Until the fit rewrites them, the values tell REML the size of a liability's variances.
        values[liability.rows] /= values[liability.rows].std()
        means[liability.number], copies[liability.rows] = 0, liability.categories.copies
        vague += _vague_terms(model, liability, position) if estimate == "mean" else []
    for part in vague:
        is_kept[part.columns] = False
    working = replace(
        _with_columns(model, is_kept),
        values=values,
        trait_means=means,
        terms=[*model.terms, *(part.term for part in vague)],
        residual=NoisyResidual.of(model.residual, model.weights * copies),
    )
    kept = np.flatnonzero(is_kept)
    return LiabilityModel(model, working, liabilities, vague, kept, copies, estimate)
