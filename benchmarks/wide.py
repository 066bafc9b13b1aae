"""Wide data: the clusterers, the approximate search at equal recall, growth and memory."""

import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import data
import numpy as np
import report
from races import fit, median_times, race, size, start

import manifoldc as mc

RNG = np.random.default_rng(2027)
K = 12
# A search returns the K neighbours of each row, and may add the row itself.
Search = Callable[[], np.ndarray]


def embeddings(n: int, d: int = 384, count: int = 200) -> np.ndarray:
    """Return unit float32 rows: classes with 24 inner dimensions, in noise along all d."""
    X = np.empty((n, d), np.float32)
    classes = RNG.integers(count, size=n)
    for each in range(count):
        rows = np.flatnonzero(classes == each)
        axes = RNG.normal(size=(24, d)) / np.sqrt(np.arange(1, 25))[:, None]
        inner = RNG.normal(size=(len(rows), 24)) @ axes
        block = RNG.normal(size=d) + inner + RNG.normal(size=(len(rows), d))
        X[rows] = block / np.linalg.norm(block, axis=1, keepdims=True)
    return X


def sets(folder: Path) -> list[tuple[str, np.ndarray]]:
    usps = data.real(folder, "usps")[0].astype(np.float32)
    return [("usps, ", usps), ("", embeddings(20_000)), ("", embeddings(100_000))]


def clusterers(folder: Path) -> None:
    from evoc import EVoC
    from fast_hdbscan import HDBSCAN

    start()
    for name, X in sets(folder):
        peers = {"fast_hdbscan": fit(X, HDBSCAN, min_cluster_size=15), "EVoC": fit(X, EVoC)}
        if name:  # They compile on first use.
            for peer in peers.values():
                peer()
        race(f"GHCPC, {name}{size(X)}", fit(X, mc.GHCPC), peers)


def recall_meter(X: np.ndarray) -> Callable[[np.ndarray], float]:
    """Return a function that measures the recall of lists of neighbours, on 500 rows."""
    rows = RNG.choice(len(X), 500, replace=False)
    keys = np.einsum("ij,ij->i", X, X) - 2 * X[rows] @ X.T
    keys[np.arange(len(rows)), rows] = np.inf
    truth = np.argpartition(keys, K)[:, :K]
    return lambda lists: (truth[:, :, None] == lists[rows, None]).any(axis=2).mean()


def own_search(X: np.ndarray) -> np.ndarray:
    graph = mc.neighbor_graph(X, K, exact=False)
    return graph.indices[graph.indptr[:-1, None] + np.arange(K)]


def faiss_ivf(X: np.ndarray, n_probes: int) -> np.ndarray:
    import faiss

    index = faiss.index_factory(X.shape[1], f"IVF{int(len(X) ** 0.5)},Flat")
    index.cp.niter = 10
    index.train(X)
    index.add(X)
    index.nprobe = n_probes
    return index.search(X, K + 1)[1]


def faiss_hnsw(X: np.ndarray, beam: int) -> np.ndarray:
    import faiss

    index = faiss.IndexHNSWFlat(X.shape[1], 16)
    index.add(X)
    index.hnsw.efSearch = beam
    return index.search(X, K + 1)[1]


def nn_descent(X: np.ndarray, n_neighbors: int) -> np.ndarray:
    from pynndescent import NNDescent

    return NNDescent(X, n_neighbors=n_neighbors, n_jobs=-1).neighbor_graph[0][:, : K + 1]


def first_to_reach(
    searches: Iterable[Search], recall_of: Callable[[np.ndarray], float], wanted: float
) -> tuple[float, float]:
    """Return the time and recall of the first search that has the wanted recall, or of the last."""
    for search in searches:
        begin = time.perf_counter()
        lists = search()
        seconds = time.perf_counter() - begin
        if (recall := recall_of(lists)) >= wanted:
            break
    return seconds, recall


def search(folder: Path) -> None:
    """Each peer builds its index and searches, with the least effort that comes within 0.005."""
    efforts = {
        faiss_ivf: (1, 2, 4, 8, 16, 32, 64),
        faiss_hnsw: (16, 32, 64, 128, 256),
        nn_descent: (K + 1, 16, 20, 30, 45),
    }
    nn_descent(embeddings(2000), K + 1)  # It compiles on first use.
    names = ("manifoldc", "faiss IVF", "faiss HNSW", "pynndescent")
    report.header(f"{K} neighbours: time (recall)", *names, "Fastest peer / manifoldc")
    for name, X in sets(folder):
        recall_of = recall_meter(X)
        results = [(median_times(partial(own_search, X))[0], recall_of(own_search(X)))]
        for peer, levels in efforts.items():
            searches = (partial(peer, X, level) for level in levels)
            results.append(first_to_reach(searches, recall_of, results[0][1] - 0.005))
        cells = [f"{report.duration(seconds)} ({recall:.3f})" for seconds, recall in results]
        ratio = min(seconds for seconds, _ in results[1:]) / results[0][0]
        report.row(f"{name}{size(X)}", *cells, f"{ratio:.1f}")


def fit_from_file(path: Path) -> tuple[float, float]:
    """Return a fit's time, and its peak memory beyond the input as a multiple of the input."""
    X = np.load(path)
    unit = 1 if sys.platform == "darwin" else 1024
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    begin = time.perf_counter()
    mc.GHCPC().fit(X)
    seconds = time.perf_counter() - begin
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * unit / X.nbytes


def growth(_: Path) -> None:
    """Each fit has a process of its own, started while this one is still small."""
    report.header("GHCPC", "Time", "Memory beyond the input, in inputs")
    context = multiprocessing.get_context("forkserver")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.npy"
        for n in (10_000, 100_000, 1_000_000):
            with context.Pool(1) as pool:
                np.save(path, embeddings(n))
                seconds, memory = pool.apply(fit_from_file, (path,))
            report.row(f"{n:,} x 384", report.duration(seconds), f"{memory:.2f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    report.main(__doc__, clusterers, search, growth)
