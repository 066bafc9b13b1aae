# cython: cdivision=True, cpow=True, infer_types=True
"""GHCPC's count: one unless some split is real, and then the cut whose clusters last longest."""

from libc.math cimport asinh, exp, log, log1p, pow, sqrt
from libc.stdint cimport int32_t

from manifoldc.core.ghcpc.gamma cimport Merge
from manifoldc.core.ghcpc.wells cimport Wells
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef struct Life:  # of a group
    double mass, born
    Py_ssize_t first_cut  # the number of merges after which it exists


cdef inline double quietened(double height) noexcept nogil:
    """Flatten the heights at which a few wells merge, whose steps are sampling noise."""
    return log1p(exp(height - 4.3))


cdef inline int32_t* order_by_height(
    Workspace* ws, Merge* merges, Py_ssize_t n_wells
) noexcept nogil:
    """List the merged wells, those that do not count first, and make the heights positive."""
    cdef Py_ssize_t count = 0
    order = alloc_indices(ws, n_wells)
    since = mark_scratch(ws)
    key = alloc_doubles(ws, n_wells)
    if failed(ws):
        return NULL
    for well in range(n_wells):
        merge = &merges[well]
        if merge.into >= 0:
            order[count], key[well] = <int32_t>well, merge.height - (0 if merge.counts else 1e4)
            count += 1
            merge.height = quietened(merge.height) if merge.counts else 0
    sort_by(ws, order, count, key)
    release_scratch(ws, since)
    return order


cdef inline Py_ssize_t most_persistent(
    Workspace* ws, const Wells* wells, const Merge* merges, const int32_t* order,
    Py_ssize_t n_real,
) noexcept nogil:
    """Return the count, from 2, with the greatest sum of mass x (height at death - at birth).

    `n_real` is the count that reaches the lowest real split.
    """
    cdef double total = 0, best = -1
    cdef Py_ssize_t n_clusters = 1, count = wells.count
    since = mark_scratch(ws)
    sets, lives = new_disjoint_sets(ws, count), <Life*>alloc(ws, count, sizeof(Life))
    change = alloc_doubles(ws, count)  # in the sum, from each cut to the next
    if failed(ws):
        return 1
    for well in range(count):
        mass = wells.groups[well].mass  # a well is born about where a merge would have made it
        lives[well], change[well] = Life(mass, quietened(1.3 * log(mass)), 0), 0
    for done in range(count - 1):
        merge = &merges[order[done]]
        a, b = find_set(sets, order[done]), find_set(sets, merge.into)
        for side in range(2):
            life = &lives[b if side else a]
            lived = life.mass * max(merge.height - life.born, 0.0)
            change[life.first_cut] += lived
            change[done + 1] -= lived
        sets[a], lives[b] = b, Life(lives[a].mass + lives[b].mass, merge.height, done + 1)
    # In many dimensions clusters touch on all sides and live briefly, so more are favoured,
    # but only near the real splits, or large overlapping data would shatter.
    favour = 0.25 * max(1 - 2 * merges[order[count - 2]].inverse_dimension, 0.0)
    most = pow(2 * n_real, favour)
    for done in range(count - 1):
        total += change[done]
        score = total * (pow(count - done, favour) if count - done < 2 * n_real else most)
        if merges[order[done]].counts and score >= best:
            n_clusters, best = count - done, score
    release_scratch(ws, since)
    return n_clusters


cdef inline bint is_real(const Merge* merge, double below, Py_ssize_t n_points) noexcept nogil:
    """Test a split: its step above the merge before, and its valley, against those of chance.

    The bar was set by simulation, so that about one featureless sample in 20 passes it.
    """
    inverse, step = merge.inverse_dimension, merge.height - below
    if step + merge.valley <= 0.65 + inverse + 2 / sqrt(merge.mass):  # spares most their logs
        return False
    # In few dimensions one chance gap can cut a sample in two, and such gaps grow as log n.
    gaps = inverse * (1.1 + 0.13 * inverse * log(n_points))
    # A light group is measured poorly, and is one of many that could have looked real.
    sampling = (2 + log(n_points / merge.mass)) / sqrt(merge.mass)
    return asinh(step) + merge.valley > 0.65 + gaps + sampling


cdef inline Py_ssize_t count_clusters(
    Workspace* ws, const Wells* wells, const Merge* merges, const int32_t* order
) noexcept nogil:
    cdef double below = 0
    if failed(ws):
        return 1
    for done in range(wells.count - 1):
        merge = &merges[order[done]]
        if merge.counts and is_real(merge, below, wells.land.points.count):
            return most_persistent(ws, wells, merges, order, wells.count - done)
        below = merge.height
    return 1
