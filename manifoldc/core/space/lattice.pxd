# cython: cdivision=True, cpow=True, infer_types=True
"""A slanted cell's lattice: short vectors for it, and the images that a search must compare.

However sheared the caller's cell is, the same lattice has vectors that are nearly at right angles.
The reduction of Lenstra, Lenstra and Lovász finds them, and then few images can be the nearest.
"""

from libc.math cimport INFINITY, ceil, fabs, floor, rint, sqrt
from libc.string cimport memcpy, memset

from manifoldc.core.header cimport MC_BAD_OPTION
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.parallel cimport ceil_div
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.cell cimport (
    BRICK_SHIFT, MAX_CELL_DIMS, MAX_WIDTH, PeriodicCell, dot_product, subtract_multiple,
)

cdef enum:
    # Only the Manhattan metric can reach these two. Its nearest image may be many short vectors
    # from the Euclidean one, if the cell has a far longer vector too.
    MAX_IMAGES = 1 << 17
    MAX_IMAGES_TRIED = 1 << 23


cdef extern from *:
    """
    #define LOVASZ_FACTOR 0.99
    #define MOST_LEAN 0.51
    #define FLAT_GIVEN_RATIO 1e-12
    #define FLAT_REDUCED_RATIO 1e-8
    """
    # Two vectors swap if that shrinks the square of an edge below this share. It is under 1 so that
    # the reduction ends, and so that vectors of equal length keep their order.
    const double LOVASZ_FACTOR
    # A vector may lean over an earlier edge by this share of it. Many cells lean by just a half.
    const double MOST_LEAN
    # A vector that rises from the earlier ones by less than this share of its length may do so
    # only by rounding.
    const double FLAT_GIVEN_RATIO
    # With an edge under this share of the longest, rounding in a wrapped point nears BRICK_SHIFT.
    const double FLAT_REDUCED_RATIO


cdef struct Lattice:
    Py_ssize_t dims
    Py_ssize_t n_vectors
    double vectors[MAX_CELL_DIMS][MAX_CELL_DIMS]
    double edges[MAX_CELL_DIMS][MAX_CELL_DIMS]  # of the brick
    double squares[MAX_CELL_DIMS]  # of the edges' lengths


cdef struct ImageListing:
    const Lattice* lattice
    bint is_manhattan
    # The offset to a nearest image is at most this long within the span of the vectors up to each.
    double radius[MAX_CELL_DIMS]
    double extent[MAX_CELL_DIMS]  # the largest offset between wrapped points, along each axis
    Py_ssize_t n_tried
    Py_ssize_t count
    Py_ssize_t stride
    double* images  # dims by stride, or NULL while they are only counted


# Reduction


cdef inline double edge_multiple(
    const Lattice* lattice, const double* row, Py_ssize_t i
) noexcept nogil:
    return dot_product(row, lattice.edges[i], lattice.dims) / lattice.squares[i]


cdef inline void find_edge(Lattice* lattice, Py_ssize_t i) noexcept nogil:
    """Set edge i from its vector and the earlier edges, by the method of Gram and Schmidt."""
    cdef Py_ssize_t j
    cdef double* edge = lattice.edges[i]
    memcpy(edge, lattice.vectors[i], lattice.dims * sizeof(double))
    for j in range(i):
        subtract_multiple(edge, edge_multiple(lattice, edge, j), lattice.edges[j], lattice.dims)
    lattice.squares[i] = dot_product(edge, edge, lattice.dims)


cdef inline void check_volume(Workspace* ws, Lattice* lattice) noexcept nogil:
    """Find the edges of the caller's vectors, and refuse a cell that is flat."""
    cdef Py_ssize_t i
    cdef double length
    for i in range(lattice.n_vectors):
        find_edge(lattice, i)
        length = sqrt(dot_product(lattice.vectors[i], lattice.vectors[i], lattice.dims))
        if sqrt(lattice.squares[i]) <= FLAT_GIVEN_RATIO * length:
            fail(ws, MC_BAD_OPTION, "box is flat: its vectors are linearly dependent", 0, 0)
            return


