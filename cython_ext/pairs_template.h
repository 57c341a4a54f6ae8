/* The search of pairs.h, for one vector path. */

/* `heads` repeats each animal's first two words, which are enough to dismiss nearly all. It has
   six rows of `stride` animals, with eight to spare. This gives the first animal from `start` on
   with at most `limit` clashes in the first `words` of them, or a number from `stop` on. */
TARGET ALWAYS_INLINE int64_t NAME(next_head)(const uint64_t *forbidden, const uint64_t *heads,
                                             int64_t stride, int words, int64_t limit,
                                             int64_t start, int64_t stop) {
    for (; start < stop; start += WIDTH / 8) {
        Longs clash[2] = {{0}};
        UNROLLED for (int k = 0; k < 3 * words; k++)
            clash[k / 3] |= *(const Longs *)(heads + k * stride + start) & forbidden[k];
        const Longs excess = BITS_OF_BOTH(clash[0], clash[1]) - (uint64_t)(limit + 1);
        const int within = SIGNS(excess);
        if (__builtin_expect(within != 0, 0)) return start + __builtin_ctz(within);
    }
    return start;
}

/* The first animal from `start` on whose clashes stay within `limits`, word after word. */
TARGET static int64_t NAME(next_match)(const uint64_t *forbidden, const uint64_t *heads,
                                       int64_t stride, int by_one_word, const uint64_t *planes,
                                       int64_t words, const int64_t *limits, int64_t start,
                                       int64_t stop, int64_t *total) {
    for (;; start++) {
        start = by_one_word ? NAME(next_head)(forbidden, heads, stride, 1, limits[1], start, stop)
                            : NAME(next_head)(forbidden, heads, stride, 2, limits[1], start, stop);
        if (start >= stop) return stop;
        const uint64_t *calls = planes + 3 * words * start;
        int64_t count = clashes(forbidden, calls), word = 1;
        for (; word < words; word++) {
            count += clashes(forbidden + 3 * word, calls + 3 * word);
            if (count > limits[word]) break;
        }
        *total = count;
        if (word == words) return start;
    }
}
