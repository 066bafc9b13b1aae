# cython: cdivision=True, cpow=True, infer_types=True
"""A frame's clusters as tracks that have no ids yet: their members, landmarks and particles.

A cluster's *members* are its rows that have weight and are not noise, unless all are noise. Its
landmarks are a sample of those, chosen by a hash of their coordinates. So the sample is as good as
random, and yet depends neither on the order of the rows nor on whether copies stand for a weight.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t, uint8_t
from libc.string cimport memcpy, memset

from manifoldc.core.frames.cluster_rows cimport (
    ClusterRows, cluster_size, list_cluster_rows, parallel_clusters,
)
from manifoldc.core.frames.tracks cimport Tracks
from manifoldc.core.header cimport mc_model
from manifoldc.core.model.cut cimport rounded_weight
from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, alloc_indices
from manifoldc.core.runtime.platform cimport PREFETCH_AHEAD, prefetch
from manifoldc.core.runtime.sort cimport SortItem, sort_run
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
    int32_t* cluster  # that each row is a member of, or -1


cdef struct SamplingJob:
    const Frame* frame
    ClusterRows clusters  # Each one's members move to the front of its rows.
    # From the start of each cluster's rows, its landmarks: a row and its hash, in order of that.
    SortItem* winners  # as many spare items follow
    # For each cluster:
    int32_t* n_members
    int32_t* n_winners
    double* size


cdef inline uint64_t mix_bits(uint64_t bits) noexcept nogil:
    bits = (bits ^ (bits >> 32)) * HASH_MULTIPLIER
    return bits ^ (bits >> 29)


cdef inline uint64_t hash_row(const RowSource* x, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t axis
    cdef uint64_t bits = 0
    cdef uint64_t hashed = 0
    cdef double value
    for axis in range(x.d):
        value = source_value(x, row, axis) + 0.0  # This turns -0 into 0.
        memcpy(&bits, &value, sizeof(double))
        hashed = mix_bits(hashed + bits)
    return mix_bits(hashed)


cdef inline uint8_t draw_of(uint64_t hashed) noexcept nogil:
    """Return the second byte. The first gives the lot, and the last ones order the landmarks."""
    return <uint8_t>(hashed >> 8)


cdef inline double row_weight(const Frame* frame, Py_ssize_t row) noexcept nogil:
    return frame.model.weights[row] if frame.model.weights != NULL else 1


cdef inline Py_ssize_t keep_members(
    const Frame* frame, int32_t* rows, Py_ssize_t count
) noexcept nogil:
    """Move a cluster's members to the front of its rows, and return how many there are."""
    cdef Py_ssize_t n_members = 0
    cdef Py_ssize_t i
    cdef bint leaves_noise_out = False
    noise = frame.model.noise
    if noise != NULL:
        for i in range(count):
            if not noise[rows[i]] and row_weight(frame, rows[i]) > 0:
                leaves_noise_out = True
                break
    for i in range(count):
        if row_weight(frame, rows[i]) > 0 and not (leaves_noise_out and noise[rows[i]]):
            rows[n_members] = rows[i]
            n_members += 1
        else:
            frame.cluster[rows[i]] = -1
    return n_members


cdef inline Py_ssize_t draw_lots(
    const RowSource* given, const int32_t* rows, Py_ssize_t count, SortItem* winners
) noexcept nogil:
    """List those of a cluster's members that are landmarks, and return how many there are."""
    cdef RowSource x = given[0]  # a local copy, which the writes cannot change
    cdef uint8_t lowest_draw[N_LOTS]
    cdef Py_ssize_t n_winners = 0
    cdef Py_ssize_t i
    cdef uint64_t hashed
    cdef uint8_t draw
    memset(lowest_draw, HIGHEST_DRAW, N_LOTS)
    for i in range(count):
        prefetch(x.start + rows[min(i + PREFETCH_AHEAD, count - 1)] * x.row_stride)
        hashed = hash_row(&x, rows[i])
        winners[i] = SortItem(key=hashed, index=rows[i])
        lowest_draw[hashed % N_LOTS] = min(lowest_draw[hashed % N_LOTS], draw_of(hashed))
    for i in range(count):
        hashed = winners[i].key
        draw = draw_of(hashed)
        winners[n_winners] = winners[i]
        n_winners += (draw <= WINNING_DRAW) | (draw == lowest_draw[hashed % N_LOTS])
    return n_winners


