# cython: cdivision=True, cpow=True, infer_types=True
"""A frame's clusters as tracks that have no ids yet: their members, landmarks and particles.

A cluster's *members* are its rows that have weight and are not noise, unless all are noise. Its
landmarks are a sample of those, chosen by a hash of their coordinates. So the sample is as good as
random, and yet depends neither on the order of the rows nor on whether copies stand for a weight.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t, uint8_t
from libc.string cimport memcpy, memset

from manifoldc.core.frames.tracks cimport Tracks
from manifoldc.core.header cimport mc_model
from manifoldc.core.model.cut cimport rounded_weight
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.platform cimport bit_length
from manifoldc.core.runtime.sort cimport SortItem, sort_items
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.entrance cimport RowInput
from manifoldc.core.space.source cimport RowSource, copy_source_row, source_value

cdef enum:
    # The hash gives each row one of this many lots, and a draw from 0 to 255. The lowest draw in
    # each lot makes a landmark, so that even a small cluster has enough to show its place.
    N_LOTS = 16
    # So does any draw up to this, which makes one row in 32 a landmark, and shows a large
    # cluster's shape: it tells the two leaflets of a membrane apart.
    WINNING_DRAW = 7
    HIGHEST_DRAW = 255
    # A task draws for this many rows. Chosen by timing.
    DRAW_TASK_SIZE = 4096


cdef extern from *:
    """
    #define HASH_MULTIPLIER 0x9E3779B97F4A7C15ULL
    """
    # 2 ** 64 over the golden ratio, whose multiples spread most evenly.
    const uint64_t HASH_MULTIPLIER


cdef struct Frame:
    const RowInput* data
    const mc_model* model
    const int64_t* particle_ids  # of the rows, or NULL
    double* weights  # two for each label from -1 up: of the rows that are not noise, and the rest
    bint has_labelled_noise
    # For each row:
    int32_t* cluster  # that it is a member of, or -1
    uint16_t* ticket  # its lot and its draw


cdef inline uint64_t mix_bits(uint64_t bits) noexcept nogil:
    bits = (bits ^ (bits >> 32)) * HASH_MULTIPLIER
    return bits ^ (bits >> 29)


cdef inline uint64_t hash_row(const RowSource* x, Py_ssize_t row, Py_ssize_t d) noexcept nogil:
    cdef Py_ssize_t axis
    cdef uint64_t bits = 0
    cdef uint64_t hashed = 0
    cdef double value
    for axis in range(d):
        value = source_value(x, row, axis) + 0.0  # This turns -0 into 0.
        memcpy(&bits, &value, sizeof(double))
        hashed = mix_bits(hashed + bits)
    return mix_bits(hashed)


cdef inline double row_weight(const Frame* frame, Py_ssize_t row) noexcept nogil:
    return frame.model.weights[row] if frame.model.weights != NULL else 1


cdef inline int is_noise(const Frame* frame, Py_ssize_t row) noexcept nogil:
    return frame.model.noise != NULL and frame.model.noise[row] != 0


cdef inline void draw_tickets(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Fill frame.cluster and frame.ticket."""
    frame = <const Frame*>context
    cdef RowSource x = frame.data.x  # a local copy, which the writes cannot change
    cdef Py_ssize_t row
    cdef bint has_others
    labels = frame.model.labels
    noise = frame.model.noise
    weights = frame.model.weights
    cluster = frame.cluster
    ticket = frame.ticket
    # Rows come in no order, so an `or` with all ones, and not a branch, makes a label -1.
    memcpy(cluster + first, labels + first, (stop - first) * sizeof(int32_t))
    if frame.has_labelled_noise:
        for row in range(first, stop):
            has_others = frame.weights[2 * (labels[row] + 1)] > 0
            cluster[row] |= -<int32_t>((noise[row] != 0) & has_others)
    if weights != NULL:
        for row in range(first, stop):
            cluster[row] |= -<int32_t>(weights[row] == 0)
    if x.d == 3:  # Given the number of axes, the compiler works on several rows at once.
        for row in range(first, stop):
            ticket[row] = <uint16_t>hash_row(&x, row, 3)
    else:
        for row in range(first, stop):
            ticket[row] = <uint16_t>hash_row(&x, row, x.d)


cdef inline void find_members(Workspace* ws, Frame* frame, Tracks* tracks) noexcept nogil:
    """Fill the frame's arrays, and the sizes of the tracks."""
    cdef Py_ssize_t n = frame.data.n
    cdef Py_ssize_t n_clusters = tracks.counts.n_live
    cdef Py_ssize_t row, cluster
    frame.weights = alloc_doubles(ws, 2 * (n + 1))
    frame.cluster = alloc_indices(ws, n)
    frame.ticket = <uint16_t*>alloc(ws, n, sizeof(uint16_t))
    if failed(ws):
        return
    memset(frame.weights, 0, 2 * (n_clusters + 1) * sizeof(double))
    for row in range(n):
        cluster = frame.model.labels[row]
        frame.weights[2 * (cluster + 1) + is_noise(frame, row)] += row_weight(frame, row)
    frame.has_labelled_noise = False
    for cluster in range(n_clusters):
        weights = frame.weights + 2 * (cluster + 1)
        frame.has_labelled_noise |= weights[1] > 0
        tracks.size[cluster] = rounded_weight(weights[0] if weights[0] > 0 else weights[1])
    parallel_ranges(ws, draw_tickets, frame, n, DRAW_TASK_SIZE)


