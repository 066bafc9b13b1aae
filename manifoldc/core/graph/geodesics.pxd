# cython: cdivision=True, cpow=True, infer_types=True
"""Whole calls on the neighbour graph: neighbours, geodesic neighbours and shortest paths.

The lists and graphs here are between the caller's rows, and hold the caller's own distances.
"""

from libc.stdint cimport int32_t

from manifoldc.core.graph.adjacency cimport check_graph, graph_of_lists, make_undirected
from manifoldc.core.graph.boruvka cimport link_groups
from manifoldc.core.graph.dijkstra cimport find_nearest_by_path, find_paths, source_count
from manifoldc.core.graph.edges cimport Edges, alloc_edges
from manifoldc.core.graph.row_neighbors cimport find_row_neighbors
from manifoldc.core.header cimport MC_BAD_OPTION, MC_PRECOMPUTED, mc_graph, mc_paths
from manifoldc.core.runtime.checks cimport check_indices, check_size
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_indices, alloc_range, mark_scratch, release_scratch,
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
from manifoldc.core.space.source cimport check_source, copy_source_row, packed_source
from manifoldc.core.space.sphere cimport check_sphere_rows


cdef extern from *:
    """
    #define NEIGHBOR_NANOSECONDS_PER_ROW 200.0
    #define NEIGHBOR_NANOSECONDS_PER_VALUE 50.0
    #define GEODESIC_NANOSECONDS_PER_NEIGHBOR 30.0
    #define GEODESIC_NANOSECONDS_PER_PATH 50.0
    """
    # These are rough costs on one thread. They decide only how many threads a call starts.
    const double NEIGHBOR_NANOSECONDS_PER_ROW
    const double NEIGHBOR_NANOSECONDS_PER_VALUE
    const double GEODESIC_NANOSECONDS_PER_NEIGHBOR
    const double GEODESIC_NANOSECONDS_PER_PATH


cdef inline void enter_and_list_neighbors(
    Workspace* ws, const RowInput* data, const int32_t* row_numbers, const NeighborLists* out,
    Points* points, Rows* rows, double share,
) noexcept nogil:
    """Make `points` and `rows` of the input, ignoring its weights, and list each row's neighbours.

    `row_numbers` is as for `find_row_neighbors`. The work counts as `share` of the stage.
    """
    cdef double row_cost = NEIGHBOR_NANOSECONDS_PER_ROW + NEIGHBOR_NANOSECONDS_PER_VALUE * data.d
    cdef RowInput unweighted = data[0]
    unweighted.options.weights = NULL
    start_threads(ws, data.n * row_cost)
    begin_step(ws, 0)
    enter_rows(ws, points, rows, &unweighted)
    if failed(ws):
        return
    begin_step(ws, share)
    find_row_neighbors(ws, points, rows, row_numbers, out)


cdef inline int32_t* sort_rows_by_group(
    Workspace* ws, const int32_t* groups, Py_ssize_t n
) noexcept nogil:
    """Return the numbers of the rows, group by group."""
    cdef Py_ssize_t row
    order = alloc_range(ws, n)
    values = alloc_doubles(ws, n)
    if failed(ws):
        return NULL
    for row in range(n):
        values[row] = groups[row]
    sort_by(ws, order, n, values)
    return order


cdef inline void list_neighbors_in_group(
    Workspace* ws, const RowInput* data, const int32_t* members, Py_ssize_t n_members,
    double* x, const NeighborLists* out,
) noexcept nogil:
    """List the neighbours that some rows have among themselves. `x` is room for a copy of them."""
    cdef Py_ssize_t d = data.d
    cdef Py_ssize_t i
    cdef Points points
    cdef Rows rows
    cdef RowInput group = data[0]
    for i in range(n_members):
        copy_source_row(&data.x, members[i], x + i * d)
    group.x = packed_source(x, d)
    group.n = n_members
    mark = mark_scratch(ws)
    enter_and_list_neighbors(ws, &group, members, out, &points, &rows, <double>n_members / data.n)
    release_scratch(ws, mark)


cdef inline void list_neighbors_by_group(
    Workspace* ws, const RowInput* data, const NeighborLists* out
) noexcept nogil:
    """List each row's neighbours among the rows that `options.groups` puts in the same group."""
    cdef Py_ssize_t n = data.n
    cdef Py_ssize_t first = 0
    cdef Py_ssize_t stop
    groups = data.options.groups
    if data.options.metric == MC_PRECOMPUTED:
        fail(ws, MC_BAD_OPTION, "groups cannot be used with the precomputed metric", 0, 0)
        return
    # X is checked whole, so that a message gives the caller's row and not one within a group.
    check_source(ws, &data.x, n, are_distances=False)
    check_sphere_rows(ws, data.options.metric, &data.x, n)
    check_indices(ws, "groups", groups, n, 0, n)
    order = sort_rows_by_group(ws, groups, n)
    group_x = alloc_doubles(ws, n * data.d)
    if failed(ws):
        return

    while first < n:
        stop = first + 1
        while stop < n and groups[order[stop]] == groups[order[first]]:
            stop += 1
        list_neighbors_in_group(ws, data, order + first, stop - first, group_x, out)
        if interrupted(ws, 1):
            return
        first = stop


