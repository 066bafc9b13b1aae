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
    PATIENCE = 1000

# `worker` is below the team's size, and no two running tasks have the same one.
ctypedef void (*Task)(void* job, Py_ssize_t index, int worker) noexcept nogil


cdef struct Member:
    thread handle
    void* team
    int worker
    bint running  # launched, and not yet joined
    int64_t claimed  # by the leader for a call, or by the member to leave: whoever is first
    int64_t next_ticket, stop_ticket, finished
    char own_cache_line[64]


cdef struct Team:
    int64_t size  # in this call, with the leader, who is worker 0
    int64_t launched, process  # the last member ever launched, and in which process
    Task task
    void* job
    int64_t first_ticket, count
    int64_t cancelled  # when set, tasks are skipped
    int64_t closing
    char own_cache_line[64]
    Member members[MAX_THREADS]


cdef inline int default_thread_count() noexcept nogil:
    count = max(usable_cpus(), 1)
    cdef const char* text = getenv("OMP_NUM_THREADS")
    limit = strtol(text, NULL, 10) if text != NULL else 0
    return <int>limit if 0 < limit < count else count


cdef inline void forget_after_fork(Team* team) noexcept nogil:
    if team.process != process_id():
        team.process, team.launched = process_id(), 0


cdef inline void start_team(Team* team, int size) noexcept nogil:
    """Grow to `size` threads, or to as many as the system gives."""
    forget_after_fork(team)
    while team.size < min(size, <int>MAX_THREADS):
        member = &team.members[team.size]
        if team.size > team.launched or not (member.running and atomic_claim(&member.claimed, 0)):
            if team.size <= team.launched and member.running:
                thread_join(&member.handle)  # it has left
            member.team, member.worker, member.claimed = team, <int>team.size, True
            member.handle.start.run, member.handle.start.argument = serve, member
            member.running = thread_launch(&member.handle)
            team.launched = max(team.launched, team.size)
            if not member.running:
                return
        atomic_set(&team.size, team.size + 1)


cdef inline void release_team(Team* team) noexcept nogil:
    """End a call. The members wait a moment for another, and then leave by themselves."""
    for worker in range(1, team.size):
        atomic_set(&team.members[worker].claimed, False)
    atomic_set(&team.size, 1)
    atomic_set(&team.cancelled, False)


cdef inline void close_team(Team* team) noexcept nogil:
    forget_after_fork(team)
    atomic_set(&team.closing, True)
    for worker in range(1, team.launched + 1):
        if team.members[worker].running:
            thread_join(&team.members[worker].handle)


cdef inline void post_job(Team* team, Task task, void* job, Py_ssize_t count) noexcept nogil:
    first = team.first_ticket + team.count
    team.task, team.job, team.first_ticket, team.count = task, job, first, count
    for worker in range(team.size):
        atomic_set(&team.members[worker].finished, 0)
    for worker in range(team.size):
        member = &team.members[worker]
        atomic_set(&member.next_ticket, first + count * worker // team.size)
        atomic_set(&member.stop_ticket, first + count * (worker + 1) // team.size)


cdef inline int64_t unfinished(Team* team) noexcept nogil:
    cdef int64_t count = team.count
    for worker in range(team.size):
        count -= atomic_get(&team.members[worker].finished)
    return count


cdef inline int work_or_wait(Team* team, int worker, int idle_rounds) noexcept nogil:
    """Run one task if there is one, and return the new count of idle rounds."""
    size = atomic_get(&team.size)
    for step in range(size):
        owner = &team.members[(worker + step) % size]
        ticket = atomic_get(&owner.next_ticket)
        # The size again, since a new call with a smaller team may have posted this ticket.
        if ticket < atomic_get(&owner.stop_ticket) and worker < atomic_get(&team.size):
            if atomic_claim(&owner.next_ticket, ticket):
                if not atomic_get(&team.cancelled):
                    team.task(team.job, ticket - team.first_ticket, worker)
                atomic_add(&team.members[worker].finished, 1)
            return 0
    if idle_rounds == PATIENCE:
        thread_nap()
    elif idle_rounds > 0:
        thread_yield()
    return min(idle_rounds + 1, <int>PATIENCE)


cdef inline void serve(void* argument) noexcept nogil:
    member = <Member*>argument
    team = <Team*>member.team
    cdef int idle_rounds = 0
    while not atomic_get(&team.closing):
        idle_rounds = work_or_wait(team, member.worker, idle_rounds)
        if idle_rounds >= PATIENCE and atomic_claim(&member.claimed, 0):
            return
