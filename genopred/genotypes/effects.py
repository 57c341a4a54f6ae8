"""SNP effects, and the breeding values that they give to new animals."""

from dataclasses import dataclass

from genopred.arrays import Floats
from genopred.genotypes.packed import Snps


@dataclass(frozen=True)
class SnpEffects:
    """An EBV is `offset` plus the sum of (copies of `snps.allele` − 2·`frequencies`)·`effects`."""

    trait: str
    snps: Snps
    frequencies: Floats
    effects: Floats
    sd: Floats | None = None
    inclusion: Floats | None = None
    offset: float = 0.0
    observed: Floats | None = None  # the training frequencies, where they are not the centring
