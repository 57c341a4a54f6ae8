"""Genotypes at 2 bits: a row for each SNP, in whole cache lines, with PLINK's codes."""

from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

cdef extern from "packed_rows.h" nogil:
    enum: ROW_DOT, ROW_ADD, ROW_DECODE
    const uint64_t LOW_BITS
    int best_vector_path()
    double row_job(int path, int job, const uint64_t *row, int64_t words, const double *value,
                   double *x)
    void count_bits(int path, const uint64_t *row, int64_t words, int64_t *counts)
    void __builtin_prefetch(const void *)

cdef enum:
    MISSING = 1
    ALL_MISSING = 0x55
    MOST_IN_A_BYTE = 255
    TILE_WORDS = 128  # 4,096 doubles stay in the first-level cache while the SNPs pass by


def best_path():
    return best_vector_path()


def count_codes(const uint8_t[:, ::1] packed, int64_t[:, ::1] counts, int path):
    """How often each of the four codes occurs in each row, padding included."""
    cdef int64_t snp, words = packed.shape[1] // 8
    cdef int64_t bits[3]
    with nogil:
        for snp in range(packed.shape[0]):
            count_bits(path, <const uint64_t *> &packed[snp, 0], words, bits)
            counts[snp, 0] = 32 * words - bits[0] - bits[1] + bits[2]
            counts[snp, 1] = bits[0] - bits[2]
            counts[snp, 2] = bits[1] - bits[2]
            counts[snp, 3] = bits[2]


