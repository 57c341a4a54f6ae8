"""Chromosome labels as different files spell them."""

import re
from collections.abc import Sequence

import numpy as np

from genopred.arrays import Ints, Labels, Mask, labels, number_by_appearance
from genopred.genotypes.packed import UNKNOWN, Snps

_PREFIX = re.compile(r"^(CHROMOSOME|CHROM|CHR|BTA|SSC|OAR|GGA)_?")
_UNPLACED = re.compile(r"0*|\.|-1|NA|U|UN.*|NW_.*")
_NOT_AUTOSOMES = ("X", "Y", "XY", "Z", "W", "M", "MT", "PAR", "PAR1", "PAR2")


def _plain(label: str) -> str:
    label = _PREFIX.sub("", label.upper())
    return UNKNOWN if _UNPLACED.fullmatch(label) else label.lstrip("0")


def plain_labels(chromosomes: Labels) -> Labels:
    """`chr01`, `BTA1` and `1` are all `1`; an unplaced SNP's is `0`."""
    plain = {label: _plain(label) for label in set(chromosomes)}
    return labels(plain[label] for label in chromosomes)


def is_sex_linked(chromosomes: Labels) -> Mask:
    """Mitochondrial SNPs included: they too are not inherited one copy from each parent."""
    return np.isin(plain_labels(chromosomes), _NOT_AUTOSOMES)


def _in_range(label: str, wanted: str) -> bool:
    if (ends := re.fullmatch(r"(\d+)-(\d+)", wanted)) and label.isdecimal():
        return int(ends[1]) <= int(label) <= int(ends[2])
    if wanted.lower() == "autosomes":
        return label not in (UNKNOWN, *_NOT_AUTOSOMES)
    return wanted.lower() == "all" or label == _plain(wanted)


def unwanted(chromosomes: Labels, wanted: Sequence[str]) -> dict[str, Mask]:
    """The SNPs outside `wanted` (labels, ranges, `autosomes` or `all`), by reason."""
    plain = plain_labels(chromosomes)
    if (plain == UNKNOWN).all() and list(wanted) == ["autosomes"]:
        return {}  # there is no map to go by
    kept = {label: any(_in_range(label, part) for part in wanted) for label in set(plain)}
    outside = np.array([not kept[label] for label in plain])
    return {
        "unmapped": outside & (plain == UNKNOWN),
        "on a sex chromosome or mitochondrial": outside & np.isin(plain, _NOT_AUTOSOMES),
        "not in --chromosomes": outside,
    }


def genome_order(snps: Snps) -> Ints:
    """By chromosome, in order of appearance, and then by position."""
    return np.lexsort((snps.pos, number_by_appearance(plain_labels(snps.chrom))[0]))
