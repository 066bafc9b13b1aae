# cython: cdivision=True, cpow=True, infer_types=True
"""What a clustering method works on and fills in, and the steps that methods share."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from manifoldc.core.graph.edges cimport Edges
from manifoldc.core.graph.sparse_input cimport SparseInput, enter_graph
from manifoldc.core.header cimport mc_graph, mc_options
from manifoldc.core.potential.delta cimport choose_delta
from manifoldc.core.potential.quantiles cimport Ranking, rank_values
from manifoldc.core.potential.sums cimport find_potential
from manifoldc.core.potential.tree cimport EdgeWeightedTree, grow_tree
from manifoldc.core.runtime.checks cimport check_finite
from manifoldc.core.runtime.memory cimport alloc_doubles
from manifoldc.core.runtime.parallel cimport start_threads
from manifoldc.core.runtime.progress cimport begin_stage, begin_step
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.entrance cimport RowInput, Rows, enter_rows
from manifoldc.core.space.metric cimport length_exponent
from manifoldc.core.space.points cimport Points


cdef extern from *:
    """
    #define FIT_ROW_NANOSECONDS 200.0
    #define FIT_COORDINATE_NANOSECONDS 50.0
    #define FIT_NODE_NANOSECONDS 100.0
    #define FIT_PAIR_AXIS_NANOSECONDS 0.02
    #define FIT_PAIR_OVERHEAD_AXES 8.0
    """
    # Rough costs, from which `start_threads` decides how many threads a fit repays.
    const double FIT_ROW_NANOSECONDS  # for each row of a matrix
    const double FIT_COORDINATE_NANOSECONDS  # and for each value in it
    const double FIT_NODE_NANOSECONDS  # for each node of a graph
    const double FIT_PAIR_AXIS_NANOSECONDS  # for each axis of each pair in the potential
    const double FIT_PAIR_OVERHEAD_AXES  # the rest of a pair costs as much as this many axes


cdef struct Fit:
    # What the method is given.
    const mc_options* options
    Points points
    Rows rows
    SparseInput sparse  # the caller's graph, if that stands in for coordinates

    # What it finds. An array has an entry for each point, or is NULL if the method has no such
    # result. `keep_row_results` in keep.pxd turns them into results for rows.
    double delta  # a length
    double* potential
    int potential_exponent  # the caller's potentials are these times 2 ** potential_exponent
    EdgeWeightedTree tree
    uint8_t* noise
    double* outlier_score
    double* reach  # the span beyond which a new row is noise; set whenever `noise` is
    double* probability

    # How sure the method is of its own clusters; NULL if it cannot say.
    int32_t* automatic_label  # for each point; not all labels need be in use
    float* sureness  # for each such label, from 0 to 1
    Py_ssize_t n_automatic_labels
    int32_t* suggested_counts
    Py_ssize_t n_suggested

    # The hierarchy.
    Edges merges  # a spanning tree in order of merging, whose lengths are the heights
    Py_ssize_t n_unsorted  # how many of the first merges are still to be sorted by length
    int height_exponent  # the caller's heights are these times 2 ** height_exponent
    Py_ssize_t n_clusters  # the method's own count; 0 if every point is noise


# A clustering method fills in a fit that has been started.
ctypedef void (*Method)(Workspace*, Fit*) noexcept nogil


cdef inline void start_fit(Workspace* ws, Fit* fit, const RowInput* data) noexcept nogil:
    """Make a fit with points and no results from a matrix of rows. It points into `data`."""
    cdef double row_cost = FIT_ROW_NANOSECONDS + FIT_COORDINATE_NANOSECONDS * data.d
    memset(fit, 0, sizeof(Fit))
    fit.options = &data.options
    begin_stage(ws, "points")
    start_threads(ws, data.n * row_cost)
    enter_rows(ws, &fit.points, &fit.rows, data)
    fit.height_exponent = -length_exponent(&fit.points.space)


cdef inline void start_graph_fit(
    Workspace* ws, Fit* fit, const mc_graph* graph, const mc_options* options
) noexcept nogil:
    """Do what `start_fit` does, from a graph of distances that has at least one node."""
    memset(fit, 0, sizeof(Fit))
    fit.options = options
    begin_stage(ws, "points")
    fit.sparse = enter_graph(ws, &fit.points, &fit.rows, graph, options.weights)
    start_threads(ws, FIT_NODE_NANOSECONDS * graph.n_nodes)


cdef inline void compute_potential(Workspace* ws, Fit* fit, const double* gap) noexcept nogil:
    """Fill in delta and the potentials. `gap` is for `choose_delta`, and may be NULL."""
    points = &fit.points
    cdef double pair_cost = FIT_PAIR_AXIS_NANOSECONDS * (FIT_PAIR_OVERHEAD_AXES + points.space.dims)
    begin_stage(ws, "potential")
    start_threads(ws, pair_cost * points.count * points.count)
    fit.delta = choose_delta(ws, points, fit.options, gap)
    fit.potential = find_potential(ws, points, fit.delta, fit.options.tolerance)
    fit.potential_exponent = length_exponent(&points.space)


cdef inline void adopt_or_compute_potential(Workspace* ws, Fit* fit) noexcept nogil:
    """Use the caller's potentials if there are any. Identical rows share their lowest."""
    cdef Py_ssize_t i, row, point
    given = fit.options.potential
    if given == NULL:
        compute_potential(ws, fit, NULL)
        return
    check_finite(ws, "potential", given, fit.rows.count, 1)
    fit.potential = alloc_doubles(ws, fit.points.count)
    if failed(ws):
        return
    for point in range(fit.points.count):
        fit.potential[point] = INFINITY
    for i in range(fit.rows.n_weighted):
        row = fit.rows.order[i]
        point = fit.rows.point[row]
        fit.potential[point] = min(fit.potential[point], given[row])


cdef inline Ranking compute_tree(Workspace* ws, Fit* fit) noexcept nogil:
    """Grow the tree over all points, and return the rising potential curve."""
    points = &fit.points
    begin_stage(ws, "tree")
    curve = rank_values(ws, points.by_rank, points.count, fit.potential, points.weight)
    begin_step(ws, 1)
    fit.tree = grow_tree(ws, points, curve.order)
    return curve
