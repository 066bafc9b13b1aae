# cython: cdivision=True, cpow=True, infer_types=True
"""Gamma auto-clustering: a centre is both deep and far from anything deeper."""

from libc.math cimport fabs, sqrt

from manifoldc.core.potential.tree cimport EdgeWeightedTree
from manifoldc.core.runtime.checks cimport largest_magnitude
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_range
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef extern from *:
    """
    #define GAMMA_DEVIATIONS 0.5
    #define GAMMA_MAX_MEDIANS 10.0
    """
    # A centre's gamma is this many standard deviations above the mean. That finds too many on
    # purpose: merging can mend a split, but never a wrong join.
    const double GAMMA_DEVIATIONS
    # One far cluster can inflate the deviation until near ones get no centre of their own. So
    # HCPC holds the threshold to this many times the median gamma.
    const double GAMMA_MAX_MEDIANS


cdef struct Gamma:
    double* value  # for each point, |potential| * rho, each as a share of its largest
    double threshold  # a centre's value is above it


cdef inline double find_threshold(const double* value, Py_ssize_t count) noexcept nogil:
    cdef double mean = 0
    cdef double variance = 0
    cdef Py_ssize_t i
    for i in range(count):
        mean += value[i] / count
    for i in range(count):
        variance += (value[i] - mean) * (value[i] - mean) / count
    return mean + GAMMA_DEVIATIONS * sqrt(variance)


cdef inline Gamma find_gamma(
    Workspace* ws, Py_ssize_t count, const double* potential, const EdgeWeightedTree* tree
) noexcept nogil:
    """Return each point's gamma, and the threshold for centres. The root takes the largest rho."""
    cdef double deepest, farthest, depth, separation
    cdef Py_ssize_t i
    value = alloc_doubles(ws, count)
    if failed(ws):
        return Gamma(value=NULL, threshold=0)
    deepest = largest_magnitude(potential, count)
    farthest = largest_magnitude(tree.rho, count)
    for i in range(count):
        depth = fabs(potential[i]) / deepest if deepest > 0 else 1
        separation = tree.rho[i] / farthest if tree.parent[i] != i else 1
        value[i] = depth * separation
    return Gamma(value=value, threshold=find_threshold(value, count))


cdef inline void cap_threshold(Workspace* ws, Gamma* gamma, Py_ssize_t count) noexcept nogil:
    """Lower the threshold to GAMMA_MAX_MEDIANS times the median gamma, if it is higher."""
    cdef double median_gamma
    rising = alloc_range(ws, count)
    sort_by(ws, rising, count, gamma.value)
    if failed(ws):
        return
    median_gamma = gamma.value[rising[count // 2]]
    gamma.threshold = min(gamma.threshold, GAMMA_MAX_MEDIANS * median_gamma)
