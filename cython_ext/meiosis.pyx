"""Gene dropping on haplotypes held at one bit a locus: animals by two by words."""

from libc.math cimport log, log1p
from libc.stdint cimport int64_t, uint8_t, uint64_t


cdef inline uint64_t mix(uint64_t x) noexcept nogil:
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ x >> 27) * 0x94D049BB133111EBULL
    return x ^ x >> 31


cdef inline double exponential(uint64_t *state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    return -log((<int64_t> (mix(state[0]) >> 11) + 1) / 9007199254740992.0)


cdef inline int64_t first_from(
    const double *morgans, int64_t low, int64_t high, double place
) noexcept nogil:
    """The first locus of low..high at or after `place`."""
    cdef int64_t half, count = high - low
    if place <= morgans[low]:
        return low
    if place > morgans[high - 1]:
        return high
    while count > 1:
        half = count >> 1
        low += half if morgans[low + half] < place else 0
        count -= half
    return low + 1


cdef inline void copy_loci(
    const uint64_t *source, uint64_t *out, int64_t start, int64_t stop
) noexcept nogil:
    """Loci past `stop` in the last word are copied too; the next segment overwrites them."""
    cdef int64_t word = start >> 6
    cdef uint64_t earlier = (1ULL << (start & 63)) - 1
    out[word] = out[word] & earlier | source[word] & ~earlier
    for word in range(word + 1, (stop + 63) >> 6):
        out[word] = source[word]


def breed(
    uint64_t[:, :, ::1] haplotypes,
    int64_t first,
    const int64_t[:, ::1] parents,
    const int64_t[::1] keys,
    const double[::1] morgans,
    const int64_t[::1] bounds,
    uint64_t first_chromosome,
    uint64_t seed,
):
    """Fill the rows from `first` with a gamete of each of their parents' rows.

    Crossovers depend on the seed, the animal's key and the chromosome alone, so any set of loci
    can be dropped at any time through the same meioses.
    """
    cdef int64_t animal, side, chromosome, start, stop, end
    cdef uint64_t state, meiosis, strand
    cdef double place
    with nogil:
        for animal in range(parents.shape[0]):
            for side in range(2):
                meiosis = mix(seed + mix(2 * keys[animal] + side + 1))
                for chromosome in range(bounds.shape[0] - 1):
                    state = mix(meiosis + first_chromosome + chromosome)
                    strand, place = state >> 63, 0
                    start, end = bounds[chromosome], bounds[chromosome + 1]
                    while start < end:
                        place += exponential(&state)
                        stop = first_from(&morgans[0], start, end, place)
                        if stop > start:
                            copy_loci(
                                &haplotypes[parents[animal, side], strand, 0],
                                &haplotypes[first + animal, side, 0],
                                start,
                                stop,
                            )
                        start, strand = stop, strand ^ 1


cdef inline void swap_blocks(uint64_t *bits, int width, uint64_t mask) noexcept nogil:
    cdef int pair, row
    cdef uint64_t differ
    for pair in range(32 // width):
        for row in range(2 * width * pair, 2 * width * pair + width):
            differ = (bits[row] >> width ^ bits[row + width]) & mask
            bits[row] ^= differ << width
            bits[row + width] ^= differ


def pack(const uint64_t[:, :, ::1] haplotypes, const int64_t[::1] animals, uint8_t[:, ::1] packed):
    """PLINK's codes for `animals`, a row for each locus, by transposing 64 by 64 bits."""
    cdef int64_t group, word, slot, locus, row
    cdef uint64_t bits[64]
    with nogil:
        for group in range(packed.shape[1] // 8):
            for word in range((packed.shape[0] + 63) // 64):
                for slot in range(32):
                    bits[2 * slot], bits[2 * slot + 1] = ~0ULL, 0
                    if 32 * group + slot < animals.shape[0]:
                        row = animals[32 * group + slot]
                        bits[2 * slot] = ~(haplotypes[row, 0, word] | haplotypes[row, 1, word])
                        bits[2 * slot + 1] = ~(haplotypes[row, 0, word] & haplotypes[row, 1, word])
                swap_blocks(bits, 32, 0x00000000FFFFFFFFULL)
                swap_blocks(bits, 16, 0x0000FFFF0000FFFFULL)
                swap_blocks(bits, 8, 0x00FF00FF00FF00FFULL)
                swap_blocks(bits, 4, 0x0F0F0F0F0F0F0F0FULL)
                swap_blocks(bits, 2, 0x3333333333333333ULL)
                swap_blocks(bits, 1, 0x5555555555555555ULL)
                for locus in range(min(64, packed.shape[0] - 64 * word)):
                    (<uint64_t *> &packed[64 * word + locus, 0])[group] = bits[locus]


def lose_calls(uint8_t[:, ::1] packed, double rate, uint64_t seed):
    """Set each call missing with probability `rate`."""
    cdef int64_t call, calls = 4 * packed.shape[0] * packed.shape[1]
    cdef uint8_t *codes = &packed[0, 0]
    cdef double mean_gap = -1 / log1p(-rate), place = -1
    with nogil:
        while True:
            place += 1 + exponential(&seed) * mean_gap
            if place >= calls:
                break
            place = call = <int64_t> place
            codes[call >> 2] = codes[call >> 2] & ~(3 << 2 * (call & 3)) | 1 << 2 * (call & 3)
