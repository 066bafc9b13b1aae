# cython: cdivision=True, cpow=True, infer_types=True
"""Each point's k nearest other points, handed over a leaf at a time."""

from libc.float cimport DBL_MAX
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy

from manifoldc.core.header cimport MC_EUCLIDEAN
from manifoldc.core.runtime.memory cimport alloc_doubles, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges, worker_count
from manifoldc.core.runtime.platform cimport lowest_bit
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, any_less, if_less, load, maximum, minimum, splat, square_root, store,
)
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.distances cimport LIST_SIZE
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.points cimport Points, coordinates, padded_count
from manifoldc.core.space.search cimport (
    Search, next_batch, open_search, queries_per_task, search_memory, set_lane_query, start_search,
)

cdef enum:
    HELD = 4  # places of the sorted lists that stay in registers while a batch passes


cdef struct LeafLists:  # k places by LANES points, nearest first
    Py_ssize_t first  # the leaf's first point
    double* length
    double* point


# Takes what it needs of a leaf's lists, and may change them. It runs on any thread.
ctypedef void (*NeighborReceiver)(void* context, const LeafLists* lists) noexcept nogil


cdef struct NeighborLists:  # k for each row, nearest first
    Py_ssize_t k
    int32_t* index
    double* length


cdef struct NeighborJob:
    const Points* points
    Py_ssize_t k
    NeighborReceiver receive
    void* context
    Py_ssize_t places  # k, rounded up to a multiple of HELD
    double* lists
    double* memory


cdef inline void sift(
    double* list_key, double* list_point, Vector* key, Vector* point, Py_ssize_t count
) noexcept nogil:
    """Pass candidates through HELD places of WIDTH sorted lists, leaving what falls out."""
    cdef Vector held_key[HELD]
    cdef Vector held_point[HELD]
    cdef Vector new_key, new_point, old_key, old_point
    for place in range(HELD):
        held_key[place] = load(list_key + place * LANES)
        held_point[place] = load(list_point + place * LANES)
    for i in range(count):
        new_key, new_point = key[i], point[i]
        for place in range(HELD):
            old_key, old_point = held_key[place], held_point[place]
            held_point[place] = if_less(new_key, old_key, new_point, old_point)
            new_point = if_less(new_key, old_key, old_point, new_point)
            held_key[place], new_key = minimum(new_key, old_key), maximum(new_key, old_key)
        key[i], point[i] = new_key, new_point
    for place in range(HELD):
        store(list_key + place * LANES, held_key[place])
        store(list_point + place * LANES, held_point[place])


cdef inline void admit_batch(
    const NeighborJob* job, Search* search, Py_ssize_t size, const LeafLists* lists
) noexcept nogil:
    cdef Vector key[LIST_SIZE]
    cdef Vector point[LIST_SIZE]
    cdef Py_ssize_t count
    cdef uint32_t wanted
    for part in range(LANES // WIDTH):
        lane = part * WIDTH
        bound, wanted, count = load(search.bound + lane), 0, 0
        for i in reversed(range(size)):
            wanted = 2 * wanted + any_less(load(search.keys + i * LANES + lane), bound)
        if wanted == 0:
            continue
        while wanted:
            i = lowest_bit(wanted)
            candidate = load(search.keys + i * LANES + lane)
            key[count] = if_less(splat(0), candidate, candidate, splat(DBL_MAX))  # not itself
            point[count] = splat(search.batch[i])
            count, wanted = count + 1, wanted & (wanted - 1)
        for held in range(job.places // HELD):
            at = held * HELD * LANES + lane
            sift(lists.length + at, lists.point + at, key, point, count)
        store(search.bound + lane, load(lists.length + (job.k - 1) * LANES + lane))


cdef inline void search_leaves(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef Search search
    job = <NeighborJob*>context
    memory = job.lists + worker * 2 * job.places * LANES
    cdef LeafLists lists = LeafLists(0, memory, memory + job.places * LANES)
    open_search(&search, job.points, NULL, job.memory, worker)
    for leaf in range(first // LANES, ceil_div(stop, LANES)):
        lists.first = leaf * LANES
        for lane in range(LANES):
            set_lane_query(&search, lane, coordinates(job.points, lists.first + lane))
            search.bound[lane] = DBL_MAX
        for at in range(2 * job.places * LANES // WIDTH):
            store(memory + at * WIDTH, splat(DBL_MAX))
        start_search(&search)
        while size := next_batch(&search):
            admit_batch(job, &search, size, &lists)
        for at in range(job.k * LANES // WIDTH if job.points.space.metric == MC_EUCLIDEAN else 0):
            store(lists.length + at * WIDTH, square_root(load(lists.length + at * WIDTH)))
        job.receive(job.context, &lists)


cdef inline void find_neighbors(
    Workspace* ws, const Points* points, Py_ssize_t k, NeighborReceiver receive, void* context
) noexcept nogil:
    """k is at least 1, and less than the number of points."""
    since, places = mark_scratch(ws), ceil_div(k, HELD) * HELD
    cdef NeighborJob job = NeighborJob(
        points, k, receive, context, places, alloc_doubles(ws, worker_count(ws) * 2 * places * LANES),
        search_memory(ws, points),
    )
    parallel_ranges(ws, search_leaves, &job, points.count, queries_per_task(points))
    release_scratch(ws, since)


cdef inline void receive_gaps(void* gaps, const LeafLists* lists) noexcept nogil:
    memcpy(<double*>gaps + lists.first, lists.length, LANES * sizeof(double))


cdef inline double* find_nearest_distances(Workspace* ws, const Points* points) noexcept nogil:
    """Return each point's distance to its nearest, if there are two or more."""
    gaps = alloc_doubles(ws, padded_count(points.count))
    if points.count > 1:
        find_neighbors(ws, points, 1, receive_gaps, gaps)
    return gaps
