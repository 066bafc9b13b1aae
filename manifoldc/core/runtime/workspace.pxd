# cython: cdivision=True, cpow=True, infer_types=True
"""What a call works with: its memory, its threads, its progress and its first error.

An error is sticky. Once the call has `failed`, every allocation gives NULL and every parallel loop
does nothing, so a function needs just one check, between asking for its memory and using it.
"""

from libc.stdio cimport snprintf

from manifoldc.core.header cimport MC_OK, mc_model, mc_progress, mc_status
from manifoldc.core.runtime.arena cimport Arena
from manifoldc.core.runtime.thread_pool cimport ThreadPool

cdef enum:
    # Room for the longest error message.
    MESSAGE_SIZE = 256


cdef struct Workspace:
    # Memory
    Arena scratch  # emptied by every call
    char* spare  # scratch memory that was recycled
    size_t spare_size  # how many bytes at its start are still free
    Arena kept  # holds the arrays of `model` until the next fit
    mc_model model
    bint has_model

    # Threads and vectors
    ThreadPool pool
    int simd_level  # 0 for the baseline, 1 for AVX2 and 2 for AVX-512
    int n_threads  # what the caller asked for, as `allowed_threads` takes it
    int cpu_quota  # how many CPUs' worth of time the process may use

    # Progress
    mc_progress progress  # the caller's callback, or NULL
    void* progress_context
    const char* stage  # the name of the running stage, or NULL
    double step_start  # the fraction of the stage that came before the running step
    double step_share  # the fraction of the stage that the running step covers
    double stage_reached  # the highest fraction so far, so that reports never go back
    double next_report  # when one is due, by `clock_seconds`; 0 at the start of a call

    # The first error
    mc_status status
    char message[MESSAGE_SIZE]


cdef inline bint failed(const Workspace* ws) noexcept nogil:
    return ws.status != MC_OK


cdef inline void fail(
    Workspace* ws, mc_status status, const char* message, double first, double second
) noexcept nogil:
    """Record an error, unless the call already has one. `message` may format up to two doubles."""
    if not failed(ws):
        ws.status = status
        snprintf(ws.message, sizeof(ws.message), message, first, second)
