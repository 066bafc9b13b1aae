# cython: cdivision=True, cpow=True, infer_types=True
"""Rows in up to three dimensions, sorted into bins that are at least a cutoff wide.

Friends are then in the same bin or in adjacent ones. The grid always wraps round, and where space
needs more bins than memory allows, it wraps round several times: rows that are far apart then share
a bin, which only costs their distance. So a clump in a vast empty space still gets small bins.

The grid has three axes, and rows with fewer get leading zeros. Bins that differ only along the
last axis form a *column*, and follow one another in memory.
"""

from libc.math cimport INFINITY, ceil, fabs, floor, ldexp, pow, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from manifoldc.core.frames.groups cimport largest_key_within
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_indices
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.platform cimport PREFETCH_AHEAD, prefetch
from manifoldc.core.runtime.vector cimport WIDTH
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.cell cimport BRICK_SHIFT, dot_product, is_slanted
from manifoldc.core.space.coordinates cimport fit_coordinates
from manifoldc.core.space.entrance cimport RowInput, make_space, rescale_box
from manifoldc.core.space.metric cimport Space, keys_are_squares

cdef enum:
    GRID_AXES = 3
    # The grid has at most this many bins for each row. Chosen by timing.
    BINS_PER_ROW = 4
    # Along an axis with fewer bins than this, the bins on either side of one would be the same.
    FEWEST_BINS = 3
    # With more than this many bins in all, or along an axis before it is folded, a bin's number
    # could overflow, or rounding could exceed BIN_MARGIN.
    MOST_BINS = 1 << 30
    # If a row shares its bin with more than this many on average, the tree is faster.
    MOST_ROWS_PER_BIN = 12
    # A task bins or copies this many rows. Chosen by timing.
    BINNING_TASK_SIZE = 1024


cdef extern from *:
    """
    #define BIN_MARGIN 1.00001
    #define TO_WHOLE_NUMBER 6755399441055744.0
    """
    # A bin is this much wider than the cutoff, so that rounding cannot put a bin between friends.
    const double BIN_MARGIN
    # Adding 1.5 * 2 ** 52 to a smaller number, and taking it away, rounds that to a whole one.
    const double TO_WHOLE_NUMBER


cdef struct GridMetric:  # all in rescaled coordinates
    bint is_manhattan
    bint is_slanted
    double limit  # the largest key between friends
    double period[GRID_AXES]  # of a rectangular box; INFINITY along an open axis
    # These three are a slanted box's, as in PeriodicCell, and then rows of zeros.
    double vectors[GRID_AXES][GRID_AXES]
    double inverse[GRID_AXES][GRID_AXES]
    double normals[GRID_AXES][GRID_AXES]
    # A point within this share of each edge from the brick's middle is a cutoff from its faces.
    double inner_share[GRID_AXES]


cdef struct GridAxis:
    # A point is at (point · direction - start) turns, and each turn goes through all the bins.
    double direction[GRID_AXES]
    double start
    double most_bins  # how many fit in one turn
    int32_t n_bins


cdef struct Grid:
    GridMetric metric
    GridAxis axes[GRID_AXES]
    Py_ssize_t count
    Py_ssize_t dims
    const double* coordinates  # of the rows, in their own order
    int32_t* row_bin  # likewise
    int32_t* bin_start  # the points of bin b are those in [bin_start[b], bin_start[b + 1])
    # A point is a row in the order of the bins.
    int32_t* row
    int32_t* bin
    double* x[GRID_AXES]  # each is padded, so that a whole vector can be read from any point


# Choosing the axes


cdef inline GridMetric grid_metric(const Space* space, double cutoff) noexcept nogil:
    cdef Py_ssize_t skipped = GRID_AXES - space.dims
    cdef Py_ssize_t axis, i, at
    cdef double margin
    cdef GridMetric metric
    memset(&metric, 0, sizeof(metric))
    metric.is_manhattan = not keys_are_squares(space)
    metric.is_slanted = is_slanted(&space.cell)
    metric.limit = largest_key_within(space, cutoff)
    for axis in range(GRID_AXES):
        metric.period[axis] = INFINITY
        if axis >= skipped and space.period != NULL:
            metric.period[axis] = space.period[axis - skipped]
    for i in range(space.cell.n_vectors):
        for axis in range(space.dims):
            at = i * space.dims + axis
            metric.vectors[i][skipped + axis] = ldexp(space.cell.vectors[at], space.exponent)
            metric.inverse[i][skipped + axis] = ldexp(space.cell.inverse[at], -space.exponent)
            metric.normals[i][skipped + axis] = ldexp(space.cell.normals[at], -space.exponent)
    for i in range(GRID_AXES):
        normal = &metric.normals[i][0]
        margin = sqrt(metric.limit * dot_product(normal, normal, GRID_AXES)) + 3 * BRICK_SHIFT
        metric.inner_share[i] = 0.5 - margin if i < space.cell.n_vectors else INFINITY
    return metric


