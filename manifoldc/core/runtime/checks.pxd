# cython: cdivision=True, cpow=True, infer_types=True
"""Checks of a caller's arrays. Each records its error in the workspace and names the row."""

from libc.math cimport isfinite, isnan
from libc.stdint cimport INT32_MAX, INT64_MAX, int32_t, int64_t
from libc.stdio cimport snprintf
from libc.string cimport memcpy

from manifoldc.core.header cimport (
    MC_BAD_VALUE, MC_MAX_CELLS, MC_MAX_ROWS, MC_NOT_FINITE, MC_NULL_POINTER, MC_TOO_LARGE,
    mc_status,
)
from manifoldc.core.runtime.parallel cimport ceil_div
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.workspace cimport MESSAGE_SIZE, Workspace, fail, failed

cdef enum:
    # A long scan looks for a cancel after every this many values.
    FINITE_SCAN_SIZE = 1 << 20


cdef extern from *:
    """
    #define LARGEST_WEIGHT_FLOOR 1e-50
    #define LARGEST_WEIGHT_CEILING 1e50
    """
    # If the largest weight is outside these, potentials leave the range of a double.
    const double LARGEST_WEIGHT_FLOOR
    const double LARGEST_WEIGHT_CEILING


cdef inline void fail_named(
    Workspace* ws, mc_status status, const char* name, const char* message,
    double first, double second,
) noexcept nogil:
    """Fail with a message that starts with an argument's name."""
    cdef char named[MESSAGE_SIZE]
    snprintf(named, sizeof(named), "%s %s", name, message)
    fail(ws, status, named, first, second)


cdef inline void check_pointer(Workspace* ws, const char* name, const void* array) noexcept nogil:
    if array == NULL:
        fail_named(ws, MC_NULL_POINTER, name, "is NULL", 0, 0)


cdef inline void check_size(Workspace* ws, const char* name, size_t n, size_t d) noexcept nogil:
    """Refuse a matrix of n rows by d columns that is too large to index."""
    if n > <size_t>MC_MAX_ROWS:
        fail_named(ws, MC_TOO_LARGE, name, "has %.0f rows; the limit is %.0f", n, MC_MAX_ROWS)
    elif <double>max(n, <size_t>1) * d > MC_MAX_CELLS:
        fail_named(ws, MC_TOO_LARGE, name, "is %.0f x %.0f; the limit is 1e12 values", n, d)


cdef inline double largest_magnitude(const double* values, Py_ssize_t count) noexcept nogil:
    """Return the largest absolute value, or NaN if there is one.

    Without its sign bit, a double orders as the integer with the same bits, and NaN comes last.
    The compiler vectorises a maximum of integers, but not one of doubles.
    """
    cdef Py_ssize_t i
    cdef int64_t bits = 0
    cdef int64_t largest_bits = 0
    cdef double largest = 0
    for i in range(count):
        memcpy(&bits, values + i, sizeof(double))
        largest_bits = max(largest_bits, bits & INT64_MAX)
    memcpy(&largest, &largest_bits, sizeof(double))
    return largest


cdef inline void fail_not_finite(
    Workspace* ws, const char* name, const double* x, Py_ssize_t d, Py_ssize_t start
) noexcept nogil:
    """Fail with the place of the first NaN or infinity from x[start] on. There must be one."""
    cdef const char* message = "has infinity at row %.0f, column %.0f"
    cdef Py_ssize_t at = start
    while isfinite(x[at]):
        at += 1
    if isnan(x[at]):
        message = "has NaN at row %.0f, column %.0f"
    fail_named(ws, MC_NOT_FINITE, name, message, at // d, at % d)


cdef inline double check_finite(
    Workspace* ws, const char* name, const double* x, Py_ssize_t n, Py_ssize_t d
) noexcept nogil:
    """Return the largest magnitude in a matrix that must be finite."""
    cdef Py_ssize_t chunk, start, size
    cdef double chunk_largest
    cdef double largest = 0
    for chunk in range(ceil_div(n * d, FINITE_SCAN_SIZE)):
        if interrupted(ws, 0):
            break
        start = chunk * FINITE_SCAN_SIZE
        size = min(<Py_ssize_t>FINITE_SCAN_SIZE, n * d - start)
        chunk_largest = largest_magnitude(x + start, size)
        if not isfinite(chunk_largest):
            fail_not_finite(ws, name, x, d, start)
            break
        largest = max(largest, chunk_largest)
    return largest


cdef inline double check_not_negative(
    Workspace* ws, const char* name, const double* x, Py_ssize_t n, Py_ssize_t d
) noexcept nogil:
    """Return the largest value in a matrix that must be finite and not negative."""
    cdef Py_ssize_t at
    cdef double largest = check_finite(ws, name, x, n, d)
    if failed(ws):
        return largest
    for at in range(n * d):
        if x[at] < 0:
            fail_named(
                ws, MC_BAD_VALUE, name, "is negative at row %.0f, column %.0f", at // d, at % d
            )
            break
    return largest


cdef inline void check_weights(Workspace* ws, const double* weights, Py_ssize_t n) noexcept nogil:
    """Check the weights of n rows. NULL means that there are none, and passes."""
    cdef double largest
    if weights == NULL:
        return
    largest = check_not_negative(ws, "sample_weight", weights, n, 1)
    if largest == 0:
        fail(ws, MC_BAD_VALUE, "every sample_weight is zero", 0, 0)
    elif not LARGEST_WEIGHT_FLOOR <= largest <= LARGEST_WEIGHT_CEILING:
        fail(
            ws, MC_BAD_VALUE,
            "the largest sample_weight is %g; rescale it to between 1e-50 and 1e50", largest, 0,
        )


cdef inline void check_indices(
    Workspace* ws, const char* name, const int32_t* index, Py_ssize_t count, Py_ssize_t low,
    Py_ssize_t stop,
) noexcept nogil:
    """Check that each of `count` indices is in [low, stop)."""
    cdef Py_ssize_t i
    cdef int32_t least = INT32_MAX
    cdef int32_t most = -INT32_MAX
    if failed(ws):
        return
    for i in range(count):  # Without an early exit, the loop is vectorised.
        least = min(least, index[i])
        most = max(most, index[i])
    if low <= least and most < stop:
        return
    for i in range(count):
        if not low <= index[i] < stop:
            fail_named(
                ws, MC_BAD_VALUE, name, "has %.0f at position %.0f, out of range", index[i], i
            )
            return
