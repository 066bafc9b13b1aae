# cython: cdivision=True, cpow=True, infer_types=True
"""Reconstruction weights, which express each row as a weighted mean of its neighbours.

For each row we solve (G + P) w = 1, and scale w to sum to 1. G is the Gram matrix of the offsets
from the row to its neighbours, and P is a diagonal of penalties times the trace of G. WIDTH rows
are solved at once, one in each lane of a vector.
"""

from libc.math cimport exp, isfinite

from manifoldc.core.header cimport MC_BAD_VALUE
from manifoldc.core.runtime.checks cimport check_indices
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.parallel cimport parallel_ranges, start_threads, worker_count
from manifoldc.core.runtime.progress cimport begin_stage, begin_step
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, divide, if_less, maximum, multiply, splat, store, subtract,
)
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.entrance cimport RowInput
from manifoldc.core.space.neighbors cimport NeighborLists
from manifoldc.core.space.source cimport check_source, source_value

cdef enum:
    # A row's time grows with the cube of its neighbours, so more than this many are refused.
    MAX_NEIGHBORS = 1000
    # This many entries of G are summed at once, so that no addition waits for the one before.
    GRAM_SUMS = 4
    # A task's rows are a multiple of the largest WIDTH, so that they fill whole vectors.
    TASK_ROW_MULTIPLE = 8
    # A task takes that many rows again for each time that a row's k²(k + d) products go into this
    # number, so that handing it out costs little beside its work.
    PRODUCTS_PER_TASK = 20000


cdef extern from *:
    """
    #define RECONSTRUCTION_MIN_PENALTY 1e-14
    #define RECONSTRUCTION_MAX_EXPONENT 200.0
    #define RECONSTRUCTION_MIN_SCALE 1e-308
    #define RECONSTRUCTION_NANOSECONDS_PER_ENTRY 2.0
    """
    # G alone may be singular, so even a `reg` of zero leaves this much of a penalty.
    const double RECONSTRUCTION_MIN_PENALTY
    # A penalty grows with distance by at most e to this power, which is far from overflow.
    const double RECONSTRUCTION_MAX_EXPONENT
    # The offsets are divided by the largest of them, but by no less than this, whose inverse is
    # still finite.
    const double RECONSTRUCTION_MIN_SCALE
    # This is the rough cost on one thread of each of a row's k(k + d) offsets and entries of G.
    # It decides only how many threads a call starts.
    const double RECONSTRUCTION_NANOSECONDS_PER_ENTRY


cdef struct ReconstructionJob:
    const RowInput* data
    const NeighborLists* neighbors  # with the caller's distances; -1 is a missing neighbour
    double* weights  # an output, n x k, or NULL
    double* residuals  # an output, n x d, or NULL
    double* memory  # for one `Systems` on each thread


# The linear systems of WIDTH rows. Every entry is a vector, with one lane for each row.
cdef struct Systems:
    Py_ssize_t k
    Py_ssize_t d
    Vector* offsets  # k x d: half of each neighbour less the row, later divided by `scale`
    Vector* gram  # k x k, of which only the lower triangle is used
    Vector* penalties  # k, as multiples of the trace
    Vector* weights  # k: the right-hand side, and later the solution
    Vector scale


cdef inline Py_ssize_t doubles_per_systems(Py_ssize_t k, Py_ssize_t d) noexcept nogil:
    """Count the offsets, the Gram matrix, the penalties and the weights."""
    return (k * d + k * k + k + k) * WIDTH


cdef inline void place_systems(
    Systems* systems, const ReconstructionJob* job, int worker
) noexcept nogil:
    """Lay out the arrays of `systems` in a thread's share of the job's memory."""
    cdef Py_ssize_t k = job.neighbors.k
    cdef Py_ssize_t d = job.data.d
    systems.k = k
    systems.d = d
    systems.offsets = <Vector*>(job.memory + worker * doubles_per_systems(k, d))
    systems.gram = systems.offsets + k * d
    systems.penalties = systems.gram + k * k
    systems.weights = systems.penalties + k


cdef inline void set_lane(Vector* vector, Py_ssize_t lane, double value) noexcept nogil:
    (<double*>vector)[lane] = value


cdef inline void load_offsets(
    const ReconstructionJob* job, Systems* systems, Py_ssize_t lane, Py_ssize_t row
) noexcept nogil:
    """Put a row's offsets and right-hand side into one lane.

    A missing neighbour gets zero for both, and so ends with a weight of zero.
    """
    cdef Py_ssize_t k = systems.k
    cdef Py_ssize_t d = systems.d
    cdef Py_ssize_t j, other, axis
    cdef double half_offset
    x = job.data.x
    neighbors = job.neighbors.index + row * k
    offsets = systems.offsets
    for j in range(k):
        other = neighbors[j] if neighbors[j] >= 0 else row
        for axis in range(d):
            # Halving first keeps the difference from overflowing.
            half_offset = source_value(&x, other, axis) / 2 - source_value(&x, row, axis) / 2
            set_lane(&offsets[j * d + axis], lane, half_offset)
        set_lane(&systems.weights[j], lane, neighbors[j] >= 0)


