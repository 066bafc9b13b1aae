# cython: cdivision=True, cpow=True, infer_types=True
"""Dijkstra's shortest paths, one source to a thread."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.graph.adjacency cimport fetch_edges, renumber_nodes
from manifoldc.core.header cimport mc_graph, mc_paths
from manifoldc.core.runtime.heap cimport Heap, lower_key, new_heap_in, pop_least
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_indices, alloc_zeros
from manifoldc.core.runtime.parallel cimport parallel_ranges, worker_count
from manifoldc.core.runtime.progress cimport begin_step, task_interrupted
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.neighbors cimport NeighborLists

cdef enum:
    EDGE_BATCH = 32


cdef struct Walker:  # a thread's state. Between sources, every distance is infinite.
    Heap heap
    double* distance
    int32_t* before
    int32_t* settled
    char own_cache_line[64]


cdef struct PathJob:
    Workspace* ws
    mc_graph graph
    int32_t* inner  # the graph's number for each of the caller's nodes
    int32_t* outer  # and the reverse
    Py_ssize_t n_nearest
    const mc_paths* rows  # the results go into whole rows,
    const NeighborLists* lists  # or into lists of the nearest
    Walker* walkers
    double* doubles
    int32_t* indices


cdef inline Walker* walker_of(const PathJob* job, int worker) noexcept nogil:
    cdef Py_ssize_t n = job.graph.n_nodes
    walker = &job.walkers[worker]
    if walker.distance == NULL:
        distance, index = job.doubles + worker * (2 * n + 4), job.indices + worker * 4 * n
        walker.distance, walker.before, walker.settled = distance, index, index + n
        walker.heap = new_heap_in(distance + n, index + 2 * n, index + 3 * n, n)
        for node in range(n):
            distance[node] = INFINITY
    return walker


cdef inline void relax(const mc_graph* graph, Walker* walker, int32_t node) noexcept nogil:
    cdef Py_ssize_t improved[EDGE_BATCH]
    cdef Py_ssize_t count, first = graph.offsets[node], stop = graph.offsets[node + 1]
    distance, here = walker.distance, walker.distance[node]
    while first < stop:
        count = 0
        for edge in range(first, min(first + EDGE_BATCH, stop)):  # few improve: list them first
            improved[count] = edge
            count += here + graph.lengths[edge] < distance[graph.targets[edge]]
        for i in range(count):
            target, length = graph.targets[improved[i]], here + graph.lengths[improved[i]]
            distance[target], walker.before[target] = min(length, distance[target]), node
            lower_key(&walker.heap, target, distance[target])
            fetch_edges(graph, target)
        first += EDGE_BATCH


cdef inline Py_ssize_t settle(
    const PathJob* job, Walker* walker, int32_t source, int worker
) noexcept nogil:
    """Settle the source and then the nearest nodes, and return how many that makes."""
    cdef Py_ssize_t count = 0
    walker.distance[source], walker.before[source] = 0, -1
    lower_key(&walker.heap, source, 0)
    while walker.heap.size > 0:
        walker.settled[count] = node = pop_least(&walker.heap)
        count += 1
        if count > job.n_nearest or (count % 65536 == 0 and task_interrupted(job.ws, worker)):
            break
        relax(&job.graph, walker, node)
    while walker.heap.size > 0:  # reached, but perhaps not by a shortest path
        walker.distance[pop_least(&walker.heap)] = INFINITY
    return count


cdef inline void write_row(const PathJob* job, const Walker* walker, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t n = job.graph.n_nodes, start = row * n
    out, distance, inner = job.rows, walker.distance, job.inner
    for node in range(n if out.distances != NULL else 0):
        out.distances[start + node] = distance[inner[node]]
    for node in range(n if out.distances32 != NULL else 0):
        out.distances32[start + node] = <float>distance[inner[node]]
    for node in range(n if out.predecessors != NULL else 0):
        before = walker.before[inner[node]] if distance[inner[node]] < INFINITY else -1
        out.predecessors[start + node] = job.outer[before] if before >= 0 else -1


cdef inline void write_list(
    const PathJob* job, const Walker* walker, Py_ssize_t row, Py_ssize_t count
) noexcept nogil:
    index, length = job.lists.index + row * job.lists.k, job.lists.length + row * job.lists.k
    for place in range(job.lists.k):
        index[place], length[place] = -1, INFINITY
    for place in range(1, count):
        node = walker.settled[place]
        index[place - 1], length[place - 1] = job.outer[node], walker.distance[node]


cdef inline void walk_sources(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <PathJob*>context
    walker = walker_of(job, worker)
    sources = job.rows.sources if job.rows != NULL else <const int32_t*>NULL
    for turn in range(first, stop):
        source = job.inner[sources[turn]] if sources != NULL else <int32_t>turn
        row = turn if sources != NULL else <Py_ssize_t>job.outer[source]
        count = settle(job, walker, source, worker)
        if job.rows != NULL:
            write_row(job, walker, row)
        else:
            write_list(job, walker, row, count)
        for i in range(count):
            walker.distance[walker.settled[i]] = INFINITY


cdef inline Py_ssize_t source_count(const mc_paths* paths, Py_ssize_t n_nodes) noexcept nogil:
    return <Py_ssize_t>paths.n_sources if paths.sources != NULL else n_nodes


cdef inline void find_paths(
    Workspace* ws, const mc_graph* graph, const mc_paths* rows, const NeighborLists* lists
) noexcept nogil:
    """Fill either `rows` or `lists`; the other is NULL."""
    cdef Py_ssize_t n = graph.n_nodes, team = worker_count(ws)
    inner, outer = alloc_indices(ws, n), alloc_indices(ws, n)
    cdef PathJob job = PathJob(
        ws, renumber_nodes(ws, graph, inner, outer), inner, outer, n, rows, lists,
        <Walker*>alloc_zeros(ws, team, sizeof(Walker)), alloc_doubles(ws, team * (2 * n + 4)),
        alloc_indices(ws, team * 4 * n),
    )
    begin_step(ws, 1)
    if lists != NULL:
        job.n_nearest = lists.k
        parallel_ranges(ws, walk_sources, &job, n, 1 + 2048 // lists.k)
    else:
        if 0 < rows.n_nearest < graph.n_nodes:
            job.n_nearest = rows.n_nearest
        parallel_ranges(ws, walk_sources, &job, source_count(rows, n), 1 + 2048 // n)
