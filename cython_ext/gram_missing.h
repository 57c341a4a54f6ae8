/* Sums over an animal's missing SNPs, of a number that each SNP gives to each 2-bit code.

   The numbers are in fixed point, as a high and a low digit of 32 bits. Four digits fill a 128-bit
   lane, so the cheapest permute looks them up, by the two lowest bits of the shifted codes. */
#ifndef GENOPRED_GRAM_MISSING_H
#define GENOPRED_GRAM_MISSING_H

enum { SNPS_AT_ONCE = 4, LINE_ANIMALS = 256 };

#define TEMPLATE "gram_missing_template.h"
#include "each_path.h"

#define add_line(path, ...) ON_PATH(path, add_line, __VA_ARGS__)

#endif
