# cython: cdivision=True, cpow=True, infer_types=True
"""Which images of a slanted cell can matter between two boxes of points.

In a slanted cell, a pair's key is the least over the table of images of a sum over the axes, whose
terms come from (query - point) - image. The table holds each image's opposite, so the key has the
same bits from either end. Leaving out an image that cannot give the least changes no bit, and these
tests leave out nearly all. Each takes WIDTH images at a time.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.runtime.parallel cimport ceil_div
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, any_at_most, if_less, load, maximum, minimum, multiply, splat, store,
    subtract,
)
from manifoldc.core.space.cell cimport MAX_CELL_DIMS, MAX_WIDTH
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport Space, keys_are_squares

cdef enum:
    # The kernel takes up to this many images in one pass. It is at least two of the widest vector.
    IMAGE_GROUP_SIZE = 16


cdef extern from *:
    """
    #define IMAGE_KEY_SLACK 1e-12
    #define LEAST_IMAGE_KEY 1e-271
    """
    # One image rules out another only if it is nearer by this share, which rounding cannot undo.
    const double IMAGE_KEY_SLACK
    # A key across a face is at least this, about the square of the least coordinate. Rounding can
    # put one point on another's image, and only a point itself may be at a key of zero.
    const double LEAST_IMAGE_KEY


cdef struct Bounds:  # of some points, or of the offsets between two sets of them
    double low[MAX_CELL_DIMS]
    double high[MAX_CELL_DIMS]


cdef struct Rival:  # an image's share of a key along each axis, at the two ends of some offsets
    Vector at_low[MAX_CELL_DIMS]
    Vector at_high[MAX_CELL_DIMS]


cdef struct ImageGroup:
    bint has_zero
    Py_ssize_t n_shifts
    double shift[IMAGE_GROUP_SIZE][MAX_CELL_DIMS]  # the images other than zero
    bint is_first  # whether no group has set the keys yet


cdef inline double image_coordinate(
    const Space* space, Py_ssize_t image, Py_ssize_t axis
) noexcept nogil:
    return space.images[axis * space.cell.image_stride + image]


cdef inline void gather_images(
    ImageGroup* group, const Space* space, const int32_t* images, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i, axis
    cdef Py_ssize_t n_shifts = 0
    for i in range(count):
        for axis in range(space.dims):
            group.shift[n_shifts][axis] = image_coordinate(space, images[i], axis)
        n_shifts += images[i] != 0
    group.n_shifts = n_shifts
    group.has_zero = n_shifts < count


cdef inline Vector load_images(
    const Space* space, Py_ssize_t first, Py_ssize_t axis
) noexcept nogil:
    return load(space.images + axis * space.cell.image_stride + first)


cdef inline Vector offset_term(Vector offset, bint is_square) noexcept nogil:
    """Return an axis's share of a key, from an offset of either sign."""
    if is_square:
        return multiply(offset, offset)
    return maximum(offset, subtract(splat(0), offset))


cdef inline Vector gap_term(Vector low, Vector high, Vector image, bint is_square) noexcept nogil:
    """Return the least share of a key, for offsets from `low` to `high` along an axis."""
    gap = maximum(maximum(subtract(low, image), subtract(image, high)), splat(0))
    return multiply(gap, gap) if is_square else gap


cdef inline void bound_queries(
    Bounds* bounds, const double* queries, Py_ssize_t dims
) noexcept nogil:
    """Find the bounds of queries that are stored as dims by LANES."""
    cdef Py_ssize_t axis, lane
    cdef double low, high
    for axis in range(dims):
        low = queries[axis * LANES]
        high = low
        for lane in range(1, LANES):
            low = min(low, queries[axis * LANES + lane])
            high = max(high, queries[axis * LANES + lane])
        bounds.low[axis] = low
        bounds.high[axis] = high


cdef inline void bound_offsets_to_listed(
    Bounds* bounds, const double* x, const int32_t* listed, Py_ssize_t count, Py_ssize_t dims
) noexcept nogil:
    """Turn the bounds of some queries into those of their offsets from the listed rows of x."""
    cdef Bounds rows
    cdef Py_ssize_t axis, i
    for axis in range(dims):
        rows.low[axis] = INFINITY
        rows.high[axis] = -INFINITY
    for i in range(count):
        row = x + listed[i] * dims
        for axis in range(dims):
            rows.low[axis] = min(rows.low[axis], row[axis])
            rows.high[axis] = max(rows.high[axis], row[axis])
    for axis in range(dims):
        bounds.low[axis] -= rows.high[axis]
        bounds.high[axis] -= rows.low[axis]


