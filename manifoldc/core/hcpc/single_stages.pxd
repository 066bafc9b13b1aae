# cython: cdivision=True, cpow=True, infer_types=True
"""Two of HCPC's stages as clustering methods of their own."""

from manifoldc.core.graph.boruvka cimport link_groups
from manifoldc.core.graph.edges cimport add_edge, alloc_edges, sort_edges
from manifoldc.core.hcpc.gamma cimport find_gamma
from manifoldc.core.hcpc.gaps cimport order_merges
from manifoldc.core.header cimport MC_TOO_FEW_POINTS
from manifoldc.core.model.fit cimport Fit, adopt_or_compute_potential, compute_tree
from manifoldc.core.runtime.checks cimport check_indices
from manifoldc.core.runtime.memory cimport alloc_indices
from manifoldc.core.runtime.progress cimport begin_stage
from manifoldc.core.runtime.sets cimport new_disjoint_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed


cdef inline void gamma_clusters(Workspace* ws, Fit* fit) noexcept nogil:
    adopt_or_compute_potential(ws, fit)
    curve = compute_tree(ws, fit)
    gamma = find_gamma(ws, fit.points.count, fit.potential, &fit.tree)
    fit.merges, fit.n_clusters, fit.height_exponent = alloc_edges(ws, fit.points.count), 1, 0
    for place in range(1, 0 if failed(ws) else fit.points.count):
        point = curve.order[place]
        add_edge(&fit.merges, point, fit.tree.parent[point], gamma.value[point])
        fit.n_clusters += gamma.value[point] > gamma.threshold
    sort_edges(ws, &fit.merges, 0)


cdef inline void minimum_linkage(Workspace* ws, Fit* fit) noexcept nogil:
    points, rows, groups = &fit.points, &fit.rows, fit.options.groups
    begin_stage(ws, "linkage")
    sets, member = new_disjoint_sets(ws, points.count), alloc_indices(ws, rows.count)
    fit.merges = alloc_edges(ws, points.count)
    if groups != NULL:
        check_indices(ws, "groups", groups, rows.count, 0, rows.count)
    if failed(ws):
        return
    for group in range(rows.count):
        member[group] = -1
    for i in range(rows.n_weighted if groups != NULL else 0):
        group, point = groups[rows.order[i]], rows.point[rows.order[i]]
        if member[group] >= 0 and unite(sets, point, member[group]):
            add_edge(&fit.merges, point, member[group], 0)
        member[group] = point
    in_groups = fit.merges.count
    if fit.options.n_clusters > <size_t>(points.count - in_groups):
        fail(ws, MC_TOO_FEW_POINTS, "n_clusters is %.0f, but there are only %.0f distinct groups",
             fit.options.n_clusters, points.count - in_groups)
    link_groups(ws, points, sets, &fit.merges)
    fit.n_clusters = order_merges(
        ws, points, &fit.merges, in_groups, fit.options.min_cluster_fraction
    )
