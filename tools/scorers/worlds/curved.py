"""Families of curved shapes: lines, regions and surfaces."""

import numpy as np
from numpy.random import Generator
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .draws import between, cloud, jitter, warp
from .geometry import distances_to, lengths, on_circle

# A path is a polyline, with a vertex at each of these fractions of the way.
PROGRESS = np.linspace(0, 1, 300)
# A path as small as this is in effect a point, and its strand is a blob.
POINT = 1e-3
# The arms of a spiral make at most this many turns together. More could not be told apart.
MOST_WINDINGS = 6


def strands(rng: Generator, n: int, k: int, d: int, thin: float | None = None) -> list[np.ndarray]:
    """Draw rings, spirals, waves or free curves, with some blobs among them.

    ``thin`` is the width of a strand over the gap between strands, and is drawn if not given.
    """
    paths = lay_paths(rng, k, d)
    even = rng.random() < 0.2
    spans = np.array([steps_of(path).sum() for path in paths])
    shares = (spans + 0.2 * spans.max()) ** rng.choice([0, 1]) * between(rng, 1, 2.5, len(paths))
    if thin is None:
        thin = rng.uniform(0.01, 0.24) * rng.choice([1, 1, 1, 0.25])
    flat = rng.random() < 0.4
    same_width = rng.random() < 0.6
    gaps = gaps_between(paths)

    parts = []
    for path, span, gap, share in zip(paths, spans, gaps, shares / shares.sum(), strict=True):
        # A strand needs enough rows that its own holes are narrower than the gap to the next.
        unbroken = min((2.2 if even else 9) * span / gap, 3000)
        size = int(max(n * share, 15, unbroken))
        Z = along(rng, path, size, even)
        width = (min(gaps) if same_width else gap * rng.uniform(0.4, 1)) * thin
        if span < 0.05:
            width = gap * rng.uniform(0.08, 0.24)
        blur = cloud(rng, "ball", size, d) * 0.8 if flat else cloud(rng, "gauss", size, d)
        blur *= width
        if even:
            blur *= rng.choice([0.02, 0.3, 1])
        parts.append(Z + blur)
    return parts


def lay_paths(rng: Generator, k: int, d: int) -> list[np.ndarray]:
    """Draw up to k paths of one layout. In three dimensions they ripple out of the plane."""
    layout = rng.choice(["rings", "spiral", "waves", "free", "free"])
    turns = rng.uniform(0.5, 2.5)
    wave = rng.uniform(0, 0.25)

    paths = []
    for i in range(k):
        if layout == "rings":
            arc = rng.choice([1, 1, rng.uniform(0.4, 0.9)])
            angle = 2 * np.pi * (PROGRESS * arc + rng.random())
            radius = POINT if i == 0 and turns < 1.5 else i + rng.uniform(0.7, 1)
            path = radius * on_circle(angle)
        elif layout == "spiral":
            angle = 2 * np.pi * (min(turns, MOST_WINDINGS / k) * PROGRESS + i / k)
            path = (0.15 + PROGRESS)[:, None] * on_circle(angle)
        elif layout == "waves":
            x = PROGRESS * rng.uniform(0.6, 1) + rng.uniform(0, 0.3)
            path = np.c_[x, wave * np.sin(6 * turns * x) + i * 0.3 / turns]
        else:
            path = free_path(rng, paths, side=0.55 * np.sqrt(k))
        if path is not None:
            height = rng.normal(0, 0.1) * np.sin(5 * PROGRESS)
            paths.append(np.c_[path, height][:, :d])
    return paths


def free_path(rng: Generator, others: list[np.ndarray], side: float) -> np.ndarray | None:
    """Draw a plane curve that keeps clear of the others, or return None if none is found."""
    for _ in range(30):
        bend = rng.normal(0, 2.5) * PROGRESS
        bend += rng.normal(0, 1) * np.sin(rng.uniform(2, 9) * PROGRESS)
        heading = rng.uniform(0, 7) + bend
        length = rng.choice([POINT, rng.uniform(0.4, 2), rng.uniform(0.4, 2)])
        path = np.cumsum(on_circle(heading), axis=0) * length / len(PROGRESS)
        path += rng.uniform(0, side, 2) - path.mean(axis=0)
        if not others or distances_to(path, np.vstack(others)[:, :2]).min() > 0.1:
            return path
    return None


def steps_of(path: np.ndarray) -> np.ndarray:
    """Return the length of each segment of a path."""
    return lengths(np.diff(path, axis=0))


