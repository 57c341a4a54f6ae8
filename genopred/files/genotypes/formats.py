"""Finds the format of a genotype file and hands it to its reader."""

from pathlib import Path

from genopred.files.genotypes.bed import read_bed
from genopred.genotypes.packed import Genotypes


def read_genotypes(path: Path) -> Genotypes:
    if path.suffix in (".bed", ".bim", ".fam"):
        return read_bed(path.with_suffix(".bed"))
    return read_bed(Path(f"{path}.bed"))