cdef inline void span_axis(Grid* grid, GridAxis* out, Py_ssize_t axis, double width) noexcept nogil:
    """Make one turn cover the period of a coordinate axis, or the rows if that is open."""
    cdef Py_ssize_t column = axis - (GRID_AXES - grid.dims)
    cdef Py_ssize_t row
    cdef double length = grid.metric.period[axis]
    cdef double low = 0
    cdef double high = 0
    if column < 0:
        return
    if length == INFINITY:
        low = grid.coordinates[column]
        high = low
        for row in range(grid.count):
            low = min(low, grid.coordinates[row * grid.dims + column])
            high = max(high, grid.coordinates[row * grid.dims + column])
        length = high - low
    if length > 0:
        out.direction[axis] = 1 / length
        out.start = low / length
        out.most_bins = length / width
        # Far from the origin, a place has fewer digits left for the bin.
        out.most_bins = min(out.most_bins, MOST_BINS / (1 + fabs(out.start)))


cdef inline bint is_along_a_vector(const GridMetric* metric, Py_ssize_t axis) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(GRID_AXES):
        if metric.vectors[i][axis] != 0:
            return True
    return False


cdef inline bint span_axes(Grid* grid) noexcept nogil:
    """Give each axis its direction and its most bins. Tell whether `grid_keys` will be exact."""
    metric = &grid.metric
    cdef double width = BIN_MARGIN * (metric.limit if metric.is_manhattan else sqrt(metric.limit))
    cdef Py_ssize_t axis
    cdef Py_ssize_t n_vectors = 0
    cdef double height
    memset(grid.axes, 0, sizeof(grid.axes))
    for axis in range(GRID_AXES):
        if not is_along_a_vector(metric, axis):
            span_axis(grid, &grid.axes[axis], axis, width)
            continue
        inverse = &metric.inverse[n_vectors][0]
        n_vectors += 1
        height = 1 / sqrt(dot_product(inverse, inverse, GRID_AXES))
        if not 2 * width < height < INFINITY:
            return False
        memcpy(grid.axes[axis].direction, inverse, GRID_AXES * sizeof(double))
        grid.axes[axis].most_bins = min(height / width, <double>MOST_BINS)
    return True


cdef inline void fold_axis(GridAxis* axis, double allowed) noexcept nogil:
    """Give an axis at most `allowed` bins, and as many turns as keep those narrow."""
    cdef Py_ssize_t i
    cdef double n_fitting = max(floor(axis.most_bins), 1.0)
    cdef double n_turns = ceil(n_fitting / max(floor(allowed), 1.0))
    axis.n_bins = <int32_t>(n_fitting / n_turns)
    if axis.n_bins < FEWEST_BINS:
        axis.n_bins = 1
    axis.start *= n_turns
    for i in range(GRID_AXES):
        axis.direction[i] *= n_turns


