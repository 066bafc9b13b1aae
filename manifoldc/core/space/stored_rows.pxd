# cython: cdivision=True, cpow=True, infer_types=True
"""Rows of rescaled coordinates: our own doubles, or floats that are *borrowed* from the caller.

A copy of wide float32 rows would take twice their memory, and as long as searching them. So an
approximate search reads them where they are. A float times a power of two is exactly the double
that a copy would hold, and no result depends on which is read.
"""

from libc.stdint cimport int32_t

from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_indices
from manifoldc.core.runtime.vector cimport Vector, load, load_widened, multiply, splat
from manifoldc.core.runtime.workspace cimport Workspace

cdef enum:
    # The compiler unrolls a loop over this many.
    GATHERED_TOGETHER = 8


cdef struct StoredRows:
    Py_ssize_t dims
    const double* x  # rows by dims, unless they are borrowed
    const float* floats  # the caller's first row, or NULL if the rows are not borrowed
    Py_ssize_t stride  # in floats, from one of the caller's rows to the next
    const int32_t* callers_row  # for each of these rows
    double scale  # turns a float into a coordinate


cdef struct RowView:  # one of those rows
    const double* x
    const float* floats
    double scale


cdef inline StoredRows own_rows(const double* x, Py_ssize_t dims) noexcept nogil:
    return StoredRows(dims=dims, x=x, floats=NULL, stride=0, callers_row=NULL, scale=1)


cdef inline bint is_borrowed(const StoredRows* rows) noexcept nogil:
    return rows.floats != NULL


cdef inline RowView view_doubles(const double* row) noexcept nogil:
    return RowView(x=row, floats=NULL, scale=1)


cdef inline RowView view_row(const StoredRows* rows, Py_ssize_t row) noexcept nogil:
    if not is_borrowed(rows):
        return view_doubles(rows.x + row * rows.dims)
    floats = rows.floats + rows.callers_row[row] * rows.stride
    return RowView(x=NULL, floats=floats, scale=rows.scale)


cdef inline double view_value(RowView row, Py_ssize_t axis) noexcept nogil:
    return row.x[axis] if row.floats == NULL else row.floats[axis] * row.scale


cdef inline Vector view_vector(RowView row, Py_ssize_t axis) noexcept nogil:
    """Return a row's coordinates along WIDTH axes, from this one on."""
    if row.floats == NULL:
        return load(row.x + axis)
    return multiply(load_widened(row.floats + axis), splat(row.scale))


cdef inline double stored_value(
    const StoredRows* rows, Py_ssize_t row, Py_ssize_t axis
) noexcept nogil:
    return view_value(view_row(rows, row), axis)


cdef inline void gather_column(
    const StoredRows* rows, Py_ssize_t axis, const int32_t* listed, Py_ssize_t count, double* out
) noexcept nogil:
    """Fetch one coordinate of each listed row. They are a multiple of GATHERED_TOGETHER."""
    cdef StoredRows given = rows[0]  # A local copy cannot be changed by the writes.
    cdef Py_ssize_t block, i, at
    if is_borrowed(rows):
        for i in range(count):
            out[i] = stored_value(&given, listed[i], axis)
        return
    column = given.x + axis
    for block in range(count // GATHERED_TOGETHER):
        for i in range(GATHERED_TOGETHER):
            at = block * GATHERED_TOGETHER + i
            out[at] = column[listed[at] * given.dims]


cdef inline StoredRows alloc_rows_like(
    Workspace* ws, const StoredRows* given, Py_ssize_t count
) noexcept nogil:
    """Return room for copies of `count` given rows. A borrowed row's copy is just its number."""
    cdef StoredRows rows = given[0]
    if is_borrowed(given):
        rows.callers_row = alloc_indices(ws, count)
    else:
        rows.x = alloc_doubles(ws, count * given.dims)
    return rows


cdef inline void copy_stored_row(
    const StoredRows* given, Py_ssize_t row, const StoredRows* out, Py_ssize_t place
) noexcept nogil:
    """Fill one place of rows from `alloc_rows_like`."""
    cdef Py_ssize_t axis
    if is_borrowed(given):
        (<int32_t*>out.callers_row)[place] = given.callers_row[row]
        return
    source = given.x + row * given.dims
    target = <double*>out.x + place * given.dims
    for axis in range(given.dims):
        target[axis] = source[axis]
