"""The pair kernel: 1 / max(distance, delta) between two leaves, summed into both."""

from libc.stdint cimport int32_t

from manifoldc.core.runtime.types cimport MC_EUCLIDEAN
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, divide, greatest, load, minus_half_bits, multiply, splat, store,
    subtract,
)
from manifoldc.core.runtime.workspace cimport Workspace, chunks, doubles, failed
from manifoldc.core.space.distances cimport list_leaf, measure, set_query
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport key_of
from manifoldc.core.space.points cimport Points, coordinates, padded


cdef struct Field:
    const Points* points
    double* queries  # every leaf, axis by axis
    double floor  # delta, as a key


cdef inline Field make_field(Workspace* ws, const Points* points, double delta) noexcept nogil:
    dims = points.space.dims
    queries = doubles(ws, padded(points.count) * dims)
    for i in range(0 if failed(ws) else padded(points.count)):
        set_query(queries + i // LANES * LANES * dims, i % LANES, coordinates(points, i), dims)
    return Field(points, queries, key_of(&points.space, delta))


cdef inline Vector inverse_root(Vector square) noexcept nogil:
    """Return 1 / sqrt to within two units in the last place, by multiplications alone.

    They outrun a root and a division, and unlike a processor's estimate they give the same
    bits everywhere. Halving the exponent's bits comes within 3.5%; each Newton step squares that.
    """
    guess = minus_half_bits(0x5FE6EB50C7B537A9LL, square)
    half = multiply(square, splat(0.5))
    for _ in range(4):
        guess = multiply(guess, subtract(splat(1.5), multiply(multiply(half, guess), guess)))
    return guess


cdef inline Vector pull_at(const Field* field, Vector key) noexcept nogil:
    key = greatest(key, splat(field.floor))
    return inverse_root(key) if field.points.space.metric == MC_EUCLIDEAN else divide(splat(1), key)


cdef inline void pulls(
    const Field* field, Py_ssize_t leaf, const int32_t* listed, double* out
) noexcept nogil:
    """Write the pulls between each of LANES listed points and each point of a leaf."""
    measure(field.points, field.queries + leaf * field.points.space.dims, listed, LANES, out)
    for at in range(LANES * LANES // WIDTH):
        store(out + at * WIDTH, pull_at(field, load(out + at * WIDTH)))


cdef inline void pull_between(
    const Field* field, Py_ssize_t first, Py_ssize_t stop, double* sums,
    Py_ssize_t other, double* other_sums,
) noexcept nogil:
    """Add the pull of the leaf at `other` to the points in a range, and theirs to it.

    Both arrays of sums are indexed by point. A leaf pulls on itself through `sums` alone.
    """
    cdef double tile[LANES * LANES]
    cdef double returned[LANES * LANES]  # by lane, so that the order of the sum is fixed
    cdef int32_t listed[LANES]
    cdef Vector total, pull, own_weight
    weight = field.points.weight
    list_leaf(listed, other)
    for at in range(LANES * LANES):
        returned[at] = 0
    for index in range(first // LANES, chunks(stop, LANES)):
        leaf = index * LANES
        pulls(field, leaf, listed, tile)
        for i in range(LANES if leaf == other else 0):
            tile[i * LANES + i] = 0
        for part in range(LANES // WIDTH):
            lane = part * WIDTH
            total = load(sums + leaf + lane)
            own_weight = load(weight + leaf + lane) if leaf != other else splat(0)
            for i in range(LANES):
                at = i * LANES + lane
                pull = load(tile + at)
                total = add(total, multiply(pull, splat(weight[other + i])))
                store(returned + at, add(load(returned + at), multiply(pull, own_weight)))
            store(sums + leaf + lane, total)
    for lane in range(LANES):
        for i in range(LANES):
            other_sums[other + i] += returned[i * LANES + lane]
