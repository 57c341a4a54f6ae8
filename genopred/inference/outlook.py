"""What the reliabilities of animals yet to be born need from a solved genomic model."""

from dataclasses import dataclass

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints
from genopred.core.matching import numbering
from genopred.data.genotypes.snps import Snps
from genopred.inference.reliability.animal_model import pedigree_of
from genopred.inference.reliability.contrasts import base_errors
from genopred.inference.solvers.solver import Aim, System
from genopred.model.groups import young_animals
from genopred.model.model import GENETIC
from genopred.relationships.gblup import GenomicBlend
from genopred.relationships.mendelian import mendelian_weights
from genopred.relationships.relationship import random_signs

_FOR_NEW_ANIMALS = Aim(0.05, "reliabilities of new animals")  # the tolerance counts squared
_MOST_PROBES, _ANIMALS_FOR_ONE = 32, 20_000  # the more animals, the less a probe scatters
_SIGNED_FOR_ONE = 4  # a sum without signs has far less weight in the result
_FEWEST_CHROMOSOMES, _PARTS_WITHOUT_A_MAP = 5, 20


@dataclass(frozen=True)
class Outlook:
    """For each of the model's `reported` values."""

    explained: Floats  # the share of a Mendelian deviation that the SNP effects predict
    common: Floats  # levels by values: the PEV, less that of the difference from the young animals


def _unlinked_parts(snps: Snps) -> Ints:
    """Each SNP's chromosome or, without enough of them, its stretch of the genome."""
    chromosomes = numbering(snps.chrom)
    if chromosomes.max() + 1 >= _FEWEST_CHROMOSOMES:
        return chromosomes
    return np.argsort(snps.along_genome()) * _PARTS_WITHOUT_A_MAP // len(snps)


def _predicted_shares(
    system: System, blend: GenomicBlend, deviations: Floats, contrasts: Floats
) -> Floats:
    """Of the variance of animals with these genotypes, SNPs by animals: for each contrast."""
    assert blend.z is not None
    model, genetic, shares = system.model, system.variances[GENETIC], blend.blend
    related = blend.from_genotyped(shares.on_g * blend.z.times(deviations))
    # A solve for each contrast or, if they are more, for each dimension.
    directions = contrasts
    sums: Floats = np.eye(contrasts.shape[1])
    if len(sums) > len(genetic):
        directions, sums = np.eye(len(genetic)), contrasts
    predicted = np.zeros((len(sums), len(sums)))  # the covariances of the animals' predictions
    for part in parallel.blocks(related.shape[1], max(1, _MOST_PROBES // len(sums))):
        effects = (row[:, None] * related[:, None, part] for row in directions.T @ genetic)
        columns = np.stack([model.genetic.to_observations(each) for each in effects], axis=1)
        solved = system.solve(columns.reshape(len(model), -1), aim=_FOR_NEW_ANIMALS)[0]
        predicted += np.tensordot(columns, solved.reshape(columns.shape), ([0, 2], [0, 2]))
    size = shares.on_g * (deviations**2).sum() + shares.on_a22 * related.shape[1]
    whole = size * np.vecdot(contrasts.T @ genetic, contrasts.T)
    return np.vecdot(sums.T @ predicted, sums.T) / np.where(whole > 0, whole, np.inf)


def _explained(system: System, blend: GenomicBlend, count: int) -> Floats:
    """From `count` random sums of the genotyped animals' Mendelian deviations.

    Those animals' own records flatter such a sum. With a random sign for each chromosome only a
    known share of that remains, which is taken out. With a `count` of 0, one sum serves as it is,
    and the points of a curve have the share of its mean.
    """
    assert blend.z is not None
    model, rng = system.model, np.random.default_rng(0)
    weights, parts = (
        mendelian_weights(blend, rng, count or 1),
        _unlinked_parts(blend.z.genotypes.snps),
    )
    sums = blend.z.transposed_times(weights - weights.mean(axis=0)) / len(weights) ** 0.5
    signed = sums * random_signs(rng, (parts.max() + 1, sums.shape[1]))[parts]
    if not count:
        is_mean = np.array([not readout.at for readout in model.reported])
        shares = _predicted_shares(system, blend, signed, model.contrasts[:, is_mean])
        return shares[is_mean.cumsum() - 1].clip(0, 1)
    mixed = _predicted_shares(system, blend, signed, model.contrasts)
    own = _predicted_shares(system, blend, sums[:, ::_SIGNED_FOR_ONE], model.contrasts)
    remains = min(((np.bincount(parts) / len(parts)) ** 2).sum(), 0.5)
    return ((mixed - remains * own) / (1 - remains)).clip(0, 1)


def _common(system: System) -> Floats:
    """The points of a curve take the share of their variance that its mean has."""
    model, base = system.model, system.model.relationship.base
    common = np.zeros((model.genetic.size, len(model.reported)))
    if (pedigree := pedigree_of(model)) is None:
        return common
    young, difference = young_animals(pedigree), np.zeros(len(common))
    difference[young] = 1 / len(young)
    difference -= 0 if base is None else base
    variances = model.reported_variances(system.variances[GENETIC])
    shares = np.zeros(len(common))
    for column, contrast in enumerate(model.contrasts.T):
        if not model.reported[column].at and variances[column] > 0:
            added = base_errors(system, GENETIC, contrast, difference)
            of_base = 0 if base is None else (base + difference / 2) @ added
            shares = (of_base - added) / variances[column]
        common[:, column] = shares * variances[column]
    return common


def outlook_of(system: System) -> Outlook | None:
    """None for a model without related breeding values.

    A large one takes a rough solve for each breeding value, and its animals share next to no error.
    """
    model = system.model
    if not (blend := model.genetic.relationship if model.has_genetic else None):
        return None
    if not isinstance(blend, GenomicBlend) or blend.z is None:
        is_small = blend.size * len(model.genetic.dimensions) <= 50_000
        common = _common(system) if is_small else np.zeros((blend.size, len(model.reported)))
        return Outlook(np.zeros(len(model.reported)), common)
    count = min(
        _ANIMALS_FOR_ONE // (blend.dense_size * len(model.genetic.dimensions)), _MOST_PROBES
    )
    common = _common(system) if count else np.zeros((model.genetic.size, len(model.reported)))
    return Outlook(_explained(system, blend, count), common)
