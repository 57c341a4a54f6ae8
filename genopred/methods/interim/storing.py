"""A fit, reduced to what new animals need of it."""

from typing import Any, NamedTuple

import numpy as np

from genopred.core.arrays import Floats, Ints, Labels, labels
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.pedigree.relationship import a_times
from genopred.data.stored_fit import StoredFit, Value, Values
from genopred.inference.fit import Fit
from genopred.inference.reliability.animal_model import pedigree_of
from genopred.model.fixed_groups import GroupedDesign
from genopred.model.groups import ParentGroups, placed_generations, young_animals
from genopred.model.model import GENETIC, Model
from genopred.model.readouts import main_effects, named_contrasts
from genopred.model.tasks import Task
from genopred.relationships.cohort_pedigree import CohortRelationship
from genopred.relationships.gblup import GenomicBlend
from genopred.relationships.mendelian import marker_part, unrelated
from genopred.relationships.metafounder_pedigree import MetafounderRelationship
from genopred.relationships.relationship import Relationship

_RECENT_SHARE = 0.25  # of the unknown parents
_ROUNDING = 1e-12
_MOST_EXPLAINED = 0.9


def _pedigree(model: Model, ids: Labels) -> Pedigree:
    """With any metafounders as its groups. Without one in the model, all animals are founders."""
    if isinstance(related := model.relationship.stand_in, MetafounderRelationship):
        return related.metafounders.grouped
    return pedigree_of(model) or Pedigree(ids, *np.full((2, len(ids)), -1))


def _gametic(model: Model, recent: Floats) -> Floats:
    """As `StoredFit.gametic`. In the plain pedigree, an unknown parent counts as F = −1."""
    if not isinstance(related := model.relationship.stand_in, MetafounderRelationship):
        return np.zeros(0)
    inbreeding = np.append(related.pedigree.inbreeding, -np.ones(len(related.metafounders.names)))
    added = (2 * related.scale - related.diagonal() - (1 - inbreeding)) / 4
    return np.append(added, recent @ added[len(related.pedigree) :])


def _group_effects(result: Fit, count: int) -> Floats:
    """Groups by genetic dimensions."""
    model, solution = result.model, result.solution
    if solution.groups:
        return solution.groups.effects
    effects = np.zeros((count, len(model.genetic.dimensions)))
    for design, columns in zip(model.designs, model.fixed_columns(), strict=True):
        if isinstance(design, GroupedDesign):
            estimates = design.estimates(solution.fixed[columns])[-len(design.expansion) :]
            rows = [model.genetic.dimensions.index(row) for row in design.dimensions]
            effects[:, rows] = estimates.reshape(len(rows), count).T
    return effects


def _recent_shares(pedigree: Pedigree, groups: ParentGroups | None, count: int) -> Floats:
    """Each group's share of the latest unknown parents; without links, of all genes."""
    if not count:
        return np.zeros(0)
    if pedigree.groups is None:
        assert groups is not None
        return groups.flow.transposed_times(np.full((len(pedigree), 1), 1 / len(pedigree)))[:, 0]
    is_unknown = np.append(pedigree.sire, pedigree.dam) < 0
    generation = np.tile(np.nan_to_num(placed_generations(pedigree)), 2)[is_unknown]
    origin = np.append(pedigree.groups.sire, pedigree.groups.dam)[is_unknown]
    origin = origin[generation >= np.quantile(generation, 1 - _RECENT_SHARE)]
    return np.bincount(origin + 1, minlength=count + 1)[1:] / len(origin)


def _weights(model: Model) -> list[dict[str, float]]:
    """Each reported value as a sum of the traits in the table of SNP effects."""
    named, found = named_contrasts(model), []
    for readout, contrast in zip(model.reported, model.contrasts.T, strict=True):
        same = [name for name, own in named.items() if np.array_equal(own, contrast)]
        weights = np.linalg.lstsq(np.column_stack(list(named.values())), contrast)[0].tolist()
        terms = {name: w for name, w in zip(named, weights, strict=True) if abs(w) > _ROUNDING}
        found.append({same[0]: 1.0} if same and not readout.at else terms)
    return found


def _realised(blend: GenomicBlend, scores: Floats, variances: Floats) -> Floats:
    """Without any solve: the share of the Mendelian variance that the fit's own scores have."""
    centred = scores - scores.mean(axis=0)
    squares = (centred * unrelated(blend, centred)).mean(axis=0)
    return np.minimum(squares / variances.clip(_ROUNDING), _MOST_EXPLAINED)


def serves_new_animals(model: Model) -> bool:
    """Whether the model has breeding values, and SNP effects or a pedigree to pass them on."""
    if not (model.has_genetic and model.genetic.relationship):
        return False
    has_snps = isinstance(model.relationship, GenomicBlend) and model.relationship.z is not None
    return has_snps or pedigree_of(model) is not None


class _Levels(NamedTuple):
    """EBVs, or scores."""

    own: Floats  # of the model's levels
    groups: Floats
    ungrouped: Floats  # of an unknown parent without a group

    def stored(self, count: int, kept: slice, recent: Floats) -> Floats:
        """The rows of `Values`, of whose `kept` levels the first `count` are animals."""
        rows, last = np.vstack([self.own[kept], self.ungrouped + self.groups]), self.ungrouped
        return np.vstack([rows, last + recent @ (rows[count:] - last), last])


