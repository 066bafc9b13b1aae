"""The family whose right answer is one cluster."""

import numpy as np
from numpy.random import Generator

from .draws import between, cloud, factor, jitter, lattice
from .fields import broad_field
from .geometry import on_circle, on_sphere


def featureless(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw one cluster, with nothing in it to find."""
    kind = rng.choice(
        ["cloud"] * 7 + ["lognormal", "ring", "ring", "ring", "roll", "lattice", "field"]
    )
    if kind == "lognormal":
        spread = rng.uniform(0.4, 1.7)
        return [rng.lognormal(0, spread, (n, min(d, 5)))]
    if kind == "lattice":
        return [lattice(rng, n, min(d, 3))]
    if kind == "field":
        return [broad_field(rng, n, min(d, 6))]
    if kind == "roll":
        return [roll(rng, max(n, 600))]
    if kind == "ring":
        return [ring(rng, max(n, 80), 3 if d > 2 else 2)]
    return [stretched_cloud(rng, n, d)]


def roll(rng: Generator, n: int) -> np.ndarray:
    """Draw a Swiss roll."""
    turns = rng.uniform(0.3, 1.7)
    angle = np.pi * (1.5 + 2 * turns * rng.random(n))
    height = between(rng, 3, 25) * rng.random(n)
    Z = np.c_[angle[:, None] * on_circle(angle), height]
    return jitter(rng, Z, between(rng, 0.01, 0.5))


def ring(rng: Generator, n: int, d: int) -> np.ndarray:
    """Draw a blurred circle or sphere."""
    Z = on_sphere(rng.normal(size=(n, d)))
    return jitter(rng, Z, between(rng, 0.02, 0.15))


def stretched_cloud(rng: Generator, n: int, d: int) -> np.ndarray:
    """Draw a cloud whose columns may differ in scale."""
    kind = rng.choice(["gauss", "gauss", "box", "box", "ball", "tails", "peaked"])
    Z = cloud(rng, kind, n, d)
    oblong = rng.choice([0, 0, 0.5, 1.2])
    return Z * factor(rng, oblong, d)
