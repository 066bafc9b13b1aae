# cython: cdivision=True, cpow=True, infer_types=True
"""The order of the merges of a minimum-linkage tree, and its automatic count.

The count takes two steps, as Fisher's protected comparisons do. A gap, saddle, valley or channel
must first prove that the sample is not one cloud. Then merges that are merely strong count too.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.graph.edges cimport sort_edges_by
from manifoldc.core.hcpc.counts cimport are_few_piles, count_at_best_cut, median_weight
from manifoldc.core.hcpc.gaps cimport (
    Linkage, MergeShape, describe_merges, joins_islands, new_linkage, span_points,
    starts_from_layers,
)
from manifoldc.core.hcpc.proofs cimport (
    finds_channel, finds_gap, finds_valley, first_merge_over_saddle,
)
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_flags, alloc_range, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.points cimport Points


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
    # Each saddle takes a look at every point. This many cover all that the default floor allows.
    MAX_SADDLES = 50


cdef struct Review:  # of the merges of a linkage
    double usual_weight
    const MergeShape* shapes
    int32_t* order  # the edges, in their turns
    const int32_t* major  # the end of that order: the merges without a small group
    Py_ssize_t n_major


cdef inline bint floor_binds(const Linkage* linkage) noexcept nogil:
    return linkage.min_fraction > STRAGGLER_SHARE


cdef inline double* find_turns(Workspace* ws, const Linkage* linkage) noexcept nogil:
    """Return for each edge the weight of its lighter group if that is small, or else infinity."""
    cdef double total_weight = 0
    cdef double ceiling = INFINITY if floor_binds(linkage) else linkage.weight_ceiling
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
        total_weight += min(points.weight[i], ceiling)

    for i in range(edges.count):
        a = find_set(sets, edges.items[i].a)
        b = find_set(sets, edges.items[i].b)
        lighter = min(weight[a], weight[b])
        turn[i] = INFINITY if lighter >= linkage.min_fraction * total_weight else lighter
        unite(sets, a, b)
        weight[min(a, b)] = weight[a] + weight[b]
    release_scratch(ws, mark)
    return turn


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


cdef inline Review review_merges(
    Workspace* ws, const Linkage* linkage, const double* turn
) noexcept nogil:
    cdef Py_ssize_t n_edges = linkage.edges.count
    cdef Py_ssize_t i
    cdef Review review
    review.usual_weight = median_weight(ws, linkage.sample)
    review.shapes = describe_merges(ws, linkage, review.usual_weight)
    review.order = alloc_range(ws, n_edges)
    review.major = NULL
    review.n_major = 0
    if failed(ws):
        return review
    sort_by(ws, review.order + linkage.first, n_edges - linkage.first, turn)
    for i in range(linkage.first, n_edges):
        review.n_major += turn[i] == INFINITY
    review.major = review.order + n_edges - review.n_major
    return review


cdef inline bint proves_a_split(
    Workspace* ws, const Linkage* linkage, const Review* review, Py_ssize_t first
) noexcept nogil:
    """Tell whether any test rejects one cloud. Saddles are sought from this major merge on."""
    cdef Py_ssize_t count = review.n_major
    cdef Py_ssize_t n_saddles = count - first
    shapes = review.shapes
    major = review.major
    return (
        finds_gap(shapes, major, count)
        or first_merge_over_saddle(ws, linkage, shapes, major + first, n_saddles) < n_saddles
        or finds_valley(ws, linkage, shapes, major, count, review.usual_weight)
        or finds_channel(ws, linkage, shapes, major, count)
    )


cdef inline bint is_one_cloud(
    Workspace* ws, const Points* sample, const Points* points, const double* fringe
) noexcept nogil:
    """Tell whether the plain single linkage of a sample's normal points passes every test."""
    begin_step(ws, 0)
    spanning = span_points(ws, points)
    linkage = new_linkage(sample, points, &spanning, STRAGGLER_SHARE)
    linkage.fringe = fringe
    review = review_merges(ws, &linkage, find_turns(ws, &linkage))
    if failed(ws):
        return True
    return not proves_a_split(ws, &linkage, &review, max(review.n_major - MAX_SADDLES, 0))


