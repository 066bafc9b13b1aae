# cython: cdivision=True, cpow=True, infer_types=True
"""Contacts: what lasts of the links between wells, which merging uses up."""

from libc.stdint cimport int32_t

from manifoldc.core.graph.edges cimport add_edge, alloc_edges, sort_edges
from manifoldc.core.runtime.memory cimport mark_scratch, release_scratch
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef enum Nearness:  # as bits, of a link's nearest edge
    TOUCHING = 1  # It is within the reach of both ends.
    WITHIN_SIGHT = 2  # To at least one end, it crosses no void.


cdef struct Contact:  # Two wells may have several, each with some of their edges.
    int32_t a  # the lower well
    int32_t b
    float saddle  # `Link` describes these three.
    float flux
    float level_sum
    int32_t nearness


cdef struct Contacts:
    Contact* items
    Py_ssize_t count


cdef inline void flood(
    Workspace* ws, const Contacts* contacts, int32_t* label, Py_ssize_t count
) noexcept nogil:
    """Give each member whose label is -1 the label that reaches it over the lowest saddles."""
    cdef Py_ssize_t i
    cdef int32_t a, b
    since = mark_scratch(ws)
    edges = alloc_edges(ws, contacts.count)
    sets = new_disjoint_sets(ws, count)
    if failed(ws):
        return
    for i in range(contacts.count):
        contact = contacts.items[i]
        if label[contact.a] < 0 or label[contact.b] < 0:
            add_edge(&edges, contact.a, contact.b, contact.saddle)
    sort_edges(ws, &edges, 0)
    for i in range(edges.count):
        a = find_set(sets, edges.items[i].a)
        b = find_set(sets, edges.items[i].b)
        if label[a] < 0:
            sets[a] = b
        elif label[b] < 0:
            sets[b] = a
    for i in range(count):
        label[i] = label[find_set(sets, i)]
    release_scratch(ws, since)
