# cython: cdivision=True, cpow=True, infer_types=True
"""What a tracker remembers, as one block of memory that is also its checkpoint.

A *track* is a cluster with an id. The *live* tracks are the last frame's clusters, in order of
their labels. The *lost* ones follow, each as it was when it was last seen. A track knows where it
is from some of its rows, its *landmarks*, and what it is made of from its particles' ids.
"""

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport INT32_MAX, SIZE_MAX, int32_t, int64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from manifoldc.core.header cimport (
    MC_BAD_VALUE, MC_BIRTH, MC_MAX_CELLS, MC_MAX_ROWS, MC_NO_MEMORY, MC_SPLIT, mc_event, mc_tracks,
)
from manifoldc.core.runtime.checks cimport largest_magnitude
from manifoldc.core.runtime.memory cimport alloc
from manifoldc.core.runtime.platform cimport block_free, block_new
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed

cdef enum:
    # A block that is outgrown gets this many times the room, so that it is seldom outgrown again.
    TRACKER_GROWTH = 2


cdef extern from *:
    """
    #define CHECKPOINT_TAG 0x31306B617274636DLL
    #define MOST_TRACKED 4000000000000000000LL
    """
    # "mctrak01" in a little-endian machine's memory. A new layout needs a new number.
    const int64_t CHECKPOINT_TAG
    # Ids and frames are counted up to here, which no run reaches and which leaves room to add.
    const int64_t MOST_TRACKED


cdef struct TrackCounts:  # The block starts with this.
    int64_t tag
    int64_t n_frames
    int64_t next_id
    int64_t dims  # 0 before the first frame with rows
    int64_t has_particles  # whether the last frame with rows had particle ids
    int64_t n_live
    int64_t n_tracks
    int64_t n_landmarks
    int64_t n_particles
    int64_t n_events


cdef struct Absence:
    int32_t n_frames  # since the track was last seen; 0 for a live one
    int32_t has_merged  # whether it vanished into another, and so has had its last event


cdef struct Tracks:  # the counts, and the arrays that follow them in the block
    TrackCounts counts
    # For each track:
    int64_t* id
    double* size  # the weight of its members
    double* reach  # a span in the caller's units; INFINITY if it was not measured
    Absence* absence
    # Those of track t are in [start[t], start[t + 1]).
    int64_t* landmark_start
    int64_t* particle_start
    double* landmarks  # n_landmarks by dims, as the caller gave them
    double* landmark_weight
    int64_t* particles
    mc_event* events  # of the last frame


cdef struct BlankBlock:  # the block before the first frame
    TrackCounts counts
    int64_t starts[2]


cdef struct Tracker:
    mc_tracks view  # what the caller sees; its checkpoint is the current block
    # Two blocks, so that an error leaves the current one as it was.
    char* memory
    size_t block_size
    BlankBlock blank
    double scratch_size  # in bytes, which each frame asks of its workspace; it only grows