def count_by_animal(const uint8_t[:, ::1] packed, int code, int64_t[::1] counts):
    """Add each animal's calls with this code to `counts`."""
    cdef int64_t words = (counts.shape[0] + 31) // 32, snps = packed.shape[0]
    cdef int64_t group, tile, first, length, snp, word, k, animal
    cdef uint64_t pattern = code * LOW_BITS, differing, found
    cdef const uint64_t *row
    cdef uint64_t tallies[4][TILE_WORDS]  # a byte for each animal, by its place in a packed byte
    with nogil:
        for group in range((snps + MOST_IN_A_BYTE - 1) // MOST_IN_A_BYTE):
            for tile in range((words + TILE_WORDS - 1) // TILE_WORDS):
                first = tile * TILE_WORDS
                length = min(<int64_t> TILE_WORDS, words - first)
                memset(tallies, 0, sizeof(tallies))
                for snp in range(group * MOST_IN_A_BYTE, min(snps, (group + 1) * MOST_IN_A_BYTE)):
                    row = <const uint64_t *> &packed[snp, 8 * first]
                    if snp + 4 < snps:
                        for k in range(length // 8):
                            __builtin_prefetch(&packed[snp + 4, 8 * first + 64 * k])
                    for word in range(length):
                        differing = row[word] ^ pattern
                        found = ~(differing | differing >> 1)
                        for k in range(4):
                            tallies[k][word] += found >> 2 * k & 0x0101010101010101ULL
                for animal in range(min(32 * length, counts.shape[0] - 32 * first)):
                    counts[32 * first + animal] += (<uint8_t *> tallies[animal & 3])[animal >> 2]


def pack(const int8_t[:, :] dosages, uint8_t[:, ::1] packed):
    """Pack allele counts (SNPs by animals; negative is missing)."""
    cdef int64_t snp, animal
    cdef int8_t dosage
    cdef uint8_t code
    with nogil:
        for snp in range(dosages.shape[0]):
            memset(&packed[snp, 0], ALL_MISSING, packed.shape[1])
            for animal in range(dosages.shape[1]):
                dosage = dosages[snp, animal]
                code = MISSING if dosage < 0 else (0b001011 >> 2 * dosage) & 3
                packed[snp, animal >> 2] ^= (code ^ MISSING) << 2 * (animal & 3)


def take_animals(const uint8_t[:, ::1] packed, const int64_t[::1] animals, uint8_t[:, ::1] out):
    """Gather animals, 32 SNPs at a time. `out` may be `packed` itself."""
    cdef int64_t lines = packed.shape[1] // 64, out_lines = out.shape[1] // 64
    cdef uint64_t[::1] source = memoryview(bytearray(8 * (256 * lines + 1))).cast("Q")
    cdef uint32_t[::1] places = memoryview(bytearray(4 * 256 * out_lines)).cast("I")
    cdef uint64_t block[256]
    cdef int64_t group, first, rows, animal, line, k
    with nogil:
        source[256 * lines] = LOW_BITS  # the padding's calls
        for animal in range(256 * out_lines):
            places[place_of(animal)] = <uint32_t> (
                place_of(animals[animal]) if animal < animals.shape[0] else 256 * lines
            )
        for group in range((packed.shape[0] + 31) // 32):
            first = 32 * group
            rows = min(32, packed.shape[0] - first)
            for line in range(lines):
                for k in range(rows):
                    memcpy(&source[256 * line + 8 * k], &packed[first + k, 64 * line], 64)
                transpose_codes(&source[256 * line])
            for line in range(out_lines):
                for k in range(256):
                    block[k] = source[places[256 * line + k]]
                transpose_codes(block)
                for k in range(rows):
                    memcpy(&out[first + k, 64 * line], &block[8 * k], 64)


cdef inline int64_t place_of(int64_t animal) noexcept nogil:
    """Its word among the transposed cache lines of 32 SNPs."""
    return (animal & ~255) | (animal & 31) << 3 | (animal >> 5 & 7)


cdef inline void swap_blocks(uint64_t *words, int span, uint64_t mask) noexcept nogil:
    cdef int64_t block, k
    cdef uint64_t differing
    cdef uint64_t *own
    for block in range(16 // span):
        own = words + 16 * span * block
        for k in range(8 * span):
            differing = ((own[k] >> 2 * span) ^ own[k + 8 * span]) & mask
            own[k + 8 * span] ^= differing
            own[k] ^= differing << 2 * span


cdef inline void transpose_codes(uint64_t *words) noexcept nogil:
    """Transpose 32 by 32 codes: eight such blocks side by side, which the compiler vectorises."""
    swap_blocks(words, 16, 0x00000000FFFFFFFFULL)
    swap_blocks(words, 8, 0x0000FFFF0000FFFFULL)
    swap_blocks(words, 4, 0x00FF00FF00FF00FFULL)
    swap_blocks(words, 2, 0x0F0F0F0F0F0F0F0FULL)
    swap_blocks(words, 1, 0x3333333333333333ULL)


def decode(const uint8_t[:, :] packed, const double[:, ::1] values, double[:, ::1] out, int path):
    """out[snp, animal] = values[snp, code]. `packed` may be a range of whole cache lines."""
    cdef int64_t snp
    with nogil:
        for snp in range(packed.shape[0]):
            row_job(path, ROW_DECODE, <const uint64_t *> &packed[snp, 0], packed.shape[1] // 8,
                    &values[snp, 0], &out[snp, 0])


def dot_rows(const uint8_t[:, :] packed, const double[:, ::1] values, double[:, ::1] by_animal,
             double[:, :] by_snp, int path):
    """by_snp[v, snp] += the sum over animals of values[snp, code] * by_animal[v, animal]."""
    with nogil:
        product(ROW_DOT, packed, values, by_animal, by_snp, path)


def add_rows(const uint8_t[:, :] packed, const double[:, ::1] values, double[:, ::1] by_animal,
             double[:, :] by_snp, int path):
    """by_animal[v, animal] += the sum over SNPs of values[snp, code] * by_snp[v, snp]."""
    with nogil:
        product(ROW_ADD, packed, values, by_animal, by_snp, path)


cdef inline void product(int job, const uint8_t[:, :] packed, const double[:, ::1] values,
                         double[:, ::1] by_animal, double[:, :] by_snp, int path) noexcept nogil:
    cdef int64_t words = packed.shape[1] // 8, snps = packed.shape[0]
    cdef int64_t tile, first, length, snp, vector, k
    cdef const uint64_t *row
    cdef double scaled[4]
    for tile in range((words + TILE_WORDS - 1) // TILE_WORDS):
        first = tile * TILE_WORDS
        length = min(<int64_t> TILE_WORDS, words - first)
        for snp in range(snps):
            row = <const uint64_t *> &packed[snp, 8 * first]
            if snp + 4 < snps:
                for k in range(length // 8):
                    __builtin_prefetch(&packed[snp + 4, 8 * first + 64 * k])
            for vector in range(by_animal.shape[0]):
                if job == ROW_DOT:
                    by_snp[vector, snp] += row_job(path, ROW_DOT, row, length, &values[snp, 0],
                                                   &by_animal[vector, 32 * first])
                elif by_snp[vector, snp] != 0:
                    for k in range(4):
                        scaled[k] = values[snp, k] * by_snp[vector, snp]
                    row_job(path, ROW_ADD, row, length, scaled, &by_animal[vector, 32 * first])
