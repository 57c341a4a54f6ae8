"""Phasing and imputation of one chromosome: each gamete is a mosaic of a few templates.

Arrays have a bit for each site. `calls` holds the low and the high bits of an animal's PLINK
codes, `haplotypes` its paternal and maternal alleles, and `sure` marks the alleles to rely on.
A haplotype's row is twice its animal, plus 1 for the maternal one.
"""

cimport cython
from libc.stdint cimport int8_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

cdef extern from "lanes.h" nogil:
    ctypedef float lanes
    ctypedef uint64_t four_words
    bint any_bit(four_words x)
    uint64_t word_of(four_words x, int i)
    lanes in_each_lane(float x)
    lanes lane_ratios(lanes x, lanes y)
    float lane_sum(lanes x)
    lanes eight_sums(const lanes *x)
    uint64_t lanes_above(lanes x, float limit)
    void update_on(int path, void *work, int64_t animal)
    void __builtin_prefetch(const void *)
    int __builtin_ctzll(uint64_t)
    int __builtin_clzll(uint64_t)
    int __builtin_popcountll(uint64_t)

cpdef enum:
    MOST_BLOCKS = 64  # stretches of the chromosome in which matches are sought
    MOST_TELLING = 32  # SNPs of a block that serve that search
    BINS = 8  # of the model's own probability of error
    # What a relative's haplotypes are worth at the sites in hand.
    UNUSABLE = 0
    IMPUTED = 1
    WELL_IMPUTED = 2  # from many more SNPs than the animal in hand has, or by an earlier run
    TYPED = 3

cdef enum:
    MOST_STATES = 64
    MOST_GROUPS = 8  # of eight states
    MOST_RANKS = 32

cdef struct Settings:  # see methods/imputation/settings.py
    int states
    int few_states
    int offspring
    int sibs
    int uncles
    float sib_weight
    float negligible
    int step_calls
    float step_morgans
    float parent_rate
    float library_rate
    float library_weight
    float offspring_weight
    float beside_imputed
    float beside_sibs
    float unsure_lean
    float unsure_weight
    float sure_from
    float correct_below

cdef struct Templates:  # the states of one gamete
    int count
    int groups
    bint from_parent  # nothing but a typed parent is needed
    float weight[MOST_STATES]  # the chance that a jump ends here
    float rate[MOST_STATES]  # jumps from here in a Morgan
    uint64_t taken[MOST_STATES]  # the blocks in which the state has a haplotype
    uint64_t starts[MOST_STATES]  # those in which another one starts
    int source[MOST_BLOCKS][MOST_STATES]  # the row of the one that starts here
    uint64_t full  # blocks that are known to have no free state
    uint64_t *bits  # groups by (alleles, sure) by 8 by words: see `lay_out`

cdef struct Work:
    Settings settings
    bint filling
    uint64_t seed
    # The chromosome.
    int64_t words
    const uint64_t *calls
    uint64_t *haplotypes
    uint64_t *sure
    const float *morgans
    const float *error
    const int64_t *parents
    const int64_t *first_gamete
    const int64_t *gametes
    const uint8_t *haploid
    # The panel.
    const int8_t *worth
    const uint64_t *used
    const uint64_t *telling
    const int64_t *bounds
    int blocks
    # The library.
    const uint64_t *carriers
    const int64_t *members
    const int64_t *place
    int64_t library_size
    int64_t library_words
    uint64_t *matching
    uint64_t *everyone  # but the animal in hand
    int picks[3][MOST_BLOCKS][MOST_RANKS]
    uint64_t *placed  # for each haplotype, the blocks in which the gamete in hand has it as a state
    # The animal in hand.
    Templates sides[2]
    int *typed
    int8_t *copies  # at each of those
    int n_typed
    uint64_t *called  # the same sites, as bits
    int *typed_before  # each word
    int *step_of  # each typed site
    int *step_end
    int steps
    uint8_t *has_order  # a step with a heterozygote
    uint8_t *swapped
    float *distance  # from the step before
    float *confidence
    float *alleles  # for each gamete, the chance of the counted allele at each site
    uint64_t *likely  # for each eight sites, the states that are not negligible
    uint64_t *agreed  # for each gamete, the sites at which those agree, and then their alleles
    lanes *by_step
    lanes *forward
    # What filling reads and counts.
    const uint64_t *wanted
    const float *excess
    float *variance
    const float *calibration
    float most_error
    uint64_t *doubtful
    double *by_animal
    double *by_site
    double *by_bin
    uint64_t *trusted  # the sites at which a call that the templates agree on is not doubtful
    float *plain_error  # of such a call
    float *plain_calls  # their number at each site: the filled ones, and then the known ones

cdef float BIT_LANES[256][8]
for _byte in range(256):
    for _lane in range(8):
        BIT_LANES[_byte][_lane] = _byte >> _lane & 1


cdef inline int bit(const uint64_t *row, int64_t site) noexcept nogil:
    return row[site >> 6] >> (site & 63) & 1


