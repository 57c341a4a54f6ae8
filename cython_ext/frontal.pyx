"""Multifrontal Cholesky factor, solves and selected inverse, up to the dense tail.

A supernode of `width` columns with `height` rows below them is stored as one C-ordered panel of
width + height rows. The last supernode is the tail, which the caller treats with dense algebra.
"""

import numpy as np

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, memset
from scipy.linalg cimport cython_blas as blas, cython_lapack as lapack

cdef enum:
    NARROW = 4  # panels up to this width are quicker in plain loops than in BLAS
    STRIP = 128
    DONE = -1
    NO_MEMORY = -2


cdef struct Node:
    int64_t first, width, height, parent
    double *panel
    double *below
    const int32_t *rows
    const int32_t *relative


cdef void product(char turn_left, char turn_right, int m, int n, int k, double scale,
                  double *left, int left_lead, double *right, int right_lead, double *out,
                  int out_lead) noexcept nogil:
    """out (m by n) += scale · left · right, all C-ordered."""
    cdef double one = 1
    if m and n and k:
        blas.dgemm(&turn_right, &turn_left, &n, &m, &k, &scale, right, &right_lead, left,
                   &left_lead, &one, out, &out_lead)


cdef int64_t factor_panel(Node node) noexcept nogil:
    """Returns the number from 1 of a pivot that is not positive, or 0."""
    cdef int width = node.width, height = node.height, status = 0
    cdef int64_t i, j, k
    cdef double value, one = 1
    cdef double *panel = node.panel
    if width > NARROW:
        lapack.dpotrf(b'U', &width, panel, &width, &status)
        if height and not status:
            blas.dtrsm(b'L', b'U', b'T', b'N', &width, &height, &one, panel, &width, node.below,
                       &width)
        return status
    for i in range(width + height):
        for j in range(min(i + 1, width)):
            value = panel[i * width + j]
            for k in range(j):
                value -= panel[i * width + k] * panel[j * width + k]
            if i == j and not value > 0:
                return j + 1
            panel[i * width + j] = sqrt(value) if i == j else value / panel[j * width + j]
    return 0


cdef inline void narrow_update(Node node, int64_t i, double *row, const double *columns
                               ) noexcept nogil:
    cdef int64_t j, k
    cdef double value
    for k in range(node.width):
        value = columns[k * node.height + i]
        for j in range(i + 1):
            row[j] -= value * columns[k * node.height + j]


cdef inline void transpose(Node node, double *columns) noexcept nogil:
    cdef int64_t i, k
    for i in range(node.height):
        for k in range(node.width):
            columns[k * node.height + i] = node.below[i * node.width + k]


cdef inline void exchange_row(Node node, Node up, double *corner, int64_t i, double *row,
                              bint gather) noexcept nogil:
    """Add row i of a child's update to its parent's front, or read it from there."""
    cdef const int32_t *relative = node.relative
    cdef double *front = up.panel + relative[i] * up.width
    cdef int64_t j, split = i + 1
    if relative[i] >= up.width:
        split = 0
        while relative[split] < up.width:
            split += 1
        corner += (relative[i] - up.width) * up.height - up.width
    if gather:
        for j in range(split):
            row[j] = front[relative[j]]
        for j in range(split, i + 1):
            row[j] = corner[relative[j]]
    else:
        for j in range(split):
            front[relative[j]] += row[j]
        for j in range(split, i + 1):
            corner[relative[j]] += row[j]


cdef void invert_panel(Node node, double *corner, double *work) noexcept nogil:
    """Turn a panel of L into one of the inverse, given the inverse among its rows."""
    cdef int width = node.width, height = node.height, status, strip
    cdef int64_t start = 0
    cdef double one = 1
    if height:
        blas.dtrsm(b'L', b'U', b'N', b'N', &width, &height, &one, node.panel, &width,
                   node.below, &width)
    memcpy(work, node.below, node.width * node.height * sizeof(double))
    memset(node.below, 0, node.width * node.height * sizeof(double))
    lapack.dpotri(b'U', &width, node.panel, &width, &status)
    cdef double minus = -1
    while start < height:
        strip = min(STRIP, height - start)
        blas.dsymm(b'R', b'U', &width, &strip, &minus, corner + start * height + start, &height,
                   work + start * width, &width, &one, node.below + start * width, &width)
        product(b'N', b'N', strip, width, start, -1, corner + start * height, height, work,
                width, node.below + start * width, width)
        product(b'T', b'N', start, width, strip, -1, corner + start * height, height,
                work + start * width, width, node.below, width)
        start += STRIP
    product(b'T', b'N', width, width, height, -1, work, width, node.below, width, node.panel,
            width)


