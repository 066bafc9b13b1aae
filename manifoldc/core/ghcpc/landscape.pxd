# cython: cdivision=True, cpow=True, infer_types=True
"""What GHCPC knows about each point: its neighbours, and the radius that they give it.

An *edge* leads from a point to one of its neighbours. The edges are stored as the search hands
them over, by leaf, then place in the list, then lane, so that loops over them are vectorised.
"""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from manifoldc.core.graph.sparse_input cimport SparseInput
from manifoldc.core.graph.sparse_neighbors cimport sparse_neighbors
from manifoldc.core.potential.tree cimport EdgeWeightedTree
from manifoldc.core.runtime.elementary cimport exp_of, log_of
from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, alloc_indices, recycle
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, divide, load, load_leading_halves, maximum, multiply, splat, store,
    store_integers,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed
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
    # A leaf's edges are worked on this many at a time, which for the usual k is all of them.
    EDGES_PER_BATCH = 16 * LANES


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


cdef struct Site:  # all that an edge needs to know about its far end, in one place
    ShortSpan radius  # the harmonic mean of the spans to the neighbours
    ShortSpan reach  # a longer edge leaves the point's own surroundings
    # These two must stay together and last, as crossings.pxd copies them as one `End`.
    ShortSpan farthest  # the span to the last neighbour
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
    int32_t* neighbor  # for each edge; see `edge_at`
    ShortSpan* span  # likewise
    double* closest  # the full lengths to the candidate parents, in the order of the edges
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


cdef inline Py_ssize_t edge_at(
    const Landscape* land, size_t point, Py_ssize_t place
) noexcept nogil:
    """Return the edge from a point to its neighbour at some place, where 0 is the nearest."""
    cdef Py_ssize_t lane = point % LANES
    return (point - lane) * land.k + place * LANES + lane


cdef inline bint is_in_small_group(const Site* site) noexcept nogil:
    return widened(site.reach) < USUAL_REACH / 2 * widened(site.farthest)


cdef inline void recycle_closest(Workspace* ws, const Landscape* land) noexcept nogil:
    cdef size_t count = padded_count(land.points.count) * PARENT_CANDIDATES
    recycle(ws, land.closest, count * sizeof(double))


cdef inline void recycle_lists(Workspace* ws, const Landscape* land) noexcept nogil:
    recycle(ws, land.neighbor, 2 * padded_count(land.points.count) * land.k * sizeof(int32_t))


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
    land.neighbor = alloc_indices(ws, 2 * n * k)  # The spans are its second half.
    land.potential = alloc_doubles(ws, n)
    land.closest = alloc_doubles(ws, n * PARENT_CANDIDATES)
    land.texture = <Texture*>alloc(ws, n, sizeof(Texture))
    land.sites = <Site*>alloc(ws, n, sizeof(Site))
    if not failed(ws):
        land.span = <ShortSpan*>land.neighbor + n * k
    return land


cdef inline void keep_edges(const Landscape* land, const LeafLists* lists) noexcept nogil:
    """Keep a leaf's lists of neighbours, and turn the lengths in them into spans."""
    cdef Py_ssize_t n_edges = land.k * LANES
    cdef Py_ssize_t n_closest = min(<Py_ssize_t>PARENT_CANDIDATES, land.k)
    cdef Py_ssize_t i
    closest = land.closest + lists.first * PARENT_CANDIDATES
    neighbor = land.neighbor + lists.first * land.k
    span = land.span + lists.first * land.k
    length = lists.length
    point = lists.point
    for i in range(n_closest * LANES // WIDTH):
        store(closest + i * WIDTH, load(length + i * WIDTH))
    if lengths_are_squares(&land.points.space):
        for i in range(n_edges):
            length[i] = sqrt(length[i])
    for i in range(n_edges):
        length[i] = max(length[i], LEAST_SPAN)
        neighbor[i] = <int32_t>point[i]
    for i in range(n_edges // (2 * WIDTH)):
        store_integers(<int32_t*>span + i * 2 * WIDTH, load_leading_halves(length + i * 2 * WIDTH))


cdef inline Vector sum_spans(const double* span, Py_ssize_t count) noexcept nogil:
    """Add up the first few places of WIDTH lists."""
    cdef Py_ssize_t j
    total = splat(0)
    for j in range(count):
        total = add(total, load(span + j * LANES))
    return total


cdef inline void measure_lanes(
    const Landscape* land, const double* span, Py_ssize_t first
) noexcept nogil:
    """Give WIDTH points their radii, from their lists of spans."""
    cdef double radius[LANES]
    cdef double fine[LANES]
    cdef double fill[LANES]
    cdef Py_ssize_t k = land.k
    cdef Py_ssize_t n_closest = min(<Py_ssize_t>PARENT_CANDIDATES, k)
    cdef Py_ssize_t j, lane
    last = span + (k - 1) * LANES
    inner = sum_spans(span, k - 1)
    least = multiply(add(inner, load(last)), splat(NEAREST_SHARE / k))
    pulls = splat(0)
    for j in range(k):
        pulls = add(pulls, divide(splat(1), maximum(load(span + j * LANES), least)))
    pull = multiply(pulls, splat(1.0 / k))
    store(land.pull + first, pull)
    store(radius, divide(splat(k), pulls))
    store(fine, multiply(multiply(sum_spans(span, n_closest), pull), splat(1.0 / n_closest)))
    store(fill, splat(0.5))  # With no inner neighbours, assume a line.
    if k > 1:
        store(fill, divide(inner, multiply(splat(k - 1), load(last))))
    for lane in range(WIDTH):
        land.sites[first + lane] = Site(
            radius=shortened(radius[lane]),
            reach=shortened(USUAL_REACH * last[lane]),
            farthest=shortened(last[lane]),
            well=-1,
        )
        land.texture[first + lane].mutual = 0
        land.texture[first + lane].fine = <float>fine[lane]
        land.texture[first + lane].fill = <float>fill[lane]


cdef inline void measure_radii(void* context, const LeafLists* lists) noexcept nogil:
    land = <Landscape*>context
    cdef Py_ssize_t part
    keep_edges(land, lists)
    for part in range(LANES // WIDTH):
        measure_lanes(land, lists.length + part * WIDTH, lists.first + part * WIDTH)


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
