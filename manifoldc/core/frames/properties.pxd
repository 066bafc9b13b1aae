# cython: cdivision=True, cpow=True, infer_types=True
"""Each cluster's size, mass, centre and gyration, measured with the cluster in one piece.

A cluster's rows are put in order of their coordinates first, so that no sum depends on the order in
which they came.
"""

from libc.float cimport DBL_MIN
from libc.math cimport NAN, floor, frexp, ldexp, sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from manifoldc.core.frames.cluster_rows cimport (
    ClusterRows, cluster_size, list_cluster_rows, parallel_clusters,
)
from manifoldc.core.frames.percolation cimport is_open_axis, touches_own_image
from manifoldc.core.frames.unwrapping cimport Piece, gather_if_small, unwrap_along_tree
from manifoldc.core.header cimport mc_options, mc_properties
from manifoldc.core.runtime.checks cimport check_indices, check_weights, largest_magnitude
from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, alloc_flags
from manifoldc.core.runtime.parallel cimport start_threads, worker_count
from manifoldc.core.runtime.platform cimport CACHE_LINE_SIZE
from manifoldc.core.runtime.progress cimport begin_stage, interrupted
from manifoldc.core.runtime.sort cimport SortItem, sort_key, sort_run
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.box cimport read_cell, vectors_from_angles
from manifoldc.core.space.cell cimport (
    PeriodicCell, cell_fraction, is_periodic, is_slanted, subtract_multiple, wrap_point,
)
from manifoldc.core.space.entrance cimport RowInput
from manifoldc.core.space.lattice cimport Lattice, check_volume, set_vectors
from manifoldc.core.space.source cimport (
    check_source, copy_source_row, copy_source_values, source_value,
)

cdef enum:
    # The rough cost of each value, from which `start_threads` decides how many threads it repays.
    PROPERTIES_VALUE_NANOSECONDS = 15


cdef struct PropertiesJob:
    const RowInput* data
    PeriodicCell cell
    PeriodicCell given_cell  # with the caller's own vectors, and not the shortest
    const mc_properties* out
    ClusterRows clusters
    # These two are in the order of clusters.rows, with each cluster sorted.
    SortItem* members  # each one's row, as its index; as many spare items follow
    double* x
    uint8_t* is_large  # for each cluster, whether it was too large to be gathered in a task
    double* spare  # room for a piece's spare rows, for each worker


cdef inline PeriodicCell read_given_cell(
    Workspace* ws, const PeriodicCell* cell, const mc_options* options
) noexcept nogil:
    """Return a cell that `cell_fraction` measures in the caller's own vectors."""
    cdef PeriodicCell given = cell[0]
    cdef double from_angles[9]
    cdef Lattice lattice
    cdef Py_ssize_t dims = cell.dims
    cdef Py_ssize_t axis
    cdef const double* matrix = options.box
    if failed(ws) or not is_slanted(cell):
        return given
    if options.box_size != <size_t>(dims * dims):
        vectors_from_angles(ws, options.box, from_angles)
        matrix = from_angles
    lattice.dims = dims
    lattice.n_vectors = 0
    for axis in range(dims):
        if not is_open_axis(cell, axis):
            memcpy(lattice.vectors[lattice.n_vectors], matrix + axis * dims, dims * sizeof(double))
            lattice.n_vectors += 1
    check_volume(ws, &lattice)
    set_vectors(ws, &given, &lattice)
    return given


cdef inline void sort_members(
    const RowInput* data, SortItem* members, Py_ssize_t count, Py_ssize_t axis
) noexcept nogil:
    """Sort rows by their coordinates from `axis` on, and then by their weights."""
    cdef Py_ssize_t i, row
    cdef Py_ssize_t first = 0
    cdef double value
    if axis == data.d and data.options.weights == NULL:
        return
    for i in range(count):
        row = members[i].index
        value = source_value(&data.x, row, axis) if axis < data.d else data.options.weights[row]
        members[i].key = sort_key(value)
    sort_run(members, members + data.n, count)
    if axis == data.d:
        return
    for i in range(1, count + 1):
        if i == count or members[i].key != members[first].key:
            if i - first > 1:
                sort_members(data, members + first, i - first, axis + 1)
            first = i


