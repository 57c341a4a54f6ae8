/* The two products of digits.h, for one vector path. */

/* `plane` takes one of the four calls in each byte that `load` gave. It turns PLINK's code into an
   allele count, with a missing call at 1. */
#if WIDTH > 16 /* narrower vectors may lack an instruction for LOOK_UP */
TARGET ALWAYS_INLINE Words NAME(load)(const uint8_t *codes) { return *(const Words *)codes; }

TARGET ALWAYS_INLINE Words NAME(plane)(Words calls, int plane) {
    Words two_calls = (calls >> 4 * (plane / 2)) & 0x0F0F;
    return plane % 2 ? LOOK_UP(SECOND_COUNT, two_calls) : LOOK_UP(FIRST_COUNT, two_calls);
}
#else
TARGET ALWAYS_INLINE Words NAME(load)(const uint8_t *codes) {
    Words flipped = ~*(const Words *)codes;
    return flipped - ((flipped >> 1) & 0x5555);
}

TARGET ALWAYS_INLINE Words NAME(plane)(Words calls, int plane) {
    return (calls >> 2 * plane) & 0x0303;
}
#endif

TARGET ALWAYS_INLINE Sums NAME(low_halves)(Words sums) { return ((Sums)sums << 16) >> 16; }
TARGET ALWAYS_INLINE Sums NAME(high_halves)(Words sums) { return (Sums)sums >> 16; }

/* ROWS SNPs by `group` columns, over so few bytes that 16-bit sums cannot overflow. */
TARGET ALWAYS_INLINE void NAME(dot_block)(int group, const uint8_t **rows, int64_t first,
                                          int64_t last, const int8_t *digits, int64_t length,
                                          int64_t ahead, int64_t **out) {
    Words sums[ROWS][GROUP] = {0};
    for (int64_t byte = first; byte < last; byte += WIDTH) {
        Words calls[ROWS];
        UNROLL for (int r = 0; r < ROWS; r++) {
            calls[r] = NAME(load)(rows[r] + byte);
            __builtin_prefetch(rows[r] + byte + ahead);
        }
        const int8_t *line = digits + 4 * (byte & -LINE) + (byte & (LINE - 1));
        UNROLL for (int plane = 0; plane < 4; plane++, line += LINE) {
            Words of_plane[ROWS];
            UNROLL for (int r = 0; r < ROWS; r++) of_plane[r] = NAME(plane)(calls[r], plane);
            UNROLL for (int c = 0; c < group; c++) {
                Words column = *(const Words *)(line + c * length);
                IN_REGISTER(column);
                UNROLL for (int r = 0; r < ROWS; r++) {
                    sums[r][c] += PAIR_SUMS(of_plane[r], column);
                    IN_REGISTER(sums[r][c]);
                }
            }
        }
    }
    UNROLL for (int r = 0; r < ROWS; r++)
        UNROLL for (int c = 0; c < group; c++) {
            Sums lanes = NAME(low_halves)(sums[r][c]) + NAME(high_halves)(sums[r][c]);
            int32_t total = 0;
            for (int k = 0; k < WIDTH / 4; k++) total += lanes[k];
            out[r][c] += total;
        }
}

/* A band of SNPs goes through a run of digits while that is in the first-level cache. */
TARGET ALWAYS_INLINE void NAME(dot_bands)(int group, const uint8_t *packed, int64_t stride,
                                          int64_t snps, int64_t bytes, const int8_t *digits,
                                          int64_t length, int64_t columns, int64_t *out) {
    const int64_t run = MOST_STEPS / 4 * WIDTH, band = group < GROUP ? 8 : 32;
    int64_t unused[GROUP] = {0};
    for (int64_t top = 0; top < snps; top += band)
        for (int64_t first = 0; first < bytes; first += run) {
            int64_t last = LEAST(first + run, bytes);
            int64_t ahead = last + run < bytes ? 2 * run : band * stride + 2 * run - bytes;
            for (int64_t column = 0; column < columns; column += group)
                for (int64_t snp = top; snp < LEAST(top + band, snps); snp += ROWS) {
                    const uint8_t *rows[ROWS];
                    int64_t *targets[ROWS];
                    for (int r = 0; r < ROWS; r++) {
                        rows[r] = packed + LEAST(snp + r, snps - 1) * stride;
                        targets[r] = snp + r < snps ? out + (snp + r) * columns + column : unused;
                    }
                    NAME(dot_block)(group, rows, first, last, digits + column * length, length,
                                    ahead, targets);
                }
        }
}

TARGET static void NAME(dot_digits)(const uint8_t *packed, int64_t stride, int64_t snps,
                                    int64_t bytes, const int8_t *digits,
                                    int64_t length, int64_t columns, int64_t *out) {
    if (columns == 1) NAME(dot_bands)(1, packed, stride, snps, bytes, digits, length, 1, out);
    else if (columns == 2) NAME(dot_bands)(2, packed, stride, snps, bytes, digits, length, 2, out);
    else NAME(dot_bands)(GROUP, packed, stride, snps, bytes, digits, length, columns, out);
}

