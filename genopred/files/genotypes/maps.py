"""SNP maps: names, chromosomes and positions for the formats that hold none."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from genopred.arrays import Ints, Labels
from genopred.errors import InputError, some
from genopred.files.layout import WHITESPACE, simplify
from genopred.files.tables import Table, read_table
from genopred.files.writer import write_table
from genopred.genotypes.packed import UNKNOWN, Snps
from genopred.matching import positions

log = logging.getLogger(__name__)

SNP_NAMES = ("snp_id", "snp_name", "name", "snp", "marker_id", "marker", "marker_name", "locus")
_CHROMOSOME_NAMES = ("chrom", "chr", "chromosome")
_POSITION_NAMES = ("pos", "position", "bp", "mapinfo")


def base_pairs(table: Table, column: int) -> Ints:
    values = np.nan_to_num(table.numbers(column))
    if (faulty := (values % 1 != 0) | (np.abs(values) > 1e15)).any():
        row = int(faulty.argmax())
        raise table.error(row, f"the position '{table.text(column)[row]}' is not in base pairs")
    return values.astype(np.int64)


def name_by_position(snps: Snps) -> Snps:
    """Gives the SNPs that are called `.` the name chromosome:position."""
    names = snps.name.copy()
    for row in np.flatnonzero(names == "."):
        names[row] = f"{snps.chrom[row]}:{snps.pos[row]}"
    return replace(snps, name=names)


def _snps(table: Table, name: int, chrom: int, pos: int, alleles: Sequence[int] = ()) -> Snps:
    def known(column: int) -> Labels:
        return table.repeated_text(column, missing_as=UNKNOWN)

    snps = replace(
        Snps.unmapped(table.names_in(name)), chrom=known(chrom), pos=base_pairs(table, pos)
    )
    if alleles:
        snps = replace(snps, allele=known(alleles[0]), other_allele=known(alleles[1]))
    return name_by_position(snps)


def plink_snps(table: Table) -> Snps:
    """Of a .bim, or of a .map with or without its column of centimorgans."""
    width = len(table.names)
    if width not in (3, 4, 6):
        raise table.error(0, f"{width} columns where a PLINK .map has 4 and a .bim has 6")
    return _snps(table, 1, 0, min(3, width - 1), (4, 5) if width == 6 else ())


def read_plink_map(path: Path) -> Snps:
    return plink_snps(read_table(path, separator=WHITESPACE, header=False))


def _by_headings(table: Table) -> Snps:
    def column(names: Sequence[str]) -> int:
        # GenSel's headings carry the name of the assembly, as in UMD_chr.
        ending = re.compile(rf"[\W_]({'|'.join(names)})$", re.IGNORECASE)
        found = table.find(*names, *filter(ending.search, table.names))
        if found is None:
            raise InputError(
                f"{table.path}: a map needs a column called {' or '.join(names)}; "
                f"its columns are {some(table.names, 20)}"
            )
        return found

    name = table.find(*SNP_NAMES, "id")
    alleles = [found for found in map(table.find, ("allele", "other_allele")) if found is not None]
    name = table.first_column() if name is None else name
    place = column(_CHROMOSOME_NAMES), column(_POSITION_NAMES)
    if name in place:
        raise InputError(f"{table.path}: a map needs a column of SNP names; head it snp")
    return _snps(table, name, *place, alleles if len(alleles) == 2 else ())


def read_map(path: Path) -> Snps:
    table = read_table(path, (*SNP_NAMES, *_CHROMOSOME_NAMES, *_POSITION_NAMES))
    width = len(table.names)
    if table.has_header and any(simplify(name).isalpha() for name in table.names):
        return _by_headings(table)
    first = table.text(0)
    # BLUPF90's chrinfo: SNP number, chromosome, position and perhaps a name.
    numbered = set(first) == set(map(str, range(1, len(table) + 1)))
    if numbered and (width == 3 or (width == 4 and not all(map(str.isdecimal, table.text(3))))):
        return _snps(table, 0 if width == 3 else 3, 1, 2).take(np.argsort(first.astype(int)))
    names = set(table.text(1)) if width > 1 else set()
    if width == 3 and len(set(first)) >= len(names):
        return _snps(table, 0, 1, 2)
    if len(set(first)) > len(names) and "." not in names:
        raise InputError(
            f"{path}: this is not PLINK's layout (chromosome, name, cM, position); "
            "head the columns snp, chrom and pos"
        )
    return plink_snps(table)


def in_file_order(map_path: Path | None, count: int, path: Path) -> Snps:
    """The SNPs of a file that does not name them: the map's rows, else 1, 2, ..."""
    if map_path is None:
        return Snps.numbered(count)
    snps = read_map(map_path)
    if len(snps) != count:
        raise InputError(
            f"{map_path} lists {len(snps):,} SNPs and {path} has {count:,}; "
            "the map needs a row for each SNP, in the order of the calls"
        )
    return snps


def _rows_in_map(snps: Snps, listed: Snps, map_path: Path) -> Ints:
    if np.array_equal(snps.name, listed.name):  # then names need not be unique
        return np.arange(len(snps))
    rows, first = positions(snps.name, listed.name), positions(listed.name, listed.name)
    moved = (listed.chrom != listed.chrom[first]) | (listed.pos != listed.pos[first])
    if len(unclear := listed.name[moved & np.isin(first, rows)]):
        raise InputError(f"{map_path} has several positions for {some(unclear, 3)}; keep one")
    return rows


def located(snps: Snps, map_path: Path | None, path: Path) -> Snps:
    """Named SNPs, with what the map says of them."""
    if map_path is None:
        return snps
    listed = read_map(map_path)
    rows = _rows_in_map(snps, listed, map_path)
    if (absent := rows < 0).all():
        raise InputError(
            f"no SNP of {path} ({some(snps.name, 3)}) is in {map_path} ({some(listed.name, 3)})"
        )
    if absent.any():
        log.warning(f"{absent.sum():,} SNPs are not in {map_path}: {some(snps.name[absent], 3)}")
    listed = listed.take(rows)
    keeps_alleles = absent | (snps.allele != UNKNOWN) | (snps.other_allele != UNKNOWN)
    return Snps(
        snps.name,
        np.where(absent, UNKNOWN, listed.chrom),
        np.where(absent, 0, listed.pos),
        np.where(keeps_alleles, snps.allele, listed.allele),
        np.where(keeps_alleles, snps.other_allele, listed.other_allele),
    )


def write_map(path: Path, snps: Snps, headings: Sequence[str], separator: str = " ") -> None:
    columns = (snps.name, snps.chrom, snps.pos, snps.allele, snps.other_allele)
    named = dict(zip((*headings, "allele", "other_allele"), columns, strict=True))
    write_table(path, named, separator=separator)
