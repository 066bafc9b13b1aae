# cython: cdivision=True, cpow=True, infer_types=True
"""Results for points, spread to the rows that they stand for, in the caller's units."""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from manifoldc.core.model.fit cimport Fit
from manifoldc.core.runtime.memory cimport alloc
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.platform cimport prefetch
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.metric cimport (
    length_exponent, length_of, power_of_two, span_of, times_power,
)


# A point's results side by side: rows come in any order, and each misses the cache.
cdef struct Record:
    double potential, rho, reach, outlier_score
    int32_t origin, parent, rank
    int32_t label_and_noise  # twice the label, plus one for noise


cdef struct RowResults:
    const Fit* fit
    Record* records
    const int32_t* point_labels
    const uint8_t* only_noise
    # What to fill for each row. Any may be NULL.
    int32_t* labels  # with rank
    int32_t* rank
    double* potential
    int32_t* parent  # with rho
    double* rho
    uint8_t* noise  # with reach
    double* reach
    double* outlier_score


cdef inline RowResults no_results(const Fit* fit) noexcept nogil:
    cdef RowResults out
    memset(&out, 0, sizeof(out))
    out.fit = fit
    return out


cdef inline void fill_records(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    out = (<RowResults*>context)[0]
    fit, points = out.fit, &out.fit.points
    to_potential = power_of_two(fit.potential_exponent)
    to_length = power_of_two(-length_exponent(&points.space))
    to_span = power_of_two(-points.space.exponent)
    for point in range(first, stop):
        record = &out.records[point]
        record.origin, record.rank = points.origin[point], points.rank[point]
        record.label_and_noise = 2 * out.point_labels[point] if out.labels != NULL else 0
        if out.potential != NULL:
            record.potential = times_power(fit.potential[point], to_potential)
        if out.parent != NULL:
            record.parent = points.origin[fit.tree.parent[point]]
            record.rho = times_power(fit.tree.rho[point], to_length)
        if out.noise != NULL:
            record.label_and_noise += fit.noise[point]
            record.reach = times_power(fit.reach[point], to_span)
        if out.outlier_score != NULL:
            record.outlier_score = fit.outlier_score[point]


cdef inline Record follower(const RowResults* out, Py_ssize_t row) noexcept nogil:
    """A repeated row hangs from its first copy; a weightless one, from its nearest point."""
    fit, space, point = out.fit, &out.fit.points.space, out.fit.rows.point[row]
    record = out.records[point]
    record.parent, record.rho = record.origin, 0
    if fit.options.weights != NULL and fit.options.weights[row] == 0:
        away = length_of(space, fit.rows.key[row])
        record.rho = times_power(away, power_of_two(-length_exponent(space)))
        if out.noise != NULL and span_of(space, away) > fit.reach[point]:
            record.label_and_noise |= 1
            record.outlier_score = span_of(space, away) / fit.reach[point]
    return record


cdef inline void fill_rows(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef Record record
    out = (<RowResults*>context)[0]
    point, hides_noise = out.fit.rows.point, <int>(not out.fit.options.assign_noise)
    for row in range(first, stop):
        prefetch(&out.records[point[min(row + 24, stop - 1)]])
        prefetch(&out.records[point[min(row + 24, stop - 1)]].label_and_noise)
        record = out.records[point[row]]
        if record.origin != row:
            record = follower(&out, row)
        if out.labels != NULL:
            out.labels[row], out.rank[row] = record.label_and_noise >> 1, record.rank
            if record.label_and_noise & hides_noise and not out.only_noise[out.labels[row]]:
                out.labels[row] = -1
        if out.potential != NULL:
            out.potential[row] = record.potential
        if out.parent != NULL:
            out.parent[row], out.rho[row] = record.parent, record.rho
        if out.noise != NULL:
            out.noise[row], out.reach[row] = record.label_and_noise & 1, record.reach
        if out.outlier_score != NULL:
            out.outlier_score[row] = record.outlier_score


cdef inline void spread_to_rows(Workspace* ws, RowResults* out) noexcept nogil:
    out.records = <Record*>alloc(ws, out.fit.points.count, sizeof(Record))
    parallel_ranges(ws, fill_records, out, out.fit.points.count, 1024)
    parallel_ranges(ws, fill_rows, out, out.fit.rows.count, 1024)
