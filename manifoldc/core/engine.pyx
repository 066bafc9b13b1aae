# cython: cdivision=True, cpow=True, infer_types=True
"""The calls of manifoldc.h as one unit, which setup.py compiles for each instruction set.

The calls are in .pxi files, because a .pxd file cannot define a public function.
"""

include "calls/clustering.pxi"
include "calls/models.pxi"
include "calls/frames.pxi"
include "calls/stages.pxi"
include "calls/graphs.pxi"
include "calls/embedding.pxi"
