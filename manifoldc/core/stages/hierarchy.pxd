"""Reading a model's merges: labels for a count of clusters, and SciPy's linkage matrix."""

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t

from manifoldc.core.runtime.checks cimport check_indices, check_pointer, check_size
from manifoldc.core.runtime.sets cimport find, flatten, identity, unite
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.types cimport MC_BAD_VALUE, MC_TOO_FEW_POINTS, mc_model
from manifoldc.core.runtime.workspace cimport Workspace, doubles, fail, failed, indices, take_zeros


cdef inline void check_model(Workspace* ws, const mc_model* model) noexcept nogil:
    """Check a model that a caller hands back, so that no index in it can lead astray."""
    check_size(ws, "the model", model.n_rows, 1)
    if not 0 < model.n_points <= model.n_rows:
        fail(
            ws, MC_BAD_VALUE, "the model has %.0f points in %.0f rows", model.n_points, model.n_rows
        )
    if model.n_unsorted >= model.n_rows:
        fail(ws, MC_BAD_VALUE, "the model has more unsorted merges than merges", 0, 0)
    check_pointer(ws, "the model's order", model.order)
    check_indices(ws, "the model's order", model.order, model.n_rows, 0, model.n_rows)
    if model.n_rows > 1:
        check_pointer(ws, "the model's merges", model.merges)
        check_pointer(ws, "the model's heights", model.heights)
        check_indices(ws, "the model's merges", model.merges, 2 * model.n_rows - 2, 0, model.n_rows)


cdef inline void check_count(Workspace* ws, size_t n_clusters, size_t n_points) noexcept nogil:
    if n_clusters > n_points:
        fail(ws, MC_TOO_FEW_POINTS, "n_clusters is %.0f, but X has only %.0f sample(s) that are "
             "distinct and have weight", n_clusters, n_points)


cdef inline const int32_t* merge_order(Workspace* ws, const mc_model* model) noexcept nogil:
    order = identity(ws, model.n_rows - 1)
    sort_by(ws, order, model.n_unsorted, model.heights)
    return order


cdef inline void cut_hierarchy(
    Workspace* ws, const mc_model* model, Py_ssize_t n_clusters, bint assign_noise, int32_t* labels
) noexcept nogil:
    """Undo the last merges, and number the clusters by falling weight, then by coordinates."""
    cdef Py_ssize_t n = model.n_rows, found = 0
    cdef bint dropped
    sets, cluster_of_set = identity(ws, n), indices(ws, n)
    ranked, label_of = identity(ws, n_clusters), indices(ws, n_clusters)
    # Negated weights of each cluster: of its rows that keep its label, then of its noise.
    size = <double*>take_zeros(ws, 2 * n_clusters, sizeof(double))
    # Only a cut among the unsorted merges needs their order.
    cdef const int32_t* turn = NULL
    if n - n_clusters < <Py_ssize_t>model.n_unsorted:
        turn = merge_order(ws, model)
    noise = model.noise if not assign_noise else NULL
    if failed(ws):
        return
    for done in range(n - n_clusters):
        i = turn[done] if turn != NULL else done
        if not unite(sets, model.merges[2 * i], model.merges[2 * i + 1]):
            fail(ws, MC_BAD_VALUE, "the model's merge %.0f closes a cycle", i, 0)
            return
    flatten(sets, n)
    for row in range(n):
        cluster_of_set[row] = -1
    for i in range(n):
        row = model.order[i]
        if cluster_of_set[sets[row]] < 0:
            cluster_of_set[sets[row]] = <int32_t>found
            found += 1
        at = cluster_of_set[sets[row]] + (n_clusters if noise != NULL and noise[row] else 0)
        size[at] -= model.weights[row] if model.weights != NULL else 1
    if found < n_clusters:
        fail(ws, MC_BAD_VALUE, "the model's order leaves out rows", 0, 0)
    for cluster in range(n_clusters):
        if size[cluster] == 0:  # nothing but noise: it keeps its label, or the count would fall
            size[cluster], size[n_clusters + cluster] = size[n_clusters + cluster], INFINITY
    sort_by(ws, ranked, n_clusters, size)
    for label in range(n_clusters):
        label_of[ranked[label]] = <int32_t>label
    for row in range(0 if failed(ws) else n):
        cluster = cluster_of_set[sets[row]]
        dropped = noise != NULL and noise[row] and size[n_clusters + cluster] < INFINITY
        labels[row] = -1 if dropped else label_of[cluster]


cdef inline void separate_heights(const mc_model* model, double* linkage) noexcept nogil:
    """Make the heights between distinct points rise strictly, so that each count has a cut.

    Earlier merges give way, so that the last ones, which matter most, keep their heights.
    """
    cdef double height = INFINITY
    cdef Py_ssize_t n_merges = model.n_rows - 1, repeats = model.n_rows - model.n_points
    for i in reversed(range(n_merges)):
        linkage[4 * i + 2] = height = min(linkage[4 * i + 2], nextafter(height, 0))
    height = 0
    for i in range(repeats, n_merges):  # those that reached zero
        linkage[4 * i + 2] = height = max(linkage[4 * i + 2], nextafter(height, INFINITY))


cdef inline void fill_linkage(Workspace* ws, const mc_model* model, double* linkage) noexcept nogil:
    cdef Py_ssize_t n = model.n_rows
    sets, name, size = identity(ws, n), identity(ws, n), doubles(ws, n)
    turn = merge_order(ws, model)
    if failed(ws):
        return
    for row in range(n):
        size[row] = 1
    for i in range(n - 1):
        a, b = find(sets, model.merges[2 * turn[i]]), find(sets, model.merges[2 * turn[i] + 1])
        if not unite(sets, a, b):
            fail(ws, MC_BAD_VALUE, "the model's merge %.0f closes a cycle", i, 0)
            return
        linkage[4 * i], linkage[4 * i + 1] = min(name[a], name[b]), max(name[a], name[b])
        linkage[4 * i + 2] = model.heights[turn[i]]
        linkage[4 * i + 3] = size[min(a, b)] = size[a] + size[b]
        name[min(a, b)] = <int32_t>(n + i)
    separate_heights(model, linkage)
