# cython: cdivision=True, cpow=True, infer_types=True
"""A test for a saddle of density between the cores of two groups that touch.

In one cloud, some path between the cores is nowhere sparser than both. If the cloud is convex, it
runs through their midpoint, and if it is curved, along the edge that links the groups. So a ball at
one of those places should be as full as an equal ball at the sparser core.
"""

from libc.math cimport sqrt
from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.hcpc.counts cimport binomial_evidence, cautious_evidence_needed, evidence_needed
from manifoldc.core.runtime.memory cimport alloc, alloc_doubles
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges, worker_count
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.distances cimport kernel_for, list_leaf, set_query
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport key_of, keys_are_squares
from manifoldc.core.space.points cimport Points, coordinates

cdef enum:  # the places of the balls
    FIRST_CORE = 0
    SECOND_CORE = 1
    FIRST_END = 2  # of the link
    SECOND_END = 3
    MIDPOINT = 4  # It comes last, because it is not one of the points.
    N_PLACES = 5


cdef enum:
    # The radii that are tried, in equal steps. At the last, the balls at the cores touch.
    N_RADII = 16
    # A pass of the distance kernel measures from the places of this many merges.
    SADDLES_PER_PASS = LANES // MIDPOINT
    # The points in one task. Each takes very little time, so a task needs many.
    BALL_POINTS_PER_TASK = 4096
    # Up to this many points the test is a cautious one. With more, it starts to notice that the
    # link of a thick curve lies off the ridge.
    MAX_CAUTIOUS_POINTS = 1000


cdef struct Saddle:
    int32_t places[MIDPOINT]  # the point at each place
    double link  # the length between the ends
    double size  # of the smaller group


cdef struct BallTally:
    int32_t first_in[N_PLACES][N_RADII]  # the points that are in this ball, but in no smaller one


cdef struct BallJob:
    const Points* points
    double* queries  # (dims, LANES) the places of one merge after another
    double apart[SADDLES_PER_PASS]  # the key between the cores
    double offset[SADDLES_PER_PASS]  # of the link from the ridge, in units of the largest radius
    BallTally* tallies  # (workers, SADDLES_PER_PASS)


cdef inline double least_key(const double* keys) noexcept nogil:
    return min(keys[FIRST_CORE], keys[SECOND_CORE], keys[FIRST_END], keys[SECOND_END])


cdef inline double in_radii(const BallJob* job, Py_ssize_t slot, double key) noexcept nogil:
    """Return a key as a distance, in units of a merge's largest radius."""
    cdef double ratio = key / job.apart[slot]
    return 2 * (sqrt(ratio) if keys_are_squares(&job.points.space) else ratio)


cdef inline double other_leg(double hypotenuse, double leg) noexcept nogil:
    return sqrt(max(hypotenuse * hypotenuse - leg * leg, 0))


cdef inline void tally_point(
    const BallJob* job, Py_ssize_t slot, const double* keys, BallTally* tally
) noexcept nogil:
    """Count one point in the balls of one merge, given its keys to the places."""
    cdef double reach[N_PLACES]
    cdef double squares
    cdef Py_ssize_t place
    for place in range(MIDPOINT):
        reach[place] = in_radii(job, slot, keys[place])
    reach[FIRST_END] = other_leg(reach[FIRST_END], job.offset[slot])
    reach[SECOND_END] = other_leg(reach[SECOND_END], job.offset[slot])
    # By Apollonius's theorem. In a metric that is not Euclidean, this defines the midpoint.
    squares = reach[FIRST_CORE] * reach[FIRST_CORE] + reach[SECOND_CORE] * reach[SECOND_CORE]
    reach[MIDPOINT] = sqrt(max(squares / 2 - 1, 0))
    for place in range(N_PLACES):
        # A ball does not count the point that it was centred on.
        if reach[place] < 1 and (place == MIDPOINT or keys[place] > 0):
            tally.first_in[place][<Py_ssize_t>(reach[place] * N_RADII)] += 1


