"""Nearest neighbours, and shortest paths along them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldc._binding import extension
from manifoldc._support.docs import with_shared_docs
from manifoldc._support.inputs import as_box, as_graph, as_matrix, as_sources
from manifoldc._support.progress import as_listener

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike
    from scipy.sparse import csr_array

    from manifoldc._support.types import Floats, Indices, Metric, Progress


@with_shared_docs
def neighbor_graph(
    X: ArrayLike,
    n_neighbors: int = 12,
    *,
    metric: Metric = "euclidean",
    box: ArrayLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> csr_array:
    """Link each row to its exact nearest neighbours.

    Parameters
    ----------
    {X}
    n_neighbors : int, default 12
        How many other rows each row links to.
    {space}
    {running}

    Returns
    -------
    scipy.sparse.csr_array of shape (n_rows, n_rows)
        Each row stores its distances to its neighbours, nearest first. The distance to a
        repeated row is a stored zero.

    Examples
    --------
    >>> from manifoldc import neighbor_graph
    >>> neighbor_graph([[0], [1], [5]], 1).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 4., 0.]])
    """
    distances, indices = _neighbors(locals(), geodesic=False)
    from scipy.sparse import csr_array

    n_rows, k = indices.shape
    offsets = np.arange(
        0, indices.size + 1, k, dtype=np.int32 if indices.size < 2**31 else np.int64
    )
    return csr_array((distances.ravel(), indices.ravel(), offsets), shape=(n_rows, n_rows))


@with_shared_docs
def shortest_paths(
    graph: Any,
    *,
    sources: ArrayLike | None = None,
    return_predecessors: bool = False,
    dtype: DTypeLike = np.float64,
    directed: bool = True,
    n_nearest: int | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Any:
    """Find shortest paths in a graph, by Dijkstra's method.

    Parameters
    ----------
    graph : sparse matrix or array-like of shape (n_rows, n_rows)
        The lengths of the edges, none negative. In a sparse matrix every stored entry is an
        edge, zeros too. In a dense one, infinity means that there is no edge.
    {paths}
    directed : bool, default True
        If False, every edge can be walked both ways.
    n_nearest : int, optional
        Stop at this many nearest nodes of each source, and leave the rest infinite.
    {running}

    Returns
    -------
    {paths_returned}

    Examples
    --------
    >>> from numpy import inf
    >>> from manifoldc import shortest_paths
    >>> graph = [[0, 1, 9], [inf, 0, 2], [inf, inf, 0]]
    >>> shortest_paths(graph, sources=0, return_predecessors=True)
    (array([[0., 1., 3.]]), array([[-1,  0,  1]], dtype=int32))
    """
    given = dict(locals())
    arrays = as_graph("graph", graph)
    starts = as_sources(sources, len(arrays[0]) - 1)
    return extension.shortest_paths(arrays, starts, given, as_listener(progress))


@with_shared_docs
def geodesic_distances(
    X: ArrayLike,
    n_neighbors: int = 12,
    *,
    sources: ArrayLike | None = None,
    return_predecessors: bool = False,
    dtype: DTypeLike = np.float64,
    connect: bool = True,
    metric: Metric = "euclidean",
    box: ArrayLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Any:
    """Measure distances along the data: shortest paths in the undirected neighbour graph.

    Parameters
    ----------
    {X}
    n_neighbors : int, default 12
        How many nearest rows each row is joined to.
    {paths}
    connect : bool, default True
        Whether to bridge the graph's parts by minimum linkage, so that every distance is finite.
    {space}
    {running}

    Returns
    -------
    {paths_returned}

    Examples
    --------
    >>> from manifoldc import geodesic_distances
    >>> geodesic_distances([[0, 0], [3, 0], [3, 4]], 1, sources=0)
    array([[0., 3., 7.]])
    """
    given, rows = dict(locals()), as_matrix(X)
    starts, periods = as_sources(sources, len(rows)), as_box(box, rows.shape[1])
    return extension.geodesic_distances(rows, starts, given, periods, as_listener(progress))


@with_shared_docs
def geodesic_neighbors(
    X: ArrayLike,
    n_neighbors: int = 12,
    graph_neighbors: int = 3,
    *,
    metric: Metric = "euclidean",
    box: ArrayLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> tuple[Floats, Indices]:
    """Find each row's nearest other rows along the data.

    Parameters
    ----------
    {X}
    n_neighbors : int, default 12
        How many to find.
    graph_neighbors : int, default 3
        How many nearest rows each row is joined to in the graph. Unless it is less than
        `n_neighbors`, the result is the plain nearest neighbours.
    {space}
    {running}

    Returns
    -------
    distances, indices : ndarray of shape (n_rows, n_neighbors)
        Nearest first. Where a row reaches too few, the rest are infinity and -1.

    Examples
    --------
    >>> from manifoldc import geodesic_neighbors
    >>> distances, indices = geodesic_neighbors([[0, 0], [3, 0], [3, 4]], 2, graph_neighbors=1)
    >>> distances[0], indices[0]
    (array([3., 7.]), array([1, 2], dtype=int32))
    """
    return _neighbors(locals(), geodesic=True)


def _neighbors(given: dict[str, Any], geodesic: bool) -> tuple[Floats, Indices]:
    rows = as_matrix(given["X"])
    if extension.check_count("n_neighbors", given["n_neighbors"]) >= len(rows):
        raise ValueError(
            f"n_neighbors is {given['n_neighbors']}, but X has only {len(rows)} sample(s), "
            "and a row is not its own neighbour"
        )
    box, listener = as_box(given["box"], rows.shape[1]), as_listener(given["progress"])
    return extension.neighbors(rows, dict(given), box, listener, geodesic)
