"""Whether selection shows in the records: parents have better genes than their generations."""

import numpy as np

from genopred.core.arrays import Floats, Ints
from genopred.data.pedigree.pedigree import Pedigree
from genopred.data.pedigree.relationship import a_times
from genopred.data.records import Factor, Records
from genopred.model.fixed_effects import with_fixed_effects
from genopred.model.specification import Specification

_HERITABILITY = 0.3  # of the null distribution
_ROUNDS = 4  # of centring within each class in turn
_FAMILY_PRIOR = 15  # records at 0 that shrink a half-sib family's mean
_CLUSTERING = 1.6  # allows for parents that are relatives by chance


def _centred(values: Floats, classes: list[Factor]) -> Floats:
    values = values - values.mean()
    for factor in classes * (_ROUNDS if len(classes) > 1 else 1):
        means = np.bincount(factor.codes, values) / np.bincount(factor.codes).clip(1)
        values -= means[factor.codes]
    return values


def _differentials(pedigree: Pedigree) -> Floats:
    """The contrast of breeding values that sets each generation's parents against all of it.

    Roots of the numbers of offspring keep a few sires from counting alone.
    """
    parents = np.concatenate([pedigree.sire, pedigree.dam])
    use = np.sqrt(np.bincount(parents[parents >= 0], minlength=len(pedigree)))
    generation = pedigree.generations
    return use - (np.bincount(generation, use) / np.bincount(generation))[generation]


def _family_score(
    pedigree: Pedigree, differentials: Floats, animals: Ints, values: Floats
) -> float:
    """How far the parents' half-sib families stand out, were each parent chosen at random.

    Sires from the few best families are too few choices to show against the variance of genes.
    """
    families, size = pedigree.sire[animals] + 1, len(pedigree) + 1
    means = np.bincount(families, values, size) / (
        np.bincount(families, minlength=size) + _FAMILY_PRIOR
    )
    means[0] = 0  # of unknown sires
    merit, generation = means[pedigree.sire + 1], pedigree.generations
    counts = np.bincount(generation)
    merit -= (np.bincount(generation, merit) / counts)[generation]
    variance = np.bincount(generation, differentials**2) @ (
        np.bincount(generation, merit**2) / counts
    )
    return (
        float(abs(differentials @ merit) / np.sqrt(variance) / _CLUSTERING) if variance > 0 else 0.0
    )


def selection_score(pedigree: Pedigree, records: Records, specification: Specification) -> float:
    """The largest of the traits' scores, each about standard normal without selection."""
    differentials = _differentials(pedigree)
    related, scores = a_times(pedigree, differentials), [0.0]
    for trait in records.traits:
        own = records.of_traits([trait])
        classes = with_fixed_effects(specification.settled(own), own).fixed
        values = _centred(own.values[:, 0], classes)
        scores.append(_family_score(pedigree, differentials, own.animal, values))
        weights = _centred(related[own.animal], classes)
        by_animal = np.bincount(own.animal, weights, len(pedigree)).astype(float)
        spread = _HERITABILITY * a_times(pedigree, by_animal) + (1 - _HERITABILITY) * by_animal
        if (variance := values.var() * (by_animal @ spread)) > 0:
            scores.append(abs(weights @ values) / np.sqrt(variance))
    return max(scores)
