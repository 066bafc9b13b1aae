# cython: cdivision=True, cpow=True, infer_types=True
"""The rows of a caller's graph become weighted points, and its edges a graph between those."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from manifoldc.core.graph.adjacency cimport (
    NODES_PER_TASK, GraphBuilder, begin_storing, leads_somewhere, merge_parallel_edges,
    new_graph_builder,
)
from manifoldc.core.graph.node_order cimport order_nodes
from manifoldc.core.header cimport mc_graph
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_indices, alloc_range, alloc_zeros,
)
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.entrance cimport Rows
from manifoldc.core.space.metric cimport Space, power_of_two, times_power
from manifoldc.core.space.points cimport Points, padded_count


cdef struct PointEdgeJob:
    const mc_graph* graph  # between rows
    const int32_t* point  # of each row, or -1
    int64_t* place  # for each row, the number of edges that it gives its point; then where they go
    int32_t* targets  # These two are of the graph between points.
    double* lengths


cdef inline double weight_of_row(const double* weights, Py_ssize_t row) noexcept nogil:
    return weights[row] if weights != NULL else 1.0


cdef inline int32_t* find_identical_rows(
    Workspace* ws, const mc_graph* graph, const double* weights
) noexcept nogil:
    """Return disjoint sets that join the weighted rows at distance zero from each other."""
    cdef Py_ssize_t n = graph.n_nodes
    cdef Py_ssize_t row, other
    cdef int64_t edge
    cdef int64_t n_zeros = 0
    sets = new_disjoint_sets(ws, n)
    for edge in range(graph.offsets[n]):  # This loop is vectorised, and mostly spares the next.
        n_zeros += graph.lengths[edge] == 0
    if failed(ws) or n_zeros == 0:
        return sets
    for row in range(n):
        if weight_of_row(weights, row) == 0:
            continue
        for edge in range(graph.offsets[row], graph.offsets[row + 1]):
            other = graph.targets[edge]
            if graph.lengths[edge] == 0 and weight_of_row(weights, other) > 0:
                unite(sets, row, other)
    return sets


cdef inline void make_points_of_nodes(
    Workspace* ws, Points* points, Rows* rows, const mc_graph* graph, const double* weights
) noexcept nogil:
    """Fill `rows` and the zeroed `points`, with one point for each set of identical rows.

    A row of weight zero is part of no point, and is left with -1.
    """
    cdef Py_ssize_t n = graph.n_nodes
    cdef Py_ssize_t first_weightless = n
    cdef Py_ssize_t row, first_copy
    points.weight = <double*>alloc_zeros(ws, n, sizeof(double))
    points.origin = alloc_indices(ws, n)
    # `order_points` will number the points by rank.
    points.rank = alloc_range(ws, n)
    points.by_rank = points.rank
    rows.count = n
    rows.n_weighted = 0
    rows.order = alloc_indices(ws, n)
    rows.point = alloc_indices(ws, n)
    rows.key = alloc_doubles(ws, n)
    identical = find_identical_rows(ws, graph, weights)
    if failed(ws):
        return

    for row in range(n):
        if weight_of_row(weights, row) == 0:
            first_weightless -= 1
            rows.order[first_weightless] = <int32_t>row
            rows.point[row] = -1
            continue
        first_copy = find_set(identical, row)
        if first_copy == row:
            rows.point[row] = <int32_t>points.count
            points.origin[points.count] = <int32_t>row
            points.count += 1
        else:
            rows.point[row] = rows.point[first_copy]
        rows.order[rows.n_weighted] = <int32_t>row
        rows.n_weighted += 1


cdef inline void weigh_points(
    Workspace* ws, Points* points, Rows* rows, const double* weights
) noexcept nogil:
    """Sum each point's weight from its lightest row up, whatever the order of the rows was."""
    cdef Py_ssize_t i, row
    if weights != NULL and points.count < rows.n_weighted:
        sort_by(ws, rows.order, rows.n_weighted, weights)
    if failed(ws):
        return
    for i in range(rows.n_weighted):
        row = rows.order[i]
        points.weight[rows.point[row]] += weight_of_row(weights, row)


cdef inline bint joins_points(int32_t a, int32_t b, double length) noexcept nogil:
    """Tell whether to keep an edge between rows, given their points. A weightless row has -1."""
    return min(a, b) >= 0 and leads_somewhere(a, b, length)


