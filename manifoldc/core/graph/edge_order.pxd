# cython: cdivision=True, cpow=True, infer_types=True
"""Putting each node's edges in order of length, in a graph that is our own copy."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from manifoldc.core.graph.adjacency cimport (
    NODES_PER_TASK, degree_of, largest_degree, merge_parallel_edges,
)
from manifoldc.core.header cimport mc_graph
from manifoldc.core.runtime.memory cimport alloc, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport parallel_ranges, worker_count
from manifoldc.core.runtime.sort cimport SortItem, sort_key, sort_run
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef struct EdgeSortJob:
    const mc_graph* graph
    const int32_t* rank  # of each node, or NULL
    Py_ssize_t max_degree
    SortItem* item_memory  # 2 x max_degree for each thread: the items, and the sort's scratch


cdef inline bint rises_strictly(const double* lengths, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t n_rises = 0
    cdef Py_ssize_t i
    for i in range(1, count):
        n_rises += lengths[i - 1] < lengths[i]
    return n_rises >= count - 1


cdef inline double length_of_sort_key(uint64_t key) noexcept nogil:
    """Undo `sort_key`, which only sets the sign bit of a value that is not negative."""
    cdef double length = 0
    memcpy(&length, &key, sizeof(double))
    return -length


cdef inline void order_ties_by_rank(
    int32_t* targets, const double* lengths, Py_ssize_t degree, const int32_t* rank, SortItem* items
) noexcept nogil:
    """Sort each stretch of a node's edges that have the same length."""
    cdef Py_ssize_t first = 0
    cdef Py_ssize_t stop, i
    for stop in range(1, degree + 1):
        if stop < degree and lengths[stop] == lengths[first]:
            continue
        for i in range(first, stop):
            items[i] = SortItem(key=rank[targets[i]], index=targets[i])
        sort_run(items + first, items + degree, stop - first)
        for i in range(first, stop):
            targets[i] = items[i].index
        first = stop


cdef inline void sort_edges_of_nodes(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <EdgeSortJob*>context
    graph = job.graph
    items = job.item_memory + worker * 2 * job.max_degree
    cdef Py_ssize_t node, degree, i
    for node in range(first, stop):
        degree = degree_of(graph, node)
        targets = <int32_t*>graph.targets + graph.offsets[node]
        lengths = <double*>graph.lengths + graph.offsets[node]
        if rises_strictly(lengths, degree):
            continue
        for i in range(degree):
            items[i] = SortItem(key=sort_key(lengths[i]), index=targets[i])
        sort_run(items, items + degree, degree)
        for i in range(degree):
            targets[i] = items[i].index
            lengths[i] = length_of_sort_key(items[i].key)
        if job.rank != NULL:
            order_ties_by_rank(targets, lengths, degree, job.rank, items)


cdef inline void sort_each_nodes_edges(
    Workspace* ws, mc_graph* graph, const int32_t* rank
) noexcept nogil:
    """Put the shortest first. Ties go by their targets' ranks, or stay as they are with NULL."""
    cdef EdgeSortJob job
    if failed(ws):
        return
    mark = mark_scratch(ws)
    job.graph = graph
    job.rank = rank
    job.max_degree = largest_degree(graph)
    job.item_memory = <SortItem*>alloc(ws, worker_count(ws) * 2 * job.max_degree, sizeof(SortItem))
    parallel_ranges(ws, sort_edges_of_nodes, &job, graph.n_nodes, NODES_PER_TASK)
    release_scratch(ws, mark)


cdef inline void keep_shortest_edges(
    Workspace* ws, mc_graph* graph, Py_ssize_t most
) noexcept nogil:
    """Leave each node only the edges to its `most` nearest targets."""
    cdef int64_t n_kept = 0
    cdef int64_t first = 0
    cdef int64_t edge
    cdef Py_ssize_t node
    if failed(ws) or largest_degree(graph) <= most:
        return
    offsets = <int64_t*>graph.offsets
    targets = <int32_t*>graph.targets
    lengths = <double*>graph.lengths
    merge_parallel_edges(ws, graph.n_nodes, offsets, targets, lengths)
    sort_each_nodes_edges(ws, graph, NULL)
    if failed(ws):
        return
    for node in range(<Py_ssize_t>graph.n_nodes):
        for edge in range(first, min(first + most, offsets[node + 1])):
            targets[n_kept] = targets[edge]
            lengths[n_kept] = lengths[edge]
            n_kept += 1
        first = offsets[node + 1]
        offsets[node + 1] = n_kept
