# cython: cdivision=True, cpow=True, infer_types=True
"""The knee and the layers of potentials that a caller brings."""

from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.hcpc.knee cimport find_knee, find_layer_bounds
from manifoldc.core.header cimport mc_options
from manifoldc.core.potential.quantiles cimport Ranking, rank_values, ranking_of, value_at
from manifoldc.core.runtime.checks cimport check_finite, check_weights
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_indices
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef inline Ranking read_curve(
    Workspace* ws, const double* potential, Py_ssize_t n_rows, const double* sample_weight
) noexcept nogil:
    """Check the arrays, and rank the rows that have weight. `sample_weight` may be NULL."""
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t row
    check_finite(ws, "potential", potential, n_rows, 1)
    check_weights(ws, sample_weight, n_rows)
    listed = alloc_indices(ws, n_rows)
    weight = alloc_doubles(ws, n_rows)
    if failed(ws):
        return ranking_of(listed, 0, potential, weight)
    for row in range(n_rows):
        weight[row] = sample_weight[row] if sample_weight != NULL else 1
        if weight[row] > 0:
            listed[count] = <int32_t>row
            count += 1
    # Equal potentials go by weight, so that the order of the rows cannot change a sum.
    sort_by(ws, listed, count, weight)
    return rank_values(ws, listed, count, potential, weight)


cdef inline void knee_noise(
    Workspace* ws, const double* potential, Py_ssize_t n_rows, const mc_options* options,
    uint8_t* noise,
) noexcept nogil:
    """Flag the rows whose potential is above the knee's."""
    cdef double knee_potential
    cdef Py_ssize_t row
    curve = read_curve(ws, potential, n_rows, options.weights)
    if failed(ws):
        return
    knee_potential = value_at(&curve, find_knee(&curve))
    for row in range(n_rows):
        noise[row] = potential[row] > knee_potential


cdef inline void layers(
    Workspace* ws, const double* potential, Py_ssize_t n_rows, const mc_options* options,
    uint8_t* low, uint8_t* high,
) noexcept nogil:
    """Flag the rows in the layer of lowest potential, and those in the layer of highest."""
    cdef Py_ssize_t row
    curve = read_curve(ws, potential, n_rows, options.weights)
    if failed(ws):
        return
    bounds = find_layer_bounds(&curve, options.layer_fraction)
    for row in range(n_rows):
        low[row] = potential[row] <= bounds.top_of_low
        high[row] = potential[row] >= bounds.bottom_of_high
