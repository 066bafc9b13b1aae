# cython: cdivision=True, cpow=True, infer_types=True
"""The one entrance: a caller's rows become distinct weighted points.

Rows are sorted by their coordinates and identical ones are merged, so nothing that follows can
depend on the order of the rows, or tell a weight from repetition.
"""

from libc.math cimport ldexp
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from manifoldc.core.header cimport (
    MC_BAD_OPTION, MC_BAD_SHAPE, MC_HAVERSINE, MC_PRECOMPUTED, mc_options,
)
from manifoldc.core.runtime.checks cimport check_weights
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_flags, alloc_indices, alloc_range, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.platform cimport PREFETCH_AHEAD, prefetch
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.sort cimport SortItem
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.box cimport read_cell
from manifoldc.core.space.cell cimport is_periodic, is_slanted
from manifoldc.core.space.coordinates cimport fit_coordinates
from manifoldc.core.space.locate cimport locate_rows
from manifoldc.core.space.metric cimport (
    TOP_EXPONENT, Accuracy, Space, exponent_for, keys_are_plain_squares, power_of_two, times_power,
)
from manifoldc.core.space.points cimport (
    Points, add_screen, arrange_rows, may_approximate, reserve_points_like,
)
from manifoldc.core.space.precomputed cimport matrix_coordinates
from manifoldc.core.space.runs cimport sort_within_runs, split_runs
from manifoldc.core.space.source cimport RowSource, adjacent_floats, check_source
from manifoldc.core.space.sphere cimport is_on_sphere
from manifoldc.core.space.stored_rows cimport StoredRows, is_borrowed, own_rows

cdef enum:
    # A task gathers the rows of this many points. Chosen by timing.
    DEDUPLICATE_TASK_SIZE = 4096


cdef struct RowInput:
    RowSource x  # n by d, as the caller gave it
    Py_ssize_t n
    Py_ssize_t d
    mc_options options
    Accuracy accuracy  # ALWAYS_EXACT, unless the call heeds options.exact
    bint may_borrow  # whether the points may read x in place; see stored_rows.pxd


cdef struct Rows:  # how the caller's rows map to the points
    Py_ssize_t count
    Py_ssize_t n_weighted  # how many have a weight above zero
    int32_t* order  # the rows by their coordinates; those of weight zero come last
    int32_t* point  # the point that each row is part of; for a row of weight zero, the nearest
    double* key  # for each row of weight zero, the key to that point


cdef struct DeduplicateJob:
    Points* points
    Rows* rows
    const double* weights  # of the rows, or NULL
    # The rows of the point of rank r are in rows.order, from run_start[r] to run_start[r + 1].
    int32_t* run_start


# The space


cdef inline Space make_space(Workspace* ws, Py_ssize_t d, const mc_options* options) noexcept nogil:
    """Return the space for rows of d columns. What depends on their values is still to be set."""
    cdef Space space
    memset(&space, 0, sizeof(Space))
    space.metric = options.metric
    space.dims = d
    if options.metric == MC_PRECOMPUTED:
        space.dims = 1
        space.matrix_size = d
    elif options.metric == MC_HAVERSINE:
        space.dims = 3
        if d != 2:
            fail(
                ws, MC_BAD_SHAPE,
                "the haversine metric takes 2 columns, latitude and longitude, but X has %.0f "
                "feature(s)",
                d, 0,
            )
    if options.box == NULL:
        return space
    if is_on_sphere(space.metric) or space.metric == MC_PRECOMPUTED:
        fail(
            ws, MC_BAD_OPTION,
            "box cannot be used with the cosine, correlation, haversine or precomputed metric",
            0, 0,
        )
        return space

    space.cell = read_cell(ws, options, d)
    if is_slanted(&space.cell):
        space.images = alloc_doubles(ws, d * space.cell.image_stride)
    else:
        space.period = alloc_doubles(ws, d)
    return space


cdef inline void rescale_box(Space* space) noexcept nogil:
    """Fill space.period or space.images, once the space has its exponent."""
    cdef Py_ssize_t i
    if not is_periodic(&space.cell):
        return
    scale = power_of_two(space.exponent)
    if is_slanted(&space.cell):
        for i in range(space.dims * space.cell.image_stride):
            (<double*>space.images)[i] = times_power(space.cell.images[i], scale)
    else:
        for i in range(space.dims):
            (<double*>space.period)[i] = times_power(space.cell.period[i], scale)


# Sorting the rows


cdef inline void list_weighted_rows(
    Rows* rows, const double* weights, SortItem* items
) noexcept nogil:
    """List the rows with weight in `items`, and put the others at the end of rows.order."""
    cdef Py_ssize_t row
    cdef Py_ssize_t n_weighted = 0
    cdef Py_ssize_t first_weightless = rows.count
    for row in range(rows.count):
        if weights == NULL or weights[row] > 0:
            items[n_weighted].index = <int32_t>row
            n_weighted += 1
        else:
            first_weightless -= 1
            rows.order[first_weightless] = <int32_t>row
    rows.n_weighted = n_weighted


