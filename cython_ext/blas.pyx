"""BLAS and LAPACK on views of larger arrays, in place and without the GIL.

A view may run along rows or along columns, so a transpose is just `view.T`. Triangular and
symmetric matrices are C-ordered views of which the lower triangle counts.
"""

from scipy.linalg cimport cython_blas as blas, cython_lapack as lapack


cdef struct Layout:
    double *data
    int lead
    bint by_rows


cdef Layout layout(const double[:, :] view) except *:
    cdef Py_ssize_t down = view.strides[0] // 8, across = view.strides[1] // 8
    cdef Py_ssize_t rows = view.shape[0], columns = view.shape[1]
    cdef double *data = <double *> &view[0, 0]
    if (across == 1 or columns == 1) and (down >= columns or rows == 1):
        return Layout(data, max(down if rows > 1 else 1, columns, 1), True)
    if (down == 1 or rows == 1) and (across >= rows or columns == 1):
        return Layout(data, max(across if columns > 1 else 1, rows, 1), False)
    raise ValueError("a matrix must be contiguous along its rows or its columns")


cdef Layout by_rows(const double[:, :] view) except *:
    cdef Layout found = layout(view)
    if not found.by_rows:
        raise ValueError("this matrix must be contiguous along its rows")
    return found


def add_product(double[:, :] out, const double[:, :] left, const double[:, :] right,
                double scale):
    """out += scale · left · right"""
    cdef int m = out.shape[0], n = out.shape[1], k = left.shape[1]
    if left.shape[0] != m or right.shape[0] != k or right.shape[1] != n:
        raise ValueError("the shapes of a product do not match")
    if m == 0 or n == 0 or k == 0:
        return
    cdef Layout a = layout(left), b = layout(right), c = layout(out)
    cdef char turn_a = b'N' if a.by_rows == c.by_rows else b'T'
    cdef char turn_b = b'N' if b.by_rows == c.by_rows else b'T'
    cdef double one = 1
    with nogil:
        if c.by_rows:
            blas.dgemm(&turn_b, &turn_a, &n, &m, &k, &scale, b.data, &b.lead, a.data, &a.lead,
                       &one, c.data, &c.lead)
        else:
            blas.dgemm(&turn_a, &turn_b, &m, &n, &k, &scale, a.data, &a.lead, b.data, &b.lead,
                       &one, c.data, &c.lead)


def add_square(double[:, :] out, const double[:, :] factor, double scale):
    """The lower triangle of out += scale · factor · factor′"""
    cdef int n = out.shape[0], k = factor.shape[1]
    if n == 0 or k == 0:
        return
    cdef Layout a = layout(factor), c = by_rows(out)
    cdef char turn = b'T' if a.by_rows else b'N'
    cdef double one = 1
    with nogil:
        blas.dsyrk(b'U', &turn, &n, &k, &scale, a.data, &a.lead, &one, c.data, &c.lead)


def triangular(const double[:, :] lower, double[:, :] other, bint transpose, bint solve):
    """other = T · other, or T⁻¹ · other with `solve`; T is `lower` or its transpose."""
    cdef int m = other.shape[0], n = other.shape[1]
    if m == 0 or n == 0:
        return
    cdef Layout a = by_rows(lower), b = layout(other)
    cdef char side = b'R' if b.by_rows else b'L'
    cdef char turn = b'T' if transpose == b.by_rows else b'N'
    cdef double one = 1
    if b.by_rows:
        m, n = n, m
    with nogil:
        if solve:
            blas.dtrsm(&side, b'U', &turn, b'N', &m, &n, &one, a.data, &a.lead, b.data, &b.lead)
        else:
            blas.dtrmm(&side, b'U', &turn, b'N', &m, &n, &one, a.data, &a.lead, b.data, &b.lead)


def cholesky(double[:, :] matrix):
    """Returns 0, or the number from 1 of the first pivot that is not positive."""
    cdef int n = matrix.shape[0], status = 0
    cdef Layout a = by_rows(matrix)
    with nogil:
        lapack.dpotrf(b'U', &n, a.data, &a.lead, &status)
    return status


def invert_triangle(double[:, :] lower):
    cdef int n = lower.shape[0], status = 0
    cdef Layout a = by_rows(lower)
    with nogil:
        lapack.dtrtri(b'U', b'N', &n, a.data, &a.lead, &status)


def square_triangle(double[:, :] lower):
    """lower = the lower triangle of lower′ · lower"""
    cdef int n = lower.shape[0], status = 0
    cdef Layout a = by_rows(lower)
    with nogil:
        lapack.dlauum(b'U', &n, a.data, &a.lead, &status)
