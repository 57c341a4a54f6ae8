"""The little arithmetic that figures need."""

import numpy as np

from genopred.arrays import Floats, Ints
from genopred.genotypes.packed import Genotypes
from genopred.genotypes.vanraden import code_genotypes
from genopred.linalg.dense import symmetric_product

MOST_ANIMALS = 2000  # a figure shows no more than this
_MOST_SNPS = 10_000


def sample(count: int, seed: int) -> Ints:
    return np.sort(np.random.default_rng(seed).permutation(count)[:MOST_ANIMALS])


def sampled_g(genotypes: Genotypes, animals: Ints) -> Floats:
    """G among `animals`, from evenly spaced SNPs and the frequencies of all animals."""
    snps = np.flatnonzero(genotypes.frequencies % 1 > 0)
    snps = snps[:: 1 + len(snps) // _MOST_SNPS]
    fewer = Genotypes(genotypes.packed[snps], genotypes.ids, genotypes.snps.take(snps))
    coding = code_genotypes(fewer.take_animals(animals), frequencies=genotypes.frequencies[snps])
    return symmetric_product(np.ascontiguousarray(coding.z.decode()))


def principal_components(relationships: Floats) -> tuple[Floats, Floats]:
    """The animals' first two scores, and the share of variance of each."""
    from scipy.linalg import eigh

    centred = relationships - relationships.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    values, vectors = eigh(centred, subset_by_index=[len(centred) - 2, len(centred) - 1])
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])
    return vectors[:, ::-1], values[::-1] / centred.trace()


def yearly_means(years: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The years, and the mean of each about that of the first."""
    known = ~np.isnan(years) & ~np.isnan(values)
    distinct, year = np.unique(years[known], return_inverse=True)
    means = np.bincount(year, values[known]) / np.bincount(year)
    return distinct, means - means[:1]
