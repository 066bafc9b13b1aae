"""Families that mix shapes of different kinds and densities, as a drawing or a scan does."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from .curved import PROGRESS, along, steps_of
from .draws import between, cloud, factor, one_of, rotation, sizes
from .geometry import on_circle

# A shape's spacing is the distance to this neighbour. Its own holes are about twice as wide.
SPACING_NEIGHBOR = 6
# The room between two shapes is measured from about this many rows of each.
OUTLINE_ROWS = 500
PLACING_ATTEMPTS = 12
# Fewer rows would not show a shape.
LEAST_ROWS = 50


class Shape(NamedTuple):
    """The rows of one cluster, with what is needed to place others around it."""

    rows: np.ndarray
    tree: KDTree
    spacing: float
    centre: np.ndarray
    size: float


def drawings(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw bands, frames, curves, boxes and blobs, beside and within each other."""
    kinds = rng.choice(list(FIGURES), rng.integers(1, 5))
    # Either all shapes have one density, or their counts ignore their sizes.
    by_area = rng.random() < 0.45
    n = max(n, 100 * k)
    counts = sizes(rng, n, k, least=LEAST_ROWS)
    density = n * between(rng, 1, 4) / k
    apart = between(rng, 1.1, 3.5)
    nesting = rng.uniform(0, 0.6)

    shapes: list[Shape] = []
    for count in counts:
        figure = FIGURES[rng.choice(kinds)]
        for attempt in range(PLACING_ATTEMPTS):
            nested = bool(shapes) and attempt < PLACING_ATTEMPTS // 2 and rng.random() < nesting
            host = one_of(rng, shapes) if nested else None
            size = host.size * between(rng, 0.15, 2.5) if host else factor(rng, 0.45)
            rows, area = figure(rng, int(max(count, density * size**2 if by_area else 0)), d)
            kept = max(int(density * area * size**2), LEAST_ROWS) if by_area else count
            shape = shape_of(rows[:kept] @ rotation(rng, d) * size, size)
            shape = put_on(shape, host) if host else put_beside(rng, shape, shapes, apart)
            if all(room_between(shape, other, apart) >= 0 for other in shapes):
                shapes.append(shape)
                break
    return [shape.rows for shape in shapes]


def shape_of(rows: np.ndarray, size: float) -> Shape:
    """Describe rows that lie about the origin."""
    tree = KDTree(rows)
    spans = tree.query(rows[:OUTLINE_ROWS], SPACING_NEIGHBOR + 1)[0][:, -1]
    return Shape(rows, tree, float(np.median(spans)), np.zeros(rows.shape[1]), size)


def moved(shape: Shape, centre: np.ndarray) -> Shape:
    """Return the shape at another place. Its tree stays about the origin."""
    return shape._replace(rows=shape.tree.data + centre, centre=centre)


def put_on(shape: Shape, host: Shape) -> Shape:
    """Give the shape the centre of another, which it may surround or lie within."""
    return moved(shape, host.centre)


def put_beside(rng: Generator, shape: Shape, shapes: list[Shape], apart: float) -> Shape:
    """Slide the shape out from one of the others, until it is clear of them all."""
    if not shapes:
        return shape
    centre = one_of(rng, shapes).centre
    way = rotation(rng, len(centre))[0]
    while True:
        shape = moved(shape, centre)
        if all(room_between(shape, other, apart) >= 0 for other in shapes):
            return shape
        centre = centre + way * rng.uniform(0.05, 0.4) * max(shape.size, 0.5)


