# cython: cdivision=True, cpow=True, infer_types=True
"""GHCPC: HCPC's stages along the neighbour graph. docs/ghcpc.md gives the reasons."""

from libc.math cimport ldexp
from libc.stdint cimport int32_t

from manifoldc.core.ghcpc.gamma cimport Merge
from manifoldc.core.ghcpc.landscape cimport Landscape, measure_radii, new_landscape
from manifoldc.core.ghcpc.links cimport Links, add_bridge, link_wells
from manifoldc.core.ghcpc.local_potential cimport compute_local_potential
from manifoldc.core.ghcpc.merging cimport merge_wells
from manifoldc.core.ghcpc.outliers cimport find_outliers
from manifoldc.core.ghcpc.persistence cimport count_clusters, order_by_height
from manifoldc.core.ghcpc.wells cimport Wells, find_wells
from manifoldc.core.graph.boruvka cimport link_groups
from manifoldc.core.graph.edges cimport add_edge, alloc_edges
from manifoldc.core.graph.sparse_input cimport link_sparse_groups, sparse_neighbors
from manifoldc.core.model.fit cimport Fit
from manifoldc.core.runtime.memory cimport (
    alloc_flags, alloc_range, alloc_zeros, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.progress cimport begin_stage, begin_step
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport TOP_EXPONENT, lengths_are_squares, span_of
from manifoldc.core.space.neighbors cimport find_neighbors


cdef inline void ghcpc(Workspace* ws, Fit* fit) noexcept nogil:
    cdef Py_ssize_t done
    fit.potential_exponent = fit.points.space.exponent
    fit.height_exponent = 0
    if fit.points.count == 1:
        fit_one_point(ws, fit)
        return

    # Steps 1 and 2: the local potential, and the forest whose trees are wells.
    begin_stage(ws, "neighbors")
    land = find_radii(ws, fit)
    begin_stage(ws, "wells")
    compute_local_potential(ws, &land)
    fit.potential = land.potential
    fit.tree = land.tree
    wells = find_wells(ws, &land)

    # Step 3: links between wells, and bridges where the graph falls apart.
    links = link_wells(ws, &wells)
    begin_stage(ws, "linkage")
    bridge_parts(ws, fit, &wells, &links)

    # Steps 4 and 5: merge the wells, and choose the count.
    begin_stage(ws, "merging")
    merges = merge_wells(ws, &wells, &links, fit.options.min_cluster_size)
    order = order_by_height(ws, merges, wells.count)
    fit.n_clusters = count_clusters(ws, &wells, merges, order)

    # Step 6: noise. It goes by the automatic count, so that every cut has the same noise.
    clusters = new_disjoint_sets(ws, wells.count)
    if failed(ws):
        return
    for done in range(wells.count - fit.n_clusters):
        unite(clusters, order[done], merges[order[done]].into)
    outliers = find_outliers(ws, &wells, clusters)
    fit.outlier_score = outliers.score
    fit.noise = outliers.noise
    fit.reach = outliers.reach
    list_merges(ws, fit, &wells, merges, order)


cdef inline void fit_one_point(Workspace* ws, Fit* fit) noexcept nogil:
    zero = <double*>alloc_zeros(ws, 1, sizeof(double))
    fit.potential = zero
    fit.outlier_score = zero
    fit.reach = zero
    fit.tree.parent = alloc_range(ws, 1)
    fit.tree.rho = zero
    fit.noise = alloc_flags(ws, 1)
    fit.n_clusters = 1


cdef inline Landscape find_radii(Workspace* ws, const Fit* fit) noexcept nogil:
    cdef Py_ssize_t k = min(<Py_ssize_t>fit.options.n_neighbors, fit.points.count - 1)
    begin_step(ws, 1)
    if fit.sparse.graph.n_nodes == 0:
        land = new_landscape(ws, &fit.points, k)
        find_neighbors(ws, &fit.points, k, measure_radii, &land)
    else:
        land = new_landscape(ws, &fit.points, min(k, fit.sparse.usual_degree))
        sparse_neighbors(ws, &fit.sparse, land.k, measure_radii, &land)
    return land


cdef inline void bridge_parts(
    Workspace* ws, const Fit* fit, const Wells* wells, Links* links
) noexcept nogil:
    """Join by minimum linkage the parts of the neighbour graph that no edge joins."""
    cdef Py_ssize_t n_parts = wells.count
    cdef Py_ssize_t i, point
    since = mark_scratch(ws)
    parts = new_disjoint_sets(ws, wells.count)
    if failed(ws):
        return
    for i in range(links.count):
        if unite(parts, links.items[i].end[0], links.items[i].end[1]):
            n_parts -= 1
    if n_parts == 1:
        release_scratch(ws, since)
        return

    sets = new_disjoint_sets(ws, fit.points.count)
    bridges = alloc_edges(ws, n_parts)
    if failed(ws):
        return
    for point in range(fit.points.count):
        unite(sets, point, wells.root[find_set(parts, wells.land.sites[point].well)])
    if fit.sparse.graph.n_nodes == 0:
        link_groups(ws, &fit.points, sets, &bridges)
    else:
        link_sparse_groups(ws, &fit.sparse, sets, &bridges)
    for i in range(bridges.count):
        bridge = bridges.items[i]
        add_bridge(links, wells.land, bridge.a, bridge.b, span_of(&fit.points.space, bridge.length))
    release_scratch(ws, since)


cdef inline void list_merges(
    Workspace* ws, Fit* fit, const Wells* wells, const Merge* merges, const int32_t* order
) noexcept nogil:
    """Points join their parents before any well joins another."""
    cdef Py_ssize_t n = fit.points.count
    cdef Py_ssize_t point, done
    # The heights between wells have no units, so these lengths lose theirs.
    cdef int power = 2 if lengths_are_squares(&fit.points.space) else 1
    cdef double per_unit = ldexp(1, -power * TOP_EXPONENT)
    fit.merges = alloc_edges(ws, n)
    fit.n_unsorted = n - wells.count
    if failed(ws):
        return
    for point in range(n):  # A root's edge is written and taken back, to avoid a branch.
        add_edge(&fit.merges, point, fit.tree.parent[point], fit.tree.rho[point] * per_unit)
        fit.merges.count -= fit.tree.parent[point] == point
    for done in range(wells.count - 1):
        merge = &merges[order[done]]
        add_edge(&fit.merges, wells.root[order[done]], wells.root[merge.into], merge.height)
