# cython: cdivision=True, cpow=True, infer_types=True
"""Cutting a hierarchy into a given number of clusters, and numbering them.

A fit cuts the hierarchy of its points, which is quicker because they lie in tree order.
`mc_cut` cuts that of a model's rows. Both go through `number_clusters`, so their labels agree.
"""

from libc.stdint cimport INT32_MAX, int32_t, uint8_t
from libc.string cimport memcpy, memset

from manifoldc.core.graph.edges cimport Edge, Edges, sort_edges
from manifoldc.core.header cimport MC_TOO_FEW_POINTS, mc_model
from manifoldc.core.model.fit cimport Fit
from manifoldc.core.model.hierarchy cimport fail_on_cycle, merge_order
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_flags, alloc_indices, alloc_range,
)
from manifoldc.core.runtime.sets cimport labels_to_sets, unite
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed


cdef extern from *:
    """
    #define WEIGHT_SPLITTER 65537.0
    """
    # Veltkamp's splitting by 2 ** 16 + 1 rounds away the last 16 bits of a double.
    const double WEIGHT_SPLITTER


cdef struct Hierarchy:  # whose members are either points or rows
    Py_ssize_t n_members
    const double* weight  # of each member, or NULL for all 1
    const int32_t* rank  # of each member, in order of coordinates
    const uint8_t* hidden  # flags the noise that is to be labelled -1, or is NULL
    const int32_t* merges  # merge i joins merges[i * merge_stride] and the entry after it
    Py_ssize_t merge_stride
    const int32_t* merge_order  # or NULL if the merges take place as they are listed


cdef struct ClusterTally:
    double shown  # the weight of its members that are not hidden
    double hidden
    int32_t lowest_rank


cdef inline void check_cluster_count(
    Workspace* ws, size_t n_clusters, size_t n_points
) noexcept nogil:
    if n_clusters > n_points:
        fail(
            ws, MC_TOO_FEW_POINTS,
            "n_clusters is %.0f, but X has only %.0f sample(s) that are distinct and have weight",
            n_clusters, n_points,
        )


cdef inline void apply_merges(
    Workspace* ws, const Hierarchy* hierarchy, Py_ssize_t n_merges, int32_t* sets
) noexcept nogil:
    """Fill `sets` with the disjoint sets that the first merges make of the members."""
    cdef Py_ssize_t member, step, merge
    order = hierarchy.merge_order
    if failed(ws):
        return
    for member in range(hierarchy.n_members):
        sets[member] = <int32_t>member
    for step in range(n_merges):
        merge = order[step] if order != NULL else step
        ends = hierarchy.merges + merge * hierarchy.merge_stride
        if not unite(sets, ends[0], ends[1]):
            fail_on_cycle(ws, merge)
            return


cdef inline void tally_clusters(
    const Hierarchy* hierarchy, int32_t* sets, ClusterTally* tallies
) noexcept nogil:
    """Replace each link of `sets` by its cluster's place in `tallies`, and fill those in."""
    cdef Py_ssize_t member
    cdef int32_t n_found = 0
    cdef int32_t cluster = 0
    cdef int32_t link = 0
    cdef double weight
    cdef int is_hidden
    # Members mostly come in runs with one link, whose cluster's tally then stays in registers.
    cdef ClusterTally tally = ClusterTally(shown=0, hidden=0, lowest_rank=INT32_MAX)
    for member in range(hierarchy.n_members):
        if sets[member] != link or member == 0:
            tallies[cluster] = tally
            link = sets[member]
            if link == member:
                cluster = n_found
                n_found += 1
                tally = ClusterTally(shown=0, hidden=0, lowest_rank=INT32_MAX)
            else:
                cluster = sets[link]  # A link leads to a lower member, which already holds that.
                tally = tallies[cluster]
        sets[member] = cluster
        weight = hierarchy.weight[member] if hierarchy.weight != NULL else 1
        if hierarchy.hidden == NULL:
            tally.shown += weight
        else:  # Noise comes in no order, so it is told apart by arithmetic.
            is_hidden = hierarchy.hidden[member] != 0
            tally.shown += weight * (1 - is_hidden)
            tally.hidden += weight * is_hidden
        tally.lowest_rank = min(tally.lowest_rank, hierarchy.rank[member])
    tallies[cluster] = tally


cdef inline bint is_all_hidden(const ClusterTally* tally) noexcept nogil:
    return tally.shown == 0


cdef inline double rounded_weight(double weight) noexcept nogil:
    """Round a sum of weights, so that its order cannot decide between equal clusters."""
    cdef double split = weight * WEIGHT_SPLITTER
    return split - (split - weight)


cdef inline double labelled_weight(const ClusterTally* tally) noexcept nogil:
    """Return the rounded weight of the members that will carry the cluster's label."""
    return rounded_weight(tally.hidden if is_all_hidden(tally) else tally.shown)


