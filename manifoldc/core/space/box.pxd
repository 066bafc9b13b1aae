# cython: cdivision=True, cpow=True, infer_types=True
"""A caller's box, as lengths, as vectors, or as lengths and angles: checked, and made a cell."""

from libc.math cimport INFINITY, cos, fabs, isfinite, sqrt
from libc.string cimport memcpy, memset

from manifoldc.core.header cimport MC_BAD_OPTION, MC_MANHATTAN, mc_options
from manifoldc.core.runtime.checks cimport largest_magnitude
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.cell cimport MAX_CELL_DIMS, PeriodicCell
from manifoldc.core.space.lattice cimport Lattice, make_slanted_cell


cdef extern from *:
    """
    #define RADIANS_PER_DEGREE 0.017453292519943295
    #define FLAT_SQUARED_VOLUME 1e-14
    #define MIN_CELL_VECTOR 1e-100
    #define MAX_CELL_VECTOR 1e100
    """
    const double RADIANS_PER_DEGREE
    # Rounding in three cosines can give a flat cell of unit vectors a squared volume of this.
    const double FLAT_SQUARED_VOLUME
    # Between these, the squares of a slanted cell's vectors are far inside the range of a double.
    const double MIN_CELL_VECTOR
    const double MAX_CELL_VECTOR


cdef inline void check_lengths(
    Workspace* ws, const double* lengths, Py_ssize_t dims
) noexcept nogil:
    cdef Py_ssize_t axis
    for axis in range(dims):
        if not lengths[axis] > 0:  # This also refuses NaN.
            fail(
                ws, MC_BAD_OPTION, "box must be positive, but is %g on axis %.0f",
                lengths[axis], axis,
            )
            return


cdef inline void read_lengths(
    Workspace* ws, PeriodicCell* cell, const double* lengths, Py_ssize_t stride
) noexcept nogil:
    """Make a rectangular cell of every `stride`th value."""
    cdef Py_ssize_t axis
    period = alloc_doubles(ws, cell.dims)
    if failed(ws):
        return
    for axis in range(cell.dims):
        period[axis] = lengths[axis * stride]
    check_lengths(ws, period, cell.dims)
    cell.period = period


cdef inline bint is_diagonal(const double* matrix, Py_ssize_t dims) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(dims * dims):
        if matrix[at] != 0 and at % (dims + 1) != 0:
            return False
    return True


cdef inline void check_open_axis(
    Workspace* ws, const double* matrix, Py_ssize_t dims, Py_ssize_t axis
) noexcept nogil:
    cdef Py_ssize_t other
    for other in range(dims):
        if other != axis and (matrix[axis * dims + other] != 0 or matrix[other * dims + axis] != 0):
            fail(
                ws, MC_BAD_OPTION,
                "box is open along axis %.0f, so that must be at right angles to vector %.0f",
                axis, other,
            )


cdef inline void check_cell_vector(
    Workspace* ws, const double* vector, Py_ssize_t dims, Py_ssize_t i
) noexcept nogil:
    cdef double largest = largest_magnitude(vector, dims)
    if not isfinite(largest):
        fail(ws, MC_BAD_OPTION, "box has NaN or infinity in vector %.0f", i, 0)
    elif largest == 0:
        fail(ws, MC_BAD_OPTION, "box is flat: vector %.0f is zero", i, 0)
    elif not MIN_CELL_VECTOR <= largest <= MAX_CELL_VECTOR:
        fail(
            ws, MC_BAD_OPTION,
            "box has a magnitude of %g in vector %.0f; a slanted one needs 1e-100 to 1e100",
            largest, i,
        )


cdef inline void read_vectors(
    Workspace* ws, PeriodicCell* cell, const double* matrix, bint is_manhattan
) noexcept nogil:
    """Make a cell of a square matrix's rows. Infinity on the diagonal makes that axis open."""
    cdef Py_ssize_t dims = cell.dims
    cdef Py_ssize_t i
    cdef Lattice lattice
    if is_diagonal(matrix, dims):
        read_lengths(ws, cell, matrix, dims + 1)
        return
    if dims > MAX_CELL_DIMS:
        fail(
            ws, MC_BAD_OPTION, "a slanted box can have at most %.0f dimensions, not %.0f",
            MAX_CELL_DIMS, dims,
        )
        return

    lattice.dims = dims
    lattice.n_vectors = 0
    for i in range(dims):
        if matrix[i * dims + i] == INFINITY:
            check_open_axis(ws, matrix, dims, i)
        else:
            check_cell_vector(ws, matrix + i * dims, dims, i)
            memcpy(lattice.vectors[lattice.n_vectors], matrix + i * dims, dims * sizeof(double))
            lattice.n_vectors += 1
    if failed(ws):
        return
    make_slanted_cell(ws, cell, &lattice, is_manhattan)


