# cython: cdivision=True, cpow=True, infer_types=True
"""A caller's sparse graph of distances, in the place of coordinates and their searches.

`enter_graph` stands in for `enter_rows`, `link_sparse_groups` for `link_groups`, and
sparse_neighbors.pxd for `find_neighbors`. An edge counts both ways, whichever end lists it.
"""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from manifoldc.core.graph.adjacency cimport check_graph, degree_of, largest_degree
from manifoldc.core.graph.edges cimport Edges, add_edge, alloc_edges, sort_edges
from manifoldc.core.graph.sparse_points cimport (
    graph_between_points, locate_weightless_rows, make_points_of_nodes, order_points, weigh_points,
)
from manifoldc.core.header cimport MC_PRECOMPUTED, mc_graph
from manifoldc.core.runtime.checks cimport check_weights, largest_magnitude
from manifoldc.core.runtime.memory cimport alloc_zeros
from manifoldc.core.runtime.parallel cimport start_threads
from manifoldc.core.runtime.sets cimport find_set, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.entrance cimport Rows
from manifoldc.core.space.metric cimport Space, exponent_for, power_of_two, times_power
from manifoldc.core.space.points cimport Points


cdef extern from *:
    """
    #define SPARSE_DISCONNECTED_LENGTH 100.0
    #define SPARSE_EDGE_NANOSECONDS 10.0
    """
    # Parts with no path between them are linked at this many times the longest edge, far above
    # every real link.
    const double SPARSE_DISCONNECTED_LENGTH
    # This rough cost of entering an edge decides only how many threads a call starts.
    const double SPARSE_EDGE_NANOSECONDS


cdef struct SparseInput:
    # Between points, rescaled, and with each point's shortest edge first. It has no nodes if the
    # input is dense.
    mc_graph graph
    Py_ssize_t usual_degree  # how many other points the median point lists in the caller's graph
    double longest_edge  # rescaled; 1 if no edge is longer than zero


cdef inline Py_ssize_t median_degree(Workspace* ws, const mc_graph* graph) noexcept nogil:
    """Return the median number of a node's edges, but at least 1."""
    cdef Py_ssize_t n = graph.n_nodes
    cdef Py_ssize_t degree = 0
    cdef Py_ssize_t node, n_up_to_degree
    n_with_degree = <int32_t*>alloc_zeros(ws, largest_degree(graph) + 1, sizeof(int32_t))
    if failed(ws):
        return 1
    for node in range(n):
        n_with_degree[degree_of(graph, node)] += 1
    n_up_to_degree = n_with_degree[0]
    while n_up_to_degree <= n // 2:
        degree += 1
        n_up_to_degree += n_with_degree[degree]
    return max(degree, 1)


cdef inline double rescale_graph(mc_graph* graph, Space* space) noexcept nogil:
    """Turn a graph's distances into lengths in place, and describe them in the zeroed `space`.

    The graph must be our own copy. Return the longest length, or 1 if none is above zero.
    """
    cdef int64_t n_edges = graph.offsets[graph.n_nodes]
    cdef int64_t edge
    lengths = <double*>graph.lengths
    cdef double longest = largest_magnitude(lengths, n_edges)
    space.metric = MC_PRECOMPUTED
    space.dims = 1
    space.exponent = exponent_for(longest)
    scale = power_of_two(space.exponent)
    for edge in range(n_edges):
        lengths[edge] = times_power(lengths[edge], scale)
    return times_power(longest, scale) if longest > 0 else 1.0


cdef inline SparseInput enter_graph(
    Workspace* ws, Points* points, Rows* rows, const mc_graph* given, const double* weights
) noexcept nogil:
    """Check a graph with at least one node, and make its points. They have no coordinates."""
    cdef Py_ssize_t n = given.n_nodes
    cdef SparseInput sparse = SparseInput(graph=given[0], usual_degree=1, longest_edge=0)
    memset(points, 0, sizeof(Points))
    check_graph(ws, given, n)
    check_weights(ws, weights, n)
    if failed(ws):
        return sparse

    start_threads(ws, SPARSE_EDGE_NANOSECONDS * given.offsets[n])
    make_points_of_nodes(ws, points, rows, given, weights)
    weigh_points(ws, points, rows, weights)
    listed = graph_between_points(ws, given, rows, points.count)
    if failed(ws):
        return sparse

    points.space.matrix_size = n
    sparse.usual_degree = median_degree(ws, &listed)
    sparse.longest_edge = rescale_graph(&listed, &points.space)
    sparse.graph = order_points(ws, points, rows, &listed)
    if rows.n_weighted < n and not failed(ws):
        locate_weightless_rows(rows, given, weights, &points.space)
    return sparse


cdef inline Edges edges_between_sets(
    Workspace* ws, const mc_graph* graph, int32_t* sets
) noexcept nogil:
    """Return the edges of a graph that join different sets."""
    cdef Py_ssize_t n = graph.n_nodes
    cdef Py_ssize_t point
    cdef int64_t edge
    edges = alloc_edges(ws, graph.offsets[n])
    if failed(ws):
        return edges
    for point in range(n):
        for edge in range(graph.offsets[point], graph.offsets[point + 1]):
            if find_set(sets, point) != find_set(sets, graph.targets[edge]):
                add_edge(&edges, point, graph.targets[edge], graph.lengths[edge])
    return edges


cdef inline void link_along_edges(
    Workspace* ws, const mc_graph* graph, int32_t* sets, Edges* bridges
) noexcept nogil:
    """Join the sets that a graph connects, by Kruskal's algorithm."""
    cdef Py_ssize_t i
    candidates = edges_between_sets(ws, graph, sets)
    sort_edges(ws, &candidates, 0)
    if failed(ws):
        return
    for i in range(candidates.count):
        edge = &candidates.items[i]
        if unite(sets, edge.a, edge.b):
            add_edge(bridges, edge.a, edge.b, edge.length)


cdef inline void link_sparse_groups(
    Workspace* ws, const SparseInput* given, int32_t* sets, Edges* bridges
) noexcept nogil:
    """Join all the disjoint sets into one, and add the edges that do so, shortest first."""
    cdef Py_ssize_t n = given.graph.n_nodes
    cdef Py_ssize_t previous = 0
    cdef Py_ssize_t point
    link_along_edges(ws, &given.graph, sets, bridges)
    if failed(ws):
        return
    # The parts that remain are joined in a chain, by their first points.
    for point in range(n):
        if unite(sets, previous, point):
            add_edge(bridges, previous, point, SPARSE_DISCONNECTED_LENGTH * given.longest_edge)
            previous = point
