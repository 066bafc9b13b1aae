# The stages that are not clusterings.

from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.calls.fitting cimport edge_weighted_tree, potential_matrix, row_potentials
from manifoldc.core.calls.frame cimport begin_on_rows, end, has
from manifoldc.core.hcpc.given_curve cimport knee_noise, layers
from manifoldc.core.header cimport mc_options, mc_status, mc_workspace
from manifoldc.core.runtime.checks cimport check_size
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.entrance cimport RowInput


cdef public mc_status mc_potential(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    double* potential,
) noexcept nogil:
    cdef RowInput data
    if begin_on_rows(workspace, &data, x, n, d, options, potential):
        row_potentials(<Workspace*>workspace, &data, potential)
    return end(workspace)


cdef public mc_status mc_potential_matrix(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    double* matrix,
) noexcept nogil:
    cdef RowInput data
    if begin_on_rows(workspace, &data, x, n, d, options, matrix):
        check_size(<Workspace*>workspace, "the potential matrix", n, n)
        potential_matrix(<Workspace*>workspace, &data, matrix)
    return end(workspace)


cdef public mc_status mc_edge_weighted_tree(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* parent, double* rho,
) noexcept nogil:
    cdef RowInput data
    if begin_on_rows(workspace, &data, x, n, d, options, parent) and has(workspace, "rho", rho):
        edge_weighted_tree(<Workspace*>workspace, &data, parent, rho)
    return end(workspace)


cdef public mc_status mc_knee_noise(
    mc_workspace* workspace, const double* potential, size_t n, const mc_options* options,
    uint8_t* noise,
) noexcept nogil:
    cdef RowInput data
    if begin_on_rows(workspace, &data, potential, n, 1, options, noise):
        knee_noise(<Workspace*>workspace, potential, n, &data.options, noise)
    return end(workspace)


cdef public mc_status mc_layers(
    mc_workspace* workspace, const double* potential, size_t n, const mc_options* options,
    uint8_t* low, uint8_t* high,
) noexcept nogil:
    cdef RowInput data
    if begin_on_rows(workspace, &data, potential, n, 1, options, low):
        if has(workspace, "high", high):
            layers(<Workspace*>workspace, potential, n, &data.options, low, high)
    return end(workspace)
