# Neighbours, shortest paths and embeddings.

from libc.stdint cimport int32_t

from manifoldc.core.calls.frame cimport begin, begin_on_rows, end, has
from manifoldc.core.embedding.projection cimport project
from manifoldc.core.embedding.reconstruction cimport reconstruct
from manifoldc.core.graph.geodesics cimport (
    geodesic_distances, geodesic_neighbors, row_neighbors, shortest_paths,
)
from manifoldc.core.header cimport mc_graph, mc_options, mc_paths, mc_status, mc_workspace
from manifoldc.core.runtime.checks cimport check_size
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.entrance cimport RowInput
from manifoldc.core.space.neighbors cimport NeighborLists


cdef inline bint begin_on_neighbors(
    mc_workspace* workspace, RowInput* data, const double* x, size_t n, size_t d,
    const mc_options* options, NeighborLists* lists,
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
    cdef RowInput data
    cdef NeighborLists found = NeighborLists(0, neighbors, distances)
    if begin_on_neighbors(workspace, &data, x, n, d, options, &found):
        row_neighbors(<Workspace*>workspace, &data, &found)
    return end(workspace)


cdef public mc_status mc_geodesic_neighbors(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* neighbors, double* distances,
) noexcept nogil:
    cdef RowInput data
    cdef NeighborLists found = NeighborLists(0, neighbors, distances)
    if begin_on_neighbors(workspace, &data, x, n, d, options, &found):
        geodesic_neighbors(<Workspace*>workspace, &data, &found)
    return end(workspace)


cdef public mc_status mc_shortest_paths(
    mc_workspace* workspace, const mc_graph* graph, int directed, const mc_paths* paths
) noexcept nogil:
    if begin(workspace) and has(workspace, "graph", graph) and has(workspace, "paths", paths):
        if graph.n_nodes > 0:
            shortest_paths(<Workspace*>workspace, graph, directed, paths)
    return end(workspace)


cdef public mc_status mc_geodesic_distances(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int connect, const mc_paths* paths,
) noexcept nogil:
    cdef RowInput data
    if begin_on_rows(workspace, &data, x, n, d, options, paths):
        geodesic_distances(<Workspace*>workspace, &data, connect, paths)
    return end(workspace)


cdef public mc_status mc_reconstruction_weights(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    const int32_t* neighbors, const double* distances, double* weights, double* residuals,
) noexcept nogil:
    cdef RowInput data
    cdef NeighborLists given = NeighborLists(0, <int32_t*>neighbors, <double*>distances)
    if begin_on_neighbors(workspace, &data, x, n, d, options, &given):
        reconstruct(<Workspace*>workspace, &data, &given, weights, residuals)
    return end(workspace)


cdef public mc_status mc_project(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const double* mean,
    const double* components, size_t n_components, double* embedding,
) noexcept nogil:
    cdef RowInput data
    ws = <Workspace*>workspace
    if begin_on_rows(workspace, &data, x, n, d, NULL, embedding):
        check_size(ws, "components", n_components, d)
        check_size(ws, "the embedding", n, n_components)
        if has(workspace, "mean", mean) and has(workspace, "components", components):
            project(ws, &data, mean, components, n_components, embedding)
    return end(workspace)
