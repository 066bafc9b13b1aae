# cython: cdivision=True, cpow=True, infer_types=True
"""Minimum linkage: Borůvka's rounds, in which every group finds its shortest way out."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.graph.edges cimport Edges, add_edge, sort_edges
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.sets cimport flatten_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport length_of
from manifoldc.core.space.nearest cimport OTHER_TAG, find_nearest, nearest_query
from manifoldc.core.space.points cimport Points

cdef enum:
    # One point in this many of a large group scouts ahead, to bound the others' searches.
    SCOUT_EVERY = 256


cdef struct Rounds:
    const Points* points
    int32_t* group
    int32_t* size  # of each group
    int32_t* exit  # each group's point that is nearest to another group, or -1
    int32_t* nearest  # each point's nearest in another group, or -1 if it is not known
    double* key  # to that point; if it is not known, no nearer than this
    int32_t* listed
    Py_ssize_t largest  # the group that sits the round out: the others will reach it


cdef inline bint is_shorter(const Rounds* rounds, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    """Compare two points' ways out. Ranks break ties, so that no round can close a cycle."""
    if rounds.key[i] != rounds.key[j]:
        return rounds.key[i] < rounds.key[j]
    rank = rounds.points.rank
    a, b, c, d = rank[i], rank[rounds.nearest[i]], rank[j], rank[rounds.nearest[j]]
    return min(a, b) < min(c, d) or (min(a, b) == min(c, d) and max(a, b) < max(c, d))


cdef inline void offer_exit(Rounds* rounds, Py_ssize_t point) noexcept nogil:
    best = &rounds.exit[rounds.group[point]]
    if rounds.nearest[point] >= 0 and (best[0] < 0 or is_shorter(rounds, point, best[0])):
        best[0] = <int32_t>point


cdef inline Py_ssize_t begin_round(Rounds* rounds) noexcept nogil:
    """Keep the ways out that still lead out, and return the number of groups."""
    cdef Py_ssize_t n_groups = 0, count = rounds.points.count
    group = rounds.group
    flatten_sets(group, count)
    for i in range(count):
        rounds.size[i], rounds.exit[i] = 0, -1
    rounds.largest = 0
    for i in range(count):
        n_groups += group[i] == i
        rounds.size[group[i]] += 1
        if rounds.size[group[i]] > rounds.size[rounds.largest]:
            rounds.largest = group[i]
        if rounds.nearest[i] >= 0 and group[rounds.nearest[i]] == group[i]:
            rounds.nearest[i] = -1
        offer_exit(rounds, i)
    return n_groups


cdef inline void search_exits(Workspace* ws, Rounds* rounds, bint scouting) noexcept nogil:
    """Search from the points that might still beat their group's best way out."""
    cdef Py_ssize_t count = 0, passed = 0
    for i in range(rounds.points.count):
        group = rounds.group[i]
        best = rounds.exit[group]
        limit = rounds.key[best] if best >= 0 else INFINITY
        if rounds.nearest[i] >= 0 or group == rounds.largest or rounds.key[i] > limit:
            continue
        if scouting:
            passed += 1
            if best >= 0 or rounds.size[group] < SCOUT_EVERY or passed % SCOUT_EVERY != 1:
                continue
        rounds.listed[count], rounds.key[i] = <int32_t>i, limit
        count += 1
    query = nearest_query(rounds.points, OTHER_TAG, rounds.group, rounds.key, rounds.nearest)
    query.listed = rounds.listed
    find_nearest(ws, &query, count)
    for i in range(0 if failed(ws) else count):
        offer_exit(rounds, rounds.listed[i])


cdef inline void link_groups(
    Workspace* ws, const Points* points, int32_t* sets, Edges* edges
) noexcept nogil:
    """Join all the disjoint sets into one, and add the edges that do so, shortest first."""
    cdef double share = 1
    since, first, count = mark_scratch(ws), edges.count, points.count
    cdef Rounds rounds = Rounds(
        points, sets, alloc_indices(ws, count), alloc_indices(ws, count), alloc_indices(ws, count),
        alloc_doubles(ws, count), alloc_indices(ws, count), 0,
    )
    if failed(ws):
        return
    for i in range(count):
        rounds.nearest[i], rounds.key[i] = -1, 0
    while not failed(ws) and begin_round(&rounds) > 1:
        begin_step(ws, 0)
        search_exits(ws, &rounds, True)
        begin_step(ws, share / 4)  # the number of rounds is not known
        share -= share / 4
        search_exits(ws, &rounds, False)
        for group in range(0 if failed(ws) else count):
            point = rounds.exit[group]
            if point >= 0 and group != rounds.largest and unite(sets, point, rounds.nearest[point]):
                length = length_of(&points.space, rounds.key[point])
                add_edge(edges, point, rounds.nearest[point], length)
    release_scratch(ws, since)
    sort_edges(ws, edges, first)