def gaps_between(paths: list[np.ndarray]) -> list[float]:
    """Return the distance from each path to the nearest other. A lone path gets a usual gap."""
    if len(paths) == 1:
        return [0.12]
    return [
        distances_to(path, np.vstack(paths[:i] + paths[i + 1 :])).min()
        for i, path in enumerate(paths)
    ]


def along(rng: Generator, path: np.ndarray, n: int, even: bool) -> np.ndarray:
    """Sample a path by arc length, at random or at even steps, with a slowly varying rate."""
    steps = steps_of(path)
    rate = np.exp(rng.normal(0, 0.5) * np.linspace(0, 1, len(steps)))
    places = np.r_[0, np.cumsum(steps * rate)]
    at = np.linspace(0, places[-1], n) if even else rng.uniform(0, places[-1], n)
    return np.column_stack([np.interp(at, places, column) for column in path.T])


def carved(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw even regions of any outline, parted by narrow or wide channels. None may be left."""
    side = int(np.ceil((2 * n) ** (1 / d)))
    X = filled_cube(rng, side, d)
    regions = divide(rng, X, k)
    sparsest = rng.choice([1, 1, 0.5, 0.15])
    density = between(rng, sparsest, 1, k + 1)
    channel = between(rng, 1.0, 7) / side

    parts = []
    for region in range(1, k + 1):
        own = X[regions == region]
        others = X[(regions != region) & (regions > 0)]
        if len(own) and len(others):
            margin = channel / 2 / density[region] ** (1 / d) + 0.4 / side
            own = own[distances_to(own, others) > margin]
        if len(own) > 12:
            own = largest_piece(own, 2.0 / side)
        own = own[rng.random(len(own)) < density[region]]
        if len(own) > 12:
            parts.append(own)
    return parts


def filled_cube(rng: Generator, side: int, d: int) -> np.ndarray:
    """Fill the unit cube with side**d rows, on a grid or at random."""
    if rng.random() < 0.25:
        grid = np.stack(np.meshgrid(*[np.arange(side)] * d), -1).reshape(-1, d) / side
        return jitter(rng, grid, rng.choice([0, 0.03, 0.25]) / side)
    return rng.uniform(size=(side**d, d))


def divide(rng: Generator, X: np.ndarray, k: int) -> np.ndarray:
    """Give each row a region from 1 to k, or 0 for none, by the nearest seed in a warped space."""
    d = X.shape[1]
    n_empty = rng.integers(0, 2 * k + 1)
    seeds = rng.uniform(size=(k + n_empty, d))
    owners = np.r_[1 : k + 1, np.zeros(n_empty, int)]
    warped = warp(rng, X, rng.uniform(0, 0.9))
    if rng.random() < 0.4:
        # Each seed becomes a short walk, so that its region winds.
        n_steps = 12
        drift = rng.normal(size=(len(seeds), 1, d))
        steps = drift + rng.normal(0, 0.9, (len(seeds), n_steps, d))
        seeds = (seeds[:, None] + 0.03 * np.cumsum(steps, axis=1)).reshape(-1, d)
        owners = np.repeat(owners, n_steps)
    return owners[KDTree(seeds).query(warped)[1]]


def largest_piece(X: np.ndarray, reach: float) -> np.ndarray:
    """Return the largest set of rows that steps within the reach connect."""
    tree = KDTree(X)
    pieces = connected_components(tree.sparse_distance_matrix(tree, reach))[1]
    return X[pieces == np.bincount(pieces).argmax()]


def sheets(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw membranes: wavy layers or nested shells of particles that keep apart."""
    k = min(k, 4)
    side = int(np.sqrt(max(n / k, 40)))
    apart = between(rng, 2.6, 7)
    rough = between(rng, 0.1, 0.45)
    closed = rng.random() < 0.3
    wave = rng.uniform(0, 0.08)

    parts = []
    for layer in range(k):
        if closed:
            Z = shell(side / 3.5 + layer * apart)
        else:
            Z = np.indices((side, side)).reshape(2, -1).T * 1.0
            height = wave * side * np.sin(Z[:, 0] * 6 / side) + layer * apart
            Z = np.c_[Z, height]
        Z = jitter(rng, Z, rough)
        parts.append(Z[rng.random(len(Z)) < 0.9])
    return parts


def shell(radius: float) -> np.ndarray:
    """Cover a sphere with a Fibonacci lattice of one row per unit of area, up to 4,000 rows."""
    count = min(int(4 * np.pi * radius**2), 4000)
    places = np.arange(count) + 0.5
    height = 1 - 2 * places / count
    angle = places * np.pi * (3 - np.sqrt(5))
    return radius * np.c_[np.sqrt(1 - height**2)[:, None] * on_circle(angle), height]
