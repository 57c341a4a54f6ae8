/* Comparing animals bit by bit. 64 SNPs are three words: those with 0, 1 and 2 copies. */
#ifndef GENOPRED_PAIRS_H
#define GENOPRED_PAIRS_H

#include "vector_path.h"

/* `forbidden` marks, for each of the three words, the SNPs at which that genotype is a clash. */
ALWAYS_INLINE int64_t clashes(const uint64_t *forbidden, const uint64_t *calls) {
    return __builtin_popcountll(
        (forbidden[0] & calls[0]) | (forbidden[1] & calls[1]) | (forbidden[2] & calls[2]));
}

/* The first animal from `start` on whose clashes stay within `limits`, word after word.
   `heads` repeats each animal's first two words, which are enough to dismiss nearly all. */
ALWAYS_INLINE int64_t next_match(const uint64_t *restrict forbidden, const uint64_t *heads,
                                 const uint64_t *planes, int64_t words, const int64_t *limits,
                                 int64_t start, int64_t stop, int64_t *total) {
    const int64_t first_limit = limits[1];
    for (int64_t animal = start; animal < stop; animal++) {
        const uint64_t *head = heads + 6 * animal;
        int64_t count = clashes(forbidden, head) + clashes(forbidden + 3, head + 3);
        if (__builtin_expect(count > first_limit, 1)) continue;
        int64_t word = 2;
        for (; word < words; word++) {
            count += clashes(forbidden + 3 * word, planes + 3 * (words * animal + word));
            if (count > limits[word]) break;
        }
        if (word == words) {
            *total = count;
            return animal;
        }
    }
    return stop;
}

#define NEXT_MATCH(name, target) \
    target static int64_t name(const uint64_t *forbidden, const uint64_t *heads, \
                               const uint64_t *planes, int64_t words, const int64_t *limits, \
                               int64_t start, int64_t stop, int64_t *total) { \
        return next_match(forbidden, heads, planes, words, limits, start, stop, total); \
    }

NEXT_MATCH(next_match_portable, )
#ifdef HAVE_X86
NEXT_MATCH(next_match_avx2, TARGET_AVX2)
NEXT_MATCH(next_match_avx512, TARGET_AVX512)
#endif

#define next_match_on(path, ...) ON_PATH(path, next_match, __VA_ARGS__)

#endif
