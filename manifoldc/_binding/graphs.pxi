# Neighbours, shortest paths and embeddings.


def neighbors(X, Options options not None, n_threads, listener, *, bint geodesic):
    """Return the distances to each row's neighbours, and their indices."""
    rows = view_rows(X, &options.values)
    cdef size_t width = options.values.n_neighbors
    if width >= rows.n:  # the core refuses this before it writes, so allocate nothing for it
        width = 0
    distances = new_matrix(rows.n, width, FLOAT64)
    indices = new_matrix(rows.n, width, INT32)
    distances_out = <double*>address_of(distances)
    indices_out = <int32_t*>address_of(indices)
    call = start_call(n_threads, listener)
    with nogil:
        if geodesic:
            status = lib.mc_geodesic_neighbors(
                call.workspace, rows.x, rows.n, rows.d, &options.values, indices_out, distances_out
            )
        else:
            status = lib.mc_neighbors(
                call.workspace, rows.x, rows.n, rows.d, &options.values, indices_out, distances_out
            )
    call.finish(status)
    return distances, indices


def neighbor_graph(X, Options options not None, n_threads, listener):
    """Return the offsets, the targets and the lengths of the neighbour graph."""
    rows = view_rows(X, &options.values)
    cdef size_t width = options.values.n_neighbors
    if width >= rows.n:  # the core refuses this before it writes, so allocate nothing for it
        width = 0
    offsets = empty(rows.n + 1, "int64")
    # Only repeated rows need the second half, and memory that is never written costs nothing.
    targets = new_matrix(rows.n, 2 * width, INT32)
    lengths = new_matrix(rows.n, 2 * width, FLOAT64)
    offsets_out = <int64_t*>address_of(offsets)
    targets_out = <int32_t*>address_of(targets)
    lengths_out = <double*>address_of(lengths)
    call = start_call(n_threads, listener)
    with nogil:
        status = lib.mc_neighbor_graph(
            call.workspace, rows.x, rows.n, rows.d, &options.values, offsets_out, targets_out,
            lengths_out,
        )
    call.finish(status)
    targets.resize(offsets_out[rows.n], refcheck=False)
    lengths.resize(offsets_out[rows.n], refcheck=False)
    return offsets, targets, lengths


cdef class Paths:
    """An mc_paths: which shortest paths to find, and the arrays to put them in."""

    cdef mc_paths request  # starts as all zeros
    cdef object sources
    cdef object distances
    cdef object predecessors

    def __cinit__(self, n_nodes, *, sources, distance_type, return_predecessors, n_nearest=None):
        kind = dtype(distance_type).name
        if kind not in ("float32", "float64"):
            raise ValueError(f"dtype must be float32 or float64, not {kind}")
        read_count("n_nearest", n_nearest, &self.request.n_nearest)
        self.sources = sources
        self.request.sources = <int32_t*>address_of(sources)
        self.request.n_sources = n_nodes if sources is None else len(sources)
        if kind == "float32":
            self.distances = new_matrix(self.request.n_sources, n_nodes, FLOAT32)
            self.request.distances32 = <float*>address_of(self.distances)
        else:
            self.distances = new_matrix(self.request.n_sources, n_nodes, FLOAT64)
            self.request.distances = <double*>address_of(self.distances)
        if check_flag("return_predecessors", return_predecessors):
            self.predecessors = new_matrix(self.request.n_sources, n_nodes, INT32)
            self.request.predecessors = <int32_t*>address_of(self.predecessors)

    cdef result(self):
        """Return the distances, with the predecessors if they were asked for."""
        if self.predecessors is None:
            return self.distances
        return self.distances, self.predecessors


def shortest_paths(tuple arrays, Paths paths not None, n_threads, listener, *, directed):
    cdef bint is_directed = check_flag("directed", directed)
    graph = view_graph(arrays)
    call = start_call(n_threads, listener)
    with nogil:
        status = lib.mc_shortest_paths(call.workspace, &graph, is_directed, &paths.request)
    call.finish(status)
    return paths.result()


def geodesic_distances(
    X, Options options not None, Paths paths not None, n_threads, listener, *, connect
):
    cdef bint connects = check_flag("connect", connect)
    rows = view_rows(X, &options.values)
    call = start_call(n_threads, listener)
    with nogil:
        status = lib.mc_geodesic_distances(
            call.workspace, rows.x, rows.n, rows.d, &options.values, connects, &paths.request
        )
    call.finish(status)
    return paths.result()


def geodesic_distances_graph(
    tuple arrays, Options options not None, Paths paths not None, n_threads, listener, *, connect
):
    cdef bint connects = check_flag("connect", connect)
    graph = view_graph(arrays)
    call = start_call(n_threads, listener)
    with nogil:
        status = lib.mc_geodesic_distances_graph(
            call.workspace, &graph, &options.values, connects, &paths.request
        )
    call.finish(status)
    return paths.result()


def residuals(X, distances, indices, Options options not None, n_threads, listener):
    """Return each row less its reconstruction from the neighbours that `neighbors` found."""
    rows = view_rows(X, &options.values)
    result = empty(X.shape, FLOAT64)
    distances_in = <double*>address_of(distances)
    indices_in = <int32_t*>address_of(indices)
    result_out = <double*>address_of(result)
    call = start_call(n_threads, listener)
    with nogil:
        status = lib.mc_reconstruction_weights(
            call.workspace, rows.x, rows.n, rows.d, &options.values, indices_in, distances_in,
            NULL, result_out,
        )
    call.finish(status)
    return result


def project(X, mean, components, n_threads, listener):
    cdef size_t n_components = len(components)
    layout = default_options()
    rows = view_rows(X, &layout)
    embedding = empty((rows.n, n_components), FLOAT64)
    mean_in = <double*>address_of(mean)
    components_in = <double*>address_of(components)
    embedding_out = <double*>address_of(embedding)
    call = start_call(n_threads, listener)
    with nogil:
        status = lib.mc_project_strided(
            call.workspace, rows.x, rows.n, rows.d, &layout, mean_in, components_in, n_components,
            embedding_out,
        )
    call.finish(status)
    return embedding
