# Phasing by a diploid Li and Stephens model. Its states are pairs of templates: a table with a row
# for each state of one gamete, and the other's states in the lanes.

cdef enum:
    MOST_STEPS = 4096  # a denser chromosome is phased in overlapping windows
    OVERLAP = 256

cdef float LEAST_FIT = 1e-5  # of a state to a step's calls, however many it contradicts


cdef inline void divide_into_steps(Work *work, int64_t animal) noexcept nogil:
    """Group the typed sites into steps, within which the model has no jump.

    For phasing, a heterozygote of unsure order shares its step with no other one.
    """
    cdef const uint64_t *sure = work.sure + 2 * animal * work.words
    cdef float fastest = max(work.settings.library_rate, work.settings.parent_rate + GENERATIONS)
    cdef float distance, start, before = 0, fine = 1e8
    cdef int64_t here, opened = 0, span = <int64_t> (work.settings.step_morgans * fine)
    cdef int i, step, first = 0, steps = 0, heterozygous, unsure, ends, held = 0, held_unsure = 0
    if work.n_typed:
        opened = <int64_t> (work.morgans[work.typed[0]] * fine)
    for i in range(work.n_typed):  # without branches, which would be mispredicted
        heterozygous = (work.copies[i] == 1) & (not work.filling)
        unsure = heterozygous & ~bit(sure, work.typed[i])
        here = <int64_t> (work.morgans[work.typed[i]] * fine)
        ends = ((i - first == work.settings.step_calls) | unsure & held | heterozygous & held_unsure
                | (here - opened > span))
        work.step_end[steps] = i
        steps, first = steps + ends, first + (i - first & -ends)
        work.step_of[i], opened = steps, opened + (here - opened & -ends)
        held, held_unsure = held & ~ends | heterozygous, held_unsure & ~ends | unsure
        work.has_order[steps] = held
    work.step_end[steps], work.step_of[work.n_typed] = work.n_typed, steps
    work.steps = steps + (work.n_typed > 0)
    for step in range(work.steps):
        start = work.morgans[work.typed[(first_of(work, step) + work.step_end[step]) // 2
                                        - (work.step_end[step] - first_of(work, step) == 2)]]
        distance, before = start - before + <float> 1e-4, start
        work.distance[step] = distance / (1 + distance * fastest)  # so that no chance exceeds 1


cdef inline int first_of(const Work *work, int step) noexcept nogil:
    return work.step_end[step - 1] if step else 0


cdef inline void describe_steps(const Work *work, int64_t animal, int role, int groups,
                                lanes *described) noexcept nogil:
    """For each step the states' fit to the gamete as it is, and then to the other one."""
    cdef const uint64_t *paternal = work.haplotypes + 2 * animal * work.words
    cdef lanes lean[MOST_GROUPS]
    cdef lanes kept[MOST_GROUPS]
    cdef lanes swapped[MOST_GROUPS]
    cdef int step, i, group, order
    cdef float half = 0.5, own, other
    for step in range(work.steps):
        for group in range(groups):
            kept[group], swapped[group] = in_each_lane(1), in_each_lane(1)
        for i in range(first_of(work, step), work.step_end[step]):
            leanings(work, &work.sides[role], groups, work.typed[i], lean)
            order = (work.copies[i] & 1) * (2 * (bit(paternal, work.typed[i]) ^ role) - 1)
            own, other = work.copies[i] - 1 + order, work.copies[i] - 1 - order
            for group in range(groups):
                kept[group] = kept[group] * (lean[group] * own + half)
                swapped[group] = swapped[group] * (lean[group] * other + half)
        for group in range(groups):
            described[2 * groups * step + group] = kept[group] + LEAST_FIT
            described[2 * groups * step + groups + group] = swapped[group] + LEAST_FIT


cdef struct Jumps:  # the sums of a table that let its gametes jump, each state by its way out
    lanes of_rows[MOST_GROUPS]  # a number for each row
    lanes of_lanes[MOST_GROUPS]


cdef struct Move:  # to the next step: cell * stay * staying + enter * jumped + column * entering
    lanes stay[MOST_GROUPS]
    lanes enter[MOST_GROUPS]
    lanes column[MOST_GROUPS]
    lanes staying[MOST_GROUPS]  # these three have a number for each row
    lanes jumped[MOST_GROUPS]
    lanes entering[MOST_GROUPS]


cdef inline void sum_rows(const lanes *rows, int groups, Jumps *jumps) noexcept nogil:
    cdef int group
    for group in range(groups):
        jumps.of_rows[group] = eight_sums(rows + 8 * group)