cdef inline void tally_balls(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Add a range of whole leaves to the worker's tallies."""
    cdef const BallJob* job = <BallJob*>context
    cdef double keys[LANES * LANES]
    cdef int32_t listed[LANES]
    cdef Py_ssize_t index, leaf, i, slot
    measure = kernel_for(&job.points.space)
    tallies = job.tallies + worker * SADDLES_PER_PASS
    for index in range(first // LANES, ceil_div(stop, LANES)):
        leaf = index * LANES
        list_leaf(listed, leaf)
        measure(job.points, job.queries, listed, LANES, keys)
        for i in range(min(<Py_ssize_t>LANES, stop - leaf)):
            for slot in range(SADDLES_PER_PASS):
                to_places = keys + i * LANES + slot * MIDPOINT
                # Most points are farther from every place than any ball reaches.
                if least_key(to_places) < job.apart[slot]:
                    tally_point(job, slot, to_places, &tallies[slot])


cdef inline void aim_balls(BallJob* job, const Saddle* saddles, Py_ssize_t count) noexcept nogil:
    """Set the job's places to those of up to SADDLES_PER_PASS merges. Spares repeat the last."""
    cdef double keys[SADDLES_PER_PASS * LANES]
    cdef int32_t second_cores[SADDLES_PER_PASS]
    cdef Py_ssize_t slot, place
    cdef double link_key
    points = job.points
    for slot in range(SADDLES_PER_PASS):
        saddle = &saddles[min(slot, count - 1)]
        second_cores[slot] = saddle.places[SECOND_CORE]
        for place in range(MIDPOINT):
            row = coordinates(points, saddle.places[place])
            set_query(job.queries, slot * MIDPOINT + place, row, points.space.dims)
    kernel_for(&points.space)(points, job.queries, second_cores, SADDLES_PER_PASS, keys)
    for slot in range(SADDLES_PER_PASS):
        job.apart[slot] = keys[slot * (LANES + MIDPOINT) + FIRST_CORE]
        link_key = key_of(&points.space, saddles[min(slot, count - 1)].link)
        # The cores of a thick curve lie on its ridge, but a link may lie about its own length
        # aside. Its balls are widened so that they hold as much of the ridge.
        job.offset[slot] = in_radii(job, slot, link_key)


cdef inline double saddle_evidence(
    const BallJob* job, Py_ssize_t n_workers, Py_ssize_t slot
) noexcept nogil:
    """Return the evidence of a saddle at the radius where it is greatest."""
    cdef double inside[N_PLACES]
    cdef double best = 0
    cdef double peak, saddle
    cdef Py_ssize_t radius, place, worker
    for place in range(N_PLACES):
        inside[place] = 0
    for radius in range(N_RADII):
        for worker in range(n_workers):
            tally = &job.tallies[worker * SADDLES_PER_PASS + slot]
            for place in range(N_PLACES):
                inside[place] += tally.first_in[place][radius]
        peak = min(inside[FIRST_CORE], inside[SECOND_CORE])
        saddle = max(inside[FIRST_END], inside[SECOND_END], inside[MIDPOINT])
        best = max(best, binomial_evidence(peak, peak + saddle, 0.5))
    return best


cdef inline double saddle_evidence_needed(Py_ssize_t n_points, double size) noexcept nogil:
    if n_points <= MAX_CAUTIOUS_POINTS:
        return cautious_evidence_needed(n_points, size)
    return evidence_needed(n_points, size)


cdef inline Py_ssize_t find_first_saddle(
    Workspace* ws, const Points* points, const Saddle* saddles, Py_ssize_t count
) noexcept nogil:
    """Return the first of these merges that crosses a significant saddle, or else `count`."""
    cdef Py_ssize_t n_tallies = worker_count(ws) * SADDLES_PER_PASS
    cdef Py_ssize_t index, first, slot
    cdef double needed
    cdef BallJob job
    job.points = points
    job.queries = alloc_doubles(ws, points.space.dims * LANES)
    job.tallies = <BallTally*>alloc(ws, n_tallies, sizeof(BallTally))
    if failed(ws):
        return count
    begin_step(ws, 0)
    for index in range(ceil_div(count, SADDLES_PER_PASS)):
        first = index * SADDLES_PER_PASS
        aim_balls(&job, saddles + first, count - first)
        memset(job.tallies, 0, n_tallies * sizeof(BallTally))
        parallel_ranges(ws, tally_balls, &job, points.count, BALL_POINTS_PER_TASK)
        for slot in range(min(<Py_ssize_t>SADDLES_PER_PASS, count - first)):
            needed = saddle_evidence_needed(points.count, saddles[first + slot].size)
            if saddle_evidence(&job, worker_count(ws), slot) > needed:
                return first + slot
    return count
