# cython: cdivision=True, cpow=True, infer_types=True
"""The defaults and the limits of mc_options. A field with no default here starts as 0 or NULL."""

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from manifoldc.core.header cimport (
    MC_BAD_OPTION, MC_CORRELATION, MC_EUCLIDEAN, MC_MAX_ROWS, mc_options,
)
from manifoldc.core.runtime.checks cimport fail_named
from manifoldc.core.runtime.workspace cimport Workspace, fail
from manifoldc.core.space.metric cimport ALWAYS_EXACT, APPROXIMATE, EXACT_IF_FAST, Accuracy

cdef enum:
    # The length of a row's list of neighbours, for GHCPC, the graphs and the embeddings.
    DEFAULT_N_NEIGHBORS = 12
    # It must be below n_neighbors, or the geodesic neighbours are the plain ones. With 2, the
    # graph of a surface falls apart, and up to a fifth of the rows reach too few others.
    DEFAULT_GRAPH_NEIGHBORS = 3
    # Two values of `exact` besides true and false. By default, each function has its own.
    EXACT_BY_SIZE = -1
    DEFAULT_EXACT = -2
    # An id outlasts a few bad frames, and is gone before another cluster is likely in its place.
    DEFAULT_MEMORY = 3


cdef extern from *:
    """
    #define DEFAULT_SCALE 10.0
    #define DEFAULT_TOLERANCE (-1.0)
    #define DEFAULT_BANDWIDTH (-1.0)
    #define DEFAULT_MAX_SHIFT (-1.0)
    #define DEFAULT_LAYER_FRACTION 0.25
    #define DEFAULT_MIN_CLUSTER_FRACTION 0.02
    #define DEFAULT_REG 0.3
    #define DEFAULT_DECAY 1.0
    #define DEFAULT_NOISE_THRESHOLD 1.0
    """
    # The pull is flat only well inside the usual distance to a nearest neighbour.
    const double DEFAULT_SCALE
    # These three are negative, which asks for a value to be chosen from the data.
    const double DEFAULT_TOLERANCE
    const double DEFAULT_BANDWIDTH
    const double DEFAULT_MAX_SHIFT
    # HCPC's layers are the lowest and the highest quarter of the potentials.
    const double DEFAULT_LAYER_FRACTION
    # A few stragglers must not use up one of the clusters that were asked for.
    const double DEFAULT_MIN_CLUSTER_FRACTION
    # The reconstruction's penalty and its growth with distance; see docs/methods.md.
    const double DEFAULT_REG
    const double DEFAULT_DECAY
    # At an outlier score of 1, a row is as likely to be background as not.
    const double DEFAULT_NOISE_THRESHOLD


cdef extern from *:
    """
    #define OPTION_MIN_FACTOR 1e-20
    #define OPTION_MAX_FACTOR 1e20
    #define OPTION_MAX_TOLERANCE 0.1
    #define OPTION_MAX_FRACTION 0.5
    #define OPTION_MAX_DECAY 100.0
    """
    # Bounds on `scale`, `reg` and the like, which keep what they multiply in the range of a double.
    const double OPTION_MIN_FACTOR
    const double OPTION_MAX_FACTOR
    # A potential keeps at least its first digit.
    const double OPTION_MAX_TOLERANCE
    # Two layers, or two clusters, cannot each hold more than half of the points.
    const double OPTION_MAX_FRACTION
    # The decay is an exponent, so there is no use for a larger one.
    const double OPTION_MAX_DECAY


