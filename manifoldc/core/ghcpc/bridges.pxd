# cython: cdivision=True, cpow=True, infer_types=True
"""Bridges: links by minimum linkage between the pieces into which the neighbour graph falls."""

from libc.stdint cimport int32_t

from manifoldc.core.ghcpc.landscape cimport Landscape
from manifoldc.core.ghcpc.links cimport Links, add_bridge
from manifoldc.core.ghcpc.wells cimport Wells
from manifoldc.core.graph.boruvka cimport link_groups
from manifoldc.core.graph.edges cimport Edges, alloc_edges
from manifoldc.core.graph.sparse_input cimport link_sparse_groups
from manifoldc.core.runtime.memory cimport mark_scratch, release_scratch
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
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


cdef inline void bridge_pieces(Workspace* ws, const Wells* wells, Links* links) noexcept nogil:
    land = wells.land
    cdef Py_ssize_t n_pieces = wells.count
    cdef Py_ssize_t i, point
    since = mark_scratch(ws)
    pieces = new_disjoint_sets(ws, wells.count)
    if failed(ws):
        return
    for i in range(links.count):
        if unite(pieces, links.items[i].end[0], links.items[i].end[1]):
            n_pieces -= 1
    if n_pieces == 1:
        release_scratch(ws, since)
        return

    sets = new_disjoint_sets(ws, land.points.count)
    bridges = alloc_edges(ws, n_pieces)
    if failed(ws):
        return
    for point in range(land.points.count):
        unite(sets, point, wells.root[find_set(pieces, land.sites[point].well)])
    find_bridges(ws, land, sets, &bridges)
    for i in range(bridges.count):
        bridge = bridges.items[i]
        add_bridge(links, land, bridge.a, bridge.b, span_of(&land.points.space, bridge.length))
    release_scratch(ws, since)
