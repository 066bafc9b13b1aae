# cython: cdivision=True, cpow=True, infer_types=True
"""Bridges: links by minimum linkage between the pieces into which the neighbour graph falls."""

from libc.stdint cimport int32_t

from manifoldc.core.ghcpc.contacts cimport TOUCHING
from manifoldc.core.ghcpc.landscape cimport Landscape
from manifoldc.core.ghcpc.links cimport Links, add_bridge
from manifoldc.core.ghcpc.wells cimport Wells
from manifoldc.core.graph.boruvka cimport link_groups
from manifoldc.core.graph.edges cimport Edges, alloc_edges
from manifoldc.core.graph.sparse_input cimport link_sparse_groups
from manifoldc.core.runtime.memory cimport alloc_indices, mark_scratch, release_scratch
from manifoldc.core.runtime.sets cimport flatten_sets, labels_to_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport span_of


cdef inline void find_bridges(
    Workspace* ws, const Landscape* land, int32_t* sets, Edges* bridges
) noexcept nogil:
    """Join disjoint sets of points into one, by the shortest edges that the input allows."""
    if land.sparse == NULL:
        link_groups(ws, land.points, sets, bridges)
    else:
        link_sparse_groups(ws, land.sparse, sets, bridges)


cdef inline void bridge_pieces(
    Workspace* ws, const Wells* wells, const int32_t* touching, Links* links
) noexcept nogil:
    """`touching` is the disjoint sets of wells that touch, which are most of the way to pieces."""
    land = wells.land
    cdef Py_ssize_t n_pieces = 0
    cdef Py_ssize_t i, point
    since = mark_scratch(ws)
    pieces = alloc_indices(ws, wells.count)
    if failed(ws):
        return
    for i in range(wells.count):
        pieces[i] = touching[i]
        n_pieces += touching[i] == i
    for i in range(links.contacts.count):
        if n_pieces == 1:
            break
        contact = &links.contacts.items[i]
        if not contact.nearness & TOUCHING:
            n_pieces -= unite(pieces, contact.a, contact.b)
    if n_pieces == 1:
        release_scratch(ws, since)
        return

    sets = alloc_indices(ws, land.points.count)
    bridges = alloc_edges(ws, n_pieces)
    if failed(ws):
        return
    flatten_sets(pieces, wells.count)
    for point in range(land.points.count):
        sets[point] = pieces[land.sites[point].well]
    labels_to_sets(ws, sets, land.points.count, wells.count)
    find_bridges(ws, land, sets, &bridges)
    for i in range(bridges.count):
        bridge = bridges.items[i]
        add_bridge(links, land, bridge.a, bridge.b, span_of(&land.points.space, bridge.length))
    release_scratch(ws, since)
