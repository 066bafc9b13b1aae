# cython: cdivision=True, cpow=True, infer_types=True
"""The links between nearby points along which an approximate search walks.

The points join the graph in a shuffled order, in samples that grow by a fixed factor. A point is
linked to its neighbours, to the points that have it as a neighbour, and to its *children*: the
points whose nearest it was when they joined. The first sample is the *entry*, and children lead
from there to the rest, across any gaps.
"""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint64_t, uint8_t

from manifoldc.core.runtime.memory cimport alloc_flags, alloc_indices, alloc_zeros
from manifoldc.core.runtime.platform cimport CACHE_LINE_SIZE, prefetch
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.signatures cimport hash_value

cdef enum:
    # A point has at most this many links, so that a hub costs little more than any other point.
    MAX_LINKS = 64
    # At most this many of them are to children, which leaves room for the neighbours.
    MAX_CHILDREN = 32
    # Only this many places of a list of neighbours become links. More cost more than they find.
    LINKED_PLACES = 16
    # Links back are added for this many places in each pass over the lists.
    PLACES_PER_PASS = 4
    # The least beam among all points. A narrower one gets stuck before it finds the nearest.
    LEAST_BEAM = 16
    # A lone walk seldom finds a far cluster that its scan missed. So it scans this many times the
    # root of the number of points, which costs less than the walk up to millions of them.
    SCANNED_PER_ROOT = 8

    # The rest are a model of the two searches' times, fitted from 16 to 384 dimensions. Beside its
    # coordinates, a point costs a walk as much as this many more would, and the exact search these.
    WALK_OVERHEAD_DIMS = 400
    EXACT_OVERHEAD_DIMS = 30
    # For each place of a list, the exact search spends on float64 what this many points cost.
    EXACT_POINTS_PER_PLACE = 250
    # For each place of a beam, the usual rounds cost a leaf about two thirds of this many points.
    WORTHWHILE_COST_PER_PLACE = 300


cdef struct SearchGraph:
    bint is_ready  # whether it has been built, and has passed its check
    Py_ssize_t beam  # the length of the lists with which it passed
    int32_t* shuffled  # the points, in the order in which they join
    Py_ssize_t n_entries
    Py_ssize_t n_joined
    Py_ssize_t n_scanned  # a query that has no neighbours to start from scans this many first
    int32_t* links  # points by MAX_LINKS, children first
    uint8_t* n_links
    uint8_t* n_children


cdef inline double exact_search_cost(
    double reach, Py_ssize_t dims, Py_ssize_t width
) noexcept nogil:
    """Return how many points a walk scores in the time of a leaf's exact search.

    That search reaches `reach` points, and fills lists of this width.
    """
    cdef double share = <double>(dims + EXACT_OVERHEAD_DIMS) / (dims + WALK_OVERHEAD_DIMS)
    return share * (reach + EXACT_POINTS_PER_PLACE * <double>width)


cdef inline bint walks_repay(double reach, Py_ssize_t dims, Py_ssize_t width) noexcept nogil:
    """Tell whether the approximate search would be clearly faster than such an exact one."""
    return exact_search_cost(reach, dims, width) >= WORTHWHILE_COST_PER_PLACE * <double>width


cdef inline SearchGraph* alloc_search_graph(Workspace* ws, Py_ssize_t count) noexcept nogil:
    graph = <SearchGraph*>alloc_zeros(ws, 1, sizeof(SearchGraph))
    if failed(ws):
        return NULL
    graph.shuffled = alloc_indices(ws, count)
    graph.links = alloc_indices(ws, count * MAX_LINKS)
    graph.n_links = alloc_flags(ws, count)
    graph.n_children = alloc_flags(ws, count)
    return graph


cdef inline void start_search_graph(
    SearchGraph* graph, Py_ssize_t count, Py_ssize_t n_entries
) noexcept nogil:
    """Shuffle the points, always in the same way, and let the entry join without links."""
    cdef Py_ssize_t point, place
    for point in range(count):
        place = hash_value(point, 0) % <uint64_t>(point + 1)
        graph.shuffled[point] = <int32_t>point
        graph.shuffled[point], graph.shuffled[place] = graph.shuffled[place], graph.shuffled[point]
        graph.n_links[point] = 0
        graph.n_children[point] = 0
    graph.n_entries = n_entries
    graph.n_joined = n_entries
    graph.n_scanned = min(SCANNED_PER_ROOT * <Py_ssize_t>sqrt(count), count)


cdef inline void prefetch_links(const SearchGraph* graph, Py_ssize_t point) noexcept nogil:
    cdef size_t line
    prefetch(graph.n_links + point)
    for line in range(MAX_LINKS * sizeof(int32_t) // CACHE_LINE_SIZE):
        prefetch(<const char*>(graph.links + point * MAX_LINKS) + line * CACHE_LINE_SIZE)


cdef inline void add_search_link(
    SearchGraph* graph, Py_ssize_t source, int32_t target
) noexcept nogil:
    if graph.n_links[source] < MAX_LINKS and source != target:
        graph.links[source * MAX_LINKS + graph.n_links[source]] = target
        graph.n_links[source] += 1


cdef inline void adopt_points(
    SearchGraph* graph, const int32_t* near, Py_ssize_t width, Py_ssize_t n_joined
) noexcept nogil:
    """Let points join until there are `n_joined`, each as a child of its nearest that has room.

    `near` has `width` neighbours for each point, among those that had joined before.
    """
    cdef Py_ssize_t i, place, point, parent
    for i in range(graph.n_joined, n_joined):
        point = graph.shuffled[i]
        for place in range(width):
            parent = near[point * width + place]
            if graph.n_children[parent] < MAX_CHILDREN:
                graph.links[parent * MAX_LINKS + graph.n_children[parent]] = <int32_t>point
                graph.n_children[parent] += 1
                break
    graph.n_joined = n_joined


cdef inline void link_neighbors(
    Workspace* ws, SearchGraph* graph, const int32_t* near, Py_ssize_t width, const int32_t* joined
) noexcept nogil:
    """Replace all links but those to children, from `width` neighbours for each point.

    `joined` lists the points that have joined, close ones together. Where links are too many, those
    from the first places of the lists are kept.
    """
    cdef Py_ssize_t n_places = min(width, <Py_ssize_t>LINKED_PLACES)
    cdef Py_ssize_t i, place, stretch
    cdef int32_t point
    for i in range(graph.n_joined):
        point = joined[i]
        graph.n_links[point] = graph.n_children[point]
        for place in range(n_places):
            add_search_link(graph, point, near[point * width + place])
    for stretch in range(n_places // PLACES_PER_PASS):
        if interrupted(ws, 0):
            return
        for i in range(graph.n_joined):
            point = joined[i]
            for place in range(stretch * PLACES_PER_PASS, (stretch + 1) * PLACES_PER_PASS):
                add_search_link(graph, near[point * width + place], point)
