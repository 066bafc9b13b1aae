# cython: cdivision=True, cpow=True, infer_types=True
"""A test for a channel between two groups, which may be narrow but runs along a wide front.

The *channel* holds the points that are nearer to both groups than these are to each other. A
group's *shore* is the strip of it, just as wide, that faces the channel. In one cloud, a point is
at least as likely to fall in the channel as on the emptier shore.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from manifoldc.core.hcpc.counts cimport binomial_evidence
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport key_of, length_of, span_of
from manifoldc.core.space.nearest cimport LOWER_TAG, find_nearest, nearest_query
from manifoldc.core.space.points cimport Points

cdef enum:
    # A shore holds more points than this many lines would. The halves of a thin ring face each
    # other along two, and the longest of its many breaks would pass for a channel.
    MIN_SHORE_LINES = 3


cdef enum Side:
    FIRST_SIDE
    SECOND_SIDE
    NEITHER_SIDE


cdef inline double* find_spans_to(
    Workspace* ws, const Points* points, const uint8_t* side, Side target, double length
) noexcept nogil:
    """Return each point's span to one side, in widths of the channel. From 2 on, it is infinite."""
    cdef double width = span_of(&points.space, length)
    cdef double bound = 4 * key_of(&points.space, length)  # Twice the span is at most this key.
    cdef Py_ssize_t i
    spans = alloc_doubles(ws, points.count)
    tag = alloc_indices(ws, points.count)
    found = alloc_indices(ws, points.count)
    if failed(ws):
        return NULL
    key = spans  # The search leaves keys, which then become spans in place.
    for i in range(points.count):
        tag[i] = side[i] != target
        key[i] = bound
    query = nearest_query(points, LOWER_TAG, tag, key, found)
    begin_step(ws, 0)
    find_nearest(ws, &query, points.count)
    if failed(ws):
        return NULL
    for i in range(points.count):
        spans[i] = span_of(&points.space, length_of(&points.space, key[i])) / width
        if found[i] < 0 or spans[i] >= 2:
            spans[i] = INFINITY
    return spans


cdef inline double channel_evidence(
    Workspace* ws, const Points* points, const uint8_t* side, double length, double stretch
) noexcept nogil:
    """Return the evidence of a channel whose width is `length`, or `stretch` mean edges."""
    cdef double n_first = 0
    cdef double n_second = 0
    cdef double n_channel = 0
    cdef double n_shore
    cdef Py_ssize_t i
    mark = mark_scratch(ws)
    to_first = find_spans_to(ws, points, side, FIRST_SIDE, length)
    to_second = find_spans_to(ws, points, side, SECOND_SIDE, length)
    if failed(ws):
        return 0
    for i in range(points.count):
        if side[i] == FIRST_SIDE:
            n_first += to_second[i] < INFINITY
        elif side[i] == SECOND_SIDE:
            n_second += to_first[i] < INFINITY
        else:
            n_channel += to_first[i] < 1 and to_second[i] < 1
    release_scratch(ws, mark)
    n_shore = min(n_first, n_second)
    if n_shore <= MIN_SHORE_LINES * stretch:
        return 0
    return binomial_evidence(n_shore, n_shore + n_channel, 0.5)
