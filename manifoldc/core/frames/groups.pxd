# cython: cdivision=True, cpow=True, infer_types=True
"""What friends of friends asks of a search, and what the search gives back.

Two rows are *friends* if they are within the cutoff. A *core* row has weight, and enough of it
among its friends. A *group* is a set of core rows that friendships join, with the other rows whose
nearest core friend is among them.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, ldexp, nextafter
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from manifoldc.core.model.cut cimport rounded_weight
from manifoldc.core.space.metric cimport (
    Space, key_of, length_exponent, length_of, power_of_two, span_of, times_power,
)

cdef enum:
    # A key that is computed from a distance is off by far fewer roundings than this.
    MOST_KEY_NUDGES = 16


cdef struct Groups:
    Py_ssize_t count
    # Each row's group, or -1. Groups are numbered in order of their lowest core row's coordinates.
    int32_t* of_row
    uint8_t* is_core  # for each row


cdef inline double largest_key_within(const Space* space, double distance) noexcept nogil:
    """Return the largest key whose length is at most a distance in the caller's units.

    A pair is then within the cutoff exactly if its distance, as we would report it, is.
    """
    cdef int _nudge
    cdef double length = times_power(distance, power_of_two(length_exponent(space)))
    cdef double key = min(key_of(space, length), DBL_MAX)
    for _nudge in range(MOST_KEY_NUDGES):
        if length_of(space, key) > length:
            key = nextafter(key, 0)
        elif key < DBL_MAX and length_of(space, nextafter(key, INFINITY)) <= length:
            key = nextafter(key, INFINITY)
        else:
            break
    return key


cdef inline double span_of_distance(int metric, double distance) noexcept nogil:
    """Return the span of a distance, with both in the caller's units."""
    cdef Space space
    memset(&space, 0, sizeof(space))
    space.metric = metric
    return span_of(&space, ldexp(distance, length_exponent(&space)))


cdef inline bint weighs_at_least(double weight, double least) noexcept nogil:
    """Compare a sum of weights with a limit. A limit of 1 passes any weight, as masses need."""
    return least == 1 or rounded_weight(weight) >= rounded_weight(least)