cdef inline void load_penalties(
    const ReconstructionJob* job, Systems* systems, Py_ssize_t lane, Py_ssize_t row
) noexcept nogil:
    """Put reg * exp(decay * (distance / mean distance - 1)) for each neighbour into one lane."""
    cdef Py_ssize_t k = systems.k
    cdef Py_ssize_t j
    cdef double decay = job.data.options.decay
    cdef double n_present = 0
    cdef double mean_over_k = 0  # A missing neighbour counts as zero in this mean.
    cdef double penalty, relative_distance
    neighbors = job.neighbors.index + row * k
    distances = job.neighbors.length + row * k
    for j in range(k):
        if neighbors[j] >= 0:
            mean_over_k += distances[j] / k
            n_present += 1
    for j in range(k):
        penalty = job.data.options.reg
        if decay > 0 and mean_over_k > 0 and neighbors[j] >= 0:
            relative_distance = distances[j] / mean_over_k * (n_present / k)
            penalty *= exp(min(decay * (relative_distance - 1), RECONSTRUCTION_MAX_EXPONENT))
        set_lane(&systems.penalties[j], lane, max(penalty, RECONSTRUCTION_MIN_PENALTY))


cdef inline Vector one_unless_positive(Vector values) noexcept nogil:
    return if_less(splat(0), values, values, splat(1))


cdef inline void rescale_offsets(Systems* systems) noexcept nogil:
    """Divide each row's offsets by the largest of them, so that their products stay in range."""
    cdef Py_ssize_t n_offsets = systems.k * systems.d
    cdef Py_ssize_t i
    offsets = systems.offsets
    scale = splat(RECONSTRUCTION_MIN_SCALE)
    for i in range(n_offsets):
        magnitude = maximum(offsets[i], subtract(splat(0), offsets[i]))
        scale = maximum(scale, magnitude)
    systems.scale = scale
    inverse = divide(splat(1), scale)
    for i in range(n_offsets):
        offsets[i] = multiply(offsets[i], inverse)


cdef inline void fill_gram(Systems* systems) noexcept nogil:
    """Fill the lower triangle of G with the dot products of the offsets."""
    cdef Vector sums[GRAM_SUMS]
    cdef const Vector* others[GRAM_SUMS]
    cdef Py_ssize_t k = systems.k
    cdef Py_ssize_t d = systems.d
    cdef Py_ssize_t i, first, j, axis
    offsets = systems.offsets
    for i in range(k):
        first = 0
        while first <= i:
            # A sum that would lie past the diagonal repeats the one on it.
            for j in range(GRAM_SUMS):
                sums[j] = splat(0)
                others[j] = offsets + min(first + j, i) * d
            for axis in range(d):
                for j in range(GRAM_SUMS):
                    sums[j] = add(sums[j], multiply(offsets[i * d + axis], others[j][axis]))
            for j in range(GRAM_SUMS):
                systems.gram[i * k + min(first + j, i)] = sums[j]
            first += GRAM_SUMS


cdef inline void add_penalties(Systems* systems) noexcept nogil:
    """Add each penalty, times the trace, to the diagonal of G."""
    cdef Py_ssize_t k = systems.k
    cdef Py_ssize_t i
    gram = systems.gram
    trace = splat(0)
    for i in range(k):
        trace = add(trace, gram[i * k + i])
    # The trace is zero if every neighbour is a copy of the row. The penalties alone then decide.
    trace = one_unless_positive(trace)
    for i in range(k):
        gram[i * k + i] = add(gram[i * k + i], multiply(systems.penalties[i], trace))


cdef inline void solve_for_weights(Systems* systems) noexcept nogil:
    """Replace the right-hand side by the solution, scaled to sum to 1.

    This is Gaussian elimination without pivoting, which a positive definite matrix allows. It
    overwrites G and the penalties.
    """
    cdef Py_ssize_t k = systems.k
    cdef Py_ssize_t pivot, i, j
    gram = systems.gram
    weights = systems.weights
    inverse_pivots = systems.penalties
    for pivot in range(k):
        inverse_pivots[pivot] = divide(splat(1), gram[pivot * k + pivot])
        for i in range(pivot + 1, k):
            factor = multiply(gram[i * k + pivot], inverse_pivots[pivot])
            weights[i] = subtract(weights[i], multiply(factor, weights[pivot]))
            for j in range(pivot + 1, i + 1):
                gram[i * k + j] = subtract(gram[i * k + j], multiply(factor, gram[j * k + pivot]))

    total = splat(0)
    for pivot in reversed(range(k)):
        for i in range(pivot + 1, k):
            weights[pivot] = subtract(weights[pivot], multiply(gram[i * k + pivot], weights[i]))
        weights[pivot] = multiply(weights[pivot], inverse_pivots[pivot])
        total = add(total, weights[pivot])

    total = one_unless_positive(total)  # A row with no neighbours keeps its weights of zero.
    for i in range(k):
        weights[i] = divide(weights[i], total)


