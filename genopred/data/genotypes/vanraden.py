"""The coding Z of the genotypes for which G = ZZ′ (VanRaden 2008)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from genopred.core.arrays import Floats
from genopred.core.errors import InputError, some
from genopred.data.genotypes.coded import CodedGenotypes
from genopred.data.genotypes.packed import Genotypes

GMethod = Literal["vanraden1", "vanraden2"]
GScale = Literal["2pq", "observed-2pq", "mean-diagonal"]


@dataclass(frozen=True)
class Coding:
    """Genotypes centred and scaled so that G = zz′: z = (count − 2·frequencies)·snp_scales."""

    z: CodedGenotypes
    frequencies: Floats
    snp_scales: Floats

    def weighted(self, weights: Floats) -> "Coding":
        """The coding for which G = z·diag(weights)·z′."""
        roots = np.sqrt(weights)
        return Coding(self.z.scaled(roots), self.frequencies, self.snp_scales * roots)

    def keeping_diagonal(self, weights: Floats) -> Floats:
        """The multiple of these weights that leaves the mean diagonal of G as it is."""
        squares = self.z.column_squares()
        if (weighted := weights @ squares) <= 0:
            raise InputError("G would be zero: no SNP with a weight varies")
        return weights * (squares.sum() / weighted)


def code_genotypes(
    genotypes: Genotypes,
    method: GMethod = "vanraden1",
    frequencies: Floats | None = None,
    scale: GScale = "2pq",
) -> Coding:
    """VanRaden's coding of the genotypes, about `frequencies` or else the observed ones.

    His first method divides G by 2Σpq, and his second divides each SNP by its own 2pq.
    """
    frequencies = genotypes.frequencies if frequencies is None else frequencies
    scaling = genotypes.frequencies if scale == "observed-2pq" else frequencies
    variances = 2 * scaling * (1 - scaling)
    if method == "vanraden1":
        variances = np.full_like(variances, variances.mean())
    if (fixed := variances <= 0).any():
        raise InputError(
            f"--method {method} divides by 2pq, and the frequency is 0 or 1 for "
            f"{some(genotypes.snps.name[fixed])}; give frequencies between them"
        )
    centred = CodedGenotypes.centred(genotypes, frequencies)
    weights = 1 / (variances * genotypes.n_snps)
    mean_diagonal = weights @ centred.column_squares()
    mean_diagonal /= genotypes.n_animals
    if mean_diagonal <= 0:
        raise InputError("G would be zero: all animals have the same genotypes")
    scales = np.sqrt(weights / mean_diagonal if scale == "mean-diagonal" else weights)
    return Coding(centred.scaled(scales), frequencies, scales)


def g_diagonal(z: CodedGenotypes) -> Floats:
    """The diagonal of G = ZZ′, without forming G."""
    return z.squared().times(np.ones(z.genotypes.n_snps))


def g_sum(z: CodedGenotypes) -> float:
    """The sum of all elements of G = ZZ′, without forming G."""
    totals = (z.values * z.genotypes.code_counts).sum(axis=1)
    return float(totals @ totals)
