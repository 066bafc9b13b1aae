"""The functions of manifoldc.h: each checks its pointers and sizes, and hands on the work."""

from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free, getenv
from libc.string cimport memcpy, strcmp

from manifoldc.core.api.dispatch cimport (
    Engine, mc_engine_avx2, mc_engine_avx512, mc_engine_baseline,
)
from manifoldc.core.api.options cimport default_options, read_options
from manifoldc.core.runtime.arena cimport arena_bytes, free_arena
from manifoldc.core.runtime.checks cimport check_pointer, check_size
from manifoldc.core.runtime.platform cimport atomic_get, atomic_set, probe_cpu
from manifoldc.core.runtime.team cimport close_team
from manifoldc.core.runtime.types cimport (
    MC_BAD_OPTION, MC_BAD_SHAPE, MC_BAD_VALUE, MC_CANCELLED, MC_NO_MEMORY,
    MC_NOT_FINITE, MC_NULL_POINTER, MC_OK, MC_TOO_FEW_POINTS, MC_TOO_LARGE,
    mc_model, mc_options, mc_progress, mc_status, mc_workspace,
)
from manifoldc.core.runtime.workspace cimport Workspace, begin_call, end_call, fail, failed
from manifoldc.core.space.entrance cimport Input
from manifoldc.core.stages.hierarchy cimport check_model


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
        close_team(&(<Workspace*>workspace).team)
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


include "exports/clustering.pxi"
include "exports/stages.pxi"
include "exports/graphs.pxi"