cdef inline uint8_t* sort_rows(
    Workspace* ws, Rows* rows, const StoredRows* x, const double* weights
) noexcept nogil:
    """Fill rows.order and rows.n_weighted. Return flags for where runs of identical rows start."""
    cdef Py_ssize_t i, axis, count, n_runs
    starts_run = alloc_flags(ws, rows.count + 1)
    since = mark_scratch(ws)
    items = <SortItem*>alloc(ws, 2 * rows.count, sizeof(SortItem))
    if failed(ws):
        return NULL

    list_weighted_rows(rows, weights, items)
    count = rows.n_weighted
    starts_run[0] = True
    starts_run[count] = True  # This ends the last run.
    # With this offset all values have one exponent, so a radix pass spreads them evenly. It rounds
    # some to the same, but the first column is then sorted again.
    sort_within_runs(ws, items, count, starts_run, x, 0, ldexp(3, TOP_EXPONENT))
    n_runs = split_runs(items, count, starts_run)
    for axis in range(x.dims):
        if n_runs == count or interrupted(ws, 0):
            break
        sort_within_runs(ws, items, count, starts_run, x, axis, 0)
        n_runs = split_runs(items, count, starts_run)
    if weights != NULL:
        # A point's weight is then summed in the same order, whatever the order of its rows was.
        weight_table = own_rows(weights, 1)
        sort_within_runs(ws, items, count, starts_run, &weight_table, 0, 0)
    for i in range(count):
        rows.order[i] = items[i].index
    release_scratch(ws, since)
    return starts_run


# Making the points


cdef inline Py_ssize_t list_runs(
    const Rows* rows, const uint8_t* starts_run, int32_t* run_start, int32_t* lowest_row
) noexcept nogil:
    """Note where each run starts in rows.order, and its lowest row. Return the number of runs."""
    cdef Py_ssize_t i
    cdef Py_ssize_t n_runs = 0
    for i in range(rows.n_weighted):
        if starts_run[i]:
            lowest_row[n_runs] = rows.order[i]
            run_start[n_runs] = <int32_t>i
            n_runs += 1
        else:
            lowest_row[n_runs - 1] = min(lowest_row[n_runs - 1], rows.order[i])
    run_start[n_runs] = <int32_t>rows.n_weighted
    return n_runs


cdef inline void merge_runs(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Give each row of a run its point, and the point the sum of their weights."""
    job = <DeduplicateJob*>context
    cdef Py_ssize_t rank, ahead, i
    cdef int32_t point, row
    cdef double weight
    for rank in range(first, stop):
        point = job.points.by_rank[rank]
        ahead = min(rank + PREFETCH_AHEAD, stop - 1)
        prefetch(job.rows.point + job.rows.order[job.run_start[ahead]])
        weight = 0
        for i in range(job.run_start[rank], job.run_start[rank + 1]):
            row = job.rows.order[i]
            job.rows.point[row] = point
            weight += job.weights[row] if job.weights != NULL else 1
        job.points.weight[point] = weight


cdef inline void deduplicate_rows(
    Workspace* ws, Points* points, Rows* rows, const StoredRows* x, const double* weights
) noexcept nogil:
    """Make one point of each run of identical rows. Its origin is the lowest of them."""
    cdef Py_ssize_t n_runs
    cdef DeduplicateJob job
    lowest_row = alloc_indices(ws, rows.count)
    run_start = alloc_indices(ws, rows.count + 1)
    starts_run = sort_rows(ws, rows, x, weights)
    if failed(ws):
        return
    n_runs = list_runs(rows, starts_run, run_start, lowest_row)
    arrange_rows(ws, points, x, lowest_row, n_runs)
    job = DeduplicateJob(points=points, rows=rows, weights=weights, run_start=run_start)
    parallel_ranges(ws, merge_runs, &job, n_runs, DEDUPLICATE_TASK_SIZE)


cdef inline void reserve_rows(
    Workspace* ws, Rows* rows, Py_ssize_t n, bint has_weights
) noexcept nogil:
    rows.count = n
    rows.n_weighted = n
    rows.order = alloc_indices(ws, n)
    rows.point = alloc_indices(ws, n)
    rows.key = alloc_doubles(ws, n if has_weights else 0)


cdef inline StoredRows borrow_if_possible(const Space* space, const RowInput* data) noexcept nogil:
    """Return the caller's floats, still to be numbered and scaled, or else no rows yet."""
    rows = own_rows(NULL, space.dims)
    if not data.may_borrow or data.options.weights != NULL or not may_approximate(space, data.n, 1):
        return rows
    if keys_are_plain_squares(space) and not is_on_sphere(space.metric):
        rows.floats = adjacent_floats(&data.x)
        rows.stride = data.x.row_stride // <Py_ssize_t>sizeof(float)
    return rows


cdef inline void enter_rows(
    Workspace* ws, Points* points, Rows* rows, const RowInput* data
) noexcept nogil:
    """Check the caller's rows, of which there is at least one, and fill `points` and `rows`."""
    cdef Py_ssize_t n = data.n
    cdef const double* weights = data.options.weights
    check_weights(ws, weights, n)
    points.space = make_space(ws, data.d, &data.options)
    points.space.accuracy = data.accuracy
    reserve_rows(ws, rows, n, weights != NULL)
    converted = borrow_if_possible(&points.space, data)
    reserve_points_like(ws, points, &converted, n)
    if failed(ws):
        return

    since = mark_scratch(ws)
    if data.options.metric == MC_PRECOMPUTED:
        converted.x = matrix_coordinates(ws, &points.space, &data.x, weights, n)
    elif is_borrowed(&converted):
        # Floats have too short a range for any to be clamped, to vanish or to be refused.
        points.space.exponent = exponent_for(check_source(ws, &data.x, n))
        converted.scale = ldexp(1, points.space.exponent)
        converted.callers_row = alloc_range(ws, n)
        points.rows.scale = converted.scale
    else:
        # The points' own memory holds the converted rows until the points are made.
        fit_coordinates(ws, &points.space, &data.x, weights, n, points.x)
        converted.x = points.x
        rescale_box(&points.space)
    deduplicate_rows(ws, points, rows, &converted, weights)
    release_scratch(ws, since)
    if failed(ws):
        return

    add_screen(ws, points)
    if rows.n_weighted < n:
        weightless = rows.order + rows.n_weighted
        locate_rows(ws, points, &data.x, n, weightless, n - rows.n_weighted, rows.key, rows.point)
