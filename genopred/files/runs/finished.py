"""The files of a finished run, as a later step finds them under its prefix."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from genopred.core.arrays import Floats, Ints, Labels
from genopred.core.errors import InputError, printable
from genopred.core.machine import require_memory
from genopred.files.inputs import is_file, modified
from genopred.files.memory.held import held, is_stand_in
from genopred.files.runs.parameters import parse_parameters, read_written_yaml
from genopred.files.runs.record import (
    OTHER_PARAMETERS,
    PARAMETERS,
    STARTED_IN,
    SUMMARY,
    read_summary,
)
from genopred.files.tables.join import read_ids
from genopred.files.tables.reader import read_table
from genopred.files.tables.table import Table

_BYTES_PER_ROW = 120  # for the columns that a later step takes as text and numbers
_SUFFIX = re.compile(r"\.(\w+\.(tsv|yaml|npz)|log|html|npy|ids|bed|bim|fam)$")
_STAMP = re.compile(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d ", re.MULTILINE)


@dataclass(frozen=True)
class FinishedRun:
    """A run that has ended, as its files show it."""

    name: str
    prefix: Path
    started_in: Path = Path()  # where its relative paths start
    staged: dict[str, Path] = field(default_factory=dict)  # results that are not yet in place

    @classmethod
    def find(cls, given: Path) -> "FinishedRun":
        """The run with this prefix, or to which this file belongs."""
        for prefix in (str(given), _SUFFIX.sub("", str(given))):
            if read_summary(prefix):
                return cls(printable(prefix), Path(prefix))._placed()
        raise InputError(
            f"{given}: no finished run, as there is no {given}.{SUMMARY}; give a run's --out"
        )

    def _placed(self) -> "FinishedRun":
        """With the folder in which it was started, which its own --out gives away."""
        out, own = Path(str(self.options.get("out"))).parts, self.prefix.absolute().parts
        start = Path(*own[: -len(out)]) if own[-len(out) :] == out else Path()
        if self.is_in_memory:
            start = self.summary[STARTED_IN]
        return self if start.resolve() == Path.cwd() else replace(self, started_in=start)

    @property
    def is_in_memory(self) -> bool:
        """Whether this is the result of a call from Python, and not a set of files."""
        return held(self.file(SUMMARY)) is not None

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of its summary.yaml."""
        return read_summary(self.prefix)

    @cached_property
    def options(self) -> dict[str, Any]:
        """Every option as the run resolved it, as text."""
        path = self.file(OTHER_PARAMETERS if self.writer(OTHER_PARAMETERS) else PARAMETERS)
        if self.is_in_memory:
            return read_written_yaml(path)
        return parse_parameters(path.read_text("utf-8"), path) if path.is_file() else {}

    def file(self, suffix: str) -> Path:
        """The path of the output `PREFIX.suffix`."""
        return self.staged.get(suffix, Path(f"{self.prefix}.{suffix}"))

    def writer(self, suffix: str) -> str | None:
        """The command that wrote this result, if it is still there."""
        return self.summary.get("outputs", {}).get(suffix) if is_file(self.file(suffix)) else None

    def table(self, suffix: str) -> Table | None:
        """The table `PREFIX.suffix`; None where it is absent or has no rows."""
        if item := held(self.file(suffix)):
            return read_table(self.file(suffix)) if len(item.source) else None
        if not self.file(suffix).is_file():
            return None
        with self.file(suffix).open("rb") as file:
            if not (file.readline() and file.readline()):
                return None
        table = read_table(self.file(suffix), separator="\t", header=True)
        require_memory(_BYTES_PER_ROW * len(table), f"{table.path}, with {len(table):,} rows,")
        return table

    def warnings(self) -> list[str]:
        """The warnings in its log."""
        path = self.file("log")
        text = path.read_text("utf-8", "replace") if path.is_file() else ""
        messages = _STAMP.split(item.source if (item := held(path)) else text)
        return [m.removeprefix("warning: ").strip() for m in messages if m.startswith("warning: ")]

    def matrix_sample(self, choose: Callable[[int], Ints]) -> tuple[Labels, Floats, int]:
        """The animals that `choose` picks, their part of the matrix, and the number of all."""
        if item := held(self.file("npy")):
            ids, matrix = item.source.ids, item.source.values
        else:
            ids, matrix = read_ids(self.file("ids")), np.load(self.file("npy"), mmap_mode="r")
        rows = choose(len(ids))
        return ids[rows], matrix[np.ix_(rows, rows)], len(ids)

    def located(self, name: str) -> Path | None:
        """A path in the run's options. None for an object in memory that has not come along."""
        if is_stand_in(Path(name)):
            return Path(name) if self.is_in_memory else None
        return self.started_in / name

    def input(self, option: str) -> Path | None:
        """The file that the run read for this option, unless it has gone or changed since."""
        given = self.options.get(option)
        if not isinstance(given, str):
            return None
        if is_stand_in(Path(given)):
            return self.located(given)
        stem = str(Path(given)).removesuffix(".bed")
        files = {n: sha for n, sha in self.summary.get("inputs", {}).items() if n.startswith(stem)}
        intact = all(self._is_intact(self.started_in / name, sha) for name, sha in files.items())
        return self.started_in / given if files and intact else None

    def _is_intact(self, path: Path, checksum: str) -> bool:
        if not path.is_file():
            return False
        if path.stat().st_mtime <= modified(self.file(SUMMARY)):
            return True
        with path.open("rb") as file:  # a copy is newer too
            return checksum == f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"

    def parts(self) -> list["FinishedRun"]:
        """For a study, the runs of its first replicate in its first scenario."""
        jobs = self.table("jobs.tsv")
        if jobs is None:
            return []
        names, folder = jobs.text("job"), self.file("runs")
        scenario, replicate = jobs.text("scenario"), jobs.text("replicate")
        first = names[(scenario == scenario[0]) & (replicate == replicate[0])]
        return [FinishedRun(name, folder / name, folder) for name in first]
