# cython: cdivision=True, cpow=True, infer_types=True
"""The one distance kernel: LANES queries against a list of points, or against a bounding box.

Queries are stored axis by axis, one to a lane. A key is summed over the axes in order, so
it has the same bits in every lane, on every processor, and from either end of the pair.

The kernel works in tiles of TILE_POINTS points by all the lanes. A tile's running totals are
TILE_VECTORS vectors, in the order of the keys: first all the lanes of one point, then the next.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.runtime.parallel cimport ceil_div
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, lanes_at_most, load, maximum, minimum, multiply, splat, store, subtract,
)
from manifoldc.core.space.cell cimport is_slanted
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport Space, keys_are_squares, power_of_two
from manifoldc.core.space.points cimport Points, coordinates, view_point
from manifoldc.core.space.precomputed cimport matrix_key, matrix_row_of
from manifoldc.core.space.slanted_distances cimport measure_slanted
from manifoldc.core.space.source cimport RowSource
from manifoldc.core.space.stored_rows cimport view_value

cdef enum:
    # This many totals stay in registers, and are enough to keep the processor's adders busy.
    TILE_VECTORS = 8
    TILE_POINTS = TILE_VECTORS * WIDTH // LANES
    # TILE_POINTS for the widest vector.
    MAX_TILE_POINTS = 4
    # Room in a list of points: less than a tile, then a leaf, then the padding of the last tile.
    LIST_SIZE = 2 * LANES
    # Borrowed rows are converted this many axes at a time, which stay in the nearest cache.
    CONVERTED_AXES = 256


# Writes LANES keys for each listed point. It may go on to a multiple of MAX_TILE_POINTS, so the
# list must be padded that far with any points, and `keys` must have room for them.
ctypedef void (*DistanceKernel)(
    const Points*, const double* queries, const int32_t* listed, Py_ssize_t count, double* keys
) noexcept nogil


cdef inline void set_query(
    double* queries, Py_ssize_t lane, const double* row, Py_ssize_t dims
) noexcept nogil:
    """Copy a row into one lane of `queries`, which is dims by LANES."""
    cdef Py_ssize_t axis
    for axis in range(dims):
        queries[axis * LANES + lane] = row[axis]


cdef inline void list_leaf(int32_t* listed, Py_ssize_t first) noexcept nogil:
    """List the LANES points from `first` on."""
    cdef Py_ssize_t i
    for i in range(LANES):
        listed[i] = <int32_t>(first + i)


cdef inline Vector empty_total() noexcept nogil:
    """Adding to minus zero changes no value at all, so the compiler can leave that step out."""
    return splat(-0.0)


cdef inline Vector axis_term(
    const Space* space, Py_ssize_t axis, Vector near, Vector far
) noexcept nogil:
    """Return an axis's share of a key, from the absolute offsets to a target's near and far sides.

    For a point the two are the same. On a periodic axis, the way round to the far side may be
    shorter.
    """
    if space.period != NULL:
        near = minimum(near, subtract(splat(space.period[axis]), far))
    return multiply(near, near) if keys_are_squares(space) else near


cdef inline Vector tile_offset(
    const double* queries, const double** rows, Py_ssize_t axis, int slot
) noexcept nogil:
    """Return query minus point along an axis, for one of the vectors of a tile of `rows`."""
    cdef int vectors_per_point = LANES // WIDTH
    query = load(queries + axis * LANES + slot % vectors_per_point * WIDTH)
    return subtract(query, splat(rows[slot // vectors_per_point][axis]))


cdef inline void measure_squares(
    const double* x, Py_ssize_t dims, const double* queries, const int32_t* listed,
    Py_ssize_t count, double* keys,
) noexcept nogil:
    """The work of the kernels for squared Euclidean distance with no periodic box."""
    cdef const double* rows[MAX_TILE_POINTS]
    cdef Vector total[TILE_VECTORS]
    cdef Py_ssize_t tile, i, slot, axis
    for tile in range(ceil_div(count, TILE_POINTS)):
        for i in range(TILE_POINTS):
            rows[i] = x + listed[tile * TILE_POINTS + i] * dims
        for slot in range(TILE_VECTORS):
            total[slot] = empty_total()
        for axis in range(dims - 1):
            for slot in range(TILE_VECTORS):
                offset = tile_offset(queries, rows, axis, slot)
                total[slot] = add(total[slot], multiply(offset, offset))
        # The last axis is added on the way out. If this loop only copied the totals, the compiler
        # would keep them in memory throughout.
        for slot in range(TILE_VECTORS):
            offset = tile_offset(queries, rows, dims - 1, slot)
            key = add(total[slot], multiply(offset, offset))
            store(keys + (tile * TILE_VECTORS + slot) * WIDTH, key)


# The next three are one kernel. Given the number of axes, the compiler unrolls the loop over them.


cdef inline void measure_squares_2d(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys,
) noexcept nogil:
    measure_squares(points.x, 2, queries, listed, count, keys)


cdef inline void measure_squares_3d(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys,
) noexcept nogil:
    measure_squares(points.x, 3, queries, listed, count, keys)


cdef inline void measure_squares_nd(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys,
) noexcept nogil:
    measure_squares(points.x, points.space.dims, queries, listed, count, keys)


cdef inline void measure_general(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys,
) noexcept nogil:
    """The kernel for any key that is a sum of `axis_term`."""
    cdef const double* rows[MAX_TILE_POINTS]
    cdef Vector total[TILE_VECTORS]
    cdef Py_ssize_t tile, i, slot, axis
    for tile in range(ceil_div(count, TILE_POINTS)):
        for i in range(TILE_POINTS):
            rows[i] = coordinates(points, listed[tile * TILE_POINTS + i])
        for slot in range(TILE_VECTORS):
            total[slot] = splat(0)
        for axis in range(points.space.dims):
            for slot in range(TILE_VECTORS):
                offset = tile_offset(queries, rows, axis, slot)
                absolute = maximum(offset, subtract(splat(0), offset))
                total[slot] = add(total[slot], axis_term(&points.space, axis, absolute, absolute))
        for slot in range(TILE_VECTORS):
            store(keys + (tile * TILE_VECTORS + slot) * WIDTH, total[slot])


cdef inline void measure_borrowed(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys,
) noexcept nogil:
    """The kernel for borrowed rows, which converts a stretch of a tile's axes at a time."""
    cdef double converted[MAX_TILE_POINTS][CONVERTED_AXES]
    cdef const double* rows[MAX_TILE_POINTS]
    cdef Vector total[TILE_VECTORS]
    cdef Py_ssize_t tile, stretch, first, n_axes, i, slot, axis
    for tile in range(ceil_div(count, TILE_POINTS)):
        for slot in range(TILE_VECTORS):
            total[slot] = splat(0)
        for stretch in range(ceil_div(points.space.dims, CONVERTED_AXES)):
            first = stretch * CONVERTED_AXES
            n_axes = min(<Py_ssize_t>CONVERTED_AXES, points.space.dims - first)
            for i in range(TILE_POINTS):
                row = view_point(points, listed[tile * TILE_POINTS + i])
                rows[i] = converted[i]
                for axis in range(n_axes):
                    converted[i][axis] = view_value(row, first + axis)
            for axis in range(n_axes):
                for slot in range(TILE_VECTORS):
                    offset = tile_offset(queries + first * LANES, rows, axis, slot)
                    total[slot] = add(total[slot], multiply(offset, offset))
        for slot in range(TILE_VECTORS):
            store(keys + (tile * TILE_VECTORS + slot) * WIDTH, total[slot])


