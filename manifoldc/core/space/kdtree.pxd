# cython: cdivision=True, cpow=True, infer_types=True
"""A k-d tree whose leaves each hold LANES points, one for each lane of a search.

Only the last leaf may hold fewer. The nodes are stored in preorder, so a node's left child is the
next node.

While the tree is built, a point is an *item*: a 64-bit integer with the point's number in its low
half, and in its high half the leading bits of its coordinate along the axis being split. So items
are distinct, and they can be ordered without looking up a coordinate.
"""

from libc.stdint cimport int32_t, uint32_t, uint64_t

from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges, parallel_tasks
from manifoldc.core.runtime.sort cimport sort_key
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, maximum, minimum, multiply, splat, store, subtract,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.stored_rows cimport RowView, StoredRows, view_row, view_value, view_vector

cdef enum:
    # The queries that search together, and the points in a leaf. It is a whole number of vectors of
    # doubles or floats on every processor.
    LANES = 16
    # A node's axis is chosen from at most this many of its points. Chosen by timing.
    AXIS_SAMPLE_SIZE = 32
    # A subtree of up to about this many points is built by one task. Chosen by timing.
    SUBTREE_TASK_SIZE = 256
    # A task bounds the leaves among this many nodes. Chosen by timing.
    BOUNDS_TASK_SIZE = 256


cdef extern from *:
    """
    #define PIVOT_RANDOM_MULTIPLIER 6364136223846793005ULL
    #define PIVOT_RANDOM_INCREMENT 1442695040888963407ULL
    """
    # Knuth's 64-bit linear congruential generator.
    const uint64_t PIVOT_RANDOM_MULTIPLIER
    const uint64_t PIVOT_RANDOM_INCREMENT


cdef struct TreeNode:
    # Its points are those in [first, stop).
    int32_t first
    int32_t stop
    int32_t right  # its right child, or 0 in a leaf
    int32_t axis  # along which it is split
    # About where the right child begins. Items keep only a coordinate's leading bits, so this may
    # steer a search, but only a bounding box may exclude a node.
    double split


cdef struct TreeBuildJob:
    StoredRows rows  # the points in order of coordinates, which keeps a node's rows in few pages
    uint64_t* items  # one for each point
    TreeNode* nodes
    int level  # the depth of the nodes being split
    int last_level  # the depth at which a task builds a whole subtree


cdef struct BoundsJob:
    StoredRows rows  # the points in tree order, padded to whole leaves
    const TreeNode* nodes
    double* boxes  # nodes by dims by 2: the lowest and the highest coordinate of a node's points


cdef inline Py_ssize_t node_count(Py_ssize_t n_points) noexcept nogil:
    return 2 * ceil_div(n_points, LANES) - 1


cdef inline bint is_tree_leaf(const TreeNode* node) noexcept nogil:
    return node.right == 0


cdef inline Py_ssize_t home_leaf(const TreeNode* nodes, const double* row) noexcept nogil:
    """Return the node number of the leaf that a row would fall in."""
    cdef Py_ssize_t index = 0
    while not is_tree_leaf(&nodes[index]):
        node = &nodes[index]
        index = index + 1 if row[node.axis] < node.split else node.right
    return index


# Selecting a median


cdef inline uint64_t median_item(uint64_t a, uint64_t b, uint64_t c) noexcept nogil:
    return max(min(a, b), min(max(a, b), c))


cdef inline double median_coordinate(double a, double b, double c) noexcept nogil:
    return max(min(a, b), min(max(a, b), c))


cdef inline Py_ssize_t partition_items(
    uint64_t* items, Py_ssize_t first, Py_ssize_t stop, uint64_t pivot
) noexcept nogil:
    """Move the items below the pivot to the front of [first, stop), and return where they end."""
    cdef Py_ssize_t i
    cdef Py_ssize_t boundary = first
    cdef uint64_t item
    # Swapping every item, whether or not it is below the pivot, leaves no branch to mispredict.
    for i in range(first, stop):
        item = items[i]
        items[i] = items[boundary]
        items[boundary] = item
        boundary += item < pivot
    return boundary


cdef inline void select_smallest(
    uint64_t* items, Py_ssize_t count, Py_ssize_t n_smallest
) noexcept nogil:
    """Move the `n_smallest` smallest of some distinct items to the front, by quickselect."""
    cdef Py_ssize_t third, pick, boundary
    cdef Py_ssize_t first = 0
    cdef Py_ssize_t stop = count
    cdef uint64_t pivot
    cdef uint64_t random = count
    while first < n_smallest and stop - first > 2:
        # The pivot is the median of one item from each third. A random place within the thirds
        # keeps sorted or patterned input from being slow.
        random = random * PIVOT_RANDOM_MULTIPLIER + PIVOT_RANDOM_INCREMENT
        third = (stop - first) // 3
        pick = first + <Py_ssize_t>(((random >> 32) * <uint64_t>third) >> 32)
        pivot = median_item(items[pick], items[pick + third], items[pick + 2 * third])
        boundary = partition_items(items, first, stop, pivot)
        if boundary <= n_smallest:
            first = boundary
        else:
            stop = boundary
    # At most two items are left to put in order, one on each side of the cut.
    if first < n_smallest and items[first] > items[n_smallest]:
        items[first], items[n_smallest] = items[n_smallest], items[first]


