"""PLINK 2's .pgen, with its .pvar and .psam, through pgenlib. ALT is counted."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from genopred import parallel
from genopred.arrays import Dropped, Floats, Labels
from genopred.errors import InputError
from genopred.files.genotypes.bed import read_fam
from genopred.files.genotypes.maps import base_pairs, name_by_position, read_plink_map
from genopred.files.genotypes.numeric import FRACTION_REMEDY
from genopred.files.genotypes.panel import Fractions, Panel, ReadOptions
from genopred.files.inputs import open_input, read_text
from genopred.files.layout import WHITESPACE
from genopred.files.tables import Table, parse_table
from genopred.genotypes.packed import UNKNOWN, Genotypes, Snps, allocate
from genopred.kernels import packed as kernels

_CALLS_AT_ONCE = 1 << 22


def _read_headed(path: Path) -> Table:
    if not path.exists() and Path(f"{path}.zst").exists():
        raise InputError(f"{path}.zst: unpack it first, with plink2 --zst-decompress")
    text = re.sub(r"(?m)^##.*", "", read_text(path))
    return parse_table(path, text, ("chrom", "pos"), separator=WHITESPACE)


def _read_samples(path: Path) -> Labels:
    if not path.exists() and path.with_suffix(".fam").exists():
        return read_fam(path.with_suffix(".fam"))
    table = _read_headed(path)
    return table.unique_ids("IID" if table.has_header else 1)


def _read_variants(path: Path) -> Snps:
    if not path.exists() and path.with_suffix(".bim").exists():
        return read_plink_map(path.with_suffix(".bim"))
    table = _read_headed(path)
    chrom, alt, ref = (table.repeated_text(name, UNKNOWN) for name in ("CHROM", "ALT", "REF"))
    places = base_pairs(table, table.position("POS"))
    return name_by_position(Snps(table.text("ID"), chrom, places, alt, ref))


def _may_hold_dosages(path: Path) -> bool:
    """Dosages need a fixed-width dosage mode, or record types of eight bits."""
    with open_input(path) as file:
        header = file.read(12).ljust(12)
    return header[2] in (3, 4) or (header[2] >= 0x10 and header[11] & 0x0F >= 4)


def _whole_counts(dosages: Floats, policy: Fractions, snps: Snps, path: Path) -> Floats:
    rounded = np.floor(dosages + 0.5)
    fractional = dosages != rounded
    if policy == "refuse" and fractional.any():
        snp, animal = np.unravel_index(fractional.argmax(), fractional.shape)
        raise InputError(
            f"{path}: {dosages[snp, animal]:.3g} for SNP {snps.name[snp]} is a fractional dosage, "
            f"and {FRACTION_REMEDY}"
        )
    return rounded if policy == "round" else np.where(fractional, -1, rounded)


def _fill(genotypes: Genotypes, reader: Any, variants: Any, path: Path, policy: Fractions) -> None:
    has_dosages = _may_hold_dosages(path)
    for rows in parallel.blocks(genotypes.n_snps, _CALLS_AT_ONCE // genotypes.n_animals):
        shape = (rows.stop - rows.start, genotypes.n_animals)
        if has_dosages:
            reader.read_dosages_list(variants[rows], dosages := np.empty(shape, np.float32))
            counts = _whole_counts(dosages, policy, genotypes.snps.take(rows), path).astype(np.int8)
        else:
            reader.read_list(variants[rows], counts := np.empty(shape, np.int8))
        kernels.pack(counts, genotypes.packed[rows])


def read_pgen(path: Path, options: ReadOptions) -> Panel:
    try:
        import pgenlib
    except ImportError as error:
        raise InputError(f"{path}: reading it needs pip install pgenlib") from error
    ids = _read_samples(path.with_suffix(".psam"))
    snps = _read_variants(path.with_suffix(".pvar"))
    n_alleles = np.array([2 + allele.count(",") for allele in snps.allele])
    variants = np.flatnonzero(n_alleles == 2).astype(np.uint32)
    if not len(variants):
        raise InputError(f"{path}: there is no SNP with two alleles")
    offsets = np.append(0, np.cumsum(n_alleles)).astype(np.uintp) if n_alleles.max() > 2 else None
    genotypes = Genotypes(allocate(len(variants), len(ids)), ids, snps.take(variants))
    try:
        with pgenlib.PgenReader(
            os.fsencode(path), len(ids), len(snps), allele_idx_offsets=offsets
        ) as reader:
            _fill(genotypes, reader, variants, path, options.fractions)
    except RuntimeError as error:
        raise InputError(
            f"{path}: the file is damaged, or does not belong with its .pvar and .psam ({error})"
        ) from error
    return Panel(genotypes, [Dropped("snp", snps.name[n_alleles > 2], "more than two alleles")])
