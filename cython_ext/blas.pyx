"""BLAS and LAPACK on views of larger arrays, in place and without the GIL.

A view may run along rows or along columns, so a transpose is just `view.T`. Triangular and
symmetric matrices are C-ordered views of which the lower triangle counts.
"""

from cython cimport floating
from scipy.linalg cimport cython_blas as blas, cython_lapack as lapack


cdef struct Layout:
    void *data
    int lead
    bint by_rows


cdef Layout layout(const floating[:, :] view) except *:
    cdef Py_ssize_t size = sizeof(floating)
    cdef Py_ssize_t down = view.strides[0] // size, across = view.strides[1] // size
    cdef Py_ssize_t rows = view.shape[0], columns = view.shape[1]
    cdef void *data = <void *> &view[0, 0]
    if (across == 1 or columns == 1) and (down >= columns or rows == 1):
        return Layout(data, max(down if rows > 1 else 1, columns, 1), True)
    if (down == 1 or rows == 1) and (across >= rows or columns == 1):
        return Layout(data, max(across if columns > 1 else 1, rows, 1), False)
    raise ValueError("a matrix must be contiguous along its rows or its columns")


cdef Layout by_rows(const floating[:, :] view) except *:
    cdef Layout found = layout(view)
    if not found.by_rows:
        raise ValueError("this matrix must be contiguous along its rows")
    return found


def add_product(floating[:, :] out, const floating[:, :] left, const floating[:, :] right,
                double scale):
    """out += scale · left · right"""
    cdef int m = out.shape[0], n = out.shape[1], k = left.shape[1]
    if left.shape[0] != m or right.shape[0] != k or right.shape[1] != n:
        raise ValueError("the shapes of a product do not match")
    if m == 0 or n == 0 or k == 0:
        return
    cdef Layout a = layout(left), b = layout(right), c = layout(out)
    if c.by_rows:
        a, b, m, n = b, a, n, m
    cdef char turn_a = b'N' if a.by_rows == c.by_rows else b'T'
    cdef char turn_b = b'N' if b.by_rows == c.by_rows else b'T'
    cdef floating one = 1, factor = scale
    if floating is float:
        gemm = blas.sgemm
    else:
        gemm = blas.dgemm
    with nogil:
        gemm(&turn_a, &turn_b, &m, &n, &k, &factor, <floating *> a.data, &a.lead,
             <floating *> b.data, &b.lead, &one, <floating *> c.data, &c.lead)


def add_square(floating[:, :] out, const floating[:, :] factor, double scale):
    """The lower triangle of out += scale · factor · factor′"""
    cdef int n = out.shape[0], k = factor.shape[1]
    if n == 0 or k == 0:
        return
    cdef Layout a = layout(factor), c = by_rows(out)
    cdef char turn = b'T' if a.by_rows else b'N'
    cdef floating one = 1, weight = scale
    if floating is float:
        syrk = blas.ssyrk
    else:
        syrk = blas.dsyrk
    with nogil:
        syrk(b'U', &turn, &n, &k, &weight, <floating *> a.data, &a.lead, &one,
             <floating *> c.data, &c.lead)


def triangular(const floating[:, :] lower, floating[:, :] other, bint transpose, bint solve):
    """other = T · other, or T⁻¹ · other with `solve`; T is `lower` or its transpose."""
    cdef int m = other.shape[0], n = other.shape[1]
    if m == 0 or n == 0:
        return
    cdef Layout a = by_rows(lower), b = layout(other)
    cdef char side = b'R' if b.by_rows else b'L'
    cdef char turn = b'T' if transpose == b.by_rows else b'N'
    cdef floating one = 1
    if b.by_rows:
        m, n = n, m
    if floating is float:
        routine = blas.strsm if solve else blas.strmm
    else:
        routine = blas.dtrsm if solve else blas.dtrmm
    with nogil:
        routine(&side, b'U', &turn, b'N', &m, &n, &one, <floating *> a.data, &a.lead,
                <floating *> b.data, &b.lead)


def cholesky(floating[:, :] matrix):
    """Returns 0, or the number from 1 of the first pivot that is not positive."""
    cdef int n = matrix.shape[0], status = 0
    cdef Layout a = by_rows(matrix)
    with nogil:
        if floating is float:
            lapack.spotrf(b'U', &n, <float *> a.data, &a.lead, &status)
        else:
            lapack.dpotrf(b'U', &n, <double *> a.data, &a.lead, &status)
    return status


def invert_triangle(floating[:, :] lower):
    cdef int n = lower.shape[0], status = 0
    cdef Layout a = by_rows(lower)
    with nogil:
        if floating is float:
            lapack.strtri(b'U', b'N', &n, <float *> a.data, &a.lead, &status)
        else:
            lapack.dtrtri(b'U', b'N', &n, <double *> a.data, &a.lead, &status)


def square_triangle(floating[:, :] lower):
    """lower = the lower triangle of lower′ · lower"""
    cdef int n = lower.shape[0], status = 0
    cdef Layout a = by_rows(lower)
    with nogil:
        if floating is float:
            lapack.slauum(b'U', &n, <float *> a.data, &a.lead, &status)
        else:
            lapack.dlauum(b'U', &n, <double *> a.data, &a.lead, &status)
