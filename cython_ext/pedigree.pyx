"""Sweeps over a pedigree. A parent is a position, or -1 where it is unknown."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

cdef extern from * nogil:
    int __builtin_clzll(uint64_t)
    void __builtin_prefetch(const void *)

cdef enum:
    LANES = 16  # sires traced at once
    FEW = 4  # columns, as a thread takes them of a product with H
    AHEAD = 12  # animals between a prefetch and its use

SIRES_AT_ONCE = LANES


def generations(const int64_t[::1] sire, const int64_t[::1] dam, int64_t[::1] generation,
                int64_t[::1] stack):
    """The longest path up to a founder, for animals in any order. False if there is a loop.

    `generation` comes in as -1.
    """
    cdef int64_t start, top, animal, parent, of_sire, of_dam, visiting = -2
    cdef bint acyclic = True
    with nogil:
        for start in range(sire.shape[0]):
            top = 0 if generation[start] == -1 and acyclic else -1
            stack[0] = start
            while top >= 0 and acyclic:
                animal = stack[top]
                generation[animal] = visiting
                of_sire = generation[sire[animal]] + 1 if sire[animal] >= 0 else 0
                of_dam = generation[dam[animal]] + 1 if dam[animal] >= 0 else 0
                if sire[animal] >= 0 and of_sire <= 0:
                    parent = sire[animal]
                elif dam[animal] >= 0 and of_dam <= 0:
                    parent = dam[animal]
                else:
                    generation[animal] = max(of_sire, of_dam)
                    top -= 1
                    continue
                acyclic = generation[parent] != visiting
                if acyclic:
                    top += 1
                    stack[top] = parent
    return acyclic


def spread_distance(const int64_t[::1] sire, const int64_t[::1] dam, int64_t[::1] distance):
    """Lower each parent's distance to one more than that of its nearest offspring."""
    cdef int64_t animal
    with nogil:
        for animal in range(sire.shape[0] - 1, -1, -1):
            if sire[animal] >= 0:
                distance[sire[animal]] = min(distance[sire[animal]], distance[animal] + 1)
            if dam[animal] >= 0:
                distance[dam[animal]] = min(distance[dam[animal]], distance[animal] + 1)


cdef inline void add(double *target, double share, const double *source, int64_t width
                     ) noexcept nogil:
    cdef int64_t k
    for k in range(width):
        target[k] += share * source[k]


cdef inline void pass_on(double *x, int64_t own, int64_t parent, double share, int64_t width,
                         bint upwards) noexcept nogil:
    if upwards:
        add(x + width * parent, share, x + width * own, width)
    else:
        add(x + width * own, share, x + width * parent, width)


cdef inline void through_parents(const int64_t *sire, const int64_t *dam, int64_t count, double *x,
                                 int64_t width, bint upwards) noexcept nogil:
    cdef int64_t step, animal
    for step in range(count):
        animal = count - 1 - step if upwards else step
        if width > 1 and step + 2 * AHEAD < count:
            __builtin_prefetch(x + width * dam[animal + (-2 * AHEAD if upwards else 2 * AHEAD)])
        if sire[animal] >= 0:
            pass_on(x, animal, sire[animal], 0.5, width, upwards)
        if dam[animal] >= 0:
            pass_on(x, animal, dam[animal], 0.5, width, upwards)


def sweep(const int64_t[::1] sire, const int64_t[::1] dam, double[:, ::1] x, bint upwards):
    """x becomes Tx: from the oldest down, each animal gains the mean of its parents' rows.

    `upwards` it becomes T'x: from the youngest, each passes half of its row to each parent.
    """
    cdef int64_t count = x.shape[0], width = x.shape[1]
    with nogil:
        # A constant width, so that the compiler drops the inner loops.
        if width == 1:
            through_parents(&sire[0], &dam[0], count, &x[0, 0], 1, upwards)
        elif width == FEW:
            through_parents(&sire[0], &dam[0], count, &x[0, 0], FEW, upwards)
        else:
            through_parents(&sire[0], &dam[0], count, &x[0, 0], width, upwards)


cdef inline void through_links(const int32_t *links, const double *shares, int64_t count,
                               double *x, int64_t width, bint upwards) noexcept nogil:
    cdef int64_t step, k
    for step in range(count):
        k = count - 1 - step if upwards else step
        if width > 1 and step + 4 * AHEAD < count:
            __builtin_prefetch(x + width * links[2 * k + 1 + (-8 * AHEAD if upwards else 8 * AHEAD)])
        pass_on(x, links[2 * k], links[2 * k + 1], shares[k], width, upwards)


