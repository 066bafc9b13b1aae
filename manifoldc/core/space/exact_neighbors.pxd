# cython: cdivision=True, cpow=True, infer_types=True
"""Each point's exact nearest other points, handed over a leaf at a time.

The points of a leaf search together. Each lane keeps a sorted list of its nearest so far, and
candidates are inserted into WIDTH lists at once, with no branches. Where it can, a shortlist takes
the first leaves, in which most points are candidates.
"""

from libc.float cimport DBL_MAX
from libc.stdint cimport int32_t, uint32_t

from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges, spaced_out, worker_count
from manifoldc.core.runtime.platform cimport lowest_bit
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, any_less, if_less, load, maximum, minimum, splat, store,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.batches cimport next_batch
from manifoldc.core.space.distances cimport LIST_SIZE
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport Space, lengths_of
from manifoldc.core.space.points cimport Points, view_point
from manifoldc.core.space.search cimport (
    Search, alloc_query_memory, open_search, queries_per_task, set_lane_view, start_search,
)
from manifoldc.core.space.shortlist cimport (
    Shortlist, can_shortlist, fill_shortlist, has_ties, read_shortlist, recall_leaf,
)

cdef enum:
    # This many places of the sorted lists stay in registers while a batch of candidates passes.
    HELD_PLACES = 4


cdef struct LeafLists:  # the neighbours of the LANES points of a leaf, nearest first
    Py_ssize_t first  # the leaf's first point
    double* length  # k by LANES; keys until the search is over
    double* point  # k by LANES; as doubles, to go in vectors
    Py_ssize_t n_reached  # how many points the search looked at


# Takes what it needs of a leaf's lists, and may change them. It runs on any thread.
ctypedef void (*NeighborReceiver)(void* context, const LeafLists* lists) noexcept nogil


cdef struct NeighborJob:
    const Points* points
    const int32_t* listed  # the points to search from, or NULL for all
    Py_ssize_t count  # of those
    Py_ssize_t k
    NeighborReceiver receive
    void* context  # for `receive`
    Py_ssize_t places  # in a list: k, rounded up to a multiple of HELD_PLACES
    double* list_memory  # for each worker, 2 by places by LANES: the two arrays of a LeafLists
    Py_ssize_t list_stride
    double* query_memory
    Shortlist* shortlists  # one for each worker, or NULL


cdef inline void insert_candidates(
    double* list_key, double* list_point, Vector* key, Vector* point, Py_ssize_t count
) noexcept nogil:
    """Insert `count` vectors of candidates into HELD_PLACES places of WIDTH sorted lists.

    Each candidate is replaced by what falls off the end, which is a candidate for the next places.
    """
    cdef Vector held_key[HELD_PLACES]
    cdef Vector held_point[HELD_PLACES]
    cdef Py_ssize_t place, i
    for place in range(HELD_PLACES):
        held_key[place] = load(list_key + place * LANES)
        held_point[place] = load(list_point + place * LANES)
    for i in range(count):
        new_key = key[i]
        new_point = point[i]
        # At each place, the nearer of the two stays and the farther moves on.
        for place in range(HELD_PLACES):
            old_key = held_key[place]
            old_point = held_point[place]
            held_point[place] = if_less(new_key, old_key, new_point, old_point)
            new_point = if_less(new_key, old_key, old_point, new_point)
            held_key[place] = minimum(new_key, old_key)
            new_key = maximum(new_key, old_key)
        key[i] = new_key
        point[i] = new_point
    for place in range(HELD_PLACES):
        store(list_key + place * LANES, held_key[place])
        store(list_point + place * LANES, held_point[place])


cdef inline uint32_t flag_candidates(const Search* search, Py_ssize_t lane) noexcept nogil:
    """Return a bit for each point of the batch that beats a bound in the vector at `lane`."""
    cdef Py_ssize_t i
    cdef uint32_t flags = 0
    bound = load(search.bound + lane)
    for i in reversed(range(search.batch_size)):
        flags = 2 * flags + any_less(load(search.keys + i * LANES + lane), bound)
    return flags


