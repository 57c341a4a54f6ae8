"""What the readers are told, and what they hand back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from genopred.arrays import Dropped, Floats, Labels
from genopred.genotypes.packed import Genotypes

Format = Literal["auto", "plink", "ped", "pgen", "vcf", "blupf90", "gensel", "table", "finalreport"]
Fractions = Literal["refuse", "missing", "round"]
PathFor = Callable[[str], Path]  # where a writer puts the file with a given suffix


@dataclass(frozen=True)
class ReadOptions:
    format: Format = "auto"
    map: Path | None = None
    recode: Mapping[int, int] = field(default_factory=dict)  # to an allele count, -1 for missing
    fractions: Fractions = "refuse"
    gencall: float = 0.0
    mean_scores: bool = False


@dataclass(frozen=True)
class Panel:
    """The content of one genotype file."""

    genotypes: Genotypes
    dropped: list[Dropped] = field(default_factory=list)
    scores: tuple[Floats, Floats] | None = None  # mean GenCall scores of animals and of SNPs
    fam: Labels | None = None  # the six columns that PLINK keeps on each animal
