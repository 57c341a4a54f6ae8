"""The options that define G, and the reading of matrices, for every command that uses them."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genopred.api.inputs.genotypes import GenotypeFilters
from genopred.api.inputs.options import option
from genopred.api.runs.run import Run
from genopred.core.arrays import Floats, Labels
from genopred.core.errors import InputError, some
from genopred.data.genotypes.packed import Genotypes
from genopred.data.genotypes.vanraden import Coding, GMethod, GScale, code_genotypes
from genopred.files.frequencies import read_frequencies
from genopred.files.matrices.reader import matrix_record, read_matrix
from genopred.files.memory.held import held

log = logging.getLogger(__name__)

G_MATRIX_HELP = "G, as the prefix of a matrix from makeG, GCTA or convert."


@dataclass(frozen=True)
class StoredG:
    """A G from a file, with what makeG recorded of it; a foreign matrix counts as untouched."""

    ids: Labels
    matrix: Floats
    g_weight: float
    tuned: bool
    freq: str | None
    n_snps: int | None


class GOptions(GenotypeFilters):
    """How G is made of the genotypes."""

    method: GMethod = option(
        "vanraden1", "How G weighs SNPs: vanraden1 equally, vanraden2 each by 1/2pq."
    )
    freq: str = option(
        "observed",
        "The allele frequencies that centre G: observed, half, "
        "or a file with the columns snp, freq and optionally allele.",
    )
    scale: GScale = option(
        "2pq",
        "Divide G by the sum of 2pq at the frequencies of --freq, or at the observed ones, "
        "or so that its mean diagonal is 1.",
    )

    @property
    def is_observed(self) -> bool:
        """Whether the genotypes are coded at their own frequencies."""
        return self.freq.lower() == "observed"

    def _frequencies(self, genotypes: Genotypes) -> Floats:
        if self.is_observed:
            return genotypes.frequencies
        if self.freq.lower() in ("half", "0.5"):
            return np.full(genotypes.n_snps, 0.5)
        if not (self.freq == "-" or held(Path(self.freq)) or Path(self.freq).exists()):
            raise InputError(f"--freq {self.freq}: not observed, half or an existing file")
        return read_frequencies(Path(self.freq), genotypes.snps)

    def coded_genotypes(self, path: Path, run: Run) -> Coding:
        """The filtered genotypes, coded so that G = zz′."""
        return self.coded(self.filtered_genotypes(path, run))

    def coded(self, genotypes: Genotypes) -> Coding:
        """These genotypes, coded so that G = zz′."""
        return code_genotypes(genotypes, self.method, self._frequencies(genotypes), self.scale)

    def stored_g(self, path: Path) -> StoredG:
        """A G that was made earlier, which these options can no longer change."""
        of_genotypes = ["method", "scale", "maf", "snp_call_rate", "animal_call_rate"]
        if unused := self.given(*of_genotypes) + ["--freq"] * (not self.is_observed):
            raise InputError(f"{some(unused)} cannot change a --g-matrix; give that to makeG")
        ids, matrix = read_relationships(path)
        record = matrix_record(path)
        tuned = record.get("tune") == "means"
        weight, freq, n_snps = record.get("g_weight", 1.0), record.get("freq"), record.get("snps")
        return StoredG(ids, matrix, weight, tuned, freq, n_snps)


def read_relationships(path: Path) -> tuple[Labels, Floats]:
    """The animals and their relationships, from a stored A or G."""
    ids, matrix = read_matrix(path)
    if (negative := matrix.diagonal() < 0).any():
        raise InputError(
            f"{path}: not a relationship matrix: the diagonal is negative for {some(ids[negative])}"
        )
    log.info(f"{path}: a matrix of {len(ids):,} animals")
    return ids, matrix