# Building the tree


cdef inline uint32_t item_point(uint64_t item) noexcept nogil:
    return <uint32_t>item


cdef inline RowView item_row(const TreeBuildJob* job, uint64_t item) noexcept nogil:
    return view_row(&job.rows, item_point(item))


cdef inline double item_value(
    const TreeBuildJob* job, uint64_t item, Py_ssize_t axis
) noexcept nogil:
    return view_value(item_row(job, item), axis)


cdef inline TreeNode unsplit_node(int32_t first, int32_t stop) noexcept nogil:
    return TreeNode(first=first, stop=stop, right=0, axis=0, split=0)


cdef inline double spread_along(
    const RowView* sample, Py_ssize_t size, Py_ssize_t axis
) noexcept nogil:
    """Return the variance of some rows along an axis, times size²."""
    cdef Py_ssize_t i
    cdef double offset
    cdef double total = 0
    cdef double squares = 0
    for i in range(size):
        offset = view_value(sample[i], axis) - view_value(sample[0], axis)
        total += offset
        squares += offset * offset
    return squares * size - total * total


cdef inline Vector spreads_along(
    const RowView* sample, Py_ssize_t size, Py_ssize_t axis
) noexcept nogil:
    """Do what `spread_along` does, for WIDTH axes from this one on."""
    cdef Py_ssize_t i
    total = splat(0)
    squares = splat(0)
    origin = view_vector(sample[0], axis)
    for i in range(size):
        offset = subtract(view_vector(sample[i], axis), origin)
        total = add(total, offset)
        squares = add(squares, multiply(offset, offset))
    return subtract(multiply(squares, splat(size)), multiply(total, total))


