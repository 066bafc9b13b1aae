# cython: cdivision=True, cpow=True, infer_types=True
"""The defaults and the limits of mc_options."""

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from manifoldc.core.header cimport (
    MC_BAD_OPTION, MC_EUCLIDEAN, MC_MAX_ROWS, MC_PRECOMPUTED, mc_options,
)
from manifoldc.core.runtime.checks cimport fail_named
from manifoldc.core.runtime.workspace cimport Workspace, fail


cdef inline mc_options default_options() noexcept nogil:
    cdef mc_options options
    memset(&options, 0, sizeof(options))
    options.size, options.metric, options.assign_noise = sizeof(options), MC_EUCLIDEAN, True
    options.n_neighbors, options.scale, options.tolerance, options.bandwidth = 12, 10, -1, -1
    options.layer_fraction, options.min_cluster_fraction = 0.25, 0.02
    options.graph_neighbors, options.reg, options.decay = 2, 0.3, 1
    return options


cdef inline void check_option(
    Workspace* ws, const char* name, double value, double low, double high
) noexcept nogil:
    if not low <= value:
        fail_named(ws, MC_BAD_OPTION, name, "must be at least %g, not %g", low, value)
    elif value > high:
        fail_named(ws, MC_BAD_OPTION, name, "must be at most %g, not %g", high, value)


cdef inline mc_options read_options(Workspace* ws, const mc_options* given) noexcept nogil:
    """Lay a caller's options, which may be an older and shorter struct, over the defaults."""
    options = default_options()
    if given == NULL:
        return options
    if not sizeof(size_t) <= given.size <= sizeof(options) or given.size % sizeof(size_t):
        fail(ws, MC_BAD_OPTION, "options.size is %.0f, but this library's is %.0f; start from "
             "mc_default_options()", given.size, sizeof(options))
        return options
    memcpy(&options, given, given.size)
    check_option(ws, "metric", options.metric, 0, <int>MC_PRECOMPUTED)
    check_option(ws, "n_neighbors", options.n_neighbors, 1, MC_MAX_ROWS)
    check_option(ws, "min_cluster_size", options.min_cluster_size, 0, INFINITY)
    check_option(ws, "scale", options.scale, 1e-20, 1e20)
    check_option(ws, "delta", options.delta, 0, INFINITY)
    check_option(ws, "tolerance", options.tolerance, -INFINITY, 0.1)
    check_option(ws, "bandwidth", options.bandwidth, -INFINITY, INFINITY)
    check_option(ws, "layer_fraction", options.layer_fraction, 0, 0.5)
    check_option(ws, "min_cluster_fraction", options.min_cluster_fraction, 0, 0.5)
    check_option(ws, "graph_neighbors", options.graph_neighbors, 1, MC_MAX_ROWS)
    check_option(ws, "reg", options.reg, 0, 1e20)
    check_option(ws, "decay", options.decay, 0, 100)
    return options
