# cython: cdivision=True, cpow=True, infer_types=True
"""Two of HCPC's stages as clustering methods of their own."""

from libc.stdint cimport int32_t

from manifoldc.core.graph.boruvka cimport link_groups
from manifoldc.core.graph.edges cimport add_edge, alloc_edges, sort_edges
from manifoldc.core.hcpc.gamma cimport find_gamma
from manifoldc.core.hcpc.gaps cimport new_linkage
from manifoldc.core.hcpc.linkage cimport order_merges
from manifoldc.core.header cimport MC_TOO_FEW_POINTS
from manifoldc.core.model.fit cimport Fit, adopt_or_compute_potential, compute_tree
from manifoldc.core.runtime.checks cimport check_indices
from manifoldc.core.runtime.memory cimport alloc_indices
from manifoldc.core.runtime.progress cimport begin_stage, begin_step
from manifoldc.core.runtime.sets cimport new_disjoint_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.neighbors cimport find_nearest_distances


cdef inline void gamma_clusters(Workspace* ws, Fit* fit) noexcept nogil:
    """Merge each point with its parent, least gamma first, so that the centres merge last."""
    cdef Py_ssize_t place
    cdef int32_t point
    adopt_or_compute_potential(ws, fit)
    curve = compute_tree(ws, fit)
    gamma = find_gamma(ws, fit.points.count, fit.potential, &fit.tree)
    fit.merges = alloc_edges(ws, fit.points.count)
    if failed(ws):
        return
    fit.height_exponent = 0  # The heights are gammas, which have no unit.
    fit.n_clusters = 1  # The root, at place 0, is always a centre.
    for place in range(1, fit.points.count):
        point = curve.order[place]
        add_edge(&fit.merges, point, fit.tree.parent[point], gamma.value[point])
        if gamma.value[point] > gamma.threshold:
            fit.n_clusters += 1
    sort_edges(ws, &fit.merges, 0)


cdef inline void join_given_groups(Workspace* ws, Fit* fit, int32_t* sets) noexcept nogil:
    """Join the points of each of the caller's groups, in `sets` and by merges of length 0."""
    cdef Py_ssize_t i
    cdef int32_t row, group, point
    rows = &fit.rows
    groups = fit.options.groups
    last_point = alloc_indices(ws, rows.count)  # seen in each group, or -1
    check_indices(ws, "groups", groups, rows.count, 0, rows.count)
    if failed(ws):
        return
    for i in range(rows.count):
        last_point[i] = -1
    for i in range(rows.n_weighted):
        row = rows.order[i]
        group = groups[row]
        point = rows.point[row]
        if last_point[group] >= 0 and unite(sets, point, last_point[group]):
            add_edge(&fit.merges, point, last_point[group], 0)
        last_point[group] = point


cdef inline void minimum_linkage(Workspace* ws, Fit* fit) noexcept nogil:
    """Merge the caller's groups, or else single points, by the shortest edges between them."""
    cdef Py_ssize_t n_given_merges, n_groups
    points = &fit.points
    begin_stage(ws, "linkage")
    sets = new_disjoint_sets(ws, points.count)
    fit.merges = alloc_edges(ws, points.count)
    if fit.options.groups != NULL:
        join_given_groups(ws, fit, sets)
    if failed(ws):
        return

    n_given_merges = fit.merges.count
    n_groups = points.count - n_given_merges
    if fit.options.n_clusters > <size_t>n_groups:
        fail(
            ws, MC_TOO_FEW_POINTS, "n_clusters is %.0f, but there are only %.0f distinct groups",
            fit.options.n_clusters, n_groups,
        )
        return
    link_groups(ws, points, sets, &fit.merges)
    linkage = new_linkage(points, points, &fit.merges, fit.options.min_cluster_fraction)
    linkage.first = n_given_merges
    if fit.options.n_clusters == 0 and n_given_merges > 0:
        begin_step(ws, 0)
        linkage.nearest = find_nearest_distances(ws, points)
    fit.n_clusters = order_merges(ws, &linkage, fit.options.n_clusters == 0)
