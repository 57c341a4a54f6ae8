/* The sampler's passes over rows of genotypes, in 16-bit fixed point.

   A cache line of codes is 16 lanes of 16 animals. Values by animal are stored in the order in
   which shifts uncover them: animal 16 * lane + k of a line is at slot 16 * k + lane. Their 16-bit
   copy holds animals k and k + 8 of a lane side by side, in the order in which a path reads them.

   Every sum is of integers, and so exact in any order: a seed gives one chain on every processor. */
#ifndef GENOPRED_BAYES_ROWS_H
#define GENOPRED_BAYES_ROWS_H

#include <math.h>
#include <string.h>
#include "vector_path.h"

enum { MOST_ROWS = 64, SETS_AT_ONCE = 4, LARGEST_WORD = 32767 };

/* Added to a float of small size, this leaves the nearest integer in its low bits. */
#define ROUNDER 0x1.8p23f
#define NOT_UNROLLED _Pragma("GCC unroll 1")

/* The slot of the first animal in this byte of a row, where a lane begins. */
ALWAYS_INLINE int64_t first_slot(int64_t byte) { return 256 * (byte >> 6) + ((byte & 63) >> 2); }

/* Rows to be added, each with a step for each code. */
typedef struct {
    const uint8_t *row[MOST_ROWS];
    float step[MOST_ROWS][4];
    int64_t count;
} Changes;

/* The same in pairs. For the 16 pairs of codes, the two bytes of a sum of steps in units. */
typedef struct {
    struct { uint8_t digit[2][16]; const uint8_t *first, *second; } pair[MOST_ROWS / 2];
    int64_t count;
    int32_t offset; /* added to the sums, to keep them from being negative */
    float unit;
} PairTables;

ALWAYS_INLINE void tabulate_pairs(const Changes *changes, PairTables *tables) {
    float least[MOST_ROWS], widest = 0x1p-100f;
    for (int64_t j = 0; j < changes->count; j++) {
        const float *step = changes->step[j]; /* the homozygotes' are the extremes */
        float width = fabsf(step[0] - step[3]);
        least[j] = step[0] < step[3] ? step[0] : step[3];
        widest = width > widest ? width : widest;
    }
    const float per_unit = (LARGEST_WORD - 1) / widest;
    tables->count = (changes->count + 1) / 2, tables->offset = 0, tables->unit = 1 / per_unit;
    for (int64_t p = 0; p < tables->count; p++) {
        uint16_t units[2][4] = {{0}};
        for (int64_t side = 0, j = 2 * p; side < 2 && j < changes->count; side++, j++) {
            int32_t offset = -(int32_t)(least[j] * per_unit + ROUNDER - ROUNDER);
            for (int code = 0; code < 4; code++)
                units[side][code] =
                    (int32_t)(changes->step[j][code] * per_unit + ROUNDER - ROUNDER) + offset;
            tables->offset += offset;
        }
        for (int codes = 0; codes < 16; codes++) {
            uint16_t sum = units[0][codes & 3] + units[1][codes >> 2];
            tables->pair[p].digit[0][codes] = sum & 255, tables->pair[p].digit[1][codes] = sum >> 8;
        }
        tables->pair[p].first = changes->row[2 * p];
        tables->pair[p].second = changes->row[2 * p + (2 * p + 1 < changes->count)];
    }
}

#define TEMPLATE "bayes_rows_template.h"
#include "each_path.h"

#define dot_row(path, ...) ON_PATH(path, dot_row, __VA_ARGS__)
#define dot_row_with_sets(path, ...) ON_PATH(path, dot_row_with_sets, __VA_ARGS__)
#define add_changes(path, ...) ON_PATH(path, add_changes, __VA_ARGS__)
#define round_to_words(path, ...) ON_PATH(path, round_to_words, __VA_ARGS__)
#define merge_part(path, ...) ON_PATH(path, merge_part, __VA_ARGS__)

/* Leaves of the values what `round_to_words` lost of them. */
static void keep_remainders(float *values, float scale, int64_t lines) {
    for (int64_t slot = 0; slot < 256 * lines; slot++)
        values[slot] -= (values[slot] * scale + ROUNDER - ROUNDER) / scale;
}

#endif
