"""Each point's k nearest other points."""

from libc.float cimport DBL_MAX
from libc.stdint cimport int32_t

from manifoldc.core.runtime.types cimport MC_EUCLIDEAN
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, any_less, greatest, if_less, least, load, root, splat, store,
)
from manifoldc.core.runtime.workspace cimport (
    Workspace, chunks, doubles, indices, mark, parallel_ranges, release, workers,
)
from manifoldc.core.space.distances cimport LIST_SIZE
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.points cimport Points, coordinates, padded
from manifoldc.core.space.search cimport (
    Search, aim, next_batch, open_search, queries_per_task, search_memory, start_search,
)

cdef enum:
    HELD = 4  # places of the sorted lists that stay in registers while a batch passes


cdef struct Neighbors:  # k for each point, nearest first
    Py_ssize_t k
    int32_t* index
    double* length


cdef struct NeighborJob:
    const Points* points
    Neighbors found
    Py_ssize_t places  # k, rounded up to a multiple of HELD
    double* lists
    double* memory


cdef inline void sift(
    double* list_key, double* list_point, double* key, double* point, Py_ssize_t count
) noexcept nogil:
    """Pass candidates through HELD places of WIDTH sorted lists, leaving what falls out."""
    cdef Vector held_key[HELD]
    cdef Vector held_point[HELD]
    cdef Vector new_key, new_point, old_key, old_point
    for place in range(HELD):
        held_key[place] = load(list_key + place * LANES)
        held_point[place] = load(list_point + place * LANES)
    for i in range(count):
        new_key, new_point = load(key + i * WIDTH), load(point + i * WIDTH)
        for place in range(HELD):
            old_key, old_point = held_key[place], held_point[place]
            held_point[place] = if_less(new_key, old_key, new_point, old_point)
            new_point = if_less(new_key, old_key, old_point, new_point)
            held_key[place], new_key = least(new_key, old_key), greatest(new_key, old_key)
        store(key + i * WIDTH, new_key)
        store(point + i * WIDTH, new_point)
    for place in range(HELD):
        store(list_key + place * LANES, held_key[place])
        store(list_point + place * LANES, held_point[place])


cdef inline void admit_batch(
    const NeighborJob* job, Search* search, Py_ssize_t size, double* list_key, double* list_point
) noexcept nogil:
    cdef double key[LIST_SIZE * 8]
    cdef double point[LIST_SIZE * 8]
    cdef Vector bound, candidate
    cdef Py_ssize_t count
    for part in range(LANES // WIDTH):
        lane = part * WIDTH
        bound, count = load(search.bound + lane), 0
        for i in range(size):  # keep, without a branch, the points that some lane wants
            candidate = load(search.keys + i * LANES + lane)
            candidate = if_less(splat(0), candidate, candidate, splat(DBL_MAX))  # not itself
            store(key + count * WIDTH, candidate)
            store(point + count * WIDTH, splat(search.batch[i]))
            count += any_less(candidate, bound)
        if count > 0:
            for held in range(job.places // HELD):
                at = held * HELD * LANES + lane
                sift(list_key + at, list_point + at, key, point, count)
            store(search.bound + lane, load(list_key + (job.found.k - 1) * LANES + lane))


cdef inline void search_leaves(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef Search search
    job = <NeighborJob*>context
    points, k = job.points, job.found.k
    list_key = job.lists + worker * 2 * job.places * LANES
    list_point = list_key + job.places * LANES
    open_search(&search, points, NULL, job.memory, worker)
    for index in range(first // LANES, chunks(stop, LANES)):
        leaf = index * LANES
        for lane in range(LANES):
            aim(&search, lane, coordinates(points, leaf + lane))
            search.bound[lane] = DBL_MAX
        for at in range(job.places * LANES):
            list_key[at], list_point[at] = DBL_MAX, 0
        start_search(&search)
        while size := next_batch(&search):
            admit_batch(job, &search, size, list_key, list_point)
        if points.space.metric == MC_EUCLIDEAN:
            for at in range(k * LANES // WIDTH):
                store(list_key + at * WIDTH, root(load(list_key + at * WIDTH)))
        for place in range(k):
            for lane in range(LANES):
                at = (leaf + lane) * k + place
                job.found.index[at] = <int32_t>list_point[place * LANES + lane]
                job.found.length[at] = list_key[place * LANES + lane]


cdef inline Neighbors find_neighbors(
    Workspace* ws, const Points* points, Py_ssize_t k
) noexcept nogil:
    """Find k neighbours each, or all the other points if there are fewer."""
    cdef NeighborJob job
    k = min(k, points.count - 1)
    size = padded(points.count) * k
    job.points, job.places = points, chunks(k, HELD) * HELD
    job.found = Neighbors(k, indices(ws, size), doubles(ws, size))
    since = mark(ws)
    job.lists = doubles(ws, workers(ws) * 2 * job.places * LANES)
    job.memory = search_memory(ws, points)
    if k > 0:
        parallel_ranges(ws, search_leaves, &job, points.count, queries_per_task(points))
    release(ws, since)
    return job.found
