# cython: cdivision=True, cpow=True, infer_types=True
"""The cluster of each well."""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from manifoldc.core.ghcpc.candidates cimport Candidates
from manifoldc.core.ghcpc.contacts cimport Contacts, flood
from manifoldc.core.ghcpc.wells cimport Wells
from manifoldc.core.runtime.memory cimport alloc_flags, alloc_indices
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef struct Membership:
    const Wells* wells
    const Candidates* candidates
    Py_ssize_t n_clusters
    int32_t* candidate  # of each cluster
    int32_t* label  # each well's cluster
    uint8_t* is_owned  # for each well: is it in a chosen branch? If not, it joined one nearby.


cdef inline int32_t branch_of_cluster(const Membership* members, Py_ssize_t cluster) noexcept nogil:
    return members.candidates.items[members.candidate[cluster]].branch


cdef inline Membership assign_wells(
    Workspace* ws, const Wells* wells, const Contacts* contacts, const Candidates* candidates,
    const int32_t* owner,
) noexcept nogil:
    cdef Membership members
    cdef Py_ssize_t well
    cdef int32_t chosen
    members.wells = wells
    members.candidates = candidates
    members.n_clusters = 0
    members.candidate = alloc_indices(ws, candidates.count)
    members.label = alloc_indices(ws, wells.count)
    members.is_owned = alloc_flags(ws, wells.count)
    label_of_candidate = alloc_indices(ws, candidates.count)
    if failed(ws):
        return members

    memset(label_of_candidate, -1, candidates.count * sizeof(int32_t))
    for well in range(wells.count):
        chosen = owner[candidates.nearest[well]]
        if chosen >= 0 and label_of_candidate[chosen] < 0:
            label_of_candidate[chosen] = <int32_t>members.n_clusters
            members.candidate[members.n_clusters] = chosen
            members.n_clusters += 1
        members.is_owned[well] = chosen >= 0
        members.label[well] = label_of_candidate[chosen] if chosen >= 0 else -1
    flood(ws, contacts, members.label, wells.count)
    return members
