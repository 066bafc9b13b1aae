# The stages of the methods that give something other than clusters.

from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.calls.call cimport begin_call, check_required, end_call, read_rows
from manifoldc.core.calls.options cimport read_options
from manifoldc.core.hcpc.given_curve cimport knee_noise, layers
from manifoldc.core.header cimport MC_BAD_OPTION, mc_options, mc_status, mc_workspace
from manifoldc.core.model.fit cimport (
    Fit, adopt_or_compute_potential, compute_potential, compute_tree, start_fit,
)
from manifoldc.core.model.row_results cimport (
    PARENT_COLUMN, POTENTIAL_COLUMN, RHO_COLUMN, add_column, new_result_table, spread_to_rows,
)
from manifoldc.core.potential.delta cimport choose_delta
from manifoldc.core.potential.matrix cimport fill_potential_matrix
from manifoldc.core.runtime.checks cimport check_size
from manifoldc.core.runtime.parallel cimport start_threads
from manifoldc.core.runtime.progress cimport begin_stage
from manifoldc.core.runtime.workspace cimport fail, failed

cdef enum:
    # About how long one entry of the potential matrix takes, for `start_threads`.
    MATRIX_ENTRY_NANOSECONDS = 2


cdef public mc_status mc_potential(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    double* potential,
) noexcept nogil:
    cdef Fit fit
    ws = begin_call(workspace)
    data = read_rows(ws, x, n, d, options)
    check_required(ws, "potential", potential, n)
    if failed(ws) or n == 0:
        return end_call(ws)
    start_fit(ws, &fit, &data)
    if failed(ws):
        return end_call(ws)
    compute_potential(ws, &fit, NULL)
    table = new_result_table(&fit)
    add_column(&table, POTENTIAL_COLUMN, fit.potential, potential)
    spread_to_rows(ws, &table)
    return end_call(ws)


cdef public mc_status mc_potential_matrix(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    double* matrix,
) noexcept nogil:
    cdef Fit fit
    cdef double delta
    ws = begin_call(workspace)
    data = read_rows(ws, x, n, d, options)
    check_required(ws, "matrix", matrix, n)
    check_size(ws, "the potential matrix", n, n)
    if failed(ws) or n == 0:
        return end_call(ws)
    if data.options.weights != NULL:
        fail(ws, MC_BAD_OPTION, "the potential matrix takes no sample_weight", 0, 0)
        return end_call(ws)
    start_fit(ws, &fit, &data)
    if failed(ws):
        return end_call(ws)
    begin_stage(ws, "potential")
    start_threads(ws, <double>n * n * <double>MATRIX_ENTRY_NANOSECONDS)
    delta = choose_delta(ws, &fit.points, fit.options, NULL)
    fill_potential_matrix(ws, &fit.points, &fit.rows, delta, matrix)
    return end_call(ws)


cdef public mc_status mc_edge_weighted_tree(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    int32_t* parent, double* rho,
) noexcept nogil:
    cdef Fit fit
    ws = begin_call(workspace)
    data = read_rows(ws, x, n, d, options)
    check_required(ws, "parent", parent, n)
    check_required(ws, "rho", rho, n)
    if failed(ws) or n == 0:
        return end_call(ws)
    start_fit(ws, &fit, &data)
    if failed(ws):
        return end_call(ws)
    adopt_or_compute_potential(ws, &fit)
    compute_tree(ws, &fit)
    table = new_result_table(&fit)
    add_column(&table, PARENT_COLUMN, fit.tree.parent, parent)
    add_column(&table, RHO_COLUMN, fit.tree.rho, rho)
    spread_to_rows(ws, &table)
    return end_call(ws)


cdef public mc_status mc_knee_noise(
    mc_workspace* workspace, const double* potential, size_t n, const mc_options* options,
    uint8_t* noise,
) noexcept nogil:
    ws = begin_call(workspace)
    settings = read_options(ws, options)
    check_size(ws, "potential", n, 1)
    check_required(ws, "potential", potential, n)
    check_required(ws, "noise", noise, n)
    if failed(ws) or n == 0:
        return end_call(ws)
    knee_noise(ws, potential, n, &settings, noise)
    return end_call(ws)


cdef public mc_status mc_layers(
    mc_workspace* workspace, const double* potential, size_t n, const mc_options* options,
    uint8_t* low, uint8_t* high,
) noexcept nogil:
    ws = begin_call(workspace)
    settings = read_options(ws, options)
    check_size(ws, "potential", n, 1)
    check_required(ws, "potential", potential, n)
    check_required(ws, "low", low, n)
    check_required(ws, "high", high, n)
    if failed(ws) or n == 0:
        return end_call(ws)
    layers(ws, potential, n, &settings, low, high)
    return end_call(ws)
