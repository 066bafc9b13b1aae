# cython: cdivision=True, cpow=True, infer_types=True
"""A caller's matrix of distances as a space.

Rows at no distance from each other are one point, and one of them stands for it. A point's one
coordinate holds its place in an order that does not depend on the rows', and then that row.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from manifoldc.core.header cimport MC_BAD_SHAPE, MC_PRECOMPUTED
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_indices, alloc_range, alloc_zeros,
)
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.sets cimport flatten_sets, new_disjoint_sets, unite
from manifoldc.core.runtime.sort cimport SortItem, sort_by
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.matrix_checks cimport (
    MatrixSurvey, check_distances, check_pairs, has_weight, is_no_distance,
)
from manifoldc.core.space.matrix_order cimport MatrixPoints, order_matrix_points, sign_points
from manifoldc.core.space.metric cimport PowerOfTwo, Space, exponent_for, times_power
from manifoldc.core.space.source cimport RowSource, source_value

cdef enum:
    # A coordinate is a place times this, plus a row. MC_MAX_CELLS keeps a square's rows below it.
    MATRIX_PLACE_UNIT = 1 << 20


cdef extern from *:
    """
    #define MATRIX_FAR_LENGTH 0x1p460
    """
    # This length stands in for infinity. At 2 ** 60 times the largest finite one, its pull is lost
    # in rounding, and yet its square is in range.
    const double MATRIX_FAR_LENGTH


cdef inline Py_ssize_t matrix_row_of(double coordinate) noexcept nogil:
    return <int64_t>coordinate & (MATRIX_PLACE_UNIT - 1)


cdef inline double matrix_key(
    const RowSource* matrix, PowerOfTwo scale, Py_ssize_t query, Py_ssize_t target
) noexcept nogil:
    """Return the key between two rows.

    Rounding may have broken the symmetry. The query's own row decides, since that is the same
    entry in any order of the rows.
    """
    if query == target:
        return 0
    return min(times_power(source_value(matrix, query, target), scale), MATRIX_FAR_LENGTH)


cdef inline double callers_distance(
    const Space* space, double length, PowerOfTwo to_caller
) noexcept nogil:
    """Return a length in the caller's units, and infinity for the one that stands in for it."""
    if space.metric == MC_PRECOMPUTED and length == MATRIX_FAR_LENGTH:
        return INFINITY
    return times_power(length, to_caller)


cdef inline int32_t* find_matrix_copies(
    Workspace* ws, const MatrixSurvey* survey, Py_ssize_t n
) noexcept nogil:
    """Return flat disjoint sets that join the weighted rows at no distance from each other.

    Rounding may leave only some of the distances between copies at zero, so a chain is enough.
    """
    cdef RowSource matrix = survey.matrix[0]
    cdef Py_ssize_t row, column
    sets = new_disjoint_sets(ws, n)
    if failed(ws):
        return NULL
    for row in range(n):
        if not (is_no_distance(survey, survey.rows[row].least) and has_weight(survey.weights, row)):
            continue
        if interrupted(ws, 0):
            return NULL
        for column in range(n):
            if is_no_distance(survey, source_value(&matrix, row, column)):
                if has_weight(survey.weights, column):
                    unite(sets, row, column)
    flatten_sets(sets, n)
    return sets


cdef inline MatrixPoints list_weighted_matrix_rows(
    Workspace* ws, const Space* space, const double* weights
) noexcept nogil:
    """Return the rows that have weight, each as a point of its own."""
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t row
    rows = alloc_indices(ws, space.matrix_size)
    weight = alloc_doubles(ws, space.matrix_size)
    if not failed(ws):
        for row in range(space.matrix_size):
            if has_weight(weights, row):
                rows[count] = <int32_t>row
                weight[count] = weights[row] if weights != NULL else 1.0
                count += 1
    return MatrixPoints(space=space, count=count, row=rows, weight=weight)


cdef inline MatrixPoints fold_matrix_copies(
    Workspace* ws, const MatrixPoints* each_row, const int32_t* sets
) noexcept nogil:
    """Return a point for each set of copies, in order of the rows that stand for them.

    Copies may differ by rounding, so that is the row with the lowest signature, and not the first.
    """
    cdef Py_ssize_t n = each_row.space.matrix_size
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t i
    cdef int32_t first_copy
    signed_rows = sign_points(ws, each_row)
    by_weight = alloc_range(ws, each_row.count)
    sort_by(ws, by_weight, each_row.count, each_row.weight)
    # These two have an entry for each set, at its first row.
    chosen = <SortItem*>alloc(ws, n, sizeof(SortItem))
    total = <double*>alloc_zeros(ws, n, sizeof(double))
    rows = alloc_indices(ws, n)
    weight = alloc_doubles(ws, n)
    if failed(ws):
        return each_row[0]

    # Weights are summed from the lightest up, whatever the order of the rows was.
    for i in range(each_row.count):
        item = signed_rows[by_weight[i]]
        first_copy = sets[item.index]
        if total[first_copy] == 0 or item.key < chosen[first_copy].key:
            chosen[first_copy] = item
        total[first_copy] += each_row.weight[by_weight[i]]
    for i in range(each_row.count):
        first_copy = sets[each_row.row[i]]
        if chosen[first_copy].index == each_row.row[i]:
            rows[count] = each_row.row[i]
            weight[count] = total[first_copy]
            count += 1
    return MatrixPoints(space=each_row.space, count=count, row=rows, weight=weight)


cdef inline bint joins_any(const int32_t* sets, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(n):
        if sets[row] != row:
            return True
    return False


cdef inline double* matrix_coordinates(
    Workspace* ws, Space* space, const RowSource* matrix, const double* weights, Py_ssize_t n
) noexcept nogil:
    """Check a matrix of distances, set the space's matrix and exponent, and return coordinates.

    Copies share a coordinate, so they become one point. A row without weight gets 0.
    """
    cdef Py_ssize_t place, row
    if n != space.matrix_size:
        fail(
            ws, MC_BAD_SHAPE, "a precomputed matrix must be square, but X has shape (%.0f, %.0f)",
            n, space.matrix_size,
        )
        return NULL
    survey = check_distances(ws, matrix, weights, n)
    check_pairs(ws, &survey, n)
    sets = find_matrix_copies(ws, &survey, n)
    x = <double*>alloc_zeros(ws, n, sizeof(double))
    if failed(ws):
        return NULL

    space.matrix = matrix[0]
    space.exponent = exponent_for(survey.largest)
    points = list_weighted_matrix_rows(ws, space, weights)
    if joins_any(sets, n):
        points = fold_matrix_copies(ws, &points, sets)
    order = order_matrix_points(ws, &points)
    if failed(ws):
        return NULL
    for place in range(points.count):
        row = order[place].index
        x[sets[row]] = <double>place * MATRIX_PLACE_UNIT + row
    for row in range(n):
        x[row] = x[sets[row]]
    return x
