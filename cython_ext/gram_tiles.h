/* Products of animals whose genotypes are coded -1, 0, 1, by counting bits.

   A word holds 32 SNPs of one animal in two planes: `zero` (heterozygous or missing) and `sign`.
   Sixteen animals stand side by side, so a vector lane is an animal and no sum crosses lanes.

   For two animals a SNP gives 1 - xy: 1 where either is zero, else 0 or 2 as the signs agree or
   differ. A bit in `ones` keeps the odd part of the running sum, and only the carries are counted:
   one population count for a word, where the usual formula takes two. */
#ifndef GENOPRED_GRAM_TILES_H
#define GENOPRED_GRAM_TILES_H

#include "vector_path.h"

enum { GROUP = 16, WORD = 2 * GROUP, STRIP = 2 * GROUP, SUMS_WIDTH = 512 + GROUP };

#ifdef HAVE_X86
#define TARGET_POPCOUNT __attribute__((target("avx512f,avx512vpopcntdq")))

/* Not __m512i, whose 64-bit lanes make GCC keep two copies of each running sum. */
typedef int32_t Lanes __attribute__((vector_size(64), may_alias));
#define LOGIC(a, b, c, table) \
    (Lanes) _mm512_ternarylogic_epi32((__m512i)(a), (__m512i)(b), (__m512i)(c), table)
#define COUNT(a) (Lanes) _mm512_popcnt_epi32((__m512i)(a))

/* Adds 1 - xy for four animals (`rows`) by a strip of two groups, `gap` apart, to `sums`. */
TARGET_POPCOUNT static void strip_avx512(const uint32_t *rows, const uint32_t *strip, int64_t gap,
                                         int64_t words, int32_t *sums) {
    Lanes ones[8] = {0}, twos[8] = {0};
    for (int64_t w = 0; w < words; w++, rows += WORD, strip += WORD)
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++) {
            const Lanes *other = (const Lanes *)(strip + k % 2 * gap);
            Lanes before = ones[k], differ = other[1] ^ (int32_t)rows[k / 2 + GROUP];
            /* before ^ (either is zero); where that changed a bit, carry `before`, else `differ` */
            ones[k] = LOGIC(before, other[0], _mm512_set1_epi32(rows[k / 2]), 0x1E);
            twos[k] += COUNT(LOGIC(differ, before, ones[k], 0xD4));
        }
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++)
        *(Lanes *)(sums + k / 2 * SUMS_WIDTH + k % 2 * GROUP) += 2 * twos[k] + COUNT(ones[k]);
}

TARGET_AVX2 ALWAYS_INLINE __m256i bits_in_bytes(__m256i bits) {
    const __m256i table = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i nibble = _mm256_set1_epi8(15);
    return _mm256_add_epi8(_mm256_shuffle_epi8(table, bits & nibble),
                           _mm256_shuffle_epi8(table, _mm256_srli_epi16(bits, 4) & nibble));
}

TARGET_AVX2 ALWAYS_INLINE __m256i sum_of_bytes(__m256i bytes, int times) {
    return _mm256_madd_epi16(_mm256_maddubs_epi16(bytes, _mm256_set1_epi8(times)),
                             _mm256_set1_epi16(1));
}

/* Four animals by eight, for at most 31 words: more would overflow a byte. */
TARGET_AVX2 ALWAYS_INLINE void eight_avx2(const uint32_t *rows, const uint32_t *eight,
                                          int64_t words, int32_t *sums) {
    __m256i ones[4] = {0}, twos[4] = {0};
    for (int64_t w = 0; w < words; w++, rows += WORD, eight += WORD) {
        __m256i zero = _mm256_load_si256((const __m256i *)eight);
        __m256i sign = _mm256_load_si256((const __m256i *)(eight + GROUP));
#pragma GCC unroll 4
        for (int r = 0; r < 4; r++) {
            __m256i either = _mm256_set1_epi32(rows[r]) | zero;
            __m256i differ = _mm256_set1_epi32(rows[r + GROUP]) ^ sign;
            __m256i carry = differ ^ (either & (differ ^ ones[r]));
            twos[r] = _mm256_add_epi8(twos[r], bits_in_bytes(carry));
            ones[r] ^= either;
        }
    }
#pragma GCC unroll 4
    for (int r = 0; r < 4; r++) {
        __m256i *sum = (__m256i *)(sums + r * SUMS_WIDTH);
        __m256i total = _mm256_add_epi32(sum_of_bytes(twos[r], 2),
                                         sum_of_bytes(bits_in_bytes(ones[r]), 1));
        _mm256_storeu_si256(sum, _mm256_add_epi32(total, _mm256_loadu_si256(sum)));
    }
}

TARGET_AVX2 static void strip_avx2(const uint32_t *rows, const uint32_t *strip, int64_t gap,
                                   int64_t words, int32_t *sums) {
    for (int64_t w = 0; w < words; w += 31)
        for (int part = 0; part < 4; part++)
            eight_avx2(rows + w * WORD, strip + part / 2 * gap + part % 2 * 8 + w * WORD,
                       words - w < 31 ? words - w : 31, sums + 8 * part);
}

#define add_strip(path, ...) \
    ((path) == PATH_AVX512 && __builtin_cpu_supports("avx512vpopcntdq") \
         ? strip_avx512(__VA_ARGS__) : strip_avx2(__VA_ARGS__))
#else
#define add_strip(path, ...) abort() /* other processors take the BLAS route */
#endif

#endif