cdef inline void plan_move(Move *move, const Jumps *jumps, const Templates *down,
                           const Templates *across, int groups, float morgans,
                           bint backward) noexcept nogil:
    """Forward, a state is left at its rate and entered by its weight; backward, the reverse.
    The move also scales the table, so that it stays in the range of floats."""
    cdef const lanes *leave = <const lanes *> down.weight if backward else <const lanes *> down.rate
    cdef const lanes *enter = <const lanes *> down.rate if backward else <const lanes *> down.weight
    cdef lanes total = in_each_lane(0)
    cdef float one = 1, both, scale
    cdef int group
    for group in range(down.groups):
        total = total + jumps.of_rows[group] * leave[group]
    both = lane_sum(total)
    scale = one / both
    for group in range(down.groups):
        move.staying[group] = (one - (<const lanes *> down.rate)[group] * morgans) * scale
        move.jumped[group] = jumps.of_rows[group] * move.staying[group]
        move.entering[group] = enter[group] * (morgans * scale)
    enter = <const lanes *> across.rate if backward else <const lanes *> across.weight
    for group in range(groups):
        move.stay[group] = one - (<const lanes *> across.rate)[group] * morgans
        move.enter[group] = enter[group] * morgans
        move.column[group] = jumps.of_lanes[group] * move.stay[group] + move.enter[group] * both


cdef inline void make_move(const Move *move, lanes *cell, int state, int group) noexcept nogil:
    cell[0] = (cell[0] * move.stay[group] * (<const float *> move.staying)[state]
               + (move.enter[group] * (<const float *> move.jumped)[state]
                  + move.column[group] * (<const float *> move.entering)[state]))


cdef inline void start_move(Move *move, const float *down, const float *across) noexcept nogil:
    """The move from an empty table to the product of these weights."""
    memset(move, 0, sizeof(Move))
    memcpy(move.entering, down, sizeof(move.entering))
    memcpy(move.column, across, sizeof(move.column))


cdef inline void phase_forward(Work *work, int role, int groups, int first,
                               int stop) noexcept nogil:
    """Leaves in `forward` each step's table, before its own calls. `role` is the rows'."""
    cdef const Templates *down = &work.sides[role]
    cdef const Templates *across = &work.sides[1 - role]
    cdef lanes table[MOST_STATES * MOST_GROUPS]
    cdef lanes by_row[MOST_STATES]
    cdef lanes cell, total
    cdef lanes *saved
    cdef const lanes *fit
    cdef const float *row_fit
    cdef Jumps jumps
    cdef Move move
    cdef int rows = down.count, swap = 8 * down.groups, step, state, group
    memset(table, 0, rows * groups * sizeof(lanes))
    memset(by_row, 0, swap * sizeof(lanes))
    start_move(&move, down.weight, across.weight)
    for step in range(first, stop):
        if step > first:
            sum_rows(by_row, down.groups, &jumps)
            plan_move(&move, &jumps, down, across, groups, work.distance[step], False)
        row_fit = <const float *> (work.by_step + 2 * down.groups * step)
        fit = work.by_step + 2 * (down.groups * work.steps + groups * step)
        saved = work.forward + (step - first) * rows * groups
        for group in range(groups):
            jumps.of_lanes[group] = in_each_lane(0)
        for state in range(rows):
            for group in range(groups):
                cell = table[state * groups + group]
                make_move(&move, &cell, state, group)
                saved[state * groups + group] = cell
                cell = cell * (fit[group] * row_fit[state]
                               + fit[groups + group] * row_fit[swap + state])
                table[state * groups + group] = cell
                jumps.of_lanes[group] = jumps.of_lanes[group] + cell * down.rate[state]
                cell = cell * (<const lanes *> across.rate)[group]
                total = total + cell if group else cell
            by_row[state] = total


cdef inline void choose_order(Work *work, int step, const lanes *before, const lanes *after,
                              const float *row_fit, const lanes *fit, int rows,
                              int groups) noexcept nogil:
    """Keep or swap a step's gametes, given the tables `before` and `after` its calls."""
    cdef lanes as_kept[MOST_GROUPS]
    cdef lanes as_swapped[MOST_GROUPS]
    cdef lanes both, all_kept = in_each_lane(0), all_swapped = in_each_lane(0)
    cdef int state, group, swap = (rows + 7) // 8 * 8
    cdef float kept, swapped
    for group in range(groups):
        as_kept[group], as_swapped[group] = in_each_lane(0), in_each_lane(0)
    for state in range(rows):
        for group in range(groups):
            both = before[state * groups + group] * after[state * groups + group]
            as_kept[group] = as_kept[group] + both * row_fit[state]
            as_swapped[group] = as_swapped[group] + both * row_fit[swap + state]
    for group in range(groups):
        all_kept = all_kept + as_kept[group] * fit[group]
        all_swapped = all_swapped + as_swapped[group] * fit[groups + group]
    kept, swapped = lane_sum(all_kept), lane_sum(all_swapped)
    work.swapped[step] = swapped > kept
    work.confidence[step] = max(kept, swapped) / (kept + swapped)


