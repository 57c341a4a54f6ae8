"""`snp.tsv`: the SNP effects that a fit writes and `predict` reads."""

from pathlib import Path

import numpy as np

from genopred.arrays import Ints, Labels, labels
from genopred.errors import InputError
from genopred.files.tables import Table, read_table
from genopred.files.writer import Columns
from genopred.genotypes.effects import SnpEffects
from genopred.genotypes.packed import Snps
from genopred.matching import first_repeat, positions


def effect_rows(estimates: SnpEffects) -> Columns:
    snps, observed = estimates.snps, estimates.observed
    return {
        "snp": snps.name,
        "trait": estimates.trait,
        "chrom": snps.chrom,
        "pos": snps.pos,
        "allele": snps.allele,
        "other_allele": snps.other_allele,
        "freq": estimates.frequencies,
        "effect": estimates.effects,
        "sd": np.nan if estimates.sd is None else estimates.sd,
        "pip": np.nan if estimates.inclusion is None else estimates.inclusion,
        "offset": estimates.offset,
        "observed_freq": estimates.frequencies if observed is None else observed,
    }


def _trait_effects(table: Table, trait: str) -> SnpEffects:
    names = table.text("snp")
    unmapped = Snps.unmapped(names)
    snps = Snps(
        names,
        unmapped.chrom if table.find("chrom") is None else table.text("chrom"),
        unmapped.pos if table.find("pos") is None else table.complete_numbers("pos").astype(int),
        table.text("allele"),
        table.text("other_allele"),
    )
    frequencies = table.complete_numbers("freq")
    if (faulty := (frequencies < 0) | (frequencies > 1)).any():
        raise table.error(int(faulty.argmax()), "freq must lie between 0 and 1")
    offsets = np.zeros(1) if table.find("offset") is None else table.complete_numbers("offset")
    if (offsets != offsets[0]).any():
        raise InputError(f"{table.path}: {trait} has several offsets; give the effects of one fit")
    observed = table.find("observed_freq")
    return SnpEffects(
        trait,
        snps,
        frequencies,
        table.complete_numbers("effect"),
        offset=float(offsets[0]),
        observed=None if observed is None else table.complete_numbers(observed),
    )


def read_effects(path: Path) -> list[SnpEffects]:
    """The effects of each trait. `path` is the table, or the prefix of its fit."""
    if not path.exists() and Path(f"{path}.snp.tsv").exists():
        path = Path(f"{path}.snp.tsv")
    table = read_table(path, ["snp", "trait", "allele", "freq", "effect"])
    for column in ("setting", "scheme", "fold"):
        if table.find(column) is not None and len(set(table.text(column))) > 1:
            raise InputError(f"{path}: holds more than one {column}; keep the rows of one")
    traits = table.text("trait")
    return [_trait_effects(table.take(traits == trait), trait) for trait in dict.fromkeys(traits)]


def match_snps(wanted: Snps, panel: Snps, source: object, panel_source: object) -> Ints:
    """Each wanted SNP's row in the panel, or -1. SNPs that share a name are told by position."""

    def keys(snps: Snps) -> Labels:
        names, rows = snps.name.copy(), np.flatnonzero(positions(snps.name, shared) >= 0)
        names[rows] = labels(f"{names[r]} at {snps.chrom[r]}:{snps.pos[r]}" for r in rows)
        return names

    shared = np.concatenate(
        [s.name[positions(s.name, s.name) != np.arange(len(s))] for s in (wanted, panel)]
    )
    ours, theirs = keys(wanted), keys(panel)
    for names, where in ((ours, source), (theirs[positions(theirs, ours) >= 0], panel_source)):
        if repeated := first_repeat(names):
            raise InputError(f"{where}: the SNP {names[repeated[0]]} occurs twice; keep one")
    return positions(ours, theirs)
