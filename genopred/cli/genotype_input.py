"""The options and the reading that every command with `--genotypes` shares."""

import logging
from pathlib import Path

from genopred.cli.options import Common, option
from genopred.cli.run import Run
from genopred.files.genotypes.formats import read_genotypes
from genopred.genotypes.filters import Filters, apply_filters
from genopred.genotypes.packed import Genotypes
from genopred.genotypes.vector import path_name

log = logging.getLogger(__name__)

GENOTYPES_HELP = "Genotypes: a PLINK .bed file, or its prefix."


class GenotypeFormat(Common):
    """How to read `--genotypes`, which each command declares as required or not."""

    def read_genotypes(self, path: Path, run: Run) -> Genotypes:
        genotypes = read_genotypes(path)
        log.info(f"{path}: {genotypes.n_animals:,} animals, {genotypes.n_snps:,} SNPs")
        run.summary["vector_path"] = path_name()
        return genotypes


class GenotypeFilters(GenotypeFormat):
    animal_call_rate: float = option(
        Filters.animal_call_rate, "Drop animals with a lower call rate.", ge=0, le=1
    )
    snp_call_rate: float = option(
        Filters.snp_call_rate, "Then drop SNPs with a lower call rate.", ge=0, le=1
    )
    maf: float = option(Filters.maf, "Drop SNPs with a lower minor allele frequency.", ge=0, le=0.5)

    def filtered_genotypes(self, path: Path, run: Run) -> Genotypes:
        filters = Filters(self.animal_call_rate, self.snp_call_rate, self.maf)
        genotypes, dropped = apply_filters(self.read_genotypes(path, run), filters)
        run.drop(dropped)
        run.summary |= {"genotyped_animals": genotypes.n_animals, "snps": genotypes.n_snps}
        return genotypes
