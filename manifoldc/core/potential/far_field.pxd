# cython: cdivision=True, cpow=True, infer_types=True
"""The potential by a dual-tree multipole method, in up to three Euclidean dimensions.

Two cells whose radii add up to u times the distance between their centres pull on each other
through a series. It is wrong by at most u ** (order + 1) of any one pair's pull, and all pulls
are positive, so holding that within the tolerance holds every potential within it.
docs/far-field.md has more.
"""

from libc.math cimport INFINITY, log10, pow, sqrt

from manifoldc.core.header cimport MC_EUCLIDEAN
from manifoldc.core.potential.expansions cimport (
    Series, add_third_triangle, fill_derivatives, make_series, multipole_to_local, scale_by_degree,
)
from manifoldc.core.potential.far_field_cells cimport (
    Cell, Forest, build_forest, exchange_with_points, fill_inner_terms, fill_outer_terms, fit_ball,
    square_between,
)
from manifoldc.core.potential.pair_kernel cimport PairKernel, pull_ranges, steps_within
from manifoldc.core.runtime.memory cimport alloc
from manifoldc.core.runtime.parallel cimport parallel_tasks, worker_count
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.vector cimport WIDTH, Vector, splat
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.cell cimport is_periodic
from manifoldc.core.space.points cimport Points, coordinates


cdef extern from *:
    """
    #define FAR_FIELD_ROUNDING 1e-13
    #define FAR_FIELD_MIN_TOLERANCE 1e-12
    #define FAR_FIELD_PASS_SHARE 0.1
    #define FAR_FIELD_ROUNDS_SHARE 0.8
    """
    # This much of the tolerance is set aside for rounding errors.
    const double FAR_FIELD_ROUNDING
    # Below this, rounding would take over a tenth of the tolerance, and the sum is exact instead.
    const double FAR_FIELD_MIN_TOLERANCE
    # For progress reports, these are rough shares of the time: of each of the two passes over
    # the points, and of all the rounds between them.
    const double FAR_FIELD_PASS_SHARE
    const double FAR_FIELD_ROUNDS_SHARE


cdef enum:
    # The order grows with the digits of the tolerance. Any order would be correct, and these
    # come near the least cost.
    BASE_ORDER = 2
    ORDERS_PER_DIGIT = 2
    MAX_ORDER = 20

    # The exact sum is faster up to this many points, plus so many for each term in each dimension.
    BREAK_EVEN_POINTS = 500
    BREAK_EVEN_POINTS_PER_TERM = 12

    # A point's series costs more the more terms it has. So it replaces the point's exact pairs
    # with a cell only if that cell has more than this many points for each term.
    POINTS_TO_REPAY_TERM = 2

    # Distant pairs of cells wait until there are this many, which fill the widest vector. It is
    # the same for every WIDTH, so that they are added to the series at the same moments.
    BATCH_SIZE = 8

    # A worker's scratch has this many vectors for each term. exchange_series needs one for the
    # moments, two for the local series and two for the derivatives. exchange_with_points needs
    # 1 + STRIPES / WIDTH, which is no more.
    SCRATCH_PER_TERM = 5


cdef struct FarFieldJob:
    PairKernel kernel
    Forest forest
    double opening  # the largest u that a series may serve
    double delta
    Vector* scratch  # (workers, scratch_size)
    Py_ssize_t scratch_size
    Py_ssize_t round  # each block meets the one numbered block ^ round


cdef struct DistantPair:
    const Cell* cell[2]
    double distance  # between their centres


cdef struct Walk:  # of one worker, over the cells of two blocks
    const FarFieldJob* job
    Vector* scratch
    int n_waiting
    DistantPair waiting[BATCH_SIZE]


cdef struct PairGeometry:  # of WIDTH distant pairs, one to a lane
    Vector inverse  # 1 / distance
    Vector ratio[2]  # each cell's radius over the distance; the second is negated
    Vector unit[3]  # the direction from the second centre to the first


cdef inline Vector* scratch_of(const FarFieldJob* job, int worker) noexcept nogil:
    return job.scratch + worker * job.scratch_size


cdef inline double* lanes(Vector* vector) noexcept nogil:
    return <double*>vector


cdef inline Series series_for(double tolerance, Py_ssize_t dims) noexcept nogil:
    cdef double digits = -log10(tolerance)
    cdef int order = <int>(BASE_ORDER + 0.5 + ORDERS_PER_DIGIT * digits)  # rounded to nearest
    return make_series(min(order, <int>MAX_ORDER), dims)


