# cython: cdivision=True, cpow=True, infer_types=True
"""The functions of manifoldc.h that do no heavy work, and so are compiled only once."""

from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free, getenv
from libc.string cimport memcpy, strcmp

from manifoldc.core.calls.options cimport default_options
from manifoldc.core.header cimport (
    MC_BAD_OPTION, MC_BAD_SHAPE, MC_BAD_VALUE, MC_CANCELLED, MC_NOT_FINITE, MC_NO_MEMORY,
    MC_NULL_POINTER, MC_OK, MC_TOO_FEW_POINTS, MC_TOO_LARGE, mc_model, mc_options, mc_predictor,
    mc_progress, mc_status, mc_workspace,
)
from manifoldc.core.model.predictor cimport Predictor, free_predictor
from manifoldc.core.runtime.arena cimport arena_bytes, free_arena
from manifoldc.core.runtime.platform cimport atomic_get, atomic_set, probe_cpu
from manifoldc.core.runtime.thread_pool cimport close_pool
from manifoldc.core.runtime.workspace cimport Workspace


cdef extern from *:
    const int MC_N_ENGINES  # how many instruction sets setup.py compiled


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
    ws = <Workspace*>calloc(1, sizeof(Workspace))
    if ws == NULL:
        return NULL
    if atomic_get(&probed_level) == 0:
        atomic_set(&probed_level, 1 + probe_cpu())
    ws.simd_level = min(<int>atomic_get(&probed_level), MC_N_ENGINES) - 1
    cap = getenv("MANIFOLDC_SIMD")
    for level in range(ws.simd_level):
        if cap != NULL and strcmp(cap, simd_name(level)) == 0:
            ws.simd_level = level
    ws.pool.size = 1
    return <mc_workspace*>ws


cdef const char* simd_name(int level) noexcept nogil:
    if level == 0:
        return "baseline"
    if level == 1:
        return "avx2"
    return "avx512"


cdef public int mc_simd_level(const mc_workspace* workspace) noexcept nogil:
    """Tell the generated dispatch which copy of a call to run. It is not exported."""
    return (<const Workspace*>workspace).simd_level


cdef public void mc_workspace_free(mc_workspace* workspace) noexcept nogil:
    if workspace != NULL:
        close_pool(&(<Workspace*>workspace).pool)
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


cdef public void mc_workspace_trim(mc_workspace* workspace) noexcept nogil:
    if workspace != NULL:
        free_arena(&(<Workspace*>workspace).scratch)


cdef public const char* mc_workspace_simd(const mc_workspace* workspace) noexcept nogil:
    if workspace == NULL:
        return ""
    return simd_name(mc_simd_level(workspace))


cdef public const char* mc_error_detail(const mc_workspace* workspace) noexcept nogil:
    if workspace == NULL:
        return "workspace is NULL"
    return (<const Workspace*>workspace).message


cdef public void mc_options_init(mc_options* options, size_t size) noexcept nogil:
    defaults = default_options()
    defaults.size = size
    if options != NULL:
        memcpy(options, &defaults, min(size, sizeof(defaults)))


cdef public const mc_model* mc_last_model(const mc_workspace* workspace) noexcept nogil:
    ws = <const Workspace*>workspace
    if ws == NULL or not ws.has_model:
        return NULL
    return &ws.model


cdef public void mc_predictor_free(mc_predictor* predictor) noexcept nogil:
    free_predictor(<Predictor*>predictor)