cdef inline double cosine_of_degrees(double angle) noexcept nogil:
    """Return the cosine, with no rounding for the angles that have a simple one."""
    if fabs(angle - 90) == 0 or fabs(angle - 90) == 30:
        return (90 - angle) / 60
    return cos(angle * RADIANS_PER_DEGREE)


cdef inline void vectors_from_angles(
    Workspace* ws, const double* box, double* matrix
) noexcept nogil:
    """Turn a, b, c, α, β and γ into three vectors, with a along x and b in the plane of x and y."""
    cdef Py_ssize_t i
    cdef double cos_alpha, cos_beta, cos_gamma, sin_gamma, rise_square
    check_lengths(ws, box, 3)
    for i in range(3, 6):
        if not 0 < box[i] < 180:
            fail(
                ws, MC_BAD_OPTION, "box has an angle of %g, not between 0 and 180 degrees",
                box[i], 0,
            )
    if failed(ws):
        return

    cos_alpha = cosine_of_degrees(box[3])
    cos_beta = cosine_of_degrees(box[4])
    cos_gamma = cosine_of_degrees(box[5])
    sin_gamma = sqrt(1 - cos_gamma * cos_gamma)
    memset(matrix, 0, 9 * sizeof(double))
    matrix[0] = 1
    matrix[3] = cos_gamma
    matrix[4] = sin_gamma
    matrix[6] = cos_beta
    matrix[7] = (cos_alpha - cos_beta * cos_gamma) / sin_gamma
    rise_square = 1 - matrix[6] * matrix[6] - matrix[7] * matrix[7]
    if not rise_square * sin_gamma * sin_gamma > FLAT_SQUARED_VOLUME:
        fail(
            ws, MC_BAD_OPTION,
            "box is flat: each angle must be less than the other two together, and all three less "
            "than 360 degrees",
            0, 0,
        )
        return
    matrix[8] = sqrt(rise_square)
    for i in range(9):
        if matrix[i] != 0:  # An open axis has an infinite length, and its zeros must stay.
            matrix[i] *= box[i // 3]


cdef inline void check_degrees(Workspace* ws, const double* angles) noexcept nogil:
    """Refuse angles that are all under π. They are radians or cosines, and not a needle's."""
    if largest_magnitude(angles, 3) < 180 * RADIANS_PER_DEGREE:
        fail(
            ws, MC_BAD_OPTION, "box has no angle above %g; give lengths, then angles in degrees",
            largest_magnitude(angles, 3), 0,
        )


cdef inline PeriodicCell read_cell(
    Workspace* ws, const mc_options* options, Py_ssize_t d
) noexcept nogil:
    """Return the cell of options.box in d dimensions, in scratch memory. With none, it is open."""
    cdef double matrix[9]
    cdef bint is_manhattan = options.metric == MC_MANHATTAN
    cdef PeriodicCell cell
    memset(&cell, 0, sizeof(PeriodicCell))
    cell.dims = d
    if options.box == NULL:
        return cell
    if options.box_size == 0 or options.box_size == <size_t>d:
        read_lengths(ws, &cell, options.box, 1)
    elif <double>options.box_size == <double>d * d:
        read_vectors(ws, &cell, options.box, is_manhattan)
    elif options.box_size == 6 and d == 3:
        check_degrees(ws, options.box + 3)
        vectors_from_angles(ws, options.box, matrix)
        if not failed(ws):
            read_vectors(ws, &cell, matrix, is_manhattan)
    else:
        fail(
            ws, MC_BAD_OPTION,
            "box_size is %.0f, but with d = %.0f columns it must be d, d * d, or 6 if d is 3",
            options.box_size, d,
        )
    return cell