cdef inline void count_point_edges(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <PointEdgeJob*>context
    graph = job.graph
    point = job.point
    cdef Py_ssize_t row
    cdef int64_t edge, count
    for row in range(first, stop):
        count = 0
        for edge in range(graph.offsets[row], graph.offsets[row + 1]):
            count += joins_points(point[row], point[graph.targets[edge]], graph.lengths[edge])
        job.place[row] = count


cdef inline void copy_point_edges(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <PointEdgeJob*>context
    graph = job.graph
    point = job.point
    cdef Py_ssize_t row
    cdef int64_t edge, place
    for row in range(first, stop):
        place = job.place[row]
        for edge in range(graph.offsets[row], graph.offsets[row + 1]):
            if joins_points(point[row], point[graph.targets[edge]], graph.lengths[edge]):
                job.targets[place] = point[graph.targets[edge]]
                job.lengths[place] = graph.lengths[edge]
                place += 1


cdef inline void place_point_edges(
    Workspace* ws, PointEdgeJob* job, GraphBuilder* builder, Py_ssize_t n_points
) noexcept nogil:
    """Make room for the edges that were counted, and give each row its stretch of its point's."""
    cdef Py_ssize_t n_rows = job.graph.n_nodes
    cdef Py_ssize_t row
    cdef int64_t count
    for row in range(n_rows):
        if job.point[row] >= 0:
            builder.next_edge[job.point[row]] += job.place[row]
    begin_storing(ws, builder, n_points)
    job.targets = builder.targets
    job.lengths = builder.lengths
    for row in range(n_rows):
        if job.point[row] >= 0:
            count = job.place[row]
            job.place[row] = builder.next_edge[job.point[row]]
            builder.next_edge[job.point[row]] += count


cdef inline mc_graph graph_between_points(
    Workspace* ws, const mc_graph* graph, const Rows* rows, Py_ssize_t n_points
) noexcept nogil:
    """Return a directed graph in which each point has the edges of all its rows."""
    cdef PointEdgeJob job
    job.graph = graph
    job.point = rows.point
    job.place = <int64_t*>alloc(ws, rows.count, sizeof(int64_t))
    offsets = <int64_t*>alloc_zeros(ws, n_points + 1, sizeof(int64_t))
    parallel_ranges(ws, count_point_edges, &job, rows.count, NODES_PER_TASK)
    if failed(ws):
        return graph[0]
    builder = new_graph_builder(offsets)
    place_point_edges(ws, &job, &builder, n_points)
    parallel_ranges(ws, copy_point_edges, &job, rows.count, NODES_PER_TASK)
    if n_points < rows.n_weighted:
        merge_parallel_edges(ws, n_points, offsets, job.targets, job.lengths)
    return mc_graph(n_nodes=n_points, offsets=offsets, targets=job.targets, lengths=job.lengths)


cdef inline mc_graph order_points(
    Workspace* ws, Points* points, Rows* rows, mc_graph* graph
) noexcept nogil:
    """Renumber the points as `order_nodes` does, and return their graph under the new numbers."""
    cdef Py_ssize_t n = points.count
    cdef Py_ssize_t point, row
    new_number = alloc_indices(ws, n)
    old_number = alloc_indices(ws, n)
    weight = <double*>alloc_zeros(ws, padded_count(n), sizeof(double))
    origin = alloc_indices(ws, n)
    ordered = order_nodes(ws, graph, points.weight, new_number, old_number)
    if failed(ws):
        return ordered
    for point in range(n):
        weight[point] = points.weight[old_number[point]]
        origin[point] = points.origin[old_number[point]]
    points.weight = weight
    points.origin = origin
    for row in range(rows.count):
        if rows.point[row] >= 0:
            rows.point[row] = new_number[rows.point[row]]
    return ordered


cdef inline void offer_point(
    Rows* rows, Py_ssize_t row, int32_t point, double length
) noexcept nogil:
    """Give a row of weight zero this point if it is the nearest so far. The lowest wins a tie."""
    if length < rows.key[row] or (length == rows.key[row] and point < rows.point[row]):
        rows.point[row] = point
        rows.key[row] = length


cdef inline void locate_weightless_rows(
    Rows* rows, const mc_graph* graph, const double* weights, const Space* space
) noexcept nogil:
    """Give each row of weight zero the nearest point that it shares an edge with, or else 0."""
    cdef Py_ssize_t i, row, other
    cdef int64_t edge
    cdef double length
    scale = power_of_two(space.exponent)
    for i in range(rows.n_weighted, rows.count):
        rows.point[rows.order[i]] = 0
        rows.key[rows.order[i]] = INFINITY
    for row in range(rows.count):
        for edge in range(graph.offsets[row], graph.offsets[row + 1]):
            other = graph.targets[edge]
            length = times_power(graph.lengths[edge], scale)
            if weights[row] == 0 and weights[other] > 0:
                offer_point(rows, row, rows.point[other], length)
            elif weights[row] > 0 and weights[other] == 0:
                offer_point(rows, other, rows.point[row], length)
