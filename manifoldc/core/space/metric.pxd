# cython: cdivision=True, cpow=True, infer_types=True
"""How distance is measured, and the units that it is measured in.

Coordinates are rescaled by a power of two, which loses nothing and keeps their squares in range.
Between rescaled coordinates, a distance comes in three units:

- A *key* is what searches compare. It is a plain sum over the axes, with no root taken.
- A *length* is the metric's distance, times 2 ** `length_exponent`.
- A *span* is a length in the units of the coordinates, so that its square cannot overflow.

With r for the Euclidean distance between two points, a for the arc whose chord that is, and m for
the Manhattan or precomputed distance:

    metric                    key    length    span
    euclidean                 r²     r         r
    sqeuclidean               r²     r²        r
    cosine, correlation       r²     r²        r
    haversine                 r²     a         a
    manhattan, precomputed    m      m         m
"""

from libc.math cimport frexp, ldexp, sin, sqrt

from manifoldc.core.header cimport (
    MC_CORRELATION, MC_COSINE, MC_EUCLIDEAN, MC_HAVERSINE, MC_MANHATTAN, MC_PRECOMPUTED,
    MC_SQEUCLIDEAN,
)
from manifoldc.core.runtime.vector cimport (
    Vector, add, if_less, minimum, multiply, splat, square_root, store, subtract,
)
from manifoldc.core.space.cell cimport MAX_WIDTH, PeriodicCell, is_periodic
from manifoldc.core.space.source cimport RowSource

cdef enum:
    # The largest coordinate becomes about 2 ** this. That is near the top of the range that squares
    # allow, so that a huge outlier leaves the other points' squares far from underflow.
    TOP_EXPONENT = 400
    # Up to a sine of 1/2, this many terms of the arcsine's series leave only rounding.
    ARCSINE_TERMS = 23


cdef extern from *:
    """
    #define RIGHT_ANGLE 1.5707963267948966
    #define LONGEST_CHORD 1.5
    """
    const double RIGHT_ANGLE
    # In diameters, this is above any chord, however rounded, and below the longest arc. A key whose
    # root is larger stands for that root, so that a length past the antipode has a key too.
    const double LONGEST_CHORD


cdef struct PowerOfTwo:  # third * third * remainder, which may be out of a double's range
    double third  # 2 ** a third of the exponent
    double remainder


cdef enum Accuracy:  # of the searches for neighbours
    ALWAYS_EXACT
    EXACT_IF_FAST
    APPROXIMATE


cdef struct Space:
    int metric  # an mc_metric
    Accuracy accuracy
    Py_ssize_t dims
    int exponent  # coordinates were multiplied by 2 ** exponent
    double diameter  # of the sphere, rescaled; only with MC_HAVERSINE
    PeriodicCell cell  # in the caller's units
    const double* period  # a rectangular cell's, rescaled; otherwise NULL
    const double* images  # a slanted cell's, rescaled; otherwise NULL
    # With MC_PRECOMPUTED, a point's one coordinate holds its row in the caller's square matrix.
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


cdef inline bint is_angular(const Space* space) noexcept nogil:
    """Tell whether a distance is 1 less the cosine between two vectors."""
    return space.metric == MC_COSINE or space.metric == MC_CORRELATION


cdef inline bint lengths_are_squares(const Space* space) noexcept nogil:
    return space.metric == MC_SQEUCLIDEAN or is_angular(space)


cdef inline Vector arcsine(Vector sine) noexcept nogil:
    """Return the angles of sines from 0 to 1, with the same bits on every processor."""
    cdef int term
    cdef double odd
    half = splat(0.5)
    # Above a half, the series is summed for half of what the angle lacks of a right one.
    half_rest = square_root(multiply(subtract(splat(1), sine), half))
    small = if_less(half, sine, half_rest, sine)
    square = multiply(small, small)
    series = splat(1)
    for term in range(ARCSINE_TERMS, 0, -1):
        odd = 2 * term - 1
        ratio = multiply(square, splat(odd * odd / ((odd + 1) * (odd + 2))))
        series = add(splat(1), multiply(series, ratio))
    angle = multiply(small, series)
    return if_less(half, sine, subtract(splat(RIGHT_ANGLE), add(angle, angle)), angle)


cdef inline Vector arcs_of(const Space* space, Vector keys) noexcept nogil:
    chord = square_root(keys)
    sine = multiply(chord, splat(1 / space.diameter))
    arc = multiply(arcsine(minimum(sine, splat(1))), splat(space.diameter))
    return if_less(splat(LONGEST_CHORD), sine, chord, arc)


cdef inline Vector lengths_of(const Space* space, Vector keys) noexcept nogil:
    if space.metric == MC_EUCLIDEAN:
        return square_root(keys)
    if space.metric == MC_HAVERSINE:
        return arcs_of(space, keys)
    return keys


cdef inline double length_of(const Space* space, double key) noexcept nogil:
    cdef double arcs[MAX_WIDTH]
    if space.metric == MC_HAVERSINE:
        store(arcs, arcs_of(space, splat(key)))
        return arcs[0]
    return sqrt(key) if space.metric == MC_EUCLIDEAN else key


cdef inline double key_of(const Space* space, double length) noexcept nogil:
    if space.metric != MC_EUCLIDEAN and space.metric != MC_HAVERSINE:
        return length
    if space.metric == MC_HAVERSINE and length < RIGHT_ANGLE * space.diameter:
        length = space.diameter * sin(length / space.diameter)
    return length * length


cdef inline double span_of(const Space* space, double length) noexcept nogil:
    return sqrt(length) if lengths_are_squares(space) else length


cdef inline int length_exponent(const Space* space) noexcept nogil:
    """Return the power of two by which lengths exceed the caller's distances."""
    if is_angular(space):
        # Such a distance is half of the squared distance between unit vectors.
        return 2 * space.exponent + 1
    if space.metric == MC_SQEUCLIDEAN:
        return 2 * space.exponent
    return space.exponent
