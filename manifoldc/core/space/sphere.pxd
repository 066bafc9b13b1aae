# cython: cdivision=True, cpow=True, infer_types=True
"""The metrics whose rows become unit vectors: cosine, correlation and haversine."""

from libc.math cimport cos, fabs, sin, sqrt

from manifoldc.core.header cimport MC_BAD_VALUE, MC_CORRELATION, MC_COSINE, MC_HAVERSINE
from manifoldc.core.runtime.checks cimport largest_magnitude
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.cell cimport dot_product, wrap_into_period
from manifoldc.core.space.metric cimport RIGHT_ANGLE, exponent_for, power_of_two, times_power
from manifoldc.core.space.source cimport RowSource, copy_source_row, source_value


cdef extern from *:
    """
    #define LATITUDE_SLACK 1e-6
    """
    # In float32, a pole's latitude is rounded up. A row that is past it by this much is at it.
    const double LATITUDE_SLACK


cdef inline bint is_on_sphere(int metric) noexcept nogil:
    return metric == MC_COSINE or metric == MC_CORRELATION or metric == MC_HAVERSINE


cdef inline bint row_has_only(const RowSource* x, Py_ssize_t row, double value) noexcept nogil:
    cdef Py_ssize_t column
    for column in range(x.d):
        if source_value(x, row, column) != value:
            return False
    return True


cdef inline void check_sphere_rows(
    Workspace* ws, int metric, const RowSource* x, Py_ssize_t n
) noexcept nogil:
    """Refuse a finite row that has no place on the metric's sphere, if it has a sphere."""
    cdef Py_ssize_t row
    cdef double first
    if failed(ws) or not is_on_sphere(metric):
        return
    for row in range(n):
        first = source_value(x, row, 0)
        if metric == MC_COSINE and row_has_only(x, row, 0):
            fail(
                ws, MC_BAD_VALUE,
                "X has only zeros in row %.0f, which has no direction for the cosine metric",
                row, 0,
            )
        elif metric == MC_CORRELATION and row_has_only(x, row, first):
            fail(ws, MC_BAD_VALUE, "X is constant in row %.0f, which has no correlation", row, 0)
        elif metric == MC_HAVERSINE and fabs(first) > RIGHT_ANGLE + LATITUDE_SLACK:
            fail(
                ws, MC_BAD_VALUE,
                "X has a latitude of %g in row %.0f, outside -pi/2 to pi/2; the haversine metric "
                "takes latitude and then longitude, in radians",
                first, row,
            )
        if failed(ws):
            return


cdef inline void divide_row(double* row, double divisor, Py_ssize_t dims) noexcept nogil:
    cdef Py_ssize_t axis
    for axis in range(dims):
        row[axis] /= divisor


cdef inline void normalise_row(double* row, Py_ssize_t dims) noexcept nogil:
    """Make a unit vector of a row that is not all zeros."""
    # Dividing by the largest value first makes exact multiples of a row into one point.
    divide_row(row, largest_magnitude(row, dims), dims)
    divide_row(row, sqrt(dot_product(row, row, dims)), dims)


cdef inline void centre_row(double* row, Py_ssize_t dims) noexcept nogil:
    """Replace a row that is not constant by a multiple of its offsets from its mean."""
    cdef Py_ssize_t axis
    cdef double first, mean
    cdef double total = 0
    # Rescaling keeps the differences finite. Taking the first value from the rest loses no digit
    # to a large offset, and makes exactly shifted copies of a row into one point.
    scale = power_of_two(exponent_for(largest_magnitude(row, dims)))
    first = times_power(row[0], scale)
    for axis in range(dims):
        row[axis] = times_power(row[axis], scale) - first
    divide_row(row, largest_magnitude(row, dims), dims)
    for axis in range(dims):
        total += row[axis]
    mean = total / dims
    for axis in range(dims):
        row[axis] -= mean


cdef inline void place_on_globe(double latitude, double longitude, double* out) noexcept nogil:
    """Write a place's unit vector. A pole is one point, and so is a place on the date line."""
    cdef double from_axis = cos(latitude) if fabs(latitude) < RIGHT_ANGLE else 0
    longitude = wrap_into_period(longitude, 4 * RIGHT_ANGLE)
    out[0] = from_axis * cos(longitude)
    out[1] = from_axis * sin(longitude)
    out[2] = sin(min(max(latitude, -RIGHT_ANGLE), RIGHT_ANGLE))


cdef inline void map_to_sphere(
    int metric, const RowSource* x, Py_ssize_t row, double* out
) noexcept nogil:
    """Write the unit vector of a row that has been checked."""
    if metric == MC_HAVERSINE:
        place_on_globe(source_value(x, row, 0), source_value(x, row, 1), out)
        return
    copy_source_row(x, row, out)
    if metric == MC_CORRELATION:
        centre_row(out, x.d)
    normalise_row(out, x.d)
