# cython: cdivision=True, cpow=True, infer_types=True
"""Reports of a call's progress, through which the caller can also cancel it.

A call is a series of named stages. Each is reported from 0 to 1, and may be divided into steps.
"""

from manifoldc.core.header cimport MC_CANCELLED
from manifoldc.core.runtime.platform cimport atomic_get, atomic_set, clock_seconds
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed


cdef extern from *:
    """
    #define SECONDS_BETWEEN_REPORTS 0.05
    #define MOST_UNFINISHED_PROGRESS 0.999
    """
    # This is often enough for a progress bar and for Ctrl-C, and keeps a slow callback cheap.
    const double SECONDS_BETWEEN_REPORTS
    # A fraction of 1 is kept for the end of a stage.
    const double MOST_UNFINISHED_PROGRESS


cdef inline bint is_reporting(const Workspace* ws) noexcept nogil:
    return ws.progress != NULL and ws.stage != NULL and not failed(ws)


cdef inline void report_progress(Workspace* ws, double fraction) noexcept nogil:
    """Call the callback, and cancel the call if it asks for that."""
    if ws.progress(ws.progress_context, ws.stage, fraction):
        fail(ws, MC_CANCELLED, "cancelled by the progress callback", 0, 0)
        atomic_set(&ws.pool.cancelled, True)


cdef inline void finish_stage(Workspace* ws) noexcept nogil:
    if is_reporting(ws):
        report_progress(ws, 1)


cdef inline void begin_stage(Workspace* ws, const char* name) noexcept nogil:
    """Finish the running stage, if there is one, and begin the next."""
    finish_stage(ws)
    ws.stage = name
    ws.step_start = 0
    ws.step_share = 0
    ws.stage_reached = 0
    if is_reporting(ws):
        report_progress(ws, 0)


cdef inline void begin_step(Workspace* ws, double share) noexcept nogil:
    """Say that the work that comes next is this share of its stage."""
    ws.step_start += ws.step_share
    ws.step_share = share


cdef inline bint interrupted(Workspace* ws, double fraction) noexcept nogil:
    """Note what fraction of the step is done, and tell whether the call has failed or is cancelled.

    The callback hears of it if a report is due. Only the calling thread may use this.
    """
    cdef double now
    if is_reporting(ws):
        ws.stage_reached = max(ws.stage_reached, ws.step_start + fraction * ws.step_share)
        now = clock_seconds()
        if now >= ws.next_report:
            if ws.next_report > 0:  # The first time in a call only starts the clock.
                report_progress(ws, min(ws.stage_reached, MOST_UNFINISHED_PROGRESS))
            ws.next_report = now + SECONDS_BETWEEN_REPORTS
    return failed(ws)


cdef inline bint task_interrupted(Workspace* ws, int worker) noexcept nogil:
    """Tell a long task, on any thread, whether to give up."""
    if worker == 0:
        return interrupted(ws, 0)
    return atomic_get(&ws.pool.cancelled)
