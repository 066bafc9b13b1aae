# What can be done with a model: cuts, the linkage matrix, and labels for new rows.

from libc.stdint cimport int32_t

from manifoldc.core.calls.call cimport begin_call, check_required, end_call, read_rows
from manifoldc.core.calls.options cimport check_option, read_accuracy, read_options
from manifoldc.core.frames.friends cimport core_rows_of, is_flat_model
from manifoldc.core.header cimport (
    MC_BAD_SHAPE, MC_MAX_ROWS, MC_OK, MC_PRECOMPUTED, mc_graph, mc_model, mc_options, mc_predictor,
    mc_status, mc_workspace,
)
from manifoldc.core.model.cut cimport check_cluster_count, cut_model
from manifoldc.core.model.hierarchy cimport check_hierarchy, fill_linkage
from manifoldc.core.model.predictor cimport (
    Predictor, free_predictor, nearest_fitted_rows, new_predictor, predict_from_graph,
    predict_from_rows,
)
from manifoldc.core.runtime.checks cimport check_pointer, check_size
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.entrance cimport RowInput
from manifoldc.core.space.metric cimport ALWAYS_EXACT, EXACT_IF_FAST
from manifoldc.core.space.source cimport read_source


cdef public mc_status mc_cut(
    mc_workspace* workspace, const mc_model* model, size_t n_clusters, int assign_noise,
    int32_t* labels,
) noexcept nogil:
    ws = begin_call(workspace)
    check_pointer(ws, "model", model)
    if failed(ws) or model.n_rows == 0:
        return end_call(ws)
    check_hierarchy(ws, model)
    check_pointer(ws, "labels", labels)
    # A count of 0 is only for the model that found no clusters.
    check_option(ws, "n_clusters", n_clusters, model.n_clusters > 0, MC_MAX_ROWS)
    check_cluster_count(ws, n_clusters, model.n_points)
    if failed(ws):
        return end_call(ws)
    cut_model(ws, model, n_clusters, assign_noise, labels)
    return end_call(ws)


cdef public mc_status mc_linkage(
    mc_workspace* workspace, const mc_model* model, double* linkage
) noexcept nogil:
    ws = begin_call(workspace)
    check_pointer(ws, "model", model)
    if failed(ws) or model.n_rows == 0:
        return end_call(ws)
    check_hierarchy(ws, model)
    check_required(ws, "linkage", linkage, model.n_rows - 1)
    if failed(ws) or model.n_rows == 1:
        return end_call(ws)
    fill_linkage(ws, model, linkage)
    return end_call(ws)


cdef inline RowInput read_fitted_rows(
    Workspace* ws, const mc_model* model, const void* x, size_t d, const mc_options* options
) noexcept nogil:
    """Stand in for `read_rows` where the model gives the count of rows, and their weights."""
    cdef RowInput data
    data.n = model.n_rows
    data.d = d
    data.options = read_options(ws, options)
    data.accuracy = ALWAYS_EXACT
    data.may_borrow = False
    data.x = read_source(ws, x, d, &data.options)
    data.options.weights = model.weights
    check_size(ws, "X", model.n_rows, d)
    if model.n_rows == 0 or d == 0:
        fail(ws, MC_BAD_SHAPE, "a predictor needs a fit with rows and columns", 0, 0)
    if data.options.metric == MC_PRECOMPUTED:
        data.d = data.n
    else:
        check_pointer(ws, "X", x)
    return data


cdef public mc_status mc_predictor_new(
    mc_workspace* workspace, const mc_model* model, const void* x, size_t d,
    const mc_options* options, mc_predictor** predictor,
) noexcept nogil:
    cdef mc_model cores
    ws = begin_call(workspace)
    check_pointer(ws, "predictor", predictor)
    if failed(ws):
        return end_call(ws)
    predictor[0] = NULL
    check_pointer(ws, "model", model)
    if failed(ws):
        return end_call(ws)
    data = read_fitted_rows(ws, model, x, d, options)
    check_pointer(ws, "the model's labels", model.labels)
    if failed(ws):
        return end_call(ws)
    if is_flat_model(model, &data.options):
        cores = core_rows_of(ws, model, &data)
        model = &cores
    if model.outlier_score != NULL:  # Of all the models, only GHCPC's has these.
        data.accuracy = read_accuracy(&data.options, EXACT_IF_FAST)
    built = new_predictor(ws, model, &data)
    if end_call(ws) == MC_OK:
        predictor[0] = <mc_predictor*>built
    else:
        free_predictor(built)
    return ws.status


cdef public mc_status mc_predict_strided(
    mc_workspace* workspace, const mc_predictor* predictor, const void* x, size_t n, size_t d,
    const mc_options* options, int32_t* labels,
) noexcept nogil:
    ws = begin_call(workspace)
    data = read_rows(ws, x, n, d, options)
    check_required(ws, "predictor", predictor, n)
    check_required(ws, "labels", labels, n)
    if failed(ws) or n == 0:
        return end_call(ws)
    predict_from_rows(ws, <const Predictor*>predictor, &data, labels)
    return end_call(ws)


cdef public mc_status mc_predict(
    mc_workspace* workspace, const mc_predictor* predictor, const double* x, size_t n, size_t d,
    int32_t* labels,
) noexcept nogil:
    return mc_predict_strided(workspace, predictor, x, n, d, NULL, labels)


cdef public mc_status mc_predict_graph(
    mc_workspace* workspace, const mc_predictor* predictor, const mc_graph* graph, int32_t* labels
) noexcept nogil:
    ws = begin_call(workspace)
    check_pointer(ws, "graph", graph)
    if failed(ws) or graph.n_nodes == 0:
        return end_call(ws)
    check_pointer(ws, "predictor", predictor)
    check_pointer(ws, "labels", labels)
    if failed(ws):
        return end_call(ws)
    predict_from_graph(ws, <const Predictor*>predictor, graph, labels)
    return end_call(ws)


cdef public mc_status mc_nearest_strided(
    mc_workspace* workspace, const mc_predictor* predictor, const void* x, size_t n, size_t d,
    const mc_options* options, int32_t* rows, double* distances,
) noexcept nogil:
    ws = begin_call(workspace)
    data = read_rows(ws, x, n, d, options)
    check_required(ws, "predictor", predictor, n)
    check_required(ws, "rows", rows, n)
    check_required(ws, "distances", distances, n)
    if failed(ws) or n == 0:
        return end_call(ws)
    nearest_fitted_rows(ws, <const Predictor*>predictor, &data, rows, distances)
    return end_call(ws)


cdef public mc_status mc_nearest(
    mc_workspace* workspace, const mc_predictor* predictor, const double* x, size_t n, size_t d,
    int32_t* rows, double* distances,
) noexcept nogil:
    return mc_nearest_strided(workspace, predictor, x, n, d, NULL, rows, distances)
