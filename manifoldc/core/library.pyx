# cython: cdivision=True, cpow=True, infer_types=True
"""The functions of manifoldc.h that do no heavy work, and so are compiled only once."""

from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free, getenv
from libc.string cimport memcpy, strcmp

from manifoldc.core.calls.options cimport default_options
from manifoldc.core.frames.tracks cimport Tracker, free_tracker, new_tracker
from manifoldc.core.header cimport (
    MC_BAD_OPTION, MC_BAD_SHAPE, MC_BAD_VALUE, MC_CANCELLED, MC_NOT_FINITE, MC_NO_MEMORY,
    MC_NULL_POINTER, MC_OK, MC_TOO_FEW_POINTS, MC_TOO_LARGE, mc_model, mc_options, mc_predictor,
    mc_progress, mc_status, mc_tracker, mc_tracks, mc_workspace,
)
from manifoldc.core.model.predictor cimport Predictor, free_predictor
from manifoldc.core.runtime.arena cimport free_arena
from manifoldc.core.runtime.cpu_quota cimport read_cpu_quota
from manifoldc.core.runtime.platform cimport atomic_get, atomic_set, probe_cpu
from manifoldc.core.runtime.thread_pool cimport close_pool
from manifoldc.core.runtime.workspace cimport Workspace


cdef extern from *:
    const int MC_N_ENGINES  # how many instruction sets setup.py compiled


# How many of the instruction sets the CPU has, or 0 before the first workspace is made. It is
# remembered because asking the CPU is slow in a virtual machine.
cdef int64_t n_cpu_levels

# The container's quota in CPUs, or 0 before the first workspace is made. It is remembered because
# reading it takes longer than a small call.
cdef int64_t cpu_quota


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


cdef const char* simd_name(int level) noexcept nogil:
    if level == 0:
        return "baseline"
    if level == 1:
        return "avx2"
    return "avx512"


cdef int choose_simd_level() noexcept nogil:
    """Return the best instruction set that is compiled, that the CPU has, and that is allowed."""
    cdef int level, best
    if atomic_get(&n_cpu_levels) == 0:
        atomic_set(&n_cpu_levels, probe_cpu() + 1)
    best = min(<int>atomic_get(&n_cpu_levels), MC_N_ENGINES) - 1
    cap = getenv("MANIFOLDC_SIMD")
    if cap != NULL:
        for level in range(best):
            if strcmp(cap, simd_name(level)) == 0:
                return level
    return best


cdef int remembered_cpu_quota() noexcept nogil:
    if atomic_get(&cpu_quota) == 0:
        atomic_set(&cpu_quota, read_cpu_quota(""))
    return <int>atomic_get(&cpu_quota)


cdef public mc_workspace* mc_workspace_new() noexcept nogil:
    ws = <Workspace*>calloc(1, sizeof(Workspace))
    if ws == NULL:
        return NULL
    ws.simd_level = choose_simd_level()
    ws.cpu_quota = remembered_cpu_quota()
    ws.pool.size = 1  # the calling thread
    return <mc_workspace*>ws


cdef public int mc_simd_level(const mc_workspace* workspace) noexcept nogil:
    """Tell the generated dispatch which copy of a call to run. It is not exported."""
    return (<const Workspace*>workspace).simd_level


cdef public void mc_workspace_free(mc_workspace* workspace) noexcept nogil:
    ws = <Workspace*>workspace
    if ws != NULL:
        close_pool(&ws.pool)
        free_arena(&ws.scratch)
        free_arena(&ws.kept)
        free(ws)


cdef public void mc_workspace_set_threads(mc_workspace* workspace, int n_threads) noexcept nogil:
    ws = <Workspace*>workspace
    if ws != NULL:
        ws.n_threads = n_threads


cdef public void mc_workspace_set_progress(
    mc_workspace* workspace, mc_progress progress, void* context
) noexcept nogil:
    ws = <Workspace*>workspace
    if ws != NULL:
        ws.progress = progress
        ws.progress_context = context


cdef public size_t mc_workspace_bytes(const mc_workspace* workspace) noexcept nogil:
    ws = <const Workspace*>workspace
    if ws == NULL:
        return 0
    return ws.scratch.total_size + ws.kept.total_size


cdef public void mc_workspace_trim(mc_workspace* workspace) noexcept nogil:
    ws = <Workspace*>workspace
    if ws != NULL:
        free_arena(&ws.scratch)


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


cdef public mc_tracker* mc_tracker_new() noexcept nogil:
    return <mc_tracker*>new_tracker()


cdef public void mc_tracker_free(mc_tracker* tracker) noexcept nogil:
    free_tracker(<Tracker*>tracker)


cdef public const mc_tracks* mc_last_tracks(const mc_tracker* tracker) noexcept nogil:
    if tracker == NULL:
        return NULL
    return &(<const Tracker*>tracker).view
