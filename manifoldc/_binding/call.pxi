# Workspaces: lent to one call at a time, and kept between calls unless they are large.

cdef enum:
    LARGEST_KEPT_BYTES = 64 << 20
    MOST_KEPT = 8

cdef list idle_calls = []


cdef class Call:
    cdef mc_workspace* workspace
    cdef object progress, error
    cdef bint has_progress
    cdef double next_signal_check

    def __cinit__(self):
        self.workspace = lib.mc_workspace_new()
        if self.workspace == NULL:
            raise MemoryError("could not allocate a workspace")
        lib.mc_workspace_set_progress(self.workspace, on_progress, <void*>self)

    def __dealloc__(self):
        lib.mc_workspace_free(self.workspace)

    cdef int check(self, mc_status status) except -1:
        if status == lib.MC_OK:
            return 0
        if status == lib.MC_CANCELLED:
            error, self.error = self.error, None
        else:
            kind = MemoryError if status == lib.MC_NO_MEMORY else ValueError
            error = kind(lib.mc_error_detail(self.workspace).decode())
        self.end()
        raise error

    cdef int end(self) except -1:
        self.progress = None
        size = lib.mc_workspace_bytes(self.workspace)
        if size <= LARGEST_KEPT_BYTES and len(idle_calls) < MOST_KEPT:
            idle_calls.append(self)
        else:
            lib.mc_workspace_free(self.workspace)
            self.workspace = NULL
        return 0

    cdef int finish(self, mc_status status) except -1:
        self.check(status)
        return self.end()


cdef int on_progress(void* context, const char* stage, double fraction) noexcept nogil:
    # Taking the GIL can mean waiting for it, so a short call with no listener never does.
    if not (<Call>context).has_progress:
        now = clock_seconds()
        if now < (<Call>context).next_signal_check:
            return 0
        (<Call>context).next_signal_check = now + 0.04
    with gil:
        return notify(<Call>context, stage, fraction)


cdef bint notify(Call call, const char* stage, double fraction) noexcept:
    try:
        PyErr_CheckSignals()
        if call.has_progress:
            call.progress(stage.decode(), fraction)
    except BaseException as error:
        call.error = error
        return True
    return False


cdef Call begin(n_threads, progress):
    cdef Py_ssize_t threads = 0
    if n_threads is not None and n_threads != -1:
        threads = check_count("n_threads", n_threads)
    cdef Call call = idle_calls.pop() if idle_calls else Call()
    lib.mc_workspace_set_threads(call.workspace, <int>threads)
    call.progress, call.has_progress = progress, progress is not None
    call.next_signal_check = clock_seconds() + 0.04
    return call


def simd():
    """Return the instruction set in use."""
    call = begin(None, None)
    name = lib.mc_workspace_simd(call.workspace).decode()
    call.end()
    return name


def release_memory():
    """Free the workspaces that are kept between calls."""
    idle_calls.clear()
