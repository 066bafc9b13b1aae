# cython: cdivision=True, cpow=True, infer_types=True
"""Each point's nearest other points, kept as lists that hold the caller's own distances."""

from libc.stdint cimport int32_t

from manifoldc.core.graph.sparse_input cimport SparseInput
from manifoldc.core.graph.sparse_neighbors cimport sparse_neighbors
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_indices
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.exact_neighbors cimport LeafLists
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport length_exponent, power_of_two
from manifoldc.core.space.neighbors cimport NeighborLists, find_neighbors
from manifoldc.core.space.points cimport Points
from manifoldc.core.space.precomputed cimport callers_distance


cdef struct PointListJob:
    const Points* points
    NeighborLists lists


cdef inline NeighborLists alloc_neighbor_lists(
    Workspace* ws, Py_ssize_t n, Py_ssize_t k
) noexcept nogil:
    """Return room for k neighbours of each of n points, or for all others if they are fewer."""
    cdef NeighborLists lists
    lists.k = min(k, n - 1)
    lists.index = alloc_indices(ws, n * lists.k)
    lists.length = alloc_doubles(ws, n * lists.k)
    return lists


cdef inline void keep_lists_of_leaf(void* context, const LeafLists* leaf) noexcept nogil:
    job = <PointListJob*>context
    cdef Py_ssize_t k = job.lists.k
    cdef Py_ssize_t n_points = min(<Py_ssize_t>LANES, job.points.count - leaf.first)
    cdef Py_ssize_t lane, place, entry
    cdef double length
    to_caller = power_of_two(-length_exponent(&job.points.space))
    for lane in range(n_points):
        for place in range(k):
            entry = (leaf.first + lane) * k + place
            job.lists.index[entry] = <int32_t>leaf.point[place * LANES + lane]
            length = leaf.length[place * LANES + lane]
            job.lists.length[entry] = callers_distance(&job.points.space, length, to_caller)


cdef inline NeighborLists list_point_neighbors(
    Workspace* ws, const Points* points, const SparseInput* sparse, Py_ssize_t k
) noexcept nogil:
    """Return up to k neighbours of each point: from `sparse`, or by a search if that is NULL."""
    cdef PointListJob job
    job.points = points
    job.lists = alloc_neighbor_lists(ws, points.count, k)
    if job.lists.k == 0:
        return job.lists
    if sparse != NULL:
        sparse_neighbors(ws, sparse, job.lists.k, keep_lists_of_leaf, &job)
    else:
        find_neighbors(ws, points, job.lists.k, keep_lists_of_leaf, &job)
    return job.lists
