# cython: cdivision=True, cpow=True, infer_types=True
"""Delta: the length below which a pull grows no stronger."""

from manifoldc.core.header cimport MC_BAD_OPTION, mc_options
from manifoldc.core.potential.quantiles cimport median, rank_values
from manifoldc.core.runtime.memory cimport mark_scratch, release_scratch
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.metric cimport key_of, length_exponent, power_of_two, times_power
from manifoldc.core.space.neighbors cimport find_nearest_distances
from manifoldc.core.space.points cimport Points


cdef extern from *:
    """
    #define SENTINEL_RATIO 1e4
    #define MIN_DELTA_KEY 1e-240
    #define MAX_DELTA_KEY 1e300
    #define MIN_LONE_DELTA 1e-120
    #define MAX_LONE_DELTA 1e140
    """
    # A row this many times farther out than the median is taken for a sentinel, such as a huge
    # number that stands for a missing value. One of them would outweigh all the real rows.
    const double SENTINEL_RATIO
    # With delta's key between these, sums of weight / delta stay in the range of a double.
    const double MIN_DELTA_KEY
    const double MAX_DELTA_KEY
    # A lone point's delta is kept between these, so that its key is in that range in any metric.
    const double MIN_LONE_DELTA
    const double MAX_LONE_DELTA


cdef inline double mean_without_sentinels(
    Workspace* ws, const Points* points, const double* nearest
) noexcept nogil:
    """Return the weighted mean of `nearest`. A sentinel's would flatten every potential."""
    cdef double total = 0
    cdef double weight = 0
    cdef double limit
    cdef Py_ssize_t i
    ranking = rank_values(ws, points.by_rank, points.count, nearest, points.weight)
    if failed(ws):
        return 0
    limit = SENTINEL_RATIO * median(&ranking)
    for i in range(points.count):
        if nearest[i] <= limit:
            total += points.weight[i] * nearest[i]
            weight += points.weight[i]
    return total / weight


cdef inline double choose_delta(
    Workspace* ws, const Points* points, const mc_options* options, const double* nearest
) noexcept nogil:
    """Return delta as a length, or fail if it is out of range.

    `nearest` holds the length from each point to its nearest neighbour, or is NULL.
    """
    cdef int exponent = length_exponent(&points.space)
    cdef double delta
    if options.delta > 0:
        delta = times_power(options.delta, power_of_two(exponent))
    elif points.count == 1:
        # There is no distance to go by, so take 1 in the caller's units.
        delta = times_power(1, power_of_two(exponent))
        return min(max(delta, MIN_LONE_DELTA), MAX_LONE_DELTA)
    else:
        mark = mark_scratch(ws)
        if nearest == NULL:
            nearest = find_nearest_distances(ws, points)
        delta = mean_without_sentinels(ws, points, nearest) / options.scale
        release_scratch(ws, mark)

    if not MIN_DELTA_KEY <= key_of(&points.space, delta) <= MAX_DELTA_KEY:
        fail(
            ws, MC_BAD_OPTION,
            "delta is %g, too small or too large for the magnitude of X; change delta or scale",
            times_power(delta, power_of_two(-exponent)), 0,
        )
    return delta
