# cython: cdivision=True, cpow=True, infer_types=True
"""The nearest point that a rule allows: one with a lower tag, one with another tag, or any at all.

A tag is an integer that the caller gives each point, such as its place by potential or its group.

If a job allows it and the points have a search graph, each query walks that by itself. What it
finds is then nearly always the nearest, and does not depend on the other queries.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.runtime.memory cimport alloc, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.vector cimport WIDTH, if_less, load, minimum, splat, store
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.batches cimport next_batch
from manifoldc.core.space.kdtree cimport LANES, is_tree_leaf, node_count
from manifoldc.core.space.points cimport Points, has_search_graph, view_point
from manifoldc.core.space.search cimport (
    Search, TagRange, alloc_query_memory, open_search, queries_per_task, set_lane_view,
    start_search, unless_excluded,
)
from manifoldc.core.space.search_graph cimport MAX_LINKS
from manifoldc.core.space.stored_rows cimport RowView, view_doubles, view_value
from manifoldc.core.space.walk cimport (
    GraphWalk, alloc_walks, beam_point, choose_lanes, finish_walk, is_blurred, key_between,
    queue_links, queue_points, score_queue, start_walk,
)

cdef enum:
    # The beam of a walk that leaves its own tag. It need only come near: see `shorten_edge`.
    OTHER_TAG_BEAM = 8
    # This many points of a beam are measured, in case the copies have put them out of order.
    MEASURED_PLACES = 2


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
    const double* x  # the queries' coordinates, only with ANY_POINT; NULL for the points' own
    const int32_t* listed  # the rows of x to search for, close ones together; NULL for all
    bint may_walk  # whether an approximate answer will do
    bint knows_equals  # whether a walk also starts from the point that equals its query

    # For each row of x:
    double* key  # before, the largest key that is wanted; after, that of the point found, if any
    int32_t* found  # the nearest point, or -1 for none

    # Set by `find_nearest`:
    TagRange* node_tags  # of each node; NULL with ANY_POINT
    double* query_memory
    GraphWalk* walks  # NULL for the exact search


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
        x=NULL,
        listed=NULL,
        may_walk=False,
        knows_equals=True,
        key=key,
        found=found,
        node_tags=NULL,
        query_memory=NULL,
        walks=NULL,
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


cdef inline RowView view_query(const NearestJob* job, Py_ssize_t row) noexcept nogil:
    if job.x == NULL:
        return view_point(job.points, row)
    return view_doubles(job.x + row * job.points.space.dims)


cdef inline void set_nearest_query(
    const NearestJob* job, Search* search, Py_ssize_t lane, Py_ssize_t row
) noexcept nogil:
    """Give a lane a row of job.x, its bound, and the tags that the rule excludes for it."""
    set_lane_view(search, lane, view_query(job, row))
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


cdef inline int32_t find_equal_point(const Points* points, RowView row) noexcept nogil:
    """Return the point that has a row's coordinates, or -1, by bisecting the ranks."""
    cdef Py_ssize_t low = 0
    cdef Py_ssize_t high = points.count
    cdef Py_ssize_t middle, axis
    while low < high:
        middle = (low + high) // 2
        other = view_point(points, points.by_rank[middle])
        axis = 0
        while axis < points.space.dims and view_value(row, axis) == view_value(other, axis):
            axis += 1
        if axis == points.space.dims:
            return points.by_rank[middle]
        if view_value(row, axis) < view_value(other, axis):
            high = middle
        else:
            low = middle + 1
    return -1


cdef inline bint walk_lane(
    const NearestJob* job, GraphWalk* walk, Py_ssize_t lane, Py_ssize_t row
) noexcept nogil:
    """Finish one lane's walk, and fill in its row's result. Tell whether that can be trusted."""
    points = job.points
    query = view_query(job, row)
    cdef int32_t point = find_equal_point(points, query) if job.knows_equals else -1
    cdef Py_ssize_t place
    cdef double key
    choose_lanes(walk, lane, lane + 1)
    if point >= 0:
        queue_points(walk, &point, 1)
        queue_links(walk, point)
    finish_walk(walk)
    job.found[row] = -1
    for place in range(MEASURED_PLACES):
        point = beam_point(walk, lane, place)
        if point < 0:
            return False
        key = key_between(query, view_point(points, point), points.space.dims)
        if key < job.key[row]:
            job.key[row] = key
            job.found[row] = point
    return not is_blurred(walk, lane, MEASURED_PLACES - 1)


