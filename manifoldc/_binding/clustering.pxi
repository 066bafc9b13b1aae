# Fits. Python holds a model as a dict of numbers and bytes, which is cheap to make, and whose
# arrays cannot be changed under the core.


cdef dict finish_fit(Call call, mc_status status):
    """Finish a call, and return the model that it left in its workspace."""
    call.check(status)
    if call.is_large():
        lib.mc_workspace_trim(call.workspace)  # before the copy adds to the peak
    model = copy_model(lib.mc_last_model(call.workspace))
    call.give_back()
    return model


def fit(str method, X, Options options not None, n_threads, listener):
    """Run the clusterer that is called `method`, and return the labels and the model."""
    clusterer = find_clusterer(method)
    rows = view_rows(X, &options.values)
    labels = empty(rows.n, INT32)
    labels_out = <int32_t*>address_of(labels)
    call = start_call(n_threads, listener)
    with nogil:
        status = clusterer(call.workspace, rows.x, rows.n, rows.d, &options.values, labels_out)
    return labels, finish_fit(call, status)


def fit_graph(tuple arrays, Options options not None, n_threads, listener):
    """Run GHCPC on a graph, and return the labels and the model."""
    graph = view_graph(arrays)
    labels = empty(graph.n_nodes, INT32)
    labels_out = <int32_t*>address_of(labels)
    call = start_call(n_threads, listener)
    with nogil:
        status = lib.mc_ghcpc_graph(call.workspace, &graph, &options.values, labels_out)
    return labels, finish_fit(call, status)


def cut(dict model, n_clusters, bint assign_noise):
    cdef size_t count = 0
    if n_clusters != 0 or model["n_clusters"] != 0:
        count = check_count("n_clusters", n_clusters)
    view = view_model(model)
    labels = empty(view.n_rows, INT32)
    labels_out = <int32_t*>address_of(labels)
    call = start_call()
    with nogil:
        status = lib.mc_cut(call.workspace, &view, count, assign_noise, labels_out)
    call.finish(status)
    return labels


def linkage(dict model):
    view = view_model(model)
    matrix = empty((view.n_rows - 1, 4), FLOAT64)
    matrix_out = <double*>address_of(matrix)
    call = start_call()
    with nogil:
        status = lib.mc_linkage(call.workspace, &view, matrix_out)
    call.finish(status)
    return matrix


cdef class Predictor:
    """A search index over a fit's rows. X is None after a fit on distances."""

    cdef mc_predictor* predictor

    def __cinit__(self, dict model, X, size_t n_features, Options options not None, n_threads):
        view = view_model(model)
        cdef const void* x = NULL
        if X is not None:
            x = view_rows(X, &options.values).x
        call = start_call(n_threads)
        with nogil:
            status = lib.mc_predictor_new(
                call.workspace, &view, x, n_features, &options.values, &self.predictor
            )
        call.finish(status)

    def __dealloc__(self):
        lib.mc_predictor_free(self.predictor)

    def predict(self, X, n_threads, listener):
        layout = default_options()
        rows = view_rows(X, &layout)
        labels = empty(rows.n, INT32)
        labels_out = <int32_t*>address_of(labels)
        call = start_call(n_threads, listener)
        with nogil:
            status = lib.mc_predict_strided(
                call.workspace, self.predictor, rows.x, rows.n, rows.d, &layout, labels_out
            )
        call.finish(status)
        return labels

    def predict_graph(self, tuple arrays, n_threads, listener):
        graph = view_graph(arrays)
        labels = empty(graph.n_nodes, INT32)
        labels_out = <int32_t*>address_of(labels)
        call = start_call(n_threads, listener)
        with nogil:
            status = lib.mc_predict_graph(call.workspace, self.predictor, &graph, labels_out)
        call.finish(status)
        return labels
