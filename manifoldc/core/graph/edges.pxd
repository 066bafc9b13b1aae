# cython: cdivision=True, cpow=True, infer_types=True
"""Edges between points. A spanning tree's edges, in some order, are a hierarchy."""

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, mark_scratch, release_scratch
from manifoldc.core.runtime.sets cimport new_disjoint_sets
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef struct Edge:
    int32_t a, b
    double length


cdef struct Edges:
    Edge* items
    Py_ssize_t count


cdef inline Edges alloc_edges(Workspace* ws, Py_ssize_t room) noexcept nogil:
    return Edges(<Edge*>alloc(ws, room, sizeof(Edge)), 0)


cdef inline void add_edge(Edges* edges, Py_ssize_t a, Py_ssize_t b, double length) noexcept nogil:
    edges.items[edges.count] = Edge(<int32_t>a, <int32_t>b, length)
    edges.count += 1


cdef inline void sort_edges_by(
    Workspace* ws, Edges* edges, Py_ssize_t first, const double* value
) noexcept nogil:
    """Sort the edges from `first` on by a value for each, keeping ties as they are."""
    since, count = mark_scratch(ws), edges.count - first
    order, copy = new_disjoint_sets(ws, count), <Edge*>alloc(ws, count, sizeof(Edge))
    sort_by(ws, order, count, value)
    if failed(ws):
        return
    memcpy(copy, edges.items + first, count * sizeof(Edge))
    for i in range(count):
        edges.items[first + i] = copy[order[i]]
    release_scratch(ws, since)


cdef inline void sort_edges(Workspace* ws, Edges* edges, Py_ssize_t first) noexcept nogil:
    """Sort the edges from `first` on, shortest first."""
    since = mark_scratch(ws)
    length = alloc_doubles(ws, edges.count - first)
    for i in range(0 if failed(ws) else edges.count - first):
        length[i] = edges.items[first + i].length
    sort_edges_by(ws, edges, first, length)
    release_scratch(ws, since)
