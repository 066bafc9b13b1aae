"""Races against the peers, side by side in one process, with all cores for all."""

import itertools
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import data
import numpy as np
import report
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.cluster import HDBSCAN
from sklearn.datasets import make_swiss_roll
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.neighbors import NearestNeighbors

import manifoldc as mc

RNG = np.random.default_rng(2027)
Runner = Callable[[], object]


def median_times(*runners: Runner) -> list[float]:
    """Take turns for 2 s and at least three rounds. A runner that takes over 10 s runs once."""
    times: list[list[float]] = [[] for _ in runners]
    start = time.perf_counter()
    while len(times[0]) < 3 or time.perf_counter() - start < 2:
        for runner, its_times in zip(runners, times, strict=True):
            if its_times and its_times[0] > 10:
                continue
            time.sleep(0.03)  # lets the last runner's spinning threads go idle
            begin, calls = time.perf_counter(), 0
            while time.perf_counter() - begin < 0.05:
                runner()
                calls += 1
            its_times.append((time.perf_counter() - begin) / calls)
    return [float(np.median(each)) for each in times]


def race(job: str, ours: Runner, peers: dict[str, Runner]) -> None:
    own, *theirs = median_times(ours, *peers.values())
    named = [f"{name} {report.duration(t)}" for name, t in zip(peers, theirs, strict=True)]
    report.row(job, report.duration(own), ", ".join(named), f"{min(theirs) / own:.1f}")


def fit(X: np.ndarray, estimator: Any, *arguments: Any, **options: Any) -> Runner:
    """Make a new estimator for each fit: Lumbermark and Genie keep the last array's tree."""
    return lambda: estimator(*arguments, **options).fit(X)


def start() -> None:
    report.header("Job", "manifoldc", "Peers", "Fastest peer / manifoldc")


def size(X: np.ndarray) -> str:
    return f"{len(X):,} x {X.shape[1]}"


def ghcpc(folder: Path) -> None:
    import fast_hdbscan
    from genieclust import Genie
    from lumbermark import Lumbermark

    start()
    fast_hdbscan.HDBSCAN().fit(data.blobs(300, 2, RNG))  # it compiles on first use
    shapes = [(100, 2), (500, 3), (2000, 3), (20_000, 2), (300_000, 3), (1_000_000, 2), (50_000, 8)]
    sets = [("", data.blobs(n, d, RNG)) for n, d in shapes]
    sets.append(("letter, ", data.real(folder, "letter")[0]))
    for name, X in sets:
        peers = {
            "Lumbermark": fit(X, Lumbermark, 4),
            "Genie": fit(X, Genie, 4),
            "fast_hdbscan": fit(X, fast_hdbscan.HDBSCAN, min_cluster_size=10),
        }
        if len(X) <= 50_000:  # it is quadratic
            peers["scikit-learn HDBSCAN"] = fit(X, HDBSCAN, 10, n_jobs=-1, copy=False)
        race(f"GHCPC, {name}{size(X)}", fit(X, mc.GHCPC), peers)


def fit_in_turn(frames: list[np.ndarray], estimator: Any, *arguments: Any) -> Runner:
    turns = itertools.cycle(frames)
    return lambda: estimator(*arguments).fit(next(turns))


def frames(_: Path) -> None:
    """Give each fit the next of many frames, whose branches the processor cannot learn by heart."""
    from genieclust import Genie
    from lumbermark import Lumbermark

    start()
    for n, d in ((100, 2), (500, 3), (2000, 3)):
        each = [data.blobs(n, d, RNG) for _ in range(50)]
        peers = {
            "Lumbermark": fit_in_turn(each, Lumbermark, 4),
            "Genie": fit_in_turn(each, Genie, 4),
        }
        race(f"GHCPC, {size(each[0])}", fit_in_turn(each, mc.GHCPC), peers)


def published(folder: Path) -> None:
    import fastcluster
    import pydpc

    start()
    for X in (data.blobs(500, 3, RNG), data.blobs(4000, 2, RNG), data.blobs(4000, 16, RNG)):
        peer = partial(pydpc.Cluster, X, autoplot=False)
        race(f"HCPC, {size(X)}", fit(X, mc.HCPC, 4), {"pydpc": peer})
    for X in (data.blobs(20_000, 2, RNG), data.real(folder, "letter")[0]):
        peer = partial(fastcluster.linkage_vector, X, "single")
        race(f"HCPC, {size(X)}", fit(X, mc.HCPC, 4), {"fastcluster single linkage": peer})
    X = data.blobs(4000, 3, RNG)
    in_numpy = {"NumPy": lambda: (1 / np.maximum(cdist(X, X), 0.01)).sum(axis=1)}
    race(f"potential, {size(X)}", partial(mc.potential, X), in_numpy)


def far_field(_: Path) -> None:
    import fmm3dpy

    start()
    X = data.blobs(300_000, 3, RNG)
    sources = {"sources": np.asfortranarray(X.T), "charges": np.ones(len(X))}
    peer = partial(fmm3dpy.lfmm3d, eps=1e-6, pg=1, **sources)
    race(f"potential to 1e-6, {size(X)}", partial(mc.potential, X, tolerance=1e-6), {"FMM3D": peer})


def graphs(folder: Path) -> None:
    start()
    low, high = data.blobs(300_000, 3, RNG), data.real(folder, "usps")[0]
    tree = {"SciPy KDTree": lambda: KDTree(low).query(low, 13, workers=-1)}
    race(f"12 neighbours, {size(low)}", partial(mc.neighbor_graph, low), tree)
    brute = {"scikit-learn": lambda: NearestNeighbors(n_neighbors=12).fit(high).kneighbors()}
    race(f"12 neighbours, usps, {size(high)}", partial(mc.neighbor_graph, high), brute)
    for n, sources in ((4000, np.arange(4000)), (200_000, np.arange(32))):
        graph = mc.neighbor_graph(make_swiss_roll(n, noise=0.05, random_state=0)[0], 10)
        ours = partial(mc.shortest_paths, graph, sources=sources, directed=False)
        peer = partial(dijkstra, graph, directed=False, indices=sources)
        race(f"shortest paths, {len(sources):,} sources, {n:,} nodes", ours, {"SciPy": peer})


def embedding(folder: Path) -> None:
    import tapkee

    start()
    for name, n in (("pendigits", 5000), ("usps", 2000)):
        X = data.real(folder, name)[0][:n]
        settings = {"num_neighbors": 12, "target_dimension": 10, "check_connectivity": False}
        peers = {
            "tapkee NPE": partial(tapkee.embed, np.asfortranarray(X.T), "npe", **settings),
            "scikit-learn LLE": fit(X, LocallyLinearEmbedding, n_neighbors=12, n_components=10),
        }
        race(f"GNPE, {name}, {size(X)}", fit(X, mc.GNPE, 10), peers)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    report.main(__doc__, ghcpc, frames, published, far_field, graphs, embedding)
