"""The neighbours of points as neighbours of rows, where a repeated row's copies come first."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.runtime.workspace cimport Workspace, failed, indices, parallel_ranges
from manifoldc.core.space.entrance cimport Rows
from manifoldc.core.space.metric cimport length_exponent, power_of_two, scaled
from manifoldc.core.space.neighbors cimport Neighbors, find_neighbors
from manifoldc.core.space.points cimport Points


cdef struct Unfolding:
    const Points* points
    Neighbors of_points
    const Neighbors* out
    int32_t* rows  # point by point
    int32_t* start  # of each point's rows


cdef inline void unfold_points(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef Py_ssize_t count, copies, near
    job = <Unfolding*>context
    k, rows, start = job.out.k, job.rows, job.start
    to_caller = power_of_two(-length_exponent(&job.points.space))
    for point in range(first, stop):
        copies = start[point + 1] - start[point]
        for copy in range(copies):
            row = rows[start[point] + copy]
            index, length = job.out.index + row * k, job.out.length + row * k
            count = min(copies - 1, k)
            for place in range(count):  # in a circle, so that no copy becomes a hub
                index[place], length[place] = rows[start[point] + (copy + 1 + place) % copies], 0
            for at in range(point * job.of_points.k, (point + 1) * job.of_points.k):
                near = job.of_points.index[at]
                for other in range(start[near], min(start[near + 1], start[near] + k - count)):
                    index[count] = rows[other]
                    length[count] = scaled(job.of_points.length[at], to_caller)
                    count += 1
            for place in range(count, k):
                index[place], length[place] = -1, INFINITY


cdef inline void find_row_lists(
    Workspace* ws, const Points* points, const Rows* rows, const int32_t* name, const Neighbors* out
) noexcept nogil:
    """Fill the lists of these rows. `name` gives each one's number in `out`, or is NULL."""
    cdef Unfolding job = Unfolding(
        points, find_neighbors(ws, points, out.k), out, indices(ws, rows.count),
        indices(ws, points.count + 1),
    )
    if failed(ws):
        return
    job.start[0] = 0
    for point in range(points.count):  # without weights, a point's weight counts its rows
        job.start[point + 1] = job.start[point] + <int32_t>points.weight[point]
    for point in range(points.count):
        job.start[point] = job.start[point + 1]
    for row in reversed(range(rows.count)):
        job.start[rows.point[row]] -= 1
        job.rows[job.start[rows.point[row]]] = name[row] if name != NULL else <int32_t>row
    parallel_ranges(ws, unfold_points, &job, points.count, 1024)
