# cython: cdivision=True, cpow=True, infer_types=True
"""Numbering the nodes of a caller's graph by what they are, and not by where they came.

Nodes are ranked by their signatures, and then numbered breadth first, so that those which are close
in the graph are close in memory. Only nodes whose surroundings are alike for several steps, as deep
inside a lattice, are left to the caller's order.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from manifoldc.core.graph.adjacency cimport NODES_PER_TASK
from manifoldc.core.graph.edge_order cimport sort_each_nodes_edges
from manifoldc.core.graph.renumbering cimport renumber_nodes
from manifoldc.core.header cimport mc_graph
from manifoldc.core.runtime.memory cimport alloc, alloc_indices, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.sort cimport SortItem, sort_items
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.signatures cimport hash_value

cdef enum:
    # Tied signatures look this many steps farther at most. Each step is a pass over the graph, and
    # rounded measurements seldom need more than three.
    MAX_SIGNATURE_STEPS = 8


cdef struct NodeSignatureJob:
    const mc_graph* graph
    const double* weight  # of each node
    uint64_t* signature


cdef inline void sign_nodes(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Give each node the signature of its weight and of the lengths of its own edges."""
    job = <NodeSignatureJob*>context
    graph = job.graph
    cdef Py_ssize_t node
    cdef int64_t edge
    cdef uint64_t total
    for node in range(first, stop):
        total = 0
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            total += hash_value(graph.lengths[edge], 0)
        job.signature[node] = hash_value(job.weight[node], total)


cdef inline void widen_signatures(
    const mc_graph* graph, uint64_t* signature, uint64_t* before
) noexcept nogil:
    """Add to each signature those at the other ends of the node's edges. `before` is scratch."""
    cdef Py_ssize_t n = graph.n_nodes
    cdef Py_ssize_t node
    cdef int64_t edge
    cdef int32_t target
    memcpy(before, signature, n * sizeof(uint64_t))
    for node in range(n):
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            target = graph.targets[edge]
            # The sign tells an edge that arrives from one that leaves.
            signature[node] += hash_value(graph.lengths[edge], before[target])
            signature[target] += hash_value(-graph.lengths[edge], before[node])


cdef inline Py_ssize_t sort_by_signature(
    Workspace* ws, const uint64_t* signature, Py_ssize_t n, SortItem* items
) noexcept nogil:
    """List the nodes in order in `items`, which has 2n places. Count the distinct signatures."""
    cdef Py_ssize_t n_distinct = 1
    cdef Py_ssize_t i
    for i in range(n):
        items[i] = SortItem(key=signature[i], index=<int32_t>i)
    sort_items(ws, items, items + n, n)
    for i in range(1, n):
        n_distinct += items[i].key != items[i - 1].key
    return n_distinct


cdef inline void rank_nodes(
    Workspace* ws, const mc_graph* graph, const double* weight, int32_t* rank, int32_t* by_rank
) noexcept nogil:
    """Fill in each node's place in order of signatures, and the node at each place."""
    cdef Py_ssize_t n = graph.n_nodes
    cdef Py_ssize_t n_distinct, n_before, i
    cdef int _step
    mark = mark_scratch(ws)
    signature = <uint64_t*>alloc(ws, 2 * n, sizeof(uint64_t))  # with a spare half
    items = <SortItem*>alloc(ws, 2 * n, sizeof(SortItem))
    cdef NodeSignatureJob job = NodeSignatureJob(graph=graph, weight=weight, signature=signature)
    parallel_ranges(ws, sign_nodes, &job, n, NODES_PER_TASK)
    if failed(ws):
        return

    n_before = 0
    n_distinct = sort_by_signature(ws, signature, n, items)
    for _step in range(MAX_SIGNATURE_STEPS):
        if n_distinct == n or n_distinct == n_before or interrupted(ws, 0):
            break
        widen_signatures(graph, signature, signature + n)
        n_before = n_distinct
        n_distinct = sort_by_signature(ws, signature, n, items)
    if failed(ws):
        return
    for i in range(n):
        by_rank[i] = items[i].index
        rank[items[i].index] = <int32_t>i
    release_scratch(ws, mark)


cdef inline mc_graph order_nodes(
    Workspace* ws, mc_graph* graph, const double* weight, int32_t* new_number, int32_t* old_number
) noexcept nogil:
    """Return a renumbered copy of a graph of our own, as `renumber_nodes` does.

    Each node's edges are then in order of length, and equal ones in order of signature.
    """
    rank = alloc_indices(ws, graph.n_nodes)
    by_rank = alloc_indices(ws, graph.n_nodes)
    rank_nodes(ws, graph, weight, rank, by_rank)
    sort_each_nodes_edges(ws, graph, rank)
    return renumber_nodes(ws, graph, by_rank, new_number, old_number)
