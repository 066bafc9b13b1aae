"""Threads that share out numbered tasks, and live for one call.

Nothing outlives the call, so `fork` is safe. Tasks are claimed by ticket, and tickets count
on from job to job, so the leader never waits for a member that has not woken yet.
"""

from libc.stdint cimport int64_t
from libc.stdlib cimport getenv, strtol

from manifoldc.core.runtime.platform cimport (
    atomic_add, atomic_claim, atomic_get, atomic_set, thread, thread_join, thread_launch,
    thread_nap, thread_yield, usable_cpus,
)

cdef enum:
    MAX_THREADS = 256
    # Idle rounds before a thread sleeps instead of yielding: about a millisecond.
    PATIENCE = 2000

# `worker` is below the team's size, and no two running tasks have the same one.
ctypedef void (*Task)(void* job, Py_ssize_t index, int worker) noexcept nogil


cdef struct Member:
    thread handle
    void* team
    int worker


cdef struct Team:
    int size  # with the leader, who is worker 0
    Task task
    void* job
    int64_t first_ticket, next_ticket, stop_ticket, finished
    int64_t dismissed  # when set, tasks are skipped and members leave
    Member members[MAX_THREADS]


cdef inline int default_thread_count() noexcept nogil:
    count = max(usable_cpus(), 1)
    cdef const char* text = getenv("OMP_NUM_THREADS")
    limit = strtol(text, NULL, 10) if text != NULL else 0
    return <int>limit if 0 < limit < count else count


cdef inline void start_team(Team* team, int size) noexcept nogil:
    """Grow to `size` threads, or to as many as the system gives."""
    while team.size < min(size, <int>MAX_THREADS):
        member = &team.members[team.size]
        member.team, member.worker = team, team.size
        member.handle.start.run, member.handle.start.argument = serve, member
        if not thread_launch(&member.handle):
            return
        team.size += 1


cdef inline void stop_team(Team* team) noexcept nogil:
    atomic_set(&team.dismissed, True)
    for worker in range(1, team.size):
        thread_join(&team.members[worker].handle)
    team.size, team.dismissed = 1, False


cdef inline void post_job(Team* team, Task task, void* job, Py_ssize_t count) noexcept nogil:
    team.task, team.job, team.first_ticket = task, job, team.stop_ticket
    atomic_set(&team.stop_ticket, team.first_ticket + count)


cdef inline int64_t unfinished(Team* team) noexcept nogil:
    return team.stop_ticket - atomic_get(&team.finished)


cdef inline int work_or_wait(Team* team, int worker, int idle_rounds) noexcept nogil:
    """Run one task if there is one, and return the new count of idle rounds."""
    ticket = atomic_get(&team.next_ticket)
    if ticket < atomic_get(&team.stop_ticket):
        if atomic_claim(&team.next_ticket, ticket):
            if not atomic_get(&team.dismissed):
                team.task(team.job, ticket - team.first_ticket, worker)
            atomic_add(&team.finished, 1)
        return 0
    if idle_rounds < PATIENCE:
        thread_yield()
        return idle_rounds + 1
    thread_nap()
    return idle_rounds


cdef inline void serve(void* argument) noexcept nogil:
    member = <Member*>argument
    team = <Team*>member.team
    cdef int idle_rounds = 0
    while not atomic_get(&team.dismissed):
        idle_rounds = work_or_wait(team, member.worker, idle_rounds)
