"""What real data suffers: background, stray rows, correlated rows and rounding."""

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from .draws import between, jitter, one_of
from .geometry import lengths, on_sphere, typical_spacing


def background(rng: Generator, X: np.ndarray, count: int) -> np.ndarray:
    """Draw background for X, which lies on the unit sphere if X does."""
    rows = background_around(rng, X, count)
    if np.allclose(lengths(X), 1):
        return on_sphere(rng.normal(size=rows.shape))
    return rows


def background_around(rng: Generator, X: np.ndarray, count: int) -> np.ndarray:
    """Draw rows around X that are even, sloping or themselves a broad cloud."""
    n, d = X.shape
    kinds = ["even"] * 4 + ["slope"]
    if count < n / 3:
        kinds.append("cloud")
    kind = rng.choice(kinds)
    if d > 5 or kind == "cloud":
        width = X.std(axis=0) * (1.2 if d > 5 else 1.5)
        return X.mean(axis=0) + width * (rng.normal(size=(count, d)) + rng.normal(0, 0.3, d))
    places = rng.uniform(size=(count, d))
    if kind == "slope":
        places[:, 0] **= 0.6
    return X.min(axis=0) + np.ptp(X, axis=0) * (0.5 + (places - 0.5) * rng.uniform(1, 1.4))


def threads(rng: Generator, X: np.ndarray) -> np.ndarray:
    """Draw thin lines of background that run between rows of X."""
    n = len(X)
    spacing = typical_spacing(X, X[:: n // 100 + 1])
    lines = []
    for _ in range(rng.integers(1, 5)):
        start, end = X[rng.integers(n, size=2)]
        count = min(int(np.linalg.norm(start - end) / spacing * rng.uniform(0.3, 1.2)), n // 30)
        line = start + rng.uniform(size=(count, 1)) * (end - start)
        lines.append(jitter(rng, line, spacing * rng.uniform(0, 1)))
    return np.vstack(lines)


def sentinel(rng: Generator, X: np.ndarray) -> np.ndarray:
    """Draw one row far outside X, as a code for a missing value would be."""
    return X[:1] + np.ptp(X) * between(rng, 3, 1e6)


def far_company(rng: Generator, parts: list[np.ndarray]) -> np.ndarray:
    """Draw one more cluster, so far off that it says nothing about the gaps between the others."""
    X = np.vstack(parts)
    like = one_of(rng, parts)
    way = on_sphere(rng.normal(size=(1, X.shape[1])))
    reach = lengths(X - X.mean(axis=0)).max() * between(rng, 3, 12)
    count = max(int(len(like) * between(rng, 0.3, 3)), 15)
    return X.mean(axis=0) + way * reach + like.std(axis=0) * rng.normal(size=(count, X.shape[1]))


def correlate(rng: Generator, parts: list[np.ndarray]) -> list[np.ndarray]:
    """Resample each large part as correlated rows: repeats with a little blur, or a slow walk."""
    run = between(rng, 1.5, 12)
    repeat_blur = between(rng, 0.02, 1)
    walks = rng.random() < 0.5

    resampled = []
    for X in parts:
        n, d = X.shape
        if n < 20 * run:
            resampled.append(X)
            continue
        distances, neighbours = KDTree(X).query(X, 9)
        rows = walked_rows(rng, neighbours, run) if walks else repeated_rows(rng, n, run)
        blur = distances[rows, 3, None] * (0.5 if walks else repeat_blur) / np.sqrt(d)
        resampled.append(X[rows] + blur * rng.normal(size=X.shape))
    return resampled


def walked_rows(rng: Generator, neighbours: np.ndarray, run: float) -> list[int]:
    """Walk from neighbour to neighbour, with jumps that are rarer for a longer run."""
    n, n_neighbours = neighbours.shape
    steps = rng.integers(1, n_neighbours, n)
    jumps = rng.random(n) < 0.3 / run
    rows = []
    row = 0
    for step, jump in zip(steps, jumps, strict=True):
        row = rng.integers(n) if jump else neighbours[row, step]
        rows.append(row)
    return rows


def repeated_rows(rng: Generator, n: int, run: float) -> np.ndarray:
    """Pick n rows from so few that each comes about ``run`` times."""
    picks = rng.integers(int(n / run), size=n)
    return rng.permutation(n)[picks]


def copies(rng: Generator, n: int) -> np.ndarray:
    """Draw how often each of n rows occurs: mostly once, with a heavy tail."""
    return np.minimum(rng.zipf(rng.uniform(1.6, 3), n), int(between(rng, 5, 300)))


def rounded(rng: Generator, X: np.ndarray, parts: list[np.ndarray]) -> np.ndarray:
    """Round X to whole steps of an instrument that can still resolve a typical part."""
    step = typical_spacing(X, X[:200]) * between(rng, 0.3, 6) / np.sqrt(X.shape[1])
    typical_width = np.median([part.std(axis=0).min() for part in parts])
    step = min(step, typical_width / 2)
    return np.round(X / step) if step > 1e-9 else X
