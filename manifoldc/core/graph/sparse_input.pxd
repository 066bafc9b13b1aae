# cython: cdivision=True, cpow=True, infer_types=True
"""A caller's sparse graph of distances, in the place of coordinates and their searches.

`enter_graph` stands in for `enter_rows`, `sparse_neighbors` for `find_neighbors`, and
`link_sparse_groups` for `link_groups`.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from manifoldc.core.graph.adjacency cimport check_graph, make_undirected
from manifoldc.core.graph.edges cimport Edges, add_edge, alloc_edges, sort_edges
from manifoldc.core.header cimport MC_PRECOMPUTED, mc_graph
from manifoldc.core.runtime.checks cimport check_weights
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_indices, alloc_range, alloc_zeros, mark_scratch, release_scratch,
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


cdef extern from *:
    """
    #define SPARSE_ISOLATED_LENGTH 4.0
    #define SPARSE_DISCONNECTED_LENGTH 100.0
    """
    # Both stand in for lengths that the graph does not give, as multiples of its longest edge.
    # A point with no edges has its neighbours this far off, farther than any other point's.
    const double SPARSE_ISOLATED_LENGTH
    # Parts with no path between them are linked at this length, far above every real link.
    const double SPARSE_DISCONNECTED_LENGTH


cdef struct SparseInput:
    mc_graph graph  # between points, undirected and rescaled; has no nodes if the input is dense
    Py_ssize_t usual_degree  # how many other rows the median row of the caller's graph lists
    double longest_edge  # rescaled; 1 if no edge is longer than zero


cdef inline Py_ssize_t median_degree(Workspace* ws, const mc_graph* graph) noexcept nogil:
    """Return the median number of finite edges from a row to other rows, but at least 1."""
    cdef Py_ssize_t n = graph.n_nodes
    cdef Py_ssize_t row
    cdef int64_t edge
    degree = <double*>alloc_zeros(ws, n, sizeof(double))
    order = alloc_range(ws, n)
    if failed(ws):
        return 1
    for row in range(n):
        for edge in range(graph.offsets[row], graph.offsets[row + 1]):
            if graph.targets[edge] != row and graph.lengths[edge] < INFINITY:
                degree[row] += 1
    sort_by(ws, order, n, degree)
    if failed(ws):
        return 1
    return max(<Py_ssize_t>degree[order[n // 2]], 1)


cdef inline double weight_of_row(const double* weights, Py_ssize_t row) noexcept nogil:
    return weights[row] if weights != NULL else 1.0


cdef inline int32_t* find_identical_rows(
    Workspace* ws, const mc_graph* graph, const double* weights
) noexcept nogil:
    """Return disjoint sets that join the weighted rows at distance zero from each other."""
    cdef Py_ssize_t n = graph.n_nodes
    cdef Py_ssize_t row, other
    cdef int64_t edge
    sets = new_disjoint_sets(ws, n)
    if failed(ws):
        return NULL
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
    cdef double weight
    points.weight = <double*>alloc_zeros(ws, n, sizeof(double))
    points.origin = alloc_indices(ws, n)
    # With no coordinates to rank them by, the points are ranked as they come.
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
        weight = weight_of_row(weights, row)
        if weight == 0:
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
        points.weight[rows.point[row]] += weight
        rows.order[rows.n_weighted] = <int32_t>row
        rows.n_weighted += 1


cdef inline double rescale_graph(mc_graph* graph, Space* space) noexcept nogil:
    """Turn a graph's distances into lengths in place, and describe them in the zeroed `space`.

    The graph must be our own copy. Return the longest length, or 1 if none is above zero.
    """
    cdef int64_t n_edges = graph.offsets[graph.n_nodes]
    cdef int64_t edge
    cdef double longest = 0
    lengths = <double*>graph.lengths
    for edge in range(n_edges):
        longest = max(longest, lengths[edge])
    space.metric = MC_PRECOMPUTED
    space.dims = 1
    space.exponent = exponent_for(longest)
    space.matrix_size = graph.n_nodes
    scale = power_of_two(space.exponent)
    for edge in range(n_edges):
        lengths[edge] = times_power(lengths[edge], scale)
    return times_power(longest, scale) if longest > 0 else 1.0


cdef inline mc_graph graph_between_points(
    Workspace* ws, const mc_graph* graph, const Rows* rows, Py_ssize_t n_points
) noexcept nogil:
    """Contract an undirected graph between rows, leaving out the rows whose point is -1."""
    cdef Py_ssize_t row
    cdef int64_t edge
    cdef int32_t a, b
    edges = alloc_edges(ws, graph.offsets[rows.count] // 2)
    offsets = <int64_t*>alloc_zeros(ws, n_points + 1, sizeof(int64_t))
    cdef mc_graph edgeless = mc_graph(n_nodes=n_points, offsets=offsets, targets=NULL, lengths=NULL)
    if failed(ws):
        return edgeless
    for row in range(rows.count):
        a = rows.point[row]
        for edge in range(graph.offsets[row], graph.offsets[row + 1]):
            b = rows.point[graph.targets[edge]]
            if 0 <= a < b:
                add_edge(&edges, a, b, graph.lengths[edge])
    return make_undirected(ws, &edgeless, &edges)


cdef inline void locate_weightless_rows(
    Rows* rows, const mc_graph* graph, const double* weights
) noexcept nogil:
    """Give each row of weight zero the nearest point that it has an edge to, or else point 0."""
    cdef Py_ssize_t i, row, other
    cdef int64_t edge
    for i in range(rows.n_weighted, rows.count):
        row = rows.order[i]
        rows.point[row] = 0
        rows.key[row] = INFINITY
        for edge in range(graph.offsets[row], graph.offsets[row + 1]):
            other = graph.targets[edge]
            if weights[other] > 0 and graph.lengths[edge] < rows.key[row]:
                rows.point[row] = rows.point[other]
                rows.key[row] = graph.lengths[edge]


cdef inline SparseInput enter_graph(
    Workspace* ws, Points* points, Rows* rows, const mc_graph* given, const double* weights
) noexcept nogil:
    """Check a graph with at least one node, and make its points. They have no coordinates."""
    cdef Py_ssize_t n = given.n_nodes
    cdef SparseInput sparse = SparseInput(graph=given[0], usual_degree=1, longest_edge=0)
    memset(points, 0, sizeof(Points))
    check_graph(ws, given, n)
    check_weights(ws, weights, n)
    if failed(ws):
        return sparse

    sparse.usual_degree = median_degree(ws, given)
    row_graph = make_undirected(ws, given, NULL)
    make_points_of_nodes(ws, points, rows, &row_graph, weights)
    if failed(ws):
        return sparse

    sparse.longest_edge = rescale_graph(&row_graph, &points.space)
    if points.count == n:
        sparse.graph = row_graph
    else:
        sparse.graph = graph_between_points(ws, &row_graph, rows, points.count)
        locate_weightless_rows(rows, &row_graph, weights)
    return sparse


cdef struct SparseNeighborJob:
    const SparseInput* given
    Py_ssize_t k
    NeighborReceiver receive
    void* context  # for `receive`
    Py_ssize_t max_degree
    SortItem* sort_memory  # 2 x max_degree for each thread: the items, and the sort's scratch
    double* list_memory  # 2 x k x LANES for each thread: a leaf's lengths, and its points


cdef inline void list_shortest_edges(
    const SparseNeighborJob* job, Py_ssize_t point, SortItem* items, const LeafLists* lists,
    Py_ssize_t lane,
) noexcept nogil:
    """Fill one lane of a leaf's lists with a point's k shortest edges.

    A point with too few edges fills its list with itself, as far off as its last neighbour.
    """
    graph = &job.given.graph
    cdef int64_t first_edge = graph.offsets[point]
    cdef Py_ssize_t degree = graph.offsets[point + 1] - first_edge
    cdef double length = SPARSE_ISOLATED_LENGTH * job.given.longest_edge
    cdef Py_ssize_t i, place, neighbor
    cdef int64_t edge
    for i in range(degree):
        items[i] = SortItem(key=sort_key(graph.lengths[first_edge + i]), index=<int32_t>i)
    sort_run(items, items + degree, degree)
    for place in range(job.k):
        if place < degree:
            edge = first_edge + items[place].index
            neighbor = graph.targets[edge]
            length = graph.lengths[edge]
        else:
            neighbor = point
        lists.point[place * LANES + lane] = neighbor
        lists.length[place * LANES + lane] = length


cdef inline void list_sparse_leaf(void* context, Py_ssize_t leaf, int worker) noexcept nogil:
    """Hand the receiver the lists of LANES points. Spare lanes repeat the last point."""
    job = <SparseNeighborJob*>context
    cdef Py_ssize_t last_point = job.given.graph.n_nodes - 1
    cdef Py_ssize_t lane
    cdef LeafLists lists
    items = job.sort_memory + worker * 2 * job.max_degree
    lists.first = leaf * LANES
    lists.length = job.list_memory + worker * 2 * job.k * LANES
    lists.point = lists.length + job.k * LANES
    for lane in range(LANES):
        list_shortest_edges(job, min(lists.first + lane, last_point), items, &lists, lane)
    job.receive(job.context, &lists)


cdef inline void sparse_neighbors(
    Workspace* ws, const SparseInput* given, Py_ssize_t k, NeighborReceiver receive, void* context
) noexcept nogil:
    """Hand `receive` each point's k nearest in the graph, a leaf at a time."""
    cdef Py_ssize_t n = given.graph.n_nodes
    cdef Py_ssize_t n_workers = worker_count(ws)
    cdef Py_ssize_t max_degree = 0
    cdef Py_ssize_t point
    cdef SparseNeighborJob job
    for point in range(n):
        max_degree = max(max_degree, given.graph.offsets[point + 1] - given.graph.offsets[point])
    mark = mark_scratch(ws)
    job.given = given
    job.k = k
    job.receive = receive
    job.context = context
    job.max_degree = max_degree
    job.sort_memory = <SortItem*>alloc(ws, n_workers * 2 * max_degree, sizeof(SortItem))
    job.list_memory = alloc_doubles(ws, n_workers * 2 * k * LANES)
    if failed(ws):
        return
    parallel_tasks(ws, list_sparse_leaf, &job, ceil_div(n, LANES))
    release_scratch(ws, mark)


