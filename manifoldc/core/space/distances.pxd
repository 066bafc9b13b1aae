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
    WIDTH, Vector, add, load, maximum, minimum, multiply, splat, store, subtract,
)
from manifoldc.core.space.cell cimport MAX_CELL_DIMS, is_slanted
from manifoldc.core.space.images cimport (
    IMAGE_GROUP_SIZE, Bounds, ImageGroup, bound_offsets_to_listed, bound_queries, central_image,
    gap_term, gather_images, image_coordinate, least_excess, list_flagged_images, offset_term,
)
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport Space, keys_are_squares, power_of_two, times_power
from manifoldc.core.space.points cimport Points, coordinates
from manifoldc.core.space.source cimport source_value

cdef enum:
    # This many totals stay in registers, and are enough to keep the processor's adders busy.
    TILE_VECTORS = 8
    TILE_POINTS = TILE_VECTORS * WIDTH // LANES
    # TILE_POINTS for the widest vector.
    MAX_TILE_POINTS = 4
    # The vectors that hold all the lanes, for the narrowest vector.
    MAX_LANE_VECTORS = LANES // 2
    # Room in a list of points: less than a tile, then a leaf, then the padding of the last tile.
    LIST_SIZE = 2 * LANES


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
            total[slot] = splat(0)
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


cdef inline void measure_precomputed(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys,
) noexcept nogil:
    """The kernel that looks keys up in the caller's matrix.

    It reads only the upper triangle, in case rounding has broken the symmetry.
    """
    cdef Py_ssize_t i, lane, query, target
    cdef double entry
    space = &points.space
    scale = power_of_two(space.exponent)
    for i in range(count):
        target = <Py_ssize_t>points.x[listed[i]]
        for lane in range(LANES):
            query = <Py_ssize_t>queries[lane]
            entry = source_value(&space.matrix, min(query, target), max(query, target))
            keys[i * LANES + lane] = times_power(entry, scale) if query != target else 0


cdef inline void measure_through(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys, const ImageGroup* group, Py_ssize_t dims, bint is_square,
) noexcept nogil:
    """Find the least keys through a group of images, and through any earlier groups."""
    cdef Vector offset[MAX_CELL_DIMS][MAX_LANE_VECTORS]
    cdef Vector least[MAX_LANE_VECTORS]
    cdef Py_ssize_t i, image, part, axis
    x = points.x
    for i in range(count):
        row = x + listed[i] * dims
        out = keys + i * LANES
        for part in range(LANES // WIDTH):
            least[part] = splat(INFINITY) if group.is_first else load(out + part * WIDTH)
            for axis in range(dims):
                query = load(queries + axis * LANES + part * WIDTH)
                offset[axis][part] = subtract(query, splat(row[axis]))
        for image in range(group.count):
            for part in range(LANES // WIDTH):
                key = splat(group.least_key[image])
                for axis in range(dims):
                    moved = subtract(offset[axis][part], splat(group.shift[image][axis]))
                    key = add(key, offset_term(moved, is_square))
                least[part] = minimum(least[part], key)
        for part in range(LANES // WIDTH):
            store(out + part * WIDTH, least[part])


cdef inline void measure_images(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys, const int32_t* images, Py_ssize_t n_images, bint is_first,
) noexcept nogil:
    """Lower the keys to the least through up to IMAGE_GROUP_SIZE images. The first call sets them.

    Given the number of axes, the compiler keeps the offsets in registers.
    """
    cdef Py_ssize_t dims = points.space.dims
    cdef bint is_square = keys_are_squares(&points.space)
    cdef ImageGroup group
    gather_images(&group, &points.space, images, n_images)
    group.is_first = is_first
    if is_square and dims == 3:
        measure_through(points, queries, listed, count, keys, &group, 3, True)
    elif is_square and dims == 2:
        measure_through(points, queries, listed, count, keys, &group, 2, True)
    else:
        measure_through(points, queries, listed, count, keys, &group, dims, is_square)


cdef inline void measure_likely_images(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys, Py_ssize_t dims, bint is_square,
) noexcept nogil:
    """Find the least keys through the images that the central one does not rule out."""
    cdef Bounds offsets
    cdef int32_t images[IMAGE_GROUP_SIZE]
    cdef Py_ssize_t central, part
    cdef Py_ssize_t n_images = 0
    cdef bint is_first = True
    space = &points.space
    bound_queries(&offsets, queries, dims)
    bound_offsets_to_listed(&offsets, points.x, listed, count, dims)
    central = central_image(space, &offsets, dims, is_square)
    for part in range(ceil_div(space.cell.n_images, WIDTH)):
        if n_images + WIDTH > IMAGE_GROUP_SIZE:
            measure_images(points, queries, listed, count, keys, images, n_images, is_first)
            n_images = 0
            is_first = False
        excess = least_excess(space, &offsets, part * WIDTH, central, dims, is_square)
        n_images += list_flagged_images(space, part * WIDTH, excess, 0, images + n_images)
    measure_images(points, queries, listed, count, keys, images, n_images, is_first)


cdef inline void measure_slanted(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys,
) noexcept nogil:
    """The kernel for a slanted cell."""
    cdef bint is_square = keys_are_squares(&points.space)
    if count == 0:
        return
    if is_square and points.space.dims == 3:
        measure_likely_images(points, queries, listed, count, keys, 3, True)
    else:
        measure_likely_images(points, queries, listed, count, keys, points.space.dims, is_square)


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


cdef inline Vector measure_node_image(
    const Space* space, const double* queries, const double* node_box, Py_ssize_t image
) noexcept nogil:
    """Do what `measure_node_box` does, through one image of a slanted cell."""
    cdef Py_ssize_t axis
    cdef Vector total = splat(0)
    for axis in range(space.dims):
        query = load(queries + axis * LANES)
        low = subtract(query, splat(node_box[2 * axis + 1]))
        high = subtract(query, splat(node_box[2 * axis]))
        shift = splat(image_coordinate(space, image, axis))
        total = add(total, gap_term(low, high, shift, keys_are_squares(space)))
    return total
