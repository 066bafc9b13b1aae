# cython: cdivision=True, cpow=True, infer_types=True
"""Ordering the points of a matrix of distances by what they are, and not by where they came.

Points are sorted by their signatures. Those that tie, as the corners of a lattice do, are told
apart by their distances from *anchors*: points whose own place is settled. When no anchor is left,
the first tied point becomes one. In symmetric data it makes no difference which that is.
"""

from libc.stdint cimport int32_t, uint64_t, uint8_t

from manifoldc.core.runtime.memory cimport alloc, alloc_flags
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.sort cimport SortItem, sort_items, sort_key, sort_run
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.matrix_checks cimport MATRIX_ROWS_PER_TASK
from manifoldc.core.space.metric cimport Space, power_of_two, times_power
from manifoldc.core.space.signatures cimport hash_value
from manifoldc.core.space.source cimport RowSource, source_value


cdef struct MatrixPoints:
    const Space* space
    Py_ssize_t count
    const int32_t* row  # that stands for each point
    const double* weight  # of each point


cdef struct MatrixSignatureJob:
    const MatrixPoints* points
    SortItem* items  # one for each point


cdef struct PointOrder:
    Py_ssize_t count
    SortItem* items  # their indices are rows, and there are `count` spare places after them
    uint8_t* starts_run  # a run is a stretch of items that tie so far; one more flag ends the last
    Py_ssize_t n_runs


cdef inline void sign_matrix_points(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Give each point's item the signature of its weight and of its distances to all points."""
    job = <MatrixSignatureJob*>context
    points = job.points
    cdef RowSource matrix = points.space.matrix
    cdef Py_ssize_t point, other
    cdef uint64_t total
    cdef double length
    scale = power_of_two(points.space.exponent)
    for point in range(first, stop):
        total = 0
        for other in range(points.count):
            length = times_power(source_value(&matrix, points.row[point], points.row[other]), scale)
            total += hash_value(length, sort_key(points.weight[other]))
        job.items[point] = SortItem(
            key=hash_value(points.weight[point], total), index=points.row[point]
        )


cdef inline SortItem* sign_points(Workspace* ws, const MatrixPoints* points) noexcept nogil:
    """Return an item for each point, with its signature and its row, and as many spare ones."""
    items = <SortItem*>alloc(ws, 2 * points.count, sizeof(SortItem))
    cdef MatrixSignatureJob job = MatrixSignatureJob(points=points, items=items)
    parallel_ranges(ws, sign_matrix_points, &job, points.count, MATRIX_ROWS_PER_TASK)
    return items


cdef inline void split_run(PointOrder* order, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    """Sort a run by its keys, and start a new run wherever they change."""
    cdef Py_ssize_t i
    sort_run(order.items + first, order.items + order.count, stop - first)
    for i in range(first + 1, stop):
        order.starts_run[i] = order.items[i].key != order.items[i - 1].key
        order.n_runs += order.starts_run[i]


cdef inline void measure_from(
    const RowSource* matrix, Py_ssize_t row, SortItem* items, Py_ssize_t count
) noexcept nogil:
    """Make each item's key its distance from a row."""
    cdef Py_ssize_t i
    for i in range(count):
        items[i].key = sort_key(source_value(matrix, row, items[i].index))


cdef inline void split_ties(
    PointOrder* order, const RowSource* matrix, Py_ssize_t anchor
) noexcept nogil:
    """Split every run by the distances from the anchor's row."""
    cdef Py_ssize_t first = 0
    cdef Py_ssize_t stop
    for stop in range(1, order.count + 1):
        if order.starts_run[stop]:
            if stop - first > 1:
                measure_from(matrix, anchor, order.items + first, stop - first)
                split_run(order, first, stop)
            first = stop


cdef inline int32_t next_anchor(PointOrder* order, const uint8_t* was_anchor) noexcept nogil:
    """Return the row of the first settled point that has not been an anchor, or settle one."""
    cdef Py_ssize_t first_tied = -1
    cdef Py_ssize_t i
    for i in range(order.count):
        if not order.starts_run[i + 1]:
            if first_tied < 0:
                first_tied = i
        elif order.starts_run[i] and not was_anchor[order.items[i].index]:
            return order.items[i].index
    order.starts_run[first_tied + 1] = True
    order.n_runs += 1
    return order.items[first_tied].index


cdef inline SortItem* order_matrix_points(Workspace* ws, const MatrixPoints* points) noexcept nogil:
    """Return items whose indices are the points' rows, in order."""
    cdef Py_ssize_t count = points.count
    cdef int32_t anchor
    cdef PointOrder order
    matrix = &points.space.matrix
    order.count = count
    order.items = sign_points(ws, points)
    order.starts_run = alloc_flags(ws, count + 1)
    order.n_runs = 1
    was_anchor = alloc_flags(ws, points.space.matrix_size)
    if failed(ws):
        return NULL

    order.starts_run[0] = True
    order.starts_run[count] = True
    split_run(&order, 0, count)
    while order.n_runs < count and not interrupted(ws, 0):
        anchor = next_anchor(&order, was_anchor)
        was_anchor[anchor] = True
        split_ties(&order, matrix, anchor)

    # So far the order is as good as random, and ties would break a flat stretch into many wells.
    # Like an order of coordinates, the final one sweeps across the data from its edge: from the
    # point that is farthest from the first.
    measure_from(matrix, order.items[0].index, order.items, count)
    sort_items(ws, order.items, order.items + count, count)
    measure_from(matrix, order.items[count - 1].index, order.items, count)
    sort_items(ws, order.items, order.items + count, count)
    return order.items
