# cython: cdivision=True, cpow=True, infer_types=True
"""A fit's results for points become the workspace's model: results for rows, in the caller's units.

To keep a new result for each row, add a line to `keep_row_results`.
"""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from manifoldc.core.model.cut cimport cut_fit, hide_noise
from manifoldc.core.model.fit cimport Fit
from manifoldc.core.model.row_results cimport (
    INTEGER_COLUMN, LENGTH_COLUMN, NOISE_COLUMN, OUTLIER_SCORE_COLUMN, PARENT_COLUMN,
    POTENTIAL_COLUMN, PROBABILITY_COLUMN, RHO_COLUMN, SPAN_COLUMN, ColumnKind, ResultTable,
    add_column, new_result_table, spread_to_rows, to_callers_units, value_size,
)
from manifoldc.core.runtime.memory cimport alloc_in, alloc_indices, alloc_zeros
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport power_of_two, times_power

cdef enum:
    # The merges in one task. Each takes very little time, so a task needs many.
    MERGES_PER_TASK = 4096


cdef struct MergeRowsJob:
    const Fit* fit
    int32_t* merges  # two rows for each of the fit's merges
    double* heights  # one for each


cdef inline void* alloc_kept(Workspace* ws, Py_ssize_t count, size_t item_size) noexcept nogil:
    """Return memory that lasts until the workspace's next fit."""
    return alloc_in(ws, &ws.kept, count, item_size)


cdef inline void* keep_copy(
    Workspace* ws, const void* array, Py_ssize_t count, size_t item_size
) noexcept nogil:
    """Return a kept copy of an array, or NULL for NULL."""
    if array == NULL:
        return NULL
    copy = alloc_kept(ws, count, item_size)
    if failed(ws):
        return NULL
    return memcpy(copy, array, count * item_size)


cdef inline void* keep_column(
    Workspace* ws, ResultTable* table, ColumnKind kind, const void* by_point
) noexcept nogil:
    """Return a kept array that `spread_to_rows` will fill, or NULL if the fit has no such one."""
    if by_point == NULL:
        return NULL
    by_row = alloc_kept(ws, table.fit.rows.count, value_size(kind))
    add_column(table, kind, by_point, by_row)
    return by_row


cdef inline void keep_row_results(
    Workspace* ws, const Fit* fit, const int32_t* point_labels, int32_t* labels
) noexcept nogil:
    """Fill the caller's labels, and the model's other results for each row."""
    model = &ws.model
    table = new_result_table(fit)
    add_column(&table, INTEGER_COLUMN, point_labels, labels)
    model.rank = <int32_t*>keep_column(ws, &table, INTEGER_COLUMN, fit.points.rank)
    model.potential = <double*>keep_column(ws, &table, POTENTIAL_COLUMN, fit.potential)
    model.parent = <int32_t*>keep_column(ws, &table, PARENT_COLUMN, fit.tree.parent)
    model.rho = <double*>keep_column(ws, &table, RHO_COLUMN, fit.tree.rho)
    model.noise = <uint8_t*>keep_column(ws, &table, NOISE_COLUMN, fit.noise)
    model.reach = <double*>keep_column(ws, &table, SPAN_COLUMN, fit.reach)
    model.outlier_score = <double*>keep_column(ws, &table, OUTLIER_SCORE_COLUMN, fit.outlier_score)
    model.probabilities = <double*>keep_column(ws, &table, PROBABILITY_COLUMN, fit.probability)
    spread_to_rows(ws, &table)


