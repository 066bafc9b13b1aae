# cython: cdivision=True, cpow=True, infer_types=True
"""Labels for new rows: that of the nearest fitted row, or noise beyond that row's reach."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport calloc, free

from manifoldc.core.graph.adjacency cimport check_graph
from manifoldc.core.header cimport (
    MC_BAD_OPTION, MC_BAD_SHAPE, MC_BAD_VALUE, MC_NO_MEMORY, MC_PRECOMPUTED, mc_graph, mc_model,
)
from manifoldc.core.runtime.arena cimport Arena, free_arena, trim_arena
from manifoldc.core.runtime.checks cimport check_weights
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_flags, alloc_indices, alloc_range
from manifoldc.core.runtime.parallel cimport start_threads
from manifoldc.core.runtime.progress cimport begin_stage
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.entrance cimport RowInput, Rows, enter_rows, make_space
from manifoldc.core.space.locate cimport locate_rows, prepare_search_graph
from manifoldc.core.space.metric cimport (
    length_exponent, length_of, power_of_two, span_of, times_power,
)
from manifoldc.core.space.points cimport Points

cdef enum:
    # Rough costs, from which `start_threads` decides how many threads a call repays.
    INDEX_ROW_NANOSECONDS = 100  # to index each fitted row
    INDEX_COORDINATE_NANOSECONDS = 10  # and each value in it
    QUERY_COORDINATE_NANOSECONDS = 40  # for each value of a new row; a tree takes d times that


cdef struct Predictor:
    Arena memory  # holds all that the other fields point to
    Points points
    Py_ssize_t n_features  # with MC_PRECOMPUTED, the number of fitted rows
    bint labels_noise  # whether a new row can get -1 for being far away
    # These have an entry for each fitted row.
    int32_t* label
    double* reach  # a span in the caller's units; INFINITY unless `labels_noise`
    uint8_t* has_weight
    double* rank  # breaks ties; only with MC_PRECOMPUTED


cdef inline void copy_row_results(
    Workspace* ws, Predictor* predictor, const mc_model* model
) noexcept nogil:
    cdef Py_ssize_t n = model.n_rows
    cdef Py_ssize_t row
    predictor.label = alloc_indices(ws, n)
    predictor.reach = alloc_doubles(ws, n)
    predictor.has_weight = alloc_flags(ws, n)
    if failed(ws):
        return
    for row in range(n):
        predictor.label[row] = model.labels[row]
        predictor.reach[row] = model.reach[row] if predictor.labels_noise else INFINITY
        predictor.has_weight[row] = model.weights == NULL or model.weights[row] > 0


cdef inline void index_precomputed_rows(
    Workspace* ws, Predictor* predictor, const RowInput* data, const int32_t* rank
) noexcept nogil:
    """Make just enough of a set of points to scan precomputed distances to them.

    Ties go by the fit's ranks, so that they do not depend on the order of its rows.
    """
    cdef Py_ssize_t row
    points = &predictor.points
    check_weights(ws, data.options.weights, data.n)
    points.space = make_space(ws, data.n, &data.options)
    points.origin = alloc_indices(ws, data.n)
    points.by_rank = alloc_range(ws, data.n)
    predictor.rank = alloc_doubles(ws, data.n)
    if failed(ws):
        return
    for row in range(data.n):
        predictor.rank[row] = rank[row] if rank != NULL else row
        if predictor.has_weight[row]:
            points.origin[points.count] = <int32_t>row
            points.count += 1
    sort_by(ws, points.origin, points.count, predictor.rank)


cdef inline void index_coordinates(
    Workspace* ws, Predictor* predictor, const RowInput* data
) noexcept nogil:
    cdef Rows rows
    cdef double row_cost = INDEX_ROW_NANOSECONDS + INDEX_COORDINATE_NANOSECONDS * data.d
    begin_stage(ws, "points")
    start_threads(ws, data.n * row_cost)
    enter_rows(ws, &predictor.points, &rows, data)
    prepare_search_graph(ws, &predictor.points)


cdef inline Predictor* new_predictor(
    Workspace* ws, const mc_model* model, const RowInput* data
) noexcept nogil:
    """Build a predictor over the rows of a fit. The caller frees it, even after an error."""
    predictor = <Predictor*>calloc(1, sizeof(Predictor))
    if predictor == NULL:
        fail(ws, MC_NO_MEMORY, "could not allocate a predictor", 0, 0)
        return NULL
    predictor.n_features = data.d
    predictor.labels_noise = model.reach != NULL and not data.options.assign_noise
    # While the arenas are swapped, all that is allocated as scratch belongs to the predictor.
    ws.scratch, predictor.memory = predictor.memory, ws.scratch
    copy_row_results(ws, predictor, model)
    if data.options.metric == MC_PRECOMPUTED:
        index_precomputed_rows(ws, predictor, data, model.rank)
    else:
        index_coordinates(ws, predictor, data)
    ws.scratch, predictor.memory = predictor.memory, ws.scratch
    trim_arena(&predictor.memory)
    return predictor


cdef inline void free_predictor(Predictor* predictor) noexcept nogil:
    if predictor != NULL:
        free_arena(&predictor.memory)
        free(predictor)


cdef inline void search_fitted_rows(
    Workspace* ws, const Predictor* predictor, const RowInput* data, int32_t* rows, double* lengths
) noexcept nogil:
    """Find each new row's nearest fitted row of positive weight, and the length to it."""
    cdef Py_ssize_t n = data.n
    cdef Py_ssize_t d = data.d
    cdef Py_ssize_t i
    cdef double row_cost = QUERY_COORDINATE_NANOSECONDS * d
    points = &predictor.points
    if d != predictor.n_features:
        fail(ws, MC_BAD_SHAPE, "X has %.0f features, but the fit had %.0f", d, predictor.n_features)
        return
    if points.space.metric != MC_PRECOMPUTED:
        row_cost *= d
    begin_stage(ws, "predict")
    start_threads(ws, n * row_cost)
    every_row = alloc_range(ws, n)
    if failed(ws):
        return
    locate_rows(ws, points, &data.x, n, every_row, n, lengths, rows)
    if failed(ws):
        return
    # The search left points and keys in the two arrays.
    for i in range(n):
        rows[i] = points.origin[rows[i]]
        lengths[i] = length_of(&points.space, lengths[i])


