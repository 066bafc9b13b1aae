# cython: cdivision=True, cpow=True, infer_types=True
"""What stands in for core/ghcpc/fitted.pxd in the probe: scorers that fit.py can replace."""

from libc.stdint cimport int32_t

from manifoldc.core.ghcpc.network cimport Network


cdef extern from *:
    """
    static int32_t PROBE_WIDTHS[3][4] = {{1, 8, 8, 8}, {1, 8, 8, 8}, {1, 8, 8, 8}};
    static float PROBE_WEIGHTS[3][3 * 81 * 80];
    """
    int32_t** PROBE_WIDTHS
    float** PROBE_WEIGHTS


cdef inline Network branch_scorer() noexcept nogil:
    return Network(widths=PROBE_WIDTHS[0], weights=PROBE_WEIGHTS[0])


cdef inline Network context_scorer() noexcept nogil:
    return Network(widths=PROBE_WIDTHS[1], weights=PROBE_WEIGHTS[1])


cdef inline Network point_scorer() noexcept nogil:
    return Network(widths=PROBE_WIDTHS[2], weights=PROBE_WEIGHTS[2])
