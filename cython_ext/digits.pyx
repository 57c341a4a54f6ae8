"""Exact products of packed genotypes with columns of signed 8-bit digits.

A genotype counts as its number of alleles, with a missing call at 1. The columns number 1, 2 or a
multiple of COLUMNS_AT_ONCE.
"""

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t

cdef extern from "digits.h" nogil:
    enum: MOST_STEPS, GROUP, LINE, TILE_BYTES
    void dot_digits(int path, const uint8_t *packed, int64_t stride, int64_t snps, int64_t bytes,
                    const int8_t *digits, int64_t length, int64_t columns, int64_t *out)
    void add_digits(int path, const uint8_t *packed, int64_t stride, int64_t snps, int64_t bytes,
                    const int32_t *digits, int64_t columns, int32_t *out, int64_t length,
                    uint8_t *work)

cdef enum:
    DIGIT_BYTES_IN_CACHE = 1 << 20
    SUM_BYTES_IN_CACHE = 1 << 17

COLUMNS_AT_ONCE = GROUP
SNPS_AT_ONCE = 2 * MOST_STEPS


def dot_rows(const uint8_t[:, ::1] packed, const int8_t[:, ::1] digits,
             int64_t[:, ::1] out, int path):
    """out[snp, column] += the sum over animals of genotype * digit.

    Within each 256 animals, the digit of animal 4 * i + j stands at 64 * j + i.
    """
    cdef int64_t width = packed.shape[1], columns = digits.shape[0], first = 0
    cdef int64_t tile = LINE * max(1, DIGIT_BYTES_IN_CACHE // (4 * LINE * columns))
    with nogil:
        while first < width:
            dot_digits(path, &packed[0, first], width, packed.shape[0], min(tile, width - first),
                       &digits[0, 4 * first], digits.shape[1], columns, &out[0, 0])
            first += tile


def add_rows(const uint8_t[:, :] packed, const int32_t[:, ::1] digits,
             int32_t[:, ::1] out, int path):
    """out[column, animal] += the sum over SNPs of genotype * digit.

    digits[pair, column] holds the digits of two SNPs twice over, and zeros up to a multiple of
    SNPS_AT_ONCE. Within each 256 animals, the sum of animal 16 * i + j stands at 16 * j + i.
    """
    cdef int64_t width = packed.shape[1], first = 0
    cdef int64_t run = TILE_BYTES * max(1, SUM_BYTES_IN_CACHE // (16 * TILE_BYTES * out.shape[0]))
    cdef uint8_t[::1] work = bytearray(2 * (MOST_STEPS + 1) * TILE_BYTES + LINE)
    cdef uint8_t *aligned = &work[-<size_t> &work[0] % LINE]
    with nogil:
        while first < width:
            add_digits(path, &packed[0, first], packed.strides[0], packed.shape[0],
                       min(run, width - first), &digits[0, 0],
                       digits.shape[1], &out[0, 4 * first], out.shape[1], aligned)
            first += run
