# cython: cdivision=True, cpow=True, infer_types=True
"""One round of the approximate search: points walk the graph from their neighbours so far."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from manifoldc.core.runtime.memory cimport alloc_indices, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges, worker_count
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.points cimport Points
from manifoldc.core.space.screen cimport copy_point_to_query
from manifoldc.core.space.walk cimport (
    GraphWalk, alloc_walks, beam_point, finish_walk, is_blurred, queue_points, score_queue,
    start_walk, sweep_beams,
)

cdef enum:
    # A task walks for this many groups of queries, which share much of what they read.
    GROUPS_PER_WALK_TASK = 8


cdef extern from *:
    """
    #define ROUND_PROGRESS_SHARE 0.25
    """
    # The number of rounds is not known beforehand, so each reports this share of what is left.
    const double ROUND_PROGRESS_SHARE


cdef struct Draft:  # lists of neighbours that the rounds improve
    const Points* points
    Py_ssize_t k
    int32_t* order  # all points, close ones together
    int32_t* near  # points by width, nearest first; a point that has joined is in its own list
    Py_ssize_t width
    float* last_key  # from each point to its kth neighbour, between their copies
    uint8_t* needs_exact  # whether a point's list is to be replaced by the exact search's
    double progress_left  # of the caller's step
    int64_t n_scored  # in all rounds


cdef struct RoundJob:
    Draft* draft
    const int32_t* queries  # close ones together
    Py_ssize_t n_queries
    Py_ssize_t window  # a group also scores this many queries on each side of it
    const int32_t* seeds  # the lists of the round before, which may be the draft's own
    Py_ssize_t n_seeds  # in each of those; 0 in the first round
    GraphWalk* walks


cdef inline void begin_draft_step(Workspace* ws, Draft* draft, double share) noexcept nogil:
    begin_step(ws, share * draft.progress_left)
    draft.progress_left -= share * draft.progress_left


cdef inline void walk_group(const RoundJob* job, GraphWalk* walk, Py_ssize_t first) noexcept nogil:
    """Improve the lists of the LANES queries from `first` on."""
    draft = job.draft
    points = draft.points
    cdef Py_ssize_t n_lanes = min(<Py_ssize_t>LANES, job.n_queries - first)
    cdef Py_ssize_t last_place = min(draft.k, draft.width - 1)
    cdef Py_ssize_t window_first = max(first - job.window, 0)
    cdef Py_ssize_t window_stop = min(first + LANES + job.window, job.n_queries)
    cdef Py_ssize_t lane, place, point
    start_walk(walk)
    for lane in range(LANES):
        point = job.queries[first + min(lane, n_lanes - 1)]
        copy_point_to_query(&points.screen, &walk.search.quantized, lane, point)
    for lane in range(n_lanes):
        queue_points(walk, job.seeds + job.queries[first + lane] * job.n_seeds, job.n_seeds)
    if job.n_seeds == 0:
        queue_points(walk, points.graph.shuffled, points.graph.n_entries)
    score_queue(walk)
    sweep_beams(walk)
    if job.window > 0:
        queue_points(walk, job.queries + window_first, window_stop - window_first)
    finish_walk(walk)

    for lane in range(n_lanes):
        point = job.queries[first + lane]
        for place in range(draft.width):
            draft.near[point * draft.width + place] = beam_point(walk, lane, place)
        draft.last_key[point] = <float>walk.beams.length[last_place * LANES + lane]
        draft.needs_exact[point] = is_blurred(walk, lane, last_place)


cdef inline void walk_groups(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <RoundJob*>context
    cdef Py_ssize_t group
    for group in range(first, stop):
        walk_group(job, &job.walks[worker], group * LANES)


cdef inline RoundJob round_of_all(Draft* draft, Py_ssize_t window) noexcept nogil:
    """Return a job in which every point is a query."""
    return RoundJob(
        draft=draft,
        queries=draft.order,
        n_queries=draft.points.count,
        window=window,
        seeds=draft.near,
        n_seeds=draft.width,
        walks=NULL,
    )


cdef inline int64_t run_round(Workspace* ws, RoundJob* job, Py_ssize_t width) noexcept nogil:
    """Give the queries the lists of a walk with this beam. Return how many points were scored.

    The width may differ from the draft's only if all points are queries.
    """
    draft = job.draft
    cdef int64_t n_scored = 0
    cdef int worker
    if width != draft.width:
        draft.near = alloc_indices(ws, draft.points.count * width)
        draft.width = width
    since = mark_scratch(ws)
    job.walks = alloc_walks(ws, draft.points, width)
    begin_draft_step(ws, draft, ROUND_PROGRESS_SHARE)
    parallel_ranges(ws, walk_groups, job, ceil_div(job.n_queries, LANES), GROUPS_PER_WALK_TASK)
    if failed(ws):
        return 0
    for worker in range(worker_count(ws)):
        n_scored += job.walks[worker].n_scored
    release_scratch(ws, since)
    draft.n_scored += n_scored
    return n_scored
