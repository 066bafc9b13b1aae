# The stages that are not clusterings.


def potential(X, dict given, box, weights, progress, bint pairwise):
    cdef size_t n, d
    n, d = X.shape
    options = read_options(given, box, weights)
    result = new_matrix(n, n) if pairwise else empty(n)
    x, out = <double*>data(X), <double*>data(result)
    call = begin(given.get("n_threads"), progress)
    with nogil:
        if pairwise:
            status = lib.mc_potential_matrix(call.workspace, x, n, d, &options, out)
        else:
            status = lib.mc_potential(call.workspace, x, n, d, &options, out)
    call.finish(status)
    return result


def edge_weighted_tree(X, dict given, box, weights, progress):
    cdef size_t n, d
    n, d = X.shape
    options, parent, rho = read_options(given, box, weights), empty(n, INT32), empty(n)
    x, parent_out, rho_out = <double*>data(X), <int32_t*>data(parent), <double*>data(rho)
    call = begin(given.get("n_threads"), progress)
    with nogil:
        status = lib.mc_edge_weighted_tree(call.workspace, x, n, d, &options, parent_out, rho_out)
    call.finish(status)
    return parent, rho


def knee_noise(potentials, weights):
    cdef size_t n = len(potentials)
    options, noise = read_options({}, None, weights), empty(n, BOOL)
    values, out = <double*>data(potentials), <uint8_t*>data(noise)
    call = begin(None, None)
    with nogil:
        status = lib.mc_knee_noise(call.workspace, values, n, &options, out)
    call.finish(status)
    return noise


def layers(potentials, weights, layer_fraction):
    cdef size_t n = len(potentials)
    options = read_options({"layer_fraction": layer_fraction}, None, weights)
    low, high = empty(n, BOOL), empty(n, BOOL)
    values, low_out, high_out = <double*>data(potentials), <uint8_t*>data(low), <uint8_t*>data(high)
    call = begin(None, None)
    with nogil:
        status = lib.mc_layers(call.workspace, values, n, &options, low_out, high_out)
    call.finish(status)
    return low, high
