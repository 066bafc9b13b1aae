# cython: cdivision=True, cpow=True, infer_types=True
"""Joining the fragments of a thin cluster in a heavy background.

Each stretch of such a cluster merges with the background beside it sooner than with the next
stretch, so the whole may be no branch of the tree. The stretches are then chosen one by one, and
their verdicts show that none is a cluster by itself.
"""

from libc.stdint cimport int32_t

from manifoldc.core.ghcpc.candidates cimport Candidates, verdict_on
from manifoldc.core.ghcpc.contacts cimport Contacts
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef extern from *:
    """
    #define FRAGMENT_MATCH 0.35f
    #define FRAGMENT_BACKGROUND 0.04f
    #define FRAGMENT_DEPTH 4.0f
    """
    # A fragment matches a cluster by less than the first of these, and has taken in more than the
    # second share of background.
    const float FRAGMENT_MATCH
    const float FRAGMENT_BACKGROUND
    # Two fragments touch if the saddle between them lies within this much log density of both
    # their cores. Chance alone makes a saddle about that deep.
    const float FRAGMENT_DEPTH


cdef inline bint is_fragment(const Candidates* candidates, int32_t chosen) noexcept nogil:
    verdict = verdict_on(candidates, chosen)
    return verdict.match < FRAGMENT_MATCH and verdict.background > FRAGMENT_BACKGROUND


cdef inline bint reaches_core(
    const Candidates* candidates, int32_t chosen, float saddle
) noexcept nogil:
    branch = &candidates.tree.branches[candidates.items[chosen].branch]
    return saddle - branch.core < FRAGMENT_DEPTH * branch.inverse_dimension


cdef inline bint has_fragments(const Candidates* candidates, const int32_t* owner) noexcept nogil:
    cdef Py_ssize_t count = 0
    cdef int32_t i
    for i in range(candidates.count):
        count += owner[i] == i and is_fragment(candidates, i)
    return count > 1


cdef inline void join_fragments(
    Workspace* ws, const Candidates* candidates, const Contacts* contacts, int32_t* owner
) noexcept nogil:
    """Give the fragments that touch one owner, which gets the sum of their matches."""
    cdef Py_ssize_t i
    cdef int32_t a, b
    cdef float saddle
    if failed(ws) or not has_fragments(candidates, owner):
        return
    sets = new_disjoint_sets(ws, candidates.count)
    if failed(ws):
        return
    island = candidates.islands.of_well
    for i in range(contacts.count):
        contact = contacts.items[i]
        a = owner[candidates.nearest[contact.a]]
        b = owner[candidates.nearest[contact.b]]
        if a == b or min(a, b) < 0 or island[contact.a] != island[contact.b]:
            continue
        if not (is_fragment(candidates, a) and is_fragment(candidates, b)):
            continue
        saddle = contact.saddle
        if reaches_core(candidates, a, saddle) and reaches_core(candidates, b, saddle):
            unite(sets, a, b)
    for i in range(candidates.count):
        if owner[i] < 0:
            continue
        a = find_set(sets, owner[i])
        if owner[i] == i and a != i:
            whole = verdict_on(candidates, a)
            whole.match = min(whole.match + verdict_on(candidates, i).match, 1)
        owner[i] = a
