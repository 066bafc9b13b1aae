# cython: cdivision=True, cpow=True, infer_types=True
"""The one search: LANES nearby queries walk the tree together, nearest nodes first.

The caller takes batches of points from `next_batch` and lowers each lane's bound as it
learns more. Boxes exclude less the more dimensions there are, so the walk stops at ever
larger blocks: a k-d tree in few dimensions becomes blocked brute force in many.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.parallel cimport worker_count
from manifoldc.core.runtime.vector cimport WIDTH, Vector, any_at_most, if_less, load, splat
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.distances cimport (
    LIST_SIZE, DistanceKernel, kernel_for, list_leaf, measure_box, set_query,
)
from manifoldc.core.space.kdtree cimport LANES, TreeNode
from manifoldc.core.space.points cimport Points
from manifoldc.core.space.screen cimport Queries, bound_queries, quantize_row, screen_leaf


cdef struct TagRange:  # of the tags in a node
    int32_t low, high


cdef struct Search:
    Vector aligned  # unused: it puts the arrays on whole vectors
    double keys[LIST_SIZE * LANES]  # of the batch
    double bound[LANES]  # no point with a larger key is wanted
    # With `spans`, a lane wants only the tags that are below its low or above its high.
    double low[LANES]
    double high[LANES]
    Queries rough
    int32_t batch[LIST_SIZE]
    int32_t stack[40]
    const Points* points
    DistanceKernel measure
    const TagRange* spans
    double* queries
    Py_ssize_t depth, block_size
    Py_ssize_t next, stop  # what is left of the block at hand


cdef inline double* search_memory(Workspace* ws, const Points* points) noexcept nogil:
    return alloc_doubles(ws, worker_count(ws) * 2 * LANES * points.space.dims)


cdef inline Py_ssize_t queries_per_task(const Points* points) noexcept nogil:
    """Keep a task short even if its searches come to brute force."""
    if points.space.dims > 4 or points.space.matrix != NULL:
        return LANES
    return LANES * min(1 + points.count // 512, 8)


cdef inline void open_search(
    Search* search, const Points* points, const TagRange* spans, double* memory, int worker
) noexcept nogil:
    dims = points.space.dims
    search.points, search.spans, search.measure = points, spans, kernel_for(&points.space)
    search.queries = memory + worker * 2 * LANES * dims
    search.rough.x = <int32_t*>(search.queries + LANES * dims)
    search.block_size = LANES * (1 + dims // 3) if points.screen.x != NULL else LANES
    if points.space.matrix != NULL:
        search.block_size = points.count


cdef inline void set_lane_query(Search* search, Py_ssize_t lane, const double* row) noexcept nogil:
    set_query(search.queries, lane, row, search.points.space.dims)
    if search.points.screen.x != NULL:
        quantize_row(&search.points.screen, row, lane, search.rough.x, &search.rough.lengths)


cdef inline Py_ssize_t descend(Search* search, Py_ssize_t index) noexcept nogil:
    """Return the child that is nearer to a middle query, and put off the other."""
    cdef const TreeNode* node = &search.points.nodes[index]
    cdef bint left = search.queries[node.axis * LANES + LANES // 2] < node.split
    cdef Py_ssize_t near = index + 1 if left else node.right
    search.stack[search.depth] = <int32_t>(index + 1 + node.right - near)
    search.depth += 1
    return near


cdef inline void start_search(Search* search) noexcept nogil:
    """Begin at the queries' own leaf, once every lane is aimed and bounded."""
    cdef Py_ssize_t index = 0
    search.depth = search.next = search.stop = 0
    while search.points.nodes[index].right:
        index = descend(search, index)
    search.stack[search.depth] = <int32_t>index
    search.depth += 1


cdef inline Vector unless_excluded(
    const Search* search, Py_ssize_t lane, Vector key, TagRange tags
) noexcept nogil:
    """Return infinity in place of the key, in the lanes that want none of these tags."""
    return if_less(
        splat(tags.low), load(search.low + lane), key,
        if_less(load(search.high + lane), splat(tags.high), key, splat(INFINITY)),
    )


cdef inline bint is_wanted(const Search* search, Py_ssize_t index) noexcept nogil:
    cdef Vector key = splat(0)
    cdef bint wanted = False
    points = search.points
    for part in range(LANES // WIDTH):
        lane = part * WIDTH
        if points.space.matrix == NULL:
            box = points.boxes + 2 * points.space.dims * index
            key = measure_box(&points.space, search.queries + lane, box)
        if search.spans != NULL:
            wanted |= any_at_most(
                unless_excluded(search, lane, key, search.spans[index]), load(search.bound + lane)
            )
        else:
            wanted |= any_at_most(key, load(search.bound + lane))
    return wanted


cdef inline bint next_block(Search* search) noexcept nogil:
    cdef Py_ssize_t index
    while search.depth > 0:
        search.depth -= 1
        index = search.stack[search.depth]
        while is_wanted(search, index):
            node = &search.points.nodes[index]
            if node.stop - node.first <= search.block_size:
                search.next, search.stop = node.first, node.stop
                return True
            index = descend(search, index)
    return False


cdef inline Py_ssize_t next_batch(Search* search) noexcept nogil:
    """Fill search.batch and search.keys, and return their size: 0 when the search is over."""
    cdef Py_ssize_t count = 0
    screen = &search.points.screen
    if screen.x != NULL:
        bound_queries(screen, &search.rough, search.bound)
    while count < 4 and (search.next < search.stop or next_block(search)):
        if screen.x != NULL:
            count += screen_leaf(
                screen, &search.rough, search.next, search.stop, search.batch + count
            )
        else:
            list_leaf(search.batch + count, search.next)
            count += min(<Py_ssize_t>LANES, search.stop - search.next)
        search.next += LANES
    for i in range(3):
        search.batch[count + i] = 0
    search.measure(search.points, search.queries, search.batch, count, search.keys)
    return count
