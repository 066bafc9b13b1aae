# cython: cdivision=True, cpow=True, infer_types=True
"""Threads that share out numbered tasks.

Worker 0 is the calling thread, and the pool launches a thread for each of the others. Each worker
owns the same stretch of every job, which keeps its data in its own cache, and then helps with the
other stretches.

A task is claimed by its ticket. Tickets count on from job to job, so a worker that wakes late
cannot claim a task of a job that is over, and the calling thread never has to wait for it to wake.

A thread outlives its call by about a millisecond. That spares a stream of small frames the start
of a thread for each.
"""

from libc.stdint cimport int64_t

from manifoldc.core.runtime.platform cimport (
    CACHE_LINE_SIZE, atomic_add, atomic_claim, atomic_get, atomic_set, process_id, thread,
    thread_join, thread_launch, thread_nap, thread_yield,
)

cdef enum:
    # The workers are an array inside the pool, so that they need no allocation.
    MAX_THREADS = 256
    # After this many rounds without a task, a worker starts to sleep between rounds, or leaves if
    # no call has claimed it. They take about a millisecond.
    IDLE_SPINS = 1000


# `worker` is below the pool's size, and no two running tasks have the same one.
ctypedef void (*Task)(void* job, Py_ssize_t index, int worker) noexcept nogil


cdef struct Worker:
    thread handle
    void* pool  # its ThreadPool
    int number
    bint running  # its thread is launched, and not yet joined
    # Between calls, the next call may set this to keep the thread, or the thread may set it to
    # leave. Whoever is first decides.
    int64_t claimed
    # The tickets in [next_ticket, stop_ticket) are what is left of its stretch.
    int64_t next_ticket
    int64_t stop_ticket
    int64_t finished  # how many of the job's tasks it has done, from any stretch
    char padding[CACHE_LINE_SIZE]  # keeps the next worker's counters off this cache line


cdef struct ThreadPool:
    int64_t size  # the workers in this call, with the calling thread
    int64_t last_launched  # the highest worker that has ever had a thread
    int64_t process  # in which those threads were launched
    Task task
    void* job
    int64_t first_ticket  # that of the job's task 0
    int64_t n_tasks
    int64_t cancelled  # when set, tasks are skipped
    int64_t closing  # when set, the threads leave
    char padding[CACHE_LINE_SIZE]  # keeps worker 0's counters off this cache line
    Worker workers[MAX_THREADS]


# Sharing out a job


cdef inline void post_job(ThreadPool* pool, Task task, void* job, Py_ssize_t count) noexcept nogil:
    """Give each worker an equal stretch of `count` tasks. The last job must be finished."""
    cdef int64_t number
    cdef int64_t first_ticket = pool.first_ticket + pool.n_tasks
    pool.task = task
    pool.job = job
    pool.first_ticket = first_ticket
    pool.n_tasks = count
    # Any worker may start as soon as one stretch is posted, so all the counts are reset first.
    for number in range(pool.size):
        atomic_set(&pool.workers[number].finished, 0)
    for number in range(pool.size):
        worker = &pool.workers[number]
        atomic_set(&worker.next_ticket, first_ticket + count * number // pool.size)
        atomic_set(&worker.stop_ticket, first_ticket + count * (number + 1) // pool.size)


cdef inline int64_t unfinished_tasks(ThreadPool* pool) noexcept nogil:
    cdef int64_t number
    cdef int64_t count = pool.n_tasks
    for number in range(pool.size):
        count -= atomic_get(&pool.workers[number].finished)
    return count


cdef inline bint try_next_task(ThreadPool* pool, int number) noexcept nogil:
    """Have a worker try for one task, from its own stretch if it can. Tell whether it saw one.

    Another worker may claim that task first.
    """
    cdef int64_t step, ticket
    cdef int64_t size = atomic_get(&pool.size)
    for step in range(size):
        owner = &pool.workers[(number + step) % size]
        ticket = atomic_get(&owner.next_ticket)
        # The size is read again, since a new call with fewer workers may have posted this ticket.
        if ticket < atomic_get(&owner.stop_ticket) and number < atomic_get(&pool.size):
            if atomic_claim(&owner.next_ticket, ticket):
                if not atomic_get(&pool.cancelled):
                    pool.task(pool.job, ticket - pool.first_ticket, number)
                atomic_add(&pool.workers[number].finished, 1)
            return True
    return False


cdef inline int work_or_wait(ThreadPool* pool, int number, int idle_rounds) noexcept nogil:
    """Have a worker run one task, or wait a moment. Return its new count of idle rounds."""
    if try_next_task(pool, number):
        return 0
    if idle_rounds == IDLE_SPINS:
        thread_nap()
    elif idle_rounds > 0:
        thread_yield()
    return min(idle_rounds + 1, <int>IDLE_SPINS)


# Starting and ending threads


cdef inline void run_worker(void* argument) noexcept nogil:
    """The whole life of a thread: work until the pool closes, or until no call needs it."""
    worker = <Worker*>argument
    pool = <ThreadPool*>worker.pool
    cdef int idle_rounds = 0
    while not atomic_get(&pool.closing):
        idle_rounds = work_or_wait(pool, worker.number, idle_rounds)
        if idle_rounds >= IDLE_SPINS and atomic_claim(&worker.claimed, 0):
            return


cdef inline void forget_after_fork(ThreadPool* pool) noexcept nogil:
    """A forked process has none of its parent's threads, and must not wait for them."""
    if pool.process != process_id():
        pool.process = process_id()
        pool.last_launched = 0


cdef inline bint claim_worker(ThreadPool* pool, int number) noexcept nogil:
    """Keep a worker's thread from an earlier call, or launch one. Tell whether it has a thread."""
    worker = &pool.workers[number]
    if number <= pool.last_launched and worker.running:
        if atomic_claim(&worker.claimed, 0):
            return True
        thread_join(&worker.handle)  # The thread was first, and has left.
    worker.pool = pool
    worker.number = number
    worker.claimed = True
    worker.handle.start.run = run_worker
    worker.handle.start.argument = worker
    worker.running = thread_launch(&worker.handle)
    pool.last_launched = max(pool.last_launched, <int64_t>number)
    return worker.running


cdef inline void grow_pool(ThreadPool* pool, int size) noexcept nogil:
    """Grow to `size` workers, or to as many as the system gives threads for."""
    forget_after_fork(pool)
    while pool.size < min(size, <int>MAX_THREADS):
        if not claim_worker(pool, <int>pool.size):
            return
        atomic_set(&pool.size, pool.size + 1)


cdef inline void release_pool(ThreadPool* pool) noexcept nogil:
    """End a call. The threads wait a moment for another, and then leave by themselves."""
    cdef int64_t number
    for number in range(1, pool.size):
        atomic_set(&pool.workers[number].claimed, False)
    atomic_set(&pool.size, 1)
    atomic_set(&pool.cancelled, False)


cdef inline void close_pool(ThreadPool* pool) noexcept nogil:
    """Tell the threads to leave, and wait until they have."""
    cdef int64_t number
    forget_after_fork(pool)
    atomic_set(&pool.closing, True)
    for number in range(1, pool.last_launched + 1):
        if pool.workers[number].running:
            thread_join(&pool.workers[number].handle)
