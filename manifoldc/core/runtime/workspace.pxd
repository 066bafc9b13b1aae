# cython: cdivision=True, cpow=True, infer_types=True
"""What a call works with: its memory, its threads, its progress and its first error.

An error is sticky. Once `failed`, every `take` gives NULL and every `parallel` does nothing,
so a function needs one check between asking for its memory and using it.
"""

from libc.stdio cimport snprintf

from manifoldc.core.header cimport MC_OK, mc_model, mc_progress, mc_status
from manifoldc.core.runtime.arena cimport Arena
from manifoldc.core.runtime.thread_pool cimport ThreadPool


cdef struct Workspace:
    Arena scratch  # emptied by every call
    char* spare  # scratch memory that its taker is done with
    size_t spare_size
    Arena kept  # holds `model` until the next fit
    mc_model model
    bint has_model
    ThreadPool pool
    int simd_level  # 0 for the baseline, 1 for AVX2 and 2 for AVX-512
    int n_threads  # 0: the default
    mc_progress progress
    void* progress_context
    const char* stage
    double stage_done, stage_share  # the running job covers [done, done + share] of its stage
    double stage_reported, next_report
    mc_status status
    char message[256]


cdef inline bint failed(const Workspace* ws) noexcept nogil:
    return ws.status != MC_OK


cdef inline void fail(
    Workspace* ws, mc_status status, const char* message, double first, double second
) noexcept nogil:
    """Record the call's first error. `message` may format up to two doubles."""
    if not failed(ws):
        ws.status = status
        snprintf(ws.message, sizeof(ws.message), message, first, second)
