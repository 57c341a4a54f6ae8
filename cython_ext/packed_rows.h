/* Double-precision work on one row of 2-bit codes. `value` maps the four codes to numbers, and a
   word holds 32 animals. */
#ifndef GENOPRED_PACKED_ROWS_H
#define GENOPRED_PACKED_ROWS_H

#include "vector_path.h"

#define LOW_BITS 0x5555555555555555ULL

enum { ROW_DOT, ROW_ADD, ROW_DECODE };

/* ROW_DOT returns the sum of value * x; ROW_ADD adds the values to x; ROW_DECODE stores them.
   Vectors of 16 bytes, as NEON's are, hold two values: half of a byte looks them up. */
ALWAYS_INLINE double row_job_portable(int job, const uint64_t *row, int64_t words,
                                      const double *value, double *x) {
    typedef double Two __attribute__((vector_size(16), aligned(8), may_alias));
    Two table[16], sum[8] = {{0}}, *pairs = (Two *)x;
    UNROLLED for (int k = 0; k < 16; k++) table[k] = (Two){value[k % 4], value[k / 4]};
    for (int64_t w = 0; w < words; w++, pairs += 16) {
        const uint64_t codes = row[w];
        UNROLLED for (int k = 0; k < 16; k++) {
            const Two z = table[codes >> 4 * k & 15];
            if (job == ROW_DOT) sum[k % 8] += z * pairs[k];
            else if (job == ROW_ADD) pairs[k] += z;
            else pairs[k] = z;
        }
    }
    const Two total = sum[0] + sum[1] + sum[2] + sum[3] + sum[4] + sum[5] + sum[6] + sum[7];
    return total[0] + total[1];
}

/* counts: set low bits, set high bits, and codes with both. */
ALWAYS_INLINE void count_bits_portable(const uint64_t *row, int64_t words, int64_t *counts) {
    int64_t low = 0, high = 0, both = 0;
    for (int64_t w = 0; w < words; w++) {
        low += __builtin_popcountll(row[w] & LOW_BITS);
        high += __builtin_popcountll(row[w] & ~LOW_BITS);
        both += __builtin_popcountll(row[w] & (row[w] >> 1) & LOW_BITS);
    }
    counts[0] = low, counts[1] = high, counts[2] = both;
}

#ifdef HAVE_X86
TARGET_AVX2 static void count_bits_avx2(const uint64_t *row, int64_t words, int64_t *counts) {
    count_bits_portable(row, words, counts);
}
#define count_bits_avx512 count_bits_avx2

TARGET_AVX2 ALWAYS_INLINE double row_job_avx2(int job, const uint64_t *row, int64_t words,
                                              const double *value, double *x) {
    /* A double is fetched as two floats, at indices 2 * code and 2 * code + 1. */
    const __m256 table = _mm256_castpd_ps(_mm256_loadu_pd(value));
    const __m256i halves = _mm256_setr_epi32(0, 1, 0, 1, 0, 1, 0, 1), code = _mm256_set1_epi32(6);
    const __m256i shifts = _mm256_setr_epi32(0, 0, 2, 2, 4, 4, 6, 6);
    const uint16_t *eights = (const uint16_t *)row;
    __m256d sum[8] = {0};
    for (int64_t w = 0; w < words; w++, x += 32, eights += 4)
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++) {
            __m256i index = _mm256_srlv_epi32(_mm256_set1_epi32(eights[k / 2] << 1), shifts);
            if (k % 2) index = _mm256_srli_epi32(index, 8);
            index = _mm256_or_si256(_mm256_and_si256(index, code), halves);
            __m256d z = _mm256_castps_pd(_mm256_permutevar8x32_ps(table, index));
            if (job == ROW_DOT) sum[k] = _mm256_fmadd_pd(z, _mm256_loadu_pd(x + 4 * k), sum[k]);
            else if (job == ROW_ADD) _mm256_storeu_pd(x + 4 * k, z + _mm256_loadu_pd(x + 4 * k));
            else _mm256_storeu_pd(x + 4 * k, z);
        }
    __m256d total = sum[0] + sum[1] + sum[2] + sum[3] + sum[4] + sum[5] + sum[6] + sum[7];
    return total[0] + total[1] + total[2] + total[3];
}

TARGET_AVX512 ALWAYS_INLINE double row_job_avx512(int job, const uint64_t *row, int64_t words,
                                                  const double *value, double *x) {
    const __m512d table = _mm512_broadcast_f64x4(_mm256_loadu_pd(value));
    const __m512i shifts = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
    __m512d sum[8] = {0};
    for (int64_t w = 0; w < words; w += 2, x += 64)
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++) {
            __m512i index = _mm512_srlv_epi64(_mm512_set1_epi64(row[w + k / 4]),
                                              shifts + 16 * (k % 4));
            __m512d z = _mm512_permutexvar_pd(index, table);
            if (job == ROW_DOT) sum[k] = _mm512_fmadd_pd(z, _mm512_loadu_pd(x + 8 * k), sum[k]);
            else if (job == ROW_ADD) _mm512_storeu_pd(x + 8 * k, z + _mm512_loadu_pd(x + 8 * k));
            else _mm512_storeu_pd(x + 8 * k, z);
        }
    return _mm512_reduce_add_pd(sum[0] + sum[1] + sum[2] + sum[3] + sum[4] + sum[5] + sum[6]
                                + sum[7]);
}
#endif

/* One copy of the loop for each job, so that no branch is left inside it. */
#define FOR_EACH_JOB(target, path) \
    target static double row_##path(int job, const uint64_t *row, int64_t words, \
                                    const double *value, double *x) { \
        return job == ROW_DOT ? row_job_##path(ROW_DOT, row, words, value, x) \
             : job == ROW_ADD ? row_job_##path(ROW_ADD, row, words, value, x) \
                              : row_job_##path(ROW_DECODE, row, words, value, x); \
    }
FOR_EACH_JOB(, portable)
#define row_neon row_portable
#define count_bits_neon count_bits_portable
#ifdef HAVE_X86
FOR_EACH_JOB(TARGET_AVX2, avx2)
FOR_EACH_JOB(TARGET_AVX512, avx512)
#endif

#define row_job(path, ...) ON_PATH(path, row, __VA_ARGS__)
#define count_bits(path, ...) ON_PATH(path, count_bits, __VA_ARGS__)

#endif
