# cython: cdivision=True, cpow=True, infer_types=True
"""A fit's results for points become a model: results for rows, in the caller's units."""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from manifoldc.core.graph.edges cimport Edges, sort_edges
from manifoldc.core.header cimport mc_model
from manifoldc.core.model.fit cimport Fit
from manifoldc.core.model.hierarchy cimport Members, number_clusters
from manifoldc.core.model.row_results cimport RowResults, no_results, spread_to_rows
from manifoldc.core.runtime.memory cimport alloc_in
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.sets cimport new_disjoint_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport length_exponent, power_of_two, times_power


cdef struct RowMerges:
    const Fit* fit
    int32_t* merges
    double* heights


cdef inline void* keep(Workspace* ws, bint wanted, Py_ssize_t count, size_t size) noexcept nogil:
    return alloc_in(ws, &ws.kept, count, size) if wanted else NULL


cdef inline void* keep_copy(
    Workspace* ws, const void* array, Py_ssize_t count, size_t size
) noexcept nogil:
    copy = keep(ws, array != NULL, count, size)
    return memcpy(copy, array, count * size) if copy != NULL else NULL


cdef inline void label_points(
    Workspace* ws, Fit* fit, Py_ssize_t n_clusters, RowResults* out
) noexcept nogil:
    """Cut as `cut_hierarchy` cuts a model, but in tree order, which is quicker."""
    points, n_merges = &fit.points, fit.points.count - n_clusters
    cdef Members members = Members(points.count, points.weight, points.rank, NULL)
    cdef Edges unsorted = Edges(fit.merges.items, fit.n_unsorted)
    if n_merges < fit.n_unsorted:
        sort_edges(ws, &unsorted, 0)
    if not fit.options.assign_noise:
        members.unlabelled = fit.noise
    sets = new_disjoint_sets(ws, points.count)
    for i in range(0 if failed(ws) else n_merges):
        unite(sets, fit.merges.items[i].a, fit.merges.items[i].b)
    out.point_labels, out.only_noise = sets, number_clusters(ws, sets, n_clusters, &members)


cdef inline void name_merges(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <RowMerges*>context
    origin, to_height = job.fit.points.origin, power_of_two(job.fit.height_exponent)
    for i in range(first, stop):
        edge = job.fit.merges.items[i]
        job.merges[2 * i], job.merges[2 * i + 1] = origin[edge.a], origin[edge.b]
        job.heights[i] = times_power(edge.length, to_height)


cdef inline void keep_merges(Workspace* ws, const Fit* fit, mc_model* model) noexcept nogil:
    """Each row that is not a point's origin joins it first."""
    cdef Py_ssize_t count = 0, n = fit.rows.count
    merges = <int32_t*>keep(ws, True, 2 * n, sizeof(int32_t))
    heights = <double*>keep(ws, True, n, sizeof(double))
    if failed(ws):
        return
    for row in range(n if fit.points.count < n else 0):
        origin = fit.points.origin[fit.rows.point[row]]
        merges[2 * count], merges[2 * count + 1], heights[count] = <int32_t>row, origin, 0
        count += origin != row
    cdef RowMerges job = RowMerges(fit, merges + 2 * count, heights + count)
    parallel_ranges(ws, name_merges, &job, fit.merges.count, 4096)
    model.merges, model.heights = merges, heights
    model.n_unsorted = count + fit.n_unsorted if fit.n_unsorted > 0 else 0


cdef inline const int32_t* keep_centers(
    Workspace* ws, const Fit* fit, const RowResults* out, Py_ssize_t n_clusters
) noexcept nogil:
    """A centre is its cluster's point of lowest potential, among those that carry its label."""
    centers = <int32_t*>keep(ws, fit.potential != NULL, n_clusters, sizeof(int32_t))
    if centers == NULL:
        return NULL
    points, potential = &fit.points, fit.potential
    cdef bint hides_noise = fit.noise != NULL and not fit.options.assign_noise
    memset(centers, -1, n_clusters * sizeof(int32_t))
    for point in range(points.count):
        label = out.point_labels[point]
        best = centers[label]
        if best < 0 or potential[point] < potential[best] or (
            potential[point] == potential[best] and points.rank[point] < points.rank[best]
        ):
            if not (hides_noise and fit.noise[point]) or out.only_noise[label]:
                centers[label] = <int32_t>point
    for cluster in range(n_clusters):
        centers[cluster] = points.origin[centers[cluster]]
    return centers


cdef inline void keep_model(Workspace* ws, Fit* fit, int32_t* labels) noexcept nogil:
    model, n, options, out = &ws.model, fit.rows.count, fit.options, no_results(fit)
    model.n_rows, model.n_points = n, fit.points.count
    model.n_clusters = options.n_clusters if options.n_clusters > 0 else <size_t>fit.n_clusters
    model.delta = times_power(fit.delta, power_of_two(-length_exponent(&fit.points.space)))
    label_points(ws, fit, model.n_clusters, &out)
    out.labels, out.rank = labels, <int32_t*>keep(ws, True, n, sizeof(int32_t))
    out.potential = <double*>keep(ws, fit.potential != NULL, n, sizeof(double))
    out.parent = <int32_t*>keep(ws, fit.tree.parent != NULL, n, sizeof(int32_t))
    out.rho = <double*>keep(ws, fit.tree.parent != NULL, n, sizeof(double))
    out.noise = <uint8_t*>keep(ws, fit.noise != NULL, n, 1)
    out.reach = <double*>keep(ws, fit.noise != NULL, n, sizeof(double))
    out.outlier_score = <double*>keep(ws, fit.outlier_score != NULL, n, sizeof(double))
    spread_to_rows(ws, &out)
    model.rank, model.potential = out.rank, out.potential
    model.parent, model.rho = out.parent, out.rho
    model.noise, model.reach, model.outlier_score = out.noise, out.reach, out.outlier_score
    model.labels = <int32_t*>keep_copy(ws, labels, n, sizeof(int32_t))
    model.weights = <double*>keep_copy(ws, options.weights, n, sizeof(double))
    model.centers = keep_centers(ws, fit, &out, model.n_clusters)
    keep_merges(ws, fit, model)
