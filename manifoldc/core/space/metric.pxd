# cython: cdivision=True, cpow=True, infer_types=True
"""How distance is measured, and the units that it is measured in.

Coordinates are rescaled by a power of two, which loses nothing and keeps their squares in
range. Searches compare *keys*: squared distances, or the distances themselves for the
Manhattan and precomputed metrics. `length_of` turns a key into a distance.
"""

from libc.math cimport frexp, ldexp, sqrt

from manifoldc.core.header cimport (
    MC_COSINE, MC_EUCLIDEAN, MC_MANHATTAN, MC_PRECOMPUTED, MC_SQEUCLIDEAN,
)

cdef enum:
    # The largest coordinate becomes about 2 ** this. Near the top of the range that squares
    # allow, a huge outlier leaves the other points' squares far from underflow.
    TOP_EXPONENT = 400


cdef struct PowerOfTwo:  # a power of two that may be too large or small for one double
    double third, remainder


cdef struct Space:
    int metric
    Py_ssize_t dims
    int exponent  # coordinates were multiplied by 2 ** exponent
    const double* box  # the caller's periods, or NULL
    const double* period  # the same, rescaled
    # With MC_PRECOMPUTED, a point's one coordinate is its row in this matrix.
    const double* matrix
    Py_ssize_t matrix_size


cdef inline PowerOfTwo power_of_two(int exponent) noexcept nogil:
    return PowerOfTwo(ldexp(1, exponent // 3), ldexp(1, exponent - 2 * (exponent // 3)))


cdef inline double times_power(double value, PowerOfTwo scale) noexcept nogil:
    return value * scale.third * scale.third * scale.remainder


cdef inline int exponent_for(double largest) noexcept nogil:
    cdef int exponent = 0
    frexp(largest, &exponent)
    return TOP_EXPONENT - exponent


cdef inline bint keys_are_squares(const Space* space) noexcept nogil:
    return space.metric != MC_MANHATTAN and space.metric != MC_PRECOMPUTED


cdef inline double length_of(const Space* space, double key) noexcept nogil:
    return sqrt(key) if space.metric == MC_EUCLIDEAN else key


cdef inline double key_of(const Space* space, double length) noexcept nogil:
    return length * length if space.metric == MC_EUCLIDEAN else length


cdef inline bint lengths_are_squares(const Space* space) noexcept nogil:
    return space.metric == MC_SQEUCLIDEAN or space.metric == MC_COSINE


cdef inline double span_of(const Space* space, double length) noexcept nogil:
    """Return a length in the units of the coordinates, where no square can overflow."""
    return sqrt(length) if lengths_are_squares(space) else length


cdef inline int length_exponent(const Space* space) noexcept nogil:
    """Return the power of two by which lengths here exceed the caller's distances."""
    if space.metric == MC_COSINE:  # half the squared distance between unit vectors
        return 2 * space.exponent + 1
    return 2 * space.exponent if space.metric == MC_SQEUCLIDEAN else space.exponent
