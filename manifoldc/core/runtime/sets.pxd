# cython: cdivision=True, cpow=True, infer_types=True
"""Disjoint sets over an array of links.

Each member links to a lower member of its set. The lowest links to itself, and stands for the set.
"""

from libc.stdint cimport int32_t

from manifoldc.core.runtime.memory cimport alloc_indices, alloc_range
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef inline int32_t* new_disjoint_sets(Workspace* ws, Py_ssize_t count) noexcept nogil:
    """Put every member in a set of its own."""
    return alloc_range(ws, count)


cdef inline void labels_to_sets(
    Workspace* ws, int32_t* labels, Py_ssize_t count, Py_ssize_t n_labels
) noexcept nogil:
    """Replace the members' labels by links, so that those of one label make one set."""
    cdef Py_ssize_t member
    lowest = alloc_indices(ws, n_labels)
    if failed(ws):
        return
    for member in reversed(range(count)):
        lowest[labels[member]] = <int32_t>member
    for member in range(count):
        labels[member] = lowest[labels[member]]


cdef inline int32_t find_set(int32_t* link, Py_ssize_t member) noexcept nogil:
    """Return the lowest member of a member's set, and halve the path to it on the way."""
    while link[member] != member:
        link[member] = link[link[member]]
        member = link[member]
    return <int32_t>member


cdef inline bint unite(int32_t* link, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    """Join the sets of a and b, and tell whether they were apart."""
    if link[a] == link[b]:  # This is the usual case once the sets are large, and is well predicted.
        return False
    cdef int32_t root_a = find_set(link, a)
    cdef int32_t root_b = find_set(link, b)
    link[max(root_a, root_b)] = min(root_a, root_b)
    return root_a != root_b


cdef inline void flatten_sets(int32_t* link, Py_ssize_t count) noexcept nogil:
    """Make every link point straight at its set's lowest member."""
    cdef Py_ssize_t i
    # One pass is enough, because a link leads to a lower member, which is already done.
    for i in range(count):
        link[i] = link[link[i]]
