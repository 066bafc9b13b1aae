# cython: cdivision=True, cpow=True, infer_types=True
"""Which new cluster is which track, and what has happened to the rest.

A track's *heir* is the new cluster that it votes for, and a new cluster's *parent* is the live
track that it votes for. Only such pairs are matched. Those that are much alike come first, so that
clusters which one bad frame ran together each get their own id back. Then the largest overlap wins.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t, uint8_t

from manifoldc.core.frames.tracks cimport Tracks
from manifoldc.core.frames.votes cimport Vote, no_vote
from manifoldc.core.header cimport MC_BIRTH, MC_DEATH, MC_MERGE, MC_SPLIT, mc_event, mc_event_kind
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_flags, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.sort cimport SortItem, sort_items, sort_key
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef extern from *:
    """
    #define COVERED_CLOSENESS 0.5
    #define ALIKE_SIZE_RATIO 0.75
    #define LEAST_MASS_FOUND 0.5
    """
    # With this closeness, a cluster lies in the other's place, and not only beside it.
    const double COVERED_CLOSENESS
    # A cluster that keeps this share of its size is the largest part of whatever has happened.
    const double ALIKE_SIZE_RATIO
    # A cluster beside another has joined or left it only if that has gained or lost this share of
    # its weight. Otherwise it has died, or been born, next to a bystander.
    const double LEAST_MASS_FOUND


cdef struct Matching:
    Tracks* old
    Tracks* now
    # For each old track:
    Vote* heirs
    int32_t* new_match  # or -1
    uint8_t* has_merged  # in this frame or an earlier one
    # For each new cluster:
    Vote* parents
    int32_t* old_match  # or -1
    uint8_t* continues  # whether it is much like a live track


cdef struct Pairing:
    int32_t track
    int32_t cluster


cdef inline Matching new_matching(Workspace* ws, Tracks* old, Tracks* now) noexcept nogil:
    cdef Py_ssize_t n_tracks = old.counts.n_tracks
    cdef Py_ssize_t n_clusters = now.counts.n_live
    cdef Py_ssize_t i
    cdef Matching matching
    matching.old = old
    matching.now = now
    matching.heirs = <Vote*>alloc(ws, n_tracks, sizeof(Vote))
    matching.new_match = alloc_indices(ws, n_tracks)
    matching.has_merged = <uint8_t*>alloc(ws, n_tracks, sizeof(uint8_t))
    matching.parents = <Vote*>alloc(ws, n_clusters, sizeof(Vote))
    matching.old_match = alloc_indices(ws, n_clusters)
    matching.continues = alloc_flags(ws, n_clusters)
    if failed(ws):
        return matching
    for i in range(n_tracks):
        matching.heirs[i] = no_vote()
        matching.new_match[i] = -1
        matching.has_merged[i] = old.absence[i].has_merged != 0
    for i in range(n_clusters):
        matching.parents[i] = no_vote()
        matching.old_match[i] = -1
    return matching


cdef inline bint are_free(const Matching* matching, int32_t track, int32_t cluster) noexcept nogil:
    if track < 0 or cluster < 0:
        return False
    return matching.new_match[track] < 0 and matching.old_match[cluster] < 0


cdef inline void pair_off(Matching* matching, int32_t track, int32_t cluster) noexcept nogil:
    matching.new_match[track] = cluster
    matching.old_match[cluster] = track


cdef inline bint are_alike(const Vote* vote, double size, double heir_size) noexcept nogil:
    """Tell whether a track's heir has its place and its size, and each is most of the other."""
    cdef double larger = max(size, heir_size)
    return (
        vote.closeness >= COVERED_CLOSENESS
        and min(size, heir_size) >= ALIKE_SIZE_RATIO * larger
        and 2 * vote.share * size > larger
    )


cdef inline void match_alike(Matching* matching) noexcept nogil:
    """Match the tracks that are like their heirs: of rivals, the latest, then the closest."""
    old = matching.old
    cdef int32_t track, rival
    for track in range(old.counts.n_tracks):
        vote = &matching.heirs[track]
        if vote.choice < 0 or not are_alike(vote, old.size[track], matching.now.size[vote.choice]):
            continue
        rival = matching.old_match[vote.choice]
        if rival >= 0:
            # Tracks are in order of their absence, so the rival is at least as recent.
            if old.absence[rival].n_frames < old.absence[track].n_frames:
                continue
            if matching.heirs[rival].closeness >= vote.closeness:
                continue
            matching.new_match[rival] = -1
        pair_off(matching, track, vote.choice)
        matching.continues[vote.choice] = track < old.counts.n_live


cdef inline bint all_continue(const Matching* matching) noexcept nogil:
    cdef Py_ssize_t cluster
    for cluster in range(matching.now.counts.n_live):
        if not matching.continues[cluster]:
            return False
    return True


cdef inline uint64_t overlap_key(const Vote* vote, double size, double other_size) noexcept nogil:
    """Return a key that puts first the pairs with the most weight in common."""
    cdef double overlap = min(vote.share * size, other_size)
    return sort_key(-overlap * min(vote.closeness / COVERED_CLOSENESS, 1.0))


