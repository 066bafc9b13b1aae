# cython: cdivision=True, cpow=True, infer_types=True
"""The edge-weighted tree: a point's parent is the nearest point of lower potential."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport length_of
from manifoldc.core.space.nearest cimport LOWER_TAG, find_nearest, nearest_query
from manifoldc.core.space.points cimport Points


cdef struct EdgeWeightedTree:
    int32_t* parent  # a root is its own
    double* rho


cdef inline EdgeWeightedTree grow_tree(
    Workspace* ws, const Points* points, const int32_t* rising
) noexcept nogil:
    """Link each point to the nearest that is earlier in `rising`; of equals, to the earliest."""
    cdef EdgeWeightedTree tree = EdgeWeightedTree(alloc_indices(ws, points.count), alloc_doubles(ws, points.count))
    since = mark_scratch(ws)
    place = alloc_indices(ws, points.count)
    if failed(ws):
        return tree
    for i in range(points.count):
        place[rising[i]], tree.rho[i] = <int32_t>i, INFINITY
    query = nearest_query(points, LOWER_TAG, place, tree.rho, tree.parent)
    query.rank, query.by_rank = place, rising
    find_nearest(ws, &query, points.count)
    tree.parent[rising[0]], tree.rho[rising[0]] = rising[0], 0
    for i in range(points.count):
        tree.rho[i] = length_of(&points.space, tree.rho[i])
    release_scratch(ws, since)
    return tree
