# cython: cdivision=True, cpow=True, infer_types=True
"""Distinct weighted points, stored in the order of their k-d tree."""

from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, alloc_indices
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges
from manifoldc.core.runtime.platform cimport PREFETCH_AHEAD, prefetch
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport (
    LANES, BoundsJob, TreeBuildJob, TreeNode, bound_nodes, build_kdtree, node_count,
)
from manifoldc.core.space.metric cimport ALWAYS_EXACT, APPROXIMATE, Space, keys_are_plain_squares
from manifoldc.core.space.narrow_screen cimport narrow_screen
from manifoldc.core.space.screen cimport SCREEN_MAX_DIMS, SCREEN_MIN_DIMS, Screen, build_screen
from manifoldc.core.space.search_graph cimport (
    LEAST_BEAM, SearchGraph, alloc_search_graph, walks_repay,
)
from manifoldc.core.space.stored_rows cimport (
    RowView, StoredRows, alloc_rows_like, copy_stored_row, own_rows, view_row,
)

cdef enum:
    # A task copies about this many coordinates. Chosen by timing.
    ARRANGE_TASK_SIZE = 8192
    # Fewer points than this are searched exactly, which takes a few milliseconds.
    LEAST_APPROXIMATE_POINTS = 512
    # By default, so are fewer dimensions than this, in which the tree excludes most points.
    WORTHWHILE_DIMS = 16


cdef struct Points:
    Space space
    Py_ssize_t count
    # These two are padded to whole leaves with weightless copies of the last point.
    double* x  # points by dims; NULL if the rows are borrowed
    double* weight
    StoredRows rows  # x, or the borrowed rows
    int32_t* origin  # where each point came from: a row of the input, or a point of a larger set
    int32_t* rank  # each point's place in order of coordinates, which breaks ties
    int32_t* by_rank  # the point of each rank
    TreeNode* nodes
    double* boxes  # nodes by dims by 2: the lowest and the highest coordinate of a node's points
    Screen screen  # only if `has_screen`
    SearchGraph* graph  # NULL if searches must be exact; `find_neighbors` may build it


cdef struct ArrangeJob:
    Points* points
    const StoredRows* given  # the rows that the points are made from
    const int32_t* source  # the given row for each rank
    StoredRows ranked  # those rows, in order of rank
    int32_t* order  # the rank of each point


cdef inline Py_ssize_t padded_count(Py_ssize_t count) noexcept nogil:
    """Round a number of points up to whole leaves."""
    return ceil_div(count, LANES) * LANES


cdef inline const double* coordinates(const Points* points, Py_ssize_t point) noexcept nogil:
    """Return a point's row, if the rows are not borrowed. Otherwise use `view_point`."""
    return points.x + point * points.space.dims


cdef inline RowView view_point(const Points* points, Py_ssize_t point) noexcept nogil:
    return view_row(&points.rows, point)


cdef inline bint has_screen(const Points* points) noexcept nogil:
    return points.screen.codes != NULL


cdef inline bint has_search_graph(const Points* points) noexcept nogil:
    return points.graph != NULL and points.graph.is_ready


cdef inline void reserve_points_like(
    Workspace* ws, Points* points, const StoredRows* given, Py_ssize_t most
) noexcept nogil:
    """Allocate for up to `most` points in points.space, which are to be made of such rows.

    This comes before `arrange_rows`, so that the scratch memory of that can be released.
    """
    cdef Py_ssize_t dims = points.space.dims
    points.rows = alloc_rows_like(ws, given, padded_count(most))
    points.x = <double*>points.rows.x
    points.weight = alloc_doubles(ws, padded_count(most))
    points.origin = alloc_indices(ws, most)
    points.rank = alloc_indices(ws, most)
    points.by_rank = alloc_indices(ws, most)
    points.nodes = <TreeNode*>alloc(ws, node_count(most), sizeof(TreeNode))
    points.boxes = alloc_doubles(ws, node_count(most) * 2 * dims)
    points.screen.codes = NULL
    points.graph = NULL


cdef inline void reserve_points(Workspace* ws, Points* points, Py_ssize_t most) noexcept nogil:
    """Call `reserve_points_like` for rows of doubles."""
    doubles = own_rows(NULL, points.space.dims)
    reserve_points_like(ws, points, &doubles, most)


