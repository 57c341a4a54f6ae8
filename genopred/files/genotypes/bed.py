"""PLINK's .bed, with its .bim and .fam."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from genopred.core import parallel
from genopred.core.arrays import Labels
from genopred.core.errors import InputError, some
from genopred.core.matching import positions
from genopred.data.genotypes.packed import Genotypes, allocate, mark_padding
from genopred.files.genotypes.maps import BIM_WIDTHS, read_plink_map
from genopred.files.genotypes.panel import Panel
from genopred.files.genotypes.placeholders import with_placeholders
from genopred.files.genotypes.samples import identified_fam
from genopred.files.inputs import open_input
from genopred.files.tables.reader import read_table
from genopred.files.tables.separators import WHITESPACE
from genopred.files.tables.writer import PathFor, write_table

log = logging.getLogger(__name__)

MAGIC = b"\x6c\x1b\x01"


def read_fam(path: Path, named: Path) -> Labels:
    """The six columns of a .fam or .tfam. `named` is the input that it belongs to."""
    table = read_table(path, separator=WHITESPACE, header=False)
    if len(table.names) != 6:
        raise table.error(0, f"{len(table.names)} columns where a {path.suffix} file has 6")
    fam = np.column_stack([table.text(column) for column in range(6)])
    return identified_fam(named, fam, path, table.lines.tolist())


def read_bed(path: Path, named: Path | None = None) -> Panel:
    """The genotypes of a .bed file with its .bim and .fam.

    The calls are copied as they are, by all threads. `named` is the user's name for the set.
    """
    with open_input(path) as file:  # first, since its checksum takes the longest
        fam = read_fam(path.with_suffix(".fam"), named or path)
        ids, snps = fam[:, 1].copy(), read_plink_map(path.with_suffix(".bim"), BIM_WIDTHS)
        width = -(-len(ids) // 4)
        if (magic := file.read(3)) != MAGIC:
            kind = (
                "the old animal-major layout" if magic == MAGIC[:2] + b"\0" else "not a .bed file"
            )
            raise InputError(f"{path}: this is {kind}; write it again with plink --make-bed")
        if (size := path.stat().st_size) != (expected := 3 + width * len(snps)):
            raise InputError(
                f"{path}: {size:,} bytes, but the {len(ids):,} animals of the .fam and the "
                f"{len(snps):,} SNPs of the .bim need {expected:,}; the file is cut short, "
                "or the three do not belong together"
            )
    pa.default_memory_pool().release_unused()  # or what the tables took stays beside the calls
    genotypes = Genotypes(allocate(len(snps), len(ids)), ids, snps)

    def fill(rows: slice) -> None:
        block = genotypes.packed[rows]
        start = len(MAGIC) + rows.start * width
        data = np.fromfile(path, np.uint8, len(block) * width, offset=start)
        block[:, :width] = data.reshape(-1, width)
        mark_padding(block, len(ids))

    parallel.map_in_threads(fill, genotypes.snp_blocks())
    return Panel(genotypes, fam=fam)


def refuse_spaces(genotypes: Genotypes, program: str) -> None:
    """Stop at an ID or a name that `program` would take for two."""
    for names in (genotypes.ids, genotypes.snps.name, genotypes.snps.chrom):
        if all(names) and len("".join([".", *names, "."]).split(maxsplit=1)) == 1:
            continue
        name = next(name for name in names if name.split() != [name])
        raise InputError(
            f"{program} files cannot hold '{name}': a name there has no spaces. "
            "Rename it, or choose --format vcf or table"
        )


def _warn_of_unfit_ids(ids: Labels) -> None:
    if unfit := [animal for animal in ids if animal == "0" or animal[0] == "#"]:
        log.warning(
            f"PLINK itself will not load a .fam with the ID {some(unfit)}: there 0 is an unknown "
            "parent, and # opens a comment. Rename such animals before you go on with PLINK"
        )


def _fam_columns(ids: Labels, known: Sequence[Labels]) -> Labels:
    fam = np.full((len(ids), 6), "0", object)
    fam[:, 0], fam[:, 5] = ids, "-9"
    for rows in reversed(known):
        found = positions(ids, rows[:, 1])
        fam[found >= 0] = rows[found[found >= 0]]
    fam[:, 1] = ids
    return fam


def write_bed(path_for: PathFor, genotypes: Genotypes, fams: Sequence[Labels] = ()) -> None:
    """Write a .bed, a .bim and a .fam.

    An animal's family, parents, sex and phenotype come from the first of `fams` that has it.
    """
    _warn_of_unfit_ids(genotypes.ids)
    refuse_spaces(genotypes, "PLINK")
    snps, n_animals = with_placeholders(genotypes).snps, genotypes.n_animals
    fam = _fam_columns(genotypes.ids, fams).tolist()  # PLINK knows no quoting
    path_for("fam").write_text("".join("\t".join(row) + "\n" for row in fam), "utf-8")
    bim = [snps.chrom, snps.name, 0, snps.pos, snps.allele, snps.other_allele]
    write_table(path_for("bim"), {str(i): column for i, column in enumerate(bim)}, header=False)

    def narrowed(rows: slice) -> memoryview:
        block = genotypes.packed[rows, : -(-n_animals // 4)].copy()
        block[:, -1] &= 0xFF >> 2 * (-n_animals % 4)
        return block.data

    with path_for("bed").open("wb") as file:
        file.write(MAGIC)
        file.writelines(parallel.map_ahead(narrowed, genotypes.snp_blocks()))
