# cython: cdivision=True, cpow=True, infer_types=True
"""How distance is measured, and the units that it is measured in.

Coordinates are rescaled by a power of two, which loses nothing and keeps their squares in range.
Between rescaled coordinates, a distance comes in three units:

- A *key* is what searches compare. It is a plain sum over the axes, with no root taken.
- A *length* is the metric's distance, times 2 ** `length_exponent`.
- A *span* is a length in the units of the coordinates, so that its square cannot overflow.

With r for the Euclidean distance between two points, and m for the Manhattan or precomputed one:

    metric                    key    length    span
    euclidean                 r²     r         r
    sqeuclidean, cosine       r²     r²        r
    manhattan, precomputed    m      m         m
"""

from libc.math cimport frexp, ldexp, sqrt

from manifoldc.core.header cimport (
    MC_COSINE, MC_EUCLIDEAN, MC_MANHATTAN, MC_PRECOMPUTED, MC_SQEUCLIDEAN,
)
from manifoldc.core.space.cell cimport PeriodicCell, is_periodic
from manifoldc.core.space.source cimport RowSource

cdef enum:
    # The largest coordinate becomes about 2 ** this. That is near the top of the range that squares
    # allow, so that a huge outlier leaves the other points' squares far from underflow.
    TOP_EXPONENT = 400


cdef struct PowerOfTwo:  # third * third * remainder, which may be out of a double's range
    double third  # 2 ** a third of the exponent
    double remainder


cdef struct Space:
    int metric  # an mc_metric
    Py_ssize_t dims
    int exponent  # coordinates were multiplied by 2 ** exponent
    PeriodicCell cell  # in the caller's units
    const double* period  # a rectangular cell's, rescaled; otherwise NULL
    const double* images  # a slanted cell's, rescaled; otherwise NULL
    # With MC_PRECOMPUTED, a point's one coordinate is its row in the caller's square matrix.
    RowSource matrix  # its start is NULL if there is none
    Py_ssize_t matrix_size  # 0 for the other metrics


cdef inline PowerOfTwo power_of_two(int exponent) noexcept nogil:
    cdef int third = exponent // 3
    return PowerOfTwo(third=ldexp(1, third), remainder=ldexp(1, exponent - 2 * third))


cdef inline double times_power(double value, PowerOfTwo scale) noexcept nogil:
    return value * scale.third * scale.third * scale.remainder


cdef inline int exponent_for(double largest) noexcept nogil:
    """Return the exponent of a space whose largest coordinate, before rescaling, is this."""
    cdef int exponent = 0
    frexp(largest, &exponent)
    return TOP_EXPONENT - exponent


cdef inline bint keys_are_squares(const Space* space) noexcept nogil:
    return space.metric != MC_MANHATTAN and space.metric != MC_PRECOMPUTED


cdef inline bint keys_are_plain_squares(const Space* space) noexcept nogil:
    """Tell whether a key is the squared Euclidean distance, with no periodic box."""
    return keys_are_squares(space) and not is_periodic(&space.cell)


cdef inline bint lengths_are_squares(const Space* space) noexcept nogil:
    return space.metric == MC_SQEUCLIDEAN or space.metric == MC_COSINE


cdef inline double length_of(const Space* space, double key) noexcept nogil:
    return sqrt(key) if space.metric == MC_EUCLIDEAN else key


cdef inline double key_of(const Space* space, double length) noexcept nogil:
    return length * length if space.metric == MC_EUCLIDEAN else length


cdef inline double span_of(const Space* space, double length) noexcept nogil:
    return sqrt(length) if lengths_are_squares(space) else length


cdef inline int length_exponent(const Space* space) noexcept nogil:
    """Return the power of two by which lengths exceed the caller's distances."""
    if space.metric == MC_COSINE:
        # The cosine distance is half of the squared distance between unit vectors.
        return 2 * space.exponent + 1
    if space.metric == MC_SQEUCLIDEAN:
        return 2 * space.exponent
    return space.exponent
