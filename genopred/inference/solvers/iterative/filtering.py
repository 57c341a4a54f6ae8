"""The pedigree model, solved nearly and without a factor, to steer the iterations.

A filter goes through each trait's observations from the oldest animal to the youngest. It predicts
each from what it has learnt of the animal's parents, the contemporary group and the other effects,
and learns from the error. These innovations W·y are nearly independent, so W′·C⁻¹·W is nearly V⁻¹,
where C holds the correlations among a record's traits. It is positive definite however rough the
filter is, and its time and memory are in proportion to the observations.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from operator import methodcaller
from typing import NamedTuple

import numpy as np
from scipy import sparse

from genopred.core import parallel
from genopred.core.arrays import Floats
from genopred.data.pedigree.pedigree import Pedigree
from genopred.kernels import innovations as kernels
from genopred.model.design import FixedDesign
from genopred.model.model import Model
from genopred.model.terms import Term, Variances
from genopred.relationships.pedigree import PedigreeRelationship

Sweep = Callable[[Floats, bool], None]  # W or its transpose, in place on one trait's observations

_VAGUE = 1e4  # the variance of a fixed class, over that of an observation
_LEAST_TRUST = 0.1
_WELL_RECORDED = 2  # the information on an animal, times its variance
_UNPREDICTED = 0.7  # the usual share of a related effect's variance that is left in an innovation


def stand_in_pedigree(term: Term) -> PedigreeRelationship | None:
    """The pedigree that stands in for the term's relationship, if any does."""
    stand_in = term.relationship.stand_in if term.relationship else None
    return stand_in if isinstance(stand_in, PedigreeRelationship) else None


def _with_progeny(pedigree: Pedigree, by_animal: Floats) -> Floats:
    """The weight of each animal's records, with a quarter of its progeny's."""
    own, size = by_animal[: len(pedigree)], len(pedigree) + 1
    by_sire, by_dam = (np.bincount(p + 1, own, size)[1:] for p in (pedigree.sire, pedigree.dam))
    return (own + (by_sire + by_dam) / 4).astype(np.float32)


def _largest_class(design: FixedDesign) -> sparse.csr_array:
    """The incidence of the class with most levels. Its constrained levels count as one."""
    effects, count = design.effect[design.free], design.matrix.shape[0]
    bounds = [0, *np.flatnonzero(effects[1:] != effects[:-1]) + 1, len(effects)]
    runs = sorted(pairwise(bounds), key=lambda run: run[0] - run[1])
    parts = (design.matrix[:, start:stop] for start, stop in runs)
    part = next(p for p in parts if (p.data == 1).all() and np.diff(p.indptr).max() == 1)
    levels = np.zeros(count, np.int32)
    levels[np.diff(part.indptr) > 0] = part.indices + 1
    layout = np.ones(count), levels, np.arange(count + 1, dtype=np.int32)
    return sparse.csr_array(layout, (count, part.shape[1] + 1))


class _Effect(NamedTuple):
    """A dimension of a term, with each level's variance beyond its parents' as a share of that."""

    term: Term
    row: int
    shares: Floats
    mean_square: float  # of its loadings, over the trait's observations
    recorded: Floats | None  # of each animal and its progeny, where the pedigree stands in for G

    def trusted_shares(self, ratio: float) -> Floats:
        """Those that the filter goes by. `ratio` is the variance over a residual's at unit weight.

        Many genotypes leave some differences among families far less variance than the pedigree
        gives them, and to overrate those slows the iterations more than to underrate the rest. It
        matters only where much is recorded of an animal, and in that animal's ancestors.
        """
        if self.recorded is None or not (a := stand_in_pedigree(self.term)):
            return self.shares
        shares, trust = self.shares.copy(), (1 + self.term.dense_size / 4000) ** -0.5
        well_known = a.pedigree.ancestors(ratio * self.recorded > _WELL_RECORDED)
        shares[well_known] *= max(_LEAST_TRUST, trust)
        return shares


