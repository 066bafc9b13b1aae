# cython: cdivision=True, cpow=True, infer_types=True
"""Friends of friends: minimum linkage stopped at a cutoff, and with `min_samples` DBSCAN."""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from manifoldc.core.frames.grid cimport Grid, build_grid
from manifoldc.core.frames.grid_friends cimport group_by_grid
from manifoldc.core.frames.groups cimport Groups, span_of_distance, weighs_at_least
from manifoldc.core.frames.tree_friends cimport group_by_tree
from manifoldc.core.header cimport mc_model, mc_options
from manifoldc.core.model.cut cimport rounded_weight
from manifoldc.core.model.keep cimport alloc_kept, keep_copy
from manifoldc.core.runtime.checks cimport check_weights
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_flags, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport start_threads
from manifoldc.core.runtime.progress cimport begin_stage
from manifoldc.core.runtime.sort cimport SortItem, sort_items, sort_key
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.entrance cimport RowInput

cdef enum:
    # Rough costs, from which `start_threads` decides how many threads a call repays.
    GRID_ROW_NANOSECONDS = 50  # for each row
    TREE_COORDINATE_NANOSECONDS = 100  # for each value


cdef inline Groups find_groups(Workspace* ws, const RowInput* data, int32_t* labels) noexcept nogil:
    """Search through the grid if it suits the rows, and otherwise through the tree."""
    cdef Py_ssize_t row
    cdef Grid grid
    cdef Groups groups = Groups(count=0, of_row=labels, is_core=alloc_flags(ws, data.n))
    weights = data.options.weights
    check_weights(ws, weights, data.n)
    if failed(ws):
        return groups
    for row in range(data.n):
        groups.is_core[row] = weights == NULL or weights[row] > 0

    since = mark_scratch(ws)
    start_threads(ws, <double>data.n * GRID_ROW_NANOSECONDS)
    if build_grid(ws, &grid, data):
        group_by_grid(ws, &grid, &data.options, &groups)
    else:
        release_scratch(ws, since)
        start_threads(ws, <double>data.n * data.d * TREE_COORDINATE_NANOSECONDS)
        group_by_tree(ws, data, &groups)
    release_scratch(ws, since)
    return groups


cdef inline Py_ssize_t number_clusters(
    Workspace* ws, const RowInput* data, const Groups* groups
) noexcept nogil:
    """Turn each row's group into its label, and return how many groups are large enough for one."""
    cdef Py_ssize_t row, group, label
    cdef Py_ssize_t n_clusters = 0
    cdef double least = data.options.min_cluster_size
    weights = data.options.weights
    of_row = groups.of_row
    # These are sized by the rows, whose number does not change from frame to frame.
    weight = alloc_doubles(ws, data.n + 1)
    label_of = alloc_indices(ws, data.n + 1)
    items = <SortItem*>alloc(ws, 2 * data.n, sizeof(SortItem))
    if failed(ws):
        return 0
    # The first entries are for the rows that are in no group.
    memset(weight, 0, (groups.count + 1) * sizeof(double))
    memset(label_of, -1, (groups.count + 1) * sizeof(int32_t))
    weight += 1
    label_of += 1

    for row in range(data.n):
        weight[of_row[row]] += weights[row] if weights != NULL else 1
    for group in range(groups.count):
        items[n_clusters].key = sort_key(-rounded_weight(weight[group]))
        items[n_clusters].index = <int32_t>group
        n_clusters += weighs_at_least(weight[group], least)
    sort_items(ws, items, items + n_clusters, n_clusters)
    if failed(ws):
        return 0
    for label in range(n_clusters):
        label_of[items[label].index] = <int32_t>label
    for row in range(data.n):
        of_row[row] = label_of[of_row[row]]
    return n_clusters


cdef inline void keep_flat_model(
    Workspace* ws, const RowInput* data, const Groups* groups, Py_ssize_t n_clusters
) noexcept nogil:
    """Fill the workspace's model, which starts as zeros, from groups that have become labels."""
    cdef Py_ssize_t row
    cdef Py_ssize_t n = data.n
    cdef double span = span_of_distance(data.options.metric, data.options.cutoff)
    labels = groups.of_row
    is_core = groups.is_core
    noise = <uint8_t*>alloc_kept(ws, n, sizeof(uint8_t))
    reach = <double*>alloc_kept(ws, n, sizeof(double))
    ws.model.labels = <int32_t*>keep_copy(ws, labels, n, sizeof(int32_t))
    ws.model.weights = <double*>keep_copy(ws, data.options.weights, n, sizeof(double))
    if failed(ws):
        return
    for row in range(n):
        noise[row] = labels[row] < 0
    for row in range(n):
        reach[row] = span if is_core[row] else -1
    ws.model.n_rows = n
    ws.model.n_clusters = n_clusters
    ws.model.noise = noise
    ws.model.reach = reach


cdef inline void friends_of_friends(
    Workspace* ws, const RowInput* data, int32_t* labels
) noexcept nogil:
    """Label at least one row, and keep the model."""
    cdef Py_ssize_t n_clusters
    begin_stage(ws, "points")
    groups = find_groups(ws, data, labels)
    begin_stage(ws, "labels")
    n_clusters = number_clusters(ws, data, &groups)
    keep_flat_model(ws, data, &groups, n_clusters)


# New rows


cdef inline bint is_flat_model(const mc_model* model, const mc_options* options) noexcept nogil:
    """Tell whether a caller's model, with the options of its fit, is one of `keep_flat_model`."""
    return options.cutoff > 0 and model.n_points == 0 and model.reach != NULL


cdef inline mc_model core_rows_of(
    Workspace* ws, const mc_model* model, RowInput* data
) noexcept nogil:
    """Return a model, and change its rows to match, whose predictor places a row as a fit does.

    Only the core rows have weight in it, and a row beyond their reach is noise.
    """
    cdef mc_model cores
    cdef Py_ssize_t row
    cdef bint has_core = False
    memset(&cores, 0, sizeof(cores))
    weights = alloc_doubles(ws, data.n)
    if failed(ws):
        return cores
    for row in range(data.n):
        weights[row] = model.reach[row] >= 0
        has_core |= model.reach[row] >= 0
    cores.n_rows = model.n_rows
    cores.labels = model.labels
    cores.reach = model.reach
    if has_core:  # If not, any row will do, as nothing is within its reach.
        cores.weights = weights
    data.options.weights = cores.weights
    data.options.assign_noise = False
    return cores
