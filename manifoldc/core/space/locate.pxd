# cython: cdivision=True, cpow=True, infer_types=True
"""The nearest point to rows that are not among the points."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.runtime.checks cimport check_not_negative
from manifoldc.core.runtime.memory cimport mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.coordinates cimport more_coordinates
from manifoldc.core.space.kdtree cimport LANES, home_leaf
from manifoldc.core.space.metric cimport power_of_two, times_power
from manifoldc.core.space.nearest cimport ANY_POINT, NearestJob, find_nearest, nearest_query
from manifoldc.core.space.points cimport Points


cdef inline void find_homes(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <NearestJob*>context
    for i in range(first, stop):
        row = job.listed[i]
        job.key[row] = home_leaf(job.points.nodes, job.x + row * job.points.space.dims)


cdef inline void scan_matrix(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <NearestJob*>context
    points = job.points
    for i in range(first, stop):
        row = job.listed[i]
        distances = job.x + row * points.space.matrix_size
        best = points.by_rank[0]
        for rank in range(points.count):
            if distances[points.origin[points.by_rank[rank]]] < distances[points.origin[best]]:
                best = points.by_rank[rank]
        job.found[row] = best
        job.key[row] = times_power(distances[points.origin[best]], power_of_two(points.space.exponent))


cdef inline void locate_rows(
    Workspace* ws, const Points* points, const double* x, Py_ssize_t n, int32_t* listed,
    Py_ssize_t count, double* key, int32_t* found,
) noexcept nogil:
    """Fill `key` and `found` for the listed ones of a caller's n rows, and reorder the list.

    For a precomputed metric, a row holds its distances to the rows of the fit.
    """
    cdef NearestJob job = nearest_query(points, ANY_POINT, NULL, key, found)
    job.x, job.listed = x, listed
    if points.space.matrix_size > 0:
        check_not_negative(ws, "X", x, n, points.space.matrix_size)
        parallel_ranges(ws, scan_matrix, &job, count, LANES)
        return
    since = mark_scratch(ws)
    job.x = more_coordinates(ws, &points.space, x, n)
    if count > LANES:  # rows that search together should be close
        parallel_ranges(ws, find_homes, &job, count, 1024)
        sort_by(ws, listed, count, key)
    for i in range(0 if failed(ws) else count):
        key[listed[i]] = INFINITY
    begin_step(ws, 1)
    find_nearest(ws, &job, count)
    release_scratch(ws, since)