cdef inline void row_neighbors(
    Workspace* ws, const RowInput* data, const NeighborLists* out
) noexcept nogil:
    """List each row's nearest other rows, within its own group if there are groups."""
    cdef Points points
    cdef Rows rows
    mark = mark_scratch(ws)
    begin_stage(ws, "neighbors")
    if data.options.groups != NULL:
        list_neighbors_by_group(ws, data, out)
    else:
        enter_and_list_neighbors(ws, data, NULL, out, &points, &rows, share=1)
    release_scratch(ws, mark)


cdef inline NeighborLists alloc_neighbor_lists(
    Workspace* ws, Py_ssize_t n, Py_ssize_t k
) noexcept nogil:
    """Return room for k neighbours of each of n rows, or for all other rows if they are fewer."""
    cdef NeighborLists lists
    lists.k = min(k, n - 1)
    lists.index = alloc_indices(ws, n * lists.k)
    lists.length = alloc_doubles(ws, n * lists.k)
    return lists


cdef inline void geodesic_neighbors(
    Workspace* ws, const RowInput* data, const NeighborLists* out
) noexcept nogil:
    """List each row's nearest other rows by paths in the graph of `options.graph_neighbors`."""
    lists = alloc_neighbor_lists(ws, data.n, data.options.graph_neighbors)
    row_neighbors(ws, data, &lists)

    begin_stage(ws, "paths")
    start_threads(ws, GEODESIC_NANOSECONDS_PER_NEIGHBOR * data.n * out.k)
    directed = graph_of_lists(ws, &lists, data.n)
    undirected = make_undirected(ws, &directed, NULL)
    find_nearest_by_path(ws, &undirected, out)


cdef inline void prepare_paths(Workspace* ws, const mc_paths* paths, Py_ssize_t n) noexcept nogil:
    """Check a request for paths among n nodes, and start the threads that it needs."""
    cdef Py_ssize_t n_sources = source_count(paths, n)
    check_size(ws, "the matrix of paths", n_sources, n)
    if paths.sources != NULL:
        check_indices(ws, "sources", paths.sources, n_sources, 0, n)
    start_threads(ws, GEODESIC_NANOSECONDS_PER_PATH * n_sources * n)


cdef inline void shortest_paths(
    Workspace* ws, const mc_graph* given, bint directed, const mc_paths* paths
) noexcept nogil:
    """Check a caller's graph, which has at least one node, and find the paths in it."""
    begin_stage(ws, "paths")
    check_graph(ws, given, given.n_nodes)
    prepare_paths(ws, paths, given.n_nodes)
    if directed:
        find_paths(ws, given, paths)
    else:
        undirected = make_undirected(ws, given, NULL)
        find_paths(ws, &undirected, paths)


cdef inline void find_bridges(
    Workspace* ws, const Points* points, const Rows* rows, const NeighborLists* lists,
    Edges* bridges,
) noexcept nogil:
    """Fill `bridges` with the minimum-linkage edges between the parts of the rows' graph."""
    cdef Py_ssize_t row, entry, i
    parts = new_disjoint_sets(ws, points.count)
    if failed(ws):
        return
    for row in range(rows.count):
        for entry in range(row * lists.k, (row + 1) * lists.k):
            unite(parts, rows.point[row], rows.point[lists.index[entry]])
    link_groups(ws, points, parts, bridges)

    # Those edges join points and have rescaled lengths, unlike the rest of the graph.
    to_caller = power_of_two(-length_exponent(&points.space))
    for i in range(bridges.count):
        bridge = &bridges.items[i]
        bridge.a = points.origin[bridge.a]
        bridge.b = points.origin[bridge.b]
        bridge.length = times_power(bridge.length, to_caller)


cdef inline void geodesic_distances(
    Workspace* ws, const RowInput* data, bint connect, const mc_paths* paths
) noexcept nogil:
    """Find paths in the graph of `options.n_neighbors`. With `connect`, bridge its parts first."""
    cdef Points points
    cdef Rows rows
    if data.options.groups != NULL:
        fail(ws, MC_BAD_OPTION, "geodesic distances take no groups", 0, 0)
        return
    prepare_paths(ws, paths, data.n)
    lists = alloc_neighbor_lists(ws, data.n, data.options.n_neighbors)
    bridges = alloc_edges(ws, data.n)

    mark = mark_scratch(ws)
    begin_stage(ws, "neighbors")
    enter_and_list_neighbors(ws, data, NULL, &lists, &points, &rows, share=1)
    if failed(ws):
        return
    if connect:
        begin_stage(ws, "linkage")
        find_bridges(ws, &points, &rows, &lists, &bridges)
    release_scratch(ws, mark)

    begin_stage(ws, "paths")
    directed = graph_of_lists(ws, &lists, data.n)
    undirected = make_undirected(ws, &directed, &bridges)
    find_paths(ws, &undirected, paths)
