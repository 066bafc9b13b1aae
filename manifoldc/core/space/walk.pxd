# cython: cdivision=True, cpow=True, infer_types=True
"""The approximate search: LANES queries walk the search graph together.

Each lane keeps a sorted list of its nearest so far, called its *beam*. A *sweep* follows the links
of every point in the beams, and a walk ends when a sweep has none left to follow. A point that any
lane reaches is scored for all, which costs no more than for one.

Only the screen's copies are read. A key here is half of the squared distance between two copies.
"""

from libc.float cimport DBL_MAX, DBL_MIN
from libc.math cimport INFINITY
from libc.stdint cimport UINT16_MAX, int32_t, int64_t, uint16_t
from libc.string cimport memset

from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_indices, alloc_zeros
from manifoldc.core.runtime.parallel cimport ceil_div, worker_count
from manifoldc.core.runtime.platform cimport lowest_bit
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, load, multiply, splat, store, subtract,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.exact_neighbors cimport LeafLists, admit_batch
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.points cimport Points
from manifoldc.core.space.screen cimport PARTIAL_SUMS, SCREEN_CLAMP, SCREEN_MAX_HALF_SQUARE
from manifoldc.core.space.search cimport (
    Search, TagRange, alloc_query_memory, open_search, unless_excluded,
)
from manifoldc.core.space.search_graph cimport MAX_LINKS, prefetch_links
from manifoldc.core.space.stored_rows cimport RowView, view_value, view_vector

cdef enum:
    # Up to this many points wait to be scored. The kernel prefetches along the queue.
    WALK_QUEUE_SIZE = 1024
    # Links are prefetched this many points ahead, which covers the wait for memory.
    LINKS_AHEAD = 6


cdef extern from *:
    """
    #define BLURRED_KEY_SHARE (1.0 / 4096)
    """
    # Float32 loses about a millionth of a copy's squared norm. A key below this share of that norm
    # is therefore too coarse to tell which points are nearest.
    const double BLURRED_KEY_SHARE


cdef struct GraphWalk:  # Each worker has one.
    Search search  # for its queries, its bounds and its batch
    LeafLists beams
    Py_ssize_t width  # of a beam: a multiple of HELD_PLACES
    # The lanes in [first_lane, stop_lane) walk, and the beams of the others stay as they are.
    Py_ssize_t first_lane
    Py_ssize_t stop_lane
    const int32_t* tag  # of each point, or NULL; see `Search.excluded_low`
    # A point's stamp is `stamp` once it is queued, and one more once its links are followed.
    uint16_t* stamps
    uint16_t stamp
    int32_t* followed  # the points whose links a sweep follows; room for all the beams
    int64_t n_scored  # in all of this worker's walks
    Py_ssize_t n_queued
    int32_t queue[WALK_QUEUE_SIZE + 2 * LANES]  # with room for padding


cdef inline GraphWalk* alloc_walks(
    Workspace* ws, const Points* points, Py_ssize_t width
) noexcept nogil:
    """Return a walk for each worker, with beams of this width."""
    cdef Py_ssize_t n_workers = worker_count(ws)
    cdef int worker
    walks = <GraphWalk*>alloc_zeros(ws, n_workers, sizeof(GraphWalk))
    stamps = <uint16_t*>alloc_zeros(ws, n_workers * points.count, sizeof(uint16_t))
    beams = alloc_doubles(ws, n_workers * 2 * width * LANES)
    followed = alloc_indices(ws, n_workers * width * LANES)
    query_memory = alloc_query_memory(ws, points)
    if failed(ws):
        return NULL
    for worker in range(n_workers):
        walk = &walks[worker]
        open_search(&walk.search, points, NULL, query_memory, worker)
        walk.beams.length = beams + worker * 2 * width * LANES
        walk.beams.point = walk.beams.length + width * LANES
        walk.width = width
        walk.followed = followed + worker * width * LANES
        walk.stamps = stamps + worker * points.count
    return walks


cdef inline int32_t beam_point(
    const GraphWalk* walk, Py_ssize_t lane, Py_ssize_t place
) noexcept nogil:
    """Return a point of a lane's beam, or -1 if that place is still empty."""
    return <int32_t>walk.beams.point[place * LANES + lane]


cdef inline bint is_blurred(
    const GraphWalk* walk, Py_ssize_t lane, Py_ssize_t place
) noexcept nogil:
    """Tell whether the copies cannot order a beam up to this place.

    That is so if its points are too near, and if the query is so far out that it may be clamped.
    """
    cdef double half_square = walk.search.quantized.half_square[lane]
    if 4 * half_square > SCREEN_CLAMP * SCREEN_CLAMP:
        return True
    return walk.beams.length[place * LANES + lane] < BLURRED_KEY_SHARE * half_square


