# cython: cdivision=True, cpow=True, infer_types=True
"""What stands in for core/ghcpc/fitted.pxd in the probe: weights that fit.py can replace."""


cdef extern from *:
    """
    static float BRANCH_WEIGHTS[1 << 16];
    static float CONTEXT_WEIGHTS[1 << 16];
    static const float POINT_WEIGHTS[1 << 16];
    """
    float* BRANCH_WEIGHTS
    float* CONTEXT_WEIGHTS
    const float* POINT_WEIGHTS
