# cython: cdivision=True, cpow=True, infer_types=True
"""Each point's nearest in a caller's graph, along the edges that leave it or arrive at it.

Of equally long edges, a point's own come first. So a neighbour graph gives each point the very
neighbours that a search found for it.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from manifoldc.core.graph.adjacency cimport NODES_PER_TASK, count_edge_ends, degree_of
from manifoldc.core.graph.nearest_edges cimport nearest_edges
from manifoldc.core.graph.sparse_input cimport SparseInput
from manifoldc.core.header cimport mc_graph
from manifoldc.core.runtime.memory cimport alloc_doubles, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges, spaced_out, worker_count
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.exact_neighbors cimport LeafLists, NeighborReceiver
from manifoldc.core.space.kdtree cimport LANES


cdef extern from *:
    """
    #define SPARSE_ISOLATED_LENGTH 4.0
    """
    # A point with no edges has its neighbours at this many times the longest edge, which is farther
    # than any other point's.
    const double SPARSE_ISOLATED_LENGTH


cdef struct SparseNeighborJob:
    mc_graph nearest  # as `nearest_edges` gives it
    Py_ssize_t k
    double isolated_length
    NeighborReceiver receive
    void* context  # for `receive`
    double* leaf_memory  # 2 x k x LANES for each thread: a leaf's lengths, and its points
    Py_ssize_t leaf_stride


cdef inline Py_ssize_t most_neighbors(Workspace* ws, const SparseInput* given) noexcept nogil:
    """Return a number of neighbours that no point exceeds."""
    cdef int64_t most = 0
    cdef Py_ssize_t point
    n_ends = count_edge_ends(ws, &given.graph)
    if failed(ws):
        return 0
    for point in range(<Py_ssize_t>given.graph.n_nodes):
        most = max(most, n_ends[point])
    return most


cdef inline void fill_lane(
    const SparseNeighborJob* job, Py_ssize_t point, const LeafLists* lists, Py_ssize_t lane
) noexcept nogil:
    """Fill one lane of a leaf's lists with a point's k shortest edges.

    A point with too few edges fills its list with itself, as far off as its last neighbour.
    """
    graph = &job.nearest
    cdef int64_t first_edge = graph.offsets[point]
    cdef Py_ssize_t degree = degree_of(graph, point)
    cdef double length = job.isolated_length
    cdef Py_ssize_t place, neighbor
    for place in range(job.k):
        if place < degree and graph.lengths[first_edge + place] != INFINITY:
            neighbor = graph.targets[first_edge + place]
            length = graph.lengths[first_edge + place]
        else:
            neighbor = point
        lists.point[place * LANES + lane] = neighbor
        lists.length[place * LANES + lane] = length


cdef inline void send_leaves(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Hand the receiver the lists of LANES points at a time. Spare lanes repeat the last point."""
    job = <SparseNeighborJob*>context
    cdef Py_ssize_t leaf, lane
    cdef LeafLists lists
    lists.length = job.leaf_memory + worker * job.leaf_stride
    lists.point = lists.length + job.k * LANES
    for leaf in range(first // LANES, ceil_div(stop, LANES)):
        lists.first = leaf * LANES
        for lane in range(LANES):
            fill_lane(job, min(lists.first + lane, stop - 1), &lists, lane)
        job.receive(job.context, &lists)


cdef inline void sparse_neighbors(
    Workspace* ws, const SparseInput* given, Py_ssize_t k, NeighborReceiver receive, void* context
) noexcept nogil:
    """Hand `receive` each point's k nearest in the graph, a leaf at a time."""
    cdef SparseNeighborJob job
    since = mark_scratch(ws)
    job.nearest = nearest_edges(ws, &given.graph, k)
    job.k = k
    job.isolated_length = SPARSE_ISOLATED_LENGTH * given.longest_edge
    job.receive = receive
    job.context = context
    job.leaf_stride = spaced_out(2 * k * LANES, sizeof(double))
    job.leaf_memory = alloc_doubles(ws, worker_count(ws) * job.leaf_stride)
    parallel_ranges(ws, send_leaves, &job, given.graph.n_nodes, NODES_PER_TASK)
    release_scratch(ws, since)
