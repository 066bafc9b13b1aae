# cython: cdivision=True, cpow=True, infer_types=True
"""Picking a few out of many without a branch for each. An item is *marked* by a negative number."""

from libc.stdint cimport int32_t

from manifoldc.core.runtime.vector cimport (
    WIDTH, add_integers, copy_marked, load_integers, splat_integer, store_integers,
)

cdef enum:
    # What `copy_marked` takes at once.
    MARKS_AT_ONCE = 16


cdef inline Py_ssize_t list_marked(
    const int32_t* marks, Py_ssize_t count, int32_t* listed
) noexcept nogil:
    """List the places of the marked ones among a multiple of MARKS_AT_ONCE, and count them."""
    cdef int32_t places[MARKS_AT_ONCE]
    cdef Py_ssize_t n_listed = 0
    cdef Py_ssize_t block, part
    cdef int32_t i
    for i in range(MARKS_AT_ONCE):
        places[i] = i
    for block in range(count // MARKS_AT_ONCE):
        n_listed += copy_marked(listed + n_listed, places, marks + block * MARKS_AT_ONCE)
        for part in range(MARKS_AT_ONCE // (2 * WIDTH)):
            at = places + part * 2 * WIDTH
            store_integers(at, add_integers(load_integers(at), splat_integer(MARKS_AT_ONCE)))
    return n_listed
