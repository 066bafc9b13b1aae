# cython: cdivision=True, cpow=True, infer_types=True
"""How every call begins and ends, and the checks that most calls share.

A call reads: begin, check, work, end. The first error sticks, so it can make all its checks and
then test `failed` once. A call on no rows succeeds and writes nothing, and its arrays may be NULL.
"""

from libc.stdint cimport int32_t

from manifoldc.core.calls.options cimport read_options
from manifoldc.core.header cimport MC_BAD_SHAPE, MC_OK, mc_options, mc_status, mc_workspace
from manifoldc.core.runtime.checks cimport check_pointer, check_size
from manifoldc.core.runtime.progress cimport finish_stage
from manifoldc.core.runtime.thread_pool cimport release_pool
from manifoldc.core.runtime.workspace cimport Workspace, fail
from manifoldc.core.space.entrance cimport RowInput
from manifoldc.core.space.metric cimport ALWAYS_EXACT
from manifoldc.core.space.neighbors cimport NeighborLists
from manifoldc.core.space.source cimport read_source


cdef inline Workspace* begin_call(mc_workspace* workspace) noexcept nogil:
    """Clear what the last call left. The generated dispatch has refused a NULL workspace."""
    ws = <Workspace*>workspace
    ws.scratch.used = 0
    ws.spare_size = 0
    ws.status = MC_OK
    ws.message[0] = 0
    ws.stage = NULL
    ws.next_report = 0
    return ws


cdef inline mc_status end_call(Workspace* ws) noexcept nogil:
    """Make the last report of progress, which can still cancel, and return the call's status."""
    finish_stage(ws)
    release_pool(&ws.pool)
    return ws.status


cdef inline void check_required(
    Workspace* ws, const char* name, const void* pointer, size_t n_rows
) noexcept nogil:
    """Check an argument that may be NULL only in a call on no rows."""
    if n_rows > 0:
        check_pointer(ws, name, pointer)


cdef inline RowInput read_rows(
    Workspace* ws, const void* x, size_t n, size_t d, const mc_options* options
) noexcept nogil:
    """Check the options and the shape of x. Its values are checked where they are first read."""
    cdef RowInput data
    data.n = n
    data.d = d
    data.options = read_options(ws, options)
    data.accuracy = ALWAYS_EXACT
    data.may_borrow = False
    data.x = read_source(ws, x, d, &data.options)
    if n > 0:
        check_size(ws, "X", n, d)
        if d == 0:
            fail(ws, MC_BAD_SHAPE, "X has no columns", 0, 0)
        check_pointer(ws, "X", x)
    return data


cdef inline NeighborLists read_neighbor_lists(
    Workspace* ws, const RowInput* data, int32_t* neighbors, double* distances
) noexcept nogil:
    """Check a caller's two tables of n x n_neighbors, but not their values."""
    cdef NeighborLists lists
    lists.k = data.options.n_neighbors
    lists.index = neighbors
    lists.length = distances
    check_size(ws, "the table of neighbours", data.n, lists.k)
    check_required(ws, "neighbors", neighbors, data.n)
    check_required(ws, "distances", distances, data.n)
    return lists
