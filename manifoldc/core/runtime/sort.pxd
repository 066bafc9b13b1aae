# cython: cdivision=True, cpow=True, infer_types=True
"""A stable sort of indices by value: radix passes from the top bits down, then insertion."""

from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from manifoldc.core.runtime.memory cimport alloc, alloc_indices, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges, worker_count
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
    # Up to this many threads share a radix pass, which soon waits only for memory.
    MOST_SORT_SHARES = 4
    # Most buckets are small, so a task takes this many.
    BUCKETS_PER_TASK = 16


cdef struct SortItem:
    uint64_t key  # from `sort_key`
    int32_t index


cdef struct KeyRange:
    uint64_t low
    uint64_t high


cdef struct Radix:  # A key's bucket is (key - low) >> shift.
    uint64_t low
    int shift
    Py_ssize_t n_buckets


cdef struct SortJob:
    SortItem* items
    SortItem* buckets
    Py_ssize_t count
    Py_ssize_t share_size  # how many items each thread puts in the buckets
    KeyRange keys[MOST_SORT_SHARES]
    Radix radix
    int32_t* places  # shares by MAX_RADIX_BUCKETS: for each share's part of each bucket
    const int32_t* bucket_stop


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


cdef inline KeyRange key_range(const SortItem* items, Py_ssize_t count) noexcept nogil:
    cdef KeyRange keys = KeyRange(low=UINT64_MAX, high=0)
    cdef Py_ssize_t i
    for i in range(count):
        keys.low = min(keys.low, items[i].key)
        keys.high = max(keys.high, items[i].key)
    return keys


cdef inline Radix choose_radix(KeyRange keys, Py_ssize_t count) noexcept nogil:
    """Use the top bits in which the keys differ, enough of them for more buckets than items."""
    cdef int bits = min(bit_length(count) + 1, <int>MAX_RADIX_BITS)
    cdef int shift = max(bit_length(keys.high - keys.low) - bits, 0)
    cdef Py_ssize_t n_buckets = <Py_ssize_t>((keys.high - keys.low) >> shift) + 1
    return Radix(low=keys.low, shift=shift, n_buckets=n_buckets)


cdef inline void count_buckets(
    const SortItem* items, Py_ssize_t count, Radix radix, int32_t* sizes
) noexcept nogil:
    cdef Py_ssize_t i
    memset(sizes, 0, radix.n_buckets * sizeof(int32_t))
    for i in range(count):
        sizes[(items[i].key - radix.low) >> radix.shift] += 1


cdef inline void sizes_to_starts(int32_t* sizes, Radix radix, Py_ssize_t n_shares) noexcept nogil:
    """Lay the buckets end to end. Each has a part for each share of the items, in order."""
    cdef Py_ssize_t bucket, share
    cdef int32_t size
    cdef int32_t start = 0
    for bucket in range(radix.n_buckets):
        for share in range(n_shares):
            size = sizes[share * MAX_RADIX_BUCKETS + bucket]
            sizes[share * MAX_RADIX_BUCKETS + bucket] = start
            start += size


cdef inline void fill_buckets(
    const SortItem* items, Py_ssize_t count, Radix radix, int32_t* starts, SortItem* out
) noexcept nogil:
    """Write the items to their buckets. Each start moves on to its bucket's stop."""
    cdef Py_ssize_t i, bucket
    for i in range(count):
        bucket = (items[i].key - radix.low) >> radix.shift
        out[starts[bucket]] = items[i]
        starts[bucket] += 1


cdef inline void sort_run(SortItem* items, SortItem* spare, Py_ssize_t count) noexcept nogil:
    """Sort on the current thread. `spare` is scratch of the same size."""
    cdef int32_t bucket_stop[MAX_RADIX_BUCKETS]
    cdef Py_ssize_t bucket, size
    cdef Py_ssize_t start = 0
    if count <= INSERTION_SORT_SIZE:
        insertion_sort(items, items, count)
        return
    radix = choose_radix(key_range(items, count), count)
    if radix.n_buckets == 1:  # All keys are equal.
        return
    count_buckets(items, count, radix, bucket_stop)
    sizes_to_starts(bucket_stop, radix, 1)
    fill_buckets(items, count, radix, bucket_stop, spare)
    for bucket in range(radix.n_buckets):
        size = bucket_stop[bucket] - start
        if size > INSERTION_SORT_SIZE:
            sort_run(spare + start, items + start, size)
        start = bucket_stop[bucket]
    # One pass sorts all the small buckets, and brings every item back.
    insertion_sort(spare, items, count)


