# cython: cdivision=True, cpow=True, infer_types=True
"""Approximate neighbours: lists that improve in rounds, and build the search graph as they do.

In a round, every point walks the graph from the neighbours that it has so far. The first rounds
search ever larger samples of the points, and bring close points together in the order of the
queries. The later ones search all points, until a check against the exact search is passed.
docs/approximate.md gives the reasons.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from manifoldc.core.runtime.memory cimport (
    alloc, alloc_flags, alloc_indices, alloc_range, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport ceil_div
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.sort cimport SortItem, sort_items
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.exact_neighbors cimport HELD_PLACES, LeafLists, find_exact_neighbors
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport APPROXIMATE, EXACT_IF_FAST
from manifoldc.core.space.points cimport Points
from manifoldc.core.space.rounds cimport Draft, begin_draft_step, round_of_all, run_round
from manifoldc.core.space.search_graph cimport (
    LEAST_BEAM, adopt_points, exact_search_cost, link_neighbors, start_search_graph, walks_repay,
)

cdef enum:
    # Each sample is this many times as large as the one before. Chosen by timing.
    SAMPLE_GROWTH = 8
    # The first sample, which every point scans, has at most this many points. Chosen by timing.
    MAX_ENTRIES = 1024
    # The beam within a sample, where only the way down to the next is wanted. Chosen by timing.
    SAMPLE_BEAM = 4
    # The recall is measured on this many points, which tells it to about 0.01.
    CHECKED_POINTS = 192
    # The exact search is tried on this many leaves, to see what it would cost.
    PROBED_LEAVES = 4
    # Where approximate neighbours are asked for, the rounds may always score this many points for
    # each place of a leaf's beams. That is several times what they usually need.
    GRANTED_COST_PER_PLACE = 600
    # Up to this many lonely points are searched exactly, at about a tenth of the rounds' cost.
    FEW_LONELY_POINTS = 512
    # More get this many rounds of their own: one to meet, and one to follow what the others met.
    LONELY_ROUNDS = 2


cdef extern from *:
    """
    #define WANTED_RECALL 0.97
    #define STALLED_MISSES 0.5
    #define MOST_WORK_SHARE 0.75
    #define LONELY_KEY_RATIO 3.0
    """
    # This is 0.95, with a margin for the error of the check.
    const double WANTED_RECALL
    # A round that leaves more than this share of the misses is followed by one with a wider beam.
    const double STALLED_MISSES
    # The rounds are given up before they would take this share of the exact search's time.
    const double MOST_WORK_SHARE
    # A point is lonely if the key to its last neighbour is this many times that of a neighbour.
    const double LONELY_KEY_RATIO


cdef struct RecallCheck:
    Py_ssize_t k
    const int32_t* points  # CHECKED_POINTS of them
    int32_t* truth  # k exact neighbours for each


# The samples


cdef inline void sort_by_nearest(Workspace* ws, Draft* draft) noexcept nogil:
    """Order the points by where their nearest is in the order so far, and then their second."""
    cdef Py_ssize_t count = draft.points.count
    cdef Py_ssize_t i
    since = mark_scratch(ws)
    position = alloc_indices(ws, count)
    items = <SortItem*>alloc(ws, 2 * count, sizeof(SortItem))
    if failed(ws):
        return
    for i in range(count):
        position[draft.order[i]] = <int32_t>i
    for i in range(count):
        near = draft.near + i * draft.width
        items[i].key = <uint64_t>position[near[0]] * count + position[near[1]]
        items[i].index = <int32_t>i
    sort_items(ws, items, items + count, count)
    for i in range(count):
        draft.order[i] = items[i].index
    release_scratch(ws, since)


cdef inline void descend_samples(Workspace* ws, Draft* draft) noexcept nogil:
    """Search each sample but the last, which is all the points, and link the next one to it."""
    graph = draft.points.graph
    cdef Py_ssize_t count = draft.points.count
    cdef Py_ssize_t divisor = SAMPLE_GROWTH
    while count // divisor > MAX_ENTRIES:
        divisor *= SAMPLE_GROWTH
    start_search_graph(graph, count, count // divisor)
    while divisor > 1:
        job = round_of_all(draft, 0)
        run_round(ws, &job, SAMPLE_BEAM)
        sort_by_nearest(ws, draft)
        if failed(ws):
            return
        divisor //= SAMPLE_GROWTH
        adopt_points(graph, draft.near, draft.width, count // divisor)
        link_neighbors(
            ws, graph, draft.near, draft.width, graph.shuffled if divisor > 1 else draft.order
        )


# The checks


cdef inline void receive_reach(void* reach, const LeafLists* lists) noexcept nogil:
    (<Py_ssize_t*>reach)[lists.first // LANES] = lists.n_reached


cdef inline double probe_exact_reach(
    Workspace* ws, const Points* points, Py_ssize_t k
) noexcept nogil:
    """Return about how many points the exact search of a leaf reaches."""
    cdef int32_t listed[PROBED_LEAVES * LANES]
    cdef Py_ssize_t reach[PROBED_LEAVES]
    cdef Py_ssize_t probe, leaf, lane
    cdef double total = 0
    for probe in range(PROBED_LEAVES):
        leaf = points.count // LANES * (2 * probe + 1) // (2 * PROBED_LEAVES)
        reach[probe] = 0
        for lane in range(LANES):
            listed[probe * LANES + lane] = <int32_t>(leaf * LANES + lane)
    find_exact_neighbors(ws, points, listed, PROBED_LEAVES * LANES, k, receive_reach, reach)
    for probe in range(PROBED_LEAVES):
        total += reach[probe]
    return total / PROBED_LEAVES


cdef inline void receive_truth(void* context, const LeafLists* lists) noexcept nogil:
    check = <RecallCheck*>context
    cdef Py_ssize_t lane, place
    for lane in range(LANES):
        truth = check.truth + (lists.first + lane) * check.k
        for place in range(check.k):
            truth[place] = <int32_t>lists.point[place * LANES + lane]


cdef inline RecallCheck prepare_check(Workspace* ws, const Draft* draft) noexcept nogil:
    """Find the exact neighbours of the last points to join, which are in no smaller sample."""
    cdef RecallCheck check
    points = draft.points
    check.k = draft.k
    check.points = points.graph.shuffled + points.count - CHECKED_POINTS
    check.truth = alloc_indices(ws, CHECKED_POINTS * draft.k)
    begin_step(ws, 0)
    find_exact_neighbors(ws, points, check.points, CHECKED_POINTS, draft.k, receive_truth, &check)
    return check


cdef inline double missed_share(const Draft* draft, const RecallCheck* check) noexcept nogil:
    """Return the share of the checked points' exact neighbours that are not in their lists."""
    cdef Py_ssize_t n_missed = 0
    cdef Py_ssize_t i, j, place, point
    cdef bint is_found
    for i in range(CHECKED_POINTS):
        point = check.points[i]
        if draft.needs_exact[point]:
            continue
        for j in range(draft.k):
            is_found = False
            for place in range(draft.width):
                is_found |= draft.near[point * draft.width + place] == check.truth[i * draft.k + j]
            n_missed += not is_found
    return <double>n_missed / (CHECKED_POINTS * draft.k)


