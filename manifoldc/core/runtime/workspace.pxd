"""What a call works with: its memory, its threads, its progress and its first error.

An error is sticky. Once `failed`, every `take` gives NULL and every `parallel` does nothing,
so a function needs one check between asking for its memory and using it.
"""

from libc.stdint cimport SIZE_MAX, int32_t, uint8_t
from libc.stdio cimport snprintf
from libc.string cimport memset

from manifoldc.core.runtime.arena cimport Arena, push_block
from manifoldc.core.runtime.platform cimport atomic_get, atomic_set, clock_seconds
from manifoldc.core.runtime.team cimport (
    Task, Team, default_thread_count, post_job, release_team, start_team, unfinished, work_or_wait,
)
from manifoldc.core.runtime.types cimport (
    MC_CANCELLED, MC_NO_MEMORY, MC_OK, mc_model, mc_progress, mc_status,
)


cdef struct Workspace:
    Arena scratch  # emptied by every call
    char* spare  # scratch memory that its taker is done with
    size_t spare_size
    Arena kept  # holds `model` until the next fit
    mc_model model
    bint has_model
    Team team
    int n_threads  # 0: the default
    mc_progress progress
    void* progress_context
    const char* stage
    double stage_done, stage_share  # the running job covers [done, done + share] of its stage
    double stage_reported, next_report
    mc_status status
    char message[256]


cdef inline void begin_call(Workspace* ws) noexcept nogil:
    ws.scratch.used, ws.status, ws.message[0] = 0, MC_OK, 0
    ws.stage, ws.next_report, ws.spare_size = NULL, 0, 0


cdef inline mc_status end_call(Workspace* ws) noexcept nogil:
    finish_stage(ws)
    release_team(&ws.team)
    return ws.status


cdef inline bint failed(const Workspace* ws) noexcept nogil:
    return ws.status != MC_OK


cdef inline void fail(
    Workspace* ws, mc_status status, const char* message, double first, double second
) noexcept nogil:
    """Record the call's first error. `message` may format up to two doubles."""
    if not failed(ws):
        ws.status = status
        snprintf(ws.message, sizeof(ws.message), message, first, second)


# Memory


cdef inline void* take_from(
    Workspace* ws, Arena* arena, Py_ssize_t count, size_t item_size
) noexcept nogil:
    if failed(ws):
        return NULL
    size = <double>count * item_size
    block = push_block(arena, count * item_size) if size < SIZE_MAX // 4 else NULL
    if block == NULL:
        fail(ws, MC_NO_MEMORY, "could not allocate %.3g MB", size / 1e6, 0)
    return block


cdef inline void* take(Workspace* ws, Py_ssize_t count, size_t item_size) noexcept nogil:
    """Return scratch memory that lasts until the call ends or an earlier mark is released."""
    if ws.spare_size == 0 or <double>count * item_size + 64 > ws.spare_size or failed(ws):
        return take_from(ws, &ws.scratch, count, item_size)
    ws.spare_size = (ws.spare_size - count * item_size) // 64 * 64
    return ws.spare + ws.spare_size


cdef inline void recycle(Workspace* ws, void* block, size_t size) noexcept nogil:
    """Serve the rest of the call's takes from a dead block first. Fresh pages are slow to touch.

    No mark may be open.
    """
    ws.spare, ws.spare_size = <char*>block, size


cdef inline void* take_zeros(Workspace* ws, Py_ssize_t count, size_t item_size) noexcept nogil:
    block = take(ws, count, item_size)
    if block != NULL:
        memset(block, 0, count * item_size)
    return block


cdef inline double* doubles(Workspace* ws, Py_ssize_t count) noexcept nogil:
    return <double*>take(ws, count, sizeof(double))


cdef inline int32_t* indices(Workspace* ws, Py_ssize_t count) noexcept nogil:
    return <int32_t*>take(ws, count, sizeof(int32_t))


cdef inline uint8_t* flags(Workspace* ws, Py_ssize_t count) noexcept nogil:
    """Return `count` flags, all false."""
    return <uint8_t*>take_zeros(ws, count, 1)


cdef struct Mark:
    int blocks
    size_t spare_size


cdef inline Mark mark(const Workspace* ws) noexcept nogil:
    return Mark(ws.scratch.used, ws.spare_size)


cdef inline void release(Workspace* ws, Mark since) noexcept nogil:
    ws.scratch.used, ws.spare_size = since.blocks, since.spare_size


# Progress


cdef inline void report(Workspace* ws, double fraction) noexcept nogil:
    if ws.progress(ws.progress_context, ws.stage, fraction):
        fail(ws, MC_CANCELLED, "cancelled by the progress callback", 0, 0)
        atomic_set(&ws.team.cancelled, True)


cdef inline void finish_stage(Workspace* ws) noexcept nogil:
    if ws.progress != NULL and ws.stage != NULL and not failed(ws):
        report(ws, 1)


cdef inline void begin_stage(Workspace* ws, const char* name) noexcept nogil:
    finish_stage(ws)
    ws.stage = name
    ws.stage_done = ws.stage_share = ws.stage_reported = 0
    if ws.progress != NULL and not failed(ws):
        report(ws, 0)


cdef inline void advance(Workspace* ws, double share) noexcept nogil:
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
    return interrupted(ws, 0) if worker == 0 else atomic_get(&ws.team.cancelled)


# Threads


cdef inline void hire(Workspace* ws, double nanoseconds) noexcept nogil:
    """Start the threads that a call of about this length repays.

    Call it before sizing anything by `workers`.
    """
    repaid = nanoseconds / 60e3  # on less, passing data between cores costs what it saves
    if repaid >= 2 and not failed(ws):
        wanted = ws.n_threads if ws.n_threads > 0 else default_thread_count()
        start_team(&ws.team, <int>min(<double>wanted, repaid))


cdef inline int workers(const Workspace* ws) noexcept nogil:
    return <int>ws.team.size


cdef inline void parallel(Workspace* ws, Task task, void* job, Py_ssize_t count) noexcept nogil:
    """Run `task` for each index below `count`. Short tasks let a cancel act soon."""
    cdef int idle_rounds = 0
    if failed(ws):
        return
    if ws.team.size == 1 or count == 1:
        for index in range(count):
            if index > 0 and interrupted(ws, <double>index / count):
                return
            task(job, index, 0)
        return
    post_job(&ws.team, task, job, count)
    while idle_rounds == 0 or unfinished(&ws.team) > 0:
        idle_rounds = work_or_wait(&ws.team, 0, idle_rounds)
        own = atomic_get(&ws.team.members[0].finished)
        interrupted(ws, min(<double>own * ws.team.size / count, 1.0))


cdef inline Py_ssize_t chunks(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    return (count + size - 1) // size


# A task over the items in [first, stop).
ctypedef void (*RangeTask)(void* job, Py_ssize_t first, Py_ssize_t stop, int worker) noexcept nogil


cdef struct Ranges:
    RangeTask task
    void* job
    Py_ssize_t count, size


cdef inline void run_range(void* context, Py_ssize_t index, int worker) noexcept nogil:
    ranges = <Ranges*>context
    first = index * ranges.size
    ranges.task(ranges.job, first, min(first + ranges.size, ranges.count), worker)


cdef inline void parallel_ranges(
    Workspace* ws, RangeTask task, void* job, Py_ssize_t count, Py_ssize_t size
) noexcept nogil:
    """Run `task` over `count` items, `size` at a time."""
    cdef Ranges ranges = Ranges(task, job, count, size)
    parallel(ws, run_range, &ranges, chunks(count, size))
