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
    int32_t* parent  # of each point; a root is its own
    double* rho  # the length from each point to its parent


cdef inline EdgeWeightedTree grow_tree(
    Workspace* ws, const Points* points, const int32_t* rising
) noexcept nogil:
    """Link each point to the nearest that is earlier in `rising`; of equals, to the earliest.

    `rising` lists all the points, by rising potential. Its first is the root.
    """
    cdef EdgeWeightedTree tree
    cdef Py_ssize_t i
    cdef int32_t root
    tree.parent = alloc_indices(ws, points.count)
    tree.rho = alloc_doubles(ws, points.count)
    mark = mark_scratch(ws)
    place = alloc_indices(ws, points.count)
    if failed(ws):
        return tree

    key = tree.rho  # The search leaves keys, which then become lengths in place.
    for i in range(points.count):
        place[rising[i]] = <int32_t>i
        key[i] = INFINITY
    query = nearest_query(points, LOWER_TAG, place, key, tree.parent)
    query.rank = place
    query.by_rank = rising
    find_nearest(ws, &query, points.count)

    root = rising[0]
    tree.parent[root] = root
    key[root] = 0
    for i in range(points.count):
        tree.rho[i] = length_of(&points.space, key[i])
    release_scratch(ws, mark)
    return tree