cdef inline Py_ssize_t list_winners(
    const Frame* frame, Py_ssize_t n_clusters, uint8_t* lowest_draw, SortItem* items
) noexcept nogil:
    """List the rows that are landmarks as the items' indices, and return how many there are."""
    cdef Py_ssize_t n = frame.data.n
    cdef Py_ssize_t row, lot
    cdef Py_ssize_t count = 0
    cdef uint8_t draw
    cluster = frame.cluster
    ticket = frame.ticket
    memset(lowest_draw, HIGHEST_DRAW, (n_clusters + 1) * N_LOTS)
    for row in range(n):
        lot = (<Py_ssize_t>cluster[row] + 1) * N_LOTS + ticket[row] % N_LOTS
        lowest_draw[lot] = min(lowest_draw[lot], <uint8_t>(ticket[row] >> 8))
    for row in range(n):
        lot = (<Py_ssize_t>cluster[row] + 1) * N_LOTS + ticket[row] % N_LOTS
        draw = ticket[row] >> 8
        items[count].index = <int32_t>row
        count += (cluster[row] >= 0) & ((draw <= WINNING_DRAW) | (draw == lowest_draw[lot]))
    return count


cdef inline void sum_starts(int64_t* start, Py_ssize_t n_tracks) noexcept nogil:
    """Turn a count for each track, held one place on, into the starts."""
    cdef Py_ssize_t track
    for track in range(n_tracks):
        start[track + 1] += start[track]


cdef inline void choose_landmarks(Workspace* ws, const Frame* frame, Tracks* tracks) noexcept nogil:
    """Give each track its landmarks in order of their hashes, with identical rows as one."""
    cdef Py_ssize_t n = frame.data.n
    cdef Py_ssize_t n_clusters = tracks.counts.n_live
    cdef Py_ssize_t count, i, row
    cdef Py_ssize_t landmark = -1
    cdef int cluster_bits = bit_length(n_clusters + 1)
    since = mark_scratch(ws)
    lowest_draw = <uint8_t*>alloc(ws, n + 1, N_LOTS)
    items = <SortItem*>alloc(ws, 2 * n, sizeof(SortItem))
    if failed(ws):
        return
    count = list_winners(frame, n_clusters, lowest_draw, items)
    for i in range(count):
        row = items[i].index
        items[i].key = <uint64_t>frame.cluster[row] << (64 - cluster_bits)
        items[i].key |= hash_row(&frame.data.x, row, frame.data.d) >> cluster_bits
    sort_items(ws, items, items + count, count)
    if failed(ws):
        return

    for i in range(count):
        row = items[i].index
        if i == 0 or items[i].key != items[i - 1].key:
            landmark += 1
            copy_source_row(&frame.data.x, row, tracks.landmarks + landmark * frame.data.d)
            tracks.landmark_weight[landmark] = 0
            tracks.landmark_start[frame.cluster[row] + 1] += 1
        tracks.landmark_weight[landmark] += row_weight(frame, row)
    sum_starts(tracks.landmark_start, n_clusters)
    tracks.counts.n_landmarks = landmark + 1
    release_scratch(ws, since)


cdef inline void list_particles(Workspace* ws, const Frame* frame, Tracks* tracks) noexcept nogil:
    """Give each track the ids of its members."""
    cdef Py_ssize_t n = frame.data.n
    cdef Py_ssize_t n_clusters = tracks.counts.n_live
    cdef Py_ssize_t row, cluster
    start = tracks.particle_start
    # For each label from -1 up, where its next particle goes. Those of no cluster all go to one
    # spare place at the end, since rows come in no order and a branch would be slow.
    place = alloc_indices(ws, n + 1)
    if failed(ws):
        return
    for row in range(n):
        start[frame.cluster[row] + 1] += 1
    start[0] = 0
    sum_starts(start, n_clusters)
    place[0] = <int32_t>n
    for cluster in range(n_clusters):
        place[cluster + 1] = <int32_t>start[cluster]
    for row in range(n):
        cluster = frame.cluster[row]
        tracks.particles[place[cluster + 1]] = frame.particle_ids[row]
        place[cluster + 1] += cluster >= 0
    tracks.counts.n_particles = start[n_clusters]


cdef inline Tracks read_frame(Workspace* ws, Frame* frame) noexcept nogil:
    """Return the frame's clusters in scratch memory, with no ids and no reach."""
    cdef Py_ssize_t n = frame.data.n
    cdef Py_ssize_t n_clusters = frame.model.n_clusters
    cdef Py_ssize_t cluster
    cdef Tracks tracks
    memset(&tracks, 0, sizeof(tracks))
    tracks.counts.dims = frame.data.d
    tracks.counts.n_live = n_clusters
    tracks.counts.n_tracks = n_clusters
    # These are sized by the rows, whose number seldom changes from frame to frame.
    tracks.id = <int64_t*>alloc(ws, n, sizeof(int64_t))
    tracks.size = alloc_doubles(ws, n)
    tracks.reach = alloc_doubles(ws, n)
    tracks.landmark_start = <int64_t*>alloc(ws, n + 1, sizeof(int64_t))
    tracks.particle_start = <int64_t*>alloc(ws, n + 1, sizeof(int64_t))
    tracks.landmarks = alloc_doubles(ws, n * frame.data.d)
    tracks.landmark_weight = alloc_doubles(ws, n)
    tracks.particles = <int64_t*>alloc(ws, n + 1, sizeof(int64_t))
    if failed(ws):
        return tracks
    memset(tracks.landmark_start, 0, (n_clusters + 1) * sizeof(int64_t))
    memset(tracks.particle_start, 0, (n_clusters + 1) * sizeof(int64_t))
    for cluster in range(n_clusters):
        tracks.id[cluster] = -1
        tracks.reach[cluster] = INFINITY
    find_members(ws, frame, &tracks)
    choose_landmarks(ws, frame, &tracks)
    if frame.particle_ids != NULL:
        list_particles(ws, frame, &tracks)
    return tracks
