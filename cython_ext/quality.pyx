"""Kernels of quality control: the search for matching animals, and Hardy-Weinberg's exact test."""

from libc.math cimport exp, log
from libc.stdint cimport int64_t, uint64_t

cdef extern from "pairs.h" nogil:
    int64_t next_match_on(int path, const uint64_t *forbidden, const uint64_t *heads,
                          int64_t stride, bint by_one_word, const uint64_t *planes, int64_t words,
                          const int64_t *limits, int64_t start, int64_t stop, int64_t *total)
    int __builtin_popcountll(uint64_t)

cdef enum:
    TILE = 512  # animals whose heads stay in the cache while the queries pass by


cdef inline int64_t called_in_both(const uint64_t *a, const uint64_t *b,
                                   int64_t words) noexcept nogil:
    cdef int64_t word, count = 0
    for word in range(words):
        count += __builtin_popcountll((a[0] | a[1] | a[2]) & (b[0] | b[1] | b[2]))
        a += 3
        b += 3
    return count


def best_matches(const uint64_t[:, :, ::1] planes, const uint64_t[:, ::1] heads,
                 const int64_t[:, ::1] parents, const int64_t[::1] queries,
                 const uint64_t[:, :, ::1] forbidden, const int64_t[::1] stops,
                 const int64_t[::1] limits, int64_t least_compared, int64_t[:, ::1] matches,
                 double[:, ::1] rates, bint by_one_word, int path):
    """For each query, the animals before its stop that clash least with it, if within `limits`.

    Itself and its offspring in `parents` are passed over. `rates` starts infinite. A first
    look `by_one_word` changes only the time.
    """
    cdef int64_t words = planes.shape[1], tile, q, query, animal, stop, count, compared, k, worst
    with nogil:
        for tile in range((planes.shape[0] + TILE - 1) // TILE):
            for q in range(queries.shape[0]):
                query, animal, stop = queries[q], tile * TILE - 1, min(stops[q], (tile + 1) * TILE)
                while True:
                    animal = next_match_on(path, &forbidden[q, 0, 0], &heads[0, 0], heads.shape[1],
                                           by_one_word, &planes[0, 0, 0], words, &limits[0],
                                           animal + 1, stop, &count)
                    if animal >= stop:
                        break
                    if query == animal or query == parents[animal, 0] or query == parents[animal, 1]:
                        continue
                    compared = called_in_both(&planes[query, 0, 0], &planes[animal, 0, 0], words)
                    worst = 0
                    for k in range(rates.shape[1]):
                        worst = k if rates[q, k] > rates[q, worst] else worst
                    if compared >= least_compared and <double> count / compared < rates[q, worst]:
                        matches[q, worst], rates[q, worst] = animal, <double> count / compared


cdef inline double tail(double het, double rare, double common, int step, double start,
                        double observed) noexcept nogil:
    """Sum the probabilities up to `observed`, from a count of heterozygotes in one direction."""
    cdef double total = 0, probability = start
    while (rare >= 1 if step > 0 else het >= 2) and probability > 1e-17 * observed + 1e-305:
        if step > 0:
            probability *= 4 * rare * common / ((het + 2) * (het + 1))
        else:
            probability *= het * (het - 1) / (4 * (rare + 1) * (common + 1))
        het, rare, common = het + 2 * step, rare - step, common - step
        if probability <= observed:
            total += probability
    return total


def hardy_weinberg(const int64_t[:, ::1] counts, const double[::1] log_factorials, double[::1] p):
    """The exact test, from counts of the codes (two copies, missing, one, none)."""
    cdef int64_t snp, n, het, minor, mode, rare
    cdef double constant, observed, at_mode
    with nogil:
        for snp in range(counts.shape[0]):
            het, rare = counts[snp, 2], min(counts[snp, 0], counts[snp, 3])
            n, minor = counts[snp, 0] + het + counts[snp, 3], 2 * rare + het
            mode = minor * (2 * n - minor) // max(1, 2 * n)
            mode += (minor - mode) & 1
            constant = (log_factorials[n] + log_factorials[minor] + log_factorials[2 * n - minor]
                        - log_factorials[2 * n])
            # A little more, so that a table that is as likely as the observed one counts.
            observed = (1 + 1e-7) * exp(constant + log_weight(n, minor, het, &log_factorials[0]))
            at_mode = exp(constant + log_weight(n, minor, mode, &log_factorials[0]))
            rare = (minor - mode) // 2
            p[snp] = min(1.0, at_mode * (at_mode <= observed)
                         + tail(mode, rare, n - mode - rare, 1, at_mode, observed)
                         + tail(mode, rare, n - mode - rare, -1, at_mode, observed))


cdef inline double log_weight(int64_t n, int64_t minor, int64_t het,
                              const double *log_factorials) noexcept nogil:
    cdef int64_t rare = (minor - het) // 2
    return het * log(2) - log_factorials[het] - log_factorials[rare] - log_factorials[n - het - rare]
