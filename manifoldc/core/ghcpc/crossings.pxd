# cython: cdivision=True, cpow=True, infer_types=True
"""Crossings: the edges between two wells, of which links are made. A mutual pair is one crossing.

They are handled a batch at a time, in columns, so that the arithmetic is vectorised.
"""

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from manifoldc.core.ghcpc.contacts cimport TOUCHING, WITHIN_SIGHT
from manifoldc.core.ghcpc.landscape cimport (
    EDGES_PER_BATCH, Landscape, ShortSpan, Site, shortened, widened,
)
from manifoldc.core.runtime.marks cimport list_marked
from manifoldc.core.runtime.platform cimport prefetch
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.points cimport padded_count

cdef enum:
    # A task remembers the latest pairs of wells in at most this many slots, and a small task in
    # this many for each of its points.
    MOST_PAIR_SLOTS = 2048
    SLOTS_PER_POINT = 4
    # Edges are asked for this many before their turn.
    EDGES_AHEAD = 512


cdef extern from *:
    """
    #define ONE_WAY_FLUX 0.1
    #define RADIUS_PER_NEAREST 3.0
    #define LONGEST_STRETCH 1e6
    #define PAIR_SCRAMBLER 0x9E3779B1u
    """
    # An edge that is not returned usually leads out of noise or into a hub. Each way of a
    # mutual edge counts 1.
    const double ONE_WAY_FLUX
    # The nearest neighbour usually lies at a third of the radius, so only an edge that is
    # longer than that raises a saddle.
    const double RADIUS_PER_NEAREST
    # An edge counts as no longer than this many radii, which keeps a sum of them within a float.
    const double LONGEST_STRETCH
    # This is 2 ** 32 over the golden ratio, as in Fibonacci hashing.
    const uint32_t PAIR_SCRAMBLER


cdef struct EdgeBatch:  # some of one leaf's edges
    Py_ssize_t first_point  # of the leaf
    Py_ssize_t first_edge
    Py_ssize_t count


cdef struct End:  # the last two fields of a `Site`, which decide whether an edge is a crossing
    ShortSpan farthest
    int32_t well


cdef struct Crossings:  # those of a batch
    Py_ssize_t count
    int32_t edge[EDGES_PER_BATCH + LANES]  # within the batch; the first also serves as padding
    # What `read_crossings` fetches:
    Site own[EDGES_PER_BATCH]
    Site other[EDGES_PER_BATCH]
    ShortSpan span[EDGES_PER_BATCH]
    double mass[EDGES_PER_BATCH]
    double point_stretch[EDGES_PER_BATCH]
    # What each adds to its link:
    double flux[EDGES_PER_BATCH]
    double pull[EDGES_PER_BATCH]
    double pull_squared[EDGES_PER_BATCH]
    double saddle[EDGES_PER_BATCH]  # as a span
    float edges[EDGES_PER_BATCH]
    float stretch[EDGES_PER_BATCH]
    int32_t nearness[EDGES_PER_BATCH]


cdef struct WellPairs:  # those that a batch's crossings join, and the latest before them
    uint64_t pair[EDGES_PER_BATCH]  # the lower well in the low half, and the higher in the high
    uint32_t slot[EDGES_PER_BATCH]
    uint64_t latest[MOST_PAIR_SLOTS]  # in each slot; 0 for none
    uint32_t n_slots


cdef inline EdgeBatch before_leaf(const Landscape* land, Py_ssize_t first_point) noexcept nogil:
    return EdgeBatch(first_point=first_point, first_edge=first_point * land.k, count=0)


