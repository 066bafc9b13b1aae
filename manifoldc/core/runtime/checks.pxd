# cython: cdivision=True, cpow=True, infer_types=True
"""Checks of a caller's arrays. Each records its error in the workspace and names the row."""

from libc.math cimport isfinite, isnan
from libc.stdint cimport INT64_MAX, int32_t, int64_t
from libc.stdio cimport snprintf
from libc.string cimport memcpy

from manifoldc.core.header cimport (
    MC_BAD_VALUE, MC_MAX_CELLS, MC_MAX_ROWS, MC_NOT_FINITE, MC_NULL_POINTER, MC_TOO_LARGE,
    mc_status,
)
from manifoldc.core.runtime.parallel cimport ceil_div
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed

cdef enum:
    SCAN_SIZE = 1 << 20


cdef inline void fail_named(
    Workspace* ws, mc_status status, const char* name, const char* message,
    double first, double second,
) noexcept nogil:
    """Fail with a message that starts with an argument's name."""
    cdef char named[200]
    snprintf(named, sizeof(named), "%s %s", name, message)
    fail(ws, status, named, first, second)


cdef inline void check_pointer(Workspace* ws, const char* name, const void* array) noexcept nogil:
    if array == NULL:
        fail_named(ws, MC_NULL_POINTER, name, "is NULL", 0, 0)


cdef inline void check_size(Workspace* ws, const char* name, size_t n, size_t d) noexcept nogil:
    if n > <size_t>MC_MAX_ROWS:
        fail_named(ws, MC_TOO_LARGE, name, "has %.0f rows; the limit is %.0f", n, MC_MAX_ROWS)
    elif <double>max(n, <size_t>1) * d > MC_MAX_CELLS:
        fail_named(ws, MC_TOO_LARGE, name, "is %.0f x %.0f; the limit is 1e12 values", n, d)


cdef inline double largest_magnitude(const double* values, Py_ssize_t count) noexcept nogil:
    """Return the largest absolute value, or NaN if there is one."""
    cdef int64_t bits = 0, largest = 0  # as integers the loop vectorises, and NaN is largest
    cdef double result = 0
    for i in range(count):
        memcpy(&bits, values + i, sizeof(double))
        largest = max(largest, bits & INT64_MAX)
    memcpy(&result, &largest, sizeof(double))
    return result


cdef inline double check_finite(
    Workspace* ws, const char* name, const double* x, Py_ssize_t n, Py_ssize_t d
) noexcept nogil:
    """Return the largest magnitude in a matrix that must be finite."""
    cdef double largest = 0
    for chunk in range(ceil_div(n * d, SCAN_SIZE)):
        at = chunk * SCAN_SIZE
        if interrupted(ws, 0):
            break
        here = largest_magnitude(x + at, min(<Py_ssize_t>SCAN_SIZE, n * d - at))
        if not isfinite(here):
            while isfinite(x[at]):
                at += 1
            if isnan(x[at]):
                fail_named(
                    ws, MC_NOT_FINITE, name, "has NaN at row %.0f, column %.0f", at // d, at % d
                )
            fail_named(
                ws, MC_NOT_FINITE, name, "has infinity at row %.0f, column %.0f", at // d, at % d
            )
        largest = max(largest, here)
    return largest


cdef inline double check_not_negative(
    Workspace* ws, const char* name, const double* x, Py_ssize_t n, Py_ssize_t d
) noexcept nogil:
    """Return the largest value in a matrix that must be finite and not negative."""
    largest = check_finite(ws, name, x, n, d)
    for at in range(0 if failed(ws) else n * d):
        if x[at] < 0:
            fail_named(ws, MC_BAD_VALUE, name, "is negative at row %.0f, column %.0f", at // d, at % d)
            break
    return largest


cdef inline void check_weights(Workspace* ws, const double* weights, Py_ssize_t n) noexcept nogil:
    if weights == NULL:
        return
    largest = check_not_negative(ws, "sample_weight", weights, n, 1)
    if largest == 0:
        fail(ws, MC_BAD_VALUE, "every sample_weight is zero", 0, 0)
    elif not 1e-50 <= largest <= 1e50:  # beyond these, potentials leave the range of a double
        fail(ws, MC_BAD_VALUE, "the largest sample_weight is %g; rescale it to between 1e-50 "
             "and 1e50", largest, 0)


cdef inline void check_indices(
    Workspace* ws, const char* name, const int32_t* index, Py_ssize_t count, Py_ssize_t low,
    Py_ssize_t stop,
) noexcept nogil:
    for i in range(0 if failed(ws) else count):
        if not low <= index[i] < stop:
            fail_named(ws, MC_BAD_VALUE, name, "has %.0f at position %.0f, out of range", index[i], i)
            return
