# cython: cdivision=True, cpow=True, infer_types=True
"""Numbering a graph breadth first, so that nodes that are close in it are close in memory."""

from libc.stdint cimport int32_t, int64_t

from manifoldc.core.graph.adjacency cimport (
    NODES_PER_CANCEL_CHECK, NODES_PER_TASK, degree_of, prefetch_edges,
)
from manifoldc.core.header cimport mc_graph
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_flags, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.platform cimport prefetch
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    # How many nodes ahead a pass prefetches. The offsets are asked for earlier, because they say
    # where the edges are.
    OFFSETS_AHEAD = 32
    EDGES_AHEAD = 16


cdef struct RenumberJob:
    const mc_graph* graph
    const int32_t* new_number
    const int32_t* old_number
    # These three are the copy's.
    int64_t* offsets
    int32_t* targets
    double* lengths


cdef inline void search_breadth_first(
    Workspace* ws, const mc_graph* graph, const int32_t* seeds, int32_t* queue, int64_t* offsets
) noexcept nogil:
    """List all n nodes in `queue`, which has one place more. Give their offsets in that order."""
    cdef Py_ssize_t n_queued = 0
    cdef Py_ssize_t seed = 0
    cdef Py_ssize_t place
    cdef int64_t edge
    cdef int32_t node, coming, target
    is_queued = alloc_flags(ws, graph.n_nodes)
    if failed(ws):
        return
    targets = graph.targets
    offsets[0] = 0
    for place in range(<Py_ssize_t>graph.n_nodes):
        if place % NODES_PER_CANCEL_CHECK == 0 and interrupted(ws, 0):
            return
        if place == n_queued:  # The queue is empty, so start again from a node not yet reached.
            while is_queued[seeds[seed]]:
                seed += 1
            queue[n_queued] = seeds[seed]
            is_queued[seeds[seed]] = True
            n_queued += 1
        prefetch(graph.offsets + queue[min(place + OFFSETS_AHEAD, n_queued - 1)])
        coming = queue[min(place + EDGES_AHEAD, n_queued - 1)]
        prefetch(targets + graph.offsets[coming])
        prefetch(targets + graph.offsets[coming + 1])
        node = queue[place]
        offsets[place + 1] = offsets[place] + degree_of(graph, node)
        # Whether a target is new cannot be predicted, so each is written, and then counted or not.
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            target = targets[edge]
            queue[n_queued] = target
            n_queued += 1 - is_queued[target]
            is_queued[target] = True


cdef inline void copy_renumbered(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <RenumberJob*>context
    graph = job.graph
    cdef Py_ssize_t node, i
    cdef int64_t source, place
    for node in range(first, stop):
        prefetch(graph.offsets + job.old_number[min(node + OFFSETS_AHEAD, stop - 1)])
        prefetch_edges(graph, job.old_number[min(node + EDGES_AHEAD, stop - 1)])
        source = graph.offsets[job.old_number[node]]
        place = job.offsets[node]
        for i in range(job.offsets[node + 1] - place):
            job.targets[place + i] = job.new_number[graph.targets[source + i]]
            job.lengths[place + i] = graph.lengths[source + i]


cdef inline mc_graph renumber_nodes(
    Workspace* ws, const mc_graph* graph, const int32_t* seeds, int32_t* new_number,
    int32_t* old_number,
) noexcept nogil:
    """Return a renumbered copy. `seeds` lists all nodes, in the order in which searches may start.

    `new_number` gets each node's number in the copy, and `old_number` the reverse.
    """
    cdef Py_ssize_t n = graph.n_nodes
    cdef Py_ssize_t node
    cdef RenumberJob job
    if failed(ws):
        return graph[0]
    job.graph = graph
    job.new_number = new_number
    job.old_number = old_number
    job.offsets = <int64_t*>alloc(ws, n + 1, sizeof(int64_t))
    job.targets = alloc_indices(ws, graph.offsets[n])
    job.lengths = alloc_doubles(ws, graph.offsets[n])
    since = mark_scratch(ws)
    queue = alloc_indices(ws, n + 1)
    search_breadth_first(ws, graph, seeds, queue, job.offsets)
    if failed(ws):
        return graph[0]

    for node in range(n):
        old_number[node] = queue[node]
        new_number[queue[node]] = <int32_t>node
    release_scratch(ws, since)
    parallel_ranges(ws, copy_renumbered, &job, n, NODES_PER_TASK)
    return mc_graph(n_nodes=n, offsets=job.offsets, targets=job.targets, lengths=job.lengths)
