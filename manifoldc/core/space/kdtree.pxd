# cython: cdivision=True, cpow=True, infer_types=True
"""A k-d tree whose leaves each hold LANES points, one for each lane of a search."""

from libc.stdint cimport int32_t, uint32_t, uint64_t

from manifoldc.core.runtime.parallel cimport parallel_ranges, parallel_tasks
from manifoldc.core.runtime.sort cimport sort_key
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    LANES = 16
    AXIS_SAMPLE = 32
    SUBTREE_TASK_SIZE = 256


cdef struct TreeNode:  # in preorder, so that the left child is the next node
    int32_t first, stop  # its points
    int32_t right  # 0 in a leaf
    int32_t axis
    double split  # steers a search; only the boxes may exclude a node


cdef struct TreeBuildJob:
    double* x  # in order of coordinates, which keeps a node's rows in few pages
    Py_ssize_t dims
    uint64_t* items  # a coordinate's leading bits above a point's number
    TreeNode* nodes
    int level, last_level


cdef inline Py_ssize_t node_count(Py_ssize_t n_points) noexcept nogil:
    return 2 * ((n_points + LANES - 1) // LANES) - 1


cdef inline uint64_t median_of_three(uint64_t a, uint64_t b, uint64_t c) noexcept nogil:
    return max(min(a, b), min(max(a, b), c))


cdef inline void select_nth(uint64_t* items, Py_ssize_t count, Py_ssize_t nth) noexcept nogil:
    """Move the nth smallest of distinct items, and all larger ones, behind the smaller."""
    cdef uint64_t state = count
    cdef Py_ssize_t low = 0, high = count, smaller
    while low < nth and high - low > 2:
        # One pivot from each third, at a scrambled place, is proof against sorted input.
        state = state * 6364136223846793005ULL + 1442695040888963407ULL
        third = (high - low) // 3
        pick = low + <Py_ssize_t>((state >> 32) * <uint64_t>third >> 32)
        pivot = median_of_three(items[pick], items[pick + third], items[pick + 2 * third])
        smaller = low
        for i in range(low, high):  # no branch to mispredict
            item = items[i]
            items[i] = items[smaller]
            items[smaller] = item
            smaller += item < pivot
        if smaller <= nth:
            low = smaller
        else:
            high = smaller
    if low < nth and items[low] > items[nth]:
        items[low], items[nth] = items[nth], items[low]


cdef inline const double* row_of(const TreeBuildJob* job, uint64_t item) noexcept nogil:
    return job.x + <uint32_t>item * job.dims


cdef inline int32_t widest_axis(const TreeBuildJob* job, const TreeNode* node) noexcept nogil:
    """Return the axis along which a sample of the node's points varies most."""
    cdef const double* sample[AXIS_SAMPLE]
    cdef int32_t best = 0
    cdef double widest = -1, total, squares
    cdef Py_ssize_t count = node.stop - node.first
    size = min(<Py_ssize_t>AXIS_SAMPLE, count // 2)
    step = count // size
    for i in range(size):
        sample[i] = row_of(job, job.items[node.first + i * step])
    for axis in range(job.dims):
        total = squares = 0
        for i in range(size):
            offset = sample[i][axis] - sample[0][axis]
            total += offset
            squares += offset * offset
        spread = squares * size - total * total
        if spread > widest:
            best, widest = <int32_t>axis, spread
    return best


cdef inline void split_node(const TreeBuildJob* job, Py_ssize_t index) noexcept nogil:
    """Halve a node's leaves at the median of its widest axis.

    A leaf's own points are halved too, since the lanes that share a vector should be close.
    """
    node = &job.nodes[index]
    cdef int32_t count = node.stop - node.first
    cdef int32_t left_leaves = (count + LANES - 1) // LANES // 2
    cdef int32_t middle = node.first + max(left_leaves * LANES, LANES // 2)
    if middle >= node.stop:
        return
    node.axis = widest_axis(job, node)
    items = job.items + node.first
    # Offsets from a typical value keep their meaning when cut to 32 bits.
    a, b = row_of(job, items[0])[node.axis], row_of(job, items[count // 2])[node.axis]
    typical = max(min(a, b), min(max(a, b), row_of(job, items[count - 1])[node.axis]))
    for i in range(count):
        key = sort_key(row_of(job, items[i])[node.axis] - typical)
        items[i] = key >> 32 << 32 | <uint32_t>items[i]
    select_nth(items, count, middle - node.first)
    if left_leaves == 0:
        return
    lowest = job.items[middle]
    for i in range(middle, node.stop):
        lowest = min(lowest, job.items[i])
    node.split = row_of(job, lowest)[node.axis]
    node.right = <int32_t>index + 2 * left_leaves
    job.nodes[index + 1] = TreeNode(node.first, middle, 0, 0, 0)
    job.nodes[node.right] = TreeNode(middle, node.stop, 0, 0, 0)


cdef inline void split_at_level(void* context, Py_ssize_t path, int worker) noexcept nogil:
    """Split the node that the bits of `path` lead to; at the last level, all below it too."""
    job = <TreeBuildJob*>context
    cdef Py_ssize_t index = 0, size = 1
    for level in reversed(range(job.level)):
        index = job.nodes[index].right if path >> level & 1 else index + 1
    if job.level == job.last_level:
        size = node_count(job.nodes[index].stop - job.nodes[index].first)
    for below in range(index, index + size):
        split_node(job, below)


cdef inline void plant_tree(Workspace* ws, TreeBuildJob* job, Py_ssize_t count) noexcept nogil:
    """Fill job.nodes, and put the points' numbers, the low halves of job.items, in tree order."""
    job.nodes[0] = TreeNode(0, <int32_t>count, 0, 0, 0)
    job.last_level = 0
    while count >> job.last_level > SUBTREE_TASK_SIZE:
        job.last_level += 1
    for level in range(job.last_level + 1):
        job.level = level
        parallel_tasks(ws, split_at_level, job, <Py_ssize_t>1 << level)


cdef struct BoundsJob:
    const double* x
    Py_ssize_t dims
    const TreeNode* nodes
    double* boxes


cdef inline void box_leaves(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <BoundsJob*>context
    for index in range(first, stop):
        if job.nodes[index].right == 0:
            rows = job.x + job.nodes[index].first * job.dims
            box = job.boxes + 2 * job.dims * index
            for axis in range(job.dims):
                low = high = rows[axis]
                for i in range(1, LANES):
                    low = min(low, rows[i * job.dims + axis])
                    high = max(high, rows[i * job.dims + axis])
                box[2 * axis], box[2 * axis + 1] = low, high


cdef inline void fill_boxes(Workspace* ws, BoundsJob* job, Py_ssize_t n_nodes) noexcept nogil:
    """Give each node the lowest and highest coordinate of its points along each axis."""
    parallel_ranges(ws, box_leaves, job, n_nodes, 256)
    size = 2 * job.dims
    for index in reversed(range(0 if failed(ws) else n_nodes)):
        if job.nodes[index].right:
            box, right = job.boxes + size * index, job.boxes + size * job.nodes[index].right
            for at in range(0, size, 2):
                box[at] = min(box[size + at], right[at])
                box[at + 1] = max(box[size + at + 1], right[at + 1])


cdef inline Py_ssize_t home_leaf(const TreeNode* nodes, const double* row) noexcept nogil:
    cdef Py_ssize_t index = 0
    while nodes[index].right:
        index = index + 1 if row[nodes[index].axis] < nodes[index].split else nodes[index].right
    return index
