"""Friends of friends against its peers, and what a triclinic cell and tracking add to a fit."""

import itertools
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import report
from races import RNG, Runner, fit, median_times, race, start
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

import manifoldc as mc

CUTOFF = 1.5
# GROMACS's rhombic dodecahedron, with the volume of a unit cube.
DODECAHEDRON = np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0.5**0.5]]) * 2 ** (1 / 6)


def vapour(n: int, shape: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return n rows at a density of 0.1, half of them in droplets of 150, and their cell."""
    cell = (np.eye(3) if shape is None else shape) * (n / 0.1) ** (1 / 3)
    rng = np.random.default_rng(n)  # so that two cells hold much the same droplets
    centres = rng.uniform(size=(max(n // 300, 1), 3)) @ cell
    droplets = rng.normal(centres[rng.integers(len(centres), size=n // 2)], 2)
    fractions = np.vstack([droplets @ np.linalg.inv(cell), rng.uniform(size=(n - n // 2, 3))])
    return fractions % 1 @ cell, cell


def with_scipy(X: np.ndarray, side: float) -> object:
    pairs = KDTree(X, boxsize=side).query_pairs(CUTOFF, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs), bool), pairs.T), shape=(len(X), len(X)))
    return connected_components(graph, directed=False)


def cutoff(_: Path) -> None:
    import dbscan
    import freud

    start()
    for n in (300, 3000, 100_000, 1_000_000):
        X, cell = vapour(n)
        side = cell[0, 0]
        system = freud.Box.cube(side), (X - side / 2).astype(np.float32)
        peers = {
            "freud": partial(freud.cluster.Cluster().compute, system, neighbors={"r_max": CUTOFF}),
            "SciPy": partial(with_scipy, X, side),
            "dbscan, with no box": partial(dbscan.DBSCAN, X, CUTOFF, 1),
        }
        race(f"friends of friends, {n:,}", fit(X, mc.FriendsOfFriends, CUTOFF, box=side), peers)

    X = vapour(100_000)[0]
    sets = [("vapour", X, CUTOFF), ("8 dimensions", RNG.normal(size=(20_000, 8)), 1.0)]
    for radius in (0.05, 1.0):
        clump = np.vstack([RNG.normal(size=(200_000, 3)), RNG.uniform(-1e6, 1e6, (10, 3))])
        sets.append((f"a clump in a vast space, cutoff {radius:g} sigma", clump, radius))
    for name, X, radius in sets:
        ours = fit(X, mc.FriendsOfFriends, radius, min_samples=6)
        race(f"DBSCAN, {len(X):,}, {name}", ours, {"dbscan": partial(dbscan.DBSCAN, X, radius, 6)})


def compare(job: str, plain: Runner, *others: Runner) -> None:
    own, *theirs = median_times(plain, *others)
    report.row(job, report.duration(own), *(f"{each / own:.2f}" for each in theirs))


def triclinic(_: Path) -> None:
    report.header("Job", "In a cube", "Dodecahedron / cube")
    jobs = {"FriendsOfFriends": partial(mc.FriendsOfFriends, CUTOFF), "GHCPC": mc.GHCPC}
    for (name, estimator), n in itertools.product(jobs.items(), (3000, 100_000)):
        frames = vapour(n), vapour(n, DODECAHEDRON)
        compare(f"{name}, {n:,}", *(fit(X, estimator, box=cell) for X, cell in frames))


def on_frames(frames: list[np.ndarray], step: Any, **options: Any) -> Runner:
    """Take one step for each call, there and back through the frames."""
    turns = itertools.cycle(frames + frames[-2:0:-1])
    return lambda: step(next(turns), **options)


def tracking(_: Path) -> None:
    report.header("Job", "The fit alone", "By place / fit", "By particle / fit")
    jobs = {
        "GHCPC": partial(mc.GHCPC, min_cluster_size=20, assign_noise=False),
        "FriendsOfFriends": partial(mc.FriendsOfFriends, CUTOFF, min_cluster_size=20),
        "FriendsOfFriends, the vapour too": partial(mc.FriendsOfFriends, CUTOFF),
    }
    for (name, make), n in itertools.product(jobs.items(), (3000, 100_000)):
        X, cell = vapour(n)
        frames = list(X + RNG.normal(0, 0.1, (6, n, 3)).cumsum(axis=0))
        estimator = make(box=cell[0, 0])
        compare(
            f"{name}, {n:,}",
            on_frames(frames, estimator.fit),
            on_frames(frames, mc.Tracker(estimator).update),
            on_frames(frames, mc.Tracker(estimator).update, particle_ids=np.arange(n)),
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    report.main(__doc__, cutoff, triclinic, tracking)
