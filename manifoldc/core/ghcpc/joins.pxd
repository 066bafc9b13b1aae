# cython: cdivision=True, cpow=True, infer_types=True
"""Joins: the merges above the wells, in a hierarchy that has the chosen clusters as a cut.

The tree of branches need not have them as a cut, since left-over wells join the clusters nearby
and small clusters are carved out. So its merges are dealt anew: first those within clusters.
"""

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from manifoldc.core.ghcpc.branches cimport prefetch_family
from manifoldc.core.ghcpc.candidates cimport Candidates
from manifoldc.core.ghcpc.choice cimport value_of
from manifoldc.core.ghcpc.contacts cimport Contacts
from manifoldc.core.ghcpc.landscape cimport POINTS_PER_TASK
from manifoldc.core.ghcpc.membership cimport Membership
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_indices, alloc_range, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.sets cimport new_disjoint_sets, unite
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef extern from *:
    """
    #define LOWEST_HEIGHT (-40.0f)
    #define ABOVE_ALL_HEIGHTS 1024.0
    #define HEIGHT_PER_GAIN 6.0f
    #define HEIGHT_PER_LOG_MASS 0.5f
    """
    # A merge that parts nothing has this height, which is below that of any seam that matters.
    const float LOWEST_HEIGHT
    # Heights are logs, and never differ by this much.
    const double ABOVE_ALL_HEIGHTS
    # A higher count should first split a cluster where the verdicts nearly did. So a merge within
    # one is raised by what undoing it gains for each unit of mass, and a seam's height loses the
    # part that comes from mass alone.
    const float HEIGHT_PER_GAIN
    const float HEIGHT_PER_LOG_MASS


cdef struct Join:  # a merge above the wells
    int32_t a  # a point on each side
    int32_t b
    float height
    float gain  # in value, if it is undone; as a share of all the mass
    float entropy  # that undoing it adds to the sizes of the clusters
    bint between  # whether it joins two clusters
    bint spans_islands


cdef struct Joins:
    Join* items
    Py_ssize_t count


cdef struct JoinJob:
    const Candidates* candidates
    Join* joins
    const int32_t* branches  # that each join made


cdef inline void add_join(
    Joins* joins, int32_t a, int32_t b, float height, bint between
) noexcept nogil:
    joins.items[joins.count] = Join(
        a=a, b=b, height=height, gain=0, entropy=0, between=between, spans_islands=False
    )
    joins.count += 1


cdef inline void make_room(Workspace* ws, Joins* joins, Py_ssize_t more) noexcept nogil:
    items = <Join*>alloc(ws, joins.count + more, sizeof(Join))
    if not failed(ws):
        joins.items = <Join*>memcpy(items, joins.items, joins.count * sizeof(Join))


cdef inline void sort_joins(Workspace* ws, Joins* joins) noexcept nogil:
    """Put those within clusters first, and each kind in order of height."""
    cdef Py_ssize_t i
    since = mark_scratch(ws)
    order = alloc_range(ws, joins.count)
    key = alloc_doubles(ws, joins.count)
    unsorted = <Join*>alloc(ws, joins.count, sizeof(Join))
    if failed(ws):
        return
    memcpy(unsorted, joins.items, joins.count * sizeof(Join))
    for i in range(joins.count):
        key[i] = unsorted[i].height + ABOVE_ALL_HEIGHTS * unsorted[i].between
    sort_by(ws, order, joins.count, key)
    for i in range(joins.count):
        joins.items[i] = unsorted[order[i]]
    release_scratch(ws, since)


cdef inline void weigh_join(
    Join* join, const Candidates* candidates, int32_t number
) noexcept nogil:
    """Give the join that made a branch its height, and say what undoing it would change."""
    branches = candidates.tree.branches
    whole = &branches[number]
    light = &branches[whole.light]
    heavy = &branches[whole.heavy]
    cdef float total = branches[candidates.tree.root].mass
    cdef float gain = (
        value_of(candidates, whole.light)
        + value_of(candidates, whole.heavy)
        - value_of(candidates, number)
    )
    cdef float entropy = (
        light.mass * (whole.log_mass - light.log_mass)
        + heavy.mass * (whole.log_mass - heavy.log_mass)
    )
    join.height = max(whole.seam.height, LOWEST_HEIGHT)
    join.gain = gain / total
    join.entropy = entropy / total
    join.spans_islands = whole.seam.spans_islands
    if not join.between:
        join.height += HEIGHT_PER_GAIN * gain / whole.mass - HEIGHT_PER_LOG_MASS * light.log_mass


cdef inline void weigh_joins(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <JoinJob*>context
    cdef Py_ssize_t i
    for i in range(first, stop):
        prefetch_family(job.candidates.tree, job.branches, i, stop - 1)
        weigh_join(&job.joins[i], job.candidates, job.branches[i])


cdef inline void join_along_tree(
    Workspace* ws, const Membership* members, int32_t* joined, Joins* joins
) noexcept nogil:
    """Keep the tree's merges within a cluster, and those at which two clusters first meet."""
    candidates = members.candidates
    tree = candidates.tree
    root = members.wells.root
    cdef Py_ssize_t well, step
    cdef int32_t number, light, heavy
    met = new_disjoint_sets(ws, members.n_clusters)
    envoy = alloc_indices(ws, tree.n_wells)  # a well of some cluster in each group, or -1
    made = alloc_indices(ws, tree.n_wells)
    if failed(ws):
        return
    for well in range(tree.n_wells):
        envoy[well] = <int32_t>well if members.is_owned[well] else -1
    for step in range(tree.n_wells - 1):
        number = tree.order[step]
        light = number - <int32_t>tree.n_wells
        heavy = tree.into[light]
        made[joins.count] = number
        if envoy[heavy] < 0:
            envoy[heavy] = envoy[light]
        elif envoy[light] >= 0:
            if unite(met, members.label[envoy[light]], members.label[envoy[heavy]]):
                add_join(joins, root[envoy[light]], root[envoy[heavy]], 0, True)
                continue
        if members.label[light] == members.label[heavy]:
            unite(joined, light, heavy)
            add_join(joins, root[light], root[heavy], 0, False)
    cdef JoinJob job = JoinJob(candidates=candidates, joins=joins.items, branches=made)
    parallel_ranges(ws, weigh_joins, &job, joins.count, POINTS_PER_TASK)


cdef inline void join_loose_wells(
    Workspace* ws, const Membership* members, const Contacts* contacts, int32_t* joined,
    Joins* joins,
) noexcept nogil:
    """Tie each cluster's pieces together: where they are in contact, and else to its first well."""
    wells = members.wells
    label = members.label
    cdef Py_ssize_t i, well
    first_well = alloc_indices(ws, members.n_clusters)
    if failed(ws):
        return
    for i in range(contacts.count):
        if joins.count == wells.count - 1:
            return
        contact = contacts.items[i]
        if label[contact.a] == label[contact.b] and unite(joined, contact.a, contact.b):
            add_join(joins, wells.root[contact.a], wells.root[contact.b], LOWEST_HEIGHT, False)
    for well in reversed(range(wells.count)):
        first_well[label[well]] = <int32_t>well
    for well in range(wells.count):
        if unite(joined, well, first_well[label[well]]):
            add_join(
                joins, wells.root[well], wells.root[first_well[label[well]]], LOWEST_HEIGHT, False
            )
