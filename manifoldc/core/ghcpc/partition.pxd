# cython: cdivision=True, cpow=True, infer_types=True
"""Points in clusters, with a hierarchy in which those clusters are a cut."""

from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.ghcpc.background cimport PointScores, alloc_point_scores
from manifoldc.core.ghcpc.candidates cimport verdict_on
from manifoldc.core.ghcpc.contacts cimport Contact, Contacts
from manifoldc.core.ghcpc.joins cimport Join, Joins, join_along_tree, join_loose_wells
from manifoldc.core.ghcpc.membership cimport Membership
from manifoldc.core.ghcpc.wells cimport count_roots_before
from manifoldc.core.graph.edges cimport Edge, Edges, add_edge, alloc_edges, sort_edges_by
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.sets cimport new_disjoint_sets
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.points cimport Points

cdef enum:
    # Each takes very little time, so a task needs many.
    DESCENTS_PER_TASK = 2048


cdef struct Partition:
    const Points* points
    Py_ssize_t n_clusters
    int32_t* label  # of each point, noise too
    float* sureness  # of each cluster, from 0 to 1
    PointScores scores
    # These two together are a spanning tree of the points.
    Edges descents  # from points to their parents, in no order
    Joins joins  # in no order
    # Pairs of points at which two clusters meet, lowest saddle first. The length is 0 if they
    # touch there, and 1 if background or a gap lies between.
    Edges borders


cdef struct DescentJob:
    const Membership* members
    const Partition* partition


cdef inline bint clusters_touch(
    const Membership* members, const PointScores* scores, const Contact* contact
) noexcept nogil:
    """Tell whether two wells, neither of them background, have about a mutual edge or more."""
    land = members.wells.land
    islands = members.candidates.islands
    cdef int32_t a = members.wells.root[contact.a]
    cdef int32_t b = members.wells.root[contact.b]
    if islands.of_well[contact.a] != islands.of_well[contact.b]:
        return False
    if max(scores.outlier_score[a], scores.outlier_score[b]) > 1:
        return False
    return contact.flux * land.k >= 1


cdef inline void list_borders(
    Workspace* ws, const Membership* members, const Contacts* contacts, Partition* partition
) noexcept nogil:
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t i
    root = members.wells.root
    label = members.label
    for i in range(contacts.count):
        count += label[contacts.items[i].a] != label[contacts.items[i].b]
    partition.borders = alloc_edges(ws, count)
    saddle = alloc_doubles(ws, count)
    if failed(ws):
        return
    for i in range(contacts.count):
        contact = &contacts.items[i]
        if label[contact.a] != label[contact.b]:
            saddle[partition.borders.count] = contact.saddle
            add_edge(
                &partition.borders, root[contact.a], root[contact.b],
                not clusters_touch(members, &partition.scores, contact),
            )
    sort_edges_by(ws, &partition.borders, 0, saddle)


cdef inline Partition alloc_partition(Workspace* ws, const Points* points) noexcept nogil:
    """Allocate what has an entry for each point, apart from the scores."""
    cdef Partition partition
    memset(&partition, 0, sizeof(Partition))
    partition.points = points
    partition.label = alloc_indices(ws, points.count)
    partition.descents = alloc_edges(ws, points.count)
    return partition


cdef inline Partition make_partition(
    Workspace* ws, const Membership* members, const Contacts* contacts, PointScores scores
) noexcept nogil:
    """Return all of a partition but what `place_points` adds."""
    cdef Py_ssize_t cluster
    cdef Partition partition
    memset(&partition, 0, sizeof(Partition))
    partition.points = members.wells.land.points
    partition.n_clusters = members.n_clusters
    partition.scores = scores
    partition.sureness = <float*>alloc(ws, members.n_clusters, sizeof(float))
    partition.joins.items = <Join*>alloc(ws, members.wells.count, sizeof(Join))
    if failed(ws):
        return partition
    for cluster in range(members.n_clusters):
        verdict = verdict_on(members.candidates, members.candidate[cluster])
        partition.sureness[cluster] = verdict.match

    since = mark_scratch(ws)
    joined = new_disjoint_sets(ws, members.wells.count)
    join_along_tree(ws, members, joined, &partition.joins)
    join_loose_wells(ws, members, contacts, joined, &partition.joins)
    release_scratch(ws, since)
    list_borders(ws, members, contacts, &partition)
    return partition


