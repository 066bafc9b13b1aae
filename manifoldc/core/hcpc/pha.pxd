# cython: cdivision=True, cpow=True, infer_types=True
"""PHA and CSPV: the edge-weighted tree, less its longest edges."""

from libc.math cimport sqrt

from manifoldc.core.graph.edges cimport Edges, add_edge, alloc_edges, sort_edges
from manifoldc.core.model.fit cimport Fit, compute_potential, compute_tree
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport length_exponent, power_of_two, times_power


cdef inline Py_ssize_t count_at_largest_ratio(const Edges* merges) noexcept nogil:
    """Cut where one of the √n longest edges most exceeds the next."""
    cdef Py_ssize_t n_clusters = 1
    cdef double largest = 1
    longest = merges.items + merges.count
    for cut in range(1, min(<Py_ssize_t>sqrt(merges.count + 1) + 1, merges.count)):
        ratio = longest[-cut].length / longest[-cut - 1].length
        if ratio > largest:
            n_clusters, largest = cut + 1, ratio
    return n_clusters


cdef inline void pha(Workspace* ws, Fit* fit) noexcept nogil:
    compute_potential(ws, fit, NULL)
    curve = compute_tree(ws, fit)
    fit.merges = alloc_edges(ws, fit.points.count)
    if failed(ws):
        return
    for place in range(1, fit.points.count):
        point = curve.order[place]
        add_edge(&fit.merges, point, fit.tree.parent[point], fit.tree.rho[point])
    sort_edges(ws, &fit.merges, 0)
    fit.n_clusters = count_at_largest_ratio(&fit.merges)


cdef inline void cspv(Workspace* ws, Fit* fit) noexcept nogil:
    pha(ws, fit)
    if fit.options.bandwidth >= 0:
        bandwidth = times_power(fit.options.bandwidth, power_of_two(length_exponent(&fit.points.space)))
        fit.n_clusters = 1
        for i in range(fit.merges.count):
            fit.n_clusters += fit.merges.items[i].length > bandwidth
