/* The tables of quadratics.h, for one vector path. */
#define LANES (WIDTH / 4)
#define EACH_VECTOR UNROLLED for (int v = 0; v < SIDE / LANES; v++)
#define Row NAME(Row)
typedef Floats Row[SIDE / LANES];

/* Entry 27a + 9b + 3c + d weighs four rows by a - 1, b - 1, c - 1 and d - 1, the last row first. */
TARGET ALWAYS_INLINE void NAME(fill_table)(const Row *rows, Row *table) {
    EACH_VECTOR table[0][v] = (Floats){0};
    for (int row = 0, filled = 1; row < 4; row++, filled *= 3)
        for (int entry = 0; entry < filled; entry++) EACH_VECTOR {
            Floats before = table[entry][v];
            table[entry][v] = before - rows[row][v];
            table[entry + filled][v] = before;
            table[entry + 2 * filled][v] = before + rows[row][v];
        }
}

/* Adds left' * block * right to each SNP's four `sums`. `entries` has the tables' entries for the
   left word, with a missing call as one copy. `block` and `work` start at a cache line. */
TARGET static void NAME(add_block)(const float *block, const uint64_t *left, const uint8_t *entries,
                                   const uint64_t *right, const float *values, int64_t snps,
                                   float *sums, float *work) {
    typedef float Four __attribute__((vector_size(16), aligned(4), may_alias));
    const Row *rows = (const Row *)block;
    Row *tables = (Row *)work, total = {{0}};
    for (int t = 0; t < TABLES; t++) NAME(fill_table)(rows + 4 * t, tables + t * ENTRIES);
    for (int row = 0; row < SIDE; row++) EACH_VECTOR total[v] += rows[row][v];
    Bits shifts = {0};
    UNROLLED for (int k = 0; k < LANES; k++) shifts[k] = 2 * k;
    for (int64_t snp = 0; snp < snps; snp++, entries += TABLES, values += 4, sums += 4) {
        const float missing = values[1], one_copy = values[2];
        Row product;
        EACH_VECTOR product[v] = total[v] * one_copy;
        UNROLLED for (int t = 0; t < TABLES; t++) {
            const Floats *entry = tables[t * ENTRIES + (int64_t)entries[t]];
            __asm__("" : "+r"(entry)); /* or each of its vectors gets an address of its own */
            EACH_VECTOR product[v] += entry[v];
        }
        uint64_t gaps = left[snp] & ~(left[snp] >> 1) & 0x5555555555555555ULL;
        for (; gaps; gaps &= gaps - 1)
            EACH_VECTOR product[v] += rows[__builtin_ctzll(gaps) / 2][v] * (missing - one_copy);
        const Bits of_code = REPEATED(values);
        Floats sum = {0};
        EACH_VECTOR {
            const int bit = 2 * LANES * v;
            Bits codes = (Bits){0} + (uint32_t)(right[snp] >> (bit & 32));
            codes >>= shifts + (uint32_t)(bit & 31);
            sum += product[v] * (Floats)PICK(of_code, codes);
        }
        Four four = {sum[0], sum[1], sum[2], sum[3]};
        UNROLLED for (int k = 4; k < LANES; k += 4)
            four += (Four){sum[k], sum[k + 1], sum[k + 2], sum[k + 3]};
        *(Four *)sums += four;
    }
}

#undef LANES
#undef EACH_VECTOR
#undef Row
