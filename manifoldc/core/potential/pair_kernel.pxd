# cython: cdivision=True, cpow=True, infer_types=True
"""The pair kernel: 1 / max(distance, delta) between two leaves, summed into both."""

from libc.stdint cimport int32_t

from manifoldc.core.header cimport MC_EUCLIDEAN
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.parallel cimport ceil_div
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, divide, load, maximum, minus_half_bits, multiply, splat, store, subtract,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.distances cimport DistanceKernel, kernel_for, list_leaf, set_query
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport key_of
from manifoldc.core.space.points cimport Points, coordinates, padded_count

cdef enum:
    CHAINS = 8  # Newton iterations side by side, since each waits on its own last product
    STRIPES = 8  # the parts of a sum across lanes: as many whatever WIDTH is, to fix its order


cdef struct PairKernel:
    const Points* points
    DistanceKernel measure
    double* queries  # every leaf, axis by axis
    double floor  # delta, as a key


cdef inline PairKernel make_pair_kernel(Workspace* ws, const Points* points, double delta) noexcept nogil:
    dims = points.space.dims
    queries = alloc_doubles(ws, padded_count(points.count) * dims)
    for i in range(0 if failed(ws) else padded_count(points.count)):
        set_query(queries + i // LANES * LANES * dims, i % LANES, coordinates(points, i), dims)
    return PairKernel(points, kernel_for(&points.space), queries, key_of(&points.space, delta))


cdef inline double sum_stripes(const double* part) noexcept nogil:
    return ((part[0] + part[4]) + (part[2] + part[6])) + ((part[1] + part[5]) + (part[3] + part[7]))


cdef inline void invert_roots(double* squares, double floor) noexcept nogil:
    """Turn CHAINS vectors into 1 / sqrt, to within two units in the last place.

    Multiplications outrun a root and a division, and unlike a processor's estimate they give the
    same bits everywhere. Halving the exponent's bits comes within 3.5%; a Newton step squares that.
    """
    cdef Vector guess[CHAINS]
    cdef Vector half[CHAINS]
    for i in range(CHAINS):
        square = maximum(load(squares + i * WIDTH), splat(floor))
        guess[i] = minus_half_bits(0x5FE6EB50C7B537A9LL, square)
        half[i] = multiply(square, splat(0.5))
    for _ in range(4):
        for i in range(CHAINS):
            excess = multiply(multiply(half[i], guess[i]), guess[i])
            guess[i] = multiply(guess[i], subtract(splat(1.5), excess))
    for i in range(CHAINS):
        store(squares + i * WIDTH, guess[i])


cdef inline void pulls(
    const PairKernel* field, Py_ssize_t leaf, const int32_t* listed, double* out
) noexcept nogil:
    """Write the pulls between each of LANES listed points and each point of a leaf."""
    field.measure(field.points, field.queries + leaf * field.points.space.dims, listed, LANES, out)
    if field.points.space.metric == MC_EUCLIDEAN:
        for at in range(LANES * LANES // (CHAINS * WIDTH)):
            invert_roots(out + at * CHAINS * WIDTH, field.floor)
    else:
        for at in range(LANES * LANES // WIDTH):
            key = maximum(load(out + at * WIDTH), splat(field.floor))
            store(out + at * WIDTH, divide(splat(1), key))


cdef inline void pull_between(
    const PairKernel* field, Py_ssize_t first, Py_ssize_t stop, double* sums,
    Py_ssize_t other, double* other_sums,
) noexcept nogil:
    """Add the pull of the leaf at `other` to the points in a range, and theirs to it.

    Both arrays of sums are indexed by point. A leaf pulls on itself through `sums` alone.
    """
    cdef double tile[LANES * LANES]
    cdef double returned[LANES * STRIPES]
    cdef int32_t listed[LANES]
    cdef Vector total, pull, own_weight
    weight = field.points.weight
    list_leaf(listed, other)
    for at in range(LANES * STRIPES // WIDTH):
        store(returned + at * WIDTH, splat(0))
    for index in range(first // LANES, ceil_div(stop, LANES)):
        leaf = index * LANES
        pulls(field, leaf, listed, tile)
        for i in range(LANES if leaf == other else 0):
            tile[i * LANES + i] = 0
        for part in range(LANES // WIDTH):
            lane = part * WIDTH
            total = splat(0)
            own_weight = load(weight + leaf + lane) if leaf != other else splat(0)
            for i in range(LANES):
                stripe = returned + i * STRIPES + lane % STRIPES
                pull = load(tile + i * LANES + lane)
                total = add(total, multiply(pull, splat(weight[other + i])))
                store(stripe, add(load(stripe), multiply(pull, own_weight)))
            store(sums + leaf + lane, add(load(sums + leaf + lane), total))
    for i in range(LANES):
        other_sums[other + i] += sum_stripes(returned + i * STRIPES)


cdef inline void pull_ranges(
    const PairKernel* field, Py_ssize_t first, Py_ssize_t stop, double* sums,
    Py_ssize_t other_first, Py_ssize_t other_stop, double* other_sums,
) noexcept nogil:
    """Add the pulls between two ranges of leaves, which are either apart or the same."""
    for index in range(other_first // LANES, ceil_div(other_stop, LANES)):
        other = index * LANES
        until = other + LANES if first == other_first else stop
        pull_between(field, first, until, sums, other, other_sums)
