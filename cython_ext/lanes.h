/* Eight floats as one number, for the kernels of imputation, which are written in Cython.
   Every path does the same operations in the same order, and so gives the same haplotypes. */
#ifndef GENOPRED_LANES_H
#define GENOPRED_LANES_H

#include "vector_path.h"

typedef float lanes __attribute__((vector_size(32), aligned(4)));
typedef uint64_t four_words __attribute__((vector_size(32), aligned(8)));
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
