/* Products of 2-bit genotypes with signed 8-bit digits. One instruction multiplies a whole vector
   of bytes and adds them in pairs, and the sums are exact. */
#ifndef GENOPRED_DIGITS_H
#define GENOPRED_DIGITS_H

#include "vector_path.h"

/* A step adds at most 2 * 2 * 128 to a 16-bit sum. Columns of digits are taken GROUP at a time. */
enum { MOST_STEPS = 60, GROUP = 4, LINE = 64, TILE_BYTES = 2 * LINE };

#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define UNROLL _Pragma("GCC unroll 4")

/* Without this, the compiler reorders the sums until they no longer fit the registers. */
#ifdef HAVE_X86
#define IN_REGISTER(vector) __asm__("" : "+v"(vector))
#else
#define IN_REGISTER(vector)
#endif

/* The allele counts of the two calls in four bits. */
static const uint8_t FIRST_COUNT[16] = {2, 1, 1, 0, 2, 1, 1, 0, 2, 1, 1, 0, 2, 1, 1, 0};
static const uint8_t SECOND_COUNT[16] = {2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0};

#define ROWS (REGISTERS / 8) /* whose sums the registers hold */
#define TEMPLATE "digits_template.h"
#include "each_path.h"

#define dot_digits(path, ...) ON_PATH(path, dot_digits, __VA_ARGS__)
#define add_digits(path, ...) ON_PATH(path, add_digits, __VA_ARGS__)

#endif
