"""Cross-products of animals from packed genotypes. gram_tiles.h explains the bit planes."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

cdef extern from "gram_tiles.h" nogil:
    enum: GROUP, WORD, STRIP, SUMS_WIDTH
    void add_strip(int path, const uint32_t *rows, const uint32_t *strip, int64_t gap,
                   int64_t words, int32_t *sums)

cdef extern from "gram_missing.h" nogil:
    enum: SNPS_AT_ONCE, LINE_ANIMALS
    void add_line(int path, const uint8_t **rows, int64_t offset, const int32_t **digits,
                  int32_t *sums)
    int __builtin_ctz(uint32_t)
    void __builtin_prefetch(const void *)

cdef enum:
    HETEROZYGOUS = 0xAAAAAAAA
    LINE = 16  # 32-bit words in a cache line
    WORDS_AT_ONCE = 93  # a strip of this length stays in the first-level cache
    AHEAD = 16
    TILE_LINES = 2
    DIGIT_BITS = 22
    TERMS_AT_ONCE = 508  # so many digits cannot overflow

SUMS_SHAPE = (SUMS_WIDTH - GROUP, SUMS_WIDTH)
DIGIT = 1 << DIGIT_BITS


cdef inline void swap_bits(uint32_t bits[32][LINE], int span, uint32_t mask) noexcept nogil:
    cdef int block, row, lane
    cdef uint32_t differing
    for block in range(16 // span):
        for row in range(2 * span * block, 2 * span * block + span):
            for lane in range(LINE):
                differing = ((bits[row][lane] >> span) ^ bits[row + span][lane]) & mask
                bits[row + span][lane] ^= differing
                bits[row][lane] ^= differing << span


def fill_planes(const uint8_t[:, ::1] packed, uint32_t[:, :, :, ::1] planes, int64_t first,
                int64_t stop):
    """planes[group, word, zero or sign, animal], for a range of words. Missing has both set."""
    cdef uint32_t bits[32][LINE]
    cdef int64_t word, line, snp, lane, k
    cdef uint32_t *target
    with nogil:
        for line in range(packed.shape[1] // 64):
            for word in range(first, stop):
                for k in range(32):
                    snp = 32 * word + k
                    if snp < packed.shape[0]:
                        for lane in range(LINE):
                            bits[k][lane] = (<const uint32_t *> &packed[snp, 64 * line])[lane]
                    else:
                        for lane in range(LINE):
                            bits[k][lane] = HETEROZYGOUS
                swap_bits(bits, 16, 0x0000FFFF)
                swap_bits(bits, 8, 0x00FF00FF)
                swap_bits(bits, 4, 0x0F0F0F0F)
                swap_bits(bits, 2, 0x33333333)
                swap_bits(bits, 1, 0x55555555)
                for lane in range(LINE):
                    target = &planes[LINE * line + lane, word, 0, 0]
                    for k in range(GROUP):
                        target[k] = bits[2 * k][lane] ^ bits[2 * k + 1][lane]
                        target[GROUP + k] = bits[2 * k][lane]


def list_missing(const uint32_t[:, :, :, ::1] planes, int64_t[::1] cursor, int32_t[::1] snps):
    """Write each animal's missing SNPs to `snps` from its `cursor` on, which moves along.

    With an empty `snps`, the cursors only count.
    """
    cdef int64_t group, word, lane, animal
    cdef uint32_t absent
    with nogil:
        for group in range((cursor.shape[0] + GROUP - 1) // GROUP):
            for word in range(planes.shape[1]):
                for lane in range(min(<int64_t> GROUP, cursor.shape[0] - GROUP * group)):
                    animal = GROUP * group + lane
                    absent = planes[group, word, 0, lane] & planes[group, word, 1, lane]
                    while absent:
                        if snps.shape[0]:
                            snps[cursor[animal]] = 32 * word + __builtin_ctz(absent)
                        cursor[animal] += 1
                        absent &= absent - 1


def add_differences(const uint32_t[:, :, :, ::1] rows, const uint32_t[:, :, :, ::1] columns,
                    int32_t[:, ::1] sums, bint lower, int path):
    """sums += the sum of 1 - xy over all bits. With `lower`, some of the upper part is skipped."""
    cdef int64_t words = rows.shape[1], gap = columns.strides[0] // 4
    cdef int64_t block, first, length, strip, four
    with nogil:
        for block in range((words + WORDS_AT_ONCE - 1) // WORDS_AT_ONCE):
            first = block * WORDS_AT_ONCE
            length = min(<int64_t> WORDS_AT_ONCE, words - first)
            for strip in range(columns.shape[0] // 2):
                for four in range(strip * STRIP // 4 if lower else 0, 4 * rows.shape[0]):
                    add_strip(path, &rows[four // 4, first, 0, 4 * (four % 4)],
                              &columns[2 * strip, first, 0, 0], gap, length,
                              &sums[4 * four, STRIP * strip])


cdef void add_terms(const uint8_t[:, :] packed, const int32_t[:, :, ::1] digits,
                    const int32_t[::1] snps, int64_t first, int64_t stop, double *out,
                    int path) noexcept nogil:
    cdef int32_t room[TILE_LINES * 2 * LINE_ANIMALS + LINE]
    cdef int32_t *sums = room + (-(<size_t> room) // 4) % LINE
    cdef const uint8_t *rows[SNPS_AT_ONCE]
    cdef const int32_t *tables[SNPS_AT_ONCE]
    cdef int64_t s, line, word, k, snp, lines = packed.shape[1] // 64
    cdef double unit = 1.0 / (1 << DIGIT_BITS)
    memset(sums, 0, lines * 2 * LINE_ANIMALS * sizeof(int32_t))
    while first < stop:
        for s in range(SNPS_AT_ONCE):
            snp = snps[min(first + s + AHEAD, snps.shape[0] - 1)]
            __builtin_prefetch(&digits[snp, 0, 0])
            __builtin_prefetch(&packed[snp, 0])
            __builtin_prefetch(&packed[snp, 64 * lines - 1])
            snp = snps[min(first + s, stop - 1)]
            rows[s] = &packed[snp, 0]
            tables[s] = &digits[snp if first + s < stop else packed.shape[0], 0, 0]
        for line in range(lines):
            add_line(path, rows, 64 * line, tables, sums + 2 * LINE_ANIMALS * line)
        first += SNPS_AT_ONCE
    for line in range(lines):
        for word in range(LINE):
            for k in range(16):
                s = 2 * LINE_ANIMALS * line + LINE * k + word
                out[LINE_ANIMALS * line + 16 * word + k] += unit * (
                    sums[s] + unit / 2 * sums[s + LINE_ANIMALS]
                )


def add_missing(const uint8_t[:, :] packed, const int32_t[:, :, ::1] digits,
                const int64_t[::1] starts, const int32_t[::1] snps, double[:, ::1] out, int path):
    """out[i] += a term for each code in `packed`, of each SNP in snps[starts[i]:starts[i + 1]].

    A term lies between -1 and 1, and is (high + low / (2·DIGIT)) / DIGIT for the two numbers in
    digits[snp, :, code]. The last row of `digits` is zero. `packed` is at most a tile wide.
    """
    cdef int64_t animal, first
    assert packed.shape[1] <= 64 * TILE_LINES
    with nogil:
        for animal in range(starts.shape[0] - 1):
            first = starts[animal]
            while first < starts[animal + 1]:
                add_terms(packed, digits, snps, first,
                          min(first + TERMS_AT_ONCE, starts[animal + 1]), &out[animal, 0], path)
                first += TERMS_AT_ONCE
