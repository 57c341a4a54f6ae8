"""Finds among the runs what several figures share: a pedigree and genomic relationships."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from genopred.arrays import Floats, Labels
from genopred.cli.genotype_input import GenotypeFormat
from genopred.cli.options import Common, option
from genopred.cli.pedigree_input import PedigreeFile, PedigreeOptions
from genopred.cli.run import Run
from genopred.files.matrices import read_matrix
from genopred.files.runs import FinishedRun
from genopred.files.tables import Table
from genopred.matching import positions
from genopred.pedigree.relationship import dense_a
from genopred.report import summaries

log = logging.getLogger(__name__)

Options = TypeVar("Options", bound=Common)

_TIME_NAMES = ("birth_year", "year", "yob", "birth_date", "dob", "born", "generation")


class PageOptions(PedigreeOptions, GenotypeFormat):
    title: str | None = option(None, "The page's heading.")
    top: int = option(20, "Animals to list for each trait.", ge=1, le=1000)
    pedigree: Path | None = option(None, "A pedigree, where the runs neither wrote nor read one.")
    genotypes: Path | None = option(None, "Genotypes, where the runs neither wrote nor read any.")
    time_column: str | None = option(
        None, "The pedigree's column for the genetic trend; by default birth year or generation."
    )


@dataclass(frozen=True)
class Relationships:
    """Among a random sample of the animals."""

    ids: Labels
    matrix: Floats
    source: str
    n_animals: int


def _as_in(finished: FinishedRun, kind: type[Options]) -> Options:
    """The options with which a run read its files."""
    return kind(**{k: v for k, v in finished.options.items() if k in kind.model_fields})


class Sources:
    def __init__(self, runs: Sequence[FinishedRun], options: PageOptions) -> None:
        self.runs, self.options = runs, options
        self.parts = {run.name: run.parts() for run in runs}
        self.detailed = [part for run in runs for part in self.parts[run.name] or [run]]
        # What the readers drop and count is on the record of the runs, not of the report.
        self._scratch = Run("report", Common())

    def tables(self, suffix: str) -> Iterator[tuple[FinishedRun, Table]]:
        for run in self.detailed:
            table = run.table(suffix) if run.writer(suffix) else None
            if table and not (suffix == "ebv.tsv" and "fold" in table.names):
                yield run, table

    def _find(self, name: str, suffix: str, kind: type[Options]) -> tuple[Path, Options] | None:
        """The report's own input, else one that was simulated, or read by a run, or written."""
        if (path := getattr(self.options, name)) and isinstance(self.options, kind):
            return path, self.options
        runs = self.detailed
        found = [(r.file(suffix), kind()) for r in runs if r.writer(suffix) == "simulate"]
        found += [(path, _as_in(r, kind)) for r in runs if (path := r.input(name))]
        found += [(r.file(suffix), kind()) for r in runs if r.writer(suffix)]
        return found[0] if found else None

    @cached_property
    def pedigree(self) -> PedigreeFile | None:
        found = self._find("pedigree", "pedigree.tsv", PedigreeOptions)
        return found[1].read_pedigree(found[0], self._scratch) if found else None

    @cached_property
    def time_column(self) -> str | None:
        if self.options.time_column or not self.pedigree:
            return self.options.time_column
        position = self.pedigree.table.find(*_TIME_NAMES)
        return None if position is None else self.pedigree.table.names[position]

    def _matrix(self, command: str, source: str) -> Relationships | None:
        for run in self.detailed:
            if run.writer("npy") == command:
                ids, matrix = read_matrix(run.file("npy"))
                rows = summaries.sample(len(ids), self.options.seed)
                return Relationships(ids[rows], matrix[np.ix_(rows, rows)], source, len(ids))
        return None

    @cached_property
    def genomic(self) -> Relationships | None:
        if not self.options.genotypes and (matrix := self._matrix("makeG", "G")):
            return matrix
        if not (found := self._find("genotypes", "bed", GenotypeFormat)):
            return None
        genotypes = found[1].read_genotypes(found[0], self._scratch)
        rows = summaries.sample(genotypes.n_animals, self.options.seed)
        g = summaries.sampled_g(genotypes, rows)
        source = "G (from at most 10,000 SNPs)"
        return Relationships(genotypes.ids[rows], g, source, genotypes.n_animals)

    def relationships(self, ids: Labels) -> Relationships | None:
        """Genomic ones if they cover some of these animals, or else the pedigree's."""
        if self.genomic and (positions(self.genomic.ids, ids) >= 0).any():
            return self.genomic
        if (matrix := self._matrix("makeA", "A")) or not self.pedigree:
            return matrix
        pedigree = self.pedigree.pedigree
        animals = np.flatnonzero(positions(pedigree.ids, ids) >= 0)
        chosen = animals[summaries.sample(len(animals), self.options.seed)]
        return Relationships(pedigree.ids[chosen], dense_a(pedigree, chosen), "A", len(animals))
