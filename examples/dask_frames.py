"""Cluster a trajectory's frames across Dask workers.

To use many machines, give `Client` the address of their scheduler instead.
"""

import numpy as np
from distributed import Client, LocalCluster

import manifoldc as mc


def read_frame(step: int) -> np.ndarray:
    """Stand in for a trajectory reader: a droplet is added every four frames."""
    centres = 12.0 * np.arange(2 + step // 4)[:, None] * np.ones(3)
    return np.random.default_rng(step).normal(np.repeat(centres, 500, axis=0))


def count_droplets(step: int) -> int:
    """Read on the worker, so that no frame travels. Dask brings the parallelism."""
    return mc.GHCPC(n_threads=1).fit(read_frame(step)).n_clusters_


if __name__ == "__main__":
    with (
        LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as local,
        Client(local) as client,
    ):
        print("Droplets in each frame:", client.gather(client.map(count_droplets, range(12))))