cdef inline void nearest_fitted_rows(
    Workspace* ws, const Predictor* predictor, const RowInput* data, int32_t* rows,
    double* distances,
) noexcept nogil:
    """Do what `search_fitted_rows` does, with distances in the caller's units."""
    cdef Py_ssize_t i
    search_fitted_rows(ws, predictor, data, rows, distances)
    if failed(ws):
        return
    to_caller = power_of_two(-length_exponent(&predictor.points.space))
    for i in range(data.n):
        distances[i] = times_power(distances[i], to_caller)


cdef inline int32_t label_near(
    const Predictor* predictor, Py_ssize_t row, double span
) noexcept nogil:
    """Return the label of a new row that is this far, in the caller's units, from a fitted row."""
    return predictor.label[row] if span <= predictor.reach[row] else -1


cdef inline void predict_from_rows(
    Workspace* ws, const Predictor* predictor, const RowInput* data, int32_t* labels
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double span
    space = &predictor.points.space
    nearest_row = labels  # each entry is replaced by its label below
    lengths = alloc_doubles(ws, data.n)
    search_fitted_rows(ws, predictor, data, nearest_row, lengths)
    if failed(ws):
        return
    to_caller = power_of_two(-space.exponent)
    for i in range(data.n):
        span = times_power(span_of(space, lengths[i]), to_caller)
        labels[i] = label_near(predictor, nearest_row[i], span)


cdef inline int32_t nearest_target(
    const Predictor* predictor, const mc_graph* graph, Py_ssize_t node, double* distance
) noexcept nogil:
    """Return the nearest row of positive weight that a node has an edge to, or -1.

    Ties go to the lowest rank. The distance to it is left in `distance`.
    """
    cdef int64_t edge
    cdef int32_t row
    cdef int32_t nearest_row = -1
    cdef double length
    rank = predictor.rank
    distance[0] = INFINITY
    for edge in range(graph.offsets[node], graph.offsets[node + 1]):
        row = graph.targets[edge]
        length = graph.lengths[edge]
        if not predictor.has_weight[row] or length == INFINITY:
            continue
        if length < distance[0] or (length == distance[0] and rank[row] < rank[nearest_row]):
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
        if row >= 0:
            labels[node] = label_near(predictor, row, distance)
        elif predictor.labels_noise:
            labels[node] = -1
        else:
            fail(ws, MC_BAD_VALUE, "X has no distance to a fitted row at row %.0f", node, 0)
            return
