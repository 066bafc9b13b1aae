# cython: cdivision=True, cpow=True, infer_types=True
"""Dijkstra's shortest paths. Each thread searches from one source at a time.

The searches run on a renumbered copy of the graph, and the results are written under the old
numbers. Distances are in the units of the graph's edges.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.graph.adjacency cimport NODES_PER_CANCEL_CHECK, prefetch_edges
from manifoldc.core.graph.edge_order cimport keep_shortest_edges
from manifoldc.core.graph.renumbering cimport renumber_nodes
from manifoldc.core.header cimport mc_graph, mc_paths
from manifoldc.core.runtime.heap cimport HEAP_PADDING, Heap, lower_key, new_heap_in, pop_least
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_indices, alloc_range, alloc_zeros
from manifoldc.core.runtime.parallel cimport parallel_ranges, worker_count
from manifoldc.core.runtime.progress cimport begin_step, task_interrupted
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.neighbors cimport NeighborLists

cdef enum:
    # A node's edges are relaxed this many at a time, so that their list fits on the stack.
    EDGE_BATCH = 32
    # A task takes enough sources to write about this many results, so that handing it out costs
    # little beside its work.
    PATHS_PER_TASK = 2048


# One thread's state. Between sources, the heap is empty and every distance is infinite.
cdef struct PathSearch:
    Heap heap  # the nodes that are reached but not settled
    double* distance  # from the source to each node; NULL until the thread's first task
    int32_t* predecessor  # of each node that has been reached; -1 for the source
    int32_t* settled  # the nodes whose distance is final, nearest first
    char own_cache_line[64]  # keeps the next thread's state out of this one's cache line


cdef struct PathJob:
    Workspace* ws
    mc_graph graph  # renumbered
    int32_t* new_number  # in `graph`, of each of the caller's nodes
    int32_t* old_number  # the reverse
    const int32_t* sources  # by their old numbers, or NULL for every node
    Py_ssize_t n_nearest  # how many nodes to settle besides the source
    const mc_paths* matrices  # the output, with a column for every node; or NULL
    const NeighborLists* lists  # the output if `matrices` is NULL
    PathSearch* searches  # one for each thread
    double* double_memory  # for the arrays of all the searches
    int32_t* index_memory


cdef inline Py_ssize_t doubles_per_search(Py_ssize_t n_nodes) noexcept nogil:
    """Count the distances and the heap's keys, which have four entries of padding."""
    return 2 * n_nodes + HEAP_PADDING


cdef inline Py_ssize_t indices_per_search(Py_ssize_t n_nodes) noexcept nogil:
    """Count the predecessors, the settled nodes, and the heap's items and places."""
    return 4 * n_nodes


cdef inline PathSearch* search_of_worker(const PathJob* job, int worker) noexcept nogil:
    """Return a thread's state, which the thread itself sets up on its first task."""
    cdef Py_ssize_t n = job.graph.n_nodes
    cdef Py_ssize_t node
    search = &job.searches[worker]
    if search.distance != NULL:
        return search
    doubles = job.double_memory + worker * doubles_per_search(n)
    indices = job.index_memory + worker * indices_per_search(n)
    search.distance = doubles
    search.predecessor = indices
    search.settled = indices + n
    search.heap = new_heap_in(doubles + n, indices + 2 * n, indices + 3 * n, n)
    for node in range(n):
        search.distance[node] = INFINITY
    return search


cdef inline void relax_edges(
    const mc_graph* graph, PathSearch* search, int32_t node
) noexcept nogil:
    """Shorten the paths to a settled node's neighbours, where going through it is shorter."""
    cdef Py_ssize_t improving[EDGE_BATCH]
    cdef Py_ssize_t first = graph.offsets[node]
    cdef Py_ssize_t stop = graph.offsets[node + 1]
    cdef Py_ssize_t n_improving, edge, i
    cdef int32_t target
    cdef double to_node = search.distance[node]
    cdef double to_target
    distance = search.distance
    while first < stop:
        # Few edges improve a path, and the processor cannot predict which. So they are first
        # listed without a branch: every edge is written down, but only those few are counted.
        n_improving = 0
        for edge in range(first, min(first + EDGE_BATCH, stop)):
            improving[n_improving] = edge
            n_improving += to_node + graph.lengths[edge] < distance[graph.targets[edge]]
        for i in range(n_improving):
            edge = improving[i]
            target = graph.targets[edge]
            # A directed graph may have had a shorter edge to the same target in this batch.
            to_target = min(to_node + graph.lengths[edge], distance[target])
            distance[target] = to_target
            search.predecessor[target] = node
            lower_key(&search.heap, target, to_target)
            prefetch_edges(graph, target)
        first += EDGE_BATCH


cdef inline Py_ssize_t settle_nodes(
    const PathJob* job, PathSearch* search, int32_t source, int worker
) noexcept nogil:
    """Settle the source and then the nodes nearest to it, and return how many that makes.

    All other nodes are left at an infinite distance.
    """
    cdef Py_ssize_t n_settled = 0
    cdef int32_t node
    search.distance[source] = 0
    search.predecessor[source] = -1
    lower_key(&search.heap, source, 0)
    while search.heap.size > 0:
        node = pop_least(&search.heap)
        search.settled[n_settled] = node
        n_settled += 1
        if n_settled > job.n_nearest:
            break
        if n_settled % NODES_PER_CANCEL_CHECK == 0 and task_interrupted(job.ws, worker):
            break
        relax_edges(&job.graph, search, node)
    # The nodes left in the heap were reached, but perhaps not by a shortest path.
    while search.heap.size > 0:
        node = pop_least(&search.heap)
        search.distance[node] = INFINITY
    return n_settled


