# cython: cdivision=True, cpow=True, infer_types=True
"""Contacts: a lasting copy of the links between wells, which merging uses up."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.ghcpc.links cimport Links, add_to_rim
from manifoldc.core.ghcpc.wells cimport Wells
from manifoldc.core.graph.edges cimport add_edge, alloc_edges, sort_edges
from manifoldc.core.runtime.memory cimport alloc, mark_scratch, release_scratch
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef struct Contact:
    int32_t a
    int32_t b
    float saddle
    float flux


cdef struct Contacts:
    Contact* items
    Py_ssize_t count


cdef inline Contacts copy_links(
    Workspace* ws, const Wells* wells, const Links* links
) noexcept nogil:
    """Return the contacts, and add each link to the rims of its two wells."""
    items = <Contact*>alloc(ws, links.count, sizeof(Contact))
    cdef Contacts contacts = Contacts(items=items, count=0)
    cdef Py_ssize_t i
    if failed(ws):
        return contacts
    for i in range(links.count):
        link = &links.items[i]
        if link.gamma == INFINITY:
            continue
        add_to_rim(&wells.groups[link.end[0]], link, 1)
        add_to_rim(&wells.groups[link.end[1]], link, 1)
        contacts.items[contacts.count] = Contact(
            a=link.end[0], b=link.end[1], saddle=<float>link.saddle, flux=<float>link.flux
        )
        contacts.count += 1
    return contacts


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