cdef inline void sample_cluster(void* context, Py_ssize_t cluster, int worker) noexcept nogil:
    job = <const SamplingJob*>context
    frame = job.frame
    rows = job.clusters.rows + job.clusters.start[cluster]
    winners = job.winners + job.clusters.start[cluster]
    cdef Py_ssize_t n_members = keep_members(frame, rows, cluster_size(&job.clusters, cluster))
    cdef Py_ssize_t n_winners = draw_lots(&frame.data.x, rows, n_members, winners)
    cdef Py_ssize_t i
    cdef double size = 0
    if n_winners > 1:
        sort_run(winners, winners + frame.data.n, n_winners)
    if frame.model.weights != NULL:
        for i in range(n_members):
            size += frame.model.weights[rows[i]]
    job.size[cluster] = rounded_weight(size) if frame.model.weights != NULL else n_members
    job.n_members[cluster] = <int32_t>n_members
    job.n_winners[cluster] = <int32_t>n_winners


cdef inline void copy_landmarks(const SamplingJob* job, Tracks* tracks) noexcept nogil:
    """Give each track its landmarks, with identical rows as one."""
    data = job.frame.data
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t cluster, i
    tracks.landmark_start[0] = 0
    for cluster in range(job.clusters.n_clusters):
        winners = job.winners + job.clusters.start[cluster]
        for i in range(job.n_winners[cluster]):
            if i == 0 or winners[i].key != winners[i - 1].key:
                copy_source_row(&data.x, winners[i].index, tracks.landmarks + count * data.d)
                tracks.landmark_weight[count] = 0
                count += 1
            tracks.landmark_weight[count - 1] += row_weight(job.frame, winners[i].index)
        tracks.landmark_start[cluster + 1] = count
    tracks.counts.n_landmarks = count


cdef inline void copy_particles(const SamplingJob* job, Tracks* tracks) noexcept nogil:
    """Give each track the ids of its members, if the frame has any."""
    ids = job.frame.particle_ids
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t cluster, i
    tracks.particle_start[0] = 0
    for cluster in range(job.clusters.n_clusters):
        if ids != NULL:
            rows = job.clusters.rows + job.clusters.start[cluster]
            for i in range(job.n_members[cluster]):
                tracks.particles[count + i] = ids[rows[i]]
            count += job.n_members[cluster]
        tracks.particle_start[cluster + 1] = count
    tracks.counts.n_particles = count


cdef inline void sample_clusters(Workspace* ws, const Frame* frame, Tracks* tracks) noexcept nogil:
    """Fill frame.cluster, and the tracks' sizes, landmarks and particles."""
    cdef Py_ssize_t n = frame.data.n
    cdef SamplingJob job
    job.frame = frame
    job.clusters = list_cluster_rows(ws, frame.model.labels, n, tracks.counts.n_live)
    job.winners = <SortItem*>alloc(ws, 2 * n, sizeof(SortItem))
    job.n_members = alloc_indices(ws, n)
    job.n_winners = alloc_indices(ws, n)
    job.size = tracks.size
    if failed(ws):
        return
    if n > 0:  # Without rows, the labels may be NULL.
        memcpy(frame.cluster, frame.model.labels, n * sizeof(int32_t))
    parallel_clusters(ws, sample_cluster, &job, &job.clusters)
    if failed(ws):
        return
    copy_landmarks(&job, tracks)
    copy_particles(&job, tracks)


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
    tracks.particles = <int64_t*>alloc(ws, n, sizeof(int64_t))
    frame.cluster = alloc_indices(ws, n)
    if failed(ws):
        return tracks
    for cluster in range(n_clusters):
        tracks.id[cluster] = -1
        tracks.reach[cluster] = INFINITY
    sample_clusters(ws, frame, &tracks)
    return tracks