cdef inline void admit_batch(
    Search* search, const LeafLists* lists, Py_ssize_t k
) noexcept nogil:
    """Insert the batch's points into the lists, and lower each lane's bound to its kth key."""
    cdef Vector key[LIST_SIZE]
    cdef Vector point[LIST_SIZE]
    cdef Py_ssize_t part, lane, i, count, stretch, at
    cdef uint32_t flags
    for part in range(LANES // WIDTH):
        lane = part * WIDTH
        # Collecting bits first spares a branch for each point, which could not be predicted.
        flags = flag_candidates(search, lane)
        if flags == 0:
            continue
        count = 0
        while flags:
            i = lowest_bit(flags)
            candidate = load(search.keys + i * LANES + lane)
            # Points are distinct, so a key of zero is the query itself, which must stay out.
            key[count] = if_less(splat(0), candidate, candidate, splat(DBL_MAX))
            point[count] = splat(search.batch[i])
            count += 1
            flags &= flags - 1  # This clears the lowest set bit.
        for stretch in range(ceil_div(k, HELD_PLACES)):
            at = stretch * HELD_PLACES * LANES + lane
            insert_candidates(lists.length + at, lists.point + at, key, point, count)
        last_key = load(lists.length + (k - 1) * LANES + lane)
        store(search.bound + lane, minimum(last_key, load(search.bound + lane)))


cdef inline void admit_first_leaves(
    Search* search, Shortlist* shortlist, const LeafLists* lists, Py_ssize_t k
) noexcept nogil:
    """Fill empty lists from the start of a search, which then goes on from there."""
    cdef Py_ssize_t leaf
    fill_shortlist(shortlist, search, k)
    if not has_ties(shortlist, k):
        read_shortlist(shortlist, k, lists.length, lists.point)
        return
    for leaf in range(shortlist.n_leaves):
        recall_leaf(shortlist, search, leaf)
        admit_batch(search, lists, k)


cdef inline void keys_to_lengths(
    const Space* space, double* values, Py_ssize_t count
) noexcept nogil:
    """Apply `length_of` in place, to a whole number of vectors."""
    cdef Py_ssize_t i
    for i in range(count // WIDTH):
        store(values + i * WIDTH, lengths_of(space, load(values + i * WIDTH)))


cdef inline void search_leaves(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Find and hand over the neighbours of the points in [first, stop), which starts a leaf."""
    job = <NeighborJob*>context
    cdef Search search
    cdef LeafLists lists
    cdef Py_ssize_t leaf, lane, point, i
    cdef Py_ssize_t array_size = job.places * LANES
    memory = job.list_memory + worker * job.list_stride
    lists.length = memory
    lists.point = memory + array_size
    open_search(&search, job.points, NULL, job.query_memory, worker)
    for leaf in range(first // LANES, ceil_div(stop, LANES)):
        lists.first = leaf * LANES
        for lane in range(LANES):
            point = lists.first + lane
            if job.listed != NULL:
                point = job.listed[min(point, job.count - 1)]  # Spare lanes repeat the last one.
            set_lane_view(&search, lane, view_point(job.points, point))
            search.bound[lane] = DBL_MAX
        for i in range(2 * array_size // WIDTH):
            store(memory + i * WIDTH, splat(DBL_MAX))

        start_search(&search)
        if job.shortlists != NULL:
            admit_first_leaves(&search, &job.shortlists[worker], &lists, job.k)
        while next_batch(&search):
            admit_batch(&search, &lists, job.k)

        keys_to_lengths(&job.points.space, lists.length, job.k * LANES)
        lists.n_reached = search.n_reached
        job.receive(job.context, &lists)


cdef inline void find_exact_neighbors(
    Workspace* ws, const Points* points, const int32_t* listed, Py_ssize_t count, Py_ssize_t k,
    NeighborReceiver receive, void* context,
) noexcept nogil:
    """Do what `find_neighbors` does for the first `count` points, or for as many listed ones.

    With a list, a leaf is LANES of its entries, and `first` is a place in it.
    """
    cdef NeighborJob job
    since = mark_scratch(ws)
    job.points = points
    job.listed = listed
    job.count = count
    job.k = k
    job.receive = receive
    job.context = context
    job.places = ceil_div(k, HELD_PLACES) * HELD_PLACES
    job.list_stride = spaced_out(2 * job.places * LANES, sizeof(double))
    job.list_memory = alloc_doubles(ws, worker_count(ws) * job.list_stride)
    job.query_memory = alloc_query_memory(ws, points)
    job.shortlists = NULL
    if can_shortlist(points, k):
        job.shortlists = <Shortlist*>alloc(ws, worker_count(ws), sizeof(Shortlist))
    if failed(ws):
        return
    parallel_ranges(ws, search_leaves, &job, count, queries_per_task(points))
    release_scratch(ws, since)
