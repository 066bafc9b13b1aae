# cython: cdivision=True, cpow=True, infer_types=True
"""Results for points, spread to the rows that they stand for, in the caller's units.

Each result is a column of a table. Rows visit the points in no order, so reading a long column
directly would miss the cache once for each row and column. Long columns are therefore first packed
into a record for each point, and a row then fetches only its point's record.

A *follower* is a row that is not the origin of its point: a repeated row, or one of weight zero.
"""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from manifoldc.core.model.fit cimport Fit
from manifoldc.core.runtime.memory cimport alloc, prefetch_bytes
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.platform cimport PREFETCH_AHEAD, prefetch
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.metric cimport (
    PowerOfTwo, Space, length_exponent, length_of, power_of_two, span_of, times_power,
)
from manifoldc.core.space.precomputed cimport callers_distance

cdef enum:
    # Room for all the results of a model, with plenty to spare.
    MAX_RESULT_COLUMNS = 32
    # The points or rows in one task. Each takes little time, so a task needs many.
    RESULTS_PER_TASK = 1024
    # The columns of fewer points than this stay in the cache.
    LEAST_PACKED_POINTS = 65536


cdef enum ColumnKind:  # what a column holds, and so how it is converted
    FLAG_COLUMN  # uint8_t, unchanged
    INTEGER_COLUMN  # int32_t, unchanged
    NUMBER_COLUMN  # double, unchanged
    POTENTIAL_COLUMN  # double
    LENGTH_COLUMN  # double
    SPAN_COLUMN  # double
    # In these five, `correct_follower` gives a follower a value of its own.
    PARENT_COLUMN  # int32_t: a point, which becomes the row of its origin
    RHO_COLUMN  # double: a length
    NOISE_COLUMN  # uint8_t
    OUTLIER_SCORE_COLUMN  # double
    PROBABILITY_COLUMN  # double


cdef struct Column:
    ColumnKind kind
    const void* by_point  # is read
    void* by_row  # is written
    Py_ssize_t offset  # of its value in a record, in bytes


cdef struct ResultTable:
    const Fit* fit
    Column columns[MAX_RESULT_COLUMNS]
    int n_columns
    Py_ssize_t record_size  # in bytes
    char* records  # one for each point, or NULL. Values are not aligned, so memcpy moves them.


cdef struct FollowerColumns:  # by row; each is NULL if the table does not have it
    int32_t* parent
    double* rho
    uint8_t* noise
    double* outlier_score
    double* probability


cdef inline size_t value_size(ColumnKind kind) noexcept nogil:
    if kind == FLAG_COLUMN or kind == NOISE_COLUMN:
        return sizeof(uint8_t)
    if kind == INTEGER_COLUMN or kind == PARENT_COLUMN:
        return sizeof(int32_t)
    return sizeof(double)


cdef inline PowerOfTwo to_callers_units(const Fit* fit, ColumnKind kind) noexcept nogil:
    """Return the factor for a column of doubles."""
    if kind == POTENTIAL_COLUMN:
        return power_of_two(fit.potential_exponent)
    if kind == LENGTH_COLUMN or kind == RHO_COLUMN:
        return power_of_two(-length_exponent(&fit.points.space))
    if kind == SPAN_COLUMN:
        return power_of_two(-fit.points.space.exponent)
    return power_of_two(0)


cdef inline ResultTable new_result_table(const Fit* fit) noexcept nogil:
    cdef ResultTable table
    table.fit = fit
    table.n_columns = 0
    table.record_size = 0
    table.records = NULL
    return table


cdef inline void add_column(
    ResultTable* table, ColumnKind kind, const void* by_point, void* by_row
) noexcept nogil:
    """Have `spread_to_rows` fill `by_row` from `by_point`."""
    column = &table.columns[table.n_columns]
    column.kind = kind
    column.by_point = by_point
    column.by_row = by_row
    column.offset = table.record_size
    table.n_columns += 1
    table.record_size += value_size(kind)


cdef inline void pack_column(
    const ResultTable* table, const Column* column, Py_ssize_t first, Py_ssize_t stop
) noexcept nogil:
    """Put one column's values for a range of points in their records."""
    cdef Py_ssize_t point
    cdef Py_ssize_t stride = table.record_size
    packed = table.records + column.offset
    # The column is only one of these three. With a constant size, a copy is a single move.
    flags = <const uint8_t*>column.by_point
    integers = <const int32_t*>column.by_point
    numbers = <const double*>column.by_point
    if value_size(column.kind) == sizeof(uint8_t):
        for point in range(first, stop):
            memcpy(packed + point * stride, &flags[point], sizeof(uint8_t))
    elif value_size(column.kind) == sizeof(int32_t):
        for point in range(first, stop):
            memcpy(packed + point * stride, &integers[point], sizeof(int32_t))
    else:
        for point in range(first, stop):
            memcpy(packed + point * stride, &numbers[point], sizeof(double))


