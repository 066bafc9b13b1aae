# cython: cdivision=True, cpow=True, infer_types=True
"""The order of the merges of a minimum-linkage tree, and its automatic count.

The count takes two steps, as Fisher's protected comparisons do. A gap, saddle, valley or channel
must first prove that the sample is not one cloud. Then merges that are merely strong count too.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.graph.edges cimport add_edge, alloc_edges, sort_edges_by
from manifoldc.core.hcpc.counts cimport (
    are_few_piles, count_at_best_cut, evidence_needed, median_weight,
)
from manifoldc.core.hcpc.gaps cimport Linkage, MergeShape, describe_merges, in_sample
from manifoldc.core.hcpc.saddles cimport (
    FIRST_CORE, FIRST_END, SECOND_CORE, SECOND_END, Saddle, find_first_saddle,
)
from manifoldc.core.hcpc.shores cimport FIRST_SIDE, NEITHER_SIDE, SECOND_SIDE, channel_evidence
from manifoldc.core.hcpc.valleys cimport find_valleys
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_flags, alloc_range, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.distances cimport MAX_TILE_POINTS, kernel_for, set_query
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport length_of
from manifoldc.core.space.points cimport Points, coordinates


cdef extern from *:
    """
    #define STRONG_MERGE_SHARE 0.4
    #define MIN_STRONG_MERGE 1.0
    #define MAX_STRONG_MERGE 12.0
    #define STRAGGLER_SHARE 0.02
    """
    # A strong merge has over this share of the greatest strength. Chance breaks in a ring are long
    # for their spacing, but weak beside real ones.
    const double STRONG_MERGE_SHARE
    # That bar is never below the strength of an ordinary edge that halves the data.
    const double MIN_STRONG_MERGE
    # Nor is it above this, so that one far cluster cannot hide the others.
    const double MAX_STRONG_MERGE
    # A floor up to this only keeps stragglers from using up a count, and a gap overrides it. A
    # higher one says how large the caller wants the clusters.
    const double STRAGGLER_SHARE


cdef enum:
    # Each channel takes two searches, and one is proof enough. So only so many are tried.
    MAX_CHANNELS = 4
    # Each saddle takes a look at every point. This many cover all that the default floor allows.
    MAX_SADDLES = 50


cdef inline double* find_turns(Workspace* ws, const Linkage* linkage) noexcept nogil:
    """Return for each edge the weight of its lighter group if that is small, or else infinity."""
    cdef double total_weight = 0
    cdef double lighter
    cdef Py_ssize_t i
    cdef int32_t a, b
    points = linkage.points
    edges = &linkage.edges
    turn = alloc_doubles(ws, edges.count)
    mark = mark_scratch(ws)
    sets = new_disjoint_sets(ws, points.count)
    weight = alloc_doubles(ws, points.count)  # of each set, at the point that stands for it
    if failed(ws):
        return NULL
    for i in range(points.count):
        weight[i] = points.weight[i]
        total_weight += points.weight[i]

    for i in range(edges.count):
        a = find_set(sets, edges.items[i].a)
        b = find_set(sets, edges.items[i].b)
        lighter = min(weight[a], weight[b])
        turn[i] = INFINITY if lighter >= linkage.min_fraction * total_weight else lighter
        unite(sets, a, b)
        weight[min(a, b)] = weight[a] + weight[b]
    release_scratch(ws, mark)
    return turn


cdef inline void order_merges(Workspace* ws, Linkage* linkage) noexcept nogil:
    """Move ahead the merges of small groups, smallest first. The starting edges stay."""
    mark = mark_scratch(ws)
    turn = find_turns(ws, linkage)
    if failed(ws):
        return
    sort_edges_by(ws, &linkage.edges, linkage.first, turn + linkage.first)
    release_scratch(ws, mark)


cdef inline double length_between(
    const Points* points, int32_t a, int32_t b, double* query
) noexcept nogil:
    """Return the length from a to b. `query` is scratch memory for dims by LANES values."""
    cdef double keys[MAX_TILE_POINTS * LANES]
    cdef int32_t listed[MAX_TILE_POINTS]
    cdef Py_ssize_t i
    for i in range(LANES):
        set_query(query, i, coordinates(points, a), points.space.dims)
    for i in range(MAX_TILE_POINTS):
        listed[i] = b
    kernel_for(&points.space)(points, query, listed, 1, keys)
    return length_of(&points.space, keys[0])


cdef inline bint finds_valley(
    Workspace* ws, const Linkage* linkage, const MergeShape* shapes, const int32_t* order,
    double usual_weight,
) noexcept nogil:
    """Tell whether a valley lies between the cores of any of the last LANES merges in the order.

    The whole sample fills the shells, since taking out the noise would dig valleys of its own.
    """
    cdef Py_ssize_t i
    sample = linkage.sample
    edges = alloc_edges(ws, LANES)
    query = alloc_doubles(ws, sample.space.dims * LANES)
    if failed(ws):
        return False
    for i in range(max(linkage.edges.count - LANES, linkage.first), linkage.edges.count):
        edge = shapes[order[i]].between_cores
        add_edge(&edges, edge.a, edge.b, length_between(sample, edge.a, edge.b, query))
    crosses_valley = find_valleys(ws, sample, &edges, usual_weight)
    if failed(ws):
        return False
    for i in range(edges.count):
        if crosses_valley[i]:
            return True
    return False


cdef inline Py_ssize_t first_merge_over_saddle(
    Workspace* ws, const Linkage* linkage, const MergeShape* shapes, const int32_t* merges,
    Py_ssize_t count,
) noexcept nogil:
    """Return the place of the first listed merge that crosses a saddle, or else `count`."""
    cdef Py_ssize_t i
    saddles = <Saddle*>alloc(ws, count, sizeof(Saddle))
    if failed(ws):
        return count
    for i in range(count):
        shape = &shapes[merges[i]]
        link = linkage.edges.items[merges[i]]
        saddles[i].places[FIRST_CORE] = shape.between_cores.a
        saddles[i].places[SECOND_CORE] = shape.between_cores.b
        saddles[i].places[FIRST_END] = in_sample(linkage, link.a)
        saddles[i].places[SECOND_END] = in_sample(linkage, link.b)
        saddles[i].link = link.length
        saddles[i].size = shape.size
    return find_first_saddle(ws, linkage.sample, saddles, count)


cdef inline uint8_t* find_sides(
    Workspace* ws, const Linkage* linkage, Py_ssize_t merge
) noexcept nogil:
    """Return the `Side` of a merge that each point of the sample is on."""
    cdef Py_ssize_t i
    cdef int32_t a, b, group
    side = alloc_flags(ws, linkage.sample.count)
    sets = new_disjoint_sets(ws, linkage.points.count)
    if failed(ws):
        return NULL
    for i in range(merge):
        unite(sets, linkage.edges.items[i].a, linkage.edges.items[i].b)
    a = find_set(sets, linkage.edges.items[merge].a)
    b = find_set(sets, linkage.edges.items[merge].b)
    for i in range(linkage.sample.count):
        side[i] = NEITHER_SIDE
    for i in range(linkage.points.count):
        group = find_set(sets, i)
        if group == a or group == b:
            side[in_sample(linkage, <int32_t>i)] = FIRST_SIDE if group == a else SECOND_SIDE
    return side


cdef inline bint finds_channel(
    Workspace* ws, const Linkage* linkage, const MergeShape* shapes, const int32_t* merges,
    Py_ssize_t count,
) noexcept nogil:
    """Tell whether any of the last listed merges that have some empty length crosses a channel."""
    cdef Py_ssize_t n_tried = 0
    cdef Py_ssize_t i
    cdef double evidence
    for i in reversed(range(count)):
        shape = &shapes[merges[i]]
        link = linkage.edges.items[merges[i]]
        if shape.empty_share == 0:
            continue
        mark = mark_scratch(ws)
        side = find_sides(ws, linkage, merges[i])
        evidence = channel_evidence(ws, linkage.sample, side, link.length, shape.stretch)
        release_scratch(ws, mark)
        evidence *= shape.empty_share
        if evidence > evidence_needed(linkage.points.count, shape.size):
            return True
        n_tried += 1
        if n_tried == MAX_CHANNELS:
            break
    return False


cdef inline Py_ssize_t first_strong_merge(
    const MergeShape* shapes, const int32_t* merges, Py_ssize_t count
) noexcept nogil:
    """Return the place of the first listed merge that is strong, or else `count`."""
    cdef double strongest = 0
    cdef double bar
    cdef Py_ssize_t i
    for i in range(count):
        strongest = max(strongest, shapes[merges[i]].strength)
    bar = min(max(STRONG_MERGE_SHARE * strongest, MIN_STRONG_MERGE), MAX_STRONG_MERGE)
    for i in range(count):
        if shapes[merges[i]].strength > bar:
            return i
    return count


cdef inline Py_ssize_t count_by_gaps(Workspace* ws, const Linkage* linkage) noexcept nogil:
    """Return the automatic count. This comes before `order_merges`."""
    cdef double usual_weight = median_weight(ws, linkage.sample)
    cdef Py_ssize_t first = linkage.first
    cdef Py_ssize_t n_edges = linkage.edges.count
    cdef Py_ssize_t n_major = 0  # the merges without a small group, which come last
    cdef bint floor_binds = linkage.min_fraction > STRAGGLER_SHARE
    cdef Py_ssize_t first_tried, first_real, i
    if are_few_piles(linkage.sample, usual_weight) and not floor_binds:
        # Only the caller's own groups stay joined.
        return linkage.sample.count - (first if linkage.nearest != NULL else 0)
    shapes = describe_merges(ws, linkage, usual_weight)
    turn = find_turns(ws, linkage)
    order = alloc_range(ws, n_edges)  # the merges, as `order_merges` will leave them
    is_real = alloc_flags(ws, n_edges)
    if failed(ws):
        return 1
    sort_by(ws, order + first, n_edges - first, turn)
    for i in range(first, n_edges):
        is_real[i] = shapes[i].is_gap and (turn[i] == INFINITY or not floor_binds)
        n_major += turn[i] == INFINITY
    major = order + n_edges - n_major

    first_tried = max(n_major - MAX_SADDLES, 0)
    first_real = first_tried + first_merge_over_saddle(
        ws, linkage, shapes, major + first_tried, n_major - first_tried
    )
    if (
        first_real == n_major
        and count_at_best_cut(ws, linkage.points, &linkage.edges, order, is_real, usual_weight) == 1
        and not finds_valley(ws, linkage, shapes, order, usual_weight)
        and not finds_channel(ws, linkage, shapes, major, n_major)
    ):
        return 1

    # A major merge after a real one is longer, so it is real too.
    first_real = min(first_real, first_strong_merge(shapes, major, n_major))
    for i in range(first_real, n_major):
        is_real[major[i]] = True
    return count_at_best_cut(ws, linkage.points, &linkage.edges, order, is_real, usual_weight)
