# cython: cdivision=True, cpow=True, infer_types=True
"""GHCPC's potential, summed over each point's neighbours, and the forest that it grows."""

from libc.math cimport exp, log, sqrt
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from manifoldc.core.potential.tree cimport EdgeWeightedTree
from manifoldc.core.runtime.checks cimport largest_magnitude
from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, alloc_indices
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport lengths_are_squares
from manifoldc.core.space.neighbors cimport LeafLists
from manifoldc.core.space.points cimport Points, padded_count

cdef enum:
    POINTS_PER_TASK = 256
    # A parent is one of this many nearest, so that a well seldom straddles two clusters.
    CLIMB = 3


# The leading half of a double: six digits, the whole range, and the same order.
ctypedef uint32_t Short


cdef struct Neighbor:
    int32_t point
    Short span


cdef struct Site:  # what an edge needs to know about its far end
    double radius
    Short farthest  # the span to the last neighbour
    int32_t well


cdef struct Landscape:
    const Points* points
    Py_ssize_t k
    Neighbor* near  # k for each point
    double* closest  # the first CLIMB lengths of each, in full, by leaf; one block with `near`
    Site* sites
    double* pull  # 1 / radius
    float* fill  # the mean distance to the inner neighbours, as a share of the farthest
    double* mass  # the weight around a point, with a mean of 1; NULL if all weights are equal
    double* stretch  # how much farther apart points of mass 1 would lie; with `mass`
    double* potential
    EdgeWeightedTree tree


cdef inline Short shortened(double value) noexcept nogil:
    cdef uint64_t bits = 0
    memcpy(&bits, &value, sizeof(double))
    return <Short>(bits >> 32)


cdef inline double widened(Short value) noexcept nogil:
    cdef uint64_t bits = <uint64_t>value << 32
    cdef double result = 0
    memcpy(&result, &bits, sizeof(double))
    return result


cdef inline double inverse_dimension(double fill) noexcept nogil:
    """In d dimensions, the points inside a ball lie on average at d / (d + 1) of its radius."""
    return min(max((1 - fill) / fill, 0.05), 1.0)


cdef inline size_t list_bytes(const Points* points, Py_ssize_t k) noexcept nogil:
    return padded_count(points.count) * (k * sizeof(Neighbor) + CLIMB * sizeof(double))


cdef inline Landscape new_landscape(
    Workspace* ws, const Points* points, Py_ssize_t k
) noexcept nogil:
    n = padded_count(points.count)
    cdef Landscape land
    land.points, land.k, land.near, land.mass, land.stretch = points, k, NULL, NULL, NULL
    land.closest = <double*>alloc(ws, list_bytes(points, k), 1)
    land.pull, land.fill = alloc_doubles(ws, n), <float*>alloc(ws, n, sizeof(float))
    land.sites, land.potential = <Site*>alloc(ws, n, sizeof(Site)), alloc_doubles(ws, n)
    land.tree = EdgeWeightedTree(alloc_indices(ws, n), alloc_doubles(ws, n))
    if not failed(ws):
        land.near = <Neighbor*>(land.closest + n * CLIMB)
    return land


cdef inline void measure_radii(void* context, const LeafLists* lists) noexcept nogil:
    """A radius is the harmonic mean of the spans, none taken as under a quarter of their mean."""
    cdef double total[LANES]
    cdef double pull[LANES]
    land = <Landscape*>context
    k, span, first = land.k, lists.length, lists.first
    memcpy(land.closest + first * CLIMB, span, min(<Py_ssize_t>CLIMB, k) * LANES * sizeof(double))
    for at in range(k * LANES if lengths_are_squares(&land.points.space) else 0):
        span[at] = sqrt(span[at])
    for lane in range(LANES):
        total[lane] = pull[lane] = 0
    for j in range(k):
        for lane in range(LANES):  # the floor keeps the square of a pull in range
            span[j * LANES + lane] = max(span[j * LANES + lane], 2.0 ** -440)
            total[lane] += span[j * LANES + lane]
    for j in range(k):
        for lane in range(LANES):
            pull[lane] += 1 / max(span[j * LANES + lane], total[lane] * (0.25 / k))
    for lane in range(LANES):
        near, farthest = land.near + (first + lane) * k, span[(k - 1) * LANES + lane]
        for j in range(k):
            near[j] = Neighbor(
                <int32_t>lists.point[j * LANES + lane], shortened(span[j * LANES + lane])
            )
        land.sites[first + lane] = Site(k / pull[lane], shortened(farthest), -1)
        land.pull[first + lane] = pull[lane] * (1.0 / k)
        fill = (total[lane] - farthest) / ((k - 1) * farthest) if k > 1 else 0.5
        land.fill[first + lane] = <float>fill


