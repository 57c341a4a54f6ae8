# The search for long matches. A set of the library's haplotypes is a row of bits, so that one
# vector instruction compares 256 of them at a site.

cdef enum:
    HOMOZYGOUS = 2  # the query that needs no phase; 0 and 1 are the animal's two haplotypes

cdef struct Runs:  # some haplotypes of one word of a set, whose matches end in the same block
    int64_t word
    uint64_t bits


cdef inline uint64_t *matching_in(const Work *work, int query, int block) noexcept nogil:
    # Rows that lay a power of two apart would evict each other from the cache.
    return work.matching + (query * MOST_BLOCKS + block) * (work.library_words + 8)


cdef inline void keep_carriers(const Work *work, const uint64_t *among, const int64_t *rows,
                               int count, uint64_t *kept) noexcept nogil:
    """Those `among` that are in all these rows of `carriers`."""
    cdef const four_words *carriers
    cdef four_words first, second
    cdef int64_t word, words = work.library_words
    cdef int i
    for word in range(0, words, 8):
        first, second = (<const four_words *> (among + word))[0], (<const four_words *> (among + word))[1]
        for i in range(count):
            carriers = <const four_words *> (work.carriers + rows[i] * words + word)
            first, second = first & carriers[0], second & carriers[1]
        (<four_words *> (kept + word))[0], (<four_words *> (kept + word))[1] = first, second