cdef inline bint lies_lower(const Fit* fit, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    """Compare two points by potential, and then by their coordinates."""
    if fit.potential[a] == fit.potential[b]:
        return fit.points.rank[a] < fit.points.rank[b]
    return fit.potential[a] < fit.potential[b]


cdef inline void keep_centers(
    Workspace* ws, const Fit* fit, const int32_t* point_labels, const uint8_t* all_hidden
) noexcept nogil:
    """A centre is its cluster's point of lowest potential, among those that carry its label."""
    cdef Py_ssize_t n_clusters = ws.model.n_clusters
    cdef Py_ssize_t point, label
    cdef bint hides_noise = fit.noise != NULL and not fit.options.assign_noise
    centers = <int32_t*>alloc_kept(ws, n_clusters, sizeof(int32_t))
    ws.model.centers = centers
    if failed(ws) or n_clusters == 0:
        return
    for label in range(n_clusters):
        centers[label] = -1
    for point in range(fit.points.count):
        label = point_labels[point]
        if centers[label] < 0 or lies_lower(fit, point, centers[label]):
            if not (hides_noise and fit.noise[point]) or all_hidden[label]:
                centers[label] = <int32_t>point
    for label in range(n_clusters):
        centers[label] = fit.points.origin[centers[label]]


cdef inline void keep_cluster_scores(
    Workspace* ws, const Fit* fit, const int32_t* point_labels
) noexcept nogil:
    """Average the sureness of the method's own clusters over each cluster of the cut.

    Where the cut splits or joins them, it earns only the share of the weight that the two agree on.
    """
    cdef Py_ssize_t n_clusters = ws.model.n_clusters
    cdef Py_ssize_t point, label, own
    cdef double shared
    scores = <double*>alloc_kept(ws, n_clusters, sizeof(double))
    weight = <double*>alloc_zeros(ws, n_clusters, sizeof(double))
    own_weight = <double*>alloc_zeros(ws, fit.n_automatic_labels, sizeof(double))
    if failed(ws):
        return
    memset(scores, 0, n_clusters * sizeof(double))
    ws.model.cluster_scores = scores
    if fit.n_clusters == 0:
        return
    if n_clusters == fit.n_clusters:
        for point in range(fit.points.count):
            scores[point_labels[point]] = fit.sureness[fit.automatic_label[point]]
        return
    for point in range(fit.points.count):
        weight[point_labels[point]] += fit.points.weight[point]
        own_weight[fit.automatic_label[point]] += fit.points.weight[point]
    for point in range(fit.points.count):
        label = point_labels[point]
        own = fit.automatic_label[point]
        shared = min(weight[label], own_weight[own]) / max(weight[label], own_weight[own])
        scores[label] += fit.sureness[own] * shared * fit.points.weight[point] / weight[label]


cdef inline void merge_followers(const Fit* fit, int32_t* merges, double* heights) noexcept nogil:
    """Write a merge at height 0 between each follower and its point's origin."""
    cdef Py_ssize_t row
    cdef Py_ssize_t count = 0
    cdef int32_t origin
    for row in range(fit.rows.count):
        # Followers come in no order, so a branch would be slow. Every row writes a merge, and
        # that of an origin is overwritten by the next.
        origin = fit.points.origin[fit.rows.point[row]]
        merges[2 * count] = <int32_t>row
        merges[2 * count + 1] = origin
        heights[count] = 0
        count += origin != row


cdef inline void merge_origins(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Write a range of the fit's merges between points as merges between their origins."""
    cdef Py_ssize_t i
    job = <MergeRowsJob*>context
    origin = job.fit.points.origin
    to_height = power_of_two(job.fit.height_exponent)
    for i in range(first, stop):
        edge = job.fit.merges.items[i]
        job.merges[2 * i] = origin[edge.a]
        job.merges[2 * i + 1] = origin[edge.b]
        job.heights[i] = times_power(edge.length, to_height)


cdef inline void keep_merges(Workspace* ws, const Fit* fit) noexcept nogil:
    """Keep the hierarchy of the rows, in which the followers join their points first."""
    cdef Py_ssize_t n_followers = fit.rows.count - fit.points.count
    cdef MergeRowsJob job
    # There is one merge fewer than there are rows, but `merge_followers` may write one more.
    merges = <int32_t*>alloc_kept(ws, 2 * fit.rows.count, sizeof(int32_t))
    heights = <double*>alloc_kept(ws, fit.rows.count, sizeof(double))
    if failed(ws):
        return
    if n_followers > 0:
        merge_followers(fit, merges, heights)
    job.fit = fit
    job.merges = merges + 2 * n_followers
    job.heights = heights + n_followers
    parallel_ranges(ws, merge_origins, &job, fit.merges.count, MERGES_PER_TASK)
    ws.model.merges = merges
    ws.model.heights = heights
    if fit.n_unsorted > 0:
        ws.model.n_unsorted = n_followers + fit.n_unsorted


cdef inline void keep_model(Workspace* ws, Fit* fit, int32_t* labels) noexcept nogil:
    """Cut a finished fit, and fill the caller's labels and the model, which starts as zeros."""
    cdef Py_ssize_t n_rows = fit.rows.count
    options = fit.options
    model = &ws.model
    model.n_rows = n_rows
    model.n_points = fit.points.count
    model.n_clusters = options.n_clusters if options.n_clusters > 0 else <size_t>fit.n_clusters
    model.delta = times_power(fit.delta, to_callers_units(fit, LENGTH_COLUMN))

    point_labels = alloc_indices(ws, fit.points.count)
    all_hidden = cut_fit(ws, fit, max(<Py_ssize_t>model.n_clusters, 1), point_labels)
    keep_row_results(ws, fit, point_labels, labels)
    if failed(ws):
        return
    if model.n_clusters == 0:
        memset(labels, -1, n_rows * sizeof(int32_t))
    elif model.noise != NULL and not options.assign_noise:
        hide_noise(labels, n_rows, model.noise, all_hidden)
    model.labels = <int32_t*>keep_copy(ws, labels, n_rows, sizeof(int32_t))
    model.weights = <double*>keep_copy(ws, options.weights, n_rows, sizeof(double))
    if fit.potential != NULL:
        keep_centers(ws, fit, point_labels, all_hidden)
    if fit.sureness != NULL:
        keep_cluster_scores(ws, fit, point_labels)
        model.n_suggested = fit.n_suggested
        model.suggested_counts = <int32_t*>keep_copy(
            ws, fit.suggested_counts, fit.n_suggested, sizeof(int32_t)
        )
    keep_merges(ws, fit)