cdef inline void write_matrix_row(
    const PathJob* job, const PathSearch* search, Py_ssize_t row
) noexcept nogil:
    """Write a finished search into one row of each matrix that the caller wants."""
    cdef Py_ssize_t n = job.graph.n_nodes
    cdef Py_ssize_t start = row * n
    cdef Py_ssize_t column
    cdef int32_t node, predecessor
    out = job.matrices
    distance = search.distance
    new_number = job.new_number
    if out.distances != NULL:
        for column in range(n):
            out.distances[start + column] = distance[new_number[column]]
    if out.distances32 != NULL:
        for column in range(n):
            out.distances32[start + column] = <float>distance[new_number[column]]
    if out.predecessors != NULL:
        for column in range(n):
            node = new_number[column]
            predecessor = search.predecessor[node] if distance[node] < INFINITY else -1
            if predecessor >= 0:
                predecessor = job.old_number[predecessor]
            out.predecessors[start + column] = predecessor


cdef inline void write_neighbor_list(
    const PathJob* job, const PathSearch* search, Py_ssize_t row, Py_ssize_t n_settled
) noexcept nogil:
    """Write the settled nodes, without the source, as one row's list of neighbours."""
    cdef Py_ssize_t k = job.lists.k
    cdef Py_ssize_t place
    cdef int32_t node
    neighbors = job.lists.index + row * k
    distances = job.lists.length + row * k
    for place in range(k):
        neighbors[place] = -1
        distances[place] = INFINITY
    for place in range(n_settled - 1):
        node = search.settled[place + 1]
        neighbors[place] = job.old_number[node]
        distances[place] = search.distance[node]


cdef inline void search_from_sources(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef Py_ssize_t turn, row, n_settled, i
    cdef int32_t source
    job = <PathJob*>context
    search = search_of_worker(job, worker)
    for turn in range(first, stop):
        if job.sources != NULL:
            source = job.new_number[job.sources[turn]]
            row = turn
        else:  # In the new order, each search finds much of the last one's memory in the cache.
            source = <int32_t>turn
            row = job.old_number[source]
        n_settled = settle_nodes(job, search, source, worker)
        if job.matrices != NULL:
            write_matrix_row(job, search, row)
        else:
            write_neighbor_list(job, search, row, n_settled)
        for i in range(n_settled):
            search.distance[search.settled[i]] = INFINITY


cdef inline PathJob new_path_job(
    Workspace* ws, const mc_graph* graph, Py_ssize_t n_nearest
) noexcept nogil:
    """Return a job that finds this many nearest nodes of every node, and has no output yet."""
    cdef Py_ssize_t n = graph.n_nodes
    cdef Py_ssize_t n_workers = worker_count(ws)
    cdef PathJob job
    job.ws = ws
    job.new_number = alloc_indices(ws, n)
    job.old_number = alloc_indices(ws, n)
    job.graph = renumber_nodes(ws, graph, alloc_range(ws, n), job.new_number, job.old_number)
    if n_nearest < n:
        # A search ends before it needs more of any node's edges, even if one is a loop. Without
        # this, every search that meets a hub would go through all of the hub's edges.
        keep_shortest_edges(ws, &job.graph, n_nearest + 1)
    job.sources = NULL
    job.n_nearest = n_nearest
    job.matrices = NULL
    job.lists = NULL
    job.searches = <PathSearch*>alloc_zeros(ws, n_workers, sizeof(PathSearch))
    job.double_memory = alloc_doubles(ws, n_workers * doubles_per_search(n))
    job.index_memory = alloc_indices(ws, n_workers * indices_per_search(n))
    return job


cdef inline Py_ssize_t source_count(const mc_paths* paths, Py_ssize_t n_nodes) noexcept nogil:
    return <Py_ssize_t>paths.n_sources if paths.sources != NULL else n_nodes


cdef inline void find_paths(
    Workspace* ws, const mc_graph* graph, const mc_paths* paths
) noexcept nogil:
    """Fill the matrices of `paths`, with a row for each of its sources."""
    cdef Py_ssize_t n = graph.n_nodes
    cdef Py_ssize_t n_nearest = n
    if failed(ws):  # The count of nodes may then be too large to multiply.
        return
    if 0 < paths.n_nearest < graph.n_nodes:
        n_nearest = paths.n_nearest
    job = new_path_job(ws, graph, n_nearest)
    if failed(ws):
        return
    job.matrices = paths
    job.sources = paths.sources
    begin_step(ws, 1)
    parallel_ranges(ws, search_from_sources, &job, source_count(paths, n), 1 + PATHS_PER_TASK // n)


cdef inline void find_nearest_by_path(
    Workspace* ws, const mc_graph* graph, const NeighborLists* lists
) noexcept nogil:
    """Fill each node's list with the other nodes that have the shortest paths from it."""
    job = new_path_job(ws, graph, lists.k)
    if failed(ws):
        return
    job.lists = lists
    parallel_ranges(ws, search_from_sources, &job, graph.n_nodes, 1 + PATHS_PER_TASK // lists.k)
