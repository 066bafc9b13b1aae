# cython: cdivision=True, cpow=True, infer_types=True
"""The distance kernel in a slanted cell: the least key through the images that can matter.

Queries and keys are laid out as in distances.pxd, and images.pxd defines a key.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.runtime.parallel cimport ceil_div
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, load, maximum, minimum, splat, store, subtract,
)
from manifoldc.core.space.cell cimport MAX_CELL_DIMS
from manifoldc.core.space.images cimport (
    IMAGE_GROUP_SIZE, LEAST_IMAGE_KEY, Bounds, ImageGroup, Rival, bound_offsets_to_listed,
    bound_queries, gap_term, gather_images, image_coordinate, least_excess, list_flagged_images,
    offset_term, set_rival,
)
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport Space, keys_are_squares
from manifoldc.core.space.points cimport Points

cdef enum:
    # The vectors that hold all the lanes, for the narrowest vector.
    MAX_LANE_VECTORS = LANES // 2


cdef inline Vector key_through(
    const Vector* offset, const double* shift, Py_ssize_t dims, bint is_square
) noexcept nogil:
    """Return the keys of offsets less an image."""
    cdef Py_ssize_t axis
    key = offset_term(subtract(offset[0], splat(shift[0])), is_square)
    for axis in range(1, dims):
        key = add(key, offset_term(subtract(offset[axis], splat(shift[axis])), is_square))
    return key


cdef inline Vector direct_key(const Vector* offset, Py_ssize_t dims, bint is_square) noexcept nogil:
    cdef Py_ssize_t axis
    key = offset_term(offset[0], is_square)
    for axis in range(1, dims):
        key = add(key, offset_term(offset[axis], is_square))
    return key


cdef inline void measure_through(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys, const ImageGroup* group, Py_ssize_t dims, bint is_square,
) noexcept nogil:
    """Find the least keys through a group of images, and through any earlier groups."""
    cdef Vector offset[MAX_LANE_VECTORS][MAX_CELL_DIMS]
    cdef Vector least[MAX_LANE_VECTORS]
    cdef Py_ssize_t i, image, part, axis
    x = points.x
    for i in range(count):
        row = x + listed[i] * dims
        for part in range(LANES // WIDTH):
            least[part] = splat(INFINITY)
            for axis in range(dims):
                query = load(queries + axis * LANES + part * WIDTH)
                offset[part][axis] = subtract(query, splat(row[axis]))
        for image in range(group.n_shifts):
            for part in range(LANES // WIDTH):
                key = key_through(offset[part], group.shift[image], dims, is_square)
                least[part] = minimum(least[part], key)
        for part in range(LANES // WIDTH):
            out = keys + i * LANES + part * WIDTH
            key = maximum(least[part], splat(LEAST_IMAGE_KEY))
            if group.has_zero:
                key = minimum(key, direct_key(offset[part], dims, is_square))
            store(out, key if group.is_first else minimum(key, load(out)))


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
    cdef Rival rival
    cdef Py_ssize_t part
    cdef Py_ssize_t n_images = 0
    cdef bint is_first = True
    space = &points.space
    bound_queries(&offsets, queries, dims)
    bound_offsets_to_listed(&offsets, points.x, listed, count, dims)
    set_rival(&rival, space, &offsets, dims, is_square)
    for part in range(ceil_div(space.cell.n_images, WIDTH)):
        if n_images + WIDTH > IMAGE_GROUP_SIZE:
            measure_images(points, queries, listed, count, keys, images, n_images, is_first)
            n_images = 0
            is_first = False
        excess = least_excess(space, &offsets, &rival, part * WIDTH, dims, is_square)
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
