# cython: cdivision=True, cpow=True, infer_types=True
"""Whole calls that list each row's neighbours: the plain ones, and those along the data.

The lists are between the caller's rows, and hold the caller's own distances.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from manifoldc.core.graph.adjacency cimport NODES_PER_TASK, graph_of_lists, make_undirected
from manifoldc.core.graph.dijkstra cimport find_nearest_by_path
from manifoldc.core.graph.point_lists cimport alloc_neighbor_lists, list_point_neighbors
from manifoldc.core.graph.row_neighbors cimport find_neighbor_graph, find_row_neighbors
from manifoldc.core.header cimport MC_BAD_OPTION, MC_PRECOMPUTED
from manifoldc.core.runtime.checks cimport check_indices
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_range, mark_scratch, prefetch_bytes, release_scratch,
)
from manifoldc.core.runtime.parallel cimport parallel_ranges, start_threads
from manifoldc.core.runtime.platform cimport PREFETCH_AHEAD
from manifoldc.core.runtime.progress cimport begin_stage, begin_step, interrupted
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.entrance cimport RowInput, Rows, enter_rows
from manifoldc.core.space.neighbors cimport NeighborLists
from manifoldc.core.space.points cimport Points
from manifoldc.core.space.source cimport check_source, copy_source_row, packed_source
from manifoldc.core.space.sphere cimport check_sphere_rows


cdef extern from *:
    """
    #define NEIGHBOR_NANOSECONDS_PER_ROW 200.0
    #define NEIGHBOR_NANOSECONDS_PER_VALUE 50.0
    #define GEODESIC_NANOSECONDS_PER_NEIGHBOR 30.0
    #define GEODESIC_SEARCH_SHARE 0.5
    """
    # These are rough costs on one thread. They decide only how many threads a call starts.
    const double NEIGHBOR_NANOSECONDS_PER_ROW
    const double NEIGHBOR_NANOSECONDS_PER_VALUE
    const double GEODESIC_NANOSECONDS_PER_NEIGHBOR
    # Finding the graph is reported as this share of the work, and the paths in it as the rest.
    const double GEODESIC_SEARCH_SHARE


cdef struct Listing:  # some rows that find their neighbours among themselves
    RowInput data
    const int32_t* row_numbers  # of these rows in `out`, or NULL if they are all the rows
    const NeighborLists* out
    double share  # of the stage's work


cdef struct ShareJob:
    const Listing* listing
    const Points* points
    const Rows* rows
    NeighborLists lists  # of the points


# Fills the lists of a listing's rows.
ctypedef void (*Lister)(Workspace*, const Listing*) noexcept nogil


cdef inline void enter_unweighted_rows(
    Workspace* ws, Points* points, Rows* rows, const RowInput* data
) noexcept nogil:
    """Make `points` and `rows` of the input, ignoring its weights, for a search of neighbours."""
    cdef double row_cost = NEIGHBOR_NANOSECONDS_PER_ROW + NEIGHBOR_NANOSECONDS_PER_VALUE * data.d
    cdef RowInput unweighted = data[0]
    unweighted.options.weights = NULL
    start_threads(ws, data.n * row_cost)
    begin_step(ws, 0)
    enter_rows(ws, points, rows, &unweighted)


cdef inline void list_nearest_rows(Workspace* ws, const Listing* listing) noexcept nogil:
    """List each row's nearest other rows."""
    cdef Points points
    cdef Rows rows
    enter_unweighted_rows(ws, &points, &rows, &listing.data)
    if failed(ws):
        return
    begin_step(ws, listing.share)
    find_row_neighbors(ws, &points, &rows, listing.row_numbers, listing.out, NULL)


cdef inline Py_ssize_t row_number(const Listing* listing, Py_ssize_t row) noexcept nogil:
    return listing.row_numbers[row] if listing.row_numbers != NULL else row


