# cython: cdivision=True, cpow=True, infer_types=True
"""A stack of memory blocks that only grow, so that a repeated call allocates nothing."""

from manifoldc.core.runtime.platform cimport block_free, block_new

cdef enum:
    MAX_BLOCKS = 128


cdef struct Arena:
    void* block[MAX_BLOCKS]
    size_t size[MAX_BLOCKS]
    int used


cdef inline void* push_block(Arena* arena, size_t size) noexcept nogil:
    """Return the next block with room for `size` bytes, or NULL."""
    top = arena.used
    if top == MAX_BLOCKS:
        return NULL
    if arena.block[top] == NULL or arena.size[top] < size:
        if arena.block[top] != NULL:
            size += size // 8  # a block that grew once will grow again
        block_free(arena.block[top])
        arena.block[top] = block_new(size + (size == 0))
        if arena.block[top] == NULL:
            arena.size[top] = 0
            return NULL
        arena.size[top] = size
    arena.used += 1
    return arena.block[top]


cdef inline size_t arena_bytes(const Arena* arena) noexcept nogil:
    cdef size_t total = 0
    for i in range(MAX_BLOCKS):
        total += arena.size[i]
    return total


cdef inline void trim_arena(Arena* arena) noexcept nogil:
    """Free the blocks that are not in use."""
    for i in range(arena.used, MAX_BLOCKS):
        block_free(arena.block[i])
        arena.block[i], arena.size[i] = NULL, 0


cdef inline void free_arena(Arena* arena) noexcept nogil:
    arena.used = 0
    trim_arena(arena)
