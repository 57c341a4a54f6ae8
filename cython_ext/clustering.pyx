"""Inner loops of k-means on a Gram matrix K, and of partitioning around medoids."""

from cython cimport floating
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

import numpy as np

cdef enum:
    QUICK_PASSES = 50
    ROWS = 4  # candidates for medoid that are costed together


cdef inline void pass_row(const floating *row, double *source, double *target,
                          int64_t size) noexcept nogil:
    cdef int64_t j
    cdef double value
    if source:
        for j in range(size):
            value = row[j]
            source[j] -= value
            target[j] += value
    else:
        for j in range(size):
            target[j] += row[j]


cdef class Partition:
    """Points in clusters. sums[c, i] is the sum of K[i, j] over the members j of cluster c, so that
    a distance to a centre costs a few operations, and moving a point one row of K.

    K is in double or in single precision.
    """

    cdef const double[:, ::1] gram
    cdef const float[:, ::1] single
    cdef bint is_single
    cdef double[:, ::1] sums
    cdef double[::1] diagonal, totals, shares
    cdef int64_t[::1] cluster, second, sizes, changed, seen
    cdef int64_t n, k, clock
    cdef double tolerance

    def __init__(self, gram, k):
        self.n, self.k, self.is_single = len(gram), k, gram.dtype == np.float32
        if self.is_single:
            self.single = gram
        else:
            self.gram = gram
        self.diagonal = gram.diagonal().astype(float)
        self.tolerance = 1e-12 * np.abs(self.diagonal).mean()  # rounding must not cause cycles
        self.sums, self.totals, self.shares = np.zeros((k, self.n)), np.zeros(k), np.zeros(k)
        self.cluster, self.second, self.seen = np.full((3, self.n), -1, np.int64)
        self.sizes, self.changed = np.zeros((2, k), np.int64)

    def clusters(self):
        return np.array(self.cluster)

    def state(self):
        arrays = [self.sums, self.totals, self.shares, self.sizes, self.cluster]
        return [np.array(array) for array in arrays]

    def restore(self, state):
        self.sums, self.totals, self.shares, self.sizes, self.cluster = map(np.array, state)
        self.second[:] = -1

    def distances(self):
        """Squared, from each point to its centre."""
        cdef int64_t i
        cdef double[::1] out = np.empty(self.n)
        for i in range(self.n):
            out[i] = max(0.0, self.distance(i, self.cluster[i]))
        return np.asarray(out)

    cdef inline double distance(self, int64_t i, int64_t c) noexcept nogil:
        cdef double share = self.shares[c]
        return self.diagonal[i] + share * (share * self.totals[c] - 2 * self.sums[c, i])

    cdef inline double cost_of_joining(self, int64_t i, int64_t c) noexcept nogil:
        return self.distance(i, c) / (1 + self.shares[c])

    cdef inline double gain_of_leaving(self, int64_t i) noexcept nogil:
        cdef int64_t c = self.cluster[i]
        if self.sizes[c] == 1:
            return -INFINITY
        return self.distance(i, c) / (1 - self.shares[c]) - self.tolerance

    cdef void count(self, int64_t i, int64_t c, int sign) noexcept nogil:
        self.totals[c] += 2 * sign * self.sums[c, i] + self.diagonal[i]
        self.sizes[c] += sign
        self.shares[c] = 1.0 / max(self.sizes[c], 1)
        self.clock += 1
        self.changed[c] = self.clock

    cdef void move(self, int64_t i, int64_t c) noexcept nogil:
        cdef double *source = NULL
        if self.cluster[i] == c:
            return
        if self.cluster[i] >= 0:
            self.count(i, self.cluster[i], -1)
            source = &self.sums[self.cluster[i], 0]
        self.count(i, c, 1)
        if self.is_single:
            pass_row(&self.single[i, 0], source, &self.sums[c, 0], self.n)
        else:
            pass_row(&self.gram[i, 0], source, &self.sums[c, 0], self.n)
        self.second[i], self.cluster[i] = self.cluster[i], c

    cdef int64_t best_other(self, int64_t i) noexcept nogil:
        """Clusters that have not changed since the last look at this point are passed over."""
        cdef int64_t c, own = self.cluster[i], best = self.second[i], since = self.seen[i]
        cdef double cost, lowest = self.cost_of_joining(i, best) if best >= 0 else INFINITY
        if best < 0 or self.changed[own] > since:
            since = -1
        for c in range(self.k):
            if self.changed[c] > since and c != own:
                cost = self.cost_of_joining(i, c)
                if cost < lowest:
                    best, lowest = c, cost
        self.seen[i] = self.clock
        return best

    cdef bint sweep(self, bint optimal) noexcept nogil:
        cdef int64_t i, before = self.clock
        for i in range(self.n):
            if self.sizes[self.cluster[i]] == 1:
                continue
            if optimal:
                self.second[i] = self.best_other(i)
            if self.second[i] >= 0 and (
                self.cost_of_joining(i, self.second[i]) < self.gain_of_leaving(i)
            ):
                self.move(i, self.second[i])
        return self.clock != before

    def transfer(self):
        """Hartigan and Wong's two stages, until no single move lowers the sum of squares."""
        cdef int passes
        with nogil:
            while self.sweep(True):
                passes = 0
                while passes < QUICK_PASSES and self.sweep(False):
                    passes += 1

    def assign(self, const int64_t[::1] clusters):
        cdef int64_t i
        with nogil:
            for i in range(self.n):
                self.move(i, clusters[i])
                self.second[i] = -1

    def relocate(self, int64_t cluster, int64_t point):
        """Share a cluster out among the others, and begin it anew with one point."""
        cdef int64_t i
        with nogil:
            if self.sizes[self.cluster[point]] > 1 or self.cluster[point] == cluster:
                for i in range(self.n):
                    if self.cluster[i] == cluster:
                        self.move(i, self.best_other(i))
                self.move(point, cluster)

    def seed(self, const double[::1] uniforms):
        """Each point's nearest of k seeds, drawn by squared distance (k-means++)."""
        cdef double[::1] nearest = np.full(self.n, 1.0)
        cdef int64_t[::1] clusters = np.zeros(self.n, np.int64)
        cdef int64_t c, i, seed = 0
        cdef double left, product, distance, total = self.n, floor = self.tolerance + 1e-300
        with nogil:
            for c in range(self.k):
                left = uniforms[c] * total
                for i in range(self.n):
                    if nearest[i] > 0:  # only the seeds stand at zero
                        seed, left = i, left - nearest[i]
                        if left < 0:
                            break
                total = 0
                for i in range(self.n):
                    product = self.single[seed, i] if self.is_single else self.gram[seed, i]
                    distance = self.diagonal[i] + self.diagonal[seed] - 2 * product
                    distance = 0 if i == seed else max(distance, floor)
                    if c == 0 or distance < nearest[i]:
                        nearest[i], clusters[i] = distance, c
                    total += nearest[i]
        return np.asarray(clusters)


