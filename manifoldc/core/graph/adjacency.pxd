# cython: cdivision=True, cpow=True, infer_types=True
"""Graphs as compressed sparse rows: checking them, building them and making them undirected.

A node's edges are those from offsets[node] up to offsets[node + 1]. An edge of infinite length
counts as no edge.
"""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t, int64_t

from manifoldc.core.graph.edges cimport Edges
from manifoldc.core.header cimport MC_BAD_VALUE, MC_MAX_CELLS, MC_NOT_FINITE, MC_TOO_LARGE, mc_graph
from manifoldc.core.runtime.checks cimport check_indices, check_pointer, check_size
from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, alloc_indices, alloc_zeros
from manifoldc.core.runtime.platform cimport PREFETCH_AHEAD, prefetch
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.neighbors cimport NeighborLists

cdef enum:
    # A long pass over a graph looks for a cancel once in this many nodes, which is too seldom
    # for reading the clock to cost anything.
    NODES_PER_CANCEL_CHECK = 65536
    # A task takes this many nodes, which is some microseconds of work and a multiple of LANES.
    NODES_PER_TASK = 1024


cdef inline Py_ssize_t degree_of(const mc_graph* graph, Py_ssize_t node) noexcept nogil:
    return graph.offsets[node + 1] - graph.offsets[node]


cdef inline Py_ssize_t largest_degree(const mc_graph* graph) noexcept nogil:
    cdef Py_ssize_t largest = 0
    cdef Py_ssize_t node
    for node in range(<Py_ssize_t>graph.n_nodes):
        largest = max(largest, degree_of(graph, node))
    return largest


cdef inline const int64_t* count_edge_ends(Workspace* ws, const mc_graph* graph) noexcept nogil:
    """Return for each node how many edges leave it or arrive at it."""
    cdef Py_ssize_t n = graph.n_nodes
    cdef Py_ssize_t node
    cdef int64_t edge
    counts = <int64_t*>alloc(ws, n, sizeof(int64_t))
    if failed(ws):
        return NULL
    for node in range(n):
        counts[node] = degree_of(graph, node)
    for edge in range(graph.offsets[n]):
        counts[graph.targets[edge]] += 1
    return counts


cdef inline void check_offsets(Workspace* ws, const mc_graph* graph) noexcept nogil:
    cdef Py_ssize_t n = graph.n_nodes
    cdef Py_ssize_t node
    check_pointer(ws, "the graph's offsets", graph.offsets)
    if failed(ws):
        return
    for node in range(n):
        if graph.offsets[0] != 0 or graph.offsets[node + 1] < graph.offsets[node]:
            fail(
                ws, MC_BAD_VALUE, "the graph's offsets must rise from 0, but do not at row %.0f",
                node, 0,
            )
            return
    if graph.offsets[n] > MC_MAX_CELLS:
        fail(ws, MC_TOO_LARGE, "the graph has %.0f edges; the limit is 1e12", graph.offsets[n], 0)


cdef inline void check_lengths(Workspace* ws, const mc_graph* graph) noexcept nogil:
    cdef Py_ssize_t n = graph.n_nodes
    cdef Py_ssize_t node
    cdef int64_t edge
    cdef int64_t n_good = 0
    for edge in range(graph.offsets[n]):  # Without an early exit, the loop is vectorised.
        n_good += graph.lengths[edge] >= 0
    if n_good == graph.offsets[n]:
        return
    for node in range(n):
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            if isnan(graph.lengths[edge]):
                fail(
                    ws, MC_NOT_FINITE, "the graph has a NaN weight at row %.0f, column %.0f",
                    node, graph.targets[edge],
                )
                return
            if graph.lengths[edge] < 0:
                fail(
                    ws, MC_BAD_VALUE, "the graph has a negative weight at row %.0f, column %.0f",
                    node, graph.targets[edge],
                )
                return


