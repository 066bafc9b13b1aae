# cython: cdivision=True, cpow=True, infer_types=True
"""What GHCPC knows about each point: its neighbours, and the radius that they give it."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from manifoldc.core.graph.sparse_input cimport SparseInput, sparse_neighbors
from manifoldc.core.potential.tree cimport EdgeWeightedTree
from manifoldc.core.runtime.elementary cimport exp_of, log_of
from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, alloc_indices, recycle
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.exact_neighbors cimport LeafLists
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport lengths_are_squares
from manifoldc.core.space.neighbors cimport find_neighbors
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
    #define USUAL_REACH 4.0
    #define LEVEL_UNIT 0x1p-400
    """
    # No span counts as less than this share of the mean, so that one close pair makes no peak.
    const double NEAREST_SHARE
    # This floor keeps the square of a pull within the range of a double.
    const double LEAST_SPAN
    # A dozen neighbours cannot tell 20 dimensions from more.
    const double LEAST_INVERSE_DIMENSION
    # Even in the tail of a Gaussian, the next point out is seldom this many times as far as a
    # point's last neighbour.
    const double USUAL_REACH
    # This undoes the entrance's rescaling, so that levels are small enough for a float.
    const double LEVEL_UNIT


# The leading half of a double. It has six digits, the whole range, and the same order.
ctypedef uint32_t ShortSpan


cdef struct Neighbor:
    int32_t point
    ShortSpan span


cdef struct Site:  # all that an edge needs to know about its far end, in one place
    ShortSpan radius  # the harmonic mean of the spans to the neighbours
    ShortSpan farthest  # the span to the last neighbour
    ShortSpan reach  # a longer edge leaves the point's own surroundings
    int32_t well


cdef struct Texture:  # of a point's surroundings
    float level
    float fill  # the mean span to the inner neighbours, as a share of the farthest
    float fine  # the mean span to the nearest few, in radii: low in lumps, and high in lattices
    float bump  # how much denser it is than its neighbours, from -1 to 1
    float mutual  # the share of its neighbours that have it as a neighbour


cdef struct Landscape:  # its arrays have an entry for each point, unless they say otherwise
    const Points* points
    const SparseInput* sparse  # the caller's graph, or NULL if the points can be searched
    Py_ssize_t k
    double inverse_dimension  # among the nearest neighbours, over all the points
    double mean_weight
    double mass_spread  # the deviation of the logs of the masses
    Neighbor* near  # k for each point, nearest first
    double* closest  # the full lengths to the candidate parents; see `closest_length`
    Site* sites
    double* pull  # 1 / radius
    Texture* texture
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


cdef inline double level_of(double span) noexcept nogil:
    return log_of(span * LEVEL_UNIT)


cdef inline double span_at(double level) noexcept nogil:
    return exp_of(level) / LEVEL_UNIT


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


cdef inline bint is_in_small_group(const Site* site) noexcept nogil:
    return widened(site.reach) < USUAL_REACH / 2 * widened(site.farthest)


cdef inline void recycle_closest(Workspace* ws, const Landscape* land) noexcept nogil:
    cdef size_t count = padded_count(land.points.count) * PARENT_CANDIDATES
    recycle(ws, land.closest, count * sizeof(double))


cdef inline void recycle_lists(Workspace* ws, const Landscape* land) noexcept nogil:
    recycle(ws, land.near, padded_count(land.points.count) * land.k * sizeof(Neighbor))


cdef inline Landscape new_landscape(
    Workspace* ws, const Points* points, const SparseInput* sparse, Py_ssize_t k
) noexcept nogil:
    cdef Py_ssize_t n = padded_count(points.count)
    cdef Landscape land
    memset(&land, 0, sizeof(Landscape))
    land.points = points
    land.sparse = sparse
    land.k = k
    # In this order the arrays fill the blocks that the entrance gave back, and waste none of them.
    land.tree.parent = alloc_indices(ws, n)
    land.tree.rho = alloc_doubles(ws, n)
    land.pull = alloc_doubles(ws, n)
    land.near = <Neighbor*>alloc(ws, n * k, sizeof(Neighbor))
    land.potential = alloc_doubles(ws, n)
    land.closest = alloc_doubles(ws, n * PARENT_CANDIDATES)
    land.texture = <Texture*>alloc(ws, n, sizeof(Texture))
    land.sites = <Site*>alloc(ws, n, sizeof(Site))
    return land


cdef inline void measure_radii(void* context, const LeafLists* lists) noexcept nogil:
    """Keep a leaf's lists of neighbours, and give each of its points a radius."""
    cdef double total[LANES]
    cdef double pull[LANES]
    cdef double nearest[LANES]
    land = <Landscape*>context
    cdef Py_ssize_t k = land.k
    cdef Py_ssize_t n_closest = min(<Py_ssize_t>PARENT_CANDIDATES, k)
    cdef Py_ssize_t at, j, lane, point
    cdef double farthest, radius

    closest = land.closest + lists.first * PARENT_CANDIDATES
    memcpy(closest, lists.length, n_closest * LANES * sizeof(double))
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
        if j == n_closest - 1:
            memcpy(nearest, total, sizeof(total))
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
        radius = k / pull[lane]
        land.sites[point] = Site(
            radius=shortened(radius),
            farthest=shortened(farthest),
            reach=shortened(USUAL_REACH * farthest),
            well=-1,
        )
        land.pull[point] = pull[lane] * (1.0 / k)
        texture = &land.texture[point]
        texture.fine = <float>(nearest[lane] * land.pull[point] * (1.0 / n_closest))
        if k > 1:
            texture.fill = <float>((total[lane] - farthest) / ((k - 1) * farthest))
        else:
            texture.fill = 0.5  # With no inner neighbours, assume a line.


cdef inline Landscape find_radii(
    Workspace* ws, const Points* points, const SparseInput* sparse, size_t n_neighbors
) noexcept nogil:
    """Find the neighbours of two or more points."""
    cdef Py_ssize_t k = min(<Py_ssize_t>n_neighbors, points.count - 1)
    begin_step(ws, 1)
    if sparse == NULL:
        land = new_landscape(ws, points, NULL, k)
        find_neighbors(ws, points, k, measure_radii, &land)
    else:
        land = new_landscape(ws, points, sparse, min(k, sparse.usual_degree))
        sparse_neighbors(ws, sparse, land.k, measure_radii, &land)
    return land
