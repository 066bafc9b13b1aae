# cython: cdivision=True, cpow=True, infer_types=True
"""The k-d tree's middle levels as cells: balls that carry series about their centres.

A cell's series are in units of its radius, so that no power can overflow. Each is made from
its points, and spread back over them, directly: there are few levels, and nothing is shifted.
A cell always has three axes, and those that the points lack are 0.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t

from manifoldc.core.potential.expansions cimport (
    Series, fill_derivatives, fill_powers, scale_by_degree,
)
from manifoldc.core.potential.pair_kernel cimport STRIPES, add_into, sum_stripes
from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, alloc_indices
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, divide, load, multiply, splat, square_root, subtract,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport LANES, node_count
from manifoldc.core.space.points cimport Points, coordinates, padded_count

cdef enum:
    # A block has at most this many times sqrt(n) points. There are then O(n) pairs of blocks.
    BLOCK_SIZE_PER_ROOT = 8

    # In a small cell, exact pairs cost less than series. So a cell is not divided if it has
    # at most this many points, plus one for every TERMS_PER_EXTRA_POINT terms of a series.
    UNDIVIDED_POINTS = 2 * LANES
    TERMS_PER_EXTRA_POINT = 3

    # A smaller ball lets more pairs of cells use series. In three dimensions, fit_ball tries
    # this many centres; in fewer, the search costs what it saves.
    BALL_TRIES = 8
    # The centre moves 1/14 of the way to the farthest point, then 1/16, and so on. The steps
    # shrink so that it settles. Their sizes affect only the cost, as every radius is measured.
    FIRST_STEP_DIVISOR = 14
    STEP_DIVISOR_GROWTH = 2


cdef struct Cell:  # Cells are stored in preorder, so the left child is the next cell.
    int32_t first  # its points are [first, stop)
    int32_t stop
    int32_t right  # the index of its right child, or 0 if it is not divided
    double centre[3]
    double radius
    double* moments  # (n_terms,) the multipole series of its points; the first is their weight
    double* local  # (n_terms,) the far field's derivatives at its centre; the first is its value


cdef struct Forest:  # A block is a subtree of cells, and the unit of work for a thread.
    const Points* points
    Series series
    Cell* cells
    Py_ssize_t n_cells
    Py_ssize_t n_blocks  # a power of two
    int32_t* roots  # (n_blocks + 1,) each block's first cell, and then n_cells
    double* sums  # of the pulls on each point, padded to whole leaves


cdef inline void add_cells(Forest* forest, Py_ssize_t node_index) noexcept nogil:
    """Make cells of a node and of those below it, until pairs are cheaper than series."""
    cdef Py_ssize_t dims = forest.points.space.dims
    cdef Py_ssize_t extra_points = forest.series.n_terms // TERMS_PER_EXTRA_POINT
    cdef Py_ssize_t axis
    node = &forest.points.nodes[node_index]
    box = forest.points.boxes + 2 * dims * node_index

    cell = &forest.cells[forest.n_cells]
    forest.n_cells += 1
    cell.first = node.first
    cell.stop = node.stop
    cell.right = 0
    for axis in range(3):
        cell.centre[axis] = (box[2 * axis] + box[2 * axis + 1]) / 2 if axis < dims else 0

    if node.stop - node.first > UNDIVIDED_POINTS + extra_points:
        add_cells(forest, node_index + 1)
        cell.right = <int32_t>forest.n_cells
        add_cells(forest, node.right)


cdef inline Py_ssize_t node_at_depth(
    const Points* points, int depth, Py_ssize_t place
) noexcept nogil:
    """Return the node of the k-d tree that has this place, from the left, at this depth."""
    cdef Py_ssize_t node_index = 0
    cdef int level
    for level in reversed(range(depth)):
        if (place >> level) & 1:
            node_index = points.nodes[node_index].right
        else:
            node_index += 1
    return node_index


cdef inline void build_forest(
    Workspace* ws, Forest* forest, const Points* points, Series series, double* sums
) noexcept nogil:
    """Cut the k-d tree into blocks of cells. Their radii and series are left to be filled in."""
    cdef Py_ssize_t block, i
    cdef int depth = 0
    while (points.count >> depth) > BLOCK_SIZE_PER_ROOT * sqrt(points.count):
        depth += 1
    forest.points = points
    forest.series = series
    forest.sums = sums
    forest.n_cells = 0
    forest.n_blocks = 1 << depth
    forest.cells = <Cell*>alloc(ws, node_count(points.count), sizeof(Cell))
    forest.roots = alloc_indices(ws, forest.n_blocks + 1)
    if failed(ws):
        return
    for block in range(forest.n_blocks):
        forest.roots[block] = <int32_t>forest.n_cells
        add_cells(forest, node_at_depth(points, depth, block))
    forest.roots[forest.n_blocks] = <int32_t>forest.n_cells

    terms = alloc_doubles(ws, 2 * forest.n_cells * series.n_terms)
    if failed(ws):
        return
    for i in range(forest.n_cells):
        forest.cells[i].moments = terms + 2 * i * series.n_terms
        forest.cells[i].local = forest.cells[i].moments + series.n_terms


cdef inline double square_between(const double* a, const double* b, Py_ssize_t dims) noexcept nogil:
    """Return the squared Euclidean distance from a to b."""
    cdef double square = 0
    cdef Py_ssize_t axis
    for axis in range(dims):
        square += (a[axis] - b[axis]) * (a[axis] - b[axis])
    return square


cdef inline void fit_ball(const Points* points, Cell* cell) noexcept nogil:
    """Find a radius, and shrink it by a few steps of the centre towards the farthest point."""
    cdef Py_ssize_t dims = min(points.space.dims, 3)  # The bound lets the loops be unrolled.
    cdef int n_tries = BALL_TRIES if dims == 3 else 1
    cdef double centre[3]
    cdef double square, largest_square
    cdef Py_ssize_t i, axis
    cdef int step, divisor
    farthest = coordinates(points, cell.first)
    centre = cell.centre
    cell.radius = INFINITY
    for step in range(n_tries):
        largest_square = 0
        for i in range(cell.first, cell.stop):
            square = square_between(coordinates(points, i), centre, dims)
            if square > largest_square:
                largest_square = square
                farthest = coordinates(points, i)
        if sqrt(largest_square) < cell.radius:
            cell.centre = centre
            cell.radius = sqrt(largest_square)
        divisor = FIRST_STEP_DIVISOR + STEP_DIVISOR_GROWTH * step
        for axis in range(dims):
            centre[axis] += (farthest[axis] - centre[axis]) / divisor


cdef inline Vector find_offsets(
    const Points* points, Py_ssize_t first, const Cell* cell, Vector* offset
) noexcept nogil:
    """Write the offsets of WIDTH points from a cell's centre, and return their squared lengths."""
    cdef double x[WIDTH]
    cdef Vector square = splat(0)
    cdef Py_ssize_t axis, lane
    offset[1] = splat(0)
    offset[2] = splat(0)
    for axis in range(points.space.dims):
        for lane in range(WIDTH):
            x[lane] = coordinates(points, first + lane)[axis]
        offset[axis] = subtract(load(x), splat(cell.centre[axis]))
        square = add(square, multiply(offset[axis], offset[axis]))
    return square