cdef inline Piece piece_of(const PropertiesJob* job, Py_ssize_t cluster, int worker) noexcept nogil:
    return Piece(
        x=job.x + job.clusters.start[cluster] * job.data.d,
        count=cluster_size(&job.clusters, cluster),
        cell=&job.cell,
        spare=job.spare + worker * spare_size(job.data.d),
    )


cdef inline Py_ssize_t spare_size(Py_ssize_t dims) noexcept nogil:
    """Return the doubles in two rows, and in a gap that keeps workers off each other's line."""
    return 2 * dims + CACHE_LINE_SIZE // sizeof(double)


cdef inline double member_weight(const PropertiesJob* job, const SortItem* member) noexcept nogil:
    weights = job.data.options.weights
    return weights[member.index] if weights != NULL else 1


cdef inline double find_center(
    const PropertiesJob* job, const Piece* piece, const SortItem* members, double* center
) noexcept nogil:
    """Write the centre of mass, and return the mass. With no mass, the centre is NaN."""
    cdef Py_ssize_t dims = job.data.d
    cdef Py_ssize_t axis, i
    cdef double total
    cdef double mass = 0
    for i in range(piece.count):
        mass += member_weight(job, members + i)
    for axis in range(dims):
        # Offsets from a row of the cluster keep their digits, however far that is from the origin.
        total = 0
        for i in range(piece.count):
            total += member_weight(job, members + i) * (piece.x[i * dims + axis] - piece.x[axis])
        center[axis] = piece.x[axis] + total / mass if mass > 0 else NAN
    return mass


