"""Cross-products of animals from packed genotypes. The headers explain the methods."""

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

cdef extern from "gram_tables.h" nogil:
    enum: TABLES, PASS_SNPS, GAP_SNPS, ROWS_AT_ONCE, MOST_PASSES
    ctypedef union Line:
        int16_t words[32]
        double doubles[8]
    ctypedef struct Panel:
        const uint8_t *columns
        const uint8_t *entries
        int64_t stride, next_pass, snps, rows, next_start, first_animal
        Line *sums
        Line *counts
        const double *values
        const uint32_t *gaps
        const int64_t *starts
        const int64_t *stops
    int count_slot(int column)
    void count_panel(int path, const Panel *panel)
    void weigh_panel(int path, const Panel *panel)

cdef extern from "gram_bits.h" nogil:
    enum: GROUP, WORD, STRIP, SUMS_WIDTH
    bint counts_bits(int path)
    void add_strip(const uint32_t *rows, const uint32_t *strip, int64_t gap, int64_t words,
                   int32_t *sums)

cdef extern from "gram_missing.h" nogil:
    enum: SNPS_AT_ONCE, LINE_ANIMALS
    void add_line(int path, const uint8_t **rows, int64_t offset, const int32_t **digits,
                  int32_t *sums)
    int __builtin_ctzll(uint64_t)
    void __builtin_prefetch(const void *)

cdef enum:
    HETEROZYGOUS = 0xAAAAAAAA
    LINE = 16  # 32-bit words in a cache line
    WORDS_AT_ONCE = 93  # a strip of this length stays in the first-level cache
    AHEAD = 16
    TILE_LINES = 2
    DIGIT_BITS = 22
    TERMS_AT_ONCE = 508  # so many digits cannot overflow

cdef uint64_t LOW_BITS = 0x5555555555555555ULL, LOWEST_CODES = 0x0303030303030303ULL

SUMS_SHAPE = (SUMS_WIDTH - GROUP, SUMS_WIDTH)
DIGIT = 1 << DIGIT_BITS
SNPS_OF_A_PASS = PASS_SNPS
PASSES_AT_ONCE = MOST_PASSES


