/* Comparing animals bit by bit. 64 SNPs are three words: those with 0, 1 and 2 copies. */
#ifndef GENOPRED_PAIRS_H
#define GENOPRED_PAIRS_H

#include "vector_path.h"

/* `forbidden` marks, for each of the three words, the SNPs at which that genotype is a clash. */
ALWAYS_INLINE int64_t clashes(const uint64_t *forbidden, const uint64_t *calls) {
    return __builtin_popcountll(
        (forbidden[0] & calls[0]) | (forbidden[1] & calls[1]) | (forbidden[2] & calls[2]));
}

#define TEMPLATE "pairs_template.h"
#include "each_path.h"

#define next_match_on(path, ...) ON_PATH(path, next_match, __VA_ARGS__)

#endif
