# cython: cdivision=True, cpow=True, infer_types=True
"""Scratch memory from the workspace.

Nothing is freed by hand. Memory lasts until the call ends, or until `release_scratch` gives back
all that was allocated since a `mark_scratch`. Every block starts on a cache line.
"""

from libc.stdint cimport SIZE_MAX, int32_t, uint8_t
from libc.string cimport memset

from manifoldc.core.header cimport MC_NO_MEMORY
from manifoldc.core.runtime.arena cimport Arena, push_block
from manifoldc.core.runtime.platform cimport CACHE_LINE_SIZE, prefetch
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed


cdef struct ScratchMark:  # the state of the scratch memory, to go back to
    int blocks_used
    size_t spare_size


cdef inline void* alloc_in(
    Workspace* ws, Arena* arena, Py_ssize_t count, size_t item_size
) noexcept nogil:
    """Return the next block of an arena, or NULL if the call has failed or fails here."""
    cdef double size = <double>count * item_size  # as a double, which cannot overflow
    cdef void* block = NULL
    if failed(ws):
        return NULL
    if size < SIZE_MAX // 4:  # The margin lets the arena add its headroom.
        block = push_block(arena, count * item_size)
    if block == NULL:
        fail(ws, MC_NO_MEMORY, "could not allocate %.3g MB", size / 1e6, 0)
    return block


cdef inline bint fits_in_spare(
    const Workspace* ws, Py_ssize_t count, size_t item_size
) noexcept nogil:
    return ws.spare_size > 0 and <double>count * item_size + CACHE_LINE_SIZE <= ws.spare_size


cdef inline void* alloc(Workspace* ws, Py_ssize_t count, size_t item_size) noexcept nogil:
    """Return scratch memory for `count` items, or NULL if the call has failed or fails here."""
    if failed(ws) or not fits_in_spare(ws, count, item_size):
        return alloc_in(ws, &ws.scratch, count, item_size)
    # The recycled block is handed out from its end.
    ws.spare_size -= count * item_size
    ws.spare_size -= ws.spare_size % CACHE_LINE_SIZE
    return ws.spare + ws.spare_size


cdef inline void recycle(Workspace* ws, void* block, size_t size) noexcept nogil:
    """Serve the call's later allocations from a block that is done with, as far as they fit.

    That is faster than touching fresh pages. No mark may be open.
    """
    ws.spare = <char*>block
    ws.spare_size = size


cdef inline void* alloc_zeros(Workspace* ws, Py_ssize_t count, size_t item_size) noexcept nogil:
    block = alloc(ws, count, item_size)
    if failed(ws):
        return NULL
    memset(block, 0, count * item_size)
    return block


cdef inline double* alloc_doubles(Workspace* ws, Py_ssize_t count) noexcept nogil:
    return <double*>alloc(ws, count, sizeof(double))


cdef inline int32_t* alloc_indices(Workspace* ws, Py_ssize_t count) noexcept nogil:
    return <int32_t*>alloc(ws, count, sizeof(int32_t))


cdef inline uint8_t* alloc_flags(Workspace* ws, Py_ssize_t count) noexcept nogil:
    """Return `count` flags, all false."""
    return <uint8_t*>alloc_zeros(ws, count, sizeof(uint8_t))


cdef inline int32_t* alloc_range(Workspace* ws, Py_ssize_t count) noexcept nogil:
    """Return 0, 1, 2 and so on."""
    cdef Py_ssize_t i
    numbers = alloc_indices(ws, count)
    if failed(ws):
        return NULL
    for i in range(count):
        numbers[i] = <int32_t>i
    return numbers


cdef inline void prefetch_bytes(const void* start, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t line
    for line in range(size // CACHE_LINE_SIZE + 1):
        prefetch(<const char*>start + line * CACHE_LINE_SIZE)


cdef inline ScratchMark mark_scratch(const Workspace* ws) noexcept nogil:
    return ScratchMark(blocks_used=ws.scratch.used, spare_size=ws.spare_size)


cdef inline void release_scratch(Workspace* ws, ScratchMark since) noexcept nogil:
    """Give back all the scratch memory that was allocated since the mark."""
    ws.scratch.used = since.blocks_used
    ws.spare_size = since.spare_size
