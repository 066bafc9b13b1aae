# cython: cdivision=True, cpow=True, infer_types=True
"""A pass in 16-bit integers that rules out far pairs in many dimensions.

A point's rough copy is centred, and rounded to whole steps of 1 / 32767 of its own length. That
moves it by at most half a step along each axis. Between two copies a and b, the dot product of
the steps is exact, and |a|² + |b|² - 2 a·b in float32 is within 2 ** -20 of |a|² + |b|².
Clamping only brings points closer. So no pair is ruled out wrongly, and float64 decides the rest.
"""

from libc.math cimport fabs, frexp, ldexp, sqrt
from libc.stdint cimport int32_t

from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, alloc_indices
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges
from manifoldc.core.runtime.platform cimport lowest_bit, prefetch
from manifoldc.core.runtime.sort cimport SortItem, sort_key, sort_run
from manifoldc.core.runtime.vector cimport (
    WIDTH, Floats, Sums, add_products, any_float_at_most, load_floats, load_pairs, multiply_floats,
    no_sums, splat_float, splat_pair, subtract_floats, to_floats,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport LANES

cdef enum:
    SCREEN_FROM_DIMS = 6
    SCREEN_TO_DIMS = 1 << 28  # past this, rounding could overflow a sum
    CENTRE_SAMPLE = 15
    STEPS = 32767


cdef struct Lengths:  # of the copies of a leaf, or of the queries
    float step[LANES]
    float half_norm[LANES]  # |b|² / 2, less its share of float32's error


cdef struct Queries:
    Lengths lengths
    float needed[LANES]  # the least a·b - |b|² / 2 of a point within the lane's bound
    int32_t* x


cdef struct Screen:
    # Through a pointer, because once inlined into a search its totals are kept in memory.
    unsigned (*find_near)(const Screen*, const Queries*, Py_ssize_t) noexcept nogil
    Py_ssize_t dims, pairs
    const double* exact
    double* centre
    double scale
    int32_t* x  # each leaf two axes at a time, to be read in one stream; NULL if there is no screen
    Lengths* lengths


cdef inline double sample_median(const double* values, Py_ssize_t stride) noexcept nogil:
    cdef SortItem items[2 * CENTRE_SAMPLE]
    for i in range(CENTRE_SAMPLE):
        items[i] = SortItem(sort_key(values[i * stride]), i)
    sort_run(items, items + CENTRE_SAMPLE, CENTRE_SAMPLE)
    return values[items[CENTRE_SAMPLE // 2].index * stride]


cdef inline double centred(const Screen* screen, const double* row, Py_ssize_t axis) noexcept nogil:
    if axis == screen.dims:  # it fills the last pair
        return 0
    return min(max((row[axis] - screen.centre[axis]) * screen.scale, -1e12), 1e12)


cdef inline int32_t rounded(double steps) noexcept nogil:
    return <int32_t>(steps + (STEPS + 1.5)) - (STEPS + 1)


cdef inline void quantize_row(
    const Screen* screen, const double* row, Py_ssize_t lane, int32_t* x, Lengths* lengths
) noexcept nogil:
    """Write a row's rough copy into one lane."""
    cdef double squares = 1e-18  # keeps every product above float32's underflow
    cdef int32_t norm = 0
    for axis in range(screen.dims):
        squares += centred(screen, row, axis) * centred(screen, row, axis)
    lengths.step[lane] = <float>(sqrt(squares) / STEPS)
    cdef double step = lengths.step[lane], inverse = 1 / step
    for pair in range(screen.pairs):
        low = rounded(centred(screen, row, 2 * pair) * inverse)
        high = rounded(centred(screen, row, 2 * pair + 1) * inverse)
        x[pair * LANES + lane] = high * 65536 + (low & 65535)
        norm += low * low + high * high
    lengths.half_norm[lane] = <float>(norm * step * step / 2 * (1 - 2.0 ** -20))


cdef inline void roughen_rows(
    void* job, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    screen = <Screen*>job
    for i in range(first, stop):
        row, leaf = screen.exact + i * screen.dims, i // LANES
        x = screen.x + leaf * LANES * screen.pairs
        quantize_row(screen, row, i % LANES, x, screen.lengths + leaf)


cdef inline void build_screen(
    Workspace* ws, Screen* screen, const double* x, Py_ssize_t count, Py_ssize_t dims
) noexcept nogil:
    """Centre and scale by medians of a sample, which an outlier cannot spoil."""
    cdef double extent[CENTRE_SAMPLE]
    cdef int exponent = 0
    screen.find_near, screen.exact, screen.centre = find_near, x, alloc_doubles(ws, dims)
    screen.dims, screen.pairs = dims, ceil_div(dims, 2)
    screen.x = alloc_indices(ws, (count + LANES) * screen.pairs)
    screen.lengths = <Lengths*>alloc(ws, count // LANES, sizeof(Lengths))
    if failed(ws):
        return
    stride = count // CENTRE_SAMPLE * dims
    for axis in range(dims):
        screen.centre[axis] = sample_median(x + axis, stride)
    for i in range(CENTRE_SAMPLE):
        extent[i] = 1e-140  # so that no step is as small as what a key loses to underflow
        for axis in range(dims):
            extent[i] = max(extent[i], fabs(x[i * stride + axis] - screen.centre[axis]))
    frexp(sample_median(extent, 1), &exponent)
    screen.scale = ldexp(1, -exponent)
    parallel_ranges(ws, roughen_rows, screen, count, LANES * (1 + 4096 // dims))


cdef inline void bound_queries(
    const Screen* screen, Queries* queries, const double* bound
) noexcept nogil:
    """Widen each bound by both roundings. A wanted point is at most `reach` the longer."""
    shift = 0.501 * sqrt(screen.dims)
    for lane in range(LANES):
        reach = sqrt(bound[lane]) * screen.scale
        reach += shift * (2 * queries.lengths.step[lane] + reach / STEPS)
        needed = queries.lengths.half_norm[lane] - min(0.500001 * reach * reach, 1e38)
        queries.needed[lane] = <float>needed


cdef inline unsigned find_near(
    const Screen* screen, const Queries* queries, Py_ssize_t first
) noexcept nogil:
    """Return a bit for each point of a leaf that may be within some lane's bound."""
    cdef Sums total[8]  # WIDTH points by all lanes
    cdef Floats product
    cdef int parts = LANES // (2 * WIDTH)
    cdef unsigned near = 0
    pairs, lengths = screen.pairs, screen.lengths + first // LANES
    for group in range(LANES // WIDTH):
        rows = screen.x + first * pairs + group * WIDTH
        for at in range(8):
            total[at] = no_sums()
        ahead = screen.x + (first + LANES + group * WIDTH) * pairs  # a share of the next leaf
        for pair in range(pairs):
            prefetch(ahead + pair * WIDTH)
            for at in range(8):
                query = load_pairs(queries.x + pair * LANES + at % parts * 2 * WIDTH)
                value = splat_pair(rows + pair * LANES + at // parts)
                total[at] = add_products(total[at], query, value)
        for at in range(8):
            point, lane = group * WIDTH + at // parts, at % parts * 2 * WIDTH
            product = multiply_floats(to_floats(total[at]), splat_float(lengths.step[point]))
            product = multiply_floats(product, load_floats(queries.lengths.step + lane))
            product = subtract_floats(product, splat_float(lengths.half_norm[point]))
            needed = load_floats(queries.needed + lane)
            near |= <unsigned>any_float_at_most(needed, product) << point
    return near


cdef inline Py_ssize_t screen_leaf(
    const Screen* screen, const Queries* queries, Py_ssize_t first, Py_ssize_t stop, int32_t* passed
) noexcept nogil:
    """List the leaf's points that may be within some lane's bound, and return how many."""
    cdef Py_ssize_t count = 0
    cdef unsigned near = screen.find_near(screen, queries, first)
    while near:
        passed[count] = <int32_t>first + lowest_bit(near)
        count, near = count + (passed[count] < stop), near & (near - 1)
    return count
