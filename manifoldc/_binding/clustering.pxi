# Fits. Python holds a model as a dict of numbers and bytes, which is cheap and cannot change.

ctypedef mc_status (*Clusterer)(
    mc_workspace*, const double*, size_t, size_t, const mc_options*, int32_t*
) noexcept nogil


cdef Clusterer clusterer(str method) except NULL:
    if method == "ghcpc":
        return lib.mc_ghcpc
    if method == "hcpc":
        return lib.mc_hcpc
    if method == "pha":
        return lib.mc_pha
    if method == "cspv":
        return lib.mc_cspv
    if method == "gamma_clusters":
        return lib.mc_gamma_clusters
    if method == "minimum_linkage":
        return lib.mc_minimum_linkage
    raise ValueError(f"no method is called {method!r}")


cdef copy_of(const void* array, size_t size):
    return PyBytes_FromStringAndSize(<const char*>array, size) if array != NULL else None


cdef dict copy_model(const mc_model* model):
    n = model.n_rows
    return {
        "n_rows": n,
        "n_points": model.n_points,
        "n_clusters": model.n_clusters,
        "n_unsorted": model.n_unsorted,
        "delta": model.delta,
        "labels": copy_of(model.labels, 4 * n),
        "centers": copy_of(model.centers, 4 * model.n_clusters),
        "potential": copy_of(model.potential, 8 * n),
        "parent": copy_of(model.parent, 4 * n),
        "rho": copy_of(model.rho, 8 * n),
        "noise": copy_of(model.noise, n),
        "outlier_score": copy_of(model.outlier_score, 8 * n),
        "reach": copy_of(model.reach, 8 * n),
        "weights": copy_of(model.weights, 8 * n),
        "rank": copy_of(model.rank, 4 * n),
        "merges": copy_of(model.merges, 8 * (n - 1)),
        "heights": copy_of(model.heights, 8 * (n - 1)),
    }


cdef mc_model view_model(dict model) except *:
    """Point at the parts of a model that cutting and predicting read."""
    return mc_model(
        n_rows=model["n_rows"], n_points=model["n_points"], n_clusters=model["n_clusters"],
        n_unsorted=model["n_unsorted"], delta=0,
        labels=<int32_t*>data(model["labels"]), centers=NULL, potential=NULL, parent=NULL, rho=NULL,
        noise=<uint8_t*>data(model["noise"]), outlier_score=NULL,
        reach=<double*>data(model["reach"]), weights=<double*>data(model["weights"]),
        rank=<int32_t*>data(model["rank"]), merges=<int32_t*>data(model["merges"]),
        heights=<double*>data(model["heights"]),
    )


cdef dict finish_fit(Call call, mc_status status):
    call.check(status)
    if lib.mc_workspace_bytes(call.workspace) > LARGEST_KEPT_BYTES:
        lib.mc_workspace_trim(call.workspace)  # before the copy adds to the peak
    model = copy_model(lib.mc_last_model(call.workspace))
    call.end()
    return model


def fit(str method, X, dict given, box, weights, progress):
    """Return the labels and the model."""
    cdef size_t n, d
    n, d = X.shape
    run, options, labels = clusterer(method), read_options(given, box, weights), empty(n, INT32)
    x, out = <double*>data(X), <int32_t*>data(labels)
    call = begin(given.get("n_threads"), progress)
    with nogil:
        status = run(call.workspace, x, n, d, &options, out)
    return labels, finish_fit(call, status)


def fit_graph(tuple arrays, dict given, weights, progress):
    graph, options = view_graph(arrays), read_options(given, None, weights)
    labels = empty(graph.n_nodes, INT32)
    out = <int32_t*>data(labels)
    call = begin(given.get("n_threads"), progress)
    with nogil:
        status = lib.mc_ghcpc_graph(call.workspace, &graph, &options, out)
    return labels, finish_fit(call, status)


def cut(dict model, n_clusters, bint assign_noise):
    cdef size_t count = check_count("n_clusters", n_clusters)
    view, labels = view_model(model), empty(model["n_rows"], INT32)
    out = <int32_t*>data(labels)
    call = begin(None, None)
    with nogil:
        status = lib.mc_cut(call.workspace, &view, count, assign_noise, out)
    call.finish(status)
    return labels


def linkage(dict model):
    view, matrix = view_model(model), empty((model["n_rows"] - 1, 4))
    out = <double*>data(matrix)
    call = begin(None, None)
    with nogil:
        status = lib.mc_linkage(call.workspace, &view, out)
    call.finish(status)
    return matrix


cdef class Predictor:
    cdef mc_predictor* predictor

    def __cinit__(self, dict model, X, size_t d, dict given, box, n_threads):
        view, options, x = view_model(model), read_options(given, box), <double*>data(X)
        call = begin(n_threads, None)
        with nogil:
            status = lib.mc_predictor_new(call.workspace, &view, x, d, &options, &self.predictor)
        call.finish(status)

    def __dealloc__(self):
        lib.mc_predictor_free(self.predictor)

    def predict(self, X, n_threads, progress):
        cdef size_t n, d
        n, d = X.shape
        labels = empty(n, INT32)
        x, out = <double*>data(X), <int32_t*>data(labels)
        call = begin(n_threads, progress)
        with nogil:
            status = lib.mc_predict(call.workspace, self.predictor, x, n, d, out)
        call.finish(status)
        return labels

    def nearest(self, X, n_threads):
        """Return the nearest fitted rows, and the distances to them."""
        cdef size_t n, d
        n, d = X.shape
        rows, distances = empty(n, INT32), empty(n)
        x, out, lengths = <double*>data(X), <int32_t*>data(rows), <double*>data(distances)
        call = begin(n_threads, None)
        with nogil:
            status = lib.mc_nearest(call.workspace, self.predictor, x, n, d, out, lengths)
        call.finish(status)
        return rows, distances
