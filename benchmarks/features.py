"""Time every public feature through Python and through C, and measure memory (Linux only)."""

import atexit
import ctypes
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import data
import numpy as np
import report
from scipy.spatial.distance import cdist

import manifoldc as mc
from manifoldc._binding import extension

RNG = np.random.default_rng(2028)
SMALL, LARGE = 700, 200_000
Runner = Callable[[], object]
ROUNDS = 3
SMALL_ROUNDS = 10


def fit(estimator: Any, weighted: bool = False, **options: Any) -> Callable[..., Runner]:
    def make(X: np.ndarray, threads: int) -> Runner:
        weights = {"sample_weight": 1.0 + np.arange(len(X)) % 3} if weighted else {}
        return partial(estimator(n_threads=threads, **options).fit, X, **weights)

    return make


def function(called: Any, **options: Any) -> Callable[..., Runner]:
    return lambda X, threads: partial(called, X, n_threads=threads, **options)


def after_fit(estimator: Any, method: str, argument: Any) -> Callable[..., Runner]:
    return lambda X, threads: partial(
        getattr(estimator(n_threads=threads).fit(X), method), argument(X)
    )


def on_graph(called: Callable[..., Runner]) -> Callable[..., Runner]:
    return lambda X, threads: called(mc.neighbor_graph(X), threads)


# For each feature: what makes its call, and the rows of its large input.
FEATURES: dict[str, tuple[Callable[..., Runner], int]] = {
    "GHCPC": (fit(mc.GHCPC), LARGE),
    **{
        f"GHCPC, {metric}": (fit(mc.GHCPC, metric=metric), LARGE)
        for metric in ("sqeuclidean", "manhattan", "cosine")
    },
    "GHCPC, box": (fit(mc.GHCPC, box=60), LARGE),
    "GHCPC, weights": (fit(mc.GHCPC, weighted=True), LARGE),
    "GHCPC, precomputed": (fit(mc.GHCPC, metric="precomputed"), 5000),
    "sparse graph, GHCPC": (on_graph(fit(mc.GHCPC, metric="precomputed")), LARGE),
    **{each.__name__: (fit(each), 20_000) for each in (mc.HCPC, mc.PHA, mc.CSPV)},
    "potential": (function(mc.potential), LARGE),
    "potential_matrix": (function(mc.potential_matrix), 5000),
    "edge_weighted_tree": (function(mc.edge_weighted_tree), 20_000),
    "gamma_clusters": (function(mc.gamma_clusters), 20_000),
    "minimum_linkage": (function(mc.minimum_linkage), LARGE),
    "knee_noise": (lambda X, _: partial(mc.knee_noise, X.ravel()[: len(X)]), LARGE),
    "layers": (lambda X, _: partial(mc.layers, X.ravel()[: len(X)]), LARGE),
    "predict, one row": (after_fit(mc.GHCPC, "predict", lambda X: X[:1]), LARGE),
    "predict, all rows": (after_fit(mc.GHCPC, "predict", lambda X: X), LARGE),
    "cut": (after_fit(mc.GHCPC, "cut", lambda _: 7), LARGE),
    "Tracker": (
        lambda X, threads: partial(mc.Tracker(mc.GHCPC(n_threads=threads)).update, X),
        LARGE,
    ),
    "neighbor_graph": (function(mc.neighbor_graph), LARGE),
    "geodesic_neighbors": (function(mc.geodesic_neighbors), LARGE),
    "shortest_paths, 16 sources": (
        on_graph(function(mc.shortest_paths, sources=np.arange(16), directed=False)),
        LARGE,
    ),
    "geodesic_distances, 16 sources": (
        function(mc.geodesic_distances, sources=np.arange(16)),
        LARGE,
    ),
    "NPE": (fit(mc.NPE), LARGE),
    "GNPE": (fit(mc.GNPE), LARGE),
    "transform": (after_fit(mc.GNPE, "transform", lambda X: X), LARGE),
}


def times(runner: Runner, seconds: float = 0.2, least: int = 3) -> np.ndarray:
    """Return the times of warm calls."""
    runner()
    found, start = [], time.perf_counter()
    while len(found) < least or time.perf_counter() - start < seconds:
        begin = time.perf_counter()
        runner()
        found.append(time.perf_counter() - begin)
    return np.array(found)


def in_python(runner: Runner) -> float:
    return float(np.median(times(runner)))


@cache
def c_program() -> Path:
    source, library = Path(__file__).with_suffix(".c"), Path(mc.get_library_dir(), "libmanifoldc.a")
    program = Path(tempfile.mkdtemp(), "features")
    atexit.register(shutil.rmtree, program.parent)
    flags = ["-O2", f"-I{mc.get_include()}", "-lm", "-pthread", "-o", program]
    subprocess.run(["cc", source, library, *flags], check=True)
    return program


