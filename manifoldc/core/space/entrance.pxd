# cython: cdivision=True, cpow=True, infer_types=True
"""The one entrance: a caller's rows become distinct weighted points.

Rows are sorted by their coordinates and identical ones are folded together, so nothing that
follows can depend on the order of the rows, or tell a weight from repetition.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.header cimport (
    MC_BAD_OPTION, MC_BAD_SHAPE, MC_BAD_VALUE, MC_COSINE, MC_PRECOMPUTED, mc_options,
)
from manifoldc.core.runtime.checks cimport check_not_negative, check_weights
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_flags, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.platform cimport prefetch
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.sort cimport SortItem, sort_items, sort_key
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.coordinates cimport first_coordinates
from manifoldc.core.space.locate cimport locate_rows
from manifoldc.core.space.metric cimport Space, exponent_for, power_of_two, times_power
from manifoldc.core.space.points cimport Points, add_screen, arrange_points, reserve_points


cdef struct RowInput:
    const double* x
    Py_ssize_t n, d
    mc_options options


cdef struct Rows:
    Py_ssize_t count
    Py_ssize_t n_weighted
    int32_t* order  # by coordinates; the rows of weight zero come last
    int32_t* point  # that a row is part of; for a row of weight zero, the nearest
    double* key  # from a row of weight zero to that point


cdef inline Space make_space(Workspace* ws, Py_ssize_t d, const mc_options* options) noexcept nogil:
    cdef Space space = Space(options.metric, d, 0, NULL, NULL, NULL, 0)
    if options.metric == MC_PRECOMPUTED:
        space.dims, space.matrix_size = 1, d
    if options.box != NULL:
        if options.metric == MC_COSINE or options.metric == MC_PRECOMPUTED:
            fail(
                ws, MC_BAD_OPTION, "box cannot be used with the cosine or precomputed metric", 0, 0
            )
        box = alloc_doubles(ws, 2 * d)  # the periods as given, then rescaled
        for axis in range(0 if failed(ws) else d):
            box[axis] = options.box[axis]
            if not box[axis] > 0:
                fail(
                    ws, MC_BAD_OPTION, "box must be positive, but is %g on axis %.0f", box[axis],
                    axis,
                )
        if not failed(ws):
            space.box, space.period = box, box + d
    return space


cdef inline void rescale_box(const Space* space) noexcept nogil:
    for axis in range(space.dims if space.box != NULL else 0):
        (<double*>space.period)[axis] = times_power(space.box[axis], power_of_two(space.exponent))


cdef inline double* matrix_coordinates(
    Workspace* ws, Space* space, const double* matrix, const double* weights, Py_ssize_t n
) noexcept nogil:
    """Check a matrix of distances. Give each row the number of the first that is the same."""
    cdef Py_ssize_t vanishing = 0
    if n != space.matrix_size:
        fail(ws, MC_BAD_SHAPE, "a precomputed matrix must be square, but X has shape (%.0f, %.0f)",
             n, space.matrix_size)
    largest = check_not_negative(ws, "X", matrix, n, space.matrix_size)
    x = alloc_doubles(ws, n)
    space.matrix, space.exponent = matrix, exponent_for(largest)
    rounding = 1e-6 * largest  # what float32 arithmetic may have left
    for i in range(n):
        if interrupted(ws, 0):
            break
        x[i] = i
        if matrix[i * n + i] > rounding:
            fail(ws, MC_BAD_VALUE, "a precomputed matrix must have a zero diagonal, but row %.0f "
                 "has %g", i, matrix[i * n + i])
        for j in range(i):
            upper = matrix[j * n + i]
            if fabs(matrix[i * n + j] - upper) > rounding:
                fail(ws, MC_BAD_VALUE, "a precomputed matrix must be symmetric, but row %.0f, "
                     "column %.0f is not", i, j)
            vanishing += 0 < upper < 1e-200 * largest
            if upper <= 1e-250 * largest and x[i] == i and (weights == NULL or weights[j] > 0):
                x[i] = x[j]
    if 4 * vanishing > n * (n - 1):
        fail(ws, MC_BAD_VALUE, "X has a distance of %g, too large beside the rest: over 1e200 "
             "times most of them", largest, 0)
    return x


cdef inline void sort_runs(
    Workspace* ws, SortItem* items, Py_ssize_t count, const uint8_t* starts,
    const double* column, Py_ssize_t stride,
) noexcept nogil:
    """Sort by one more column the runs of rows that have been the same so far."""
    cdef Py_ssize_t first = 0
    for stop in range(1, count + 1):
        if starts[stop]:
            if stop - first > 1:
                for i in range(first, stop):
                    items[i].key = sort_key(column[items[i].index * stride])
                sort_items(ws, items + first, items + count + first, stop - first)
            first = stop


cdef inline uint8_t* sort_rows(
    Workspace* ws, Rows* rows, const double* x, Py_ssize_t dims, const double* weights
) noexcept nogil:
    """Fill rows.order, and return flags for where in it each distinct row starts."""
    cdef Py_ssize_t count = 0, last = rows.count, distinct = 1
    starts = alloc_flags(ws, rows.count + 1)
    since = mark_scratch(ws)
    items = <SortItem*>alloc(ws, 2 * rows.count, sizeof(SortItem))
    if failed(ws):
        return NULL
    for row in range(rows.count):
        if weights == NULL or weights[row] > 0:
            items[count].index = <int32_t>row
            count += 1
        else:
            last -= 1
            rows.order[last] = <int32_t>row
    rows.n_weighted, starts[0], starts[count] = count, True, True
    for axis in range(dims):
        if distinct == count or interrupted(ws, 0):
            break
        sort_runs(ws, items, count, starts, x + axis, dims)
        distinct = 1
        for i in range(1, count):
            starts[i] |= items[i].key != items[i - 1].key
            distinct += starts[i]
    if weights != NULL:  # so that a point's weight is summed in one order
        sort_runs(ws, items, count, starts, weights, 1)
    for i in range(count):
        rows.order[i] = items[i].index
    release_scratch(ws, since)
    return starts


cdef struct DeduplicateJob:
    Points* points
    Rows* rows
    const double* weights
    int32_t* start  # of each run of identical rows in rows.order


cdef inline void fold_runs(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef double weight
    job = <DeduplicateJob*>context
    for rank in range(first, stop):
        point, weight = job.points.by_rank[rank], 0
        prefetch(job.rows.point + job.rows.order[job.start[min(rank + 24, stop - 1)]])
        for i in range(job.start[rank], job.start[rank + 1]):
            row = job.rows.order[i]
            job.rows.point[row] = point
            weight += job.weights[row] if job.weights != NULL else 1
        job.points.weight[point] = weight


cdef inline void fold_rows(
    Workspace* ws, Points* points, Rows* rows, const double* x, const double* weights
) noexcept nogil:
    """Make one point of each run of identical rows. Its origin is the first of them."""
    cdef Py_ssize_t count = 0
    source = alloc_indices(ws, rows.count)
    cdef DeduplicateJob job = DeduplicateJob(points, rows, weights, alloc_indices(ws, rows.count + 1))
    starts = sort_rows(ws, rows, x, points.space.dims, weights)
    if failed(ws):
        return
    for i in range(rows.n_weighted):
        if starts[i]:
            source[count], job.start[count] = rows.order[i], <int32_t>i
            count += 1
        else:
            source[count - 1] = min(source[count - 1], rows.order[i])
    job.start[count] = <int32_t>rows.n_weighted
    arrange_points(ws, points, x, source, count)
    parallel_ranges(ws, fold_runs, &job, count, 4096)


cdef inline void enter_rows(Workspace* ws, Points* points, Rows* rows, const RowInput* data) noexcept nogil:
    """Check the rows, at least one, and make their points."""
    cdef const double* converted
    n, options, weights = data.n, &data.options, data.options.weights
    check_weights(ws, weights, n)
    points.space = make_space(ws, data.d, options)
    rows[0] = Rows(n, n, alloc_indices(ws, n), alloc_indices(ws, n), alloc_doubles(ws, n * (weights != NULL)))
    reserve_points(ws, points, n)
    since = mark_scratch(ws)
    if options.metric == MC_PRECOMPUTED:
        converted = matrix_coordinates(ws, &points.space, data.x, weights, n)
    else:
        converted = first_coordinates(ws, &points.space, data.x, weights, n, points.x)
        rescale_box(&points.space)
    fold_rows(ws, points, rows, converted, weights)
    release_scratch(ws, since)
    if failed(ws):
        return
    add_screen(ws, points)
    if rows.n_weighted < n:
        weightless = rows.order + rows.n_weighted
        locate_rows(ws, points, data.x, n, weightless, n - rows.n_weighted, rows.key, rows.point)
