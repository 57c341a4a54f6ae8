"""Illumina's FinalReport: a row for each animal and SNP, in any order."""

import logging
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genopred.arrays import Floats, Ints, Labels
from genopred.errors import InputError, some
from genopred.files.genotypes.builders import Stripes
from genopred.files.genotypes.grid import read_grid
from genopred.files.genotypes.letters import name_alleles, third_allele
from genopred.files.genotypes.lines import Lines, shown
from genopred.files.genotypes.maps import located
from genopred.files.genotypes.panel import Panel, ReadOptions
from genopred.files.genotypes.report_rows import Columns, RowFault, Rows, is_filled, parsed_blocks
from genopred.files.layout import simplify, split_line
from genopred.files.tables import check_ids
from genopred.genotypes.packed import Genotypes, Snps
from genopred.kernels import calls as kernels

log = logging.getLogger(__name__)

_CODINGS = ("ab", "top", "forward", "plus", "design", "")  # the first that the report has is read
_COLUMN_LINE = re.compile(rb"allele ?1", re.IGNORECASE)


def is_finalreport(lines: Lines) -> bool:
    opening = b"\n".join(line[:1000] for line in lines.head)
    return re.search(rb'(?im)^"?\[(header|data)\]|^(?=.*snp.name).*allele ?1', opening) is not None


def _find_columns(lines: Lines, line: bytes, options: ReadOptions) -> Columns:
    separator = max("\t,;", key=lambda separator: line.count(separator.encode()))
    names = [simplify(name) for name in split_line(lines.text(line), separator)]
    coding = next((coding for coding in _CODINGS if f"allele1{coding}" in names), "ab")
    headings = {
        "snp": ("SNP Name", "SNP"),
        "animal": ("Sample ID", "Sample Name"),
        "first": (f"Allele1 - {coding.upper()}",),
        "second": (f"Allele2 - {coding.upper()}",),
    }
    if options.gencall or (options.mean_scores and "gcscore" in names):
        headings["score"] = ("GC Score",)
    wanted = {}
    for role, choices in headings.items():
        found = [names.index(name) for name in map(simplify, choices) if name in names]
        if not found:
            raise lines.error(f"there is no column '{choices[0]}'; export the report with it")
        wanted[role] = found[0]
    log.info(f"{lines.path}: alleles are read from {headings['first'][0]} and its pair")
    return Columns(separator, len(names), wanted)


class _Names:
    """Numbers names as they appear, and keeps each one's count of rows and sum of scores."""

    def __init__(self) -> None:
        self.known = pa.array([], pa.string())
        self.rows, self.scores = np.zeros(0, np.int64), np.zeros(0)

    def __len__(self) -> int:
        return len(self.known)

    def _in_turn(self, names: pa.Array) -> Ints | None:
        """The numbers, if the names go round the known ones in order, as they mostly do."""
        start, done = pc.index(self.known, names[0]).as_py(), 0
        numbers = (start + np.arange(len(names), dtype=np.int32)) % max(1, len(self))
        while done < len(names) and start >= 0 and len(self) > len(names) // 100:
            expected = self.known[start : start + len(names) - done]
            if not expected.equals(names[done : done + len(expected)]):
                break
            start, done = 0, done + len(expected)
        return numbers if done == len(names) else None

    def number(self, names: pa.Array) -> Ints:
        if (numbers := self._in_turn(names)) is not None:
            return numbers
        coded = pa.concat_arrays([self.known, pc.utf8_trim_whitespace(names)]).dictionary_encode()
        self.known = coded.dictionary
        return coded.indices.to_numpy()[-len(names) :]

    def count(self, numbers: Ints, scores: Floats | None) -> None:
        more = (0, len(self) - len(self.rows))
        self.rows = np.pad(self.rows, more) + np.bincount(numbers, minlength=len(self))
        if scores is not None:
            self.scores = np.pad(self.scores, more) + np.bincount(numbers, scores, len(self))

    def labels(self) -> Labels:
        return self.known.to_numpy(zero_copy_only=False)

    def mean_scores(self) -> Floats:
        return self.scores / self.rows


