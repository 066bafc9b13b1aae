# cython: cdivision=True, cpow=True, infer_types=True
"""What GHCPC knows about each point: its neighbours, and the radius that they give it."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from manifoldc.core.potential.tree cimport EdgeWeightedTree
from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, alloc_indices
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport lengths_are_squares
from manifoldc.core.space.neighbors cimport LeafLists
from manifoldc.core.space.points cimport Points, padded_count

cdef enum:
    # A parent is one of this many nearest, so that a well seldom straddles two clusters.
    PARENT_CANDIDATES = 3
    # A task takes this many points, which is a few microseconds of work.
    POINTS_PER_TASK = 256


cdef extern from *:
    """
    #define NEAREST_SHARE 0.25
    #define LEAST_SPAN 0x1p-440
    #define LEAST_INVERSE_DIMENSION 0.05
    """
    # No span counts as less than this share of the mean, so that one close pair makes no peak.
    const double NEAREST_SHARE
    # This floor keeps the square of a pull within the range of a double.
    const double LEAST_SPAN
    # A dozen neighbours cannot tell 20 dimensions from more.
    const double LEAST_INVERSE_DIMENSION


# The leading half of a double. It has six digits, the whole range, and the same order.
ctypedef uint32_t ShortSpan


cdef struct Neighbor:
    int32_t point
    ShortSpan span


cdef struct Site:  # all that an edge needs to know about its far end, in one place
    double radius  # the harmonic mean of the spans to the neighbours
    ShortSpan farthest  # the span to the last neighbour
    int32_t well


cdef struct Landscape:  # its arrays have an entry for each point, unless they say otherwise
    const Points* points
    Py_ssize_t k
    Neighbor* near  # k for each point, nearest first
    double* closest  # the full lengths to the candidate parents; see `closest_length`
    Site* sites
    double* pull  # 1 / radius
    float* fill  # the mean span to the inner neighbours, as a share of the farthest
    double* mass  # the weight around a point, with a mean of 1; NULL if all weights are equal
    double* stretch  # how much farther apart points of mass 1 would lie; NULL with `mass`
    double* potential
    EdgeWeightedTree tree


cdef inline ShortSpan shortened(double span) noexcept nogil:
    cdef uint64_t bits = 0
    memcpy(&bits, &span, sizeof(double))
    return <ShortSpan>(bits >> 32)


cdef inline double widened(ShortSpan span) noexcept nogil:
    cdef uint64_t bits = <uint64_t>span << 32
    cdef double result = 0
    memcpy(&result, &bits, sizeof(double))
    return result


cdef inline double inverse_dimension(double fill) noexcept nogil:
    """In d dimensions, the points inside a ball lie on average at d / (d + 1) of its radius."""
    return min(max((1 - fill) / fill, LEAST_INVERSE_DIMENSION), 1.0)


cdef inline double mass_of(const Landscape* land, Py_ssize_t point) noexcept nogil:
    return land.mass[point] if land.mass != NULL else 1.0


cdef inline double stretch_of(const Landscape* land, Py_ssize_t point) noexcept nogil:
    return land.stretch[point] if land.stretch != NULL else 1.0


cdef inline double closest_length(
    const Landscape* land, Py_ssize_t point, Py_ssize_t place
) noexcept nogil:
    """The lengths are stored as the search hands them over: by leaf, then place, then lane."""
    cdef Py_ssize_t lane = point % LANES
    return land.closest[(point - lane) * PARENT_CANDIDATES + place * LANES + lane]


cdef inline size_t list_bytes(const Points* points, Py_ssize_t k) noexcept nogil:
    """Return the size of the one block that holds `closest` and then `near`."""
    return padded_count(points.count) * (k * sizeof(Neighbor) + PARENT_CANDIDATES * sizeof(double))


cdef inline Landscape new_landscape(
    Workspace* ws, const Points* points, Py_ssize_t k
) noexcept nogil:
    cdef Py_ssize_t n = padded_count(points.count)
    cdef Landscape land
    memset(&land, 0, sizeof(Landscape))
    land.points = points
    land.k = k
    land.closest = <double*>alloc(ws, list_bytes(points, k), 1)
    land.pull = alloc_doubles(ws, n)
    land.fill = <float*>alloc(ws, n, sizeof(float))
    land.sites = <Site*>alloc(ws, n, sizeof(Site))
    land.potential = alloc_doubles(ws, n)
    land.tree.parent = alloc_indices(ws, n)
    land.tree.rho = alloc_doubles(ws, n)
    if not failed(ws):
        land.near = <Neighbor*>(land.closest + n * PARENT_CANDIDATES)
    return land


cdef inline void measure_radii(void* context, const LeafLists* lists) noexcept nogil:
    """Keep a leaf's lists of neighbours, and give each of its points a radius."""
    cdef double total[LANES]
    cdef double pull[LANES]
    land = <Landscape*>context
    cdef Py_ssize_t k = land.k
    cdef Py_ssize_t n_closest = min(<Py_ssize_t>PARENT_CANDIDATES, k) * LANES
    cdef Py_ssize_t at, j, lane, point
    cdef double farthest

    memcpy(land.closest + lists.first * PARENT_CANDIDATES, lists.length, n_closest * sizeof(double))
    span = lists.length
    if lengths_are_squares(&land.points.space):
        for at in range(k * LANES):
            span[at] = sqrt(span[at])

    for lane in range(LANES):
        total[lane] = 0
        pull[lane] = 0
    for j in range(k):
        for lane in range(LANES):
            span[j * LANES + lane] = max(span[j * LANES + lane], LEAST_SPAN)
            total[lane] += span[j * LANES + lane]
    for j in range(k):
        for lane in range(LANES):
            pull[lane] += 1 / max(span[j * LANES + lane], total[lane] * (NEAREST_SHARE / k))

    for lane in range(LANES):
        point = lists.first + lane
        near = land.near + point * k
        for j in range(k):
            near[j].point = <int32_t>lists.point[j * LANES + lane]
            near[j].span = shortened(span[j * LANES + lane])
        farthest = span[(k - 1) * LANES + lane]
        land.sites[point] = Site(radius=k / pull[lane], farthest=shortened(farthest), well=-1)
        land.pull[point] = pull[lane] * (1.0 / k)
        if k > 1:
            land.fill[point] = <float>((total[lane] - farthest) / ((k - 1) * farthest))
        else:
            land.fill[point] = 0.5  # With no inner neighbours, assume a line.
