"""PLINK's .ped, with its .map."""

import re
from pathlib import Path

import numpy as np

from genopred.errors import InputError
from genopred.files.genotypes.builders import ByAnimal
from genopred.files.genotypes.letters import LetterCalls
from genopred.files.genotypes.lines import Lines, shown
from genopred.files.genotypes.maps import read_map, read_plink_map
from genopred.files.genotypes.panel import Panel, ReadOptions

_LEAD = re.compile(rb"(?:\s*\S+\s){6}")


def _own_map(path: Path) -> Path:
    stem = Path(str(path).removesuffix(".gz")).with_suffix("")
    for candidate in (Path(f"{stem}.map"), Path(f"{stem}.map.gz")):
        if candidate.exists():
            return candidate
    raise InputError(f"{path}: a PLINK .ped file needs {stem}.map beside it, or --map")


def read_ped(lines: Lines, options: ReadOptions) -> Panel:
    snps = read_map(options.map) if options.map else read_plink_map(_own_map(lines.path))
    builder, parser = ByAnimal(lines, len(snps)), LetterCalls(lines, "SNP", snps.name.tolist())
    fam = []
    for line in lines:
        if line.startswith(b"#"):
            continue
        if not (lead := _LEAD.match(line)):
            raise lines.error(f"'{shown(line)}' lacks the six columns that open a .ped line")
        parser.parse(line, lead.end(), " ", builder.codes)
        fam.append([lines.text(cell) for cell in lead[0].split()])
        builder.add(fam[-1][1])
    return Panel(parser.finish(builder.finish(snps)), fam=np.array(fam, object))