cdef inline void shorten_vector(Lattice* lattice, Py_ssize_t i) noexcept nogil:
    """Take whole multiples of the earlier vectors from vector i, and set its edge."""
    cdef Py_ssize_t j
    cdef double lean
    for j in reversed(range(i)):
        lean = edge_multiple(lattice, lattice.vectors[i], j)
        if fabs(lean) > MOST_LEAN:
            subtract_multiple(lattice.vectors[i], rint(lean), lattice.vectors[j], lattice.dims)
    find_edge(lattice, i)


cdef inline void reduce_lattice(Lattice* lattice) noexcept nogil:
    cdef Py_ssize_t axis
    cdef Py_ssize_t i = 0
    cdef double lean
    while i < lattice.n_vectors:
        shorten_vector(lattice, i)
        if i > 0:
            lean = edge_multiple(lattice, lattice.vectors[i], i - 1)
            if lattice.squares[i] < (LOVASZ_FACTOR - lean * lean) * lattice.squares[i - 1]:
                vector = &lattice.vectors[i][0]
                earlier = &lattice.vectors[i - 1][0]
                for axis in range(lattice.dims):
                    vector[axis], earlier[axis] = earlier[axis], vector[axis]
                i -= 1
                continue
        i += 1


# Images


cdef inline double brick_reach() noexcept nogil:
    """Return the most edges by which two wrapped points differ, with room for rounding."""
    return 1 + 4 * BRICK_SHIFT


cdef inline bint is_outdone(const ImageListing* listing, const double* image) noexcept nogil:
    """Tell whether one vector's step from an image is nearer to every offset, by Manhattan."""
    cdef Py_ssize_t i, side, axis
    cdef double gain, step, worst
    lattice = listing.lattice
    for i in range(lattice.n_vectors):
        for side in range(2):
            gain = 0
            for axis in range(lattice.dims):
                step = lattice.vectors[i][axis] if side else -lattice.vectors[i][axis]
                # The step gains least for the offset that lies farthest against it.
                worst = (-listing.extent[axis] if step > 0 else listing.extent[axis]) - image[axis]
                gain += fabs(worst) - fabs(worst - step)
            if gain > BRICK_SHIFT * sqrt(lattice.squares[i]):
                return True
    return False


cdef inline void add_image(ImageListing* listing, const double* image) noexcept nogil:
    cdef Py_ssize_t axis
    if listing.images != NULL:
        for axis in range(listing.lattice.dims):
            listing.images[axis * listing.stride + listing.count] = image[axis]
    listing.count += 1


cdef inline void list_images_from(
    ImageListing* listing, const double* start, Py_ssize_t i, double spare_square
) noexcept nogil:
    """List the images that are `start` plus multiples of the vectors up to i, other than zero.

    `spare_square` is what the later edges have left of the square of the largest radius.
    """
    cdef double image[MAX_CELL_DIMS]
    cdef double height, place, reach, multiple, beyond
    lattice = listing.lattice
    if i < 0:
        listing.n_tried += 1
        if dot_product(start, start, lattice.dims) == 0:
            return
        if not (listing.is_manhattan and is_outdone(listing, start)):
            add_image(listing, start)
        return
    height = sqrt(lattice.squares[i])
    place = edge_multiple(lattice, start, i)
    reach = brick_reach() + min(listing.radius[i], sqrt(max(spare_square, 0))) / height
    multiple = ceil(-reach - place)
    while multiple <= floor(reach - place) and listing.n_tried <= MAX_IMAGES_TRIED:
        memcpy(image, start, lattice.dims * sizeof(double))
        subtract_multiple(image, -multiple, lattice.vectors[i], lattice.dims)
        beyond = max(fabs(place + multiple) - brick_reach(), 0) * height
        list_images_from(listing, image, i - 1, spare_square - beyond * beyond)
        multiple += 1


cdef inline void list_images(ImageListing* listing) noexcept nogil:
    cdef double origin[MAX_CELL_DIMS]
    cdef Py_ssize_t last = listing.lattice.n_vectors - 1
    memset(origin, 0, sizeof(origin))
    listing.n_tried = 0
    listing.count = 0
    add_image(listing, origin)
    list_images_from(listing, origin, last, listing.radius[last] * listing.radius[last])


