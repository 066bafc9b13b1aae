# cython: cdivision=True, cpow=True, infer_types=True
"""A caller's matrix of distances as a space, in which a row's one coordinate is a row number."""

from libc.math cimport fabs

from manifoldc.core.header cimport MC_BAD_SHAPE, MC_BAD_VALUE
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.coordinates cimport VANISHING_RATIO
from manifoldc.core.space.metric cimport Space, exponent_for
from manifoldc.core.space.source cimport RowSource, check_source, source_value


cdef extern from *:
    """
    #define PRECOMPUTED_ROUNDING 1e-6
    #define PRECOMPUTED_ZERO 1e-250
    """
    # The diagonal and the symmetry may be off by this share of the largest distance, which is what
    # float32 arithmetic may have left.
    const double PRECOMPUTED_ROUNDING
    # Rows that are within this share of the largest distance are one point. It is about where
    # coordinates become zero.
    const double PRECOMPUTED_ZERO


cdef inline Py_ssize_t read_matrix_row(
    Workspace* ws, const RowSource* matrix, const double* weights, double largest, Py_ssize_t i,
    double* x,
) noexcept nogil:
    """Check row i up to the diagonal, and set x[i]. Return how many of those distances vanish.

    One loop does all three, because reading down the matching column is slow.
    """
    cdef Py_ssize_t j
    cdef Py_ssize_t n_vanishing = 0
    cdef double upper
    cdef double tolerance = PRECOMPUTED_ROUNDING * largest
    x[i] = i
    if source_value(matrix, i, i) > tolerance:
        fail(
            ws, MC_BAD_VALUE,
            "a precomputed matrix must have a zero diagonal, but row %.0f has %g",
            i, source_value(matrix, i, i),
        )
        return 0
    for j in range(i):
        upper = source_value(matrix, j, i)
        if fabs(source_value(matrix, i, j) - upper) > tolerance:
            fail(
                ws, MC_BAD_VALUE,
                "a precomputed matrix must be symmetric, but row %.0f, column %.0f is not", i, j,
            )
            return 0
        n_vanishing += 0 < upper < VANISHING_RATIO * largest
        if upper <= PRECOMPUTED_ZERO * largest and x[i] == i:
            if weights == NULL or weights[j] > 0:
                x[i] = x[j]
    return n_vanishing


cdef inline double* matrix_coordinates(
    Workspace* ws, Space* space, const RowSource* matrix, const double* weights, Py_ssize_t n
) noexcept nogil:
    """Check a matrix of distances, set the space's matrix and exponent, and return coordinates.

    A row at no distance from an earlier row with weight shares that row's coordinate, so the two
    become one point. Any other row's coordinate is its own number.
    """
    cdef Py_ssize_t i
    cdef Py_ssize_t n_pairs = n * (n - 1) // 2
    cdef Py_ssize_t n_vanishing = 0
    cdef double largest
    if n != space.matrix_size:
        fail(
            ws, MC_BAD_SHAPE, "a precomputed matrix must be square, but X has shape (%.0f, %.0f)",
            n, space.matrix_size,
        )
        return NULL
    largest = check_source(ws, matrix, n, are_distances=True)
    x = alloc_doubles(ws, n)
    if failed(ws):
        return NULL

    space.matrix = matrix[0]
    space.exponent = exponent_for(largest)
    for i in range(n):
        if interrupted(ws, 0):
            return NULL
        n_vanishing += read_matrix_row(ws, matrix, weights, largest, i, x)
    if 2 * n_vanishing > n_pairs:
        fail(
            ws, MC_BAD_VALUE,
            "X has a distance of %g, too large beside the rest: over 1e200 times most of them",
            largest, 0,
        )
    return x
