# cython: cdivision=True, cpow=True, infer_types=True
"""HCPC's two readings of the rising potential curve: its knee, and its two layers."""

from libc.math cimport INFINITY

from manifoldc.core.potential.quantiles cimport Ranking, place_after, rows_in, value_after


cdef struct Layers:
    double top_of_low, bottom_of_high


cdef inline Py_ssize_t count_before_knee(const Ranking* curve) noexcept nogil:
    """Count the points up to the one farthest below the chord of the curve's upper half."""
    cdef double position = 0, deepest = 0
    value, order = curve.value, curve.order
    half = rows_in(curve, 0.5)
    knee = first = place_after(curve, half)
    last = curve.count - 1
    # A sentinel row has next to no potential, and would hide the knee of the real noise.
    while last > first and 1e-4 * value[order[first]] < value[order[last]] <= 0:
        last -= 1
    for place in range(last + 1):
        position += curve.weight[order[place]]
    rise = value[order[last]] - value[order[first]]
    slope = rise / max(position - half - curve.unit, curve.unit)
    for place in reversed(range(first, last)):
        position -= curve.weight[order[place + 1]]
        depth = value[order[first]] + slope * (position - half - curve.unit) - value[order[place]]
        if depth >= deepest:
            knee, deepest = place, depth
    while knee < last and value[order[knee + 1]] == value[order[knee]]:
        knee += 1
    return knee + 1


cdef inline Layers find_layers(const Ranking* curve, double fraction) noexcept nogil:
    """Return the potentials that bound the lowest and the highest `fraction` of the rows."""
    size = rows_in(curve, fraction)
    if size == 0:
        return Layers(-INFINITY, INFINITY)
    return Layers(value_after(curve, size - curve.unit), value_after(curve, curve.total - size))
