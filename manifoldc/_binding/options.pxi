# Python's parameters as mc_options. Types are checked here, and most ranges in the core.

METRICS = {
    "euclidean": lib.MC_EUCLIDEAN,
    "sqeuclidean": lib.MC_SQEUCLIDEAN,
    "manhattan": lib.MC_MANHATTAN,
    "cosine": lib.MC_COSINE,
    "precomputed": lib.MC_PRECOMPUTED,
}


cpdef Py_ssize_t check_count(str name, value) except -1:
    """Return a parameter that must be a positive integer."""
    if isinstance(value, bool) or not PyIndex_Check(value):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not 1 <= value <= lib.MC_MAX_ROWS:
        raise ValueError(f"{name} must be from 1 to {lib.MC_MAX_ROWS:,}, not {value}")
    return value


cpdef double check_number(str name, value) except -1:
    """Return a parameter that must be a number and not negative."""
    is_number = isinstance(value, float) or PyIndex_Check(value) or isinstance(value, floating)
    if isinstance(value, bool) or not is_number:
        raise TypeError(f"{name} must be a number, not {value!r}")
    cdef double number = value
    if isnan(number) or number < 0:
        raise ValueError(f"{name} must be at least 0, not {value}")
    return number


cpdef bint check_flag(str name, value) except -1:
    """Return a parameter that must be True or False."""
    if not isinstance(value, bool) and not isinstance(value, bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return value


cdef int read_number(dict given, str name, double* field, bint optional=False) except -1:
    if name in given and not (optional and given[name] is None):
        field[0] = check_number(name, given[name])
    return 0


cdef mc_options read_options(dict given, box=None, weights=None) except *:
    """Read the names that mc_options has, and pass over the rest."""
    cdef mc_options options
    lib.mc_options_init(&options, sizeof(options))
    metric = given.get("metric", "euclidean")
    if not isinstance(metric, str) or metric not in METRICS:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}")
    options.metric = METRICS[metric]
    options.box, options.weights = <double*>data(box), <double*>data(weights)
    options.potential = <double*>data(given.get("checked_potential"))
    options.groups = <int32_t*>data(given.get("checked_groups"))
    options.assign_noise = check_flag("assign_noise", given.get("assign_noise", True))
    if given.get("n_clusters") is not None:
        options.n_clusters = check_count("n_clusters", given["n_clusters"])
    if "n_neighbors" in given:
        options.n_neighbors = check_count("n_neighbors", given["n_neighbors"])
    if "graph_neighbors" in given:
        options.graph_neighbors = check_count("graph_neighbors", given["graph_neighbors"])
    read_number(given, "reg", &options.reg)
    read_number(given, "decay", &options.decay)
    read_number(given, "scale", &options.scale)
    read_number(given, "layer_fraction", &options.layer_fraction)
    read_number(given, "min_cluster_fraction", &options.min_cluster_fraction)
    read_number(given, "min_cluster_size", &options.min_cluster_size, True)
    read_number(given, "tolerance", &options.tolerance, True)
    read_number(given, "bandwidth", &options.bandwidth, True)
    read_number(given, "delta", &options.delta, True)
    if options.delta == 0 and given.get("delta") is not None:
        raise ValueError("delta must be above 0, or None")
    return options
