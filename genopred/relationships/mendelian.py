"""The genotyped animals of a blend of G, as independent Mendelian deviations."""

import numpy as np

from genopred.core.arrays import Floats
from genopred.relationships.gblup import GenomicBlend
from genopred.relationships.relationship import random_signs
from genopred.relationships.single_step import SingleStep


def unrelated(blend: GenomicBlend, by_genotyped: Floats) -> Floats:
    """A22⁻¹ · by_genotyped. Without a pedigree, A22 is I."""
    return blend.conditional.solve(by_genotyped) if isinstance(blend, SingleStep) else by_genotyped


def mendelian_weights(blend: GenomicBlend, rng: np.random.Generator, count: int) -> Floats:
    """Random columns with the covariance A22⁻¹: they sum animals as if unrelated."""
    if isinstance(blend, SingleStep):
        return unrelated(blend, blend.a.draw(rng, count)[blend.genotyped])
    return random_signs(rng, (blend.size, count))


def marker_part(blend: GenomicBlend, loadings: Floats, values: Floats) -> Floats:
    """Of the genotyped animals' `values`, K · loadings: the SNPs' part, with the mean from tuning.

    Taking the pedigree's part away needs no pass over the genotypes.
    """
    polygenic, shares = blend.genomic_loadings(loadings), blend.blend
    if not shares.on_g:
        return np.zeros(polygenic.shape)
    if isinstance(blend, SingleStep):
        weights = np.zeros(values.shape)
        weights[blend.genotyped] = polygenic
        polygenic = blend.a.times(weights)[blend.genotyped]
    return values[blend.genotyped] - shares.on_a22 / shares.on_g * polygenic
