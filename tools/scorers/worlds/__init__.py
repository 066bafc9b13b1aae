"""Random data sets whose true clusters are known, on which GHCPC's scorers are fitted.

``world(seed)`` picks a family from the table in ``families``, draws its clusters and damages them.
Everything comes from one stream of random numbers, so adding, removing or reordering a draw
changes the worlds, and with them the weights that a fit finds.

Throughout, ``n`` is roughly the number of rows, ``k`` the number of clusters and ``d`` the number
of columns. A family may depart from any of them. ``parts`` holds one array of rows per cluster.
"""

from .assembly import World, world

__all__ = ["World", "world"]
