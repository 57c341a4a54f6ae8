"""Quadratic forms in packed genotypes, in single precision."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

cdef extern from "quadratics.h" nogil:
    enum: SIDE, TABLES, ENTRIES
    void add_block(int path, const float *block, const uint64_t *left, const uint8_t *entries,
                   const uint64_t *right, const float *values, int64_t snps, float *sums,
                   float *work)

ANIMALS_IN_A_WORD = SIDE
WORK_FLOATS = SIDE * (SIDE + TABLES * ENTRIES)


def add_word(const float[:, ::1] lower, int64_t word, const uint64_t[:, ::1] words,
             const uint8_t[:, ::1] entries, const float[:, ::1] values, float[:, ::1] sums,
             float[::1] work, int path):
    """Adds to each SNP's four `sums` the terms of z′·lower·z in the rows of one word's animals.

    `lower` holds the last rows of a lower triangle, and `words` is words by SNPs.
    """
    cdef int64_t size = lower.shape[1], first = size - lower.shape[0], other, i, j, row, column
    with nogil:
        for other in range(word + 1):
            for j in range(SIDE):
                row = SIDE * word + j
                for i in range(SIDE):
                    column = SIDE * other + i
                    if first <= row < size and column <= row:
                        work[SIDE * i + j] = lower[row - first, column]
                    else:
                        work[SIDE * i + j] = 0
            add_block(path, &work[0], &words[other, 0], &entries[other, 0], &words[word, 0],
                      &values[0, 0], words.shape[1], &sums[0, 0], &work[SIDE * SIDE])
