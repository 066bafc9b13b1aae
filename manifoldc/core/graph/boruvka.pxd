# cython: cdivision=True, cpow=True, infer_types=True
"""Minimum linkage by Borůvka's algorithm.

In each round, every group of points finds its shortest edge to another group, and all those
edges are added. The point at which that edge leaves a group is the group's *exit*.

Among points that have a search graph, the exits are approximate. A few scouts from each group walk
to another, and then the ends of the best edge move along the graph for as long as that shortens it.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.graph.edges cimport Edges, add_edge, sort_edges
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.sets cimport flatten_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport length_of
from manifoldc.core.space.nearest cimport OTHER_TAG, find_nearest, nearest_query, shorten_edge
from manifoldc.core.space.points cimport Points, has_search_graph

cdef enum:
    # In a group of at least this size that has no exit yet, about one point in this many searches
    # first. The exit that these scouts find puts a bound on all the other points' searches.
    SCOUT_EVERY = 256
    # With approximate exits, a group has this many scouts besides, so that a small one has some.
    WALKING_SCOUTS = 4
    # A task shortens the exits of this many groups.
    EXITS_PER_TASK = 8
    # Exact searches from up to this many points cost little beside the graph's own construction.
    FEW_EXACT_QUERIES = 256


cdef extern from *:
    """
    #define BORUVKA_ROUND_SHARE 0.25
    """
    # The number of rounds is not known beforehand, so each one reports this share of the progress
    # that is left.
    const double BORUVKA_ROUND_SHARE


# Every array has an entry for each point. A group has the number of its lowest point.
cdef struct Boruvka:
    const Points* points
    int32_t* group  # each point's group, as disjoint sets
    int32_t* group_size
    int32_t* group_exit  # each group's best exit so far, or -1
    int32_t* nearest  # each point's nearest in another group, or -1 if that is not known
    double* key  # to the nearest; while that is not known, a lower bound
    int32_t* queries  # the points to search from
    Py_ssize_t largest_group  # does not search, since the other groups will reach it


cdef inline bint is_better_exit(const Boruvka* state, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    """Tell whether the edge from a to its nearest comes before the edge from b to its nearest.

    The ranks of their ends break ties. All groups then order the edges alike, so that no round
    can close a cycle.
    """
    cdef int32_t low_a, high_a, low_b, high_b
    if state.key[a] != state.key[b]:
        return state.key[a] < state.key[b]
    rank = state.points.rank
    low_a = min(rank[a], rank[state.nearest[a]])
    low_b = min(rank[b], rank[state.nearest[b]])
    if low_a != low_b:
        return low_a < low_b
    high_a = max(rank[a], rank[state.nearest[a]])
    high_b = max(rank[b], rank[state.nearest[b]])
    return high_a < high_b


cdef inline void offer_exit(Boruvka* state, Py_ssize_t point) noexcept nogil:
    """Make a point its group's exit, if its nearest is known and it beats the exit so far."""
    cdef int32_t group = state.group[point]
    cdef int32_t best
    if state.nearest[point] < 0:
        return
    best = state.group_exit[group]
    if best < 0 or is_better_exit(state, point, best):
        state.group_exit[group] = <int32_t>point


cdef inline Py_ssize_t begin_round(Boruvka* state) noexcept nogil:
    """Bring the groups' sizes and exits up to date, and return the number of groups.

    A point keeps its nearest from an earlier round for as long as that is in another group.
    """
    cdef Py_ssize_t n_points = state.points.count
    cdef Py_ssize_t n_groups = 0
    cdef Py_ssize_t point
    cdef int32_t group
    flatten_sets(state.group, n_points)
    for point in range(n_points):
        state.group_size[point] = 0
        state.group_exit[point] = -1
    state.largest_group = 0
    for point in range(n_points):
        group = state.group[point]
        n_groups += group == point
        state.group_size[group] += 1
        if state.group_size[group] > state.group_size[state.largest_group]:
            state.largest_group = group
        if state.nearest[point] >= 0 and state.group[state.nearest[point]] == group:
            state.nearest[point] = -1
        offer_exit(state, point)
    return n_groups


cdef inline Py_ssize_t list_queries(Boruvka* state, bint only_scouts) noexcept nogil:
    """List the points that might still beat their group's exit, and return how many there are.

    The key of each becomes that of the exit, beyond which its search need not look.
    """
    cdef Py_ssize_t n_queries = 0
    cdef Py_ssize_t n_candidates = 0
    cdef Py_ssize_t point
    cdef int32_t group, best
    cdef double bound
    for point in range(state.points.count):
        group = state.group[point]
        best = state.group_exit[group]
        bound = state.key[best] if best >= 0 else INFINITY
        if state.nearest[point] >= 0 or group == state.largest_group or state.key[point] > bound:
            continue
        if only_scouts:
            n_candidates += 1
            if best >= 0 or state.group_size[group] < SCOUT_EVERY:
                continue
            if n_candidates % SCOUT_EVERY != 1:
                continue
        state.queries[n_queries] = <int32_t>point
        state.key[point] = bound
        n_queries += 1
    return n_queries