cdef inline Py_ssize_t walk_rows(
    const NearestJob* job, GraphWalk* walk, Py_ssize_t* row, Py_ssize_t count
) noexcept nogil:
    """GraphWalk for up to LANES rows. Keep those that need the exact search, and count them."""
    cdef Py_ssize_t n_left = 0
    cdef Py_ssize_t lane
    cdef double key
    graph = job.points.graph
    for lane in range(LANES):
        set_nearest_query(job, &walk.search, lane, row[min(lane, count - 1)])
    walk.tag = job.tag if job.rule != ANY_POINT else NULL
    start_walk(walk)
    queue_points(walk, graph.shuffled, graph.n_scanned)
    score_queue(walk)
    for lane in range(count):
        key = job.key[row[lane]]
        if not walk_lane(job, walk, lane, row[lane]):
            job.key[row[lane]] = key
            row[n_left] = row[lane]
            n_left += 1
    return n_left


cdef inline void search_rows(
    const NearestJob* job, Search* search, const Py_ssize_t* row, Py_ssize_t count
) noexcept nogil:
    """Search exactly for up to LANES rows."""
    cdef double best_rank[LANES]  # as doubles, to go in vectors; infinite until a point is found
    cdef Py_ssize_t lane
    for lane in range(LANES):
        set_nearest_query(job, search, lane, row[min(lane, count - 1)])  # Spare lanes repeat a row.
        best_rank[lane] = INFINITY

    start_search(search)
    while next_batch(search):
        keep_nearest(job, search, best_rank)

    for lane in range(count):
        job.key[row[lane]] = search.bound[lane]
        if best_rank[lane] < INFINITY:
            job.found[row[lane]] = job.by_rank[<Py_ssize_t>best_rank[lane]]
        else:
            job.found[row[lane]] = -1


cdef inline void search_listed(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Search for the listed rows in [first, stop), LANES at a time."""
    job = <NearestJob*>context
    cdef Search search
    cdef Py_ssize_t row[LANES]
    cdef Py_ssize_t count, lane
    open_search(&search, job.points, job.node_tags, job.query_memory, worker)
    while first < stop:
        count = min(<Py_ssize_t>LANES, stop - first)
        for lane in range(count):
            row[lane] = job.listed[first + lane] if job.listed != NULL else first + lane
        first += count
        if job.walks != NULL:
            count = walk_rows(job, &job.walks[worker], row, count)
        if count > 0:
            search_rows(job, &search, row, count)


cdef inline void find_nearest(Workspace* ws, NearestJob* job, Py_ssize_t count) noexcept nogil:
    """Fill job.key and job.found for the first `count` listed rows."""
    cdef Py_ssize_t width
    cdef bint uses_tags = job.rule != ANY_POINT and count > 0
    since = mark_scratch(ws)
    job.query_memory = alloc_query_memory(ws, job.points)
    job.walks = NULL
    if job.may_walk and has_search_graph(job.points):
        width = job.points.graph.beam if job.rule == ANY_POINT else OTHER_TAG_BEAM
        job.walks = alloc_walks(ws, job.points, width)
    if uses_tags:
        job.node_tags = <TagRange*>alloc(ws, node_count(job.points.count), sizeof(TagRange))
    if failed(ws):
        return
    if uses_tags:
        fill_node_tags(job.points, job.tag, job.node_tags)
    parallel_ranges(ws, search_listed, job, count, queries_per_task(job.points))
    release_scratch(ws, since)


cdef inline double shorten_edge(
    const Points* points, const int32_t* tag, int32_t* ends
) noexcept nogil:
    """Move an edge's two ends along the search graph while that shortens it, and return its key.

    Each end keeps to points of its own tag.
    """
    graph = points.graph
    cdef Py_ssize_t dims = points.space.dims
    cdef Py_ssize_t side = 0
    cdef Py_ssize_t n_still = 0  # how many turns in a row have moved nothing
    cdef Py_ssize_t start, i
    cdef int32_t point
    cdef double key
    cdef double least = INFINITY
    while n_still < 2:
        start = ends[side]
        target = view_point(points, ends[1 - side])
        least = key_between(view_point(points, start), target, dims)
        for i in range(graph.n_links[start]):
            point = graph.links[start * MAX_LINKS + i]
            if tag[point] != tag[start]:
                continue
            key = key_between(view_point(points, point), target, dims)
            if key < least:
                least = key
                ends[side] = point
        n_still = n_still + 1 if ends[side] == start else 0
        side = 1 - side
    return least
