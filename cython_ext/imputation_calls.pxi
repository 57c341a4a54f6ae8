# From the chances of an animal's alleles to its calls, and the tallies of their errors. A call is
# plain if the templates of both gametes agree on it; such calls are handled a word at a time.

cdef enum:
    ISOLATED = 6  # calls between one that the templates contradict and the next, to correct it

cdef float LEAST_ERROR = 0.001

cdef struct Contradiction:  # the last known call that the templates made unlikely
    int number  # among the known calls
    int site  # -1 unless it lies far from the one before
    int copies  # that the templates give


cdef inline void set_alleles(Work *work, int64_t animal, int site, int copies) noexcept nogil:
    """Write a genotype into the haplotypes, in its likelier order."""
    cdef const float *chance = work.alleles + site
    cdef int64_t role, row, sites = 64 * work.words
    cdef int allele
    cdef bint first = chance[0] > chance[sites]
    for role in range(2):
        row, allele = (2 * animal + role) * work.words, copies >> 1 | copies & (first ^ role)
        set_bit(work.haplotypes + row, site, allele)
        set_bit(work.sure + row, site,
                1 - allele + (2 * allele - 1) * chance[role * sites] > work.settings.sure_from)


cdef inline bint order_holds(const Work *work, int64_t animal, int site) noexcept nogil:
    """Whether the haplotypes have a heterozygote's alleles in the order that the templates have."""
    cdef const uint64_t *own = work.haplotypes + 2 * animal * work.words
    cdef int first = work.alleles[site] > work.alleles[64 * work.words + site]
    return (bit(own, site) == first) & (bit(own + work.words, site) != first)


cdef inline int bin_of(float error) noexcept nogil:
    return ((error > <float> 0.002) + (error > <float> 0.006) + (error > <float> 0.02)
            + (error > <float> 0.05) + (error > <float> 0.1) + (error > <float> 0.2)
            + (error > <float> 0.35))


cdef inline float calibrated(const Work *work, int site, float error) noexcept nogil:
    error = min(error * work.calibration[bin_of(error)], <float> 0.6)
    return error + (1 - error) * work.excess[site]


cdef void open_plain_calls(Work *work, int sites) noexcept nogil:
    cdef int site
    memset(work.plain_calls, 0, 8 * 64 * work.words)
    for site in range(sites):
        work.plain_error[site] = calibrated(work, site, LEAST_ERROR)
        set_bit(work.trusted, site, work.plain_error[site] <= work.most_error)


cdef void tally_plain_calls(Work *work, int sites) noexcept nogil:
    cdef int site
    cdef double known
    for site in range(sites):
        known = work.plain_calls[64 * work.words + site]
        work.by_site[4 * site] += work.plain_calls[site] * work.plain_error[site]
        work.by_site[4 * site + 1] += known
        work.by_site[4 * site + 3] += known * LEAST_ERROR
        work.by_bin[0] += known
        work.by_bin[2] += known * LEAST_ERROR


