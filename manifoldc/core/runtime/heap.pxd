# cython: cdivision=True, cpow=True, infer_types=True
"""A four-way min-heap of numbered items whose keys can change."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_indices
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef struct Heap:
    double* key  # infinite past the end, so that four children can always be compared
    int32_t* item
    int32_t* place  # of each item, or -1
    Py_ssize_t size


cdef inline Heap new_heap_in(
    double* key, int32_t* item, int32_t* place, Py_ssize_t room
) noexcept nogil:
    """Return an empty heap in the given memory. `key` has four more entries than `room`."""
    for i in range(room + 4):
        key[i] = INFINITY
    for i in range(room):
        place[i] = -1
    return Heap(key, item, place, 0)


cdef inline Heap new_heap(Workspace* ws, Py_ssize_t room) noexcept nogil:
    key, item, place = alloc_doubles(ws, room + 4), alloc_indices(ws, room), alloc_indices(ws, room)
    return new_heap_in(key, item, place, room) if not failed(ws) else Heap(NULL, NULL, NULL, 0)


cdef inline void put(Heap* heap, Py_ssize_t at, int32_t item, double key) noexcept nogil:
    heap.key[at], heap.item[at], heap.place[item] = key, item, <int32_t>at


cdef inline void rise(Heap* heap, Py_ssize_t at, int32_t item, double key) noexcept nogil:
    while at > 0 and key < heap.key[(at - 1) >> 2]:
        put(heap, at, heap.item[(at - 1) >> 2], heap.key[(at - 1) >> 2])
        at = (at - 1) >> 2
    put(heap, at, item, key)


cdef inline Py_ssize_t sink_hole(Heap* heap, Py_ssize_t at) noexcept nogil:
    """Move the least child up, level by level, and return where the hole ends."""
    cdef Py_ssize_t left, right, go_right
    while 4 * at + 1 < heap.size:  # by arithmetic: these comparisons cannot be predicted
        child = heap.key + 4 * at + 1
        left, right = child[1] < child[0], 2 + (child[3] < child[2])
        go_right = min(child[2], child[3]) < min(child[0], child[1])
        least = 4 * at + 1 + left + ((right - left) & -go_right)
        put(heap, at, heap.item[least], heap.key[least])
        at = least
    return at


cdef inline void lower_key(Heap* heap, int32_t item, double key) noexcept nogil:
    """Add an item, or lower its key."""
    cdef Py_ssize_t at = heap.place[item]
    cdef bint is_new = at < 0
    at = heap.size if is_new else at
    heap.size += is_new
    rise(heap, at, item, key)


cdef inline int32_t pop_least(Heap* heap) noexcept nogil:
    """Remove and return an item with the least key."""
    top = heap.item[0]
    heap.size -= 1
    last_key = heap.key[heap.size]
    heap.key[heap.size] = INFINITY
    if heap.size > 0:
        rise(heap, sink_hole(heap, 0), heap.item[heap.size], last_key)
    heap.place[top] = -1
    return top
