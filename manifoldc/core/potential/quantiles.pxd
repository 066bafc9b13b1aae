# cython: cdivision=True, cpow=True, infer_types=True
"""Values in rising order, where a point of whole weight w stands for w rows."""

from libc.math cimport floor
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from manifoldc.core.runtime.memory cimport alloc_indices
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef struct Ranking:
    Py_ssize_t count
    const int32_t* order
    const double* value
    const double* weight
    double total
    double unit  # the weight of one row: 1, or the least weight if that is less


cdef inline Ranking ranking_of(
    const int32_t* order, Py_ssize_t count, const double* value, const double* weight
) noexcept nogil:
    """Describe the first `count` points of an order that is already sorted."""
    cdef Ranking ranking = Ranking(count, order, value, weight, 0, 1)
    for i in range(count):
        ranking.total += weight[order[i]]
        ranking.unit = min(ranking.unit, weight[order[i]])
    ranking.unit = max(ranking.unit, 1e-15 * ranking.total)  # any less is lost in the total
    return ranking


cdef inline Ranking rank_values(
    Workspace* ws, const int32_t* tie_order, Py_ssize_t count, const double* value,
    const double* weight,
) noexcept nogil:
    order = alloc_indices(ws, count)
    if not failed(ws):
        memcpy(order, tie_order, count * sizeof(int32_t))
        sort_by(ws, order, count, value)
    return ranking_of(order, 0 if failed(ws) else count, value, weight)


cdef inline double rows_in(const Ranking* ranking, double fraction) noexcept nogil:
    """Return the weight of the whole rows in this fraction of the total."""
    return floor(fraction * ranking.total / ranking.unit + 1e-9) * ranking.unit


cdef inline Py_ssize_t place_after(const Ranking* ranking, double weight) noexcept nogil:
    """Return the place in the order of the row that has this much weight before it."""
    remaining = weight + ranking.unit / 2
    for place in range(ranking.count):
        remaining -= ranking.weight[ranking.order[place]]
        if remaining < 0:
            return place
    return ranking.count - 1


cdef inline double value_after(const Ranking* ranking, double weight) noexcept nogil:
    return ranking.value[ranking.order[place_after(ranking, weight)]]


cdef inline double median(const Ranking* ranking) noexcept nogil:
    """Return the middle value, or the higher of two."""
    return value_after(ranking, rows_in(ranking, 0.5))
