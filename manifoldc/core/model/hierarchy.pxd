# cython: cdivision=True, cpow=True, infer_types=True
"""Reading a model's merges: labels for a count of clusters, and SciPy's linkage matrix."""

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.header cimport MC_BAD_VALUE, MC_TOO_FEW_POINTS, mc_model
from manifoldc.core.runtime.checks cimport check_indices, check_pointer, check_size
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_flags, alloc_indices, alloc_zeros
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed


cdef inline void check_model(Workspace* ws, const mc_model* model) noexcept nogil:
    """Check a model that a caller hands back, so that no index in it can lead astray."""
    check_size(ws, "the model", model.n_rows, 1)
    if not 0 < model.n_points <= model.n_rows:
        fail(
            ws, MC_BAD_VALUE, "the model has %.0f points in %.0f rows", model.n_points, model.n_rows
        )
    if model.n_unsorted >= model.n_rows:
        fail(ws, MC_BAD_VALUE, "the model has more unsorted merges than merges", 0, 0)
    check_pointer(ws, "the model's rank", model.rank)
    check_indices(ws, "the model's rank", model.rank, model.n_rows, 0, model.n_points)
    if model.n_rows > 1:
        check_pointer(ws, "the model's merges", model.merges)
        check_pointer(ws, "the model's heights", model.heights)
        check_indices(ws, "the model's merges", model.merges, 2 * model.n_rows - 2, 0, model.n_rows)


cdef inline void check_count(Workspace* ws, size_t n_clusters, size_t n_points) noexcept nogil:
    if n_clusters > n_points:
        fail(ws, MC_TOO_FEW_POINTS, "n_clusters is %.0f, but X has only %.0f sample(s) that are "
             "distinct and have weight", n_clusters, n_points)


cdef inline const int32_t* merge_order(Workspace* ws, const mc_model* model) noexcept nogil:
    order = new_disjoint_sets(ws, model.n_rows - 1)
    sort_by(ws, order, model.n_unsorted, model.heights)
    return order


cdef struct Members:  # rows or points
    Py_ssize_t count
    const double* weight  # NULL for all 1
    const int32_t* rank
    const uint8_t* unlabelled  # noise that is not assigned, or NULL


cdef struct Tally:  # of a cluster
    double weight[2]  # of its labelled members, and of the others
    double rank


cdef inline double rounded(double weight) noexcept nogil:
    """Drop the last 16 bits, so that the order of a sum cannot decide between equal clusters."""
    split = weight * 65537
    return split - (split - weight)


cdef inline const uint8_t* number_clusters(
    Workspace* ws, int32_t* sets, Py_ssize_t n_clusters, const Members* members
) noexcept nogil:
    """Replace each link by its set's label: by falling weight, and then by coordinates.

    Return which labels hold only noise. Those stay labels, or the count would fall short.
    """
    cdef Py_ssize_t found = 0
    only_noise, ranked = alloc_flags(ws, n_clusters), new_disjoint_sets(ws, n_clusters)
    tallies, key = <Tally*>alloc_zeros(ws, n_clusters, sizeof(Tally)), alloc_doubles(ws, n_clusters)
    label_of = alloc_indices(ws, n_clusters)
    if failed(ws):
        return NULL
    for i in range(members.count):  # a link leads to a lower member, whose cluster is known
        if sets[i] == i:
            sets[i], tallies[found].rank = <int32_t>found, members.rank[i]
            found += 1
        else:
            sets[i] = sets[sets[i]]
        tally = &tallies[sets[i]]
        kind = <int>(members.unlabelled[i] != 0) if members.unlabelled != NULL else 0
        tally.weight[kind] += members.weight[i] if members.weight != NULL else 1
        tally.rank = min(tally.rank, <double>members.rank[i])
    for cluster in range(n_clusters):
        key[cluster] = tallies[cluster].rank
    sort_by(ws, ranked, n_clusters, key)
    for cluster in range(n_clusters):
        key[cluster] = -rounded(tallies[cluster].weight[<int>(tallies[cluster].weight[0] == 0)])
    sort_by(ws, ranked, n_clusters, key)
    for label in range(n_clusters):
        label_of[ranked[label]] = <int32_t>label
        only_noise[label] = tallies[ranked[label]].weight[0] == 0
    for i in range(members.count):
        sets[i] = label_of[sets[i]]
    return only_noise


cdef inline void cut_hierarchy(
    Workspace* ws, const mc_model* model, Py_ssize_t n_clusters, bint assign_noise, int32_t* labels
) noexcept nogil:
    """Label the rows as they stand before the last merges."""
    cdef Py_ssize_t n = model.n_rows
    cdef Members rows = Members(n, model.weights, model.rank, NULL)
    cdef const int32_t* turn = NULL
    if n - n_clusters < <Py_ssize_t>model.n_unsorted:
        turn = merge_order(ws, model)
    if failed(ws):
        return
    if not assign_noise:
        rows.unlabelled = model.noise
    for row in range(n):
        labels[row] = <int32_t>row
    for done in range(n - n_clusters):
        i = turn[done] if turn != NULL else done
        if not unite(labels, model.merges[2 * i], model.merges[2 * i + 1]):
            fail(ws, MC_BAD_VALUE, "the model's merge %.0f closes a cycle", i, 0)
            return
    only_noise = number_clusters(ws, labels, n_clusters, &rows)
    for row in range(n if rows.unlabelled != NULL and not failed(ws) else 0):
        if rows.unlabelled[row] and not only_noise[labels[row]]:
            labels[row] = -1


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
    sets, name, size = new_disjoint_sets(ws, n), new_disjoint_sets(ws, n), alloc_doubles(ws, n)
    turn = merge_order(ws, model)
    if failed(ws):
        return
    for row in range(n):
        size[row] = 1
    for i in range(n - 1):
        a, b = find_set(sets, model.merges[2 * turn[i]]), find_set(sets, model.merges[2 * turn[i] + 1])
        if not unite(sets, a, b):
            fail(ws, MC_BAD_VALUE, "the model's merge %.0f closes a cycle", i, 0)
            return
        linkage[4 * i], linkage[4 * i + 1] = min(name[a], name[b]), max(name[a], name[b])
        linkage[4 * i + 2] = model.heights[turn[i]]
        linkage[4 * i + 3] = size[min(a, b)] = size[a] + size[b]
        name[min(a, b)] = <int32_t>(n + i)
    separate_heights(model, linkage)
