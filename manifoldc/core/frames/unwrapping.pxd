# cython: cdivision=True, cpow=True, infer_types=True
"""A cluster in a periodic box, put in one piece.

A cluster that is small beside the box is gathered round one of its rows. Any other is laid out
along its minimum spanning tree, one shortest step at a time.
"""

from libc.math cimport INFINITY, ldexp, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.graph.boruvka cimport link_groups
from manifoldc.core.graph.edges cimport Edges, alloc_edges
from manifoldc.core.header cimport MC_EUCLIDEAN, mc_options
from manifoldc.core.runtime.memory cimport alloc_flags, alloc_indices, mark_scratch, release_scratch
from manifoldc.core.runtime.sets cimport new_disjoint_sets
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.cell cimport PeriodicCell, is_slanted, minimum_image
from manifoldc.core.space.entrance cimport RowInput, Rows, enter_rows
from manifoldc.core.space.points cimport Points
from manifoldc.core.space.source cimport packed_source

cdef enum:
    # How the longest steps of a spanning tree thin out is judged from this many of them.
    TAIL_STEPS = 8


cdef extern from *:
    """
    #define TAIL_SCALES 5.0
    #define MOST_GAP_RATIO 2.0
    #define CONTACT_ROUNDING 1e-9
    """
    # A cluster that goes round the box has one more step than its tree, and that is its longest.
    # If steps thin out exponentially, it is within this many scales of the next, 49 times in 50.
    const double TAIL_SCALES
    # A few steps say little about their scale, so a gap this much longer than all is never a step.
    const double MOST_GAP_RATIO
    # Unwrapping rounds the coordinates, so a contact may be longer than its limit by this share.
    const double CONTACT_ROUNDING


cdef struct Piece:  # the rows of one cluster
    double* x  # count by cell.dims
    Py_ssize_t count
    const PeriodicCell* cell
    double* spare  # room for two rows


cdef inline void move_near(const Piece* piece, const double* anchor, double* row) noexcept nogil:
    """Replace a row by its image that is nearest to the anchor."""
    cdef Py_ssize_t axis
    offset = piece.spare
    minimum_image(piece.cell, anchor, row, offset)
    for axis in range(piece.cell.dims):
        if offset[axis] != row[axis] - anchor[axis]:  # A value that stays is spared the rounding.
            row[axis] = anchor[axis] + offset[axis]


cdef inline double bounding_diameter(const Piece* piece, double unit) noexcept nogil:
    """Return the diameter of a ball that holds the rows, in a unit that keeps squares in range."""
    cdef Py_ssize_t dims = piece.cell.dims
    cdef Py_ssize_t axis, i
    cdef double low, high, square, offset
    cdef double largest_square = 0
    middle = piece.spare
    for axis in range(dims):
        low = piece.x[axis]
        high = low
        for i in range(piece.count):
            low = min(low, piece.x[i * dims + axis])
            high = max(high, piece.x[i * dims + axis])
        middle[axis] = low + (high - low) / 2
    for i in range(piece.count):
        square = 0
        for axis in range(dims):
            offset = (piece.x[i * dims + axis] - middle[axis]) / unit
            square += offset * offset
        largest_square = max(largest_square, square)
    return 2 * sqrt(largest_square)


cdef inline double image_spacing(const PeriodicCell* cell) noexcept nogil:
    """Return a distance within which no point has an image of itself."""
    cdef Py_ssize_t axis
    cdef double least = INFINITY
    if is_slanted(cell):
        return cell.least_height
    for axis in range(cell.dims):
        least = min(least, cell.period[axis])
    return least


cdef inline bint gather_if_small(const Piece* piece, double cutoff) noexcept nogil:
    """Gather the rows round the first. Tell whether that is sure to be right, with no contact."""
    cdef Py_ssize_t i
    cdef double spacing = image_spacing(piece.cell)
    cdef double diameter
    if spacing == INFINITY:
        return True
    for i in range(1, piece.count):
        move_near(piece, piece.x, piece.x + i * piece.cell.dims)
    diameter = bounding_diameter(piece, spacing)
    return diameter + max(diameter, cutoff / spacing) * (1 + CONTACT_ROUNDING) < 1