def in_c(name: str, X: np.ndarray, threads: int) -> float:
    """Return the median time through the C library, or 0 if it has no such feature."""
    command = [c_program(), name, *map(str, (threads, *X.shape))]
    return float(subprocess.check_output(command, input=X.tobytes()) or 0)


def extra_megabytes(runner: Runner) -> float:
    """Return how far a cold call raises the process's resident memory, at its peak."""

    def megabytes(field: str) -> float:
        return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 977

    extension.release_memory()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    runner()
    return megabytes("VmHWM") - before


def feature_input(name: str, n_rows: int) -> np.ndarray:
    X = data.blobs(n_rows, 3, np.random.default_rng(n_rows))
    return cdist(X, X) if "precomputed" in name else X


def small_times() -> dict[str, np.ndarray]:
    """Return each feature's best times on its small input, in Python and in C.

    How near the two cores are changes by the second. So a round goes through all the features.
    """
    found: dict[str, list] = {name: [] for name in FEATURES}
    for _ in range(SMALL_ROUNDS):
        for name, (make, _n_rows) in FEATURES.items():
            X = feature_input(name, SMALL)
            found[name].append([np.median(times(make(X, 2), 0.03)), in_c(name, X, 2)])
    return {name: np.min(rounds, axis=0) for name, rounds in found.items()}


def every_feature(_: Path) -> None:
    small = small_times()
    report.header(
        "Feature", f"{SMALL} rows: Python", "C", "Large: rows", "Python, 1 thread", "Python, 2",
        "C, 1", "C, 2", "Peak MB",
    )  # fmt: skip
    for name, (make, n_rows) in FEATURES.items():
        large = feature_input(name, n_rows)
        meters = [partial(in_python, make(large, threads)) for threads in (1, 2)]
        meters += [partial(in_c, name, large, threads) for threads in (1, 2)]
        # The machine's speed drifts for seconds at a time, so the cells take turns.
        seconds = np.min([[meter() for meter in meters] for _ in range(ROUNDS)], axis=0)
        cells = [report.duration(each) if each else "-" for each in (*small[name], *seconds)]
        peak = round(extra_megabytes(make(large, 2)))
        report.row(name, *cells[:2], f"{n_rows:,}", *cells[2:], peak)


def frames(_: Path) -> None:
    report.header("GHCPC on changing frames", "Median", "99th percentile", "Ratio")
    for n, d in ((100, 2), (500, 3), (2000, 3), (20_000, 2)):
        model, stream = mc.GHCPC(), [data.blobs(n, d, RNG) for _ in range(50)]
        taken = np.concatenate([times(partial(model.fit, X), 0, 1) for X in stream * 20])
        median, slow = np.percentile(taken, [50, 99])
        report.row(f"{n:,} x {d}", *map(report.duration, (median, slow)), f"{slow / median:.2f}")


def growth(_: Path) -> None:
    report.header(
        "Fit", "100,000 rows", "1,000,000", "Ratio", "Ratio in C", "1 thread / 2",
        "Peak MB at each size",
    )  # fmt: skip
    for estimator, d in ((mc.GHCPC, 2), (mc.GHCPC, 3), (mc.HCPC, 2), (mc.HCPC, 3), (mc.GNPE, 3)):
        small, large = data.blobs(100_000, d, RNG), data.blobs(1_000_000, d, RNG)
        runners = [fit(estimator)(*each) for each in ((small, 2), (large, 2), (large, 1))]
        rounds = []  # in turn, since the machine's speed drifts
        for _ in range(7 if estimator is mc.GHCPC else 1):
            first, second, alone = (np.median(times(runner, 0.2, 1)) for runner in runners)
            in_library = np.nan
            if estimator is mc.GHCPC:
                in_library = in_c("GHCPC", large, 2) / in_c("GHCPC", small, 2)
            rounds.append((first, second, second / first, in_library, alone / second))
        first, second, *ratios = np.median(rounds, axis=0)
        report.row(
            f"{estimator.__name__}, {d} dimensions",
            *map(report.duration, (first, second)),
            *("-" if np.isnan(ratio) else f"{ratio:#.3g}" for ratio in ratios),
            ", ".join(f"{extra_megabytes(runner):.0f}" for runner in runners[:2]),
        )


def pair_kernel(_: Path) -> None:
    report.header("Exact potential, one thread", "Million pairs a second")
    for d in (2, 3, 16, 64):
        X = data.blobs(10_000, d, RNG)
        best = times(partial(mc.potential, X, delta=0.01, tolerance=0, n_threads=1), 1).min()
        report.row(f"{d} dimensions, {extension.simd()}", f"{len(X) ** 2 / 2e6 / best:,.0f}")


if __name__ == "__main__":
    report.main(__doc__, every_feature, frames, growth, pair_kernel)
