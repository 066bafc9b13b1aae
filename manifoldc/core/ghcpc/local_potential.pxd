# cython: cdivision=True, cpow=True, infer_types=True
"""GHCPC's potential, summed over each point's neighbours, and the forest that it grows."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t

from manifoldc.core.ghcpc.landscape cimport (
    LEVEL_UNIT, PARENT_CANDIDATES, POINTS_PER_TASK, Landscape, closest_length, inverse_dimension,
    shortened,
)
from manifoldc.core.runtime.checks cimport largest_magnitude
from manifoldc.core.runtime.elementary cimport exp_of, log_of
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.points cimport Points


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


cdef inline void average_log_weights(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Read the logs of the weights from `stretch`, and leave their local means in `mass`."""
    land = <Landscape*>context
    cdef Py_ssize_t k = land.k
    cdef Py_ssize_t point, j
    cdef double total
    log_weight = land.stretch
    for point in range(first, stop):
        total = log_weight[point]
        for j in range(k):
            total += log_weight[land.near[point * k + j].point]
        land.mass[point] = total / (k + 1)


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
    land.mass = alloc_doubles(ws, count)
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
    cdef Py_ssize_t point, j
    cdef double around, own
    pull = land.pull
    potential = land.potential
    for point in range(first, stop):
        around = 0
        for j in range(k):
            around += pull[land.near[point * k + j].point]
        potential[point] = around
    for point in range(first, stop):  # In a loop of their own, the roots and logs are vectorised.
        around = potential[point]
        own = k * pull[point]
        potential[point] = -own * sqrt(own / around)
        land.texture[point].bump = <float>((own - around) / (own + around))
        own = max(own, LEAST_PULL_SHARE * around)
        land.texture[point].level = <float>(-log_of(own / (k * LEVEL_UNIT)))


cdef inline void choose_parents(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Hang each point from the nearest candidate of lower potential, or else from itself.

    A parent is within the reach of both. Which one it is cannot be predicted, so it is picked by
    arithmetic and not by a branch.
    """
    land = <Landscape*>context
    cdef Py_ssize_t n_candidates = min(<Py_ssize_t>PARENT_CANDIDATES, land.k)
    cdef Py_ssize_t point, other, j, best, is_lower, has_parent
    potential = land.potential
    rank = land.points.rank
    sites = land.sites
    for point in range(first, stop):
        near = land.near + point * land.k
        best = -1
        for j in reversed(range(n_candidates)):
            other = near[j].point
            is_lower = potential[other] < potential[point]
            if potential[other] == potential[point]:
                is_lower = rank[other] < rank[point]
            is_lower &= near[j].span <= min(sites[point].reach, sites[other].reach)
            best += is_lower * (j - best)
        has_parent = best >= 0
        best = max(best, 0)
        land.tree.parent[point] = <int32_t>(point + has_parent * (near[best].point - point))
        land.tree.rho[point] = has_parent * closest_length(land, point, best)


cdef inline void compute_local_potential(Workspace* ws, Landscape* land) noexcept nogil:
    """Give each point its potential and parent, once `measure_radii` has had every leaf."""
    if failed(ws):
        return
    land.mean_weight = land.points.weight[0]
    if not weights_are_even(land.points):
        apply_weights(ws, land)
    parallel_ranges(ws, sum_potentials, land, land.points.count, POINTS_PER_TASK)
    parallel_ranges(ws, choose_parents, land, land.points.count, POINTS_PER_TASK)
