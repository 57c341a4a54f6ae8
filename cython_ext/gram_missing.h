/* Sums over an animal's missing SNPs, of a number that each SNP gives to each 2-bit code.

   The numbers are in fixed point, as a high and a low digit of 32 bits. Four digits fill a 128-bit
   lane, so the cheapest permute looks them up, by the two lowest bits of the shifted codes. */
#ifndef GENOPRED_GRAM_MISSING_H
#define GENOPRED_GRAM_MISSING_H

#include "vector_path.h"

enum { SNPS_AT_ONCE = 4, LINE_ANIMALS = 256 };

#ifdef HAVE_X86
/* For one cache line of each SNP: sums[digit][k][word] += digits[digit][code k of that word]. */
#define DEFINE_ADD_LINE(target, path, bytes, repeat, permute, Floats, Ints) \
    target static inline void add_line_##path(const uint8_t **rows, int64_t offset, \
                                              const int32_t **digits, int32_t *sums) { \
        typedef uint32_t Words __attribute__((vector_size(bytes), aligned(1), may_alias)); \
        for (int part = 0; part < 64; part += bytes) { \
            Words codes[SNPS_AT_ONCE]; \
            Floats tables[SNPS_AT_ONCE][2]; \
            for (int s = 0; s < SNPS_AT_ONCE; s++) { \
                codes[s] = *(const Words *)(rows[s] + offset + part); \
                for (int d = 0; d < 2; d++) \
                    tables[s][d] = repeat(_mm_loadu_ps((const float *)digits[s] + 4 * d)); \
            } \
            for (int k = 0; k < 16; k++) { \
                Words *high = (Words *)(sums + 16 * k + part / 4); \
                Words *low = (Words *)((int32_t *)high + LINE_ANIMALS); \
                Words of_high = *high, of_low = *low; \
                for (int s = 0; s < SNPS_AT_ONCE; s++) { \
                    of_high += (Words)permute(tables[s][0], (Ints)codes[s]); \
                    of_low += (Words)permute(tables[s][1], (Ints)codes[s]); \
                    codes[s] >>= 2; \
                } \
                *high = of_high, *low = of_low; \
            } \
        } \
    }
#define TWICE(four) _mm256_set_m128(four, four)
DEFINE_ADD_LINE(TARGET_AVX2, avx2, 32, TWICE, _mm256_permutevar_ps, __m256, __m256i)
DEFINE_ADD_LINE(TARGET_AVX512, avx512, 64, _mm512_broadcast_f32x4, _mm512_permutevar_ps, __m512,
                __m512i)

#define add_line(path, ...) \
    ((path) == PATH_AVX512 ? add_line_avx512(__VA_ARGS__) : add_line_avx2(__VA_ARGS__))
#else
#define add_line(path, ...) abort() /* other processors take the BLAS route */
#endif

#endif