cdef inline bint next_edges(
    const Landscape* land, EdgeBatch* batch, Py_ssize_t stop_point
) noexcept nogil:
    """Move on to the next batch, and tell whether it starts before a point."""
    batch.first_edge += batch.count
    if batch.first_edge == (batch.first_point + LANES) * land.k:
        batch.first_point += LANES
    cdef Py_ssize_t left = (batch.first_point + LANES) * land.k - batch.first_edge
    batch.count = min(left, <Py_ssize_t>EDGES_PER_BATCH)
    cdef Py_ssize_t i
    for i in range(batch.count // LANES):
        prefetch(land.neighbor + batch.first_edge + EDGES_AHEAD + i * LANES)
        prefetch(land.span + batch.first_edge + EDGES_AHEAD + i * LANES)
    return batch.first_point < stop_point


cdef inline void start_pairs(WellPairs* pairs, Py_ssize_t n_points) noexcept nogil:
    pairs.n_slots = <uint32_t>min(SLOTS_PER_POINT * n_points, <Py_ssize_t>MOST_PAIR_SLOTS)
    memset(pairs.latest, 0, pairs.n_slots * sizeof(uint64_t))


cdef inline uint64_t pair_of(uint32_t a, uint32_t b) noexcept nogil:
    return <uint64_t>max(a, b) << 32 | min(a, b)


cdef inline void set_pair(WellPairs* pairs, Py_ssize_t i, uint32_t a, uint32_t b) noexcept nogil:
    pairs.pair[i] = pair_of(a, b)
    cdef uint32_t mixed = (max(a, b) * PAIR_SCRAMBLER + min(a, b)) * PAIR_SCRAMBLER
    pairs.slot[i] = (mixed >> 16) * pairs.n_slots >> 16


cdef inline int is_new_pair(WellPairs* pairs, Py_ssize_t i) noexcept nogil:
    """Remember a pair, and tell whether it is new, or has been forgotten."""
    cdef int is_new = pairs.latest[pairs.slot[i]] != pairs.pair[i]
    pairs.latest[pairs.slot[i]] = pairs.pair[i]
    return is_new


cdef inline int is_mutual(
    ShortSpan span, ShortSpan own_farthest, ShortSpan other_farthest
) noexcept nogil:
    return span <= min(own_farthest, other_farthest)


cdef inline void fetch_ends(
    const Landscape* land, const EdgeBatch* batch, End* own, End* other
) noexcept nogil:
    cdef Py_ssize_t place, lane, i
    sites = land.sites
    neighbor = land.neighbor + batch.first_edge
    for lane in range(LANES):
        memcpy(own + lane, &sites[batch.first_point + lane].farthest, sizeof(End))
    for place in range(1, batch.count // LANES):
        memcpy(own + place * LANES, own, LANES * sizeof(End))
    for place in range(batch.count // LANES):
        for lane in range(LANES):
            i = place * LANES + lane
            memcpy(other + i, &sites[neighbor[i]].farthest, sizeof(End))


cdef inline Py_ssize_t mark_crossings(
    const Landscape* land, const EdgeBatch* batch, WellPairs* pairs
) noexcept nogil:
    """Mark a batch's crossings by flipping the bits of their neighbours, and count the new pairs.

    A mutual pair of edges is marked at its lower well. The points learn how many they have.
    """
    cdef End own[EDGES_PER_BATCH]
    cdef End other[EDGES_PER_BATCH]
    cdef int32_t mutual[EDGES_PER_BATCH]
    cdef int32_t marked[EDGES_PER_BATCH]
    cdef int32_t n_mutual[LANES]
    cdef Py_ssize_t n_new = 0
    cdef Py_ssize_t count = batch.count
    cdef Py_ssize_t i, lane
    cdef int32_t crosses
    neighbor = land.neighbor + batch.first_edge
    span = land.span + batch.first_edge
    fetch_ends(land, batch, own, other)
    for i in range(count):
        mutual[i] = is_mutual(span[i], own[i].farthest, other[i].farthest)
        crosses = (own[i].well < other[i].well) | ((own[i].well > other[i].well) & (1 - mutual[i]))
        neighbor[i] ^= -(crosses & (own[i].well >= 0))  # The last leaf's padding has no well.
        set_pair(pairs, i, own[i].well, other[i].well)
    for i in range(list_marked(neighbor, count, marked)):
        n_new += is_new_pair(pairs, marked[i])

    memset(n_mutual, 0, sizeof(n_mutual))
    for i in range(count // LANES):
        for lane in range(LANES):
            n_mutual[lane] += mutual[i * LANES + lane]
    cdef float share = <float>1 / land.k
    for lane in range(LANES):
        land.texture[batch.first_point + lane].mutual += share * n_mutual[lane]
    return n_new


cdef inline int32_t nearness_of(Site a, Site b, ShortSpan span, double void_ratio) noexcept nogil:
    cdef int touching = span <= min(a.reach, b.reach)
    cdef int in_sight = span <= shortened(void_ratio * widened(max(a.farthest, b.farthest)))
    return touching * TOUCHING + in_sight * WITHIN_SIGHT


cdef inline void read_crossings(
    const Landscape* land, const EdgeBatch* batch, Crossings* out
) noexcept nogil:
    """Fetch what is known of the crossings that `mark_crossings` found."""
    cdef Py_ssize_t i
    cdef size_t edge
    sites = land.sites
    leaf_sites = land.sites + batch.first_point
    neighbor = land.neighbor + batch.first_edge
    span = land.span + batch.first_edge
    out.count = list_marked(neighbor, batch.count, out.edge)
    if out.count == 0:
        return
    cdef Py_ssize_t n_padded = padded_count(out.count)
    cdef int32_t filler = out.edge[0]
    for i in range(LANES):
        out.edge[out.count + i] = filler
    for i in range(n_padded):
        edge = out.edge[i]
        out.own[i] = leaf_sites[edge % LANES]
        out.other[i] = sites[~neighbor[edge]]
        out.span[i] = span[edge]
    if land.mass == NULL:
        for i in range(n_padded):
            out.mass[i] = 1
            out.point_stretch[i] = 1
        return
    for i in range(n_padded):
        out.mass[i] = land.mass[batch.first_point + out.edge[i] % LANES]
        out.point_stretch[i] = land.stretch[batch.first_point + out.edge[i] % LANES]


cdef inline void weigh_crossings(
    Crossings* out, WellPairs* pairs, Py_ssize_t k, double void_ratio
) noexcept nogil:
    """Work out what each crossing adds to its link."""
    cdef double one_way = ONE_WAY_FLUX / k
    cdef double both_ways = 2.0 / k
    cdef double radius, pull, span, edges
    cdef Py_ssize_t i
    cdef int mutual
    for i in range(padded_count(out.count)):
        mutual = is_mutual(out.span[i], out.own[i].farthest, out.other[i].farthest)
        radius = (widened(out.own[i].radius) + widened(out.other[i].radius)) / 2
        pull = 1 / radius
        span = out.point_stretch[i] * widened(out.span[i])
        edges = out.mass[i] * (1 + mutual)
        out.flux[i] = out.mass[i] * (one_way + (both_ways - one_way) * mutual)
        out.pull[i] = out.flux[i] * pull
        out.pull_squared[i] = out.pull[i] * pull
        out.saddle[i] = max(radius, RADIUS_PER_NEAREST * span)
        out.edges[i] = <float>edges
        out.stretch[i] = <float>(edges * min(span * pull, LONGEST_STRETCH))
        out.nearness[i] = nearness_of(out.own[i], out.other[i], out.span[i], void_ratio)
        set_pair(pairs, i, out.own[i].well, out.other[i].well)
