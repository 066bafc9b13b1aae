# The clusterers, and what can be done with their models.

from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.api.options cimport check_range
from manifoldc.core.methods.fit cimport Method
from manifoldc.core.methods.predictor cimport Predictor
from manifoldc.core.runtime.arena cimport trim_arena
from manifoldc.core.runtime.types cimport MC_MAX_ROWS, MC_PRECOMPUTED, mc_graph, mc_predictor
from manifoldc.core.stages.hierarchy cimport check_count, cut_hierarchy, fill_linkage


cdef void forget_model(Workspace* ws) noexcept nogil:
    ws.kept.used = 0
    memset(&ws.model, 0, sizeof(mc_model))


cdef mc_status cluster(
    mc_workspace* workspace, Method method, const double* x, size_t n, size_t d,
    const mc_options* options, int32_t* labels,
) noexcept nogil:
    cdef Input data
    ws = <Workspace*>workspace
    forget_model(ws)
    if begin_on_rows(workspace, &data, x, n, d, options, labels):
        engine(workspace).cluster(ws, method, &data, labels)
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
        engine(workspace).cluster_graph(ws, graph, &read, labels)
    ws.has_model = end(workspace) == MC_OK
    return ws.status


cdef public mc_status mc_ghcpc(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    if workspace == NULL:
        return MC_NULL_POINTER
    return cluster(workspace, engine(workspace).ghcpc, x, n, d, options, labels)


cdef public mc_status mc_hcpc(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    if workspace == NULL:
        return MC_NULL_POINTER
    return cluster(workspace, engine(workspace).hcpc, x, n, d, options, labels)


cdef public mc_status mc_pha(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    if workspace == NULL:
        return MC_NULL_POINTER
    return cluster(workspace, engine(workspace).pha, x, n, d, options, labels)


cdef public mc_status mc_cspv(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    if workspace == NULL:
        return MC_NULL_POINTER
    return cluster(workspace, engine(workspace).cspv, x, n, d, options, labels)


cdef public mc_status mc_gamma_clusters(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    if workspace == NULL:
        return MC_NULL_POINTER
    return cluster(workspace, engine(workspace).gamma_clusters, x, n, d, options, labels)


cdef public mc_status mc_minimum_linkage(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    if workspace == NULL:
        return MC_NULL_POINTER
    return cluster(workspace, engine(workspace).minimum_linkage, x, n, d, options, labels)


cdef public const mc_model* mc_last_model(const mc_workspace* workspace) noexcept nogil:
    ws = <const Workspace*>workspace
    if ws == NULL or not ws.has_model:
        return NULL
    return &ws.model


cdef public mc_status mc_cut(
    mc_workspace* workspace, const mc_model* model, size_t n_clusters, int assign_noise,
    int32_t* labels,
) noexcept nogil:
    ws = <Workspace*>workspace
    if begin_on_model(workspace, model) and has(workspace, "labels", labels):
        check_range(ws, "n_clusters", n_clusters, 1, MC_MAX_ROWS)
        check_count(ws, n_clusters, model.n_points)
        cut_hierarchy(ws, model, 0 if failed(ws) else n_clusters, assign_noise, labels)
    return end(workspace)


cdef public mc_status mc_linkage(
    mc_workspace* workspace, const mc_model* model, double* linkage
) noexcept nogil:
    if begin_on_model(workspace, model) and model.n_rows > 1 and has(workspace, "linkage", linkage):
        fill_linkage(<Workspace*>workspace, model, linkage)
    return end(workspace)


cdef void build_predictor(
    mc_workspace* workspace, const mc_model* model, Input* data, Predictor** out
) noexcept nogil:
    """Build in an empty arena, and give that to the predictor."""
    ws = <Workspace*>workspace
    predictor = <Predictor*>calloc(1, sizeof(Predictor))
    if predictor == NULL:
        fail(ws, MC_NO_MEMORY, "could not allocate a predictor", 0, 0)
        return
    ws.scratch, predictor.memory = predictor.memory, ws.scratch
    engine(workspace).build_predictor(ws, predictor, model, data)
    ws.scratch, predictor.memory = predictor.memory, ws.scratch
    trim_arena(&predictor.memory)
    if end(workspace) == MC_OK:
        out[0] = predictor
    else:
        mc_predictor_free(<mc_predictor*>predictor)


cdef public mc_status mc_predictor_new(
    mc_workspace* workspace, const mc_model* model, const double* x, size_t d,
    const mc_options* options, mc_predictor** predictor,
) noexcept nogil:
    ws = <Workspace*>workspace
    if not (begin(workspace) and has(workspace, "predictor", predictor)):
        return end(workspace)
    predictor[0] = NULL
    if has(workspace, "model", model):
        data = Input(x, model.n_rows, d, read_options(ws, options))
        data.options.weights = model.weights
        check_size(ws, "X", model.n_rows, d)
        if data.n == 0 or d == 0:
            fail(ws, MC_BAD_SHAPE, "a predictor needs a fit with rows and columns", 0, 0)
        if data.options.metric == MC_PRECOMPUTED:
            data.d = data.n
        else:
            check_pointer(ws, "X", x)
        if has(workspace, "the model's labels", model.labels):
            build_predictor(workspace, model, &data, <Predictor**>predictor)
            return ws.status
    return end(workspace)


cdef public void mc_predictor_free(mc_predictor* predictor) noexcept nogil:
    if predictor != NULL:
        free_arena(&(<Predictor*>predictor).memory)
        free(predictor)


cdef public mc_status mc_predict(
    mc_workspace* workspace, const mc_predictor* predictor, const double* x, size_t n, size_t d,
    int32_t* labels,
) noexcept nogil:
    cdef Input data
    ws = <Workspace*>workspace
    if begin_on_rows(workspace, &data, x, n, d, NULL, labels):
        if has(workspace, "predictor", predictor):
            engine(workspace).predict(ws, <const Predictor*>predictor, &data, labels)
    return end(workspace)


cdef public mc_status mc_nearest(
    mc_workspace* workspace, const mc_predictor* predictor, const double* x, size_t n, size_t d,
    int32_t* rows, double* distances,
) noexcept nogil:
    cdef Input data
    ws = <Workspace*>workspace
    if begin_on_rows(workspace, &data, x, n, d, NULL, rows):
        if has(workspace, "predictor", predictor) and has(workspace, "distances", distances):
            engine(workspace).nearest(ws, <const Predictor*>predictor, &data, rows, distances)
    return end(workspace)