cdef inline bint match_blocks(Work *work, int64_t animal) noexcept nogil:
    """The haplotypes that fit each query in each block. Returns whether any phase was known."""
    cdef int64_t words = work.library_words, place = work.place[animal]
    cdef const uint64_t *own = work.haplotypes + 2 * animal * work.words
    cdef const uint64_t *sure = work.sure + 2 * animal * work.words
    cdef uint64_t *everyone = work.everyone
    cdef const uint64_t *low = work.calls + 2 * animal * work.words
    cdef const uint64_t *high = low + work.words
    cdef int64_t rows[3][MOST_TELLING]
    cdef int64_t site, word, sites = 64 * work.words
    cdef uint64_t homozygous, telling
    cdef int block, role, i, n_homozygous, n_phased, is_homozygous
    cdef bint phased = False
    memset(everyone, 0, 8 * words)
    memset(everyone, 255, work.library_size // 64 * 8)
    for i in range(work.library_size // 64 * 64, work.library_size):
        set_bit(everyone, i, 1)
    if place >= 0:
        set_bit(everyone, 2 * place, 0)
        set_bit(everyone, 2 * place + 1, 0)
    for block in range(work.blocks):
        n_homozygous = n_phased = 0
        for word in range(work.bounds[block] >> 6, (work.bounds[block + 1] + 63) >> 6):
            homozygous = ~(low[word] ^ high[word])
            telling = 0 if work.haploid[animal] else high[word] & sure[word]
            telling = (telling | homozygous) & work.telling[word] & work.used[word]
            if word == work.bounds[block] >> 6:
                telling &= ~<uint64_t> 0 << (work.bounds[block] & 63)
            if word == work.bounds[block + 1] >> 6:
                telling &= ~(~<uint64_t> 0 << (work.bounds[block + 1] & 63))
            while telling and n_homozygous + n_phased < MOST_TELLING:
                site = 64 * word + __builtin_ctzll(telling)
                telling &= telling - 1
                is_homozygous = homozygous >> (site & 63) & 1
                rows[HOMOZYGOUS][n_homozygous] = (1 - bit(low, site)) * sites + site
                for role in range(2):
                    rows[role][n_phased] = bit(own + role * work.words, site) * sites + site
                n_homozygous, n_phased = n_homozygous + is_homozygous, n_phased + 1 - is_homozygous
        phased |= n_phased > 0
        keep_carriers(work, everyone, rows[<int> HOMOZYGOUS], n_homozygous,
                      matching_in(work, HOMOZYGOUS, block))
        for role in range(2):
            if not work.sides[role].from_parent:
                keep_carriers(work, matching_in(work, HOMOZYGOUS, block), rows[role], n_phased,
                              matching_in(work, role, block))
    return phased


cdef inline int add_runs(const Work *work, int query, int start, int end, int64_t first_word,
                         Runs *runs) noexcept nogil:
    """Among 256 haplotypes, those that match from block `start` and fail at block `end`.
    Returns the number of `runs` written."""
    cdef four_words left = (<const four_words *> (work.everyone + first_word))[0]
    cdef int block, word, count = 0
    if end < work.blocks:
        left = left ^ (<const four_words *> (matching_in(work, query, end) + first_word))[0]
    for block in range(start, end):
        left = left & (<const four_words *> (matching_in(work, query, block) + first_word))[0]
    if any_bit(left):
        for word in range(4):
            runs[count].word, runs[count].bits = first_word + word, word_of(left, word)
            count += runs[count].bits != 0
    return count


cdef inline void pick_longest(Work *work, int64_t animal, int query, int ranks) noexcept nogil:
    """From each block on, the haplotypes that match for longest; -1 where there are too few.

    Going backward, the longest matches stay so until they fail. Only then are shorter ones sought,
    so that each end is searched once.
    """
    cdef int64_t vectors = work.library_words // 4, searched = 0, vector
    cdef uint64_t mixed = (work.seed + <uint64_t> animal) * 0x9E3779B97F4A7C15ULL
    cdef int64_t offset = (mixed >> 32) % vectors  # so that ties fall differently for each animal
    cdef Runs runs[MOST_RANKS + 4]  # the longest first
    cdef const uint64_t *matching
    cdef uint64_t bits
    cdef int start, i, kept, found, added, count = 0, end = work.blocks
    for start in range(work.blocks - 1, -1, -1):
        matching, kept, found = matching_in(work, query, start), 0, 0
        for i in range(count):
            bits = runs[i].bits & matching[runs[i].word]
            runs[kept].word, runs[kept].bits = runs[i].word, bits
            kept, found = kept + (bits != 0), found + __builtin_popcountll(bits)
        count = kept
        while found < ranks and end >= start:
            vector = searched + offset - (vectors if searched + offset >= vectors else 0)
            added = add_runs(work, query, start, end, 4 * vector, runs + count)
            for i in range(count, count + added):
                found += __builtin_popcountll(runs[i].bits)
            count, searched = count + added, searched + 1
            if searched == vectors:
                end, searched = end - 1, 0
        found = 0
        for i in range(count):
            bits = runs[i].bits
            while bits and found < ranks:
                work.picks[query][start][found] = 64 * runs[i].word + __builtin_ctzll(bits)
                found += 1
                bits &= bits - 1
        for i in range(found, ranks):
            work.picks[query][start][i] = -1


cdef inline uint64_t run_around(uint64_t blocks, int start) noexcept nogil:
    """The unbroken run of set bits that holds bit `start`, which must be set."""
    cdef uint64_t here = <uint64_t> 1 << start
    cdef uint64_t gaps_below = ~blocks & (here - 1)
    if gaps_below:
        blocks &= ~<uint64_t> 0 << (63 - __builtin_clzll(gaps_below))
    return blocks & ~(blocks + (blocks & -blocks))


cdef inline uint64_t extent_of(const Work *work, int query, int pick, int start) noexcept nogil:
    """The blocks of a match, across single ones that an error may have spoiled, and one more at
    each end, in which it ends."""
    cdef uint64_t matched = <uint64_t> 1 << start
    cdef int block
    for block in range(work.blocks):
        matched |= <uint64_t> bit(matching_in(work, query, block), pick) << block
    matched |= matched << 1 & matched << 2 & matched >> 1 & matched >> 2
    matched = run_around(matched, start)
    return (matched | matched << 1 | matched >> 1) & ~<uint64_t> 0 >> (64 - work.blocks)
