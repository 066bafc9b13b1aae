"""Disjoint sets over an array of links. A set's lowest member stands for it."""

from libc.stdint cimport int32_t

from manifoldc.core.runtime.workspace cimport Workspace, indices


cdef inline int32_t* identity(Workspace* ws, Py_ssize_t count) noexcept nogil:
    """Return 0, 1, 2 and so on: as links, every member in a set of its own."""
    link = indices(ws, count)
    if link != NULL:
        for i in range(count):
            link[i] = <int32_t>i
    return link


cdef inline int32_t find(int32_t* link, Py_ssize_t member) noexcept nogil:
    while link[member] != member:
        link[member] = link[link[member]]
        member = link[member]
    return <int32_t>member


cdef inline bint unite(int32_t* link, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    """Join the sets of a and b, and tell whether they were apart."""
    first, second = find(link, a), find(link, b)
    link[max(first, second)] = min(first, second)
    return first != second


cdef inline void flatten(int32_t* link, Py_ssize_t count) noexcept nogil:
    """Make every link point straight at its set's lowest member."""
    for i in range(count):
        link[i] = link[link[i]]