cdef inline void smooth_weights(
    void* job, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    land = <Landscape*>job
    k, log_weight = land.k, land.stretch
    for point in range(first, stop):
        total = log_weight[point]
        for j in range(k):
            total += log_weight[land.near[point * k + j].point]
        land.mass[point] = total / (k + 1)


cdef inline void weigh(Workspace* ws, Landscape* land) noexcept nogil:
    """Mass is a geometric mean over the neighbours, so one repeated row makes no cluster."""
    cdef double total = 0, fill = 0
    cdef int uneven = False
    count, weight = land.points.count, land.points.weight
    for i in range(count):
        uneven |= weight[i] != weight[0]
    if not uneven:
        return
    heaviest = largest_magnitude(weight, count)
    land.mass, land.stretch = alloc_doubles(ws, count), alloc_doubles(ws, count)
    for i in range(0 if failed(ws) else count):
        land.stretch[i] = log(max(weight[i] / heaviest, 1e-15))
    parallel_ranges(ws, smooth_weights, land, count, POINTS_PER_TASK)
    if failed(ws):
        return
    for i in range(count):
        land.stretch[i], land.mass[i] = land.mass[i], exp(land.mass[i])
        total += land.mass[i]
        fill += land.fill[i]
    power, log_mean = inverse_dimension(fill / count), log(total / count)
    for i in range(count):
        land.mass[i] *= count / total
        land.stretch[i] = exp(power * (log_mean - land.stretch[i]))
        land.sites[i].radius *= land.stretch[i]
        land.pull[i] /= land.stretch[i]


cdef inline void sharpen(void* job, Py_ssize_t first, Py_ssize_t stop, int worker) noexcept nogil:
    """Deepen what is denser than its neighbours, so that a well can form on a slope too."""
    cdef double around
    land = <Landscape*>job
    k, pull, potential = land.k, land.pull, land.potential
    for point in range(first, stop):
        around = 0
        for j in range(k):
            around += pull[land.near[point * k + j].point]
        potential[point] = around
    for point in range(first, stop):
        potential[point] = -k * pull[point] * sqrt(k * pull[point] / potential[point])


cdef inline void choose_parents(void* job, Py_ssize_t first, Py_ssize_t stop, int worker) noexcept nogil:
    cdef Py_ssize_t best, lower
    land = <Landscape*>job
    k, potential, rank = land.k, land.potential, land.points.rank
    for point in range(first, stop):
        near, best = land.near + point * k, -1
        for j in reversed(range(min(<Py_ssize_t>CLIMB, k))):
            lower = potential[near[j].point] < potential[point]
            if potential[near[j].point] == potential[point]:
                lower = rank[near[j].point] < rank[point]
            best += lower * (j - best)  # no branch to mispredict
        place, found, lane = max(best, 0), <Py_ssize_t>(best >= 0), point % LANES
        land.tree.parent[point] = <int32_t>(point + found * (near[place].point - point))
        land.tree.rho[point] = found * land.closest[(point - lane) * CLIMB + place * LANES + lane]


cdef inline void compute_local_potential(Workspace* ws, Landscape* land) noexcept nogil:
    """Give each point its potential and parent, once `measure_radii` has had every leaf."""
    weigh(ws, land)
    parallel_ranges(ws, sharpen, land, land.points.count, POINTS_PER_TASK)
    parallel_ranges(ws, choose_parents, land, land.points.count, POINTS_PER_TASK)
