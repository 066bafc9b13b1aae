# cython: cdivision=True, cpow=True, infer_types=True
"""The nearest point that a rule allows: of lower rank, in another group, or any at all."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.runtime.memory cimport alloc, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges
from manifoldc.core.runtime.vector cimport WIDTH, Vector, if_less, load, minimum, splat, store
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport LANES, node_count
from manifoldc.core.space.points cimport Points
from manifoldc.core.space.search cimport (
    Search, TagRange, next_batch, open_search, queries_per_task, search_memory, set_lane_query,
    start_search, unless_excluded,
)


cdef enum Rule:
    ANY_POINT
    LOWER_TAG
    OTHER_TAG


cdef struct NearestJob:
    const Points* points
    Rule rule
    const int32_t* tag  # for each point
    const int32_t* rank  # of equally near points, the lowest wins
    const int32_t* by_rank
    const double* x  # the queries' coordinates: the points' own, unless the rule is ANY_POINT
    const int32_t* listed  # the rows of x to search for, close ones together; NULL for all
    # For each row of x. A key holds the largest that is wanted, until a point is found.
    double* key
    int32_t* found  # -1 for none
    TagRange* spans
    double* memory


cdef inline NearestJob nearest_query(
    const Points* points, Rule rule, const int32_t* tag, double* key, int32_t* found
) noexcept nogil:
    return NearestJob(
        points, rule, tag, points.rank, points.by_rank, points.x, NULL, key, found, NULL, NULL
    )


cdef inline void fill_spans(const Points* points, const int32_t* tag, TagRange* spans) noexcept nogil:
    cdef TagRange span
    for index in reversed(range(node_count(points.count))):
        node = &points.nodes[index]
        if node.right:
            span.low = min(spans[index + 1].low, spans[node.right].low)
            span.high = max(spans[index + 1].high, spans[node.right].high)
        else:
            span = TagRange(tag[node.first], tag[node.first])
            for i in range(node.first, node.stop):
                span = TagRange(min(span.low, tag[i]), max(span.high, tag[i]))
        spans[index] = span


cdef inline void keep_nearest(
    const NearestJob* job, Search* search, Py_ssize_t size, double* best_rank
) noexcept nogil:
    cdef Vector best, winner, key, rank
    for part in range(LANES // WIDTH):
        lane = part * WIDTH
        best, winner = load(search.bound + lane), load(best_rank + lane)
        for i in range(size):
            point = search.batch[i]
            key, rank = load(search.keys + i * LANES + lane), splat(job.rank[point])
            if job.rule != ANY_POINT:
                key = unless_excluded(search, lane, key, TagRange(job.tag[point], job.tag[point]))
            winner = if_less(key, best, rank, if_less(best, key, winner, minimum(winner, rank)))
            best = minimum(best, key)
        store(search.bound + lane, best)
        store(best_rank + lane, winner)


cdef inline void search_listed(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef Search search
    cdef double best_rank[LANES]
    cdef Py_ssize_t row[LANES]
    job = <NearestJob*>context
    open_search(&search, job.points, job.spans, job.memory, worker)
    for group in range(ceil_div(stop - first, LANES)):
        for lane in range(LANES):
            at = min(first + group * LANES + lane, stop - 1)
            row[lane] = job.listed[at] if job.listed != NULL else at
            set_lane_query(&search, lane, job.x + row[lane] * job.points.space.dims)
            search.bound[lane], best_rank[lane] = min(job.key[row[lane]], DBL_MAX), INFINITY
            if job.rule != ANY_POINT:
                search.low[lane] = job.tag[row[lane]]
                search.high[lane] = search.low[lane] if job.rule == OTHER_TAG else INFINITY
        start_search(&search)
        while size := next_batch(&search):
            keep_nearest(job, &search, size, best_rank)
        for lane in range(LANES):
            job.key[row[lane]], job.found[row[lane]] = search.bound[lane], -1
            if best_rank[lane] < INFINITY:
                job.found[row[lane]] = job.by_rank[<Py_ssize_t>best_rank[lane]]


cdef inline void find_nearest(Workspace* ws, NearestJob* job, Py_ssize_t count) noexcept nogil:
    """Search for the first `count` listed rows."""
    since = mark_scratch(ws)
    job.memory = search_memory(ws, job.points)
    if job.rule != ANY_POINT and count > 0:
        job.spans = <TagRange*>alloc(ws, node_count(job.points.count), sizeof(TagRange))
        if not failed(ws):
            fill_spans(job.points, job.tag, job.spans)
    parallel_ranges(ws, search_listed, job, count, queries_per_task(job.points))
    release_scratch(ws, since)
