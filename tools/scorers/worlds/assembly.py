"""The making of one world: its family, its size, its clusters and their damage."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .compact import blobs
from .damage import background, copies, correlate, far_company, rounded, sentinel, threads
from .draws import between, happens, warp
from .families import FAMILIES, Family
from .single import featureless

# A world with more columns than this is wide, and gets fewer rows.
MOST_NARROW_COLUMNS = 8
MOST_WIDE_ROWS = 4000

# The share of the worlds of any family that get each of these.
OTHER_NEIGHBORS_CHANCE = 0.15
TINY_CHANCE = 0.12
ONE_CLUSTER_CHANCE = 0.015
FAR_COMPANY_CHANCE = 0.06
CORRELATION_CHANCE = 0.07
SENTINEL_CHANCE = 0.03
ROUNDING_CHANCE = 0.12
COPIES_CHANCE = 0.08


class World(NamedTuple):
    """A data set with its true labels, and the number of neighbours to cluster it with.

    The labels ``y`` count clusters from 1, and label 0 is background.
    """

    X: np.ndarray
    y: np.ndarray
    family: str
    n_neighbors: int
    seed: int


def world(seed: int, largest: int = 10_000) -> World:
    """Draw the world that belongs to a seed.

    Parameters
    ----------
    seed : int
        The same seed always gives the same world.
    largest : int
        The usual bound on the rows asked of a family. A few worlds ask for up to eight times as
        many, and background comes on top.

    Returns
    -------
    World
        The rows in single precision, with their labels.

    Examples
    --------
    >>> drawn = world(3)
    >>> len(drawn.X) == len(drawn.y)
    True
    """
    rng = np.random.default_rng(seed)
    weights = np.array([family.weight for family in FAMILIES])
    family = FAMILIES[rng.choice(len(FAMILIES), p=weights / weights.sum())]
    n_neighbors = int(between(rng, 4, 50)) if happens(rng, OTHER_NEIGHBORS_CHANCE) else 12
    n, k, d = draw_size(rng, family, largest)

    if family.has_field:
        parts, field = family.draw(rng, n, d)
        X, y = labelled(parts)
        X, y = with_background(X, y, field)
    else:
        # Blobs stand in when a family is left with no clusters.
        parts = family.draw(rng, n, k, d) or blobs(rng, n, k, d)
        if family.draw is not featureless and happens(rng, FAR_COMPANY_CHANCE):
            parts.append(far_company(rng, parts))
        X, y = damaged(rng, family, parts)
    return World(X.astype(np.float32), y, family.draw.__name__, n_neighbors, seed)


def draw_size(rng: Generator, family: Family, largest: int) -> tuple[int, int, int]:
    """Draw the numbers of rows, clusters and columns to ask of a family."""
    tiny = happens(rng, TINY_CHANCE)
    n = int(between(rng, 8, 150) if tiny else between(rng, 150, largest))
    d = rng.choice(family.dimensions)
    wide = d > MOST_NARROW_COLUMNS
    if not wide and rng.random() < family.huge_chance:
        n = int(between(rng, largest, 8 * largest))

    most_clusters = max(min(family.most_clusters, n / 10), 3)
    k = 1 if happens(rng, ONE_CLUSTER_CHANCE) else int(between(rng, 2, most_clusters))
    if wide:
        n = min(n, MOST_WIDE_ROWS)
    if n > 300 and happens(rng, family.many_chance):
        k = min(int(n / between(rng, 10, 60)), 200)
    return n, k, d


def damaged(
    rng: Generator, family: Family, parts: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Join the parts into rows and labels, with each kind of damage done by its chance."""
    d = parts[0].shape[1]
    correlated = happens(rng, CORRELATION_CHANCE) and d > 1
    if correlated:
        parts = correlate(rng, parts)
    X, y = labelled(parts)

    if happens(rng, family.warp_chance):
        X = warp(rng, X, rng.uniform(0, 0.6))
    if d <= 3 and happens(rng, family.threads_chance):
        X, y = with_background(X, y, threads(rng, X))
    if happens(rng, family.background_chance):
        heavy = happens(rng, family.heavy_chance)
        share = between(rng, 0.2, family.heaviest) if heavy else between(rng, 0.01, 0.3)
        rows = background(rng, X, int(len(X) * share) + 1)
        if correlated and rng.random() < 0.7:
            rows = correlate(rng, [rows])[0]
        X, y = with_background(X, y, rows)
    if happens(rng, SENTINEL_CHANCE):
        X, y = with_background(X, y, sentinel(rng, X))
    if happens(rng, ROUNDING_CHANCE):
        X = rounded(rng, X, parts)
    if happens(rng, COPIES_CHANCE) and len(X) < MOST_WIDE_ROWS:
        times = copies(rng, len(X))
        X, y = np.repeat(X, times, axis=0), np.repeat(y, times)
    return X, y


def labelled(parts: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Stack the parts, and label them from 1."""
    labels = np.arange(len(parts)) + 1
    return np.vstack(parts), np.repeat(labels, [len(part) for part in parts])


def with_background(
    X: np.ndarray, y: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Append rows with label 0."""
    return np.vstack([X, rows]), np.r_[y, np.zeros(len(rows), int)]