cdef inline void pack_records(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef int i
    table = <const ResultTable*>context
    prefetch_bytes(table.records + first * table.record_size, (stop - first) * table.record_size)
    for i in range(table.n_columns):
        pack_column(table, &table.columns[i], first, stop)


cdef inline void prefetch_records(
    const ResultTable* table, Py_ssize_t first, Py_ssize_t stop
) noexcept nogil:
    """Ask for the records of a range of rows. A record may lie across two cache lines."""
    cdef Py_ssize_t row
    point = table.fit.rows.point
    for row in range(first, stop):
        record = table.records + point[row] * table.record_size
        prefetch(record)
        prefetch(record + table.record_size - 1)


cdef inline void fetch_column(
    const ResultTable* table, const Column* column, Py_ssize_t first, Py_ssize_t stop
) noexcept nogil:
    """Copy one column's values to a range of rows, from their points."""
    cdef Py_ssize_t row
    cdef Py_ssize_t stride = value_size(column.kind)
    cdef const char* given = <const char*>column.by_point
    if table.records != NULL:
        stride = table.record_size
        given = table.records + column.offset
    point = table.fit.rows.point
    flags = <uint8_t*>column.by_row
    integers = <int32_t*>column.by_row
    numbers = <double*>column.by_row
    if value_size(column.kind) == sizeof(uint8_t):
        for row in range(first, stop):
            memcpy(&flags[row], given + point[row] * stride, sizeof(uint8_t))
    elif value_size(column.kind) == sizeof(int32_t):
        for row in range(first, stop):
            memcpy(&integers[row], given + point[row] * stride, sizeof(int32_t))
    else:
        for row in range(first, stop):
            memcpy(&numbers[row], given + point[row] * stride, sizeof(double))


cdef inline void convert_column(
    const Fit* fit, const Column* column, Py_ssize_t first, Py_ssize_t stop
) noexcept nogil:
    """Put a range of rows' values in the caller's terms."""
    cdef Py_ssize_t row
    cdef Space space = fit.points.space  # A local copy cannot be changed by the writes.
    parents = <int32_t*>column.by_row
    numbers = <double*>column.by_row
    origin = fit.points.origin
    if column.kind == PARENT_COLUMN:
        for row in range(first, stop):
            parents[row] = origin[parents[row]]
    elif column.kind == RHO_COLUMN:
        factor = to_callers_units(fit, column.kind)
        for row in range(first, stop):
            numbers[row] = callers_distance(&space, numbers[row], factor)
    elif column.kind in (POTENTIAL_COLUMN, LENGTH_COLUMN, SPAN_COLUMN):
        factor = to_callers_units(fit, column.kind)
        for row in range(first, stop):
            numbers[row] = times_power(numbers[row], factor)


cdef inline void* find_column(const ResultTable* table, ColumnKind kind) noexcept nogil:
    """Return the values by row of the column of this kind, or NULL if there is none."""
    cdef int i
    for i in range(table.n_columns):
        if table.columns[i].kind == kind:
            return table.columns[i].by_row
    return NULL


cdef inline void correct_follower(
    const Fit* fit, const FollowerColumns* columns, Py_ssize_t row
) noexcept nogil:
    """Hang a follower from its point's origin. If it has no weight, it may be far from there."""
    cdef Py_ssize_t point = fit.rows.point[row]
    cdef double length, span
    if columns.parent != NULL:
        columns.parent[row] = fit.points.origin[point]
    if columns.rho != NULL:
        columns.rho[row] = 0
    if fit.options.weights == NULL or fit.options.weights[row] > 0:
        return
    length = length_of(&fit.points.space, fit.rows.key[row])
    span = span_of(&fit.points.space, length)
    if columns.rho != NULL:
        columns.rho[row] = times_power(length, to_callers_units(fit, RHO_COLUMN))
    if columns.noise != NULL and span > fit.reach[point]:
        columns.noise[row] = True
        if columns.outlier_score != NULL:
            columns.outlier_score[row] = max(
                fit.options.noise_threshold * span / fit.reach[point], fit.outlier_score[point]
            )
            columns.probability[row] = 0


cdef inline void correct_followers(
    const ResultTable* table, Py_ssize_t first, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t row
    cdef FollowerColumns columns
    fit = table.fit
    columns.parent = <int32_t*>find_column(table, PARENT_COLUMN)
    columns.rho = <double*>find_column(table, RHO_COLUMN)
    columns.noise = <uint8_t*>find_column(table, NOISE_COLUMN)
    columns.outlier_score = <double*>find_column(table, OUTLIER_SCORE_COLUMN)
    columns.probability = <double*>find_column(table, PROBABILITY_COLUMN)
    for row in range(first, stop):
        if fit.points.origin[fit.rows.point[row]] != row:
            correct_follower(fit, &columns, row)


cdef inline void fill_rows(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Fill a range of rows in batches, while the next batch's records come from memory."""
    table = <const ResultTable*>context
    cdef Py_ssize_t batch_size = PREFETCH_AHEAD if table.records != NULL else stop - first
    cdef Py_ssize_t batch_first = first
    cdef Py_ssize_t batch_stop
    cdef int i
    while batch_first < stop:
        batch_stop = min(batch_first + batch_size, stop)
        prefetch_records(table, batch_stop, min(batch_stop + batch_size, stop))
        for i in range(table.n_columns):
            fetch_column(table, &table.columns[i], batch_first, batch_stop)
        batch_first = batch_stop
    for i in range(table.n_columns):
        convert_column(table.fit, &table.columns[i], first, stop)
    if table.fit.points.count < table.fit.rows.count:
        correct_followers(table, first, stop)


cdef inline void spread_to_rows(Workspace* ws, ResultTable* table) noexcept nogil:
    """Fill the values by row of every column."""
    fit = table.fit
    if fit.points.count >= LEAST_PACKED_POINTS:
        table.records = <char*>alloc(ws, fit.points.count, table.record_size)
        parallel_ranges(ws, pack_records, table, fit.points.count, RESULTS_PER_TASK)
    parallel_ranges(ws, fill_rows, table, fit.rows.count, RESULTS_PER_TASK)
