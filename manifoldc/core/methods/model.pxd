"""A fit's results for points become a model: results for rows, in the caller's units."""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from manifoldc.core.methods.fit cimport Fit
from manifoldc.core.runtime.types cimport mc_model
from manifoldc.core.runtime.workspace cimport Workspace, failed, parallel_ranges, take_from
from manifoldc.core.space.metric cimport length_exponent, length_of, power_of_two, scaled, span_of
from manifoldc.core.stages.hierarchy cimport cut_hierarchy


cdef struct RowResults:  # any may be NULL
    const Fit* fit
    double* potential
    int32_t* parent  # with rho
    double* rho
    uint8_t* noise  # with reach
    double* reach
    double* outlier_score


cdef inline void spread_rows(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """A repeated row hangs from its first copy; a weightless one, from its nearest point."""
    cdef bint weightless
    out = <RowResults*>context
    fit, space = out.fit, &out.fit.points.space
    to_potential = power_of_two(fit.potential_exponent)
    to_length, to_span = power_of_two(-length_exponent(space)), power_of_two(-space.exponent)
    for row in range(first, stop):
        point = fit.rows.point[row]
        origin = fit.points.origin[point]
        weightless = fit.options.weights != NULL and fit.options.weights[row] == 0
        away = length_of(space, fit.rows.key[row]) if weightless else 0
        if out.potential != NULL:
            out.potential[row] = scaled(fit.potential[point], to_potential)
        if out.parent != NULL:
            out.parent[row] = fit.points.origin[fit.tree.parent[point]] if row == origin else origin
            out.rho[row] = scaled(fit.tree.rho[point] if row == origin else away, to_length)
        if out.noise != NULL:
            out.noise[row], out.reach[row] = fit.noise[point], scaled(fit.reach[point], to_span)
        if out.outlier_score != NULL:
            out.outlier_score[row] = fit.outlier_score[point]
        if weightless and out.noise != NULL and span_of(space, away) > fit.reach[point]:
            out.noise[row] = True
            if out.outlier_score != NULL:
                out.outlier_score[row] = span_of(space, away) / fit.reach[point]


cdef inline void spread(Workspace* ws, RowResults* out) noexcept nogil:
    parallel_ranges(ws, spread_rows, out, out.fit.rows.count, 4096)


cdef inline void* keep(Workspace* ws, bint wanted, Py_ssize_t count, size_t size) noexcept nogil:
    return take_from(ws, &ws.kept, count, size) if wanted else NULL


cdef inline void* keep_copy(
    Workspace* ws, const void* array, Py_ssize_t count, size_t size
) noexcept nogil:
    copy = keep(ws, array != NULL, count, size)
    return memcpy(copy, array, count * size) if copy != NULL else NULL


cdef inline void keep_merges(Workspace* ws, const Fit* fit, mc_model* model) noexcept nogil:
    cdef Py_ssize_t count = 0, n = fit.rows.count
    origin, to_height = fit.points.origin, power_of_two(fit.height_exponent)
    merges = <int32_t*>keep(ws, True, 2 * n, sizeof(int32_t))
    heights = <double*>keep(ws, True, n, sizeof(double))
    model.merges, model.heights = merges, heights
    if failed(ws):
        return
    for row in range(n if fit.points.count < n else 0):
        if origin[fit.rows.point[row]] != row:
            merges[2 * count], merges[2 * count + 1] = <int32_t>row, origin[fit.rows.point[row]]
            heights[count] = 0
            count += 1
    for i in range(fit.merges.count):
        edge = fit.merges.items[i]
        merges[2 * (count + i)], merges[2 * (count + i) + 1] = origin[edge.a], origin[edge.b]
        heights[count + i] = scaled(edge.length, to_height)


cdef inline void keep_centers(Workspace* ws, const Fit* fit, mc_model* model) noexcept nogil:
    centers = <int32_t*>keep(ws, True, model.n_clusters, sizeof(int32_t))
    model.centers = centers
    if failed(ws):
        return
    points = &fit.points
    memset(centers, -1, model.n_clusters * sizeof(int32_t))
    for point in range(points.count):
        label = model.labels[points.origin[point]]
        if label < 0:
            continue
        best = centers[label]
        if best < 0 or fit.potential[point] < fit.potential[best] or (
            fit.potential[point] == fit.potential[best] and points.rank[point] < points.rank[best]
        ):
            centers[label] = <int32_t>point
    for cluster in range(model.n_clusters):
        centers[cluster] = points.origin[centers[cluster]]


cdef inline void keep_model(Workspace* ws, const Fit* fit, int32_t* labels) noexcept nogil:
    """Fill ws.model. Its labels are a cut of its own merges, so every later cut agrees."""
    model, n, options = &ws.model, fit.rows.count, fit.options
    model.n_rows, model.n_points = n, fit.points.count
    model.n_unsorted = n - fit.points.count + fit.n_unsorted if fit.n_unsorted > 0 else 0
    model.n_clusters = options.n_clusters if options.n_clusters > 0 else <size_t>fit.n_clusters
    model.delta = scaled(fit.delta, power_of_two(-length_exponent(&fit.points.space)))
    cdef RowResults out = RowResults(
        fit=fit,
        potential=<double*>keep(ws, fit.potential != NULL, n, sizeof(double)),
        parent=<int32_t*>keep(ws, fit.tree.parent != NULL, n, sizeof(int32_t)),
        rho=<double*>keep(ws, fit.tree.parent != NULL, n, sizeof(double)),
        noise=<uint8_t*>keep(ws, fit.noise != NULL, n, 1),
        reach=<double*>keep(ws, fit.noise != NULL, n, sizeof(double)),
        outlier_score=<double*>keep(ws, fit.outlier_score != NULL, n, sizeof(double)),
    )
    model.potential, model.parent, model.rho = out.potential, out.parent, out.rho
    model.noise, model.reach, model.outlier_score = out.noise, out.reach, out.outlier_score
    spread(ws, &out)
    model.weights = <double*>keep_copy(ws, options.weights, n, sizeof(double))
    model.order = <int32_t*>keep_copy(ws, fit.rows.order, n, sizeof(int32_t))
    keep_merges(ws, fit, model)
    cut_hierarchy(ws, model, model.n_clusters, options.assign_noise, labels)
    model.labels = <int32_t*>keep_copy(ws, labels, n, sizeof(int32_t))
    if fit.potential != NULL:
        keep_centers(ws, fit, model)
