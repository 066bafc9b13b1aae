# cython: cdivision=True, cpow=True, infer_types=True
"""Whether a cluster that is in one piece comes near one of its own periodic images.

An image is the piece moved by whole multiples of the cell's vectors. For each vector in turn, the
cell is stretched along it, and the piece is moved by each multiple that could bring it near. The
search in the stretched cell tries all the multiples of the other vectors at once.
"""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy, memset

from manifoldc.core.frames.groups cimport largest_key_within
from manifoldc.core.frames.unwrapping cimport CONTACT_ROUNDING, Piece, enter_piece
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_indices, alloc_range, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.cell cimport (
    PeriodicCell, cell_fraction, dot_product, is_slanted, subtract_multiple,
)
from manifoldc.core.space.entrance cimport Rows
from manifoldc.core.space.locate cimport locate_rows
from manifoldc.core.space.points cimport Points
from manifoldc.core.space.source cimport packed_source


cdef struct Extent:  # of a piece, in multiples of one of the cell's vectors
    double low
    double high  # with room for the longest contact


cdef inline bint is_open_axis(const PeriodicCell* cell, Py_ssize_t axis) noexcept nogil:
    cdef Py_ssize_t i
    if not is_slanted(cell):
        return cell.period[axis] == INFINITY
    for i in range(cell.n_vectors):
        if cell.vectors[i * cell.dims + axis] != 0:
            return False
    return True


cdef inline void write_cell_matrix(const PeriodicCell* cell, double* matrix) noexcept nogil:
    """Write the cell as a caller would. Its vectors take the rows of the periodic axes in turn."""
    cdef Py_ssize_t dims = cell.dims
    cdef Py_ssize_t axis
    vector = cell.vectors
    memset(matrix, 0, dims * dims * sizeof(double))
    for axis in range(dims):
        if not is_slanted(cell):
            matrix[axis * dims + axis] = cell.period[axis]
        elif is_open_axis(cell, axis):
            matrix[axis * dims + axis] = INFINITY
        else:
            memcpy(matrix + axis * dims, vector, dims * sizeof(double))
            vector += dims


cdef inline double vector_length(const PeriodicCell* cell, Py_ssize_t i) noexcept nogil:
    if not is_slanted(cell):
        return cell.period[i]
    vector = cell.vectors + i * cell.dims
    return sqrt(dot_product(vector, vector, cell.dims))


cdef inline Extent extent_along(const Piece* piece, Py_ssize_t i, double limit) noexcept nogil:
    cdef Py_ssize_t dims = piece.cell.dims
    cdef Py_ssize_t row
    cdef double fraction
    cdef Extent extent = Extent(low=INFINITY, high=-INFINITY)
    for row in range(piece.count):
        fraction = cell_fraction(piece.cell, piece.x + row * dims, i)
        extent.low = min(extent.low, fraction)
        extent.high = max(extent.high, fraction)
    if is_slanted(piece.cell):
        inverse = piece.cell.inverse + i * dims
        extent.high += limit * sqrt(dot_product(inverse, inverse, dims))
    else:
        extent.high += limit / piece.cell.period[i]
    return extent


cdef inline bint any_near(
    Workspace* ws, const Points* points, const double* x, Py_ssize_t count, double limit
) noexcept nogil:
    """Tell whether any of `count` rows is within `limit` of a point."""
    cdef Py_ssize_t i
    cdef double least_key = INFINITY
    source = packed_source(x, points.space.dims)
    since = mark_scratch(ws)
    listed = alloc_range(ws, count)
    key = alloc_doubles(ws, count)
    found = alloc_indices(ws, count)
    if failed(ws):
        return False
    locate_rows(ws, points, &source, count, listed, count, key, found)
    if failed(ws):
        return False
    for i in range(count):
        least_key = min(least_key, key[i])
    release_scratch(ws, since)
    return least_key <= largest_key_within(&points.space, limit)


cdef inline bint touches_image_along(
    Workspace* ws, const Piece* piece, Py_ssize_t axis, Py_ssize_t i, double limit
) noexcept nogil:
    """Try the images that are moved along vector i, which is row `axis` of the cell's matrix."""
    cdef Py_ssize_t dims = piece.cell.dims
    cdef Py_ssize_t multiple, row, n_moved
    cdef Points points
    cdef Rows rows
    extent = extent_along(piece, i, limit)
    cdef Py_ssize_t most = <Py_ssize_t>(extent.high - extent.low)
    if most == 0:
        return False
    matrix = alloc_doubles(ws, dims * dims)
    moved = alloc_doubles(ws, piece.count * dims)
    if failed(ws):
        return False

    # No contact reaches across a cell that is twice as long as the largest multiple.
    vector = piece.spare
    write_cell_matrix(piece.cell, matrix)
    memcpy(vector, matrix + axis * dims, dims * sizeof(double))
    subtract_multiple(matrix + axis * dims, -2 * most, vector, dims)
    enter_piece(ws, piece, matrix, dims * dims, &points, &rows)
    for multiple in range(1, most + 1):
        if failed(ws):
            break
        n_moved = 0
        for row in range(piece.count):
            memcpy(moved + n_moved * dims, piece.x + row * dims, dims * sizeof(double))
            subtract_multiple(moved + n_moved * dims, -multiple, vector, dims)
            n_moved += cell_fraction(piece.cell, moved + n_moved * dims, i) <= extent.high
        if n_moved > 0 and any_near(ws, &points, moved, n_moved, limit):
            return True
    return False


cdef inline bint touches_own_image(Workspace* ws, const Piece* piece, double limit) noexcept nogil:
    """Tell whether a row comes within `limit` of a row of another image of the piece."""
    cdef Py_ssize_t axis, i
    cdef Py_ssize_t n_tried = 0
    cdef bint touches = False
    cell = piece.cell
    limit *= 1 + CONTACT_ROUNDING
    since = mark_scratch(ws)
    for axis in range(cell.dims):
        if touches or is_open_axis(cell, axis):
            continue
        i = n_tried if is_slanted(cell) else axis
        n_tried += 1
        touches = vector_length(cell, i) <= limit or touches_image_along(ws, piece, axis, i, limit)
        release_scratch(ws, since)
    return touches
