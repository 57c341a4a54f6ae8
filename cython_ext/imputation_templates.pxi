# The templates of a gamete: its nearest genotyped ancestors, the gametes that the others and the
# animal itself passed on, and the library's longest matches, several of which share a state.

cdef enum:
    GENERATIONS = 3  # searched for genotyped ancestors
    SHORTEST_PART = 3  # blocks of a match that are worth a state which has no room for all
    MOST_VOTERS = 64  # of an animal's gametes that are looked at

cdef float SMALL_SHARE = 0.1  # of a gamete: if relatives leave the library no more, it has few states


cdef inline void add_state(Templates *side, int row, float weight, float rate) noexcept nogil:
    """A state with one haplotype throughout, or for row -1 an empty one."""
    cdef int state = side.count
    side.weight[state], side.rate[state] = weight, rate
    side.taken[state] = ~<uint64_t> 0 if row >= 0 else 0
    side.starts[state], side.source[0][state] = row >= 0, row
    side.count += 1


cdef inline int add_gametes(const Work *work, Templates *side, int64_t parent, int64_t but,
                            int most, float weight, float rate) noexcept nogil:
    """Some of those that a parent passed on to well-known animals, `but` for one. Returns their
    number."""
    cdef int64_t i, first = work.first_gamete[parent]
    cdef int count = 0
    for i in range(first, min(work.first_gamete[parent + 1], first + MOST_VOTERS)):
        if count == most:
            break
        if work.worth[work.gametes[i] // 2] >= WELL_IMPUTED and work.gametes[i] // 2 != but:
            add_state(side, work.gametes[i], weight, rate)
            count += 1
    return count


cdef float add_ancestors(const Work *work, Templates *side, int64_t animal, int64_t ancestor,
                         int generation) noexcept nogil:
    """An ancestor of the animal, or else the gametes that it gave to others and its own parents.
    Returns the share of the animal's gamete that is left for the library to explain."""
    cdef const Settings *settings = &work.settings
    cdef float share = 1.0 / (1 << (generation - 1)), left = 0
    cdef float rate = settings.parent_rate + generation - 1
    cdef int role, count = 0
    if ancestor < 0 or generation > GENERATIONS:
        return share
    if work.worth[ancestor] != UNUSABLE:
        for role in range(2):
            add_state(side, 2 * ancestor + role, share / 2, rate)
        return share * settings.beside_imputed
    if generation < GENERATIONS:
        count = add_gametes(work, side, ancestor, animal,
                            settings.sibs if generation == 1 else settings.uncles,
                            share * settings.sib_weight, rate + 1)
    if count == settings.sibs:  # so many cover both its haplotypes
        return share * settings.beside_sibs
    for role in range(2):
        left += add_ancestors(work, side, animal, work.parents[2 * ancestor + role], generation + 1)
    return left * max(1.0 / (1 << count), settings.beside_sibs)


cdef inline void fetch_ahead(const Work *work, int64_t row, int64_t site) noexcept nogil:
    """Bring into the cache what `lay_out` will soon copy."""
    __builtin_prefetch(work.haplotypes + row * work.words + (site >> 6))
    __builtin_prefetch(work.sure + row * work.words + (site >> 6))


cdef inline uint64_t place_match(const Work *work, Templates *side, int query, int pick,
                                 int start) noexcept nogil:
    """Give a match the first state that is free for all of it, or else for most of it.
    Returns the blocks that it took."""
    cdef int row = 2 * work.members[pick // 2] + pick % 2, first, last
    cdef int64_t state, best = 0
    cdef uint64_t extent = extent_of(work, query, pick, start), blocks, free = 0, wholly = 0
    for state in range(side.count):
        free |= (~side.taken[state] >> start & 1) << state
        wholly |= <uint64_t> (side.taken[state] & extent == 0) << state
    if not free:
        side.full |= <uint64_t> 1 << start
        return 0
    if wholly:
        state, blocks = __builtin_ctzll(wholly), extent
    else:
        while free:  # the length ranks them, and then the state
            state, free = __builtin_ctzll(free), free & free - 1
            blocks = run_around(extent & ~side.taken[state], start)
            best = max(best, __builtin_popcountll(blocks) * MOST_STATES + MOST_STATES - 1 - state)
        if best < SHORTEST_PART * MOST_STATES:
            return 0
        state = MOST_STATES - 1 - best % MOST_STATES
        blocks = run_around(extent & ~side.taken[state], start)
    first, last = __builtin_ctzll(blocks), 63 - __builtin_clzll(blocks)
    side.taken[state] |= blocks
    side.starts[state] |= blocks & -blocks
    side.source[first][state] = row
    fetch_ahead(work, row, work.bounds[first])
    fetch_ahead(work, row, work.bounds[last + 1])
    return blocks


cdef inline void place_matches(const Work *work, Templates *side, int relatives, int queries,
                               int ranks) noexcept nogil:
    """Rank by rank, the picks that no state has yet. The first states hold `relatives`."""
    cdef int noted[MOST_STATES * (MOST_BLOCKS + 1)]  # the entries of `placed` to clear afterwards
    cdef int count = 0, state, row, rank, query, start, pick
    cdef uint64_t blocks, open_blocks
    side.full = ~(~<uint64_t> 0 >> (64 - work.blocks))
    for state in range(relatives):
        row = side.source[0][state]
        if work.place[row // 2] >= 0:
            noted[count] = 2 * work.place[row // 2] + row % 2
            work.placed[noted[count]], count = ~<uint64_t> 0, count + 1
    for rank in range(ranks):
        for query in range(3):
            open_blocks = ~side.full if queries >> query & 1 else 0
            while open_blocks:
                start, open_blocks = __builtin_ctzll(open_blocks), open_blocks & open_blocks - 1
                pick = work.picks[query][start][rank]
                if pick < 0 or work.placed[pick] >> start & 1:
                    continue
                blocks = place_match(work, side, query, pick, start)
                if blocks:
                    work.placed[pick] |= blocks
                    noted[count], count = pick, count + 1
    for pick in range(count):
        work.placed[noted[pick]] = 0


cdef inline void copy_sites(uint64_t *target, const uint64_t *source, int64_t start,
                            int64_t stop) noexcept nogil:
    """Copy the bits from `start` on, to the end of the word that holds the last one."""
    cdef int64_t word = start >> 6
    cdef uint64_t earlier = (<uint64_t> 1 << (start & 63)) - 1
    target[word] = target[word] & earlier | source[word] & ~earlier
    for word in range(word + 1, (stop + 63) >> 6):
        target[word] = source[word]


cdef inline void copy_state(const Work *work, const Templates *side, int state,
                            uint64_t *rows) noexcept nogil:
    """The alleles of a state's matches and which are sure, each extended to meet the next."""
    cdef uint64_t starts = side.starts[state], before
    cdef int64_t row, words = work.words
    cdef int block = 0, end
    while starts:
        row, starts = side.source[__builtin_ctzll(starts)][state], starts & starts - 1
        end = work.blocks
        if starts:
            before = side.taken[state] & (starts & -starts) - 1
            end = (64 - __builtin_clzll(before) + __builtin_ctzll(starts)) // 2
        copy_sites(rows, work.haplotypes + row * words, work.bounds[block], work.bounds[end])
        copy_sites(rows + 8 * words, work.sure + row * words, work.bounds[block], work.bounds[end])
        block = end


cdef inline void lay_out(const Work *work, Templates *side) noexcept nogil:
    """Copy the states' bits, and turn them so that one byte has eight states at a site."""
    cdef int64_t words = work.words, word
    cdef int state, plane, level, span, pair
    cdef uint64_t *rows
    cdef uint64_t mask
    side.groups = (side.count + 7) // 8
    memset(side.bits, 0, side.groups * 16 * 8 * words)
    for state in range(side.count, 8 * side.groups):
        side.weight[state] = side.rate[state] = 0
    for state in range(side.count):
        copy_state(work, side, state, side.bits + (state // 8 * 16 + state % 8) * words)
    for plane in range(2 * side.groups):
        mask = 0x0F0F0F0F0F0F0F0FULL
        for level in range(3):
            span = 4 >> level
            for pair in range(4):
                rows = side.bits + (8 * plane + pair + (pair & -span)) * words
                for word in range(words):
                    swap_bits(rows + word, rows + span * words + word, span, mask)
            mask ^= mask << (span >> 1)


cdef inline const uint8_t *states_at(const Work *work, const Templates *side,
                                     int64_t site) noexcept nogil:
    """The first group's alleles. Which are sure, and further groups, follow a plane apart."""
    return <const uint8_t *> (side.bits + (site & 7) * work.words) + (site >> 3)


cdef inline const lanes *as_lanes(uint8_t states) noexcept nogil:
    return <const lanes *> &BIT_LANES[states][0]


cdef inline void leanings(const Work *work, const Templates *side, int groups, int64_t site,
                          lanes *lean) noexcept nogil:
    """For each state, how far its chance of showing the counted allele lies above a half."""
    cdef const uint8_t *states = states_at(work, side, site)
    cdef int64_t plane = 64 * work.words
    cdef float half = 0.5, if_unsure = 2 * work.settings.unsure_lean
    cdef float if_sure = 1 - 2 * work.error[site]
    cdef int group
    if_unsure *= if_sure
    for group in range(groups):
        lean[group] = (as_lanes(states[2 * group * plane])[0] - half) * (
            as_lanes(states[(2 * group + 1) * plane])[0] * (if_sure - if_unsure) + if_unsure)


cdef inline void add_matches(const Work *work, Templates *side, float share, int queries,
                             int ranks) noexcept nogil:
    """`queries` has a bit for each one whose picks are to be used. The longest come first."""
    cdef int first = side.count, filled = 0, state
    cdef int states = work.settings.states if share > SMALL_SHARE else work.settings.few_states
    states = min(<int> MOST_STATES, (states + first + 3) // 8 * 8)
    for state in range(first, states):
        add_state(side, -1, 0, work.settings.library_rate)
    place_matches(work, side, first, queries, ranks)
    for state in range(first, states):
        filled += side.taken[state] != 0
    side.count = min(states, first + max(1, filled))  # with no library, one state that fits all
    for state in range(first, side.count):
        side.weight[state] = share * work.settings.library_weight / (side.count - first)


cdef inline void choose_templates(Work *work, int64_t animal) noexcept nogil:
    """Both gametes' states. For phasing they share their matches, so that a switch can be undone."""
    cdef Templates *side
    cdef int64_t parent
    cdef float share[2]
    cdef int role, query, queries = 0, ranks = min(<int> MOST_RANKS, work.settings.states // 2)
    for role in range(2):
        side, parent = &work.sides[role], work.parents[2 * animal + role]
        side.count, side.from_parent = 0, parent >= 0 and work.worth[parent] == TYPED
        share[role] = add_ancestors(work, side, animal, parent, 1)
        if work.filling or not side.from_parent:
            add_gametes(work, side, animal, -1, work.settings.offspring,
                        work.settings.offspring_weight, work.settings.parent_rate)
        queries |= (not side.from_parent) << role
    if queries:
        if match_blocks(work, animal):
            if not work.filling:
                queries, ranks = queries | 1 << HOMOZYGOUS, ranks // 2
        elif not work.filling:
            queries = 1 << HOMOZYGOUS
        for query in range(3):
            if queries >> query & 1:
                pick_longest(work, animal, query, ranks)
    for role in range(2):
        side = &work.sides[role]
        if not side.from_parent:
            add_matches(work, side, share[role], 1 << role if work.filling else queries, ranks)
        lay_out(work, side)
