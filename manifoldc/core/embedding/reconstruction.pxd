# cython: cdivision=True, cpow=True, infer_types=True
"""Reconstruction weights: solve (G + penalty) w = 1 for each row, and scale w to sum 1.

G is the Gram matrix of the offsets to the row's neighbours. Each lane solves one row.
"""

from libc.math cimport exp, isfinite

from manifoldc.core.header cimport MC_BAD_VALUE
from manifoldc.core.runtime.checks cimport check_finite, check_indices
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges, start_threads, worker_count
from manifoldc.core.runtime.progress cimport begin_stage, begin_step
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, divide, if_less, maximum, multiply, splat, store, subtract,
)
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.entrance cimport RowInput
from manifoldc.core.space.neighbors cimport NeighborLists

cdef enum:
    MAX_NEIGHBORS = 1000  # a row costs the cube of this


cdef struct WeightJob:
    const RowInput* data
    const NeighborLists* near
    double* weights
    double* residuals
    double* memory


cdef struct System:  # every entry is a vector, one lane to a row
    Py_ssize_t k, d
    Vector* offset  # k x d, as shares of `size`
    Vector* gram  # k x k, lower triangle
    Vector* penalty  # over the trace; then the inverses of the pivots
    Vector* weight  # at first 1, or 0 for a missing neighbour
    Vector size


cdef inline Py_ssize_t system_size(Py_ssize_t k, Py_ssize_t d) noexcept nogil:
    return k * (d + k + 2) * WIDTH


cdef inline void gather(
    const WeightJob* job, System* system, int lane, Py_ssize_t row
) noexcept nogil:
    cdef double mean = 0, found = 0
    k, d, options = system.k, system.d, &job.data.options
    index, length, x = job.near.index + row * k, job.near.length + row * k, job.data.x
    for j in range(k):
        if index[j] >= 0:
            mean += length[j] / k
            found += 1
    for j in range(k):
        other = index[j] if index[j] >= 0 else row
        for axis in range(d):  # halved, so that no difference overflows
            offset = x[other * d + axis] / 2 - x[row * d + axis] / 2
            (<double*>&system.offset[j * d + axis])[lane] = offset
        penalty = options.reg
        if options.decay > 0 and mean > 0 and index[j] >= 0:
            penalty *= exp(min(options.decay * (length[j] / mean * (found / k) - 1), 200.0))
        (<double*>&system.penalty[j])[lane] = max(penalty, 1e-14)  # G alone may be singular
        (<double*>&system.weight[j])[lane] = index[j] >= 0


cdef inline void fill_gram(System* system) noexcept nogil:
    cdef Vector total[4]
    cdef const Vector* other[4]
    k, d, offset = system.k, system.d, system.offset
    size, trace = splat(1e-308), splat(0)
    for at in range(k * d):
        size = maximum(size, maximum(offset[at], subtract(splat(0), offset[at])))
    system.size, inverse = size, divide(splat(1), size)
    for at in range(k * d):
        offset[at] = multiply(offset[at], inverse)
    for i in range(k):
        for first in range(0, i + 1, 4):  # four sums at once hide the wait for each addition
            for j in range(4):
                total[j], other[j] = splat(0), offset + min(first + j, i) * d
            for axis in range(d):
                for j in range(4):
                    total[j] = add(total[j], multiply(offset[i * d + axis], other[j][axis]))
            for j in range(4):
                system.gram[i * k + min(first + j, i)] = total[j]
        trace = add(trace, system.gram[i * k + i])
    trace = if_less(splat(0), trace, trace, splat(1))  # copies of the row share alike
    for i in range(k):
        system.gram[i * k + i] = add(system.gram[i * k + i], multiply(system.penalty[i], trace))


cdef inline void solve(System* system) noexcept nogil:
    """Eliminate without pivoting, as a positive definite matrix allows."""
    k, gram, weight, inverse = system.k, system.gram, system.weight, system.penalty
    for pivot in range(k):
        inverse[pivot] = divide(splat(1), gram[pivot * k + pivot])
        for i in range(pivot + 1, k):
            factor = multiply(gram[i * k + pivot], inverse[pivot])
            weight[i] = subtract(weight[i], multiply(factor, weight[pivot]))
            for j in range(pivot + 1, i + 1):
                gram[i * k + j] = subtract(gram[i * k + j], multiply(factor, gram[j * k + pivot]))
    total = splat(0)
    for pivot in reversed(range(k)):
        for i in range(pivot + 1, k):
            weight[pivot] = subtract(weight[pivot], multiply(gram[i * k + pivot], weight[i]))
        weight[pivot] = multiply(weight[pivot], inverse[pivot])
        total = add(total, weight[pivot])
    total = if_less(splat(0), total, total, splat(1))  # a row with no neighbours
    for i in range(k):
        weight[i] = divide(weight[i], total)


cdef inline void scatter(
    Vector values, double* out, Py_ssize_t stride, Py_ssize_t count
) noexcept nogil:
    cdef double lanes[8]
    store(lanes, values)
    for lane in range(count):
        out[lane * stride] = lanes[lane]


cdef inline void solve_rows(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef System system
    job = <WeightJob*>context
    system.k = k = job.near.k
    system.d = d = job.data.d
    system.offset = <Vector*>(job.memory + worker * system_size(k, d))
    system.gram = system.offset + k * d
    system.penalty, system.weight = system.gram + k * k, system.gram + k * k + k
    for group in range(ceil_div(stop - first, WIDTH)):
        start = first + group * WIDTH
        count = min(<Py_ssize_t>WIDTH, stop - start)
        for lane in range(WIDTH):
            gather(job, &system, lane, min(start + lane, stop - 1))
        fill_gram(&system)
        solve(&system)
        for j in range(k if job.weights != NULL else 0):
            scatter(system.weight[j], job.weights + start * k + j, k, count)
        for axis in range(d if job.residuals != NULL else 0):
            total = splat(0)
            for j in range(k):
                total = add(total, multiply(system.weight[j], system.offset[j * d + axis]))
            total = multiply(multiply(total, system.size), splat(-2))
            scatter(total, job.residuals + start * d + axis, d, count)


cdef inline void reconstruct(
    Workspace* ws, const RowInput* data, const NeighborLists* near, double* weights, double* residuals
) noexcept nogil:
    n, d, k = data.n, data.d, near.k
    begin_stage(ws, "weights")
    check_finite(ws, "X", data.x, n, d)
    check_indices(ws, "neighbors", near.index, n * k, -1, n)
    for at in range(0 if failed(ws) else n * k):
        if near.index[at] >= 0 and not (isfinite(near.length[at]) and near.length[at] >= 0):
            fail(
                ws, MC_BAD_VALUE, "the distance to a neighbour of row %.0f is %g", at // k,
                near.length[at],
            )
    if k > MAX_NEIGHBORS:
        fail(
            ws, MC_BAD_VALUE, "n_neighbors is %.0f; a reconstruction takes at most %.0f", k,
            MAX_NEIGHBORS,
        )
    start_threads(ws, 2.0 * n * k * (k + d))
    if failed(ws):
        return
    cdef WeightJob job = WeightJob(
        data, near, weights, residuals, alloc_doubles(ws, worker_count(ws) * system_size(k, d))
    )
    begin_step(ws, 1)
    parallel_ranges(ws, solve_rows, &job, n, 8 * (1 + 20000 // (k * k * (k + d))))
