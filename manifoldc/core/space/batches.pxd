# cython: cdivision=True, cpow=True, infer_types=True
"""The batches of a search: the next points that its walk reaches, measured against its queries.

In a slanted cell, the walk carries the *live* images: those through which some lane may want a
point of the node at hand. Far from the faces that is only the image zero, and the kernel is the
plain one. A key is exact if it is within its lane's bound, and may otherwise be too large.
"""

from libc.stdint cimport UINT64_MAX, int32_t

from manifoldc.core.runtime.parallel cimport ceil_div
from manifoldc.core.runtime.platform cimport lowest_bit
from manifoldc.core.runtime.vector cimport WIDTH, any_at_most, load
from manifoldc.core.space.cell cimport is_slanted
from manifoldc.core.space.distances cimport MAX_TILE_POINTS, list_leaf
from manifoldc.core.space.images cimport list_images_within
from manifoldc.core.space.kdtree cimport LANES, TreeNode, is_tree_leaf
from manifoldc.core.space.points cimport has_screen
from manifoldc.core.space.screen cimport MOST_FLAGS, set_screen_thresholds
from manifoldc.core.space.search cimport (
    Search, enter_nearer_child, next_block, pop_node, unless_excluded,
)
from manifoldc.core.space.slanted_distances cimport (
    measure_images, measure_node_image, measure_slanted,
)

cdef enum:
    # A screen passes few points, so a batch waits for this many. Chosen by timing.
    LEAST_SCREENED_BATCH = 8
    # With more live images than this, a node hands them all down untested, and at a leaf the kernel
    # chooses among them. Chosen by timing.
    FEW_IMAGES = 4


cdef inline bint has_leaf_left(Search* search) noexcept nogil:
    return search.block_next < search.block_stop or next_block(search)


cdef inline void pad_batch(Search* search, Py_ssize_t count) noexcept nogil:
    """Set the batch's size. The kernel measures whole tiles, so pad the last one with point 0."""
    cdef Py_ssize_t i
    for i in range(MAX_TILE_POINTS - 1):
        search.batch[count + i] = 0
    search.batch_size = count


# The walk in a slanted cell


cdef inline Py_ssize_t count_popped_images(Search* search) noexcept nogil:
    """Return how many live images the node that was just popped has from its parent."""
    cdef Py_ssize_t lane
    cdef double bound = 0
    live = &search.live
    if search.stack_size >= live.n_first_nodes:
        return live.stack_count[search.stack_size]
    live.n_first_nodes = search.stack_size
    if live.root_count <= 1:
        return live.root_count
    for lane in range(LANES):
        bound = max(bound, search.bound[lane])
    if bound != live.root_bound:
        live.root_bound = bound
        live.root_count = list_images_within(
            &search.points.space, &live.root_offsets, bound, live.images
        )
    return live.root_count


cdef inline bint image_is_wanted(
    const Search* search, Py_ssize_t index, Py_ssize_t image
) noexcept nogil:
    """Tell whether a node may hold a point that some lane wants through one image."""
    cdef Py_ssize_t part, lane
    cdef bint wanted = False
    space = &search.points.space
    node_box = search.points.boxes + 2 * space.dims * index
    for part in range(LANES // WIDTH):
        lane = part * WIDTH
        key = measure_node_image(space, search.queries + lane, node_box, image)
        if search.node_tags != NULL:
            key = unless_excluded(search, lane, key, search.node_tags[index])
        wanted |= any_at_most(key, load(search.bound + lane))
    return wanted


cdef inline Py_ssize_t narrow_images(
    Search* search, Py_ssize_t index, Py_ssize_t count
) noexcept nogil:
    """Move a node's live images to the front of its parent's `count`, and count them."""
    cdef Py_ssize_t i
    cdef Py_ssize_t n_wanted = 0
    images = search.live.images
    for i in range(count):
        if image_is_wanted(search, index, images[i]):
            images[i], images[n_wanted] = images[n_wanted], images[i]
            n_wanted += 1
            if n_wanted > FEW_IMAGES:
                return count
    return n_wanted


cdef inline void measure_slanted_leaf(
    Search* search, const TreeNode* leaf, Py_ssize_t n_images
) noexcept nogil:
    cdef Py_ssize_t count = leaf.stop - leaf.first
    points = search.points
    images = search.live.images
    list_leaf(search.batch, leaf.first)
    pad_batch(search, count)
    if n_images == 1 and images[0] == 0:
        search.measure(points, search.queries, search.batch, count, search.keys)
    elif n_images <= FEW_IMAGES:
        measure_images(
            points, search.queries, search.batch, count, search.keys, images, n_images, True
        )
    else:
        measure_slanted(points, search.queries, search.batch, count, search.keys)


cdef inline bint next_slanted_batch(Search* search) noexcept nogil:
    """Do what `next_batch` does, with a leaf for a batch."""
    cdef Py_ssize_t index, n_images
    while search.stack_size > 0:
        index = pop_node(search)
        n_images = narrow_images(search, index, count_popped_images(search))
        while n_images > 0:
            if is_tree_leaf(&search.points.nodes[index]):
                measure_slanted_leaf(search, &search.points.nodes[index], n_images)
                return True
            search.live.stack_count[search.stack_size] = <int32_t>n_images
            index = enter_nearer_child(search, index)
            n_images = narrow_images(search, index, n_images)
    search.batch_size = 0
    return False


# The next batch


cdef inline void screen_next_leaves(Search* search) noexcept nogil:
    """Flag the points that pass the screen, among the next few leaves of the block."""
    screen = &search.points.screen
    cdef Py_ssize_t count = min(search.block_stop - search.block_next, <Py_ssize_t>MOST_FLAGS)
    search.passed = screen.flag_near(
        screen, &search.quantized, search.block_next, ceil_div(count, LANES)
    )
    search.passed &= UINT64_MAX >> (MOST_FLAGS - count)  # The rest are padding.
    search.first_passed = search.block_next
    search.block_next += count


cdef inline Py_ssize_t list_screened_points(Search* search) noexcept nogil:
    """List up to a leaf's worth of the points that pass the screen, and count them."""
    cdef Py_ssize_t count = 0
    set_screen_thresholds(&search.points.screen, &search.quantized, search.bound)
    while count < LANES:
        if search.passed != 0:
            search.batch[count] = <int32_t>search.first_passed + lowest_bit(search.passed)
            search.passed &= search.passed - 1  # This clears the lowest set bit.
            count += 1
        elif count < LEAST_SCREENED_BATCH and has_leaf_left(search):
            screen_next_leaves(search)
        else:
            break
    return count


cdef inline bint next_batch(Search* search) noexcept nogil:
    """Fill search.batch, search.batch_size and search.keys. Return false if the search is over.

    Without a screen, a batch is one leaf.
    """
    cdef Py_ssize_t count = 0
    points = search.points
    if is_slanted(&points.space.cell):
        return next_slanted_batch(search)
    if has_screen(points):
        count = list_screened_points(search)
    elif has_leaf_left(search):
        list_leaf(search.batch, search.block_next)
        count = min(<Py_ssize_t>LANES, search.block_stop - search.block_next)
        search.block_next += LANES
    pad_batch(search, count)
    search.measure(points, search.queries, search.batch, count, search.keys)
    return count > 0
