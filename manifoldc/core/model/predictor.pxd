# cython: cdivision=True, cpow=True, infer_types=True
"""Labels for new rows: that of the nearest fitted row, or noise beyond that row's reach."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free

from manifoldc.core.graph.adjacency cimport check_graph
from manifoldc.core.header cimport (
    MC_BAD_OPTION, MC_BAD_SHAPE, MC_BAD_VALUE, MC_PRECOMPUTED, mc_graph, mc_model, mc_options,
)
from manifoldc.core.runtime.arena cimport Arena, free_arena
from manifoldc.core.runtime.checks cimport check_weights
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_flags, alloc_indices
from manifoldc.core.runtime.parallel cimport start_threads
from manifoldc.core.runtime.progress cimport begin_stage
from manifoldc.core.runtime.sets cimport new_disjoint_sets
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.entrance cimport RowInput, Rows, enter_rows, make_space
from manifoldc.core.space.locate cimport locate_rows
from manifoldc.core.space.metric cimport (
    length_exponent, length_of, power_of_two, span_of, times_power,
)
from manifoldc.core.space.points cimport Points


cdef struct Predictor:
    Arena memory
    Points points
    Py_ssize_t n_features
    int32_t* label  # for each row of the fit
    double* reach
    uint8_t* has_weight
    bint labels_noise


cdef inline void list_weighted_rows(
    Workspace* ws, Points* points, Py_ssize_t n, const mc_options* options
) noexcept nogil:
    """Make just enough of a set of points to scan precomputed distances to them."""
    check_weights(ws, options.weights, n)
    points.space = make_space(ws, n, options)
    points.origin, points.by_rank = alloc_indices(ws, n), new_disjoint_sets(ws, n)
    for row in range(0 if failed(ws) else n):
        points.origin[points.count] = <int32_t>row
        points.count += options.weights == NULL or options.weights[row] > 0


cdef inline void build_predictor(
    Workspace* ws, Predictor* predictor, const mc_model* model, const RowInput* data
) noexcept nogil:
    """Build in the workspace's scratch memory, which the caller then hands to the predictor."""
    cdef Rows rows
    cdef Py_ssize_t n = model.n_rows
    options = &data.options
    cdef bint open_ended = options.assign_noise or model.reach == NULL
    predictor.n_features = data.d
    predictor.labels_noise = not open_ended
    predictor.has_weight = alloc_flags(ws, n)
    predictor.label, predictor.reach = alloc_indices(ws, n), alloc_doubles(ws, n)
    if failed(ws):
        return
    for row in range(n):
        predictor.label[row] = model.labels[row]
        predictor.has_weight[row] = model.weights == NULL or model.weights[row] > 0
        predictor.reach[row] = INFINITY if open_ended else model.reach[row]
    if options.metric == MC_PRECOMPUTED:
        list_weighted_rows(ws, &predictor.points, n, options)
    else:
        begin_stage(ws, "points")
        start_threads(ws, <double>n * (100 + 10 * data.d))
        enter_rows(ws, &predictor.points, &rows, data)


cdef inline void find_rows(
    Workspace* ws, const Predictor* predictor, const RowInput* data, int32_t* rows, double* lengths
) noexcept nogil:
    """Find the nearest fitted rows, and the rescaled distances to them."""
    n, d, points, space = data.n, data.d, &predictor.points, &predictor.points.space
    if d != predictor.n_features:
        fail(ws, MC_BAD_SHAPE, "X has %.0f features, but the fit had %.0f", d, predictor.n_features)
    begin_stage(ws, "predict")
    start_threads(ws, n * 40.0 * d * (1 if space.matrix_size else d))
    locate_rows(ws, points, data.x, n, new_disjoint_sets(ws, n), n, lengths, rows)
    for i in range(0 if failed(ws) else n):
        rows[i], lengths[i] = points.origin[rows[i]], length_of(space, lengths[i])


cdef inline void nearest(
    Workspace* ws, const Predictor* predictor, const RowInput* data, int32_t* rows, double* distances
) noexcept nogil:
    find_rows(ws, predictor, data, rows, distances)
    to_caller = power_of_two(-length_exponent(&predictor.points.space))
    for i in range(0 if failed(ws) else data.n):
        distances[i] = times_power(distances[i], to_caller)


cdef inline void predict(
    Workspace* ws, const Predictor* predictor, const RowInput* data, int32_t* labels
) noexcept nogil:
    space, lengths = &predictor.points.space, alloc_doubles(ws, data.n)
    find_rows(ws, predictor, data, labels, lengths)
    to_caller = power_of_two(-space.exponent)
    for i in range(0 if failed(ws) else data.n):
        away = times_power(span_of(space, lengths[i]), to_caller)
        labels[i] = predictor.label[labels[i]] if away <= predictor.reach[labels[i]] else -1


cdef inline int32_t nearest_target(
    const Predictor* predictor, const mc_graph* graph, Py_ssize_t node, double* distance
) noexcept nogil:
    """Return the nearest row of positive weight that a node has an edge to, or -1.

    Ties go to the lowest row. The distance to it is left in `distance`.
    """
    cdef int64_t edge
    cdef int32_t row
    cdef int32_t nearest_row = -1
    cdef double length
    distance[0] = INFINITY
    for edge in range(graph.offsets[node], graph.offsets[node + 1]):
        row = graph.targets[edge]
        length = graph.lengths[edge]
        if not predictor.has_weight[row]:
            continue
        if length < distance[0] or (length == distance[0] and row < nearest_row):
            nearest_row = row
            distance[0] = length
    return nearest_row


cdef inline void predict_from_graph(
    Workspace* ws, const Predictor* predictor, const mc_graph* graph, int32_t* labels
) noexcept nogil:
    """Label new rows from their distances to only some of the fitted rows."""
    cdef Py_ssize_t node
    cdef int32_t row
    cdef double distance = INFINITY
    if predictor.points.space.metric != MC_PRECOMPUTED:
        fail(ws, MC_BAD_OPTION, "a graph needs a predictor with the precomputed metric", 0, 0)
    check_graph(ws, graph, predictor.n_features)
    begin_stage(ws, "predict")
    if failed(ws):
        return
    for node in range(<Py_ssize_t>graph.n_nodes):
        row = nearest_target(predictor, graph, node, &distance)
        if row < 0 and not predictor.labels_noise:
            fail(ws, MC_BAD_VALUE, "X has no distance to a fitted row at row %.0f", node, 0)
            return
        if row >= 0 and distance <= predictor.reach[row]:
            labels[node] = predictor.label[row]
        else:
            labels[node] = -1


cdef inline void free_predictor(Predictor* predictor) noexcept nogil:
    if predictor != NULL:
        free_arena(&predictor.memory)
        free(predictor)
