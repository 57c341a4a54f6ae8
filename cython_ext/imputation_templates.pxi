# The templates of a gamete: its nearest genotyped ancestors, the gametes that the animal passed
# on, and the library's longest matches, several of which share a state along the chromosome.

cdef enum:
    GENERATIONS = 3  # searched for genotyped ancestors
    MOST_VOTERS = 64  # of an animal's gametes that are looked at


cdef inline void add_state(const Work *work, Templates *side, int row, float weight,
                           float rate) noexcept nogil:
    """A state with one haplotype throughout, or for row -1 an empty one."""
    cdef int block, state = side.count
    side.weight[state], side.rate[state] = weight, rate
    side.taken[state] = ~<uint64_t> 0 if row >= 0 else 0
    for block in range(work.blocks):
        side.source[block][state] = row
    side.count += 1


cdef float add_ancestors(const Work *work, Templates *side, int64_t ancestor,
                         int generation) noexcept nogil:
    """Returns the share of the gamete that is left for the library to explain."""
    cdef float share = 1.0 / (1 << (generation - 1))
    cdef int role
    if ancestor < 0 or generation > GENERATIONS:
        return share
    if work.worth[ancestor] == UNUSABLE:
        return (add_ancestors(work, side, work.parents[2 * ancestor], generation + 1)
                + add_ancestors(work, side, work.parents[2 * ancestor + 1], generation + 1))
    for role in range(2):
        add_state(work, side, 2 * ancestor + role, share / 2,
                  work.settings.parent_rate + generation - 1)
    return share * work.settings.beside_imputed