cdef inline void measure_precomputed(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys,
) noexcept nogil:
    """The kernel that looks keys up in the caller's matrix."""
    cdef RowSource matrix = points.space.matrix
    cdef Py_ssize_t i, lane, target
    scale = power_of_two(points.space.exponent)
    for i in range(count):
        target = matrix_row_of(points.x[listed[i]])
        for lane in range(LANES):
            keys[i * LANES + lane] = matrix_key(
                &matrix, scale, matrix_row_of(queries[lane]), target
            )


cdef inline DistanceKernel kernel_without_images(const Space* space) noexcept nogil:
    """Return the kernel for any space, but with a slanted cell taken for open space."""
    if space.matrix.start != NULL:
        return measure_precomputed
    if space.period != NULL or not keys_are_squares(space):
        return measure_general
    if space.dims == 2:
        return measure_squares_2d
    if space.dims == 3:
        return measure_squares_3d
    return measure_squares_nd


cdef inline DistanceKernel kernel_for(const Space* space) noexcept nogil:
    if is_slanted(&space.cell):
        return measure_slanted
    return kernel_without_images(space)


cdef inline Vector measure_node_box(
    const Space* space, const double* queries, const double* node_box
) noexcept nogil:
    """Return the keys from WIDTH queries to a node's bounding box.

    They are summed as a point's are, so rounding cannot put them above those of a point inside.
    """
    cdef Py_ssize_t axis
    cdef Vector total = splat(0)
    cdef Vector far = splat(INFINITY)
    for axis in range(space.dims):
        query = load(queries + axis * LANES)
        low = splat(node_box[2 * axis])
        high = splat(node_box[2 * axis + 1])
        near = maximum(maximum(subtract(low, query), subtract(query, high)), splat(0))
        if space.period != NULL:
            far = maximum(subtract(query, low), subtract(high, query))
        total = add(total, axis_term(space, axis, near, far))
    return total


cdef inline unsigned reaches_open_box(
    const double* queries, const double* bound, const double* node_box, Py_ssize_t dims
) noexcept nogil:
    """Return a bit for each lane that has `measure_node_box` within its bound, for plain squares.

    A square needs no absolute offset, so this saves a step on each axis, and all the lanes share
    one reading of the box.
    """
    cdef Vector total[TILE_VECTORS]
    cdef Py_ssize_t axis
    cdef int part
    cdef unsigned reaches = 0
    for part in range(LANES // WIDTH):
        total[part] = empty_total()
    for axis in range(dims):
        low = splat(node_box[2 * axis])
        high = splat(node_box[2 * axis + 1])
        for part in range(LANES // WIDTH):
            query = load(queries + axis * LANES + part * WIDTH)
            offset = subtract(query, minimum(maximum(query, low), high))
            total[part] = add(total[part], multiply(offset, offset))
    for part in range(LANES // WIDTH):
        reaches |= lanes_at_most(total[part], load(bound + part * WIDTH)) << part * WIDTH
    return reaches