cdef inline bint far_field_pays(const Points* points, double tolerance) noexcept nogil:
    """Say whether series can serve this space and tolerance, and sooner than the exact sum."""
    cdef Py_ssize_t n_terms
    space = &points.space
    if space.metric != MC_EUCLIDEAN or is_periodic(&space.cell) or space.dims > 3:
        return False
    if tolerance < FAR_FIELD_MIN_TOLERANCE:
        return False
    n_terms = series_for(tolerance, space.dims).n_terms
    return points.count > BREAK_EVEN_POINTS + BREAK_EVEN_POINTS_PER_TERM * space.dims * n_terms


cdef inline void fill_geometry(
    const DistantPair* pairs, int count, PairGeometry* geometry
) noexcept nogil:
    """Put each of `count` pairs in a lane, and the last one in the lanes that are left over."""
    cdef double inverse
    cdef int lane, axis
    for lane in range(WIDTH):
        pair = &pairs[min(lane, count - 1)]
        a = pair.cell[0]
        b = pair.cell[1]
        inverse = 1 / pair.distance
        lanes(&geometry.inverse)[lane] = inverse
        lanes(&geometry.ratio[0])[lane] = a.radius * inverse
        # The sign turns the derivatives round, so that one set serves both cells.
        lanes(&geometry.ratio[1])[lane] = -b.radius * inverse
        for axis in range(3):
            lanes(&geometry.unit[axis])[lane] = (a.centre[axis] - b.centre[axis]) * inverse


cdef inline void exchange_series(
    const Walk* walk, const DistantPair* pairs, int count
) noexcept nogil:
    """Add each cell's moments to the other's local series, for up to WIDTH pairs."""
    cdef const Series* series = &walk.job.forest.series
    cdef Py_ssize_t n_terms = series.n_terms
    cdef PairGeometry geometry
    cdef Py_ssize_t at
    cdef int side, lane
    moments = walk.scratch
    local = moments + n_terms  # (2, n_terms), for the two sides
    derivatives = local + 2 * n_terms

    fill_geometry(pairs, count, &geometry)
    fill_derivatives(series, geometry.unit, derivatives)
    add_third_triangle(series, derivatives)

    for side in range(2):
        for lane in range(WIDTH):
            source = pairs[min(lane, count - 1)].cell[1 - side].moments
            for at in range(n_terms):
                lanes(moments + at)[lane] = source[at]
        # Go from units of the other cell's radius to those of the distance, then to this cell's.
        scale_by_degree(series, splat(1), geometry.ratio[1 - side], moments)
        multipole_to_local(series, moments, derivatives, local + side * n_terms)
        scale_by_degree(series, geometry.inverse, geometry.ratio[side], local + side * n_terms)

    # The results are added pair by pair, so that WIDTH cannot change the order of a sum.
    for lane in range(count):
        for side in range(2):
            target = pairs[lane].cell[side].local
            for at in range(n_terms):
                target[at] += lanes(local + side * n_terms + at)[lane]


cdef inline void flush_waiting(Walk* walk) noexcept nogil:
    cdef int first = 0
    while first < walk.n_waiting:
        exchange_series(walk, &walk.waiting[first], min(walk.n_waiting - first, <int>WIDTH))
        first += WIDTH
    walk.n_waiting = 0


cdef inline void add_distant_pair(
    Walk* walk, const Cell* a, const Cell* b, double distance
) noexcept nogil:
    pair = &walk.waiting[walk.n_waiting]
    pair.cell[0] = a
    pair.cell[1] = b
    pair.distance = distance
    walk.n_waiting += 1
    if walk.n_waiting == BATCH_SIZE:
        flush_waiting(walk)


cdef inline bint well_apart(const FarFieldJob* job, double distance, double radii) noexcept nogil:
    """Say whether a series is accurate enough for two balls, with no pair within delta."""
    return radii <= job.opening * distance and distance - radii >= job.delta


cdef inline bint points_well_apart(
    const FarFieldJob* job, const Cell* a, const Cell* b
) noexcept nogil:
    """Say whether each point of a, taken alone, is well apart from b."""
    cdef double square, least_square = INFINITY
    cdef Py_ssize_t i
    points = job.forest.points
    for i in range(a.first, a.stop):
        square = square_between(coordinates(points, i), b.centre, points.space.dims)
        least_square = min(least_square, square)
    return well_apart(job, sqrt(least_square), b.radius)


