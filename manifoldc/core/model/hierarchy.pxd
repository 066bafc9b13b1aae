# cython: cdivision=True, cpow=True, infer_types=True
"""The merges of a model that a caller hands back: their checks, their order, and SciPy's form."""

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t

from manifoldc.core.header cimport MC_BAD_VALUE, mc_model
from manifoldc.core.runtime.checks cimport check_indices, check_pointer, check_size
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_range
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed


cdef struct LinkageRow:  # one row of SciPy's linkage matrix
    double lower_id
    double higher_id
    double height
    double size


cdef inline void check_hierarchy(Workspace* ws, const mc_model* model) noexcept nogil:
    """Check a model with at least one row, so that no index in it can lead astray."""
    cdef size_t n_rows = model.n_rows
    check_size(ws, "the model", n_rows, 1)
    if model.n_points == 0 and model.rank == NULL:
        fail(ws, MC_BAD_VALUE, "the model has no hierarchy", 0, 0)
    if not 0 < model.n_points <= n_rows:
        fail(ws, MC_BAD_VALUE, "the model has %.0f points in %.0f rows", model.n_points, n_rows)
    if model.n_unsorted >= n_rows:
        fail(ws, MC_BAD_VALUE, "the model has more unsorted merges than merges", 0, 0)
    check_pointer(ws, "the model's rank", model.rank)
    check_indices(ws, "the model's rank", model.rank, n_rows, 0, model.n_points)
    if n_rows > 1:
        check_pointer(ws, "the model's merges", model.merges)
        check_pointer(ws, "the model's heights", model.heights)
        check_indices(ws, "the model's merges", model.merges, 2 * (n_rows - 1), 0, n_rows)


cdef inline void fail_on_cycle(Workspace* ws, Py_ssize_t merge) noexcept nogil:
    """Report the one damage that `check_hierarchy` leaves to be found while merging."""
    fail(ws, MC_BAD_VALUE, "the model's merge %.0f closes a cycle", merge, 0)


cdef inline const int32_t* merge_order(Workspace* ws, const mc_model* model) noexcept nogil:
    """Return the model's merges in the order in which they take place."""
    order = alloc_range(ws, model.n_rows - 1)
    sort_by(ws, order, model.n_unsorted, model.heights)
    return order


cdef inline void separate_heights(const mc_model* model, LinkageRow* linkage) noexcept nogil:
    """Make the heights between distinct points rise strictly, so that each count has a cut.

    Earlier merges give way, so that the last ones, which matter most, keep their heights.
    """
    cdef Py_ssize_t step
    cdef Py_ssize_t n_merges = model.n_rows - 1
    cdef Py_ssize_t n_within_points = model.n_rows - model.n_points
    cdef double height = INFINITY
    for step in reversed(range(n_merges)):
        height = min(linkage[step].height, nextafter(height, 0))
        linkage[step].height = height
    # Heights that reached zero could not give way, so they rise from there instead.
    height = 0
    for step in range(n_within_points, n_merges):
        height = max(linkage[step].height, nextafter(height, INFINITY))
        linkage[step].height = height


cdef inline void fill_linkage(Workspace* ws, const mc_model* model, double* matrix) noexcept nogil:
    """Write SciPy's linkage matrix, in which the cluster made at a step has the id n + step."""
    cdef Py_ssize_t n = model.n_rows
    cdef Py_ssize_t row, step, merge
    cdef int32_t a, b, joined
    linkage = <LinkageRow*>matrix
    sets = new_disjoint_sets(ws, n)
    cluster_id = alloc_range(ws, n)  # of each set, at the row that stands for it
    size = alloc_doubles(ws, n)  # likewise
    order = merge_order(ws, model)
    if failed(ws):
        return
    for row in range(n):
        size[row] = 1
    for step in range(n - 1):
        merge = order[step]
        a = find_set(sets, model.merges[2 * merge])
        b = find_set(sets, model.merges[2 * merge + 1])
        if not unite(sets, a, b):
            fail_on_cycle(ws, merge)
            return
        linkage[step].lower_id = min(cluster_id[a], cluster_id[b])
        linkage[step].higher_id = max(cluster_id[a], cluster_id[b])
        linkage[step].height = model.heights[merge]
        linkage[step].size = size[a] + size[b]
        joined = min(a, b)
        size[joined] = linkage[step].size
        cluster_id[joined] = <int32_t>(n + step)
    separate_heights(model, linkage)
