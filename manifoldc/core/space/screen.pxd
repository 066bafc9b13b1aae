"""A float32 pass that rules out far pairs in many dimensions, a quarter of the work each.

With a and b the centred float32 copies of two points, their squared distance is at least
|a|² + |b|² - 2 a·b - margin (|a|² + |b|²). Rounding the coordinates costs 4 ε of that sum,
and the dot product 2 d ε, with ε = 2 ** -24; the margin is 4 (d + 16) ε. Clamping only
brings points closer. So no pair is ruled out wrongly, and float64 decides on the rest.
"""

from libc.math cimport fabs, frexp, ldexp
from libc.stdint cimport int32_t

from manifoldc.core.runtime.platform cimport lowest_bit, prefetch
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
    # Through a pointer, because once inlined into a search its totals are kept in memory.
    void (*multiply)(const Screen*, const float*, Py_ssize_t, Floats*) noexcept nogil
    Py_ssize_t dims
    const double* exact
    double* centre
    double scale
    float* x  # each leaf axis by axis, so that it is read in one stream; NULL if there is no screen
    float* half_norm  # |b|² / 2, less its share of the margin


cdef inline double sample_median(const double* values, Py_ssize_t stride) noexcept nogil:
    cdef Item items[2 * CENTRE_SAMPLE]
    for i in range(CENTRE_SAMPLE):
        items[i] = Item(sort_key(values[i * stride]), i)
    sort_run(items, items + CENTRE_SAMPLE, CENTRE_SAMPLE)
    return values[items[CENTRE_SAMPLE // 2].index * stride]


cdef inline float roughen(const Screen* screen, const double* row, float* lane) noexcept nogil:
    """Write a row's float32 copy, and return its half norm."""
    cdef double norm = 0
    for axis in range(screen.dims):
        value = min(max((row[axis] - screen.centre[axis]) * screen.scale, -1e12), 1e12)
        lane[axis * LANES] = <float>value
        norm += value * value
    return <float>(norm / 2 * (1 - (screen.dims + 16) * 2.0 ** -22) - 1e-30)  # 1e-30: underflow


cdef inline void roughen_rows(
    void* job, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    screen = <Screen*>job
    for i in range(first, stop):
        lane = screen.x + (i - i % LANES) * screen.dims + i % LANES
        screen.half_norm[i] = roughen(screen, screen.exact + i * screen.dims, lane)


cdef inline void build_screen(
    Workspace* ws, Screen* screen, const double* x, Py_ssize_t count, Py_ssize_t dims
) noexcept nogil:
    """Centre and scale by medians of a sample, which an outlier cannot spoil."""
    cdef double extent[CENTRE_SAMPLE]
    cdef int exponent = 0
    screen.multiply = multiply_leaf
    screen.dims, screen.exact, screen.centre = dims, x, doubles(ws, dims)
    screen.x = <float*>take(ws, (count + LANES) * dims, sizeof(float))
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
    parallel_ranges(ws, roughen_rows, screen, count, LANES * (1 + 4096 // dims))


cdef inline void multiply_leaf(
    const Screen* screen, const float* queries, Py_ssize_t first, Floats* out
) noexcept nogil:
    """Write a·b - |b|² / 2 for each point of a leaf by all lanes."""
    cdef Floats total[8]  # WIDTH points by all lanes
    cdef int parts = LANES // (2 * WIDTH)
    dims = screen.dims
    for step in range(LANES // WIDTH):
        start = first + step * WIDTH
        rows = screen.x + first * dims + step * WIDTH
        for at in range(8):
            total[at] = splat_float(0)
        ahead = screen.x + (first + LANES + step * WIDTH) * dims  # a share of the next leaf
        for axis in range(dims):
            prefetch(ahead + axis * WIDTH)
            for at in range(8):
                query = load_floats(queries + axis * LANES + at % parts * 2 * WIDTH)
                value = splat_float(rows[axis * LANES + at // parts])
                total[at] = multiply_add_floats(query, value, total[at])
        for at in range(8):
            half_norm = splat_float(screen.half_norm[start + at // parts])
            out[8 * step + at] = multiply_add_floats(half_norm, splat_float(-1), total[at])


cdef inline Py_ssize_t screen_leaf(
    const Screen* screen, const float* queries, const float* half_norm, const double* bound,
    Py_ssize_t first, Py_ssize_t stop, int32_t* passed,
) noexcept nogil:
    """List the leaf's points that may be within some lane's bound, and return how many."""
    cdef float needed[LANES]
    cdef Floats product[4 * LANES]
    cdef Py_ssize_t count = 0
    cdef int parts = LANES // (2 * WIDTH)
    cdef unsigned near = 0
    half_scale = 0.500001 * screen.scale * screen.scale
    for lane in range(LANES):
        needed[lane] = <float>(half_norm[lane] - min(bound[lane] * half_scale, 1e38))
    screen.multiply(screen, queries, first, product)
    for at in range(LANES * parts):
        wanted = load_floats(needed + at % parts * 2 * WIDTH)
        near |= <unsigned>any_float_at_most(wanted, product[at]) << at // parts
    while near:
        passed[count] = <int32_t>first + lowest_bit(near)
        count, near = count + (passed[count] < stop), near & (near - 1)
    return count
