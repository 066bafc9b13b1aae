"""Data for the tests."""

from dataclasses import dataclass, field

import numpy as np
from hypothesis import strategies as st

import manifoldc as mc

TRUTH = np.repeat(np.arange(3), [70, 60, 50])
CLUSTERERS = [mc.GHCPC, mc.HCPC, mc.PHA, mc.CSPV]


def three_blobs():
    centres = np.array([[0.0, 0.0], [30.0, 4.0], [12.0, 36.0]])
    return centres[TRUTH] + np.random.default_rng(1).normal(size=(len(TRUTH), 2))


def for_three(clusterer, **options):
    """Return an estimator that should find the three blobs."""
    return clusterer(3, **options) if clusterer in (mc.HCPC, mc.PHA) else clusterer(**options)


def noisy_blobs(n, d, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 25, (4, d))[rng.integers(4, size=n)] + rng.normal(size=(n, d))
    X[: n // 10] = rng.uniform(-5, 30, (n // 10, d))
    return X


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


@dataclass
class Case:
    X: np.ndarray
    options: dict = field(default_factory=dict)


@st.composite
def cases(draw, tied=None, min_rows=2, metrics=("euclidean", "sqeuclidean", "manhattan", "cosine")):
    """Draw rows and a metric. Sizes straddle a leaf, and dimensions straddle the screen."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.sampled_from([n for n in (2, 3, 15, 16, 17, 33, 90, 300, 700) if n >= min_rows]))
    d = draw(st.sampled_from([1, 2, 3, 5, 6, 13, 40]))
    metric = draw(st.sampled_from(metrics))
    tied = draw(st.booleans()) if tied is None else tied
    if metric == "cosine":  # its ties are lost to rounding, and one column has two directions
        return Case(rng.normal(size=(n, d + 1)), {"metric": metric})
    X = rng.integers(0, 3 + 20 // d, (n, d)).astype(float) if tied else noisy_blobs(n, d, rng)
    X[0, 0], X[1, 0] = 0, 1  # at least two distinct rows
    box = rng.choice([7.0, 12.0, np.inf], d) if draw(st.booleans()) else None
    return Case(X, {"metric": metric, "box": box})
