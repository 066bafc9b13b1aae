# cython: cdivision=True, cpow=True, infer_types=True
"""Distinct weighted points, stored in the order of their k-d tree."""

from libc.stdint cimport int32_t, uint64_t, uint8_t

from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, alloc_indices
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges
from manifoldc.core.runtime.platform cimport PREFETCH_AHEAD, prefetch
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport (
    LANES, BoundsJob, TreeBuildJob, TreeNode, bound_nodes, build_kdtree, item_point, node_count,
)
from manifoldc.core.space.metric cimport APPROXIMATE, EXACT_IF_FAST, Space, keys_are_plain_squares
from manifoldc.core.space.screen cimport SCREEN_MAX_DIMS, SCREEN_MIN_DIMS, Screen, build_screen
from manifoldc.core.space.search_graph cimport SearchGraph, alloc_search_graph

cdef enum:
    # A task copies about this many coordinates. Chosen by timing.
    ARRANGE_TASK_SIZE = 8192
    # Fewer points than this are searched exactly, which takes a few milliseconds.
    LEAST_APPROXIMATE_POINTS = 512
    # By default, so are fewer points or dimensions than these. Chosen by timing.
    WORTHWHILE_POINTS = 6000
    WORTHWHILE_DIMS = 24


cdef struct Points:
    Space space
    Py_ssize_t count
    # These two are padded to whole leaves with weightless copies of the last point.
    double* x  # points by dims
    double* weight
    int32_t* origin  # where each point came from: a row of the input, or a point of a larger set
    int32_t* rank  # each point's place in order of coordinates, which breaks ties
    int32_t* by_rank  # the point of each rank
    TreeNode* nodes
    double* boxes  # nodes by dims by 2: the lowest and the highest coordinate of a node's points
    Screen screen  # only if `has_screen`
    SearchGraph* graph  # NULL if searches must be exact; `find_neighbors` may build it


cdef struct ArrangeJob:
    Points* points
    const double* x  # the rows that the points are made from
    const int32_t* source  # the row of x for each rank
    double* ranked  # those rows, in order of rank
    uint64_t* items  # the tree's items, whose numbers are ranks


cdef inline Py_ssize_t padded_count(Py_ssize_t count) noexcept nogil:
    """Round a number of points up to whole leaves."""
    return ceil_div(count, LANES) * LANES


cdef inline const double* coordinates(const Points* points, Py_ssize_t point) noexcept nogil:
    return points.x + point * points.space.dims


cdef inline bint has_screen(const Points* points) noexcept nogil:
    return points.screen.codes != NULL


cdef inline bint has_search_graph(const Points* points) noexcept nogil:
    return points.graph != NULL and points.graph.is_ready


cdef inline void reserve_points(Workspace* ws, Points* points, Py_ssize_t most) noexcept nogil:
    """Allocate for up to `most` points in points.space.

    This comes before `arrange_points`, so that the scratch memory of that can be released.
    """
    cdef Py_ssize_t dims = points.space.dims
    points.x = alloc_doubles(ws, padded_count(most) * dims)
    points.weight = alloc_doubles(ws, padded_count(most))
    points.origin = alloc_indices(ws, most)
    points.rank = alloc_indices(ws, most)
    points.by_rank = alloc_indices(ws, most)
    points.nodes = <TreeNode*>alloc(ws, node_count(most), sizeof(TreeNode))
    points.boxes = alloc_doubles(ws, node_count(most) * 2 * dims)
    points.screen.codes = NULL
    points.graph = NULL