class _Report:
    """The calls read so far."""

    def __init__(self, gencall: float) -> None:
        self.animals, self.snps, self.stripes = _Names(), _Names(), Stripes()
        self.alleles = np.zeros((0, 2), np.uint8)
        self._gencall = np.float32(gencall)

    def add(self, rows: Rows) -> None:
        animals = self.animals.number(rows.animals.dictionary)[rows.animals.indices.to_numpy()]
        snps = self.snps.number(rows.snps)
        self.animals.count(animals, rows.scores)
        self.snps.count(snps, rows.scores)
        self.stripes.reserve(len(self.animals), len(self.snps))
        self.alleles = np.pad(self.alleles, ((0, len(self.snps) - len(self.alleles)), (0, 0)))
        if rows.scores is not None:
            rows.first[rows.scores < self._gencall] = 0
        third, taken = kernels.scatter_pairs(
            animals, snps, rows.first, rows.second, self.alleles, self.stripes.cells
        )
        if third >= 0:
            pair = np.array([rows.first[third], rows.second[third]])
            where = f"SNP {rows.snps[third]}"
            raise RowFault(third, third_allele(pair, self.alleles[snps[third]], where))
        if taken >= 0:
            raise RowFault(
                taken,
                f"sample '{rows.animals[taken].as_py()}' occurs twice, with SNP "
                f"{rows.snps[taken]}; keep one, or give the two different IDs",
            )


def _read_rows(lines: Lines, columns: Columns, report: _Report) -> None:
    for block, rows in parsed_blocks(lines, columns):
        try:
            if isinstance(rows, RowFault):
                raise rows
            if rows:
                report.add(rows)
        except RowFault as fault:
            filled = [i for i, line in enumerate(block.splitlines(), 1) if is_filled(line)]
            lines.number += sum(filled[fault.row :][:1])
            raise lines.error(fault.problem) from None
        lines.number += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def _check_complete(lines: Lines, report: _Report) -> None:
    short = report.animals.rows < len(report.snps)
    if short[-1] and short.sum() == 1:
        raise InputError(
            f"{lines.path}: the last sample, '{report.animals.known[-1]}', has "
            f"{report.animals.rows[-1]:,} rows and the others {len(report.snps):,}; "
            "the file is cut short"
        )
    if short.any():
        log.warning(
            f"{lines.path}: samples {some(report.animals.labels()[short], 3)} lack rows for some "
            "SNPs; those calls are missing"
        )
    header = b"\n".join(lines.head)
    for key, found in (("SNPs", len(report.snps)), ("Samples", len(report.animals))):
        stated = re.search(rb"Num %b\W+(\d{1,12})" % key.encode(), header)
        if stated and int(stated[1]) > found and not re.search(rb"File\W+\d+ of", header):
            log.warning(
                f"{lines.path}: the header gives {int(stated[1]):,} {key} and the rows hold "
                f"{found:,}; is the file complete?"
            )


def read_finalreport(lines: Lines, options: ReadOptions) -> Panel:
    for i, line in enumerate(lines.head[:-2]):
        if simplify(shown(line, 200)) == "data" and not _COLUMN_LINE.search(lines.head[i + 1]):
            return read_grid(lines, options, i + 1)
    header = next(filter(_COLUMN_LINE.search, lines), None)
    if header is None:
        raise InputError(f"{lines.path}: no line names the columns SNP Name, Sample ID and Allele1")
    report, header_line = _Report(options.gencall), lines.number
    _read_rows(lines, _find_columns(lines, header, options), report)
    if not len(report.animals):
        raise InputError(f"{lines.path}: there are no genotypes below the header")
    _check_complete(lines, report)
    first_lines = header_line + 1 + np.cumsum(report.animals.rows) - report.animals.rows
    ids = check_ids(lines.path, report.animals.labels().tolist(), first_lines.tolist())
    snps = located(Snps.unmapped(report.snps.labels()), options.map, lines.path)
    genotypes = name_alleles(Genotypes(report.stripes.packed(len(snps)), ids, snps), report.alleles)
    if not len(report.snps.scores):
        return Panel(genotypes)
    return Panel(genotypes, scores=(report.animals.mean_scores(), report.snps.mean_scores()))
