"""SNP effects, and where their SNPs stand in another panel."""

from dataclasses import dataclass

import numpy as np

from genopred.arrays import Floats, Ints, labels
from genopred.errors import InputError
from genopred.genotypes.packed import Snps
from genopred.matching import first_repeat, numbering, positions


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


def match_snps(wanted: Snps, panel: Snps, source: object, panel_source: object) -> Ints:
    """Each wanted SNP's row in the panel, or -1. SNPs that share a name are told by position."""
    if wanted.numbered_unlike(panel):
        raise InputError(
            f"the SNPs of {panel_source} are numbered up to {panel.highest_number():,} and those "
            f"of the fit up to {wanted.highest_number():,}, so the same number is not the same "
            "SNP; name them with --map in both runs"
        )
    ours, theirs = np.split(numbering(np.concatenate([wanted.name, panel.name])), [len(wanted)])
    size = len(wanted) + len(panel)
    shared = np.maximum(np.bincount(ours, minlength=size), np.bincount(theirs, minlength=size)) > 1
    row_of_name = np.full(size, -1)
    row_of_name[theirs] = np.arange(len(panel))
    rows = row_of_name[ours]

    unclear = np.flatnonzero(shared[ours]), np.flatnonzero(shared[theirs])
    asked, offered = (
        labels(f"{snps.name[i]} at {snps.chrom[i]}:{snps.pos[i]}" for i in chosen)
        for snps, chosen in zip((wanted, panel), unclear, strict=True)
    )
    for keys, where in ((asked, source), (offered[positions(offered, asked) >= 0], panel_source)):
        if repeated := first_repeat(keys):
            raise InputError(f"{where}: the SNP {keys[repeated[0]]} occurs twice; keep one")
    rows[unclear[0]] = np.append(unclear[1], -1)[positions(asked, offered)]
    return rows
