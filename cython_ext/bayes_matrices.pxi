# Square matrices with a row for each trait, stored row by row.


cdef void cholesky(double *matrix, int64_t size) noexcept nogil:
    """Replace a covariance matrix, which may be singular, by its lower factor."""
    cdef int64_t row, column, k
    cdef double left, pivot
    for row in range(size):
        for column in range(row + 1):
            left = matrix[size * row + column]
            for k in range(column):
                left -= matrix[size * row + k] * matrix[size * column + k]
            if column == row:
                matrix[size * row + row] = sqrt(left) if left > 0 else 0
            else:
                pivot = matrix[size * column + column]
                matrix[size * row + column] = left / pivot if pivot > 0 else 0
                matrix[size * column + row] = 0


cdef inline double inner(const double *first, const double *second, int64_t size) noexcept nogil:
    cdef double total = 0
    cdef int64_t i
    for i in range(size):
        total += first[i] * second[i]
    return total


cdef void times_transpose(
    const double *first, const double *second, double *out, int64_t size
) noexcept nogil:
    """out = first · second′"""
    cdef int64_t row, column
    for row in range(size):
        for column in range(size):
            out[size * row + column] = inner(first + size * row, second + size * column, size)


cdef inline void add_product(
    const double *matrix, const double *vector, double *to, int64_t size
) noexcept nogil:
    """to += matrix · vector"""
    cdef int64_t row
    for row in range(size):
        to[row] += inner(matrix + size * row, vector, size)


cdef inline void add_outer(
    const double *first, const double *second, double *to, int64_t size
) noexcept nogil:
    """to += first · second′"""
    cdef int64_t row, column
    for row in range(size):
        for column in range(size):
            to[size * row + column] += first[row] * second[column]


cdef inline void add_normal(
    Random random, const double *factor, double *to, int64_t size
) noexcept nogil:
    """Add a normal vector whose covariance matrix has this lower `factor`."""
    cdef int64_t row, column
    cdef double deviate
    for column in range(size):
        if factor[size * column + column] > 0:
            deviate = random.normal()
            for row in range(column, size):
                to[row] += factor[size * row + column] * deviate
