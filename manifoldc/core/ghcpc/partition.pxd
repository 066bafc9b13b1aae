# cython: cdivision=True, cpow=True, infer_types=True
"""Points in clusters, with a hierarchy in which those clusters are a cut.

The tree of branches need not have them as a cut, since left-over wells join the clusters nearby
and small clusters are carved out. So its merges are dealt anew: first those within clusters.
"""

from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from manifoldc.core.ghcpc.background cimport PointScores, alloc_point_scores
from manifoldc.core.ghcpc.branches cimport prefetch_family
from manifoldc.core.ghcpc.candidates cimport Candidates, verdict_on
from manifoldc.core.ghcpc.choice cimport value_of
from manifoldc.core.ghcpc.contacts cimport Contact, Contacts
from manifoldc.core.ghcpc.landscape cimport POINTS_PER_TASK
from manifoldc.core.ghcpc.membership cimport Membership
from manifoldc.core.ghcpc.wells cimport count_roots_before
from manifoldc.core.graph.edges cimport Edge, Edges, add_edge, alloc_edges, sort_edges_by
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_indices, alloc_range, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.sets cimport new_disjoint_sets, unite
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.points cimport Points

cdef enum:
    # Each takes very little time, so a task needs many.
    DESCENTS_PER_TASK = 2048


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