def fill_entries(const uint8_t[:, ::1] packed, uint8_t[:, :, ::1] entries, int64_t first,
                 int64_t stop):
    """entries[pass, animal, table], for a range of passes. A missing call counts as one copy."""
    cdef int64_t turn, word, table, snp, k, byte
    cdef uint64_t codes
    cdef uint64_t numbers[4]
    cdef uint8_t *target
    with nogil:
        for turn in range(first, stop):
            for word in range(packed.shape[1] // 8):
                for table in range(TABLES):
                    memset(numbers, 0, sizeof(numbers))
                    snp = PASS_SNPS * turn + 4 * table
                    for snp in reversed(range(snp, min(snp + 4, packed.shape[0]))):
                        codes = (<const uint64_t *> &packed[snp, 0])[word]
                        codes = (codes & LOW_BITS) + (codes >> 1 & LOW_BITS)
                        for k in range(4):
                            numbers[k] = 3 * numbers[k] + (codes >> 2 * k & LOWEST_CODES)
                    target = &entries[turn, 32 * word, table]
                    for byte in range(8):
                        for k in range(4):
                            target[TABLES * (4 * byte + k)] = <uint8_t> (numbers[k] >> 8 * byte)


cdef class Tables:
    """Products by table: of genotypes as -1, 0 and 1, or else of each SNP's `values`.

    `entries` has a pass to spare. `starts` and `gaps` are the missing calls, listed by pass.
    """

    cdef const uint8_t[:, ::1] packed
    cdef const uint8_t[:, :, ::1] entries
    cdef const double[:, ::1] values
    cdef const int64_t[::1] starts
    cdef const uint32_t[::1] gaps
    cdef bint weighs
    cdef int path

    def __init__(self, packed, entries, int path, values=None, starts=None, gaps=None):
        self.packed, self.entries, self.path = packed, entries, path
        self.weighs = values is not None
        if self.weighs:
            self.values, self.starts, self.gaps = values, starts, gaps

    def add(self, int64_t first_pass, int64_t top, int64_t left, double[:, :] out):
        """out[i, j] += the product of animals top + i and left + j, over PASSES_AT_ONCE passes.

        `top` starts 64 animals and `left` 256. Some of what is above the diagonal is skipped.
        """
        cdef int64_t room = out.shape[1] + LINE_ANIMALS  # the gaps come in whole lines
        cdef int64_t width = 8 if self.weighs else 64, snp = PASS_SNPS * first_pass, i = 0, rows
        cdef uint8_t[::1] work = bytearray(sizeof(Line) * (3 * room + 1))
        cdef Panel panel
        panel.sums = <Line *> &work[-<size_t> &work[0] % sizeof(Line)]
        panel.counts = panel.sums + room
        panel.entries, panel.next_pass = &self.entries[first_pass, left, 0], self.entries.strides[0]
        panel.stride, panel.first_animal = self.packed.shape[1], left
        panel.snps = min(<int64_t> MOST_PASSES * PASS_SNPS, self.packed.shape[0] - snp)
        with nogil:
            while i < out.shape[0]:
                rows = max(0, min(out.shape[1], top + i + width - left))
                panel.rows = (rows + ROWS_AT_ONCE - 1) // ROWS_AT_ONCE * ROWS_AT_ONCE
                panel.columns = &self.packed[snp, (top + i) // 4]
                memset(panel.sums, 0, (1 if self.weighs else 3) * room * sizeof(Line))
                if self.weighs:
                    self.weigh(&panel, first_pass, out[i : i + width, :rows])
                else:
                    self.count(&panel, out[i : i + width, :rows])
                i += width

    cdef void count(self, Panel *panel, double[:, :] out) noexcept nogil:
        cdef int64_t block, i, j
        cdef const int16_t *counts
        count_panel(self.path, panel)
        for block in range((out.shape[1] + 63) // 64):
            for i in range(out.shape[0]):
                counts = <const int16_t *> panel.counts + count_slot(i)
                for j in range(64 * block, min(64 * block + 64, out.shape[1])):
                    out[i, j] += counts[64 * j]

    cdef void weigh(self, Panel *panel, int64_t first_pass, double[:, :] out) noexcept nogil:
        cdef int64_t i, j
        panel.values = &self.values[PASS_SNPS * first_pass, 0]
        panel.gaps = &self.gaps[0] if self.gaps.shape[0] else NULL
        panel.next_start = self.packed.shape[1] // 64
        panel.starts = &self.starts[first_pass * panel.next_start + panel.first_animal // LINE_ANIMALS]
        panel.stops = panel.starts + (panel.rows + LINE_ANIMALS - 1) // LINE_ANIMALS
        weigh_panel(self.path, panel)
        for j in range(out.shape[1]):
            for i in range(out.shape[0]):
                out[i, j] += panel.sums[j].doubles[i]


def has_bit_counts(int path):
    """Whether `add_differences` can run on this path."""
    return counts_bits(path)


cdef inline void swap_bits(uint32_t bits[32][LINE], int span, uint32_t mask) noexcept nogil:
    cdef int block, row, lane
    cdef uint32_t differing
    for block in range(16 // span):
        for row in range(2 * span * block, 2 * span * block + span):
            for lane in range(LINE):
                differing = ((bits[row][lane] >> span) ^ bits[row + span][lane]) & mask
                bits[row + span][lane] ^= differing
                bits[row][lane] ^= differing << span


def fill_planes(const uint8_t[:, ::1] packed, uint32_t[:, :, :, ::1] planes, int64_t first,
                int64_t stop):
    """planes[group, word, zero or sign, animal], for a range of words. Missing has both set."""
    cdef uint32_t bits[32][LINE]
    cdef int64_t word, line, snp, lane, k
    cdef uint32_t *target
    with nogil:
        for line in range(packed.shape[1] // 64):
            for word in range(first, stop):
                for k in range(32):
                    snp = 32 * word + k
                    if snp < packed.shape[0]:
                        for lane in range(LINE):
                            bits[k][lane] = (<const uint32_t *> &packed[snp, 64 * line])[lane]
                    else:
                        for lane in range(LINE):
                            bits[k][lane] = HETEROZYGOUS
                swap_bits(bits, 16, 0x0000FFFF)
                swap_bits(bits, 8, 0x00FF00FF)
                swap_bits(bits, 4, 0x0F0F0F0F)
                swap_bits(bits, 2, 0x33333333)
                swap_bits(bits, 1, 0x55555555)
                for lane in range(LINE):
                    target = &planes[LINE * line + lane, word, 0, 0]
                    for k in range(GROUP):
                        target[k] = bits[2 * k][lane] ^ bits[2 * k + 1][lane]
                        target[GROUP + k] = bits[2 * k][lane]


def list_missing(const uint8_t[:, ::1] packed, int64_t animals, int64_t line, bint by_pass,
                 int64_t[::1] cursor, uint32_t[::1] calls):
    """Write the missing calls of one line of animals to their lists in `calls`.

    Each animal has a list of SNPs; or `by_pass`, each pass and line has one of gaps for `Tables`.
    A list's `cursor` moves along, and with an empty `calls` only counts.
    """
    cdef int64_t snp, word, animal, key, lines = packed.shape[1] // 64
    cdef const uint64_t *codes
    cdef uint64_t absent
    with nogil:
        for snp in range(packed.shape[0]):
            __builtin_prefetch(&packed[min(snp + AHEAD, packed.shape[0] - 1), 64 * line])
            codes = <const uint64_t *> &packed[snp, 64 * line]
            for word in range(0, 8, 2):  # the second word's calls take the odd bits
                absent = codes[word] & ~(codes[word] >> 1) & LOW_BITS
                absent |= codes[word + 1] << 1 & ~codes[word + 1] & ~LOW_BITS
                while absent:
                    key = __builtin_ctzll(absent)
                    absent &= absent - 1
                    animal = LINE_ANIMALS * line + 32 * (word + (key & 1)) + (key >> 1)
                    if animal >= animals:
                        continue
                    key = snp // PASS_SNPS * lines + line if by_pass else animal
                    if calls.shape[0]:
                        calls[cursor[key]] = GAP_SNPS * animal + snp % PASS_SNPS if by_pass else snp
                    cursor[key] += 1


def add_differences(const uint32_t[:, :, :, ::1] rows, const uint32_t[:, :, :, ::1] columns,
                    int32_t[:, ::1] sums, bint lower):
    """sums += the sum of 1 - xy over all bits. With `lower`, some of the upper part is skipped."""
    cdef int64_t words = rows.shape[1], gap = columns.strides[0] // 4
    cdef int64_t block, first, length, strip, four
    with nogil:
        for block in range((words + WORDS_AT_ONCE - 1) // WORDS_AT_ONCE):
            first = block * WORDS_AT_ONCE
            length = min(<int64_t> WORDS_AT_ONCE, words - first)
            for strip in range(columns.shape[0] // 2):
                for four in range(strip * STRIP // 4 if lower else 0, 4 * rows.shape[0]):
                    add_strip(&rows[four // 4, first, 0, 4 * (four % 4)],
                              &columns[2 * strip, first, 0, 0], gap, length,
                              &sums[4 * four, STRIP * strip])


cdef void add_terms(const uint8_t[:, :] packed, const int32_t[:, :, ::1] digits,
                    const uint32_t[::1] snps, int64_t first, int64_t stop, double *out,
                    int path) noexcept nogil:
    cdef int32_t room[TILE_LINES * 2 * LINE_ANIMALS + LINE]
    cdef int32_t *sums = room + (-(<size_t> room) // 4) % LINE
    cdef const uint8_t *rows[SNPS_AT_ONCE]
    cdef const int32_t *tables[SNPS_AT_ONCE]
    cdef int64_t s, line, word, k, snp, lines = packed.shape[1] // 64
    cdef double unit = 1.0 / (1 << DIGIT_BITS)
    memset(sums, 0, lines * 2 * LINE_ANIMALS * sizeof(int32_t))
    while first < stop:
        for s in range(SNPS_AT_ONCE):
            snp = snps[min(first + s + AHEAD, snps.shape[0] - 1)]
            __builtin_prefetch(&digits[snp, 0, 0])
            __builtin_prefetch(&packed[snp, 0])
            __builtin_prefetch(&packed[snp, 64 * lines - 1])
            snp = snps[min(first + s, stop - 1)]
            rows[s] = &packed[snp, 0]
            tables[s] = &digits[snp if first + s < stop else packed.shape[0], 0, 0]
        for line in range(lines):
            add_line(path, rows, 64 * line, tables, sums + 2 * LINE_ANIMALS * line)
        first += SNPS_AT_ONCE
    for line in range(lines):
        for word in range(LINE):
            for k in range(16):
                s = 2 * LINE_ANIMALS * line + LINE * k + word
                out[LINE_ANIMALS * line + 16 * word + k] += unit * (
                    sums[s] + unit / 2 * sums[s + LINE_ANIMALS]
                )


def add_missing(const uint8_t[:, :] packed, const int32_t[:, :, ::1] digits,
                const int64_t[::1] starts, const uint32_t[::1] snps, double[:, ::1] out, int path):
    """out[i] += a term for each code in `packed`, of each SNP in snps[starts[i]:starts[i + 1]].

    A term lies between -1 and 1, and is (high + low / (2·DIGIT)) / DIGIT for the two numbers in
    digits[snp, :, code]. The last row of `digits` is zero. `packed` is at most a tile wide.
    """
    cdef int64_t animal, first
    assert packed.shape[1] <= 64 * TILE_LINES
    with nogil:
        for animal in range(starts.shape[0] - 1):
            first = starts[animal]
            while first < starts[animal + 1]:
                add_terms(packed, digits, snps, first,
                          min(first + TERMS_AT_ONCE, starts[animal + 1]), &out[animal, 0], path)
                first += TERMS_AT_ONCE
