"""A float32 pass that rules out far pairs in many dimensions, a quarter of the work each.

With a and b the centred float32 copies of two points, their squared distance is at least
|a|² + |b|² - 2 a·b - margin (|a|² + |b|²). Rounding the coordinates costs 4 ε of that sum,
and the dot product 2 d ε, with ε = 2 ** -24; the margin is 4 (d + 16) ε. Clamping only
brings points closer. So no pair is ruled out wrongly, and float64 decides on the rest.
"""

from libc.math cimport fabs, frexp, ldexp
from libc.stdint cimport int32_t

from manifoldc.core.runtime.sort cimport Item, sort_key, sort_run
from manifoldc.core.runtime.vector cimport (
    WIDTH, Floats, any_float_at_most, load_floats, multiply_add_floats, splat_float,
)
from manifoldc.core.runtime.workspace cimport Workspace, doubles, failed, parallel_ranges, take
from manifoldc.core.space.kdtree cimport LANES

cdef enum:
    SCREEN_FROM_DIMS = 6
    CENTRE_SAMPLE = 15


cdef struct Screen:
    Py_ssize_t dims
    const double* exact
    double* centre
    double scale
    float* x  # NULL when there is no screen
    float* half_norm  # |b|² / 2, less its share of the margin


cdef inline double sample_median(const double* values, Py_ssize_t stride) noexcept nogil:
    cdef Item items[2 * CENTRE_SAMPLE]
    for i in range(CENTRE_SAMPLE):
        items[i] = Item(sort_key(values[i * stride]), i)
    sort_run(items, items + CENTRE_SAMPLE, CENTRE_SAMPLE)
    return values[items[CENTRE_SAMPLE // 2].index * stride]


cdef inline float roughen(
    const Screen* screen, const double* row, float* out, Py_ssize_t stride
) noexcept nogil:
    """Write a row's float32 copy, and return its half norm."""
    cdef double norm = 0
    for axis in range(screen.dims):
        value = min(max((row[axis] - screen.centre[axis]) * screen.scale, -1e12), 1e12)
        out[axis * stride] = <float>value
        norm += value * value
    return <float>(norm / 2 * (1 - (screen.dims + 16) * 2.0 ** -22) - 1e-30)  # 1e-30: underflow


cdef inline void roughen_rows(
    void* job, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    screen = <Screen*>job
    for i in range(first, stop):
        at = i * screen.dims
        screen.half_norm[i] = roughen(screen, screen.exact + at, screen.x + at, 1)


cdef inline void build_screen(
    Workspace* ws, Screen* screen, const double* x, Py_ssize_t count, Py_ssize_t dims
) noexcept nogil:
    """Centre and scale by medians of a sample, which an outlier cannot spoil."""
    cdef double extent[CENTRE_SAMPLE]
    cdef int exponent = 0
    screen.dims, screen.exact, screen.centre = dims, x, doubles(ws, dims)
    screen.x = <float*>take(ws, count * dims, sizeof(float))
    screen.half_norm = <float*>take(ws, count, sizeof(float))
    if failed(ws):
        return
    stride = count // CENTRE_SAMPLE * dims
    for axis in range(dims):
        screen.centre[axis] = sample_median(x + axis, stride)
    for i in range(CENTRE_SAMPLE):
        extent[i] = 0
        for axis in range(dims):
            extent[i] = max(extent[i], fabs(x[i * stride + axis] - screen.centre[axis]))
    frexp(sample_median(extent, 1), &exponent)
    screen.scale = ldexp(1, -exponent)
    parallel_ranges(ws, roughen_rows, screen, count, 1 + 65536 // dims)


cdef inline Py_ssize_t screen_leaf(
    const Screen* screen, const float* queries, const float* half_norm, const double* bound,
    Py_ssize_t first, Py_ssize_t stop, int32_t* passed,
) noexcept nogil:
    """List the leaf's points that may be within some lane's bound, and return how many."""
    cdef float needed[LANES]
    cdef Floats product[8]  # WIDTH points by all lanes
    cdef Py_ssize_t count = 0, dims = screen.dims, start
    cdef int parts = LANES // (2 * WIDTH)
    cdef bint near
    half_scale = 0.500001 * screen.scale * screen.scale
    for lane in range(LANES):
        needed[lane] = <float>(half_norm[lane] - min(bound[lane] * half_scale, 1e38))
    for group in range(LANES // WIDTH):
        start = first + group * WIDTH
        rows = screen.x + start * dims
        for at in range(8):
            product[at] = splat_float(-screen.half_norm[start + at // parts])
        for axis in range(dims):
            for at in range(8):
                product[at] = multiply_add_floats(
                    load_floats(queries + axis * LANES + at % parts * 2 * WIDTH),
                    splat_float(rows[at // parts * dims + axis]),
                    product[at],
                )
        for row in range(WIDTH):
            near = False
            for part in range(parts):
                near |= any_float_at_most(
                    load_floats(needed + part * 2 * WIDTH), product[row * parts + part]
                )
            passed[count] = <int32_t>(start + row)
            count += near & (start + row < stop)
    return count
