# cython: cdivision=True, cpow=True, infer_types=True
"""A four-way min-heap of numbered items whose keys can fall.

The children of place p are the places 4p + 1 to 4p + 4.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

cdef enum:
    # Infinite keys after the last place, so that four children can always be compared.
    HEAP_PADDING = 4


cdef struct Heap:
    double* key  # at each place; infinite from `size` on
    int32_t* item  # at each place
    int32_t* place  # of each item, or -1 if it is not in the heap
    Py_ssize_t size


cdef inline Heap new_heap_in(
    double* key, int32_t* item, int32_t* place, Py_ssize_t room
) noexcept nogil:
    """Return an empty heap for the items below `room`, in the given memory.

    `item` and `place` have `room` entries, and `key` has HEAP_PADDING more.
    """
    cdef Py_ssize_t i
    for i in range(room + HEAP_PADDING):
        key[i] = INFINITY
    for i in range(room):
        place[i] = -1
    return Heap(key=key, item=item, place=place, size=0)


cdef inline Py_ssize_t parent_place(Py_ssize_t place) noexcept nogil:
    return (place - 1) >> 2


cdef inline Py_ssize_t first_child_place(Py_ssize_t place) noexcept nogil:
    return 4 * place + 1


cdef inline void put_item(Heap* heap, Py_ssize_t place, int32_t item, double key) noexcept nogil:
    heap.key[place] = key
    heap.item[place] = item
    heap.place[item] = <int32_t>place


cdef inline void sift_up(Heap* heap, Py_ssize_t hole, int32_t item, double key) noexcept nogil:
    """Put an item into a hole, or as far above it as its key belongs."""
    cdef Py_ssize_t parent
    while hole > 0 and key < heap.key[parent_place(hole)]:
        parent = parent_place(hole)
        put_item(heap, hole, heap.item[parent], heap.key[parent])
        hole = parent
    put_item(heap, hole, item, key)


cdef inline Py_ssize_t least_of_four(const double* key) noexcept nogil:
    """Return which of four keys is the least.

    It uses arithmetic in place of branches, because these comparisons cannot be predicted.
    """
    cdef Py_ssize_t left = key[1] < key[0]
    cdef Py_ssize_t right = 2 + (key[3] < key[2])
    cdef Py_ssize_t right_wins = min(key[2], key[3]) < min(key[0], key[1])
    return left + ((right - left) & -right_wins)


cdef inline Py_ssize_t sink_hole(Heap* heap, Py_ssize_t hole) noexcept nogil:
    """Move the least child up into the hole, level by level, and return where the hole ends."""
    cdef Py_ssize_t least
    while first_child_place(hole) < heap.size:
        least = first_child_place(hole) + least_of_four(heap.key + first_child_place(hole))
        put_item(heap, hole, heap.item[least], heap.key[least])
        hole = least
    return hole


cdef inline void lower_key(Heap* heap, int32_t item, double key) noexcept nogil:
    """Add an item, or lower its key."""
    cdef Py_ssize_t place = heap.place[item]
    cdef bint is_new = place < 0
    # Whether the item is new cannot be predicted, so this is written without a branch.
    place = heap.size if is_new else place
    heap.size += is_new
    sift_up(heap, place, item, key)


cdef inline int32_t pop_least(Heap* heap) noexcept nogil:
    """Remove and return an item with the least key. The heap must not be empty."""
    cdef int32_t least_item = heap.item[0]
    cdef Py_ssize_t hole
    cdef double last_key
    heap.size -= 1
    last_key = heap.key[heap.size]
    heap.key[heap.size] = INFINITY
    if heap.size > 0:
        # The last item usually belongs near the bottom, so the hole goes all the way down first.
        hole = sink_hole(heap, 0)
        sift_up(heap, hole, heap.item[heap.size], last_key)
    heap.place[least_item] = -1
    return least_item
