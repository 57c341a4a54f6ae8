/* The passes of bayes_rows.h, for one vector path. */
#define LANES (WIDTH / 4)
#define PARTS (64 / WIDTH) /* the vectors of a line */

/* A total of many 32-bit sums, which are widened in pairs. */
TARGET ALWAYS_INLINE void NAME(carry)(Longs *total, Sums sums) {
    Longs pairs = (Longs)((Bits)sums ^ 0x80000000u);
    *total += (pairs >> 32) + (pairs & 0xFFFFFFFF) - 0x100000000;
}

TARGET ALWAYS_INLINE int64_t NAME(value_of)(const Longs *total) {
    uint64_t sum = 0;
    for (int i = 0; i < LANES / 2; i++) sum += (*total)[i];
    return (int64_t)sum;
}

/* For each of `count` sets of words, the sum of level[code] * word over a row, where level[0] is 0
   and none exceeds 254. The row `upcoming` is fetched from memory meanwhile. */
TARGET ALWAYS_INLINE void NAME(dot_sets)(const uint8_t *row, const uint8_t *level, int count,
                                         const int16_t *const *words, int64_t lines,
                                         const uint8_t *upcoming, int64_t *products) {
    uint32_t tables[2][4], four; /* four bits are two codes: a table for each */
    memcpy(&four, level, 4);
    for (int i = 0; i < 4; i++) tables[0][i] = four, tables[1][i] = level[i] * 0x01010101u;
    const int unrolled = count == 1 ? 8 : 2; /* more would not stay in the registers */
    Longs totals[SETS_AT_ONCE] = {{0}};
    for (int64_t byte = 0; byte < 64 * lines;) {
        Sums sums[SETS_AT_ONCE][2] = {{{0}}}; /* 128 pairs of products fit 32 bits */
        const int64_t end = byte + 32 * WIDTH < 64 * lines ? byte + 32 * WIDTH : 64 * lines;
        NOT_UNROLLED for (; byte < end; byte += WIDTH) {
            __builtin_prefetch(upcoming + byte); /* into L2 alone it is far slower on Zen 5 */
            Words codes = *(const Words *)(row + byte);
            NOT_UNROLLED for (int first = 0; first < 8; first += unrolled, codes >>= 4)
                UNROLLED for (int k = 0; k < unrolled; k++) {
                    Words two_codes = codes >> k / 2 * 4 & (uint16_t)(k < 6 ? 15 : 0xFFFF);
                    Words levels = LOOK_UP((const uint8_t *)tables[k % 2], two_codes);
                    UNROLLED for (int set = 0; set < count; set++) {
                        const Words *own = (const Words *)(words[set] + 4 * byte);
                        sums[set][k % 2] += PAIR_PRODUCTS(levels, own[first + k]);
                    }
                }
        }
        UNROLLED for (int i = 0; i < 2 * count; i++) NAME(carry)(totals + i / 2, sums[i / 2][i % 2]);
    }
    UNROLLED for (int set = 0; set < count; set++) products[set] = NAME(value_of)(totals + set);
}

TARGET static int64_t NAME(dot_row)(const uint8_t *row, const uint8_t *level, const int16_t *words,
                                    int64_t lines, const uint8_t *upcoming) {
    int64_t product;
    NAME(dot_sets)(row, level, 1, &words, lines, upcoming, &product);
    return product;
}

TARGET static void NAME(dot_row_with_sets)(const uint8_t *row, const uint8_t *level,
                                           const int16_t *const *words, int64_t lines,
                                           const uint8_t *upcoming, int64_t *products) {
    NAME(dot_sets)(row, level, SETS_AT_ONCE, words, lines, upcoming, products);
}

/* Sums of bytes in 16 bits: `both` wraps around, but gives the even bytes' with the odd ones'. */
typedef struct { Words both, odd; } NAME(ByteSums);

