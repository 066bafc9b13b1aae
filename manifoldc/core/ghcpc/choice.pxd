# cython: cdivision=True, cpow=True, infer_types=True
"""Which candidates are clusters: the set, with none inside another, that is worth most."""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t

from manifoldc.core.ghcpc.candidates cimport Candidates, verdict_on
from manifoldc.core.runtime.memory cimport alloc_indices, alloc_zeros
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef extern from *:
    """
    #define BACKGROUND_COST 0.16f
    #define CLUSTER_COST 1.0f
    #define WHOLE_DOUBT 0.7f
    #define CARVING_MATCH 0.7f
    #define CARVING_SHARE 0.15f
    """
    # What a unit of background costs a cluster, where a unit of a perfect match earns 1.
    const float BACKGROUND_COST
    # Each cluster costs as much as one point earns, so that a doubtful speck is not worth having.
    const float CLUSTER_COST
    # A branch that holds everything matches each of k clusters by 1 / k, yet tells the caller
    # nothing. So a branch loses this much of its value, times its share of the mass and its doubt.
    const float WHOLE_DOUBT
    # A small cluster beside a large one merges into a piece of it. It is carved out again if it
    # is this sure, and has at most this share of the mass.
    const float CARVING_MATCH
    const float CARVING_SHARE


cdef struct Option:  # for a candidate
    float best_below  # the greatest value of a choice among its descendants
    bint has_choice_below
    bint chosen  # whether it is worth more than that


cdef inline float value_of(const Candidates* candidates, int32_t number) noexcept nogil:
    """Return what a branch is worth as a cluster. The power 1.25 favours a few sure ones."""
    tree = candidates.tree
    verdict = &candidates.verdicts[number]
    cdef float mass = tree.branches[number].mass
    cdef float share = mass / tree.branches[tree.root].mass
    cdef float worth = verdict.match * sqrtf(sqrtf(verdict.match))
    worth *= 1 - WHOLE_DOUBT * share * (1 - verdict.match)
    return mass * (worth - BACKGROUND_COST * verdict.background) - CLUSTER_COST


cdef inline void weigh_options(const Candidates* candidates, Option* options) noexcept nogil:
    """Going up, take a candidate or the best choice below it. An island must take something."""
    cdef Py_ssize_t i
    cdef float value
    for i in reversed(range(candidates.count)):
        candidate = &candidates.items[i]
        option = &options[i]
        value = value_of(candidates, candidate.branch)
        option.chosen = value > option.best_below
        if candidate.parent < 0:
            option.chosen |= not option.has_choice_below
        else:
            options[candidate.parent].best_below += max(value, option.best_below)
            options[candidate.parent].has_choice_below |= option.chosen | option.has_choice_below


cdef inline bint is_carved_out(
    const Candidates* candidates, Py_ssize_t small, Py_ssize_t large
) noexcept nogil:
    items = candidates.items
    if verdict_on(candidates, small).match <= CARVING_MATCH:
        return False
    return items[small].mass < CARVING_SHARE * items[large].mass


cdef inline int32_t* choose_clusters(Workspace* ws, const Candidates* candidates) noexcept nogil:
    """Return for each candidate its *owner*: the chosen one that it belongs to, or -1."""
    cdef Py_ssize_t i
    cdef int32_t parent
    owner = alloc_indices(ws, candidates.count)
    options = <Option*>alloc_zeros(ws, candidates.count, sizeof(Option))
    if failed(ws):
        return NULL
    weigh_options(candidates, options)
    for i in range(candidates.count):
        parent = candidates.items[i].parent
        owner[i] = owner[parent] if parent >= 0 else -1
        if options[i].chosen and (owner[i] < 0 or is_carved_out(candidates, i, owner[i])):
            owner[i] = <int32_t>i
    return owner
