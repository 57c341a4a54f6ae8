/* Eight floats as one number, for the kernels of imputation, which are written in Cython.
   Every path does the same operations in the same order, and so gives the same haplotypes. */
#ifndef GENOPRED_LANES_H
#define GENOPRED_LANES_H

#include "vector_path.h"

typedef float lanes __attribute__((vector_size(32), aligned(4)));
typedef uint64_t four_words __attribute__((vector_size(32), aligned(8)));
typedef int32_t whole_lanes __attribute__((vector_size(32)));
typedef float half_lanes __attribute__((vector_size(16)));

#define in_each_lane(x) ((lanes){0} + (float)(x))
#define any_bit(x) (((x)[0] | (x)[1] | (x)[2] | (x)[3]) != 0)
#define word_of(x, i) ((x)[i])
#define lane_ratios(x, y) ((x) / (y))
#define lane_sum(x) __extension__({ \
    const lanes all_ = (x); \
    half_lanes sum_ = (half_lanes){all_[0], all_[1], all_[2], all_[3]} \
                      + (half_lanes){all_[4], all_[5], all_[6], all_[7]}; \
    sum_ += (half_lanes){sum_[2], sum_[3], sum_[2], sum_[3]}; \
    sum_[0] + sum_[1]; })
/* The sums of x[0] to x[7], one in each lane. */
#ifdef __clang__
#define SHUFFLE_ __builtin_shufflevector
#else
#define SHUFFLE_(x, y, ...) __builtin_shuffle(x, y, (whole_lanes){__VA_ARGS__})
#endif
#define PAIRS_(x, y) (SHUFFLE_(x, y, 0, 2, 8, 10, 4, 6, 12, 14) \
                      + SHUFFLE_(x, y, 1, 3, 9, 11, 5, 7, 13, 15))
#define eight_sums(x) __extension__({ \
    const lanes *x_ = (x); \
    const lanes a_ = PAIRS_(x_[0], x_[1]), b_ = PAIRS_(x_[2], x_[3]); \
    const lanes c_ = PAIRS_(x_[4], x_[5]), d_ = PAIRS_(x_[6], x_[7]); \
    const lanes low_ = PAIRS_(a_, b_), high_ = PAIRS_(c_, d_); \
    SHUFFLE_(low_, high_, 0, 1, 2, 3, 8, 9, 10, 11) \
        + SHUFFLE_(low_, high_, 4, 5, 6, 7, 12, 13, 14, 15); })
/* A bit for each lane that exceeds the limit. */
#define lanes_above(x, limit) ((uint64_t)(int)lane_sum( \
    (lanes)(((x) > in_each_lane(limit)) & (whole_lanes)(lanes){1, 2, 4, 8, 16, 32, 64, 128})))

/* The Cython function below is compiled once for each path, with all that it calls. */
static void update_animal(void *work, int64_t animal);

#define UPDATE(path, target) \
    target __attribute__((flatten)) static void update_##path(void *work, int64_t animal) { \
        update_animal(work, animal); \
    }
#define update_portable update_animal
#define update_neon update_animal /* the compiler takes two vectors for the eight */
#ifdef HAVE_X86
UPDATE(avx2, TARGET_AVX2)
#define update_avx512 update_avx2
#endif

#define update_on(path, ...) ON_PATH(path, update, __VA_ARGS__)

#endif
