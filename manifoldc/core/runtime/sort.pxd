# cython: cdivision=True, cpow=True, infer_types=True
"""A stable sort of indices by value: radix passes from the top bits down, then insertion."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from manifoldc.core.runtime.memory cimport alloc, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport parallel_tasks
from manifoldc.core.runtime.platform cimport bit_length
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    # A radix pass makes at most 2 ** this many buckets, whose counts fit in the fastest cache.
    MAX_RADIX_BITS = 11
    MAX_RADIX_BUCKETS = 1 << MAX_RADIX_BITS
    # Up to this many items are sorted by insertion. Chosen by timing.
    INSERTION_SORT_SIZE = 24
    # Up to this many items are sorted on one thread. Chosen by timing.
    SERIAL_SORT_SIZE = 4096
    # A bucket with more than one in this many of the items would keep the other threads waiting,
    # so they all sort it together.
    LARGE_BUCKET_DIVISOR = 4


cdef struct SortItem:
    uint64_t key  # from `sort_key`
    int32_t index


cdef struct BucketSortJob:
    SortItem* buckets  # the items, as `radix_partition` left them
    const int32_t* bucket_stop
    Py_ssize_t largest_task  # a bucket with more items is left as it is
    SortItem* out


cdef inline uint64_t sort_key(double value) noexcept nogil:
    """Return an integer that orders as `value` does, with -0 equal to 0."""
    cdef uint64_t sign_bit = <uint64_t>1 << 63
    cdef uint64_t bits = 0
    cdef uint64_t ones_if_negative
    value += 0.0  # This turns -0 into 0.
    memcpy(&bits, &value, sizeof(double))
    # Flip every bit of a negative value, and only the sign bit of any other.
    ones_if_negative = <uint64_t>(<int64_t>bits >> 63)
    return bits ^ (ones_if_negative | sign_bit)


cdef inline void insertion_sort(
    const SortItem* items, SortItem* out, Py_ssize_t count
) noexcept nogil:
    """Write the items to `out` in order. The two may be the same array."""
    cdef Py_ssize_t i, place
    cdef SortItem item
    for i in range(count):
        item = items[i]
        place = i
        while place > 0 and out[place - 1].key > item.key:
            out[place] = out[place - 1]
            place -= 1
        out[place] = item


cdef inline Py_ssize_t radix_partition(
    const SortItem* items, SortItem* out, Py_ssize_t count, int32_t* bucket_stop
) noexcept nogil:
    """Write the items to `out` in buckets of rising keys, and note where each bucket stops.

    Return the number of buckets. If all keys are equal, write nothing and return 0.
    """
    cdef Py_ssize_t i, bucket, n_buckets
    cdef int radix_bits, shift
    cdef int32_t size
    cdef int32_t start = 0
    cdef uint64_t low = items[0].key
    cdef uint64_t high = items[0].key
    for i in range(count):
        low = min(low, items[i].key)
        high = max(high, items[i].key)
    if low == high:
        return 0

    # Use the top bits in which the keys differ, enough of them for more buckets than items.
    radix_bits = min(bit_length(count) + 1, <int>MAX_RADIX_BITS)
    shift = max(bit_length(high - low) - radix_bits, 0)
    n_buckets = <Py_ssize_t>((high - low) >> shift) + 1

    # Each bucket's entry is first its size and then its start, and moves to its stop as it fills.
    memset(bucket_stop, 0, n_buckets * sizeof(int32_t))
    for i in range(count):
        bucket_stop[(items[i].key - low) >> shift] += 1
    for bucket in range(n_buckets):
        size = bucket_stop[bucket]
        bucket_stop[bucket] = start
        start += size
    for i in range(count):
        bucket = (items[i].key - low) >> shift
        out[bucket_stop[bucket]] = items[i]
        bucket_stop[bucket] += 1
    return n_buckets


cdef inline void sort_run(SortItem* items, SortItem* spare, Py_ssize_t count) noexcept nogil:
    """Sort on the current thread. `spare` is scratch of the same size."""
    cdef int32_t bucket_stop[MAX_RADIX_BUCKETS]
    cdef Py_ssize_t bucket, n_buckets, size
    cdef Py_ssize_t start = 0
    if count <= INSERTION_SORT_SIZE:
        insertion_sort(items, items, count)
        return
    n_buckets = radix_partition(items, spare, count, bucket_stop)
    if n_buckets == 0:
        return
    for bucket in range(n_buckets):
        size = bucket_stop[bucket] - start
        if size > INSERTION_SORT_SIZE:
            sort_run(spare + start, items + start, size)
        start = bucket_stop[bucket]
    # One pass sorts all the small buckets, and brings every item back.
    insertion_sort(spare, items, count)


cdef inline void sort_bucket(void* context, Py_ssize_t bucket, int worker) noexcept nogil:
    job = <BucketSortJob*>context
    cdef Py_ssize_t start = job.bucket_stop[bucket - 1] if bucket > 0 else 0
    cdef Py_ssize_t size = job.bucket_stop[bucket] - start
    if size <= job.largest_task:
        sort_run(job.buckets + start, job.out + start, size)
        memcpy(job.out + start, job.buckets + start, size * sizeof(SortItem))


cdef inline void sort_items(
    Workspace* ws, SortItem* items, SortItem* spare, Py_ssize_t count
) noexcept nogil:
    """Sort on all threads. `spare` is scratch of the same size."""
    cdef int32_t bucket_stop[MAX_RADIX_BUCKETS]
    cdef Py_ssize_t bucket, n_buckets, size
    cdef Py_ssize_t start = 0
    cdef BucketSortJob job
    if count <= SERIAL_SORT_SIZE:
        sort_run(items, spare, count)
        return
    n_buckets = radix_partition(items, spare, count, bucket_stop)

    job.buckets = spare
    job.bucket_stop = &bucket_stop[0]
    job.largest_task = count // LARGE_BUCKET_DIVISOR
    job.out = items
    parallel_tasks(ws, sort_bucket, &job, n_buckets)

    for bucket in range(n_buckets):
        size = bucket_stop[bucket] - start
        if size > job.largest_task and not failed(ws):
            sort_items(ws, spare + start, items + start, size)
            memcpy(items + start, spare + start, size * sizeof(SortItem))
        start = bucket_stop[bucket]


cdef inline void sort_by(
    Workspace* ws, int32_t* order, Py_ssize_t count, const double* value
) noexcept nogil:
    """Sort the indices in `order` by rising `value[index]`, keeping ties as they are."""
    cdef Py_ssize_t i
    since = mark_scratch(ws)
    items = <SortItem*>alloc(ws, 2 * count, sizeof(SortItem))  # with the spare half
    if failed(ws):
        return
    for i in range(count):
        items[i] = SortItem(key=sort_key(value[order[i]]), index=order[i])
    sort_items(ws, items, items + count, count)
    for i in range(count):
        order[i] = items[i].index
    release_scratch(ws, since)
