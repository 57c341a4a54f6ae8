"""The filters that every fit and matrix applies."""

from dataclasses import dataclass

import numpy as np

from genopred.arrays import Dropped
from genopred.errors import InputError
from genopred.genotypes.packed import MISSING_CODE, Genotypes

_ROUNDING = 1e-12  # a value exactly at its threshold passes


@dataclass(frozen=True)
class Filters:
    animal_call_rate: float = 0.80
    snp_call_rate: float = 0.90
    maf: float = 0.01


def apply_filters(genotypes: Genotypes, filters: Filters) -> tuple[Genotypes, list[Dropped]]:
    """Drop animals, then SNPs. The result takes over the memory of `genotypes`."""
    poor = genotypes.animal_call_rates() < filters.animal_call_rate - _ROUNDING
    reason = f"call rate below {filters.animal_call_rate:g}"
    if poor.all():
        raise InputError(f"every animal has a {reason}; lower --animal-call-rate")
    dropped = [Dropped("animal", genotypes.ids[poor], reason)]
    if poor.any():
        genotypes = genotypes.take_animals(np.flatnonzero(~poor), overwrite=True)

    minor = np.minimum(genotypes.frequencies, 1 - genotypes.frequencies)
    failures = {
        "no calls": genotypes.code_counts[:, MISSING_CODE] == genotypes.n_animals,
        f"call rate below {filters.snp_call_rate:g}": genotypes.snp_call_rates
        < filters.snp_call_rate - _ROUNDING,
        "monomorphic": minor == 0,
        f"minor allele frequency below {filters.maf:g}": minor < filters.maf - _ROUNDING,
    }
    keep = np.ones(genotypes.n_snps, bool)
    for reason, failed in failures.items():
        dropped.append(Dropped("snp", genotypes.snps.name[keep & failed], reason))
        keep &= ~failed
    if not keep.any():
        counts = ", ".join(f"{len(part.ids):,} {part.reason}" for part in dropped[1:])
        raise InputError(f"no SNP passes the filters ({counts}); see --snp-call-rate and --maf")
    return genotypes.keep_snps(keep), dropped
