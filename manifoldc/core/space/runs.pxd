# cython: cdivision=True, cpow=True, infer_types=True
"""Sorting rows column by column. A *run* is a stretch of rows that are equal in all columns so far.

`starts_run` has a flag for each place in the list of rows, and one that is set after the last.
"""

from libc.stdint cimport uint8_t

from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges
from manifoldc.core.runtime.sort cimport SortItem, sort_items, sort_key, sort_run
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.stored_rows cimport StoredRows, stored_value

cdef enum:
    # Chosen by timing.
    RUN_ROWS_PER_TASK = 4096


cdef struct RunSortJob:
    SortItem* items
    SortItem* spare
    const uint8_t* starts_run
    const StoredRows* table
    Py_ssize_t column
    double offset


cdef inline void sort_short_runs(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Give the items in [first, stop) their keys, and sort the runs that lie wholly among them."""
    job = <RunSortJob*>context
    cdef Py_ssize_t start = -1
    cdef Py_ssize_t i
    cdef double value
    items = job.items
    for i in range(first, stop):
        if not (job.starts_run[i] and job.starts_run[i + 1]):
            value = stored_value(job.table, items[i].index, job.column)
            items[i].key = sort_key(value + job.offset)
    for i in range(first, stop + 1):
        if job.starts_run[i]:
            if start >= 0 and i - start > 1:
                sort_run(items + start, job.spare + start, i - start)
            start = i


cdef inline void sort_within_runs(
    Workspace* ws, SortItem* items, Py_ssize_t count, const uint8_t* starts_run,
    const StoredRows* table, Py_ssize_t column, double offset,
) noexcept nogil:
    """Sort each run by a column plus an offset. `items` has `count` spare places after its own."""
    cdef Py_ssize_t first, task
    cdef Py_ssize_t done = 0
    cdef RunSortJob job = RunSortJob(
        items=items, spare=items + count, starts_run=starts_run, table=table, column=column,
        offset=offset,
    )
    parallel_ranges(ws, sort_short_runs, &job, count, RUN_ROWS_PER_TASK)
    # What is left is the runs that cross from one task into the next.
    for task in range(1, ceil_div(count, RUN_ROWS_PER_TASK)):
        first = task * RUN_ROWS_PER_TASK
        if first < done or starts_run[first] or failed(ws):
            continue
        done = first
        while not starts_run[done]:
            done += 1
        while not starts_run[first]:
            first -= 1
        sort_items(ws, items + first, job.spare + first, done - first)


cdef inline Py_ssize_t split_runs(
    const SortItem* items, Py_ssize_t count, uint8_t* starts_run
) noexcept nogil:
    """Start a new run wherever the column just sorted by changes. Return the number of runs."""
    cdef Py_ssize_t i
    cdef Py_ssize_t n_runs = 1
    for i in range(1, count):
        starts_run[i] |= items[i].key != items[i - 1].key
        n_runs += starts_run[i]
    return n_runs