# On all threads


cdef inline void range_share(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <SortJob*>context
    job.keys[first // job.share_size] = key_range(job.items + first, stop - first)


cdef inline int32_t* places_of_share(SortJob* job, Py_ssize_t item) noexcept nogil:
    return job.places + item // job.share_size * MAX_RADIX_BUCKETS


cdef inline void count_share(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <SortJob*>context
    count_buckets(job.items + first, stop - first, job.radix, places_of_share(job, first))


cdef inline void place_share(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <SortJob*>context
    starts = places_of_share(job, first)
    fill_buckets(job.items + first, stop - first, job.radix, starts, job.buckets)


cdef inline bint share_out_buckets(Workspace* ws, SortJob* job) noexcept nogil:
    """Make one radix pass, and tell whether it was needed. The shares do not affect the result."""
    cdef Py_ssize_t n_shares = min(worker_count(ws), <int>MOST_SORT_SHARES)
    cdef Py_ssize_t share
    job.share_size = ceil_div(job.count, n_shares)
    parallel_ranges(ws, range_share, job, job.count, job.share_size)
    if failed(ws):
        return False
    keys = job.keys[0]
    for share in range(n_shares):
        keys.low = min(keys.low, job.keys[share].low)
        keys.high = max(keys.high, job.keys[share].high)
    if keys.low == keys.high:
        return False
    job.radix = choose_radix(keys, job.count)
    parallel_ranges(ws, count_share, job, job.count, job.share_size)
    if failed(ws):
        return False
    sizes_to_starts(job.places, job.radix, n_shares)
    parallel_ranges(ws, place_share, job, job.count, job.share_size)
    job.bucket_stop = places_of_share(job, job.count - 1)
    return not failed(ws)


cdef inline Py_ssize_t bucket_start(const SortJob* job, Py_ssize_t bucket) noexcept nogil:
    return job.bucket_stop[bucket - 1] if bucket > 0 else 0


cdef inline void sort_buckets(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <SortJob*>context
    cdef Py_ssize_t bucket, start, size
    for bucket in range(first, stop):
        start = bucket_start(job, bucket)
        size = job.bucket_stop[bucket] - start
        if size <= INSERTION_SORT_SIZE:
            insertion_sort(job.buckets + start, job.items + start, size)
        elif size <= job.count // LARGE_BUCKET_DIVISOR:
            sort_run(job.buckets + start, job.items + start, size)
            memcpy(job.items + start, job.buckets + start, size * sizeof(SortItem))


cdef inline void sort_large_buckets(Workspace* ws, const SortJob* job) noexcept nogil:
    cdef Py_ssize_t bucket, start, size
    for bucket in range(job.radix.n_buckets):
        start = bucket_start(job, bucket)
        size = job.bucket_stop[bucket] - start
        if size > job.count // LARGE_BUCKET_DIVISOR and not failed(ws):
            sort_items(ws, job.buckets + start, job.items + start, size)
            memcpy(job.items + start, job.buckets + start, size * sizeof(SortItem))


cdef inline void sort_items(
    Workspace* ws, SortItem* items, SortItem* spare, Py_ssize_t count
) noexcept nogil:
    """Sort on all threads. `spare` is scratch of the same size."""
    cdef SortJob job
    if count <= SERIAL_SORT_SIZE:
        sort_run(items, spare, count)
        return
    since = mark_scratch(ws)
    job.items = items
    job.buckets = spare
    job.count = count
    job.places = alloc_indices(ws, MOST_SORT_SHARES * MAX_RADIX_BUCKETS)
    if share_out_buckets(ws, &job):
        parallel_ranges(ws, sort_buckets, &job, job.radix.n_buckets, BUCKETS_PER_TASK)
        sort_large_buckets(ws, &job)
    release_scratch(ws, since)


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
