# cython: cdivision=True, cpow=True, infer_types=True
"""Distinct weighted points, stored in the order of their k-d tree."""

from libc.stdint cimport int32_t, uint32_t, uint64_t, uint8_t

from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, alloc_indices
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges
from manifoldc.core.runtime.platform cimport prefetch
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport (
    LANES, BoundsJob, TreeBuildJob, TreeNode, fill_boxes, node_count, plant_tree,
)
from manifoldc.core.space.metric cimport Space, keys_are_squares
from manifoldc.core.space.screen cimport SCREEN_FROM_DIMS, SCREEN_TO_DIMS, Screen, build_screen


cdef struct Points:
    Space space
    Py_ssize_t count
    # Both are padded to whole leaves with weightless copies of the last point.
    double* x
    double* weight
    int32_t* origin  # where each point came from: a row of the input, or a point of a larger set
    int32_t* rank  # its place in order of coordinates, which breaks ties
    int32_t* by_rank
    TreeNode* nodes
    double* boxes
    Screen screen


cdef struct Filling:
    Points* points
    const TreeBuildJob* planting
    const double* x
    const int32_t* source


cdef inline Py_ssize_t padded_count(Py_ssize_t count) noexcept nogil:
    return ceil_div(count, LANES) * LANES


cdef inline const double* coordinates(const Points* points, Py_ssize_t point) noexcept nogil:
    return points.x + point * points.space.dims


cdef inline void rank_rows(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <Filling*>context
    dims, ranked = job.planting.dims, job.planting.x
    for rank in range(first, stop):
        prefetch(job.x + job.source[min(rank + 24, stop - 1)] * dims)
        job.planting.items[rank] = rank
        for axis in range(dims):
            ranked[rank * dims + axis] = job.x[job.source[rank] * dims + axis]


cdef inline void fill_points(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <Filling*>context
    points, dims = job.points, job.points.space.dims
    for i in range(first, stop):
        rank = <int32_t><uint32_t>job.planting.items[min(i, points.count - 1)]
        origin = job.source[rank]
        for axis in range(dims):
            points.x[i * dims + axis] = job.planting.x[rank * dims + axis]
        points.weight[i] = 0
        if i < points.count:
            points.origin[i], points.rank[i], points.by_rank[rank] = origin, rank, <int32_t>i


cdef inline void reserve_points(Workspace* ws, Points* points, Py_ssize_t most) noexcept nogil:
    """Take the memory for up to `most` points, before any that is needed only to make them."""
    dims = points.space.dims
    points.x, points.weight = alloc_doubles(ws, padded_count(most) * dims), alloc_doubles(ws, padded_count(most))
    points.origin = alloc_indices(ws, most)
    points.rank, points.by_rank = alloc_indices(ws, most), alloc_indices(ws, most)
    points.nodes = <TreeNode*>alloc(ws, node_count(most), sizeof(TreeNode))
    points.boxes = alloc_doubles(ws, node_count(most) * 2 * dims)
    points.screen.x = NULL


cdef inline void arrange_points(
    Workspace* ws, Points* points, const double* x, const int32_t* source, Py_ssize_t count
) noexcept nogil:
    """Make weightless points of the rows that `source` lists in order of their coordinates.

    x may be the points' own memory.
    """
    dims = points.space.dims
    ranked, items = alloc_doubles(ws, count * dims), <uint64_t*>alloc(ws, count, sizeof(uint64_t))
    cdef TreeBuildJob planting = TreeBuildJob(ranked, dims, items, points.nodes, 0, 0)
    cdef Filling filling = Filling(points, &planting, x, source)
    cdef BoundsJob boxing = BoundsJob(points.x, dims, points.nodes, points.boxes)
    points.count = count
    if failed(ws):
        return
    parallel_ranges(ws, rank_rows, &filling, count, 1 + 8192 // dims)
    plant_tree(ws, &planting, count)
    parallel_ranges(ws, fill_points, &filling, padded_count(count), 1 + 8192 // dims)
    fill_boxes(ws, &boxing, node_count(count))


cdef inline void add_screen(Workspace* ws, Points* points) noexcept nogil:
    space = &points.space
    cdef bint plain = keys_are_squares(space) and space.period == NULL
    if plain and SCREEN_FROM_DIMS <= space.dims <= SCREEN_TO_DIMS:
        build_screen(ws, &points.screen, points.x, padded_count(points.count), space.dims)


cdef inline void make_subset(
    Workspace* ws, Points* subset, const Points* points, const uint8_t* member
) noexcept nogil:
    """Make a set of the flagged points, of which there is at least one."""
    cdef Py_ssize_t count = 0
    source = alloc_indices(ws, points.count)
    subset.space = points.space
    if failed(ws):
        return
    for rank in range(points.count):
        source[count] = points.by_rank[rank]
        count += member[source[count]] != 0
    reserve_points(ws, subset, count)
    arrange_points(ws, subset, points.x, source, count)
    for i in range(0 if failed(ws) else count):
        subset.weight[i] = points.weight[subset.origin[i]]
    add_screen(ws, subset)
