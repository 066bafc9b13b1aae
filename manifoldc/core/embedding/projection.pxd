# cython: cdivision=True, cpow=True, infer_types=True
"""A fitted projection applied to rows. Each lane holds a row, so batching changes no bits."""

from manifoldc.core.runtime.checks cimport check_finite
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges, start_threads, worker_count
from manifoldc.core.runtime.progress cimport begin_stage, begin_step
from manifoldc.core.runtime.vector cimport WIDTH, Vector, add, load, multiply, splat, store
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.entrance cimport RowInput
from manifoldc.core.space.kdtree cimport LANES


cdef struct Projection:
    const RowInput* data
    const double* mean
    const double* components
    Py_ssize_t n_components
    double* embedding
    double* memory


cdef inline void multiply_tile(
    const Projection* job, const double* centred, Py_ssize_t first, double* products
) noexcept nogil:
    """Multiply LANES centred rows by the WIDTH / 2 components from `first` on."""
    cdef Vector total[8]
    cdef const double* component[4]
    cdef int parts = LANES // WIDTH
    for i in range(WIDTH // 2):
        component[i] = job.components + min(first + i, job.n_components - 1) * job.data.d
    for at in range(8):
        total[at] = splat(0)
    for axis in range(job.data.d):
        for at in range(8):
            column = load(centred + axis * LANES + at % parts * WIDTH)
            total[at] = add(total[at], multiply(column, splat(component[at // parts][axis])))
    for at in range(8):
        store(products + at * WIDTH, total[at])


cdef inline void project_rows(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef double products[4 * LANES]
    job = <Projection*>context
    d, width = job.data.d, job.n_components
    centred = job.memory + worker * LANES * d
    for group in range(ceil_div(stop - first, LANES)):
        start = first + group * LANES
        count = min(<Py_ssize_t>LANES, stop - start)
        for lane in range(LANES):
            row = job.data.x + (start + min(<Py_ssize_t>lane, count - 1)) * d
            for axis in range(d):
                centred[axis * LANES + lane] = row[axis] - job.mean[axis]
        for step in range(ceil_div(width, WIDTH // 2)):
            column = step * (WIDTH // 2)
            multiply_tile(job, centred, column, products)
            for i in range(min(<Py_ssize_t>WIDTH // 2, width - column)):
                for lane in range(count):
                    job.embedding[(start + lane) * width + column + i] = products[i * LANES + lane]


cdef inline void project(
    Workspace* ws, const RowInput* data, const double* mean, const double* components,
    Py_ssize_t n_components, double* embedding,
) noexcept nogil:
    begin_stage(ws, "transform")
    check_finite(ws, "X", data.x, data.n, data.d)
    check_finite(ws, "mean", mean, 1, data.d)
    check_finite(ws, "components", components, n_components, data.d)
    start_threads(ws, 0.05 * data.n * data.d * (10 + n_components))
    cdef Projection job = Projection(
        data, mean, components, n_components, embedding, alloc_doubles(ws, worker_count(ws) * LANES * data.d)
    )
    begin_step(ws, 1)
    parallel_ranges(ws, project_rows, &job, data.n, LANES * (1 + 1024 // data.d))