cdef inline void bound_offsets(ImageListing* listing) noexcept nogil:
    """Set the radii and the extent.

    Some image of an offset is within half of each edge, and the nearest is no farther than that.
    By Euclid's distance, the same holds within the span of the first few vectors.
    """
    cdef Py_ssize_t i, axis
    cdef double squares = 0
    cdef double manhattan = 0
    lattice = listing.lattice
    for i in range(lattice.n_vectors):
        squares += lattice.squares[i]
        listing.radius[i] = sqrt(squares) / 2
        for axis in range(lattice.dims):
            listing.extent[axis] += brick_reach() * fabs(lattice.edges[i][axis])
            manhattan += fabs(lattice.edges[i][axis]) / 2
    if listing.is_manhattan:
        for i in range(lattice.n_vectors):
            listing.radius[i] = manhattan


cdef inline void set_images(
    Workspace* ws, PeriodicCell* cell, const Lattice* lattice, bint is_manhattan
) noexcept nogil:
    cdef ImageListing listing
    cdef Py_ssize_t axis, image
    memset(&listing, 0, sizeof(listing))
    listing.lattice = lattice
    listing.is_manhattan = is_manhattan
    bound_offsets(&listing)
    list_images(&listing)
    if listing.n_tried > MAX_IMAGES_TRIED or listing.count > MAX_IMAGES:
        fail(
            ws, MC_BAD_OPTION,
            "box is slanted, and so long and thin that the manhattan metric has too many images "
            "to compare; use the euclidean metric",
            0, 0,
        )
    listing.stride = ceil_div(listing.count, MAX_WIDTH) * MAX_WIDTH
    listing.images = alloc_doubles(ws, lattice.dims * listing.stride)
    if failed(ws):
        return

    list_images(&listing)
    for axis in range(lattice.dims):
        along_axis = listing.images + axis * listing.stride
        for image in range(listing.count, listing.stride):
            along_axis[image] = along_axis[listing.count - 1]
    cell.n_images = listing.count
    cell.image_stride = listing.stride
    cell.images = listing.images


# The cell


cdef inline void set_vectors(
    Workspace* ws, PeriodicCell* cell, const Lattice* lattice
) noexcept nogil:
    """Give the cell the vectors of a reduced lattice, and what follows from them."""
    cdef Py_ssize_t dims = lattice.dims
    cdef Py_ssize_t i, later, axis
    cdef double lean
    cdef double greatest_height = 0
    vectors = alloc_doubles(ws, lattice.n_vectors * dims)
    normals = alloc_doubles(ws, lattice.n_vectors * dims)
    inverse = alloc_doubles(ws, lattice.n_vectors * dims)
    if failed(ws):
        return

    cell.least_height = INFINITY
    for i in reversed(range(lattice.n_vectors)):
        cell.least_height = min(cell.least_height, sqrt(lattice.squares[i]))
        greatest_height = max(greatest_height, sqrt(lattice.squares[i]))
        for axis in range(dims):
            vectors[i * dims + axis] = lattice.vectors[i][axis]
            normals[i * dims + axis] = lattice.edges[i][axis] / lattice.squares[i]
            inverse[i * dims + axis] = normals[i * dims + axis]
        for later in range(i + 1, lattice.n_vectors):
            lean = edge_multiple(lattice, lattice.vectors[later], i)
            subtract_multiple(inverse + i * dims, lean, inverse + later * dims, dims)
    if not cell.least_height >= FLAT_REDUCED_RATIO * greatest_height:
        fail(
            ws, MC_BAD_OPTION, "box is nearly flat: it is %g thick and %g long",
            cell.least_height, greatest_height,
        )
    cell.n_vectors = lattice.n_vectors
    cell.vectors = vectors
    cell.normals = normals
    cell.inverse = inverse


cdef inline void make_slanted_cell(
    Workspace* ws, PeriodicCell* cell, Lattice* lattice, bint is_manhattan
) noexcept nogil:
    """Fill a cell from the caller's vectors, which are in `lattice`."""
    check_volume(ws, lattice)
    if failed(ws):
        return
    reduce_lattice(lattice)
    set_vectors(ws, cell, lattice)
    if failed(ws):
        return
    set_images(ws, cell, lattice, is_manhattan)
