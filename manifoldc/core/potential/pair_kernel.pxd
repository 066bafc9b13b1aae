# cython: cdivision=True, cpow=True, infer_types=True
"""The pair kernel: the exact pulls between the points of two leaves, summed into both.

The *pull* between two points is 1 / max(length, delta). A point's sum adds up the pulls on it,
each times the other point's weight. A leaf is LANES points, and is known by its first.
"""

from libc.stdint cimport int32_t, int64_t

from manifoldc.core.header cimport MC_EUCLIDEAN
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.parallel cimport ceil_div
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, divide, load, maximum, minus_half_bits, multiply, splat, store, subtract,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.distances cimport DistanceKernel, kernel_for, list_leaf, set_query
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport key_of, lengths_of
from manifoldc.core.space.points cimport Points, coordinates, padded_count


cdef extern from *:
    """
    #define INVERSE_ROOT_BITS 0x5FE3FFFF20000000LL
    #define FIRST_STEP_TERM 2.38924456
    #define FIRST_STEP_FACTOR 0.703952253
    #define SECOND_STEP_ERROR 6.4e-7
    """
    # Taking half of a double's bits from these halves and negates its exponent, which gives about
    # 1 / sqrt. With the next two in place of 3 and 1 / 2, one Newton step is then within 6.6e-4.
    # J. Kadlec found all three.
    const int64_t INVERSE_ROOT_BITS
    const double FIRST_STEP_TERM
    const double FIRST_STEP_FACTOR
    # Each later step squares the error and multiplies it by 1.5. This is what the second leaves.
    const double SECOND_STEP_ERROR


cdef enum:
    # This many steps take the error down to rounding.
    MOST_NEWTON_STEPS = 4
    # A step waits on its own last product. This many side by side keep the multipliers busy.
    NEWTON_CHAINS = 8
    # A sum across lanes is kept in this many parts, the lanes of the widest vector. There are as
    # many whatever WIDTH is, so the order of the additions is the same on every processor.
    STRIPES = 8


cdef struct PairKernel:
    const Points* points
    DistanceKernel measure
    double* queries  # (leaves, dims, LANES) the coordinates, as `measure` takes them
    double min_key  # delta, as a key
    int n_steps  # of Newton's method, for an inverse root


cdef inline int steps_within(double tolerance) noexcept nogil:
    """Return the fewest Newton steps that keep every pull within a relative tolerance."""
    cdef double error = SECOND_STEP_ERROR
    cdef int n_steps = 2
    while n_steps < MOST_NEWTON_STEPS and 1.5 * error > tolerance:  # The rest is for rounding.
        error *= 1.5 * error
        n_steps += 1
    return n_steps


cdef inline PairKernel make_pair_kernel(
    Workspace* ws, const Points* points, double delta
) noexcept nogil:
    cdef Py_ssize_t dims = points.space.dims
    cdef PairKernel kernel
    cdef Py_ssize_t i, lane
    kernel.points = points
    kernel.measure = kernel_for(&points.space)
    kernel.min_key = key_of(&points.space, delta)
    kernel.n_steps = MOST_NEWTON_STEPS
    kernel.queries = alloc_doubles(ws, padded_count(points.count) * dims)
    if failed(ws):
        return kernel
    for i in range(padded_count(points.count)):
        lane = i % LANES
        set_query(kernel.queries + (i - lane) * dims, lane, coordinates(points, i), dims)
    return kernel


cdef inline void add_into(double* sums, Vector values) noexcept nogil:
    store(sums, add(load(sums), values))


cdef inline double sum_stripes(const double* stripes) noexcept nogil:
    """Add up STRIPES parts of a sum, in a fixed order."""
    cdef double even = (stripes[0] + stripes[4]) + (stripes[2] + stripes[6])
    cdef double odd = (stripes[1] + stripes[5]) + (stripes[3] + stripes[7])
    return even + odd