cdef inline void copy_in_rank_order(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Fill job.ranked and job.items, from which the tree is built."""
    job = <ArrangeJob*>context
    cdef Py_ssize_t rank, ahead, axis
    cdef Py_ssize_t dims = job.points.space.dims
    ranked = job.ranked
    for rank in range(first, stop):
        ahead = min(rank + PREFETCH_AHEAD, stop - 1)
        prefetch(job.x + job.source[ahead] * dims)
        job.items[rank] = rank
        for axis in range(dims):
            ranked[rank * dims + axis] = job.x[job.source[rank] * dims + axis]


cdef inline void copy_in_tree_order(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Fill the points' arrays and their padding, once the tree has ordered job.items."""
    job = <ArrangeJob*>context
    points = job.points
    cdef Py_ssize_t point, axis
    cdef Py_ssize_t dims = points.space.dims
    cdef int32_t rank, origin
    for point in range(first, stop):
        rank = <int32_t>item_point(job.items[min(point, points.count - 1)])
        origin = job.source[rank]
        for axis in range(dims):
            points.x[point * dims + axis] = job.ranked[rank * dims + axis]
        points.weight[point] = 0
        if point < points.count:
            points.origin[point] = origin
            points.rank[point] = rank
            points.by_rank[rank] = <int32_t>point


cdef inline void arrange_points(
    Workspace* ws, Points* points, const double* x, const int32_t* source, Py_ssize_t count
) noexcept nogil:
    """Make weightless points, and their tree, of the `count` rows of x that `source` lists.

    The list is in order of coordinates. x may be the points' own memory.
    """
    cdef Py_ssize_t dims = points.space.dims
    cdef Py_ssize_t rows_per_task = 1 + ARRANGE_TASK_SIZE // dims
    cdef ArrangeJob job
    cdef TreeBuildJob tree_job
    cdef BoundsJob bounds_job
    points.count = count
    ranked = alloc_doubles(ws, count * dims)
    items = <uint64_t*>alloc(ws, count, sizeof(uint64_t))
    if failed(ws):
        return

    job = ArrangeJob(points=points, x=x, source=source, ranked=ranked, items=items)
    parallel_ranges(ws, copy_in_rank_order, &job, count, rows_per_task)

    tree_job = TreeBuildJob(
        x=ranked, dims=dims, items=items, nodes=points.nodes, level=0, last_level=0
    )
    build_kdtree(ws, &tree_job, count)
    parallel_ranges(ws, copy_in_tree_order, &job, padded_count(count), rows_per_task)

    bounds_job = BoundsJob(x=points.x, dims=dims, nodes=points.nodes, boxes=points.boxes)
    bound_nodes(ws, &bounds_job, node_count(count))


cdef inline bint may_approximate(const Points* points) noexcept nogil:
    if points.space.accuracy == EXACT_IF_FAST:
        return points.count >= WORTHWHILE_POINTS and points.space.dims >= WORTHWHILE_DIMS
    return points.space.accuracy == APPROXIMATE and points.count >= LEAST_APPROXIMATE_POINTS


cdef inline void add_screen(Workspace* ws, Points* points) noexcept nogil:
    """Give the points a screen, and room for a search graph, where those work and pay."""
    space = &points.space
    if keys_are_plain_squares(space) and SCREEN_MIN_DIMS <= space.dims <= SCREEN_MAX_DIMS:
        build_screen(ws, &points.screen, points.x, padded_count(points.count), space.dims)
        if may_approximate(points):
            points.graph = alloc_search_graph(ws, points.count)


cdef inline void make_subset(
    Workspace* ws, Points* subset, const Points* points, const uint8_t* member
) noexcept nogil:
    """Make a set of the flagged points, of which there is at least one."""
    cdef Py_ssize_t rank, i
    cdef Py_ssize_t count = 0
    subset.space = points.space
    source = alloc_indices(ws, points.count)
    if failed(ws):
        return
    # Every point is written, and only a member is kept, so that there is no branch to mispredict.
    for rank in range(points.count):
        source[count] = points.by_rank[rank]
        count += member[source[count]] != 0

    reserve_points(ws, subset, count)
    arrange_points(ws, subset, points.x, source, count)
    if failed(ws):
        return
    for i in range(count):
        subset.weight[i] = points.weight[subset.origin[i]]
    add_screen(ws, subset)
