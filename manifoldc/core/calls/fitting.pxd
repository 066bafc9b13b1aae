# cython: cdivision=True, cpow=True, infer_types=True
"""Whole calls on a matrix of rows: through the entrance, a method or a stage, and out again."""

from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.ghcpc.method cimport ghcpc
from manifoldc.core.graph.sparse_input cimport enter_graph
from manifoldc.core.header cimport MC_BAD_OPTION, mc_graph, mc_options
from manifoldc.core.model.fit cimport (
    Fit, Method, adopt_or_compute_potential, compute_potential, compute_tree,
)
from manifoldc.core.model.hierarchy cimport check_count
from manifoldc.core.model.keep cimport keep_model
from manifoldc.core.model.row_results cimport no_results, spread_to_rows
from manifoldc.core.potential.sums cimport choose_delta, fill_potential_matrix
from manifoldc.core.runtime.parallel cimport start_threads
from manifoldc.core.runtime.progress cimport begin_stage
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.entrance cimport RowInput, enter_rows
from manifoldc.core.space.metric cimport length_exponent


cdef inline bint open_fit(Workspace* ws, Fit* fit, const RowInput* data) noexcept nogil:
    memset(fit, 0, sizeof(Fit))
    fit.options = &data.options
    begin_stage(ws, "points")
    start_threads(ws, data.n * (200.0 + 50 * data.d))
    enter_rows(ws, &fit.points, &fit.rows, data)
    fit.height_exponent = -length_exponent(&fit.points.space)
    return not failed(ws)


cdef inline void finish_fit(Workspace* ws, Method method, Fit* fit, int32_t* labels) noexcept nogil:
    if not failed(ws):
        check_count(ws, fit.options.n_clusters, fit.points.count)
    if not failed(ws):
        method(ws, fit)
    begin_stage(ws, "labels")
    if not failed(ws):
        keep_model(ws, fit, labels)


cdef inline void cluster(
    Workspace* ws, Method method, const RowInput* data, int32_t* labels
) noexcept nogil:
    cdef Fit fit
    open_fit(ws, &fit, data)
    finish_fit(ws, method, &fit, labels)


cdef inline void cluster_graph(
    Workspace* ws, const mc_graph* graph, const mc_options* options, int32_t* labels
) noexcept nogil:
    cdef Fit fit
    memset(&fit, 0, sizeof(Fit))
    fit.options = options
    begin_stage(ws, "points")
    fit.sparse = enter_graph(ws, &fit.points, &fit.rows, graph, options.weights)
    start_threads(ws, 100.0 * graph.n_nodes)
    finish_fit(ws, ghcpc, &fit, labels)


cdef inline void row_potentials(Workspace* ws, const RowInput* data, double* out) noexcept nogil:
    cdef Fit fit
    results = no_results(&fit)
    results.potential = out
    if open_fit(ws, &fit, data):
        compute_potential(ws, &fit, NULL)
        spread_to_rows(ws, &results)


cdef inline void potential_matrix(Workspace* ws, const RowInput* data, double* out) noexcept nogil:
    cdef Fit fit
    if data.options.weights != NULL:
        fail(ws, MC_BAD_OPTION, "the potential matrix takes no sample_weight", 0, 0)
    if open_fit(ws, &fit, data):
        begin_stage(ws, "potential")
        start_threads(ws, 2.0 * data.n * data.n)
        delta = choose_delta(ws, &fit.points, fit.options, NULL)
        fill_potential_matrix(ws, &fit.points, &fit.rows, delta, out)


cdef inline void edge_weighted_tree(
    Workspace* ws, const RowInput* data, int32_t* parent, double* rho
) noexcept nogil:
    cdef Fit fit
    results = no_results(&fit)
    results.parent, results.rho = parent, rho
    if open_fit(ws, &fit, data):
        adopt_or_compute_potential(ws, &fit)
        compute_tree(ws, &fit)
        spread_to_rows(ws, &results)
