# cython: cdivision=True, cpow=True, infer_types=True
"""Whole calls on the neighbour graph."""

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from manifoldc.core.graph.adjacency cimport check_graph, graph_of_lists, make_undirected
from manifoldc.core.graph.boruvka cimport link_groups
from manifoldc.core.graph.dijkstra cimport find_paths, source_count
from manifoldc.core.graph.edges cimport Edge, Edges, alloc_edges
from manifoldc.core.graph.row_neighbors cimport find_row_neighbors
from manifoldc.core.header cimport MC_BAD_OPTION, MC_PRECOMPUTED, mc_graph, mc_paths
from manifoldc.core.runtime.checks cimport check_finite, check_indices, check_size
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport start_threads
from manifoldc.core.runtime.progress cimport begin_stage, begin_step, interrupted
from manifoldc.core.runtime.sets cimport new_disjoint_sets, unite
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.entrance cimport RowInput, Rows, enter_rows
from manifoldc.core.space.metric cimport length_exponent, power_of_two, times_power
from manifoldc.core.space.neighbors cimport NeighborLists
from manifoldc.core.space.points cimport Points


cdef inline void list_rows(
    Workspace* ws, RowInput data, const int32_t* name, const NeighborLists* out, Points* points,
    Rows* rows, double share,
) noexcept nogil:
    data.options.weights = NULL
    start_threads(ws, data.n * (200.0 + 50 * data.d))
    begin_step(ws, 0)
    enter_rows(ws, points, rows, &data)
    begin_step(ws, share)
    if not failed(ws):
        find_row_neighbors(ws, points, rows, name, out)


cdef inline void list_classes(
    Workspace* ws, const RowInput* data, const NeighborLists* out
) noexcept nogil:
    cdef Points points
    cdef Rows rows
    cdef Py_ssize_t first = 0, n = data.n, d = data.d
    classes, part = data.options.groups, data[0]
    if data.options.metric == MC_PRECOMPUTED:
        fail(ws, MC_BAD_OPTION, "groups cannot be used with the precomputed metric", 0, 0)
    check_finite(ws, "X", data.x, n, d)
    check_indices(ws, "groups", classes, n, 0, n)
    order, key, x = new_disjoint_sets(ws, n), alloc_doubles(ws, n), alloc_doubles(ws, n * d)
    for row in range(0 if failed(ws) else n):
        key[row] = classes[row]
    sort_by(ws, order, n, key)
    for stop in range(1, 0 if failed(ws) else n + 1):
        memcpy(x + (stop - 1 - first) * d, data.x + order[stop - 1] * d, d * sizeof(double))
        if stop == n or classes[order[stop]] != classes[order[first]]:
            since = mark_scratch(ws)
            part.x, part.n = x, stop - first
            list_rows(ws, part, order + first, out, &points, &rows, <double>part.n / n)
            release_scratch(ws, since)
            first = stop
            if interrupted(ws, 1):
                return


cdef inline void row_neighbors(
    Workspace* ws, const RowInput* data, const NeighborLists* out
) noexcept nogil:
    cdef Points points
    cdef Rows rows
    since = mark_scratch(ws)
    begin_stage(ws, "neighbors")
    if data.options.groups != NULL:
        list_classes(ws, data, out)
    else:
        list_rows(ws, data[0], NULL, out, &points, &rows, 1)
    release_scratch(ws, since)


cdef inline NeighborLists new_lists(Workspace* ws, Py_ssize_t n, Py_ssize_t k) noexcept nogil:
    k = min(k, n - 1)
    return NeighborLists(k, alloc_indices(ws, n * k), alloc_doubles(ws, n * k))


cdef inline void geodesic_neighbors(
    Workspace* ws, const RowInput* data, const NeighborLists* out
) noexcept nogil:
    near = new_lists(ws, data.n, data.options.graph_neighbors)
    row_neighbors(ws, data, &near)
    begin_stage(ws, "paths")
    start_threads(ws, 30.0 * data.n * out.k)
    graph = graph_of_lists(ws, &near, data.n)
    graph = make_undirected(ws, &graph, NULL)
    find_paths(ws, &graph, NULL, out)


cdef inline void check_paths(Workspace* ws, const mc_paths* paths, Py_ssize_t n) noexcept nogil:
    check_size(ws, "the matrix of paths", source_count(paths, n), n)
    if paths.sources != NULL:
        check_indices(ws, "sources", paths.sources, paths.n_sources, 0, n)
    start_threads(ws, 50.0 * source_count(paths, n) * n)


cdef inline void shortest_paths(
    Workspace* ws, const mc_graph* given, bint directed, const mc_paths* paths
) noexcept nogil:
    begin_stage(ws, "paths")
    check_graph(ws, given, given.n_nodes)
    check_paths(ws, paths, given.n_nodes)
    graph = given[0] if directed else make_undirected(ws, given, NULL)
    if not failed(ws):
        find_paths(ws, &graph, paths, NULL)


cdef inline void find_bridges(
    Workspace* ws, const Points* points, const Rows* rows, const NeighborLists* near, Edges* bridges
) noexcept nogil:
    """Add the minimum-linkage edges between the graph's parts, as edges between rows."""
    sets, to_caller = new_disjoint_sets(ws, points.count), power_of_two(-length_exponent(&points.space))
    for row in range(0 if failed(ws) else rows.count):
        for at in range(row * near.k, (row + 1) * near.k):
            unite(sets, rows.point[row], rows.point[near.index[at]])
    link_groups(ws, points, sets, bridges)
    for i in range(bridges.count):
        edge = bridges.items[i]
        bridges.items[i] = Edge(
            points.origin[edge.a], points.origin[edge.b], times_power(edge.length, to_caller)
        )


cdef inline void geodesic_distances(
    Workspace* ws, const RowInput* data, bint connect, const mc_paths* paths
) noexcept nogil:
    cdef Points points
    cdef Rows rows
    if data.options.groups != NULL:
        fail(ws, MC_BAD_OPTION, "geodesic distances take no groups", 0, 0)
    check_paths(ws, paths, data.n)
    near, bridges = new_lists(ws, data.n, data.options.n_neighbors), alloc_edges(ws, data.n)
    since = mark_scratch(ws)
    begin_stage(ws, "neighbors")
    list_rows(ws, data[0], NULL, &near, &points, &rows, 1)
    if connect and not failed(ws):
        begin_stage(ws, "linkage")
        find_bridges(ws, &points, &rows, &near, &bridges)
    release_scratch(ws, since)
    begin_stage(ws, "paths")
    graph = graph_of_lists(ws, &near, data.n)
    graph = make_undirected(ws, &graph, &bridges)
    find_paths(ws, &graph, paths, NULL)
