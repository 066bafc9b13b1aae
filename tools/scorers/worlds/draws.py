"""The basic random draws, from which the families are built."""

import numpy as np
from numpy.random import Generator

from .geometry import on_sphere

# How far the edge of each kind of cloud lies, compared with a Gaussian's.
EDGES = {
    "gauss": 1.0,
    "ball": 1.35,
    "box": 1.45,
    "tails": 0.95,
    "peaked": 0.9,
    "cusp": 0.9,
    "skew": 1.0,
}


def between(
    rng: Generator, low: float, high: float, size: int | tuple[int, ...] | None = None
) -> float | np.ndarray:
    """Draw uniformly on a log scale."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def factor(
    rng: Generator, spread: float, size: int | tuple[int, ...] | None = None
) -> float | np.ndarray:
    """Draw a multiplier around 1, whose logarithm has the given standard deviation."""
    return np.exp(rng.normal(0, spread, size))


def happens(rng: Generator, chance: float) -> bool:
    """Decide an event, with no draw if it is impossible or certain."""
    if chance in (0, 1):
        return chance == 1
    return rng.random() < chance


def one_of(rng: Generator, arrays: list[np.ndarray]) -> np.ndarray:
    """Pick one of the arrays."""
    return arrays[rng.integers(len(arrays))]


def rotation(rng: Generator, d: int) -> np.ndarray:
    """Draw an orthogonal matrix."""
    return np.linalg.qr(rng.normal(size=(d, d)))[0]


def spectrum(rng: Generator, d: int, low: float, high: float) -> np.ndarray:
    """Draw widths for d axes that fall off by a power between low and high."""
    return np.arange(1, d + 1) ** -rng.uniform(low, high)


def shared_sizes(rng: Generator, n: float, k: int, spread: float, least: int) -> np.ndarray:
    """Split about n rows among k clusters, in lognormal shares."""
    share = factor(rng, spread, k)
    return np.maximum((n * share / share.sum()).astype(int), least)


def sizes(rng: Generator, n: float, k: int, least: int = 5) -> np.ndarray:
    """Split about n rows among k clusters, equally or unequally."""
    spread = rng.choice([0, 0.15, 0.5, 1.1])
    return shared_sizes(rng, n, k, spread, least)


def unequal_sizes(rng: Generator, n: int, k: int, ratio: float) -> np.ndarray:
    """Split n rows among k clusters that differ by up to the ratio, without rounding."""
    counts = np.maximum(n * between(rng, 1, ratio, k) ** -1.0, 1)
    return counts * n / counts.sum()


def cloud(rng: Generator, kind: str, n: int, d: int) -> np.ndarray:
    """Draw a unimodal sample with a variance of roughly 1. The kinds are the keys of EDGES."""
    Z = rng.normal(size=(n, d))
    if kind == "ball":
        radius = rng.uniform(size=(n, 1)) ** (1 / d)
        Z *= radius / np.linalg.norm(Z, axis=1, keepdims=True)
        return Z * np.sqrt(d + 2)
    if kind == "box":
        return rng.uniform(-1.73, 1.73, (n, d))
    if kind == "tails":
        return Z / np.sqrt(rng.gamma(2.5, 1 / 2.0, (n, 1)))
    if kind == "peaked":
        shape = between(rng, 0.5, 2)
        return Z * np.sqrt(rng.gamma(shape, 1 / shape, (n, 1)))
    if kind == "cusp":
        # The density rises without bound towards the centre, as in a halo of dark matter.
        radius = rng.gamma(1, 1.2, (n, 1)) if rng.random() < 0.3 else 1.6 * abs(Z[:, :1])
        return on_sphere(rng.normal(size=(n, d))) * radius * np.sqrt(d / 2)
    if kind == "skew":
        return (np.exp(0.45 * Z) - 1.1) * 1.9
    return Z


def lattice(rng: Generator, n: int, d: int) -> np.ndarray:
    """Draw a simple, body-centred or face-centred crystal with unit spacing, cold or warm."""
    sides = np.maximum((n ** (1 / d) * between(rng, 0.7, 1.5, d)).astype(int), 3)
    X = np.indices(sides).reshape(d, -1).T * 1.0
    kind = rng.choice(["simple", "body", "face"])
    if kind == "face" and d == 3:
        X = X[X.sum(axis=1) % 2 == 0] / np.sqrt(2)
    elif kind == "body" and d > 1:
        X = np.vstack([X, X + 0.5]) * 1.15
    warmth = rng.choice([0, 0, 0.02, 0.1, 0.2])
    return jitter(rng, X, warmth)


def jitter(rng: Generator, X: np.ndarray, width: float) -> np.ndarray:
    """Add Gaussian noise of the given width."""
    return X + rng.normal(0, width, X.shape)


def warp(rng: Generator, X: np.ndarray, amount: float) -> np.ndarray:
    """Bend space smoothly, by waves on the scale of the data."""
    d = X.shape[1]
    width = X.std(axis=0).mean() * rng.uniform(0.5, 1.5)
    for _ in range(2):
        across = rotation(rng, d)
        push = rotation(rng, d)
        wave = np.sin(X @ across / width + rng.uniform(0, 7, d))
        X = X + 0.6 * amount * width * wave @ push
    return X
