# cython: freethreading_compatible=True
"""The only extension: arrays in, and statuses out as exceptions.

Callers pass arrays of the right type and length, which _support/inputs.py makes. All but X are
C-contiguous.
Each function allocates its outputs, starts a call, and runs the C function without the GIL.
"""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.number cimport PyIndex_Check
from libc.limits cimport INT_MAX
from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

cimport manifoldc.core.header as lib
from manifoldc.core.header cimport (
    mc_graph, mc_options, mc_paths, mc_predictor, mc_status, mc_workspace,
)
from manifoldc.core.runtime.cpu_quota cimport read_cpu_quota
from manifoldc.core.runtime.platform cimport (
    ask_for_huge_pages, atomic_get, atomic_set, clock_seconds,
)
from manifoldc.core.runtime.thread_count cimport allowed_threads

import os
from _thread import allocate_lock
from collections import deque

from numpy import bool_, dtype, empty, floating

MAX_ROWS = lib.MC_MAX_ROWS
MAX_CELLS = lib.MC_MAX_CELLS

include "arrays.pxi"
include "threads.pxi"
include "call.pxi"
include "options.pxi"
include "from_header.pxi"  # written by the build: Options, and the fields of a model
include "clustering.pxi"
include "frames.pxi"
include "stages.pxi"
include "graphs.pxi"

# The signatures of the public functions take their defaults from here.
DEFAULTS = Options()
