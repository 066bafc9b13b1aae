# cython: cdivision=True, cpow=True, infer_types=True
"""The potential between every two rows, as a matrix."""

from libc.stdint cimport int32_t

from manifoldc.core.potential.pair_kernel cimport PairKernel, fill_pulls, make_pair_kernel
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges
from manifoldc.core.runtime.progress cimport begin_step
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.entrance cimport Rows
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.metric cimport PowerOfTwo, length_exponent, power_of_two, times_power
from manifoldc.core.space.points cimport Points


cdef struct PotentialMatrixJob:
    PairKernel kernel
    const Rows* rows
    PowerOfTwo to_caller  # turns a pull into the caller's units
    double* matrix  # (rows.count, rows.count), written


cdef inline void complete_matrix_row(const PotentialMatrixJob* job, Py_ssize_t row) noexcept nogil:
    """Given a column for each distinct point, fill those of repeated rows and the diagonal."""
    cdef Py_ssize_t n_rows = job.rows.count
    cdef Py_ssize_t column
    points = job.kernel.points
    out = job.matrix + row * n_rows
    if points.count < n_rows:
        for column in range(n_rows):
            out[column] = out[points.origin[job.rows.point[column]]]
    out[row] = 0


cdef inline void fill_matrix_rows(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Fill up to LANES rows of the matrix, a leaf of columns at a time."""
    cdef const PotentialMatrixJob* job = <PotentialMatrixJob*>context
    cdef Py_ssize_t n_rows = job.rows.count
    cdef double tile[LANES * LANES]
    cdef int32_t listed[LANES]
    cdef Py_ssize_t i, index, leaf, leaf_size, lane, column, row
    points = job.kernel.points
    for i in range(LANES):
        listed[i] = job.rows.point[min(first + i, stop - 1)]

    for index in range(ceil_div(points.count, LANES)):
        leaf = index * LANES
        leaf_size = min(<Py_ssize_t>LANES, points.count - leaf)
        fill_pulls(&job.kernel, leaf, listed, tile)
        for i in range(stop - first):
            out = job.matrix + (first + i) * n_rows
            for lane in range(leaf_size):
                column = points.origin[leaf + lane]
                out[column] = -times_power(tile[i * LANES + lane], job.to_caller)

    for row in range(first, stop):
        complete_matrix_row(job, row)


cdef inline void fill_potential_matrix(
    Workspace* ws, const Points* points, const Rows* rows, double delta, double* matrix
) noexcept nogil:
    """Write minus the pull between every two rows, in the caller's units. The diagonal is 0."""
    cdef PotentialMatrixJob job
    job.kernel = make_pair_kernel(ws, points, delta)
    job.rows = rows
    job.to_caller = power_of_two(length_exponent(&points.space))
    job.matrix = matrix
    begin_step(ws, 1)
    parallel_ranges(ws, fill_matrix_rows, &job, rows.count, LANES)
