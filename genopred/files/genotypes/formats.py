"""Finds the format of a genotype file and hands it to its reader."""

import logging
from collections.abc import Callable
from pathlib import Path

from genopred.errors import InputError
from genopred.files.genotypes.bed import read_bed
from genopred.files.genotypes.blupf90 import is_blupf90, read_blupf90
from genopred.files.genotypes.finalreport import is_finalreport, read_finalreport
from genopred.files.genotypes.grid import read_grid
from genopred.files.genotypes.lines import Lines, open_lines
from genopred.files.genotypes.panel import Format, Panel, ReadOptions
from genopred.files.genotypes.ped import read_ped
from genopred.files.genotypes.pgen import read_pgen
from genopred.files.genotypes.vcf import is_vcf, read_vcf
from genopred.genotypes.packed import Genotypes

log = logging.getLogger(__name__)

_MAIN_FILE = {".bim": ".bed", ".fam": ".bed", ".pvar": ".pgen", ".psam": ".pgen", ".map": ".ped"}
_FORMAT_OF_SUFFIX: dict[str, Format] = {".bed": "plink", ".pgen": "pgen", ".ped": "ped"}
_TEXT_READERS: dict[Format, Callable[[Lines, ReadOptions], Panel]] = {
    "ped": read_ped,
    "vcf": read_vcf,
    "blupf90": read_blupf90,
    "finalreport": read_finalreport,
    "gensel": read_grid,
    "table": read_grid,
}


def _main_file(path: Path) -> Path:
    """The file with the calls, given its prefix or one of its companions."""
    candidates = [Path(f"{path}{suffix}") for suffix in _FORMAT_OF_SUFFIX]
    if path.suffix in _MAIN_FILE:
        return path.with_suffix(_MAIN_FILE[path.suffix])
    return path if path.is_file() else next(filter(Path.is_file, candidates), path)


def _format_of_text(lines: Lines) -> Format:
    if is_vcf(lines):
        return "vcf"
    if is_finalreport(lines):
        return "finalreport"
    return "blupf90" if is_blupf90(lines) else "table"


def _warn_of_unused_map(path: Path, options: ReadOptions) -> None:
    if options.map:
        log.warning(f"{path} has its own positions; {options.map} is not used for it")


def read_panel(path: Path, options: ReadOptions) -> Panel:
    path, chosen = _main_file(path), options.format
    if path.suffix == ".bcf":
        raise InputError(f"{path}: BCF is not read; make a .vcf.gz of it with bcftools view -Oz")
    # A parameter file may still name the text format from which a .bed was made.
    if chosen == "auto" or path.suffix in (".bed", ".pgen"):
        chosen = _FORMAT_OF_SUFFIX.get(Path(path.name.removesuffix(".gz")).suffix, "auto")
    if chosen in ("plink", "pgen"):
        _warn_of_unused_map(path, options)
        return read_pgen(path, options) if chosen == "pgen" else read_bed(path)
    with open_lines(path) as lines:
        chosen = _format_of_text(lines) if chosen == "auto" else chosen
        if chosen == "vcf":
            _warn_of_unused_map(path, options)
        return _TEXT_READERS[chosen](lines, options)


def read_genotypes(path: Path) -> Genotypes:
    return read_panel(path, ReadOptions()).genotypes
