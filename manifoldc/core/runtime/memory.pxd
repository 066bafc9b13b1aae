# cython: cdivision=True, cpow=True, infer_types=True
"""Scratch memory from the workspace."""

from libc.stdint cimport SIZE_MAX, int32_t, uint8_t
from libc.string cimport memset

from manifoldc.core.header cimport MC_NO_MEMORY
from manifoldc.core.runtime.arena cimport Arena, push_block
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed


cdef inline void* alloc_in(
    Workspace* ws, Arena* arena, Py_ssize_t count, size_t item_size
) noexcept nogil:
    if failed(ws):
        return NULL
    size = <double>count * item_size
    block = push_block(arena, count * item_size) if size < SIZE_MAX // 4 else NULL
    if block == NULL:
        fail(ws, MC_NO_MEMORY, "could not allocate %.3g MB", size / 1e6, 0)
    return block


cdef inline void* alloc(Workspace* ws, Py_ssize_t count, size_t item_size) noexcept nogil:
    """Return scratch memory that lasts until the call ends or an earlier mark is released."""
    if ws.spare_size == 0 or <double>count * item_size + 64 > ws.spare_size or failed(ws):
        return alloc_in(ws, &ws.scratch, count, item_size)
    ws.spare_size = (ws.spare_size - count * item_size) // 64 * 64
    return ws.spare + ws.spare_size


cdef inline void recycle(Workspace* ws, void* block, size_t size) noexcept nogil:
    """Serve the rest of the call's takes from a dead block first. Fresh pages are slow to touch.

    No mark may be open.
    """
    ws.spare, ws.spare_size = <char*>block, size


cdef inline void* alloc_zeros(Workspace* ws, Py_ssize_t count, size_t item_size) noexcept nogil:
    block = alloc(ws, count, item_size)
    if block != NULL:
        memset(block, 0, count * item_size)
    return block


cdef inline double* alloc_doubles(Workspace* ws, Py_ssize_t count) noexcept nogil:
    return <double*>alloc(ws, count, sizeof(double))


cdef inline int32_t* alloc_indices(Workspace* ws, Py_ssize_t count) noexcept nogil:
    return <int32_t*>alloc(ws, count, sizeof(int32_t))


cdef inline uint8_t* alloc_flags(Workspace* ws, Py_ssize_t count) noexcept nogil:
    """Return `count` flags, all false."""
    return <uint8_t*>alloc_zeros(ws, count, 1)


cdef struct ScratchMark:
    int blocks
    size_t spare_size


cdef inline ScratchMark mark_scratch(const Workspace* ws) noexcept nogil:
    return ScratchMark(ws.scratch.used, ws.spare_size)


cdef inline void release_scratch(Workspace* ws, ScratchMark since) noexcept nogil:
    ws.scratch.used, ws.spare_size = since.blocks, since.spare_size


cdef inline int32_t* alloc_range(Workspace* ws, Py_ssize_t count) noexcept nogil:
    """Return 0, 1, 2 and so on."""
    cdef Py_ssize_t i
    numbers = alloc_indices(ws, count)
    if failed(ws):
        return NULL
    for i in range(count):
        numbers[i] = <int32_t>i
    return numbers
