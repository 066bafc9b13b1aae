"""Cluster every step of a Numba-compiled simulation, without returning to Python."""

from ctypes import c_char_p, c_int, c_size_t, c_void_p

import numba
import numpy as np

import manifoldc

library = np.ctypeslib.load_library("libmanifoldc", manifoldc.get_library_dir())
library.mc_workspace_new.restype = c_void_p
library.mc_workspace_free.argtypes = library.mc_error_detail.argtypes = [c_void_p]
library.mc_error_detail.restype = c_char_p
cluster = library.mc_ghcpc
cluster.argtypes = [c_void_p, c_void_p, c_size_t, c_size_t, c_void_p, c_void_p]
cluster.restype = c_int


@numba.njit(nogil=True)
def simulate(workspace: int, x: np.ndarray, velocity: np.ndarray, labels: np.ndarray) -> int:
    """Move `x`, fill a row of `labels` at each step, and return the first bad status or 0."""
    n, d = x.shape
    for step in range(len(labels)):
        x += velocity
        status = cluster(workspace, x.ctypes.data, n, d, 0, labels[step].ctypes.data)
        if status != 0:
            return status
    return 0


def main() -> None:
    """Let one cloud of particles fly apart into two."""
    x = np.random.default_rng(0).normal(size=(400, 3))  # float64 and C-contiguous
    velocity = np.repeat([[1.5], [-1.5]], [250, 150], axis=0)
    labels = np.empty((6, len(x)), np.int32)
    workspace = library.mc_workspace_new()
    try:
        if simulate(workspace, x, velocity, labels):
            raise ValueError(library.mc_error_detail(workspace).decode())
    finally:
        library.mc_workspace_free(workspace)
    for step, row in enumerate(labels):
        print(f"step {step}: sizes {np.bincount(row).tolist()}")


if __name__ == "__main__":
    main()
