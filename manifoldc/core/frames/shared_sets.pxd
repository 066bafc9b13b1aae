# cython: cdivision=True, cpow=True, infer_types=True
"""The disjoint sets of runtime/sets.pxd, for threads that join them at the same time.

A link only ever moves to a lower member of its own set, and the lowest member's link moves only if
no other thread has moved it. So whatever the threads' timing, the sets come out the same.
"""

from libc.stdint cimport int32_t

from manifoldc.core.runtime.platform cimport shared_get, shared_replace, shared_set


cdef inline int32_t find_shared_set(int32_t* link, int32_t member) noexcept nogil:
    """Return the lowest member of a member's set, and shorten the path to it on the way."""
    # Most members are their set's lowest or link straight to it, and neither enters the loop.
    cdef int32_t parent = shared_get(link + member)
    cdef int32_t above = shared_get(link + parent)
    while above != parent:
        shared_set(link + member, above)
        member = parent
        parent = above
        above = shared_get(link + parent)
    return parent


cdef inline int32_t unite_shared(int32_t* link, int32_t a, int32_t b) noexcept nogil:
    """Join the sets of a and b, and return the lowest member of the result."""
    while True:
        a = find_shared_set(link, a)
        b = find_shared_set(link, b)
        if a == b or shared_replace(link + max(a, b), max(a, b), min(a, b)):
            return min(a, b)