cdef inline int32_t widest_axis(const TreeBuildJob* job, const TreeNode* node) noexcept nogil:
    """Return the axis along which a sample of the node's points varies most."""
    cdef RowView sample[AXIS_SAMPLE_SIZE]
    cdef double spread[LANES]
    cdef Py_ssize_t i, axis
    cdef Py_ssize_t count = node.stop - node.first
    cdef Py_ssize_t size = min(<Py_ssize_t>AXIS_SAMPLE_SIZE, count // 2)
    cdef Py_ssize_t stride = count // size
    cdef Py_ssize_t n_in_vectors = job.rows.dims - job.rows.dims % WIDTH
    cdef double best_spread = -1
    cdef int32_t best_axis = 0
    for i in range(size):
        sample[i] = item_row(job, job.items[node.first + i * stride])
    for axis in range(job.rows.dims):
        if axis >= n_in_vectors:
            spread[axis % WIDTH] = spread_along(sample, size, axis)
        elif axis % WIDTH == 0:
            store(spread, spreads_along(sample, size, axis))
        if spread[axis % WIDTH] > best_spread:
            best_axis = <int32_t>axis
            best_spread = spread[axis % WIDTH]
    return best_axis


cdef inline void set_item_coordinates(
    const TreeBuildJob* job, uint64_t* items, Py_ssize_t count, Py_ssize_t axis
) noexcept nogil:
    """Set the high half of each item from its point's coordinate along an axis.

    The coordinates are taken from a typical one among them. Otherwise those far from the origin
    could all have the same leading bits.
    """
    cdef Py_ssize_t i
    cdef uint64_t leading_bits
    cdef double typical = median_coordinate(
        item_value(job, items[0], axis),
        item_value(job, items[count // 2], axis),
        item_value(job, items[count - 1], axis),
    )
    for i in range(count):
        leading_bits = sort_key(item_value(job, items[i], axis) - typical) >> 32
        items[i] = (leading_bits << 32) | item_point(items[i])


cdef inline void split_node(const TreeBuildJob* job, Py_ssize_t index) noexcept nogil:
    """Divide a node's leaves between two new children, at the median of its widest axis.

    A leaf gets no children, but its points are halved in the same way, since the lanes that share a
    vector should be close.
    """
    node = &job.nodes[index]
    items = job.items + node.first
    cdef Py_ssize_t i
    cdef uint64_t lowest_right
    cdef int32_t count = node.stop - node.first
    cdef int32_t left_leaves = <int32_t>ceil_div(count, LANES) // 2
    cdef int32_t left_count = max(left_leaves * LANES, LANES // 2)
    if left_count >= count:
        return
    node.axis = widest_axis(job, node)
    set_item_coordinates(job, items, count, node.axis)
    select_smallest(items, count, left_count)
    if left_leaves == 0:
        return

    lowest_right = items[left_count]
    for i in range(left_count, count):
        lowest_right = min(lowest_right, items[i])
    node.split = item_value(job, lowest_right, node.axis)
    node.right = <int32_t>index + 2 * left_leaves  # The left subtree has 2 * left_leaves - 1 nodes.
    job.nodes[index + 1] = unsplit_node(node.first, node.first + left_count)
    job.nodes[node.right] = unsplit_node(node.first + left_count, node.stop)


cdef inline void split_at_level(void* context, Py_ssize_t path, int worker) noexcept nogil:
    """Split one node at job.level; at the last level, split all the nodes below it too.

    From the highest down, the bits of `path` lead to it from the root: 0 is left and 1 is right.
    """
    job = <TreeBuildJob*>context
    cdef int bit
    cdef Py_ssize_t i
    cdef Py_ssize_t index = 0
    cdef Py_ssize_t n_nodes = 1
    for bit in reversed(range(job.level)):
        if (path >> bit) & 1:
            index = job.nodes[index].right
        else:
            index += 1
    if job.level == job.last_level:
        n_nodes = node_count(job.nodes[index].stop - job.nodes[index].first)
    for i in range(index, index + n_nodes):
        split_node(job, i)


cdef inline void build_kdtree(Workspace* ws, TreeBuildJob* job, Py_ssize_t count) noexcept nogil:
    """Fill job.nodes, and put job.items, which start as the points' numbers, in tree order."""
    cdef int level
    job.nodes[0] = unsplit_node(0, <int32_t>count)
    job.last_level = 0
    while (count >> job.last_level) > SUBTREE_TASK_SIZE:
        job.last_level += 1
    for level in range(job.last_level + 1):
        job.level = level
        parallel_tasks(ws, split_at_level, job, <Py_ssize_t>1 << level)


# Bounding boxes


cdef inline void bound_rows(const RowView* rows, Py_ssize_t dims, double* node_box) noexcept nogil:
    """Find the bounding box of LANES rows: whole vectors of axes first, and then the rest."""
    cdef double lows[LANES]
    cdef double highs[LANES]
    cdef Py_ssize_t block, axis, i
    cdef double low, high
    for block in range(dims // WIDTH):
        axis = block * WIDTH
        lowest = view_vector(rows[0], axis)
        highest = lowest
        for i in range(1, LANES):
            values = view_vector(rows[i], axis)
            lowest = minimum(lowest, values)
            highest = maximum(highest, values)
        store(lows, lowest)
        store(highs, highest)
        for i in range(WIDTH):
            node_box[2 * (axis + i)] = lows[i]
            node_box[2 * (axis + i) + 1] = highs[i]
    for axis in range(dims - dims % WIDTH, dims):
        low = view_value(rows[0], axis)
        high = low
        for i in range(1, LANES):
            low = min(low, view_value(rows[i], axis))
            high = max(high, view_value(rows[i], axis))
        node_box[2 * axis] = low
        node_box[2 * axis + 1] = high


cdef inline void bound_leaves(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Find the bounding boxes of the leaves among the nodes in [first, stop)."""
    job = <BoundsJob*>context
    cdef RowView rows[LANES]
    cdef Py_ssize_t index, i
    for index in range(first, stop):
        if is_tree_leaf(&job.nodes[index]):
            for i in range(LANES):
                rows[i] = view_row(&job.rows, job.nodes[index].first + i)
            bound_rows(rows, job.rows.dims, job.boxes + 2 * job.rows.dims * index)


cdef inline void bound_nodes(Workspace* ws, BoundsJob* job, Py_ssize_t n_nodes) noexcept nogil:
    """Give each node the lowest and highest coordinate of its points along each axis."""
    cdef Py_ssize_t index, axis
    cdef Py_ssize_t dims = job.rows.dims
    parallel_ranges(ws, bound_leaves, job, n_nodes, BOUNDS_TASK_SIZE)
    if failed(ws):
        return
    # In reverse, a node comes after both of its children.
    for index in reversed(range(n_nodes)):
        if is_tree_leaf(&job.nodes[index]):
            continue
        node_box = job.boxes + 2 * dims * index
        left = job.boxes + 2 * dims * (index + 1)
        right = job.boxes + 2 * dims * job.nodes[index].right
        for axis in range(dims):
            node_box[2 * axis] = min(left[2 * axis], right[2 * axis])
            node_box[2 * axis + 1] = max(left[2 * axis + 1], right[2 * axis + 1])
