"""The missing calls of packed genotypes as a sparse matrix of ones, animals by SNPs.

Animals are cut into tiles, whose rows stay in the cache. The missing calls of a SNP in a tile are
`places[bounds[tile, snp] : bounds[tile + 1, snp]]`, counted from the tile's first animal.
"""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t

cdef extern from * nogil:
    int __builtin_ctzll(uint64_t)
    void __builtin_prefetch(const void *)

cdef enum:
    TILE = 4096  # animals
    LANES = 8  # columns that are kept in registers
    AHEAD = 8  # SNPs between a prefetch and its use

ANIMALS_IN_A_TILE = TILE
COLUMNS_AT_ONCE = LANES


def list_calls(const uint8_t[:, ::1] packed, int64_t n_animals, int64_t[:, :] bounds,
               uint16_t[::1] places):
    """Fill `places`, and `bounds` after its first row."""
    cdef int64_t snp, tile, word, animal, end
    cdef uint64_t marks
    cdef const uint64_t *row
    with nogil:
        for snp in range(packed.shape[0]):
            row, end = <const uint64_t *> &packed[snp, 0], bounds[0, snp]
            for tile in range(bounds.shape[0] - 1):
                for word in range(TILE // 32 * tile, (min(TILE * (tile + 1), n_animals) + 31) // 32):
                    marks = row[word] & ~(row[word] >> 1) & 0x5555555555555555ULL
                    while marks:
                        animal = 32 * word + (__builtin_ctzll(marks) >> 1)
                        marks &= marks - 1
                        if animal < n_animals:
                            places[end] = animal - TILE * tile
                            end += 1
                bounds[tile + 1, snp] = end


cdef inline void exchange(const uint16_t *place, const uint16_t *end, double *of_tile,
                          double *of_snp, int width, bint to_animals) noexcept nogil:
    cdef double own[LANES]
    cdef double *other
    cdef int k
    for k in range(width):
        own[k] = of_snp[k]
    while place < end:
        other = of_tile + width * <int64_t> place[0]
        place += 1
        for k in range(width):
            if to_animals:
                other[k] += own[k]
            else:
                own[k] += other[k]
    if not to_animals:
        for k in range(width):
            of_snp[k] = own[k]


def multiply(const uint16_t[::1] places, const int64_t[:, :] bounds, double[:, ::1] by_animal,
             double[:, ::1] by_snp, bint to_animals):
    """For each missing call, add its SNP's row to its animal's, or the animal's to the SNP's.

    Rows have one column, or COLUMNS_AT_ONCE.
    """
    cdef int64_t tile, snp, count = bounds.shape[1]
    cdef const uint16_t *base = &places[0]
    cdef const uint16_t *first
    cdef const uint16_t *end
    cdef double *of_tile
    with nogil:
        for tile in range(bounds.shape[0] - 1):
            of_tile = &by_animal[TILE * tile, 0]
            for snp in range(count):
                first = base + bounds[tile, min(snp + AHEAD, count - 1)]
                __builtin_prefetch(first)
                __builtin_prefetch(first + 32)
                first, end = base + bounds[tile, snp], base + bounds[tile + 1, snp]
                # Constants, so that the compiler makes a loop for each case.
                if by_snp.shape[1] == 1:
                    exchange(first, end, of_tile, &by_snp[snp, 0], 1, to_animals)
                elif to_animals:
                    exchange(first, end, of_tile, &by_snp[snp, 0], LANES, True)
                else:
                    exchange(first, end, of_tile, &by_snp[snp, 0], LANES, False)
