# cython: cdivision=True, cpow=True, infer_types=True
"""Turning the neighbours of points into neighbours of the caller's rows.

Identical rows are copies of one point. A row's list starts with its own copies, at distance
zero, and goes on with the copies of each neighbouring point in turn. The neighbouring points that
such a list has no room for are its point's *overflow*.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memmove

from manifoldc.core.graph.point_lists cimport alloc_neighbor_lists
from manifoldc.core.runtime.memory cimport alloc_indices, alloc_zeros
from manifoldc.core.runtime.platform cimport prefetch
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.entrance cimport Rows
from manifoldc.core.space.exact_neighbors cimport LeafLists
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport PowerOfTwo, length_exponent, power_of_two
from manifoldc.core.space.neighbors cimport NeighborLists, find_neighbors
from manifoldc.core.space.points cimport Points
from manifoldc.core.space.precomputed cimport callers_distance


cdef struct Overflow:
    NeighborLists lists  # for each point: rows, and the caller's distances to them
    int32_t* count  # how much of each point's list is filled; starts as zeros


cdef struct RowNeighborJob:
    const Points* points
    const NeighborLists* out
    Overflow* overflow  # or NULL, if it is not wanted
    Py_ssize_t point_k  # how many neighbours a point has, which may be fewer than out.k
    PowerOfTwo to_caller  # turns a length into the caller's distance
    int32_t* rows  # all rows, point by point, by their numbers in `out`
    int32_t* start  # where each point's copies start in `rows`, and then the end


cdef inline void add_overflow(
    Overflow* overflow, Py_ssize_t point, int32_t row, double distance
) noexcept nogil:
    cdef Py_ssize_t entry = point * overflow.lists.k + overflow.count[point]
    overflow.lists.index[entry] = row
    overflow.lists.length[entry] = distance
    overflow.count[point] += 1


cdef inline void write_lists_of_copies(
    const RowNeighborJob* job, Py_ssize_t point, const double* near_points,
    const double* near_lengths,
) noexcept nogil:
    """Write the list of every row that is a copy of this point.

    The point's own neighbours are one lane of a `LeafLists`, so they lie LANES apart.
    """
    cdef Py_ssize_t k = job.out.k
    cdef Py_ssize_t n_copies = job.start[point + 1] - job.start[point]
    cdef Py_ssize_t copy, row, n_listed, place, j, other, other_copy
    cdef double distance
    rows = job.rows
    start = job.start
    copies = rows + start[point]
    for copy in range(n_copies):
        row = copies[copy]
        neighbors = job.out.index + row * k
        distances = job.out.length + row * k

        # Each copy lists the ones after it, in a circle, so that no copy becomes a hub.
        n_listed = min(n_copies - 1, k)
        for place in range(n_listed):
            neighbors[place] = copies[(copy + 1 + place) % n_copies]
            distances[place] = 0

        for j in range(job.point_k):
            other = <Py_ssize_t>near_points[j * LANES]
            distance = callers_distance(&job.points.space, near_lengths[j * LANES], job.to_caller)
            other_copy = start[other]
            if n_listed == k and copy == 0 and job.overflow != NULL:
                add_overflow(job.overflow, point, rows[other_copy], distance)
            while other_copy < start[other + 1] and n_listed < k:
                neighbors[n_listed] = rows[other_copy]
                distances[n_listed] = distance
                n_listed += 1
                other_copy += 1

        for place in range(n_listed, k):
            neighbors[place] = -1
            distances[place] = INFINITY


cdef inline void write_lists_of_leaf(void* context, const LeafLists* lists) noexcept nogil:
    job = <RowNeighborJob*>context
    cdef Py_ssize_t k = job.out.k
    cdef Py_ssize_t n_points = min(<Py_ssize_t>LANES, job.points.count - lists.first)
    cdef Py_ssize_t lane, row
    # A leaf's rows can be anywhere in the output, so all are asked for before any is written.
    for lane in range(n_points):
        row = job.rows[job.start[lists.first + lane]]
        prefetch(job.out.index + row * k)
        prefetch(job.out.length + row * k)
        prefetch(job.out.length + row * k + k - 1)
    for lane in range(n_points):
        write_lists_of_copies(job, lists.first + lane, lists.point + lane, lists.length + lane)


cdef inline void group_rows_by_point(RowNeighborJob* job, const Rows* rows) noexcept nogil:
    """Fill `job.rows` and `job.start`, with each point's copies in rising order."""
    cdef Py_ssize_t n_rows_so_far = 0
    cdef Py_ssize_t point, row
    points = job.points
    job.start[points.count] = <int32_t>rows.count
    if points.count == rows.count:  # No row is repeated.
        for point in range(points.count):
            job.start[point] = <int32_t>point
            job.rows[point] = points.origin[point]
        return

    # This is a counting sort, in which a point's weight is its count. Each start begins at the
    # end of its point's stretch, and moves back as the stretch fills.
    for point in range(points.count):
        n_rows_so_far += <int32_t>points.weight[point]
        job.start[point] = <int32_t>n_rows_so_far
    for row in reversed(range(rows.count)):
        point = rows.point[row]
        job.start[point] -= 1
        job.rows[job.start[point]] = <int32_t>row


