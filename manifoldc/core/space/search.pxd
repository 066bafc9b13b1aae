# cython: cdivision=True, cpow=True, infer_types=True
"""The one search: LANES nearby queries walk the tree together, nearest nodes first.

A task calls `open_search` once. Then, for each group of queries:

1. Give every lane its query with `set_lane_query`, and its bound.
2. Call `start_search`.
3. While `next_batch` of batches.pxd finds points, read their keys, and lower the bounds as far as
   they allow.

Bounding boxes exclude less the more dimensions there are, so the walk stops at ever larger nodes,
called *blocks*, and takes all their leaves. A k-d tree in few dimensions thus becomes blocked brute
force in many.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.parallel cimport spaced_out, worker_count
from manifoldc.core.runtime.vector cimport WIDTH, Vector, if_less, lanes_at_most, load, splat
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.cell cimport is_slanted
from manifoldc.core.space.distances cimport (
    LIST_SIZE, DistanceKernel, kernel_without_images, measure_borrowed, measure_node_box,
    reaches_open_box,
)
from manifoldc.core.space.images cimport Bounds, bound_offsets_to_node, bound_queries
from manifoldc.core.space.kdtree cimport LANES, TreeNode, is_tree_leaf
from manifoldc.core.space.metric cimport keys_are_plain_squares
from manifoldc.core.space.points cimport Points, has_screen
from manifoldc.core.space.screen cimport ScreenQueries, quantize_query
from manifoldc.core.space.stored_rows cimport RowView, is_borrowed, view_doubles, view_value

cdef enum:
    # The stack holds a node for each level, and a tree of 2 ** 31 points has 28 levels.
    SEARCH_STACK_SIZE = 40
    # With a screen, a block has this many leaves, and one more for every this many dimensions.
    # Chosen by timing.
    SCREENED_BLOCK_LEAVES = 6
    DIMS_PER_BLOCK_LEAF = 3
    # Up to this many dimensions, the tree excludes enough that a group's search is short.
    SHORT_SEARCH_DIMS = 4
    # A task of short searches takes one more group of queries for every this many points, up to a
    # limit. Small data then still has enough tasks to share out. Chosen by timing.
    POINTS_PER_TASK_GROUP = 512
    MAX_TASK_GROUPS = 8


cdef struct TagRange:  # the lowest and the highest tag of some points
    int32_t low
    int32_t high


cdef struct LiveImages:  # see batches.pxd
    # A node's live images are the first few of these. Its children only reorder those, so a count
    # for each node on the stack is enough.
    int32_t* images
    int32_t stack_count[SEARCH_STACK_SIZE]
    # The nodes that `start_search` pushed have no count of their own, and take the root's.
    Py_ssize_t n_first_nodes
    Py_ssize_t root_count
    double root_bound  # the largest bound when the root's images were listed
    Bounds root_offsets  # of the queries from all the points


cdef struct Search:
    Vector alignment  # unused: it starts the arrays below on whole vectors
    double own_keys[LIST_SIZE * LANES]
    double bound[LANES]  # a lane wants no point with a larger key
    # With `node_tags`, a lane wants no point whose tag is between these, both included.
    double excluded_low[LANES]
    double excluded_high[LANES]
    ScreenQueries quantized  # only if the points have a screen
    int32_t batch[LIST_SIZE]  # the points that `next_batch` found
    int32_t stack[SEARCH_STACK_SIZE]  # the nodes that are still to be visited
    double* keys  # from each point of the batch to each query; `own_keys`, or as much room
    const Points* points
    DistanceKernel measure
    const TagRange* node_tags  # of each node, or NULL
    bint is_plain  # whether there are no tags, and the keys are plain squares
    double* queries  # dims by LANES
    Py_ssize_t stack_size
    Py_ssize_t block_size  # a node with no more points than this is a block
    # The points in [block_next, block_stop) are what is left of the block at hand.
    Py_ssize_t block_next
    Py_ssize_t block_stop
    # A bit for each point from `first_passed` on that has passed the screen, but is in no batch.
    uint64_t passed
    Py_ssize_t first_passed
    Py_ssize_t batch_size
    Py_ssize_t n_reached  # the points of all the blocks so far, as a measure of the work done
    LiveImages live  # only in a slanted cell


cdef inline Py_ssize_t query_memory_size(const Points* points) noexcept nogil:
    """Return the doubles that one search needs: for its queries, their copies and its images."""
    cdef Py_ssize_t size = 2 * LANES * points.space.dims + points.space.cell.image_stride
    return spaced_out(size, sizeof(double))


cdef inline double* alloc_query_memory(Workspace* ws, const Points* points) noexcept nogil:
    """Return the memory that `open_search` needs, for all the workers."""
    return alloc_doubles(ws, worker_count(ws) * query_memory_size(points))


cdef inline Py_ssize_t queries_per_task(const Points* points) noexcept nogil:
    """Return a multiple of LANES that keeps a task short, even if it comes to brute force."""
    if points.space.dims > SHORT_SEARCH_DIMS or points.space.matrix.start != NULL:
        return LANES
    return LANES * min(1 + points.count // POINTS_PER_TASK_GROUP, <Py_ssize_t>MAX_TASK_GROUPS)


cdef inline Py_ssize_t search_block_size(const Points* points) noexcept nogil:
    if points.space.matrix.start != NULL:  # A bounding box of row numbers says nothing.
        return points.count
    if has_screen(points):
        return LANES * (SCREENED_BLOCK_LEAVES + points.space.dims // DIMS_PER_BLOCK_LEAF)
    return LANES


cdef inline void open_search(
    Search* search, const Points* points, const TagRange* node_tags, double* query_memory,
    int worker,
) noexcept nogil:
    """Prepare a worker's search among the points, for any number of groups of queries."""
    search.keys = search.own_keys
    search.passed = 0
    search.points = points
    search.node_tags = node_tags
    search.is_plain = node_tags == NULL and keys_are_plain_squares(&points.space)
    search.measure = kernel_without_images(&points.space)
    if is_borrowed(&points.rows):
        search.measure = measure_borrowed
    search.queries = query_memory + worker * query_memory_size(points)
    search.quantized.codes = <int32_t*>(search.queries + LANES * points.space.dims)
    search.live.images = <int32_t*>(search.queries + 2 * LANES * points.space.dims)
    search.block_size = search_block_size(points)


