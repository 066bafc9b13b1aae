# cython: cdivision=True, cpow=True, infer_types=True
"""The potential by a dual-tree multipole method, in up to three Euclidean dimensions.

Two cells whose radii add up to u times the distance between their centres pull on each other
through a series. It is wrong by at most u ** (order + 1) of any one pair's pull, and all pulls
are positive, so holding that within the tolerance holds every potential within it.
"""

from libc.math cimport INFINITY, log10, pow, sqrt

from manifoldc.core.header cimport MC_EUCLIDEAN
from manifoldc.core.potential.expansions cimport (
    Series, add_third_layer, convert, fill_derivatives, make_series, scale_by_degree,
)
from manifoldc.core.potential.far_field_cells cimport (
    Cell, Forest, fit_ball, inner_terms, link_points, outer_terms, plant_forest, square_between,
)
from manifoldc.core.potential.pair_kernel cimport STRIPES, PairKernel, pull_ranges
from manifoldc.core.runtime.memory cimport alloc
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_tasks, worker_count
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.vector cimport WIDTH, Vector, splat
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.points cimport Points, coordinates


cdef struct FarField:
    PairKernel field
    Forest forest
    double opening  # the largest u that a series may serve
    double delta
    Vector* rooms  # scratch for each worker
    Py_ssize_t room_size
    Py_ssize_t round


cdef struct Pair:
    const Cell* cell[2]
    double distance


cdef struct Batch:  # of distant pairs, which wait until they can fill the lanes
    const FarField* job
    Vector* room
    int count
    Pair pairs[STRIPES]


cdef inline Vector* room_of(const FarField* job, int worker) noexcept nogil:
    return job.rooms + worker * job.room_size


cdef inline double* lanes(Vector* vector) noexcept nogil:
    return <double*>vector


cdef inline Series series_for(double tolerance, Py_ssize_t dims) noexcept nogil:
    """Choose two orders a digit, which is near the least cost; any order would be correct."""
    return make_series(min(<int>(2.5 - 2 * log10(tolerance)), 20), dims)


cdef inline bint far_field_pays(const Points* points, double tolerance) noexcept nogil:
    """Say whether series can serve this space and tolerance, and sooner than the exact sum."""
    space = &points.space
    if space.metric != MC_EUCLIDEAN or space.period != NULL or space.dims > 3 or tolerance < 1e-12:
        return False
    return points.count > 500 + 12 * space.dims * series_for(tolerance, space.dims).terms


cdef inline void exchange_series(const Batch* batch, const Pair* pairs, int count) noexcept nogil:
    """Add to the slopes of both cells of up to WIDTH pairs."""
    cdef Vector unit[3]
    cdef Vector ratio[2]
    cdef Vector inverse
    series = &batch.job.forest.series
    terms = series.terms
    moments, slopes, derivatives = batch.room, batch.room + terms, batch.room + 3 * terms
    for lane in range(WIDTH):
        pair = &pairs[min(lane, count - 1)]
        a, b, scale = pair.cell[0], pair.cell[1], 1 / pair.distance
        lanes(&inverse)[lane] = scale
        # The sign turns the derivatives round, so that one set serves both cells.
        lanes(&ratio[0])[lane], lanes(&ratio[1])[lane] = a.radius * scale, -b.radius * scale
        for axis in range(3):
            lanes(&unit[axis])[lane] = (a.centre[axis] - b.centre[axis]) * scale
    fill_derivatives(series, unit, derivatives)
    add_third_layer(series, derivatives)
    for side in range(2):
        for lane in range(WIDTH):
            source = pairs[min(lane, count - 1)].cell[1 - side].moments
            for at in range(terms):
                lanes(moments + at)[lane] = source[at]
        scale_by_degree(series, splat(1), ratio[1 - side], moments)
        convert(series, moments, derivatives, slopes + side * terms)
        scale_by_degree(series, inverse, ratio[side], slopes + side * terms)
    for lane in range(count):  # pair by pair, so that WIDTH cannot change a sum's order
        for side in range(2):
            target = pairs[lane].cell[side].slopes
            for at in range(terms):
                target[at] += lanes(slopes + side * terms + at)[lane]


cdef inline void empty_batch(Batch* batch) noexcept nogil:
    for part in range(ceil_div(batch.count, WIDTH)):
        first = <int>part * WIDTH
        exchange_series(batch, &batch.pairs[first], min(batch.count - first, <int>WIDTH))
    batch.count = 0


cdef inline bint well_apart(const FarField* job, double distance, double radii) noexcept nogil:
    return radii <= job.opening * distance and distance - radii >= job.delta