cdef inline double dot(const double *left, const double *right, int64_t size) noexcept nogil:
    cdef double sums[4]
    cdef int64_t i, lane
    sums[0] = sums[1] = sums[2] = sums[3] = 0
    for i in range(size // 4):
        for lane in range(4):
            sums[lane] += left[4 * i + lane] * right[4 * i + lane]
    for i in range(size - size % 4, size):
        sums[0] += left[i] * right[i]
    return sums[0] + sums[1] + sums[2] + sums[3]


cdef void invert_narrow(Node node, Node up, double *up_corner, double *corner,
                        double *work) noexcept nogil:
    """The same for a few columns, reading the parent's front a row at a time."""
    cdef int64_t width = node.width, height = node.height, i, j, k, m
    cdef double *columns = work
    cdef double *result = work + width * height
    cdef double *row = result + width * height
    cdef double inverse[NARROW][NARROW]
    cdef double value
    for i in range(width):
        for j in range(i + 1):
            value = i == j
            for k in range(j, i):
                value -= node.panel[i * width + k] * inverse[k][j]
            inverse[i][j] = value / node.panel[i * width + i]
    memset(work, 0, 2 * width * height * sizeof(double))
    for k in range(width):
        for m in range(k, width):
            for i in range(height):
                columns[k * height + i] += node.below[i * width + m] * inverse[m][k]
    for i in range(height):
        if corner:
            row = corner + i * height
        exchange_row(node, up, up_corner, i, row, True)
        for k in range(width):
            value = columns[k * height + i]
            result[k * height + i] -= dot(row, columns + k * height, i + 1)
            for j in range(i):
                result[k * height + j] -= value * row[j]
    for k in range(width):
        for i in range(height):
            node.below[i * width + k] = result[k * height + i]
        for j in range(k + 1):
            value = -dot(columns + k * height, result + j * height, height)
            for m in range(k, width):
                value += inverse[m][k] * inverse[m][j]
            node.panel[k * width + j] = value


cdef inline void subtract_multiple(double *target, double scale, const double *source,
                                   int64_t count) noexcept nogil:
    cdef int64_t c
    for c in range(count):
        target[c] -= scale * source[c]


cdef inline void sweep_node(Node node, double *x, int64_t count, bint back) noexcept nogil:
    cdef int64_t width = node.width, step, i, j, c, total = node.width + node.height
    cdef double *own = x + node.first * count
    cdef double *target
    cdef double *row
    for step in range(total):
        i = total - 1 - step if back else step
        row = node.panel + i * width
        target = own + i * count if i < width else x + node.rows[i - width] * count
        if not back:
            for j in range(min(i, width)):
                subtract_multiple(target, row[j], own + j * count, count)
        if i < width:
            for c in range(count):
                target[c] /= row[i]
        if back:
            for j in range(min(i, width)):
                subtract_multiple(own + j * count, row[j], target, count)


cdef class Fronts:
    """The supernodes, in an order that has every subtree contiguous and its root last."""

    cdef const int64_t[::1] first, row_starts, offsets, parent, owner
    cdef const int32_t[::1] rows, relative
    cdef int64_t[::1] eldest
    cdef int64_t tail, work_size

    def __cinit__(self, first, row_starts, offsets, parent, owner, rows, relative):
        self.first, self.row_starts, self.offsets = first, row_starts, offsets
        self.parent, self.owner, self.rows, self.relative = parent, owner, rows, relative
        self.tail = len(parent) - 1
        self.work_size = (np.diff(row_starts) * (2 * np.diff(first) + STRIP)).max() + 1
        self.eldest = np.full(len(parent), -1, np.int64)
        cdef int64_t s
        for s in range(self.tail, -1, -1):
            if self.parent[s] >= 0:
                self.eldest[self.parent[s]] = s

    cdef inline Node node(self, int64_t s, double *values) noexcept nogil:
        cdef int64_t width = self.first[s + 1] - self.first[s], start = self.row_starts[s]
        cdef double *panel = values + self.offsets[s]
        return Node(self.first[s], width, self.row_starts[s + 1] - start,
                    self.parent[s] if self.parent[s] >= 0 else self.tail, panel,
                    panel + width * width, &self.rows[start], &self.relative[start])

    def locate(self, const int64_t[::1] rows, const int64_t[::1] columns):
        """Where elements of the reordered matrix are stored; -1 outside the factor's pattern."""
        cdef int64_t[::1] found = np.empty(rows.shape[0], np.int64)
        cdef int64_t k, row, column, s, low, high, middle
        cdef Node node
        with nogil:
            for k in range(rows.shape[0]):
                row, column = max(rows[k], columns[k]), min(rows[k], columns[k])
                s = self.owner[column]
                node = self.node(s, NULL)
                low = row - node.first
                if low >= node.width:
                    low, high = 0, node.height
                    while low < high:
                        middle = (low + high) // 2
                        if node.rows[middle] < row:
                            low = middle + 1
                        else:
                            high = middle
                    if low == node.height or node.rows[low] != row:
                        found[k] = -1
                        continue
                    low += node.width
                found[k] = self.offsets[s] + low * node.width + column - node.first
        return np.asarray(found)

    cdef int64_t factor_all(self, double *values, double **corners, double *work) noexcept nogil:
        cdef int64_t s, i, failed, start, strip, height
        cdef Node node, up
        cdef double *block
        cdef double *spare
        for s in range(self.tail):
            node = self.node(s, values)
            up, height = self.node(node.parent, values), node.height
            failed = factor_panel(node)
            if failed:
                return node.first + failed - 1
            if up.height and not corners[node.parent]:
                corners[node.parent] = <double *> calloc(up.height * up.height, sizeof(double))
                if not corners[node.parent]:
                    return NO_MEMORY
            spare = work + node.width * height
            if node.width <= NARROW:
                transpose(node, work)
            start = 0
            while start < height:
                strip = 1 if node.width <= NARROW else min(STRIP, height - start)
                block = corners[s] + start * height if corners[s] else spare
                if not corners[s]:
                    memset(block, 0, ((strip - 1) * height + start + strip) * sizeof(double))
                if node.width <= NARROW:
                    narrow_update(node, start, block, work)
                else:
                    product(b'N', b'T', strip, start + strip, node.width, -1,
                            node.below + start * node.width, node.width, node.below, node.width,
                            block, height)
                for i in range(strip):
                    exchange_row(node, up, corners[node.parent], start + i, block + i * height,
                                 False)
                start += strip
            free(corners[s])
            corners[s] = NULL
        return DONE

    cdef int64_t invert_all(self, double *values, double **corners, double *work) noexcept nogil:
        cdef int64_t s, i
        cdef Node node, up
        for s in range(self.tail - 1, -1, -1):
            node = self.node(s, values)
            up = self.node(node.parent, values)
            if node.height and (self.eldest[s] >= 0 or node.width > NARROW):
                corners[s] = <double *> malloc(node.height * node.height * sizeof(double))
                if not corners[s]:
                    return NO_MEMORY
            if node.width <= NARROW:
                invert_narrow(node, up, corners[node.parent], corners[s], work)
            else:
                for i in range(node.height):
                    exchange_row(node, up, corners[node.parent], i, corners[s] + i * node.height,
                                 True)
                invert_panel(node, corners[s], work)
            if self.eldest[s] < 0:
                free(corners[s])
                corners[s] = NULL
            if self.eldest[node.parent] == s:
                free(corners[node.parent])
                corners[node.parent] = NULL
        return DONE

    cdef int64_t traverse(self, double[::1] values, bint invert) except? -3:
        cdef double[::1] work = np.empty(self.work_size)
        cdef double **corners = <double **> calloc(self.tail + 1, sizeof(double *))
        cdef int64_t s, status = NO_MEMORY
        if corners:
            with nogil:
                if invert:
                    status = self.invert_all(&values[0], corners, &work[0])
                else:
                    status = self.factor_all(&values[0], corners, &work[0])
                for s in range(self.tail):
                    free(corners[s])
                free(corners)
        if status == NO_MEMORY:
            raise MemoryError
        return status

    def factor(self, double[::1] values):
        """Leaves the Schur complement in the tail. Returns a column that failed, or -1."""
        return self.traverse(values, False)

    def invert(self, double[::1] values):
        """Takahashi's recurrence in place, once the tail holds its own inverse."""
        self.traverse(values, True)

    def sweep(self, double[::1] values, double[:, ::1] x, bint back):
        """Substitute forwards up to the tail, or backwards from it."""
        cdef int64_t step, count = x.shape[1]
        cdef Node node
        with nogil:
            for step in range(self.tail):
                node = self.node(self.tail - 1 - step if back else step, &values[0])
                if count == 1:  # a constant, so that the compiler drops the inner loops
                    sweep_node(node, &x[0, 0], 1, back)
                else:
                    sweep_node(node, &x[0, 0], count, back)

    def columns(self, double[::1] values, const int64_t[::1] starts):
        """The rows and values of L, column after column."""
        cdef int64_t size = starts[starts.shape[0] - 1], s, i, j, k = 0
        cdef int32_t[::1] rows = np.empty(size, np.int32)
        cdef double[::1] out = np.empty(size)
        cdef Node node
        with nogil:
            for s in range(self.tail + 1):
                node = self.node(s, &values[0])
                for j in range(node.width):
                    for i in range(j, node.width + node.height):
                        rows[k] = node.first + i if i < node.width else node.rows[i - node.width]
                        out[k] = node.panel[i * node.width + j]
                        k += 1
        return np.asarray(rows), np.asarray(out)
