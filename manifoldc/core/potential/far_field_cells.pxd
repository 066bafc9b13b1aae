# cython: cdivision=True, cpow=True, infer_types=True
"""The k-d tree's middle levels as cells: balls that carry series about their centres.

A cell's series are in units of its radius, so that no power can overflow. Each is made from
its points, and spread back over them, directly: there are few levels, and nothing is shifted.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t

from manifoldc.core.potential.expansions cimport (
    Series, fill_derivatives, fill_powers, scale_by_degree,
)
from manifoldc.core.potential.pair_kernel cimport STRIPES, sum_stripes
from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, alloc_indices
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, divide, load, multiply, splat, square_root, store, subtract,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport LANES, node_count
from manifoldc.core.space.points cimport Points, coordinates, padded_count


cdef struct Cell:  # in preorder, so that the left child is the next cell
    int32_t first, stop  # its points
    int32_t right  # 0 if it is not divided
    double centre[3]
    double radius
    double* moments  # of its points; the first is their weight
    double* slopes  # the derivatives of the far field at its centre; the first is its value


cdef struct Forest:
    const Points* points
    Series series
    Cell* cells
    Py_ssize_t n_cells, n_blocks
    int32_t* roots  # each block's first cell, and then n_cells
    double* sums  # of the pulls on each point


cdef inline void add_cells(Forest* forest, Py_ssize_t index) noexcept nogil:
    """Make cells of a node and of those below it, until pairs are cheaper than series."""
    node, dims = &forest.points.nodes[index], forest.points.space.dims
    cell, box = &forest.cells[forest.n_cells], forest.points.boxes + 2 * dims * index
    forest.n_cells += 1
    cell.first, cell.stop, cell.right = node.first, node.stop, 0
    for axis in range(3):
        cell.centre[axis] = (box[2 * axis] + box[2 * axis + 1]) / 2 if axis < dims else 0
    if node.stop - node.first > 2 * LANES + forest.series.terms // 3:
        add_cells(forest, index + 1)
        cell.right = <int32_t>forest.n_cells
        add_cells(forest, node.right)


cdef inline Forest plant_forest(
    Workspace* ws, const Points* points, Series series, double* sums
) noexcept nogil:
    """Cut the tree into a power of two of blocks, so few that all pairs of them are O(n)."""
    cdef Forest forest
    cdef Py_ssize_t index
    cdef int depth = 0
    while points.count >> depth > 8 * sqrt(points.count):
        depth += 1
    forest.points, forest.series, forest.sums = points, series, sums
    forest.n_cells, forest.n_blocks = 0, 1 << depth
    forest.cells = <Cell*>alloc(ws, node_count(points.count), sizeof(Cell))
    forest.roots = alloc_indices(ws, forest.n_blocks + 1)
    for block in range(0 if failed(ws) else forest.n_blocks):
        index = 0
        for level in reversed(range(depth)):
            index = points.nodes[index].right if block >> level & 1 else index + 1
        forest.roots[block] = <int32_t>forest.n_cells
        add_cells(&forest, index)
        forest.roots[block + 1] = <int32_t>forest.n_cells
    terms = alloc_doubles(ws, 2 * forest.n_cells * series.terms)
    for i in range(0 if failed(ws) else forest.n_cells):
        forest.cells[i].moments = terms + 2 * i * series.terms
        forest.cells[i].slopes = forest.cells[i].moments + series.terms
    return forest


cdef inline double square_between(const double* a, const double* b, Py_ssize_t dims) noexcept nogil:
    cdef double square = 0
    for axis in range(dims):
        square += (a[axis] - b[axis]) * (a[axis] - b[axis])
    return square


cdef inline void fit_ball(const Points* points, Cell* cell) noexcept nogil:
    """Find a radius, and shrink it by a few steps of the centre towards the farthest point."""
    cdef double centre[3]
    dims, farthest = min(points.space.dims, 3), coordinates(points, cell.first)
    centre = cell.centre
    cell.radius = INFINITY
    for step in range(8 if dims == 3 else 1):  # in a plane, the steps cost what they save
        widest = 0.0
        for i in range(cell.first, cell.stop):
            square = square_between(coordinates(points, i), centre, dims)
            if square > widest:
                widest, farthest = square, coordinates(points, i)
        if sqrt(widest) < cell.radius:
            cell.centre, cell.radius = centre, sqrt(widest)
        for axis in range(dims):
            centre[axis] += (farthest[axis] - centre[axis]) / (14 + 2 * step)


cdef inline Vector find_offsets(
    const Points* points, Py_ssize_t first, const Cell* cell, Vector* offset
) noexcept nogil:
    """Write the offsets of WIDTH points from a cell's centre, and return their squared lengths."""
    cdef double x[WIDTH]
    square = offset[1] = offset[2] = splat(0)
    for axis in range(points.space.dims):
        for lane in range(WIDTH):
            x[lane] = coordinates(points, first + lane)[axis]
        offset[axis] = subtract(load(x), splat(cell.centre[axis]))
        square = add(square, multiply(offset[axis], offset[axis]))
    return square


cdef inline void inner_terms(
    const Forest* forest, Py_ssize_t first, const Cell* cell, Vector* terms
) noexcept nogil:
    """Write the terms that link WIDTH points of a cell to its series."""
    cdef Vector offset[3]
    find_offsets(forest.points, first, cell, offset)
    for axis in range(3):
        offset[axis] = divide(offset[axis], splat(cell.radius))
    fill_powers(&forest.series, offset, terms)


cdef inline void outer_terms(
    const Forest* forest, Py_ssize_t first, const Cell* cell, Vector* terms
) noexcept nogil:
    """Write the terms that link WIDTH points far from a cell to its series."""
    cdef Vector unit[3]
    inverse = divide(splat(1), square_root(find_offsets(forest.points, first, cell, unit)))
    for axis in range(3):
        unit[axis] = multiply(unit[axis], inverse)
    fill_derivatives(&forest.series, unit, terms)
    scale_by_degree(&forest.series, inverse, multiply(inverse, splat(-cell.radius)), terms)


ctypedef void (*FindTerms)(const Forest*, Py_ssize_t, const Cell*, Vector*) noexcept nogil


cdef inline void link_points(
    const Forest* forest, const Cell* holder, FindTerms find_terms, const Cell* cell,
    const double* taken, double* given, Vector* room,
) noexcept nogil:
    """Evaluate one series of `cell` at the points of `holder`, and add those points to another.

    Either series may be NULL. The first adds to the points' sums.
    """
    count = forest.series.terms
    terms, stripes = room, <double*>(room + count)
    for at in range(count * STRIPES if given != NULL else 0):
        stripes[at] = 0
    for part in range(holder.first // WIDTH, padded_count(holder.stop) // WIDTH):
        first = part * WIDTH
        find_terms(forest, first, cell, terms)
        total, weight = splat(0), load(forest.points.weight + first)
        for at in range(count if taken != NULL else 0):
            total = add(total, multiply(terms[at], splat(taken[at])))
        store(forest.sums + first, add(load(forest.sums + first), total))
        for at in range(count if given != NULL else 0):
            stripe = stripes + at * STRIPES + first % STRIPES
            store(stripe, add(load(stripe), multiply(terms[at], weight)))
    for at in range(count if given != NULL else 0):
        given[at] += sum_stripes(stripes + at * STRIPES)
