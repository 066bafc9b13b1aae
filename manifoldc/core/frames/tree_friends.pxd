# cython: cdivision=True, cpow=True, infer_types=True
"""Friends of friends through the k-d tree, for any metric, any width and any crowding.

The points of each leaf search among the points up to their own. A node whose points are known to
be in one set is *whole*, and a query in that set passes it by. So a dense clump costs no more than
a sparse one, however many pairs it holds.
"""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from manifoldc.core.frames.groups cimport Groups, largest_key_within, weighs_at_least
from manifoldc.core.frames.shared_sets cimport find_shared_set, unite_shared
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_flags, alloc_zeros, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges
from manifoldc.core.runtime.platform cimport lowest_bit, shared_get, shared_set
from manifoldc.core.runtime.progress cimport begin_stage, begin_step
from manifoldc.core.runtime.sets cimport flatten_sets, new_disjoint_sets
from manifoldc.core.runtime.vector cimport WIDTH, add, if_less, lanes_at_most, load, splat, store
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.batches cimport measure_slanted_leaf, narrow_images, next_batch
from manifoldc.core.space.cell cimport is_slanted
from manifoldc.core.space.entrance cimport RowInput, Rows, enter_rows
from manifoldc.core.space.images cimport list_images_within
from manifoldc.core.space.kdtree cimport LANES, TreeNode, node_count
from manifoldc.core.space.points cimport Points, coordinates
from manifoldc.core.space.search cimport (
    Search, alloc_query_memory, node_is_wanted, open_search, queries_per_task, set_lane_query,
    start_live_images, start_search,
)

cdef enum:
    # Blocks this many times smaller than usual are found to be whole sooner, and then passed over.
    BLOCK_DIVISOR = 3


cdef struct FriendSearchJob:
    const Points* points
    double limit  # the largest key between friends
    double* query_memory
    # To find the core points:
    double min_samples
    uint8_t* is_core  # for each point
    # To link them:
    int32_t* sets  # of the points, shared by the threads
    int32_t* is_whole  # for each node; likewise shared


cdef struct LeafSearch:
    Search search
    int32_t root[LANES]  # a member of each query's set; the lowest, unless that has just changed
    Py_ssize_t stop  # the points from here on have their own turn later


cdef inline void set_leaf_queries(Search* search, Py_ssize_t first, double bound) noexcept nogil:
    """Make queries of the LANES points from `first` on, which may include the padding."""
    cdef Py_ssize_t lane
    for lane in range(LANES):
        set_lane_query(search, lane, coordinates(search.points, first + lane))
        search.bound[lane] = bound


# Finding the core points