cdef inline void meet_cells(Walk* walk, const Cell* a, const Cell* b) noexcept nogil:
    """Account for every pair of points with one in each of two different cells."""
    cdef double distance, radii
    cdef bint b_repays_series
    job = walk.job
    forest = &job.forest
    if a.radius < b.radius:  # From here on, a is the wider.
        a, b = b, a
    distance = sqrt(square_between(a.centre, b.centre, 3))
    radii = a.radius + b.radius
    b_repays_series = b.stop - b.first > POINTS_TO_REPAY_TERM * forest.series.n_terms

    if distance + radii <= job.delta:  # Every pull is 1 / delta.
        a.local[0] += b.moments[0] / job.delta
        b.local[0] += a.moments[0] / job.delta
    elif well_apart(job, distance, radii):
        add_distant_pair(walk, a, b, distance)
    elif a.right:
        meet_cells(walk, a + 1, b)
        meet_cells(walk, forest.cells + a.right, b)
    elif b_repays_series and points_well_apart(job, a, b):
        # Without this case, a wide cell of stragglers would meet every point of a dense one.
        exchange_with_points(forest, a, fill_outer_terms, b, b.moments, b.local, walk.scratch)
    elif b.right:
        meet_cells(walk, a, b + 1)
        meet_cells(walk, a, forest.cells + b.right)
    else:
        pull_ranges(&job.kernel, a.first, a.stop, forest.sums, b.first, b.stop, forest.sums)


cdef inline void meet_within(Walk* walk, const Cell* cell) noexcept nogil:
    """Account for every pair of points in one cell."""
    cells = walk.job.forest.cells
    sums = walk.job.forest.sums
    if cell.right:
        meet_within(walk, cell + 1)
        meet_within(walk, cells + cell.right)
        meet_cells(walk, cell + 1, cells + cell.right)
    else:
        pull_ranges(&walk.job.kernel, cell.first, cell.stop, sums, cell.first, cell.stop, sums)


cdef inline void meet_partner(void* context, Py_ssize_t block, int worker) noexcept nogil:
    """Let a block meet its partner in this round. It has only one, so no sum has two writers."""
    cdef const FarFieldJob* job = <FarFieldJob*>context
    cdef Py_ssize_t partner = block ^ job.round
    cdef Walk walk
    walk.job = job
    walk.scratch = scratch_of(job, worker)
    walk.n_waiting = 0
    root = job.forest.cells + job.forest.roots[block]
    if block == partner:
        meet_within(&walk, root)
    elif block < partner:
        meet_cells(&walk, root, job.forest.cells + job.forest.roots[partner])
    flush_waiting(&walk)


cdef inline void gather_moments(void* context, Py_ssize_t block, int worker) noexcept nogil:
    """Give each cell of a block its ball, its moments and an empty local series."""
    cdef Py_ssize_t index, at
    job = <FarFieldJob*>context
    forest = &job.forest
    scratch = scratch_of(job, worker)
    for index in range(forest.roots[block], forest.roots[block + 1]):
        cell = &forest.cells[index]
        fit_ball(forest.points, cell)
        for at in range(forest.series.n_terms):
            cell.moments[at] = 0
            cell.local[at] = 0
        exchange_with_points(forest, cell, fill_inner_terms, cell, NULL, cell.moments, scratch)


cdef inline void spread_local_series(void* context, Py_ssize_t block, int worker) noexcept nogil:
    """Add the local series of each cell of a block to the sums of its points."""
    cdef Py_ssize_t index
    job = <FarFieldJob*>context
    forest = &job.forest
    scratch = scratch_of(job, worker)
    for index in range(forest.roots[block], forest.roots[block + 1]):
        cell = &forest.cells[index]
        exchange_with_points(forest, cell, fill_inner_terms, cell, cell.local, NULL, scratch)


cdef inline void sum_by_cells(
    Workspace* ws, const PairKernel* kernel, double delta, double tolerance, double* sums
) noexcept nogil:
    """Add to each point's sum the pulls of all the others, to within a relative `tolerance`."""
    cdef Series series = series_for(tolerance, kernel.points.space.dims)
    cdef FarFieldJob job
    cdef Py_ssize_t n_blocks, round
    job.kernel = kernel[0]
    job.kernel.n_steps = steps_within(tolerance)
    job.delta = delta
    job.opening = pow(tolerance - FAR_FIELD_ROUNDING, 1.0 / (series.order + 1))
    build_forest(ws, &job.forest, kernel.points, series, sums)
    job.scratch_size = SCRATCH_PER_TERM * series.n_terms
    job.scratch = <Vector*>alloc(ws, worker_count(ws) * job.scratch_size, sizeof(Vector))
    if failed(ws):
        return

    n_blocks = job.forest.n_blocks
    begin_step(ws, FAR_FIELD_PASS_SHARE)
    parallel_tasks(ws, gather_moments, &job, n_blocks)
    for round in range(n_blocks):
        job.round = round
        begin_step(ws, FAR_FIELD_ROUNDS_SHARE / n_blocks)
        parallel_tasks(ws, meet_partner, &job, n_blocks)
    begin_step(ws, FAR_FIELD_PASS_SHARE)
    parallel_tasks(ws, spread_local_series, &job, n_blocks)
