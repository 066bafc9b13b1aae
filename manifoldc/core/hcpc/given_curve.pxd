# cython: cdivision=True, cpow=True, infer_types=True
"""The knee and the layers of potentials that a caller brings."""

from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.hcpc.knee cimport count_before_knee, find_layers
from manifoldc.core.header cimport mc_options
from manifoldc.core.potential.quantiles cimport Ranking, rank_values
from manifoldc.core.runtime.checks cimport check_finite, check_weights
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_indices
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef inline Ranking read_curve(
    Workspace* ws, const double* potential, Py_ssize_t n, const double* weights
) noexcept nogil:
    cdef Py_ssize_t count = 0
    check_finite(ws, "potential", potential, n, 1)
    check_weights(ws, weights, n)
    listed, weight = alloc_indices(ws, n), alloc_doubles(ws, n)
    for row in range(0 if failed(ws) else n):
        listed[count], weight[row] = <int32_t>row, weights[row] if weights != NULL else 1
        count += weight[row] > 0
    sort_by(ws, listed, count, weight)  # so that row order cannot change a sum
    return rank_values(ws, listed, count, potential, weight)


cdef inline void knee_noise(
    Workspace* ws, const double* potential, Py_ssize_t n, const mc_options* options, uint8_t* noise
) noexcept nogil:
    curve = read_curve(ws, potential, n, options.weights)
    if not failed(ws):
        knee = potential[curve.order[count_before_knee(&curve) - 1]]
        for row in range(n):
            noise[row] = potential[row] > knee


cdef inline void layers(
    Workspace* ws, const double* potential, Py_ssize_t n, const mc_options* options,
    uint8_t* low, uint8_t* high,
) noexcept nogil:
    curve = read_curve(ws, potential, n, options.weights)
    if not failed(ws):
        bounds = find_layers(&curve, options.layer_fraction)
        for row in range(n):
            low[row] = potential[row] <= bounds.top_of_low
            high[row] = potential[row] >= bounds.bottom_of_high
