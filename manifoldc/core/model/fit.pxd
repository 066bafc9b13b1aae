# cython: cdivision=True, cpow=True, infer_types=True
"""What a clustering method works on and fills in, and the steps that methods share."""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from manifoldc.core.graph.edges cimport Edges
from manifoldc.core.graph.sparse_input cimport SparseInput
from manifoldc.core.header cimport mc_options
from manifoldc.core.potential.quantiles cimport Ranking, rank_values
from manifoldc.core.potential.sums cimport choose_delta, find_potential
from manifoldc.core.potential.tree cimport EdgeWeightedTree, grow_tree
from manifoldc.core.runtime.checks cimport check_finite
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.parallel cimport start_threads
from manifoldc.core.runtime.progress cimport begin_stage, begin_step
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.entrance cimport Rows
from manifoldc.core.space.metric cimport length_exponent
from manifoldc.core.space.points cimport Points


cdef struct Fit:
    const mc_options* options
    Points points
    Rows rows
    SparseInput sparse
    # Results for each point, in rescaled units; NULL where the method has none.
    double delta
    double* potential
    int potential_exponent  # of the power of two that gives the caller's units
    EdgeWeightedTree tree
    uint8_t* noise
    double* outlier_score
    double* reach  # a span
    # The merges, in order. Their lengths are the heights of the hierarchy.
    Edges merges
    Py_ssize_t n_unsorted  # the first merges, which are still to be sorted by length
    int height_exponent
    Py_ssize_t n_clusters  # the method's own count


ctypedef void (*Method)(Workspace*, Fit*) noexcept nogil


cdef inline void compute_potential(Workspace* ws, Fit* fit, const double* gap) noexcept nogil:
    begin_stage(ws, "potential")
    start_threads(ws, 0.02 * fit.points.count * fit.points.count * (8 + fit.points.space.dims))
    fit.delta = choose_delta(ws, &fit.points, fit.options, gap)
    fit.potential = find_potential(ws, &fit.points, fit.delta, fit.options.tolerance)
    fit.potential_exponent = length_exponent(&fit.points.space)


cdef inline void adopt_or_compute_potential(Workspace* ws, Fit* fit) noexcept nogil:
    """Use the caller's potentials if there are any. Identical rows share their lowest."""
    given = fit.options.potential
    if given == NULL:
        compute_potential(ws, fit, NULL)
        return
    check_finite(ws, "potential", given, fit.rows.count, 1)
    fit.potential = alloc_doubles(ws, fit.points.count)
    if failed(ws):
        return
    for i in range(fit.points.count):
        fit.potential[i] = INFINITY
    for i in range(fit.rows.n_weighted):
        row = fit.rows.order[i]
        fit.potential[fit.rows.point[row]] = min(fit.potential[fit.rows.point[row]], given[row])


cdef inline Ranking compute_tree(Workspace* ws, Fit* fit) noexcept nogil:
    """Grow the tree over all points, and return the rising potential curve."""
    points = &fit.points
    begin_stage(ws, "tree")
    curve = rank_values(ws, points.by_rank, points.count, fit.potential, points.weight)
    begin_step(ws, 1)
    fit.tree = grow_tree(ws, points, curve.order)
    return curve
