# cython: cdivision=True, cpow=True, infer_types=True
"""The potential: minus the sum of weight / max(length, delta) over all other points."""

from libc.stdint cimport int32_t

from manifoldc.core.header cimport MC_BAD_OPTION, mc_options
from manifoldc.core.potential.far_field cimport far_field_pays, sum_by_cells
from manifoldc.core.potential.pair_kernel cimport (
    PairKernel, fill_pulls, make_pair_kernel, pull_ranges,
)
from manifoldc.core.potential.quantiles cimport median, rank_values
from manifoldc.core.runtime.memory cimport alloc_zeros, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges, parallel_tasks
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.entrance cimport Rows
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport (
    PowerOfTwo, key_of, length_exponent, power_of_two, times_power,
)
from manifoldc.core.space.neighbors cimport find_nearest_distances
from manifoldc.core.space.points cimport Points, padded_count


cdef extern from *:
    """
    #define SENTINEL_RATIO 1e4
    #define DEFAULT_POTENTIAL_TOLERANCE 1e-6
    #define MIN_DELTA_KEY 1e-240
    #define MAX_DELTA_KEY 1e300
    #define MIN_LONE_DELTA 1e-120
    #define MAX_LONE_DELTA 1e140
    """
    # A row this many times farther out than the median is taken for a sentinel, such as a huge
    # number that stands for a missing value. One of them would outweigh all the real rows.
    const double SENTINEL_RATIO
    # The relative error allowed by default beyond EXACT_BY_DEFAULT points.
    const double DEFAULT_POTENTIAL_TOLERANCE
    # With delta's key between these, sums of weight / delta stay in the range of a double.
    const double MIN_DELTA_KEY
    const double MAX_DELTA_KEY
    # A lone point's delta is kept between these, so that its key is in that range in any metric.
    const double MIN_LONE_DELTA
    const double MAX_LONE_DELTA


cdef enum:
    # The exact sum is the default up to this many distinct points. Its cost grows as their square.
    EXACT_BY_DEFAULT = 50000
    # A block of the exact sum has at most this many coordinates, so that two fit in the cache,
    MAX_BLOCK_COORDINATES = 32768
    # and at most this many leaves, so that a round has tasks for many threads.
    MAX_BLOCK_LEAVES = 16


cdef inline double mean_without_sentinels(
    Workspace* ws, const Points* points, const double* nearest
) noexcept nogil:
    """Return the weighted mean of `nearest`. A sentinel's would flatten every potential."""
    cdef double total = 0
    cdef double weight = 0
    cdef double limit
    cdef Py_ssize_t i
    ranking = rank_values(ws, points.by_rank, points.count, nearest, points.weight)
    if failed(ws):
        return 0
    limit = SENTINEL_RATIO * median(&ranking)
    for i in range(points.count):
        if nearest[i] <= limit:
            total += points.weight[i] * nearest[i]
            weight += points.weight[i]
    return total / weight


cdef inline double choose_delta(
    Workspace* ws, const Points* points, const mc_options* options, const double* nearest
) noexcept nogil:
    """Return delta as a length, or fail if it is out of range.

    `nearest` holds the length from each point to its nearest neighbour, or is NULL.
    """
    cdef int exponent = length_exponent(&points.space)
    cdef double delta
    if options.delta > 0:
        delta = times_power(options.delta, power_of_two(exponent))
    elif points.count == 1:
        # There is no distance to go by, so take 1 in the caller's units.
        delta = times_power(1, power_of_two(exponent))
        return min(max(delta, MIN_LONE_DELTA), MAX_LONE_DELTA)
    else:
        mark = mark_scratch(ws)
        if nearest == NULL:
            nearest = find_nearest_distances(ws, points)
        delta = mean_without_sentinels(ws, points, nearest) / options.scale
        release_scratch(ws, mark)

    if not MIN_DELTA_KEY <= key_of(&points.space, delta) <= MAX_DELTA_KEY:
        fail(
            ws, MC_BAD_OPTION,
            "delta is %g, too small or too large for the magnitude of X; change delta or scale",
            times_power(delta, power_of_two(-exponent)), 0,
        )
    return delta


cdef struct AllPairsJob:
    PairKernel kernel
    Py_ssize_t block_size  # in points; a whole number of leaves
    Py_ssize_t n_blocks
    Py_ssize_t offset  # in this round, each block meets the one this many blocks on
    # A block takes part twice in a round. Each role has its own sums, so none has two writers.
    double* sums
    double* partner_sums


cdef inline void meet_blocks(void* context, Py_ssize_t block, int worker) noexcept nogil:
    """Add the pulls between a block and its partner in this round."""
    cdef const AllPairsJob* job = <AllPairsJob*>context
    cdef Py_ssize_t count = job.kernel.points.count
    cdef Py_ssize_t first = block * job.block_size
    cdef Py_ssize_t stop = min(first + job.block_size, count)
    cdef Py_ssize_t partner = (block + job.offset) % job.n_blocks
    cdef Py_ssize_t partner_first = partner * job.block_size
    cdef Py_ssize_t partner_stop = min(partner_first + job.block_size, count)
    pull_ranges(&job.kernel, first, stop, job.sums, partner_first, partner_stop, job.partner_sums)


