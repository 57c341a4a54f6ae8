# Values by animal, and their products with rows of genotypes.

cdef extern from "bayes_rows.h" nogil:
    enum: MOST_ROWS, SETS_AT_ONCE, LARGEST_WORD
    ctypedef struct Changes:
        const uint8_t *row[MOST_ROWS]
        float step[MOST_ROWS][4]
        int64_t count
    int64_t dot_row(
        int path, const uint8_t *row, const uint8_t *levels, const int16_t *words, int64_t lines,
        const uint8_t *upcoming,
    )
    void dot_row_with_sets(
        int path, const uint8_t *row, const uint8_t *levels, const int16_t **words, int64_t lines,
        const uint8_t *upcoming, int64_t *products,
    )
    float add_changes(int path, Changes *, const uint16_t *weights, float *values, int64_t lines)
    int64_t round_to_words(int path, const float *values, float scale, int16_t *words, int64_t lines)
    void keep_remainders(float *values, float scale, int64_t lines)
    float merge_part(int path, float *part, float *total, int64_t lines)
    void __builtin_prefetch(const void *)

cdef enum:
    LINES_AHEAD = 64  # of genotypes that are on their way from memory
    PIECE_LINES = 40  # of a long row, whose words stay in the first cache for all of a batch
    FEW_VISITS = 16  # in a span: then the scan has chosen SNPs that often gain an effect

ctypedef struct Snp:  # `SNP_ENTRY` of mcmc/panel.py
    int32_t row
    float values[4]
    uint8_t levels[4]
    float per_level
    float squares


@cython.final
cdef class SlotValues:
    """A value in each animal's slot, to which SNPs' genotypes are added in batches.

    `entries` describe the rows of `packed`. Each step is multiplied by the animal's element of
    `weights`, if there are any, and by `weight_unit`.
    """

    cdef:
        object owned  # the arrays behind the pointers
        const uint8_t *packed
        const Snp *snps
        const uint16_t *weights
        double weight_unit
        int path
        int64_t lines
        float[::1] values
        float largest  # the size of a value
        Changes pending
        int16_t[::1] words  # the values times `scale`, if `is_rounded`
        bint is_rounded
        float scale
        double per_word, sum_of_words

    def __init__(self, packed, entries, int path, weights=None, double weight_unit=1):
        cdef const uint8_t[:, ::1] rows = packed
        cdef const uint8_t[::1] described = entries.view(np.uint8)
        cdef const uint16_t[::1] halves
        assert entries.itemsize == sizeof(Snp)
        self.owned, self.path, self.lines = (packed, entries, weights), path, rows.shape[1] // 64
        self.packed, self.snps, self.weight_unit = &rows[0, 0], <const Snp *> &described[0], 1
        if weights is not None:
            halves = weights.view(np.uint16)
            self.weights, self.weight_unit = &halves[0], weight_unit
        self.values = aligned_zeros((256 * self.lines,), np.float32)
        self.words = aligned_zeros((256 * self.lines,), np.int16)

    cdef inline const uint8_t *row(self, int64_t snp) noexcept nogil:
        return self.packed + 64 * self.lines * self.snps[snp].row

    cdef inline void fetch(self, int64_t snp) noexcept nogil:
        cdef int64_t line
        for line in range(min(self.lines, <int64_t> LINES_AHEAD)):
            __builtin_prefetch(self.row(snp) + 64 * line)

    cdef inline void add(self, int64_t snp, double amount) noexcept nogil:
        """Add a multiple of a SNP's genotypes. `values` lack it until they are settled."""
        cdef int64_t code
        if self.pending.count == MOST_ROWS:
            self.settle()
        for code in range(4):
            self.pending.step[self.pending.count][code] = <float> (
                amount * self.weight_unit * self.snps[snp].values[code]
            )
        self.pending.row[self.pending.count] = self.row(snp)
        self.pending.count += 1

    cdef inline void settle(self) noexcept nogil:
        if self.pending.count:
            self.largest = add_changes(
                self.path, &self.pending, self.weights, &self.values[0], self.lines
            )
            self.is_rounded = False

    cdef inline void clear(self) noexcept nogil:
        memset(&self.values[0], 0, 256 * self.lines * sizeof(float))

    cdef void round(self) noexcept nogil:
        """Make the values ready for products."""
        self.settle()
        if not self.is_rounded:
            self.scale = <float> (LARGEST_WORD / max(<double> self.largest, 1e-30))
            self.sum_of_words = round_to_words(
                self.path, &self.values[0], self.scale, &self.words[0], self.lines
            )
            self.per_word, self.is_rounded = 1 / <double> self.scale, True

    cdef const int16_t *digit_of(self, int64_t snp, int64_t digit) noexcept nogil:
        """The words of a SNP's own genotypes; then, for `digit` 1, of what those have lost."""
        if digit:
            keep_remainders(&self.values[0], self.scale, self.lines)
            self.largest, self.is_rounded = 1 / self.scale, False
        else:
            self.clear()
            self.add(snp, 1)
        self.round()
        return &self.words[0]

    cdef inline int64_t of_piece(self, int64_t snp, int64_t line, const uint8_t *upcoming) noexcept nogil:
        """A SNP's levels times the words, in the piece from this line. It fetches `upcoming`."""
        return dot_row(
            self.path, self.row(snp) + 64 * line, self.snps[snp].levels, &self.words[256 * line],
            min(<int64_t> PIECE_LINES, self.lines - line), upcoming,
        )

    cdef inline double centred(self, int64_t snp, double of_levels) noexcept nogil:
        """z′ · values, as they were last rounded, from the SNP's levels times the words."""
        cdef const Snp *own = self.snps + snp
        return (own.values[0] * self.sum_of_words - own.per_level * of_levels) * self.per_word


