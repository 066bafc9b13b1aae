# The steps of NPE and GNPE that come before and after the eigenproblem, which Python solves.

from libc.stdint cimport int32_t

from manifoldc.core.calls.call cimport begin_call, end_call, read_neighbor_lists, read_rows
from manifoldc.core.embedding.projection cimport project
from manifoldc.core.embedding.reconstruction cimport reconstruct
from manifoldc.core.header cimport mc_options, mc_status, mc_workspace
from manifoldc.core.runtime.checks cimport check_pointer, check_size
from manifoldc.core.runtime.workspace cimport failed


cdef public mc_status mc_reconstruction_weights(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    const int32_t* neighbors, const double* distances, double* weights, double* residuals,
) noexcept nogil:
    ws = begin_call(workspace)
    data = read_rows(ws, x, n, d, options)
    # The casts are safe, because `reconstruct` only reads the lists.
    lists = read_neighbor_lists(ws, &data, <int32_t*>neighbors, <double*>distances)
    if failed(ws) or n == 0:
        return end_call(ws)
    reconstruct(ws, &data, &lists, weights, residuals)
    return end_call(ws)


cdef public mc_status mc_project_strided(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    const double* mean, const double* components, size_t n_components, double* embedding,
) noexcept nogil:
    ws = begin_call(workspace)
    data = read_rows(ws, x, n, d, options)
    if failed(ws) or n == 0:
        return end_call(ws)
    check_size(ws, "components", n_components, d)
    check_size(ws, "the embedding", n, n_components)
    check_pointer(ws, "mean", mean)
    check_pointer(ws, "components", components)
    check_pointer(ws, "embedding", embedding)
    if failed(ws):
        return end_call(ws)
    project(ws, &data, mean, components, n_components, embedding)
    return end_call(ws)


cdef public mc_status mc_project(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const double* mean,
    const double* components, size_t n_components, double* embedding,
) noexcept nogil:
    return mc_project_strided(workspace, x, n, d, NULL, mean, components, n_components, embedding)