cdef inline void choose_lanes(GraphWalk* walk, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    """Let these lanes walk on, as if they had reached only the points in their beams."""
    cdef Py_ssize_t lane, place
    if walk.stamp >= UINT16_MAX - 2:
        memset(walk.stamps, 0, walk.search.points.count * sizeof(uint16_t))
        walk.stamp = 0
    walk.stamp += 2
    walk.first_lane = first
    walk.stop_lane = stop
    for lane in range(first, stop):
        for place in range(walk.width):
            if beam_point(walk, lane, place) >= 0:
                walk.stamps[beam_point(walk, lane, place)] = walk.stamp


cdef inline void start_walk(GraphWalk* walk) noexcept nogil:
    """Empty the beams, and let all lanes walk."""
    cdef Py_ssize_t i
    for i in range(walk.width * LANES):
        walk.beams.length[i] = DBL_MAX
        walk.beams.point[i] = -1
    for i in range(LANES):
        walk.search.bound[i] = DBL_MAX
    choose_lanes(walk, 0, LANES)


cdef inline void set_walk_thresholds(GraphWalk* walk) noexcept nogil:
    cdef Py_ssize_t lane
    cdef double bound
    queries = &walk.search.quantized
    for lane in range(walk.first_lane, walk.stop_lane):
        bound = min(walk.search.bound[lane], SCREEN_MAX_HALF_SQUARE)
        queries.threshold[lane] = <float>(queries.half_square[lane] - bound)


cdef inline void add_to_batch(GraphWalk* walk, int32_t point, const float* scores) noexcept nogil:
    """Turn a point's scores into keys, which are infinite for the lanes that must not have it."""
    cdef Py_ssize_t lane, part
    search = &walk.search
    keys = search.keys + search.batch_size * LANES
    for lane in range(LANES):
        # A key of zero would be taken for the query itself, which a beam does hold.
        keys[lane] = max(<double>search.quantized.half_square[lane] - scores[lane], DBL_MIN)
    for lane in range(walk.first_lane):
        keys[lane] = INFINITY
    for lane in range(walk.stop_lane, LANES):
        keys[lane] = INFINITY
    if walk.tag != NULL:
        tags = TagRange(low=walk.tag[point], high=walk.tag[point])
        for part in range(LANES // WIDTH):
            lane = part * WIDTH
            store(keys + lane, unless_excluded(search, lane, load(keys + lane), tags))
    search.batch[search.batch_size] = point
    search.batch_size += 1


cdef inline void score_queue(GraphWalk* walk) noexcept nogil:
    """Score the queued points, and insert them into the beams."""
    cdef float scores[LANES * LANES]
    cdef Py_ssize_t batch, count, i
    cdef unsigned flags
    search = &walk.search
    screen = &search.points.screen
    memset(walk.queue + walk.n_queued, 0, 2 * LANES * sizeof(int32_t))
    for i in range(LANES):
        search.quantized.threshold[i] = INFINITY
    for batch in range(ceil_div(walk.n_queued, LANES)):
        listed = walk.queue + batch * LANES
        count = min(walk.n_queued - batch * LANES, <Py_ssize_t>LANES)
        set_walk_thresholds(walk)
        flags = screen.score_listed(screen, &search.quantized, listed, scores)
        flags &= (1u << count) - 1  # The rest are padding.
        search.batch_size = 0
        while flags:
            i = lowest_bit(flags)
            add_to_batch(walk, listed[i], scores + i * LANES)
            flags &= flags - 1  # This clears the lowest set bit.
        admit_batch(search, &walk.beams, walk.width)
    walk.n_scored += walk.n_queued
    walk.n_queued = 0


cdef inline void queue_points(
    GraphWalk* walk, const int32_t* listed, Py_ssize_t count
) noexcept nogil:
    """Queue the listed points that this walk has not reached yet."""
    cdef Py_ssize_t i
    cdef uint16_t stamp = walk.stamp
    stamps = walk.stamps
    for i in range(count):
        if stamps[listed[i]] < stamp:
            stamps[listed[i]] = stamp
            walk.queue[walk.n_queued] = listed[i]
            walk.n_queued += 1
            if walk.n_queued == WALK_QUEUE_SIZE:
                score_queue(walk)


cdef inline void queue_links(GraphWalk* walk, Py_ssize_t point) noexcept nogil:
    graph = walk.search.points.graph
    queue_points(walk, graph.links + point * MAX_LINKS, graph.n_links[point])


cdef inline bint sweep_beams(GraphWalk* walk) noexcept nogil:
    """Queue what the beams' points link to, and tell whether any was still to be followed."""
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t place, lane, i
    cdef int32_t point
    for place in range(walk.width):
        for lane in range(walk.first_lane, walk.stop_lane):
            point = beam_point(walk, lane, place)
            if point >= 0 and walk.stamps[point] == walk.stamp:
                walk.stamps[point] += 1
                walk.followed[count] = point
                count += 1
    for i in range(-LINKS_AHEAD, count):
        if i + LINKS_AHEAD < count:
            prefetch_links(walk.search.points.graph, walk.followed[i + LINKS_AHEAD])
        if i >= 0:
            queue_links(walk, walk.followed[i])
    return count > 0


cdef inline void finish_walk(GraphWalk* walk) noexcept nogil:
    """Score what is queued, and sweep until the beams no longer change."""
    score_queue(walk)
    while sweep_beams(walk):
        score_queue(walk)


cdef inline double key_between(RowView a, RowView b, Py_ssize_t dims) noexcept nogil:
    """Return the true key of one pair of rows. It differs from the kernel's only by rounding."""
    cdef Vector sums[PARTIAL_SUMS]
    cdef double partial[PARTIAL_SUMS]
    cdef Py_ssize_t block, i, axis
    cdef double difference
    cdef double total = 0
    for i in range(PARTIAL_SUMS // WIDTH):
        sums[i] = splat(0)
    for block in range(dims // PARTIAL_SUMS):
        for i in range(PARTIAL_SUMS // WIDTH):
            axis = block * PARTIAL_SUMS + i * WIDTH
            offset = subtract(view_vector(a, axis), view_vector(b, axis))
            sums[i] = add(sums[i], multiply(offset, offset))
    for i in range(PARTIAL_SUMS // WIDTH):
        store(partial + i * WIDTH, sums[i])
    for i in range(PARTIAL_SUMS):
        total += partial[i]
    for axis in range(dims - dims % PARTIAL_SUMS, dims):
        difference = view_value(a, axis) - view_value(b, axis)
        total += difference * difference
    return total