cdef inline void match_by_overlap(
    Workspace* ws, Matching* matching, Py_ssize_t first, Py_ssize_t stop
) noexcept nogil:
    """Match the tracks in [first, stop) that are still free."""
    old = matching.old
    now = matching.now
    cdef Py_ssize_t room = stop - first + now.counts.n_live
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t i
    cdef int32_t track, cluster
    since = mark_scratch(ws)
    pairings = <Pairing*>alloc(ws, room, sizeof(Pairing))
    items = <SortItem*>alloc(ws, 2 * room, sizeof(SortItem))
    if failed(ws):
        return
    for track in range(first, stop):
        vote = matching.heirs + track
        if are_free(matching, track, vote.choice):
            pairings[count] = Pairing(track=track, cluster=vote.choice)
            items[count].key = overlap_key(vote, old.size[track], now.size[vote.choice])
            count += 1
    for cluster in range(now.counts.n_live):
        vote = matching.parents + cluster
        if first <= vote.choice < stop and are_free(matching, vote.choice, cluster):
            pairings[count] = Pairing(track=vote.choice, cluster=cluster)
            items[count].key = overlap_key(vote, now.size[cluster], old.size[vote.choice])
            count += 1
    for i in range(count):
        items[i].index = <int32_t>i
    sort_items(ws, items, items + count, count)
    if failed(ws):
        return
    for i in range(count):
        pairing = pairings[items[i].index]
        if are_free(matching, pairing.track, pairing.cluster):
            pair_off(matching, pairing.track, pairing.cluster)
    release_scratch(ws, since)


# Events


cdef inline bint is_live(const Matching* matching, int32_t track) noexcept nogil:
    return 0 <= track < matching.old.counts.n_live


cdef inline bint has_split_off(const Matching* matching, int32_t cluster) noexcept nogil:
    """Tell whether a cluster that was not in the last frame was then a part of its parent."""
    vote = &matching.parents[cluster]
    cdef double lost
    if vote.choice < 0:
        return False
    lost = matching.old.size[vote.choice]
    if matching.new_match[vote.choice] >= 0:
        lost -= matching.now.size[matching.new_match[vote.choice]]
    return (
        vote.closeness >= COVERED_CLOSENESS or lost >= LEAST_MASS_FOUND * matching.now.size[cluster]
    )


cdef inline bint has_joined_heir(const Matching* matching, int32_t track) noexcept nogil:
    """Tell whether a live track that has no match is now a part of its heir."""
    vote = &matching.heirs[track]
    cdef double gained
    if vote.choice < 0:
        return False
    gained = matching.now.size[vote.choice]
    if is_live(matching, matching.old_match[vote.choice]):
        gained -= matching.old.size[matching.old_match[vote.choice]]
    return (
        vote.closeness >= COVERED_CLOSENESS or gained >= LEAST_MASS_FOUND * matching.old.size[track]
    )


cdef inline bint is_remembered(
    const Matching* matching, Py_ssize_t track, size_t memory
) noexcept nogil:
    """Tell whether an old track stays as a lost one."""
    return matching.new_match[track] < 0 and <size_t>matching.old.absence[track].n_frames < memory


cdef inline void add_event(
    Tracks* tracks, mc_event_kind kind, int64_t id, int64_t other
) noexcept nogil:
    tracks.events[tracks.counts.n_events] = mc_event(kind=kind, id=id, other=other)
    tracks.counts.n_events += 1


cdef inline void give_ids(Workspace* ws, Matching* matching, size_t memory) noexcept nogil:
    """Give the new clusters their ids, and the frame its events."""
    old = matching.old
    now = matching.now
    cdef Py_ssize_t room = old.counts.n_tracks + now.counts.n_live
    cdef int32_t track, cluster
    now.events = <mc_event*>alloc(ws, room, sizeof(mc_event))
    if failed(ws):
        return
    now.counts.next_id = old.counts.next_id
    for cluster in range(now.counts.n_live):
        track = matching.old_match[cluster]
        now.id[cluster] = old.id[track] if track >= 0 else now.counts.next_id
        now.counts.next_id += track < 0
        # A track that was only missing has not died, so its return is no event either.
        if track >= 0 and not matching.has_merged[track]:
            continue
        if has_split_off(matching, cluster):
            add_event(now, MC_SPLIT, old.id[matching.parents[cluster].choice], now.id[cluster])
        else:
            add_event(now, MC_BIRTH, now.id[cluster], -1)

    for track in range(old.counts.n_tracks):
        if matching.new_match[track] >= 0 or matching.has_merged[track]:
            continue
        if is_live(matching, track) and has_joined_heir(matching, track):
            matching.has_merged[track] = True
            add_event(now, MC_MERGE, now.id[matching.heirs[track].choice], old.id[track])
        elif not is_remembered(matching, track, memory):
            add_event(now, MC_DEATH, old.id[track], -1)