cdef inline Py_ssize_t first_real_merge(
    Workspace* ws, const Linkage* linkage, const Review* review
) noexcept nogil:
    """Return the place of the first real major merge, if any. Later ones are longer, so real."""
    cdef Py_ssize_t first_strong = first_strong_merge(review.shapes, review.major, review.n_major)
    cdef Py_ssize_t first = min(max(review.n_major - MAX_SADDLES, 0), first_strong)
    cdef Py_ssize_t first_saddle = first + first_merge_over_saddle(
        ws, linkage, review.shapes, review.major + first, first_strong - first
    )
    if first_saddle < first_strong or first_strong == review.n_major:
        return first_saddle
    if proves_a_split(ws, linkage, review, first_strong):
        return first_strong
    # The long edges inside sub-clusters can hide a gap or a channel, so look without them too.
    if starts_from_layers(linkage):
        if not is_one_cloud(ws, linkage.sample, linkage.points, linkage.fringe):
            return first_strong
    return review.n_major


cdef inline void defer_small_islands(
    Workspace* ws, const Linkage* linkage, Review* review, const uint8_t* is_real, double* turn
) noexcept nogil:
    """Let small islands merge after the major merges that come before any real one."""
    cdef Py_ssize_t first = linkage.first
    cdef double latest = 0  # of the turns of small groups
    cdef Py_ssize_t i
    for i in range(first, linkage.edges.count):
        if turn[i] < INFINITY:
            latest = max(latest, turn[i])
    for i in range(first, linkage.edges.count):
        if turn[i] < INFINITY and joins_islands(linkage, &linkage.edges.items[i]):
            turn[i] = 2 * latest + turn[i]
    for i in range(review.n_major):
        if is_real[review.major[i]]:
            break
        turn[review.major[i]] = 2 * latest
    for i in range(first, linkage.edges.count):
        review.order[i] = <int32_t>i
    sort_by(ws, review.order + first, linkage.edges.count - first, turn)


cdef inline Py_ssize_t judge_merges(
    Workspace* ws, const Linkage* linkage, double* turn
) noexcept nogil:
    """Return the automatic count, and put off the turns of small islands."""
    cdef Py_ssize_t i
    review = review_merges(ws, linkage, turn)
    is_real = alloc_flags(ws, linkage.edges.count)
    if failed(ws):
        return 1
    if are_few_piles(linkage.sample, review.usual_weight) and not floor_binds(linkage):
        # Only the caller's own groups stay joined.
        return linkage.sample.count - (linkage.first if linkage.nearest != NULL else 0)
    for i in range(linkage.first, linkage.edges.count):
        is_real[i] = review.shapes[i].is_gap and (turn[i] == INFINITY or not floor_binds(linkage))
    for i in range(first_real_merge(ws, linkage, &review), review.n_major):
        is_real[review.major[i]] = True
    if linkage.island != NULL and not floor_binds(linkage):
        defer_small_islands(ws, linkage, &review, is_real, turn)
    return count_at_best_cut(
        ws, linkage.points, &linkage.edges, review.order, is_real, review.usual_weight
    )


cdef inline Py_ssize_t order_merges(
    Workspace* ws, Linkage* linkage, bint needs_count
) noexcept nogil:
    """Move ahead the merges of small groups, smallest first. The starting edges stay.

    Return the automatic count, if that is needed. The order does not depend on it.
    """
    cdef Py_ssize_t n_clusters = 1
    mark = mark_scratch(ws)
    turn = find_turns(ws, linkage)
    if needs_count or linkage.island != NULL:
        n_clusters = judge_merges(ws, linkage, turn)
    if failed(ws):
        return 1
    sort_edges_by(ws, &linkage.edges, linkage.first, turn + linkage.first)
    release_scratch(ws, mark)
    return n_clusters
