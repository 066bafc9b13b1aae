# cython: cdivision=True, cpow=True, infer_types=True
"""Threads that share out numbered tasks.

Each thread owns the same stretch of every job, which keeps its data in its own cache, and
then helps with the others'. Tasks are claimed by ticket, and tickets count on from job to job,
so the leader never waits for a member that has not woken yet. A member outlives its call by
about a millisecond, which spares a stream of small frames the start of a thread for each.
"""

from libc.stdint cimport int64_t
from libc.stdlib cimport getenv, strtol

from manifoldc.core.runtime.platform cimport (
    atomic_add, atomic_claim, atomic_get, atomic_set, process_id, thread, thread_join,
    thread_launch, thread_nap, thread_yield, usable_cpus,
)

cdef enum:
    MAX_THREADS = 256
    # Idle rounds before a thread sleeps, or between calls leaves.
    IDLE_SPINS = 1000

# `worker` is below the team's size, and no two running tasks have the same one.
ctypedef void (*Task)(void* job, Py_ssize_t index, int worker) noexcept nogil


cdef struct Worker:
    thread handle
    void* pool
    int worker
    bint running  # launched, and not yet joined
    int64_t claimed  # by the leader for a call, or by the member to leave: whoever is first
    int64_t next_ticket, stop_ticket, finished
    char own_cache_line[64]


cdef struct ThreadPool:
    int64_t size  # in this call, with the leader, who is worker 0
    int64_t launched, process  # the last member ever launched, and in which process
    Task task
    void* job
    int64_t first_ticket, count
    int64_t cancelled  # when set, tasks are skipped
    int64_t closing
    char own_cache_line[64]
    Worker members[MAX_THREADS]


cdef inline int default_thread_count() noexcept nogil:
    count = max(usable_cpus(), 1)
    cdef const char* text = getenv("OMP_NUM_THREADS")
    limit = strtol(text, NULL, 10) if text != NULL else 0
    return <int>limit if 0 < limit < count else count


cdef inline void forget_after_fork(ThreadPool* pool) noexcept nogil:
    if pool.process != process_id():
        pool.process, pool.launched = process_id(), 0


cdef inline void grow_pool(ThreadPool* pool, int size) noexcept nogil:
    """Grow to `size` threads, or to as many as the system gives."""
    forget_after_fork(pool)
    while pool.size < min(size, <int>MAX_THREADS):
        member = &pool.members[pool.size]
        if pool.size > pool.launched or not (member.running and atomic_claim(&member.claimed, 0)):
            if pool.size <= pool.launched and member.running:
                thread_join(&member.handle)  # it has left
            member.pool, member.worker, member.claimed = pool, <int>pool.size, True
            member.handle.start.run, member.handle.start.argument = serve, member
            member.running = thread_launch(&member.handle)
            pool.launched = max(pool.launched, pool.size)
            if not member.running:
                return
        atomic_set(&pool.size, pool.size + 1)


cdef inline void release_pool(ThreadPool* pool) noexcept nogil:
    """End a call. The members wait a moment for another, and then leave by themselves."""
    for worker in range(1, pool.size):
        atomic_set(&pool.members[worker].claimed, False)
    atomic_set(&pool.size, 1)
    atomic_set(&pool.cancelled, False)


cdef inline void close_pool(ThreadPool* pool) noexcept nogil:
    forget_after_fork(pool)
    atomic_set(&pool.closing, True)
    for worker in range(1, pool.launched + 1):
        if pool.members[worker].running:
            thread_join(&pool.members[worker].handle)


cdef inline void post_job(ThreadPool* pool, Task task, void* job, Py_ssize_t count) noexcept nogil:
    first = pool.first_ticket + pool.count
    pool.task, pool.job, pool.first_ticket, pool.count = task, job, first, count
    for worker in range(pool.size):
        atomic_set(&pool.members[worker].finished, 0)
    for worker in range(pool.size):
        member = &pool.members[worker]
        atomic_set(&member.next_ticket, first + count * worker // pool.size)
        atomic_set(&member.stop_ticket, first + count * (worker + 1) // pool.size)


cdef inline int64_t unfinished(ThreadPool* pool) noexcept nogil:
    cdef int64_t count = pool.count
    for worker in range(pool.size):
        count -= atomic_get(&pool.members[worker].finished)
    return count


cdef inline int work_or_wait(ThreadPool* pool, int worker, int idle_rounds) noexcept nogil:
    """Run one task if there is one, and return the new count of idle rounds."""
    size = atomic_get(&pool.size)
    for step in range(size):
        owner = &pool.members[(worker + step) % size]
        ticket = atomic_get(&owner.next_ticket)
        # The size again, since a new call with a smaller team may have posted this ticket.
        if ticket < atomic_get(&owner.stop_ticket) and worker < atomic_get(&pool.size):
            if atomic_claim(&owner.next_ticket, ticket):
                if not atomic_get(&pool.cancelled):
                    pool.task(pool.job, ticket - pool.first_ticket, worker)
                atomic_add(&pool.members[worker].finished, 1)
            return 0
    if idle_rounds == IDLE_SPINS:
        thread_nap()
    elif idle_rounds > 0:
        thread_yield()
    return min(idle_rounds + 1, <int>IDLE_SPINS)


cdef inline void serve(void* argument) noexcept nogil:
    member = <Worker*>argument
    pool = <ThreadPool*>member.pool
    cdef int idle_rounds = 0
    while not atomic_get(&pool.closing):
        idle_rounds = work_or_wait(pool, member.worker, idle_rounds)
        if idle_rounds >= IDLE_SPINS and atomic_claim(&member.claimed, 0):
            return