cdef inline double block_bytes(const TrackCounts* counts) noexcept nogil:
    """Return the size of a block, as a double, which cannot overflow."""
    cdef double words = 6.0 * counts.n_tracks + 2  # an Absence is one word
    words += (counts.dims + 1.0) * counts.n_landmarks + counts.n_particles
    words += <double>counts.n_events * (sizeof(mc_event) // sizeof(int64_t))
    return sizeof(TrackCounts) + sizeof(int64_t) * words


cdef inline Tracks view_block(const void* block) noexcept nogil:
    cdef Tracks tracks
    tracks.counts = (<const TrackCounts*>block)[0]
    cdef Py_ssize_t n_tracks = tracks.counts.n_tracks
    cdef Py_ssize_t n_landmarks = tracks.counts.n_landmarks
    tracks.id = <int64_t*>(<const TrackCounts*>block + 1)
    tracks.size = <double*>(tracks.id + n_tracks)
    tracks.reach = tracks.size + n_tracks
    tracks.absence = <Absence*>(tracks.reach + n_tracks)
    tracks.landmark_start = <int64_t*>(tracks.absence + n_tracks)
    tracks.particle_start = tracks.landmark_start + n_tracks + 1
    tracks.landmarks = <double*>(tracks.particle_start + n_tracks + 1)
    tracks.landmark_weight = tracks.landmarks + n_landmarks * tracks.counts.dims
    tracks.particles = <int64_t*>(tracks.landmark_weight + n_landmarks)
    tracks.events = <mc_event*>(tracks.particles + tracks.counts.n_particles)
    return tracks


cdef inline void adopt_block(Tracker* tracker, const void* block) noexcept nogil:
    """Make a block the current one."""
    tracks = view_block(block)
    tracker.view = mc_tracks(
        n_frames=tracks.counts.n_frames,
        n_clusters=tracks.counts.n_live,
        ids=tracks.id,
        sizes=tracks.size,
        n_events=tracks.counts.n_events,
        events=tracks.events,
        checkpoint_size=<size_t>block_bytes(&tracks.counts),
        checkpoint=block,
    )


cdef inline Tracker* new_tracker() noexcept nogil:
    tracker = <Tracker*>calloc(1, sizeof(Tracker))
    if tracker != NULL:
        tracker.blank.counts.tag = CHECKPOINT_TAG
        adopt_block(tracker, &tracker.blank)
    return tracker


cdef inline void free_tracker(Tracker* tracker) noexcept nogil:
    if tracker != NULL:
        block_free(tracker.memory)
        free(tracker)


cdef inline void* next_block_of(Workspace* ws, Tracker* tracker, double size) noexcept nogil:
    """Return the block that is not current, with room for `size` bytes. The current may move."""
    cdef char* grown = NULL
    if failed(ws):
        return NULL
    if size > tracker.block_size:
        size *= TRACKER_GROWTH
        if size < SIZE_MAX // 4:
            grown = <char*>block_new(2 * <size_t>size)
        if grown == NULL:
            fail(ws, MC_NO_MEMORY, "could not allocate %.3g MB", 2 * size / 1e6, 0)
            return NULL
        memcpy(grown, tracker.view.checkpoint, tracker.view.checkpoint_size)
        block_free(tracker.memory)
        tracker.memory = grown
        tracker.block_size = <size_t>size
        adopt_block(tracker, grown)
    if tracker.view.checkpoint == tracker.memory:
        return tracker.memory + tracker.block_size
    return tracker.memory


cdef inline void copy_tracks(
    Tracks* target, Py_ssize_t place, const Tracks* source, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    """Copy `count` tracks to `place`, where the target has all those before."""
    cdef Py_ssize_t dims = target.counts.dims
    cdef Py_ssize_t i
    cdef int64_t from_landmark = source.landmark_start[first]
    cdef int64_t from_particle = source.particle_start[first]
    cdef int64_t to_landmark = target.landmark_start[place]
    cdef int64_t to_particle = target.particle_start[place]
    cdef int64_t n_landmarks = source.landmark_start[first + count] - from_landmark
    cdef int64_t n_particles = source.particle_start[first + count] - from_particle
    for i in range(count):
        target.id[place + i] = source.id[first + i]
        target.size[place + i] = source.size[first + i]
        target.reach[place + i] = source.reach[first + i]
        target.landmark_start[place + i + 1] = (
            source.landmark_start[first + i + 1] - from_landmark + to_landmark
        )
        target.particle_start[place + i + 1] = (
            source.particle_start[first + i + 1] - from_particle + to_particle
        )
    for i in range(n_landmarks * dims):
        target.landmarks[to_landmark * dims + i] = source.landmarks[from_landmark * dims + i]
    for i in range(n_landmarks):
        target.landmark_weight[to_landmark + i] = source.landmark_weight[from_landmark + i]
    for i in range(n_particles):
        target.particles[to_particle + i] = source.particles[from_particle + i]


# Checkpoints


cdef inline bint counts_are_sound(const TrackCounts* counts, size_t size) noexcept nogil:
    cdef size_t i
    numbers = <const int64_t*>counts
    for i in range(1, sizeof(TrackCounts) // sizeof(int64_t)):
        if not 0 <= numbers[i] <= MOST_TRACKED:
            return False
    return (
        block_bytes(counts) == size
        and counts.n_live <= counts.n_tracks <= INT32_MAX
        and counts.n_landmarks <= INT32_MAX
        and counts.dims <= MC_MAX_CELLS
        and (counts.dims > 0 or counts.n_tracks == 0)
    )


cdef inline bint starts_are_sound(
    const int64_t* start, Py_ssize_t n_tracks, int64_t total
) noexcept nogil:
    cdef Py_ssize_t track
    for track in range(n_tracks):
        if start[track] > start[track + 1]:
            return False
    return start[0] == 0 and start[n_tracks] == total


cdef inline bint tracks_are_sound(const Tracks* tracks) noexcept nogil:
    counts = &tracks.counts
    cdef Py_ssize_t i
    for i in range(counts.n_tracks):
        if not (0 <= tracks.id[i] < counts.next_id and 0 <= tracks.size[i] < INFINITY):
            return False
        if not (tracks.reach[i] >= 0 and 0 <= tracks.absence[i].n_frames <= MC_MAX_ROWS):
            return False
    for i in range(counts.n_landmarks):
        if not 0 < tracks.landmark_weight[i] < INFINITY:
            return False
    for i in range(counts.n_events):
        if not <int64_t>MC_BIRTH <= tracks.events[i].kind <= <int64_t>MC_SPLIT:
            return False
    return (
        isfinite(largest_magnitude(tracks.landmarks, counts.n_landmarks * counts.dims))
        and starts_are_sound(tracks.landmark_start, counts.n_tracks, counts.n_landmarks)
        and starts_are_sound(tracks.particle_start, counts.n_tracks, counts.n_particles)
    )


cdef inline void* read_checkpoint(
    Workspace* ws, Tracker* tracker, const void* checkpoint, size_t size
) noexcept nogil:
    """Check a caller's checkpoint, which need not be aligned, and return it as the next block."""
    cdef TrackCounts counts
    if size >= sizeof(counts):
        memcpy(&counts, checkpoint, sizeof(counts))
    if size < sizeof(counts) or counts.tag != CHECKPOINT_TAG:
        fail(ws, MC_BAD_VALUE, "this is not a tracker's checkpoint, or is a later release's", 0, 0)
        return NULL
    if not counts_are_sound(&counts, size):
        fail(ws, MC_BAD_VALUE, "the checkpoint of %.0f bytes is cut short or damaged", size, 0)
        return NULL
    copy = alloc(ws, size, 1)  # The checkpoint may be the tracker's own block, which can move.
    if failed(ws):
        return NULL
    memcpy(copy, checkpoint, size)
    tracks = view_block(copy)
    if not tracks_are_sound(&tracks):
        fail(ws, MC_BAD_VALUE, "the checkpoint is damaged", 0, 0)
    block = next_block_of(ws, tracker, size)
    if failed(ws):
        return NULL
    return memcpy(block, copy, size)