cdef inline void check_graph(
    Workspace* ws, const mc_graph* graph, Py_ssize_t n_targets
) noexcept nogil:
    """Check a caller's graph, whose edges must lead to nodes below `n_targets`."""
    cdef int64_t n_edges
    check_size(ws, "the graph", graph.n_nodes, 1)
    check_offsets(ws, graph)
    if failed(ws):
        return
    n_edges = graph.offsets[graph.n_nodes]
    if n_edges == 0:  # The other two arrays may then be NULL.
        return
    check_pointer(ws, "the graph's targets", graph.targets)
    check_pointer(ws, "the graph's lengths", graph.lengths)
    check_indices(ws, "the graph's targets", graph.targets, n_edges, 0, n_targets)
    if failed(ws):
        return
    check_lengths(ws, graph)


cdef inline mc_graph graph_of_lists(
    Workspace* ws, const NeighborLists* lists, Py_ssize_t n
) noexcept nogil:
    """Return the directed graph of n rows' neighbour lists. It shares the lists' memory."""
    cdef Py_ssize_t node
    offsets = <int64_t*>alloc(ws, n + 1, sizeof(int64_t))
    if not failed(ws):
        for node in range(n + 1):
            offsets[node] = node * lists.k
    return mc_graph(n_nodes=n, offsets=offsets, targets=lists.index, lengths=lists.length)


cdef inline void prefetch_edges(const mc_graph* graph, Py_ssize_t node) noexcept nogil:
    cdef int64_t first = graph.offsets[node]
    prefetch(graph.targets + first)
    prefetch(graph.lengths + first)
    prefetch(graph.lengths + graph.offsets[node + 1])


# A graph is built in two passes over the same edges. The first has no `targets` or
# `lengths`, and only counts each node's edges in `next_edge`. The second stores them.
cdef struct GraphBuilder:
    int64_t* next_edge  # for each node, where its next edge goes
    int32_t* targets
    double* lengths


cdef inline bint leads_somewhere(Py_ssize_t a, Py_ssize_t b, double length) noexcept nogil:
    """Tell whether an edge from a to b is worth keeping: it is neither infinite nor a loop."""
    return length != INFINITY and a != b


cdef inline void add_one_way(
    GraphBuilder* builder, Py_ssize_t a, Py_ssize_t b, double length
) noexcept nogil:
    """Count or store an edge from a to b, unless it is infinite or a loop."""
    cdef int64_t place
    if not leads_somewhere(a, b, length):
        return
    place = builder.next_edge[a]
    if builder.targets != NULL:
        builder.targets[place] = <int32_t>b
        builder.lengths[place] = length
    builder.next_edge[a] = place + 1


cdef inline void prefetch_next_edge(const GraphBuilder* builder, int32_t node) noexcept nogil:
    """Prefetch where a node's next edge goes. The node is -1 for a missing neighbour."""
    if builder.targets != NULL and node >= 0:
        prefetch(builder.targets + builder.next_edge[node])
        prefetch(builder.lengths + builder.next_edge[node])


cdef inline void add_all_both_ways(
    Workspace* ws, GraphBuilder* builder, const mc_graph* graph, const Edges* extra
) noexcept nogil:
    """Make one of the builder's passes, over a graph and over `extra` unless that is NULL."""
    cdef Py_ssize_t n = graph.n_nodes
    cdef int64_t last_edge = graph.offsets[n] - 1
    cdef Py_ssize_t node, i
    cdef int64_t edge
    for node in range(n):
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            add_one_way(builder, node, graph.targets[edge], graph.lengths[edge])
    for node in range(n):
        if node % NODES_PER_CANCEL_CHECK == 0 and interrupted(ws, 0):
            return
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            prefetch_next_edge(builder, graph.targets[min(edge + PREFETCH_AHEAD, last_edge)])
            add_one_way(builder, graph.targets[edge], node, graph.lengths[edge])
    if extra != NULL:
        for i in range(extra.count):
            add_one_way(builder, extra.items[i].a, extra.items[i].b, extra.items[i].length)
            add_one_way(builder, extra.items[i].b, extra.items[i].a, extra.items[i].length)


