# cython: cdivision=True, cpow=True, infer_types=True
"""A periodic cell, rectangular or slanted: wrapping a point, and the nearest image of an offset.

`read_cell` in box.pxd makes one. All that is here is in the caller's units, and also works for the
cell of open space, in which nothing is periodic.

A slanted cell's points are wrapped into its *brick*, the right-angled box whose edges are the
cell's vectors, each less its parts along those before it. A brick tiles space as the cell does. For
a cell in the triangular form of simulation codes, its edges lie along the axes.
"""

from libc.math cimport INFINITY, fabs, floor, fmod, rint

cdef enum:
    # A slanted cell has at most this many dimensions. Each one has about four times the images.
    MAX_CELL_DIMS = 6
    # The table of images is padded to a multiple of this, the lanes of the widest vector.
    MAX_WIDTH = 8


cdef extern from *:
    """
    #define BRICK_SHIFT 1.2345678e-6
    #define MOST_CELLS_AWAY 4.5e15
    """
    # The brick starts this share of each edge before the origin. Points often lie just on a cell's
    # faces, where rounding would send some of them to one side and their images to the other.
    const double BRICK_SHIFT
    # From this many cells away, a double has no digit left for the place within a cell.
    const double MOST_CELLS_AWAY


cdef struct PeriodicCell:
    Py_ssize_t dims
    const double* period  # along each axis, INFINITY if it is open; NULL unless rectangular

    # The rest is 0 or NULL unless the cell is slanted.
    Py_ssize_t n_vectors  # dims, less the open axes
    # These three are n_vectors by dims.
    const double* vectors  # short and nearly at right angles, with the lattice of the caller's
    const double* inverse  # a point's product with row i is its multiple of vector i
    const double* normals  # a point's product with row i is its multiple of the brick's edge i
    double least_height  # the brick's shortest edge; no two images of a point are closer
    # Every lattice vector that can be the nearest to the offset between two wrapped points. The
    # first is zero, and each one's opposite is there too.
    Py_ssize_t n_images
    Py_ssize_t image_stride  # n_images, rounded up to whole vectors with copies of the last
    const double* images  # dims by image_stride


cdef inline bint is_slanted(const PeriodicCell* cell) noexcept nogil:
    return cell.n_vectors > 0


cdef inline bint is_periodic(const PeriodicCell* cell) noexcept nogil:
    """Tell whether there is a box, even if all its axes are open."""
    return cell.period != NULL or is_slanted(cell)


cdef inline double dot_product(const double* a, const double* b, Py_ssize_t dims) noexcept nogil:
    cdef Py_ssize_t axis
    cdef double total = 0
    for axis in range(dims):
        total += a[axis] * b[axis]
    return total


cdef inline void subtract_multiple(
    double* row, double multiple, const double* vector, Py_ssize_t dims
) noexcept nogil:
    cdef Py_ssize_t axis
    for axis in range(dims):
        row[axis] -= multiple * vector[axis]


cdef inline double cell_fraction(
    const PeriodicCell* cell, const double* row, Py_ssize_t i
) noexcept nogil:
    """Return a point's multiple of the cell's vector i, which is below dims. An open one has 0."""
    if cell.period != NULL:
        return row[i] / cell.period[i]
    if i < cell.n_vectors:
        return dot_product(row, cell.inverse + i * cell.dims, cell.dims)
    return 0


cdef inline double wrap_into_period(double value, double period) noexcept nogil:
    """Return the value's image in [0, period). An infinite period leaves it as it is."""
    if 0 <= value < period or period == INFINITY:
        return value
    value = fmod(value, period)
    value += period if value < 0 else 0
    # A tiny negative value has just been rounded up to the period itself.
    return value if value < period else 0


cdef inline void move_to_origin(const PeriodicCell* cell, double* row) noexcept nogil:
    """Zero a point's coordinates, other than those along open axes."""
    cdef Py_ssize_t at
    for at in range(cell.n_vectors * cell.dims):
        if cell.vectors[at] != 0:
            row[at % cell.dims] = 0