/* Half of one vector of every row: each lane's even animals, or with `side` 1 its odd ones. */
TARGET ALWAYS_INLINE Sums NAME(add_half)(const PairTables *tables, int64_t byte, int side,
                                         const uint16_t *weights, float *values, Sums largest) {
    NAME(ByteSums) sums[2][2] = {0}; /* by half of a byte, and by digit */
    const float unit = tables->unit;
    const int32_t offset = tables->offset;
    for (int64_t p = 0; p < tables->count; p++) {
        Words first = *(const Words *)(tables->pair[p].first + byte);
        Words second = *(const Words *)(tables->pair[p].second + byte);
        Words codes = side ? (first >> 2 & 0x3333) | (second & 0xCCCC)
                           : (first & 0x3333) | (second << 2 & 0xCCCC);
        UNROLLED for (int half = 0; half < 2; half++)
            UNROLLED for (int digit = 0; digit < 2; digit++) {
                Words found = LOOK_UP(tables->pair[p].digit[digit], codes >> 4 * half & 0x0F0F);
                sums[half][digit].both += found, sums[half][digit].odd += found >> 8;
            }
    }
    UNROLLED for (int half = 0; half < 2; half++)
        UNROLLED for (int b = 0; b < 4; b++) { /* the bytes of a lane */
            Sums units = (Sums){0} - offset;
            UNROLLED for (int digit = 0; digit < 2; digit++) {
                NAME(ByteSums) own = sums[half][digit];
                Words even = own.both - (own.odd << 8), words = b % 2 ? own.odd : even;
                units += PAIR_PRODUCTS(words, (Sums){0} + (1 << (8 * digit + 16 * (b / 2))));
            }
            int slot = 16 * (4 * b + 2 * half + side);
            Floats step = __builtin_convertvector(units, Floats) * unit;
            if (weights) step *= WIDEN(weights + slot);
            Floats sum = *(Floats *)(values + slot) += step;
            largest = LARGER(largest, (Sums)sum & 0x7FFFFFFF);
        }
    return largest;
}

TARGET ALWAYS_INLINE float NAME(add_pairs)(const PairTables *tables, int weighted,
                                           const uint16_t *weights, float *values, int64_t lines) {
    Sums largest = {0}; /* the bits of positive floats are in the order of their values */
    for (int64_t byte = 0; byte < 64 * lines; byte += WIDTH) {
        int64_t slot = first_slot(byte);
        UNROLLED for (int side = 0; side < 2; side++)
            largest = NAME(add_half)(
                tables, byte, side, weighted ? weights + slot : NULL, values + slot, largest);
    }
    float found = 0;
    for (int i = 0; i < LANES; i++)
        found = ((Floats)largest)[i] > found ? ((Floats)largest)[i] : found;
    return found;
}

/* values += weight * the sum of the rows' steps, to 15 bits of the widest step. The weights are in
   half precision, or NULL. Empties `changes`, and returns the largest size of a value. */
TARGET static float NAME(add_changes)(Changes *changes, const uint16_t *weights, float *values,
                                      int64_t lines) {
    PairTables tables;
    tabulate_pairs(changes, &tables);
    changes->count = 0;
    return weights ? NAME(add_pairs)(&tables, 1, weights, values, lines)
                   : NAME(add_pairs)(&tables, 0, NULL, values, lines);
}

/* words = values * scale, rounded, which must fit them. Returns their sum. */
TARGET static int64_t NAME(round_to_words)(const float *values, float scale, int16_t *words,
                                           int64_t lines) {
    Longs total = {0};
    for (int64_t byte = 0; byte < 64 * lines; byte += WIDTH) {
        const float *own = values + first_slot(byte);
        Sums sums = {0};
        UNROLLED for (int k = 0; k < 8; k++) {
            Bits low = (Bits)(*(const Floats *)(own + 16 * k) * scale + ROUNDER);
            Bits high = (Bits)(*(const Floats *)(own + 16 * (k + 8)) * scale + ROUNDER);
            Bits both = ((Bits *)(words + 4 * byte))[k] = (low & 0xFFFF) | high << 16;
            sums += PAIR_PRODUCTS(both, (Words){0} + 1);
        }
        NAME(carry)(&total, sums);
    }
    return NAME(value_of)(&total);
}

/* Adds `part` to `total`, clears it, and returns its sum of squares, taken in 16 lanes. */
TARGET static float NAME(merge_part)(float *part, float *total, int64_t lines) {
    Floats squares[PARTS] = {{0}};
    for (int64_t start = 0; start < 256 * lines; start += 16)
        UNROLLED for (int k = 0; k < PARTS; k++) {
            Floats *own = (Floats *)(part + start) + k;
            squares[k] += *own * *own;
            ((Floats *)(total + start))[k] += *own;
            *own = (Floats){0};
        }
    float sum = 0;
    for (int i = 0; i < 16; i++) sum += squares[i / LANES][i % LANES];
    return sum;
}

#undef LANES
#undef PARTS
