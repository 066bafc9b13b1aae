# cython: cdivision=True, cpow=True, infer_types=True
"""A caller's rows as coordinates of a space: checked, wrapped or normalised, and rescaled."""

from libc.math cimport fabs, ldexp

from manifoldc.core.header cimport MC_BAD_VALUE, MC_HAVERSINE
from manifoldc.core.runtime.checks cimport check_finite, largest_magnitude
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.cell cimport is_periodic, is_slanted, wrap_point
from manifoldc.core.space.metric cimport PowerOfTwo, Space, exponent_for, power_of_two, times_power
from manifoldc.core.space.source cimport RowSource, check_source, copy_source_values, packed_values
from manifoldc.core.space.sphere cimport check_sphere_rows, is_on_sphere, map_to_sphere

cdef enum:
    # A task converts about this many values. Chosen by timing.
    CONVERSION_TASK_SIZE = 16384
    # A rescaled coordinate is clamped to 2 ** this, so that keys stay finite. Only a row that did
    # not set the scale can reach it, and from there all points are equally far.
    CLAMP_EXPONENT = 490
    # A rescaled coordinate below 2 ** this becomes zero. Otherwise the key between two distinct
    # points could underflow to zero.
    FLUSH_EXPONENT = -450


cdef extern from *:
    """
    #define VANISHING_RATIO 1e-200
    """
    # A value below this share of the largest is too near the range that becomes zero. Data in which
    # most values are so small is refused.
    const double VANISHING_RATIO


cdef struct ConversionJob:
    const Space* space
    const RowSource* given  # the caller's rows
    const double* source  # n by dims: those, or `out` once they have been copied or mapped there
    double* out  # n by dims
    PowerOfTwo scale  # set by `rescale_coordinates`


cdef inline void map_rows_to_sphere(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <ConversionJob*>context
    cdef Py_ssize_t row
    for row in range(first, stop):
        map_to_sphere(job.space.metric, job.given, row, job.out + row * job.space.dims)


cdef inline void wrap_rows(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <ConversionJob*>context
    cdef Py_ssize_t row
    cdef Py_ssize_t dims = job.space.dims
    for row in range(first, stop):
        wrap_point(&job.space.cell, job.source + row * dims, job.out + row * dims)


cdef inline void unpack_values(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <ConversionJob*>context
    copy_source_values(job.given, first, stop, job.out + first)


cdef inline double map_into_space(Workspace* ws, ConversionJob* job, Py_ssize_t n) noexcept nogil:
    """Check job.given, and bring it onto the sphere or into the box if the space has either.

    Afterwards job.source points at the result. Return the largest magnitude in that.
    """
    cdef Py_ssize_t dims = job.space.dims
    cdef Py_ssize_t rows_per_task = 1 + CONVERSION_TASK_SIZE // dims
    cdef double largest
    if is_on_sphere(job.space.metric):
        check_source(ws, job.given, n)
        check_sphere_rows(ws, job.space.metric, job.given, n)
        parallel_ranges(ws, map_rows_to_sphere, job, n, rows_per_task)
    else:
        job.source = packed_values(job.given)
        if job.source == NULL:
            parallel_ranges(ws, unpack_values, job, n * dims, CONVERSION_TASK_SIZE)
            job.source = job.out
        largest = check_finite(ws, "X", job.source, n, dims)
        if not is_periodic(&job.space.cell):
            return largest
        parallel_ranges(ws, wrap_rows, job, n, rows_per_task)
    if failed(ws):
        return 0
    job.source = job.out
    return largest_magnitude(job.out, n * dims)


cdef inline void rescale_values(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <ConversionJob*>context
    cdef Py_ssize_t at
    cdef double value
    cdef double ceiling = ldexp(1, CLAMP_EXPONENT)
    cdef double smallest = ldexp(1, FLUSH_EXPONENT)
    source = job.source
    out = job.out
    scale = job.scale
    for at in range(first, stop):
        value = min(max(times_power(source[at], scale), -ceiling), ceiling)
        out[at] = value if fabs(value) >= smallest else 0


cdef inline void rescale_coordinates(
    Workspace* ws, ConversionJob* job, Py_ssize_t n
) noexcept nogil:
    """Write job.source, times the space's power of two, to job.out."""
    job.scale = power_of_two(job.space.exponent)
    parallel_ranges(ws, rescale_values, job, n * job.space.dims, CONVERSION_TASK_SIZE)


cdef inline double largest_weighted_magnitude(
    const double* x, const double* weights, Py_ssize_t n, Py_ssize_t dims
) noexcept nogil:
    """Return the largest magnitude in the rows whose weight is not zero."""
    cdef Py_ssize_t i
    cdef double largest = 0
    for i in range(n):
        if weights[i] > 0:
            largest = max(largest, largest_magnitude(x + i * dims, dims))
    return largest


cdef inline void check_magnitudes(
    Workspace* ws, const double* x, const double* weights, Py_ssize_t n, Py_ssize_t dims,
    double largest,
) noexcept nogil:
    """Refuse data in which most rows would vanish beside the largest.

    Rows of zeros and rows without weight do not count.
    """
    cdef Py_ssize_t i
    cdef Py_ssize_t lead = 0  # of the rows that vanish over those that do not
    cdef Py_ssize_t largest_row = 0
    cdef double magnitude
    for i in range(n):
        if lead + (n - i) < 0:  # The rows that are left cannot make a majority.
            return
        magnitude = largest_magnitude(x + i * dims, dims)
        if magnitude > 0 and (weights == NULL or weights[i] > 0):
            lead += 1 if magnitude < VANISHING_RATIO * largest else -1
            if magnitude == largest:
                largest_row = i
    if lead > 0:
        fail(
            ws, MC_BAD_VALUE,
            "X has a magnitude of %g in row %.0f, too large beside the rest: "
            "over 1e200 times that of most rows",
            largest, largest_row,
        )


cdef inline void fit_coordinates(
    Workspace* ws, Space* space, const RowSource* x, const double* weights, Py_ssize_t n,
    double* out,
) noexcept nogil:
    """Convert the n rows that a space is made for into `out`, and set the space's exponent.

    Only the rows with weight have a say in the exponent.
    """
    cdef Py_ssize_t n_values
    cdef double largest
    cdef ConversionJob job
    job.space = space
    job.given = x
    job.out = out
    largest = map_into_space(ws, &job, n)
    if failed(ws):
        return
    if weights != NULL:
        largest = largest_weighted_magnitude(job.source, weights, n, space.dims)
    check_magnitudes(ws, job.source, weights, n, space.dims, largest)
    if is_slanted(&space.cell):  # Its images must stay finite too.
        n_values = space.dims * space.cell.image_stride
        largest = max(largest, largest_magnitude(space.cell.images, n_values))
    space.exponent = exponent_for(largest)
    space.diameter = ldexp(2, space.exponent) if space.metric == MC_HAVERSINE else 0
    rescale_coordinates(ws, &job, n)


cdef inline double* query_coordinates(
    Workspace* ws, const Space* space, const RowSource* x, Py_ssize_t n
) noexcept nogil:
    """Return the coordinates of n new rows, in a space whose exponent is set."""
    cdef ConversionJob job
    job.space = space
    job.given = x
    job.out = alloc_doubles(ws, n * space.dims)
    if failed(ws):
        return NULL
    map_into_space(ws, &job, n)
    rescale_coordinates(ws, &job, n)
    return job.out
