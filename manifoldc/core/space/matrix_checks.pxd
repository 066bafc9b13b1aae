# cython: cdivision=True, cpow=True, infer_types=True
"""Checks of a caller's matrix of distances. Infinity is allowed, and means far.

The threads only survey the rows. The calling thread then reports the first fault.
"""

from libc.math cimport INFINITY, isnan

from manifoldc.core.header cimport MC_BAD_VALUE, MC_NOT_FINITE
from manifoldc.core.runtime.memory cimport alloc
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.coordinates cimport VANISHING_RATIO
from manifoldc.core.space.source cimport RowSource, source_value

cdef enum:
    # A task surveys this many rows. Their columns, which it reads too, then fill whole cache lines.
    MATRIX_ROWS_PER_TASK = 16


cdef extern from *:
    """
    #define PRECOMPUTED_ROUNDING 1e-6
    #define PRECOMPUTED_ZERO 1e-250
    """
    # The diagonal and the symmetry may be off by this share of the largest distance, which is what
    # float32 arithmetic may have left.
    const double PRECOMPUTED_ROUNDING
    # Rows that are within this share of the largest distance are one point. It is about where
    # coordinates become zero.
    const double PRECOMPUTED_ZERO


cdef struct RowSurvey:
    double largest  # of the row's finite distances to rows with weight
    double least  # of its distances to other rows
    bint has_bad_value
    Py_ssize_t asymmetric_column  # the first before the diagonal, or -1
    Py_ssize_t n_vanishing  # before the diagonal


cdef struct MatrixSurvey:
    const RowSource* matrix
    const double* weights  # of the columns, or NULL
    RowSurvey* rows
    double largest  # of the finite distances between rows with weight


cdef inline bint has_weight(const double* weights, Py_ssize_t row) noexcept nogil:
    return weights == NULL or weights[row] > 0


cdef inline bint is_no_distance(const MatrixSurvey* survey, double distance) noexcept nogil:
    return distance <= PRECOMPUTED_ZERO * survey.largest


cdef inline void survey_values(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    survey = <MatrixSurvey*>context
    cdef RowSource matrix = survey.matrix[0]
    cdef Py_ssize_t row, column
    cdef double value, largest, least
    cdef int is_bad
    for row in range(first, stop):
        largest = 0
        least = INFINITY
        is_bad = False
        for column in range(matrix.d):
            value = source_value(&matrix, row, column)
            is_bad |= not value >= 0  # NaN fails every comparison.
            if largest < value < INFINITY and has_weight(survey.weights, column):
                largest = value
            if value < least and column != row:
                least = value
        survey.rows[row] = RowSurvey(
            largest=largest, least=least, has_bad_value=is_bad, asymmetric_column=-1, n_vanishing=0
        )


cdef inline void refuse_bad_distance(
    Workspace* ws, const RowSource* matrix, Py_ssize_t row
) noexcept nogil:
    """Fail at a row's first value that is NaN or negative. There must be one."""
    cdef Py_ssize_t column = 0
    while source_value(matrix, row, column) >= 0:
        column += 1
    if isnan(source_value(matrix, row, column)):
        fail(ws, MC_NOT_FINITE, "X has NaN at row %.0f, column %.0f", row, column)
    else:
        fail(ws, MC_BAD_VALUE, "X is negative at row %.0f, column %.0f", row, column)


cdef inline MatrixSurvey check_distances(
    Workspace* ws, const RowSource* matrix, const double* weights, Py_ssize_t n
) noexcept nogil:
    """Check the values in n rows of distances. With weights, the matrix must be square."""
    cdef Py_ssize_t row
    cdef MatrixSurvey survey = MatrixSurvey(matrix=matrix, weights=weights, rows=NULL, largest=0)
    survey.rows = <RowSurvey*>alloc(ws, n, sizeof(RowSurvey))
    parallel_ranges(ws, survey_values, &survey, n, MATRIX_ROWS_PER_TASK)
    if failed(ws):
        return survey
    for row in range(n):
        if survey.rows[row].has_bad_value:
            refuse_bad_distance(ws, matrix, row)
            break
        if has_weight(weights, row):
            survey.largest = max(survey.largest, survey.rows[row].largest)
    return survey


cdef inline void survey_pair(
    const MatrixSurvey* survey, RowSurvey* found, Py_ssize_t column, double lower, double upper
) noexcept nogil:
    """Note what a row's entry before the diagonal and its mirror image show."""
    cdef double least = min(lower, upper)
    # Only a row without weight can have a finite distance above the largest.
    cdef double tolerance = PRECOMPUTED_ROUNDING * max(survey.largest, least)
    if max(lower, upper) > least + tolerance and found.asymmetric_column < 0:
        found.asymmetric_column = column
    if least < VANISHING_RATIO * survey.largest:
        found.n_vanishing += least > 0


cdef inline void survey_pairs(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Compare some rows with their columns, all in one pass down the matrix."""
    cdef MatrixSurvey survey = (<MatrixSurvey*>context)[0]
    cdef RowSource matrix = survey.matrix[0]
    cdef Py_ssize_t row, column
    cdef double lower, upper
    for column in range(stop):
        for row in range(max(first, column + 1), stop):
            lower = source_value(&matrix, row, column)
            upper = source_value(&matrix, column, row)
            survey_pair(&survey, &survey.rows[row], column, lower, upper)


cdef inline void check_pairs(Workspace* ws, MatrixSurvey* survey, Py_ssize_t n) noexcept nogil:
    """Check the diagonal, the symmetry and the range of a square matrix whose values are good."""
    cdef Py_ssize_t n_pairs = n * (n - 1) // 2
    cdef Py_ssize_t n_vanishing = 0
    cdef Py_ssize_t row
    cdef double diagonal
    parallel_ranges(ws, survey_pairs, survey, n, MATRIX_ROWS_PER_TASK)
    for row in range(n):
        if failed(ws):
            return
        found = &survey.rows[row]
        diagonal = source_value(survey.matrix, row, row)
        if diagonal > PRECOMPUTED_ROUNDING * max(survey.largest, found.largest):
            fail(
                ws, MC_BAD_VALUE,
                "a precomputed matrix must have a zero diagonal, but row %.0f has %g",
                row, diagonal,
            )
        elif found.asymmetric_column >= 0:
            fail(
                ws, MC_BAD_VALUE,
                "a precomputed matrix must be symmetric, but row %.0f, column %.0f is not",
                row, found.asymmetric_column,
            )
        n_vanishing += found.n_vanishing
    if 2 * n_vanishing > n_pairs:
        fail(
            ws, MC_BAD_VALUE,
            "X has a distance of %g, too large beside the rest: over 1e200 times most of them",
            survey.largest, 0,
        )