cdef inline double second_moment(
    const PropertiesJob* job, const Piece* piece, const SortItem* members, Py_ssize_t a,
    Py_ssize_t b,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double total = 0
    for i in range(piece.count):
        row = piece.x + i * job.data.d
        total += member_weight(job, members + i) * row[a] * row[b]
    return total


cdef inline double make_offsets(const Piece* piece, const double* center) noexcept nogil:
    """Turn the rows into offsets from the centre, in a unit that suits squares. Return it."""
    cdef Py_ssize_t dims = piece.cell.dims
    cdef Py_ssize_t i
    cdef double unit
    for i in range(piece.count):
        subtract_multiple(piece.x + i * dims, 1, center, dims)
    unit = power_below(max(largest_magnitude(piece.x, piece.count * dims), DBL_MIN))
    for i in range(piece.count * dims):
        piece.x[i] /= unit
    return unit


cdef inline double power_below(double value) noexcept nogil:
    """Return the largest power of two that is at most a positive normal value."""
    cdef int exponent = 0
    frexp(value, &exponent)
    return ldexp(0.5, exponent)


cdef inline void write_gyration(
    const PropertiesJob* job, Py_ssize_t cluster, const Piece* piece, const double* center,
    double mass,
) noexcept nogil:
    """Write the tensor and the radius. This uses up the piece's rows."""
    cdef Py_ssize_t dims = job.data.d
    cdef Py_ssize_t a, b
    cdef double moment
    cdef double trace = 0
    cdef double unit = make_offsets(piece, center) if mass > 0 else 1
    cdef bint wants_tensor = job.out.gyration != NULL
    members = job.members + job.clusters.start[cluster]
    for a in range(dims):
        for b in range(a, dims):
            if b > a and not wants_tensor:
                break
            moment = second_moment(job, piece, members, a, b) / mass if mass > 0 else NAN
            trace += moment if a == b else 0
            if wants_tensor:
                job.out.gyration[(cluster * dims + a) * dims + b] = moment * unit * unit
                job.out.gyration[(cluster * dims + b) * dims + a] = moment * unit * unit
    if job.out.radii != NULL:
        job.out.radii[cluster] = sqrt(trace) * unit


cdef inline void wrap_center(
    const PeriodicCell* cell, const double* center, double* wrapped
) noexcept nogil:
    """Write the image of a centre that is in the cell which the vectors span from the origin."""
    cdef Py_ssize_t i
    if not is_slanted(cell):
        wrap_point(cell, center, wrapped)
        return
    memcpy(wrapped, center, cell.dims * sizeof(double))
    for i in range(cell.n_vectors):
        vector = cell.vectors + i * cell.dims
        subtract_multiple(wrapped, floor(cell_fraction(cell, center, i)), vector, cell.dims)


cdef inline void write_properties(
    const PropertiesJob* job, Py_ssize_t cluster, const Piece* piece, bint percolates
) noexcept nogil:
    """Measure a cluster that is in one piece."""
    cdef Py_ssize_t dims = job.data.d
    cdef Py_ssize_t i, axis
    cdef double shift
    out = job.out
    members = job.members + job.clusters.start[cluster]
    center = piece.spare
    wrapped = piece.spare + dims
    cdef double mass = find_center(job, piece, members, center)
    if mass > 0:
        wrap_center(&job.given_cell, center, wrapped)
    for axis in range(dims):
        shift = wrapped[axis] - center[axis] if mass > 0 else 0
        if out.centers != NULL:
            out.centers[cluster * dims + axis] = wrapped[axis] if mass > 0 else NAN
        if out.unwrapped != NULL:
            for i in range(piece.count):
                out.unwrapped[members[i].index * dims + axis] = piece.x[i * dims + axis] + shift
    write_gyration(job, cluster, piece, center, mass)
    if out.sizes != NULL:
        out.sizes[cluster] = piece.count
    if out.masses != NULL:
        out.masses[cluster] = mass
    if out.percolates != NULL:
        out.percolates[cluster] = percolates


cdef inline void measure_if_small(void* context, Py_ssize_t cluster, int worker) noexcept nogil:
    job = <const PropertiesJob*>context
    cdef Py_ssize_t i
    piece = piece_of(job, cluster, worker)
    members = job.members + job.clusters.start[cluster]
    for i in range(piece.count):
        members[i].index = job.clusters.rows[job.clusters.start[cluster] + i]
    if piece.count > 1:
        sort_members(job.data, members, piece.count, 0)
    for i in range(piece.count):
        copy_source_row(&job.data.x, members[i].index, piece.x + i * job.data.d)
    if piece.count > 0 and is_periodic(&job.cell):
        job.is_large[cluster] = not gather_if_small(&piece, job.data.options.cutoff)
    if not job.is_large[cluster]:
        write_properties(job, cluster, &piece, percolates=False)


cdef inline void measure_large_cluster(
    Workspace* ws, const PropertiesJob* job, Py_ssize_t cluster
) noexcept nogil:
    cdef bint percolates = False
    cdef double cutoff = job.data.options.cutoff
    piece = piece_of(job, cluster, 0)
    cdef double step = unwrap_along_tree(ws, &piece, &job.data.options)
    if job.out.percolates != NULL and not failed(ws):
        percolates = touches_own_image(ws, &piece, cutoff if cutoff > 0 else step)
    write_properties(job, cluster, &piece, percolates)


cdef inline void measure_clusters(
    Workspace* ws, const RowInput* data, const int32_t* labels, Py_ssize_t n_clusters,
    const mc_properties* out,
) noexcept nogil:
    """Check at least one row, and write the properties that are wanted."""
    cdef PropertiesJob job
    cdef Py_ssize_t cluster
    begin_stage(ws, "properties")
    start_threads(ws, <double>data.n * data.d * PROPERTIES_VALUE_NANOSECONDS)
    check_source(ws, &data.x, data.n)
    check_weights(ws, data.options.weights, data.n)
    check_indices(ws, "labels", labels, data.n, -1, n_clusters)
    job.data = data
    job.cell = read_cell(ws, &data.options, data.d)
    job.given_cell = read_given_cell(ws, &job.cell, &data.options)
    job.out = out
    job.clusters = list_cluster_rows(ws, labels, data.n, n_clusters)
    job.is_large = alloc_flags(ws, max(n_clusters, data.n))
    job.members = <SortItem*>alloc(ws, 2 * data.n, sizeof(SortItem))
    job.x = alloc_doubles(ws, data.n * data.d)
    job.spare = alloc_doubles(ws, worker_count(ws) * spare_size(data.d))
    if failed(ws):
        return

    if out.unwrapped != NULL:  # A row that is in no cluster stays where it is.
        copy_source_values(&data.x, 0, data.n * data.d, out.unwrapped)
    parallel_clusters(ws, measure_if_small, &job, &job.clusters)
    for cluster in range(n_clusters):
        if job.is_large[cluster] and not interrupted(ws, 0):
            measure_large_cluster(ws, &job, cluster)
