# Neighbours and shortest paths.

from libc.stdint cimport int32_t

from manifoldc.core.calls.call cimport (
    begin_call, check_required, end_call, read_neighbor_lists, read_rows,
)
from manifoldc.core.graph.geodesics cimport (
    geodesic_distances, geodesic_neighbors, row_neighbors, shortest_paths,
)
from manifoldc.core.header cimport mc_graph, mc_options, mc_paths, mc_status, mc_workspace
from manifoldc.core.runtime.checks cimport check_pointer
from manifoldc.core.runtime.workspace cimport failed


cdef public mc_status mc_neighbors(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* neighbors, double* distances,
) noexcept nogil:
    ws = begin_call(workspace)
    data = read_rows(ws, x, n, d, options)
    lists = read_neighbor_lists(ws, &data, neighbors, distances)
    if failed(ws) or n == 0:
        return end_call(ws)
    row_neighbors(ws, &data, &lists)
    return end_call(ws)


cdef public mc_status mc_geodesic_neighbors(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int32_t* neighbors, double* distances,
) noexcept nogil:
    ws = begin_call(workspace)
    data = read_rows(ws, x, n, d, options)
    lists = read_neighbor_lists(ws, &data, neighbors, distances)
    if failed(ws) or n == 0:
        return end_call(ws)
    geodesic_neighbors(ws, &data, &lists)
    return end_call(ws)


cdef public mc_status mc_shortest_paths(
    mc_workspace* workspace, const mc_graph* graph, int directed, const mc_paths* paths
) noexcept nogil:
    ws = begin_call(workspace)
    check_pointer(ws, "graph", graph)
    check_pointer(ws, "paths", paths)
    if failed(ws) or graph.n_nodes == 0:
        return end_call(ws)
    shortest_paths(ws, graph, directed, paths)
    return end_call(ws)


cdef public mc_status mc_geodesic_distances(
    mc_workspace* workspace, const double* x, size_t n, size_t d, const mc_options* options,
    int connect, const mc_paths* paths,
) noexcept nogil:
    ws = begin_call(workspace)
    data = read_rows(ws, x, n, d, options)
    check_required(ws, "paths", paths, n)
    if failed(ws) or n == 0:
        return end_call(ws)
    geodesic_distances(ws, &data, connect, paths)
    return end_call(ws)