cdef inline void phase_backward(Work *work, int role, int groups, int first, int stop,
                                int decided) noexcept nogil:
    """Give each step its likelier order, given those chosen so far: from `decided` on."""
    cdef const Templates *down = &work.sides[role]
    cdef const Templates *across = &work.sides[1 - role]
    cdef lanes table[MOST_STATES * MOST_GROUPS]
    cdef lanes by_row[MOST_STATES]
    cdef lanes cell, total
    cdef const lanes *fit
    cdef const float *row_fit
    cdef Jumps jumps
    cdef Move move
    cdef int rows = down.count, swap = 8 * down.groups, step, state, group
    memset(by_row, 0, swap * sizeof(lanes))
    for state in range(rows * groups):
        table[state] = in_each_lane(1)
    for step in range(stop - 1, first - 1, -1):
        row_fit = <const float *> (work.by_step + 2 * down.groups * step)
        fit = work.by_step + 2 * (down.groups * work.steps + groups * step)
        work.swapped[step] &= work.has_order[step]
        if step < decided and work.has_order[step]:
            choose_order(work, step, work.forward + (step - first) * rows * groups, table, row_fit,
                         fit, rows, groups)
        if step == first:
            break
        row_fit, fit = row_fit + swap * work.swapped[step], fit + groups * work.swapped[step]
        for group in range(groups):
            jumps.of_lanes[group] = in_each_lane(0)
        for state in range(rows):
            for group in range(groups):
                cell = table[state * groups + group] * (fit[group] * row_fit[state])
                table[state * groups + group] = cell
                jumps.of_lanes[group] = jumps.of_lanes[group] + cell * down.weight[state]
                cell = cell * (<const lanes *> across.weight)[group]
                total = total + cell if group else cell
            by_row[state] = total
        sum_rows(by_row, down.groups, &jumps)
        plan_move(&move, &jumps, down, across, groups, work.distance[step], True)
        for state in range(rows):
            for group in range(groups):
                make_move(&move, &table[state * groups + group], state, group)


cdef inline void phase_window(Work *work, int role, int groups, int first, int stop,
                              int decided) noexcept nogil:
    phase_forward(work, role, groups, first, stop)
    phase_backward(work, role, groups, first, stop, decided)


cdef inline void turn_over(Work *work, int64_t animal, int i) noexcept nogil:
    """Swap the alleles at a typed site."""
    cdef uint64_t *own = work.haplotypes + 2 * animal * work.words
    cdef uint64_t heterozygous = <uint64_t> (work.copies[i] & 1) << (work.typed[i] & 63)
    own[work.typed[i] >> 6] ^= heterozygous
    own[work.words + (work.typed[i] >> 6)] ^= heterozygous