cdef inline void search_exits(
    Workspace* ws, Boruvka* state, Py_ssize_t n_queries, bint may_walk
) noexcept nogil:
    """Improve the groups' exits by a search from the points in state.queries."""
    cdef Py_ssize_t i
    job = nearest_query(state.points, OTHER_TAG, state.group, state.key, state.nearest)
    job.listed = state.queries
    job.may_walk = may_walk
    find_nearest(ws, &job, n_queries)
    if failed(ws):
        return
    for i in range(n_queries):
        offer_exit(state, state.queries[i])


cdef inline Py_ssize_t list_walking_scouts(Boruvka* state, int32_t* n_passed) noexcept nogil:
    """List the first few points of each group in the graph's shuffled order, and count them."""
    cdef Py_ssize_t n_queries = 0
    cdef Py_ssize_t i
    cdef int32_t point, group
    memset(n_passed, 0, state.points.count * sizeof(int32_t))
    for i in range(state.points.count):
        point = state.points.graph.shuffled[i]
        group = state.group[point]
        n_passed[group] += 1
        if n_passed[group] > WALKING_SCOUTS + state.group_size[group] // SCOUT_EVERY:
            continue
        if group != state.largest_group and state.nearest[point] < 0:
            state.queries[n_queries] = point
            state.key[point] = INFINITY
            n_queries += 1
    return n_queries


cdef inline void shorten_exits(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Shorten the exits of the groups that are listed in state.queries."""
    state = <Boruvka*>context
    cdef int32_t ends[2]
    cdef Py_ssize_t i
    cdef int32_t group
    cdef double key
    for i in range(first, stop):
        group = state.queries[i]
        ends[0] = state.group_exit[group]
        ends[1] = state.nearest[ends[0]]
        key = shorten_edge(state.points, state.group, ends)
        state.group_exit[group] = ends[0]
        state.nearest[ends[0]] = ends[1]
        state.key[ends[0]] = key


cdef inline void walk_to_exits(Workspace* ws, Boruvka* state) noexcept nogil:
    """Give every group but the largest a short exit, though perhaps not its shortest."""
    cdef Py_ssize_t n_groups = 0
    cdef Py_ssize_t group
    mark = mark_scratch(ws)
    n_passed = alloc_indices(ws, state.points.count)
    if failed(ws):
        return
    search_exits(ws, state, list_walking_scouts(state, n_passed), may_walk=True)
    release_scratch(ws, mark)
    for group in range(state.points.count):
        if state.group_exit[group] >= 0 and group != state.largest_group:
            state.queries[n_groups] = <int32_t>group
            n_groups += 1
    parallel_ranges(ws, shorten_exits, state, n_groups, EXITS_PER_TASK)


cdef inline void join_at_exits(Boruvka* state, Edges* edges) noexcept nogil:
    """Join each group to the one that its exit leads to, and add the edges that do so."""
    cdef Py_ssize_t group
    cdef int32_t point, other
    for group in range(state.points.count):
        point = state.group_exit[group]
        if point < 0 or group == state.largest_group:
            continue
        other = state.nearest[point]
        if unite(state.group, point, other):  # Two groups may have chosen the same edge.
            add_edge(edges, point, other, length_of(&state.points.space, state.key[point]))


cdef inline void link_groups(
    Workspace* ws, const Points* points, int32_t* sets, Edges* edges
) noexcept nogil:
    """Join all the disjoint sets into one, and add the edges that do so, shortest first."""
    cdef Py_ssize_t first_new_edge = edges.count
    cdef Py_ssize_t point
    cdef double share_left = 1
    cdef double share
    cdef Py_ssize_t n_outside
    cdef bint walks = False
    cdef Boruvka state
    mark = mark_scratch(ws)
    state.points = points
    state.group = sets
    state.group_size = alloc_indices(ws, points.count)
    state.group_exit = alloc_indices(ws, points.count)
    state.nearest = alloc_indices(ws, points.count)
    state.key = alloc_doubles(ws, points.count)
    state.queries = alloc_indices(ws, points.count)
    if failed(ws):
        return

    for point in range(points.count):
        state.nearest[point] = -1
        state.key[point] = 0
    while begin_round(&state) > 1:
        share = share_left * BORUVKA_ROUND_SHARE
        share_left -= share
        # Once a round has walked, the keys are no lower bounds, so the later ones walk too.
        n_outside = points.count - state.group_size[state.largest_group]
        walks |= has_search_graph(points) and n_outside > FEW_EXACT_QUERIES
        if walks:
            begin_step(ws, share)
            walk_to_exits(ws, &state)
        else:
            begin_step(ws, 0)
            search_exits(ws, &state, list_queries(&state, only_scouts=True), may_walk=False)
            begin_step(ws, share)
            search_exits(ws, &state, list_queries(&state, only_scouts=False), may_walk=False)
        if failed(ws):
            return
        join_at_exits(&state, edges)
    release_scratch(ws, mark)
    sort_edges(ws, edges, first_new_edge)
