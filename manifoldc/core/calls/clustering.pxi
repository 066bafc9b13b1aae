# The clusterers, and what can be done with their models.

from libc.stdint cimport int32_t
from libc.stdlib cimport calloc
from libc.string cimport memset

from manifoldc.core.calls.fitting cimport cluster, cluster_graph
from manifoldc.core.calls.frame cimport begin, begin_on_model, begin_on_rows, end, has
from manifoldc.core.calls.options cimport check_option, read_options
from manifoldc.core.ghcpc.method cimport ghcpc
from manifoldc.core.hcpc.method cimport hcpc
from manifoldc.core.hcpc.pha cimport cspv, pha
from manifoldc.core.hcpc.single_stages cimport gamma_clusters, minimum_linkage
from manifoldc.core.header cimport (
    MC_BAD_SHAPE, MC_MAX_ROWS, MC_NO_MEMORY, MC_NULL_POINTER, MC_OK, MC_PRECOMPUTED, mc_graph,
    mc_model, mc_options, mc_predictor, mc_status, mc_workspace,
)
from manifoldc.core.model.fit cimport Method
from manifoldc.core.model.hierarchy cimport check_count, cut_hierarchy, fill_linkage
from manifoldc.core.model.predictor cimport (
    Predictor, build_predictor, free_predictor, nearest, predict, predict_from_graph,
)
from manifoldc.core.runtime.arena cimport trim_arena
from manifoldc.core.runtime.checks cimport check_pointer, check_size
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.entrance cimport RowInput


cdef inline void forget_model(Workspace* ws) noexcept nogil:
    ws.kept.used = 0
    memset(&ws.model, 0, sizeof(mc_model))


cdef inline mc_status run_method(
    mc_workspace* workspace, Method method, const double* x, size_t n, size_t d,
    const mc_options* options, int32_t* labels,
) noexcept nogil:
    cdef RowInput data
    ws = <Workspace*>workspace
    forget_model(ws)
    if begin_on_rows(workspace, &data, x, n, d, options, labels):
        cluster(ws, method, &data, labels)
    ws.has_model = end(workspace) == MC_OK
    return ws.status


cdef public mc_status mc_ghcpc_graph(
    mc_workspace* workspace, const mc_graph* graph, const mc_options* options, int32_t* labels
) noexcept nogil:
    ws = <Workspace*>workspace
    if not begin(workspace):
        return MC_NULL_POINTER
    forget_model(ws)
    read = read_options(ws, options)
    if has(workspace, "graph", graph) and graph.n_nodes > 0 and has(workspace, "labels", labels):
        cluster_graph(ws, graph, &read, labels)
    ws.has_model = end(workspace) == MC_OK
    return ws.status


cdef public mc_status mc_ghcpc(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    return run_method(workspace, ghcpc, x, n, d, options, labels)


cdef public mc_status mc_hcpc(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    return run_method(workspace, hcpc, x, n, d, options, labels)


cdef public mc_status mc_pha(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    return run_method(workspace, pha, x, n, d, options, labels)


cdef public mc_status mc_cspv(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    return run_method(workspace, cspv, x, n, d, options, labels)


cdef public mc_status mc_gamma_clusters(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    return run_method(workspace, gamma_clusters, x, n, d, options, labels)


cdef public mc_status mc_minimum_linkage(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    return run_method(workspace, minimum_linkage, x, n, d, options, labels)


cdef public mc_status mc_cut(
    mc_workspace* workspace, const mc_model* model, size_t n_clusters, int assign_noise,
    int32_t* labels,
) noexcept nogil:
    ws = <Workspace*>workspace
    if begin_on_model(workspace, model) and has(workspace, "labels", labels):
        check_option(ws, "n_clusters", n_clusters, 1, MC_MAX_ROWS)
        check_count(ws, n_clusters, model.n_points)
        cut_hierarchy(ws, model, 0 if failed(ws) else n_clusters, assign_noise, labels)
    return end(workspace)


cdef public mc_status mc_linkage(
    mc_workspace* workspace, const mc_model* model, double* linkage
) noexcept nogil:
    if begin_on_model(workspace, model) and model.n_rows > 1 and has(workspace, "linkage", linkage):
        fill_linkage(<Workspace*>workspace, model, linkage)
    return end(workspace)


cdef inline void new_predictor(
    mc_workspace* workspace, const mc_model* model, RowInput* data, Predictor** out
) noexcept nogil:
    """Build in an empty arena, and give that to the predictor."""
    ws = <Workspace*>workspace
    predictor = <Predictor*>calloc(1, sizeof(Predictor))
    if predictor == NULL:
        fail(ws, MC_NO_MEMORY, "could not allocate a predictor", 0, 0)
        return
    ws.scratch, predictor.memory = predictor.memory, ws.scratch
    build_predictor(ws, predictor, model, data)
    ws.scratch, predictor.memory = predictor.memory, ws.scratch
    trim_arena(&predictor.memory)
    if end(workspace) == MC_OK:
        out[0] = predictor
    else:
        free_predictor(predictor)


cdef public mc_status mc_predictor_new(
    mc_workspace* workspace, const mc_model* model, const double* x, size_t d,
    const mc_options* options, mc_predictor** predictor,
) noexcept nogil:
    ws = <Workspace*>workspace
    if not (begin(workspace) and has(workspace, "predictor", predictor)):
        return end(workspace)
    predictor[0] = NULL
    if has(workspace, "model", model):
        data = RowInput(x, model.n_rows, d, read_options(ws, options))
        data.options.weights = model.weights
        check_size(ws, "X", model.n_rows, d)
        if data.n == 0 or d == 0:
            fail(ws, MC_BAD_SHAPE, "a predictor needs a fit with rows and columns", 0, 0)
        if data.options.metric == MC_PRECOMPUTED:
            data.d = data.n
        else:
            check_pointer(ws, "X", x)
        if has(workspace, "the model's labels", model.labels):
            new_predictor(workspace, model, &data, <Predictor**>predictor)
            return ws.status
    return end(workspace)


cdef public mc_status mc_predict(
    mc_workspace* workspace, const mc_predictor* predictor, const double* x, size_t n, size_t d,
    int32_t* labels,
) noexcept nogil:
    cdef RowInput data
    ws = <Workspace*>workspace
    if begin_on_rows(workspace, &data, x, n, d, NULL, labels):
        if has(workspace, "predictor", predictor):
            predict(ws, <const Predictor*>predictor, &data, labels)
    return end(workspace)


cdef public mc_status mc_nearest(
    mc_workspace* workspace, const mc_predictor* predictor, const double* x, size_t n, size_t d,
    int32_t* rows, double* distances,
) noexcept nogil:
    cdef RowInput data
    ws = <Workspace*>workspace
    if begin_on_rows(workspace, &data, x, n, d, NULL, rows):
        if has(workspace, "predictor", predictor) and has(workspace, "distances", distances):
            nearest(ws, <const Predictor*>predictor, &data, rows, distances)
    return end(workspace)


cdef public mc_status mc_predict_graph(
    mc_workspace* workspace, const mc_predictor* predictor, const mc_graph* graph, int32_t* labels
) noexcept nogil:
    if begin(workspace) and has(workspace, "graph", graph) and graph.n_nodes > 0:
        if has(workspace, "predictor", predictor) and has(workspace, "labels", labels):
            predict_from_graph(<Workspace*>workspace, <const Predictor*>predictor, graph, labels)
    return end(workspace)
