# cython: cdivision=True, cpow=True, infer_types=True
"""What the core needs of the system and the processor. platform.h defines it for each."""

from libc.stdint cimport int32_t, int64_t, uint64_t

cdef enum:
    # A loop over scattered items asks for the one this many places on, so that it has come from
    # memory when its turn comes.
    PREFETCH_AHEAD = 24


cdef extern from "runtime/platform.h" nogil:
    enum:
        CACHE_LINE_SIZE "MC_CACHE_LINE_SIZE"
        HAS_CONTROL_GROUPS "MC_HAS_CONTROL_GROUPS"

    # Threads

    ctypedef struct thread_start:
        void (*run)(void*) noexcept nogil
        void* argument

    ctypedef struct thread:
        thread_start start

    # Begin start.run(start.argument) on a new thread, and tell whether the system gave one.
    bint thread_launch(thread*)
    void thread_join(thread*)
    # Let another thread have this core, if one is waiting.
    void thread_yield()
    # Sleep for a millisecond or less, where the system can.
    void thread_nap()

    # The process and the machine

    # The time since some fixed moment, to within a hundredth of a second. It never goes back.
    double clock_seconds()
    # How many cores this process may run on, or less than 1 if that is not known.
    int usable_cpus()
    int64_t process_id()
    # The widest instruction set that works here: 0 for the baseline, 1 for AVX2, 2 for AVX-512.
    int probe_cpu()

    # Memory

    # Return memory that starts on a cache line, or NULL.
    void* block_new(size_t size)
    void block_free(void* block)
    # Huge pages take fewer faults to touch. `block_new` asks for them by itself.
    void ask_for_huge_pages(void* memory, size_t size)
    # Start to bring an address into the cache. It need not be valid.
    void prefetch(const void* address)

    # Atomics. A thread that gets a value also sees all that was written before the value was set.

    int64_t atomic_get(int64_t* target)
    void atomic_set(int64_t* target, int64_t value)
    void atomic_add(int64_t* target, int64_t value)
    # Add one to the target if it still equals `seen`, and tell whether it did.
    bint atomic_claim(int64_t* target, int64_t seen)

    # Indices that threads share. Each is read and written whole, and says nothing of other memory.

    int32_t shared_get(int32_t* target)
    void shared_set(int32_t* target, int32_t value)
    # Set the target if it still equals `seen`, and tell whether it did.
    bint shared_replace(int32_t* target, int32_t seen, int32_t value)

    # Bits

    # The position of the lowest set bit. There must be one.
    int lowest_bit(uint64_t bits)
    # As Python's int.bit_length.
    int bit_length(uint64_t bits)
