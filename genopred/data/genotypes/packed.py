"""Genotypes at two bits a call."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genopred.core import parallel
from genopred.core.arrays import (
    CACHE_LINE,
    Bytes,
    Floats,
    Ints,
    Labels,
    Mask,
    aligned_zeros,
    labels,
)
from genopred.core.machine import require_memory
from genopred.core.vector import vector_path
from genopred.data.genotypes.snps import Snps
from genopred.kernels import packed as kernels

# PLINK's four codes: two copies of the counted allele, missing, one copy, none.
TWO_COPIES, MISSING_CODE, ONE_COPY, NO_COPY = range(4)
CODE_DOSAGES = np.array([2, -1, 1, 0], np.int8)
ALL_MISSING = 0x55
ANIMALS_PER_LINE = 4 * CACHE_LINE

_BYTES_PER_BLOCK = 1 << 22


def row_bytes(n_animals: int) -> int:
    """The bytes that one SNP takes for so many animals, in whole cache lines."""
    return max(1, -(-n_animals // ANIMALS_PER_LINE)) * CACHE_LINE


def allocate(n_snps: int, n_animals: int) -> Bytes:
    """Room for packed genotypes. Whoever fills it sets the calls past the last animal missing."""
    shape = (n_snps, row_bytes(n_animals))
    require_memory(shape[0] * shape[1], f"{n_animals:,} animals by {n_snps:,} SNPs")
    return aligned_zeros(shape, np.uint8)


def mark_padding(packed: Bytes, n_animals: int) -> None:
    """Set the calls past the last animal missing."""
    whole, spare = divmod(n_animals, 4)
    if spare:
        used = (1 << 2 * spare) - 1
        packed[:, whole] = packed[:, whole] & used | ALL_MISSING & ~used
    packed[:, whole + bool(spare) :] = ALL_MISSING


def swap_homozygotes(packed: Bytes, snps: Mask) -> None:
    """Count the other allele of these SNPs, in place."""
    rows = np.flatnonzero(snps)
    for block in parallel.blocks(len(rows), _BYTES_PER_BLOCK // 16 // packed.shape[1]):
        codes = packed[rows[block]]
        homozygous = ~(codes ^ codes >> 1) & ALL_MISSING  # the low bit of each 00 or 11
        packed[rows[block]] = codes ^ homozygous * 3


@dataclass(frozen=True, repr=False)
class Genotypes:
    """SNP genotypes at two bits a call, in PLINK's codes.

    `packed` has a row for each SNP, padded with missing calls to whole cache lines.
    """

    packed: Bytes
    ids: Labels
    snps: Snps

    def __repr__(self) -> str:
        return f"<Genotypes of {self.n_animals:,} animals at {self.n_snps:,} SNPs>"

    @classmethod
    def from_dosages(
        cls, dosages: NDArray[Any], ids: Labels | None = None, snps: Snps | None = None
    ) -> "Genotypes":
        """Genotypes from allele counts, animals by SNPs, with -1 for a missing call."""
        n_animals, n_snps = dosages.shape
        if not np.isin(dosages, CODE_DOSAGES).all():
            raise ValueError("allele counts must be 0, 1, 2, or -1 for missing")
        packed = allocate(n_snps, n_animals)
        kernels.pack(dosages.astype(np.int8, copy=False).T, packed)
        ids = labels(range(1, n_animals + 1)) if ids is None else ids
        return cls(packed, ids, snps or Snps.unmapped(labels(range(1, n_snps + 1))))

    @property
    def n_animals(self) -> int:
        """The number of animals."""
        return len(self.ids)

    @property
    def n_snps(self) -> int:
        """The number of SNPs."""
        return len(self.snps)

    def snp_blocks(self) -> list[slice]:
        """The SNPs in pieces that are worth a thread's while."""
        return parallel.blocks(self.n_snps, _BYTES_PER_BLOCK // self.packed.shape[1])

    def dosages(self, snps: Ints | slice = slice(None)) -> NDArray[np.int8]:
        """Allele counts, animals by SNPs, -1 where missing. For a few SNPs at a time."""
        of_byte = CODE_DOSAGES[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3]
        unpacked = of_byte.view(np.int32).ravel()[self.packed[snps]].view(np.int8)
        return unpacked[:, : self.n_animals].T

    @cached_property
    def code_counts(self) -> Ints:
        """The number of animals with each code: SNPs by the four codes."""
        counts, path = np.empty((self.n_snps, 4), np.int64), vector_path()
        parallel.map_in_threads(
            lambda rows: kernels.count_codes(self.packed[rows], counts[rows], path),
            self.snp_blocks(),
        )
        counts[:, MISSING_CODE] -= 4 * self.packed.shape[1] - self.n_animals
        return counts

    @cached_property
    def frequencies(self) -> Floats:
        """The frequency of each SNP's counted allele among the calls made; 0 if there is none."""
        two, missing, one, _ = self.code_counts.T
        return (2 * two + one) / np.maximum(2 * (self.n_animals - missing), 1)

    @property
    def snp_call_rates(self) -> Floats:
        """The share of the animals that have a call at each SNP."""
        return (self.n_animals - self.code_counts[:, MISSING_CODE]) / self.n_animals

    def count_by_animal(self, code: int) -> Ints:
        """The number of SNPs at which each animal has this code."""

        def count(rows: slice) -> Ints:
            counts = np.zeros(self.n_animals, np.int64)
            if self.code_counts[rows, code].any():
                kernels.count_by_animal(self.packed[rows], code, counts)
            return counts

        shares = parallel.shares(len(self.code_counts), len(self.snp_blocks()) or 1)
        return sum(parallel.map_in_threads(count, shares), np.zeros(self.n_animals, np.int64))

    def animal_call_rates(self) -> Floats:
        """Each animal's share of calls, over the SNPs that were called in some animal."""
        called = self.n_snps - self.count_by_animal(MISSING_CODE)
        return called / max(1, int(np.count_nonzero(self.snp_call_rates)))

    def take_animals(self, animals: Ints, *, overwrite: bool = False) -> "Genotypes":
        """These animals, in this order. `overwrite` reuses this object's memory, and spoils it."""
        animals = np.arange(self.n_animals, dtype=np.int64)[animals]
        width = row_bytes(len(animals))
        in_place = overwrite and width <= self.packed.shape[1]
        out = self.packed if in_place else allocate(self.n_snps, len(animals))
        parallel.map_in_threads(
            lambda rows: kernels.take_animals(self.packed[rows], animals, out[rows]),
            self.snp_blocks(),
        )
        if width < out.shape[1]:
            narrow = out.reshape(-1)[: self.n_snps * width].reshape(self.n_snps, width)
            for rows in self.snp_blocks():
                narrow[rows] = out[rows, :width]
            out = narrow
        return Genotypes(out, self.ids[animals], self.snps)

    def take_snps(self, snps: Ints) -> "Genotypes":
        """A copy of these SNPs."""
        packed = allocate(len(snps), self.n_animals)
        packed[:] = self.packed[snps]
        return Genotypes(packed, self.ids, self.snps.take(snps))

    def keep_snps(self, keep: Mask) -> "Genotypes":
        """The chosen SNPs, moved up within this object's memory, which spoils it."""
        if keep.all():
            return self
        filled = 0
        for rows in self.snp_blocks():
            kept = self.packed[rows][keep[rows]]
            self.packed[filled : filled + len(kept)] = kept
            filled += len(kept)
        return Genotypes(self.packed[:filled], self.ids, self.snps.take(keep))
