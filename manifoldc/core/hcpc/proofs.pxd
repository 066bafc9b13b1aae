# cython: cdivision=True, cpow=True, infer_types=True
"""The tests for a saddle, a valley and a channel, aimed at the merges of a minimum-linkage tree."""

from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.graph.edges cimport add_edge, alloc_edges
from manifoldc.core.hcpc.counts cimport cautious_evidence_needed, evidence_needed
from manifoldc.core.hcpc.gaps cimport Linkage, MergeShape, in_sample, starts_from_layers
from manifoldc.core.hcpc.saddles cimport (
    FIRST_CORE, FIRST_END, SECOND_CORE, SECOND_END, Saddle, find_first_saddle,
)
from manifoldc.core.hcpc.shores cimport FIRST_SIDE, NEITHER_SIDE, SECOND_SIDE, channel_evidence
from manifoldc.core.hcpc.valleys cimport find_valleys
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_flags, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.distances cimport MAX_TILE_POINTS, kernel_for, set_query
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport length_of
from manifoldc.core.space.points cimport Points, coordinates

cdef enum:
    # Each channel takes two searches, and one is proof enough. So only so many are tried.
    MAX_CHANNELS = 4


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
    Workspace* ws, const Linkage* linkage, const MergeShape* shapes, const int32_t* merges,
    Py_ssize_t count, double usual_weight,
) noexcept nogil:
    """Tell whether a valley lies between the cores of any of the last LANES listed merges.

    The whole sample fills the shells, since taking out the noise would dig valleys of its own.
    """
    cdef Py_ssize_t i
    sample = linkage.sample
    edges = alloc_edges(ws, LANES)
    query = alloc_doubles(ws, sample.space.dims * LANES)
    if failed(ws):
        return False
    for i in range(max(count - LANES, 0), count):
        edge = shapes[merges[i]].between_cores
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


cdef inline double channel_evidence_needed(const Linkage* linkage, double size) noexcept nogil:
    """The long edges of sub-clusters overstate the spacing, and so make the test a cautious one."""
    if starts_from_layers(linkage):
        return cautious_evidence_needed(linkage.points.count, size)
    return evidence_needed(linkage.points.count, size)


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
        if evidence > channel_evidence_needed(linkage, shape.size):
            return True
        n_tried += 1
        if n_tried == MAX_CHANNELS:
            break
    return False


cdef inline bint finds_gap(
    const MergeShape* shapes, const int32_t* merges, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        if shapes[merges[i]].is_gap:
            return True
    return False
