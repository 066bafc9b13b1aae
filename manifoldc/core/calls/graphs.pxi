# Neighbours and shortest paths.

from libc.stdint cimport int32_t, int64_t

from manifoldc.core.calls.call cimport (
    begin_call, check_required, end_call, read_neighbor_lists, read_rows,
)
from manifoldc.core.calls.options cimport read_accuracy, read_options
from manifoldc.core.graph.geodesics cimport (
    geodesic_distances, geodesic_distances_in_graph, shortest_paths,
)
from manifoldc.core.graph.neighborhoods cimport (
    list_nearest_by_path, list_nearest_rows, list_neighbors, neighbor_graph,
)
from manifoldc.core.header cimport (
    MC_TOO_FEW_POINTS, mc_graph, mc_options, mc_paths, mc_status, mc_workspace,
)
from manifoldc.core.runtime.checks cimport check_pointer
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.entrance cimport RowInput
from manifoldc.core.space.metric cimport ALWAYS_EXACT


cdef inline RowInput read_graph_rows(
    Workspace* ws, const void* x, size_t n, size_t d, const mc_options* options
) noexcept nogil:
    data = read_rows(ws, x, n, d, options)
    data.accuracy = read_accuracy(&data.options, ALWAYS_EXACT)
    data.may_borrow = True
    return data


cdef inline void check_neighbor_count(Workspace* ws, const RowInput* data) noexcept nogil:
    if 0 < data.n <= <Py_ssize_t>data.options.n_neighbors:
        fail(
            ws, MC_TOO_FEW_POINTS,
            "n_neighbors is %.0f, but X has only %.0f sample(s), and a row is not its own "
            "neighbour",
            data.options.n_neighbors, data.n,
        )


cdef public mc_status mc_neighbors(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    int32_t* neighbors, double* distances,
) noexcept nogil:
    ws = begin_call(workspace)
    data = read_graph_rows(ws, x, n, d, options)
    check_neighbor_count(ws, &data)
    lists = read_neighbor_lists(ws, &data, neighbors, distances)
    if failed(ws) or n == 0:
        return end_call(ws)
    list_neighbors(ws, list_nearest_rows, &data, &lists)
    return end_call(ws)


cdef public mc_status mc_geodesic_neighbors(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    int32_t* neighbors, double* distances,
) noexcept nogil:
    ws = begin_call(workspace)
    data = read_graph_rows(ws, x, n, d, options)
    check_neighbor_count(ws, &data)
    lists = read_neighbor_lists(ws, &data, neighbors, distances)
    if failed(ws) or n == 0:
        return end_call(ws)
    list_neighbors(ws, list_nearest_by_path, &data, &lists)
    return end_call(ws)


cdef public mc_status mc_neighbor_graph(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    int64_t* offsets, int32_t* targets, double* lengths,
) noexcept nogil:
    ws = begin_call(workspace)
    data = read_graph_rows(ws, x, n, d, options)
    check_neighbor_count(ws, &data)
    check_required(ws, "offsets", offsets, n)
    check_required(ws, "targets", targets, n)
    check_required(ws, "lengths", lengths, n)
    lists = read_neighbor_lists(ws, &data, targets, lengths)
    if failed(ws) or n == 0:
        return end_call(ws)
    neighbor_graph(ws, &data, offsets, &lists)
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
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    int connect, const mc_paths* paths,
) noexcept nogil:
    ws = begin_call(workspace)
    data = read_graph_rows(ws, x, n, d, options)
    check_required(ws, "paths", paths, n)
    if failed(ws) or n == 0:
        return end_call(ws)
    geodesic_distances(ws, &data, connect, paths)
    return end_call(ws)


cdef public mc_status mc_geodesic_distances_graph(
    mc_workspace* workspace, const mc_graph* graph, const mc_options* options, int connect,
    const mc_paths* paths,
) noexcept nogil:
    ws = begin_call(workspace)
    settings = read_options(ws, options)
    check_pointer(ws, "graph", graph)
    check_pointer(ws, "paths", paths)
    if failed(ws) or graph.n_nodes == 0:
        return end_call(ws)
    geodesic_distances_in_graph(ws, graph, &settings, connect, paths)
    return end_call(ws)
