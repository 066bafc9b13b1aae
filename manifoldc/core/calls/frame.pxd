# cython: cdivision=True, cpow=True, infer_types=True
"""How every call begins and ends."""

from manifoldc.core.calls.options cimport read_options
from manifoldc.core.header cimport (
    MC_BAD_SHAPE, MC_NULL_POINTER, MC_OK, mc_model, mc_options, mc_status, mc_workspace,
)
from manifoldc.core.model.hierarchy cimport check_model
from manifoldc.core.runtime.checks cimport check_pointer, check_size
from manifoldc.core.runtime.progress cimport finish_stage
from manifoldc.core.runtime.thread_pool cimport release_pool
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.entrance cimport RowInput


cdef inline void begin_call(Workspace* ws) noexcept nogil:
    ws.scratch.used, ws.status, ws.message[0] = 0, MC_OK, 0
    ws.stage, ws.next_report, ws.spare_size = NULL, 0, 0


cdef inline mc_status end_call(Workspace* ws) noexcept nogil:
    finish_stage(ws)
    release_pool(&ws.pool)
    return ws.status


cdef inline bint begin(mc_workspace* workspace) noexcept nogil:
    if workspace != NULL:
        begin_call(<Workspace*>workspace)
    return workspace != NULL


cdef inline mc_status end(mc_workspace* workspace) noexcept nogil:
    return end_call(<Workspace*>workspace) if workspace != NULL else MC_NULL_POINTER


cdef inline bint has(mc_workspace* workspace, const char* name, const void* pointer) noexcept nogil:
    check_pointer(<Workspace*>workspace, name, pointer)
    return not failed(<Workspace*>workspace)


cdef inline bint begin_on_rows(
    mc_workspace* workspace, RowInput* data, const double* x, size_t n, size_t d,
    const mc_options* options, const void* out,
) noexcept nogil:
    """Begin a call and fill `data`. Tell whether there is work to do."""
    ws = <Workspace*>workspace
    if not begin(workspace):
        return False
    data[0] = RowInput(x, n, d, read_options(ws, options))
    if n == 0:
        return False
    check_size(ws, "X", n, d)
    if d == 0:
        fail(ws, MC_BAD_SHAPE, "X has no columns", 0, 0)
    return has(workspace, "X", x) and has(workspace, "the output", out)


cdef inline bint begin_on_model(mc_workspace* workspace, const mc_model* model) noexcept nogil:
    if not (begin(workspace) and has(workspace, "model", model)) or model.n_rows == 0:
        return False
    check_model(<Workspace*>workspace, model)
    return not failed(<Workspace*>workspace)
