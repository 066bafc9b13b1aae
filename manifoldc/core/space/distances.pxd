# cython: cdivision=True, cpow=True, infer_types=True
"""The one distance kernel: LANES queries against a list of points, or against a box.

Queries are stored axis by axis, one to a lane. A key is summed over the axes in order, so
it has the same bits in every lane, on every processor, and from either end of the pair.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.runtime.parallel cimport ceil_div
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, load, maximum, minimum, multiply, splat, store, subtract,
)
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport Space, keys_are_squares, power_of_two, times_power
from manifoldc.core.space.points cimport Points, coordinates

cdef enum:
    # Room in a list of points: a leaf, what is left of the last one, and the filling.
    LIST_SIZE = 2 * LANES


# Writes LANES keys for each listed point. The list is filled up to a multiple of four.
ctypedef void (*DistanceKernel)(
    const Points*, const double* queries, const int32_t* listed, Py_ssize_t count, double* keys
) noexcept nogil


cdef inline void set_query(
    double* queries, Py_ssize_t lane, const double* row, Py_ssize_t dims
) noexcept nogil:
    for axis in range(dims):
        queries[axis * LANES + lane] = row[axis]


cdef inline Vector axis_term(
    const Space* space, Py_ssize_t axis, Vector near, Vector far
) noexcept nogil:
    """Return an axis's share of a key, from the offsets to a target's near and far sides."""
    if space.period != NULL:
        near = minimum(near, subtract(splat(space.period[axis]), far))
    return multiply(near, near) if keys_are_squares(space) else near


cdef inline Vector offset_of(
    const double* queries, const double** rows, Py_ssize_t axis, int at
) noexcept nogil:
    """A step takes WIDTH / 2 rows against all lanes, which makes eight vectors. Return one."""
    cdef int parts = LANES // WIDTH
    query = load(queries + axis * LANES + at % parts * WIDTH)
    return subtract(query, splat(rows[at // parts][axis]))


cdef inline void measure_plain(
    const double* x, Py_ssize_t dims, const double* queries, const int32_t* listed,
    Py_ssize_t count, double* keys,
) noexcept nogil:
    cdef const double* rows[4]
    cdef Vector total[8]
    for step in range(ceil_div(count, WIDTH // 2)):
        for i in range(WIDTH // 2):
            rows[i] = x + listed[step * (WIDTH // 2) + i] * dims
        for at in range(8):
            total[at] = splat(0)
        for axis in range(dims - 1):
            for at in range(8):
                offset = offset_of(queries, rows, axis, at)
                total[at] = add(total[at], multiply(offset, offset))
        for at in range(8):  # a bare copy here would make the compiler keep the totals in memory
            offset = offset_of(queries, rows, dims - 1, at)
            store(keys + (8 * step + at) * WIDTH, add(total[at], multiply(offset, offset)))


cdef inline void measure_general(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys,
) noexcept nogil:
    cdef const double* rows[4]
    cdef Vector total[8]
    for step in range(ceil_div(count, WIDTH // 2)):
        for i in range(WIDTH // 2):
            rows[i] = coordinates(points, listed[step * (WIDTH // 2) + i])
        for at in range(8):
            total[at] = splat(0)
        for axis in range(points.space.dims):
            for at in range(8):
                offset = offset_of(queries, rows, axis, at)
                offset = maximum(offset, subtract(splat(0), offset))
                total[at] = add(total[at], axis_term(&points.space, axis, offset, offset))
        for at in range(8):
            store(keys + (8 * step + at) * WIDTH, total[at])


cdef inline void look_up(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys,
) noexcept nogil:
    space = &points.space
    scale = power_of_two(space.exponent)
    for i in range(count):
        target = <Py_ssize_t>points.x[listed[i]]
        for lane in range(LANES):  # from the upper triangle, in case rounding broke symmetry
            query = <Py_ssize_t>queries[lane]
            entry = space.matrix[min(query, target) * space.matrix_size + max(query, target)]
            keys[i * LANES + lane] = times_power(entry, scale) if query != target else 0


cdef inline void measure_2d(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys,
) noexcept nogil:
    measure_plain(points.x, 2, queries, listed, count, keys)


cdef inline void measure_3d(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys,
) noexcept nogil:
    measure_plain(points.x, 3, queries, listed, count, keys)


cdef inline void measure_any(
    const Points* points, const double* queries, const int32_t* listed, Py_ssize_t count,
    double* keys,
) noexcept nogil:
    measure_plain(points.x, points.space.dims, queries, listed, count, keys)


cdef inline DistanceKernel kernel_for(const Space* space) noexcept nogil:
    if space.matrix != NULL:
        return look_up
    if space.period != NULL or not keys_are_squares(space):
        return measure_general
    return measure_2d if space.dims == 2 else measure_3d if space.dims == 3 else measure_any


cdef inline void list_leaf(int32_t* listed, Py_ssize_t first) noexcept nogil:
    for i in range(LANES):
        listed[i] = <int32_t>(first + i)


cdef inline Vector measure_box(
    const Space* space, const double* queries, const double* box
) noexcept nogil:
    """Return keys from WIDTH queries to a box. Rounding cannot put them above its points'."""
    cdef Vector total = splat(0), query, low, high, near, far = splat(INFINITY)
    for axis in range(space.dims):
        query = load(queries + axis * LANES)
        low, high = splat(box[2 * axis]), splat(box[2 * axis + 1])
        near = maximum(maximum(subtract(low, query), subtract(query, high)), splat(0))
        if space.period != NULL:
            far = maximum(subtract(query, low), subtract(high, query))
        total = add(total, axis_term(space, axis, near, far))
    return total
