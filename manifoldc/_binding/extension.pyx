"""The only extension: arrays in, statuses out as exceptions.

Callers pass C-contiguous arrays of the right type and length; `_inputs` sees to that.
"""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.number cimport PyIndex_Check
from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t

cimport manifoldc.core.header as lib
from manifoldc.core.runtime.platform cimport clock_seconds
from manifoldc.core.header cimport (
    mc_graph, mc_model, mc_options, mc_paths, mc_predictor, mc_status, mc_workspace,
)

import os

from numpy import bool_, dtype, empty, floating

MAX_ROWS, MAX_CELLS = lib.MC_MAX_ROWS, lib.MC_MAX_CELLS
cdef object BOOL = dtype("bool"), INT32 = dtype("int32")


cdef void* data(array) except? NULL:
    """Return the address of an array or of bytes, or NULL for None. Keep the owner alive."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    address = view.buf
    PyBuffer_Release(&view)
    return address


cdef new_matrix(rows, columns, kind="float64"):
    """Refuse at once what the system would grant and then be unable to hold."""
    size = rows * columns * dtype(kind).itemsize
    if size > 1e8 and hasattr(os, "sysconf"):  # Windows refuses by itself
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if size > memory:
            raise MemoryError(
                f"a result of {rows:,} x {columns:,} {kind} needs {size / 1e9:,.1f} GB, "
                f"and this machine has {memory / 1e9:,.1f} GB"
            )
    return empty((rows, columns), kind)


include "options.pxi"
include "call.pxi"
include "clustering.pxi"
include "stages.pxi"
include "graphs.pxi"
