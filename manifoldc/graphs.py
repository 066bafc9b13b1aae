"""Nearest neighbours, and shortest paths along them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldc._binding import extension
from manifoldc._binding.extension import DEFAULTS, Options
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
    n_neighbors: int = DEFAULTS.n_neighbors,
    *,
    metric: Metric = DEFAULTS.metric,
    box: ArrayLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> csr_array:
    """Link each row to its exact nearest neighbours.

    Parameters
    ----------
    {X}
    n_neighbors : int, default {default}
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
    from scipy.sparse import csr_array  # slow to load, so not with the package

    rows = as_matrix(X)
    options = Options(n_neighbors=n_neighbors, metric=metric, box=as_box(box, rows.shape[1]))
    listener = as_listener(progress)
    distances, indices = extension.neighbors(rows, options, n_threads, listener, geodesic=False)

    n_rows, per_row = indices.shape
    # With wider offsets than it needs, SciPy would copy the indices to match them.
    offset_type = np.int32 if indices.size <= np.iinfo(np.int32).max else np.int64
    offsets = np.arange(0, indices.size + 1, per_row, dtype=offset_type)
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
    offsets, targets, lengths = as_graph("graph", graph)
    n_nodes = len(offsets) - 1
    paths = extension.Paths(
        n_nodes,
        sources=as_sources(sources, n_nodes),
        distance_type=dtype,
        return_predecessors=return_predecessors,
        n_nearest=n_nearest,
    )
    return extension.shortest_paths(
        (offsets, targets, lengths), paths, n_threads, as_listener(progress), directed=directed
    )


@with_shared_docs
def geodesic_distances(
    X: ArrayLike,
    n_neighbors: int = DEFAULTS.n_neighbors,
    *,
    sources: ArrayLike | None = None,
    return_predecessors: bool = False,
    dtype: DTypeLike = np.float64,
    connect: bool = True,
    metric: Metric = DEFAULTS.metric,
    box: ArrayLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Any:
    """Measure distances along the data: shortest paths in the undirected neighbour graph.

    Parameters
    ----------
    {X}
    n_neighbors : int, default {default}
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
    rows = as_matrix(X)
    options = Options(n_neighbors=n_neighbors, metric=metric, box=as_box(box, rows.shape[1]))
    paths = extension.Paths(
        len(rows),
        sources=as_sources(sources, len(rows)),
        distance_type=dtype,
        return_predecessors=return_predecessors,
    )
    listener = as_listener(progress)
    return extension.geodesic_distances(rows, options, paths, n_threads, listener, connect=connect)


@with_shared_docs
def geodesic_neighbors(
    X: ArrayLike,
    n_neighbors: int = DEFAULTS.n_neighbors,
    graph_neighbors: int = DEFAULTS.graph_neighbors,
    *,
    metric: Metric = DEFAULTS.metric,
    box: ArrayLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> tuple[Floats, Indices]:
    """Find each row's nearest other rows along the data.

    Parameters
    ----------
    {X}
    n_neighbors : int, default {default}
        How many to find.
    graph_neighbors : int, default {default}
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
    rows = as_matrix(X)
    options = Options(
        n_neighbors=n_neighbors,
        graph_neighbors=graph_neighbors,
        metric=metric,
        box=as_box(box, rows.shape[1]),
    )
    return extension.neighbors(rows, options, n_threads, as_listener(progress), geodesic=True)
