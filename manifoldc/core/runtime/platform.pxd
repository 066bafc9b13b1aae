# cython: cdivision=True, cpow=True, infer_types=True
"""Declarations of platform.h."""

from libc.stdint cimport int64_t, uint64_t

cdef enum:
    # A loop over scattered items asks for the one this many places on, so that it has come from
    # memory when its turn comes.
    PREFETCH_AHEAD = 24


cdef extern from "runtime/platform.h" nogil:
    ctypedef struct thread_start:
        void (*run)(void*) noexcept nogil
        void* argument

    ctypedef struct thread:
        thread_start start

    bint thread_launch(thread*)
    void thread_join(thread*)
    void thread_yield()
    void thread_nap()
    double clock_seconds()
    int usable_cpus()
    int64_t process_id()
    int probe_cpu()

    void* block_new(size_t)
    void block_free(void*)
    void prefetch(const void*)

    int64_t atomic_get(int64_t*)
    void atomic_set(int64_t*, int64_t)
    void atomic_add(int64_t*, int64_t)
    bint atomic_claim(int64_t*, int64_t seen)

    int lowest_bit(unsigned)
    int bit_length(uint64_t)