cdef inline Edges edges_between_sets(
    Workspace* ws, const mc_graph* graph, int32_t* sets
) noexcept nogil:
    """Return the edges of an undirected graph that join different sets, each of them once."""
    cdef Py_ssize_t n = graph.n_nodes
    cdef Py_ssize_t point
    cdef int64_t edge
    edges = alloc_edges(ws, graph.offsets[n] // 2)
    if failed(ws):
        return edges
    for point in range(n):
        for edge in range(graph.offsets[point], graph.offsets[point + 1]):
            if find_set(sets, point) < find_set(sets, graph.targets[edge]):
                add_edge(&edges, point, graph.targets[edge], graph.lengths[edge])
    return edges


cdef inline void link_sparse_groups(
    Workspace* ws, const SparseInput* given, int32_t* sets, Edges* bridges
) noexcept nogil:
    """Join all the disjoint sets into one, and add the edges that do so, shortest first."""
    cdef Py_ssize_t n = given.graph.n_nodes
    cdef Py_ssize_t previous = 0
    cdef Py_ssize_t i, point
    candidates = edges_between_sets(ws, &given.graph, sets)
    sort_edges(ws, &candidates, 0)
    if failed(ws):
        return

    # Kruskal's algorithm joins all that the graph connects.
    for i in range(candidates.count):
        edge = &candidates.items[i]
        if unite(sets, edge.a, edge.b):
            add_edge(bridges, edge.a, edge.b, edge.length)

    # The parts that remain are joined in a chain, by their first points.
    for point in range(n):
        if unite(sets, previous, point):
            add_edge(bridges, previous, point, SPARSE_DISCONNECTED_LENGTH * given.longest_edge)
            previous = point
