"""GHCPC's potential, summed over each point's neighbours, and the forest that it grows."""

from libc.math cimport exp, frexp, ldexp, log, sqrt
from libc.stdint cimport int32_t

from manifoldc.core.runtime.workspace cimport (
    Workspace, doubles, failed, indices, parallel_ranges, take,
)
from manifoldc.core.space.metric cimport lengths_are_squares, span_of
from manifoldc.core.space.neighbors cimport Neighbors
from manifoldc.core.space.points cimport Points
from manifoldc.core.stages.tree cimport Tree

cdef enum:
    POINTS_PER_TASK = 256
    # A parent is one of this many nearest, so that a well seldom straddles two clusters.
    CLIMB = 3


cdef struct Site:  # what an edge needs to know about its far end
    double radius
    double farthest  # the distance to the last neighbour
    double pull  # 1 / radius
    int32_t well


cdef struct Landscape:
    const Points* points
    Neighbors near  # its lengths become spans, over `unit`
    double unit  # a typical distance, so that powers of a radius stay in range
    Site* sites
    double* fill  # the mean distance to the inner neighbours, as a share of the farthest
    double* mass  # the weight around a point, with a mean of 1; NULL if all weights are equal
    double* stretch  # how much farther apart points of mass 1 would lie; with `mass`
    double* potential
    Tree tree


cdef inline double inverse_dimension(double fill) noexcept nogil:
    """In d dimensions, the points inside a ball lie on average at d / (d + 1) of its radius."""
    return min(max((1 - fill) / fill, 0.05), 1.0)


cdef inline double in_range(double length) noexcept nogil:
    return min(max(length, 1e-50), 1e50)


cdef inline void measure_radii(
    void* job, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """A radius is the harmonic mean of the distances, none counted as under a quarter of the mean."""
    cdef double total, pull
    land = <Landscape*>job
    k, per_unit, length = land.near.k, 1 / land.unit, land.near.length
    for at in range(first * k, stop * k if lengths_are_squares(&land.points.space) else 0):
        length[at] = sqrt(length[at])
    for at in range(first * k, stop * k):
        length[at] = in_range(length[at] * per_unit)
    for point in range(first, stop):
        row = length + point * k
        total = pull = 0
        for j in range(k):
            total += row[j]
        delta = total * (0.25 / k)
        for j in range(0, k - 1, 2):  # two reciprocals for one division
            a, b = max(row[j], delta), max(row[j + 1], delta)
            pull += (a + b) / (a * b)
        if k % 2:
            pull += 1 / row[k - 1]
        land.sites[point] = Site(k / pull, row[k - 1], pull * (1.0 / k), -1)
        land.fill[point] = (total - row[k - 1]) / ((k - 1) * row[k - 1]) if k > 1 else 0.5


cdef inline void smooth_weights(
    void* job, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    land = <Landscape*>job
    k, log_weight = land.near.k, land.stretch
    for point in range(first, stop):
        total = log_weight[point]
        for j in range(k):
            total += log_weight[land.near.index[point * k + j]]
        land.mass[point] = total / (k + 1)


cdef inline void weigh(Workspace* ws, Landscape* land) noexcept nogil:
    """Mass is a geometric mean over the neighbours, so one repeated row makes no cluster."""
    cdef double lightest = land.points.weight[0], heaviest = lightest, total = 0, fill = 0
    count, weight = land.points.count, land.points.weight
    for i in range(count):
        lightest, heaviest = min(lightest, weight[i]), max(heaviest, weight[i])
    if lightest == heaviest:
        return
    land.mass, land.stretch = doubles(ws, count), doubles(ws, count)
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
        land.sites[i].pull /= land.stretch[i]


cdef inline void sharpen(void* job, Py_ssize_t first, Py_ssize_t stop, int worker) noexcept nogil:
    """Deepen what is denser than its neighbours, so that a well can form on a slope too."""
    cdef double around
    land = <Landscape*>job
    k, sites = land.near.k, land.sites
    for point in range(first, stop):
        around = 0
        for j in range(k):
            around += sites[land.near.index[point * k + j]].pull
        land.potential[point] = -k / land.unit * sites[point].pull * sqrt(k * sites[point].pull / around)


cdef inline void climb(void* job, Py_ssize_t first, Py_ssize_t stop, int worker) noexcept nogil:
    cdef Py_ssize_t best, lower
    land = <Landscape*>job
    k, potential, rank = land.near.k, land.potential, land.points.rank
    cdef bint squared = lengths_are_squares(&land.points.space)
    for point in range(first, stop):
        index, best = land.near.index + point * k, -1
        for j in reversed(range(min(<Py_ssize_t>CLIMB, k))):
            lower = potential[index[j]] < potential[point]
            if potential[index[j]] == potential[point]:
                lower = rank[index[j]] < rank[point]
            best += lower * (j - best)  # no branch to mispredict
        nearest, found = max(best, 0), <Py_ssize_t>(best >= 0)
        rho = land.near.length[point * k + nearest] * land.unit * found
        land.tree.parent[point] = <int32_t>(point + found * (index[nearest] - point))
        land.tree.rho[point] = rho * rho if squared else rho


cdef inline Landscape survey(Workspace* ws, const Points* points, Neighbors near) noexcept nogil:
    """Give each of two or more points its radius, potential and parent."""
    cdef int exponent = 0
    count = points.count
    cdef Landscape land = Landscape(
        points, near, 1, <Site*>take(ws, count, sizeof(Site)), doubles(ws, count), NULL, NULL,
        doubles(ws, count), Tree(indices(ws, count), doubles(ws, count)),
    )
    if failed(ws):
        return land
    frexp(span_of(&points.space, near.length[points.by_rank[(count - 1) // 2] * near.k]), &exponent)
    land.unit = ldexp(1, exponent)
    parallel_ranges(ws, measure_radii, &land, count, POINTS_PER_TASK)
    weigh(ws, &land)
    parallel_ranges(ws, sharpen, &land, count, POINTS_PER_TASK)
    parallel_ranges(ws, climb, &land, count, POINTS_PER_TASK)
    return land