class _TraitFilter:
    """The filter of one trait. Its states are the unknown parent, a fixed class and the effects."""

    def __init__(self, model: Model, trait: int) -> None:
        self.rows = model.rows_of(trait)
        self._weights = model.weights[self.rows]
        groups = _largest_class(model.designs[trait])
        count, self._n_groups = groups.shape
        self.effects: list[_Effect] = []
        parts = [sparse.csr_array((count, 1)), groups]
        parents = [np.zeros((1 + self._n_groups, 2), np.int32)]
        generation, animal = np.zeros(count), None
        for term in model.terms:
            for row in np.flatnonzero(np.equal(model.traits_of(term), trait)).tolist():
                part, shares = term.incidence[row][self.rows], np.ones(term.size)
                own_parents, recorded = np.zeros((term.size, 2), np.int32), None
                if a := stand_in_pedigree(term):
                    pedigree, first = a.pedigree, sum(map(len, parents))
                    known = np.column_stack([pedigree.sire, pedigree.dam])
                    own_parents[: len(known)] = np.where(known < 0, 0, first + known)
                    shares[: len(known)] = a.mendelian_variances
                    if term.dense_size:
                        recorded = _with_progeny(pedigree, self._weights @ part**2)
                    generations = np.pad(pedigree.generations, (0, term.size - len(known)))
                    generation = np.maximum(generation, (part != 0) @ generations)
                elif term.relationship:
                    shares *= _UNPREDICTED
                if animal is None:  # or whatever the first effect has for levels
                    animal = (part != 0) @ np.arange(term.size)
                parts.append(part)
                parents.append(own_parents)
                mean_square = part.data @ part.data / count
                self.effects.append(_Effect(term, row, shares, mean_square, recorded))
        links = sparse.hstack(parts, format="csr")
        self._schedule = kernels.schedule(
            np.lexsort([generation] if animal is None else [animal, generation]),
            links.indptr.astype(np.int64),
            links.indices.astype(np.int32, copy=False),
            links.data.astype(np.float32),
            np.vstack(parents),
        )

    def at(self, variances: Variances, noise: Floats) -> Sweep:
        """W at these variances. `noise` is the diagonal of R, over all traits."""
        scales, own, typical = noise[self.rows].copy(), [], noise[self.rows].mean()
        at_unit_weight = self._weights.sum() / (1 / scales).sum()
        for effect in self.effects:
            variance = variances[effect.term.name][effect.row, effect.row]
            own.append(variance * effect.trusted_shares(variance / at_unit_weight))
            typical += variance * effect.mean_square
        by_state = np.concatenate([[0], np.full(self._n_groups, _VAGUE * typical), *own])
        gains, n_states = np.zeros((len(self._schedule[1]), 3), np.float32), len(by_state)
        kernels.find_gains(*self._schedule, by_state, scales, gains)

        def sweep(vectors: Floats, transposed: bool) -> None:
            room = np.zeros((n_states, vectors.shape[1]))
            kernels.sweep(*self._schedule, gains, scales, vectors, room, transposed)

        return sweep


class Filters:
    """The filters of all traits. They take out each one's largest fixed class, and no other."""

    def __init__(self, model: Model) -> None:
        self._model, self._threads = model, parallel.worth_threads(len(model))
        self._traits = parallel.map_in_threads(
            partial(_TraitFilter, model), range(len(model.traits)), at_most=self._threads
        )

    def _within_records(self, variances: Variances) -> Floats:
        """The covariances that the random effects usually add to a record's innovations."""
        out = np.zeros((len(self._traits),) * 2)
        for term in self._model.terms:
            loadings = np.zeros((len(out), len(term.dimensions)))
            for trait, own in enumerate(self._traits):
                for effect in own.effects:
                    if effect.term is term:
                        loadings[trait, effect.row] = np.sqrt(effect.mean_square)
            components = np.array([dimension.component for dimension in term.dimensions])
            alike = variances[term.name] * (components[:, None] == components)
            out += (_UNPREDICTED if term.relationship else 1) * loadings @ alike @ loadings.T
        return out

    def at(self, variances: Variances) -> tuple[list[Sweep], Callable[[Floats], Floats]]:
        """Each trait's W, and the product with C⁻¹."""
        residual = self._model.residual
        decorrelate = residual.decorrelation(variances, self._within_records(variances))
        at = methodcaller("at", variances, residual.diagonal(variances))
        return parallel.map_in_threads(at, self._traits, at_most=self._threads), decorrelate
