# cython: cdivision=True, cpow=True, infer_types=True
"""Each node's few shortest edges, of those that leave it or arrive at it.

A node's list starts as its own edges, and is then offered those that arrive. In a neighbour graph
few of those are taken. So all threads look for them, and one thread makes just those offers.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from manifoldc.core.graph.adjacency cimport (
    NODES_PER_TASK, degree_of, graph_of_lists, make_undirected,
)
from manifoldc.core.graph.edge_order cimport sort_each_nodes_edges
from manifoldc.core.header cimport mc_graph
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_flags, alloc_indices
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.platform cimport PREFETCH_AHEAD, lowest_bit, prefetch
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.vector cimport WIDTH, lanes_equal, load_integers, splat_integer
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.neighbors cimport NeighborLists


cdef struct NearestEdgeJob:
    const mc_graph* graph  # with no loops, and with each node's shortest edge first
    Py_ssize_t k
    # These two are nodes by LANES, nearest first. An empty place has the node itself, at infinity.
    int32_t* neighbor
    double* length
    uint8_t* has_offer  # for each node, whether the list at the far end would take one of its edges


cdef inline Py_ssize_t place_to_win(
    const NearestEdgeJob* job, Py_ssize_t node, int32_t other
) noexcept nogil:
    """Return another node's first place in a node's list, or else the last of the k places."""
    cdef Py_ssize_t part
    cdef unsigned found = 1 << (job.k - 1)
    for part in range(LANES // (2 * WIDTH)):
        listed = load_integers(job.neighbor + node * LANES + part * 2 * WIDTH)
        found |= lanes_equal(listed, splat_integer(other)) << part * 2 * WIDTH
    return lowest_bit(found)


cdef inline void offer_edge(
    const NearestEdgeJob* job, Py_ssize_t node, int32_t other, double length
) noexcept nogil:
    """Put another node in a node's list, if this edge is shorter than the one that it ousts."""
    neighbors = job.neighbor + node * LANES
    lengths = job.length + node * LANES
    cdef Py_ssize_t place = place_to_win(job, node, other)
    if length >= lengths[place]:
        return
    while place > 0 and lengths[place - 1] > length:
        neighbors[place] = neighbors[place - 1]
        lengths[place] = lengths[place - 1]
        place -= 1
    neighbors[place] = other
    lengths[place] = length


cdef inline void start_list(
    const NearestEdgeJob* job, Py_ssize_t node, Py_ssize_t count
) noexcept nogil:
    """Fill a node's list with its first `count` edges, and leave the rest of it empty."""
    graph = job.graph
    neighbors = job.neighbor + node * LANES
    lengths = job.length + node * LANES
    cdef Py_ssize_t place
    for place in range(LANES):
        neighbors[place] = <int32_t>node
        lengths[place] = INFINITY
    memcpy(neighbors, graph.targets + graph.offsets[node], count * sizeof(int32_t))
    memcpy(lengths, graph.lengths + graph.offsets[node], count * sizeof(double))


cdef inline bint lists_one_twice(const NearestEdgeJob* job, Py_ssize_t node) noexcept nogil:
    cdef Py_ssize_t place
    cdef int is_repeated = False
    for place in range(min(degree_of(job.graph, node), job.k)):
        is_repeated |= place_to_win(job, node, job.neighbor[node * LANES + place]) != place
    return is_repeated


cdef inline void list_own_edges(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Copy each node's own edges. Where some are parallel, offer them one by one instead."""
    job = <NearestEdgeJob*>context
    graph = job.graph
    cdef Py_ssize_t node
    cdef int64_t edge
    for node in range(first, stop):
        start_list(job, node, min(degree_of(graph, node), job.k))
    # The check has a loop of its own, as reading a list that was just written stalls the processor.
    for node in range(first, stop):
        if lists_one_twice(job, node):
            start_list(job, node, 0)
            for edge in range(graph.offsets[node], graph.offsets[node + 1]):
                offer_edge(job, node, graph.targets[edge], graph.lengths[edge])


cdef inline void prefetch_list(const NearestEdgeJob* job, Py_ssize_t node) noexcept nogil:
    prefetch(job.neighbor + node * LANES)
    prefetch(job.length + node * LANES)
    prefetch(job.length + node * LANES + job.k - 1)


cdef inline void find_offers(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <NearestEdgeJob*>context
    graph = job.graph
    cdef int64_t last_edge = graph.offsets[stop] - 1
    cdef Py_ssize_t node, other, place
    cdef int64_t edge
    cdef int has_offer
    for node in range(first, stop):
        has_offer = False
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            prefetch_list(job, graph.targets[min(edge + PREFETCH_AHEAD, last_edge)])
            other = graph.targets[edge]
            place = place_to_win(job, other, <int32_t>node)
            has_offer |= graph.lengths[edge] < job.length[other * LANES + place]
        job.has_offer[node] = has_offer


cdef inline void make_offers(Workspace* ws, const NearestEdgeJob* job) noexcept nogil:
    """A list only gets better, so an edge that it would not have taken at first it never will."""
    graph = job.graph
    cdef Py_ssize_t node
    cdef int64_t edge
    for node in range(<Py_ssize_t>graph.n_nodes):
        if node % NODES_PER_TASK == 0 and interrupted(ws, 0):
            return
        if job.has_offer[node]:
            for edge in range(graph.offsets[node], graph.offsets[node + 1]):
                offer_edge(job, graph.targets[edge], <int32_t>node, graph.lengths[edge])


cdef inline mc_graph nearest_edges(
    Workspace* ws, const mc_graph* graph, Py_ssize_t k
) noexcept nogil:
    """Return a graph in which each node's first k edges lead to its nearest, in either direction.

    A node with fewer has fewer edges, or infinite ones. Of equally long edges, its own come first.
    """
    cdef Py_ssize_t n = graph.n_nodes
    cdef NearestEdgeJob job
    if k > LANES:  # An offer would take time in proportion to k, so sort all the edges instead.
        undirected = make_undirected(ws, graph, NULL)
        sort_each_nodes_edges(ws, &undirected, NULL)
        return undirected
    job.graph = graph
    job.k = k
    job.neighbor = alloc_indices(ws, n * LANES)
    job.length = alloc_doubles(ws, n * LANES)
    job.has_offer = alloc_flags(ws, n)
    parallel_ranges(ws, list_own_edges, &job, n, NODES_PER_TASK)
    parallel_ranges(ws, find_offers, &job, n, NODES_PER_TASK)
    if failed(ws):
        return graph[0]
    make_offers(ws, &job)
    cdef NeighborLists lists = NeighborLists(k=LANES, index=job.neighbor, length=job.length)
    return graph_of_lists(ws, &lists, n)
