"""Gaussian belief propagation through the full-sib families of a pedigree.

Every message is a precision matrix of an animal's state. Work is in double precision, however the
messages are stored.
"""

import numpy as np

from cython cimport floating
from libc.stdint cimport int64_t, uint8_t

cdef double CERTAIN = 1e-5  # the variance of what is known
cdef double JITTER = 1e-8  # lets a singular precision be inverted

KNOWN_VARIANCE = CERTAIN

include "invert.pxi"

# The variances of each state's own part. A lone one is a number, so that the loops compile away.
ctypedef fused Fresh:
    double
    double[::1]


cdef inline void through_noise(double *told, const double *noise, int size) noexcept nogil:
    """(told⁻¹ + noise)⁻¹, in place."""
    cdef int k
    if size == 1:
        told[0] /= 1 + told[0] * noise[0]
        return
    for k in range(size):
        told[k * size + k] += JITTER
    invert(told, size)
    for k in range(size * size):
        told[k] += noise[k]
    invert(told, size)


cdef inline void through_fresh(double *told, const double *fresh, int size) noexcept nogil:
    """The same for independent noise, whose precisions are `fresh`: one inverse then does."""
    cdef int a, b
    for a in range(size):
        told[a * size + a] += fresh[a]
    invert(told, size)
    for a in range(size):
        for b in range(size):
            told[a * size + b] *= -fresh[a] * fresh[b]
        told[a * size + a] += fresh[a]


cdef inline void transform(double *matrix, const double *by, double *work, int size,
                           bint is_multiple) noexcept nogil:
    """by · matrix · by′ in place, for a symmetric matrix. `by` may be a multiple of the identity."""
    cdef int a, b, k
    cdef double weight
    if is_multiple:
        weight = by[0] * by[0]
        for k in range(size * size):
            matrix[k] *= weight
        return
    for _ in range(2):
        for k in range(size * size):
            work[k] = 0
        for a in range(size):
            for b in range(size):
                weight = by[a * size + b]
                if weight != 0:
                    for k in range(size):
                        work[a * size + k] += weight * matrix[b * size + k]
        for a in range(size):
            for b in range(size):
                matrix[a * size + b] = work[b * size + a]


cdef inline void from_below(double *out, const floating *below, const floating *above, int size,
                            int n_known, double least) noexcept nogil:
    """What an animal and its descendants tell; with one trait, enough to bring it to `least`."""
    cdef int k
    for k in range(size * size):
        out[k] = below[k]
    for k in range(n_known):
        out[k * size + k] += 1 / CERTAIN
    if least > 0:
        out[0] = max(out[0], least - above[0])


def sweep(const int64_t[:, ::1] parents, const int64_t[::1] starts, const int64_t[::1] members,
          const double[:, :, ::1] passing, Fresh of_own, int n_genetic,
          floating[:, :, ::1] below, floating[:, :, ::1] above, floating[:, :, :, ::1] to_parents,
          const uint8_t[::1] known, const double[::1] least, const double[::1] retained,
          const double[::1] unrecorded, bint upward):
    """Renew the messages to the parents, from the last family up; or to the members, downwards."""
    cdef const double[::1] fresh = np.atleast_1d(of_own)
    cdef int size = 1 if Fresh is double else fresh.shape[0], cells = size * size, side, k
    cdef int64_t count = parents.shape[1], step, family, place, animal, parent
    cdef bint is_additive = size == 1 or n_genetic == size
    cdef double kept
    cdef double[:, ::1] space = np.zeros((6, cells))
    cdef double[::1] precisions = 1 / np.asarray(fresh)
    cdef const double[:, :, ::1] transposed = np.ascontiguousarray(np.swapaxes(passing, 1, 2))
    cdef double *told = &space[2, 0]
    cdef double *of_family = &space[3, 0]
    cdef double *work = &space[4, 0]
    cdef double *of_parents = &space[5, 0]
    cdef double *apart
    cdef floating *stored
    cdef floating *total
    with nogil:
        for step in range(count):
            family = count - 1 - step if upward else step
            if upward and parents[0, family] < 0 and parents[1, family] < 0:
                continue
            # The error in what each parent passes on, as far as is known without this family.
            for side in range(2):
                parent, apart = parents[side, family], &space[side, 0]
                if parent < 0:
                    for k in range(cells):
                        apart[k] = 0
                    for k in range(n_genetic):
                        apart[k * size + k] = passing[side, 0, 0] ** 2
                else:
                    total, stored = &above[parent, 0, 0], &to_parents[side, family, 0, 0]
                    from_below(apart, &below[parent, 0, 0], total, size,
                               known[parent] * n_genetic, least[parent])
                    for k in range(cells):
                        apart[k] += <double> total[k] - stored[k]
                    invert(apart, size)
                    transform(apart, &passing[side, 0, 0], work, size, is_additive)
                for k in range(n_genetic, size):
                    apart[k * size + k] += CERTAIN

            # What the members tell about their parents' average. An only one tells itself nothing.
            for k in range(cells):
                of_family[k] = 0
            if upward or starts[family + 1] - starts[family] > 1:
                for place in range(starts[family], starts[family + 1]):
                    animal = members[place]
                    from_below(told, &below[animal, 0, 0], &above[animal, 0, 0], size,
                               known[animal] * n_genetic, least[animal])
                    through_fresh(told, &precisions[0], size)
                    for k in range(cells):
                        of_family[k] += told[k]

            if upward:
                for side in range(2):
                    parent = parents[side, family]
                    if parent < 0:
                        continue
                    for k in range(cells):
                        told[k] = of_family[k]
                    through_noise(told, &space[1 - side, 0], size)
                    transform(told, &transposed[side, 0, 0], work, size, is_additive)
                    if side == 0:
                        kept = retained[parent]
                        for k in range(cells):
                            told[k] *= kept
                        for k in range(n_genetic):
                            told[k * size + k] += (1 - kept) * unrecorded[family]
                    total, stored = &below[parent, 0, 0], &to_parents[side, family, 0, 0]
                    for k in range(cells):
                        total[k] += told[k] - stored[k]
                        stored[k] = told[k]
                continue

            for k in range(cells):
                of_parents[k] = space[0, k] + space[1, k]
            if starts[family + 1] - starts[family] == 1:
                for k in range(size):
                    of_parents[k * size + k] += fresh[k]
                invert(of_parents, size)
                total = &above[members[starts[family]], 0, 0]
                for k in range(cells):
                    total[k] = of_parents[k]
                continue
            invert(of_parents, size)
            for place in range(starts[family], starts[family + 1]):
                animal = members[place]
                total = &above[animal, 0, 0]
                from_below(told, &below[animal, 0, 0], total, size, known[animal] * n_genetic,
                           least[animal])
                through_fresh(told, &precisions[0], size)
                for k in range(cells):
                    told[k] = of_parents[k] + of_family[k] - told[k]
                through_fresh(told, &precisions[0], size)
                for k in range(cells):
                    total[k] = told[k]


def errors(const floating[:, :, ::1] below, const floating[:, :, ::1] above,
           floating[:, :, ::1] out):
    """The leading corner of the inverse of each animal's precision, with the animals last."""
    cdef int size = below.shape[1], a, b
    cdef int64_t animal
    cdef double[:, ::1] total = np.empty((size, size))
    with nogil:
        for animal in range(below.shape[0]):
            for a in range(size):
                for b in range(size):
                    total[a, b] = <double> below[animal, a, b] + above[animal, a, b]
            invert(&total[0, 0], size)
            for a in range(out.shape[0]):
                for b in range(out.shape[0]):
                    out[a, b, animal] = total[a, b]
