/* Products of animals whose genotypes are coded -1, 0, 1, by counting bits. This is for processors
   that count those of 64 bytes at once; the others take gram_tables.h.

   A word holds 32 SNPs of one animal in two planes: `zero` (heterozygous or missing) and `sign`.
   Sixteen animals stand side by side, so a vector lane is an animal and no sum crosses lanes.

   For two animals a SNP gives 1 - xy: 1 where either is zero, else 0 or 2 as the signs agree or
   differ. A bit in `ones` keeps the odd part of the running sum, and only the carries are counted:
   one population count for a word, where the usual formula takes two. */
#ifndef GENOPRED_GRAM_BITS_H
#define GENOPRED_GRAM_BITS_H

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
TARGET_POPCOUNT static void add_strip(const uint32_t *rows, const uint32_t *strip, int64_t gap,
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

#define counts_bits(path) ((path) == PATH_AVX512 && __builtin_cpu_supports("avx512vpopcntdq"))
#else
#define counts_bits(path) 0
#define add_strip(...) __builtin_trap()
#endif

#endif