cdef inline bint is_lonely(const Draft* draft, Py_ssize_t point) noexcept nogil:
    """Any neighbour may show it. The last alone would not, if that lies far out too."""
    cdef Py_ssize_t place
    cdef float least = draft.last_key[point]
    for place in range(draft.k + 1):
        least = min(least, draft.last_key[draft.near[point * draft.width + place]])
    return draft.last_key[point] > LONELY_KEY_RATIO * least


cdef inline void revisit_lonely_points(Workspace* ws, Draft* draft) noexcept nogil:
    """Search again from the points whose lists lead far away.

    They may belong to a small far group, which few links lead to and the check would not notice.
    """
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t i, _
    lonely = alloc_indices(ws, draft.points.count)
    if failed(ws):
        return
    for i in range(draft.points.count):
        lonely[count] = draft.order[i]
        count += is_lonely(draft, draft.order[i])
    if count <= FEW_LONELY_POINTS:
        for i in range(count):
            draft.needs_exact[lonely[i]] = True
        return
    job = round_of_all(draft, FEW_LONELY_POINTS)
    job.queries = lonely
    job.n_queries = count
    for _ in range(LONELY_ROUNDS):
        run_round(ws, &job, draft.width)
        link_neighbors(ws, draft.points.graph, draft.near, draft.width, draft.order)


# The whole


cdef inline bint refine_draft(
    Workspace* ws, Draft* draft, Py_ssize_t width, double most_scored
) noexcept nogil:
    """Run rounds among all points until the check is passed. Return false if that is too slow."""
    cdef double missed_before = 1
    cdef double missed
    cdef int64_t next_cost
    check = prepare_check(ws, draft)
    while True:
        job = round_of_all(draft, width)  # Such a window alone can fill a beam.
        next_cost = run_round(ws, &job, width)
        if failed(ws):
            return False
        link_neighbors(ws, draft.points.graph, draft.near, width, draft.order)
        missed = missed_share(draft, &check)
        if missed <= 1 - WANTED_RECALL:
            revisit_lonely_points(ws, draft)
            return not failed(ws)
        if missed > STALLED_MISSES * missed_before:
            width *= 2
            next_cost *= 2
        if draft.n_scored + next_cost > most_scored or width > draft.points.count // SAMPLE_GROWTH:
            return False
        missed_before = missed


cdef inline bint draft_neighbors(
    Workspace* ws, Draft* draft, const Points* points, Py_ssize_t k
) noexcept nogil:
    """Draft k neighbours for each point. Return false if the exact search is to be used instead."""
    # A beam also holds the point itself.
    cdef Py_ssize_t width = max(ceil_div(k + 1, HELD_PLACES) * HELD_PLACES, <Py_ssize_t>LEAST_BEAM)
    cdef double reach = points.count
    cdef double budget  # in points scored for each leaf
    cdef bint is_worthwhile = True
    if failed(ws) or points.graph == NULL or width > points.count // SAMPLE_GROWTH:
        return False
    memset(draft, 0, sizeof(Draft))
    draft.points = points
    draft.k = k
    draft.progress_left = ws.step_share
    ws.step_share = 0  # The caller's step is divided into smaller ones.
    points.graph.is_ready = False
    if points.space.accuracy == EXACT_IF_FAST:
        reach = probe_exact_reach(ws, points, k)
        is_worthwhile = walks_repay(reach, points.space.dims, width)
    if is_worthwhile:
        draft.order = alloc_range(ws, points.count)
        draft.last_key = <float*>alloc(ws, points.count, sizeof(float))
        draft.needs_exact = alloc_flags(ws, points.count)
        if failed(ws):
            return False
        descend_samples(ws, draft)
        budget = MOST_WORK_SHARE * exact_search_cost(reach, points.space.dims, width)
        if points.space.accuracy == APPROXIMATE:
            budget = max(budget, GRANTED_COST_PER_PLACE * <double>width)
        points.graph.is_ready = refine_draft(ws, draft, width, budget * points.count / LANES)
        points.graph.beam = draft.width
    begin_draft_step(ws, draft, 1)
    return points.graph.is_ready
