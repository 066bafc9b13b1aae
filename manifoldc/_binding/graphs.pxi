# Neighbours, shortest paths and embeddings.


def neighbors(X, dict given, box, progress, bint geodesic):
    """Return the distances and the indices."""
    cdef size_t n, d
    n, d = X.shape
    options = read_options(given, box)
    distances = new_matrix(n, options.n_neighbors)
    index = new_matrix(n, options.n_neighbors, "int32")
    x, lengths, out = <double*>data(X), <double*>data(distances), <int32_t*>data(index)
    call = begin(given.get("n_threads"), progress)
    with nogil:
        if geodesic:
            status = lib.mc_geodesic_neighbors(call.workspace, x, n, d, &options, out, lengths)
        else:
            status = lib.mc_neighbors(call.workspace, x, n, d, &options, out, lengths)
    call.finish(status)
    return distances, index


cdef object request_paths(mc_paths* paths, size_t n, sources, dict given):
    """Fill `paths`, and return what the caller gets once they are found."""
    kind, predecessors = dtype(given["dtype"]).name, None
    if kind not in ("float32", "float64"):
        raise ValueError(f"dtype must be float32 or float64, not {kind}")
    paths[0] = mc_paths(
        <int32_t*>data(sources), n if sources is None else len(sources), 0, NULL, NULL, NULL
    )
    if given.get("n_nearest") is not None:
        paths.n_nearest = check_count("n_nearest", given["n_nearest"])
    distances = new_matrix(paths.n_sources, n, kind)
    if kind == "float32":
        paths.distances32 = <float*>data(distances)
    else:
        paths.distances = <double*>data(distances)
    if not check_flag("return_predecessors", given["return_predecessors"]):
        return distances
    predecessors = new_matrix(paths.n_sources, n, "int32")
    paths.predecessors = <int32_t*>data(predecessors)
    return distances, predecessors


cdef mc_graph view_graph(tuple arrays) except *:
    offsets, targets, lengths = arrays
    return mc_graph(
        len(offsets) - 1, <int64_t*>data(offsets), <int32_t*>data(targets), <double*>data(lengths)
    )


def shortest_paths(tuple arrays, sources, dict given, progress):
    cdef mc_paths paths
    graph, directed = view_graph(arrays), check_flag("directed", given["directed"])
    result = request_paths(&paths, graph.n_nodes, sources, given)
    call = begin(given["n_threads"], progress)
    with nogil:
        status = lib.mc_shortest_paths(call.workspace, &graph, directed, &paths)
    call.finish(status)
    return result


def geodesic_distances(X, sources, dict given, box, progress):
    cdef mc_paths paths
    cdef size_t n, d
    n, d = X.shape
    options, connect = read_options(given, box), check_flag("connect", given["connect"])
    x, result = <double*>data(X), request_paths(&paths, n, sources, given)
    call = begin(given["n_threads"], progress)
    with nogil:
        status = lib.mc_geodesic_distances(call.workspace, x, n, d, &options, connect, &paths)
    call.finish(status)
    return result


def residuals(X, distances, index, dict given, progress):
    cdef size_t n, d
    n, d = X.shape
    options, result = read_options(given), empty(X.shape)
    x, lengths, near = <double*>data(X), <double*>data(distances), <int32_t*>data(index)
    out = <double*>data(result)
    call = begin(given.get("n_threads"), progress)
    with nogil:
        status = lib.mc_reconstruction_weights(
            call.workspace, x, n, d, &options, near, lengths, NULL, out
        )
    call.finish(status)
    return result


def project(X, mean, components, n_threads, progress):
    cdef size_t n, d, width = len(components)
    n, d = X.shape
    embedding = empty((n, width))
    x, centre, axes = <double*>data(X), <double*>data(mean), <double*>data(components)
    out = <double*>data(embedding)
    call = begin(n_threads, progress)
    with nogil:
        status = lib.mc_project(call.workspace, x, n, d, centre, axes, width, out)
    call.finish(status)
    return embedding
