"""ZZ′ from packed genotypes, tile by tile."""

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Floats, Ints, aligned_zeros
from genopred.core.machine import require_memory
from genopred.core.vector import vector_path
from genopred.data.genotypes.coded import CodedGenotypes
from genopred.data.genotypes.packed import (
    ANIMALS_PER_LINE,
    MISSING_CODE,
    NO_COPY,
    ONE_COPY,
    TWO_COPIES,
    Genotypes,
)
from genopred.data.genotypes.vanraden import code_genotypes
from genopred.kernels import gram as kernels

ROW_UNIT = 1024  # a range of rows starts at a multiple of this

_TILE = kernels.SUMS_SHAPE[0]
_GROUP = 16
_WORDS_FOR_A_THREAD = 32
_PASSES_FOR_A_THREAD = 128
_TABLE_ANIMALS = 64
_LINES_FOR_A_TABLE = 10  # enough animals to repay a table, while their sums stay in the cache

_Tile = tuple[slice, slice]


def _bytes_of(animals: slice) -> slice:
    return slice(animals.start // 4, -(-animals.stop // ANIMALS_PER_LINE) * ANIMALS_PER_LINE // 4)


def _size(part: slice) -> int:
    return part.stop - part.start


def _digits(terms: Floats) -> Ints:
    """Numbers between −1 and 1, to 14 decimals, as the kernel for missing calls takes them."""
    digits, scaled = aligned_zeros((len(terms) + 1, 2, 4), np.int32), terms * kernels.DIGIT
    digits[:-1, 0] = high = np.rint(scaled)
    digits[:-1, 1] = np.rint((scaled - high) * 2 * kernels.DIGIT)
    return digits


def _lower_tiles(rows: slice) -> list[_Tile]:
    parts = parallel.blocks(rows.stop, _TILE)
    return [(i, j) for j in parts for i in parts if i.start >= max(rows.start, j.start)]


def _missing_calls(genotypes: Genotypes, *, by_pass: bool) -> tuple[Ints, Ints]:
    """Where each list of missing calls starts, and the lists: by animal, or by pass and line."""
    packed, count = genotypes.packed, genotypes.n_animals
    lines, passes = 4 * packed.shape[1] // ANIMALS_PER_LINE, _passes(genotypes)
    starts = np.zeros((passes * lines if by_pass else count) + 1, np.int64)
    calls = np.empty(genotypes.code_counts[:, MISSING_CODE].sum(), np.uint32)

    def scan(cursor: Ints, out: Ints) -> None:
        parallel.map_in_threads(
            lambda line: kernels.list_missing(packed, count, line, by_pass, cursor, out),
            range(lines),
        )

    if len(calls):
        scan(starts[1:], calls[:0])
        starts = np.cumsum(starts)
        scan(starts[:-1].copy(), calls)
    return starts, calls


def _passes(genotypes: Genotypes) -> int:
    return -(-genotypes.n_snps // kernels.SNPS_OF_A_PASS)


class _TableProducts:
    """XX′ for X of −1, 0 and 1, or with `values` ZZ′ for any coding, by tables of four SNPs."""

    def __init__(self, genotypes: Genotypes, values: Floats | None = None) -> None:
        packed, self._passes = genotypes.packed, _passes(genotypes)
        shape = self._passes + 1, 4 * packed.shape[1], kernels.SNPS_OF_A_PASS // 4
        entries = aligned_zeros(shape, np.uint8)
        parallel.map_in_threads(
            lambda part: kernels.fill_entries(packed, entries, part.start, part.stop),
            parallel.blocks(self._passes, _PASSES_FOR_A_THREAD),
        )
        if values is None:
            self._tables = kernels.Tables(packed, entries, vector_path())
        else:
            values, gaps = np.ascontiguousarray(values), _missing_calls(genotypes, by_pass=True)
            self._tables = kernels.Tables(packed, entries, vector_path(), values, *gaps)

    def tiles(self, rows: slice) -> list[_Tile]:
        tiles = []
        for top in range(rows.start, rows.stop, _TABLE_ANIMALS):
            down = slice(top, min(top + _TABLE_ANIMALS, rows.stop))
            lines = -(-down.stop // ANIMALS_PER_LINE)
            pieces = -(-lines // _LINES_FOR_A_TABLE)
            width = ANIMALS_PER_LINE * -(-lines // pieces)
            tiles += [(down, across) for across in parallel.blocks(down.stop, width)]
        return sorted(tiles, key=lambda tile: tile[1].start)  # neighbours read the same entries

    def fill(self, down: slice, across: slice, out: Floats) -> None:
        out[:] = 0  # a fresh page that is read before it is written faults twice
        for first in range(0, self._passes, kernels.PASSES_AT_ONCE):
            parallel.check_cancelled()
            self._tables.add(first, down.start, across.start, out)


class _BitProducts:
    """XX′ for X of −1, 0 and 1, on a processor that counts the bits of whole vectors."""

    tiles = staticmethod(_lower_tiles)

    def __init__(self, genotypes: Genotypes) -> None:
        packed, words = genotypes.packed, -(-genotypes.n_snps // 32)
        self._planes = aligned_zeros((packed.shape[1] // 4, words, 2, _GROUP), np.uint32)
        parallel.map_in_threads(
            lambda part: kernels.fill_planes(packed, self._planes, part.start, part.stop),
            parallel.blocks(words, _WORDS_FOR_A_THREAD),
        )

    def _groups(self, animals: slice) -> Ints:
        return self._planes[animals.start // _GROUP : -(-animals.stop // (2 * _GROUP)) * 2]

    def fill(self, down: slice, across: slice, out: Floats) -> None:
        sums = aligned_zeros(kernels.SUMS_SHAPE, np.int32)
        kernels.add_differences(self._groups(down), self._groups(across), sums, down == across)
        np.subtract(32 * self._planes.shape[1], sums[: _size(down), : _size(across)], out=out)


class _Corrections:
    """What turns XX′ into ZZ′ where SNPs weigh alike. There Z = step·(X + E) + 1c′, in which X is
    −1, 0 or 1, the sparse E holds the missing calls and c centres."""

    def __init__(self, z: CodedGenotypes, step: float) -> None:
        self._packed, self._step, self._path = z.genotypes.packed, step, vector_path()
        centre = z.values[:, ONE_COPY]
        self._centring = z.times(centre) - centre @ centre / 2
        self._starts, self._missing = _missing_calls(z.genotypes, by_pass=False)
        # EX′ + XE′ + EE′ = EW′ + WE′ with W = X + E/2, and these are the values of E·W.
        fill = (z.values[:, MISSING_CODE] - centre) / step
        self._missing_terms = _digits(np.column_stack([fill, fill**2 / 2, 0 * fill, -fill]))

    def _of_missing(self, rows: slice, columns: slice) -> Floats:
        packed, starts = self._packed[:, _bytes_of(columns)], self._starts[rows.start :]
        out = aligned_zeros((_size(rows), 4 * packed.shape[1]), float)
        kernels.add_missing(
            packed, self._missing_terms, starts[: len(out) + 1], self._missing, out, self._path
        )
        return out[:, : _size(columns)]

    def apply(self, down: slice, across: slice, tile: Floats) -> None:
        if len(self._missing):
            correction = self._of_missing(down, across)
            tile += correction
            tile += (correction if down == across else self._of_missing(across, down)).T
        tile *= self._step**2
        tile += self._centring[down, None]
        tile += self._centring[across]


def _common_step(z: CodedGenotypes) -> float | None:
    """What one more allele adds, if that is the same everywhere."""
    steps = z.values[:, [TWO_COPIES, ONE_COPY]] - z.values[:, [ONE_COPY, NO_COPY]]
    step = float(np.median(steps))
    return step if step and np.allclose(steps, step, rtol=1e-13, atol=0) else None


class Gram:
    """The cross-products ZZ′ of coded genotypes, animals by animals, a range of rows at a time."""

    def __init__(self, z: CodedGenotypes) -> None:
        self._count = z.genotypes.n_animals
        step = _common_step(z)
        self._corrections = None if step is None else _Corrections(z, step)
        self._products: _BitProducts | _TableProducts
        if step is not None and kernels.has_bit_counts(vector_path()):
            self._products = _BitProducts(z.genotypes)
        else:
            self._products = _TableProducts(z.genotypes, z.values if step is None else None)

    def __len__(self) -> int:
        return self._count

    def lower_rows(self, rows: slice) -> Floats:
        """The block `ZZ′[rows, :rows.stop]`; `rows` must start at a multiple of `ROW_UNIT`."""
        assert rows.start % ROW_UNIT == 0
        out = np.zeros((_size(rows), rows.stop))

        def local(part: slice) -> slice:
            return slice(part.start - rows.start, part.stop - rows.start)

        def multiply(place: _Tile) -> None:
            down, across = place
            self._products.fill(down, across, out[local(down), across])

        def finish(place: _Tile) -> None:
            down, across = place
            tile = out[local(down), across]
            if self._corrections:
                self._corrections.apply(down, across, tile)
            if down == across:
                tile[:] = np.where(np.tri(len(tile), dtype=bool), tile, tile.T)
            elif across.start >= rows.start:
                out[local(across), down] = tile.T

        parallel.map_in_threads(multiply, self._products.tiles(rows))
        parallel.map_in_threads(finish, _lower_tiles(rows))
        return out


def tile_bytes(n_animals: int) -> int:
    """The most memory in which the threads build their tiles of ZZ′."""
    at_once = min(parallel.threads(), len(parallel.blocks(n_animals, _TABLE_ANIMALS)) ** 2)
    return at_once * 4 * 8 * _TILE**2


def dense_g(z: CodedGenotypes) -> Floats:
    """The genomic relationship matrix G = ZZ′, with both triangles."""
    count = z.genotypes.n_animals
    needed = 8 * count**2 + 2 * z.genotypes.packed.nbytes + tile_bytes(count)
    require_memory(needed, f"G for {count:,} animals")
    return Gram(z).lower_rows(slice(0, count))


def plain_g(genotypes: Genotypes) -> Floats:
    """VanRaden's first G, at these animals' own allele frequencies."""
    return dense_g(code_genotypes(genotypes).z)
