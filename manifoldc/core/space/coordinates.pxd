# cython: cdivision=True, cpow=True, infer_types=True
"""A caller's rows as coordinates of a space: checked, wrapped or normalised, and rescaled."""

from libc.math cimport INFINITY, fabs, fmod, sqrt

from manifoldc.core.header cimport MC_BAD_VALUE, MC_COSINE
from manifoldc.core.runtime.checks cimport check_finite, largest_magnitude
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.metric cimport PowerOfTwo, Space, exponent_for, power_of_two, times_power


cdef struct Conversion:
    const Space* space
    const double* source
    double* x
    PowerOfTwo scale


cdef inline double wrapped(double value, double period) noexcept nogil:
    if 0 <= value < period or period == INFINITY:
        return value
    value = fmod(value, period)
    value += period if value < 0 else 0
    return value if value < period else 0


cdef inline void normalise(const double* row, double* out, Py_ssize_t dims) noexcept nogil:
    cdef double norm = 0
    largest = largest_magnitude(row, dims)
    for axis in range(dims):  # first, so that exact multiples of a row become one point
        out[axis] = row[axis] / largest
        norm += out[axis] * out[axis]
    norm = sqrt(norm)
    for axis in range(dims):
        out[axis] /= norm


cdef inline void map_rows(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <Conversion*>context
    dims = job.space.dims
    for i in range(first, stop):
        row, out = job.source + i * dims, job.x + i * dims
        if job.space.metric == MC_COSINE:
            normalise(row, out, dims)
        else:
            for axis in range(dims):
                out[axis] = wrapped(row[axis], job.space.box[axis])


cdef inline void rescale_cells(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <Conversion*>context
    source, x, scale = job.source, job.x, job.scale
    for at in range(first, stop):
        # Only a row that did not set the scale can reach the clamp, where all points are
        # equally far. Below the floor, distinct points could be at distance zero.
        value = min(max(times_power(source[at], scale), -2.0 ** 490), 2.0 ** 490)
        x[at] = value if fabs(value) >= 2.0 ** -450 else 0


cdef inline double map_into_space(Workspace* ws, Conversion* job, Py_ssize_t n) noexcept nogil:
    """Check job.source and bring it into the box or onto the sphere. Return its magnitude."""
    dims = job.space.dims
    largest = check_finite(ws, "X", job.source, n, dims)
    if failed(ws) or (job.space.metric != MC_COSINE and job.space.box == NULL):
        return largest
    for i in range(n if job.space.metric == MC_COSINE else 0):
        if largest_magnitude(job.source + i * dims, dims) == 0:
            fail(ws, MC_BAD_VALUE, "X has only zeros in row %.0f, which has no direction for the "
                 "cosine metric", i, 0)
    parallel_ranges(ws, map_rows, job, n, 1 + 16384 // dims)
    job.source = job.x
    return 0 if failed(ws) else largest_magnitude(job.x, n * dims)


cdef inline double* rescale_coordinates(Workspace* ws, Conversion* job, Py_ssize_t n) noexcept nogil:
    job.scale = power_of_two(job.space.exponent)
    parallel_ranges(ws, rescale_cells, job, n * job.space.dims, 16384)
    return job.x


cdef inline void check_magnitudes(
    Workspace* ws, const double* x, const double* weights, Py_ssize_t n, Py_ssize_t dims,
    double largest,
) noexcept nogil:
    """Refuse data in which most rows would vanish beside the largest."""
    cdef Py_ssize_t balance = 0, culprit = 0, i = 0
    while i < n and -balance <= n - i:
        size = largest_magnitude(x + i * dims, dims)
        if size > 0 and (weights == NULL or weights[i] > 0):
            balance += 1 if size < 1e-200 * largest else -1
            culprit = i if size == largest else culprit
        i += 1
    if balance > 0:
        fail(ws, MC_BAD_VALUE, "X has a magnitude of %g in row %.0f, too large beside the rest: "
             "over 1e200 times that of most rows", largest, culprit)


cdef inline double* first_coordinates(
    Workspace* ws, Space* space, const double* x, const double* weights, Py_ssize_t n, double* out
) noexcept nogil:
    """Convert the rows that a space is made for, and let those with weight set its scale."""
    cdef Conversion job = Conversion(space, x, out, PowerOfTwo(1, 1))
    dims = space.dims
    largest = map_into_space(ws, &job, n)
    if failed(ws):
        return NULL
    if weights != NULL:
        largest = 0
        for i in range(n):
            if weights[i] > 0:
                largest = max(largest, largest_magnitude(job.source + i * dims, dims))
    check_magnitudes(ws, job.source, weights, n, dims, largest)
    space.exponent = exponent_for(largest)
    return rescale_coordinates(ws, &job, n)


cdef inline double* more_coordinates(
    Workspace* ws, const Space* space, const double* x, Py_ssize_t n
) noexcept nogil:
    """Convert new rows for a space whose scale is set."""
    cdef Conversion job = Conversion(space, x, alloc_doubles(ws, n * space.dims), PowerOfTwo(1, 1))
    map_into_space(ws, &job, n)
    return rescale_coordinates(ws, &job, n)