cdef inline Py_ssize_t share_out_bins(Grid* grid, Py_ssize_t budget) noexcept nogil:
    """Share bins equally among the axes, the shortest first. Return how many there are in all."""
    cdef Py_ssize_t turn, axis, shortest
    cdef Py_ssize_t n_bins = 1
    for turn in range(GRID_AXES):
        shortest = -1
        for axis in range(GRID_AXES):
            if grid.axes[axis].n_bins > 0:
                continue
            if shortest < 0 or grid.axes[axis].most_bins < grid.axes[shortest].most_bins:
                shortest = axis
        fold_axis(&grid.axes[shortest], pow(budget // n_bins, 1.0 / (GRID_AXES - turn)))
        n_bins *= grid.axes[shortest].n_bins
    return n_bins


# Sorting the rows


cdef inline void bin_rows_in(
    const Grid* grid, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t dims
) noexcept nogil:
    cdef GridAxis axes[GRID_AXES]  # a local copy, which the writes cannot change
    cdef Py_ssize_t row, axis
    cdef Py_ssize_t skipped = GRID_AXES - dims
    cdef int32_t number, along
    cdef double place
    x = grid.coordinates
    row_bin = grid.row_bin
    memcpy(axes, grid.axes, sizeof(axes))
    for row in range(first, stop):
        number = 0
        for axis in range(skipped, GRID_AXES):
            place = dot_product(x + row * dims, &axes[axis].direction[skipped], dims)
            place -= axes[axis].start
            # What is left of the place is from -1/2 to 1/2 of a turn.
            place -= (place + TO_WHOLE_NUMBER) - TO_WHOLE_NUMBER
            along = <int32_t>((place + 0.5) * axes[axis].n_bins)
            number = number * axes[axis].n_bins + min(along, axes[axis].n_bins - 1)
        row_bin[row] = number


cdef inline void bin_rows(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    grid = <const Grid*>context
    # Given the number of axes, the compiler vectorises the loop over the rows.
    if grid.dims == 3:
        bin_rows_in(grid, first, stop, 3)
    elif grid.dims == 2:
        bin_rows_in(grid, first, stop, 2)
    else:
        bin_rows_in(grid, first, stop, 1)


cdef inline bint sort_into_bins(Grid* grid, Py_ssize_t n_bins) noexcept nogil:
    """Fill grid.bin_start, which starts as zeros, and grid.row. Return false if it is crowded."""
    cdef Py_ssize_t count = grid.count
    cdef Py_ssize_t row, number
    cdef int64_t n_pairs = 0
    cdef int32_t total = 0
    row_bin = grid.row_bin
    bin_start = grid.bin_start
    # Each bin's entry is first its size and then its stop, and moves to its start as it fills.
    for row in range(count):
        prefetch(bin_start + row_bin[min(row + PREFETCH_AHEAD, count - 1)])
        n_pairs += bin_start[row_bin[row]]
        bin_start[row_bin[row]] += 1
    if 2 * n_pairs > <int64_t>MOST_ROWS_PER_BIN * count:
        return False
    for number in range(n_bins + 1):
        total += bin_start[number]
        bin_start[number] = total
    for row in range(count):
        prefetch(bin_start + row_bin[min(row + PREFETCH_AHEAD, count - 1)])
        bin_start[row_bin[row]] -= 1
        grid.row[bin_start[row_bin[row]]] = <int32_t>row
    return True


cdef inline void copy_points(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    grid = <const Grid*>context
    cdef Py_ssize_t dims = grid.dims
    cdef Py_ssize_t skipped = GRID_AXES - dims
    cdef Py_ssize_t point, axis, row
    for point in range(first, stop):
        prefetch(grid.coordinates + grid.row[min(point + PREFETCH_AHEAD, stop - 1)] * dims)
        row = grid.row[point]
        grid.bin[point] = grid.row_bin[row]
        for axis in range(GRID_AXES):
            grid.x[axis][point] = 0
            if axis >= skipped:
                grid.x[axis][point] = grid.coordinates[row * dims + axis - skipped]


cdef inline bint sort_rows_into_grid(Workspace* ws, Grid* grid) noexcept nogil:
    """Make the points of a grid that has its axes. Return false if it is crowded, or on failure."""
    cdef Py_ssize_t n = grid.count
    cdef Py_ssize_t budget = min(<int64_t>n * BINS_PER_ROW, <int64_t>MOST_BINS)
    cdef Py_ssize_t n_bins = share_out_bins(grid, budget)
    cdef Py_ssize_t axis
    grid.row_bin = alloc_indices(ws, n)
    grid.bin_start = alloc_indices(ws, budget + 1)
    grid.row = alloc_indices(ws, n)
    grid.bin = alloc_indices(ws, n)
    for axis in range(GRID_AXES):
        grid.x[axis] = alloc_doubles(ws, n + WIDTH)
    parallel_ranges(ws, bin_rows, grid, n, BINNING_TASK_SIZE)
    if failed(ws):
        return False
    memset(grid.bin_start, 0, (n_bins + 1) * sizeof(int32_t))
    if not sort_into_bins(grid, n_bins):
        return False
    for axis in range(GRID_AXES):
        memset(grid.x[axis] + n, 0, WIDTH * sizeof(double))
    parallel_ranges(ws, copy_points, grid, n, BINNING_TASK_SIZE)
    return not failed(ws)


cdef inline bint build_grid(Workspace* ws, Grid* grid, const RowInput* data) noexcept nogil:
    """Check the rows and make their grid. Return false if that does not suit, or on failure."""
    space = make_space(ws, data.d, &data.options)
    if space.matrix_size > 0 or space.dims > GRID_AXES:
        return False
    if is_slanted(&space.cell) and not keys_are_squares(&space):
        return False
    converted = alloc_doubles(ws, data.n * space.dims)
    if failed(ws):
        return False
    fit_coordinates(ws, &space, &data.x, data.options.weights, data.n, converted)
    if failed(ws):
        return False
    rescale_box(&space)
    grid.count = data.n
    grid.dims = space.dims
    grid.coordinates = converted
    grid.metric = grid_metric(&space, data.options.cutoff)
    return span_axes(grid) and sort_rows_into_grid(ws, grid)
