# cython: cdivision=True, cpow=True, infer_types=True
"""A caller's matrix as it lies in memory: floats or doubles, with any strides.

This is the one place that knows the layout. Everything else reads rows through it, as doubles.
"""

from libc.math cimport isfinite, isnan
from libc.stdint cimport uintptr_t
from libc.string cimport memcpy

from manifoldc.core.header cimport MC_BAD_OPTION, MC_NOT_FINITE, mc_options
from manifoldc.core.runtime.checks cimport check_finite, largest_magnitude
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed

cdef enum:
    # A check converts this many values at a time, which stay in the nearest cache.
    SOURCE_BUFFER_SIZE = 1024
    # It looks for a cancel after every this many buffers.
    BUFFERS_PER_CANCEL_CHECK = 1024


cdef struct RowSource:
    const char* start  # the first value of the first row
    Py_ssize_t d
    # These three are in bytes. A value need not be aligned.
    Py_ssize_t value_size
    Py_ssize_t row_stride
    Py_ssize_t column_stride


cdef inline RowSource packed_source(const double* x, Py_ssize_t d) noexcept nogil:
    """Describe rows of d doubles that follow one another."""
    return RowSource(
        start=<const char*>x,
        d=d,
        value_size=sizeof(double),
        row_stride=<size_t>d * sizeof(double),
        column_stride=sizeof(double),
    )


cdef inline bint overlaps(Py_ssize_t stride, Py_ssize_t value_size) noexcept nogil:
    return stride != 0 and stride < value_size and stride + value_size > 0


cdef inline RowSource read_source(
    Workspace* ws, const void* x, Py_ssize_t d, const mc_options* options
) noexcept nogil:
    """Check the layout that the options give, and fill in the strides that they leave at 0."""
    cdef RowSource source = RowSource(
        start=<const char*>x,
        d=d,
        value_size=options.value_size,
        row_stride=options.row_stride,
        column_stride=options.column_stride,
    )
    if options.value_size != sizeof(double) and options.value_size != sizeof(float):
        fail(
            ws, MC_BAD_OPTION, "value_size must be 8 for doubles or 4 for floats, not %.0f",
            options.value_size, 0,
        )
        return source
    if overlaps(source.row_stride, source.value_size):
        fail(ws, MC_BAD_OPTION, "row_stride is %.0f, but must be in bytes", source.row_stride, 0)
    if overlaps(source.column_stride, source.value_size):
        fail(
            ws, MC_BAD_OPTION, "column_stride is %.0f, but must be in bytes",
            source.column_stride, 0,
        )
    if source.column_stride == 0:
        source.column_stride = source.value_size
    if source.row_stride == 0:
        source.row_stride = <size_t>d * options.value_size
        if source.column_stride != source.value_size:
            fail(ws, MC_BAD_OPTION, "a column_stride needs a row_stride too", 0, 0)
    return source


cdef inline const double* packed_values(const RowSource* source) noexcept nogil:
    """Return the values as a plain array of doubles if they are one, and otherwise NULL."""
    cdef Py_ssize_t size = sizeof(double)
    if source.value_size != size or <uintptr_t>source.start % sizeof(double) != 0:
        return NULL
    if source.column_stride != size or source.row_stride != source.d * size:
        return NULL
    return <const double*>source.start


cdef inline const float* adjacent_floats(const RowSource* source) noexcept nogil:
    """Return the first row if each row is a plain array of floats, and otherwise NULL."""
    cdef Py_ssize_t size = sizeof(float)
    if source.value_size != size or <uintptr_t>source.start % sizeof(float) != 0:
        return NULL
    if source.column_stride != size or source.row_stride % size != 0:
        return NULL
    return <const float*>source.start


cdef inline double source_value(
    const RowSource* source, Py_ssize_t row, Py_ssize_t column
) noexcept nogil:
    cdef const char* address = source.start + (
        row * source.row_stride + column * source.column_stride
    )
    cdef float single = 0
    cdef double value = 0
    if source.value_size == sizeof(float):
        memcpy(&single, address, sizeof(float))
        return single
    memcpy(&value, address, sizeof(double))
    return value


cdef inline void copy_source_values(
    const RowSource* source, Py_ssize_t first, Py_ssize_t stop, double* out
) noexcept nogil:
    """Write the values in [first, stop), counted row by row, to the start of `out`."""
    cdef RowSource layout = source[0]  # A local copy cannot be changed by the writes.
    cdef Py_ssize_t row = first // layout.d
    cdef Py_ssize_t column = first % layout.d
    cdef Py_ssize_t count, i
    cdef bint has_adjacent_floats = adjacent_floats(source) != NULL
    while first < stop:
        count = min(layout.d - column, stop - first)
        if has_adjacent_floats:  # This loop is vectorised.
            floats = <const float*>(layout.start + row * layout.row_stride) + column
            for i in range(count):
                out[i] = floats[i]
        else:
            for i in range(count):
                out[i] = source_value(&layout, row, column + i)
        out += count
        first += count
        row += 1
        column = 0


cdef inline void copy_source_row(
    const RowSource* source, Py_ssize_t row, double* out
) noexcept nogil:
    cdef Py_ssize_t column
    for column in range(source.d):
        out[column] = source_value(source, row, column)


cdef inline void refuse_bad_value(
    Workspace* ws, const double* values, Py_ssize_t count, Py_ssize_t first, Py_ssize_t d
) noexcept nogil:
    """Fail at the first value that is not finite, if any. They are X's from `first` on."""
    cdef Py_ssize_t i, row, column
    for i in range(count):
        if isfinite(values[i]):
            continue
        row = (first + i) // d
        column = (first + i) % d
        if isnan(values[i]):
            fail(ws, MC_NOT_FINITE, "X has NaN at row %.0f, column %.0f", row, column)
        else:
            fail(ws, MC_NOT_FINITE, "X has infinity at row %.0f, column %.0f", row, column)
        return


cdef inline double check_source(
    Workspace* ws, const RowSource* source, Py_ssize_t n
) noexcept nogil:
    """Return the largest magnitude in n rows, which must be finite."""
    cdef double values[SOURCE_BUFFER_SIZE]
    cdef Py_ssize_t first = 0
    cdef Py_ssize_t count
    cdef double magnitude
    cdef double largest = 0
    packed = packed_values(source)
    if packed != NULL:
        return check_finite(ws, "X", packed, n, source.d)

    while first < n * source.d and not failed(ws):
        if first % (SOURCE_BUFFER_SIZE * BUFFERS_PER_CANCEL_CHECK) == 0 and interrupted(ws, 0):
            break
        count = min(<Py_ssize_t>SOURCE_BUFFER_SIZE, n * source.d - first)
        copy_source_values(source, first, first + count, values)
        magnitude = largest_magnitude(values, count)
        if not isfinite(magnitude):
            refuse_bad_value(ws, values, count, first, source.d)
        largest = max(largest, magnitude)
        first += count
    return largest
