# cython: cdivision=True, cpow=True, infer_types=True
"""The friends of each point of a grid, found a vector at a time and handed over in short lists."""

from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.frames.grid cimport GRID_AXES, TO_WHOLE_NUMBER, Grid, GridAxis, GridMetric
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.progress cimport begin_stage, begin_step
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, lanes_at_most, load, maximum, minimum, multiply, splat, subtract,
)
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.cell cimport dot_product

cdef enum:
    # A column and those around it.
    MOST_COLUMNS = 9
    # A list of hits is handed over at this length, at which it is still in the nearest cache.
    HIT_LIST_SIZE = 512
    # A task searches from this many points. Chosen by timing.
    GRID_TASK_SIZE = 256


cdef struct Hit:  # some friends of a point
    int32_t point
    int32_t first
    unsigned lanes  # bit i stands for the point first + i


ctypedef void (*HitReader)(void* job, const Hit* hits, Py_ssize_t count) noexcept nogil


cdef struct GridSearch:
    const Grid* grid
    bint each_pair_once  # otherwise a pair is found from both ends, and a point is its own friend
    const uint8_t* is_skipped  # for each point, whether not to search from it; or NULL
    # All the hits of a point go to the same thread, in order.
    HitReader read
    void* reader_job


cdef struct GridQuery:
    Vector x[GRID_AXES]
    int32_t point
    bint needs_images  # whether it is near a face of a slanted cell's brick


cdef struct Columns:  # a column, and then those around it
    Py_ssize_t count
    int32_t first_bin[MOST_COLUMNS]


cdef inline Vector plain_keys(const Vector* offset) noexcept nogil:
    total = add(multiply(offset[0], offset[0]), multiply(offset[1], offset[1]))
    return add(total, multiply(offset[2], offset[2]))


cdef inline Vector rectangular_keys(const GridMetric* metric, const Vector* offset) noexcept nogil:
    cdef int axis
    cdef Vector total = splat(0)
    for axis in range(GRID_AXES):
        term = maximum(offset[axis], subtract(splat(0), offset[axis]))
        term = minimum(term, subtract(splat(metric.period[axis]), term))
        total = add(total, term if metric.is_manhattan else multiply(term, term))
    return total


cdef inline Vector combine(const Vector* parts, double a, double b, double c) noexcept nogil:
    """Return the sum of three vectors, each times its own number.

    The last comes first, as in a cell's table of images, so that the two round alike.
    """
    total = add(multiply(parts[2], splat(c)), multiply(parts[1], splat(b)))
    return add(total, multiply(parts[0], splat(a)))


cdef inline Vector slanted_keys(const GridMetric* metric, const Vector* offset) noexcept nogil:
    """Measure to the image that rounding finds. If any is within the cutoff, it is that one."""
    cdef int i, axis
    cdef Vector multiple[GRID_AXES]
    cdef Vector total = splat(0)
    for i in range(GRID_AXES):
        exact = combine(offset, metric.inverse[i][0], metric.inverse[i][1], metric.inverse[i][2])
        multiple[i] = subtract(add(exact, splat(TO_WHOLE_NUMBER)), splat(TO_WHOLE_NUMBER))
    for axis in range(GRID_AXES):
        image = combine(
            multiple, metric.vectors[0][axis], metric.vectors[1][axis], metric.vectors[2][axis]
        )
        term = subtract(offset[axis], image)
        total = add(total, multiply(term, term))
    return total


cdef inline bint is_near_a_face(const Grid* grid, Py_ssize_t point) noexcept nogil:
    cdef double x[GRID_AXES]
    cdef int i
    cdef double place
    cdef bint is_near = False
    for i in range(GRID_AXES):
        x[i] = grid.x[i][point]
    for i in range(GRID_AXES):
        place = dot_product(x, &grid.metric.normals[i][0], GRID_AXES)
        is_near |= fabs(place - 0.5) >= grid.metric.inner_share[i]
    return is_near


cdef inline GridQuery grid_query(const Grid* grid, Py_ssize_t point) noexcept nogil:
    cdef GridQuery query
    cdef int axis
    for axis in range(GRID_AXES):
        query.x[axis] = splat(grid.x[axis][point])
    query.point = <int32_t>point
    query.needs_images = grid.metric.is_slanted and is_near_a_face(grid, point)
    return query


cdef inline Vector grid_keys(
    const Grid* grid, const GridQuery* query, Py_ssize_t first
) noexcept nogil:
    """Return the keys from a query to WIDTH points from `first` on. A friend's is the tree's."""
    cdef Vector offset[GRID_AXES]
    cdef int axis
    for axis in range(GRID_AXES):
        offset[axis] = subtract(query.x[axis], load(grid.x[axis] + first))
    if query.needs_images:
        return slanted_keys(&grid.metric, offset)
    if grid.metric.is_slanted:
        return plain_keys(offset)
    return rectangular_keys(&grid.metric, offset)


