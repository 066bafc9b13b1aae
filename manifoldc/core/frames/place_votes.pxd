# cython: cdivision=True, cpow=True, infer_types=True
"""Votes by place: each landmark votes for the cluster of the other frame's nearest landmark.

A cluster's *reach* is about its radius. A landmark votes only within about twice the smaller reach
of the two clusters, unless the caller has set `max_shift`.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.frames.tracks cimport Tracks
from manifoldc.core.frames.votes cimport Vote, cast_ballot, count_ballots, new_ballots
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.sort cimport SortItem, sort_items, sort_key
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.distances cimport LIST_SIZE, kernel_for, set_query
from manifoldc.core.space.entrance cimport RowInput, Rows, enter_rows
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.locate cimport locate_rows
from manifoldc.core.space.metric cimport PowerOfTwo, length_of, power_of_two, span_of, times_power
from manifoldc.core.space.points cimport Points, coordinates
from manifoldc.core.space.source cimport packed_source


cdef extern from *:
    """
    #define REACH_PER_PAIR_SPAN 1.3
    #define SHIFT_PER_REACH 1.9
    """
    # The reach is this many times the median span between two rows of a cluster. For a round one,
    # that is nearly twice the median span from its centre.
    const double REACH_PER_PAIR_SPAN
    # With this, a Gaussian cluster keeps its id through a move of five standard deviations.
    const double SHIFT_PER_REACH


cdef struct LandmarkIndex:  # over the landmarks of a frame's live tracks
    const Tracks* tracks
    Points points
    Rows rows
    int32_t* track  # of each landmark
    PowerOfTwo to_caller  # for spans


cdef inline void index_landmarks(
    Workspace* ws, LandmarkIndex* index, const Tracks* tracks, const RowInput* frame
) noexcept nogil:
    """Index the live tracks' landmarks, at least one, in the metric and the box of a frame."""
    cdef RowInput data = frame[0]
    cdef Py_ssize_t track, landmark
    data.x = packed_source(tracks.landmarks, frame.d)
    data.n = tracks.landmark_start[tracks.counts.n_live]
    data.options.weights = NULL
    index.tracks = tracks
    index.track = alloc_indices(ws, data.n)
    enter_rows(ws, &index.points, &index.rows, &data)
    if failed(ws):
        return
    index.to_caller = power_of_two(-index.points.space.exponent)
    for track in range(tracks.counts.n_live):
        for landmark in range(tracks.landmark_start[track], tracks.landmark_start[track + 1]):
            index.track[landmark] = <int32_t>track


cdef inline double callers_span(const LandmarkIndex* index, double key) noexcept nogil:
    space = &index.points.space
    return times_power(span_of(space, length_of(space, key)), index.to_caller)


cdef inline double median_pair_span(
    const LandmarkIndex* index, Py_ssize_t first, Py_ssize_t count, double* queries
) noexcept nogil:
    """Measure from each of up to LANES landmarks to the next, which makes random pairs."""
    cdef int32_t listed[LIST_SIZE]
    cdef double keys[LIST_SIZE * LANES]
    cdef double pair_key[LANES]
    cdef Py_ssize_t n_pairs = min(count - 1, <Py_ssize_t>LANES)
    cdef Py_ssize_t lane, pair, other, n_below
    cdef double median = 0
    points = &index.points
    point = index.rows.point + first
    for lane in range(LANES):
        pair = min(lane, n_pairs - 1)
        set_query(queries, lane, coordinates(points, point[pair]), points.space.dims)
        listed[lane] = point[pair + 1]
    kernel_for(&points.space)(points, queries, listed, n_pairs, keys)
    for lane in range(LANES):
        pair_key[lane] = keys[lane * LANES + lane] if lane < n_pairs else INFINITY
    # Counting the keys below each one takes no branch, as a sort would.
    for pair in range(n_pairs):
        n_below = 0
        for other in range(LANES):
            n_below += pair_key[other] < pair_key[pair]
        median = max(median, pair_key[pair] if 2 * n_below <= n_pairs else 0)
    return callers_span(index, median)


cdef inline void measure_reach(
    Workspace* ws, const LandmarkIndex* index, Tracks* tracks, double least
) noexcept nogil:
    """Set the reach of the indexed tracks, to at least `least`."""
    cdef Py_ssize_t track, first, count
    cdef Py_ssize_t n_measured = 0
    cdef double span
    since = mark_scratch(ws)
    queries = alloc_doubles(ws, LANES * index.points.space.dims)
    measured = <SortItem*>alloc(ws, 2 * tracks.counts.n_live, sizeof(SortItem))
    if failed(ws):
        return
    for track in range(tracks.counts.n_live):
        first = tracks.landmark_start[track]
        count = tracks.landmark_start[track + 1] - first
        tracks.reach[track] = 0
        if count > 1:
            span = median_pair_span(index, first, count, queries)
            tracks.reach[track] = REACH_PER_PAIR_SPAN * span
            measured[n_measured] = SortItem(key=sort_key(tracks.reach[track]), index=<int32_t>track)
            n_measured += 1
    sort_items(ws, measured, measured + n_measured, n_measured)
    if failed(ws):
        return
    if n_measured > 0:  # A tiny cluster drifts as far as the rest.
        least = max(least, tracks.reach[measured[(n_measured - 1) // 2].index])
    for track in range(tracks.counts.n_live):
        tracks.reach[track] = max(tracks.reach[track], least)
    release_scratch(ws, since)


cdef inline double closeness_at(double span, double reach) noexcept nogil:
    """Return 1 at no distance, a half at the reach, and less beyond."""
    cdef double ratio = span / reach if span > 0 else 0
    return 1 / (1 + ratio * ratio)


cdef inline void vote_by_place(
    Workspace* ws, const LandmarkIndex* index, const Tracks* voters, const uint8_t* abstains,
    double max_shift, Vote* votes,
) noexcept nogil:
    """Fill the tracks' votes. `abstains` may be NULL, and `max_shift` is a span or negative."""
    cdef Py_ssize_t n_landmarks = voters.counts.n_landmarks
    cdef Py_ssize_t n_listed = 0
    cdef Py_ssize_t track, landmark
    cdef int32_t candidate
    cdef double total, weight, span, reach
    source = packed_source(voters.landmarks, voters.counts.dims)
    since = mark_scratch(ws)
    listed = alloc_indices(ws, n_landmarks)
    key = alloc_doubles(ws, n_landmarks)
    found = alloc_indices(ws, n_landmarks)
    ballots = new_ballots(ws, index.tracks.counts.n_live)
    if failed(ws):
        return
    for track in range(voters.counts.n_tracks):
        if abstains == NULL or not abstains[track]:
            for landmark in range(voters.landmark_start[track], voters.landmark_start[track + 1]):
                listed[n_listed] = <int32_t>landmark
                n_listed += 1
    locate_rows(ws, &index.points, &source, n_landmarks, listed, n_listed, key, found)
    if failed(ws):
        return

    for track in range(voters.counts.n_tracks):
        if abstains != NULL and abstains[track]:
            continue
        total = 0
        for landmark in range(voters.landmark_start[track], voters.landmark_start[track + 1]):
            candidate = index.track[index.points.origin[found[landmark]]]
            span = callers_span(index, key[landmark])
            reach = min(voters.reach[track], index.tracks.reach[candidate])
            weight = voters.landmark_weight[landmark]
            total += weight
            if span <= (max_shift if max_shift >= 0 else SHIFT_PER_REACH * reach):
                cast_ballot(&ballots, candidate, weight, closeness_at(span, reach))
        votes[track] = count_ballots(&ballots, total)
    release_scratch(ws, since)
