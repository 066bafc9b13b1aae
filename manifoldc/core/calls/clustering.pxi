# The clusterers. Each writes labels, and leaves a model in the workspace.

from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.calls.call cimport begin_call, check_required, end_call, read_rows
from manifoldc.core.calls.options cimport read_accuracy, read_options
from manifoldc.core.frames.friends cimport friends_of_friends
from manifoldc.core.ghcpc.method cimport ghcpc
from manifoldc.core.hcpc.method cimport hcpc
from manifoldc.core.hcpc.pha cimport cspv, pha
from manifoldc.core.hcpc.single_stages cimport gamma_clusters, minimum_linkage
from manifoldc.core.header cimport (
    MC_BAD_OPTION, MC_OK, mc_graph, mc_model, mc_options, mc_status, mc_workspace,
)
from manifoldc.core.model.cut cimport check_cluster_count
from manifoldc.core.model.fit cimport Fit, Method, start_fit, start_graph_fit
from manifoldc.core.model.keep cimport keep_model
from manifoldc.core.runtime.checks cimport check_pointer
from manifoldc.core.runtime.progress cimport begin_stage
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.metric cimport EXACT_IF_FAST


cdef inline Workspace* begin_clustering(mc_workspace* workspace) noexcept nogil:
    """Begin a call that replaces the workspace's model."""
    ws = begin_call(workspace)
    ws.kept.used = 0
    memset(&ws.model, 0, sizeof(mc_model))
    return ws


cdef inline mc_status end_clustering(Workspace* ws) noexcept nogil:
    cdef mc_status status = end_call(ws)
    ws.has_model = status == MC_OK
    return status


cdef inline void run_method(Workspace* ws, Method method, Fit* fit, int32_t* labels) noexcept nogil:
    """Cluster the points of a fit that has been started, and keep the model."""
    if failed(ws):
        return
    check_cluster_count(ws, fit.options.n_clusters, fit.points.count)
    if failed(ws):
        return
    method(ws, fit)
    begin_stage(ws, "labels")
    if failed(ws):
        return
    keep_model(ws, fit, labels)


cdef inline mc_status cluster_rows(
    mc_workspace* workspace, Method method, const void* x, size_t n, size_t d,
    const mc_options* options, int32_t* labels,
) noexcept nogil:
    """Make the whole call, for any clusterer that takes a matrix of rows."""
    cdef Fit fit
    ws = begin_clustering(workspace)
    data = read_rows(ws, x, n, d, options)
    check_required(ws, "labels", labels, n)
    if failed(ws) or n == 0:
        return end_clustering(ws)
    if method == ghcpc:
        data.accuracy = read_accuracy(&data.options, EXACT_IF_FAST)
        data.may_borrow = True
    start_fit(ws, &fit, &data)
    run_method(ws, method, &fit, labels)
    return end_clustering(ws)


cdef public mc_status mc_ghcpc(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    return cluster_rows(workspace, ghcpc, x, n, d, options, labels)


cdef public mc_status mc_hcpc(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    return cluster_rows(workspace, hcpc, x, n, d, options, labels)


cdef public mc_status mc_pha(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    return cluster_rows(workspace, pha, x, n, d, options, labels)


cdef public mc_status mc_cspv(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    return cluster_rows(workspace, cspv, x, n, d, options, labels)


cdef public mc_status mc_gamma_clusters(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    return cluster_rows(workspace, gamma_clusters, x, n, d, options, labels)


cdef public mc_status mc_minimum_linkage(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    return cluster_rows(workspace, minimum_linkage, x, n, d, options, labels)


cdef public mc_status mc_friends_of_friends(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    int32_t* labels,
) noexcept nogil:
    ws = begin_clustering(workspace)
    data = read_rows(ws, x, n, d, options)
    check_required(ws, "labels", labels, n)
    if failed(ws) or n == 0:
        return end_clustering(ws)
    if data.options.cutoff == 0:
        fail(ws, MC_BAD_OPTION, "cutoff must be above 0", 0, 0)
        return end_clustering(ws)
    friends_of_friends(ws, &data, labels)
    return end_clustering(ws)


cdef public mc_status mc_ghcpc_graph(
    mc_workspace* workspace, const mc_graph* graph, const mc_options* options, int32_t* labels
) noexcept nogil:
    cdef Fit fit
    ws = begin_clustering(workspace)
    settings = read_options(ws, options)
    check_pointer(ws, "graph", graph)
    if failed(ws) or graph.n_nodes == 0:
        return end_clustering(ws)
    check_pointer(ws, "labels", labels)
    if failed(ws):
        return end_clustering(ws)
    start_graph_fit(ws, &fit, graph, &settings)
    run_method(ws, ghcpc, &fit, labels)
    return end_clustering(ws)
