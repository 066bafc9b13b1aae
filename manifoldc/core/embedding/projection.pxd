# cython: cdivision=True, cpow=True, infer_types=True
"""A fitted projection applied to rows: (x - mean) times the transposed components.

The product is computed in tiles of LANES rows by a few components. Each lane holds one row, so
a row's result has the same bits whichever other rows come with it.
"""

from manifoldc.core.runtime.checks cimport check_finite
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.parallel cimport parallel_ranges, start_threads, worker_count
from manifoldc.core.runtime.progress cimport begin_stage, begin_step
from manifoldc.core.runtime.vector cimport WIDTH, Vector, add, load, multiply, splat, store
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.entrance cimport RowInput
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.source cimport check_source, source_value

cdef enum:
    # A tile has eight vectors of sums at any vector width, which all stay in registers.
    TILE_VECTORS = 8
    VECTORS_PER_COMPONENT = LANES // WIDTH
    TILE_COMPONENTS = TILE_VECTORS // VECTORS_PER_COMPONENT
    # A task takes enough rows to give each lane about this many values of x, so that handing it
    # out costs little beside its work.
    LANE_VALUES_PER_TASK = 1024


cdef extern from *:
    """
    #define PROJECTION_NANOSECONDS_PER_VALUE 0.5
    #define PROJECTION_NANOSECONDS_PER_PRODUCT 0.05
    """
    # These are rough costs on one thread, of reading a value of x and of multiplying it by one
    # component. They decide only how many threads a call starts.
    const double PROJECTION_NANOSECONDS_PER_VALUE
    const double PROJECTION_NANOSECONDS_PER_PRODUCT


cdef struct ProjectionJob:
    const RowInput* data
    const double* mean  # d
    const double* components  # n_components x d
    Py_ssize_t n_components
    double* embedding  # the output, n x n_components
    double* centred  # d x LANES for each thread


cdef inline void centre_rows(
    const ProjectionJob* job, Py_ssize_t first_row, Py_ssize_t n_rows, double* centred
) noexcept nogil:
    """Put one row less the mean into each lane of `centred`. Spare lanes repeat the last row."""
    cdef Py_ssize_t d = job.data.d
    cdef Py_ssize_t lane, row, axis
    x = job.data.x
    for lane in range(LANES):
        row = first_row + min(lane, n_rows - 1)
        for axis in range(d):
            centred[axis * LANES + lane] = source_value(&x, row, axis) - job.mean[axis]


cdef inline void multiply_tile(
    const ProjectionJob* job, const double* centred, Py_ssize_t first_component, double* tile
) noexcept nogil:
    """Fill `tile`, which is TILE_COMPONENTS x LANES, with components times centred rows.

    Where the tile reaches past the last component, it repeats that one.
    """
    cdef Vector sums[TILE_VECTORS]
    cdef const double* components[TILE_COMPONENTS]
    cdef Py_ssize_t d = job.data.d
    cdef Py_ssize_t i, axis, lane
    for i in range(TILE_COMPONENTS):
        components[i] = job.components + min(first_component + i, job.n_components - 1) * d
    for i in range(TILE_VECTORS):
        sums[i] = splat(0)
    for axis in range(d):
        for i in range(TILE_VECTORS):
            lane = (i % VECTORS_PER_COMPONENT) * WIDTH
            values = load(centred + axis * LANES + lane)
            coefficient = splat(components[i // VECTORS_PER_COMPONENT][axis])
            sums[i] = add(sums[i], multiply(values, coefficient))
    for i in range(TILE_VECTORS):
        store(tile + i * WIDTH, sums[i])


cdef inline void project_centred_rows(
    const ProjectionJob* job, Py_ssize_t first_row, Py_ssize_t n_rows, const double* centred
) noexcept nogil:
    """Write the embedding of the rows that `centre_rows` prepared, a tile at a time."""
    cdef double tile[TILE_COMPONENTS * LANES]
    cdef Py_ssize_t n_components = job.n_components
    cdef Py_ssize_t first_component = 0
    cdef Py_ssize_t i, lane
    while first_component < n_components:
        multiply_tile(job, centred, first_component, tile)
        out = job.embedding + first_row * n_components + first_component
        for i in range(min(<Py_ssize_t>TILE_COMPONENTS, n_components - first_component)):
            for lane in range(n_rows):
                out[lane * n_components + i] = tile[i * LANES + lane]
        first_component += TILE_COMPONENTS


cdef inline void project_rows(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef Py_ssize_t n_rows
    job = <ProjectionJob*>context
    centred = job.centred + worker * LANES * job.data.d
    while first < stop:
        n_rows = min(<Py_ssize_t>LANES, stop - first)
        centre_rows(job, first, n_rows, centred)
        project_centred_rows(job, first, n_rows, centred)
        first += LANES


cdef inline void project(
    Workspace* ws, const RowInput* data, const double* mean, const double* components,
    Py_ssize_t n_components, double* embedding,
) noexcept nogil:
    """Check the rows and the projection, and fill `embedding`, which is n x n_components."""
    cdef Py_ssize_t n = data.n
    cdef Py_ssize_t d = data.d
    cdef double value_cost = (
        PROJECTION_NANOSECONDS_PER_VALUE + PROJECTION_NANOSECONDS_PER_PRODUCT * n_components
    )
    cdef ProjectionJob job
    begin_stage(ws, "transform")
    check_source(ws, &data.x, n)
    check_finite(ws, "mean", mean, 1, d)
    check_finite(ws, "components", components, n_components, d)
    start_threads(ws, value_cost * n * d)

    job.data = data
    job.mean = mean
    job.components = components
    job.n_components = n_components
    job.embedding = embedding
    job.centred = alloc_doubles(ws, worker_count(ws) * LANES * d)
    if failed(ws):
        return
    begin_step(ws, 1)
    parallel_ranges(ws, project_rows, &job, n, LANES * (1 + LANE_VALUES_PER_TASK // d))
