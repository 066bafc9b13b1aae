# cython: cdivision=True, cpow=True, infer_types=True
"""Reports of a call's progress, through which the caller can also cancel it."""

from manifoldc.core.header cimport MC_CANCELLED
from manifoldc.core.runtime.platform cimport atomic_get, atomic_set, clock_seconds
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed


cdef inline void report(Workspace* ws, double fraction) noexcept nogil:
    if ws.progress(ws.progress_context, ws.stage, fraction):
        fail(ws, MC_CANCELLED, "cancelled by the progress callback", 0, 0)
        atomic_set(&ws.pool.cancelled, True)


cdef inline void finish_stage(Workspace* ws) noexcept nogil:
    if ws.progress != NULL and ws.stage != NULL and not failed(ws):
        report(ws, 1)


cdef inline void begin_stage(Workspace* ws, const char* name) noexcept nogil:
    finish_stage(ws)
    ws.stage = name
    ws.stage_done = ws.stage_share = ws.stage_reported = 0
    if ws.progress != NULL and not failed(ws):
        report(ws, 0)


cdef inline void begin_step(Workspace* ws, double share) noexcept nogil:
    """Say that the work that comes next is this share of its stage."""
    ws.stage_done, ws.stage_share = ws.stage_done + ws.stage_share, share


cdef inline bint interrupted(Workspace* ws, double fraction) noexcept nogil:
    """Report, at most 20 times a second, how far the work is. For the calling thread only."""
    if ws.progress != NULL and ws.stage != NULL and not failed(ws):
        ws.stage_reported = max(ws.stage_reported, ws.stage_done + fraction * ws.stage_share)
        now = clock_seconds()
        if now >= ws.next_report:
            if ws.next_report > 0:
                report(ws, min(ws.stage_reported, 0.999))  # 1 is for the stage's end
            ws.next_report = now + 0.05
    return failed(ws)


cdef inline bint task_interrupted(Workspace* ws, int worker) noexcept nogil:
    """Tell a long task, on any thread, to give up."""
    return interrupted(ws, 0) if worker == 0 else atomic_get(&ws.pool.cancelled)