cdef inline void bound_offsets_to_node(
    Bounds* bounds, const double* node_box, Py_ssize_t dims
) noexcept nogil:
    """Turn the bounds of some queries into those of their offsets from a node's points."""
    cdef Py_ssize_t axis
    for axis in range(dims):
        bounds.low[axis] -= node_box[2 * axis + 1]
        bounds.high[axis] -= node_box[2 * axis]


cdef inline Py_ssize_t list_flagged_images(
    const Space* space, Py_ssize_t first, Vector values, double limit, int32_t* listed
) noexcept nogil:
    """List those of the WIDTH images from `first` whose value is within a limit. Count them."""
    cdef double value[MAX_WIDTH]
    cdef Py_ssize_t lane
    cdef Py_ssize_t count = 0
    if not any_at_most(values, splat(limit)):
        return 0
    store(value, values)
    for lane in range(min(<Py_ssize_t>WIDTH, space.cell.n_images - first)):
        listed[count] = <int32_t>(first + lane)
        count += value[lane] <= limit
    return count


cdef inline Py_ssize_t list_images_within(
    const Space* space, const Bounds* offsets, double bound, int32_t* listed
) noexcept nogil:
    """List the images that could give one of the offsets a key within a bound. Count them."""
    cdef bint is_square = keys_are_squares(space)
    cdef Py_ssize_t part, axis
    cdef Py_ssize_t count = 0
    for part in range(ceil_div(space.cell.n_images, WIDTH)):
        key = splat(0)
        for axis in range(space.dims):
            image = load_images(space, part * WIDTH, axis)
            term = gap_term(splat(offsets.low[axis]), splat(offsets.high[axis]), image, is_square)
            key = add(key, term)
        count += list_flagged_images(space, part * WIDTH, key, bound, listed + count)
    return count


cdef inline Py_ssize_t central_image(
    const Space* space, const Bounds* offsets, Py_ssize_t dims, bint is_square
) noexcept nogil:
    """Return an image that is nearest to the middle of the offsets."""
    cdef double least_key[MAX_WIDTH]
    cdef double least_part[MAX_WIDTH]
    cdef Py_ssize_t part, axis, lane
    cdef Py_ssize_t best_lane = 0
    best_key = splat(INFINITY)
    best_part = splat(0)
    for part in range(ceil_div(space.cell.n_images, WIDTH)):
        key = splat(0)
        for axis in range(dims):
            middle = splat((offsets.low[axis] + offsets.high[axis]) / 2)
            offset = subtract(middle, load_images(space, part * WIDTH, axis))
            key = add(key, offset_term(offset, is_square))
        best_part = if_less(key, best_key, splat(part), best_part)
        best_key = minimum(key, best_key)
    store(least_key, best_key)
    store(least_part, best_part)
    for lane in range(1, WIDTH):
        if least_key[lane] < least_key[best_lane]:
            best_lane = lane
    return min(<Py_ssize_t>least_part[best_lane] * WIDTH + best_lane, space.cell.n_images - 1)


cdef inline void set_rival(
    Rival* rival, const Space* space, const Bounds* offsets, Py_ssize_t dims, bint is_square
) noexcept nogil:
    """Make the central image the rival, with its terms raised by the slack."""
    cdef Py_ssize_t axis
    cdef Py_ssize_t central = central_image(space, offsets, dims, is_square)
    cdef double shift
    slack = splat(1 + IMAGE_KEY_SLACK)
    for axis in range(dims):
        shift = image_coordinate(space, central, axis)
        at_low = offset_term(splat(offsets.low[axis] - shift), is_square)
        at_high = offset_term(splat(offsets.high[axis] - shift), is_square)
        rival.at_low[axis] = multiply(at_low, slack)
        rival.at_high[axis] = multiply(at_high, slack)


cdef inline Vector least_excess(
    const Space* space, const Bounds* offsets, const Rival* rival, Py_ssize_t first,
    Py_ssize_t dims, bint is_square,
) noexcept nogil:
    """Return the least by which the keys of the WIDTH images from `first` exceed the rival's.

    Along an axis that excess only rises or only falls, so it is least at one end of the offsets.
    """
    cdef Py_ssize_t axis
    total = splat(0)
    for axis in range(dims):
        image = load_images(space, first, axis)
        at_low = offset_term(subtract(splat(offsets.low[axis]), image), is_square)
        at_high = offset_term(subtract(splat(offsets.high[axis]), image), is_square)
        excess_at_low = subtract(at_low, rival.at_low[axis])
        excess_at_high = subtract(at_high, rival.at_high[axis])
        total = add(total, minimum(excess_at_low, excess_at_high))
    return total