cdef inline void share_point_lists(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Give each row the list of its point, in which a point's origin stands for it."""
    job = <ShareJob*>context
    listing = job.listing
    lists = job.lists
    origin = job.points.origin
    cdef Py_ssize_t k = listing.out.k
    cdef Py_ssize_t row, place, entry, coming
    for row in range(first, stop):
        coming = job.rows.point[min(row + PREFETCH_AHEAD, stop - 1)] * lists.k
        prefetch_bytes(lists.index + coming, lists.k * sizeof(int32_t))
        prefetch_bytes(lists.length + coming, lists.k * sizeof(double))
        neighbors = listing.out.index + row_number(listing, row) * k
        distances = listing.out.length + row_number(listing, row) * k
        for place in range(k):
            entry = job.rows.point[row] * lists.k + place
            if place < lists.k and lists.index[entry] >= 0:
                neighbors[place] = <int32_t>row_number(listing, origin[lists.index[entry]])
                distances[place] = lists.length[entry]
            else:
                neighbors[place] = -1
                distances[place] = INFINITY


cdef inline void list_nearest_by_path(Workspace* ws, const Listing* listing) noexcept nogil:
    """List each row's nearest other points, by paths in the graph of `options.graph_neighbors`."""
    cdef Points points
    cdef Rows rows
    enter_unweighted_rows(ws, &points, &rows, &listing.data)
    if failed(ws):
        return
    begin_step(ws, listing.share * GEODESIC_SEARCH_SHARE)
    near = list_point_neighbors(ws, &points, NULL, listing.data.options.graph_neighbors)

    begin_step(ws, listing.share * (1 - GEODESIC_SEARCH_SHARE))
    start_threads(ws, GEODESIC_NANOSECONDS_PER_NEIGHBOR * points.count * listing.out.k)
    directed = graph_of_lists(ws, &near, points.count)
    undirected = make_undirected(ws, &directed, NULL)
    by_path = alloc_neighbor_lists(ws, points.count, listing.out.k)
    if by_path.k > 0:
        find_nearest_by_path(ws, &undirected, &by_path)
    cdef ShareJob job = ShareJob(listing=listing, points=&points, rows=&rows, lists=by_path)
    begin_step(ws, 0)
    parallel_ranges(ws, share_point_lists, &job, rows.count, NODES_PER_TASK)


cdef inline int32_t* sort_rows_by_group(
    Workspace* ws, const int32_t* groups, Py_ssize_t n
) noexcept nogil:
    """Return the numbers of the rows, group by group."""
    cdef Py_ssize_t row
    order = alloc_range(ws, n)
    values = alloc_doubles(ws, n)
    if failed(ws):
        return NULL
    for row in range(n):
        values[row] = groups[row]
    sort_by(ws, order, n, values)
    return order


cdef inline void list_neighbors_in_group(
    Workspace* ws, Lister lister, const RowInput* data, const int32_t* members,
    Py_ssize_t n_members, double* x, const NeighborLists* out,
) noexcept nogil:
    """List the neighbours that some rows have among themselves. `x` is room for a copy of them."""
    cdef Py_ssize_t d = data.d
    cdef Py_ssize_t i
    cdef Listing listing
    cdef RowInput group = data[0]
    for i in range(n_members):
        copy_source_row(&data.x, members[i], x + i * d)
    group.x = packed_source(x, d)
    group.n = n_members
    listing = Listing(data=group, row_numbers=members, out=out, share=<double>n_members / data.n)
    mark = mark_scratch(ws)
    lister(ws, &listing)
    release_scratch(ws, mark)


cdef inline void list_neighbors_by_group(
    Workspace* ws, Lister lister, const RowInput* data, const NeighborLists* out
) noexcept nogil:
    """List each row's neighbours among the rows that `options.groups` puts in the same group."""
    cdef Py_ssize_t n = data.n
    cdef Py_ssize_t first = 0
    cdef Py_ssize_t stop
    groups = data.options.groups
    if data.options.metric == MC_PRECOMPUTED:
        fail(ws, MC_BAD_OPTION, "groups cannot be used with the precomputed metric", 0, 0)
        return
    # X is checked whole, so that a message gives the caller's row and not one within a group.
    check_source(ws, &data.x, n)
    check_sphere_rows(ws, data.options.metric, &data.x, n)
    check_indices(ws, "groups", groups, n, 0, n)
    order = sort_rows_by_group(ws, groups, n)
    group_x = alloc_doubles(ws, n * data.d)
    if failed(ws):
        return

    while first < n:
        stop = first + 1
        while stop < n and groups[order[stop]] == groups[order[first]]:
            stop += 1
        list_neighbors_in_group(ws, lister, data, order + first, stop - first, group_x, out)
        if interrupted(ws, 1):
            return
        first = stop


cdef inline void list_neighbors(
    Workspace* ws, Lister lister, const RowInput* data, const NeighborLists* out
) noexcept nogil:
    """List each row's neighbours, within its own group if there are groups."""
    cdef Listing listing = Listing(data=data[0], row_numbers=NULL, out=out, share=1)
    begin_stage(ws, "neighbors")
    if data.options.groups != NULL:
        list_neighbors_by_group(ws, lister, data, out)
    else:
        lister(ws, &listing)


cdef inline void neighbor_graph(
    Workspace* ws, const RowInput* data, int64_t* offsets, const NeighborLists* out
) noexcept nogil:
    """Link each row to its nearest rows, and each point to its nearest points."""
    cdef Points points
    cdef Rows rows
    if data.options.groups != NULL:
        fail(ws, MC_BAD_OPTION, "a neighbour graph takes no groups", 0, 0)
        return
    begin_stage(ws, "neighbors")
    enter_unweighted_rows(ws, &points, &rows, data)
    if failed(ws):
        return
    begin_step(ws, 1)
    find_neighbor_graph(ws, &points, &rows, offsets, out)