cdef inline void invert_roots(double* squares, double min_square, int n_steps) noexcept nogil:
    """Turn NEWTON_CHAINS vectors into 1 / sqrt(max(square, min_square)), in place.

    With the most steps, the result is within two units in the last place. Multiplications outrun a
    root and a division, and unlike a processor's own estimate they give the same bits everywhere.
    """
    cdef Vector guess[NEWTON_CHAINS]
    cdef Vector half_square[NEWTON_CHAINS]
    cdef Vector square, rough, product
    cdef Py_ssize_t chain, _step
    for chain in range(NEWTON_CHAINS):
        square = maximum(load(squares + chain * WIDTH), splat(min_square))
        rough = minus_half_bits(INVERSE_ROOT_BITS, square)
        product = multiply(multiply(square, rough), rough)
        rough = multiply(rough, splat(FIRST_STEP_FACTOR))
        guess[chain] = multiply(rough, subtract(splat(FIRST_STEP_TERM), product))
        half_square[chain] = multiply(square, splat(0.5))
    for _step in range(1, n_steps):
        for chain in range(NEWTON_CHAINS):
            product = multiply(multiply(half_square[chain], guess[chain]), guess[chain])
            guess[chain] = multiply(guess[chain], subtract(splat(1.5), product))
    for chain in range(NEWTON_CHAINS):
        store(squares + chain * WIDTH, guess[chain])


cdef inline void fill_pulls(
    const PairKernel* kernel, Py_ssize_t leaf, const int32_t* listed, double* tile
) noexcept nogil:
    """Write a tile of pulls, with a row for each of LANES listed points and a leaf's as columns."""
    cdef Py_ssize_t part
    cdef Vector key
    points = kernel.points
    kernel.measure(points, kernel.queries + leaf * points.space.dims, listed, LANES, tile)
    if points.space.metric == MC_EUCLIDEAN:
        for part in range(LANES * LANES // (NEWTON_CHAINS * WIDTH)):
            invert_roots(tile + part * NEWTON_CHAINS * WIDTH, kernel.min_key, kernel.n_steps)
    else:
        for part in range(LANES * LANES // WIDTH):
            key = maximum(load(tile + part * WIDTH), splat(kernel.min_key))
            store(tile + part * WIDTH, divide(splat(1), lengths_of(&points.space, key)))


cdef inline void pull_leaf_and_range(
    const PairKernel* kernel, Py_ssize_t first, Py_ssize_t stop, double* sums,
    Py_ssize_t other, double* other_sums,
) noexcept nogil:
    """Add the pull of the leaf `other` to the sums of a range of leaves, and theirs to its.

    Both arrays of sums are indexed by point. A leaf pulls on itself through `sums` alone.
    """
    cdef double tile[LANES * LANES]
    cdef double other_stripes[LANES * STRIPES]  # the sum of each point of `other`, in parts
    cdef int32_t listed[LANES]
    cdef Vector total, pull, own_weight
    cdef Py_ssize_t index, leaf, part, lane, i
    weight = kernel.points.weight
    list_leaf(listed, other)
    for part in range(LANES * STRIPES // WIDTH):
        store(other_stripes + part * WIDTH, splat(0))

    for index in range(first // LANES, ceil_div(stop, LANES)):
        leaf = index * LANES
        fill_pulls(kernel, leaf, listed, tile)
        if leaf == other:
            for i in range(LANES):
                tile[i * LANES + i] = 0  # No point pulls on itself.
        for part in range(LANES // WIDTH):
            lane = part * WIDTH
            total = splat(0)
            own_weight = load(weight + leaf + lane) if leaf != other else splat(0)
            for i in range(LANES):
                pull = load(tile + i * LANES + lane)
                total = add(total, multiply(pull, splat(weight[other + i])))
                add_into(other_stripes + i * STRIPES + lane % STRIPES, multiply(pull, own_weight))
            add_into(sums + leaf + lane, total)

    for i in range(LANES):
        other_sums[other + i] += sum_stripes(other_stripes + i * STRIPES)


cdef inline void pull_ranges(
    const PairKernel* kernel, Py_ssize_t first, Py_ssize_t stop, double* sums,
    Py_ssize_t other_first, Py_ssize_t other_stop, double* other_sums,
) noexcept nogil:
    """Add the pulls between two ranges of leaves, which are either apart or the same."""
    cdef Py_ssize_t index, other, until
    for index in range(other_first // LANES, ceil_div(other_stop, LANES)):
        other = index * LANES
        # Within one range, a leaf meets only those up to itself, so that each pair meets once.
        until = other + LANES if first == other_first else stop
        pull_leaf_and_range(kernel, first, until, sums, other, other_sums)
