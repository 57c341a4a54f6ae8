"""What each animal's own records say about it, once the other effects have taken their share.

An effect that a record shares with others, such as its contemporary group, is known only as well
as those others tell. Its error counts as further noise in the record.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from genopred.arrays import Floats, Ints
from genopred.iterative import stacks
from genopred.mixed.model import GENETIC, MATERNAL, MATERNAL_PERMANENT, PERMANENT, Model, Variances

_PERMANENT_OF = {GENETIC: PERMANENT, MATERNAL: MATERNAL_PERMANENT}
_UNPREDICTED = 0.7  # of the genetic variance of a contemporary, roughly


def _levels(incidence: sparse.csr_array) -> Ints:
    """Each observation's level, or -1."""
    levels = np.full(incidence.shape[0], -1)
    levels[np.diff(incidence.indptr) > 0] = incidence.indices
    return levels


def _fixed_classes(model: Model) -> Iterator[tuple[Ints, Ints]]:
    """For each trait and class, the observations and their levels. Constrained levels are one."""
    for trait, design in enumerate(model.designs):
        observations, effects = np.flatnonzero(model.trait == trait), design.effect[design.free]
        for effect in dict.fromkeys(effects):
            part = design.matrix[:, np.flatnonzero(effects == effect)]
            if (part.data == 1).all() and np.diff(part.indptr).max() == 1:
                yield observations, _levels(part) + 1


def _error_from_others(levels: Ints, precisions: Floats, prior_variance: float) -> Floats:
    others = np.bincount(levels, precisions)[levels] - precisions
    return 1 / np.maximum(others + 1 / prior_variance, 1e-6 * precisions)


def _shared_errors(model: Model, variances: Variances) -> dict[str, Floats]:
    """By component, the error variance in each observation of the effects other than genetic."""
    traits = {trait: number for number, trait in enumerate(model.traits)}
    noise = variances[-1].diagonal()[model.trait] / model.weights
    for term, covariance in zip(model.terms[:-1], variances, strict=False):
        for dimension, variance in zip(term.dimensions, covariance.diagonal(), strict=True):
            if dimension.component in (GENETIC, PERMANENT):
                noise[model.trait == traits[dimension.trait]] += _UNPREDICTED * variance
    errors: dict[str, Floats] = {"": np.zeros(len(model))}
    for observations, levels in _fixed_classes(model):
        errors[""][observations] += _error_from_others(levels, 1 / noise[observations], np.inf)
    for term, covariance in zip(model.terms[:-1], variances, strict=False):
        for row, dimension in enumerate(term.dimensions):
            levels, variance = _levels(term.incidence[row]), covariance[row, row]
            acts = levels >= 0
            error = errors.setdefault(dimension.component, np.zeros(len(model)))
            if dimension.component == GENETIC:
                error[acts] += _UNPREDICTED * variance
            else:
                error[acts] += _error_from_others(levels[acts], 1 / noise[acts], variance)
    return errors


def _precision(model: Model, residual: Floats, added: Floats) -> sparse.csr_array:
    inverses, places = [], [pattern.observations.T for pattern in model.patterns]
    for pattern, place in zip(model.patterns, places, strict=True):
        scale = model.weights[place] ** -0.5
        noise = residual[np.ix_(pattern.traits, pattern.traits)][..., None] * scale * scale[:, None]
        inverses.append(stacks.invert(noise + stacks.identity(len(place)) * added[place]))
    return stacks.as_sparse(inverses, places, len(model))


def own_information(model: Model, variances: Variances, root: Floats) -> Floats:
    """A matrix for each genetic level, about the effects x for which `root`·x is genetic."""
    genetic, errors = model.genetic, _shared_errors(model, variances)
    deviations = np.sqrt(variances[0].diagonal())
    out = np.zeros((len(root), len(root), genetic.size))
    for component in dict.fromkeys(dimension.component for dimension in genetic.dimensions):
        rows = [k for k, d in enumerate(genetic.dimensions) if d.component == component]
        own = (component, _PERMANENT_OF[component])
        added = sum(error for name, error in errors.items() if name not in own)
        precision = _precision(model, variances[-1], np.asarray(added))
        parts = [genetic.incidence[row] * deviations[row] for row in rows]
        block = np.array([[a.multiply(precision @ b).sum(axis=0) for b in parts] for a in parts])
        for term, covariance in zip(model.terms, variances, strict=True):
            if term.name == _PERMANENT_OF[component]:
                scaled = covariance / np.outer(deviations[rows], deviations[rows])
                block = stacks.attenuate(block, scaled[..., None])
        out[np.ix_(rows, rows)] = block
    return stacks.transform(out, (root / deviations[:, None]).T)
