# cython: cdivision=True, cpow=True, infer_types=True
"""The neighbours of points as neighbours of rows, where a repeated row's copies come first."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.runtime.memory cimport alloc_indices
from manifoldc.core.runtime.platform cimport prefetch
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.entrance cimport Rows
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport PowerOfTwo, length_exponent, power_of_two, times_power
from manifoldc.core.space.neighbors cimport LeafLists, NeighborLists, find_neighbors
from manifoldc.core.space.points cimport Points


cdef struct Unfolding:
    const Points* points
    const NeighborLists* out
    Py_ssize_t n_near  # in a point's list
    PowerOfTwo to_caller
    int32_t* rows  # point by point
    int32_t* start  # of each point's rows


cdef inline void unfold_point(
    const Unfolding* job, Py_ssize_t point, const double* near, const double* lengths
) noexcept nogil:
    cdef Py_ssize_t count, k = job.out.k, copies = job.start[point + 1] - job.start[point]
    rows, start = job.rows, job.start
    for copy in range(copies):
        row = rows[start[point] + copy]
        index, length = job.out.index + row * k, job.out.length + row * k
        count = min(copies - 1, k)
        for place in range(count):  # in a circle, so that no copy becomes a hub
            index[place], length[place] = rows[start[point] + (copy + 1 + place) % copies], 0
        for j in range(job.n_near):
            other, distance = <Py_ssize_t>near[j * LANES], times_power(lengths[j * LANES], job.to_caller)
            at = start[other]
            while at < start[other + 1] and count < k:
                index[count], length[count] = rows[at], distance
                count, at = count + 1, at + 1
        for place in range(count, k):
            index[place], length[place] = -1, INFINITY


cdef inline void unfold_leaf(void* context, const LeafLists* lists) noexcept nogil:
    job = <Unfolding*>context
    count, k = min(<Py_ssize_t>LANES, job.points.count - lists.first), job.out.k
    for lane in range(count):  # the rows are anywhere in memory
        at = job.rows[job.start[lists.first + lane]] * k
        prefetch(job.out.index + at)
        prefetch(job.out.length + at)
        prefetch(job.out.length + at + k - 1)
    for lane in range(count):
        unfold_point(job, lists.first + lane, lists.point + lane, lists.length + lane)


cdef inline void find_row_neighbors(
    Workspace* ws, const Points* points, const Rows* rows, const int32_t* name, const NeighborLists* out
) noexcept nogil:
    """Fill the lists of these rows. `name` gives each one's number in `out`, or is NULL."""
    cdef Unfolding job = Unfolding(
        points, out, min(out.k, points.count - 1), power_of_two(-length_exponent(&points.space)),
        alloc_indices(ws, rows.count), alloc_indices(ws, points.count + 1),
    )
    if failed(ws):
        return
    total = 0
    for point in range(points.count):  # without weights, a point's weight counts its rows
        total += <int32_t>points.weight[point]
        job.start[point] = job.start[point + 1] = <int32_t>total
    if points.count == rows.count:
        for point in range(points.count):
            job.start[point], job.rows[point] = <int32_t>point, points.origin[point]
    else:
        for row in reversed(range(rows.count)):
            job.start[rows.point[row]] -= 1
            job.rows[job.start[rows.point[row]]] = <int32_t>row
    for at in range(rows.count if name != NULL else 0):
        job.rows[at] = name[job.rows[at]]
    if job.n_near > 0:
        find_neighbors(ws, points, job.n_near, unfold_leaf, &job)
    else:
        for point in range(points.count):
            unfold_point(&job, point, NULL, NULL)
