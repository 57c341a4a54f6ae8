/* Comparing animals bit by bit. 64 SNPs are three words: those with 0, 1 and 2 copies. */
#ifndef GENOPRED_PAIRS_H
#define GENOPRED_PAIRS_H

#include "vector_path.h"

/* `forbidden` marks, for each of the three words, the SNPs at which that genotype is a clash. */
ALWAYS_INLINE int64_t clashes(const uint64_t *forbidden, const uint64_t *calls) {
    return __builtin_popcountll(
        (forbidden[0] & calls[0]) | (forbidden[1] & calls[1]) | (forbidden[2] & calls[2]));
}

/* `heads` repeats each animal's first two words, which are enough to dismiss nearly all. It has
   six rows of `stride` animals, with eight to spare. Each function below gives the first animal
   from `start` on with at most `limit` clashes there, or a number from `stop` on. */
ALWAYS_INLINE int64_t next_head_portable(const uint64_t *forbidden, const uint64_t *heads,
                                         int64_t stride, int64_t limit, int64_t start,
                                         int64_t stop) {
    for (; start < stop; start++) {
        uint64_t calls[6];
        for (int k = 0; k < 6; k++) calls[k] = heads[k * stride + start];
        if (clashes(forbidden, calls) + clashes(forbidden + 3, calls + 3) <= limit) break;
    }
    return start;
}

#ifdef HAVE_X86
/* Bits are counted by looking up each half of a byte. */
#define BITS_OF_NIBBLE _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4)

#define NEXT_HEAD(name, target, mm, bits, table, within) \
    target ALWAYS_INLINE int64_t name(const uint64_t *forbidden, const uint64_t *heads, \
                                      int64_t stride, int64_t limit, int64_t start, \
                                      int64_t stop) { \
        const __m##bits##i nibble = mm##_set1_epi8(15), zero = {0}; \
        for (; start < stop; start += bits / 64) { \
            __m##bits##i counts = zero; \
            for (int k = 0; k < 6; k += 3) { \
                __m##bits##i clash = zero; \
                for (int j = k; j < k + 3; j++) \
                    clash |= mm##_loadu_si##bits((const void *)(heads + j * stride + start)) \
                             & (long long)forbidden[j]; \
                counts += mm##_shuffle_epi8(table, clash & nibble) \
                          + mm##_shuffle_epi8(table, mm##_srli_epi64(clash, 4) & nibble); \
            } \
            __m##bits##i excess = mm##_sad_epu8(counts, zero) - (long long)(limit + 1); \
            if (__builtin_expect(within != 0, 0)) return start + __builtin_ctz(within); \
        } \
        return start; \
    }

NEXT_HEAD(next_head_avx2, TARGET_AVX2, _mm256, 256, _mm256_broadcastsi128_si256(BITS_OF_NIBBLE),
          _mm256_movemask_pd((__m256d)excess))
NEXT_HEAD(next_head_avx512, TARGET_AVX512, _mm512, 512, _mm512_broadcast_i32x4(BITS_OF_NIBBLE),
          _mm512_movepi64_mask(excess))
#endif

/* The first animal from `start` on whose clashes stay within `limits`, word after word. */
#define NEXT_MATCH(path, target) \
    target static int64_t next_match_##path( \
        const uint64_t *forbidden, const uint64_t *heads, int64_t stride, const uint64_t *planes, \
        int64_t words, const int64_t *limits, int64_t start, int64_t stop, int64_t *total) { \
        for (;; start++) { \
            start = next_head_##path(forbidden, heads, stride, limits[1], start, stop); \
            if (start >= stop) return stop; \
            const uint64_t *calls = planes + 3 * words * start; \
            int64_t count = clashes(forbidden, calls), word = 1; \
            for (; word < words; word++) { \
                count += clashes(forbidden + 3 * word, calls + 3 * word); \
                if (count > limits[word]) break; \
            } \
            *total = count; \
            if (word == words) return start; \
        } \
    }

NEXT_MATCH(portable, )
#ifdef HAVE_X86
NEXT_MATCH(avx2, TARGET_AVX2)
NEXT_MATCH(avx512, TARGET_AVX512)
#endif

#define next_match_on(path, ...) ON_PATH(path, next_match, __VA_ARGS__)

#endif
