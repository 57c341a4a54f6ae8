/* Which vector instructions to use: chosen at run time, so that one build runs on every node. */
#ifndef GENOPRED_VECTOR_PATH_H
#define GENOPRED_VECTOR_PATH_H

#include <stdint.h>

enum { PATH_PORTABLE = 0, PATH_AVX2 = 1, PATH_AVX512 = 2, PATH_NEON = 3 };

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

#if defined(__x86_64__)
#include <immintrin.h>
#define HAVE_X86 1
#define TARGET_AVX2 __attribute__((target("avx2,fma,f16c,popcnt")))
#define TARGET_AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx2,fma,f16c,popcnt")))

static inline int best_vector_path(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return PATH_PORTABLE;
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")
        && __builtin_cpu_supports("avx512vl")) return PATH_AVX512;
    return PATH_AVX2;
}

/* Calls name_avx512, name_avx2 or name_portable. */
#define ON_PATH(path, name, ...) \
    ((path) == PATH_AVX512 ? name##_avx512(__VA_ARGS__) \
     : (path) == PATH_AVX2 ? name##_avx2(__VA_ARGS__) : name##_portable(__VA_ARGS__))
#elif defined(__aarch64__)
#include <arm_neon.h>
#define HAVE_NEON 1 /* every such processor has it */

static inline int best_vector_path(void) { return PATH_NEON; }
#define ON_PATH(path, name, ...) \
    ((path) == PATH_NEON ? name##_neon(__VA_ARGS__) : name##_portable(__VA_ARGS__))
#else
static inline int best_vector_path(void) { return PATH_PORTABLE; }
#define ON_PATH(path, name, ...) name##_portable(__VA_ARGS__)
#endif

#endif
