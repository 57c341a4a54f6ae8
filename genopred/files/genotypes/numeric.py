"""Calls written as numbers: 0/1/2, or GenSel's -10/0/10."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from genopred.arrays import Bytes
from genopred.errors import InputError
from genopred.files.genotypes.lines import Lines
from genopred.files.genotypes.panel import ReadOptions
from genopred.files.layout import split_line
from genopred.genotypes.packed import Genotypes
from genopred.kernels import calls as kernels

log = logging.getLogger(__name__)

NO_CALL = 255
CODE_OF_COUNT = np.array([3, 2, 0, 1], np.uint8)  # the last is for -1, a missing call
FRACTION_REMEDY = (
    "genotypes are held as whole allele counts. Choose --fractional-dosages missing "
    "(such calls then count as the SNP's mean) or --fractional-dosages round"
)
_MEAN_TO_ONE_DECIMAL = 0.00501  # as a dosage, of a mean on GenSel's scale


@dataclass(frozen=True)
class Coding:
    counts: Mapping[int, int]  # the allele count that each number stands for, -1 if missing
    described: str
    unit: float = 1.0
    zero: float = 0.0

    def code_of_number(self, recode: Mapping[int, int]) -> Bytes:
        """The code of each number from -128 up."""
        table = np.full(256, NO_CALL, np.uint8)
        for number, count in {**self.counts, **recode}.items():
            table[128 + number] = CODE_OF_COUNT[count]
        return table

    def refusal(self, value: str, where: str) -> str:
        hints = {
            "3": "--recode 3=NA,4=NA if 3 and 4 are missing calls, or 3=1,4=1 if heterozygous",
            "-1": "--recode -1=NA if it is a missing call, or -1=0,0=1,1=2 if the coding is -1/0/1",
        }
        hint = hints.get(value.replace("4", "3"), "--recode to say what it stands for")
        return (
            f"'{value[:40]}' for {where} is not a genotype ({self.described}); "
            f"correct it, or give {hint}"
        )


COUNTS = Coding({0: 0, 1: 1, 2: 2, 5: -1, 9: -1, -9: -1}, "0, 1, 2; NA, 5, 9 or -9 if missing")
GENSEL = Coding({-10: 0, 0: 1, 10: 2}, "-10, 0 or 10", unit=10, zero=-10)


def miscount(lines: Lines, found: int, wanted: int, what: str = "calls") -> InputError:
    return lines.error(
        f"{found:,} {what} where {wanted:,} are expected; the file is cut short or damaged, "
        "or joins different panels (qc merges those)"
    )


class NumberCalls:
    """Parses rows of numbers. `columns` names their cells, and `kind` says what those are."""

    def __init__(
        self, lines: Lines, coding: Coding, options: ReadOptions, kind: str, columns: Sequence[str]
    ) -> None:
        self._lines, self._coding, self._kind, self._columns = lines, coding, kind, columns
        self._policy = options.fractions
        self._table = coding.code_of_number(options.recode)
        self._fractions = np.repeat([[np.inf], [-np.inf]], len(columns), axis=1)
        # GenSel has no missing code, so its users put in the SNP's mean.
        self._may_hold_means = coding is GENSEL and kind == "SNP" and self._policy == "refuse"

    def parse(self, line: bytes, start: int, separator: str, codes: Bytes) -> None:
        coding, rounding = self._coding, self._policy == "round"
        scale = (self._table, coding.unit, coding.zero, rounding)
        count, fault, fraction = kernels.parse_numbers(
            line, start, ord(separator), *scale, codes, self._fractions
        )
        if count != len(codes):
            raise miscount(self._lines, count, len(codes))
        refused = fraction >= 0 and self._policy == "refuse" and not self._may_hold_means
        if fault >= 0 or refused:
            column = fault if fault >= 0 else fraction
            cells = split_line(line[start:].decode(errors="replace"), separator)
            value, where = "".join(cells[column:][:1]), f"{self._kind} {self._columns[column]}"
            if fault >= 0:
                raise self._lines.error(coding.refusal(value, where))
            raise self._lines.error(
                f"'{value[:40]}' for {where} is a fractional dosage, and {FRACTION_REMEDY}"
            )

    def finish(self, genotypes: Genotypes) -> Genotypes:
        """Say what became of fractional dosages."""
        columns = np.flatnonzero(np.isfinite(self._fractions[0]))
        if not len(columns):
            return genotypes
        path, where = self._lines.path, f"{len(columns):,} {self._kind}s"
        if not self._may_hold_means:
            done = "rounded" if self._policy == "round" else "set missing"
            log.warning(f"{path}: fractional dosages of {where} were {done}")
            return genotypes
        dosages = self._fractions[:, columns]
        distance = np.abs(dosages - 2 * genotypes.frequencies[columns])
        if distance.max() > _MEAN_TO_ONE_DECIMAL:
            end, worst = np.unravel_index(distance.argmax(), distance.shape)
            value = self._coding.zero + self._coding.unit * dosages[end, worst]
            snp = self._columns[int(columns[worst])]
            raise InputError(
                f"{path}: '{value:.6g}' for SNP {snp} is a fractional "
                f"dosage other than the SNP's mean, and {FRACTION_REMEDY}"
            )
        log.info(f"{path}: at {where} the mean stands in for some calls; they are read as missing")
        return genotypes
