# cython: cdivision=True, cpow=True, infer_types=True
"""HCPC: set the noise aside, find sub-clusters in two layers, and merge by minimum linkage.

The steps are numbered as in docs/methods.md. A *normal* point is one that is not noise.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.graph.boruvka cimport link_groups
from manifoldc.core.graph.edges cimport Edges, add_edge, alloc_edges, sort_edges
from manifoldc.core.hcpc.gamma cimport cap_threshold, find_gamma
from manifoldc.core.hcpc.gaps cimport Linkage
from manifoldc.core.hcpc.knee cimport find_knee, find_layer_bounds
from manifoldc.core.hcpc.linkage cimport count_by_gaps, order_merges
from manifoldc.core.model.fit cimport Fit, compute_potential, compute_tree
from manifoldc.core.potential.quantiles cimport Ranking, rank_values, ranking_of
from manifoldc.core.potential.tree cimport grow_tree
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_flags, alloc_indices, alloc_zeros, mark_scratch, release_scratch,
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
    cdef Py_ssize_t n_layer_edges
    begin_stage(ws, "neighbors")
    begin_step(ws, 1)
    nearest = find_nearest_distances(ws, &fit.points)

    # Step 1: compute the potentials. The tree over all points is only for the caller to look at.
    compute_potential(ws, fit, nearest)
    curve = compute_tree(ws, fit)

    # Step 2: noise is what lies past the knee.
    begin_stage(ws, "layers")
    is_normal = split_off_noise(ws, fit, &curve)
    set_reach(ws, fit, &curve, nearest)
    fit.merges = alloc_edges(ws, fit.points.count)
    make_subset(ws, &normal, &fit.points, is_normal)
    if failed(ws):
        return

    # Steps 3 to 5: find the sub-clusters of the lowest and the highest layer.
    sets = new_disjoint_sets(ws, normal.count)
    edges = alloc_edges(ws, normal.count)
    bounds = find_layer_bounds(&curve, fit.options.layer_fraction)
    cluster_layer(ws, fit, &normal, -INFINITY, bounds.top_of_low, sets, &edges)
    cluster_layer(ws, fit, &normal, bounds.bottom_of_high, INFINITY, sets, &edges)
    sort_edges(ws, &edges, 0)
    n_layer_edges = edges.count

    # Step 6: merge them and the other normal points.
    begin_stage(ws, "linkage")
    link_groups(ws, &normal, sets, &edges)

    # Step 7: noise joins its nearest normal point, before any other merge.
    begin_stage(ws, "noise")
    attach_noise(ws, fit)

    linkage = Linkage(
        sample=&fit.points,
        points=&normal,
        edges=edges,
        first=n_layer_edges,
        min_fraction=fit.options.min_cluster_fraction,
        nearest=NULL,
        fringe=NULL,
    )
    if fit.options.n_clusters == 0:
        linkage.fringe = find_fringes(ws, fit)
        fit.n_clusters = count_by_gaps(ws, &linkage)
    order_merges(ws, &linkage)
    if failed(ws):
        return
    append_normal_merges(fit, &normal, &edges)


cdef inline uint8_t* split_off_noise(Workspace* ws, Fit* fit, Ranking* curve) noexcept nogil:
    """Flag the noise, shorten the curve to the normal points, and return their flags."""
    cdef Py_ssize_t place, i
    is_normal = alloc_flags(ws, fit.points.count)
    fit.noise = alloc_flags(ws, fit.points.count)
    if failed(ws):
        return NULL
    curve[0] = ranking_of(curve.order, find_knee(curve) + 1, curve.value, curve.weight)
    for place in range(curve.count):
        is_normal[curve.order[place]] = True
    for i in range(fit.points.count):
        fit.noise[i] = not is_normal[i]
    return is_normal


cdef inline void set_reach(
    Workspace* ws, Fit* fit, const Ranking* normal_curve, const double* nearest
) noexcept nogil:
    """Set every point's reach, so that a new row is noise if it is lonelier than any normal point.

    `nearest` holds the length from each point to its nearest neighbour.
    """
    cdef double longest = 0
    cdef double reach
    cdef Py_ssize_t place, i
    fit.reach = alloc_doubles(ws, fit.points.count)
    if failed(ws):
        return
    if fit.points.count > 1:  # A lone point has no neighbour.
        for place in range(normal_curve.count):
            longest = max(longest, nearest[normal_curve.order[place]])
    reach = span_of(&fit.points.space, longest)
    for i in range(fit.points.count):
        fit.reach[i] = reach


cdef inline void cluster_layer(
    Workspace* ws, const Fit* fit, const Points* normal, double low, double high,
    int32_t* sets, Edges* edges,
) noexcept nogil:
    """Run gamma auto-clustering on the normal points with potentials in [low, high].

    Each that is not a centre is joined to its parent in the layer, both in `sets` and by an edge.
    Those number the points as `normal` does.
    """
    cdef Points layer
    cdef Py_ssize_t i
    cdef int32_t child, parent
    if low == high:  # Both are infinite, and the layer is empty.
        return
    mark = mark_scratch(ws)
    in_layer = alloc_flags(ws, normal.count)
    if failed(ws):
        return
    for i in range(normal.count):
        in_layer[i] = low <= fit.potential[normal.origin[i]] <= high
    make_subset(ws, &layer, normal, in_layer)
    potential = alloc_doubles(ws, normal.count)
    if failed(ws):
        return
    for i in range(layer.count):
        potential[i] = fit.potential[normal.origin[layer.origin[i]]]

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


cdef inline void attach_noise(Workspace* ws, Fit* fit) noexcept nogil:
    """Add a merge from each noise point to its nearest normal point, shortest first."""
    cdef Py_ssize_t count = fit.points.count
    cdef Py_ssize_t n_noise = 0
    cdef Py_ssize_t i
    cdef int32_t point
    tag = alloc_indices(ws, count)
    noise_points = alloc_indices(ws, count)
    found = alloc_indices(ws, count)
    key = alloc_doubles(ws, count)
    if failed(ws):
        return
    for i in range(count):
        tag[i] = fit.noise[i]  # So only the normal points have a lower tag than noise.
        key[i] = INFINITY
        if fit.noise[i]:
            noise_points[n_noise] = <int32_t>i
            n_noise += 1

    query = nearest_query(&fit.points, LOWER_TAG, tag, key, found)
    query.listed = noise_points
    begin_step(ws, 1)
    find_nearest(ws, &query, n_noise)
    if failed(ws):
        return

    for i in range(n_noise):
        point = noise_points[i]
        add_edge(&fit.merges, point, found[point], length_of(&fit.points.space, key[point]))
    sort_edges(ws, &fit.merges, 0)


cdef inline double* find_fringes(Workspace* ws, const Fit* fit) noexcept nogil:
    """Return the length from each point to the farthest noise that `attach_noise` gave it, or 0."""
    cdef Py_ssize_t i
    fringe = <double*>alloc_zeros(ws, fit.points.count, sizeof(double))
    if failed(ws):
        return NULL
    for i in range(fit.merges.count):  # They come shortest first.
        fringe[fit.merges.items[i].b] = fit.merges.items[i].length
    return fringe


cdef inline void append_normal_merges(
    Fit* fit, const Points* normal, const Edges* edges
) noexcept nogil:
    """Add the edges between normal points to the fit's merges, in the fit's own numbering."""
    cdef Py_ssize_t i
    for i in range(edges.count):
        edge = edges.items[i]
        add_edge(&fit.merges, normal.origin[edge.a], normal.origin[edge.b], edge.length)
