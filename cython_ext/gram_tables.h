/* Cross-products of animals, by table.

   An animal has one of only 81 genotypes at four SNPs. So the products of each with a cache line
   of other animals, the columns, are worked out once; a row then adds the line that is its entry,
   and one addition does for four products. A pass takes as many tables as the first-level cache
   holds down all the rows.

   A line is 64 signed bytes where SNPs weigh alike and genotypes are -1, 0 or 1, and else 8
   doubles. Nothing is fused or reordered, so that every path gives the same sums. */
#ifndef GENOPRED_GRAM_TABLES_H
#define GENOPRED_GRAM_TABLES_H

#include <string.h>
#include "vector_path.h"

enum { TABLES = 6, ENTRIES = 81, PASS_SNPS = 4 * TABLES, GAP_SNPS = 32, ROWS_AT_ONCE = 8 };
enum { PASSES_IN_BYTES = INT8_MAX / PASS_SNPS, MOST_PASSES = 128 * PASSES_IN_BYTES };
_Static_assert(MOST_PASSES * PASS_SNPS <= INT16_MAX, "the counts must fit 16 bits");

typedef union {
    int8_t bytes[64];
    int16_t words[32];
    double doubles[8];
} __attribute__((aligned(64))) Line;

/* Some rows by one line of columns, over at most MOST_PASSES. */
typedef struct {
    const uint8_t *columns; /* their codes at the first SNP; the next are `stride` on */
    const uint8_t *entries; /* TABLES for each row, and 8 bytes more; the next pass is `next_pass` on */
    int64_t stride, next_pass, snps;
    int64_t rows;           /* a multiple of ROWS_AT_ONCE */
    Line *sums;             /* one for each row, from zero */

    /* For bytes: two lines for each row, from zero, to which the sums are carried. */
    Line *counts;

    /* For doubles: each SNP's value of its four codes, and the rows' missing calls. Those of pass
       p are gaps[starts[p * next_start]:stops[p * next_start]], as GAP_SNPS * animal + SNP. */
    const double *values;
    const uint32_t *gaps;
    const int64_t *starts, *stops;
    int64_t next_start, first_animal;
} Panel;

/* Where the count of a column stands among a row's 64. Shifts uncover the codes of 16 bytes a
   quarter at a time, and widening parts the even bytes from the odd. */
ALWAYS_INLINE int count_slot(int column) {
    int byte = 16 * (column % 4) + column / 4;
    return 32 * (byte % 2) + byte / 2;
}

/* terms[g] = the columns' products with g = two copies, one or none, as bytes. */
ALWAYS_INLINE void byte_terms(const uint8_t *codes, Line *terms) {
    typedef uint8_t Sixteen __attribute__((vector_size(16), aligned(1), may_alias));
    const Sixteen packed = *(const Sixteen *)codes;
    UNROLLED for (int k = 0; k < 4; k++) {
        Sixteen x = 1 - (packed >> 2 * k & 1) - (packed >> (2 * k + 1) & 1);
        ((Sixteen *)&terms[0])[k] = x;
        ((Sixteen *)&terms[1])[k] = (Sixteen){0};
        ((Sixteen *)&terms[2])[k] = -x;
    }
}

#define TEMPLATE "gram_tables_template.h"
#include "each_path.h"

#define count_panel(path, ...) ON_PATH(path, count_panel, __VA_ARGS__)
#define weigh_panel(path, ...) ON_PATH(path, weigh_panel, __VA_ARGS__)

#endif
