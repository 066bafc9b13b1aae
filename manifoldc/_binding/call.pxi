# Workspaces: lent to one call at a time, and kept between calls unless they are large.

cdef enum:
    # These two bound the memory that an idle process holds. docs/guide.md states them.
    LARGEST_KEPT_BYTES = 64 << 20
    MOST_KEPT_CALLS = 8

# How often a call with no listener looks for Ctrl-C. It is a little under the time between the
# core's progress reports, so that none of those is passed over.
cdef double SIGNAL_CHECK_SECONDS = 0.04

# Threads share this with no lock, and perhaps no GIL. Each of a deque's methods is atomic.
cdef object idle_calls = deque(maxlen=MOST_KEPT_CALLS)


cdef class Call:
    """A workspace, and the Python side of its progress callback."""

    cdef mc_workspace* workspace
    cdef object listener
    cdef bint has_listener  # can be read without the GIL
    cdef object error  # what the listener or a signal raised, until the core has stopped
    cdef double next_signal_check

    def __cinit__(self):
        self.workspace = lib.mc_workspace_new()
        if self.workspace == NULL:
            raise MemoryError("could not allocate a workspace")
        lib.mc_workspace_set_progress(self.workspace, on_progress, <void*>self)

    def __dealloc__(self):
        lib.mc_workspace_free(self.workspace)

    cdef int check(self, mc_status status) except -1:
        """If the status is an error, give the workspace back and raise it."""
        if status == lib.MC_OK:
            return 0
        if status == lib.MC_CANCELLED:
            error = self.error
            self.error = None
        else:
            kind = MemoryError if status == lib.MC_NO_MEMORY else ValueError
            error = kind(lib.mc_error_detail(self.workspace).decode())
        self.give_back()
        raise error

    cdef bint is_large(self) noexcept:
        return lib.mc_workspace_bytes(self.workspace) > LARGEST_KEPT_BYTES

    cdef int give_back(self) except -1:
        """Keep the workspace for a later call, or free it."""
        self.listener = None
        if self.is_large():
            lib.mc_workspace_free(self.workspace)
            self.workspace = NULL
        else:
            idle_calls.append(self)
        return 0

    cdef int finish(self, mc_status status) except -1:
        """Give the workspace back, and raise the status if it is an error."""
        self.check(status)
        return self.give_back()


cdef int on_progress(void* context, const char* stage, double fraction) noexcept nogil:
    # Taking the GIL can mean waiting for it, so a short call with no listener never does.
    cdef double now
    if not (<Call>context).has_listener:
        now = clock_seconds()
        if now < (<Call>context).next_signal_check:
            return 0
        (<Call>context).next_signal_check = now + SIGNAL_CHECK_SECONDS
    with gil:
        return notify(<Call>context, stage, fraction)


cdef bint notify(Call call, const char* stage, double fraction) noexcept:
    """Run the signal handlers and the listener, and tell whether the call must stop."""
    try:
        PyErr_CheckSignals()
        if call.has_listener:
            call.listener(stage.decode(), fraction)
    except BaseException as error:
        call.error = error
        return True
    return False


cdef Call idle_or_new_call():
    try:
        return idle_calls.pop()
    except IndexError:
        return Call()


cdef Call start_call(n_threads=None, listener=None):
    """Borrow a workspace, which `finish` gives back."""
    cdef int most_threads = threads_to_ask(n_threads)
    cdef Call call = idle_or_new_call()
    lib.mc_workspace_set_threads(call.workspace, most_threads)
    call.listener = listener
    call.has_listener = listener is not None
    call.next_signal_check = clock_seconds() + SIGNAL_CHECK_SECONDS
    return call


def simd():
    """Return the instruction set in use."""
    call = start_call()
    name = lib.mc_workspace_simd(call.workspace).decode()
    call.give_back()
    return name


def release_memory():
    """Free the workspaces that are kept between calls."""
    idle_calls.clear()
