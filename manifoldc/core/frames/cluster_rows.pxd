# cython: cdivision=True, cpow=True, infer_types=True
"""Labelled rows, listed cluster by cluster, and loops over the clusters that threads share."""

from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.runtime.memory cimport alloc_indices
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    # A task takes the clusters that start within this many rows of the list. Chosen by timing.
    CLUSTER_TASK_ROWS = 2048


cdef struct ClusterRows:
    Py_ssize_t n_clusters
    int32_t* start  # the rows of cluster c are those in [start[c], start[c + 1]), rising
    int32_t* rows


ctypedef void (*ClusterTask)(void* job, Py_ssize_t cluster, int worker) noexcept nogil


cdef struct ClustersJob:
    const ClusterRows* clusters
    ClusterTask task
    void* task_job


cdef inline ClusterRows list_cluster_rows(
    Workspace* ws, const int32_t* labels, Py_ssize_t n, Py_ssize_t n_clusters
) noexcept nogil:
    """List n rows whose labels are from -1 to n_clusters - 1, and leave out those of -1."""
    cdef Py_ssize_t n_labelled = 0
    cdef Py_ssize_t row, cluster, i
    # There is room for a cluster for each row, so that a later frame with more needs no more.
    start = alloc_indices(ws, max(n_clusters, n) + 1)
    rows = alloc_indices(ws, n)
    labelled = alloc_indices(ws, n)
    cdef ClusterRows clusters = ClusterRows(n_clusters=n_clusters, start=start, rows=rows)
    if failed(ws):
        return clusters
    # Every row is written, and only a labelled one is kept, so that there is no branch.
    for row in range(n):
        labelled[n_labelled] = <int32_t>row
        n_labelled += labels[row] >= 0
    # Each cluster's entry is first its size and then its stop, and moves to its start as it fills.
    memset(start, 0, (n_clusters + 1) * sizeof(int32_t))
    for i in range(n_labelled):
        start[labels[labelled[i]]] += 1
    for cluster in range(n_clusters):
        start[cluster + 1] += start[cluster]
    for i in reversed(range(n_labelled)):
        cluster = labels[labelled[i]]
        start[cluster] -= 1
        rows[start[cluster]] = labelled[i]
    return clusters


cdef inline Py_ssize_t cluster_size(const ClusterRows* clusters, Py_ssize_t cluster) noexcept nogil:
    return clusters.start[cluster + 1] - clusters.start[cluster]


cdef inline void run_clusters(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Take the clusters whose rows start in [first, stop)."""
    job = <const ClustersJob*>context
    start = job.clusters.start
    cdef Py_ssize_t middle
    cdef Py_ssize_t cluster = 0
    cdef Py_ssize_t beyond = job.clusters.n_clusters
    while cluster < beyond:  # Bisect for the first of them.
        middle = (cluster + beyond) // 2
        if start[middle] < first:
            cluster = middle + 1
        else:
            beyond = middle
    while cluster < job.clusters.n_clusters and start[cluster] < stop:
        job.task(job.task_job, cluster, worker)
        cluster += 1


cdef inline void parallel_clusters(
    Workspace* ws, ClusterTask task, void* job, const ClusterRows* clusters
) noexcept nogil:
    """Run `task` for each cluster, unless the call has failed."""
    cdef ClustersJob each = ClustersJob(clusters=clusters, task=task, task_job=job)
    if failed(ws):
        return
    # One more than the rows reaches the empty clusters that come last.
    parallel_ranges(
        ws, run_clusters, &each, clusters.start[clusters.n_clusters] + 1, CLUSTER_TASK_ROWS
    )
