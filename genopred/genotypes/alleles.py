"""How the alleles of one panel relate to those of another: for scoring and for merging."""

from dataclasses import dataclass

import numpy as np

from genopred.arrays import Floats, Labels, Mask, labels
from genopred.genotypes.packed import UNKNOWN, Snps

_OTHER_STRAND = {"A": "T", "T": "A", "C": "G", "G": "C"}
_CLEARLY_UNEVEN = 0.1  # a frequency this far from 0.5 tells the two alleles apart
_STRAY = 0.005  # so few SNPs on another strand are errors in the map, not another convention


@dataclass(frozen=True)
class Alignment:
    usable: Mask
    swapped: Mask  # the counted allele is the reference's other one
    flipped: Mask  # written on the other strand
    ambiguous: Mask  # A/T or C/G on an unknown strand: not usable


def _letters(alleles: Labels) -> Labels:
    return labels(UNKNOWN if allele in ".-" else allele.upper() for allele in alleles)


def _other_strand(alleles: Labels) -> Labels:
    return labels(_OTHER_STRAND.get(a, UNKNOWN if a == UNKNOWN else "") for a in alleles)


def _orientation(ours: tuple[Labels, Labels], theirs: tuple[Labels, Labels]) -> tuple[Mask, Mask]:
    """Where the pairs are the same, and where they are swapped. An unseen allele fits any."""

    def fits(first: Labels, second: Labels) -> tuple[Mask, Mask]:
        equal = [(a == b) & (a != UNKNOWN) for a, b in zip(ours, (first, second), strict=True)]
        unseen = [
            (a == UNKNOWN) | (b == UNKNOWN) for a, b in zip(ours, (first, second), strict=True)
        ]
        return (equal[0] | unseen[0]) & (equal[1] | unseen[1]), equal[0] | equal[1]

    (same, same_shown), (swapped, swap_shown) = fits(*theirs), fits(*theirs[::-1])
    swapped &= ~same | (swap_shown & ~same_shown)
    return same & ~swapped, swapped


def align_alleles(
    reference: Snps, other: Snps, reference_frequencies: Floats, frequencies: Floats, n_animals: int
) -> Alignment:
    """Compare the same SNPs, row by row. `frequencies` are of `other`, from `n_animals`."""
    ours = _letters(reference.allele), _letters(reference.other_allele)
    theirs = _letters(other.allele), _letters(other.other_allele)
    same, swapped = _orientation(ours, theirs)
    same_if_flipped, swapped_if_flipped = _orientation(
        ours, (_other_strand(theirs[0]), _other_strand(theirs[1]))
    )
    direct = same | swapped
    flipped = ~direct & (same_if_flipped | swapped_if_flipped)
    swapped |= flipped & swapped_if_flipped

    # The letters of an A/T or C/G SNP look swapped when they are flipped.
    palindromic = direct & (ours[0] != UNKNOWN) & (_other_strand(ours[0]) == ours[1])
    n_flipped, n_direct = flipped.sum(), (direct & ~palindromic).sum()
    ambiguous = np.zeros(len(reference), bool)
    if n_flipped > _STRAY * n_direct:
        turned = palindromic
        if n_direct > _STRAY * n_flipped:  # mixed strands: only the frequencies can tell
            ours_lean, their_lean = reference_frequencies - 0.5, frequencies - 0.5
            noise = 3 * np.sqrt(0.25 / (2 * n_animals))
            clear = (np.abs(ours_lean) > _CLEARLY_UNEVEN) & (np.abs(their_lean) > noise)
            ambiguous = palindromic & ~clear
            turned = palindromic & clear & ((ours_lean * their_lean < 0) != swapped)
        swapped, flipped = swapped ^ turned, flipped | turned
    usable = (direct | flipped) & ~ambiguous
    return Alignment(usable, swapped & usable, flipped & usable, ambiguous)


def frequency_slope(reference_frequencies: Floats, frequencies: Floats) -> tuple[float, float]:
    """The slope of one panel's frequencies on another's, and its standard error.

    It is near 1 in one population, and 1 − 2s where a share s of the SNPs count the wrong allele.
    """
    telling = np.abs(reference_frequencies - 0.5) > 2 * _CLEARLY_UNEVEN
    if telling.sum() < 10:
        return 1.0, np.inf
    x, y = reference_frequencies[telling] - 0.5, frequencies[telling] - 0.5
    slope = x @ y / (x @ x)
    return float(slope), float(np.sqrt(np.var(y - slope * x, ddof=1) / (x @ x)))