cdef inline Columns columns_around(const GridSearch* search, int32_t column) noexcept nogil:
    """List a column and the adjacent ones, or one of each opposite pair of those."""
    cdef const GridAxis* axes = &search.grid.axes[0]
    cdef int32_t home_x = column // axes[1].n_bins
    cdef int32_t home_y = column % axes[1].n_bins
    cdef int32_t step_x, step_y, x, y
    cdef int32_t reach_x = axes[0].n_bins > 1
    cdef int32_t reach_y = axes[1].n_bins > 1
    cdef bint is_before
    cdef Columns columns
    columns.first_bin[0] = column * axes[2].n_bins
    columns.count = 1
    for step_x in range(-reach_x, reach_x + 1):
        for step_y in range(-reach_y, reach_y + 1):
            is_before = step_x < 0 or (step_x == 0 and step_y < 0)
            if (step_x == 0 and step_y == 0) or (is_before and search.each_pair_once):
                continue
            x = wrap_bin(home_x + step_x, axes[0].n_bins)
            y = wrap_bin(home_y + step_y, axes[1].n_bins)
            columns.first_bin[columns.count] = (x * axes[1].n_bins + y) * axes[2].n_bins
            columns.count += 1
    return columns


cdef inline int32_t wrap_bin(int32_t along, int32_t n_bins) noexcept nogil:
    """Bring a place that is at most one bin outside an axis back into it."""
    if along < 0:
        return n_bins - 1
    return along if along < n_bins else 0


cdef inline Py_ssize_t scan_points(
    const GridSearch* search, const Grid* grid, const GridQuery* query, int32_t first,
    int32_t stop, Hit* hits, Py_ssize_t n_hits,
) noexcept nogil:
    """Add a query's friends in [first, stop) to the hits, and return their new count."""
    cdef unsigned lanes
    # Whether a range is empty, or has a friend, is a toss-up, so neither makes a branch.
    while True:
        lanes = lanes_at_most(grid_keys(grid, query, first), splat(grid.metric.limit))
        lanes &= (1u << min(stop - first, <int32_t>WIDTH)) - 1
        hits[n_hits] = Hit(point=query.point, first=first, lanes=lanes)
        n_hits += lanes != 0
        if n_hits == HIT_LIST_SIZE:
            search.read(search.reader_job, hits, n_hits)
            n_hits = 0
        first += WIDTH
        if first >= stop:
            return n_hits


cdef inline void search_from_points(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    search = <const GridSearch*>context
    cdef Grid grid = search.grid[0]  # a local copy, which the writes cannot change
    cdef Hit hits[HIT_LIST_SIZE]
    cdef Columns columns = columns_around(search, grid.bin[first] // grid.axes[2].n_bins)
    cdef Py_ssize_t point, i
    cdef Py_ssize_t n_hits = 0
    cdef int32_t height = grid.axes[2].n_bins
    cdef int32_t z, low, high, start
    cdef bint skips_own
    for point in range(first, stop):
        if search.is_skipped != NULL and search.is_skipped[point]:
            continue
        if grid.bin[point] >= columns.first_bin[0] + height:
            columns = columns_around(search, grid.bin[point] // height)
        query = grid_query(&grid, point)
        z = grid.bin[point] - columns.first_bin[0]
        low = max(z - 1, 0)
        high = min(z + 2, height)
        for i in range(columns.count):
            bin_start = grid.bin_start + columns.first_bin[i]
            start = <int32_t>point + 1 if i == 0 and search.each_pair_once else bin_start[low]
            n_hits = scan_points(search, &grid, &query, start, bin_start[high], hits, n_hits)
        if high - low != 2:
            continue
        # From either end of a column, the bin at the other end is adjacent too.
        low = height - 1 - z
        skips_own = z == 0 and search.each_pair_once
        for i in range(<Py_ssize_t>skips_own, columns.count):
            bin_start = grid.bin_start + columns.first_bin[i] + low
            n_hits = scan_points(search, &grid, &query, bin_start[0], bin_start[1], hits, n_hits)
    search.read(search.reader_job, hits, n_hits)


cdef inline void search_grid(Workspace* ws, GridSearch* search, const char* stage) noexcept nogil:
    """Hand the friends of the points to the search's reader, as a stage of the call."""
    begin_stage(ws, stage)
    begin_step(ws, 1)
    parallel_ranges(ws, search_from_points, search, search.grid.count, GRID_TASK_SIZE)