cdef inline void follow_offspring(Work *work, int64_t animal) noexcept nogil:
    """Undo the switches of phase at which most offspring would have a crossover."""
    cdef const int64_t *gametes = work.gametes + work.first_gamete[animal]
    cdef const uint64_t *own = work.haplotypes + 2 * animal * work.words
    cdef int voters = min(work.first_gamete[animal + 1] - work.first_gamete[animal], MOST_VOTERS)
    cdef float paternal[MOST_VOTERS]  # the chance that the gamete copies the first haplotype here
    cdef float seen_at[MOST_VOTERS]
    cdef int agrees[MOST_VOTERS]
    cdef float error = 0.02, fits, against, distance
    cdef double odds
    cdef int voter, i, site, votes, earlier, step, copies, allele, weakest = -1
    cdef float lowest = 1
    cdef bint turned = False, switch
    for voter in range(voters):
        paternal[voter], seen_at[voter] = 0.5, 0
    for i in range(work.n_typed if voters > 1 else 0):
        site, step = work.typed[i], work.step_of[i]
        if work.copies[i] != 1:
            continue
        if turned:
            turn_over(work, animal, i)
        odds, against, votes = 1, 0, 0
        for voter in range(voters):
            # A homozygote votes as it was called, since a correction would echo the parent's phase.
            agrees[voter], copies = -1, copies_at(work, gametes[voter] // 2, site)
            if copies >= 0 and (copies != 1 or bit(work.sure + gametes[voter] * work.words, site)):
                allele = bit(work.haplotypes + gametes[voter] * work.words, site)
                agrees[voter] = (allele if copies == 1 else copies // 2) == bit(own, site)
                distance = min(work.morgans[site] - seen_at[voter], <float> 0.5)
                paternal[voter] += (1 - 2 * paternal[voter]) * distance
                fits = paternal[voter] if agrees[voter] else 1 - paternal[voter]
                fits = error + (1 - 2 * error) * fits
                odds, against, votes = odds * (1 - fits) / fits, against + 1 - fits, votes + 1
        # A call that is wrongly heterozygous divides the offspring, and must not turn the rest.
        switch = odds > 200 and against > 0.7 * votes
        if switch:
            turned = not turned
            for earlier in range(weakest + 1 if weakest >= 0 else i, i + 1):
                turn_over(work, animal, earlier)
        for voter in range(voters):
            if agrees[voter] >= 0:
                fits = 1 - error if agrees[voter] != switch else error
                paternal[voter] *= fits / (paternal[voter] * fits
                                           + (1 - paternal[voter]) * (1 - fits))
                seen_at[voter] = work.morgans[site]
        if votes > 1 or weakest < 0 or work.confidence[step] <= lowest:
            weakest, lowest = i, work.confidence[step]


cdef inline void decide_steps(Work *work, int64_t animal) noexcept nogil:
    cdef int role = work.sides[1].count < work.sides[0].count, groups = work.sides[1 - role].groups
    cdef int side, first, stop = work.steps, decided = work.steps
    cdef lanes *described
    # With a constant number of groups, the compiler unrolls the loops over them.
    for side in range(2):
        described = work.by_step + (side != role) * 2 * work.sides[role].groups * work.steps
        if work.sides[side].groups == 1:
            describe_steps(work, animal, side, 1, described)
        elif work.sides[side].groups == 2:
            describe_steps(work, animal, side, 2, described)
        elif work.sides[side].groups == 3:
            describe_steps(work, animal, side, 3, described)
        else:
            describe_steps(work, animal, side, work.sides[side].groups, described)
    while decided:
        first = max(0, stop - MOST_STEPS)
        if groups == 1:
            phase_window(work, role, 1, first, stop, decided)
        elif groups == 2:
            phase_window(work, role, 2, first, stop, decided)
        elif groups == 3:
            phase_window(work, role, 3, first, stop, decided)
        elif groups == 4:
            phase_window(work, role, 4, first, stop, decided)
        else:
            phase_window(work, role, groups, first, stop, decided)
        decided = first + OVERLAP if first else 0
        stop = decided + OVERLAP


cdef inline void phase_animal(Work *work, int64_t animal) noexcept nogil:
    cdef int64_t words = work.words, word
    cdef uint64_t *own = work.haplotypes + 2 * animal * words
    cdef uint64_t *sure = work.sure + 2 * animal * words
    cdef const uint64_t *low = work.calls + 2 * animal * words
    cdef const uint64_t *high = low + words
    cdef uint64_t homozygous, heterozygous
    cdef int step, i
    for word in range(words):  # the calls themselves, wherever filling has corrected them
        homozygous = ~(low[word] ^ high[word]) & work.used[word]
        heterozygous = high[word] & ~low[word] & work.used[word]
        sure[word] &= ~heterozygous | own[word] ^ own[words + word]
        own[word] = own[word] & ~homozygous | ~low[word] & homozygous
        own[words + word] = (own[words + word] & ~(homozygous | heterozygous)
                             | ~low[word] & homozygous | ~own[word] & heterozygous)
        sure[word] |= homozygous
        sure[words + word] |= homozygous
    choose_templates(work, animal)
    divide_into_steps(work, animal)
    decide_steps(work, animal)
    for step in range(work.steps):
        for i in range(first_of(work, step), work.step_end[step]):
            if work.swapped[step]:
                turn_over(work, animal, i)
            set_bit(sure, work.typed[i],
                    (work.copies[i] != 1) | (work.confidence[step] > work.settings.sure_from))
    for word in range(words):
        heterozygous = high[word] & ~low[word] & work.used[word]
        sure[words + word] = sure[words + word] & ~heterozygous | sure[word] & heterozygous
    if not (work.sides[0].from_parent or work.sides[1].from_parent):
        follow_offspring(work, animal)
