# cython: cdivision=True, cpow=True, infer_types=True
"""GHCPC's potential, summed over each point's neighbours, and the forest that it grows."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t

from manifoldc.core.ghcpc.landscape cimport (
    LEVEL_UNIT, PARENT_CANDIDATES, POINTS_PER_TASK, Landscape, ShortSpan, inverse_dimension,
    shortened,
)
from manifoldc.core.runtime.checks cimport largest_magnitude
from manifoldc.core.runtime.elementary cimport exp_of, log_of
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges
from manifoldc.core.runtime.platform cimport prefetch
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.points cimport Points, padded_count

cdef enum:
    # A leaf's edges are asked for this many leaves before their turn.
    LEAVES_AHEAD = 3


cdef extern from *:
    """
    #define LEAST_WEIGHT_SHARE 1e-15
    #define LEAST_PULL_SHARE 0.01
    """
    # A weight this far below the heaviest is lost in any sum, and a floor keeps its log finite.
    const double LEAST_WEIGHT_SHARE
    # In its level, a point has at least this share of its neighbours' pull. Otherwise one
    # sentinel row could shift the mean level of all.
    const double LEAST_PULL_SHARE


cdef inline bint weights_are_even(const Points* points) noexcept nogil:
    cdef int uneven = False
    cdef Py_ssize_t point
    for point in range(points.count):  # Without an early exit, the loop is vectorised.
        uneven |= points.weight[point] != points.weight[0]
    return not uneven


cdef inline void sum_over_neighbors(
    const Landscape* land, const double* values, Py_ssize_t first, Py_ssize_t stop, double* sums
) noexcept nogil:
    """Sum the values of each point's neighbours. The range is taken as whole leaves."""
    cdef double total[LANES]
    cdef Py_ssize_t leaf, lane, j
    for leaf in range(first // LANES, ceil_div(stop, LANES)):
        neighbor = land.neighbor + leaf * LANES * land.k
        for lane in range(LANES):
            total[lane] = 0
        for j in range(land.k):
            for lane in range(LANES):
                total[lane] += values[neighbor[j * LANES + lane]]
        for lane in range(LANES):
            sums[leaf * LANES + lane] = total[lane]


cdef inline void average_log_weights(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Read the logs of the weights from `stretch`, and leave their local means in `mass`."""
    land = <Landscape*>context
    cdef Py_ssize_t point
    log_weight = land.stretch
    sum_over_neighbors(land, log_weight, first, stop, land.mass)
    for point in range(first, stop):
        land.mass[point] = (land.mass[point] + log_weight[point]) / (land.k + 1)


cdef inline void apply_weights(Workspace* ws, Landscape* land) noexcept nogil:
    """Give each point a mass, and shrink its radius as that many points would.

    Mass is a geometric mean over the neighbours, so that one repeated row makes no peak.
    """
    cdef Py_ssize_t count = land.points.count
    cdef Py_ssize_t point
    cdef double total_mass = 0
    cdef double total_fill = 0
    cdef double total_weight = 0
    cdef double squares = 0
    cdef double lightness
    land.mass = alloc_doubles(ws, padded_count(count))
    land.stretch = alloc_doubles(ws, count)
    if failed(ws):
        return

    log_weight = land.stretch
    cdef double heaviest = largest_magnitude(land.points.weight, count)
    for point in range(count):
        log_weight[point] = log_of(max(land.points.weight[point] / heaviest, LEAST_WEIGHT_SHARE))
    parallel_ranges(ws, average_log_weights, land, count, POINTS_PER_TASK)
    if failed(ws):
        return

    log_mass = land.stretch
    for point in range(count):
        log_mass[point] = land.mass[point]
        land.mass[point] = exp_of(log_mass[point])
        total_mass += land.mass[point]
        total_fill += land.texture[point].fill
        total_weight += land.points.weight[point]
    land.mean_weight = total_weight / count
    cdef double power = inverse_dimension(total_fill / count)
    cdef double log_mean = log_of(total_mass / count)
    for point in range(count):
        land.mass[point] *= count / total_mass
        lightness = log_mean - log_mass[point]
        land.stretch[point] = exp_of(power * lightness)
        land.pull[point] /= land.stretch[point]
        land.sites[point].radius = shortened(1 / land.pull[point])
        squares += lightness * lightness
    land.mass_spread = sqrt(squares / count)


cdef inline void sum_potentials(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Deepen what is denser than its neighbours, so that a well can form on a slope too."""
    land = <Landscape*>context
    cdef Py_ssize_t k = land.k
    cdef Py_ssize_t point
    cdef double around, own
    pull = land.pull
    potential = land.potential
    sum_over_neighbors(land, pull, first, stop, potential)
    for point in range(first, stop):
        around = potential[point]
        own = k * pull[point]
        potential[point] = -own * sqrt(own / around)
        land.texture[point].bump = <float>((own - around) / (own + around))
        own = max(own, LEAST_PULL_SHARE * around)
        land.texture[point].level = <float>(-log_of(own / (k * LEVEL_UNIT)))


cdef inline void choose_parents_in_leaf(const Landscape* land, Py_ssize_t first) noexcept nogil:
    """Hang each point from the nearest candidate of lower potential, or else from itself.

    A parent is within the reach of both. Which one it is cannot be predicted, so it is picked by
    arithmetic and not by a branch.
    """
    cdef double potential[PARENT_CANDIDATES * LANES]
    cdef ShortSpan reach[PARENT_CANDIDATES * LANES]
    cdef Py_ssize_t n_candidates = min(<Py_ssize_t>PARENT_CANDIDATES, land.k)
    cdef Py_ssize_t i, j, lane, point, best, is_lower, has_parent
    neighbor = land.neighbor + first * land.k
    span = land.span + first * land.k
    closest = land.closest + first * PARENT_CANDIDATES
    rank = land.points.rank
    for i in range(n_candidates * LANES):  # In a loop of their own, the reads overlap.
        potential[i] = land.potential[neighbor[i]]
        reach[i] = land.sites[neighbor[i]].reach
    for lane in range(min(<Py_ssize_t>LANES, land.points.count - first)):
        point = first + lane
        best = -1
        for j in reversed(range(n_candidates)):
            i = j * LANES + lane
            is_lower = potential[i] < land.potential[point]
            if potential[i] == land.potential[point]:
                is_lower = rank[neighbor[i]] < rank[point]
            is_lower &= span[i] <= min(land.sites[point].reach, reach[i])
            best += is_lower * (i - best)
        has_parent = best >= 0
        best = max(best, 0)
        land.tree.parent[point] = <int32_t>(point + has_parent * (neighbor[best] - point))
        land.tree.rho[point] = has_parent * closest[best]


cdef inline void choose_parents(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    land = <Landscape*>context
    cdef Py_ssize_t leaf, j, ahead
    for leaf in range(first // LANES, ceil_div(stop, LANES)):
        # The processor does not foresee reads that skip most of each leaf's edges.
        ahead = (leaf + LEAVES_AHEAD) * LANES * land.k
        for j in range(PARENT_CANDIDATES):
            prefetch(land.neighbor + ahead + j * LANES)
            prefetch(land.span + ahead + j * LANES)
        choose_parents_in_leaf(land, leaf * LANES)


cdef inline void compute_local_potential(Workspace* ws, Landscape* land) noexcept nogil:
    """Give each point its potential and parent, once `measure_radii` has had every leaf."""
    if failed(ws):
        return
    land.mean_weight = land.points.weight[0]
    if not weights_are_even(land.points):
        apply_weights(ws, land)
    parallel_ranges(ws, sum_potentials, land, land.points.count, POINTS_PER_TASK)
    parallel_ranges(ws, choose_parents, land, land.points.count, POINTS_PER_TASK)
