"""The table of families: how often each is drawn, at what size and with what damage."""

from collections.abc import Callable
from typing import NamedTuple

from .compact import blobs, mosaic, objects, packed, scales, specks
from .curved import carved, sheets, strands
from .drawings import drawings, tracks
from .fields import crowd, droplets, filaments, spots
from .single import featureless
from .wide import cells, embeddings, manifolds, markers, topics


class Family(NamedTuple):
    """One kind of world, with all its chances.

    Attributes
    ----------
    draw : callable
        ``draw(rng, n, k, d)`` returns the parts. Its name is the family's name.
    weight : int
        How often the family is drawn, relative to the others.
    dimensions : list of int
        The numbers of columns to pick from. A repeated number is more likely.
    most_clusters : int
        The bound on the usual draw of ``k``. Families that set their own ``k`` leave it out.
    has_field : bool
        If true, ``draw(rng, n, d)`` returns the parts and their background, and no damage follows.
    huge_chance : float
        The chance that a world with few columns has more rows than the usual largest.
    many_chance : float
        The chance of many small classes, whatever ``most_clusters`` says.
    warp_chance : float
        The chance that space is bent.
    threads_chance : float
        The chance of thin lines between clusters, in up to three dimensions.
    background_chance : float
        The chance that background is added.
    heavy_chance : float
        The chance that added background is heavy.
    heaviest : float
        The most rows of heavy background for each other row.
    """

    draw: Callable
    weight: int
    dimensions: list[int]
    most_clusters: int = 2
    has_field: bool = False
    huge_chance: float = 0
    many_chance: float = 0
    warp_chance: float = 0
    threads_chance: float = 0
    background_chance: float = 0
    heavy_chance: float = 0
    heaviest: float = 0


FAMILIES = [
    Family(
        packed,
        weight=12,
        dimensions=[2, 2, 2, 3, 5],
        most_clusters=200,
        huge_chance=0.08,
        background_chance=0.35,
    ),
    Family(
        blobs,
        weight=21,
        dimensions=[1, *[2] * 8, 3, 3, 3, 4, 5, 7, 10, 16, 32],
        most_clusters=60,
        huge_chance=0.03,
        warp_chance=0.2,
        threads_chance=0.12,
        background_chance=0.35,
    ),
    Family(
        strands,
        weight=12,
        dimensions=[2, 2, 2, 3],
        most_clusters=9,
        huge_chance=0.03,
        threads_chance=0.12,
        background_chance=0.45,
    ),
    Family(
        carved,
        weight=9,
        dimensions=[2, 2, 2, 3],
        most_clusters=14,
        huge_chance=0.01,
        threads_chance=0.12,
        background_chance=0.45,
        heavy_chance=0.2,
        heaviest=1.5,
    ),
    Family(
        drawings,
        weight=18,
        dimensions=[2, 2, 2, 2, 3],
        most_clusters=12,
        threads_chance=0.12,
        background_chance=0.45,
        heavy_chance=0.2,
        heaviest=1.5,
    ),
    Family(
        tracks,
        weight=6,
        dimensions=[2, 2, 3],
        most_clusters=24,
        warp_chance=0.3,
        background_chance=0.3,
    ),
    Family(
        specks,
        weight=3,
        dimensions=[2, 2, 3],
        background_chance=0.7,
        heavy_chance=1,
        heaviest=5,
    ),
    Family(
        objects,
        weight=4,
        dimensions=[2, 2, 3, 3, 8],
        most_clusters=50,
        background_chance=0.1,
    ),
    Family(
        manifolds,
        weight=8,
        dimensions=[10, 20, 40],
        most_clusters=70,
        many_chance=0.4,
        background_chance=0.2,
    ),
    Family(
        topics,
        weight=14,
        dimensions=[8, 16, 32, 48],
        most_clusters=120,
        many_chance=0.4,
        background_chance=0.25,
    ),
    Family(
        mosaic,
        weight=4,
        dimensions=[2, 2, 3],
        background_chance=0.2,
    ),
    Family(
        embeddings,
        weight=2,
        dimensions=[48, 96, 160],
        most_clusters=60,
        background_chance=0.6,
    ),
    Family(
        cells,
        weight=9,
        dimensions=[15, 30, 50],
        most_clusters=20,
        background_chance=0.05,
    ),
    Family(
        markers,
        weight=3,
        dimensions=[3, 5, 7, 10, 24],
        most_clusters=14,
        background_chance=0.2,
    ),
    Family(
        featureless,
        weight=24,
        dimensions=[1, 1, 1, 2, 2, 2, 3, 3, 5, 8, 30],
        huge_chance=0.08,
        background_chance=0.05,
    ),
    Family(
        scales,
        weight=6,
        dimensions=[1, 2, 2, 2, 3, 3, 5, 10],
        most_clusters=30,
        huge_chance=0.08,
        background_chance=0.2,
    ),
    Family(
        sheets,
        weight=1,
        dimensions=[3],
        most_clusters=4,
        background_chance=0.1,
    ),
    Family(
        spots,
        weight=10,
        dimensions=[2, 2, 3],
        has_field=True,
    ),
    Family(
        droplets,
        weight=4,
        dimensions=[3],
        has_field=True,
    ),
    Family(
        filaments,
        weight=5,
        dimensions=[2, 2, 2, 3],
        has_field=True,
    ),
    Family(
        crowd,
        weight=5,
        dimensions=[2, 3, 4, 5, 5, 6],
        has_field=True,
    ),
]