cdef inline void set_lane_view(Search* search, Py_ssize_t lane, RowView row) noexcept nogil:
    cdef Py_ssize_t axis
    points = search.points
    for axis in range(points.space.dims):
        search.queries[axis * LANES + lane] = view_value(row, axis)
    if has_screen(points):
        quantize_query(&points.screen, &search.quantized, lane, row)


cdef inline void set_lane_query(Search* search, Py_ssize_t lane, const double* row) noexcept nogil:
    set_lane_view(search, lane, view_doubles(row))


cdef inline void push_node(Search* search, Py_ssize_t index) noexcept nogil:
    search.stack[search.stack_size] = <int32_t>index
    search.stack_size += 1


cdef inline Py_ssize_t pop_node(Search* search) noexcept nogil:
    search.stack_size -= 1
    return search.stack[search.stack_size]


cdef inline Py_ssize_t enter_nearer_child(Search* search, Py_ssize_t index) noexcept nogil:
    """Return the child of a node that is nearer to the middle lane's query, and push the other."""
    cdef const TreeNode* node = &search.points.nodes[index]
    cdef Py_ssize_t left = index + 1
    cdef bint left_is_nearer = search.queries[node.axis * LANES + LANES // 2] < node.split
    cdef Py_ssize_t nearer = left if left_is_nearer else node.right
    push_node(search, left + node.right - nearer)  # the other child, found without a branch
    return nearer


cdef inline void start_live_images(Search* search) noexcept nogil:
    cdef Py_ssize_t dims = search.points.space.dims
    live = &search.live
    live.n_first_nodes = search.stack_size
    live.root_count = search.points.space.cell.n_images
    live.root_bound = -1  # No bound is this, so the images will be listed.
    bound_queries(&live.root_offsets, search.queries, dims)
    bound_offsets_to_node(&live.root_offsets, search.points.boxes, dims)


cdef inline void start_search(Search* search) noexcept nogil:
    """Begin at the queries' own leaf, once every lane has its query and its bound."""
    cdef Py_ssize_t index = 0
    search.stack_size = 0
    search.block_next = 0
    search.block_stop = 0
    search.passed = 0
    search.n_reached = 0
    while not is_tree_leaf(&search.points.nodes[index]):
        index = enter_nearer_child(search, index)
    push_node(search, index)
    if is_slanted(&search.points.space.cell):
        start_live_images(search)


cdef inline Vector unless_excluded(
    const Search* search, Py_ssize_t lane, Vector key, TagRange tags
) noexcept nogil:
    """Return the keys of the vector at `lane`, with infinity where all these tags are excluded."""
    if_any_above = if_less(
        load(search.excluded_high + lane), splat(tags.high), key, splat(INFINITY)
    )
    return if_less(splat(tags.low), load(search.excluded_low + lane), key, if_any_above)


cdef inline unsigned lanes_wanting(const Search* search, Py_ssize_t index) noexcept nogil:
    """Return a bit for each lane that may want one of a node's points."""
    cdef Py_ssize_t part, lane
    cdef Vector key = splat(0)
    cdef unsigned wanted = 0
    points = search.points
    node_box = points.boxes + 2 * points.space.dims * index
    if search.is_plain:  # Given the number of axes, the compiler unrolls the loop over them.
        if points.space.dims == 2:
            return reaches_open_box(search.queries, search.bound, node_box, 2)
        if points.space.dims == 3:
            return reaches_open_box(search.queries, search.bound, node_box, 3)
        return reaches_open_box(search.queries, search.bound, node_box, points.space.dims)
    for part in range(LANES // WIDTH):
        lane = part * WIDTH
        if points.space.matrix.start == NULL:
            key = measure_node_box(&points.space, search.queries + lane, node_box)
        if search.node_tags != NULL:
            allowed_key = unless_excluded(search, lane, key, search.node_tags[index])
            wanted |= lanes_at_most(allowed_key, load(search.bound + lane)) << lane
        else:
            wanted |= lanes_at_most(key, load(search.bound + lane)) << lane
    return wanted


cdef inline bint node_is_wanted(Search* search, Py_ssize_t index) noexcept nogil:
    """Tell whether some lane wants a node. If it is a block, the screen will score only those."""
    search.quantized.reaching = lanes_wanting(search, index)
    return search.quantized.reaching != 0


cdef inline bint is_block(const Search* search, Py_ssize_t index) noexcept nogil:
    node = &search.points.nodes[index]
    return node.stop - node.first <= search.block_size


cdef inline bint next_block(Search* search) noexcept nogil:
    """Walk on to the next block that some lane wants, and tell whether there was one."""
    cdef Py_ssize_t index
    while search.stack_size > 0:
        index = pop_node(search)
        if not node_is_wanted(search, index):
            continue
        if not is_block(search, index):
            # The nearer child of a wanted node is seldom unwanted, so only the block is tested.
            while not is_block(search, index):
                index = enter_nearer_child(search, index)
            if not node_is_wanted(search, index):
                continue
        node = &search.points.nodes[index]
        search.block_next = node.first
        search.block_stop = node.stop
        search.n_reached += node.stop - node.first
        return True
    return False
