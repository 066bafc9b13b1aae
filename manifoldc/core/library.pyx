"""The functions of manifoldc.h: each checks its pointers and sizes, and hands on the work."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport calloc, free, getenv
from libc.string cimport memcpy, memset, strcmp

from manifoldc.core.api.curve cimport knee_noise, layers
from manifoldc.core.api.dispatch cimport (
    Engine, mc_engine_avx2, mc_engine_avx512, mc_engine_baseline,
)
from manifoldc.core.api.options cimport check_range, default_options, read_options
from manifoldc.core.methods.fit cimport Method
from manifoldc.core.methods.predictor cimport Predictor
from manifoldc.core.runtime.arena cimport arena_bytes, free_arena, trim_arena
from manifoldc.core.runtime.checks cimport check_pointer, check_size
from manifoldc.core.runtime.platform cimport atomic_get, atomic_set, probe_cpu
from manifoldc.core.runtime.types cimport (
    MC_BAD_OPTION, MC_BAD_SHAPE, MC_BAD_VALUE, MC_CANCELLED, MC_MAX_ROWS, MC_NO_MEMORY,
    MC_NOT_FINITE, MC_NULL_POINTER, MC_OK, MC_PRECOMPUTED, MC_TOO_FEW_POINTS, MC_TOO_LARGE,
    mc_model, mc_options, mc_predictor, mc_progress, mc_status, mc_workspace,
)
from manifoldc.core.runtime.workspace cimport Workspace, begin_call, end_call, fail, failed
from manifoldc.core.space.entrance cimport Input
from manifoldc.core.stages.hierarchy cimport check_count, check_model, cut_hierarchy, fill_linkage


cdef extern from "runtime/standalone.h":
    pass


cdef struct Session:  # what an mc_workspace is
    Workspace ws
    Engine engine
    const char* simd


cdef int64_t probed_level  # one more than probe_cpu(), which is slow in a virtual machine


cdef public const char* mc_status_message(mc_status status) noexcept nogil:
    if status == MC_OK:
        return "success"
    if status == MC_NO_MEMORY:
        return "out of memory"
    if status == MC_CANCELLED:
        return "cancelled by the progress callback"
    if status == MC_NULL_POINTER:
        return "a required pointer is NULL"
    if status == MC_BAD_OPTION:
        return "an option is out of range"
    if status == MC_BAD_SHAPE:
        return "an array has the wrong shape"
    if status == MC_TOO_LARGE:
        return "the input is past the size limit"
    if status == MC_NOT_FINITE:
        return "the input has NaN or infinity"
    if status == MC_BAD_VALUE:
        return "the input has a value that is not allowed"
    if status == MC_TOO_FEW_POINTS:
        return "there are too few distinct points"
    return "unknown status"


# Workspaces and options


cdef public mc_workspace* mc_workspace_new() noexcept nogil:
    session = <Session*>calloc(1, sizeof(Session))
    if session == NULL:
        return NULL
    if atomic_get(&probed_level) == 0:
        atomic_set(&probed_level, 1 + probe_cpu())
    level = atomic_get(&probed_level) - 1
    cap = getenv("MANIFOLDC_SIMD")
    if level == 0 or (cap != NULL and strcmp(cap, "baseline") == 0):
        session.simd = "baseline"
        mc_engine_baseline(&session.engine)
    elif level == 1 or (cap != NULL and strcmp(cap, "avx2") == 0):
        session.simd = "avx2"
        mc_engine_avx2(&session.engine)
    else:
        session.simd = "avx512"
        mc_engine_avx512(&session.engine)
    session.ws.team.size = 1
    return <mc_workspace*>session


cdef public void mc_workspace_free(mc_workspace* workspace) noexcept nogil:
    if workspace != NULL:
        free_arena(&(<Workspace*>workspace).scratch)
        free_arena(&(<Workspace*>workspace).kept)
        free(workspace)


cdef public void mc_workspace_set_threads(mc_workspace* workspace, int n_threads) noexcept nogil:
    if workspace != NULL:
        (<Workspace*>workspace).n_threads = n_threads


cdef public void mc_workspace_set_progress(
    mc_workspace* workspace, mc_progress progress, void* context
) noexcept nogil:
    ws = <Workspace*>workspace
    if ws != NULL:
        ws.progress, ws.progress_context = progress, context


cdef public size_t mc_workspace_bytes(const mc_workspace* workspace) noexcept nogil:
    ws = <const Workspace*>workspace
    return arena_bytes(&ws.scratch) + arena_bytes(&ws.kept) if ws != NULL else 0


cdef public const char* mc_workspace_simd(const mc_workspace* workspace) noexcept nogil:
    if workspace == NULL:
        return ""
    return (<const Session*>workspace).simd


cdef public const char* mc_error_detail(const mc_workspace* workspace) noexcept nogil:
    if workspace == NULL:
        return "workspace is NULL"
    return (<const Workspace*>workspace).message


cdef public void mc_options_init(mc_options* options, size_t size) noexcept nogil:
    defaults = default_options()
    defaults.size = size
    if options != NULL:
        memcpy(options, &defaults, min(size, sizeof(defaults)))


# The frame of a call


cdef bint begin(mc_workspace* workspace) noexcept nogil:
    if workspace != NULL:
        begin_call(<Workspace*>workspace)
    return workspace != NULL


cdef mc_status end(mc_workspace* workspace) noexcept nogil:
    return end_call(<Workspace*>workspace) if workspace != NULL else MC_NULL_POINTER


cdef bint has(mc_workspace* workspace, const char* name, const void* pointer) noexcept nogil:
    check_pointer(<Workspace*>workspace, name, pointer)
    return not failed(<Workspace*>workspace)


cdef bint begin_on_rows(
    mc_workspace* workspace, Input* data, const double* x, size_t n, size_t d,
    const mc_options* options, const void* out,
) noexcept nogil:
    """Begin a call and fill `data`. Tell whether there is work to do."""
    ws = <Workspace*>workspace
    if not begin(workspace):
        return False
    data[0] = Input(x, n, d, read_options(ws, options))
    if n == 0:
        return False
    check_size(ws, "X", n, d)
    if d == 0:
        fail(ws, MC_BAD_SHAPE, "X has no columns", 0, 0)
    return has(workspace, "X", x) and has(workspace, "the output", out)


cdef bint begin_on_model(mc_workspace* workspace, const mc_model* model) noexcept nogil:
    if not (begin(workspace) and has(workspace, "model", model)) or model.n_rows == 0:
        return False
    check_model(<Workspace*>workspace, model)
    return not failed(<Workspace*>workspace)


cdef Engine* engine(mc_workspace* workspace) noexcept nogil:
    return &(<Session*>workspace).engine


# Clustering


cdef mc_status cluster(
    mc_workspace* workspace, Method method, const double* x, size_t n, size_t d,
    const mc_options* options, int32_t* labels,
) noexcept nogil:
    cdef Input data
    ws = <Workspace*>workspace
    ws.kept.used = 0
    memset(&ws.model, 0, sizeof(mc_model))
    if begin_on_rows(workspace, &data, x, n, d, options, labels):
        engine(workspace).cluster(ws, method, &data, labels)
    ws.has_model = end(workspace) == MC_OK
    return ws.status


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
    if begin_on_rows(workspace, &data, x, n, d, NULL, labels) and has(workspace, "predictor", predictor):
        engine(workspace).predict(<Workspace*>workspace, <const Predictor*>predictor, &data, labels)
    return end(workspace)


# Stages


cdef public mc_status mc_potential(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    double* potential,
) noexcept nogil:
    cdef Input data
    if begin_on_rows(workspace, &data, x, n, d, options, potential):
        engine(workspace).potential(<Workspace*>workspace, &data, potential)
    return end(workspace)


cdef public mc_status mc_potential_matrix(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    double* matrix,
) noexcept nogil:
    cdef Input data
    if begin_on_rows(workspace, &data, x, n, d, options, matrix):
        check_size(<Workspace*>workspace, "the potential matrix", n, n)
        engine(workspace).potential_matrix(<Workspace*>workspace, &data, matrix)
    return end(workspace)


cdef public mc_status mc_edge_weighted_tree(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* parent, double* rho,
) noexcept nogil:
    cdef Input data
    if begin_on_rows(workspace, &data, x, n, d, options, parent) and has(workspace, "rho", rho):
        engine(workspace).edge_weighted_tree(<Workspace*>workspace, &data, parent, rho)
    return end(workspace)


cdef public mc_status mc_knee_noise(
    mc_workspace* workspace, const double* potential, size_t n, const mc_options* options,
    uint8_t* noise,
) noexcept nogil:
    cdef Input data
    if begin_on_rows(workspace, &data, potential, n, 1, options, noise):
        knee_noise(<Workspace*>workspace, potential, n, &data.options, noise)
    return end(workspace)


cdef public mc_status mc_layers(
    mc_workspace* workspace, const double* potential, size_t n, const mc_options* options,
    uint8_t* low, uint8_t* high,
) noexcept nogil:
    cdef Input data
    if begin_on_rows(workspace, &data, potential, n, 1, options, low) and has(workspace, "high", high):
        layers(<Workspace*>workspace, potential, n, &data.options, low, high)
    return end(workspace)
