# Imputation of a phased animal, by a haploid Li and Stephens model for each gamete.


cdef inline float shown_allele(const Work *work, int64_t animal, int role, int i) noexcept nogil:
    """What a call says of one gamete: 1 for the counted allele, -1 for the other, or less."""
    cdef const uint64_t *own = work.haplotypes + 2 * animal * work.words
    cdef int site = work.typed[i], fifths = 2 + 3 * bit(work.sure + 2 * animal * work.words, site)
    cdef int order = bit(own + role * work.words, site) - bit(own + (1 - role) * work.words, site)
    return (5 * (work.copies[i] - 1) + (work.copies[i] & 1) * order * fifths) * <float> 0.2


cdef inline void posterior_states(Work *work, int64_t animal, int role, int groups) noexcept nogil:
    """Leaves in `forward` the chance of each of the gamete's states at each step."""
    cdef const Templates *side = &work.sides[role]
    cdef const lanes *weight = <const lanes *> side.weight
    cdef const lanes *rate = <const lanes *> side.rate
    cdef lanes lean[MOST_GROUPS]
    cdef lanes later[MOST_GROUPS]
    cdef lanes total, jumping
    cdef lanes *fit
    cdef lanes *chance = work.forward
    cdef float half = 0.5, one = 1, shown, morgans, scale = 1, jumped = 0
    cdef int step, i, group
    for group in range(groups):
        chance[group], later[group] = weight[group], in_each_lane(1)
    for step in range(work.steps):
        fit, chance = work.by_step + step * groups, work.forward + step * groups
        for group in range(groups):
            fit[group] = in_each_lane(1)
        for i in range(first_of(work, step), work.step_end[step]):
            shown = shown_allele(work, animal, role, i)
            leanings(work, side, groups, work.typed[i], lean)
            for group in range(groups):
                fit[group] = fit[group] * (lean[group] * shown + half)
        if step:
            morgans = work.distance[step]
            for group in range(groups):
                chance[group] = (chance[group - groups] * (one - rate[group] * morgans)
                                 + weight[group] * (jumped * morgans)) * scale
        total, jumping = in_each_lane(0), in_each_lane(0)
        for group in range(groups):
            chance[group] = chance[group] * fit[group]
            total, jumping = total + chance[group], jumping + chance[group] * rate[group]
        scale, jumped = 1 / lane_sum(total), lane_sum(jumping)
    for step in range(work.steps - 1, -1, -1):
        fit, chance = work.by_step + step * groups, work.forward + step * groups
        total, jumping = in_each_lane(0), in_each_lane(0)
        for group in range(groups):
            chance[group] = chance[group] * later[group]
            later[group] = later[group] * fit[group]
            total, jumping = total + chance[group], jumping + later[group] * weight[group]
        scale = 1 / lane_sum(total)
        for group in range(groups):
            chance[group] = chance[group] * scale
        if step:
            morgans, scale = work.distance[step], 1 / lane_sum(jumping)
            for group in range(groups):
                later[group] = (later[group] * scale * (one - rate[group] * morgans)
                                + rate[group] * morgans)


cdef inline void find_likely(Work *work, int groups) noexcept nogil:
    """For each eight sites, the states that count at a step whose chances reach there."""
    cdef uint64_t states
    cdef int step, group, byte, first, last
    memset(work.likely, 0, 64 * work.words)
    for step in range(work.steps):
        states = 0
        for group in range(groups):
            states |= lanes_above(work.forward[step * groups + group],
                                  work.settings.negligible) << 8 * group
        first = work.typed[work.step_end[step - 1] - 1] + 1 >> 3 if step else 0
        last = (work.typed[work.step_end[step]] if step + 1 < work.steps else 64 * work.words) - 1 >> 3
        work.likely[first] |= states
        work.likely[last] |= states
        for byte in range(first + 1, last):
            work.likely[byte] |= states


cdef inline uint64_t any_in_bytes(uint64_t bits) noexcept nogil:
    """The lowest bit of each byte that is not zero."""
    cdef uint64_t seven = 0x7F7F7F7F7F7F7F7FULL
    return (((bits & seven) + seven | bits) & ~seven) >> 7