cdef inline Py_ssize_t block_size_for(Py_ssize_t dims) noexcept nogil:
    cdef Py_ssize_t n_leaves = MAX_BLOCK_COORDINATES // (LANES * dims)
    return LANES * min(max(n_leaves, 1), <Py_ssize_t>MAX_BLOCK_LEAVES)


cdef inline void sum_all_pairs(
    Workspace* ws, const PairKernel* kernel, double* sums
) noexcept nogil:
    """Add to each point's sum the exact pulls of all the others.

    The blocks stand in a ring, so offsets of up to half the ring cover every pair of them.
    """
    cdef Py_ssize_t count = kernel.points.count
    cdef Py_ssize_t n_rounds, offset, n_tasks, i
    cdef AllPairsJob job
    job.kernel = kernel[0]
    job.block_size = block_size_for(kernel.points.space.dims)
    job.n_blocks = ceil_div(count, job.block_size)
    job.sums = sums
    job.partner_sums = <double*>alloc_zeros(ws, padded_count(count), sizeof(double))
    if failed(ws):
        return

    n_rounds = job.n_blocks // 2 + 1
    for offset in range(n_rounds):
        job.offset = offset
        n_tasks = job.n_blocks
        if 2 * offset == job.n_blocks:  # Opposite blocks are each other's partners, and meet once.
            n_tasks = offset
        begin_step(ws, 1.0 / n_rounds)
        parallel_tasks(ws, meet_blocks, &job, n_tasks)
    for i in range(count):
        sums[i] += job.partner_sums[i]


cdef inline double* find_potential(
    Workspace* ws, const Points* points, double delta, double tolerance
) noexcept nogil:
    """Return each point's potential. `tolerance` is relative, or negative for the default."""
    cdef double own_copies
    cdef Py_ssize_t i
    potential = <double*>alloc_zeros(ws, padded_count(points.count), sizeof(double))
    mark = mark_scratch(ws)
    kernel = make_pair_kernel(ws, points, delta)
    if failed(ws):
        return NULL

    if tolerance < 0:
        tolerance = DEFAULT_POTENTIAL_TOLERANCE if points.count > EXACT_BY_DEFAULT else 0
    if far_field_pays(points, tolerance):
        sum_by_cells(ws, &kernel, delta, tolerance, potential)
    else:
        sum_all_pairs(ws, &kernel, potential)
    if failed(ws):
        return NULL

    for i in range(points.count):
        # A point of weight w is w identical rows, and each is pulled by the others.
        own_copies = max(points.weight[i] - 1, 0)
        # Subtracting from 0, unlike negating, never gives -0.
        potential[i] = 0 - (potential[i] + own_copies / delta)
    release_scratch(ws, mark)
    return potential


cdef struct PotentialMatrixJob:
    PairKernel kernel
    const Rows* rows
    PowerOfTwo to_caller  # turns a pull into the caller's units
    double* matrix  # (rows.count, rows.count), written


cdef inline void complete_matrix_row(const PotentialMatrixJob* job, Py_ssize_t row) noexcept nogil:
    """Given a column for each distinct point, fill those of repeated rows and the diagonal."""
    cdef Py_ssize_t n_rows = job.rows.count
    cdef Py_ssize_t column
    points = job.kernel.points
    out = job.matrix + row * n_rows
    if points.count < n_rows:
        for column in range(n_rows):
            out[column] = out[points.origin[job.rows.point[column]]]
    out[row] = 0


cdef inline void fill_matrix_rows(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Fill up to LANES rows of the matrix, a leaf of columns at a time."""
    cdef const PotentialMatrixJob* job = <PotentialMatrixJob*>context
    cdef Py_ssize_t n_rows = job.rows.count
    cdef double tile[LANES * LANES]
    cdef int32_t listed[LANES]
    cdef Py_ssize_t i, index, leaf, leaf_size, lane, column, row
    points = job.kernel.points
    for i in range(LANES):
        listed[i] = job.rows.point[min(first + i, stop - 1)]

    for index in range(ceil_div(points.count, LANES)):
        leaf = index * LANES
        leaf_size = min(<Py_ssize_t>LANES, points.count - leaf)
        fill_pulls(&job.kernel, leaf, listed, tile)
        for i in range(stop - first):
            out = job.matrix + (first + i) * n_rows
            for lane in range(leaf_size):
                column = points.origin[leaf + lane]
                out[column] = -times_power(tile[i * LANES + lane], job.to_caller)

    for row in range(first, stop):
        complete_matrix_row(job, row)


cdef inline void fill_potential_matrix(
    Workspace* ws, const Points* points, const Rows* rows, double delta, double* matrix
) noexcept nogil:
    """Write minus the pull between every two rows, in the caller's units. The diagonal is 0."""
    cdef PotentialMatrixJob job
    job.kernel = make_pair_kernel(ws, points, delta)
    job.rows = rows
    job.to_caller = power_of_two(length_exponent(&points.space))
    job.matrix = matrix
    begin_step(ws, 1)
    parallel_ranges(ws, fill_matrix_rows, &job, rows.count, LANES)
