"""Chromosome labels as different files spell them."""

import re
from collections.abc import Sequence

import numpy as np

from genopred.arrays import Ints, Labels, Mask, labels
from genopred.genotypes.packed import UNKNOWN, Snps
from genopred.matching import distinct, numbering

_PREFIX = re.compile(r"^(CHROMOSOME|CHROM|CHR|BTA|SSC|OAR|GGA)_?")
_UNPLACED = re.compile(r"0*|\.|-1|NA|U|UN.*|NW_.*")
_NOT_AUTOSOMES = ("X", "Y", "XY", "Z", "W", "M", "MT", "PAR", "PAR1", "PAR2")


def _plain(label: str) -> str:
    label = _PREFIX.sub("", label.upper())
    return UNKNOWN if _UNPLACED.fullmatch(label) else label.lstrip("0")


def _coded(chromosomes: Labels) -> tuple[Ints, Labels]:
    codes, spellings = distinct(chromosomes)
    return codes, labels(map(_plain, spellings))


def plain_labels(chromosomes: Labels) -> Labels:
    """`chr01`, `BTA1` and `1` are all `1`; an unplaced SNP's is `0`."""
    codes, plain = _coded(chromosomes)
    return plain[codes]


def is_sex_linked(chromosomes: Labels) -> Mask:
    """Mitochondrial SNPs included: they too are not inherited one copy from each parent."""
    codes, plain = _coded(chromosomes)
    return np.isin(plain, _NOT_AUTOSOMES)[codes]


def _in_range(label: str, wanted: str) -> bool:
    if (ends := re.fullmatch(r"(\d+)-(\d+)", wanted)) and label.isdecimal():
        return int(ends[1]) <= int(label) <= int(ends[2])
    if wanted.lower() == "autosomes":
        return label not in (UNKNOWN, *_NOT_AUTOSOMES)
    return wanted.lower() == "all" or label == _plain(wanted)


def unwanted(chromosomes: Labels, wanted: Sequence[str]) -> dict[str, Mask]:
    """The SNPs outside `wanted` (labels, ranges, `autosomes` or `all`), by reason."""
    codes, plain = _coded(chromosomes)
    if (plain == UNKNOWN).all() and list(wanted) == ["autosomes"]:
        return {}  # there is no map to go by
    outside = np.array([not any(_in_range(label, part) for part in wanted) for label in plain])
    reasons = {
        "unmapped": plain == UNKNOWN,
        "on a sex chromosome or mitochondrial": np.isin(plain, _NOT_AUTOSOMES),
        "not in --chromosomes": outside,
    }
    return {reason: (outside & applies)[codes] for reason, applies in reasons.items()}


def genome_order(snps: Snps) -> Ints:
    """By chromosome, in order of appearance, and then by position."""
    return np.lexsort((snps.pos, numbering(plain_labels(snps.chrom))))
