# cython: cdivision=True, cpow=True, infer_types=True
"""Votes by particle: each one votes for the cluster that it is a member of in the other frame."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from manifoldc.core.frames.landmarks cimport Frame, mix_bits
from manifoldc.core.frames.tracks cimport Tracks
from manifoldc.core.frames.votes cimport (
    Ballots, Vote, cast_ballot, count_ballots, new_ballots, offer_choice,
)
from manifoldc.core.header cimport MC_BAD_VALUE
from manifoldc.core.runtime.memory cimport alloc_indices
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.platform cimport bit_length
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed

cdef enum:
    # A task looks up this many particles. Chosen by timing.
    LOOK_UP_TASK_SIZE = 4096


cdef struct ParticleTable:  # a hash table of a frame's rows by their particle ids
    const Frame* frame
    int32_t* rows  # -1 in a free slot
    uint64_t mask  # one less than the slots, which are a power of two


cdef struct LookUpJob:
    const ParticleTable* table
    const int64_t* particles
    int32_t* cluster  # that each is now a member of, or -1


cdef inline int32_t* find_slot(const ParticleTable* table, int64_t particle) noexcept nogil:
    """Return the slot that has a particle's row, or the free one in which that belongs.

    The first try is the id's own low bits, so that the usual ids, which count up, never collide
    and are read in order. Only after a collision does the hash choose a stride.
    """
    cdef uint64_t slot = <uint64_t>particle & table.mask
    cdef uint64_t stride
    ids = table.frame.particle_ids
    if table.rows[slot] < 0 or ids[table.rows[slot]] == particle:
        return table.rows + slot
    stride = mix_bits(mix_bits(particle)) | 1  # An odd stride reaches every slot.
    while table.rows[slot] >= 0 and ids[table.rows[slot]] != particle:
        slot = (slot + stride) & table.mask
    return table.rows + slot


cdef inline ParticleTable tabulate_particles(Workspace* ws, const Frame* frame) noexcept nogil:
    """Make the table, and refuse an id that two rows have."""
    cdef Py_ssize_t n = frame.data.n
    cdef Py_ssize_t n_slots = <Py_ssize_t>1 << bit_length(n + n // 2)  # at most two thirds full
    cdef Py_ssize_t row
    cdef ParticleTable table
    table.frame = frame
    table.rows = alloc_indices(ws, n_slots)
    table.mask = n_slots - 1
    if failed(ws):
        return table
    memset(table.rows, -1, n_slots * sizeof(int32_t))
    for row in range(n):
        slot = find_slot(&table, frame.particle_ids[row])
        if slot[0] >= 0:
            fail(ws, MC_BAD_VALUE, "particle_ids has one id at rows %.0f and %.0f", slot[0], row)
            break
        slot[0] = <int32_t>row
    return table


cdef inline void look_up_particles(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <const LookUpJob*>context
    cdef Py_ssize_t i
    cdef int32_t row
    for i in range(first, stop):
        row = find_slot(job.table, job.particles[i])[0]
        job.cluster[i] = job.table.frame.cluster[row] if row >= 0 else -1


cdef inline Py_ssize_t particle_count(const Tracks* tracks, Py_ssize_t track) noexcept nogil:
    return tracks.particle_start[track + 1] - tracks.particle_start[track]


cdef inline void cast_in_runs(
    Ballots* ballots, const int32_t* choices, Py_ssize_t count
) noexcept nogil:
    """Cast a vote for each choice that is not -1. Most are alike, so a run is cast at once."""
    cdef Py_ssize_t first = 0
    cdef Py_ssize_t stop
    for stop in range(1, count + 1):
        if stop == count or choices[stop] != choices[first]:
            if choices[first] >= 0:
                cast_ballot(ballots, choices[first], stop - first, 1)
            first = stop


cdef inline void offer_as_parent(
    const Ballots* ballots, int32_t track, const Tracks* now, Vote* parents
) noexcept nogil:
    """Count a track's ballots from the other side, as the votes of the clusters that got them."""
    cdef Py_ssize_t i
    cdef int32_t cluster
    cdef double share
    for i in range(ballots.n_chosen):
        cluster = ballots.chosen[i]
        share = ballots.weight[cluster] / particle_count(now, cluster)
        offer_choice(parents + cluster, Vote(choice=track, share=share, closeness=1))


cdef inline void vote_by_particle(
    Workspace* ws, const ParticleTable* table, const Tracks* old, const Tracks* now, Vote* heirs,
    Vote* parents,
) noexcept nogil:
    """Fill the votes of all old tracks among the new, and of the new among the live old ones."""
    cdef Py_ssize_t track
    cluster_now = alloc_indices(ws, old.counts.n_particles)
    ballots = new_ballots(ws, now.counts.n_live)
    cdef LookUpJob job = LookUpJob(table=table, particles=old.particles, cluster=cluster_now)
    parallel_ranges(ws, look_up_particles, &job, old.counts.n_particles, LOOK_UP_TASK_SIZE)
    if failed(ws):
        return
    for track in range(old.counts.n_tracks):
        cast_in_runs(&ballots, cluster_now + old.particle_start[track], particle_count(old, track))
        if track < old.counts.n_live:
            offer_as_parent(&ballots, <int32_t>track, now, parents)
        heirs[track] = count_ballots(&ballots, particle_count(old, track))
        heirs[track].closeness = 1  # Shared particles leave no doubt, as a nearby place does.
