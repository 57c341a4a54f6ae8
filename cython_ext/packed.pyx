"""Genotypes at 2 bits: a row for each SNP, in whole cache lines, with PLINK's codes."""

from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

cdef extern from "packed_rows.h" nogil:
    enum: ROW_DOT, ROW_ADD, ROW_DECODE
    const uint64_t LOW_BITS
    int best_vector_path()
    double row_job(int path, int job, const uint64_t *row, int64_t words, const double *value,
                   double *x)
    void count_bits(int path, const uint64_t *row, int64_t words, int64_t *counts)
    int __builtin_ctzll(uint64_t)
    void __builtin_prefetch(const void *)

cdef enum:
    MISSING = 1
    ALL_MISSING = 0x55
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


def count_missing(const uint8_t[:, ::1] packed, int64_t[::1] missing):
    """Add each animal's missing calls to `missing`."""
    cdef int64_t snp, word, animal, animals = missing.shape[0]
    cdef const uint64_t *row
    cdef uint64_t absent
    with nogil:
        for snp in range(packed.shape[0]):
            row = <const uint64_t *> &packed[snp, 0]
            for word in range((animals + 31) // 32):
                absent = row[word] & ~(row[word] >> 1) & LOW_BITS
                while absent:
                    animal = 32 * word + __builtin_ctzll(absent) // 2
                    if animal >= animals:
                        break
                    missing[animal] += 1
                    absent &= absent - 1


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
    """Gather animals, sixteen SNPs at a time. `out` may be `packed` itself."""
    cdef int64_t width = packed.shape[1], count = animals.shape[0]
    cdef uint32_t[::1] source = memoryview(bytearray(16 * width)).cast("I")
    cdef uint32_t[::1] target = memoryview(bytearray(16 * out.shape[1])).cast("I")
    cdef int64_t group, first, rows, animal, word, k
    with nogil:
        for group in range((packed.shape[0] + 15) // 16):
            first = 16 * group
            rows = min(16, packed.shape[0] - first)
            for word in range(width // 4):
                for k in range(rows):
                    source[16 * word + k] = (<const uint32_t *> &packed[first + k, 0])[word]
                transpose_codes(&source[16 * word])
            for animal in range(count):
                target[animal] = source[animals[animal]]
            for animal in range(count, target.shape[0]):
                target[animal] = <uint32_t> LOW_BITS
            for word in range(out.shape[1] // 4):
                transpose_codes(&target[16 * word])
                for k in range(rows):
                    (<uint32_t *> &out[first + k, 0])[word] = target[16 * word + k]


cdef inline void swap_blocks(uint32_t *words, int span, uint32_t mask) noexcept nogil:
    cdef int block, k
    cdef uint32_t differing
    for block in range(8 // span):
        for k in range(2 * span * block, 2 * span * block + span):
            differing = ((words[k] >> 2 * span) ^ words[k + span]) & mask
            words[k + span] ^= differing
            words[k] ^= differing << 2 * span


cdef inline void transpose_codes(uint32_t *words) noexcept nogil:
    """Transpose a 16 by 16 block of 2-bit codes."""
    swap_blocks(words, 8, 0x0000FFFF)
    swap_blocks(words, 4, 0x00FF00FF)
    swap_blocks(words, 2, 0x0F0F0F0F)
    swap_blocks(words, 1, 0x33333333)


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
