/* Quadratic forms in genotypes, by table. Four animals have only 81 genotypes between them, so the
   sums of their rows are worked out once for all SNPs: one addition does for four products. */
#ifndef GENOPRED_QUADRATICS_H
#define GENOPRED_QUADRATICS_H

#include "vector_path.h"

enum { SIDE = 32, TABLES = SIDE / 4, ENTRIES = 81 }; /* a word holds SIDE animals */

#define TEMPLATE "quadratics_template.h"
#include "each_path.h"

/* Whole cache lines as vectors have not been timed, so AVX-512 takes the code of AVX2. */
#define add_block(path, ...) \
    ON_PATH((path) == PATH_AVX512 ? PATH_AVX2 : (path), add_block, __VA_ARGS__)

#endif