cdef inline void list_descents(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Label some points, and list the edges to their parents. Roots have none."""
    job = <DescentJob*>context
    land = job.members.wells.land
    cdef Py_ssize_t at = first - count_roots_before(job.members.wells, first)
    cdef Py_ssize_t end = stop - count_roots_before(job.members.wells, stop)
    cdef Py_ssize_t point
    parent = land.tree.parent
    descents = job.partition.descents.items
    for point in range(first, stop):
        job.partition.label[point] = job.members.label[land.sites[point].well]
        if at < end:  # A root's edge is written and then overwritten, to avoid a harder branch.
            descents[at] = Edge(a=<int32_t>point, b=parent[point], length=land.tree.rho[point])
            at += parent[point] != point


cdef inline void place_points(
    Workspace* ws, const Membership* members, Partition* partition
) noexcept nogil:
    """Give a partition its labels and its descents."""
    cdef Py_ssize_t count = partition.points.count
    cdef DescentJob job = DescentJob(members=members, partition=partition)
    partition.descents = alloc_edges(ws, count)
    partition.label = alloc_indices(ws, count)
    parallel_ranges(ws, list_descents, &job, count, DESCENTS_PER_TASK)
    partition.descents.count = count - members.wells.count


cdef inline Partition partition_of_one(Workspace* ws, const Points* points) noexcept nogil:
    partition = alloc_partition(ws, points)
    partition.scores = alloc_point_scores(ws, 1)
    partition.sureness = <float*>alloc(ws, 1, sizeof(float))
    partition.joins.items = <Join*>alloc(ws, 1, sizeof(Join))
    if failed(ws):
        return partition
    partition.n_clusters = 1
    partition.label[0] = 0
    partition.sureness[0] = 1
    partition.scores.outlier_score[0] = 0
    partition.scores.probability[0] = 1
    partition.scores.reach[0] = 0
    return partition


cdef inline void declare_noise(Partition* partition, Py_ssize_t point, double score) noexcept nogil:
    """Raise a point's outlier score to at least this."""
    scores = &partition.scores
    if scores.outlier_score[point] < score:
        scores.reach[point] *= scores.outlier_score[point] / score
        scores.outlier_score[point] = score
    scores.probability[point] = 0


cdef inline Partition carry_back(
    Workspace* ws, const Partition* made, const Points* points, const int32_t* stand_in
) noexcept nogil:
    """Turn a partition of stand-ins, whose origins are among `points`, into one of `points`."""
    origin = made.points.origin
    cdef Py_ssize_t point, i
    partition = alloc_partition(ws, points)
    partition.scores = alloc_point_scores(ws, points.count)
    if failed(ws):
        return partition
    partition.n_clusters = made.n_clusters
    partition.sureness = made.sureness
    partition.joins = made.joins
    partition.borders = made.borders
    for point in range(points.count):
        i = stand_in[point]
        partition.label[point] = made.label[i]
        partition.scores.outlier_score[point] = made.scores.outlier_score[i]
        partition.scores.probability[point] = made.scores.probability[i]
        partition.scores.reach[point] = made.scores.reach[i]
        if origin[i] != point:
            add_edge(&partition.descents, point, origin[i], 0)
    for i in range(made.descents.count):
        edge = &made.descents.items[i]
        add_edge(&partition.descents, origin[edge.a], origin[edge.b], edge.length)
    for i in range(partition.joins.count):
        join = &partition.joins.items[i]
        join.a = origin[join.a]
        join.b = origin[join.b]
    for i in range(partition.borders.count):
        edge = &partition.borders.items[i]
        edge.a = origin[edge.a]
        edge.b = origin[edge.b]
    return partition
