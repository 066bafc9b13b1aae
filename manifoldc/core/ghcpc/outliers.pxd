# cython: cdivision=True, cpow=True, infer_types=True
"""GHCPC's noise: points whose radius is large for their cluster and for the data."""

from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.ghcpc.wells cimport Group, Wells
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_flags, alloc_zeros, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.sets cimport flatten_sets
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef struct Outliers:
    double* score  # a point's radius over its limit
    uint8_t* noise
    double* reach  # the limit, as a span


cdef struct Scoring:
    const Wells* wells
    double* limit  # for each well
    Outliers out


cdef inline void score_points(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <Scoring*>context
    land = job.wells.land
    for point in range(first, stop):
        limit = job.limit[land.sites[point].well]
        job.out.score[point] = land.sites[point].radius / limit
        job.out.noise[point] = job.out.score[point] > 1
        job.out.reach[point] = limit if land.mass == NULL else limit / land.stretch[point]


cdef inline Outliers find_outliers(
    Workspace* ws, const Wells* wells, int32_t* cluster
) noexcept nogil:
    """Score the points, given the clusters as disjoint sets of wells."""
    cdef double mean_radius = 0
    n, sites, mass = wells.land.points.count, wells.land.sites, wells.land.mass
    cdef Outliers out = Outliers(alloc_doubles(ws, n), alloc_flags(ws, n), alloc_doubles(ws, n))
    since = mark_scratch(ws)
    sums, limit = <Group*>alloc_zeros(ws, wells.count, sizeof(Group)), alloc_doubles(ws, wells.count)
    if failed(ws):
        return out
    flatten_sets(cluster, wells.count)
    for well in range(wells.count):
        sums[cluster[well]].mass += wells.groups[well].mass
        sums[cluster[well]].pull += wells.groups[well].pull
        sums[cluster[well]].pull_squared += wells.groups[well].pull_squared
    for well in range(wells.count):
        limit[well] = sums[cluster[well]].mass / sums[cluster[well]].pull  # its typical radius
    for point in range(n):  # capped, or a sentinel row would hide all other noise
        radius = min(sites[point].radius, 8 * limit[sites[point].well])
        mean_radius += radius if mass == NULL else radius * mass[point]
    mean_radius /= n
    for well in range(wells.count):
        own = &sums[cluster[well]]
        unevenness = own.pull_squared * own.mass / (own.pull * own.pull)  # a Gaussian earns slack
        limit[well] = 1.6 * unevenness * max(limit[well], mean_radius)
    cdef Scoring job = Scoring(wells, limit, out)
    parallel_ranges(ws, score_points, &job, n, 2048)
    release_scratch(ws, since)
    return out
