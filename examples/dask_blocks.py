"""Fit a sample of an array that is larger than memory, and label the array block by block.

Usage: python dask_blocks.py [rows]. Only a few blocks are in memory at a time.
"""

import sys

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import manifoldc as mc


def open_rows(n_rows: int) -> da.Array:
    """Stand in for `da.from_zarr`: three blobs, made a block at a time."""
    rng, block = da.random.default_rng(0), 100_000
    blob = rng.integers(3, size=(n_rows, 1), chunks=(block, 1))
    return 10 * blob + rng.normal(size=(n_rows, 3), chunks=(block, 3))  # blocks of whole rows


def label(block: np.ndarray, model: mc.GHCPC) -> np.ndarray:
    """Each worker builds the model's search index once, at its first block."""
    return model.predict(block)


if __name__ == "__main__":
    with (
        LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as local,
        Client(local) as client,
    ):
        X = open_rows(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
        # A strided slice is a view, which would keep its whole block alive.
        sample = X[:: max(len(X) // 20_000, 1)].map_blocks(np.copy).compute()
        model = client.scatter(mc.GHCPC(n_threads=1).fit(sample))
        labels = X.map_blocks(label, model, drop_axis=1, dtype=np.int32)
        print("Share of each cluster:", (da.bincount(labels).compute() / len(X)).round(2).tolist())