cdef inline bint step_into_brick(
    const PeriodicCell* cell, double* row, Py_ssize_t dims
) noexcept nogil:
    """Move a point by whole vectors into the brick, up to rounding. Tell whether it moved."""
    cdef Py_ssize_t i
    cdef double place
    cdef bint has_moved = False
    # A vector has no part along the later edges, so these steps do not undo one another.
    for i in reversed(range(cell.n_vectors)):
        place = dot_product(row, cell.normals + i * dims, dims) + BRICK_SHIFT
        if 0 <= place < 1:
            continue
        if not fabs(place) < MOST_CELLS_AWAY:
            move_to_origin(cell, row)
            return True
        subtract_multiple(row, floor(place), cell.vectors + i * dims, dims)
        has_moved = True
    return has_moved


cdef inline bint is_near_brick(
    const PeriodicCell* cell, const double* row, Py_ssize_t dims
) noexcept nogil:
    """Tell whether a point is in the brick, or outside by no more than BRICK_SHIFT."""
    cdef Py_ssize_t i
    for i in range(cell.n_vectors):
        if not -2 * BRICK_SHIFT <= dot_product(row, cell.normals + i * dims, dims) <= 1:
            return False
    return True


cdef inline void wrap_into_brick(
    const PeriodicCell* cell, const double* row, double* out, Py_ssize_t dims
) noexcept nogil:
    cdef Py_ssize_t axis
    for axis in range(dims):
        out[axis] = row[axis]
    # From far away, rounding can leave a point outside, and the next step mends that.
    while step_into_brick(cell, out, dims) and not is_near_brick(cell, out, dims):
        pass


cdef inline void wrap_point(
    const PeriodicCell* cell, const double* row, double* out
) noexcept nogil:
    """Write the image of a finite point that is in the box, or in the brick. `out` may be `row`."""
    cdef Py_ssize_t axis
    if cell.period != NULL:
        for axis in range(cell.dims):
            out[axis] = wrap_into_period(row[axis], cell.period[axis])
        return
    if cell.dims == 3:  # Given the number of axes, the compiler unrolls the loops over them.
        wrap_into_brick(cell, row, out, 3)
    else:
        wrap_into_brick(cell, row, out, cell.dims)


cdef inline void shorten_slanted_offset(const PeriodicCell* cell, double* offset) noexcept nogil:
    cdef Py_ssize_t dims = cell.dims
    cdef Py_ssize_t i, image, axis
    cdef Py_ssize_t nearest = 0
    cdef double multiple, square, least_square, part
    for i in reversed(range(cell.n_vectors)):
        multiple = rint(dot_product(offset, cell.normals + i * dims, dims))
        subtract_multiple(offset, multiple, cell.vectors + i * dims, dims)
    least_square = dot_product(offset, offset, dims)
    if 4 * least_square <= cell.least_height * cell.least_height:
        return
    for image in range(1, cell.n_images):
        square = 0
        for axis in range(dims):
            part = offset[axis] - cell.images[axis * cell.image_stride + image]
            square += part * part
        if square < least_square:
            least_square = square
            nearest = image
    for axis in range(dims):
        offset[axis] -= cell.images[axis * cell.image_stride + nearest]


cdef inline void minimum_image(
    const PeriodicCell* cell, const double* start, const double* end, double* offset
) noexcept nogil:
    """Write the shortest offset from `start` to any image of `end`. Neither need be wrapped.

    A slanted cell must not have been read for the Manhattan metric, which has other images.
    """
    cdef Py_ssize_t axis
    for axis in range(cell.dims):
        offset[axis] = end[axis] - start[axis]
    if is_slanted(cell):
        shorten_slanted_offset(cell, offset)
    elif cell.period != NULL:
        for axis in range(cell.dims):
            if 2 * fabs(offset[axis]) > cell.period[axis]:
                offset[axis] -= rint(offset[axis] / cell.period[axis]) * cell.period[axis]
