# cython: cdivision=True, cpow=True, infer_types=True
"""Whole calls that find shortest paths: in a caller's graph, and along the data.

The neighbour graph joins distinct points, so that copies do not use up a row's neighbours. Paths
run through the points' origins, and any other row hangs from its origin by an edge of length zero.
"""

from libc.math cimport INFINITY

from manifoldc.core.graph.adjacency cimport check_graph, graph_of_edges, make_undirected
from manifoldc.core.graph.boruvka cimport link_groups
from manifoldc.core.graph.dijkstra cimport find_paths, source_count
from manifoldc.core.graph.edges cimport Edges, add_edge, alloc_edges
from manifoldc.core.graph.neighborhoods cimport enter_unweighted_rows
from manifoldc.core.graph.point_lists cimport list_point_neighbors
from manifoldc.core.graph.sparse_input cimport SparseInput, enter_graph, link_along_edges
from manifoldc.core.graph.sparse_neighbors cimport most_neighbors
from manifoldc.core.header cimport MC_BAD_OPTION, mc_graph, mc_options, mc_paths
from manifoldc.core.runtime.checks cimport check_indices, check_size
from manifoldc.core.runtime.memory cimport mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport start_threads
from manifoldc.core.runtime.progress cimport begin_stage, begin_step
from manifoldc.core.runtime.sets cimport new_disjoint_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.entrance cimport RowInput, Rows
from manifoldc.core.space.metric cimport length_exponent, power_of_two
from manifoldc.core.space.points cimport Points
from manifoldc.core.space.precomputed cimport callers_distance


cdef extern from *:
    """
    #define GEODESIC_NANOSECONDS_PER_PATH 50.0
    """
    # This rough cost on one thread decides only how many threads a call starts.
    const double GEODESIC_NANOSECONDS_PER_PATH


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


cdef inline void add_bridges(
    Workspace* ws, const Points* points, const SparseInput* sparse, Edges* edges
) noexcept nogil:
    """Add the minimum-linkage edges between the parts that `edges` makes of the points."""
    cdef Py_ssize_t first_bridge = edges.count
    cdef Py_ssize_t i
    parts = new_disjoint_sets(ws, points.count)
    if failed(ws):
        return
    for i in range(edges.count):
        unite(parts, edges.items[i].a, edges.items[i].b)
    if sparse != NULL:
        link_along_edges(ws, &sparse.graph, parts, edges)
    else:
        link_groups(ws, points, parts, edges)

    to_caller = power_of_two(-length_exponent(&points.space))
    for i in range(first_bridge, edges.count):
        edges.items[i].length = callers_distance(&points.space, edges.items[i].length, to_caller)


cdef inline void add_neighbor_edges(
    Workspace* ws, const Points* points, const SparseInput* sparse, Py_ssize_t k, Edges* edges
) noexcept nogil:
    """Add an edge from each point to each of its k nearest."""
    cdef Py_ssize_t point, entry
    begin_step(ws, 1)
    lists = list_point_neighbors(ws, points, sparse, k)
    if failed(ws):
        return
    for point in range(points.count):
        for entry in range(point * lists.k, (point + 1) * lists.k):
            if lists.length[entry] < INFINITY:
                add_edge(edges, point, lists.index[entry], lists.length[entry])


cdef inline void move_edges_to_rows(
    const Points* points, const Rows* rows, Edges* edges
) noexcept nogil:
    """Make edges between points join their origins, and add one from each copy to its origin."""
    cdef Py_ssize_t i, row
    origin = points.origin
    for i in range(edges.count):
        edges.items[i].a = origin[edges.items[i].a]
        edges.items[i].b = origin[edges.items[i].b]
    for row in range(rows.count):
        if origin[rows.point[row]] != row:
            add_edge(edges, row, origin[rows.point[row]], 0)


cdef inline void find_geodesics(
    Workspace* ws, const Points* points, const Rows* rows, const SparseInput* sparse,
    const mc_options* options, bint connect, const mc_paths* paths,
) noexcept nogil:
    """Find paths in the graph of `options.n_neighbors`. With `connect`, bridge its parts first.

    `sparse` is the caller's graph, or NULL if the points can be searched.
    """
    cdef Py_ssize_t k
    if options.groups != NULL:
        fail(ws, MC_BAD_OPTION, "geodesic distances take no groups", 0, 0)
    if failed(ws):
        return
    k = min(<Py_ssize_t>options.n_neighbors, points.count - 1)
    if sparse != NULL:
        k = min(k, most_neighbors(ws, sparse))
    # The bridges and the edges of the copies are together fewer than the rows.
    edges = alloc_edges(ws, points.count * k + rows.count)
    mark = mark_scratch(ws)
    add_neighbor_edges(ws, points, sparse, k, &edges)
    if connect:
        begin_stage(ws, "linkage")
        add_bridges(ws, points, sparse, &edges)
    if failed(ws):
        return
    release_scratch(ws, mark)

    begin_stage(ws, "paths")
    move_edges_to_rows(points, rows, &edges)
    graph = graph_of_edges(ws, &edges, rows.count)
    find_paths(ws, &graph, paths)


cdef inline void geodesic_distances(
    Workspace* ws, const RowInput* data, bint connect, const mc_paths* paths
) noexcept nogil:
    cdef Points points
    cdef Rows rows
    prepare_paths(ws, paths, data.n)
    begin_stage(ws, "neighbors")
    enter_unweighted_rows(ws, &points, &rows, data)
    find_geodesics(ws, &points, &rows, NULL, &data.options, connect, paths)


cdef inline void geodesic_distances_in_graph(
    Workspace* ws, const mc_graph* given, const mc_options* options, bint connect,
    const mc_paths* paths,
) noexcept nogil:
    """Do what `geodesic_distances` does, from a graph of distances that has at least one node."""
    cdef Points points
    cdef Rows rows
    begin_stage(ws, "neighbors")
    sparse = enter_graph(ws, &points, &rows, given, NULL)
    prepare_paths(ws, paths, given.n_nodes)
    find_geodesics(ws, &points, &rows, &sparse, options, connect, paths)
