# cython: freethreading_compatible=True
"""Cluster a stack of frames without the GIL."""

from libc.stdint cimport int32_t

cimport manifoldc.capi as mc

import numpy as np


def cluster_frames(const double[:, :, ::1] frames, size_t n_clusters=0):
    """Return a row of labels for each frame."""
    cdef size_t n = frames.shape[1], d = frames.shape[2]
    cdef Py_ssize_t frame
    cdef mc.mc_status status = mc.MC_OK
    cdef mc.mc_options options = mc.mc_default_options()
    cdef int32_t[:, ::1] labels = np.empty((frames.shape[0], n), np.int32)
    cdef mc.mc_workspace* workspace = mc.mc_workspace_new()
    options.n_clusters = n_clusters
    try:
        with nogil:
            for frame in range(frames.shape[0]):
                status = mc.mc_ghcpc(
                    workspace, &frames[frame, 0, 0], n, d, &options, &labels[frame, 0])
                if status != mc.MC_OK:
                    break
        if status != mc.MC_OK:
            raise ValueError(mc.mc_error_detail(workspace).decode())
    finally:
        mc.mc_workspace_free(workspace)
    return np.asarray(labels)
