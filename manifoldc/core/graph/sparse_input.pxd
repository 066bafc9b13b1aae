# cython: cdivision=True, cpow=True, infer_types=True
"""A caller's sparse graph of distances, in the place of coordinates and their searches."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from manifoldc.core.graph.adjacency cimport check_graph, make_undirected
from manifoldc.core.graph.edges cimport Edges, add_edge, alloc_edges, sort_edges
from manifoldc.core.header cimport MC_PRECOMPUTED, mc_graph
from manifoldc.core.runtime.checks cimport check_weights
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_indices, alloc_zeros, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_tasks, worker_count
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
from manifoldc.core.runtime.sort cimport SortItem, sort_by, sort_key, sort_run
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.entrance cimport Rows
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport Space, exponent_for, power_of_two, times_power
from manifoldc.core.space.neighbors cimport LeafLists, NeighborReceiver
from manifoldc.core.space.points cimport Points


cdef struct SparseInput:
    mc_graph graph  # between points, undirected and rescaled; with no nodes if there is none
    Py_ssize_t usual_degree  # how many other rows the median row of the caller's graph lists
    double longest


cdef inline void fold_nodes(
    Workspace* ws, Points* points, Rows* rows, const mc_graph* graph, const double* weights
) noexcept nogil:
    """Make one point of weighted rows at distance zero. The other rows get -1 for now."""
    cdef Py_ssize_t n = rows.count, last = n
    sets = new_disjoint_sets(ws, n)
    if failed(ws):
        return
    for row in range(n):
        for edge in range(graph.offsets[row], graph.offsets[row + 1]):
            other = graph.targets[edge]
            lighter = min(weights[row], weights[other]) if weights != NULL else 1.0
            if graph.lengths[edge] == 0 and lighter > 0:
                unite(sets, row, other)
    for row in range(n):
        weight = weights[row] if weights != NULL else 1
        if weight == 0:
            last -= 1
            rows.order[last], rows.point[row] = <int32_t>row, -1
            continue
        if find_set(sets, row) == row:
            rows.point[row], points.origin[points.count] = <int32_t>points.count, <int32_t>row
            points.count += 1
        rows.point[row], rows.order[rows.n_weighted] = rows.point[find_set(sets, row)], <int32_t>row
        points.weight[rows.point[row]] += weight
        rows.n_weighted += 1


cdef inline void follow_nearest(
    Rows* rows, const mc_graph* graph, const double* weights
) noexcept nogil:
    """Give each weightless row the nearest point that it is joined to, or else the first."""
    for i in range(rows.n_weighted, rows.count):
        row = rows.order[i]
        rows.point[row], rows.key[row] = 0, INFINITY
        for edge in range(graph.offsets[row], graph.offsets[row + 1]):
            other, length = graph.targets[edge], graph.lengths[edge]
            if weights[other] > 0 and length < rows.key[row]:
                rows.point[row], rows.key[row] = rows.point[other], length


cdef inline Py_ssize_t usual_degree(Workspace* ws, const mc_graph* graph) noexcept nogil:
    cdef Py_ssize_t n = graph.n_nodes
    degree, order = <double*>alloc_zeros(ws, n, sizeof(double)), new_disjoint_sets(ws, n)
    for row in range(0 if failed(ws) else n):
        for edge in range(graph.offsets[row], graph.offsets[row + 1]):
            degree[row] += graph.targets[edge] != row and graph.lengths[edge] < INFINITY
    sort_by(ws, order, n, degree)
    return 1 if failed(ws) else max(<Py_ssize_t>degree[order[n // 2]], 1)


cdef inline SparseInput enter_graph(
    Workspace* ws, Points* points, Rows* rows, const mc_graph* given, const double* weights
) noexcept nogil:
    """Check a graph with at least one node, and make its points. They have no coordinates."""
    cdef Py_ssize_t n = given.n_nodes
    cdef SparseInput result = SparseInput(given[0], 1, 0)
    check_graph(ws, given, n)
    check_weights(ws, weights, n)
    memset(points, 0, sizeof(Points))
    if failed(ws):
        return result
    points.weight, points.origin = <double*>alloc_zeros(ws, n, sizeof(double)), alloc_indices(ws, n)
    points.rank = points.by_rank = new_disjoint_sets(ws, n)
    rows[0] = Rows(n, 0, alloc_indices(ws, n), alloc_indices(ws, n), alloc_doubles(ws, n))
    result.usual_degree = usual_degree(ws, given)
    graph = make_undirected(ws, given, NULL)
    fold_nodes(ws, points, rows, &graph, weights)
    if failed(ws):
        return result
    lengths = <double*>graph.lengths  # this copy is ours
    for edge in range(graph.offsets[n]):
        result.longest = max(result.longest, lengths[edge])
    points.space = Space(MC_PRECOMPUTED, 1, exponent_for(result.longest), NULL, NULL, NULL, n)
    scale = power_of_two(points.space.exponent)
    for edge in range(graph.offsets[n]):
        lengths[edge] = times_power(lengths[edge], scale)
    result.graph, result.longest = graph, times_power(result.longest, scale) if result.longest > 0 else 1
    if points.count < n:
        result.graph = between_points(ws, &graph, rows, points.count)
        follow_nearest(rows, &graph, weights)
    return result


cdef inline mc_graph between_points(
    Workspace* ws, const mc_graph* graph, const Rows* rows, Py_ssize_t n_points
) noexcept nogil:
    edges = alloc_edges(ws, graph.offsets[rows.count] // 2)
    cdef mc_graph empty = mc_graph(
        n_points, <int64_t*>alloc_zeros(ws, n_points + 1, sizeof(int64_t)), NULL, NULL
    )
    for row in range(0 if failed(ws) else rows.count):
        for edge in range(graph.offsets[row], graph.offsets[row + 1]):
            a, b = rows.point[row], rows.point[graph.targets[edge]]
            if 0 <= a < b:
                add_edge(&edges, a, b, graph.lengths[edge])
    return make_undirected(ws, &empty, &edges)


cdef struct SparseNeighborJob:
    const SparseInput* given
    Py_ssize_t k
    NeighborReceiver receive
    void* context
    Py_ssize_t most_edges
    SortItem* items
    double* lists


cdef inline void shortlist(void* context, Py_ssize_t leaf, int worker) noexcept nogil:
    """A point with too few edges fills up with itself, as far off as its last neighbour."""
    job = <SparseNeighborJob*>context
    graph, items = &job.given.graph, job.items + 2 * worker * job.most_edges
    memory = job.lists + 2 * worker * job.k * LANES
    cdef LeafLists lists = LeafLists(leaf * LANES, memory, memory + job.k * LANES)
    for lane in range(LANES):
        point = min(lists.first + lane, <Py_ssize_t>graph.n_nodes - 1)
        start, degree = graph.offsets[point], graph.offsets[point + 1] - graph.offsets[point]
        for i in range(degree):
            items[i] = SortItem(sort_key(graph.lengths[start + i]), <int32_t>i)
        sort_run(items, items + degree, degree)
        length = 4 * job.given.longest
        for j in range(job.k):
            other = point
            if j < degree:
                edge = start + items[j].index
                other, length = graph.targets[edge], graph.lengths[edge]
            lists.point[j * LANES + lane], lists.length[j * LANES + lane] = other, length
    job.receive(job.context, &lists)


cdef inline void sparse_neighbors(
    Workspace* ws, const SparseInput* given, Py_ssize_t k, NeighborReceiver receive, void* context
) noexcept nogil:
    """Stand in for `find_neighbors`."""
    cdef Py_ssize_t n = given.graph.n_nodes, most_edges = 0
    for point in range(n):
        most_edges = max(most_edges, given.graph.offsets[point + 1] - given.graph.offsets[point])
    since = mark_scratch(ws)
    cdef SparseNeighborJob job = SparseNeighborJob(
        given, k, receive, context, most_edges,
        <SortItem*>alloc(ws, 2 * worker_count(ws) * most_edges, sizeof(SortItem)),
        alloc_doubles(ws, 2 * worker_count(ws) * k * LANES),
    )
    parallel_tasks(ws, shortlist, &job, ceil_div(n, LANES))
    release_scratch(ws, since)


cdef inline void link_sparse_groups(
    Workspace* ws, const SparseInput* given, int32_t* sets, Edges* bridges
) noexcept nogil:
    """Join the disjoint sets by the graph's shortest edges, then in a row, from far away."""
    cdef Py_ssize_t n = given.graph.n_nodes, previous = 0
    graph = &given.graph
    edges = alloc_edges(ws, graph.offsets[n] // 2)
    for point in range(0 if failed(ws) else n):
        for edge in range(graph.offsets[point], graph.offsets[point + 1]):
            if find_set(sets, point) < find_set(sets, graph.targets[edge]):
                add_edge(&edges, point, graph.targets[edge], graph.lengths[edge])
    sort_edges(ws, &edges, 0)
    for i in range(0 if failed(ws) else edges.count):
        if unite(sets, edges.items[i].a, edges.items[i].b):
            add_edge(bridges, edges.items[i].a, edges.items[i].b, edges.items[i].length)
    for point in range(0 if failed(ws) else n):
        if unite(sets, previous, point):
            add_edge(bridges, previous, point, 100 * given.longest)
            previous = point
