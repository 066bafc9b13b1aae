# cython: cdivision=True, cpow=True, infer_types=True
"""Islands: the groups of points that gaps part from all the others.

The potential is as much a measure of a cluster's size and place as of its density. So a small or
outlying cluster can lie past the knee, or have so few points in a layer that gamma joins them to
another's. Both are mended here, and data that needs neither is left as it is.
"""

from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.graph.edges cimport Edges
from manifoldc.core.hcpc.counts cimport median_weight
from manifoldc.core.hcpc.gaps cimport describe_merges, new_linkage, span_points
from manifoldc.core.hcpc.knee cimport find_knee
from manifoldc.core.hcpc.pha cimport list_tree_edges
from manifoldc.core.model.fit cimport Fit
from manifoldc.core.potential.quantiles cimport Ranking, ranking_of
from manifoldc.core.runtime.memory cimport alloc_indices, alloc_zeros, mark_scratch, release_scratch
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.points cimport Points


cdef struct IslandTally:
    Py_ssize_t count  # of points
    double weight
    double normal_weight


cdef inline int32_t* part_at_gaps(
    Workspace* ws, const Points* points, const Edges* spanning, double usual_weight
) noexcept nogil:
    """Return the point that stands for each one's island, given a tree's edges, shortest first."""
    cdef Py_ssize_t i
    linkage = new_linkage(points, points, spanning, 0)
    island = new_disjoint_sets(ws, points.count)
    mark = mark_scratch(ws)
    shapes = describe_merges(ws, &linkage, usual_weight)
    if failed(ws):
        return NULL
    for i in range(spanning.count):
        if not shapes[i].is_gap or shapes[i].is_stray:
            unite(island, spanning.items[i].a, spanning.items[i].b)
    for i in range(points.count):
        island[i] = find_set(island, i)
    release_scratch(ws, mark)
    return island


cdef inline IslandTally* tally_islands(
    Workspace* ws, const Ranking* curve, const int32_t* island, const uint8_t* is_normal
) noexcept nogil:
    """Return each island's tally, at the point that stands for it."""
    cdef Py_ssize_t place
    cdef int32_t point
    tallies = <IslandTally*>alloc_zeros(ws, curve.count, sizeof(IslandTally))
    if failed(ws):
        return NULL
    for place in range(curve.count):
        point = curve.order[place]
        tally = &tallies[island[point]]
        tally.count += 1
        tally.weight += curve.weight[point]
        tally.normal_weight += curve.weight[point] * is_normal[point]
    return tallies


cdef inline bint is_drowned(const IslandTally* tally) noexcept nogil:
    """Tell whether most of an island is past the knee."""
    return 2 * tally.normal_weight < tally.weight


cdef inline bint may_lose_islands(
    Workspace* ws, const Fit* fit, const Ranking* curve, const uint8_t* is_normal,
    const Edges* layer_edges, double usual_weight,
) noexcept nogil:
    """Tell whether any island of the potential's tree is drowned, small or joined to another.

    That tree is at hand. Its edges overstate the gaps, so it can only raise the suspicion.
    """
    cdef double least_weight = fit.options.min_cluster_fraction * curve.total
    cdef Py_ssize_t i
    spanning = list_tree_edges(ws, fit, curve)
    island = part_at_gaps(ws, &fit.points, &spanning, usual_weight)
    tallies = tally_islands(ws, curve, island, is_normal)
    if failed(ws):
        return False
    for i in range(curve.count):
        if island[i] == i and (is_drowned(&tallies[i]) or tallies[i].weight < least_weight):
            return True
    for i in range(layer_edges.count):
        if island[layer_edges.items[i].a] != island[layer_edges.items[i].b]:
            return True
    return False


cdef inline void raise_drowned_islands(
    Workspace* ws, const Ranking* curve, const int32_t* island, uint8_t* is_normal
) noexcept nogil:
    """Give each drowned island a knee of its own, and flag the points up to it as normal."""
    cdef Py_ssize_t n_listed = 0
    cdef Py_ssize_t i, place
    cdef int32_t point
    tallies = tally_islands(ws, curve, island, is_normal)
    listed = alloc_indices(ws, curve.count)  # island by island, each by rising potential
    stop = alloc_indices(ws, curve.count)  # of each island's part of that list, so far
    if failed(ws):
        return
    for i in range(curve.count):
        stop[i] = <int32_t>n_listed
        n_listed += tallies[i].count
    for place in range(curve.count):
        point = curve.order[place]
        listed[stop[island[point]]] = point
        stop[island[point]] += 1

    for i in range(curve.count):
        if is_drowned(&tallies[i]):
            members = listed + stop[i] - tallies[i].count
            own_curve = ranking_of(members, tallies[i].count, curve.value, curve.weight)
            for place in range(find_knee(&own_curve) + 1):
                is_normal[members[place]] = True


cdef inline void drop_crossings(Edges* edges, const int32_t* island) noexcept nogil:
    """Keep only the edges that stay on one island."""
    cdef Py_ssize_t n_kept = 0
    cdef Py_ssize_t i
    for i in range(edges.count):
        edges.items[n_kept] = edges.items[i]
        n_kept += island[edges.items[i].a] == island[edges.items[i].b]
    edges.count = n_kept


cdef inline const int32_t* keep_islands(
    Workspace* ws, const Fit* fit, const Ranking* curve, uint8_t* is_normal, Edges* layer_edges
) noexcept nogil:
    """Mend the flags and the layers' edges. Return each point's island, or NULL if all was well."""
    cdef double usual_weight = median_weight(ws, &fit.points)
    cdef bint is_needed
    mark = mark_scratch(ws)
    is_needed = may_lose_islands(ws, fit, curve, is_normal, layer_edges, usual_weight)
    release_scratch(ws, mark)
    if not is_needed:
        return NULL
    spanning = span_points(ws, &fit.points)
    island = part_at_gaps(ws, &fit.points, &spanning, usual_weight)
    raise_drowned_islands(ws, curve, island, is_normal)
    if failed(ws):
        return NULL
    drop_crossings(layer_edges, island)
    return island
