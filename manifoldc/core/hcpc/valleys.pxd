# cython: cdivision=True, cpow=True, infer_types=True
"""A test for a valley of density along an edge that leaves the middle of a group.

A long edge proves nothing, since a chance dip of the potential along a ring has one too. So the
points within an edge's length of its start are counted in shells of equal thickness. In one cloud
the outer shells are as full as the inner ones, or fuller. Round a cluster they run empty.
"""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from manifoldc.core.graph.edges cimport Edge, Edges
from manifoldc.core.hcpc.counts cimport binomial_evidence, evidence_needed, is_pile
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_flags, alloc_indices
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges, worker_count
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.distances cimport kernel_for, list_leaf, set_query
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport key_of, length_of, span_of
from manifoldc.core.space.points cimport Points, coordinates


cdef extern from *:
    """
    #define MAX_SHELL_THINNING 2.0
    #define MIN_VALLEY_REACH 1.5
    #define INSIDE_EDGE (1 - 1e-9)
    """
    # In one cloud, an inner shell may be this many times as full as an outer one. That happens in
    # a line, once the shells have passed one of its ends.
    const double MAX_SHELL_THINNING
    # A valley reaches this many times as far as the ball inside it. A lattice has empty shells
    # too, but none beyond sqrt(2) times the last full one.
    const double MIN_VALLEY_REACH
    # The shells end at this share of the edge, so that rounding cannot put its other end in them.
    const double INSIDE_EDGE


cdef enum:
    # The shells along an edge. With more, a chance pair of close points would pass for a cluster.
    N_SHELLS = 32
    # The tests stop when this many edges in a row, such as those of strays, have crossed no valley.
    MAX_FALSE_EDGES = 32
    # The points in one task. Each takes very little time, so a task needs many.
    SHELL_POINTS_PER_TASK = 4096


cdef struct ShellJob:  # for LANES edges, one to a lane
    const Points* points
    double* queries  # (dims, LANES) the centres of the shells
    double key[LANES]  # the edges' lengths, as keys
    double span[LANES]  # and as spans
    int32_t* tallies  # (workers, LANES, N_SHELLS) the points in each shell


cdef inline void tally_shells(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Add a range of whole leaves to the worker's tallies."""
    cdef const ShellJob* job = <ShellJob*>context
    cdef double keys[LANES * LANES]
    cdef int32_t listed[LANES]
    cdef Py_ssize_t index, leaf, i, lane, shell
    cdef double key, span
    space = &job.points.space
    measure = kernel_for(space)
    tallies = job.tallies + worker * LANES * N_SHELLS
    for index in range(first // LANES, ceil_div(stop, LANES)):
        leaf = index * LANES
        list_leaf(listed, leaf)
        measure(job.points, job.queries, listed, LANES, keys)
        for i in range(min(<Py_ssize_t>LANES, stop - leaf)):
            for lane in range(LANES):
                key = keys[i * LANES + lane]
                if key < job.key[lane]:
                    span = span_of(space, length_of(space, key))
                    shell = <Py_ssize_t>min(span / job.span[lane] * N_SHELLS, N_SHELLS - 1.0)
                    tallies[lane * N_SHELLS + shell] += 1


cdef inline bint has_valley(const double* within, Py_ssize_t n_points) noexcept nogil:
    """Tell whether a run of shells is too empty beside the fullest such run inside it.

    `within[i]` is the number of points in the first i shells.
    """
    cdef Py_ssize_t width, start
    cdef double peak, valley, room, evidence
    for width in range(1, N_SHELLS):
        peak = 0
        for start in range(1, N_SHELLS - width + 1):
            if start + width < MIN_VALLEY_REACH * start:
                break
            peak = max(peak, within[start] - within[max(start - width, 0)])
            if peak < 2:  # The centre alone is no group.
                continue
            valley = within[start + width] - within[start]
            room = MAX_SHELL_THINNING * min(start, width)
            if peak * width <= valley * room:  # Most runs are full enough, and this is quick.
                continue
            evidence = binomial_evidence(peak, peak + valley, room / (room + width))
            if evidence > evidence_needed(n_points, peak):
                return True
    return False


cdef inline void sum_shells(
    const ShellJob* job, Py_ssize_t n_workers, Py_ssize_t lane, double* within
) noexcept nogil:
    """Fill `within` for one lane, as `has_valley` takes it."""
    cdef Py_ssize_t shell, worker
    within[0] = 0
    for shell in range(N_SHELLS):
        within[shell + 1] = within[shell]
        for worker in range(n_workers):
            within[shell + 1] += job.tallies[(worker * LANES + lane) * N_SHELLS + shell]


cdef inline void test_edges(
    Workspace* ws, ShellJob* job, const Edge* edges, Py_ssize_t count, double usual_weight,
    uint8_t* is_real,
) noexcept nogil:
    """Test up to LANES edges."""
    cdef double within[N_SHELLS + 1]
    cdef int32_t center[LANES]
    cdef Py_ssize_t lane
    cdef bint joins_piles
    points = job.points
    for lane in range(LANES):
        edge = edges[min(lane, count - 1)]  # Spare lanes repeat the last edge.
        # A pile needs no points round it to be a cluster. The other end must then stand apart.
        center[lane] = edge.b if is_pile(points, edge.a, usual_weight) else edge.a
        set_query(job.queries, lane, coordinates(points, center[lane]), points.space.dims)
        job.key[lane] = key_of(&points.space, INSIDE_EDGE * edge.length)
        job.span[lane] = span_of(&points.space, edge.length)
    memset(job.tallies, 0, worker_count(ws) * LANES * N_SHELLS * sizeof(int32_t))
    parallel_ranges(ws, tally_shells, job, points.count, SHELL_POINTS_PER_TASK)

    for lane in range(count):
        sum_shells(job, worker_count(ws), lane, within)
        joins_piles = is_pile(points, center[lane], usual_weight)
        is_real[lane] = (joins_piles and within[N_SHELLS] == 1) or has_valley(within, points.count)


cdef inline uint8_t* find_valleys(
    Workspace* ws, const Points* points, const Edges* edges, double usual_weight
) noexcept nogil:
    """Flag the edges that cross valleys. The tests start from the last, and may stop early.

    Each edge leads from the middle `a` of a group to a point `b` of another.
    """
    cdef Py_ssize_t stop = edges.count  # The edges from here on have been tested.
    cdef Py_ssize_t last_real = edges.count
    cdef Py_ssize_t first, i
    cdef ShellJob job
    job.points = points
    job.queries = alloc_doubles(ws, points.space.dims * LANES)
    job.tallies = alloc_indices(ws, worker_count(ws) * LANES * N_SHELLS)
    is_real = alloc_flags(ws, edges.count)
    if failed(ws):
        return NULL

    begin_step(ws, 0)
    while stop > max(last_real - MAX_FALSE_EDGES, 0):
        first = max(stop - LANES, 0)
        test_edges(ws, &job, edges.items + first, stop - first, usual_weight, is_real + first)
        if failed(ws):
            return NULL
        for i in reversed(range(first, stop)):
            if is_real[i]:
                last_real = i
        stop = first
    return is_real
