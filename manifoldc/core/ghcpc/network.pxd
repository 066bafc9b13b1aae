# cython: cdivision=True, cpow=True, infer_types=True
"""The layers of the scorers' small neural networks, applied to a batch of cases.

A batch has a row for each case. Every sum runs over its inputs in order, so a result does not
depend on the vector width or on the other cases.
"""

from libc.float cimport FLT_MAX
from libc.math cimport fabsf
from libc.string cimport memcpy

from manifoldc.core.runtime.vector cimport (
    WIDTH, Floats, add_floats, load_floats, maximum_floats, multiply_floats, splat_float,
    store_floats,
)

cdef enum:
    CASES_PER_BATCH = 8
    # Units are computed this many at a time, which fills the widest vector. So every layer's
    # width is a multiple of it, and the last layer is padded to it.
    STRIP = 16
    # The sums of this many vectors stay in registers.
    TILE_VECTORS = 8


cdef extern from *:
    """
    #define INPUT_LIMIT 12.0f
    """
    # Inputs are squashed smoothly to within this, so that data unlike any that the network was
    # fitted on still looks like the most extreme that it has seen.
    const float INPUT_LIMIT


cdef struct Layer:
    const float* biases
    const float* weights  # input by input
    Py_ssize_t n_in
    Py_ssize_t n_out


cdef inline Layer first_layer(
    const float* fitted, Py_ssize_t n_in, Py_ssize_t n_out
) noexcept nogil:
    return Layer(biases=fitted, weights=fitted + n_out, n_in=n_in, n_out=n_out)


cdef inline Layer layer_after(Layer last, Py_ssize_t n_in, Py_ssize_t n_out) noexcept nogil:
    """A scorer's layers lie end to end in one array."""
    return first_layer(last.weights + last.n_in * last.n_out, n_in, n_out)


cdef inline Py_ssize_t case_at(Py_ssize_t first, Py_ssize_t row, Py_ssize_t stop) noexcept nogil:
    """Return the case for a row of a batch. The last case also fills the rows that are left."""
    return min(first + row, stop - 1)


cdef inline float* squashed(void* measures, Py_ssize_t n_measures) noexcept nogil:
    """Turn a batch of structs of floats into inputs, in place."""
    cdef Py_ssize_t i
    values = <float*>measures
    for i in range(CASES_PER_BATCH * n_measures):
        values[i] = INPUT_LIMIT * values[i] / (INPUT_LIMIT + fabsf(values[i]))
    return values


cdef inline void add_to_tile(
    Layer layer, const float* weights, const float* given, float floor, float* sums
) noexcept nogil:
    """Finish one strip of units for WIDTH cases."""
    cdef Floats total[TILE_VECTORS]
    cdef int per_case = STRIP // (2 * WIDTH)
    cdef Py_ssize_t i
    cdef int at
    for at in range(TILE_VECTORS):
        total[at] = load_floats(sums + at // per_case * layer.n_out + at % per_case * 2 * WIDTH)
    for i in range(layer.n_in):
        for at in range(TILE_VECTORS):
            weight = load_floats(weights + i * layer.n_out + at % per_case * 2 * WIDTH)
            value = splat_float(given[at // per_case * layer.n_in + i])
            total[at] = add_floats(total[at], multiply_floats(weight, value))
    for at in range(TILE_VECTORS):
        value = maximum_floats(total[at], splat_float(floor))
        store_floats(sums + at // per_case * layer.n_out + at % per_case * 2 * WIDTH, value)


cdef inline void add_to_sums(
    Layer layer, const float* given, float floor, float* sums
) noexcept nogil:
    """Add the weighted inputs to what `sums` holds, and raise each result to the floor."""
    cdef Py_ssize_t tile, strip
    for tile in range(CASES_PER_BATCH // WIDTH):
        for strip in range(layer.n_out // STRIP):
            add_to_tile(
                layer,
                layer.weights + strip * STRIP,
                given + tile * WIDTH * layer.n_in,
                floor,
                sums + tile * WIDTH * layer.n_out + strip * STRIP,
            )


cdef inline void start_sums(Layer layer, float* sums) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(CASES_PER_BATCH):
        memcpy(sums + row * layer.n_out, layer.biases, layer.n_out * sizeof(float))


cdef inline void apply_rectified(Layer layer, const float* given, float* out) noexcept nogil:
    start_sums(layer, out)
    add_to_sums(layer, given, 0, out)


cdef inline void apply_linear(Layer layer, const float* given, float* out) noexcept nogil:
    start_sums(layer, out)
    add_to_sums(layer, given, -FLT_MAX, out)
