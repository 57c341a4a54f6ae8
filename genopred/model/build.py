"""From a specification, records and relationships to the matrices of a model."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from genopred.core.arrays import Ints
from genopred.core.errors import InputError, did_you_mean
from genopred.core.machine import require_memory
from genopred.data.records import Records
from genopred.model.design import FixedDesign, fixed_design
from genopred.model.fixed_effects import with_fixed_effects
from genopred.model.fixed_groups import group_effects, grouped_design
from genopred.model.groups import GroupPrior, ParentGroups
from genopred.model.heritability import implied_rows
from genopred.model.incidence import basis_columns, complete_class, level_incidence, scaled_rows
from genopred.model.model import GENETIC, RESIDUAL, Model
from genopred.model.patterns import pattern_of, require_held_exist
from genopred.model.residual import Residual
from genopred.model.specification import Covariances, RandomTerm, Readout, Specification
from genopred.model.terms import Dimension, Term
from genopred.relationships.relationship import Relationship

_BYTES_A_RECORD = 240  # while the simplest model is built


def _on_observations(by_record: sparse.csr_array, start: int, total: int) -> sparse.csr_array:
    """The rows of one trait's records, placed from `start` on among all observations."""
    indices, starts = by_record.indices.astype(np.int32), by_record.indptr.astype(np.int32)
    starts = np.pad(starts, (start, total - start - by_record.shape[0]), mode="edge")
    layout = by_record.data, indices, starts
    return sparse.csr_array(layout, (total, by_record.shape[1]))


def _term(
    term: RandomTerm, records: Records, relationships: Mapping[str, Relationship]
) -> Term | None:
    """None where the term acts on none of these records."""
    effects = [effect for effect in term.effects if any(map(effect.acts_on, records.traits))]
    if not effects:
        return None
    relationship = None
    if term.relationship is not None:
        if term.relationship not in relationships:
            hint = did_you_mean(term.relationship, list(relationships))
            raise InputError(f"{term.name}: there is no relationship '{term.relationship}'; {hint}")
        relationship = relationships[term.relationship]
    by_effect, levels = level_incidence(records, effects, relationship)
    if levels is not None and not len(levels):
        return None
    present = ~np.isnan(records.values)
    starts = np.append(0, np.cumsum(present.sum(axis=0)))
    dimensions, incidence = [], []
    for effect, by_level in zip(effects, by_effect, strict=True):
        traits = [number for number, trait in enumerate(records.traits) if effect.acts_on(trait)]
        curves = basis_columns(records, effect, np.asarray(present[:, traits].any(axis=1)))
        for trait in traits:
            rows = np.flatnonzero(present[:, trait])
            own = by_level if len(rows) == len(records) else by_level[rows]
            for coefficient, column in curves.items():
                dimensions.append(Dimension(effect.name, records.traits[trait], coefficient))
                scaled = scaled_rows(own, column[rows]) if effect.basis else own
                incidence.append(_on_observations(scaled, starts[trait], starts[-1]))
    built = Term(term.name, dimensions, incidence, relationship, levels, None, term.undetermined)
    if term.covariances == Covariances():
        return built
    require_held_exist(term.covariances, built, records.traits)
    return replace(built, pattern=pattern_of(term.covariances, built))


def _residual(specification: Specification, records: Records) -> Residual:
    trait, record = np.nonzero(~np.isnan(records.values.T))
    weights = records.weights[record, trait].astype(float)
    residual = Residual(list(records.traits), trait, record, weights)
    if specification.residual_by is not None:
        classes = complete_class(records, specification.residual_by, "the residual")
        residual = replace(
            residual, classes=classes.codes[record], class_names=list(classes.levels)
        )
    covariances, count = specification.residual, len(records.traits)
    if covariances == Covariances():
        return residual
    if residual.classes is not None and any(key[0] == RESIDUAL for key in covariances.held):
        raise InputError(
            f"the residual differs by {specification.residual_by}, so a held element must name its "
            f"class, as in {residual.names[0]}"
        )
    patterns = np.full((len(residual.by_class), count, count), np.nan)
    for pattern, source in zip(patterns, residual.by_class, strict=True):
        pattern[np.ix_(source.traits, source.traits)] = pattern_of(covariances, source)
        if residual.classes is None:  # a fold may lack a class
            require_held_exist(covariances, source, records.traits)
    return replace(residual, pattern=patterns[0] if residual.classes is None else patterns)


def _carriers(genetic: Term, trait: str, observations: Ints) -> dict[Dimension, sparse.csr_array]:
    """For each genetic dimension of a trait, the animals whose genes act on its records."""
    parts = zip(genetic.dimensions, genetic.incidence, strict=True)
    return {dimension: part[observations] for dimension, part in parts if dimension.trait == trait}


def _readouts(specification: Specification, genetic: Term | None) -> list[Readout]:
    """Those of this model's traits, in the order of the genetic dimensions."""
    rows = genetic.dimensions if genetic else []
    own = [readout for readout in specification.readouts if readout.weights.keys() <= set(rows)]
    return sorted(own, key=lambda readout: min(map(rows.index, readout.weights)))


def build_model(
    specification: Specification,
    records: Records,
    relationships: Mapping[str, Relationship] | None = None,
    groups: ParentGroups | None = None,
) -> Model:
    """The model of all the traits of `records`, jointly.

    `relationships` are those that the terms name. `records.animal` counts the levels of any that
    has no level names of its own, and the rows of the `groups`' shares.
    """
    require_memory(_BYTES_A_RECORD * len(records), f"a model of {len(records):,} records")
    records = records.of_traits(records.traits)
    specification = specification.settled(records)
    residual = _residual(specification, records)
    built = (_term(term, records, relationships or {}) for term in specification.random)
    terms = [term for term in built if term is not None]
    genetic = next((term for term in terms if term.name == GENETIC), None)
    prior = specification.groups
    if prior is not None and (groups is None or genetic is None):
        raise InputError("unknown-parent groups need a genetic effect, and a pedigree with groups")

    designs: list[FixedDesign] = []
    for number, trait in enumerate(records.traits):
        own = with_fixed_effects(specification, records.of_traits([trait]))
        observations = np.flatnonzero(residual.trait == number)
        carriers = _carriers(genetic, trait, observations) if genetic and prior == "fixed" else {}
        if groups and carriers:
            designs.append(grouped_design(own, groups, carriers))
        else:
            designs.append(fixed_design(own))
    matrices, column_means = zip(*(design.centred() for design in designs), strict=True)
    trait_means = np.nanmean(records.values, axis=0)
    return Model(
        values=records.values[residual.record, residual.trait] - trait_means[residual.trait],
        fixed=sparse.block_diag(matrices, format="csr"),
        designs=designs,
        terms=terms,
        residual=residual,
        trait_means=trait_means,
        column_means=np.concatenate(column_means),
        groups=group_effects(designs, groups) if groups else {},
        random_groups=(groups, prior) if groups and isinstance(prior, GroupPrior) else None,
        readouts=_readouts(specification, genetic),
        implied=implied_rows(specification, records),
    )
