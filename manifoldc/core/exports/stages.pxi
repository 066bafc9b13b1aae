# The stages that are not clusterings.

from libc.stdint cimport uint8_t

from manifoldc.core.api.curve cimport knee_noise, layers


cdef public mc_status mc_potential(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    double* potential,
) noexcept nogil:
    cdef Input data
    if begin_on_rows(workspace, &data, x, n, d, options, potential):
        engine(workspace).potential(<Workspace*>workspace, &data, potential)
    return end(workspace)


cdef public mc_status mc_potential_matrix(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    double* matrix,
) noexcept nogil:
    cdef Input data
    if begin_on_rows(workspace, &data, x, n, d, options, matrix):
        check_size(<Workspace*>workspace, "the potential matrix", n, n)
        engine(workspace).potential_matrix(<Workspace*>workspace, &data, matrix)
    return end(workspace)


cdef public mc_status mc_edge_weighted_tree(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* parent, double* rho,
) noexcept nogil:
    cdef Input data
    if begin_on_rows(workspace, &data, x, n, d, options, parent) and has(workspace, "rho", rho):
        engine(workspace).edge_weighted_tree(<Workspace*>workspace, &data, parent, rho)
    return end(workspace)


cdef public mc_status mc_knee_noise(
    mc_workspace* workspace, const double* potential, size_t n, const mc_options* options,
    uint8_t* noise,
) noexcept nogil:
    cdef Input data
    if begin_on_rows(workspace, &data, potential, n, 1, options, noise):
        knee_noise(<Workspace*>workspace, potential, n, &data.options, noise)
    return end(workspace)


cdef public mc_status mc_layers(
    mc_workspace* workspace, const double* potential, size_t n, const mc_options* options,
    uint8_t* low, uint8_t* high,
) noexcept nogil:
    cdef Input data
    if begin_on_rows(workspace, &data, potential, n, 1, options, low):
        if has(workspace, "high", high):
            layers(<Workspace*>workspace, potential, n, &data.options, low, high)
    return end(workspace)
