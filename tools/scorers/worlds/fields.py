"""Families of clusters on a heavy background. Each returns its parts and that background."""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter, generate_binary_structure, label
from scipy.special import expit

from .curved import strands
from .draws import between, cloud, factor, jitter, lattice, rotation, warp
from .geometry import lengths, uncrowded


def spots(rng: Generator, n: int, d: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Draw small clusters of one kind on a background that holds up to nine tenths of the rows."""
    size = between(rng, 6, 120)
    field_share = rng.uniform(0.15, 0.9)
    k = int(np.clip(n * (1 - field_share) / size, 3, 200))
    uneven = rng.choice([0, 0.2, 0.7])
    counts = np.maximum(size * factor(rng, uneven, k), 5).astype(int)
    n_field = int(counts.sum() * field_share / (1 - field_share))
    # The mean density within a cluster is this many times that of the background.
    contrast = between(rng, 4, 150) * max(1, 15 / size)
    side = max((contrast * n_field / size) ** (1 / d) * 3.5, 8 * k ** (1 / d))
    centres = rng.uniform(0.04 * side, 0.96 * side, (k, d))
    kept = uncrowded(centres, rng.uniform(4, 7))
    kind = rng.choice(["gauss", "gauss", "ball", "drop"])
    oblong = rng.choice([0, 0, 0.2, 0.5])

    parts = []
    for i in kept:
        if kind == "drop":
            Z = drop(rng, counts[i], d) * 3.5 / size ** (1 / d)
        else:
            Z = cloud(rng, kind, counts[i], d) * factor(rng, oblong, d)
        parts.append(centres[i] + Z @ rotation(rng, d))

    field = rng.uniform(size=(n_field, d))
    field[:, 0] **= rng.choice([1, 1, 1, 0.7])
    field *= side
    if rng.random() < 0.4:
        # Each molecule is seen several times, or a vapour has small clumps.
        repeats = between(rng, 1.2, 5)
        blur = between(rng, 0.15, 0.6)
        field = blink(rng, field, repeats, blur)
        if kind != "drop":
            parts = [blink(rng, part, repeats, blur) for part in parts]
    return parts, field


def drop(rng: Generator, n: int, d: int) -> np.ndarray:
    """Draw a drop of liquid, whose particles keep about a unit apart."""
    Z = lattice(rng, 6 * n + 30, d)
    Z += rng.normal(0, 0.15, Z.shape) - Z.mean(axis=0)
    innermost = np.argsort(lengths(warp(rng, Z, 0.3)))[:n]
    return Z[innermost]


def blink(rng: Generator, X: np.ndarray, repeats: float, blur: float) -> np.ndarray:
    """Replace each row with blurred copies, ``repeats`` of them on average."""
    copies = rng.geometric(1 / repeats, len(X))
    return jitter(rng, np.repeat(X, copies, axis=0), blur)


def droplets(rng: Generator, n: int, d: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Draw a condensing lattice gas. Its droplets are ragged, and its vapour has small clumps."""
    vapour = between(rng, 0.01, 0.06)
    side = int((np.clip(n, 800, 6000) / (vapour + 0.01)) ** (1 / d))
    field = gaussian_filter(rng.normal(size=[side] * d), between(rng, 1.4, 3.5), mode="wrap")
    threshold = rng.uniform(1.6, 2.5)
    liquid = rng.uniform(0.6, 0.95) * expit(between(rng, 3, 12) * (field / field.std() - threshold))
    clumps = gaussian_filter(rng.normal(size=field.shape), 0.7)
    gas = vapour * np.exp(rng.uniform(0, 0.8) * clumps / clumps.std())
    is_filled = rng.random(field.shape) < liquid + gas

    X = jitter(rng, np.argwhere(is_filled) * 1.0, rng.uniform(0.1, 0.25))
    pieces = label(is_filled, generate_binary_structure(d, 2))[0][is_filled]
    sizes = np.bincount(pieces)
    is_droplet = sizes >= min(rng.integers(12, 25), sizes.max())
    parts = [X[pieces == piece] for piece in np.flatnonzero(is_droplet)]
    return parts, X[~is_droplet[pieces]]


def filaments(rng: Generator, n: int, d: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Draw dense thin curves on a background that holds up to two thirds of the rows."""
    k = rng.integers(1, 6)
    thin = between(rng, 0.008, 0.08)
    parts = strands(rng, max(n, 500 * k), k, d, thin)

    X = np.vstack(parts)
    extent = np.maximum(np.ptp(X, axis=0), 0.3 * np.ptp(X))
    n_field = int(len(X) * between(rng, 0.2, 2))
    places = rng.uniform(-0.5, 0.5, (n_field, d))
    field = X.min(axis=0) + extent * (0.5 + places * rng.uniform(1.1, 1.6))
    return parts, field


def crowd(rng: Generator, n: int, d: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Draw one or a few tight clusters in a broad field that holds most of the rows."""
    n = max(n, 1500)
    field = broad_field(rng, n, d)
    parts = []
    for _ in range(rng.choice([1, 1, 1, 2, 3, 5])):
        size = max(int(n * between(rng, 0.012, 0.15)), 30)
        centre = field[rng.integers(n)] * 0.8
        # Within this radius the field has as many rows as the cluster.
        radius = np.sort(lengths(field - centre))[size]
        oblong = rng.choice([0, 0.4, 0.9])
        widths = factor(rng, oblong, d)
        contrast = between(rng, 5 * d, 300 * d)
        widths *= radius / np.sqrt(d) / contrast ** (1 / d) / np.exp(np.log(widths).mean())
        if all(np.linalg.norm(centre - part.mean(axis=0)) > 6 * widths.max() for part in parts):
            kind = rng.choice(["gauss", "tails"])
            parts.append(centre + np.minimum(widths, 0.8) * cloud(rng, kind, size, d))
    return parts, field


def broad_field(rng: Generator, n: int, d: int) -> np.ndarray:
    """Draw a background whose columns each have their own distribution, as in a star catalogue."""
    kinds = rng.choice(["gauss", "box", "box", "tails", "skew", "peaked"], d)
    field = np.hstack([cloud(rng, kind, n, 1) for kind in kinds])
    if rng.random() < 0.4:
        # Near stars move fast, so several columns share their tails.
        spread = rng.uniform(0.2, 0.8)
        field[:, d // 2 :] *= rng.lognormal(0, spread, (n, 1))
        field /= field.std(axis=0)
    if rng.random() < 0.4:
        # A third of the rows form a second, broader population.
        field[: n // 3] *= between(rng, 1, 2, d)
        field[: n // 3] += rng.normal(0, 0.5, d)
    return field
