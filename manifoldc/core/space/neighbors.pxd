# cython: cdivision=True, cpow=True, infer_types=True
"""Each point's nearest other points, exact or approximate, handed over a leaf at a time."""

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from manifoldc.core.runtime.memory cimport alloc_doubles, mark_scratch, release_scratch
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.draft cimport draft_neighbors
from manifoldc.core.space.exact_neighbors cimport LeafLists, NeighborReceiver, find_exact_neighbors
from manifoldc.core.space.hand_over cimport hand_over_draft
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.points cimport Points, padded_count
from manifoldc.core.space.rounds cimport Draft


cdef struct NeighborLists:  # the neighbours of every row, nearest first
    Py_ssize_t k
    int32_t* index  # rows by k
    double* length  # rows by k


cdef inline void find_neighbors(
    Workspace* ws, const Points* points, Py_ssize_t k, NeighborReceiver receive, void* context
) noexcept nogil:
    """Call `receive` with the k nearest neighbours of the points of each leaf.

    k is at least 1, and less than the number of points. If the search is approximate, it leaves
    the points with a search graph.
    """
    cdef Draft draft
    since = mark_scratch(ws)
    if draft_neighbors(ws, &draft, points, k):
        hand_over_draft(ws, &draft, receive, context)
    else:
        find_exact_neighbors(ws, points, NULL, points.count, k, receive, context)
    release_scratch(ws, since)


cdef inline void receive_nearest_lengths(void* lengths, const LeafLists* lists) noexcept nogil:
    memcpy(<double*>lengths + lists.first, lists.length, LANES * sizeof(double))


cdef inline double* find_nearest_distances(Workspace* ws, const Points* points) noexcept nogil:
    """Return the length from each point to its nearest other one. A lone point's is not set."""
    lengths = alloc_doubles(ws, padded_count(points.count))
    if points.count > 1:
        find_neighbors(ws, points, 1, receive_nearest_lengths, lengths)
    return lengths
