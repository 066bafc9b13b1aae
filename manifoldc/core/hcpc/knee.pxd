# cython: cdivision=True, cpow=True, infer_types=True
"""HCPC's two readings of the rising potential curve: its knee, and its two layers.

The curve has weight along its horizontal axis, so a point of weight w is w rows wide.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from manifoldc.core.potential.delta cimport SENTINEL_RATIO
from manifoldc.core.potential.quantiles cimport (
    Ranking, place_after, value_after, value_at, whole_rows_weight,
)
from manifoldc.core.runtime.memory cimport alloc_flags
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef struct LayerBounds:  # Each is a potential, and belongs to its layer.
    double top_of_low
    double bottom_of_high


cdef inline Py_ssize_t last_before_sentinels(
    const Ranking* curve, Py_ssize_t middle
) noexcept nogil:
    """Return the last place on the curve that is not a sentinel row's, and at least `middle`.

    A sentinel has next to no potential, and would hide the knee of the real noise.
    """
    cdef double limit = (1 / SENTINEL_RATIO) * value_at(curve, middle)
    cdef Py_ssize_t last = curve.count - 1
    while last > middle and limit < value_at(curve, last) <= 0:
        last -= 1
    return last


cdef inline Py_ssize_t find_knee(const Ranking* curve) noexcept nogil:
    """Return the place of the point farthest below the chord of the curve's upper half."""
    cdef double lower_half = whole_rows_weight(curve, 0.5)
    cdef Py_ssize_t first = place_after(curve, lower_half)
    cdef Py_ssize_t last = last_before_sentinels(curve, first)
    cdef Py_ssize_t knee = first
    cdef Py_ssize_t place
    cdef double weight_so_far = 0  # up to and including the place at hand
    cdef double deepest = 0
    cdef double rise, run, slope, depth

    # The chord runs from the first row of the upper half to the last row of `last`.
    for place in range(last + 1):
        weight_so_far += curve.weight[curve.order[place]]
    rise = value_at(curve, last) - value_at(curve, first)
    run = weight_so_far - lower_half - curve.unit
    slope = rise / max(run, curve.unit)

    for place in reversed(range(first, last)):
        weight_so_far -= curve.weight[curve.order[place + 1]]
        run = weight_so_far - lower_half - curve.unit
        depth = value_at(curve, first) + slope * run - value_at(curve, place)
        if depth >= deepest:
            knee = place
            deepest = depth

    # Points of equal potential stay on the same side of the knee.
    while knee < last and value_at(curve, knee + 1) == value_at(curve, knee):
        knee += 1
    return knee


cdef inline uint8_t* flag_up_to_knee(Workspace* ws, const Ranking* curve) noexcept nogil:
    """Flag the points that are not past the knee. The curve ranks all the points."""
    cdef Py_ssize_t place
    flags = alloc_flags(ws, curve.count)
    if failed(ws):
        return NULL
    for place in range(find_knee(curve) + 1):
        flags[curve.order[place]] = True
    return flags


cdef inline LayerBounds find_layer_bounds(const Ranking* curve, double fraction) noexcept nogil:
    """Return the potentials that bound the lowest and the highest `fraction` of the rows.

    If that is less than one row, the layers are empty and their bounds are infinite.
    """
    cdef double layer_weight = whole_rows_weight(curve, fraction)
    if layer_weight == 0:
        return LayerBounds(top_of_low=-INFINITY, bottom_of_high=INFINITY)
    return LayerBounds(
        top_of_low=value_after(curve, layer_weight - curve.unit),
        bottom_of_high=value_after(curve, curve.total - layer_weight),
    )
