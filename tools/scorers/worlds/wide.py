"""Families with many columns, such as embeddings and measurements of cells."""

import numpy as np
from numpy.random import Generator

from .draws import between, cloud, factor, one_of, shared_sizes, sizes, spectrum
from .geometry import on_sphere


def manifolds(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw curved, lumpy classes in shared noise, as they come from images or text."""
    usual_rank = int(between(rng, 1.5, 16))
    apart = between(rng, 0.55, 2.2)
    lumps = rng.uniform(0, 0.8)
    fuzz = between(rng, 0.1, 1.2)
    related = rng.random() < 0.5
    n_shared = rng.integers(1, 6)
    shared_axes = rng.normal(size=(n_shared, d)) * rng.uniform(0, 0.35)
    uneven = rng.uniform(0, 0.25)

    parts = []
    centres = []
    for size in sizes(rng, n, k):
        rank = max(1, int(usual_rank * between(rng, 0.6, 1.6)))
        Z = manifold(rng, size, rank, d, lumps) * factor(rng, uneven)
        Z += rng.normal(size=(size, d)) * fuzz * factor(rng, 0.25, (size, 1))
        Z += rng.normal(size=(size, n_shared)) @ shared_axes
        centre = rng.normal(size=d) * apart * np.hypot(1, fuzz) / np.sqrt(2)
        if related and centres and rng.random() < 0.6:
            centre = one_of(rng, centres) * 0.9 + centre * 0.75
        parts.append(Z + centre)
        centres.append(centre)
    return parts


def manifold(rng: Generator, n: int, rank: int, d: int, lumps: float) -> np.ndarray:
    """Draw a lumpy cloud of the given rank, bent into d columns, centred and of unit width."""
    Z = rng.normal(size=(n, rank)) * spectrum(rng, rank, 0, 0.6)
    n_styles = rng.integers(1, 3 + n // 30)
    styles = rng.normal(size=(n_styles, rank))
    Z = Z + lumps * styles[rng.integers(n_styles, size=n)] * (rank > 2)
    frequencies = rng.normal(size=(rank, d)) / np.sqrt(rank) * rng.uniform(0.3, 1.3)
    Z = np.sin(Z @ frequencies + rng.uniform(0, 7, d))
    return (Z - Z.mean(axis=0)) / Z.std(axis=0).mean()


def topics(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw overlapping classes with long spectra and uneven tightness, as embeddings of text."""
    apart = between(rng, 0.33, 1.1)
    widths = spectrum(rng, d, 0.3, 0.8)[:, None]
    uneven = rng.uniform(0.05, 0.35)
    common_axes = rng.normal(size=(d, d)) * widths
    nested = rng.uniform(0, 0.7)

    parts = []
    centres = []
    for size in sizes(rng, n, k):
        axes = 0.7 * rng.normal(size=(d, d)) * widths + 0.7 * common_axes
        Z = rng.normal(size=(size, d))
        n_themes = 1 + size // int(between(rng, 4, 40))
        themes = rng.normal(size=(n_themes, d))
        Z += themes[rng.zipf(1.4, size) % n_themes] * rng.uniform(0, 0.7)
        Z = (Z - Z.mean(axis=0)) @ axes
        Z *= row_scales(rng, size, uneven) / Z.std()
        centre = rng.normal(size=d) * apart * factor(rng, 0.25)
        if centres and rng.random() < nested:
            centre = 0.9 * one_of(rng, centres) + 0.8 * centre
        parts.append(Z + centre)
        centres.append(centre)
    if rng.random() < 0.5:
        return [on_sphere(part) for part in parts]
    return parts


def row_scales(rng: Generator, n: int, uneven: float) -> np.ndarray:
    """Draw a column of multipliers for one class, which vary by row and also by class."""
    return np.exp(rng.normal(0, uneven, (n, 1)) + rng.normal(0, 0.15))


def embeddings(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw round classes on a sphere in very many dimensions."""
    spread = between(rng, 0.3, 1.3)
    uneven = rng.choice([0, 0.05, 0.15])
    parts = []
    for size in sizes(rng, min(n, 2000), k):
        centre = rng.normal(size=d)
        Z = spread * factor(rng, uneven, (size, 1)) * rng.normal(size=(size, d))
        parts.append(on_sphere(centre + Z))
    return parts


def cells(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw principal components of cells: related types of unequal size, in uneven noise."""
    n = max(n, 300)
    rank = min(d, max(3, int(k * rng.uniform(0.7, 1.5))))
    apart = between(rng, 2, 7)
    noise = spectrum(rng, d, 0.05, 0.35)
    counts = shared_sizes(rng, n, k, spread=rng.uniform(0.3, 1.2), least=8)
    uneven = rng.uniform(0.05, 0.3)

    parts = []
    centres = []
    for size in counts:
        way = np.r_[rng.normal(size=rank), np.zeros(d - rank)]
        centre = way / np.linalg.norm(way) * apart * between(rng, 0.7, 2.5)
        if centres:
            centre += one_of(rng, centres) * rng.choice([0, 1, 1])
        Z = rng.normal(size=(size, d)) * noise
        Z *= row_scales(rng, size, uneven)
        # States, and depths of sequencing, stretch a type along a few axes.
        for _ in range(rng.integers(1, 4)):
            axis = centre / np.linalg.norm(centre) * rng.choice([0, 1])
            axis += rng.normal(size=d) * noise**3 / 3
            state = cloud(rng, rng.choice(["gauss", "box", "skew"]), size, 1)
            Z += state * axis / np.linalg.norm(axis) * between(rng, 0.5, 2.5)
        parts.append(Z + centre)
        centres.append(centre)
    return parts


def markers(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw cytometry: populations that are low or bright in each marker, with skewed tails."""
    n = max(n, 500) * 2
    brightness = between(rng, 2.5, 6.5, d)
    kind = rng.choice(["gauss", "tails", "skew", "peaked"])
    patterns = marker_patterns(rng, k, d)
    counts = shared_sizes(rng, n, len(patterns), spread=rng.uniform(0.5, 1.5), least=15)
    low_width = between(rng, 0.7, 1.5, d)
    floored = d > 12 and rng.random() < 0.6
    spill = rng.uniform(0, 0.5) / np.sqrt(d)
    mixing = np.eye(d) + rng.normal(0, spill, (d, d))

    parts = []
    for pattern, size in zip(patterns, counts, strict=True):
        width = np.where(pattern, between(rng, 0.5, 1.3, d), low_width)
        Z = cloud(rng, kind, size, d) * rng.choice([-1, 1], d)
        Z = Z @ mixing * width
        Z += brightness * pattern * rng.uniform(0.85, 1.15, d)
        if floored:
            Z = np.logaddexp(0, 2 * Z - 1) / 2
        parts.append(Z)
    return parts


def marker_patterns(rng: Generator, k: int, d: int) -> list[np.ndarray]:
    """Draw up to k distinct patterns of zeros and ones, each a variant of an earlier one."""
    patterns = [rng.choice([0, 1], d) * 1.0]
    for _ in range(5 * k):
        pattern = one_of(rng, patterns).copy()
        n_changed = rng.integers(1, max(2, d // 2))
        changed = rng.choice(d, n_changed, replace=False)
        pattern[changed] = 1 - pattern[changed]
        if len(patterns) < k and not any((pattern == other).all() for other in patterns):
            patterns.append(pattern)
    return patterns
