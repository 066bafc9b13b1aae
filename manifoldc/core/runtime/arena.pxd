# cython: cdivision=True, cpow=True, infer_types=True
"""A stack of memory blocks that only grow, so that a repeated call allocates nothing."""

from manifoldc.core.runtime.platform cimport block_free, block_new

cdef enum:
    # More blocks than any call holds at once.
    MAX_BLOCKS = 256
    # A block that had to grow will probably grow again, so it gets one part in this many extra.
    HEADROOM_DIVISOR = 8


cdef struct Arena:
    void* block[MAX_BLOCKS]  # NULL where none has been allocated
    size_t size[MAX_BLOCKS]  # of each block, in bytes
    size_t total_size  # of all the blocks, whether or not they are in use
    int used  # the blocks below this are in use, and the rest wait to be used again


cdef inline void free_block(Arena* arena, Py_ssize_t i) noexcept nogil:
    block_free(arena.block[i])
    arena.block[i] = NULL
    arena.total_size -= arena.size[i]
    arena.size[i] = 0


cdef inline void* push_block(Arena* arena, size_t size) noexcept nogil:
    """Return the next block with room for `size` bytes, or NULL."""
    cdef int top = arena.used
    if top == MAX_BLOCKS:
        return NULL
    if arena.block[top] == NULL or arena.size[top] < size:
        if arena.block[top] != NULL:
            size += size // HEADROOM_DIVISOR
        free_block(arena, top)
        # Asking for no bytes may give NULL, which would look like a failure.
        arena.block[top] = block_new(max(size, <size_t>1))
        if arena.block[top] == NULL:
            return NULL
        arena.size[top] = size
        arena.total_size += size
    arena.used += 1
    return arena.block[top]


cdef inline void trim_arena(Arena* arena) noexcept nogil:
    """Free the blocks that are not in use."""
    cdef Py_ssize_t i
    for i in range(arena.used, MAX_BLOCKS):
        free_block(arena, i)


cdef inline void free_arena(Arena* arena) noexcept nogil:
    arena.used = 0
    trim_arena(arena)
