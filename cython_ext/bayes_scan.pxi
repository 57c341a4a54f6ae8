# Which SNPs a sweep visits.

cdef enum:
    SNPS_AHEAD = 24  # of the visits, whose entries are on their way from memory
    SHORTEST_STAGE = 20  # iterations from which rates are learnt


@cython.final
cdef class InformedScan:
    """Visits every SNP with an effect, and the others as often as burn-in found them to have one.

    An excluded SNP is visited with probability (threshold + 1) / 256, near its rate times 1 − π.
    Of the prior it needs only π and each visit's odds of inclusion.
    """

    cdef:
        Random random
        int64_t burn_in
        double least_rate, rate_per_inclusion
        const int64_t[::1] iteration
        uint8_t[::1] has_effect
        float[::1] rates
        double[::1] seen_inclusion  # each SNP's probability of an effect, summed over this stage
        double[::1] seen_totals  # the stage's iterations, and their sum of 1 − π
        double thresholds_pi  # the π for which the thresholds stand, or -1
        uint8_t[::1] thresholds, gates  # a gate is the threshold, or 255 for a SNP with an effect
        int32_t[::1] visits

    def __init__(self, settings, state, Random random):
        self.random, self.burn_in = random, settings.burn_in
        self.least_rate, self.rate_per_inclusion = settings.least_rate, settings.rate_per_inclusion
        self.iteration, self.rates = state.iteration, state.rates
        self.has_effect = state.effects.any(axis=1).view(np.uint8)
        self.seen_inclusion, self.seen_totals = state.seen_inclusion, state.seen_totals
        self.thresholds, self.gates = np.zeros((2, len(state.rates) + 8), np.uint8)
        self.visits = np.zeros(len(state.rates) + 8 + SNPS_AHEAD, np.int32)
        self.thresholds_pi = -1

    cdef inline bint is_learning(self) noexcept nogil:
        return self.iteration[0] <= self.burn_in

    cdef inline double chance(self, int64_t snp) noexcept nogil:
        """The probability of a visit while the SNP has no effect."""
        return (self.thresholds[snp] + 1) / 256.0

    cdef inline void fetch(self, int64_t snp) noexcept nogil:
        """Bring from memory what a visit will read."""
        __builtin_prefetch(&self.thresholds[snp])
        if self.is_learning():
            __builtin_prefetch(&self.seen_inclusion[snp])

    cdef inline void set_gate(self, int64_t snp, bint has_effect) noexcept nogil:
        self.has_effect[snp] = has_effect
        self.gates[snp] = 255 if has_effect else self.thresholds[snp]

    cdef void set_thresholds(self, double pi) noexcept nogil:
        cdef float share = 256 * (1 - pi)
        cdef const float *rates = &self.rates[0]
        cdef const uint8_t *has_effect = &self.has_effect[0]
        cdef uint8_t *thresholds = &self.thresholds[0]
        cdef uint8_t *gates = &self.gates[0]
        cdef int64_t snp
        for snp in range(self.rates.shape[0]):
            thresholds[snp] = <uint8_t> min(<float> 255, rates[snp] * share)
            gates[snp] = thresholds[snp] | <uint8_t> (255 * has_effect[snp])
        self.thresholds_pi = pi

    cdef int64_t choose_visits(self, double pi) noexcept nogil:
        """Fill `visits` for one sweep, and return their number."""
        cdef int64_t n_snps = self.rates.shape[0], count = 0, group, snp, k
        cdef int32_t *visits = &self.visits[0]
        cdef const uint8_t *gates = &self.gates[0]
        cdef uint64_t bits
        if pi != self.thresholds_pi:
            self.set_thresholds(pi)
        for group in range((n_snps + 7) // 8):
            bits = self.random.bits()
            for k in range(8):
                snp = 8 * group + k
                visits[count] = <int32_t> snp
                count += <uint8_t> (bits >> 8 * k) <= gates[snp]
        while count and visits[count - 1] >= n_snps:
            count -= 1
        for k in range(SNPS_AHEAD):
            visits[count + k] = 0
        return count

    cdef void learn(self, double pi) noexcept nogil:
        """End an iteration of burn-in. The last change of the rates is well before its end."""
        cdef int64_t done = self.iteration[0], last = 3 * self.burn_in // 4, snp
        self.seen_totals[0] += 1
        self.seen_totals[1] += 1 - pi
        if done > last or self.seen_totals[0] < SHORTEST_STAGE or not (
            done == SHORTEST_STAGE or done == last // 12 or done == last // 3 or done == last
        ):
            return
        for snp in range(self.rates.shape[0]):
            self.rates[snp] = <float> max(
                self.least_rate,
                self.rate_per_inclusion * self.seen_inclusion[snp] / self.seen_totals[1],
            )
            self.seen_inclusion[snp] = 0
        self.seen_totals[0] = self.seen_totals[1] = 0
        self.set_thresholds(pi)
