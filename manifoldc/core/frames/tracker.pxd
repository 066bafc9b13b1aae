# cython: cdivision=True, cpow=True, infer_types=True
"""One step of a tracker: read the frame, vote, match, and write what is to be remembered."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from manifoldc.core.frames.groups cimport span_of_distance
from manifoldc.core.frames.landmarks cimport Frame, read_frame
from manifoldc.core.frames.matching cimport (
    Matching, all_continue, give_ids, is_remembered, match_alike, match_by_overlap, new_matching,
)
from manifoldc.core.frames.particle_votes cimport (
    ParticleTable, particle_count, tabulate_particles, vote_by_particle,
)
from manifoldc.core.frames.place_votes cimport (
    LandmarkIndex, index_landmarks, measure_reach, vote_by_place,
)
from manifoldc.core.frames.tracks cimport (
    CHECKPOINT_TAG, TRACKER_GROWTH, Absence, TrackCounts, Tracker, Tracks, block_bytes, copy_tracks,
    next_block_of, view_block,
)
from manifoldc.core.header cimport (
    MC_BAD_OPTION, MC_BAD_SHAPE, MC_BAD_VALUE, MC_MAX_ROWS, MC_PRECOMPUTED, MC_TOO_LARGE, mc_event,
)
from manifoldc.core.runtime.checks cimport check_indices, check_weights
from manifoldc.core.runtime.memory cimport alloc, mark_scratch, recycle, release_scratch
from manifoldc.core.runtime.parallel cimport start_threads
from manifoldc.core.runtime.progress cimport begin_stage
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.entrance cimport RowInput
from manifoldc.core.space.source cimport check_source

cdef enum:
    # The rough cost of a row, from which `start_threads` decides how many threads a frame repays.
    TRACKING_ROW_NANOSECONDS = 30
    # Bounds on the scratch memory that matching takes, in bytes.
    LANDMARK_SCRATCH = 64  # for each of either frame
    LANDMARK_VALUE_SCRATCH = 16  # for each coordinate, beside that
    TRACK_SCRATCH = 96
    PARTICLE_SCRATCH = 16
    LEAST_SCRATCH = 1 << 16  # for what does not grow with the frame


cdef inline void check_frame(Workspace* ws, const Frame* frame, const Tracks* old) noexcept nogil:
    data = frame.data
    model = frame.model
    if data.options.metric == MC_PRECOMPUTED:
        fail(ws, MC_BAD_OPTION, "tracking needs coordinates, so metric cannot be precomputed", 0, 0)
    if model.n_clusters > model.n_rows:
        fail(ws, MC_BAD_VALUE, "the model has %.0f clusters in %.0f rows", model.n_clusters, data.n)
    if failed(ws) or data.n == 0:
        return
    if old.counts.dims > 0 and data.d != old.counts.dims:
        fail(
            ws, MC_BAD_SHAPE, "X has %.0f features, but the earlier frames had %.0f",
            data.d, old.counts.dims,
        )
        return
    check_indices(ws, "the model's labels", model.labels, data.n, -1, model.n_clusters)
    check_weights(ws, model.weights, data.n)
    check_source(ws, &data.x, data.n)


cdef inline void reserve_scratch(
    Workspace* ws, Tracker* tracker, const Tracks* old, const Tracks* now, const Frame* frame
) noexcept nogil:
    """Serve the rest of the call from one roomy block, whose size seldom changes.

    Each of the many arrays would otherwise be allocated again whenever a frame set a new record.
    """
    # The first frame has nothing to match, and makes room for the second.
    cdef double n_landmarks = now.counts.n_landmarks + max(
        old.counts.n_landmarks, now.counts.n_landmarks
    )
    cdef double size = n_landmarks * (LANDMARK_SCRATCH + LANDMARK_VALUE_SCRATCH * frame.data.d)
    size += <double>TRACK_SCRATCH * (old.counts.n_tracks + now.counts.n_tracks) + LEAST_SCRATCH
    if frame.particle_ids != NULL:
        size += <double>PARTICLE_SCRATCH * max(<int64_t>frame.data.n, old.counts.n_particles)
    if size > tracker.scratch_size:
        tracker.scratch_size = TRACKER_GROWTH * size
    block = alloc(ws, <Py_ssize_t>tracker.scratch_size, 1)
    if not failed(ws):
        recycle(ws, block, <size_t>tracker.scratch_size)


cdef inline void match_by_place(
    Workspace* ws, Matching* matching, const RowInput* data
) noexcept nogil:
    """Fill in the votes, as far as they are needed, and match the clusters that are alike."""
    old = matching.old
    now = matching.now
    cdef double max_shift = data.options.max_shift
    cdef LandmarkIndex index
    if now.counts.n_landmarks == 0:
        return
    if max_shift > 0:
        max_shift = span_of_distance(data.options.metric, max_shift)
    since = mark_scratch(ws)
    index_landmarks(ws, &index, now, data)
    if failed(ws):
        return
    measure_reach(ws, &index, now, span_of_distance(data.options.metric, data.options.cutoff))
    if old.counts.n_landmarks > 0:
        vote_by_place(ws, &index, old, NULL, max_shift, matching.heirs)
    release_scratch(ws, since)
    if failed(ws):
        return
    match_alike(matching)

    # In a quiet frame, every cluster continues a live track, and none needs a parent.
    if all_continue(matching) or old.landmark_start[old.counts.n_live] == 0:
        return
    index_landmarks(ws, &index, old, data)
    if failed(ws):
        return
    vote_by_place(ws, &index, now, matching.continues, max_shift, matching.parents)
    release_scratch(ws, since)


cdef inline void match_clusters(
    Workspace* ws, Matching* matching, const Frame* frame
) noexcept nogil:
    old = matching.old
    cdef ParticleTable table
    if frame.particle_ids != NULL:
        table = tabulate_particles(ws, frame)
    if failed(ws):
        return
    if frame.particle_ids != NULL and (old.counts.has_particles or old.counts.n_tracks == 0):
        vote_by_particle(ws, &table, old, matching.now, matching.heirs, matching.parents)
        match_alike(matching)
    else:
        match_by_place(ws, matching, frame.data)
    match_by_overlap(ws, matching, 0, old.counts.n_live)
    match_by_overlap(ws, matching, old.counts.n_live, old.counts.n_tracks)


cdef inline TrackCounts count_next_block(
    const Matching* matching, const Frame* frame
) noexcept nogil:
    old = matching.old
    cdef TrackCounts counts = matching.now.counts
    cdef Py_ssize_t track
    counts.tag = CHECKPOINT_TAG
    counts.n_frames = old.counts.n_frames + 1
    counts.has_particles = frame.particle_ids != NULL
    if frame.data.n == 0:
        counts.dims = old.counts.dims
        counts.has_particles = old.counts.has_particles
    for track in range(old.counts.n_tracks):
        if is_remembered(matching, track, frame.data.options.memory):
            counts.n_tracks += 1
            counts.n_landmarks += old.landmark_start[track + 1] - old.landmark_start[track]
            counts.n_particles += particle_count(old, track)
    return counts


cdef inline void* write_next_block(
    Workspace* ws, Tracker* tracker, const Matching* matching, const Frame* frame
) noexcept nogil:
    """Return a block with the new clusters as its live tracks, and then the lost ones."""
    now = matching.now
    counts = count_next_block(matching, frame)
    cdef Py_ssize_t place = counts.n_live
    cdef Py_ssize_t track
    if max(counts.n_tracks, counts.n_landmarks) > MC_MAX_ROWS:
        fail(ws, MC_TOO_LARGE, "the tracker has too much to remember; lower its memory", 0, 0)
    block = next_block_of(ws, tracker, block_bytes(&counts))
    if failed(ws):
        return NULL
    old = matching.old
    old[0] = view_block(tracker.view.checkpoint)  # It may have moved.

    (<TrackCounts*>block)[0] = counts
    tracks = view_block(block)
    tracks.landmark_start[0] = 0
    tracks.particle_start[0] = 0
    copy_tracks(&tracks, 0, now, 0, counts.n_live)
    memset(tracks.absence, 0, counts.n_live * sizeof(Absence))
    for track in range(old.counts.n_tracks):
        if is_remembered(matching, track, frame.data.options.memory):
            copy_tracks(&tracks, place, old, track, 1)
            tracks.absence[place].n_frames = old.absence[track].n_frames + 1
            tracks.absence[place].has_merged = matching.has_merged[track]
            place += 1
    memcpy(tracks.events, now.events, counts.n_events * sizeof(mc_event))
    return block


cdef inline void write_row_ids(
    Workspace* ws, const Frame* frame, const Tracks* now, int64_t* ids
) noexcept nogil:
    cdef Py_ssize_t row
    labels = frame.model.labels
    id_of = <int64_t*>alloc(ws, now.counts.n_live + 1, sizeof(int64_t))  # of each label from -1
    if failed(ws):
        return
    id_of[0] = -1
    memcpy(id_of + 1, now.id, now.counts.n_live * sizeof(int64_t))
    for row in range(frame.data.n):
        ids[row] = id_of[labels[row] + 1]


cdef inline void* track_frame(
    Workspace* ws, Tracker* tracker, Frame* frame, int64_t* ids
) noexcept nogil:
    """Write each row's id, unless `ids` is NULL, and return the block that is to become current."""
    cdef Tracks old = view_block(tracker.view.checkpoint)
    begin_stage(ws, "tracking")
    check_frame(ws, frame, &old)
    start_threads(ws, <double>frame.data.n * TRACKING_ROW_NANOSECONDS)
    now = read_frame(ws, frame)
    reserve_scratch(ws, tracker, &old, &now, frame)
    matching = new_matching(ws, &old, &now)
    match_clusters(ws, &matching, frame)
    give_ids(ws, &matching, frame.data.options.memory)
    if ids != NULL:
        write_row_ids(ws, frame, &now, ids)
    if failed(ws):
        return NULL
    return write_next_block(ws, tracker, &matching, frame)
