# The stages that are not clusterings.


def potential(X, Options options not None, n_threads, listener):
    rows = view_rows(X, &options.values)
    potentials = empty(rows.n, FLOAT64)
    potentials_out = <double*>address_of(potentials)
    call = start_call(n_threads, listener)
    with nogil:
        status = lib.mc_potential(
            call.workspace, rows.x, rows.n, rows.d, &options.values, potentials_out
        )
    call.finish(status)
    return potentials


def potential_matrix(X, Options options not None, n_threads, listener):
    rows = view_rows(X, &options.values)
    matrix = new_matrix(rows.n, rows.n, FLOAT64)
    matrix_out = <double*>address_of(matrix)
    call = start_call(n_threads, listener)
    with nogil:
        status = lib.mc_potential_matrix(
            call.workspace, rows.x, rows.n, rows.d, &options.values, matrix_out
        )
    call.finish(status)
    return matrix


def edge_weighted_tree(X, Options options not None, n_threads, listener):
    rows = view_rows(X, &options.values)
    parent = empty(rows.n, INT32)
    rho = empty(rows.n, FLOAT64)
    parent_out = <int32_t*>address_of(parent)
    rho_out = <double*>address_of(rho)
    call = start_call(n_threads, listener)
    with nogil:
        status = lib.mc_edge_weighted_tree(
            call.workspace, rows.x, rows.n, rows.d, &options.values, parent_out, rho_out
        )
    call.finish(status)
    return parent, rho


def knee_noise(potentials, Options options not None):
    cdef size_t n = len(potentials)
    noise = empty(n, BOOL)
    potentials_in = <double*>address_of(potentials)
    noise_out = <uint8_t*>address_of(noise)
    call = start_call()
    with nogil:
        status = lib.mc_knee_noise(call.workspace, potentials_in, n, &options.values, noise_out)
    call.finish(status)
    return noise


def layers(potentials, Options options not None):
    cdef size_t n = len(potentials)
    low = empty(n, BOOL)
    high = empty(n, BOOL)
    potentials_in = <double*>address_of(potentials)
    low_out = <uint8_t*>address_of(low)
    high_out = <uint8_t*>address_of(high)
    call = start_call()
    with nogil:
        status = lib.mc_layers(call.workspace, potentials_in, n, &options.values, low_out, high_out)
    call.finish(status)
    return low, high
