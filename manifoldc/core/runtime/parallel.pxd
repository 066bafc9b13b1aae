# cython: cdivision=True, cpow=True, infer_types=True
"""Loops that the workspace's threads share."""

from libc.stdint cimport int64_t

from manifoldc.core.runtime.platform cimport atomic_get
from manifoldc.core.runtime.progress cimport interrupted
from manifoldc.core.runtime.thread_count cimport allowed_threads
from manifoldc.core.runtime.thread_pool cimport (
    Task, grow_pool, post_job, unfinished_tasks, work_or_wait,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    # The least work that repays a thread. On less, passing data between cores costs what it saves.
    NANOSECONDS_PER_THREAD = 60000
    # A core reads ahead by up to this many bytes. If that reaches another worker's scratch, the two
    # keep taking it from each other.
    WORKER_GAP = 4096


# A task over the items in [first, stop).
ctypedef void (*RangeTask)(void* job, Py_ssize_t first, Py_ssize_t stop, int worker) noexcept nogil


cdef struct RangesJob:
    RangeTask task
    void* task_job  # what `task` is given
    Py_ssize_t n_items
    Py_ssize_t items_per_task


cdef inline Py_ssize_t ceil_div(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    return (count + size - 1) // size


cdef inline void start_threads(Workspace* ws, double nanoseconds) noexcept nogil:
    """Start the threads that repay a call which would take about this long on one.

    Call it before sizing anything by `worker_count`.
    """
    cdef double repaid = nanoseconds / NANOSECONDS_PER_THREAD
    cdef int allowed
    if repaid >= 2 and not failed(ws):
        allowed = allowed_threads(ws.n_threads, ws.cpu_quota)
        grow_pool(&ws.pool, <int>min(<double>allowed, repaid))


cdef inline int worker_count(const Workspace* ws) noexcept nogil:
    """Return how many threads the call has, with the calling one."""
    return <int>ws.pool.size


cdef inline Py_ssize_t spaced_out(Py_ssize_t count, Py_ssize_t item_size) noexcept nogil:
    """Return how many items apart the workers' scratch arrays of `count` items should start."""
    return count + WORKER_GAP // item_size


cdef inline void run_tasks_alone(
    Workspace* ws, Task task, void* job, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t index
    for index in range(count):
        if index > 0 and interrupted(ws, <double>index / count):
            return
        task(job, index, 0)


cdef inline void run_tasks_in_pool(
    Workspace* ws, Task task, void* job, Py_ssize_t count
) noexcept nogil:
    """Work as worker 0 until every task is finished, and report progress in between."""
    cdef int idle_rounds = 0
    cdef int64_t finished_here
    post_job(&ws.pool, task, job, count)
    while idle_rounds == 0 or unfinished_tasks(&ws.pool) > 0:
        idle_rounds = work_or_wait(&ws.pool, 0, idle_rounds)
        # The estimate assumes that the other workers have come as far as this one.
        finished_here = atomic_get(&ws.pool.workers[0].finished)
        interrupted(ws, min(<double>finished_here * ws.pool.size / count, 1.0))


cdef inline void parallel_tasks(
    Workspace* ws, Task task, void* job, Py_ssize_t count
) noexcept nogil:
    """Run `task` for each index below `count`, unless the call has failed.

    A cancel acts between tasks, so they should be short.
    """
    if failed(ws):
        return
    if ws.pool.size == 1 or count == 1:
        run_tasks_alone(ws, task, job, count)
    else:
        run_tasks_in_pool(ws, task, job, count)


cdef inline void run_range(void* context, Py_ssize_t index, int worker) noexcept nogil:
    job = <RangesJob*>context
    cdef Py_ssize_t first = index * job.items_per_task
    cdef Py_ssize_t stop = min(first + job.items_per_task, job.n_items)
    job.task(job.task_job, first, stop, worker)


cdef inline void parallel_ranges(
    Workspace* ws, RangeTask task, void* job, Py_ssize_t count, Py_ssize_t size
) noexcept nogil:
    """Run `task` over `count` items, `size` at a time, unless the call has failed."""
    cdef RangesJob ranges = RangesJob(task=task, task_job=job, n_items=count, items_per_task=size)
    parallel_tasks(ws, run_range, &ranges, ceil_div(count, size))
