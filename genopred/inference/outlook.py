"""What the reliabilities of animals yet to be born need from a solved model."""

from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints
from genopred.core.matching import numbering
from genopred.data.genotypes.coded import CodedGenotypes
from genopred.data.genotypes.snps import Snps
from genopred.inference.reliability.animal_model import pedigree_of
from genopred.inference.reliability.contrasts import base_errors
from genopred.inference.reliability.plan import FEW_DIMENSIONS, has_long_solves
from genopred.inference.solvers.solver import Aim, System
from genopred.model.groups import young_animals
from genopred.model.model import GENETIC
from genopred.relationships.gblup import GenomicBlend
from genopred.relationships.mendelian import mendelian_weights
from genopred.relationships.relationship import random_signs

_FOR_NEW_ANIMALS = Aim(0.05, "reliabilities of new animals", is_quadratic=True)
_MOST_PROBES, _ANIMALS_FOR_ONE = 32, 20_000  # the more animals, the less a probe scatters
_SIGNED_FOR_ONE = 4  # a sum without signs has far less weight in the result
_IN_A_SOLVE = 8  # breeding values, where they share it
_SNPS_IN_A_SAMPLE, _SNPS_FOR_SHARING = 2000, 8000
_MOST_FOR_A_SOLVE = 50_000  # levels times dimensions, in a fit without SNPs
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


def _sampled_snps(
    z: CodedGenotypes, rng: np.random.Generator, size: int
) -> tuple[CodedGenotypes, Floats]:
    """The SNPs of two independent samples of this `size`, and what each counts for in either.

    A product of two sums over the SNPs stays unbiased if each sum takes its own sample.
    """
    squares = z.column_squares()
    chances = np.minimum(squares * (size / squares.sum()), 1)
    is_drawn = rng.random((2, len(chances))) < chances
    snps = np.flatnonzero(is_drawn.any(axis=0))
    sampled = CodedGenotypes(z.genotypes.take_snps(snps), z.values[snps])
    return sampled, is_drawn[:, snps] / chances[snps]


def _with_records(system: System, related: Floats, contrast: Floats) -> Floats:
    """The records' covariances with a contrast of animals that are so `related` to each level."""
    shared = contrast @ system.variances[GENETIC]
    return system.model.genetic.to_observations(shared[:, None] * related[:, None])


def _predicted_together(
    system: System, blend: GenomicBlend, related: Floats, sizes: Floats, contrasts: Floats
) -> Floats:
    """As `_predicted_shares`, where each contrast has its own animal, of one of these `sizes`.

    The animals are independent, so they can share a solve at the price of a little noise.
    """
    variances = sizes * np.vecdot(contrasts.T @ system.variances[GENETIC], contrasts.T)
    scaled = contrasts / np.sqrt(np.where(variances > 0, variances, np.inf))

    def with_records(sample: int, own: int) -> Floats:
        of_levels = blend.from_genotyped(related[sample][:, [own]])
        return _with_records(system, of_levels, scaled[:, own])

    shares = []
    for part in parallel.blocks(len(sizes), _IN_A_SOLVE):
        members = range(part.start, part.stop)
        right = reduce(iadd, (with_records(0, own) for own in members))
        solved = system.solve(right, aim=_FOR_NEW_ANIMALS)[0]
        shares += [np.vdot(with_records(1, own), solved) for own in members]
    return np.array(shares)


