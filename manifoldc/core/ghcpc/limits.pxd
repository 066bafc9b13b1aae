# cython: cdivision=True, cpow=True, infer_types=True
"""The caller's limits on clusters: min_gap and min_cluster_size. Both act on the finished choice.

So a limit that every cluster already meets changes nothing.
"""

from libc.float cimport DBL_MAX
from libc.stdint cimport int32_t, int64_t

from manifoldc.core.ghcpc.background cimport SURE_LOG_SCORE
from manifoldc.core.ghcpc.islands cimport LEAST_GROUP_ROWS
from manifoldc.core.ghcpc.joins cimport add_join, make_room, sort_joins
from manifoldc.core.ghcpc.partition cimport Partition, declare_noise
from manifoldc.core.graph.boruvka cimport link_groups
from manifoldc.core.graph.edges cimport Edges, alloc_edges
from manifoldc.core.model.fit cimport Fit
from manifoldc.core.runtime.checks cimport largest_magnitude
from manifoldc.core.runtime.elementary cimport exp_of
from manifoldc.core.runtime.memory cimport (
    alloc_flags, alloc_indices, alloc_zeros, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.sets cimport find_set, labels_to_sets, new_disjoint_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport length_exponent, power_of_two, times_power
from manifoldc.core.space.points cimport Points, make_subset


cdef extern from *:
    """
    #define OVERRULED_HEIGHT 40.0f
    """
    # Clusters that a limit joined are the first to part again when a higher count is asked for.
    const float OVERRULED_HEIGHT


cdef struct Regrouping:
    Partition* partition
    int32_t* sets  # of clusters
    double* size  # of each set: the weight of its points that are not noise


cdef inline void join_clusters(Regrouping* groups, int32_t a, int32_t b) noexcept nogil:
    """Make one cluster of those of two points. The larger keeps its sureness."""
    partition = groups.partition
    cdef int32_t larger = find_set(groups.sets, partition.label[a])
    cdef int32_t smaller = find_set(groups.sets, partition.label[b])
    if larger == smaller:
        return
    if groups.size[smaller] > groups.size[larger]:
        larger, smaller = smaller, larger
    groups.sets[smaller] = larger
    groups.size[larger] += groups.size[smaller]
    add_join(&partition.joins, a, b, OVERRULED_HEIGHT, False)


cdef inline double size_at(const Regrouping* groups, Py_ssize_t point) noexcept nogil:
    return groups.size[find_set(groups.sets, groups.partition.label[point])]


cdef inline void find_gaps(
    Workspace* ws, const Fit* fit, const int32_t* label, Py_ssize_t n_clusters, Edges* gaps
) noexcept nogil:
    """List the edges of a minimum spanning tree between the clusters' members, as points."""
    cdef Points members
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t point, i
    is_member = alloc_flags(ws, fit.points.count)
    if failed(ws):
        return
    for point in range(fit.points.count):
        is_member[point] = not fit.noise[point]
        count += is_member[point]
    if count == 0:
        return
    make_subset(ws, &members, &fit.points, is_member)
    sets = alloc_indices(ws, count)
    if failed(ws):
        return
    for i in range(count):
        sets[i] = label[members.origin[i]]
    labels_to_sets(ws, sets, count, n_clusters)
    link_groups(ws, &members, sets, gaps)
    for i in range(gaps.count):
        gaps.items[i].a = members.origin[gaps.items[i].a]
        gaps.items[i].b = members.origin[gaps.items[i].b]


cdef inline void close_gaps(Workspace* ws, const Fit* fit, Regrouping* groups) noexcept nogil:
    cdef Py_ssize_t point, i
    cdef int64_t edge
    cdef int32_t other
    cdef double limit = times_power(
        fit.options.min_gap, power_of_two(length_exponent(&fit.points.space))
    )
    graph = &fit.sparse.graph
    for point in range(<Py_ssize_t>graph.n_nodes):
        for edge in range(graph.offsets[point], graph.offsets[point + 1]):
            other = graph.targets[edge]
            if graph.lengths[edge] < limit and not (fit.noise[point] or fit.noise[other]):
                join_clusters(groups, <int32_t>point, other)
    if graph.n_nodes > 0:
        return
    since = mark_scratch(ws)
    gaps = alloc_edges(ws, groups.partition.n_clusters)
    find_gaps(ws, fit, groups.partition.label, groups.partition.n_clusters, &gaps)
    for i in range(gaps.count):
        if gaps.items[i].length < limit:
            join_clusters(groups, gaps.items[i].a, gaps.items[i].b)
    release_scratch(ws, since)


cdef inline void absorb_small(
    Regrouping* groups, int32_t a, int32_t b, double floor
) noexcept nogil:
    if min(size_at(groups, a), size_at(groups, b)) < floor:
        join_clusters(groups, a, b)


cdef inline void enforce_floor(Fit* fit, Regrouping* groups, double floor) noexcept nogil:
    """A small cluster joins one that it touches. If it is still small, it is noise."""
    partition = groups.partition
    cdef Py_ssize_t n_joins = partition.joins.count
    cdef Py_ssize_t point, i
    cdef double score = max(fit.options.noise_threshold, 1.0) * exp_of(SURE_LOG_SCORE)
    for i in range(partition.borders.count):
        border = partition.borders.items[i]
        if border.length == 0:
            absorb_small(groups, border.a, border.b, floor)
    for point in range(fit.points.count):
        if size_at(groups, point) < floor:
            declare_noise(partition, point, min(score, DBL_MAX))
            fit.noise[point] = score > fit.options.noise_threshold
    for i in range(partition.n_clusters):
        if groups.size[i] < floor:
            groups.size[i] = 0
    # The hierarchy needs a cluster for noise too. Piles have no borders, but every cluster a join.
    for i in range(partition.borders.count):
        absorb_small(groups, partition.borders.items[i].a, partition.borders.items[i].b, floor)
    for i in range(n_joins):
        if partition.joins.items[i].between:
            absorb_small(groups, partition.joins.items[i].a, partition.joins.items[i].b, floor)


cdef inline void relabel(Workspace* ws, Regrouping* groups) noexcept nogil:
    """Label each point by its set, and drop the joins between clusters that are now one."""
    partition = groups.partition
    cdef Py_ssize_t n_kept = 0
    cdef Py_ssize_t point, i
    met = new_disjoint_sets(ws, partition.n_clusters)
    sort_joins(ws, &partition.joins)
    if failed(ws):
        return
    for point in range(partition.points.count):
        partition.label[point] = find_set(groups.sets, partition.label[point])
    for i in range(partition.joins.count):
        join = partition.joins.items[i]
        if not join.between or unite(met, partition.label[join.a], partition.label[join.b]):
            partition.joins.items[n_kept] = join
            n_kept += 1
    partition.joins.count = n_kept


cdef inline double weigh_clusters(const Fit* fit, Regrouping* groups) noexcept nogil:
    """Fill in the sizes, which start as zeros, and return the least weight of a point, up to 1."""
    cdef Py_ssize_t point = 0
    cdef int32_t cluster
    cdef double size
    cdef double lightest = 1
    label = groups.partition.label
    weight = fit.points.weight
    while point < fit.points.count:  # Labels come in runs, whose sums can stay in a register.
        cluster = label[point]
        size = groups.size[cluster]
        while point < fit.points.count and label[point] == cluster:
            size += weight[point] * (1 - fit.noise[point])
            lightest = min(lightest, weight[point])
            point += 1
        groups.size[cluster] = size
    return lightest


cdef inline void apply_limits(Workspace* ws, Fit* fit, Partition* partition) noexcept nogil:
    """Set fit.n_clusters. Afterwards some of the partition's labels may be unused."""
    cdef Py_ssize_t n_joins = partition.joins.count
    cdef Py_ssize_t cluster
    cdef Regrouping groups
    groups.partition = partition
    groups.sets = new_disjoint_sets(ws, partition.n_clusters)
    groups.size = <double*>alloc_zeros(ws, partition.n_clusters, sizeof(double))
    make_room(ws, &partition.joins, partition.n_clusters)
    if failed(ws):
        return
    cdef double lightest = weigh_clusters(fit, &groups)
    if fit.options.min_gap > 0 and partition.n_clusters > 1:
        close_gaps(ws, fit, &groups)

    # Whatever the caller allows, a speck that the background has all but swallowed is no cluster.
    cdef double largest = largest_magnitude(groups.size, partition.n_clusters)
    cdef double floor = min(LEAST_GROUP_ROWS * lightest, largest)
    if largest == 0 and fit.options.noise_threshold < 1:  # The caller has called everything noise.
        floor = lightest
    floor = max(floor, fit.options.min_cluster_size)
    for cluster in range(partition.n_clusters):
        if groups.size[cluster] < floor:
            enforce_floor(fit, &groups, floor)
            break
    fit.n_clusters = 0
    for cluster in range(partition.n_clusters):
        fit.n_clusters += groups.sets[cluster] == cluster and groups.size[cluster] >= floor
    if partition.joins.count > n_joins:
        relabel(ws, &groups)
