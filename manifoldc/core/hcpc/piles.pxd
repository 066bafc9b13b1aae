# cython: cdivision=True, cpow=True, infer_types=True
"""HCPC's field, in which a few heavy piles cannot outweigh all the other points.

The knee reads the potential as density. Round a heavy pile it would only measure the distance to
that pile, so the pile's pull on the others is held to a ceiling.
"""

from libc.math cimport INFINITY

from manifoldc.core.hcpc.counts cimport FEW_PILES, PILE_RATIO, weight_at_place
from manifoldc.core.model.fit cimport Fit, compute_potential, compute_tree
from manifoldc.core.potential.quantiles cimport Ranking, ranking_of
from manifoldc.core.runtime.memory cimport alloc_zeros
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.points cimport Points, padded_count


cdef inline double find_weight_ceiling(Workspace* ws, const Points* points) noexcept nogil:
    """Return the most that one point may weigh in the field, or infinity if none weighs more.

    Many heavy points, such as the full bins of a histogram, are the density itself, and raise it.
    """
    cdef Py_ssize_t count = points.count
    cdef double lightest = INFINITY
    cdef double heaviest = 0
    cdef double ceiling
    cdef Py_ssize_t i
    for i in range(count):
        lightest = min(lightest, points.weight[i])
        heaviest = max(heaviest, points.weight[i])
    if count <= FEW_PILES or heaviest <= PILE_RATIO * lightest:
        return INFINITY
    ceiling = PILE_RATIO * weight_at_place(ws, points, max(count - 1 - FEW_PILES, (count - 1) // 2))
    return ceiling if ceiling < heaviest else INFINITY


cdef inline Ranking compute_field(
    Workspace* ws, Fit* fit, const double* nearest, double ceiling
) noexcept nogil:
    """Fill in the potentials and the tree. Return the rising curve, with the weights as held."""
    cdef Py_ssize_t i
    weight = fit.points.weight
    held = <double*>alloc_zeros(ws, padded_count(fit.points.count), sizeof(double))
    if failed(ws):
        return ranking_of(NULL, 0, NULL, NULL)
    for i in range(fit.points.count):
        held[i] = min(weight[i], ceiling)

    fit.points.weight = held
    compute_potential(ws, fit, nearest)
    if not failed(ws):
        for i in range(fit.points.count):
            # A pile still feels all its own copies, which keeps it from being noise.
            fit.potential[i] -= (max(weight[i], 1) - max(held[i], 1)) / fit.delta
    curve = compute_tree(ws, fit)
    fit.points.weight = weight
    return curve
