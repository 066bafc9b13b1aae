# cython: cdivision=True, cpow=True, infer_types=True
"""Graphs as compressed sparse rows: checking a caller's, and making one undirected."""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from manifoldc.core.graph.edges cimport Edges
from manifoldc.core.header cimport MC_BAD_VALUE, MC_MAX_CELLS, MC_NOT_FINITE, MC_TOO_LARGE, mc_graph
from manifoldc.core.runtime.checks cimport check_indices, check_pointer, check_size
from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, alloc_indices, alloc_zeros
from manifoldc.core.runtime.platform cimport prefetch
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.neighbors cimport NeighborLists


cdef inline void check_graph(
    Workspace* ws, const mc_graph* graph, Py_ssize_t n_targets
) noexcept nogil:
    cdef Py_ssize_t n = graph.n_nodes
    check_size(ws, "the graph", graph.n_nodes, 1)
    check_pointer(ws, "the graph's offsets", graph.offsets)
    for node in range(0 if failed(ws) else n):
        if graph.offsets[node + 1] < graph.offsets[node] or graph.offsets[0] != 0:
            fail(
                ws, MC_BAD_VALUE, "the graph's offsets must rise from 0, but do not at row %.0f",
                node, 0,
            )
    if failed(ws) or graph.offsets[n] == 0:
        return
    if graph.offsets[n] > MC_MAX_CELLS:
        fail(ws, MC_TOO_LARGE, "the graph has %.0f edges; the limit is 1e12", graph.offsets[n], 0)
    check_pointer(ws, "the graph's targets", graph.targets)
    check_pointer(ws, "the graph's lengths", graph.lengths)
    check_indices(ws, "the graph's targets", graph.targets, graph.offsets[n], 0, n_targets)
    for node in range(0 if failed(ws) else n):
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            if isnan(graph.lengths[edge]):
                fail(ws, MC_NOT_FINITE, "the graph has a NaN weight at row %.0f, column %.0f",
                     node, graph.targets[edge])
            elif graph.lengths[edge] < 0:
                fail(ws, MC_BAD_VALUE, "the graph has a negative weight at row %.0f, column %.0f",
                     node, graph.targets[edge])


cdef inline mc_graph graph_of_lists(
    Workspace* ws, const NeighborLists* lists, Py_ssize_t n
) noexcept nogil:
    offsets = <int64_t*>alloc(ws, n + 1, sizeof(int64_t))
    for node in range(0 if failed(ws) else n + 1):
        offsets[node] = node * lists.k
    return mc_graph(n, offsets, lists.index, lists.length)


cdef inline void fetch_edges(const mc_graph* graph, Py_ssize_t node) noexcept nogil:
    first = graph.offsets[node]
    prefetch(graph.targets + first)
    prefetch(graph.lengths + first)
    prefetch(graph.lengths + graph.offsets[node + 1])


cdef struct Builder:
    int64_t* next  # for each node, where its next edge goes
    int32_t* targets  # NULL while edges are only counted
    double* lengths


cdef inline void add_both_ways(
    Builder* builder, int32_t a, int32_t b, double length
) noexcept nogil:
    if length == INFINITY or a == b:
        return
    if builder.targets != NULL:
        builder.targets[builder.next[a]], builder.lengths[builder.next[a]] = b, length
        builder.targets[builder.next[b]], builder.lengths[builder.next[b]] = a, length
    builder.next[a] += 1
    builder.next[b] += 1


cdef inline void fetch_place(const Builder* builder, int32_t node) noexcept nogil:
    if builder.targets != NULL and node >= 0:
        prefetch(builder.targets + builder.next[node])
        prefetch(builder.lengths + builder.next[node])


cdef inline void add_all(
    Workspace* ws, Builder* builder, const mc_graph* graph, const Edges* extra
) noexcept nogil:
    last = 0 if failed(ws) else graph.offsets[graph.n_nodes] - 1
    for node in range(0 if failed(ws) else <Py_ssize_t>graph.n_nodes):
        if node % 65536 == 0 and interrupted(ws, 0):
            return
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            fetch_place(builder, graph.targets[min(edge + 24, last)])
            add_both_ways(builder, <int32_t>node, graph.targets[edge], graph.lengths[edge])
    for i in range(extra.count if extra != NULL and not failed(ws) else 0):
        add_both_ways(builder, extra.items[i].a, extra.items[i].b, extra.items[i].length)


cdef inline mc_graph make_undirected(
    Workspace* ws, const mc_graph* graph, const Edges* extra
) noexcept nogil:
    """Return a graph with each edge, and each extra one, both ways; of twins, the shorter."""
    cdef Py_ssize_t n = graph.n_nodes
    cdef int64_t total = 0, start = 0
    cdef bint is_new
    offsets = <int64_t*>alloc_zeros(ws, n + 1, sizeof(int64_t))
    kept_at = <int64_t*>alloc_zeros(ws, n, sizeof(int64_t))  # one past the last edge to each node
    if failed(ws):
        return graph[0]
    cdef Builder builder = Builder(offsets + 1, NULL, NULL)
    add_all(ws, &builder, graph, extra)
    for node in range(n):
        builder.next[node], total = total, total + builder.next[node]
    targets, lengths = alloc_indices(ws, total + 1), alloc_doubles(ws, total + 1)
    builder.targets, builder.lengths = targets, lengths
    add_all(ws, &builder, graph, extra)
    total = 0
    for node in range(0 if failed(ws) else n):
        for edge in range(start, offsets[node + 1]):  # without a branch: half are twins
            target, length = targets[edge], lengths[edge]
            is_new = kept_at[target] <= offsets[node]
            at = total if is_new else kept_at[target] - 1
            lengths[total] = length
            targets[at], lengths[at], kept_at[target] = target, min(lengths[at], length), at + 1
            total += is_new
        start, offsets[node + 1] = offsets[node + 1], total
    return mc_graph(n, offsets, targets, lengths)


cdef inline mc_graph renumber_nodes(
    Workspace* ws, const mc_graph* graph, int32_t* inner, int32_t* outer
) noexcept nogil:
    """Number the nodes breadth first, so that those close in the graph are close in memory.

    `inner` gets each node's new number, and `outer` the reverse.
    """
    cdef Py_ssize_t n = graph.n_nodes, numbered = 0, seed = 0, total = 0
    offsets = <int64_t*>alloc(ws, n + 1, sizeof(int64_t))
    n_edges = 0 if failed(ws) else graph.offsets[n]
    targets, lengths = alloc_indices(ws, n_edges), alloc_doubles(ws, n_edges)
    if failed(ws):
        return graph[0]
    memset(inner, -1, n * sizeof(int32_t))
    for node in range(n):
        if node % 65536 == 0 and interrupted(ws, 0):
            break
        if node == numbered:  # the last part is finished
            while inner[seed] >= 0:
                seed += 1
            inner[seed], outer[node], numbered = <int32_t>node, <int32_t>seed, numbered + 1
        prefetch(graph.offsets + outer[min(node + 16, numbered - 1)])
        fetch_edges(graph, outer[min(node + 8, numbered - 1)])
        offsets[node] = total
        for edge in range(graph.offsets[outer[node]], graph.offsets[outer[node] + 1]):
            target = graph.targets[edge]
            if inner[target] < 0:
                inner[target], outer[numbered], numbered = <int32_t>numbered, target, numbered + 1
            targets[total], lengths[total], total = inner[target], graph.lengths[edge], total + 1
    offsets[n] = total
    return mc_graph(n, offsets, targets, lengths)
