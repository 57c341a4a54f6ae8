"""Calls written as two alleles of one character each."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genopred.arrays import Bytes
from genopred.files.genotypes.lines import Lines
from genopred.files.genotypes.numeric import NO_CALL, miscount
from genopred.genotypes.packed import UNKNOWN, Genotypes, swap_homozygotes
from genopred.kernels import calls as kernels

log = logging.getLogger(__name__)

# Each byte as an allele: in capitals, 0 if it marks a missing one, NO_CALL if it only separates.
ALLELE_OF_BYTE = np.frombuffer(bytes(range(256)).upper(), np.uint8).copy()
ALLELE_OF_BYTE[list(b"0-.?Nn")] = 0
ALLELE_OF_BYTE[list(b' \t,;/|"')] = NO_CALL

_A, _B = b"AB"


def third_allele(pair: Bytes, known: Bytes, where: str) -> str:
    call, alleles = ("".join(map(chr, letters)) for letters in (pair, known))
    return (
        f"'{call}' for {where} brings a third allele, besides {' and '.join(alleles)}; correct "
        "it, or export all samples with one allele coding"
    )


def name_alleles(genotypes: Genotypes, alleles: Bytes) -> Genotypes:
    """Count the allele that is later in the alphabet (B, or 2), whichever the file showed first."""
    if np.isin(alleles, (0, _A, _B)).all() and (alleles == _B).any():
        unseen = alleles[:, 1] == 0
        alleles[unseen, 1] = np.where(alleles[unseen, 0] == _B, _A, _B)
        alleles[alleles[:, 0] == 0, 0] = _A
    swapped = (alleles[:, 0] > alleles[:, 1]) & (alleles[:, 1] > 0)
    swap_homozygotes(genotypes.packed, swapped)
    alleles[swapped] = alleles[swapped, ::-1]
    other, counted = np.array([UNKNOWN, *map(chr, range(1, 256))], object)[alleles.T]
    snps = replace(genotypes.snps, allele=counted, other_allele=other)
    return Genotypes(genotypes.packed, genotypes.ids, snps)


class LetterCalls:
    """Parses rows of allele pairs. `columns` names their cells, and `kind` says what those are."""

    def __init__(self, lines: Lines, kind: str, columns: Sequence[str]) -> None:
        self._lines, self._kind, self._columns = lines, kind, columns
        self._alleles = [np.zeros((len(columns), 2), np.uint8)] if kind == "SNP" else []
        self._half_calls = 0

    def parse(self, line: bytes, start: int, separator: str, codes: Bytes) -> None:
        letters = np.empty(len(line), np.uint8)
        count = kernels.gather_alleles(line, start, ALLELE_OF_BYTE, letters)
        if count < 2 * len(codes) and separator != " ":  # empty cells, or one mark for a call
            cells = (cell.strip(b' "') for cell in line[start:].split(separator.encode()))
            line = b" ".join(b"--" if cell in b"0-.?" else cell for cell in cells)
            letters = np.empty(len(line), np.uint8)
            count = kernels.gather_alleles(line, 0, ALLELE_OF_BYTE, letters)
        if count != 2 * len(codes):
            raise miscount(self._lines, count, 2 * len(codes), "one-character alleles")
        if self._kind != "SNP":
            self._alleles.append(np.zeros((1, 2), np.uint8))
        known = self._alleles[-1]
        fault, half_calls = kernels.code_pairs(letters, known, codes)
        self._half_calls += half_calls and half_calls - line.count(b"NA", start)
        if fault >= 0:
            where = f"{self._kind} {self._columns[fault]}"
            pair = letters[2 * fault : 2 * fault + 2]
            raise self._lines.error(third_allele(pair, known[fault % len(known)], where))

    def finish(self, genotypes: Genotypes) -> Genotypes:
        if self._half_calls > 0:
            log.warning(
                f"{self._lines.path}: {self._half_calls:,} calls with only one allele are missing"
            )
        return name_alleles(genotypes, np.concatenate(self._alleles))
