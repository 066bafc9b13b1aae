"""Families of compact clusters: few or many, touching or far apart."""

import numpy as np
from numpy.random import Generator

from .draws import EDGES, between, cloud, factor, rotation, sizes, spectrum, unequal_sizes
from .geometry import lengths, uncrowded


def blobs(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw clouds of any shape and orientation, each beside an earlier one."""
    kinds = ["gauss"] * 5 + ["ball", "box", "tails", "tails", "skew", "cusp"]
    common_kind = rng.choice(kinds)
    mixed = rng.random() < 0.25
    apart = 1.15 + between(rng, 0.12, 3)
    loose = rng.choice([0.03, 0.03, 0.15, 0.5])
    room_for_small = 2 * np.sqrt(k / n) if d <= 3 else 0
    apart *= 1 + 0.08 * np.log(d) + 0.6 * (d == 1) + room_for_small
    oblong = rng.choice([0, 0.2, 0.6])
    uneven = rng.choice([0, 0.15, 0.4, 0.8]) / d**0.35
    widths = spectrum(rng, d, 0, 0.6 * (d > 3))
    common_turn = rotation(rng, d)
    aligned = rng.random() < 0.4

    parts = []
    centres = []
    outlines = []
    for size in sizes(rng, n, k):
        kind = rng.choice(kinds) if mixed else common_kind
        Z = cloud(rng, kind, size, d)
        scale = widths * np.exp(rng.normal(0, oblong, d) + rng.normal(0, uneven))
        turn = common_turn if aligned else rotation(rng, d)
        axes = scale[:, None] * turn
        centre = place_blob(rng, axes, EDGES[kind], centres, outlines, apart, loose)
        parts.append(Z @ axes + centre)
        centres.append(centre)
        outlines.append(axes * EDGES[kind])
    return parts


def place_blob(
    rng: Generator,
    axes: np.ndarray,
    edge: float,
    centres: list[np.ndarray],
    outlines: list[np.ndarray],
    apart: float,
    loose: float,
) -> np.ndarray:
    """Find a centre beside one of the earlier blobs, and clear of them all if possible.

    Two blobs are clear if their distance is ``apart`` times the sum of their widths along the line
    between them. An outline is a blob's axes times its edge, and ``loose`` adds random distance.
    """
    d = len(axes)
    if not centres:
        return np.zeros(d)
    for attempt in range(200):
        near = rng.integers(len(centres))
        way = rng.normal(size=d)
        way /= np.linalg.norm(way)
        reach = np.linalg.norm(axes @ way) * edge + np.linalg.norm(outlines[near] @ way)
        reach *= apart * np.exp(abs(rng.normal(0, loose)) + 0.01 * attempt)
        centre = centres[near] + way * reach

        offsets = centre - np.array(centres)
        distances = lengths(offsets)
        ways = offsets / distances[:, None]
        widths = lengths(ways @ axes.T) * edge
        widths += lengths(np.einsum("kij,kj->ki", np.array(outlines), ways))
        if (distances >= 0.999 * apart * widths).all():
            break
    return centre


def packed(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw clusters that touch on all sides, scattered or on a grid."""
    k = max(k, 4)
    kind = rng.choice(["gauss", "gauss", "gauss", "gauss", "tails", "peaked", "cusp", "cusp"])
    apart = rng.uniform(2.5, 5)
    places = rng.uniform(0, 1.15 * apart * k ** (1 / d), (20 * k, d))
    if rng.random() < 0.2:
        side = int(np.ceil(k ** (1 / d)))
        places = np.indices([side] * d).reshape(d, -1).T * apart * 1.001

    centres = np.zeros((0, d))
    for place in places:
        if len(centres) < k and (lengths(centres - place) > apart).all():
            centres = np.vstack([centres, place])

    oblong = rng.choice([0, 0.15, 0.3])
    # A few clusters may be much thinner or smaller than the rest.
    shrunk_share = rng.choice([0, 0, 0.2])
    counts = sizes(rng, n, len(centres), least=12)
    parts = []
    for centre, count in zip(centres, counts, strict=True):
        Z = cloud(rng, kind, count, d) * factor(rng, oblong, d)
        if rng.random() < shrunk_share:
            Z *= between(rng, 0.1, 1, d)
        parts.append(centre + Z @ rotation(rng, d))
    return parts


def specks(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw many small clusters, as in microscopy, sprays and star fields."""
    n = min(n, 4000)
    size = int(between(rng, 5, 50))
    k = max(n // size, 1)
    counts = np.maximum(sizes(rng, n, k, least=4) + rng.integers(-2, 3, k), 4)
    side = between(rng, 9, 40) * k ** (1 / d)
    centres = rng.uniform(0, side, (k, d))
    kept = uncrowded(centres, rng.uniform(4.5, 8))
    kind = rng.choice(["gauss", "ball"])
    oblong = rng.choice([0, 0.25])
    return [centres[i] + cloud(rng, kind, counts[i], d) * factor(rng, oblong, d) for i in kept]


def mosaic(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw hundreds of small clusters that nearly touch, as detector showers or tree crowns."""
    size = between(rng, 8, 120)
    k = int(np.clip(3 * n / size, 30, 1000))
    apart = between(rng, 3.2, 6)
    kind = rng.choice(["gauss", "gauss", "ball"])
    crowns = d == 3 and rng.random() < 0.6
    if crowns:
        # Crowns are laid out as discs on the ground, and get their height last.
        kind = "ball"
        d = 2
    side = apart * between(rng, 0.8, 1.4) * k ** (1 / d)
    centres = rng.uniform(0, side, (k, d))
    centres = centres[uncrowded(centres, apart * rng.uniform(0.5, 0.9))]
    counts = sizes(rng, size * len(centres), len(centres))

    parts = []
    for centre, count in zip(centres, counts, strict=True):
        Z = cloud(rng, kind, count, d) * (count / size) ** (rng.random() / d)
        if crowns:
            height = rng.normal(0, 1.5) - lengths(Z) * 1.5 - rng.exponential(0.5, count)
            parts.append(np.c_[Z + centre, height])
        else:
            parts.append(Z + centre)
    return parts


def objects(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw separate things of very unequal size, from a few rows to most of the data."""
    counts = unequal_sizes(rng, n, k, ratio=between(rng, 5, 1000))
    counts = np.maximum(counts, rng.integers(2, 9, k)).astype(int)
    kind = rng.choice(["gauss", "ball", "box"])
    gap = between(rng, 2.5, 40)
    growth = rng.uniform(0.6, 1)

    parts = []
    centres = np.zeros((0, d))
    reaches = []
    for size in np.sort(counts)[::-1]:
        Z = cloud(rng, kind, size, d) * size ** (growth / d) * factor(rng, 0.3, d) / 3.5
        reach = lengths(Z).max() + gap * between(rng, 0.5, 1.5)
        centre = np.zeros(d)
        while (lengths(centres - centre) < np.add(reaches, reach)).any():
            centre = centre + rng.normal(size=d) * (reach + 0.1 * reaches[0])
        parts.append(Z @ rotation(rng, d) + centre)
        centres = np.vstack([centres, centre])
        reaches.append(reach)
    return parts


def scales(rng: Generator, n: int, k: int, d: int) -> list[np.ndarray]:
    """Draw plainly separate clouds, whose widths and sizes may differ a hundredfold."""
    counts = unequal_sizes(rng, n, k, ratio=rng.choice([1.1, 5, 300]))
    counts = np.maximum(counts, rng.integers(3, 25)).astype(int)
    widest = rng.choice([1.1, 1.1, 4, 100])
    widths = between(rng, 1, widest, k)
    apart = rng.uniform(3.2, 8)
    kind = rng.choice(["gauss", "gauss", "gauss", "ball", "box"])

    centres = np.zeros((0, d))
    for width in widths:
        needed = apart * (widths[: len(centres)] + width)
        centre = np.zeros(d)
        while (lengths(centres - centre) < needed).any():
            centre = centre + rng.normal(size=d) * apart * width / np.sqrt(d)
        centres = np.vstack([centres, centre])
    if rng.random() < 0.25:
        # One cloud lies far from all the rest.
        centres[-1] += between(rng, 10, 1e4) * widths.max()
    return [
        centre + width * cloud(rng, kind, count, d)
        for centre, width, count in zip(centres, widths, counts, strict=True)
    ]
