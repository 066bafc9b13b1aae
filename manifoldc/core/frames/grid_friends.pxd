# cython: cdivision=True, cpow=True, infer_types=True
"""Friends of friends through the grid: find the core points, link them, and place the others."""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from manifoldc.core.frames.grid cimport GRID_AXES, Grid
from manifoldc.core.frames.grid_search cimport (
    GridSearch, Hit, HitReader, grid_keys, grid_query, search_grid,
)
from manifoldc.core.frames.groups cimport Groups, weighs_at_least
from manifoldc.core.frames.shared_sets cimport unite_shared
from manifoldc.core.header cimport mc_options
from manifoldc.core.runtime.memory cimport alloc, alloc_flags, alloc_indices, alloc_zeros
from manifoldc.core.runtime.platform cimport lowest_bit, shared_get
from manifoldc.core.runtime.sets cimport flatten_sets, new_disjoint_sets
from manifoldc.core.runtime.sort cimport SortItem
from manifoldc.core.runtime.vector cimport WIDTH, store
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.runs cimport sort_within_runs, split_runs
from manifoldc.core.space.stored_rows cimport own_rows


cdef struct GridFriendsJob:  # Each array has an entry for each point.
    const Grid* grid
    const double* row_weights  # of the rows, or NULL
    double* friends_weight
    uint8_t* is_core  # NULL if all are
    int32_t* sets  # shared by the threads
    # Of a point that is not a core one:
    int32_t* nearest_core  # among its friends, or -1
    double* nearest_key


