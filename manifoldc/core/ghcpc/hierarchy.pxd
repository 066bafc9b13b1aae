# cython: cdivision=True, cpow=True, infer_types=True
"""A partition's merges, in the order in which `cut` finds them, and the counts worth a cut."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.ghcpc.joins cimport LOWEST_HEIGHT, Joins, sort_joins
from manifoldc.core.ghcpc.landscape cimport LEVEL_UNIT
from manifoldc.core.ghcpc.partition cimport Partition
from manifoldc.core.graph.edges cimport add_edge
from manifoldc.core.model.fit cimport Fit
from manifoldc.core.runtime.elementary cimport exp_of, log_of
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport lengths_are_squares

cdef enum:
    MOST_SUGGESTIONS = 5
    # Cuts are considered up to this many times the automatic count, and this many more.
    SUGGESTION_FACTOR = 8
    SUGGESTION_MARGIN = 64


cdef extern from *:
    """
    #define DIFFERENT_ENTROPY 0.25
    """
    # Two cuts are clearly different if the entropies of their clusters' sizes differ by this. It is
    # what halving a good third of the rows adds.
    const double DIFFERENT_ENTROPY


cdef inline void sink_small_joins(
    Workspace* ws, const Partition* partition, double floor
) noexcept nogil:
    """Put first the joins, within a cluster, of groups under the floor. They are in order."""
    points = partition.points
    cdef Py_ssize_t i
    cdef int32_t a, b
    since = mark_scratch(ws)
    sets = new_disjoint_sets(ws, points.count)
    weight = alloc_doubles(ws, points.count)
    if failed(ws):
        return
    memset(weight, 0, points.count * sizeof(double))
    for i in range(partition.descents.count):
        unite(sets, partition.descents.items[i].a, partition.descents.items[i].b)
    for i in range(points.count):
        weight[find_set(sets, i)] += points.weight[i]
    for i in range(partition.joins.count):
        join = &partition.joins.items[i]
        a = find_set(sets, join.a)
        b = find_set(sets, join.b)
        if min(weight[a], weight[b]) < floor and not join.between:
            join.height += 2 * LOWEST_HEIGHT
        sets[a] = b
        weight[b] += weight[a]
    release_scratch(ws, since)


cdef inline void list_merges(Workspace* ws, Fit* fit, Partition* partition) noexcept nogil:
    """Points join their parents first, then wells join within clusters, and last the clusters."""
    cdef Py_ssize_t i
    cdef double height
    cdef double top_within = 0
    # The heights of the joins have no units, so the lengths below them lose theirs.
    cdef double per_unit = LEVEL_UNIT
    if lengths_are_squares(&fit.points.space):
        per_unit *= LEVEL_UNIT
    sort_joins(ws, &partition.joins)
    if fit.options.min_cluster_size > 0:
        sink_small_joins(ws, partition, fit.options.min_cluster_size)
        sort_joins(ws, &partition.joins)
    if failed(ws):
        return
    fit.merges = partition.descents
    fit.n_unsorted = fit.merges.count
    for i in range(fit.merges.count):
        fit.merges.items[i].length *= per_unit
    for i in range(partition.joins.count):
        join = &partition.joins.items[i]
        # This flattens the heights at which a few wells merge, whose steps are sampling noise.
        height = log_of(1 + exp_of(join.height))
        if not join.between:
            top_within = height
        add_edge(&fit.merges, join.a, join.b, height + top_within * join.between)


cdef inline void suggest_counts(Workspace* ws, Fit* fit, const Joins* joins) noexcept nogil:
    """Take the most valuable cuts in turn, passing over those that are like one already taken."""
    cdef Py_ssize_t most = min(
        joins.count + 1, SUGGESTION_FACTOR * fit.n_clusters + SUGGESTION_MARGIN
    )
    cdef Py_ssize_t n_islands = 1
    cdef Py_ssize_t count, other, best
    fit.suggested_counts = alloc_indices(ws, MOST_SUGGESTIONS)
    value = alloc_doubles(ws, most + 1)  # by count; minus infinity once it is ruled out
    entropy = alloc_doubles(ws, most + 1)
    if failed(ws):
        return
    value[0] = -INFINITY
    entropy[0] = -INFINITY
    value[1] = 0
    entropy[1] = 0
    for count in range(2, most + 1):
        join = &joins.items[joins.count + 1 - count]
        value[count] = value[count - 1] + join.gain
        entropy[count] = entropy[count - 1] + join.entropy
        n_islands += join.spans_islands and n_islands == count - 1
    value[1] = -INFINITY  # Nobody needs to be told about the cut that parts nothing.
    # The islands are beyond doubt, however little they are worth as clusters.
    if entropy[n_islands] >= DIFFERENT_ENTROPY:
        value[n_islands] = INFINITY

    best = fit.n_clusters
    while fit.n_suggested < MOST_SUGGESTIONS:
        fit.suggested_counts[fit.n_suggested] = <int32_t>best
        fit.n_suggested += 1
        count = best
        best = 0
        for other in range(1, most + 1):
            if fabs(entropy[other] - entropy[count]) < DIFFERENT_ENTROPY:
                value[other] = -INFINITY
            if value[other] > value[best]:
                best = other
        if best == 0:
            return
