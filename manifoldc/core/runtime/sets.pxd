# cython: cdivision=True, cpow=True, infer_types=True
"""Disjoint sets over an array of links. A set's lowest member stands for it."""

from libc.stdint cimport int32_t

from manifoldc.core.runtime.memory cimport alloc_range
from manifoldc.core.runtime.workspace cimport Workspace


cdef inline int32_t* new_disjoint_sets(Workspace* ws, Py_ssize_t count) noexcept nogil:
    """Put every member in a set of its own."""
    return alloc_range(ws, count)


cdef inline int32_t find_set(int32_t* link, Py_ssize_t member) noexcept nogil:
    while link[member] != member:
        link[member] = link[link[member]]
        member = link[member]
    return <int32_t>member


cdef inline bint unite(int32_t* link, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    """Join the sets of a and b, and tell whether they were apart."""
    first, second = find_set(link, a), find_set(link, b)
    link[max(first, second)] = min(first, second)
    return first != second


cdef inline void flatten_sets(int32_t* link, Py_ssize_t count) noexcept nogil:
    """Make every link point straight at its set's lowest member."""
    for i in range(count):
        link[i] = link[link[i]]
