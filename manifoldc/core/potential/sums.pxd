# cython: cdivision=True, cpow=True, infer_types=True
"""The potential: minus the sum of weight / max(distance, delta) over all other points."""

from libc.stdint cimport int32_t

from manifoldc.core.header cimport MC_BAD_OPTION, mc_options
from manifoldc.core.potential.far_field cimport far_field_pays, sum_by_cells
from manifoldc.core.potential.pair_kernel cimport PairKernel, make_pair_kernel, pull_ranges, pulls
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

cdef enum:
    EXACT_BY_DEFAULT = 50000  # distinct points


cdef inline double mean_gap(Workspace* ws, const Points* points, const double* gap) noexcept nogil:
    """Return the mean nearest distance, without sentinel rows, which would flatten the field."""
    cdef double total = 0, weight = 0
    ranking = rank_values(ws, points.by_rank, points.count, gap, points.weight)
    limit = 0 if failed(ws) else 1e4 * median(&ranking)
    for i in range(ranking.count):
        if gap[i] <= limit:
            total += points.weight[i] * gap[i]
            weight += points.weight[i]
    return total / weight


cdef inline double choose_delta(
    Workspace* ws, const Points* points, const mc_options* options, const double* gap
) noexcept nogil:
    """Return delta, rescaled. `gap` holds each point's nearest distance, or is NULL."""
    to_here = power_of_two(length_exponent(&points.space))
    if options.delta > 0:
        delta = times_power(options.delta, to_here)
    elif points.count == 1:  # there is no distance to go by
        return min(max(times_power(1, to_here), 1e-120), 1e140)
    else:
        since = mark_scratch(ws)
        if gap == NULL:
            gap = find_nearest_distances(ws, points)
        delta = mean_gap(ws, points, gap) / options.scale
        release_scratch(ws, since)
    if not 1e-240 <= key_of(&points.space, delta) <= 1e300:
        shown = times_power(delta, power_of_two(-length_exponent(&points.space)))
        fail(ws, MC_BAD_OPTION, "delta is %g, too small or too large for the magnitude of X; "
             "change delta or scale", shown, 0)
    return delta


cdef struct Round:
    # In a round, each block meets the one `offset` blocks on, so no sum has two writers.
    PairKernel field
    Py_ssize_t size, n_blocks, offset
    double* sums
    double* returned


cdef inline void meet_blocks(void* context, Py_ssize_t block, int worker) noexcept nogil:
    job = <Round*>context
    count = job.field.points.count
    first, start = block * job.size, (block + job.offset) % job.n_blocks * job.size
    stop, end = min(first + job.size, count), min(start + job.size, count)
    pull_ranges(&job.field, first, stop, job.sums, start, end, job.returned)


cdef inline void sum_all_pairs(Workspace* ws, const PairKernel* field, double* sums) noexcept nogil:
    cdef Round job
    count = field.points.count
    job.field, job.sums = field[0], sums
    job.returned = <double*>alloc_zeros(ws, padded_count(count), sizeof(double))
    job.size = LANES * min(max(2048 // field.points.space.dims, 1), 16)  # two blocks fit in cache
    job.n_blocks = ceil_div(count, job.size)
    rounds = job.n_blocks // 2 + 1
    for offset in range(rounds):
        job.offset = offset
        begin_step(ws, 1.0 / rounds)
        parallel_tasks(ws, meet_blocks, &job, offset if 2 * offset == job.n_blocks else job.n_blocks)
    for i in range(0 if failed(ws) else count):
        sums[i] += job.returned[i]


cdef inline double* find_potential(
    Workspace* ws, const Points* points, double delta, double tolerance
) noexcept nogil:
    potential = <double*>alloc_zeros(ws, padded_count(points.count), sizeof(double))
    since = mark_scratch(ws)
    field = make_pair_kernel(ws, points, delta)
    if tolerance < 0:
        tolerance = 1e-6 if points.count > EXACT_BY_DEFAULT else 0
    if far_field_pays(points, tolerance):
        sum_by_cells(ws, &field, delta, tolerance, potential)
    else:
        sum_all_pairs(ws, &field, potential)
    for i in range(0 if failed(ws) else points.count):
        potential[i] = 0 - (potential[i] + max(points.weight[i] - 1, 0) / delta)
    release_scratch(ws, since)
    return potential


cdef struct MatrixJob:
    PairKernel field
    const Rows* rows
    PowerOfTwo to_caller
    double* matrix


cdef inline void fill_matrix_rows(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef double tile[LANES * LANES]
    cdef int32_t listed[LANES]
    job = <MatrixJob*>context
    points, n = job.field.points, job.rows.count
    for i in range(LANES):
        listed[i] = job.rows.point[min(first + i, stop - 1)]
    for index in range(ceil_div(points.count, LANES)):
        leaf = index * LANES
        pulls(&job.field, leaf, listed, tile)
        for i in range(stop - first):
            out = job.matrix + (first + i) * n
            for lane in range(min(<Py_ssize_t>LANES, points.count - leaf)):
                out[points.origin[leaf + lane]] = -times_power(tile[i * LANES + lane], job.to_caller)
    for row in range(first, stop):
        out = job.matrix + row * n
        for column in range(n if points.count < n else 0):  # repeated rows
            out[column] = out[points.origin[job.rows.point[column]]]
        out[row] = 0


cdef inline void fill_potential_matrix(
    Workspace* ws, const Points* points, const Rows* rows, double delta, double* matrix
) noexcept nogil:
    cdef MatrixJob job = MatrixJob(
        make_pair_kernel(ws, points, delta), rows, power_of_two(length_exponent(&points.space)), matrix
    )
    begin_step(ws, 1)
    parallel_ranges(ws, fill_matrix_rows, &job, rows.count, LANES)