cdef inline void set_bit(uint64_t *row, int64_t site, uint64_t value) noexcept nogil:
    row[site >> 6] = row[site >> 6] & ~(<uint64_t> 1 << (site & 63)) | value << (site & 63)


cdef inline int bits_below(uint64_t word, int64_t site) noexcept nogil:
    """How many bits of the site's word are set before it."""
    return __builtin_popcountll(word & (<uint64_t> 1 << (site & 63)) - 1)


cdef inline int copies_at(const Work *work, int64_t animal, int64_t site) noexcept nogil:
    """The animal's call, or -1."""
    cdef const uint64_t *low = work.calls + 2 * animal * work.words
    return (0b01100011 >> 2 * (bit(low, site) + 2 * bit(low + work.words, site)) & 3) - 1


cdef inline void swap_bits(uint64_t *first, uint64_t *second, int span,
                           uint64_t mask) noexcept nogil:
    cdef uint64_t differing = (first[0] >> span ^ second[0]) & mask
    second[0] ^= differing
    first[0] ^= differing << span


include "imputation_library.pxi"
include "imputation_templates.pxi"
include "imputation_phase.pxi"
include "imputation_calls.pxi"
include "imputation_fill.pxi"


cdef inline void list_typed(Work *work, int64_t animal) noexcept nogil:
    """The sites at which the animal's calls are used. One copy cannot be heterozygous."""
    cdef const uint64_t *low = work.calls + 2 * animal * work.words
    cdef const uint64_t *high = low + work.words
    cdef uint64_t called
    cdef int word, place, count = 0
    for word in range(work.words):
        called = ~(low[word] ^ high[word]) if work.haploid[animal] else ~low[word] | high[word]
        called &= work.used[word]
        work.called[word], work.typed_before[word] = called, count
        while called:
            place = __builtin_ctzll(called)
            work.typed[count] = 64 * word + place
            work.copies[count] = 2 - (low[word] >> place & 1) - (high[word] >> place & 1)
            count += 1
            called &= called - 1
    work.n_typed = count


cdef void update_animal "update_animal"(void *pointer, int64_t animal) noexcept nogil:
    cdef Work *work = <Work *> pointer
    list_typed(work, animal)
    if work.filling:
        fill_animal(work, animal)
    elif not work.haploid[animal]:
        phase_animal(work, animal)