def _by_snps(
    result: Fit, groups: ParentGroups | None, effects: Floats
) -> tuple[Floats, Floats, list[_Levels]]:
    """The genotyped animals' scores, `Value.explained`, and all EBVs and expected scores.

    `effects` are those of the groups. Without SNP effects, all but the EBVs is 0.
    """
    model, blend, ebv = result.model, result.model.relationship, result.solution.ebv
    none, zero = np.zeros(effects.shape), np.zeros(effects.shape[1])
    if not isinstance(blend, GenomicBlend) or blend.z is None:
        of_scores = _Levels(np.zeros(ebv.shape), none, zero)
        return zero[None], zero, [_Levels(ebv, effects, zero), of_scores]
    loadings = result.solution.loadings @ model.contrasts
    own = blend.times(loadings)
    scores, variances = marker_part(blend, loadings, own), _variances(result)
    explained = result.outlook.explained if result.outlook else _realised(blend, scores, variances)

    def beyond_genotyped(values: Floats) -> Floats:
        return values - blend.from_genotyped(values[blend.genotyped])

    # Of what records tell beyond the genotyped relatives, the SNPs would have found their share.
    expected = blend.from_genotyped(scores) + explained * beyond_genotyped(own)
    in_scores: Floats = none
    if groups and model.random_groups and model.random_groups[1].pedigree_only:
        expected += (1 - explained) * beyond_genotyped(groups.flow.times(effects))
        in_scores = effects
    # In place of a pedigree's base stands the animals' mean.
    base = (zero, zero) if pedigree_of(model) else (own.mean(axis=0), scores.mean(axis=0))
    # As the table's offset does, this gives the genotyped animals' scores their mean EBV.
    offset = ebv[blend.genotyped].mean(axis=0) - scores.mean(axis=0)
    of_scores = _Levels(expected + offset, in_scores, base[1] + offset)
    return scores, explained, [_Levels(ebv, effects, base[0]), of_scores]


def _variances(result: Fit) -> Floats:
    return result.model.reported_variances(result.variances[GENETIC])


def _genotyped(blend: Relationship) -> Ints:
    return blend.genotyped if isinstance(blend, GenomicBlend) else np.zeros(0, np.int64)


def _listed(
    result: Fit, pedigree: Pedigree, young: Ints, scores: Floats, explained: Floats, latest: Floats
) -> list[Value]:
    """Each reported value, whose `Value.cohort` is in `latest`."""
    model, solution, variances = result.model, result.solution, _variances(result)
    main, genotyped = main_effects(model.reported), _genotyped(model.relationship)
    with np.errstate(divide="ignore", invalid="ignore"):
        priors = solution.pev[young] / (1 - solution.reliability[young]) / variances
    prior = priors.mean(axis=0) - pedigree.inbreeding[young].mean()
    # One parent is a genotyped animal of the fit, and the other is as usual.
    of_genotyped = solution.reliability[genotyped].sum(axis=0) / max(len(genotyped), 1)
    usual = (of_genotyped + 2 * explained) / 3
    numbers = np.column_stack([variances, explained, prior, scores.var(axis=0), usual])
    rests = [[*own, cohort] for own, cohort in zip(numbers.tolist(), latest.tolist(), strict=True)]
    return [
        Value(row.trait, f"{row.effect}_" * (row.effect != main[row.trait]), row.at, weights, *rest)
        for row, weights, rest in zip(model.reported, _weights(model), rests, strict=True)
    ]


def stored_fit(
    task: Task,
    result: Fit,
    ids: Labels,
    groups: ParentGroups | None,
    group_options: dict[str, Any],
) -> StoredFit:
    """Of a fit whose model `serves_new_animals`."""
    model, solution, outlook, count = result.model, result.solution, result.outlook, len(ids)
    blend, pedigree, variances = model.relationship, _pedigree(model, ids), _variances(result)

    origins, has_ungrouped, effects = labels([]), True, np.zeros((0, len(variances)))
    if groups:
        origins, has_ungrouped = groups.names, groups.has_ungrouped
        effects = _group_effects(result, len(origins)) @ model.contrasts
    elif pedigree.groups and len(solution.ebv) > count:
        origins, has_ungrouped = pedigree.groups.names, False
    scores, explained, levels = _by_snps(result, groups, effects)
    recent = _recent_shares(pedigree, groups, len(origins))
    kept, latest, by_cohort = slice(None), np.zeros((len(variances), 0)), [effects[:0]] * 2
    if isinstance(cohorts := blend.stand_in, CohortRelationship):
        kept, from_base = slice(count), [part.own - part.ungrouped for part in levels]
        further = np.append(cohorts.latest_means, cohorts.lags)
        latest = np.stack([own[further].T for own in from_base], axis=1)
        by_cohort = [(cohorts.means.parents @ own)[kept] for own in from_base]
    ebv, expected = (part.stored(count, kept, recent) for part in levels)

    young = young_animals(pedigree)
    listed = _listed(result, pedigree, young, scores, explained, latest)
    common = outlook.common if outlook else np.zeros(solution.pev.shape)
    pev, reliability, common = (
        part.astype(np.float32)
        for part in (solution.pev[kept], solution.reliability[:count], common[:count])
    )
    if len(pev) > count:
        pev = np.vstack([pev, recent.astype(np.float32) @ pev[count:]])
    counts = np.column_stack([task.counts(row.trait) for row in model.reported])
    mean = np.bincount(young, minlength=count)[:, None] / len(young)
    return StoredFit(
        pedigree,
        np.bincount(_genotyped(blend), minlength=count) > 0,
        listed,
        Values(ebv, expected, pev, reliability, common, counts.astype(np.float32), *by_cohort),
        origins,
        has_ungrouped,
        group_options if groups else {},
        float(np.vdot(mean, a_times(pedigree, mean))),
        _gametic(model, recent),
    )