def _predicted_shares(
    system: System, blend: GenomicBlend, related: Floats, size: float, contrasts: Floats
) -> Floats:
    """For each contrast, of the variance of some animals, which add up to `size` genetic variances.

    `related` has two estimates of their relationships with the genotyped animals.
    """
    model, genetic = system.model, system.variances[GENETIC]
    # A solve for each contrast or, if they are more, for each dimension.
    directions = contrasts
    sums: Floats = np.eye(contrasts.shape[1])
    if len(sums) > len(genetic):
        directions, sums = np.eye(len(genetic)), contrasts

    def covariances_with_records(of_genotyped: Floats) -> Floats:
        of_levels = blend.from_genotyped(of_genotyped)
        return np.stack([_with_records(system, of_levels, own) for own in directions.T], axis=1)

    predicted = np.zeros((len(sums), len(sums)))  # the covariances of the animals' predictions
    for part in parallel.blocks(related.shape[2], max(1, _MOST_PROBES // len(sums))):
        first, second = map(covariances_with_records, related[..., part])
        solved = system.solve(first.reshape(len(model), -1), aim=_FOR_NEW_ANIMALS)[0]
        predicted += np.tensordot(second, solved.reshape(first.shape), ([0, 2], [0, 2]))
    whole = size * np.vecdot(contrasts.T @ genetic, contrasts.T)
    return np.vecdot(sums.T @ predicted, sums.T) / np.where(whole > 0, whole, np.inf)


def _explained(system: System, blend: GenomicBlend, count: int) -> Floats:
    """From `count` random sums of the genotyped animals' Mendelian deviations.

    Those animals' own records flatter such a sum. With a random sign for each chromosome only a
    known share of that remains, which is taken out. With a `count` of 0, one sum serves as it is,
    and the points of a curve have the share of its mean. Where a solve is long, the breeding values
    each have such a sum, and share the solve.
    """
    assert blend.z is not None
    model, rng, shares = system.model, np.random.default_rng(0), blend.blend
    is_mean = np.array([not readout.at for readout in model.reported])
    is_many = FEW_DIMENSIONS < is_mean.sum() < blend.z.genotypes.n_snps
    is_shared = not count and is_many and has_long_solves(model)
    weights = mendelian_weights(blend, rng, is_mean.sum() if is_shared else count or 1)
    z, samples = _sampled_snps(blend.z, rng, _SNPS_FOR_SHARING if is_shared else _SNPS_IN_A_SAMPLE)
    parts, in_both = _unlinked_parts(z.genotypes.snps), samples.mean(axis=0)
    sums = z.transposed_times(weights - weights.mean(axis=0)) / len(weights) ** 0.5
    signed = sums * random_signs(rng, (parts.max() + 1, sums.shape[1]))[parts]
    if is_shared:  # what they have in common by chance would be most of the noise
        _, triangle = np.linalg.qr(signed * np.sqrt(in_both)[:, None])
        signed = signed @ np.linalg.pinv(triangle) * triangle.diagonal()

    def predicted(deviations: Floats, contrasts: Floats) -> Floats:
        related = np.array([z.times(sample[:, None] * deviations) for sample in samples])
        sizes = shares.on_g * (in_both @ deviations**2) + shares.on_a22
        if is_shared:
            return _predicted_together(system, blend, shares.on_g * related, sizes, contrasts)
        return _predicted_shares(system, blend, shares.on_g * related, sizes.sum(), contrasts)

    if not count:
        return predicted(signed, model.contrasts[:, is_mean])[is_mean.cumsum() - 1].clip(0, 1)
    mixed, own = (predicted(each, model.contrasts) for each in (signed, sums[:, ::_SIGNED_FOR_ONE]))
    remains = min(((np.bincount(parts, in_both) / in_both.sum()) ** 2).sum(), 0.5)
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

    A large one takes at most a rough solve for each value, and its animals share next to no error.
    """
    model = system.model
    if not (blend := model.genetic.relationship if model.has_genetic else None):
        return None
    if not isinstance(blend, GenomicBlend) or blend.z is None:
        is_small = blend.size * len(model.genetic.dimensions) <= _MOST_FOR_A_SOLVE
        common = _common(system) if is_small else np.zeros((blend.size, len(model.reported)))
        return Outlook(np.zeros(len(model.reported)), common)
    count = min(
        _ANIMALS_FOR_ONE // (blend.dense_size * len(model.genetic.dimensions)), _MOST_PROBES
    )
    common = _common(system) if count else np.zeros((model.genetic.size, len(model.reported)))
    return Outlook(_explained(system, blend, count), common)
