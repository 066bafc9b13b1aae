# cython: cdivision=True, cpow=True, infer_types=True
"""A stable sort of indices by value: radix passes from the top bits down, then insertion."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from manifoldc.core.runtime.memory cimport alloc, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport parallel_tasks
from manifoldc.core.runtime.platform cimport bit_length
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    MAX_RADIX_BITS = 11
    INSERTION_SIZE = 24
    # A run of more items than this is dealt into piles that the threads sort.
    SHARED_SIZE = 4096


cdef struct SortItem:
    uint64_t key
    int32_t index


cdef inline uint64_t sort_key(double value) noexcept nogil:
    """Return an integer that orders as `value` does, with -0 equal to 0."""
    cdef uint64_t bits = 0
    value += 0.0
    memcpy(&bits, &value, sizeof(double))
    return bits ^ (<uint64_t>(<int64_t>bits >> 63) | <uint64_t>1 << 63)


cdef inline void insertion_sort(const SortItem* items, SortItem* out, Py_ssize_t count) noexcept nogil:
    cdef SortItem item
    for i in range(count):
        item, place = items[i], i
        while place > 0 and out[place - 1].key > item.key:
            out[place] = out[place - 1]
            place -= 1
        out[place] = item


cdef inline Py_ssize_t radix_partition(
    const SortItem* items, SortItem* out, Py_ssize_t count, int32_t* end
) noexcept nogil:
    """Deal items into piles of rising keys. Return how many piles, or 0 if all keys are equal."""
    cdef uint64_t low = items[0].key, high = low
    cdef int32_t start = 0
    for i in range(count):
        low, high = min(low, items[i].key), max(high, items[i].key)
    if low == high:
        return 0
    shift = max(bit_length(high - low) - min(bit_length(count) + 1, <int>MAX_RADIX_BITS), 0)
    piles = <Py_ssize_t>((high - low) >> shift) + 1
    memset(end, 0, piles * sizeof(int32_t))
    for i in range(count):
        end[(items[i].key - low) >> shift] += 1
    for pile in range(piles):
        end[pile], start = start, start + end[pile]
    for i in range(count):
        place = &end[(items[i].key - low) >> shift]
        out[place[0]] = items[i]
        place[0] += 1
    return piles


cdef inline void sort_run(SortItem* items, SortItem* spare, Py_ssize_t count) noexcept nogil:
    """Sort on the calling thread. `spare` is scratch of the same size."""
    cdef int32_t end[1 << MAX_RADIX_BITS]
    cdef Py_ssize_t start = 0
    if count <= INSERTION_SIZE:
        insertion_sort(items, items, count)
        return
    piles = radix_partition(items, spare, count, end)
    for pile in range(piles):
        if end[pile] - start > INSERTION_SIZE:
            sort_run(spare + start, items + start, end[pile] - start)
        start = end[pile]
    if piles > 0:
        insertion_sort(spare, items, count)


cdef struct Piles:
    SortItem* items
    SortItem* spare
    int32_t* end
    Py_ssize_t largest_task


cdef inline void sort_pile(void* job, Py_ssize_t pile, int worker) noexcept nogil:
    piles = <Piles*>job
    start = piles.end[pile - 1] if pile > 0 else 0
    count = piles.end[pile] - start
    if count <= piles.largest_task:
        sort_run(piles.spare + start, piles.items + start, count)
        memcpy(piles.items + start, piles.spare + start, count * sizeof(SortItem))


cdef inline void sort_items(
    Workspace* ws, SortItem* items, SortItem* spare, Py_ssize_t count
) noexcept nogil:
    """Sort on all threads. `spare` is scratch of the same size."""
    cdef int32_t end[1 << MAX_RADIX_BITS]
    cdef Py_ssize_t start = 0
    cdef Piles job = Piles(items, spare, &end[0], count // 4)
    if count <= SHARED_SIZE:
        sort_run(items, spare, count)
        return
    piles = radix_partition(items, spare, count, end)
    parallel_tasks(ws, sort_pile, &job, piles)
    for pile in range(piles):
        size = end[pile] - start
        if size > job.largest_task and not failed(ws):
            sort_items(ws, spare + start, items + start, size)
            memcpy(items + start, spare + start, size * sizeof(SortItem))
        start = end[pile]


cdef inline void sort_by(
    Workspace* ws, int32_t* order, Py_ssize_t count, const double* value
) noexcept nogil:
    """Sort the indices in `order` by rising `value[index]`, keeping ties as they are."""
    since = mark_scratch(ws)
    items = <SortItem*>alloc(ws, 2 * count, sizeof(SortItem))
    if failed(ws):
        return
    for i in range(count):
        items[i] = SortItem(sort_key(value[order[i]]), order[i])
    sort_items(ws, items, items + count, count)
    for i in range(count):
        order[i] = items[i].index
    release_scratch(ws, since)
