# cython: cdivision=True, cpow=True, infer_types=True
"""GHCPC: HCPC's stages along the neighbour graph. docs/ghcpc.md gives the reasons."""

from libc.math cimport ldexp
from libc.stdint cimport int32_t

from manifoldc.core.ghcpc.local_potential cimport (
    Landscape, compute_local_potential, measure_radii, new_landscape,
)
from manifoldc.core.ghcpc.merging cimport Merge, merge_wells
from manifoldc.core.ghcpc.outliers cimport find_outliers
from manifoldc.core.ghcpc.persistence cimport count_clusters, order_by_height
from manifoldc.core.ghcpc.wells cimport Wells, add_bridge, find_wells, link_wells
from manifoldc.core.graph.boruvka cimport link_groups
from manifoldc.core.graph.edges cimport add_edge, alloc_edges
from manifoldc.core.graph.sparse_input cimport link_sparse_groups, sparse_neighbors
from manifoldc.core.model.fit cimport Fit
from manifoldc.core.potential.tree cimport EdgeWeightedTree
from manifoldc.core.runtime.memory cimport alloc_flags, alloc_zeros, mark_scratch, release_scratch
from manifoldc.core.runtime.progress cimport begin_stage, begin_step
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport TOP_EXPONENT, lengths_are_squares, span_of
from manifoldc.core.space.neighbors cimport find_neighbors


cdef inline void ghcpc(Workspace* ws, Fit* fit) noexcept nogil:
    cdef Wells wells
    points, options = &fit.points, fit.options
    fit.potential_exponent, fit.height_exponent = points.space.exponent, 0
    if points.count == 1:
        fit_one_point(ws, fit)
        return

    # Steps 1 and 2: the local potential, and the forest whose trees are wells.
    begin_stage(ws, "neighbors")
    land = find_radii(ws, fit)
    begin_stage(ws, "wells")
    compute_local_potential(ws, &land)
    fit.potential, fit.tree = land.potential, land.tree
    find_wells(ws, &wells, &land)

    # Step 3: links between wells, and bridges where the graph falls apart.
    link_wells(ws, &wells)
    begin_stage(ws, "linkage")
    bridge_parts(ws, fit, &wells)

    # Steps 4 and 5: merge the wells, and choose the count.
    begin_stage(ws, "merging")
    merges = merge_wells(ws, &wells, options.min_cluster_size)
    order = order_by_height(ws, merges, wells.count)
    fit.n_clusters = count_clusters(ws, &wells, merges, order)

    # Step 6: noise. It goes by the automatic count, so that every cut has the same noise.
    clusters = new_disjoint_sets(ws, wells.count)
    for done in range(0 if failed(ws) else wells.count - fit.n_clusters):
        unite(clusters, order[done], merges[order[done]].into)
    outliers = find_outliers(ws, &wells, clusters)
    fit.outlier_score, fit.noise, fit.reach = outliers.score, outliers.noise, outliers.reach
    list_merges(ws, fit, &wells, merges, order)


cdef inline void fit_one_point(Workspace* ws, Fit* fit) noexcept nogil:
    zero = <double*>alloc_zeros(ws, 1, sizeof(double))
    fit.potential = fit.outlier_score = fit.reach = zero
    fit.tree, fit.noise, fit.n_clusters = EdgeWeightedTree(new_disjoint_sets(ws, 1), zero), alloc_flags(ws, 1), 1


cdef inline Landscape find_radii(Workspace* ws, const Fit* fit) noexcept nogil:
    k = min(<Py_ssize_t>fit.options.n_neighbors, fit.points.count - 1)
    begin_step(ws, 1)
    if fit.sparse.graph.n_nodes == 0:
        land = new_landscape(ws, &fit.points, k)
        find_neighbors(ws, &fit.points, k, measure_radii, &land)
    else:
        land = new_landscape(ws, &fit.points, min(k, fit.sparse.usual_degree))
        sparse_neighbors(ws, &fit.sparse, land.k, measure_radii, &land)
    return land


cdef inline void bridge_parts(Workspace* ws, const Fit* fit, Wells* wells) noexcept nogil:
    cdef Py_ssize_t n_parts = wells.count, n = fit.points.count
    since = mark_scratch(ws)
    parts = new_disjoint_sets(ws, wells.count)
    for number in range(0 if failed(ws) else wells.n_links):
        n_parts -= unite(parts, wells.links[number].end[0], wells.links[number].end[1])
    if n_parts > 1:
        sets, bridges = new_disjoint_sets(ws, n), alloc_edges(ws, n_parts)
        for point in range(0 if failed(ws) else n):
            unite(sets, point, wells.root[find_set(parts, wells.land.sites[point].well)])
        if fit.sparse.graph.n_nodes == 0:
            link_groups(ws, &fit.points, sets, &bridges)
        else:
            link_sparse_groups(ws, &fit.sparse, sets, &bridges)
        for i in range(0 if failed(ws) else bridges.count):
            span = span_of(&fit.points.space, bridges.items[i].length)
            add_bridge(wells, bridges.items[i].a, bridges.items[i].b, span)
    release_scratch(ws, since)


cdef inline void list_merges(
    Workspace* ws, Fit* fit, const Wells* wells, const Merge* merges, const int32_t* order
) noexcept nogil:
    """Points join their parents before any well joins another."""
    n, power = fit.points.count, 1 + lengths_are_squares(&fit.points.space)
    per_unit = ldexp(1, -power * TOP_EXPONENT)  # the other heights have no units either
    fit.merges, fit.n_unsorted = alloc_edges(ws, n), n - wells.count
    if failed(ws):
        return
    for point in range(n):
        parent = fit.tree.parent[point]
        add_edge(&fit.merges, point, parent, fit.tree.rho[point] * per_unit)
        fit.merges.count -= parent == point
    for done in range(wells.count - 1):
        merge = &merges[order[done]]
        add_edge(&fit.merges, wells.root[order[done]], wells.root[merge.into], merge.height)
