# cython: cdivision=True, cpow=True, infer_types=True
"""A pass in 16-bit integers that rules out far pairs in many dimensions.

Each point and query has a quantized copy. The row is centred, scaled and clamped, and then each
coordinate is rounded to a whole number of *steps*, where a step is 1 / 32767 of the row's own norm.

No pair is ruled out wrongly, for these reasons:

- Clamping only brings rows closer together.
- Rounding moves a row by at most half a step along each axis, and the bounds are widened by that.
- Between two copies a and b, the dot product of the integers is exact.
- In float32, |a|² + |b|² - 2 a·b is off by at most 2 ** -20 of |a|² + |b|², and the squared norms
  are lowered by that.

The pairs that pass are measured in float64.
"""

from libc.math cimport fabs, frexp, ldexp, sqrt
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, alloc_indices
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges
from manifoldc.core.runtime.platform cimport prefetch
from manifoldc.core.runtime.sort cimport SortItem, sort_key, sort_run
from manifoldc.core.runtime.vector cimport (
    WIDTH, Floats, Integers, add, add_products, any_float_at_most, load, load_floats, load_pairs,
    minimum, multiply, multiply_floats, splat, splat_float, splat_pair, store, store_floats,
    subtract, subtract_floats, to_floats, zero_sums,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.stored_rows cimport (
    RowView, StoredRows, stored_value, view_row, view_value, view_vector,
)

cdef enum:
    # In fewer dimensions, the screen costs more than it saves. Chosen by timing.
    SCREEN_MIN_DIMS = 6
    # In more, the rounding of the coordinates could make a 32-bit sum overflow.
    SCREEN_MAX_DIMS = 1 << 28
    # The centre and scale are medians of this many points. Even a single leaf has as many.
    SCREEN_SAMPLE_SIZE = LANES - 1
    # The steps in a row's norm: the largest 16-bit integer.
    STEPS_PER_NORM = 32767
    # The kernels flag up to this many points at once, with a bit for each.
    MOST_FLAGS = 64
    # A tile is WIDTH points by all the lanes. Its sums are this many vectors, at any WIDTH.
    SCREEN_TILE_VECTORS = LANES // 2
    # A long sum is split in this many, which are a whole number of vectors on every processor.
    PARTIAL_SUMS = 16
    # A task quantizes about this many coordinates in each lane. Chosen by timing.
    QUANTIZE_TASK_SIZE = 4096


cdef extern from *:
    """
    #define SCREEN_CLAMP 1e12
    #define SCREEN_MIN_SQUARED_NORM 1e-18
    #define SCREEN_MIN_EXTENT 1e-140
    #define SCREEN_MAX_HALF_SQUARE 1e38
    #define SCREEN_FLOAT32_ERROR (1.0 / (1 << 20))
    #define SCREEN_HALF_STEP 0.501
    #define SCREEN_HALF_ROUNDED_UP 0.500001
    """
    # A scaled coordinate is clamped to this, so that a squared norm fits in float32.
    const double SCREEN_CLAMP
    # This is added to every squared norm, and keeps every product above float32's underflow.
    const double SCREEN_MIN_SQUARED_NORM
    # The scale takes the points to be at least this wide, so that no step is as small as what a key
    # loses to underflow.
    const double SCREEN_MIN_EXTENT
    # Half of a squared bound is cut to this, so that it fits in float32.
    const double SCREEN_MAX_HALF_SQUARE
    # The most that float32 arithmetic loses, as a share of the squared norms.
    const double SCREEN_FLOAT32_ERROR
    # Both are one half, with a margin for the rounding of the arithmetic that they are used in.
    const double SCREEN_HALF_STEP
    const double SCREEN_HALF_ROUNDED_UP


cdef struct CopyNorm:  # of a row's copy
    float step
    float half_square  # half of the squared norm, less its share of float32's error


cdef struct LeafNorms:  # the same, of a leaf's points
    float step[LANES]
    float half_square[LANES]


cdef struct ScreenQueries:
    float step[LANES]
    float half_square[LANES]
    float threshold[LANES]  # the least a·b - |b|² / 2 of a point b within the bound of query a
    int32_t* codes  # pairs by LANES
    unsigned reaching  # a bit for each lane whose bound reaches the leaf at hand


cdef struct Screen:
    # The two kernels are called through pointers. If one were inlined into a search, the compiler
    # would keep its sums in memory.
    unsigned (*score_listed)(
        const Screen*, const ScreenQueries*, const int32_t*, float*
    ) noexcept nogil
    uint64_t (*flag_near)(
        const Screen*, const ScreenQueries*, Py_ssize_t, Py_ssize_t
    ) noexcept nogil
    Py_ssize_t dims
    Py_ssize_t n_pairs  # of axes
    StoredRows rows  # the points' exact coordinates
    double* centre  # subtracted from a row, before it is multiplied by `scale`
    double scale
    # Points by pairs. A code holds the steps along two axes, 16 bits each. NULL with no screen.
    int32_t* codes
    CopyNorm* norms  # of each point
    # These two are only for narrow_screen.pxd.
    int32_t* leaf_codes  # leaves by pairs by LANES
    LeafNorms* leaf_norms


# Quantizing


cdef inline double scaled_coordinate(
    RowView row, const double* centre, double scale, Py_ssize_t axis
) noexcept nogil:
    cdef double scaled = (view_value(row, axis) - centre[axis]) * scale
    return min(max(scaled, -SCREEN_CLAMP), SCREEN_CLAMP)


cdef inline double scaled_norm(const Screen* screen, RowView row) noexcept nogil:
    """Return the norm of a row that has been centred, scaled and clamped."""
    cdef double partial[PARTIAL_SUMS]
    cdef Py_ssize_t n_whole = screen.dims - screen.dims % PARTIAL_SUMS
    cdef Py_ssize_t block, i, axis
    cdef double value
    cdef double total = SCREEN_MIN_SQUARED_NORM
    if n_whole > 0:
        memset(partial, 0, sizeof(partial))
        for block in range(n_whole // PARTIAL_SUMS):
            for i in range(PARTIAL_SUMS // WIDTH):
                axis = block * PARTIAL_SUMS + i * WIDTH
                offset = subtract(view_vector(row, axis), load(screen.centre + axis))
                offset = multiply(offset, splat(screen.scale))
                square = minimum(multiply(offset, offset), splat(SCREEN_CLAMP * SCREEN_CLAMP))
                store(partial + i * WIDTH, add(load(partial + i * WIDTH), square))
        for i in range(PARTIAL_SUMS):
            total += partial[i]
    for axis in range(n_whole, screen.dims):
        value = scaled_coordinate(row, screen.centre, screen.scale, axis)
        total += value * value
    return sqrt(total)


cdef inline int32_t round_steps(double steps) noexcept nogil:
    """Round to the nearest integer. A cast rounds down once the value has been made positive."""
    return <int32_t>(steps + (STEPS_PER_NORM + 1.5)) - (STEPS_PER_NORM + 1)


cdef inline CopyNorm quantize_row(
    const Screen* screen, RowView row, int32_t* codes, Py_ssize_t stride
) noexcept nogil:
    """Write the codes of a row's copy, `stride` apart, and return its norm."""
    cdef Py_ssize_t dims = screen.dims
    cdef Py_ssize_t pair, axis
    cdef int32_t low, high
    cdef int32_t squared_steps = 0
    cdef double scale = screen.scale
    cdef double step = <float>(scaled_norm(screen, row) / STEPS_PER_NORM)
    cdef double per_step = 1 / step
    cdef double half_square
    centre = screen.centre
    for pair in range(dims // 2):
        axis = 2 * pair
        low = round_steps(scaled_coordinate(row, centre, scale, axis) * per_step)
        high = round_steps(scaled_coordinate(row, centre, scale, axis + 1) * per_step)
        # This multiplies because C does not define the shift of a negative number.
        codes[pair * stride] = high * 0x10000 + (low & 0xFFFF)
        squared_steps += low * low + high * high
    if dims % 2 == 1:  # A zero fills the last pair.
        low = round_steps(scaled_coordinate(row, centre, scale, dims - 1) * per_step)
        codes[dims // 2 * stride] = low & 0xFFFF
        squared_steps += low * low
    half_square = squared_steps * step * step / 2
    return CopyNorm(step=<float>step, half_square=<float>(half_square * (1 - SCREEN_FLOAT32_ERROR)))


cdef inline void quantize_query(
    const Screen* screen, ScreenQueries* queries, Py_ssize_t lane, RowView row
) noexcept nogil:
    norm = quantize_row(screen, row, queries.codes + lane, LANES)
    queries.step[lane] = norm.step
    queries.half_square[lane] = norm.half_square


cdef inline void copy_point_to_query(
    const Screen* screen, ScreenQueries* queries, Py_ssize_t lane, Py_ssize_t point
) noexcept nogil:
    """Do what `quantize_query` does, for a row that is one of the points."""
    cdef Py_ssize_t pair
    codes = screen.codes + point * screen.n_pairs
    for pair in range(screen.n_pairs):
        queries.codes[pair * LANES + lane] = codes[pair]
    queries.step[lane] = screen.norms[point].step
    queries.half_square[lane] = screen.norms[point].half_square


cdef inline void quantize_points(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    screen = <Screen*>context
    cdef Py_ssize_t point
    for point in range(first, stop):
        row = view_row(&screen.rows, point)
        screen.norms[point] = quantize_row(screen, row, screen.codes + point * screen.n_pairs, 1)


cdef inline double sample_median(const double* values) noexcept nogil:
    """Return the median of SCREEN_SAMPLE_SIZE values."""
    cdef SortItem items[SCREEN_SAMPLE_SIZE]
    cdef SortItem spare[SCREEN_SAMPLE_SIZE]
    cdef int32_t i
    for i in range(SCREEN_SAMPLE_SIZE):
        items[i] = SortItem(key=sort_key(values[i]), index=i)
    sort_run(items, spare, SCREEN_SAMPLE_SIZE)
    return values[items[SCREEN_SAMPLE_SIZE // 2].index]


cdef inline void choose_centre_and_scale(Screen* screen, Py_ssize_t count) noexcept nogil:
    """Bring a typical point's largest coordinate to about 1. Outliers cannot spoil medians."""
    cdef double column[SCREEN_SAMPLE_SIZE]
    cdef double extent[SCREEN_SAMPLE_SIZE]
    cdef Py_ssize_t i, axis
    cdef Py_ssize_t stride = count // SCREEN_SAMPLE_SIZE
    cdef int exponent = 0
    for axis in range(screen.dims):
        for i in range(SCREEN_SAMPLE_SIZE):
            column[i] = stored_value(&screen.rows, i * stride, axis)
        screen.centre[axis] = sample_median(column)
    for i in range(SCREEN_SAMPLE_SIZE):
        row = view_row(&screen.rows, i * stride)
        extent[i] = SCREEN_MIN_EXTENT
        for axis in range(screen.dims):
            extent[i] = max(extent[i], fabs(view_value(row, axis) - screen.centre[axis]))
    frexp(sample_median(extent), &exponent)
    screen.scale = ldexp(1, -exponent)


cdef inline void build_screen(
    Workspace* ws, Screen* screen, const StoredRows* rows, Py_ssize_t count
) noexcept nogil:
    """Make the copies of `count` points, which are whole leaves."""
    cdef Py_ssize_t dims = rows.dims
    cdef Py_ssize_t leaves_per_task = 1 + QUANTIZE_TASK_SIZE // dims
    screen.flag_near = flag_near_points
    screen.score_listed = score_listed_points
    screen.dims = dims
    screen.n_pairs = ceil_div(dims, 2)
    screen.rows = rows[0]
    screen.centre = alloc_doubles(ws, dims)
    # The extra leaf is only ever prefetched.
    screen.codes = alloc_indices(ws, (count + LANES) * screen.n_pairs)
    screen.norms = <CopyNorm*>alloc(ws, count, sizeof(CopyNorm))
    if failed(ws):
        return
    choose_centre_and_scale(screen, count)
    parallel_ranges(ws, quantize_points, screen, count, leaves_per_task * LANES)


# Screening


cdef inline void set_screen_thresholds(
    const Screen* screen, ScreenQueries* queries, const double* bound
) noexcept nogil:
    """Turn each lane's bound on the key into its threshold for the copies.

    |a - b| <= radius is the same as a·b - |b|² / 2 >= |a|² / 2 - radius² / 2.
    """
    cdef Py_ssize_t lane
    cdef double radius, half_square
    cdef double steps_moved = SCREEN_HALF_STEP * sqrt(screen.dims)  # the most, by rounding a row
    for lane in range(LANES):
        radius = sqrt(max(bound[lane], 0.0)) * screen.scale  # A lane that is done has less.
        # Rounding has moved both the query and the point. A wanted point's norm exceeds the query's
        # by at most the radius, which limits its step.
        radius += steps_moved * (2 * queries.step[lane] + radius / STEPS_PER_NORM)
        half_square = min(SCREEN_HALF_ROUNDED_UP * radius * radius, SCREEN_MAX_HALF_SQUARE)
        queries.threshold[lane] = <float>(queries.half_square[lane] - half_square)


cdef inline int tile_lane(int slot) noexcept nogil:
    """Return the first lane of one of a tile's vectors."""
    return slot * 2 * WIDTH % LANES


cdef inline int tile_point(int slot) noexcept nogil:
    return slot * 2 * WIDTH // LANES


cdef inline void add_tile_products(
    Integers* dot, const ScreenQueries* queries, const int32_t** rows, Py_ssize_t pair
) noexcept nogil:
    """Add one pair of axes to a tile's sums: first all the lanes of one point, then the next."""
    cdef int slot
    for slot in range(SCREEN_TILE_VECTORS):
        query_pairs = load_pairs(queries.codes + pair * LANES + tile_lane(slot))
        point_pair = splat_pair(rows[tile_point(slot)] + pair)
        dot[slot] = add_products(dot[slot], query_pairs, point_pair)


cdef inline Floats score_of(
    Integers dot, const ScreenQueries* queries, int lane, const CopyNorm* norm
) noexcept nogil:
    """Return a·b - |b|² / 2, for the queries a in the vector at `lane`, and a point b."""
    score = multiply_floats(to_floats(dot), splat_float(norm.step))
    score = multiply_floats(score, load_floats(queries.step + lane))
    return subtract_floats(score, splat_float(norm.half_square))


cdef inline uint64_t flag_near_points(
    const Screen* screen, const ScreenQueries* queries, Py_ssize_t first, Py_ssize_t n_leaves
) noexcept nogil:
    """Return a bit for each point of some leaves that may be within some lane's bound."""
    cdef Integers dot[SCREEN_TILE_VECTORS]
    cdef const int32_t* rows[LANES]
    cdef Py_ssize_t n_pairs = screen.n_pairs
    cdef Py_ssize_t tile, pair, point
    cdef int slot
    cdef uint64_t flags = 0
    for tile in range(n_leaves * LANES // WIDTH):
        for point in range(WIDTH):
            rows[point] = screen.codes + (first + tile * WIDTH + point) * n_pairs
        for slot in range(SCREEN_TILE_VECTORS):
            dot[slot] = zero_sums()
        for pair in range(n_pairs):
            prefetch(rows[0] + LANES * n_pairs + pair * WIDTH)  # the tile's share of the next leaf
            add_tile_products(dot, queries, rows, pair)
        for slot in range(SCREEN_TILE_VECTORS):
            point = tile * WIDTH + tile_point(slot)
            score = score_of(dot[slot], queries, tile_lane(slot), screen.norms + first + point)
            threshold = load_floats(queries.threshold + tile_lane(slot))
            flags |= <uint64_t>any_float_at_most(threshold, score) << point
    return flags


cdef inline unsigned score_listed_points(
    const Screen* screen, const ScreenQueries* queries, const int32_t* listed, float* scores
) noexcept nogil:
    """Do what `flag_near_points` does for any LANES points, and keep LANES scores for each.

    The list must go on for as many again, which are prefetched.
    """
    cdef Integers dot[SCREEN_TILE_VECTORS]
    cdef const int32_t* rows[LANES]
    cdef Py_ssize_t n_pairs = screen.n_pairs
    cdef Py_ssize_t tile, point
    cdef size_t pair
    cdef int slot
    cdef unsigned flags = 0
    for tile in range(LANES // WIDTH):
        ahead = listed + LANES + tile * WIDTH
        for point in range(WIDTH):
            rows[point] = screen.codes + listed[tile * WIDTH + point] * n_pairs
            prefetch(screen.norms + ahead[point])
        for slot in range(SCREEN_TILE_VECTORS):
            dot[slot] = zero_sums()
        for pair in range(<size_t>n_pairs):
            prefetch(screen.codes + ahead[pair % WIDTH] * n_pairs + pair)
            add_tile_products(dot, queries, rows, pair)
        for slot in range(SCREEN_TILE_VECTORS):
            point = tile * WIDTH + tile_point(slot)
            score = score_of(dot[slot], queries, tile_lane(slot), screen.norms + listed[point])
            store_floats(scores + point * LANES + tile_lane(slot), score)
            threshold = load_floats(queries.threshold + tile_lane(slot))
            flags |= <unsigned>any_float_at_most(threshold, score) << point
    return flags