cdef inline int64_t counts_to_starts(int64_t* counts, Py_ssize_t n) noexcept nogil:
    """Replace each count by the sum of those before it, and return the sum of all."""
    cdef int64_t total = 0
    cdef int64_t count
    cdef Py_ssize_t i
    for i in range(n):
        count = counts[i]
        counts[i] = total
        total += count
    return total


cdef inline GraphBuilder new_graph_builder(int64_t* offsets) noexcept nogil:
    """Return a builder for the first pass, given the new graph's offsets as zeros."""
    # Once a node's edges are stored, its `next_edge` is where the next node's edges start. So
    # the second pass leaves the offsets behind.
    return GraphBuilder(next_edge=offsets + 1, targets=NULL, lengths=NULL)


cdef inline void begin_storing(Workspace* ws, GraphBuilder* builder, Py_ssize_t n) noexcept nogil:
    """Make room for the edges that were counted."""
    cdef int64_t n_edges = counts_to_starts(builder.next_edge, n)
    builder.targets = alloc_indices(ws, n_edges + 1)
    builder.lengths = alloc_doubles(ws, n_edges + 1)


cdef inline void merge_parallel_edges(
    Workspace* ws, Py_ssize_t n, int64_t* offsets, int32_t* targets, double* lengths
) noexcept nogil:
    """Keep only the shortest of a node's edges to each target, and close the gaps in place."""
    cdef int64_t n_kept = 0
    cdef int64_t first = 0
    cdef int64_t stop, edge, place
    cdef Py_ssize_t node
    cdef int32_t target
    cdef double length
    cdef bint is_new
    # For each target, this is one past the place of the last edge that was kept to it.
    kept_stop = <int64_t*>alloc_zeros(ws, n, sizeof(int64_t))
    if failed(ws):
        return
    for node in range(n):
        stop = offsets[node + 1]
        for edge in range(first, stop):
            target = targets[edge]
            length = lengths[edge]
            # Up to half of a neighbour graph's edges are repeats, so a branch would often be
            # mispredicted. The length always goes into the next free place, and only a new
            # edge goes on to claim that place.
            is_new = kept_stop[target] <= offsets[node]
            place = n_kept if is_new else kept_stop[target] - 1
            lengths[n_kept] = length
            lengths[place] = min(lengths[place], length)
            targets[place] = target
            kept_stop[target] = place + 1
            n_kept += is_new
        first = stop
        offsets[node + 1] = n_kept


cdef inline mc_graph make_undirected(
    Workspace* ws, const mc_graph* graph, const Edges* extra
) noexcept nogil:
    """Return a new graph in which every edge of `graph` and of `extra` goes both ways.

    `extra` may be NULL. Loops and infinite edges are dropped, and of several edges between the
    same two nodes only the shortest is kept. A node's own edges come first, in their old order.
    """
    cdef Py_ssize_t n = graph.n_nodes
    offsets = <int64_t*>alloc_zeros(ws, n + 1, sizeof(int64_t))
    if failed(ws):
        return graph[0]

    builder = new_graph_builder(offsets)
    add_all_both_ways(ws, &builder, graph, extra)
    begin_storing(ws, &builder, n)
    if failed(ws):
        return graph[0]
    add_all_both_ways(ws, &builder, graph, extra)
    merge_parallel_edges(ws, n, offsets, builder.targets, builder.lengths)
    return mc_graph(n_nodes=n, offsets=offsets, targets=builder.targets, lengths=builder.lengths)


cdef inline mc_graph graph_of_edges(Workspace* ws, const Edges* edges, Py_ssize_t n) noexcept nogil:
    """Return the undirected graph of a list of edges between n nodes."""
    offsets = <int64_t*>alloc_zeros(ws, n + 1, sizeof(int64_t))
    cdef mc_graph edgeless = mc_graph(n_nodes=n, offsets=offsets, targets=NULL, lengths=NULL)
    return make_undirected(ws, &edgeless, edges)