cdef inline void copy_in_rank_order(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Fill job.ranked, from which the tree is built."""
    job = <ArrangeJob*>context
    cdef Py_ssize_t rank, ahead
    for rank in range(first, stop):
        ahead = min(rank + PREFETCH_AHEAD, stop - 1)
        prefetch(view_row(job.given, job.source[ahead]).x)
        copy_stored_row(job.given, job.source[rank], &job.ranked, rank)


cdef inline void copy_in_tree_order(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Fill the points' arrays and their padding, once the tree has filled job.order."""
    job = <ArrangeJob*>context
    points = job.points
    cdef Py_ssize_t point
    cdef int32_t rank, origin
    for point in range(first, stop):
        rank = job.order[min(point, points.count - 1)]
        origin = job.source[rank]
        copy_stored_row(&job.ranked, rank, &points.rows, point)
        points.weight[point] = 0
        if point < points.count:
            points.origin[point] = origin
            points.rank[point] = rank
            points.by_rank[rank] = <int32_t>point


cdef inline void arrange_rows(
    Workspace* ws, Points* points, const StoredRows* given, const int32_t* source, Py_ssize_t count
) noexcept nogil:
    """Make weightless points, and their tree, of the `count` given rows that `source` lists.

    The list is in order of coordinates. The given rows may be in the points' own memory.
    """
    cdef Py_ssize_t dims = points.space.dims
    cdef Py_ssize_t rows_per_task = 1 + ARRANGE_TASK_SIZE // dims
    cdef ArrangeJob job
    cdef TreeBuildJob tree_job
    cdef BoundsJob bounds_job
    points.count = count
    ranked = alloc_rows_like(ws, given, count)
    order = alloc_indices(ws, 3 * padded_count(count))
    if failed(ws):
        return

    job = ArrangeJob(points=points, given=given, source=source, ranked=ranked, order=order)
    parallel_ranges(ws, copy_in_rank_order, &job, count, rows_per_task)

    tree_job.rows = ranked
    tree_job.order = order
    tree_job.steps = order + padded_count(count)
    tree_job.spare = order + 2 * padded_count(count)
    tree_job.nodes = points.nodes
    build_kdtree(ws, &tree_job, count)
    parallel_ranges(ws, copy_in_tree_order, &job, padded_count(count), rows_per_task)

    bounds_job = BoundsJob(rows=points.rows, nodes=points.nodes, boxes=points.boxes)
    bound_nodes(ws, &bounds_job, node_count(count))


cdef inline void arrange_points(
    Workspace* ws, Points* points, const double* x, const int32_t* source, Py_ssize_t count
) noexcept nogil:
    """Call `arrange_rows` for rows of doubles."""
    doubles = own_rows(x, points.space.dims)
    arrange_rows(ws, points, &doubles, source, count)


cdef inline bint may_approximate(
    const Space* space, Py_ssize_t count, Py_ssize_t handicap
) noexcept nogil:
    """Tell whether walks are wanted. By default they must repay among count / handicap points."""
    if space.accuracy == ALWAYS_EXACT or count < LEAST_APPROXIMATE_POINTS:
        return False
    if space.accuracy == APPROXIMATE:
        return True
    if space.dims < WORTHWHILE_DIMS:
        return False
    return walks_repay(count // handicap, space.dims, LEAST_BEAM)


cdef inline void add_screen(Workspace* ws, Points* points) noexcept nogil:
    """Give the points a screen, and room for a search graph, where those work and pay."""
    space = &points.space
    if keys_are_plain_squares(space) and SCREEN_MIN_DIMS <= space.dims <= SCREEN_MAX_DIMS:
        build_screen(ws, &points.screen, &points.rows, padded_count(points.count))
        narrow_screen(ws, &points.screen, padded_count(points.count))
        if may_approximate(space, points.count, 1):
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

    reserve_points_like(ws, subset, &points.rows, count)
    arrange_rows(ws, subset, &points.rows, source, count)
    if failed(ws):
        return
    for i in range(count):
        subset.weight[i] = points.weight[subset.origin[i]]
    add_screen(ws, subset)
