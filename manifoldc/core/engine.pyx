# cython: cdivision=True, cpow=True, infer_types=True
"""The calls of manifoldc.h as one unit, which setup.py compiles for each instruction set."""

include "calls/clustering.pxi"
include "calls/stages.pxi"
include "calls/graphs.pxi"
