"""SNP effects that reproduce the genomic part of a fit's breeding values."""

from collections.abc import Iterator

from genopred.core.arrays import Ints
from genopred.data.genotypes.effects import SnpEffects
from genopred.data.genotypes.vanraden import Coding
from genopred.inference.fit import Fit
from genopred.model.readouts import named_contrasts


def snp_effects(result: Fit, coding: Coding, genotyped: Ints) -> Iterator[SnpEffects]:
    """The SNP effects of each breeding value, and of each coefficient of a curve.

    Their offset makes the genotyped animals' mean score equal their mean EBV.
    """
    solution, genotypes = result.solution, coding.z.genotypes
    relationship = result.model.relationship
    assert relationship.z is not None  # which may be centred otherwise than the coding
    by_snp = relationship.z.transposed_times(relationship.genomic_loadings(solution.loadings))
    effects = by_snp * coding.snp_scales[:, None]
    mean_score = 2 * (genotypes.frequencies - coding.frequencies) @ effects
    offsets = solution.coefficients[genotyped].mean(axis=0) - mean_score
    for name, contrast in named_contrasts(result.model).items():
        yield SnpEffects(
            name,
            genotypes.snps,
            coding.frequencies,
            effects @ contrast,
            offset=float(offsets @ contrast),
            observed=genotypes.frequencies,
        )