def room_between(a: Shape, b: Shape, apart: float) -> float:
    """Return the gap between two shapes, less what they need. A few rows may stray into it."""
    if np.linalg.norm(a.centre - b.centre) > 4 * (a.size + b.size):
        return np.inf
    dense, sparse = sorted([a, b], key=lambda shape: shape.spacing)
    needed = apart * sparse.spacing**0.7 * dense.spacing**0.3
    outline = sparse.rows[:OUTLINE_ROWS] - dense.centre
    gaps = dense.tree.query(outline, distance_upper_bound=2 * needed)[0]
    return np.sort(gaps)[len(gaps) // 200] - needed


def stroke(
    rng: Generator, path: np.ndarray, width: float, n: int, d: int
) -> tuple[np.ndarray, float]:
    """Draw rows along a plane path, and return the area that they cover too."""
    even = rng.random() < 0.1
    kind = rng.choice(["ball", "ball", "gauss"])
    rows = np.pad(along(rng, path, n, even), [(0, 0), (0, d - 2)])
    rows += cloud(rng, kind, n, d) * width / 2
    return rng.permutation(rows), steps_of(path).sum() * max(2 * width, 0.15)


def stroke_width(rng: Generator) -> float:
    """Draw the half width of a thin curve, or of a band."""
    return between(rng, 0.003, 0.05) if rng.random() < 0.4 else between(rng, 0.05, 0.25)


def arc(rng: Generator, n: int, d: int) -> tuple[np.ndarray, float]:
    """Draw a ring, or a part of one."""
    turns = rng.choice([1, rng.uniform(0.3, 0.85)])
    path = on_circle(2 * np.pi * turns * PROGRESS) * [1, rng.choice([1, rng.uniform(0.5, 1)])]
    return stroke(rng, path, stroke_width(rng), n, d)


def frame(rng: Generator, n: int, d: int) -> tuple[np.ndarray, float]:
    """Draw from one to all four sides of a rectangle."""
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]) * [1, rng.uniform(0.5, 1)]
    return stroke(rng, corners[: rng.integers(2, 6)], stroke_width(rng), n, d)


def wave(rng: Generator, n: int, d: int) -> tuple[np.ndarray, float]:
    """Draw a wavy or zigzag line."""
    x = 2 * PROGRESS - 1
    height = np.sin(x * rng.uniform(1, 7) + rng.uniform(0, 7))
    if rng.random() < 0.4:
        height = np.arcsin(height)
    path = np.c_[1.3 * x, height * rng.uniform(0, 0.5)]
    return stroke(rng, path, 0.6 * stroke_width(rng), n, d)


def patch(rng: Generator, n: int, d: int) -> tuple[np.ndarray, float]:
    """Draw an even box or ellipse."""
    widths = 0.4 * np.minimum(factor(rng, rng.choice([0, 0.6]), d), 2)
    return cloud(rng, rng.choice(["box", "ball"]), n, d) * widths, 12 * widths[0] * widths[1]


def blob(rng: Generator, n: int, d: int) -> tuple[np.ndarray, float]:
    """Draw a Gaussian, which may be tiny beside the other shapes."""
    widths = between(rng, 0.03, 0.35) * factor(rng, rng.choice([0, 0.5]), d)
    return rng.normal(size=(n, d)) * widths, 16 * widths[0] * widths[1] + 0.1


def walk(rng: Generator, n: int, d: int) -> tuple[np.ndarray, float]:
    """Draw the track of a diffusing particle, which is lumpy at every scale."""
    rows = np.cumsum(rng.normal(size=(n, d)), axis=0) / np.sqrt(n)
    return rows - rows.mean(axis=0), 0.5


FIGURES = {"arc": arc, "frame": frame, "wave": wave, "patch": patch, "blob": blob, "walk": walk}


def tracks(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw long clusters that meet at their ends or cross, with blobs at some of the vertices."""
    k = max(k, 3)
    width = between(rng, 0.005, 0.12)
    kind = rng.choice(["gauss", "box", "box"])
    has_blobs = rng.random() < 0.6
    vertices = [np.zeros(d)]
    bare = list(vertices)

    parts = []
    middles = []
    for count in sizes(rng, max(n, 60 * k), k, least=30):
        if has_blobs and bare and rng.random() < 0.7:
            size = int(count * between(rng, 1, 4))
            parts.append(bare.pop() + rng.normal(size=(size, d)) * width * between(rng, 0.8, 3))
            continue
        start = one_of(rng, vertices)
        way = rotation(rng, d)[0] * factor(rng, 0.2)
        # Some tracks end at an earlier vertex, and so make a web.
        closes = len(vertices) > 2 and rng.random() < 0.3
        if closes:
            way = one_of(rng, [each for each in vertices if each is not start]) - start
        middle = start + way / 2
        if any(np.linalg.norm(middle - other) < 0.35 for other in middles):
            continue
        middles.append(middle)
        # Either kind reaches from one vertex to the next.
        place = 0.5 + cloud(rng, kind, count, 1) * (0.22 if kind == "gauss" else 0.29)
        parts.append(start + place * way + rng.normal(size=(count, d)) * width * factor(rng, 0.2))
        if not closes:
            vertices.append(start + way)
            bare.append(start + way)
    return parts
