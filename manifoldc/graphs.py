"""Nearest neighbours, and shortest paths along them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldc._binding import extension
from manifoldc._binding.extension import DEFAULTS, Options
from manifoldc._support.docs import with_shared_docs
from manifoldc._support.inputs import as_box, as_graph, as_matrix, as_sources, is_sparse
from manifoldc._support.progress import as_listener
from manifoldc._support.tables import with_named_columns

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike
    from scipy.sparse import csr_array

    from manifoldc._support.types import Floats, Graph, Indices, Matrix, Metric, Progress


@with_shared_docs
@with_named_columns
def neighbor_graph(
    X: ArrayLike,
    n_neighbors: int = DEFAULTS.n_neighbors,
    *,
    exact: bool | None = True,
    metric: Metric = DEFAULTS.metric,
    box: ArrayLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> csr_array:
    """Link each row to its nearest neighbours.

    Parameters
    ----------
    {X}
    n_neighbors : int, default {default}
        How many other rows each row links to.
    {graph_exact}
    {space}
    {running}

    Returns
    -------
    scipy.sparse.csr_array of shape (n_rows, n_rows)
        Each row stores its distances to its neighbours, nearest first. The distance to a
        repeated row is a stored zero. Where copies use up a row's neighbours, the first of each
        set of identical rows goes on to its `n_neighbors` nearest distinct points, so that the
        graph still shows the shape of the data. A row's first `n_neighbors` entries are always
        its nearest rows.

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
    options = Options(
        n_neighbors=n_neighbors, exact=exact, metric=metric, box=as_box(box, rows.shape[1])
    )
    listener = as_listener(progress)
    offsets, targets, lengths = extension.neighbor_graph(rows, options, n_threads, listener)

    # With wider offsets than it needs, SciPy would copy the indices to match them.
    offset_type = np.int32 if len(targets) <= np.iinfo(np.int32).max else np.int64
    return csr_array((lengths, targets, offsets.astype(offset_type)), shape=(len(rows), len(rows)))


@with_shared_docs
@with_named_columns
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
        edge, zeros too. In a dense one, infinity means that there is no edge. A dense one with
        zeros off its diagonal and no infinity is refused, since SciPy reads those as no edge.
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
    if not is_sparse(graph) and len(lengths) == n_nodes**2:
        _refuse_ambiguous_zeros(lengths.reshape(n_nodes, n_nodes))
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
@with_named_columns
def geodesic_distances(
    X: Any,
    n_neighbors: int = DEFAULTS.n_neighbors,
    *,
    sources: ArrayLike | None = None,
    return_predecessors: bool = False,
    dtype: DTypeLike = np.float64,
    connect: bool = True,
    exact: bool | None = True,
    metric: Metric = DEFAULTS.metric,
    box: ArrayLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Any:
    """Measure distances along the data: shortest paths in the undirected neighbour graph.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features), or sparse matrix
        The points, or with ``metric="precomputed"`` their (n_rows, n_rows) distances. Those may
        be a sparse graph of each row's distances to its nearest rows.
    n_neighbors : int, default {default}
        How many nearest points each point is joined to. Identical rows are one point.
    {paths}
    connect : bool, default True
        Whether to bridge the graph's parts by minimum linkage. Every distance is then finite,
        except between parts that precomputed distances leave with no finite edge.
    {graph_exact}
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
    find: Any
    given: Graph | Matrix
    if metric == "precomputed" and is_sparse(X):
        if box is not None:
            raise ValueError("box cannot be used with the precomputed metric")
        find = extension.geodesic_distances_graph
        given = as_graph("X", X)
        n_rows, n_columns = X.shape
    else:
        find = extension.geodesic_distances
        given = as_matrix(X)
        n_rows, n_columns = given.shape
    options = Options(
        n_neighbors=n_neighbors, exact=exact, metric=metric, box=as_box(box, n_columns)
    )
    paths = extension.Paths(
        n_rows,
        sources=as_sources(sources, n_rows),
        distance_type=dtype,
        return_predecessors=return_predecessors,
    )
    return find(given, options, paths, n_threads, as_listener(progress), connect=connect)


@with_shared_docs
@with_named_columns
def geodesic_neighbors(
    X: ArrayLike,
    n_neighbors: int = DEFAULTS.n_neighbors,
    graph_neighbors: int = DEFAULTS.graph_neighbors,
    *,
    exact: bool | None = True,
    metric: Metric = DEFAULTS.metric,
    box: ArrayLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> tuple[Floats, Indices]:
    """Find each row's nearest other points along the data.

    Identical rows are one point. They share a list, and appear in other lists as the first of them.

    Parameters
    ----------
    {X}
    n_neighbors : int, default {default}
        How many to find.
    graph_neighbors : int, default {default}
        How many nearest points each point is joined to in the graph. Unless it is less than
        `n_neighbors`, the result is the plain nearest neighbours.
    {graph_exact}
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
        exact=exact,
        metric=metric,
        box=as_box(box, rows.shape[1]),
    )
    return extension.neighbors(rows, options, n_threads, as_listener(progress), geodesic=True)


def _refuse_ambiguous_zeros(matrix: Floats) -> None:
    """Refuse zeros off the diagonal of a dense graph that has no infinity to mark its gaps."""
    is_zero = matrix == 0
    np.fill_diagonal(is_zero, False)
    if is_zero.any():
        row, column = divmod(is_zero.argmax(), len(matrix))
        raise ValueError(
            f"graph is dense and has 0 at row {row}, column {column}, which could mean no edge or "
            "an edge of length 0. If zeros mean no edge, pass scipy.sparse.csr_array(graph). If "
            "they are edges, pass scipy.sparse.csgraph.csgraph_from_dense(graph, null_value=None)."
        )
