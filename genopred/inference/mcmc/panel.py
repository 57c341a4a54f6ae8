"""The genotypes as every chain sees them: one copy, in an order that the files do not affect."""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from genopred.core.arrays import Floats, Ints, Labels, aligned_zeros
from genopred.data.genotypes.coded import CodedGenotypes
from genopred.data.genotypes.packed import ANIMALS_PER_LINE, MISSING_CODE, Genotypes
from genopred.data.genotypes.windows import map_order
from genopred.relationships.markers import MarkerRelationship

# What the kernel reads of a SNP. A code's centred value is also that of code 0 less its level
# times `per_level`. `squares` is z′Wz, which a fit fills in.
SNP_ENTRY = np.dtype(
    [
        ("row", np.int32),
        ("values", np.float32, 4),
        ("levels", np.uint8, 4),
        ("per_level", np.float32),
        ("squares", np.float32),
    ]
)
_MOST_LEVELS = 127  # for one allele


def slots_of(animals: Ints) -> Ints:
    """Where the kernel keeps each animal's residual: a cache line's 16 by 16, transposed."""
    within = animals % ANIMALS_PER_LINE
    return (animals - within + 16 * (within % 16) + within // 16).astype(np.int32)


@dataclass(frozen=True)
class SamplerGenotypes:
    """All animals' genotypes in the sampler's order. Arrays by SNP follow the map, `snp_order`."""

    genotypes: Genotypes
    ids: Labels  # in the caller's order
    place: Ints  # of each of those animals in `genotypes`
    snp_order: Ints
    window_starts: Ints
    entries: NDArray[np.void]  # a `SNP_ENTRY` for each
    heterozygosities: Floats  # 2pq
    snp_variances: Floats
    sum_2pq: float
    checksum: int
    relationship: MarkerRelationship  # ZZ′, by which a model names these SNPs

    @property
    def coded(self) -> CodedGenotypes:
        """The centred genotypes."""
        return self.relationship.z

    def in_file_order(self, by_snp: Floats) -> Floats:
        """An array by SNP, back in the order of the genotype file."""
        return by_snp[np.argsort(self.snp_order)]


def _signatures(genotypes: Genotypes, snp_order: Ints) -> Floats:
    """A number for each animal that depends on its calls alone. Small integers add exactly."""
    values = np.empty((genotypes.n_snps, 4))
    values[snp_order] = np.random.default_rng(0).integers(0, 1 << 28, values.shape)
    return CodedGenotypes(genotypes, values).times(np.ones(genotypes.n_snps))


def _entries(values: Floats, rows: Ints) -> NDArray[np.void]:
    """A SNP has so many levels to an allele that a missing call comes nearest to a whole one."""
    distances = values[:, :1] - values
    missing, of_snp = np.unique(distances[:, MISSING_CODE], return_inverse=True)
    per_allele, least_error = np.zeros(len(missing)), np.full(len(missing), np.inf)
    for count in range(_MOST_LEVELS // 2, _MOST_LEVELS + 1):
        error = np.abs(np.rint(count * missing) / count - missing)
        per_allele[error < least_error] = count
        np.minimum(least_error, error, out=least_error)
    entries = aligned_zeros((len(values),), SNP_ENTRY)
    entries["row"], entries["values"] = rows, values
    entries["levels"] = np.rint(distances * per_allele[of_snp, None])
    entries["per_level"] = 1 / per_allele[of_snp]
    return entries


def make_panel(genotypes: Genotypes) -> SamplerGenotypes:
    """The genotypes laid out for the sampler, in the memory of `genotypes`, which it takes over.

    A chain amplifies the slightest difference in rounding, so animals are sorted by their
    genotypes: then neither row order nor names can change a result.
    """
    snp_order, window_starts = map_order(genotypes.snps)
    signatures = _signatures(genotypes, snp_order)
    order = np.argsort(signatures, kind="stable")
    values = CodedGenotypes.centred(genotypes).values[snp_order]
    frequencies = genotypes.frequencies[snp_order]
    variances = (values**2 * genotypes.code_counts[snp_order]).sum(axis=1) / genotypes.n_animals
    ordered = genotypes.take_animals(order, overwrite=True)
    relationship = MarkerRelationship(CodedGenotypes.centred(ordered))
    relationship.levels = ordered.ids
    return SamplerGenotypes(
        genotypes=ordered,
        ids=genotypes.ids,
        place=np.argsort(order),
        snp_order=snp_order,
        window_starts=window_starts,
        entries=_entries(values, snp_order),
        heterozygosities=2 * frequencies * (1 - frequencies),
        snp_variances=variances,
        sum_2pq=float(2 * (frequencies * (1 - frequencies)).sum()),
        checksum=zlib.crc32(signatures[order].tobytes()),
        relationship=relationship,
    )
