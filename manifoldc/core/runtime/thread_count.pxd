# cython: cdivision=True, cpow=True, infer_types=True
"""How many threads a call may use, given what its caller asked for and what the process allows."""

from libc.limits cimport INT_MAX
from libc.stdlib cimport getenv, strtol

from manifoldc.core.runtime.platform cimport usable_cpus


cdef inline int environment_limit(const char* name) noexcept nogil:
    """Return the positive number that a variable starts with, or else INT_MAX."""
    cdef const char* setting = getenv(name)
    if setting == NULL:
        return INT_MAX
    cdef long limit = strtol(setting, NULL, 10)
    return <int>limit if 0 < limit < INT_MAX else INT_MAX


cdef inline int allowed_threads(int n_threads, int most_cpus) noexcept nogil:
    """Return the most threads for a call that asks for `n_threads`.

    0 and -1 ask for all the CPUs, -2 for all but one, and so on. "All" is at most `most_cpus`.
    As in OpenMP, a positive number overrides OMP_NUM_THREADS, but not OMP_THREAD_LIMIT.
    """
    cdef int hard_limit = environment_limit("OMP_THREAD_LIMIT")
    if n_threads > 0:
        return min(n_threads, hard_limit)
    cdef int n_cpus = min(usable_cpus(), most_cpus)
    cdef int n_all = min(n_cpus, environment_limit("OMP_NUM_THREADS"), hard_limit)
    cdef int n_spared = -(n_threads + 1) if n_threads < 0 else 0
    return max(max(n_all, 1) - n_spared, 1)