def swap_totals(const double[:, ::1] rows, const double[::1] row_scales, const double[::1] scales,
               const int64_t[::1] nearest, const double[::1] first, const double[::1] second,
               double[:, ::1] out):
    """out[r, m]: the total similarity to medoids, were the animal of row r to replace medoid m.

    A similarity is an element times both scales. `first` and `second` are each animal's two
    highest to a medoid now. All medoids are costed in one pass (Schubert and Rousseeuw 2019).
    """
    cdef double[:, ::1] losses = np.empty((out.shape[1], ROWS))
    cdef int64_t block, r, j, m, last = rows.shape[0] - 1
    cdef const double *row[ROWS]
    cdef double scale[ROWS]
    cdef double kept[ROWS]
    cdef double lost[ROWS]
    cdef double similarity, best
    with nogil:
        for block in range((last + ROWS) // ROWS):
            losses[:] = 0
            for r in range(ROWS):
                row[r] = &rows[min(ROWS * block + r, last), 0]
                scale[r], kept[r] = row_scales[min(ROWS * block + r, last)], 0
            for j in range(rows.shape[1]):
                for r in range(ROWS):
                    similarity = row[r][j] * (scale[r] * scales[j])
                    best = max(similarity, first[j])
                    kept[r] += best
                    lost[r] = best - max(similarity, second[j])
                m = nearest[j]
                for r in range(ROWS):
                    losses[m, r] += lost[r]
            for r in range(min(<int64_t> ROWS, last + 1 - ROWS * block)):
                for m in range(out.shape[1]):
                    out[ROWS * block + r, m] = kept[r] - losses[m, r]
