/* The passes of gram_tables.h, for one vector width. */
#define EACH_PART UNROLLED for (int v = 0; v < 64 / WIDTH; v++)
#define PART(line) ((Doubles *)(line))[v]

TARGET ALWAYS_INLINE Doubles NAME(plus)(int in_bytes, Doubles a, Doubles b) {
    if (in_bytes) return (Doubles)((Bytes)a + (Bytes)b);
    return a + b;
}

/* Entry 27a + 9b + 3c + d is the sum of the terms d, c, b and a of four SNPs. */
TARGET ALWAYS_INLINE void NAME(fill_table)(int in_bytes, Line (*terms)[3], Line *table) {
    EACH_PART {
        Doubles low[9];
        UNROLLED for (int i = 0; i < 9; i++)
            low[i] = NAME(plus)(in_bytes, PART(&terms[0][i % 3]), PART(&terms[1][i / 3]));
        UNROLLED for (int j = 0; j < 9; j++) {
            Doubles high = NAME(plus)(in_bytes, PART(&terms[2][j % 3]), PART(&terms[3][j / 3]));
            UNROLLED for (int i = 0; i < 9; i++)
                PART(&table[9 * j + i]) = NAME(plus)(in_bytes, high, low[i]);
        }
    }
}

/* Adds each row's entries to its sums. With `carry`, these then move on to its counts. */
TARGET ALWAYS_INLINE void NAME(add_entries)(int in_bytes, int carry, const Panel *panel,
                                            int64_t pass, const Line *tables) {
    const int64_t next_pass = panel->next_pass;
    const uint8_t *entries = panel->entries + pass * next_pass;
    Line *sums = panel->sums, *counts = panel->counts, *const end = sums + panel->rows;
    for (; sums < end; sums += ROWS_AT_ONCE, entries += TABLES * ROWS_AT_ONCE) {
        __builtin_prefetch(entries + next_pass);
        __builtin_prefetch(entries + next_pass + 64);
        UNROLLED for (int row = 0; row < ROWS_AT_ONCE; row++) {
            Doubles sum[64 / WIDTH];
            EACH_PART sum[v] = PART(sums + row);
            uint64_t own; /* loads are what limits the speed, so one fetches all entries */
            memcpy(&own, entries + TABLES * row, sizeof own);
            UNROLLED for (int t = 0; t < TABLES; t++) {
                const Line *entry = tables + (own >> 8 * t & 255);
                __asm__("" : "+r"(entry)); /* or each of its parts gets an address of its own */
                EACH_PART sum[v] = NAME(plus)(in_bytes, sum[v], PART(entry + t * ENTRIES));
            }
            EACH_PART PART(sums + row) = carry ? (Doubles){0} : sum[v];
            if (!carry) continue;
            EACH_PART {
                ((Shorts *)counts)[v] += (Shorts)((Words)sum[v] << 8) >> 8;
                ((Shorts *)(counts + 1))[v] += (Shorts)sum[v] >> 8;
            }
            counts += 2;
        }
    }
}

/* counts += the sums of xy over the SNPs, where a missing call is 0. */
TARGET static void NAME(count_panel)(const Panel *panel) {
    Line terms[PASS_SNPS][3], tables[TABLES * ENTRIES];
    for (int64_t pass = 0, snp = 0; snp < panel->snps; pass++) {
        for (int s = 0; s < PASS_SNPS; s++, snp++) {
            const uint8_t *codes = panel->columns + snp * panel->stride;
            __builtin_prefetch(codes + PASS_SNPS * panel->stride);
            if (snp < panel->snps) byte_terms(codes, terms[s]);
            else memset(terms[s], 0, sizeof terms[s]);
        }
        for (int t = 0; t < TABLES; t++) NAME(fill_table)(1, terms + 4 * t, tables + t * ENTRIES);
        if ((pass + 1) % PASSES_IN_BYTES && snp < panel->snps)
            NAME(add_entries)(1, 0, panel, pass, tables);
        else
            NAME(add_entries)(1, 1, panel, pass, tables);
    }
}

/* sums += the products of the codes' values. The tables take a row's missing call for one copy,
   and what that leaves out is added afterwards. */
TARGET static void NAME(weigh_panel)(const Panel *panel) {
    Line terms[PASS_SNPS][3], left_out[PASS_SNPS], tables[TABLES * ENTRIES];
    for (int64_t pass = 0, snp = 0; snp < panel->snps; pass++) {
        for (int s = 0; s < PASS_SNPS; s++, snp++) {
            if (snp >= panel->snps) {
                memset(terms[s], 0, sizeof terms[s]);
                continue;
            }
            const uint8_t *codes = panel->columns + snp * panel->stride;
            const double *value = panel->values + 4 * snp;
            __builtin_prefetch(codes + PASS_SNPS * panel->stride);
            __builtin_prefetch(value + 4 * PASS_SNPS);
            EACH_PART {
                Doubles z = {0};
                UNROLLED for (int k = 0; k < WIDTH / 8; k++) {
                    int column = WIDTH / 8 * v + k;
                    z[k] = value[codes[column / 4] >> 2 * (column % 4) & 3];
                }
                PART(&terms[s][0]) = z * value[0];
                PART(&terms[s][1]) = z * value[2];
                PART(&terms[s][2]) = z * value[3];
                PART(&left_out[s]) = z * (value[1] - value[2]);
            }
        }
        for (int t = 0; t < TABLES; t++) NAME(fill_table)(0, terms + 4 * t, tables + t * ENTRIES);
        NAME(add_entries)(0, 0, panel, pass, tables);
        const uint32_t *gap = panel->gaps + panel->starts[pass * panel->next_start];
        const uint32_t *const last = panel->gaps + panel->stops[pass * panel->next_start];
        Line *const sums = panel->sums;
        for (const int64_t first = panel->first_animal; gap < last; gap++) {
            const uint32_t call = *gap;
            EACH_PART PART(sums + (call / GAP_SNPS - first)) += PART(left_out + call % GAP_SNPS);
        }
    }
}

#undef EACH_PART
#undef PART
