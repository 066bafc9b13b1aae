# cython: cdivision=True, cpow=True, infer_types=True
"""Edges between points. A spanning tree's edges, in some order, are a hierarchy."""

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_range, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef struct Edge:
    int32_t a
    int32_t b
    double length


cdef struct Edges:
    Edge* items
    Py_ssize_t count


cdef inline Edges alloc_edges(Workspace* ws, Py_ssize_t room) noexcept nogil:
    """Return an empty list with room for this many edges. It never grows."""
    cdef Edges edges
    edges.items = <Edge*>alloc(ws, room, sizeof(Edge))
    edges.count = 0
    return edges


cdef inline void add_edge(Edges* edges, Py_ssize_t a, Py_ssize_t b, double length) noexcept nogil:
    edges.items[edges.count] = Edge(a=<int32_t>a, b=<int32_t>b, length=length)
    edges.count += 1


cdef inline void sort_edges_by(
    Workspace* ws, Edges* edges, Py_ssize_t first, const double* value
) noexcept nogil:
    """Sort the edges from `first` on by rising value, keeping ties as they are.

    `value[i]` belongs to the edge at `first + i`.
    """
    cdef Py_ssize_t count = edges.count - first
    cdef Py_ssize_t i
    mark = mark_scratch(ws)
    order = alloc_range(ws, count)
    unsorted = <Edge*>alloc(ws, count, sizeof(Edge))
    sort_by(ws, order, count, value)
    if failed(ws):
        return
    memcpy(unsorted, edges.items + first, count * sizeof(Edge))
    for i in range(count):
        edges.items[first + i] = unsorted[order[i]]
    release_scratch(ws, mark)


cdef inline void sort_edges(Workspace* ws, Edges* edges, Py_ssize_t first) noexcept nogil:
    """Sort the edges from `first` on, shortest first."""
    cdef Py_ssize_t count = edges.count - first
    cdef Py_ssize_t i
    mark = mark_scratch(ws)
    lengths = alloc_doubles(ws, count)
    if failed(ws):
        return
    for i in range(count):
        lengths[i] = edges.items[first + i].length
    sort_edges_by(ws, edges, first, lengths)
    release_scratch(ws, mark)
