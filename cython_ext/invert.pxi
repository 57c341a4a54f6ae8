# The inverse of a small matrix that is stored row by row.


cdef inline void invert(double *matrix, int size) noexcept nogil:
    """Replace a positive definite matrix by its inverse, by Gauss-Jordan elimination."""
    cdef int pivot, row, k
    cdef double multiple
    cdef double *own
    cdef double *other
    for pivot in range(size):
        own = matrix + pivot * size
        multiple, own[pivot] = 1 / own[pivot], 1
        for k in range(size):
            own[k] *= multiple
        for row in range(size):
            if row != pivot:
                other = matrix + row * size
                multiple, other[pivot] = other[pivot], 0
                for k in range(size):
                    other[k] -= multiple * own[k]
