# The number of threads: `n_threads` as the core takes it, and the limit that threadpoolctl sets.

cdef extern from *:
    """
    /* threadpoolctl tells this file from others of the same name by an exported symbol. */
    Py_EXPORTED_SYMBOL int manifoldc_extension = 1;
    """


def cpu_quota(bytes root not None):
    """Return the container's quota in CPUs, by the /proc and /sys in the folder `root`."""
    return read_cpu_quota(root)


cdef int CPU_QUOTA = cpu_quota(b"")

# The most CPUs that threadpoolctl allows the whole process, or 0 for no limit.
cdef int64_t thread_limit = 0


cdef int limited_threads(int n_threads) noexcept:
    """Return what to ask the core for. It knows of every limit but threadpoolctl's."""
    cdef int limit = <int>atomic_get(&thread_limit)
    if limit == 0:
        return n_threads
    return allowed_threads(n_threads, min(limit, CPU_QUOTA))


cdef int threads_to_ask(n_threads) except? -1:
    if n_threads is None:
        return limited_threads(0)
    if PyIndex_Check(n_threads) and n_threads < 0:
        return limited_threads(max(int(n_threads), -INT_MAX))
    if PyIndex_Check(n_threads) and n_threads == 0:
        raise ValueError(
            "n_threads must be from 1 up, or -1 for all the CPUs, -2 for all but one, and so on; "
            "not 0"
        )
    return limited_threads(<int>check_count("n_threads", n_threads))


def default_threads():
    """Return the most threads that a call may use now, if it leaves `n_threads` alone."""
    return allowed_threads(limited_threads(0), CPU_QUOTA)


def limit_threads(limit):
    """Lower the default number of threads.

    threadpoolctl ends a limit by setting the number that it found before, so a limit that does
    not lower the default is dropped. Otherwise it would outlast a later change of affinity.
    """
    is_lower = 0 < limit < allowed_threads(0, CPU_QUOTA)
    atomic_set(&thread_limit, limit if is_lower else 0)
