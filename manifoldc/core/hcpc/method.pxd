# cython: cdivision=True, cpow=True, infer_types=True
"""HCPC: set the noise aside, find sub-clusters in two layers, and merge by minimum linkage.

The steps are numbered as in docs/methods.md. A *normal* point is one that is not noise.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.graph.boruvka cimport link_groups
from manifoldc.core.graph.edges cimport Edges, add_edge, alloc_edges, sort_edges
from manifoldc.core.hcpc.gamma cimport cap_threshold, find_gamma
from manifoldc.core.hcpc.gaps cimport Linkage, new_linkage
from manifoldc.core.hcpc.islands cimport keep_islands
from manifoldc.core.hcpc.knee cimport find_knee, find_layer_bounds, flag_up_to_knee
from manifoldc.core.hcpc.linkage cimport order_merges
from manifoldc.core.hcpc.noise cimport attach_noise, find_fringes
from manifoldc.core.hcpc.piles cimport compute_field, find_weight_ceiling
from manifoldc.core.model.fit cimport Fit
from manifoldc.core.potential.quantiles cimport rank_values, ranking_of
from manifoldc.core.potential.tree cimport grow_tree
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_flags, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.progress cimport begin_stage, begin_step
from manifoldc.core.runtime.sets cimport new_disjoint_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport span_of
from manifoldc.core.space.neighbors cimport find_nearest_distances
from manifoldc.core.space.points cimport Points, make_subset


cdef inline void hcpc(Workspace* ws, Fit* fit) noexcept nogil:
    cdef Points normal
    cdef double ceiling = find_weight_ceiling(ws, &fit.points)
    begin_stage(ws, "neighbors")
    begin_step(ws, 1)
    nearest = find_nearest_distances(ws, &fit.points)

    # Step 1: compute the potentials.
    curve = compute_field(ws, fit, nearest, ceiling)

    # Step 2: noise is what lies past the knee.
    begin_stage(ws, "layers")
    is_normal = flag_up_to_knee(ws, &curve)
    sets = new_disjoint_sets(ws, fit.points.count)
    edges = alloc_edges(ws, fit.points.count)
    if failed(ws):
        return

    # Steps 3 to 5: find the sub-clusters of the lowest and the highest layer.
    up_to_knee = ranking_of(curve.order, find_knee(&curve) + 1, curve.value, curve.weight)
    bounds = find_layer_bounds(&up_to_knee, fit.options.layer_fraction)
    cluster_layer(ws, fit, is_normal, -INFINITY, bounds.top_of_low, sets, &edges)
    cluster_layer(ws, fit, is_normal, bounds.bottom_of_high, INFINITY, sets, &edges)
    sort_edges(ws, &edges, 0)

    # Step 6: merge them and the other normal points.
    begin_stage(ws, "linkage")
    begin_step(ws, 0)
    island = keep_islands(ws, fit, &curve, is_normal, &edges)
    set_noise(ws, fit, is_normal, nearest)
    make_subset(ws, &normal, &fit.points, is_normal)
    linkage = link_subclusters(ws, fit, &normal, &edges)
    linkage.island = island
    linkage.weight_ceiling = ceiling

    # Step 7: noise joins its nearest normal point, before any other merge.
    begin_stage(ws, "noise")
    begin_step(ws, 1)
    fit.merges = attach_noise(ws, &fit.points, is_normal)

    linkage.fringe = find_fringes(ws, &fit.points, &fit.merges)
    fit.n_clusters = order_merges(ws, &linkage, fit.options.n_clusters == 0)
    if failed(ws):
        return
    append_normal_merges(fit, &normal, &linkage.edges)


cdef inline void set_noise(
    Workspace* ws, Fit* fit, const uint8_t* is_normal, const double* nearest
) noexcept nogil:
    """Flag the noise, and set the reach: a new row is noise if lonelier than any normal point.

    `nearest` holds the length from each point to its nearest neighbour.
    """
    cdef double longest = 0
    cdef double reach
    cdef Py_ssize_t i
    fit.noise = alloc_flags(ws, fit.points.count)
    fit.reach = alloc_doubles(ws, fit.points.count)
    if failed(ws):
        return
    for i in range(fit.points.count):
        fit.noise[i] = not is_normal[i]
        if is_normal[i] and fit.points.count > 1:  # A lone point has no neighbour.
            longest = max(longest, nearest[i])
    reach = span_of(&fit.points.space, longest)
    for i in range(fit.points.count):
        fit.reach[i] = reach


cdef inline void cluster_layer(
    Workspace* ws, const Fit* fit, const uint8_t* is_normal, double low, double high,
    int32_t* sets, Edges* edges,
) noexcept nogil:
    """Run gamma auto-clustering on the normal points with potentials in [low, high].

    Each that is not a centre is joined to its parent in the layer, both in `sets` and by an edge.
    """
    cdef Points layer
    cdef Py_ssize_t i
    cdef int32_t child, parent
    if low == high:  # Both are infinite, and the layer is empty.
        return
    mark = mark_scratch(ws)
    in_layer = alloc_flags(ws, fit.points.count)
    if failed(ws):
        return
    for i in range(fit.points.count):
        in_layer[i] = is_normal[i] and low <= fit.potential[i] <= high
    make_subset(ws, &layer, &fit.points, in_layer)
    potential = alloc_doubles(ws, fit.points.count)
    if failed(ws):
        return
    for i in range(layer.count):
        potential[i] = fit.potential[layer.origin[i]]

    curve = rank_values(ws, layer.by_rank, layer.count, potential, layer.weight)
    begin_step(ws, 0.5)  # This is one of two layers.
    tree = grow_tree(ws, &layer, curve.order)
    gamma = find_gamma(ws, layer.count, potential, &tree)
    cap_threshold(ws, &gamma, layer.count)
    if failed(ws):
        return

    for i in range(layer.count):
        child = layer.origin[i]
        parent = layer.origin[tree.parent[i]]
        # The two may be joined already: the root is its own parent, and the layers can overlap.
        if gamma.value[i] <= gamma.threshold and unite(sets, child, parent):
            add_edge(edges, child, parent, tree.rho[i])
    release_scratch(ws, mark)


cdef inline Linkage link_subclusters(
    Workspace* ws, const Fit* fit, const Points* normal, const Edges* layer_edges
) noexcept nogil:
    """Return the linkage of the normal points that starts from the layers' edges."""
    cdef Py_ssize_t i
    edges = alloc_edges(ws, fit.points.count)
    linkage = new_linkage(&fit.points, normal, &edges, fit.options.min_cluster_fraction)
    sets = new_disjoint_sets(ws, fit.points.count)
    in_normal = alloc_indices(ws, fit.points.count)  # each point's number there
    if failed(ws):
        return linkage
    for i in range(normal.count):
        in_normal[normal.origin[i]] = <int32_t>i
    for i in range(layer_edges.count):
        edge = layer_edges.items[i]
        unite(sets, in_normal[edge.a], in_normal[edge.b])
        add_edge(&linkage.edges, in_normal[edge.a], in_normal[edge.b], edge.length)
    linkage.first = layer_edges.count
    link_groups(ws, normal, sets, &linkage.edges)
    return linkage


cdef inline void append_normal_merges(
    Fit* fit, const Points* normal, const Edges* edges
) noexcept nogil:
    """Add the edges between normal points to the fit's merges, in the fit's own numbering."""
    cdef Py_ssize_t i
    for i in range(edges.count):
        edge = edges.items[i]
        add_edge(&fit.merges, normal.origin[edge.a], normal.origin[edge.b], edge.length)
