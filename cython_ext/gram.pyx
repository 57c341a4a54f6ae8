"""Cross-products of animals from packed genotypes. gram_tiles.h explains the bit planes."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

cdef extern from "gram_tiles.h" nogil:
    enum: GROUP, WORD, STRIP, SUMS_WIDTH
    void add_strip(int path, const uint32_t *rows, const uint32_t *strip, int64_t gap,
                   int64_t words, int32_t *sums)

cdef extern from "packed_rows.h" nogil:
    enum: ROW_ADD
    double row_job(int path, int job, const uint64_t *row, int64_t words, const double *value,
                   double *x)
    int __builtin_ctz(uint32_t)
    void __builtin_prefetch(const void *)

cdef enum:
    HETEROZYGOUS = 0xAAAAAAAA
    LINE = 16  # 32-bit words in a cache line
    WORDS_AT_ONCE = 93  # a strip of this length stays in the first-level cache
    AHEAD = 8

SUMS_SHAPE = (SUMS_WIDTH - GROUP, SUMS_WIDTH)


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


def add_missing(const uint8_t[:, :] packed, const double[:, ::1] values, const int64_t[::1] starts,
                const int32_t[::1] snps, double[:, ::1] out, int path):
    """out[i] += values[snp, the codes in `packed`], for each SNP in snps[starts[i]:starts[i+1]]."""
    cdef int64_t animal, entry, line, later, words = packed.shape[1] // 8
    with nogil:
        for animal in range(starts.shape[0] - 1):
            for entry in range(starts[animal], starts[animal + 1]):
                if entry + AHEAD < snps.shape[0]:
                    later = snps[entry + AHEAD]
                    __builtin_prefetch(&values[later, 0])
                    for line in range(words // 8):
                        __builtin_prefetch(&packed[later, 64 * line])
                row_job(path, ROW_ADD, <const uint64_t *> &packed[snps[entry], 0], words,
                        &values[snps[entry], 0], &out[animal, 0])
