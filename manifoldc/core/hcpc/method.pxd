# cython: cdivision=True, cpow=True, infer_types=True
"""HCPC: set the noise aside, find sub-clusters in two layers, and merge by minimum linkage."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.graph.boruvka cimport link_groups
from manifoldc.core.graph.edges cimport Edges, add_edge, alloc_edges, sort_edges
from manifoldc.core.hcpc.gamma cimport cap_threshold, find_gamma
from manifoldc.core.hcpc.gaps cimport order_merges
from manifoldc.core.hcpc.knee cimport count_before_knee, find_layers
from manifoldc.core.model.fit cimport Fit, compute_potential, compute_tree
from manifoldc.core.potential.quantiles cimport Ranking, rank_values, ranking_of
from manifoldc.core.potential.tree cimport grow_tree
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_flags, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.progress cimport begin_stage, begin_step
from manifoldc.core.runtime.sets cimport new_disjoint_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport length_of, span_of
from manifoldc.core.space.nearest cimport LOWER_TAG, find_nearest, nearest_query
from manifoldc.core.space.neighbors cimport find_nearest_distances
from manifoldc.core.space.points cimport Points, make_subset


cdef inline void hcpc(Workspace* ws, Fit* fit) noexcept nogil:
    cdef Points normal
    begin_stage(ws, "neighbors")
    begin_step(ws, 1)
    gap = find_nearest_distances(ws, &fit.points)

    # Step 1. The tree over all points is only for the caller to look at.
    compute_potential(ws, fit, gap)
    curve = compute_tree(ws, fit)

    # Step 2: noise is what lies past the knee.
    begin_stage(ws, "layers")
    is_normal = split_off_noise(ws, fit, &curve, gap)
    fit.merges = alloc_edges(ws, fit.points.count)
    make_subset(ws, &normal, &fit.points, is_normal)
    if failed(ws):
        return

    # Steps 3 to 5: the sub-clusters of the lowest and the highest layer.
    sets, edges = new_disjoint_sets(ws, normal.count), alloc_edges(ws, normal.count)
    layers = find_layers(&curve, fit.options.layer_fraction)
    cluster_layer(ws, fit, &normal, -INFINITY, layers.top_of_low, sets, &edges)
    cluster_layer(ws, fit, &normal, layers.bottom_of_high, INFINITY, sets, &edges)
    sort_edges(ws, &edges, 0)

    # Step 6: merge them and the other normal points.
    begin_stage(ws, "linkage")
    in_layers = edges.count
    link_groups(ws, &normal, sets, &edges)
    fit.n_clusters = order_merges(ws, &normal, &edges, in_layers, fit.options.min_cluster_fraction)

    # Step 7: noise joins its nearest normal point, before any other merge.
    begin_stage(ws, "noise")
    attach_noise(ws, fit)
    for i in range(0 if failed(ws) else edges.count):
        edge = edges.items[i]
        add_edge(&fit.merges, normal.origin[edge.a], normal.origin[edge.b], edge.length)


cdef inline uint8_t* split_off_noise(
    Workspace* ws, Fit* fit, Ranking* curve, const double* gap
) noexcept nogil:
    """Flag the noise, shorten the curve to the normal points, and return their flags."""
    cdef double widest_gap = 0
    count = fit.points.count
    is_normal, fit.noise, fit.reach = alloc_flags(ws, count), alloc_flags(ws, count), alloc_doubles(ws, count)
    if failed(ws):
        return NULL
    curve[0] = ranking_of(curve.order, count_before_knee(curve), curve.value, curve.weight)
    for place in range(curve.count):
        is_normal[curve.order[place]] = True
        widest_gap = max(widest_gap, gap[curve.order[place]] if count > 1 else 0)
    for i in range(count):  # a new row is noise if it is lonelier than any normal point
        fit.noise[i], fit.reach[i] = not is_normal[i], span_of(&fit.points.space, widest_gap)
    return is_normal


cdef inline void cluster_layer(
    Workspace* ws, const Fit* fit, const Points* normal, double low, double high,
    int32_t* sets, Edges* edges,
) noexcept nogil:
    """Join the points with potentials in [low, high] to their parents there, centres aside."""
    cdef Points layer
    since = mark_scratch(ws)
    member = alloc_flags(ws, normal.count)
    if failed(ws) or low == high:
        return
    for i in range(normal.count):
        member[i] = low <= fit.potential[normal.origin[i]] <= high
    make_subset(ws, &layer, normal, member)
    potential = alloc_doubles(ws, normal.count)
    if failed(ws):
        return
    for i in range(layer.count):
        potential[i] = fit.potential[normal.origin[layer.origin[i]]]
    curve = rank_values(ws, layer.by_rank, layer.count, potential, layer.weight)
    begin_step(ws, 0.5)
    tree = grow_tree(ws, &layer, curve.order)
    gamma = find_gamma(ws, layer.count, potential, &tree)
    cap_threshold(ws, &gamma, layer.count)
    for i in range(0 if failed(ws) else layer.count):
        child, parent = layer.origin[i], layer.origin[tree.parent[i]]
        if gamma.value[i] <= gamma.threshold and unite(sets, child, parent):
            add_edge(edges, child, parent, tree.rho[i])
    release_scratch(ws, since)


cdef inline void attach_noise(Workspace* ws, Fit* fit) noexcept nogil:
    cdef Py_ssize_t count = 0, n = fit.points.count
    tag, listed, found, key = alloc_indices(ws, n), alloc_indices(ws, n), alloc_indices(ws, n), alloc_doubles(ws, n)
    if failed(ws):
        return
    for i in range(n):
        tag[i], key[i], listed[count] = fit.noise[i], INFINITY, <int32_t>i
        count += fit.noise[i]
    query = nearest_query(&fit.points, LOWER_TAG, tag, key, found)
    query.listed = listed
    begin_step(ws, 1)
    find_nearest(ws, &query, count)
    for i in range(0 if failed(ws) else count):
        point = listed[i]
        add_edge(&fit.merges, point, found[point], length_of(&fit.points.space, key[point]))
    sort_edges(ws, &fit.merges, 0)