cdef SlotValues weighted_values(training, int path):
    weights = training.slot_weights if training.weighted else None
    return SlotValues(training.packed, training.entries, path, weights, training.weight_unit)


cdef inline int64_t cross_start(int64_t snp, int64_t span) noexcept nogil:
    """Where a SNP's correlation with a later one of its span stands, less the number of that one."""
    cdef int64_t place = snp & (span - 1)
    return ((snp - place) * (span - 1) + place * (2 * span - place - 1)) // 2 - snp - 1


def fill_correlations(training, int64_t first, int64_t end, bint twice, int path):
    """Those of each of these SNPs with the later ones of its span, from one pass or from two.

    The SNPs are whole spans. A few at a time share each pass over a later SNP's row.
    """
    cdef tuple owned = tuple([weighted_values(training, path) for _ in range(SETS_AT_ONCE)])
    cdef PyObject **weighted = PySequence_Fast_ITEMS(owned)
    cdef SlotValues panel = owned[0]
    cdef int16_t[::1] correlations = training.correlations
    cdef int64_t span = training.span, group, start, snp, other, last, digit, k
    cdef double[:, ::1] products = np.zeros((SETS_AT_ONCE, span))
    squares = training.entries["squares"][first:end].astype(float)
    cdef double[::1] per_root = 1 / np.sqrt(np.where(squares > 0, squares, np.inf))
    cdef double correlation
    cdef const int16_t *words[SETS_AT_ONCE]
    cdef int64_t of_levels[SETS_AT_ONCE]
    with nogil:
        for group in range((end - first + SETS_AT_ONCE - 1) // SETS_AT_ONCE):
            start = first + SETS_AT_ONCE * group
            last = min(end - 1, start | (span - 1))
            products[:, :] = 0
            for digit in range(1 + twice):
                for k in range(SETS_AT_ONCE):
                    words[k] = (<SlotValues> weighted[k]).digit_of(min(start + k, last), digit)
                for other in range(start + 1, last + 1):
                    dot_row_with_sets(
                        path, panel.row(other), panel.snps[other].levels, words, panel.lines,
                        panel.row(min(other + 2, last)), of_levels,
                    )
                    for k in range(SETS_AT_ONCE):
                        products[k, other - start] += (<SlotValues> weighted[k]).centred(
                            other, of_levels[k]
                        )
            for snp in range(start, min(start + SETS_AT_ONCE, last)):
                for other in range(snp + 1, last + 1):
                    correlation = products[snp - start, other - start] * per_root[snp - first]
                    correlation = max(-1, min(1, correlation * per_root[other - first]))
                    correlations[cross_start(snp, span) + other] = <int16_t> rint(
                        LARGEST_WORD * correlation
                    )


@cython.final
cdef class AnimalResiduals:
    """The seam between one trait's records and the SNPs: each animal's total weighted residual.

    It gives z′We for a batch of visits within one span of SNPs. When an effect changes, the later
    products follow from the SNPs' stored correlations, and the totals only once for the batch.
    """

    cdef:
        Residuals residuals
        int64_t first, span, lookahead
        const int32_t[::1] slots
        const int16_t[::1] correlations
        SlotValues totals
        float[::1] gathered
        double[::1] exact_totals, per_weight
        const int32_t *batch
        int64_t count
        double products[MOST_ROWS]
        double roots[MOST_ROWS]  # of z′Wz

    def __init__(self, Residuals residuals, int64_t trait, training, int path):
        self.residuals, self.first, self.slots = residuals, residuals.bounds[trait], training.slots
        self.span, self.correlations = training.span, training.correlations
        self.totals = weighted_values(training, path)
        self.lookahead = max(2, min(SNPS_AHEAD // 2, LINES_AHEAD // self.totals.lines))
        self.gathered = np.zeros(len(training.slot_weights), np.float32)
        self.exact_totals = residuals.totals[trait]
        animal_weights = training.slot_weights[training.slots].astype(float)
        self.per_weight = 1 / training.weight_unit / animal_weights

    cdef void gather_residuals(self) noexcept nogil:
        """Sum each animal's weighted residuals."""
        cdef const double *weights = &self.residuals.weights[self.first]
        cdef const double *residuals = &self.residuals.values[self.first]
        cdef float *totals = &self.totals.values[0]
        cdef float largest = 0
        cdef int64_t record, slot
        for record in range(self.slots.shape[0]):
            self.exact_totals[self.slots[record]] += weights[record] * residuals[record]
        for slot in range(self.gathered.shape[0]):
            self.gathered[slot] = totals[slot] = <float> self.exact_totals[slot]
            largest = max(largest, <float> fabs(totals[slot]))
            self.exact_totals[slot] = 0
        self.totals.largest, self.totals.is_rounded = largest, False

    cdef void scatter_residuals(self) noexcept nogil:
        """Pass what the sweep did to each total on to the animal's records."""
        cdef double *residuals = &self.residuals.values[self.first]
        cdef double change
        cdef int64_t record, slot
        self.totals.settle()
        for record in range(self.slots.shape[0]):
            slot = self.slots[record]
            change = <double> self.totals.values[slot] - self.gathered[slot]
            residuals[record] += change * self.per_weight[record]

    cdef void begin_batch(
        self, const int32_t *batch, int64_t count, const uint8_t *has_effect
    ) noexcept nogil:
        """Work out `products`, and fetch the correlations of the SNPs that are likely to change."""
        cdef int64_t visit, later, start, piece
        cdef bint is_scattered = batch[count - 1] - batch[0] >= count
        self.batch, self.count = batch, count
        self.totals.round()
        for visit in range(count):
            __builtin_prefetch(self.totals.snps + batch[visit + SNPS_AHEAD])
            if count <= FEW_VISITS or has_effect[batch[visit]]:
                start = cross_start(batch[visit], self.span)
                later = visit + 1
                while later < count:
                    __builtin_prefetch(&self.correlations[start + batch[later]])
                    later += 1 if is_scattered else 32
            self.roots[visit] = sqrt(self.totals.snps[batch[visit]].squares)
            self.products[visit] = self.totals.of_piece(batch[visit], 0, self.upcoming(visit, 0))
        for piece in range(1, (self.totals.lines + PIECE_LINES - 1) // PIECE_LINES):
            for visit in range(count):
                self.products[visit] += self.totals.of_piece(
                    batch[visit], PIECE_LINES * piece, self.upcoming(visit, PIECE_LINES * piece)
                )
        for visit in range(count):
            self.products[visit] = self.totals.centred(batch[visit], self.products[visit])

    cdef inline const uint8_t *upcoming(self, int64_t visit, int64_t line) noexcept nogil:
        """The piece of a row that will be read `lookahead` pieces after this one."""
        visit += self.lookahead
        while visit >= self.count and line + PIECE_LINES < self.totals.lines:
            visit, line = visit - self.count, line + PIECE_LINES
        return self.totals.row(self.batch[visit]) + (64 * line if visit < self.count else 0)

    cdef inline void change_effect(self, int64_t visit, double change) noexcept nogil:
        cdef const int16_t *correlations = &self.correlations[0]
        cdef int64_t snp = self.batch[visit], start = cross_start(snp, self.span), later
        self.totals.add(snp, -change)
        change *= self.roots[visit] / LARGEST_WORD
        for later in range(visit + 1, self.count):
            self.products[later] -= change * self.roots[later] * correlations[start + self.batch[later]]
