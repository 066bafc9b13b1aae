# cython: cdivision=True, cpow=True, infer_types=True
"""Gamma auto-clustering: a centre is both deep and far from anything deeper."""

from libc.math cimport fabs, sqrt

from manifoldc.core.potential.tree cimport EdgeWeightedTree
from manifoldc.core.runtime.checks cimport largest_magnitude
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.sets cimport new_disjoint_sets
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef struct Gamma:
    double* value  # |potential| x rho, each as a share of its largest
    double threshold  # a centre's value is above it


cdef inline Gamma find_gamma(
    Workspace* ws, Py_ssize_t count, const double* potential, const EdgeWeightedTree* tree
) noexcept nogil:
    """The threshold is low on purpose: merging can mend a split, but never a wrong join."""
    cdef double mean = 0, variance = 0
    value = alloc_doubles(ws, count)
    if failed(ws):
        return Gamma(NULL, 0)
    deepest, farthest = largest_magnitude(potential, count), largest_magnitude(tree.rho, count)
    for i in range(count):
        depth = fabs(potential[i]) / deepest if deepest > 0 else 1
        value[i] = depth * (tree.rho[i] / farthest if tree.parent[i] != i else 1)
        mean += value[i] / count
    for i in range(count):
        variance += (value[i] - mean) * (value[i] - mean) / count
    return Gamma(value, mean + 0.5 * sqrt(variance))


cdef inline void cap_threshold(Workspace* ws, Gamma* gamma, Py_ssize_t count) noexcept nogil:
    """One far cluster can inflate the deviation until near ones get no centre of their own."""
    rising = new_disjoint_sets(ws, count)
    sort_by(ws, rising, count, gamma.value)
    if not failed(ws):
        gamma.threshold = min(gamma.threshold, 10 * gamma.value[rising[count // 2]])