cdef inline bint comes_before(const Grid* grid, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    """Compare two points by their coordinates."""
    cdef int axis
    for axis in range(GRID_AXES - 1):
        if grid.x[axis][a] != grid.x[axis][b]:
            return grid.x[axis][a] < grid.x[axis][b]
    return grid.x[GRID_AXES - 1][a] < grid.x[GRID_AXES - 1][b]


cdef inline bint is_core_point(const GridFriendsJob* job, Py_ssize_t point) noexcept nogil:
    return job.is_core == NULL or job.is_core[point] != 0


# The readers of hits


cdef inline void weigh_friends(void* context, const Hit* hits, Py_ssize_t count) noexcept nogil:
    job = <GridFriendsJob*>context
    cdef Py_ssize_t i
    cdef int32_t row
    cdef unsigned lanes
    for i in range(count):
        lanes = hits[i].lanes
        if job.row_weights == NULL:
            job.friends_weight[hits[i].point] += count_lanes(lanes)
            continue
        while lanes != 0:
            row = job.grid.row[hits[i].first + lowest_bit(lanes)]
            job.friends_weight[hits[i].point] += job.row_weights[row]
            lanes &= lanes - 1


cdef inline int count_lanes(unsigned lanes) noexcept nogil:
    cdef int lane
    cdef int count = 0
    for lane in range(WIDTH):
        count += (lanes >> lane) & 1
    return count


cdef inline void link_friends(void* context, const Hit* hits, Py_ssize_t count) noexcept nogil:
    job = <GridFriendsJob*>context
    cdef Py_ssize_t i
    cdef int32_t root, other
    cdef unsigned lanes
    sets = job.sets
    for i in range(count):
        if not is_core_point(job, hits[i].point):
            continue
        root = shared_get(sets + hits[i].point)
        lanes = hits[i].lanes
        while lanes != 0:
            other = hits[i].first + lowest_bit(lanes)
            lanes &= lanes - 1
            if shared_get(sets + other) != root and is_core_point(job, other):
                root = unite_shared(sets, root, other)


cdef inline void keep_nearest_core(void* context, const Hit* hits, Py_ssize_t count) noexcept nogil:
    """Among equally near ones, the one with the lowest coordinates wins."""
    job = <GridFriendsJob*>context
    cdef double keys[WIDTH]
    cdef Py_ssize_t i
    cdef int32_t point, other, best
    cdef double key
    cdef unsigned lanes
    for i in range(count):
        point = hits[i].point
        query = grid_query(job.grid, point)
        store(keys, grid_keys(job.grid, &query, hits[i].first))
        lanes = hits[i].lanes
        while lanes != 0:
            other = hits[i].first + lowest_bit(lanes)
            key = keys[lowest_bit(lanes)]
            lanes &= lanes - 1
            best = job.nearest_core[point]
            if not job.is_core[other] or (best >= 0 and key > job.nearest_key[point]):
                continue
            if best < 0 or key < job.nearest_key[point] or comes_before(job.grid, other, best):
                job.nearest_core[point] = other
                job.nearest_key[point] = key


cdef inline GridSearch search_for(GridFriendsJob* job, HitReader read) noexcept nogil:
    """Return a search from every point for all of its friends."""
    return GridSearch(
        grid=job.grid, each_pair_once=False, is_skipped=NULL, read=read, reader_job=job
    )


# The steps


cdef inline void find_core_points(
    Workspace* ws, GridFriendsJob* job, double min_samples, uint8_t* row_is_core
) noexcept nogil:
    """Clear the flags of the rows that have too few friends, and copy the flags to the points."""
    cdef Py_ssize_t point, row
    cdef Py_ssize_t n = job.grid.count
    job.is_core = alloc_flags(ws, n)
    job.friends_weight = <double*>alloc_zeros(ws, n, sizeof(double))
    if min_samples > 1:
        search = search_for(job, weigh_friends)
        search_grid(ws, &search, "cores")
    if failed(ws):
        return
    for point in range(n):
        row = job.grid.row[point]
        row_is_core[row] &= weighs_at_least(job.friends_weight[point], min_samples)
        job.is_core[point] = row_is_core[row]


cdef inline void find_nearest_cores(Workspace* ws, GridFriendsJob* job) noexcept nogil:
    job.nearest_core = alloc_indices(ws, job.grid.count)
    job.nearest_key = job.friends_weight  # which is done with
    if failed(ws):
        return
    memset(job.nearest_core, -1, job.grid.count * sizeof(int32_t))
    search = search_for(job, keep_nearest_core)
    search.is_skipped = job.is_core
    search_grid(ws, &search, "borders")


cdef inline Py_ssize_t list_lowest_points(
    const GridFriendsJob* job, int32_t* lowest, SortItem* items
) noexcept nogil:
    """List the point with the lowest coordinates of each set of core points. Return how many."""
    cdef Py_ssize_t point
    cdef Py_ssize_t count = 0
    cdef int32_t root
    grid = job.grid
    leading = grid.x[GRID_AXES - grid.dims]
    for point in range(grid.count):
        root = job.sets[point]
        lowest[point] = <int32_t>point
        # The first test is seldom true, and so spares most of the mispredicted branches.
        if (leading[point] <= leading[lowest[root]]) & (root != point):
            if comes_before(grid, point, lowest[root]):
                lowest[root] = <int32_t>point
    for point in range(grid.count):
        items[count].index = lowest[point]
        count += (job.sets[point] == point) & is_core_point(job, point)
    return count


cdef inline void number_groups(
    Workspace* ws, const GridFriendsJob* job, Groups* groups
) noexcept nogil:
    """Number the sets by their lowest coordinates, and give each row its group."""
    grid = job.grid
    cdef Py_ssize_t point, axis, group
    cdef Py_ssize_t n_runs = 1
    cdef int32_t core
    number = alloc_indices(ws, grid.count)  # of each set; at first, its lowest point
    items = <SortItem*>alloc(ws, 2 * grid.count, sizeof(SortItem))
    starts_run = alloc_flags(ws, grid.count + 1)
    if failed(ws):
        return
    flatten_sets(job.sets, grid.count)
    groups.count = list_lowest_points(job, number, items)
    starts_run[0] = True
    starts_run[groups.count] = True
    for axis in range(GRID_AXES - grid.dims, GRID_AXES):
        if n_runs < groups.count:
            column = own_rows(grid.x[axis], 1)
            sort_within_runs(ws, items, groups.count, starts_run, &column, 0, 0)
            n_runs = split_runs(items, groups.count, starts_run)
    if failed(ws):
        return

    for group in range(groups.count):
        number[job.sets[items[group].index]] = <int32_t>group
    for point in range(grid.count):
        core = <int32_t>point
        if not is_core_point(job, point):
            core = job.nearest_core[point]
        groups.of_row[grid.row[point]] = number[job.sets[core]] if core >= 0 else -1


cdef inline void group_by_grid(
    Workspace* ws, const Grid* grid, const mc_options* options, Groups* groups
) noexcept nogil:
    """Fill in the groups. At first, `is_core` flags every row that has weight."""
    cdef GridFriendsJob job
    job.grid = grid
    job.row_weights = options.weights
    job.is_core = NULL
    job.sets = new_disjoint_sets(ws, grid.count)
    if options.min_samples > 1 or options.weights != NULL:
        find_core_points(ws, &job, options.min_samples, groups.is_core)
        find_nearest_cores(ws, &job)
    search = search_for(&job, link_friends)
    search.each_pair_once = True
    search_grid(ws, &search, "links")
    number_groups(ws, &job, groups)