cdef inline void weigh_batch(const Search* search, double limit, double* weight) noexcept nogil:
    """Add the weight of each query's friends in the batch to its lane of `weight`."""
    cdef Py_ssize_t part, lane, i
    for part in range(LANES // WIDTH):
        lane = part * WIDTH
        total = load(weight + lane)
        for i in range(search.batch_size):
            key = load(search.keys + i * LANES + lane)
            own_weight = splat(search.points.weight[search.batch[i]])
            total = add(total, if_less(splat(limit), key, splat(0), own_weight))
        store(weight + lane, total)


cdef inline void flag_core_points(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Weigh the friends of the points in [first, stop), each only until it has enough."""
    job = <FriendSearchJob*>context
    cdef Search search
    cdef double weight[LANES]
    cdef Py_ssize_t leaf, start, lane
    open_search(&search, job.points, NULL, job.query_memory, worker)
    for leaf in range(ceil_div(stop - first, LANES)):
        start = first + leaf * LANES
        set_leaf_queries(&search, start, job.limit)
        memset(weight, 0, sizeof(weight))
        start_search(&search)
        while next_batch(&search):
            weigh_batch(&search, job.limit, weight)
            for lane in range(LANES):
                search.bound[lane] = job.limit if weight[lane] < job.min_samples else -1
        for lane in range(min(<Py_ssize_t>LANES, stop - start)):
            job.is_core[start + lane] = weighs_at_least(weight[lane], job.min_samples)


cdef inline void find_core_rows(
    Workspace* ws, const RowInput* data, uint8_t* is_core
) noexcept nogil:
    """Clear the flags of the rows that have too few friends."""
    cdef Points points
    cdef Rows rows
    cdef FriendSearchJob job
    cdef Py_ssize_t row
    since = mark_scratch(ws)
    enter_rows(ws, &points, &rows, data)
    if failed(ws):
        return
    job.points = &points
    job.limit = largest_key_within(&points.space, data.options.cutoff)
    job.query_memory = alloc_query_memory(ws, &points)
    job.min_samples = data.options.min_samples
    job.is_core = alloc_flags(ws, data.n)
    begin_stage(ws, "cores")
    begin_step(ws, 1)
    parallel_ranges(ws, flag_core_points, &job, points.count, queries_per_task(&points))
    if failed(ws):
        return
    for row in range(data.n):
        is_core[row] &= job.is_core[rows.point[row]]
    release_scratch(ws, since)


# Linking them


cdef inline unsigned lanes_outside(const LeafSearch* leaf, int32_t root) noexcept nogil:
    """Return a bit for each query that is not known to be in this set."""
    cdef int lane
    cdef unsigned lanes = 0
    for lane in range(LANES):
        lanes |= <unsigned>(leaf.root[lane] != root) << lane
    return lanes


cdef inline void join_lane(
    const FriendSearchJob* job, LeafSearch* leaf, int lane, int32_t root
) noexcept nogil:
    """Join a query's set to another, and tell all the queries that are in either."""
    cdef int each
    cdef int32_t own_root = leaf.root[lane]
    cdef int32_t joined = unite_shared(job.sets, own_root, root)
    for each in range(LANES):
        if (leaf.root[each] == own_root) | (leaf.root[each] == root):
            leaf.root[each] = joined


cdef inline void link_batch(const FriendSearchJob* job, LeafSearch* leaf) noexcept nogil:
    """Join each query to its friends in the batch."""
    cdef Py_ssize_t i
    cdef int part
    cdef int32_t root
    cdef unsigned lanes
    for i in range(leaf.search.batch_size):
        lanes = 0
        for part in range(LANES // WIDTH):
            key = load(leaf.search.keys + i * LANES + part * WIDTH)
            lanes |= lanes_at_most(key, splat(job.limit)) << (part * WIDTH)
        while lanes != 0:
            root = find_shared_set(job.sets, leaf.search.batch[i])
            lanes &= lanes_outside(leaf, root)
            if lanes != 0:
                join_lane(job, leaf, lowest_bit(lanes), root)
                lanes &= lanes - 1


cdef inline bint in_one_set(int32_t* sets, int32_t first, int32_t stop) noexcept nogil:
    cdef int32_t point
    cdef int32_t root = find_shared_set(sets, first)
    for point in range(first + 1, stop):
        if find_shared_set(sets, point) != root:
            return False
    return True


cdef inline Py_ssize_t images_to_search(
    const FriendSearchJob* job, LeafSearch* leaf, Py_ssize_t index, Py_ssize_t n_images
) noexcept nogil:
    """Return 0 unless a node is near enough to a query that is not yet joined to all of it.

    Otherwise return 1, or in a slanted cell how many of its parent's live images the node keeps.
    """
    cdef int lane
    cdef int32_t root = -1
    cdef int32_t first = job.points.nodes[index].first
    if first >= leaf.stop:
        return 0
    if shared_get(job.is_whole + index):
        root = find_shared_set(job.sets, first)
        if lanes_outside(leaf, root) == 0:
            return 0
    for lane in range(LANES):
        leaf.search.bound[lane] = job.limit if leaf.root[lane] != root else -1
    if is_slanted(&job.points.space.cell):
        return narrow_images(&leaf.search, index, n_images)
    return node_is_wanted(&leaf.search, index)


cdef inline void link_block(
    const FriendSearchJob* job, LeafSearch* leaf, const TreeNode* node, Py_ssize_t n_images
) noexcept nogil:
    if is_slanted(&job.points.space.cell):
        measure_slanted_leaf(&leaf.search, node, n_images)
        link_batch(job, leaf)
        return
    leaf.search.block_next = node.first
    leaf.search.block_stop = min(<Py_ssize_t>node.stop, leaf.stop)
    while next_batch(&leaf.search):
        link_batch(job, leaf)


cdef inline void link_node(
    const FriendSearchJob* job, LeafSearch* leaf, Py_ssize_t index, Py_ssize_t n_images
) noexcept nogil:
    """Join the queries to their friends in a node, and note if that shows it to be whole."""
    cdef const TreeNode* node = &job.points.nodes[index]
    cdef bint is_whole
    n_images = images_to_search(job, leaf, index, n_images)
    if n_images == 0:
        return
    if node.stop - node.first <= leaf.search.block_size:
        link_block(job, leaf, node, n_images)
        is_whole = in_one_set(job.sets, node.first, node.stop)
    else:
        # The later child comes first, since the queries are in it or nearer to it.
        link_node(job, leaf, node.right, n_images)
        link_node(job, leaf, index + 1, n_images)
        is_whole = (
            shared_get(job.is_whole + index + 1)
            and shared_get(job.is_whole + node.right)
            and find_shared_set(job.sets, node.first) == find_shared_set(job.sets, node.stop - 1)
        )
    if is_whole and not shared_get(job.is_whole + index):
        shared_set(job.is_whole + index, True)


cdef inline void link_leaves(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <FriendSearchJob*>context
    cdef LeafSearch leaf
    cdef Py_ssize_t number, start, lane
    cdef Py_ssize_t n_images = 1
    live = &leaf.search.live
    open_search(&leaf.search, job.points, NULL, job.query_memory, worker)
    leaf.search.stack_size = 0  # `link_node` does the walking, and hands the search one block.
    leaf.search.block_size = max(leaf.search.block_size // BLOCK_DIVISOR, <Py_ssize_t>LANES)
    for number in range(ceil_div(stop - first, LANES)):
        start = first + number * LANES
        leaf.stop = min(start + LANES, stop)
        set_leaf_queries(&leaf.search, start, job.limit)
        for lane in range(LANES):
            leaf.root[lane] = find_shared_set(job.sets, <int32_t>min(start + lane, stop - 1))
        if is_slanted(&job.points.space.cell):
            start_live_images(&leaf.search)
            n_images = list_images_within(
                &job.points.space, &live.root_offsets, job.limit, live.images
            )
        link_node(job, &leaf, 0, n_images)


cdef inline int32_t* link_points(Workspace* ws, const Points* points, double limit) noexcept nogil:
    """Return the points' sets, in which every link leads straight to the lowest member."""
    cdef FriendSearchJob job
    job.points = points
    job.limit = limit
    job.query_memory = alloc_query_memory(ws, points)
    job.sets = new_disjoint_sets(ws, points.count)
    job.is_whole = <int32_t*>alloc_zeros(ws, node_count(points.count), sizeof(int32_t))
    begin_stage(ws, "links")
    begin_step(ws, 1)
    parallel_ranges(ws, link_leaves, &job, points.count, queries_per_task(points))
    if failed(ws):
        return NULL
    flatten_sets(job.sets, points.count)
    return job.sets


cdef inline void group_around_cores(
    Workspace* ws, const RowInput* data, Groups* groups
) noexcept nogil:
    """Find the groups, given rows of which only the core ones have weight."""
    cdef Points points
    cdef Rows rows
    cdef Py_ssize_t rank, row
    cdef int32_t root
    cdef double limit
    enter_rows(ws, &points, &rows, data)  # This also finds each other row's nearest core.
    if failed(ws):
        return
    limit = largest_key_within(&points.space, data.options.cutoff)
    number = <int32_t*>alloc_zeros(ws, points.count, sizeof(int32_t))  # of each set, from 1
    sets = link_points(ws, &points, limit)
    if failed(ws):
        return
    for rank in range(points.count):
        root = sets[points.by_rank[rank]]
        if number[root] == 0:
            groups.count += 1
            number[root] = <int32_t>groups.count
    for row in range(data.n):
        if groups.is_core[row] or rows.key[row] <= limit:
            groups.of_row[row] = number[sets[rows.point[row]]] - 1
        else:
            groups.of_row[row] = -1


cdef inline void group_by_tree(Workspace* ws, const RowInput* data, Groups* groups) noexcept nogil:
    """Fill in the groups. At first, `is_core` flags every row that has weight."""
    cdef RowInput cores = data[0]
    cdef Py_ssize_t row
    cdef Py_ssize_t n_cores = 0
    if data.options.min_samples > 1:
        core_weights = alloc_doubles(ws, data.n)
        find_core_rows(ws, data, groups.is_core)
        if failed(ws):
            return
        for row in range(data.n):
            core_weights[row] = groups.is_core[row]
            n_cores += groups.is_core[row]
            groups.of_row[row] = -1
        if n_cores == 0:
            return
        cores.options.weights = core_weights
    group_around_cores(ws, &cores, groups)