cdef inline void enter_piece(
    Workspace* ws, const Piece* piece, const double* box, size_t box_size, Points* points,
    Rows* rows,
) noexcept nogil:
    """Make Euclidean points of the rows, in a box."""
    cdef RowInput data
    memset(&data, 0, sizeof(data))
    data.x = packed_source(piece.x, piece.cell.dims)
    data.n = piece.count
    data.d = piece.cell.dims
    data.options.metric = MC_EUCLIDEAN
    data.options.box = box
    data.options.box_size = box_size
    enter_rows(ws, points, rows, &data)


cdef inline void walk_tree(
    Workspace* ws, const Piece* piece, const Points* points, const Edges* tree
) noexcept nogil:
    """Move each point's origin next to that of its parent, from the lowest point outwards."""
    cdef Py_ssize_t dims = piece.cell.dims
    cdef Py_ssize_t n_reached = 1
    cdef Py_ssize_t i
    cdef int32_t end, point, other
    # Edge i has the ends 2 i and 2 i + 1, and the ends at each point form a linked list.
    first_end = alloc_indices(ws, points.count)
    next_end = alloc_indices(ws, 2 * tree.count)
    reached = alloc_indices(ws, points.count)
    is_reached = alloc_flags(ws, points.count)
    if failed(ws):
        return
    memset(first_end, -1, points.count * sizeof(int32_t))
    for end in range(2 * tree.count):
        point = tree.items[end // 2].b if end % 2 else tree.items[end // 2].a
        next_end[end] = first_end[point]
        first_end[point] = end

    reached[0] = points.by_rank[0]
    is_reached[reached[0]] = True
    for i in range(points.count):
        point = reached[i]
        end = first_end[point]
        while end >= 0:
            other = tree.items[end // 2].a if end % 2 else tree.items[end // 2].b
            end = next_end[end]
            if not is_reached[other]:
                anchor = piece.x + points.origin[point] * dims
                move_near(piece, anchor, piece.x + points.origin[other] * dims)
                is_reached[other] = True
                reached[n_reached] = other
                n_reached += 1


cdef inline double longest_likely_step(const Edges* tree) noexcept nogil:
    """Return the longest gap that looks like one more step of a tree, whose edges are sorted."""
    cdef Py_ssize_t n_tail = min(<Py_ssize_t>TAIL_STEPS, tree.count - 1)
    cdef Py_ssize_t i
    cdef double longest
    cdef double scale = 0
    if tree.count == 0:
        return 0
    tail = tree.items + (tree.count - 1 - n_tail)
    longest = tail[n_tail].length
    for i in range(1, n_tail + 1):
        scale += (tail[i].length - tail[0].length) / n_tail
    return min(longest + TAIL_SCALES * scale, MOST_GAP_RATIO * longest)


cdef inline double unwrap_along_tree(
    Workspace* ws, const Piece* piece, const mc_options* options
) noexcept nogil:
    """Put the rows in one piece, and return the longest gap that looks like a step within it."""
    cdef Py_ssize_t dims = piece.cell.dims
    cdef Py_ssize_t i, origin
    cdef double step
    cdef Points points
    cdef Rows rows
    since = mark_scratch(ws)
    enter_piece(ws, piece, options.box, options.box_size, &points, &rows)
    sets = new_disjoint_sets(ws, piece.count)
    tree = alloc_edges(ws, piece.count)
    if failed(ws):
        return 0
    link_groups(ws, &points, sets, &tree)
    walk_tree(ws, piece, &points, &tree)
    if failed(ws):
        return 0
    for i in range(piece.count):
        origin = points.origin[rows.point[i]]
        if origin != i:
            move_near(piece, piece.x + origin * dims, piece.x + i * dims)
    step = ldexp(longest_likely_step(&tree), -points.space.exponent)
    release_scratch(ws, since)
    return step