def sweep_links(const int32_t[:, ::1] links, const double[::1] shares, double[:, ::1] x,
                bint upwards):
    """As `sweep`, for any number of parents with any shares.

    A link is a level and a parent of it, and comes after the links to that parent's own parents.
    """
    cdef int64_t count = links.shape[0], width = x.shape[1]
    with nogil:
        if width == 1:
            through_links(&links[0, 0], &shares[0], count, &x[0, 0], 1, upwards)
        elif width == FEW:
            through_links(&links[0, 0], &shares[0], count, &x[0, 0], FEW, upwards)
        else:
            through_links(&links[0, 0], &shares[0], count, &x[0, 0], width, upwards)


cdef inline void mark(uint64_t *marks, int64_t animal) noexcept nogil:
    if animal >= 0:
        marks[animal >> 6] |= (<uint64_t> 1) << (animal & 63)


cdef int64_t list_ancestors(const int64_t[:, ::1] parents, uint64_t *marks, int64_t youngest,
                            int64_t *listed) noexcept nogil:
    """List the marked animals and their ancestors, youngest first, and clear the marks."""
    cdef int64_t word, animal, count = 0
    for word in range(youngest >> 6, -1, -1):
        while marks[word]:
            animal = 64 * word + 63 - __builtin_clzll(marks[word])
            marks[word] ^= (<uint64_t> 1) << (animal & 63)
            mark(marks, parents[animal, 0])
            mark(marks, parents[animal, 1])
            listed[count] = animal
            count += 1
    return count


def relate_mates(const int64_t[:, ::1] parents, const double[::1] variances,
                 const int64_t[::1] sires, const int64_t[::1] dams, double[::1] out,
                 uint64_t[::1] marks, int64_t[:, ::1] index, double[:, ::1] x):
    """out[i] = A[sires[i], dams[i]], for matings that are grouped by sire and have at most LANES.

    This is Colleau's product on the ancestors of the matings alone, with a lane for each sire.
    `marks` (zero), `index` (two rows) and `x` are room to work. Row 0 of `x` is the unknown parent.
    """
    cdef int64_t *listed = &index[0, 0]
    cdef int64_t *row = &index[1, 1]
    cdef int64_t i, k, count, animal, lane = 0, youngest = 0
    cdef double *own
    cdef double *of_sire
    cdef double *of_dam
    cdef double total
    cdef double sums[LANES]
    with nogil:
        for i in range(sires.shape[0]):
            mark(&marks[0], sires[i])
            mark(&marks[0], dams[i])
            youngest = max(youngest, sires[i], dams[i])
        count = list_ancestors(parents, &marks[0], youngest, listed)
        row[-1] = 0
        for i in range(count):
            row[listed[i]] = i + 1
        memset(&x[0, 0], 0, (count + 1) * LANES * sizeof(double))
        for i in range(sires.shape[0]):
            lane += i > 0 and sires[i] != sires[i - 1]
            x[row[sires[i]], lane] = 1
            mark(&marks[0], sires[i])
        for i in range(count):
            animal = listed[i]
            if marks[animal >> 6] >> (animal & 63) & 1:
                marks[animal >> 6] ^= (<uint64_t> 1) << (animal & 63)
                mark(&marks[0], parents[animal, 0])
                mark(&marks[0], parents[animal, 1])
                own = &x[i + 1, 0]
                add(&x[row[parents[animal, 0]], 0], 0.5, own, LANES)
                add(&x[row[parents[animal, 1]], 0], 0.5, own, LANES)
                total = variances[animal]
                for k in range(LANES):
                    own[k] *= total
        memset(&x[0, 0], 0, LANES * sizeof(double))
        for i in range(count - 1, -1, -1):
            if i >= AHEAD:
                of_dam = &x[row[parents[listed[i - AHEAD], 1]], 0]
                __builtin_prefetch(of_dam)
                __builtin_prefetch(of_dam + 8)
            own = &x[i + 1, 0]
            of_sire = &x[row[parents[listed[i], 0]], 0]
            of_dam = &x[row[parents[listed[i], 1]], 0]
            for k in range(LANES):
                sums[k] = own[k] + 0.5 * (of_sire[k] + of_dam[k])
            for k in range(LANES):
                own[k] = sums[k]
        lane = 0
        for i in range(sires.shape[0]):
            lane += i > 0 and sires[i] != sires[i - 1]
            out[i] = x[row[dams[i]], lane]