cdef inline mc_options default_options() noexcept nogil:
    cdef mc_options options
    memset(&options, 0, sizeof(options))
    options.size = sizeof(options)
    options.metric = MC_EUCLIDEAN
    options.assign_noise = True
    options.n_neighbors = DEFAULT_N_NEIGHBORS
    options.scale = DEFAULT_SCALE
    options.tolerance = DEFAULT_TOLERANCE
    options.bandwidth = DEFAULT_BANDWIDTH
    options.layer_fraction = DEFAULT_LAYER_FRACTION
    options.min_cluster_fraction = DEFAULT_MIN_CLUSTER_FRACTION
    options.graph_neighbors = DEFAULT_GRAPH_NEIGHBORS
    options.reg = DEFAULT_REG
    options.decay = DEFAULT_DECAY
    options.noise_threshold = DEFAULT_NOISE_THRESHOLD
    options.exact = DEFAULT_EXACT
    options.value_size = sizeof(double)
    options.min_samples = 1
    options.max_shift = DEFAULT_MAX_SHIFT
    options.memory = DEFAULT_MEMORY
    return options


cdef inline void check_option(
    Workspace* ws, const char* name, double value, double low, double high
) noexcept nogil:
    """Refuse a value outside [low, high], and NaN."""
    if not low <= value:
        fail_named(ws, MC_BAD_OPTION, name, "must be at least %g, not %g", low, value)
    elif value > high:
        fail_named(ws, MC_BAD_OPTION, name, "must be at most %g, not %g", high, value)


cdef inline void check_options(Workspace* ws, const mc_options* options) noexcept nogil:
    check_option(ws, "metric", options.metric, 0, <int>MC_CORRELATION)
    check_option(ws, "n_neighbors", options.n_neighbors, 1, MC_MAX_ROWS)
    check_option(ws, "min_cluster_size", options.min_cluster_size, 0, INFINITY)
    check_option(ws, "scale", options.scale, OPTION_MIN_FACTOR, OPTION_MAX_FACTOR)
    check_option(ws, "delta", options.delta, 0, INFINITY)
    check_option(ws, "tolerance", options.tolerance, -INFINITY, OPTION_MAX_TOLERANCE)
    check_option(ws, "bandwidth", options.bandwidth, -INFINITY, INFINITY)
    check_option(ws, "layer_fraction", options.layer_fraction, 0, OPTION_MAX_FRACTION)
    check_option(ws, "min_cluster_fraction", options.min_cluster_fraction, 0, OPTION_MAX_FRACTION)
    check_option(ws, "graph_neighbors", options.graph_neighbors, 1, MC_MAX_ROWS)
    check_option(ws, "reg", options.reg, 0, OPTION_MAX_FACTOR)
    check_option(ws, "decay", options.decay, 0, OPTION_MAX_DECAY)
    check_option(ws, "noise_threshold", options.noise_threshold, OPTION_MIN_FACTOR, INFINITY)
    check_option(ws, "exact", options.exact, <int>DEFAULT_EXACT, 1)
    check_option(ws, "min_gap", options.min_gap, 0, INFINITY)
    check_option(ws, "cutoff", options.cutoff, 0, INFINITY)
    check_option(ws, "min_samples", options.min_samples, 1, MC_MAX_ROWS)
    check_option(ws, "max_shift", options.max_shift, -INFINITY, INFINITY)
    check_option(ws, "memory", options.memory, 0, MC_MAX_ROWS)


cdef inline mc_options read_options(Workspace* ws, const mc_options* given) noexcept nogil:
    """Lay a caller's options, which may be an older and shorter struct, over the defaults."""
    options = default_options()
    if given == NULL:
        return options
    if not sizeof(size_t) <= given.size <= sizeof(options) or given.size % sizeof(size_t) != 0:
        fail(
            ws, MC_BAD_OPTION,
            "options.size is %.0f, but this library's is %.0f; start from mc_default_options()",
            given.size, sizeof(options),
        )
        return options
    memcpy(&options, given, given.size)
    check_options(ws, &options)
    return options


cdef inline Accuracy read_accuracy(const mc_options* options, Accuracy usual) noexcept nogil:
    """Return what options.exact asks of a function whose own default is `usual`."""
    if options.exact == DEFAULT_EXACT:
        return usual
    if options.exact == EXACT_BY_SIZE:
        return EXACT_IF_FAST
    return ALWAYS_EXACT if options.exact else APPROXIMATE
