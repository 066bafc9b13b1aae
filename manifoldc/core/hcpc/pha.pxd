# cython: cdivision=True, cpow=True, infer_types=True
"""PHA and CSPV: the edge-weighted tree, less its longest edges."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t

from manifoldc.core.graph.edges cimport Edges, add_edge, alloc_edges, sort_edges
from manifoldc.core.hcpc.counts cimport are_few_piles, count_at_best_cut, median_weight
from manifoldc.core.hcpc.knee cimport flag_up_to_knee
from manifoldc.core.hcpc.linkage cimport is_one_cloud
from manifoldc.core.hcpc.noise cimport attach_noise, find_fringes
from manifoldc.core.hcpc.valleys cimport find_valleys
from manifoldc.core.model.fit cimport Fit, compute_potential, compute_tree
from manifoldc.core.potential.quantiles cimport Ranking
from manifoldc.core.runtime.memory cimport alloc_range
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport length_exponent, power_of_two, times_power
from manifoldc.core.space.points cimport Points, make_subset


cdef inline Py_ssize_t count_at_largest_ratio(const Edges* merges) noexcept nogil:
    """Count the clusters from a cut where one of the sqrt(n) longest edges most exceeds the next.

    The merges come shortest first, and connect n points.
    """
    cdef Py_ssize_t n_points = merges.count + 1
    cdef Py_ssize_t max_dropped = min(<Py_ssize_t>sqrt(n_points), merges.count - 1)
    cdef Py_ssize_t n_clusters = 1
    cdef Py_ssize_t n_dropped, n_kept
    cdef double largest_ratio = 1
    cdef double ratio
    for n_dropped in range(1, max_dropped + 1):
        n_kept = merges.count - n_dropped
        ratio = merges.items[n_kept].length / merges.items[n_kept - 1].length
        if ratio > largest_ratio:
            largest_ratio = ratio
            n_clusters = n_dropped + 1
    return n_clusters


cdef inline bint has_one_dense_part(
    Workspace* ws, const Points* points, const Ranking* curve
) noexcept nogil:
    """Put HCPC's tests to the points up to the knee. They see shapes, and clusters that touch."""
    cdef Points dense
    is_dense = flag_up_to_knee(ws, curve)
    if failed(ws):
        return True
    make_subset(ws, &dense, points, is_dense)
    begin_step(ws, 0)
    attached = attach_noise(ws, points, is_dense)
    fringe = find_fringes(ws, points, &attached)
    return failed(ws) or is_one_cloud(ws, points, &dense, fringe)


cdef inline Py_ssize_t count_by_valleys(
    Workspace* ws, const Points* points, const Ranking* curve, const Edges* merges
) noexcept nogil:
    """Return the automatic count, given the tree's edges from child to parent, shortest first."""
    cdef double usual_weight = median_weight(ws, points)
    cdef Py_ssize_t n_clusters
    if are_few_piles(points, usual_weight):
        return points.count
    is_real = find_valleys(ws, points, merges, usual_weight)
    order = alloc_range(ws, merges.count)
    n_clusters = count_at_best_cut(ws, points, merges, order, is_real, usual_weight)
    if n_clusters == 1 and has_one_dense_part(ws, points, curve):
        return 1
    # The sample is not one cloud, so edges that stand out from the rest need no proof of their own.
    return max(n_clusters, count_at_largest_ratio(merges))


cdef inline Edges list_tree_edges(
    Workspace* ws, const Fit* fit, const Ranking* curve
) noexcept nogil:
    """Return the tree's edges from child to parent, shortest first."""
    cdef Py_ssize_t place
    cdef int32_t point
    edges = alloc_edges(ws, fit.points.count)
    if failed(ws):
        return edges
    for place in range(1, fit.points.count):  # Place 0 is the root, which has no edge.
        point = curve.order[place]
        add_edge(&edges, point, fit.tree.parent[point], fit.tree.rho[point])
    sort_edges(ws, &edges, 0)
    return edges


cdef inline Ranking merge_along_tree(Workspace* ws, Fit* fit) noexcept nogil:
    """Merge along the tree's edges, shortest first, and return the rising potential curve."""
    compute_potential(ws, fit, NULL)
    curve = compute_tree(ws, fit)
    fit.merges = list_tree_edges(ws, fit, &curve)
    return curve


cdef inline void pha(Workspace* ws, Fit* fit) noexcept nogil:
    """Drop the longest edges. With no count given, valleys decide how many."""
    curve = merge_along_tree(ws, fit)
    if not failed(ws) and fit.options.n_clusters == 0:
        fit.n_clusters = count_by_valleys(ws, &fit.points, &curve, &fit.merges)


cdef inline void cspv(Workspace* ws, Fit* fit) noexcept nogil:
    """Drop every edge that is longer than the bandwidth. With none given, cut where PHA would."""
    cdef double bandwidth
    cdef Py_ssize_t i
    if fit.options.bandwidth < 0:
        pha(ws, fit)
        return
    merge_along_tree(ws, fit)
    if failed(ws):
        return
    to_length = power_of_two(length_exponent(&fit.points.space))
    bandwidth = times_power(fit.options.bandwidth, to_length)
    fit.n_clusters = 1
    for i in range(fit.merges.count):
        if fit.merges.items[i].length > bandwidth:
            fit.n_clusters += 1