cdef inline void find_row_neighbors(
    Workspace* ws, const Points* points, const Rows* rows, const int32_t* row_numbers,
    const NeighborLists* out, Overflow* overflow,
) noexcept nogil:
    """Fill the lists of these rows, which must have been entered without weights.

    If they are only some of the rows of `out`, `row_numbers` gives each one's number there.
    Otherwise it is NULL. A list with too few rows to fill it ends in -1 and infinity.
    """
    cdef Py_ssize_t i, point
    cdef RowNeighborJob job
    job.points = points
    job.out = out
    job.overflow = overflow
    job.point_k = min(out.k, points.count - 1)
    job.to_caller = power_of_two(-length_exponent(&points.space))
    job.rows = alloc_indices(ws, rows.count)
    job.start = alloc_indices(ws, points.count + 1)
    if failed(ws):
        return

    group_rows_by_point(&job, rows)
    if row_numbers != NULL:
        for i in range(rows.count):
            job.rows[i] = row_numbers[job.rows[i]]
    if job.point_k > 0:
        find_neighbors(ws, points, job.point_k, write_lists_of_leaf, &job)
    else:
        for point in range(points.count):
            write_lists_of_copies(&job, point, NULL, NULL)


cdef inline void insert_overflow(
    const Rows* rows, const Overflow* overflow, const int64_t* offsets, const NeighborLists* lists
) noexcept nogil:
    """Move each row's list up to its offset, and put a point's overflow after its origin's list."""
    cdef Py_ssize_t k = lists.k
    cdef Py_ssize_t row, n_more, first
    for row in reversed(range(rows.count)):
        targets = lists.index + offsets[row]
        lengths = lists.length + offsets[row]
        memmove(targets, lists.index + row * k, k * sizeof(int32_t))
        memmove(lengths, lists.length + row * k, k * sizeof(double))
        n_more = offsets[row + 1] - offsets[row] - k
        first = rows.point[row] * overflow.lists.k
        memcpy(targets + k, overflow.lists.index + first, n_more * sizeof(int32_t))
        memcpy(lengths + k, overflow.lists.length + first, n_more * sizeof(double))


cdef inline void find_neighbor_graph(
    Workspace* ws, const Points* points, const Rows* rows, int64_t* offsets,
    const NeighborLists* out,
) noexcept nogil:
    """Fill a graph with the rows' lists and the points' overflow.

    The arrays of `out` become its targets and lengths, and need room for two lists for each row.
    """
    cdef Py_ssize_t row, point
    cdef Overflow overflow
    if points.count == rows.count:
        find_row_neighbors(ws, points, rows, NULL, out, NULL)
        for row in range(rows.count + 1):
            offsets[row] = row * out.k
        return

    overflow.lists = alloc_neighbor_lists(ws, points.count, out.k)
    overflow.count = <int32_t*>alloc_zeros(ws, points.count, sizeof(int32_t))
    find_row_neighbors(ws, points, rows, NULL, out, &overflow)
    if failed(ws):
        return
    offsets[0] = 0
    for row in range(rows.count):
        point = rows.point[row]
        offsets[row + 1] = offsets[row] + out.k
        if points.origin[point] == row:
            offsets[row + 1] += overflow.count[point]
    insert_overflow(rows, &overflow, offsets, out)
