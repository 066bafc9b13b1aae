# cython: cdivision=True, cpow=True, infer_types=True
"""The nearest point that a rule allows: one with a lower tag, one with another tag, or any at all.

A tag is an integer that the caller gives each point, such as its place by potential or its group.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.runtime.memory cimport alloc, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges
from manifoldc.core.runtime.vector cimport WIDTH, if_less, load, minimum, splat, store
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport LANES, is_tree_leaf, node_count
from manifoldc.core.space.points cimport Points
from manifoldc.core.space.search cimport (
    Search, TagRange, alloc_query_memory, next_batch, open_search, queries_per_task, set_lane_query,
    start_search, unless_excluded,
)


cdef enum Rule:
    ANY_POINT
    LOWER_TAG
    OTHER_TAG


cdef struct NearestJob:
    const Points* points
    Rule rule
    const int32_t* tag  # of each point; unused with ANY_POINT
    const int32_t* rank  # of each point; among equally near points, the lowest wins
    const int32_t* by_rank  # the point of each rank
    const double* x  # the queries' coordinates; only with ANY_POINT may they not be the points'
    const int32_t* listed  # the rows of x to search for, close ones together; NULL for all

    # For each row of x:
    double* key  # before, the largest key that is wanted; after, that of the point found, if any
    int32_t* found  # the nearest point, or -1 for none

    # Set by `find_nearest`:
    TagRange* node_tags  # of each node; NULL with ANY_POINT
    double* query_memory


cdef inline NearestJob nearest_query(
    const Points* points, Rule rule, const int32_t* tag, double* key, int32_t* found
) noexcept nogil:
    """Return a job in which every point is a query. Change its fields to ask something else."""
    return NearestJob(
        points=points,
        rule=rule,
        tag=tag,
        rank=points.rank,
        by_rank=points.by_rank,
        x=points.x,
        listed=NULL,
        key=key,
        found=found,
        node_tags=NULL,
        query_memory=NULL,
    )


cdef inline void fill_node_tags(
    const Points* points, const int32_t* tag, TagRange* node_tags
) noexcept nogil:
    """Find the lowest and highest tag in each node, so that a search can skip whole nodes."""
    cdef Py_ssize_t index, point
    cdef int32_t low, high
    # In reverse, a node comes after both of its children.
    for index in reversed(range(node_count(points.count))):
        node = &points.nodes[index]
        if is_tree_leaf(node):
            low = tag[node.first]
            high = tag[node.first]
            for point in range(node.first, node.stop):
                low = min(low, tag[point])
                high = max(high, tag[point])
        else:
            low = min(node_tags[index + 1].low, node_tags[node.right].low)
            high = max(node_tags[index + 1].high, node_tags[node.right].high)
        node_tags[index] = TagRange(low=low, high=high)


cdef inline void set_nearest_query(
    const NearestJob* job, Search* search, Py_ssize_t lane, Py_ssize_t row
) noexcept nogil:
    """Give a lane a row of job.x, its bound, and the tags that the rule excludes for it."""
    set_lane_query(search, lane, job.x + row * job.points.space.dims)
    # The bound must be finite, because an excluded point is given an infinite key.
    search.bound[lane] = min(job.key[row], DBL_MAX)
    if job.rule != ANY_POINT:
        search.excluded_low[lane] = job.tag[row]
        search.excluded_high[lane] = job.tag[row] if job.rule == OTHER_TAG else INFINITY


cdef inline void keep_nearest(
    const NearestJob* job, Search* search, double* best_rank
) noexcept nogil:
    """Lower each lane's bound to its nearest allowed point in the batch, and note that rank."""
    cdef Py_ssize_t part, lane, i
    cdef Py_ssize_t batch_size = search.batch_size
    cdef int32_t point
    for part in range(LANES // WIDTH):
        lane = part * WIDTH
        best_key = load(search.bound + lane)
        winner = load(best_rank + lane)
        for i in range(batch_size):
            point = search.batch[i]
            key = load(search.keys + i * LANES + lane)
            rank = splat(job.rank[point])
            if job.rule != ANY_POINT:
                tags = TagRange(low=job.tag[point], high=job.tag[point])
                key = unless_excluded(search, lane, key, tags)
            # A nearer point wins, a farther one loses, and on a tie the lower rank wins.
            unless_nearer = if_less(best_key, key, winner, minimum(winner, rank))
            winner = if_less(key, best_key, rank, unless_nearer)
            best_key = minimum(best_key, key)
        store(search.bound + lane, best_key)
        store(best_rank + lane, winner)


cdef inline void search_listed(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Search for the listed rows in [first, stop), LANES at a time."""
    job = <NearestJob*>context
    cdef Search search
    cdef Py_ssize_t row[LANES]
    cdef double best_rank[LANES]  # as doubles, to go in vectors; infinite until a point is found
    cdef Py_ssize_t group, lane, at
    open_search(&search, job.points, job.node_tags, job.query_memory, worker)
    for group in range(ceil_div(stop - first, LANES)):
        for lane in range(LANES):
            at = min(first + group * LANES + lane, stop - 1)  # Spare lanes repeat the last row.
            row[lane] = job.listed[at] if job.listed != NULL else at
            set_nearest_query(job, &search, lane, row[lane])
            best_rank[lane] = INFINITY

        start_search(&search)
        while next_batch(&search):
            keep_nearest(job, &search, best_rank)

        for lane in range(LANES):
            job.key[row[lane]] = search.bound[lane]
            if best_rank[lane] < INFINITY:
                job.found[row[lane]] = job.by_rank[<Py_ssize_t>best_rank[lane]]
            else:
                job.found[row[lane]] = -1


cdef inline void find_nearest(Workspace* ws, NearestJob* job, Py_ssize_t count) noexcept nogil:
    """Fill job.key and job.found for the first `count` listed rows."""
    cdef bint uses_tags = job.rule != ANY_POINT and count > 0
    since = mark_scratch(ws)
    job.query_memory = alloc_query_memory(ws, job.points)
    if uses_tags:
        job.node_tags = <TagRange*>alloc(ws, node_count(job.points.count), sizeof(TagRange))
    if failed(ws):
        return
    if uses_tags:
        fill_node_tags(job.points, job.tag, job.node_tags)
    parallel_ranges(ws, search_listed, job, count, queries_per_task(job.points))
    release_scratch(ws, since)