cdef inline void store_column(
    Vector values, double* out, Py_ssize_t n_columns, Py_ssize_t n_rows
) noexcept nogil:
    """Write the first `n_rows` lanes down the column of a matrix that starts at `out`."""
    cdef double lanes[WIDTH]
    cdef Py_ssize_t lane
    store(lanes, values)
    for lane in range(n_rows):
        out[lane * n_columns] = lanes[lane]


cdef inline void write_weights(
    const Systems* systems, double* out, Py_ssize_t n_rows
) noexcept nogil:
    cdef Py_ssize_t k = systems.k
    cdef Py_ssize_t j
    for j in range(k):
        store_column(systems.weights[j], out + j, k, n_rows)


cdef inline void write_residuals(
    const Systems* systems, double* out, Py_ssize_t n_rows
) noexcept nogil:
    """Write each row less the weighted mean of its neighbours."""
    cdef Py_ssize_t k = systems.k
    cdef Py_ssize_t d = systems.d
    cdef Py_ssize_t axis, j
    for axis in range(d):
        total = splat(0)
        for j in range(k):
            total = add(total, multiply(systems.weights[j], systems.offsets[j * d + axis]))
        # The offsets were scaled and halved, and they point away from the row.
        residual = multiply(multiply(total, systems.scale), splat(-2))
        store_column(residual, out + axis, d, n_rows)


cdef inline void reconstruct_rows(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef Py_ssize_t n_rows, lane, row
    cdef Systems systems
    job = <ReconstructionJob*>context
    place_systems(&systems, job, worker)
    while first < stop:
        n_rows = min(<Py_ssize_t>WIDTH, stop - first)
        for lane in range(WIDTH):
            row = min(first + lane, stop - 1)  # Spare lanes repeat the last row.
            load_offsets(job, &systems, lane, row)
            load_penalties(job, &systems, lane, row)
        rescale_offsets(&systems)
        fill_gram(&systems)
        add_penalties(&systems)
        solve_for_weights(&systems)
        if job.weights != NULL:
            write_weights(&systems, job.weights + first * systems.k, n_rows)
        if job.residuals != NULL:
            write_residuals(&systems, job.residuals + first * systems.d, n_rows)
        first += WIDTH


cdef inline void check_neighbors(
    Workspace* ws, const NeighborLists* neighbors, Py_ssize_t n
) noexcept nogil:
    """Check a caller's lists for n rows. The distance to a missing neighbour is not read."""
    cdef Py_ssize_t k = neighbors.k
    cdef Py_ssize_t i
    cdef double distance
    check_indices(ws, "neighbors", neighbors.index, n * k, -1, n)
    if failed(ws):
        return
    for i in range(n * k):
        if neighbors.index[i] < 0:
            continue
        distance = neighbors.length[i]
        if not isfinite(distance) or distance < 0:
            fail(
                ws, MC_BAD_VALUE, "the distance to a neighbour of row %.0f is %g", i // k, distance
            )
            return
    if k > MAX_NEIGHBORS:
        fail(
            ws, MC_BAD_VALUE, "n_neighbors is %.0f; a reconstruction takes at most %.0f",
            k, MAX_NEIGHBORS,
        )


cdef inline void reconstruct(
    Workspace* ws, const RowInput* data, const NeighborLists* neighbors, double* weights,
    double* residuals,
) noexcept nogil:
    """Check the input, and fill `weights` (n x k) and `residuals` (n x d). Either may be NULL."""
    cdef Py_ssize_t n = data.n
    cdef Py_ssize_t d = data.d
    cdef Py_ssize_t k = neighbors.k
    cdef Py_ssize_t rows_per_task
    cdef ReconstructionJob job
    begin_stage(ws, "weights")
    check_source(ws, &data.x, n)
    check_neighbors(ws, neighbors, n)
    if failed(ws):
        return
    start_threads(ws, RECONSTRUCTION_NANOSECONDS_PER_ENTRY * n * k * (k + d))

    job.data = data
    job.neighbors = neighbors
    job.weights = weights
    job.residuals = residuals
    job.memory = alloc_doubles(ws, worker_count(ws) * doubles_per_systems(k, d))
    if failed(ws):
        return
    rows_per_task = TASK_ROW_MULTIPLE * (1 + PRODUCTS_PER_TASK // (k * k * (k + d)))
    begin_step(ws, 1)
    parallel_ranges(ws, reconstruct_rows, &job, n, rows_per_task)