cdef inline uint64_t call_plain(Work *work, int64_t animal, int word) noexcept nogil:
    """Fill a word's plain calls, and count those known that are as predicted. Returns both."""
    cdef int64_t words = work.words, row = 2 * animal * words + word
    cdef uint64_t low = work.calls[row], high = work.calls[row + words]
    cdef uint64_t first = work.agreed[words + word], second = work.agreed[3 * words + word]
    cdef uint64_t plain = work.agreed[word] & work.agreed[2 * words + word] & work.wanted[word]
    cdef uint64_t filled = plain & low & ~high & work.trusted[word]
    cdef uint64_t known = plain & work.used[word] & (low ^ (first | second)) & (high ^ first & second)
    cdef lanes *counts = <lanes *> work.plain_calls
    cdef lanes marked, errors = in_each_lane(0), variance = in_each_lane(0)
    cdef int byte
    known &= ~(work.haplotypes[row] ^ first | work.haplotypes[row + words] ^ second)
    work.haplotypes[row] = work.haplotypes[row] & ~filled | first & filled
    work.haplotypes[row + words] = work.haplotypes[row + words] & ~filled | second & filled
    work.sure[row] |= filled
    work.sure[row + words] |= filled
    work.doubtful[animal * words + word] &= ~filled
    for byte in range(8 * word, 8 * word + 8):
        marked = as_lanes(filled >> 8 * (byte & 7))[0]
        errors = errors + marked * (<const lanes *> work.plain_error)[byte]
        variance = variance + marked * (<const lanes *> work.variance)[byte]
        counts[byte] = counts[byte] + marked
        counts[8 * words + byte] = counts[8 * words + byte] + as_lanes(known >> 8 * (byte & 7))[0]
    work.by_animal[2 * animal] += lane_sum(errors)
    work.by_animal[2 * animal + 1] += lane_sum(variance)
    return filled | known


cdef inline void count_call(double *tally, bint wrong, float error) noexcept nogil:
    tally[0], tally[1], tally[2] = tally[0] + 1, tally[1] + wrong, tally[2] + error


cdef inline int call_site(Work *work, int64_t animal, int site) noexcept nogil:
    """Fill a call, or score a known one. Returns the copies that contradict that, or else -1."""
    cdef float chances[3]
    cdef float first = work.alleles[site], second = work.alleles[64 * work.words + site], error
    cdef int best, known = copies_at(work, animal, site), used = bit(work.used, site)
    if work.haploid[animal]:
        chances[0], chances[1], chances[2] = 1 - first, -1, first
    else:
        chances[0], chances[2] = (1 - first) * (1 - second), first * second
        chances[1] = 1 - chances[0] - chances[2]
    best = chances[1] > chances[0]
    best += (chances[2] > chances[best]) * (2 - best)
    error = 1 - chances[best] + LEAST_ERROR
    if known < 0 or not used or work.haploid[animal] and known == 1:
        set_alleles(work, animal, site, best)
    if known < 0:
        error = calibrated(work, site, error)
        set_bit(work.doubtful + animal * work.words, site, error > work.most_error)
        if error <= work.most_error:
            work.by_animal[2 * animal] += error
            work.by_animal[2 * animal + 1] += work.variance[site]
            work.by_site[4 * site] += error
        return -1
    if work.haploid[animal] and known == 1:
        return -1
    count_call(work.by_bin + 3 * ((not used) * BINS + bin_of(error)), best != known, error)
    if not used:
        return -1
    count_call(work.by_site + 4 * site + 1, best != known, error)
    if (known == 1) & (best == 1) & (not order_holds(work, animal, site)):
        set_alleles(work, animal, site, 1)
    return best if best != known and chances[known] < work.settings.correct_below else -1


cdef inline void call_genotypes(Work *work, int64_t animal) noexcept nogil:
    """Call the wanted sites. A lone known call that the templates contradict is corrected in the
    haplotypes, so that the animal's relatives do not inherit the error."""
    cdef Contradiction last
    cdef uint64_t left, known
    cdef int word, site, copies, number, before = 0
    cdef bint is_apart
    last.number, last.site = -1 - ISOLATED, -1
    for word in range(work.words):
        left = work.wanted[word] & ~call_plain(work, animal, word)
        known = work.wanted[word] & work.called[word]
        while left:
            site, left = 64 * word + __builtin_ctzll(left), left & left - 1
            copies = call_site(work, animal, site)
            if copies >= 0:
                number = before + bits_below(known, site)
                is_apart = number - last.number > ISOLATED
                if is_apart and last.site >= 0:
                    set_alleles(work, animal, last.site, last.copies)
                last.number, last.site, last.copies = number, site if is_apart else -1, copies
        before += __builtin_popcountll(known)
    if last.site >= 0:
        set_alleles(work, animal, last.site, last.copies)
