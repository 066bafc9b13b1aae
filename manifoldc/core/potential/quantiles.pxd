# cython: cdivision=True, cpow=True, infer_types=True
"""Values in rising order, where a point of whole weight w stands for w rows."""

from libc.math cimport floor
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from manifoldc.core.runtime.memory cimport alloc_indices
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef extern from *:
    """
    #define MIN_ROW_SHARE 1e-15
    #define WHOLE_ROW_SLACK 1e-9
    """
    # A smaller share of the total weight than this would be lost to rounding when added to it.
    const double MIN_ROW_SHARE
    # A count of rows that rounding has left this little below a whole number is that number.
    const double WHOLE_ROW_SLACK


cdef struct Ranking:
    Py_ssize_t count
    const int32_t* order  # (count,) the points, by rising value
    const double* value  # indexed by point
    const double* weight  # indexed by point
    double total  # the weight of the points in `order`
    double unit  # the weight of one row: 1, or the least weight if that is less


cdef inline Ranking ranking_of(
    const int32_t* order, Py_ssize_t count, const double* value, const double* weight
) noexcept nogil:
    """Describe the first `count` points of an order that is already sorted."""
    cdef double total = 0
    cdef double unit = 1
    cdef Py_ssize_t place
    for place in range(count):
        total += weight[order[place]]
        unit = min(unit, weight[order[place]])
    unit = max(unit, MIN_ROW_SHARE * total)
    return Ranking(count=count, order=order, value=value, weight=weight, total=total, unit=unit)


cdef inline Ranking rank_values(
    Workspace* ws, const int32_t* tie_order, Py_ssize_t count, const double* value,
    const double* weight,
) noexcept nogil:
    """Rank the points that `tie_order` lists, keeping ties as they are. An error ranks none."""
    order = alloc_indices(ws, count)
    if failed(ws):
        return ranking_of(order, 0, value, weight)
    memcpy(order, tie_order, count * sizeof(int32_t))
    sort_by(ws, order, count, value)
    if failed(ws):
        return ranking_of(order, 0, value, weight)
    return ranking_of(order, count, value, weight)


cdef inline double whole_rows_weight(const Ranking* ranking, double fraction) noexcept nogil:
    """Return the weight of the whole rows in this fraction of the total."""
    return floor(fraction * ranking.total / ranking.unit + WHOLE_ROW_SLACK) * ranking.unit


cdef inline Py_ssize_t place_after(const Ranking* ranking, double weight) noexcept nogil:
    """Return the place in the order of the row that has this much weight before it."""
    # Aim at the middle of the row, where rounding cannot tip the answer.
    cdef double remaining = weight + ranking.unit / 2
    cdef Py_ssize_t place
    for place in range(ranking.count):
        remaining -= ranking.weight[ranking.order[place]]
        if remaining < 0:
            return place
    return ranking.count - 1


cdef inline double value_at(const Ranking* ranking, Py_ssize_t place) noexcept nogil:
    return ranking.value[ranking.order[place]]


cdef inline double value_after(const Ranking* ranking, double weight) noexcept nogil:
    """Return the value of the row that has this much weight before it."""
    return value_at(ranking, place_after(ranking, weight))


cdef inline double median(const Ranking* ranking) noexcept nogil:
    """Return the middle value, or the higher of two."""
    return value_after(ranking, whole_rows_weight(ranking, 0.5))
