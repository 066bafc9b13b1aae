# cython: cdivision=True, cpow=True, infer_types=True
"""The nearest point to rows that are not among the points."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.coordinates cimport query_coordinates
from manifoldc.core.space.draft cimport draft_neighbors
from manifoldc.core.space.kdtree cimport LANES, home_leaf
from manifoldc.core.space.matrix_checks cimport check_distances
from manifoldc.core.space.metric cimport power_of_two, times_power
from manifoldc.core.space.nearest cimport ANY_POINT, NearestJob, find_nearest, nearest_query
from manifoldc.core.space.points cimport Points, may_approximate
from manifoldc.core.space.rounds cimport Draft
from manifoldc.core.space.source cimport RowSource, source_value

cdef enum:
    # A task finds the home leaves of this many rows. Chosen by timing.
    HOME_LEAF_TASK_SIZE = 1024
    # A task scans this many rows of distances. They are few, because each reaches every point.
    MATRIX_SCAN_TASK_SIZE = 16
    # A search graph for new rows is checked on lists of this many neighbours.
    PREPARED_NEIGHBORS = 12
    # Then this many points look for themselves, and at most this many of them may fail.
    SELF_SEEKERS = 256
    MOST_LOST_SEEKERS = 1
    # A row that walks alone needs this many times the points to repay it. Chosen by timing.
    LONE_WALK_HANDICAP = 8


cdef struct MatrixScanJob:
    const NearestJob* search
    const RowSource* distances  # from each new row to the rows of the fit


cdef inline Py_ssize_t count_lost_seekers(Workspace* ws, const Points* points) noexcept nogil:
    """Return how many of the last points to join do not find themselves, walking as new rows."""
    cdef Py_ssize_t n_lost = 0
    cdef Py_ssize_t i
    key = alloc_doubles(ws, points.count)
    found = alloc_indices(ws, points.count)
    if failed(ws):
        return 0
    job = nearest_query(points, ANY_POINT, NULL, key, found)
    job.listed = points.graph.shuffled + points.count - SELF_SEEKERS
    job.may_walk = True
    job.knows_equals = False
    for i in range(SELF_SEEKERS):
        key[job.listed[i]] = INFINITY
    find_nearest(ws, &job, SELF_SEEKERS)
    if failed(ws):
        return 0
    for i in range(SELF_SEEKERS):
        n_lost += found[job.listed[i]] != job.listed[i]
    return n_lost


cdef inline void prepare_search_graph(Workspace* ws, const Points* points) noexcept nogil:
    """Build the search graph, if the points are to have one, and make it fit for new rows."""
    cdef Draft draft
    graph = points.graph
    if failed(ws) or not may_approximate(&points.space, points.count, LONE_WALK_HANDICAP):
        return
    since = mark_scratch(ws)
    if draft_neighbors(ws, &draft, points, PREPARED_NEIGHBORS):
        while graph.n_scanned < points.count and count_lost_seekers(ws, points) > MOST_LOST_SEEKERS:
            graph.n_scanned = min(2 * graph.n_scanned, points.count)
            release_scratch(ws, since)
    release_scratch(ws, since)


cdef inline void find_home_leaves(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Put the number of each listed row's home leaf in job.key, as a value to sort by."""
    job = <NearestJob*>context
    cdef Py_ssize_t i, row
    for i in range(first, stop):
        row = job.listed[i]
        job.key[row] = home_leaf(job.points.nodes, job.x + row * job.points.space.dims)


cdef inline void scan_matrix_rows(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Find the nearest point to listed rows of distances. On a tie, the lowest rank wins."""
    job = <MatrixScanJob*>context
    points = job.search.points
    scale = power_of_two(points.space.exponent)
    cdef Py_ssize_t i, row, rank
    cdef int32_t point, nearest
    cdef double distance, least
    for i in range(first, stop):
        row = job.search.listed[i]
        nearest = points.by_rank[0]
        least = INFINITY
        for rank in range(points.count):
            point = points.by_rank[rank]
            distance = source_value(job.distances, row, points.origin[point])
            if distance < least:
                nearest = point
                least = distance
        job.search.found[row] = nearest
        job.search.key[row] = times_power(least, scale)


cdef inline void locate_rows(
    Workspace* ws, const Points* points, const RowSource* x, Py_ssize_t n, int32_t* listed,
    Py_ssize_t count, double* key, int32_t* found,
) noexcept nogil:
    """Find the nearest point to `count` listed ones of a caller's n rows, and reorder the list.

    The point goes in found[row], and the key to it in key[row]. For a precomputed metric, a row of
    x holds its distances to the rows of the fit.
    """
    cdef Py_ssize_t i
    cdef MatrixScanJob scan
    cdef NearestJob job = nearest_query(points, ANY_POINT, NULL, key, found)
    job.listed = listed
    job.may_walk = True
    if points.space.matrix_size > 0:
        check_distances(ws, x, NULL, n)
        scan = MatrixScanJob(search=&job, distances=x)
        parallel_ranges(ws, scan_matrix_rows, &scan, count, MATRIX_SCAN_TASK_SIZE)
        return

    since = mark_scratch(ws)
    job.x = query_coordinates(ws, &points.space, x, n)
    if count > LANES:
        # The rows that search together should be close, so they are put in the order of the tree.
        parallel_ranges(ws, find_home_leaves, &job, count, HOME_LEAF_TASK_SIZE)
        sort_by(ws, listed, count, key)
    if failed(ws):
        return
    for i in range(count):
        key[listed[i]] = INFINITY
    begin_step(ws, 1)
    find_nearest(ws, &job, count)
    release_scratch(ws, since)