@cython.final
cdef class Chromosome:
    """The haplotypes of a herd, which `phase` and `fill` improve in place, animal by animal.

    `parents` also has rows for ancestors without genotypes, after the others. Any animal's
    offspring have the rows `gametes[first_gamete[animal]:first_gamete[animal + 1]]` from it.
    """

    cdef Work work
    cdef int path
    cdef dict held  # the arrays that `work` points into

    def __init__(self, const uint64_t[:, :, ::1] calls, uint64_t[:, :, ::1] haplotypes,
                 uint64_t[:, :, ::1] sure, const float[::1] morgans, const float[::1] error,
                 const int64_t[:, ::1] parents, const int64_t[::1] first_gamete,
                 const int64_t[::1] gametes, const uint8_t[::1] haploid, int path):
        cdef Work *work = &self.work
        cdef int64_t sites = 64 * calls.shape[2]
        self.held = {"herd": (calls, haplotypes, sure, morgans, error, parents, first_gamete,
                              gametes, haploid)}
        self.path, work.words = path, calls.shape[2]
        work.calls, work.haplotypes = &calls[0, 0, 0], &haplotypes[0, 0, 0]
        work.sure, work.morgans, work.error = &sure[0, 0, 0], &morgans[0], &error[0]
        work.parents, work.haploid = &parents[0, 0], &haploid[0]
        work.first_gamete, work.gametes = &first_gamete[0], &gametes[0]
        work.sides[0].bits = <uint64_t *> self.room("paternal", 2 * MOST_GROUPS * sites)
        work.sides[1].bits = <uint64_t *> self.room("maternal", 2 * MOST_GROUPS * sites)
        work.typed = <int *> self.room("typed", 4 * sites)
        work.called = <uint64_t *> self.room("called", sites // 8)
        work.typed_before = <int *> self.room("typed before", sites // 16)
        work.step_of = <int *> self.room("step of", 4 * sites + 4)
        work.likely = <uint64_t *> self.room("likely", sites)
        work.agreed = <uint64_t *> self.room("agreed", sites // 2)
        work.trusted = <uint64_t *> self.room("trusted", sites // 8)
        work.variance = <float *> self.room("variance", 4 * sites)
        work.plain_error = <float *> self.room("plain error", 4 * sites)
        work.plain_calls = <float *> self.room("plain calls", 8 * sites)
        work.copies = <int8_t *> self.room("copies", sites)
        work.has_order = <uint8_t *> self.room("has order", sites)
        work.swapped = <uint8_t *> self.room("swapped", sites)
        work.distance = <float *> self.room("distance", 4 * sites)
        work.step_end = <int *> self.room("steps", 4 * sites)
        work.confidence = <float *> self.room("confidence", 4 * sites)
        work.alleles = <float *> self.room("alleles", 8 * sites)
        work.by_step = <lanes *> self.room("by step", 16 * MOST_STATES * sites)
        # Only the part that an animal's steps and states need is ever touched.
        work.forward = <lanes *> self.room("forward", 4 * MOST_STATES ** 2 * min(sites, MOST_STEPS)
                                           + 4 * MOST_STATES * sites)

    cdef void *room(self, name, int64_t size) except NULL:
        cdef uint8_t[::1] memory = np.zeros(size + 64, np.uint8)
        self.held[name] = memory
        return &memory[-<int64_t> &memory[0] & 63]

    def set_panel(self, const int8_t[::1] worth, const uint64_t[::1] used,
                  const uint64_t[::1] telling, const int64_t[::1] bounds):
        """Each relative's `worth`, the sites whose calls are `used`, those that serve the search
        for matches, and the site at which each of its blocks starts and the last one ends."""
        self.held["panel"] = worth, used, telling, bounds
        self.work.worth, self.work.used, self.work.telling = &worth[0], &used[0], &telling[0]
        self.work.bounds, self.work.blocks = &bounds[0], bounds.shape[0] - 1

    def set_library(self, const uint64_t[:, :, ::1] carriers, const int64_t[::1] members,
                    const int64_t[::1] place):
        """`carriers[allele, site]` has a bit for each haplotype of the `members` that may carry
        that allele. `place` is each animal's position among them, or -1."""
        cdef Work *work = &self.work
        self.held["library"] = carriers, members, place
        work.carriers, work.place = &carriers[0, 0, 0], &place[0]
        work.members = &members[0] if members.shape[0] else NULL
        work.library_size, work.library_words = 2 * members.shape[0], carriers.shape[2]
        work.matching = <uint64_t *> self.room("matching", 24 * MOST_BLOCKS * (work.library_words + 8))
        work.everyone = <uint64_t *> self.room("everyone", 8 * work.library_words)
        work.placed = <uint64_t *> self.room("placed", 8 * work.library_size)

    cdef update(self, const int64_t[::1] animals):
        cdef int64_t i
        with nogil:
            for i in range(animals.shape[0]):
                update_on(self.path, &self.work, animals[i])

    def phase(self, const int64_t[::1] animals, Settings settings, uint64_t seed):
        """Share each animal's heterozygous calls between its two haplotypes."""
        self.work.settings, self.work.seed, self.work.filling = settings, seed, False
        self.update(animals)

    def fill(self, const int64_t[::1] animals, Settings settings, uint64_t seed,
             const uint64_t[::1] wanted, const float[::1] excess, const float[::1] variance,
             const float[::1] calibration, float most_error, uint64_t[:, ::1] doubtful,
             double[:, ::1] by_animal, double[:, ::1] by_site, double[:, :, ::1] by_bin):
        """Impute the `wanted` sites, and predict each known call among them as if it were missing.

        A call's chance of error is the model's, times its bin's `calibration`, with its site's
        `excess`. Above `most_error` it is marked `doubtful`. The others add their chance and their
        site's `variance` to `by_animal`, and their chance to `by_site[:, 0]`. Known calls add their
        number, errors and modelled errors to `by_site[:, 1:]` and `by_bin[0]`; those that are not
        `used` to `by_bin[1]`.
        """
        cdef Work *work = &self.work
        work.settings, work.seed, work.filling = settings, seed, True
        work.wanted, work.excess = &wanted[0], &excess[0]
        memcpy(work.variance, &variance[0], 4 * variance.shape[0])  # to be read in whole lanes
        work.calibration, work.most_error = &calibration[0], most_error
        work.doubtful, work.by_animal = &doubtful[0, 0], &by_animal[0, 0]
        work.by_site, work.by_bin = &by_site[0, 0], &by_bin[0, 0, 0]
        open_plain_calls(work, variance.shape[0])
        self.update(animals)
        tally_plain_calls(work, variance.shape[0])


def transpose(const uint64_t[:, :] bits, uint64_t[:, :] out):
    """Bit j of row i becomes bit i of row j of `out`, as far as that has rows and words."""
    cdef uint64_t tile[64]
    cdef uint64_t mask
    cdef int64_t down, across, row, pair
    cdef int span
    with nogil:
        for down in range(out.shape[1]):
            for across in range(min(bits.shape[1], (out.shape[0] + 63) // 64)):
                for row in range(64):
                    tile[row] = 0
                for row in range(min(64, bits.shape[0] - 64 * down)):
                    tile[row] = bits[64 * down + row, across]
                span, mask = 32, <uint64_t> 0xFFFFFFFFU
                while span:
                    for pair in range(32):
                        row = pair + (pair & -span)
                        swap_bits(&tile[row], &tile[row + span], span, mask)
                    span >>= 1
                    mask ^= mask << span
                for row in range(min(64, out.shape[0] - 64 * across)):
                    out[64 * across + row, down] = tile[row]
