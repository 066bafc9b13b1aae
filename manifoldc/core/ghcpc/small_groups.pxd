# cython: cdivision=True, cpow=True, infer_types=True
"""Groups of no more than k points, whose lists of neighbours reach across the gap around them.

Such a list has a jump in it, at the same place for every member. What lies past the jump is not
the point's surroundings, so its `farthest` and `reach` are drawn in to the group.
"""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from manifoldc.core.ghcpc.landscape cimport (
    EDGES_PER_BATCH, POINTS_PER_TASK, Landscape, ShortSpan, edge_at, inverse_dimension, shortened,
    widened,
)
from manifoldc.core.runtime.elementary cimport exp_of, log_of, scrambled
from manifoldc.core.runtime.marks cimport list_marked
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_indices
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport LANES

cdef enum:
    # The dimension is estimated from about this many points, which gives it to within a tenth.
    DIMENSION_SAMPLE = 256


cdef extern from *:
    """
    #define LEAST_JUMP 1.5
    #define PLAIN_JUMP 20.0
    #define JUMP_SURPRISE 4.0
    #define GROUP_REACH 1.4
    #define SHORT_SPAN_SLACK 0.88
    #define PRIOR_INNER_SHARE (2.0 / 3)
    """
    # In many dimensions the slightest jump is a surprise, but one under this is not a gap.
    const double LEAST_JUMP
    # A jump this large is a gap however many points there are. By chance it makes only pairs.
    const double PLAIN_JUMP
    # Other jumps must be so rare that chance makes one in e to this power data sets.
    const double JUMP_SURPRISE
    # An edge this much longer than a small group is wide leaves it. It is just under LEAST_JUMP.
    const double GROUP_REACH
    # A difference of short spans is a log of their ratio, to within this factor of the ratio.
    const double SHORT_SPAN_SLACK
    # One imagined point in a plane keeps the estimate sane for a few rows, or for a lattice.
    const double PRIOR_INNER_SHARE


cdef struct JumpJob:
    const Landscape* land
    double* needed  # for each number of companions, the least ratio of the next span to the last
    # The same for each of a leaf's edges, as a difference of short spans that errs on the low side.
    int32_t* suspect


cdef inline double estimate_inverse_dimension(const Landscape* land) noexcept nogil:
    """Go by the two nearest neighbours, which even a group of three holds within itself."""
    cdef Py_ssize_t count = land.points.count
    cdef Py_ssize_t n_sampled = min(count, <Py_ssize_t>DIMENSION_SAMPLE)
    cdef Py_ssize_t stride = count // n_sampled
    cdef Py_ssize_t i
    cdef double total = PRIOR_INNER_SHARE
    cdef double n_counted = 1
    if land.k < 2:
        return inverse_dimension(total)
    for i in range(n_sampled):
        span = land.span + edge_at(land, land.points.by_rank[i * stride], 0)
        if span[0] + 1 < span[LANES]:  # A tie comes from rounding, and says nothing.
            total += widened(span[0]) / widened(span[LANES])
            n_counted += 1
    return inverse_dimension(total / n_counted)


cdef inline uint64_t checksum(
    const Landscape* land, Py_ssize_t point, Py_ssize_t companions
) noexcept nogil:
    """Return a number that stands for the set of a point and its nearest, in any order."""
    cdef uint64_t total = scrambled(point)
    cdef Py_ssize_t j
    for j in range(companions):
        total += scrambled(land.neighbor[edge_at(land, point, j)])
    return total


cdef inline double group_jump(
    const Landscape* land, Py_ssize_t point, Py_ssize_t companions
) noexcept nogil:
    """Return the gap around a point and its nearest over their width, or 0 if they are no group."""
    cdef uint64_t members = checksum(land, point, companions)
    cdef ShortSpan width = land.span[edge_at(land, point, companions - 1)]
    cdef ShortSpan gap = land.span[edge_at(land, point, companions)]
    cdef Py_ssize_t j, other
    for j in range(companions):
        other = land.neighbor[edge_at(land, point, j)]
        if checksum(land, other, companions) != members:
            return 0
        width = max(width, land.span[edge_at(land, other, companions - 1)])
        gap = min(gap, land.span[edge_at(land, other, companions)])
    return widened(gap) / widened(width)


cdef inline void find_jumps_in_leaf(const JumpJob* job, Py_ssize_t first) noexcept nogil:
    """Of groups within groups, a point goes with the one that stands out most."""
    cdef int32_t marks[EDGES_PER_BATCH]
    cdef int32_t suspects[EDGES_PER_BATCH]
    cdef double largest[LANES]
    land = job.land
    cdef Py_ssize_t start = LANES
    cdef Py_ssize_t count, i, lane, companions
    cdef double jump
    span = <const int32_t*>land.span + first * land.k
    memset(largest, 0, sizeof(largest))
    while start < land.k * LANES:
        count = min(land.k * LANES - start, <Py_ssize_t>EDGES_PER_BATCH)
        for i in range(start, start + count):
            marks[i - start] = job.suspect[i] - (span[i] - span[i - LANES])
        for i in range(list_marked(marks, count, suspects)):
            companions = (start + suspects[i]) // LANES
            lane = suspects[i] % LANES
            jump = group_jump(land, first + lane, companions)
            if jump > max(job.needed[companions], largest[lane]):
                largest[lane] = jump
                draw_in(land, first + lane, companions)
        start += count


cdef inline void find_jumps(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef Py_ssize_t leaf
    for leaf in range(first // LANES, ceil_div(stop, LANES)):
        find_jumps_in_leaf(<JumpJob*>context, leaf * LANES)


cdef inline void draw_in(
    const Landscape* land, Py_ssize_t point, Py_ssize_t companions
) noexcept nogil:
    site = &land.sites[point]
    site.farthest = land.span[edge_at(land, point, companions - 1)]
    site.reach = shortened(GROUP_REACH * widened(site.farthest))


cdef inline void find_small_groups(Workspace* ws, Landscape* land) noexcept nogil:
    """Fill in land.inverse_dimension, and draw in the sites of the points in small groups.

    Among random points in d dimensions, the (j + 1)th nearest is over t times as far as the jth
    with a chance of t to the power -d j.
    """
    cdef Py_ssize_t j, lane
    cdef int32_t suspect
    cdef JumpJob job
    job.land = land
    job.needed = alloc_doubles(ws, land.k)
    job.suspect = alloc_indices(ws, land.k * LANES)
    if failed(ws):
        return
    land.inverse_dimension = estimate_inverse_dimension(land)
    cdef double surprise = log_of(land.points.count) + JUMP_SURPRISE
    for j in range(1, land.k):
        job.needed[j] = exp_of(surprise * land.inverse_dimension / j)
        job.needed[j] = min(max(job.needed[j], LEAST_JUMP), PLAIN_JUMP)
        suspect = shortened(SHORT_SPAN_SLACK * job.needed[j]) - shortened(1)
        for lane in range(LANES):
            job.suspect[j * LANES + lane] = suspect
    parallel_ranges(ws, find_jumps, &job, land.points.count, POINTS_PER_TASK)
