"""SNP effects, and where their SNPs stand in another panel."""

from dataclasses import dataclass

import numpy as np

from genopred.core.arrays import Floats, Ints, Labels, Mask
from genopred.core.errors import InputError
from genopred.core.matching import first_repeat, numbering, positions
from genopred.data.genotypes.alleles import allele_suffix
from genopred.data.genotypes.snps import Snps


@dataclass(frozen=True)
class SnpEffects:
    """The estimated allele substitution effects of one trait, in the trait's units.

    An EBV is `offset` plus the sum of (copies of `snps.allele` − 2·`frequencies`)·`effects`.
    """

    trait: str
    snps: Snps
    frequencies: Floats
    effects: Floats
    sd: Floats | None = None
    inclusion: Floats | None = None
    offset: float = 0.0
    observed: Floats | None = None  # the training frequencies, where they are not the centring
    variance: Floats | None = None  # of each effect under a Bayesian prior: its posterior mean

    @property
    def training_frequencies(self) -> Floats:
        """Those of the animals behind the effects."""
        return self.frequencies if self.observed is None else self.observed

    @property
    def mean_score(self) -> float:
        """The mean EBV of those animals."""
        return float(
            self.offset + 2 * (self.training_frequencies - self.frequencies) @ self.effects
        )


def _site_names(snps: Snps) -> Labels:
    """The names, less the alleles that a reader added at a split site: another file may lack it."""
    names = snps.name.copy()
    if ":" in "".join(names):
        for row in [row for row, name in enumerate(names) if name.count(":") > 2]:
            names[row] = names[row].removesuffix(allele_suffix(snps, row))
    return names


def _marks(snps: Snps, row: int) -> tuple[str, str, str]:
    """What tells apart SNPs of one name. The chromosome is last, as PLINK relabels some."""
    return f" at {snps.pos[row]}", allele_suffix(snps, row), f" on chromosome {snps.chrom[row]}"


def _repeated(keys: Labels, split: int) -> Mask:
    """Which keys occur more than once before `split`, or more than once after it."""
    codes = numbering(keys)
    counts = [np.bincount(part, minlength=len(keys)) for part in np.split(codes, [split])]
    return (np.maximum(*counts) > 1)[codes]


def match_snps(wanted: Snps, panel: Snps, source: object, panel_source: object) -> Ints:
    """Each wanted SNP's row in the panel, or -1.

    SNPs that share a name are told by position, and those of a split site by their alleles.
    """
    if wanted.numbered_unlike(panel):
        raise InputError(
            f"the SNPs of {panel_source} are numbered up to {panel.highest_number():,} and those "
            f"of the fit up to {wanted.highest_number():,}, so the same number is not the same "
            "SNP; name them with --map in both runs"
        )
    if np.array_equal(wanted.name, panel.name) and not first_repeat(panel.name):
        return np.arange(len(panel))
    split = len(wanted)
    keys = np.concatenate([_site_names(wanted), _site_names(panel)])
    for mark in range(3):
        unclear = np.flatnonzero(_repeated(keys, split))
        if not len(unclear):
            break
        for place in unclear.tolist():
            snps, row = (wanted, place) if place < split else (panel, place - split)
            keys[place] += _marks(snps, row)[mark]
    asked, offered = keys[:split], keys[split:]
    if len(unclear):
        matched = offered[positions(offered, asked) >= 0]
        for own, where in ((asked, source), (matched, panel_source)):
            if repeated := first_repeat(own):
                raise InputError(f"{where}: the SNP {own[repeated[0]]} occurs twice; keep one")
    return positions(asked, offered)
