/* The two products for one vector width. digits.h includes this once for each, having defined
   NAME, TARGET, WIDTH (bytes), ROWS (what the registers hold) and PAIR_SUMS. */
typedef uint16_t NAME(Words) __attribute__((vector_size(WIDTH), aligned(1), may_alias));
typedef int32_t NAME(Sums) __attribute__((vector_size(WIDTH), aligned(1), may_alias));
#define Words NAME(Words)
#define Sums NAME(Sums)

/* PLINK's codes as allele counts with a missing call at 1. */
TARGET ALWAYS_INLINE Words NAME(recode)(const uint8_t *codes) {
    Words flipped = ~*(const Words *)codes;
    return flipped - ((flipped >> 1) & 0x5555);
}

TARGET ALWAYS_INLINE Sums NAME(low_halves)(Words sums) { return ((Sums)sums << 16) >> 16; }
TARGET ALWAYS_INLINE Sums NAME(high_halves)(Words sums) { return (Sums)sums >> 16; }

/* ROWS SNPs by GROUP columns, over so few bytes that 16-bit sums cannot overflow. */
TARGET ALWAYS_INLINE void NAME(dot_block)(const uint8_t **rows, int64_t first, int64_t last,
                                          const int8_t *digits, int64_t length,
                                          int64_t ahead, int64_t **out) {
    Words sums[ROWS][GROUP] = {0};
    for (int64_t byte = first; byte < last; byte += WIDTH) {
        Words counts[ROWS];
        UNROLL for (int r = 0; r < ROWS; r++) {
            counts[r] = NAME(recode)(rows[r] + byte);
            __builtin_prefetch(rows[r] + byte + ahead);
        }
        const int8_t *line = digits + 4 * (byte & -LINE) + (byte & (LINE - 1));
        _Pragma("GCC unroll 1") for (int plane = 0; plane < 4; plane++, line += LINE)
            UNROLL for (int r = 0; r < ROWS; r++) {
                UNROLL for (int c = 0; c < GROUP; c++)
                    sums[r][c] += PAIR_SUMS(counts[r] & 0x0303, *(const Words *)(line + c * length));
                counts[r] >>= 2;
            }
    }
    UNROLL for (int r = 0; r < ROWS; r++)
        UNROLL for (int c = 0; c < GROUP; c++) {
            Sums lanes = NAME(low_halves)(sums[r][c]) + NAME(high_halves)(sums[r][c]);
            int32_t total = 0;
            for (int k = 0; k < WIDTH / 4; k++) total += lanes[k];
            out[r][c] += total;
        }
}

TARGET static void NAME(dot_digits)(const uint8_t *packed, int64_t stride, int64_t snps,
                                    int64_t bytes, const int8_t *digits,
                                    int64_t length, int64_t columns, int64_t *out) {
    const int64_t run = MOST_STEPS / 4 * WIDTH;
    int64_t unused[GROUP] = {0};
    for (int64_t snp = 0; snp < snps; snp += ROWS)
        for (int64_t first = 0; first < bytes; first += run)
            for (int64_t column = 0; column < columns; column += GROUP) {
                const uint8_t *rows[ROWS];
                int64_t *targets[ROWS], last = LEAST(first + run, bytes);
                for (int r = 0; r < ROWS; r++) {
                    rows[r] = packed + LEAST(snp + r, snps - 1) * stride;
                    targets[r] = snp + r < snps ? out + (snp + r) * columns + column : unused;
                }
                NAME(dot_block)(rows, first, last, digits + column * length, length, ROWS * stride,
                                targets);
            }
}

/* Bytes of two SNPs side by side, for ROWS of their four planes and GROUP columns. */
TARGET ALWAYS_INLINE void NAME(add_block)(const Words *pairs, int shift, const int32_t *digits,
                                          int64_t columns, int32_t *out, int64_t length) {
    Words sums[ROWS][GROUP] = {0};
    for (int step = 0; step < MOST_STEPS; step++, digits += columns)
        UNROLL for (int r = 0; r < ROWS; r++) {
            Words counts = (pairs[step] >> (shift + 2 * r)) & 0x0303;
            UNROLL for (int c = 0; c < GROUP; c++)
                sums[r][c] += PAIR_SUMS(counts, (Sums){0} + digits[c]);
        }
    UNROLL for (int r = 0; r < ROWS; r++)
        UNROLL for (int c = 0; c < GROUP; c++) {
            *(Sums *)(out + c * length + 16 * r) += NAME(low_halves)(sums[r][c]);
            *(Sums *)(out + c * length + 16 * (r + 8)) += NAME(high_halves)(sums[r][c]);
        }
}

TARGET static void NAME(add_digits)(const uint8_t *packed, int64_t stride, int64_t snps,
                                    int64_t bytes, const int32_t *digits,
                                    int64_t columns, int32_t *out, int64_t length, uint8_t *work) {
    Words(*pairs)[2][MOST_STEPS] = (Words(*)[2][MOST_STEPS])work;
    for (int64_t snp = 0; snp < snps; snp += 2 * MOST_STEPS, digits += MOST_STEPS * columns) {
        for (int step = 0; step < MOST_STEPS; step++) {
            const uint8_t *one = packed + LEAST(snp + 2 * step, snps - 1) * stride;
            const uint8_t *two = packed + LEAST(snp + 2 * step + 1, snps - 1) * stride;
            for (int64_t byte = 0; byte < bytes; byte += WIDTH) {
                Words a = NAME(recode)(one + byte), b = NAME(recode)(two + byte);
                __builtin_prefetch(one + byte + 16 * stride);
                __builtin_prefetch(two + byte + 16 * stride);
                pairs[byte / WIDTH][0][step] = (a & 0x00FF) | (b << 8);
                pairs[byte / WIDTH][1][step] = (a >> 8) | (b & 0xFF00);
            }
        }
        for (int64_t byte = 0; byte < bytes; byte += WIDTH) {
            int32_t *line = out + 4 * (byte & -LINE) + (byte & (LINE - 1)) / 4;
            for (int64_t column = 0; column < columns; column += GROUP)
                for (int odd = 0; odd < 2; odd++)
                    UNROLL for (int plane = 0; plane < 4; plane += ROWS)
                        NAME(add_block)(pairs[byte / WIDTH][odd], 2 * plane, digits + column, columns,
                                        line + column * length + 16 * (4 * odd + plane), length);
        }
    }
}

#undef Words
#undef Sums
#undef NAME
#undef TARGET
#undef WIDTH
#undef ROWS
#undef PAIR_SUMS
