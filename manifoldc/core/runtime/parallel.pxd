# cython: cdivision=True, cpow=True, infer_types=True
"""Loops that the workspace's threads share."""

from manifoldc.core.runtime.platform cimport atomic_get
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.thread_pool cimport (
    Task, default_thread_count, grow_pool, post_job, unfinished, work_or_wait,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef inline void start_threads(Workspace* ws, double nanoseconds) noexcept nogil:
    """Start the threads that a call of about this length repays.

    Call it before sizing anything by `workers`.
    """
    repaid = nanoseconds / 60e3  # on less, passing data between cores costs what it saves
    if repaid >= 2 and not failed(ws):
        wanted = ws.n_threads if ws.n_threads > 0 else default_thread_count()
        grow_pool(&ws.pool, <int>min(<double>wanted, repaid))


cdef inline int worker_count(const Workspace* ws) noexcept nogil:
    return <int>ws.pool.size


cdef inline void parallel_tasks(Workspace* ws, Task task, void* job, Py_ssize_t count) noexcept nogil:
    """Run `task` for each index below `count`. Short tasks let a cancel act soon."""
    cdef int idle_rounds = 0
    if failed(ws):
        return
    if ws.pool.size == 1 or count == 1:
        for index in range(count):
            if index > 0 and interrupted(ws, <double>index / count):
                return
            task(job, index, 0)
        return
    post_job(&ws.pool, task, job, count)
    while idle_rounds == 0 or unfinished(&ws.pool) > 0:
        idle_rounds = work_or_wait(&ws.pool, 0, idle_rounds)
        own = atomic_get(&ws.pool.members[0].finished)
        interrupted(ws, min(<double>own * ws.pool.size / count, 1.0))


cdef inline Py_ssize_t ceil_div(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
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
    parallel_tasks(ws, run_range, &ranges, ceil_div(count, size))
