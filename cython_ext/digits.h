/* Products of 2-bit genotypes with signed 8-bit digits. One instruction multiplies a whole vector
   of bytes and adds them in pairs, and the sums are exact. */
#ifndef GENOPRED_DIGITS_H
#define GENOPRED_DIGITS_H

#include "vector_path.h"

/* A step adds at most 2 * 2 * 128 to a 16-bit sum. Columns of digits are taken GROUP at a time. */
enum { MOST_STEPS = 60, GROUP = 4, LINE = 64 };

#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define UNROLL _Pragma("GCC unroll 4")

/* Without this, the compiler reorders the sums until they no longer fit the registers. */
#ifdef HAVE_X86
#define IN_REGISTER(vector) __asm__("" : "+v"(vector))
#else
#define IN_REGISTER(vector)
#endif

#ifdef HAVE_X86
/* The allele counts of the two calls in four bits. */
#define FIRST_COUNT _mm_setr_epi8(2, 1, 1, 0, 2, 1, 1, 0, 2, 1, 1, 0, 2, 1, 1, 0)
#define SECOND_COUNT _mm_setr_epi8(2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0)

#define NAME(name) name##_avx2
#define TARGET TARGET_AVX2
#define WIDTH 32
#define ROWS 2
#define PAIR_SUMS(a, b) (Words) _mm256_maddubs_epi16((__m256i)(a), (__m256i)(b))
#define LOOK_UP(table, a) (Words) _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), (__m256i)(a))
#include "digits_template.h"

#define NAME(name) name##_avx512
#define TARGET TARGET_AVX512
#define WIDTH 64
#define ROWS 4
#define PAIR_SUMS(a, b) (Words) _mm512_maddubs_epi16((__m512i)(a), (__m512i)(b))
#define LOOK_UP(table, a) (Words) _mm512_shuffle_epi8(_mm512_broadcast_i32x4(table), (__m512i)(a))
#include "digits_template.h"
#endif

/* The compiler maps these 16-byte vectors to whatever the processor has, such as NEON. */
typedef int16_t SignedWords __attribute__((vector_size(16)));
#define NAME(name) name##_portable
#define TARGET
#define WIDTH 16
#define ROWS 2
#define PAIR_SUMS(a, b) \
    (Words)((SignedWords)((a) & 3) * ((SignedWords)((Words)(b) << 8) >> 8) \
            + (SignedWords)((a) >> 8) * ((SignedWords)(b) >> 8))
#include "digits_template.h"

#define dot_digits(path, ...) ON_PATH(path, dot_digits, __VA_ARGS__)
#define add_digits(path, ...) ON_PATH(path, add_digits, __VA_ARGS__)

#endif
