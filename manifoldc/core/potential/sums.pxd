# cython: cdivision=True, cpow=True, infer_types=True
"""The potential: minus the sum of weight / max(length, delta) over all other points."""

from manifoldc.core.potential.far_field cimport far_field_pays, sum_by_cells
from manifoldc.core.potential.pair_kernel cimport PairKernel, make_pair_kernel, pull_ranges
from manifoldc.core.runtime.memory cimport alloc_zeros, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_tasks
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.points cimport Points, padded_count


cdef extern from *:
    """
    #define DEFAULT_POTENTIAL_TOLERANCE 1e-6
    """
    # The relative error allowed by default beyond EXACT_BY_DEFAULT points.
    const double DEFAULT_POTENTIAL_TOLERANCE


cdef enum:
    # The exact sum is the default up to this many distinct points. Its cost grows as their square.
    EXACT_BY_DEFAULT = 50000
    # A block of the exact sum has at most this many coordinates, so that two fit in the cache,
    MAX_BLOCK_COORDINATES = 32768
    # and at most this many leaves, so that a round has tasks for many threads.
    MAX_BLOCK_LEAVES = 16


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
