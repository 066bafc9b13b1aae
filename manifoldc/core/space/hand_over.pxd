# cython: cdivision=True, cpow=True, infer_types=True
"""A draft of approximate neighbours becomes lists with true distances, in their true order."""

from libc.stdint cimport int32_t

from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_indices
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges, worker_count
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.exact_neighbors cimport (
    LeafLists, NeighborReceiver, find_exact_neighbors, keys_to_lengths,
)
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.points cimport view_point
from manifoldc.core.space.rounds cimport Draft
from manifoldc.core.space.walk cimport key_between

cdef enum:
    # A task measures or hands over the lists of this many points. Chosen by timing.
    HAND_OVER_TASK_SIZE = 256


cdef struct HandOverJob:
    const Draft* draft
    int32_t* doubtful  # the points whose lists need the exact search
    Py_ssize_t n_doubtful
    double* keys  # points by k
    double* list_memory  # workers by 2 by k by LANES
    NeighborReceiver receive
    void* context  # for `receive`


cdef inline void replace_lists(void* context, const LeafLists* lists) noexcept nogil:
    job = <HandOverJob*>context
    cdef Py_ssize_t lane, place
    for lane in range(min(<Py_ssize_t>LANES, job.n_doubtful - lists.first)):
        near = job.draft.near + job.doubtful[lists.first + lane] * job.draft.width
        for place in range(job.draft.k):
            near[place] = <int32_t>lists.point[place * LANES + lane]


cdef inline void measure_draft_list(const HandOverJob* job, Py_ssize_t point) noexcept nogil:
    """Move a list's first k other points to its front, in the order of their true keys."""
    points = job.draft.points
    near = job.draft.near + point * job.draft.width
    keys = job.keys + point * job.draft.k
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t i, place
    cdef int32_t other
    cdef double key
    for i in range(job.draft.k + 1):
        other = near[i]
        if other == point or count == job.draft.k:
            continue
        key = key_between(view_point(points, point), view_point(points, other), points.space.dims)
        place = count
        while place > 0 and keys[place - 1] > key:
            keys[place] = keys[place - 1]
            near[place] = near[place - 1]
            place -= 1
        keys[place] = key
        near[place] = other
        count += 1


cdef inline void measure_draft_lists(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <HandOverJob*>context
    cdef Py_ssize_t i
    for i in range(first, stop):  # In the draft's order, the rows stay in the cache.
        measure_draft_list(job, job.draft.order[i])


cdef inline void hand_over_leaves(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <HandOverJob*>context
    draft = job.draft
    cdef Py_ssize_t leaf, lane, place, point
    cdef LeafLists lists
    lists.length = job.list_memory + worker * 2 * draft.k * LANES
    lists.point = lists.length + draft.k * LANES
    lists.n_reached = 0
    for leaf in range(first // LANES, ceil_div(stop, LANES)):
        lists.first = leaf * LANES
        for lane in range(LANES):
            point = min(lists.first + lane, draft.points.count - 1)
            for place in range(draft.k):
                lists.length[place * LANES + lane] = job.keys[point * draft.k + place]
                lists.point[place * LANES + lane] = draft.near[point * draft.width + place]
        keys_to_lengths(&draft.points.space, lists.length, draft.k * LANES)
        job.receive(job.context, &lists)


cdef inline void hand_over_draft(
    Workspace* ws, const Draft* draft, NeighborReceiver receive, void* context
) noexcept nogil:
    """Finish the lists, and call `receive` with those of each leaf."""
    points = draft.points
    cdef Py_ssize_t point
    cdef HandOverJob job
    job.draft = draft
    job.doubtful = alloc_indices(ws, points.count)
    job.n_doubtful = 0
    job.keys = alloc_doubles(ws, points.count * draft.k)
    job.list_memory = alloc_doubles(ws, worker_count(ws) * 2 * draft.k * LANES)
    job.receive = receive
    job.context = context
    if failed(ws):
        return
    for point in range(points.count):
        job.doubtful[job.n_doubtful] = <int32_t>point
        job.n_doubtful += draft.needs_exact[point]
    # Either these are few, or their neighbours are so near that the tree excludes most points.
    find_exact_neighbors(
        ws, points, job.doubtful, job.n_doubtful, draft.k, replace_lists, &job
    )
    parallel_ranges(ws, measure_draft_lists, &job, points.count, HAND_OVER_TASK_SIZE)
    parallel_ranges(ws, hand_over_leaves, &job, points.count, HAND_OVER_TASK_SIZE)