/* Bytes of two SNPs side by side, for `planes` of their four and `group` columns. While it works,
   it fetches its share of the next SNPs' lines, from `ahead` on. */
TARGET ALWAYS_INLINE void NAME(add_block)(int group, int planes, const Words *pairs, int first,
                                          const int32_t *digits, int64_t columns, int32_t *out,
                                          int64_t length, const uint8_t *ahead, int64_t stride) {
    enum { SHARE = MOST_STEPS * WIDTH / LINE };
    Words sums[4][GROUP] = {0};
    _Pragma("GCC unroll 2") for (int step = 0; step < MOST_STEPS; step++, digits += columns) {
        Words counts[4];
        UNROLL for (int r = 0; r < planes; r++) counts[r] = NAME(plane)(pairs[step], first + r);
        UNROLL for (int c = 0; c < group; c++)
            UNROLL for (int r = 0; r < planes; r++) {
                sums[r][c] += PAIR_SUMS(counts[r], (Sums){0} + digits[c]);
                IN_REGISTER(sums[r][c]);
            }
        if (!first && step < SHARE) __builtin_prefetch(ahead + step * stride);
    }
    UNROLL for (int r = 0; r < planes; r++)
        UNROLL for (int c = 0; c < group; c++) {
            *(Sums *)(out + c * length + 16 * r) += NAME(low_halves)(sums[r][c]);
            *(Sums *)(out + c * length + 16 * (r + 8)) += NAME(high_halves)(sums[r][c]);
        }
}

/* The SNPs of one step of the sums, over at most TILE_BYTES. `next` is the tile to follow. */
TARGET ALWAYS_INLINE void NAME(add_tile)(int group, int planes, const uint8_t *packed,
                                         int64_t stride, int64_t snps, int64_t bytes,
                                         const int32_t *digits, int64_t columns, int32_t *out,
                                         int64_t length, const uint8_t *next, uint8_t *work) {
    /* One more than is needed, or the stores would crowd into a few sets of the cache. */
    Words(*pairs)[2][MOST_STEPS + 1] = (Words(*)[2][MOST_STEPS + 1])work;
    for (int step = 0; step < MOST_STEPS; step++) {
        const uint8_t *one = packed + LEAST(2 * step, snps - 1) * stride;
        const uint8_t *two = packed + LEAST(2 * step + 1, snps - 1) * stride;
        for (int64_t byte = 0; byte < bytes; byte += WIDTH) {
            Words a = NAME(load)(one + byte), b = NAME(load)(two + byte);
            pairs[byte / WIDTH][0][step] = (a & 0x00FF) | (b << 8);
            pairs[byte / WIDTH][1][step] = (a >> 8) | (b & 0xFF00);
        }
    }
    for (int64_t byte = 0; byte < bytes; byte += WIDTH) {
        int32_t *line = out + 4 * (byte & -LINE) + (byte & (LINE - 1)) / 4;
        for (int64_t column = 0; column < columns; column += group)
            for (int odd = 0; odd < 2; odd++) {
                int64_t later = MOST_STEPS * (odd * WIDTH + 2 * (byte % LINE)) / LINE;
                UNROLL for (int plane = 0; plane < 4; plane += planes)
                    NAME(add_block)(group, planes, pairs[byte / WIDTH][odd], plane, digits + column,
                                    columns, line + column * length + 16 * (4 * odd + plane),
                                    length, next + later * stride + byte, stride);
            }
    }
}

/* Tile follows tile along the same SNPs, whose pages the processor has already looked up. */
TARGET ALWAYS_INLINE void NAME(add_tiles)(int group, int planes, const uint8_t *packed,
                                          int64_t stride, int64_t snps, int64_t bytes,
                                          const int32_t *digits, int64_t columns, int32_t *out,
                                          int64_t length, uint8_t *work) {
    for (; snps > 0; snps -= 2 * MOST_STEPS, digits += MOST_STEPS * columns) {
        const uint8_t *below = packed + 2 * MOST_STEPS * stride;
        for (int64_t first = 0, last; first < bytes; first = last) {
            last = LEAST(first + TILE_BYTES, bytes);
            NAME(add_tile)(group, planes, packed + first, stride, snps, last - first, digits,
                           columns, out + 4 * first, length, last < bytes ? packed + last : below,
                           work);
        }
        packed = below;
    }
}

TARGET static void NAME(add_digits)(const uint8_t *packed, int64_t stride, int64_t snps,
                                    int64_t bytes, const int32_t *digits,
                                    int64_t columns, int32_t *out, int64_t length, uint8_t *work) {
    if (columns == 1) NAME(add_tiles)(1, 4, packed, stride, snps, bytes, digits, 1, out, length, work);
    else if (columns == 2) NAME(add_tiles)(2, 4, packed, stride, snps, bytes, digits, 2, out, length, work);
    else NAME(add_tiles)(GROUP, ROWS, packed, stride, snps, bytes, digits, columns, out, length, work);
}