cdef inline int add_gametes(const Work *work, Templates *side, int64_t parent, int64_t but,
                            int most, float weight, float rate) noexcept nogil:
    """Some of those that a parent passed on to typed animals, `but` for one. Returns how many."""
    cdef int64_t i, first = work.first_gamete[parent]
    cdef int count = 0
    for i in range(first, min(work.first_gamete[parent + 1], first + MOST_VOTERS)):
        if count == most:
            break
        if work.worth[work.gametes[i] // 2] == TYPED and work.gametes[i] // 2 != but:
            add_state(work, side, work.gametes[i], weight, rate)
            count += 1
    return count


cdef inline uint64_t place_match(const Work *work, Templates *side, int query, int pick,
                                 int start) noexcept nogil:
    """Give a match the first state that is free for all of it, or else for most of it.
    Returns the blocks that it took."""
    cdef int row = 2 * work.members[pick // 2] + pick % 2
    cdef int64_t word
    cdef int state, block, best = -1, longest = 2, length
    cdef uint64_t extent = extent_of(work, query, pick, start), part, blocks = 0, free = 0
    for state in range(side.count):
        free |= (~side.taken[state] >> start & 1) << state
    while free:
        state, free = __builtin_ctzll(free), free & free - 1
        part = run_around(extent & ~side.taken[state], start)
        length = __builtin_popcountll(part)
        if length > longest or part == extent:
            best, longest, blocks = state, length, part
        if part == extent:
            break
    if best >= 0:
        side.taken[best] |= blocks
    part = blocks
    while part:
        block, part = __builtin_ctzll(part), part & part - 1
        side.source[block][best] = row
        word = row * work.words + (work.bounds[block] >> 6)  # which `lay_out` will soon copy
        __builtin_prefetch(work.haplotypes + word)
        __builtin_prefetch(work.sure + word)
    return blocks


cdef inline void place_matches(const Work *work, Templates *side, int relatives, int queries,
                               int ranks) noexcept nogil:
    """Rank by rank, the picks that no state has yet. The first states hold `relatives`."""
    cdef int noted[MOST_STATES * (MOST_BLOCKS + 1)]  # the entries of `placed` to clear afterwards
    cdef int count = 0, state, row, rank, query, start, pick
    cdef uint64_t blocks, full = 0
    for state in range(relatives):
        row = side.source[0][state]
        if work.place[row // 2] >= 0:
            noted[count] = 2 * work.place[row // 2] + row % 2
            work.placed[noted[count]], count = ~<uint64_t> 0, count + 1
    for rank in range(ranks):
        for query in range(3):
            for start in range(work.blocks if queries >> query & 1 else 0):
                pick = work.picks[query][start][rank]
                if pick < 0 or (work.placed[pick] | full) >> start & 1:
                    continue
                blocks = place_match(work, side, query, pick, start)
                if blocks:
                    work.placed[pick] |= blocks
                    noted[count], count, full = pick, count + 1, ~<uint64_t> 0
                    for state in range(side.count):
                        full &= side.taken[state]
    for pick in range(count):
        work.placed[noted[pick]] = 0


cdef inline void close_gaps(const Work *work, Templates *side, int state) noexcept nogil:
    """Extend a state's matches until they meet."""
    cdef int block, gap, last = -1
    for block in range(work.blocks):
        if side.taken[state] >> block & 1:
            for gap in range(last + 1, block):
                side.source[gap][state] = side.source[
                    last if last >= 0 and gap - last < block - gap else block][state]
            last = block
    for gap in range(last + 1, work.blocks if last >= 0 else 0):
        side.source[gap][state] = side.source[last][state]


cdef inline void copy_sites(uint64_t *target, const uint64_t *source, int64_t start,
                            int64_t stop) noexcept nogil:
    """Copy the bits from `start` on, to the end of the word that holds the last one."""
    cdef int64_t word = start >> 6
    cdef uint64_t earlier = (<uint64_t> 1 << (start & 63)) - 1
    target[word] = target[word] & earlier | source[word] & ~earlier
    for word in range(word + 1, (stop + 63) >> 6):
        target[word] = source[word]


cdef inline void lay_out(const Work *work, Templates *side) noexcept nogil:
    """Copy the states' bits, and turn them so that one byte has eight states at a site."""
    cdef int64_t words = work.words, word
    cdef int state, block, start, row, plane, level, span, pair
    cdef uint64_t *rows
    cdef uint64_t mask
    side.groups = (side.count + 7) // 8
    memset(side.bits, 0, side.groups * 16 * 8 * words)
    for state in range(side.count, 8 * side.groups):
        side.weight[state] = side.rate[state] = 0
    for state in range(side.count):
        rows, start = side.bits + (state // 8 * 16 + state % 8) * words, 0
        for block in range(1, work.blocks + 1):
            row = side.source[start][state]
            if row >= 0 and (block == work.blocks or side.source[block][state] != row):
                copy_sites(rows, work.haplotypes + row * words, work.bounds[start],
                           work.bounds[block])
                copy_sites(rows + 8 * words, work.sure + row * words, work.bounds[start],
                           work.bounds[block])
                start = block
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
    cdef int states = min(<int> MOST_STATES, (work.settings.states + first + 3) // 8 * 8)
    for state in range(first, states):
        add_state(work, side, -1, 0, work.settings.library_rate)
    place_matches(work, side, first, queries, ranks)
    for state in range(first, states):
        close_gaps(work, side, state)
        filled += side.taken[state] != 0
    side.count = min(states, first + max(1, filled))  # with no library, one state that fits all
    for state in range(first, side.count):
        side.weight[state] = share * work.settings.library_weight / (side.count - first)


cdef inline void choose_templates(Work *work, int64_t animal) noexcept nogil:
    """Both gametes' states. For phasing they share their matches, so that a switch can be undone."""
    cdef Templates *side
    cdef int64_t parent
    cdef float share[2]
    cdef int role, sibs, query, queries = 0, ranks = min(<int> MOST_RANKS, work.settings.states // 2)
    for role in range(2):
        side, parent = &work.sides[role], work.parents[2 * animal + role]
        side.count, side.from_parent = 0, parent >= 0 and work.worth[parent] == TYPED
        share[role] = add_ancestors(work, side, parent, 1)
        if parent >= 0 and work.worth[parent] == UNUSABLE:
            sibs = add_gametes(work, side, parent, animal, work.settings.sibs,
                               work.settings.sib_weight, work.settings.parent_rate + 2)
            share[role] *= max(1.0 / (1 << sibs), 0.25)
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
