# Neighbours, shortest paths and embeddings.

from manifoldc.core.runtime.types cimport mc_paths
from manifoldc.core.space.neighbors cimport Neighbors


cdef bint begin_on_neighbors(
    mc_workspace* workspace, Input* data, const double* x, size_t n, size_t d,
    const mc_options* options, Neighbors* lists,
) noexcept nogil:
    if not begin_on_rows(workspace, data, x, n, d, options, lists.index):
        return False
    lists.k = data.options.n_neighbors
    check_size(<Workspace*>workspace, "the table of neighbours", n, lists.k)
    return has(workspace, "distances", lists.length)


cdef public mc_status mc_neighbors(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* neighbors, double* distances,
) noexcept nogil:
    cdef Input data
    cdef Neighbors found = Neighbors(0, neighbors, distances)
    if begin_on_neighbors(workspace, &data, x, n, d, options, &found):
        engine(workspace).row_neighbors(<Workspace*>workspace, &data, &found)
    return end(workspace)


cdef public mc_status mc_geodesic_neighbors(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* neighbors, double* distances,
) noexcept nogil:
    cdef Input data
    cdef Neighbors found = Neighbors(0, neighbors, distances)
    if begin_on_neighbors(workspace, &data, x, n, d, options, &found):
        engine(workspace).geodesic_neighbors(<Workspace*>workspace, &data, &found)
    return end(workspace)


cdef public mc_status mc_shortest_paths(
    mc_workspace* workspace, const mc_graph* graph, int directed, const mc_paths* paths
) noexcept nogil:
    if begin(workspace) and has(workspace, "graph", graph) and has(workspace, "paths", paths):
        if graph.n_nodes > 0:
            engine(workspace).shortest_paths(<Workspace*>workspace, graph, directed, paths)
    return end(workspace)


cdef public mc_status mc_geodesic_distances(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int connect, const mc_paths* paths,
) noexcept nogil:
    cdef Input data
    if begin_on_rows(workspace, &data, x, n, d, options, paths):
        engine(workspace).geodesic_distances(<Workspace*>workspace, &data, connect, paths)
    return end(workspace)


cdef public mc_status mc_reconstruction_weights(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    const int32_t* neighbors, const double* distances, double* weights, double* residuals,
) noexcept nogil:
    cdef Input data
    cdef Neighbors given = Neighbors(0, <int32_t*>neighbors, <double*>distances)
    if begin_on_neighbors(workspace, &data, x, n, d, options, &given):
        engine(workspace).reconstruct(<Workspace*>workspace, &data, &given, weights, residuals)
    return end(workspace)


cdef public mc_status mc_project(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const double* mean,
    const double* components, size_t n_components, double* embedding,
) noexcept nogil:
    cdef Input data
    ws = <Workspace*>workspace
    if begin_on_rows(workspace, &data, x, n, d, NULL, embedding):
        check_size(ws, "components", n_components, d)
        check_size(ws, "the embedding", n, n_components)
        if has(workspace, "mean", mean) and has(workspace, "components", components):
            engine(workspace).project(ws, &data, mean, components, n_components, embedding)
    return end(workspace)
