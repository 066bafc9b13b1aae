# cython: cdivision=True, cpow=True, infer_types=True
"""The screen in few dimensions, where a leaf is within the reach of only some of the lanes.

The screen's own kernel has a query in each vector lane, and so scores all of them. This one has a
leaf's points there, and scores only the queries that reach the leaf. It reads a second set of the
copies, which is stored leaf by leaf.
"""

from libc.float cimport FLT_MAX
from libc.stdint cimport uint64_t

from manifoldc.core.runtime.memory cimport alloc, alloc_indices
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.platform cimport lowest_bit
from manifoldc.core.runtime.vector cimport (
    WIDTH, Integers, add_products, float_lanes_at_most, load_floats, load_pairs, maximum_floats,
    multiply_floats, splat_float, splat_pair, subtract_floats, to_floats, zero_sums,
)
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.screen cimport LeafNorms, Screen, ScreenQueries

cdef enum:
    # In more dimensions, most lanes reach most leaves. It is an estimate from timings at 8 and 16.
    NARROW_SCREEN_DIMS = 32
    # This many queries are scored together, which keeps the processor's adders busy.
    TILE_QUERIES = 4
    # This is some microseconds of work.
    LEAVES_PER_TASK = 64


cdef inline void transpose_leaves(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    screen = <Screen*>context
    cdef Py_ssize_t n_pairs = screen.n_pairs
    cdef Py_ssize_t leaf, lane, pair, point
    for leaf in range(first, stop):
        codes = screen.leaf_codes + leaf * LANES * n_pairs
        for lane in range(LANES):
            point = leaf * LANES + lane
            screen.leaf_norms[leaf].step[lane] = screen.norms[point].step
            screen.leaf_norms[leaf].half_square[lane] = screen.norms[point].half_square
            for pair in range(n_pairs):
                codes[pair * LANES + lane] = screen.codes[point * n_pairs + pair]


cdef inline unsigned flag_tile(
    const Screen* screen, const ScreenQueries* queries, const size_t* lanes, size_t first
) noexcept nogil:
    """Flag the points in the vector from `first` on that may be within the bound of a listed lane.

    As in `set_screen_thresholds`, that is if a·b less the threshold is at least |b|² / 2.
    """
    cdef Integers dot[TILE_QUERIES]
    cdef Py_ssize_t pair
    cdef int i
    cdef size_t leaf = first // LANES
    cdef size_t at = first % LANES
    codes = screen.leaf_codes + leaf * screen.n_pairs * LANES + at
    step = load_floats(screen.leaf_norms[leaf].step + at)
    best = splat_float(-FLT_MAX)
    for i in range(TILE_QUERIES):
        dot[i] = zero_sums()
    for pair in range(screen.n_pairs):
        point_pairs = load_pairs(codes + pair * LANES)
        for i in range(TILE_QUERIES):
            query_pair = splat_pair(queries.codes + pair * LANES + lanes[i])
            dot[i] = add_products(dot[i], point_pairs, query_pair)
    for i in range(TILE_QUERIES):
        product = multiply_floats(to_floats(dot[i]), step)
        product = multiply_floats(product, splat_float(queries.step[lanes[i]]))
        margin = subtract_floats(product, splat_float(queries.threshold[lanes[i]]))
        best = maximum_floats(best, margin)
    return float_lanes_at_most(load_floats(screen.leaf_norms[leaf].half_square + at), best)


cdef inline uint64_t flag_points_near_lanes(
    const Screen* screen, const ScreenQueries* queries, Py_ssize_t first, Py_ssize_t n_leaves
) noexcept nogil:
    """Do what `flag_near_points` does, for the lanes that reach the leaves."""
    cdef size_t lanes[TILE_QUERIES]
    cdef unsigned left = queries.reaching
    cdef uint64_t flags = 0
    cdef Py_ssize_t i, part, at
    cdef uint64_t found
    while left:
        for i in range(TILE_QUERIES):
            lanes[i] = lowest_bit(left | 1 << (LANES - 1))  # The last lane fills up a tile.
            left &= left - 1
        for part in range(n_leaves * (LANES // (2 * WIDTH))):
            at = part * 2 * WIDTH
            found = flag_tile(screen, queries, lanes, first + at)
            flags |= found << at
    return flags


cdef inline void narrow_screen(Workspace* ws, Screen* screen, Py_ssize_t count) noexcept nogil:
    """Give the screen of `count` points, which are whole leaves, this kernel if it pays."""
    if screen.dims > NARROW_SCREEN_DIMS:
        return
    screen.flag_near = flag_points_near_lanes
    screen.leaf_codes = alloc_indices(ws, count * screen.n_pairs)
    screen.leaf_norms = <LeafNorms*>alloc(ws, count // LANES, sizeof(LeafNorms))
    parallel_ranges(ws, transpose_leaves, screen, count // LANES, LEAVES_PER_TASK)
