"""The embeddings: linear maps that keep each row's place among its neighbours."""

from __future__ import annotations

from typing import TYPE_CHECKING

from manifoldc._base.embedder import Embedder
from manifoldc._binding.extension import DEFAULTS, Options
from manifoldc._support.docs import with_shared_docs

if TYPE_CHECKING:
    from manifoldc._support.types import Indices, Metric, Progress

# A search by itself wants full lists, and so a graph of 3 neighbours. A reconstruction does not
# mind a short list, and embeds slightly better without classes along a sparser graph.
_GNPE_GRAPH_NEIGHBORS = 2


@with_shared_docs
class NPE(Embedder):
    """Neighbourhood preserving embedding (He, Cai, Yan and Zhang, 2005).

    Each row is rebuilt as a weighted mean of its nearest neighbours. The projection keeps
    the directions in which those weights work best.

    Parameters
    ----------
    {reconstruction}
    {exact}
    {neighbor_metric}
    {running}

    Attributes
    ----------
    {embedding_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from manifoldc import NPE
    >>> NPE(2).fit_transform(*load_wine(return_X_y=True)).shape
    (178, 2)
    """

    _geodesic = False

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_neighbors: int = DEFAULTS.n_neighbors,
        reg: float = DEFAULTS.reg,
        ridge: float | None = None,
        supervised: bool = True,
        exact: bool | None = None,
        metric: Metric = DEFAULTS.metric,
        n_threads: int | None = None,
        progress: Progress = False,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.reg = reg
        self.ridge = ridge
        self.supervised = supervised
        self.exact = exact
        self.metric = metric
        self.n_threads = n_threads
        self.progress = progress

    def _options(self, n_neighbors: int, classes: Indices | None) -> Options:
        # In NPE, a far neighbour is penalised no more than a near one.
        return Options(
            n_neighbors=n_neighbors,
            reg=self.reg,
            decay=0,
            groups=classes,
            exact=self.exact,
            metric=self.metric,
        )


@with_shared_docs
class GNPE(Embedder):
    """NPE with neighbours that are nearest along the data, not through the space around it.

    It follows patent application CN107871139A, whose legal status we have not checked.
    Identical rows of one class count once, also in `mean_`.

    Parameters
    ----------
    {reconstruction}
    graph_neighbors : int, default 2
        How many nearest rows each row is joined to in the graph that the paths follow.
        Unless it is less than `n_neighbors`, the neighbours are NPE's.
    decay : float, default {default}
        How fast a neighbour's weight falls with its geodesic distance.
    {exact}
    {neighbor_metric}
    {running}

    Attributes
    ----------
    {embedding_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from manifoldc import GNPE
    >>> X, y = load_digits(return_X_y=True)
    >>> GNPE(10).fit(X[:1000], y[:1000]).transform(X[1000:]).shape
    (797, 10)
    """

    _geodesic = True

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_neighbors: int = DEFAULTS.n_neighbors,
        reg: float = DEFAULTS.reg,
        ridge: float | None = None,
        supervised: bool = True,
        graph_neighbors: int = _GNPE_GRAPH_NEIGHBORS,
        decay: float = DEFAULTS.decay,
        exact: bool | None = None,
        metric: Metric = DEFAULTS.metric,
        n_threads: int | None = None,
        progress: Progress = False,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.reg = reg
        self.ridge = ridge
        self.supervised = supervised
        self.graph_neighbors = graph_neighbors
        self.decay = decay
        self.exact = exact
        self.metric = metric
        self.n_threads = n_threads
        self.progress = progress

    def _options(self, n_neighbors: int, classes: Indices | None) -> Options:
        return Options(
            n_neighbors=n_neighbors,
            graph_neighbors=self.graph_neighbors,
            reg=self.reg,
            decay=self.decay,
            groups=classes,
            exact=self.exact,
            metric=self.metric,
        )