# Write the terms that link the WIDTH points from `first` on to the series of a cell.
ctypedef void (*FillTerms)(
    const Forest* forest, Py_ssize_t first, const Cell* cell, Vector* terms
) noexcept nogil


cdef inline void fill_inner_terms(
    const Forest* forest, Py_ssize_t first, const Cell* cell, Vector* terms
) noexcept nogil:
    """Write the terms by which points in a cell add to its moments or feel its local series."""
    cdef Vector offset[3]
    cdef Py_ssize_t axis
    find_offsets(forest.points, first, cell, offset)
    for axis in range(3):
        offset[axis] = divide(offset[axis], splat(cell.radius))
    fill_powers(&forest.series, offset, terms)


cdef inline void fill_outer_terms(
    const Forest* forest, Py_ssize_t first, const Cell* cell, Vector* terms
) noexcept nogil:
    """Write the terms by which far points feel a cell's moments or add to its local series."""
    cdef Vector unit[3]
    cdef Vector square = find_offsets(forest.points, first, cell, unit)
    cdef Vector inverse = divide(splat(1), square_root(square))
    cdef Py_ssize_t axis
    for axis in range(3):
        unit[axis] = multiply(unit[axis], inverse)
    fill_derivatives(&forest.series, unit, terms)
    scale_by_degree(&forest.series, inverse, multiply(inverse, splat(-cell.radius)), terms)


cdef inline void exchange_with_points(
    const Forest* forest, const Cell* holder, FillTerms fill_terms, const Cell* cell,
    const double* source, double* target, Vector* scratch,
) noexcept nogil:
    """Let the points of `holder` feel one series of `cell`, and add those points to the other.

    The value of `source` at each point is added to its sum, and the points are added to `target`.
    Either may be NULL. `scratch` has room for a vector and STRIPES doubles for each term.
    """
    cdef Py_ssize_t n_terms = forest.series.n_terms
    cdef Py_ssize_t part, first, at
    cdef Vector total, weight
    terms = scratch
    stripes = <double*>(scratch + n_terms)
    if target != NULL:
        for at in range(n_terms * STRIPES):
            stripes[at] = 0

    for part in range(holder.first // WIDTH, padded_count(holder.stop) // WIDTH):
        first = part * WIDTH
        fill_terms(forest, first, cell, terms)
        if source != NULL:
            total = splat(0)
            for at in range(n_terms):
                total = add(total, multiply(terms[at], splat(source[at])))
            add_into(forest.sums + first, total)
        if target != NULL:
            weight = load(forest.points.weight + first)
            for at in range(n_terms):
                add_into(stripes + at * STRIPES + first % STRIPES, multiply(terms[at], weight))

    if target != NULL:
        for at in range(n_terms):
            target[at] += sum_stripes(stripes + at * STRIPES)