cdef inline void find_agreement(Work *work, int role, int groups) noexcept nogil:
    """The sites at which all likely states have one sure allele, which then needs no sums."""
    cdef const uint64_t *bits
    cdef uint64_t likely[MOST_GROUPS]  # a byte for each eight sites, as `lay_out` leaves the states
    cdef uint64_t ones, zeros, unsure, some_one, some_zero
    cdef int64_t words = work.words, word
    cdef int group, byte, place
    find_likely(work, groups)
    for word in range(words):
        for group in range(groups):
            likely[group] = 0
            for byte in range(8):
                likely[group] |= (work.likely[8 * word + byte] >> 8 * group & 255) << 8 * byte
        some_one = some_zero = 0
        for place in range(8):
            ones = zeros = 0
            for group in range(groups):
                bits = work.sides[role].bits + (16 * group + place) * words + word
                unsure = ~bits[8 * words]
                ones |= (bits[0] | unsure) & likely[group]
                zeros |= (~bits[0] | unsure) & likely[group]
            some_one |= any_in_bytes(ones) << place
            some_zero |= any_in_bytes(zeros) << place
        work.agreed[2 * role * words + word] = some_one ^ some_zero
        work.agreed[(2 * role + 1) * words + word] = some_one
        for byte in range(8):
            (<lanes *> work.alleles)[8 * (role * words + word) + byte] = as_lanes(
                some_one >> 8 * byte)[0]


cdef inline void impute_gamete(Work *work, int64_t animal, int role, int groups) noexcept nogil:
    """The chance of the counted allele at each wanted site, without the site's own call."""
    cdef const Templates *side = &work.sides[role]
    cdef float *alleles = work.alleles + role * 64 * work.words
    cdef const uint8_t *states
    cdef const lanes *after
    cdef lanes lean[MOST_GROUPS]
    cdef lanes chance, sure, leaning, total
    cdef int64_t plane = 64 * work.words
    cdef float half = 0.5, one = 1, back, shown, start, end
    cdef float unsure = work.settings.unsure_weight, if_unsure = 2 * work.settings.unsure_lean * unsure
    cdef uint64_t wanted
    cdef int word, site, group, step, i, before
    posterior_states(work, animal, role, groups)
    find_agreement(work, role, groups)
    for word in range(work.words):
        wanted = work.wanted[word] & ~work.agreed[2 * role * work.words + word]
        while wanted:
            site = 64 * word + __builtin_ctzll(wanted)
            wanted &= wanted - 1
            i = work.typed_before[word] + bits_below(work.called[word], site)
            step = work.step_of[i]
            after, before, back, shown = work.forward + step * groups, 0, 0, 0
            if bit(work.called, site):
                shown = shown_allele(work, animal, role, i)
                leanings(work, side, groups, site, lean)
            elif step and i == work.step_end[step - 1]:  # between two steps
                start, end = work.morgans[work.typed[i - 1]], work.morgans[work.typed[i]]
                before, back = groups, (end - work.morgans[site]) / (end - start + <float> 1e-9)
            states, leaning, total = states_at(work, side, site), in_each_lane(0), in_each_lane(0)
            for group in range(groups):
                chance = after[group] + (after[group - before] - after[group]) * back
                if shown != 0:
                    chance = lane_ratios(chance, lean[group] * shown + half)
                sure = as_lanes(states[(2 * group + 1) * plane])[0]
                leaning = leaning + chance * (as_lanes(states[2 * group * plane])[0] - half) * (
                    sure * (one - if_unsure) + if_unsure)
                total = total + chance * (sure * (one - unsure) + unsure)
            alleles[site] = half + lane_sum(leaning) / lane_sum(total)


cdef inline void fill_animal(Work *work, int64_t animal) noexcept nogil:
    cdef int role
    choose_templates(work, animal)
    divide_into_steps(work, animal)
    for role in range(2):
        if role and work.haploid[animal]:
            memcpy(work.alleles + 64 * work.words, work.alleles, 4 * 64 * work.words)
            memcpy(work.agreed + 2 * work.words, work.agreed, 16 * work.words)
        elif work.sides[role].groups == 1:
            impute_gamete(work, animal, role, 1)
        elif work.sides[role].groups == 2:
            impute_gamete(work, animal, role, 2)
        elif work.sides[role].groups == 4:
            impute_gamete(work, animal, role, 4)
        else:
            impute_gamete(work, animal, role, work.sides[role].groups)
    call_genotypes(work, animal)
