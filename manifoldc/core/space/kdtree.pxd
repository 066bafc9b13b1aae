# cython: cdivision=True, cpow=True, infer_types=True
"""A k-d tree whose leaves each hold LANES points, one for each lane of a search.

Only the last leaf may hold fewer. The nodes are stored in preorder, so a node's left child is the
next node. Within a leaf, the points keep the order in which they were given.

To split a node, its coordinates along one axis are rounded to integer *steps*. The median step is
found by bisection, as counting the steps below a limit takes few instructions with vectors.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges, parallel_tasks
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, copy_marked, maximum, minimum, multiply, splat, store, subtract,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.stored_rows cimport (
    RowView, StoredRows, gather_column, stored_value, view_row, view_value, view_vector,
)

cdef enum:
    # The queries that search together, and the points in a leaf. It is a whole number of vectors of
    # doubles or floats on every processor.
    LANES = 16
    # A node's axis is chosen from at most this many of its points. Chosen by timing.
    AXIS_SAMPLE_SIZE = 32
    # Half of these steps span that sample. Points that lie far beyond it share the first or last.
    N_STEPS = 1 << 30
    # Coordinates are fetched this many at a time, so that a loop of its own can round them.
    GATHERED_VALUES = 256
    # One task builds a whole subtree of up to this many points, whose rows then stay in the cache.
    SUBTREE_TASK_SIZE = 4096
    # A tree of more than this many is halved at least twice first, so that threads can share it.
    LEAST_SHARED_TREE = 1024
    # A task bounds the leaves among this many nodes. Chosen by timing.
    BOUNDS_TASK_SIZE = 256


cdef struct TreeNode:
    # Its points are those in [first, stop).
    int32_t first
    int32_t stop
    int32_t right  # its right child, or 0 in a leaf
    int32_t axis  # along which it is split
    # About where the right child begins. It comes from rounded coordinates, so it may steer a
    # search, but only a bounding box may exclude a node.
    double split


cdef struct TreeBuildJob:
    StoredRows rows  # the points in order of coordinates, which keeps a node's rows in few pages
    # These three have an entry for each point, and are padded to whole leaves.
    int32_t* order  # the points' numbers
    int32_t* steps
    int32_t* spare
    TreeNode* nodes
    int level  # the depth of the nodes being split
    int last_level  # the depth at which a task builds a whole subtree


cdef struct Ruler:  # turns coordinates into steps
    Py_ssize_t axis
    double start
    double steps_per_unit


cdef struct Limit:
    int32_t step
    int32_t excess  # how many more steps are below it than were wanted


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


# Building the tree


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


cdef inline Py_ssize_t widest_axis(
    const RowView* sample, Py_ssize_t size, Py_ssize_t dims
) noexcept nogil:
    """Return the axis along which some rows vary most."""
    cdef double spread[LANES]
    cdef Py_ssize_t n_in_vectors = dims - dims % WIDTH
    cdef Py_ssize_t best_axis = 0
    cdef Py_ssize_t axis
    cdef double best_spread = -1
    for axis in range(dims):
        if axis >= n_in_vectors:
            spread[axis % WIDTH] = spread_along(sample, size, axis)
        elif axis % WIDTH == 0:
            store(spread, spreads_along(sample, size, axis))
        if spread[axis % WIDTH] > best_spread:
            best_axis = axis
            best_spread = spread[axis % WIDTH]
    return best_axis


cdef inline Ruler ruler_between(Py_ssize_t axis, double low, double high) noexcept nogil:
    """Give a range the middle half of the steps."""
    cdef double span = high - low if high > low else 1
    return Ruler(axis=axis, start=low - span / 2, steps_per_unit=N_STEPS / (2 * span))


cdef inline Ruler choose_ruler(const TreeBuildJob* job, const TreeNode* node) noexcept nogil:
    """Span a sample of the node's points, along the axis on which it varies most."""
    cdef RowView sample[AXIS_SAMPLE_SIZE]
    cdef Py_ssize_t count = node.stop - node.first
    cdef Py_ssize_t size = min(<Py_ssize_t>AXIS_SAMPLE_SIZE, count // 2)
    cdef Py_ssize_t stride = count // size
    cdef Py_ssize_t i
    for i in range(size):
        sample[i] = view_row(&job.rows, job.order[node.first + i * stride + stride // 2])
    cdef Py_ssize_t axis = widest_axis(sample, size, job.rows.dims)
    cdef double start = view_value(sample[0], axis)
    cdef double end = start
    for i in range(size):
        start = min(start, view_value(sample[i], axis))
        end = max(end, view_value(sample[i], axis))
    return ruler_between(axis, start, end)


cdef inline void take_steps(
    const TreeBuildJob* job, const TreeNode* node, Ruler ruler
) noexcept nogil:
    """Fill in the steps of a node's points. Those of any padding are past the last."""
    cdef double values[GATHERED_VALUES]
    cdef Py_ssize_t first = node.first
    cdef Py_ssize_t stop = ceil_div(node.stop, LANES) * LANES
    cdef Py_ssize_t count, i
    cdef double place
    while first < stop:
        count = min(stop - first, <Py_ssize_t>GATHERED_VALUES)
        gather_column(&job.rows, ruler.axis, job.order + first, count, values)
        steps = job.steps + first
        for i in range(count):
            place = (values[i] - ruler.start) * ruler.steps_per_unit
            steps[i] = <int32_t>min(max(place, 0.0), N_STEPS - 1.0)
        first += count
    for i in range(node.stop, stop):
        job.steps[i] = N_STEPS


cdef inline int32_t count_below(
    const int32_t* steps, Py_ssize_t n_leaves, int32_t limit
) noexcept nogil:
    cdef int32_t count = 0
    cdef Py_ssize_t i
    for i in range(n_leaves * LANES):
        count += steps[i] < limit
    return count


cdef inline Limit find_limit(
    const int32_t* steps, Py_ssize_t n_leaves, int32_t wanted
) noexcept nogil:
    """Return a limit with `wanted` steps below it, or else the lowest that has more."""
    cdef int32_t step = N_STEPS // 2
    cdef int32_t change = step // 2
    cdef int32_t count = count_below(steps, n_leaves, step)
    while count != wanted and change > 0:
        step += change * (2 * (count < wanted) - 1)
        change //= 2
        count = count_below(steps, n_leaves, step)
    if count < wanted:
        step += 1
        count = count_below(steps, n_leaves, step)
    return Limit(step=step, excess=count - wanted)


cdef inline bint zoom_in(
    const TreeBuildJob* job, const TreeNode* node, int32_t step, Ruler* ruler
) noexcept nogil:
    """Span just the points that share a step, and tell whether that might part them.

    Outliers can make a ruler so coarse that most points share one.
    """
    cdef double low = INFINITY
    cdef double high = -INFINITY
    cdef double value
    cdef Py_ssize_t i
    for i in range(node.first, node.stop):
        if job.steps[i] == step:
            value = stored_value(&job.rows, job.order[i], ruler.axis)
            low = min(low, value)
            high = max(high, value)
    finer = ruler_between(ruler.axis, low, high)
    if low == high or finer.steps_per_unit <= ruler.steps_per_unit:
        return False
    ruler[0] = finer
    return True


cdef inline int32_t part_steps(
    const TreeBuildJob* job, const TreeNode* node, int32_t wanted, Ruler* ruler
) noexcept nogil:
    """Give a node's points steps, and return a limit that exactly `wanted` are below."""
    cdef Py_ssize_t i = node.stop
    cdef Limit limit
    while True:
        take_steps(job, node, ruler[0])
        limit = find_limit(job.steps + node.first, ceil_div(node.stop - node.first, LANES), wanted)
        if limit.excess == 0 or not zoom_in(job, node, limit.step - 1, ruler):
            break
    while limit.excess > 0:  # Of equal points, the last go to the right.
        i -= 1
        if job.steps[i] == limit.step - 1:
            job.steps[i] = limit.step
            limit.excess -= 1
    return limit.step


cdef inline void divide_points(
    const TreeBuildJob* job, const TreeNode* node, int32_t limit
) noexcept nogil:
    """Move a node's points whose steps are below a limit to its front."""
    cdef int32_t goes_left[LANES]
    cdef int32_t goes_right[LANES]
    cdef Py_ssize_t n_left = 0
    cdef Py_ssize_t n_right = 0
    cdef Py_ssize_t leaf, lane
    order = job.order + node.first
    steps = job.steps + node.first
    right = job.spare + node.first
    for leaf in range(ceil_div(node.stop - node.first, LANES)):
        for lane in range(LANES):
            goes_left[lane] = steps[leaf * LANES + lane] - limit
            goes_right[lane] = ~goes_left[lane]
        n_right += copy_marked(right + n_right, order + leaf * LANES, goes_right)
        n_left += copy_marked(order + n_left, order + leaf * LANES, goes_left)
    memcpy(order + n_left, right, n_right * sizeof(int32_t))


cdef inline void split_node(const TreeBuildJob* job, Py_ssize_t index) noexcept nogil:
    """Divide a node's leaves between two new children, at the median of its widest axis."""
    node = &job.nodes[index]
    cdef int32_t n_leaves = <int32_t>ceil_div(node.stop - node.first, LANES)
    cdef int32_t left_leaves = n_leaves // 2
    cdef int32_t cut = node.first + left_leaves * LANES
    if left_leaves == 0:
        return
    ruler = choose_ruler(job, node)
    cdef int32_t limit = part_steps(job, node, left_leaves * LANES, &ruler)
    divide_points(job, node, limit)

    node.axis = <int32_t>ruler.axis
    node.split = ruler.start + limit / ruler.steps_per_unit
    node.right = <int32_t>index + 2 * left_leaves  # The left subtree has 2 * left_leaves - 1 nodes.
    job.nodes[index + 1] = unsplit_node(node.first, cut)
    job.nodes[node.right] = unsplit_node(cut, node.stop)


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
    """Fill job.nodes, and put the points' numbers in job.order, in tree order."""
    cdef Py_ssize_t i
    cdef int level
    for i in range(ceil_div(count, LANES) * LANES):
        job.order[i] = <int32_t>min(i, count - 1)
    job.nodes[0] = unsplit_node(0, <int32_t>count)
    job.last_level = 2 if count > LEAST_SHARED_TREE else 0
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
