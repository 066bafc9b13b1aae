# cython: cdivision=True, cpow=True, infer_types=True
"""The edges by which the points past the knee hang on the normal ones."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.graph.edges cimport Edges, add_edge, alloc_edges, sort_edges
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_indices, alloc_zeros
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport length_of
from manifoldc.core.space.nearest cimport LOWER_TAG, find_nearest, nearest_query
from manifoldc.core.space.points cimport Points


cdef inline Edges attach_noise(
    Workspace* ws, const Points* points, const uint8_t* is_normal
) noexcept nogil:
    """Return an edge from each noise point to its nearest normal point, shortest first.

    The list has room for a whole tree.
    """
    cdef Py_ssize_t count = points.count
    cdef Py_ssize_t n_noise = 0
    cdef Py_ssize_t i
    cdef int32_t point
    edges = alloc_edges(ws, count)
    tag = alloc_indices(ws, count)
    noise_points = alloc_indices(ws, count)
    found = alloc_indices(ws, count)
    key = alloc_doubles(ws, count)
    if failed(ws):
        return edges
    for i in range(count):
        tag[i] = not is_normal[i]  # So only the normal points have a lower tag than noise.
        key[i] = INFINITY
        if not is_normal[i]:
            noise_points[n_noise] = <int32_t>i
            n_noise += 1

    query = nearest_query(points, LOWER_TAG, tag, key, found)
    query.listed = noise_points
    find_nearest(ws, &query, n_noise)
    if failed(ws):
        return edges

    for i in range(n_noise):
        point = noise_points[i]
        add_edge(&edges, point, found[point], length_of(&points.space, key[point]))
    sort_edges(ws, &edges, 0)
    return edges


cdef inline double* find_fringes(
    Workspace* ws, const Points* points, const Edges* attached
) noexcept nogil:
    """Return the length from each point to the farthest noise that `attach_noise` gave it, or 0."""
    cdef Py_ssize_t i
    fringe = <double*>alloc_zeros(ws, points.count, sizeof(double))
    if failed(ws):
        return NULL
    for i in range(attached.count):  # They come shortest first.
        fringe[attached.items[i].b] = attached.items[i].length
    return fringe
