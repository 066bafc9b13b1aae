# cython: cdivision=True, cpow=True, infer_types=True
"""A column that was rounded to steps wider than a neighbourhood, which would make stripes.

Each point is moved to some place within its step, as it might have been before the rounding.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint64_t

from manifoldc.core.ghcpc.landscape cimport Landscape, edge_at, widened
from manifoldc.core.ghcpc.repeats cimport Folded
from manifoldc.core.runtime.elementary cimport scrambled
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_indices
from manifoldc.core.runtime.sort cimport SortItem, sort_key, sort_run
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.points cimport Points, add_screen, arrange_points, reserve_points
from manifoldc.core.space.sphere cimport is_on_sphere
from manifoldc.core.space.stored_rows cimport stored_value

cdef enum:
    # This many points' neighbours are looked at, and stripes must show at this many of them.
    STRIPE_SAMPLE = 24
    LEAST_STRIPED = 3
    # The steps are read from this many values.
    LEVEL_SAMPLE = 512
    # A column with fewer values than this holds categories, which should part clusters.
    LEAST_LEVELS = 5


cdef extern from *:
    """
    #define SAME_LEVEL 1e-3
    #define EVEN_STEP 1.05
    #define STRIPE_STEP 0.7
    """
    # Two values are the same if they differ by under this share of a neighbourhood.
    const double SAME_LEVEL
    # Most steps between a rounded column's values are within this factor of the least.
    const double EVEN_STEP
    # Neighbours cross a step that is under this share of a neighbourhood, so it does no harm.
    const double STRIPE_STEP


cdef inline bint keeps_to_level(
    const Landscape* land, Py_ssize_t point, Py_ssize_t axis, double farthest
) noexcept nogil:
    """Tell whether all of a point's neighbours have its own value on an axis."""
    cdef double own = stored_value(&land.points.rows, point, axis)
    cdef double other
    cdef Py_ssize_t j
    for j in reversed(range(land.k)):
        other = stored_value(&land.points.rows, land.neighbor[edge_at(land, point, j)], axis)
        if fabs(other - own) > SAME_LEVEL * farthest:
            return False
    return True


cdef inline double stripe_spacing(const Landscape* land, Py_ssize_t axis) noexcept nogil:
    """Return the mean size of the neighbourhoods that keep to one value, or 0 if few do."""
    points = land.points
    cdef double extent = points.boxes[2 * axis + 1] - points.boxes[2 * axis]
    cdef double total = 0
    cdef double farthest
    cdef Py_ssize_t stride = points.count // STRIPE_SAMPLE
    cdef Py_ssize_t n_striped = 0
    cdef Py_ssize_t i, point
    for i in range(STRIPE_SAMPLE):
        point = points.by_rank[i * stride + stride // 2]
        farthest = widened(land.sites[point].farthest)
        if extent > (LEAST_LEVELS - 1) * STRIPE_STEP * farthest:
            if keeps_to_level(land, point, axis, farthest):
                total += farthest
                n_striped += 1
    return total / n_striped if n_striped >= LEAST_STRIPED else 0


cdef inline double rounding_step(const Landscape* land, Py_ssize_t axis) noexcept nogil:
    """Return the step to which an axis was rounded, or 0 if it makes no stripes."""
    cdef SortItem items[2 * LEVEL_SAMPLE]
    cdef double steps[LEVEL_SAMPLE]
    points = land.points
    cdef double spacing = stripe_spacing(land, axis)
    cdef Py_ssize_t n_values = min(points.count, <Py_ssize_t>LEVEL_SAMPLE)
    cdef Py_ssize_t n_steps = 0
    cdef Py_ssize_t n_even = 0
    cdef Py_ssize_t i
    cdef double least = INFINITY
    if spacing == 0:
        return 0
    for i in range(n_values):
        items[i].index = points.by_rank[<int64_t>i * points.count // n_values]
        items[i].key = sort_key(stored_value(&points.rows, items[i].index, axis))
    sort_run(items, items + n_values, n_values)
    for i in range(1, n_values):
        steps[n_steps] = (
            stored_value(&points.rows, items[i].index, axis)
            - stored_value(&points.rows, items[i - 1].index, axis)
        )
        if steps[n_steps] > SAME_LEVEL * spacing:
            least = min(least, steps[n_steps])
            n_steps += 1
    for i in range(n_steps):
        n_even += steps[i] <= EVEN_STEP * least
    if n_even < LEAST_LEVELS - 1 or 2 * n_even < n_steps or least < STRIPE_STEP * spacing:
        return 0
    return least


cdef inline void copy_coordinates(const Points* points, double* x) noexcept nogil:
    cdef Py_ssize_t dims = points.space.dims
    cdef Py_ssize_t point, axis
    for point in range(points.count):
        for axis in range(dims):
            x[point * dims + axis] = stored_value(&points.rows, point, axis)


cdef inline void spread_axis(
    const Points* points, Py_ssize_t axis, double step, double* x
) noexcept nogil:
    """A point that would leave the range of the data, and perhaps its box, moves the other way."""
    cdef Py_ssize_t dims = points.space.dims
    cdef Py_ssize_t point
    cdef uint64_t bits
    cdef double shift
    for point in range(points.count):
        bits = scrambled(<uint64_t>points.rank[point] * dims + axis)
        shift = step * (<double>(bits >> 11) / (<uint64_t>1 << 53) - 0.5)
        value = x + point * dims + axis
        if not points.boxes[2 * axis] <= value[0] + shift <= points.boxes[2 * axis + 1]:
            shift = -shift
        value[0] += shift


cdef inline bint spread_rounded_axes(
    Workspace* ws, const Landscape* land, Folded* spread
) noexcept nogil:
    """If an axis makes stripes, fill `spread` with points that do not, and return True."""
    points = land.points
    cdef Py_ssize_t dims = points.space.dims
    cdef Py_ssize_t axis, point
    cdef double step
    cdef double* x = NULL
    if dims == 1 or points.count < LEAST_LEVELS * STRIPE_SAMPLE:
        return False
    # On a sphere or in a slanted cell, the stored axes are not the caller's columns.
    if is_on_sphere(points.space.metric) or points.space.images != NULL:
        return False
    for axis in range(dims):
        step = rounding_step(land, axis)
        if step == 0:
            continue
        if x == NULL:
            x = alloc_doubles(ws, points.count * dims)
            if failed(ws):
                return False
            copy_coordinates(points, x)
        spread_axis(points, axis, step, x)
    if x == NULL:
        return False

    spread.points.space = points.space
    spread.stand_in = alloc_indices(ws, points.count)
    reserve_points(ws, &spread.points, points.count)
    arrange_points(ws, &spread.points, x, points.by_rank, points.count)
    if failed(ws):
        return False
    for point in range(points.count):
        spread.points.weight[point] = points.weight[spread.points.origin[point]]
        spread.stand_in[spread.points.origin[point]] = <int32_t>point
    add_screen(ws, &spread.points)
    return not failed(ws)
