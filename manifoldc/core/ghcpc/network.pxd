# cython: cdivision=True, cpow=True, infer_types=True
"""A small neural network, applied to a batch of cases with one case in each lane.

It has two hidden layers of rectified units. Every sum runs over its inputs in order, so a
result does not depend on the vector width or on the other cases in its batch.
"""

from libc.float cimport FLT_MAX
from libc.math cimport fabsf
from libc.stdint cimport int32_t

from manifoldc.core.runtime.vector cimport (
    WIDTH, Floats, add_floats, load_floats, maximum_floats, multiply_floats, splat_float,
    store_floats,
)

cdef enum:
    CASES_PER_BATCH = 16
    # No layer is wider than this.
    MAX_UNITS = 96
    # A layer is computed in tiles of this many vectors, whose sums stay in registers. That is
    # at most as many units, so every layer's width is a multiple of it.
    TILE_VECTORS = 8


cdef extern from *:
    """
    #define INPUT_LIMIT 12.0f
    """
    # Inputs are squashed smoothly to within this, so that data unlike any that the network was
    # fitted on still looks like the most extreme that it has seen.
    const float INPUT_LIMIT


cdef struct Network:
    const int32_t* widths  # of the inputs, the two hidden layers and the padded outputs
    const float* weights  # for each layer, its biases and then its weights input by input


cdef struct Batch:
    Floats aligned  # This is unused. It puts the arrays on whole vectors.
    float values[MAX_UNITS * CASES_PER_BATCH]  # unit by unit: first the inputs, then the outputs
    float hidden[MAX_UNITS * CASES_PER_BATCH]


cdef inline void set_case(
    Batch* batch, Py_ssize_t lane, const void* measures, size_t size
) noexcept nogil:
    """Put a struct of floats, `size` bytes long, into one lane."""
    cdef Py_ssize_t i
    for i in range(<Py_ssize_t>(size // sizeof(float))):
        batch.hidden[i * CASES_PER_BATCH + lane] = (<const float*>measures)[i]


cdef inline const float* outputs(const Batch* batch, Py_ssize_t which) noexcept nogil:
    """Return one of the outputs, for every lane."""
    return batch.hidden + which * CASES_PER_BATCH


cdef inline void apply_layer(
    const float* weights, Py_ssize_t n_in, Py_ssize_t n_out, const float* given, float floor,
    float* out,
) noexcept nogil:
    cdef Floats total[TILE_VECTORS]
    cdef int per_unit = CASES_PER_BATCH // (2 * WIDTH)
    cdef Py_ssize_t tile, first, i
    cdef int at
    for tile in range(n_out // WIDTH):
        first = tile * WIDTH
        for at in range(TILE_VECTORS):
            total[at] = splat_float(weights[first + at // per_unit])
        for i in range(n_in):
            row = weights + (i + 1) * n_out + first
            for at in range(TILE_VECTORS):
                value = load_floats(given + i * CASES_PER_BATCH + at % per_unit * 2 * WIDTH)
                product = multiply_floats(value, splat_float(row[at // per_unit]))
                total[at] = add_floats(total[at], product)
        for at in range(TILE_VECTORS):
            value = maximum_floats(total[at], splat_float(floor))
            store_floats(out + first * CASES_PER_BATCH + at * 2 * WIDTH, value)


cdef inline void run_network(Network network, Batch* batch, Py_ssize_t n_cases) noexcept nogil:
    """Turn the cases in the first `n_cases` lanes into their outputs."""
    cdef Py_ssize_t i, lane
    cdef float value
    widths = network.widths
    for lane in range(n_cases, CASES_PER_BATCH):
        for i in range(widths[0]):
            batch.hidden[i * CASES_PER_BATCH + lane] = 0
    for i in range(widths[0] * CASES_PER_BATCH):
        value = batch.hidden[i]
        batch.values[i] = INPUT_LIMIT * value / (INPUT_LIMIT + fabsf(value))
    first = network.weights
    second = first + (widths[0] + 1) * widths[1]
    last = second + (widths[1] + 1) * widths[2]
    apply_layer(first, widths[0], widths[1], batch.values, 0, batch.hidden)
    apply_layer(second, widths[1], widths[2], batch.hidden, 0, batch.values)
    apply_layer(last, widths[2], widths[3], batch.values, -FLT_MAX, batch.hidden)