cdef inline bint each_well_apart(const FarField* job, const Cell* a, const Cell* b) noexcept nogil:
    """Say whether each point of a, taken alone, is far enough from b."""
    points = job.forest.points
    nearest = INFINITY
    for i in range(a.first, a.stop):
        nearest = min(nearest, square_between(coordinates(points, i), b.centre, points.space.dims))
    return well_apart(job, sqrt(nearest), b.radius)


cdef inline void meet_cells(Batch* batch, const Cell* a, const Cell* b) noexcept nogil:
    """Account for every pair of points with one in each of two different cells."""
    job, forest = batch.job, &batch.job.forest
    if a.radius < b.radius:
        a, b = b, a
    distance, radii = sqrt(square_between(a.centre, b.centre, 3)), a.radius + b.radius
    if distance + radii <= job.delta:  # every pull is 1 / delta
        a.slopes[0] += b.moments[0] / job.delta
        b.slopes[0] += a.moments[0] / job.delta
    elif well_apart(job, distance, radii):
        pair = &batch.pairs[batch.count]
        pair.cell[0], pair.cell[1], pair.distance = a, b, distance
        batch.count += 1
        if batch.count == STRIPES:
            empty_batch(batch)
    elif a.right:
        meet_cells(batch, a + 1, b)
        meet_cells(batch, forest.cells + a.right, b)
    elif b.stop - b.first > 2 * forest.series.terms and each_well_apart(job, a, b):
        # Otherwise a wide cell of stragglers would meet every point of a dense one.
        link_points(forest, a, outer_terms, b, b.moments, b.slopes, batch.room)
    elif b.right:
        meet_cells(batch, a, b + 1)
        meet_cells(batch, a, forest.cells + b.right)
    else:
        pull_ranges(&job.field, a.first, a.stop, forest.sums, b.first, b.stop, forest.sums)


cdef inline void meet_within(Batch* batch, const Cell* cell) noexcept nogil:
    field, cells, sums = &batch.job.field, batch.job.forest.cells, batch.job.forest.sums
    if cell.right:
        meet_within(batch, cell + 1)
        meet_within(batch, cells + cell.right)
        meet_cells(batch, cell + 1, cells + cell.right)
    else:
        pull_ranges(field, cell.first, cell.stop, sums, cell.first, cell.stop, sums)


cdef inline void meet_partner(void* context, Py_ssize_t block, int worker) noexcept nogil:
    """In a round, each block has one partner, so no sum has two writers."""
    cdef Batch batch
    job = <FarField*>context
    cells, roots, partner = job.forest.cells, job.forest.roots, block ^ job.round
    batch.job, batch.room, batch.count = job, room_of(job, worker), 0
    if block == partner:
        meet_within(&batch, cells + roots[block])
    elif block < partner:
        meet_cells(&batch, cells + roots[block], cells + roots[partner])
    empty_batch(&batch)


cdef inline void gather_block(void* context, Py_ssize_t block, int worker) noexcept nogil:
    job = <FarField*>context
    for index in range(job.forest.roots[block], job.forest.roots[block + 1]):
        cell = &job.forest.cells[index]
        fit_ball(job.forest.points, cell)
        for at in range(job.forest.series.terms):
            cell.moments[at] = cell.slopes[at] = 0
        link_points(&job.forest, cell, inner_terms, cell, NULL, cell.moments, room_of(job, worker))


cdef inline void spread_block(void* context, Py_ssize_t block, int worker) noexcept nogil:
    job = <FarField*>context
    for index in range(job.forest.roots[block], job.forest.roots[block + 1]):
        cell = &job.forest.cells[index]
        link_points(&job.forest, cell, inner_terms, cell, cell.slopes, NULL, room_of(job, worker))


cdef inline void sum_by_cells(
    Workspace* ws, const PairKernel* field, double delta, double tolerance, double* sums
) noexcept nogil:
    cdef FarField job
    series = series_for(tolerance, field.points.space.dims)
    job.field, job.delta = field[0], delta
    job.opening = pow(tolerance - 1e-13, 1.0 / (series.order + 1))  # the rest is for rounding
    job.forest = plant_forest(ws, field.points, series, sums)
    job.room_size = 5 * series.terms  # a series and its stripes, or those of an exchange
    job.rooms = <Vector*>alloc(ws, worker_count(ws) * job.room_size, sizeof(Vector))
    n_blocks = job.forest.n_blocks
    begin_step(ws, 0.1)
    parallel_tasks(ws, gather_block, &job, n_blocks)
    for round in range(n_blocks):
        job.round = round
        begin_step(ws, 0.8 / n_blocks)
        parallel_tasks(ws, meet_partner, &job, n_blocks)
    begin_step(ws, 0.1)
    parallel_tasks(ws, spread_block, &job, n_blocks)