cdef inline const int32_t* order_clusters(
    Workspace* ws, const ClusterTally* tallies, Py_ssize_t n_clusters
) noexcept nogil:
    """Return the clusters by falling weight, and those of equal weight by their coordinates."""
    cdef Py_ssize_t cluster
    order = alloc_range(ws, n_clusters)
    value = alloc_doubles(ws, n_clusters)
    if failed(ws):
        return NULL
    # The second sort keeps the order of the first among its ties.
    for cluster in range(n_clusters):
        value[cluster] = tallies[cluster].lowest_rank
    sort_by(ws, order, n_clusters, value)
    for cluster in range(n_clusters):
        value[cluster] = -labelled_weight(&tallies[cluster])
    sort_by(ws, order, n_clusters, value)
    return order


cdef inline const uint8_t* number_clusters(
    Workspace* ws, const Hierarchy* hierarchy, Py_ssize_t n_clusters, int32_t* labels
) noexcept nogil:
    """Turn `labels` from disjoint sets into a label for every member, hidden or not.

    Return a flag for each label that tells whether all its members are hidden.
    """
    cdef Py_ssize_t label, member
    all_hidden = alloc_flags(ws, n_clusters)
    tallies = <ClusterTally*>alloc(ws, n_clusters, sizeof(ClusterTally))
    label_of = alloc_indices(ws, n_clusters)
    if failed(ws):
        return NULL
    tally_clusters(hierarchy, labels, tallies)
    order = order_clusters(ws, tallies, n_clusters)
    if failed(ws):
        return NULL
    for label in range(n_clusters):
        label_of[order[label]] = <int32_t>label
        all_hidden[label] = is_all_hidden(&tallies[order[label]])
    for member in range(hierarchy.n_members):
        labels[member] = label_of[labels[member]]
    return all_hidden


cdef inline void hide_noise(
    int32_t* labels, Py_ssize_t n_rows, const uint8_t* noise, const uint8_t* all_hidden
) noexcept nogil:
    """Label the noise -1. A cluster of only noise keeps its label, or the count would be short."""
    cdef Py_ssize_t row
    for row in range(n_rows):
        if noise[row] and not all_hidden[labels[row]]:
            labels[row] = -1


cdef inline void cut_model(
    Workspace* ws, const mc_model* model, Py_ssize_t n_clusters, bint assign_noise, int32_t* labels
) noexcept nogil:
    """Label the rows of a model that has passed `check_hierarchy`."""
    cdef Hierarchy rows
    if n_clusters == 0:
        memset(labels, -1, model.n_rows * sizeof(int32_t))
        return
    rows.n_members = model.n_rows
    rows.weight = model.weights
    rows.rank = model.rank
    rows.hidden = NULL
    if not assign_noise:
        rows.hidden = model.noise
    rows.merges = model.merges
    rows.merge_stride = 2
    rows.merge_order = NULL
    # The order of the unsorted merges matters only if the cut falls among them.
    if rows.n_members - n_clusters < <Py_ssize_t>model.n_unsorted:
        rows.merge_order = merge_order(ws, model)
    apply_merges(ws, &rows, rows.n_members - n_clusters, labels)
    all_hidden = number_clusters(ws, &rows, n_clusters, labels)
    if failed(ws):
        return
    if rows.hidden != NULL:
        hide_noise(labels, rows.n_members, rows.hidden, all_hidden)


cdef inline const uint8_t* cut_fit(
    Workspace* ws, Fit* fit, Py_ssize_t n_clusters, int32_t* labels
) noexcept nogil:
    """Label the points of a fit, and return what `number_clusters` does. It may sort merges."""
    cdef Hierarchy points
    cdef Edges unsorted = Edges(items=fit.merges.items, count=fit.n_unsorted)
    points.n_members = fit.points.count
    points.weight = fit.points.weight
    points.rank = fit.points.rank
    points.hidden = NULL
    if not fit.options.assign_noise:
        points.hidden = fit.noise
    points.merges = <const int32_t*>fit.merges.items  # an Edge starts with its two ends
    points.merge_stride = sizeof(Edge) // sizeof(int32_t)
    points.merge_order = NULL
    if points.n_members - n_clusters < fit.n_unsorted:
        sort_edges(ws, &unsorted, 0)
    if failed(ws):
        return NULL
    if fit.automatic_label != NULL and n_clusters == fit.n_clusters:  # This cut needs no replay.
        memcpy(labels, fit.automatic_label, points.n_members * sizeof(int32_t))
        labels_to_sets(ws, labels, points.n_members, fit.n_automatic_labels)
    else:
        apply_merges(ws, &points, points.n_members - n_clusters, labels)
    return number_clusters(ws, &points, n_clusters, labels)
