/* For one cache line of each SNP: sums[digit][k][word] += digits[digit][code k of that word]. */
TARGET static inline void NAME(add_line)(const uint8_t **rows, int64_t offset,
                                         const int32_t **digits, int32_t *sums) {
    for (int part = 0; part < 64; part += WIDTH) {
        Bits codes[SNPS_AT_ONCE], tables[SNPS_AT_ONCE][2];
        for (int s = 0; s < SNPS_AT_ONCE; s++) {
            codes[s] = *(const Bits *)(rows[s] + offset + part);
            for (int d = 0; d < 2; d++) tables[s][d] = REPEATED(digits[s] + 4 * d);
        }
        for (int k = 0; k < 16; k++) {
            Bits *high = (Bits *)(sums + 16 * k + part / 4);
            Bits *low = (Bits *)((int32_t *)high + LINE_ANIMALS);
            Bits of_high = *high, of_low = *low;
            for (int s = 0; s < SNPS_AT_ONCE; s++) {
                of_high += PICK(tables[s][0], codes[s]);
                of_low += PICK(tables[s][1], codes[s]);
                codes[s] >>= 2;
            }
            *high = of_high, *low = of_low;
        }
    }
}
