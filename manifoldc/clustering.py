"""The clusterers: their parameters and what each adds to a fit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from manifoldc._base.clusterer import Clusterer, Clustering, HierarchicalClusterer
from manifoldc._binding import extension
from manifoldc._binding.extension import DEFAULTS, Options
from manifoldc._support.docs import with_shared_docs
from manifoldc._support.inputs import as_graph, as_weights, is_sparse
from manifoldc._support.progress import as_listener

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from manifoldc._support.types import Floats, Indices, Mask, Metric, Progress


class _FindsNoise(HierarchicalClusterer):
    """A clusterer that flags noise."""

    @property
    def noise_mask_(self) -> Mask:
        """Which rows are noise, whatever `assign_noise` and `n_clusters` are."""
        return self._fit_or_raise().array("noise")


class _AllPairs(HierarchicalClusterer):
    """A clusterer whose potential sums over all pairs of points."""

    @property
    def delta_(self) -> float:
        """The `delta` that the fit used."""
        return self._fit_or_raise().model["delta"]


@with_shared_docs
class GHCPC(_FindsNoise):
    """Geodesic HCPC: the recommended clusterer.

    It finds the count, flags noise, follows curved shapes, and takes n log n time in few
    dimensions. Points flow down a potential that is summed over their neighbours, and the
    wells that they form are merged along the neighbour graph.

    With ``metric="precomputed"``, `fit` also takes a sparse graph of each row's distances to
    its nearest rows, connected or not, such as `neighbor_graph` returns.

    Parameters
    ----------
    {n_clusters}
    n_neighbors : int, default {default}
        How many nearest distinct points each point looks at.
    min_cluster_size : float, optional
        No cluster has fewer rows, or less weight, unless `n_clusters` cannot be met otherwise.
        A smaller group joins a cluster that it touches, or else is noise. If no group is this
        large, there are no clusters and every label is -1.
    min_gap : float, optional
        Clusters whose members come closer than this distance are joined.
    noise_threshold : float, default {default}
        The `outlier_score_` above which a row is noise. A lower one flags more rows.
    {exact}
    {assign_noise}
    {space}
    {running}

    Attributes
    ----------
    {clusterer_attributes}
    outlier_score_ : ndarray of shape (n_rows,)
        How much each row looks like background. Above `noise_threshold` it is noise.
    noise_mask_ : ndarray of shape (n_rows,)
        Which rows are noise.
    probabilities_ : ndarray of shape (n_rows,)
        From 0 to 1, how surely each row belongs to its cluster. It is low on borders and in
        the background.
    cluster_scores_ : ndarray of shape (n_clusters_,)
        From 0 to 1, how surely each cluster is one.
    suggested_counts_ : ndarray
        Up to five clearly different counts that are worth a `cut`, best first. The first is
        the automatic one.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from manifoldc import GHCPC
    >>> X, moon = make_moons(1000, noise=0.06, random_state=0)
    >>> model = GHCPC().fit(X)
    >>> model.n_clusters_, len(set(zip(moon, model.labels_)))
    (2, 2)
    """

    _method = "ghcpc"

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        n_neighbors: int = DEFAULTS.n_neighbors,
        min_cluster_size: float | None = None,
        min_gap: float | None = None,
        noise_threshold: float = DEFAULTS.noise_threshold,
        exact: bool | None = None,
        assign_noise: bool = DEFAULTS.assign_noise,
        metric: Metric = DEFAULTS.metric,
        box: ArrayLike | None = None,
        n_threads: int | None = None,
        progress: Progress = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.min_cluster_size = min_cluster_size
        self.min_gap = min_gap
        self.noise_threshold = noise_threshold
        self.exact = exact
        self.assign_noise = assign_noise
        self.metric = metric
        self.box = box
        self.n_threads = n_threads
        self.progress = progress

    def _options(self, box: Floats | None, weights: Floats | None) -> Options:
        return Options(
            n_clusters=self.n_clusters,
            n_neighbors=self.n_neighbors,
            min_cluster_size=self.min_cluster_size,
            min_gap=self.min_gap,
            noise_threshold=self.noise_threshold,
            exact=self.exact,
            assign_noise=self.assign_noise,
            metric=self.metric,
            box=box,
            weights=weights,
        )

    @property
    def outlier_score_(self) -> Floats:
        """How much each row looks like background. Above `noise_threshold` it is noise."""
        return self._fit_or_raise().array("outlier_score")

    @property
    def probabilities_(self) -> Floats:
        """From 0 to 1, how surely each row belongs to its cluster."""
        return self._fit_or_raise().array("probabilities")

    @property
    def cluster_scores_(self) -> Floats:
        """From 0 to 1, how surely each cluster is one."""
        return self._fit_or_raise().array("cluster_scores")

    @property
    def suggested_counts_(self) -> Indices:
        """Up to five counts that are worth a `cut`, best first. The first is the automatic one."""
        return self._fit_or_raise().array("suggested_counts")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric == "precomputed"
        return tags

    def _cluster(self, X: Any, sample_weight: Any) -> Clustering:
        if self.metric == "precomputed" and is_sparse(X):
            return self._cluster_graph(X, sample_weight)
        return Clusterer._cluster(self, X, sample_weight)

    def _cluster_graph(self, X: Any, sample_weight: Any) -> Clustering:
        if self.box is not None:
            raise ValueError("box cannot be used with the precomputed metric")
        graph = as_graph("X", X)
        n_rows = X.shape[0]
        options = self._options(box=None, weights=as_weights(sample_weight, n_rows))
        listener = as_listener(self.progress)
        labels, model = extension.fit_graph(graph, options, self.n_threads, listener)

        fitted = Clustering(model, self.metric, options.assign_noise)
        fitted.n_features = n_rows
        fitted.cache["labels"] = labels
        return fitted


@with_shared_docs
class HCPC(_AllPairs, _FindsNoise):
    """Potential-based hierarchical clustering of curved shapes in noise (Yu and Ge).

    Rows past the knee of the potential curve are set aside as noise, unless they make a
    separate cluster. The lowest and the highest layer of the rest are split into sub-clusters,
    and everything is merged by minimum linkage. The potential sums over all pairs of points,
    with a limit on the pull of a few rows that far outweigh the others.

    Parameters
    ----------
    {n_clusters}
    {field}
    layer_fraction : float, default {default}
        The share of the normal points in each layer, from 0 to 0.5.
    min_cluster_fraction : float, default {default}
        A group with a smaller share of the normal points is not a cluster, unless
        `n_clusters` cannot be met otherwise. From 0 to 0.5. Up to 0.02, a clearly separate
        group is a cluster all the same.
    {assign_noise}
    {space}
    {tolerance}
    {running}

    Attributes
    ----------
    {clusterer_attributes}
    noise_mask_ : ndarray of shape (n_rows,)
        Which rows are past the knee. A separate cluster that is mostly past it has its own.
    delta_ : float
        The `delta` that was used.

    Examples
    --------
    >>> import numpy as np
    >>> from manifoldc import HCPC
    >>> angle = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    >>> ring = np.c_[np.cos(angle), np.sin(angle)]
    >>> X = np.vstack([ring, 3 * ring]) + np.random.default_rng(0).normal(0, 0.05, (600, 2))
    >>> np.bincount(HCPC().fit_predict(X))
    array([300, 300])
    """

    _method = "hcpc"

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        scale: float = DEFAULTS.scale,
        delta: float | None = None,
        layer_fraction: float = DEFAULTS.layer_fraction,
        min_cluster_fraction: float = DEFAULTS.min_cluster_fraction,
        assign_noise: bool = DEFAULTS.assign_noise,
        metric: Metric = DEFAULTS.metric,
        box: ArrayLike | None = None,
        tolerance: float | None = None,
        n_threads: int | None = None,
        progress: Progress = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.scale = scale
        self.delta = delta
        self.layer_fraction = layer_fraction
        self.min_cluster_fraction = min_cluster_fraction
        self.assign_noise = assign_noise
        self.metric = metric
        self.box = box
        self.tolerance = tolerance
        self.n_threads = n_threads
        self.progress = progress

    def _options(self, box: Floats | None, weights: Floats | None) -> Options:
        return Options(
            n_clusters=self.n_clusters,
            scale=self.scale,
            delta=self.delta,
            layer_fraction=self.layer_fraction,
            min_cluster_fraction=self.min_cluster_fraction,
            assign_noise=self.assign_noise,
            tolerance=self.tolerance,
            metric=self.metric,
            box=box,
            weights=weights,
        )


@with_shared_docs
class PHA(_AllPairs):
    """Potential-based hierarchical agglomerative clustering (Lu and Wan, 2013).

    Each point hangs from its nearest point of lower potential, and the longest edges of
    that tree are dropped. It suits round clusters without noise.

    Parameters
    ----------
    {n_clusters}
    {field}
    {space}
    {tolerance}
    {running}

    Attributes
    ----------
    {clusterer_attributes}
    delta_ : float
        The `delta` that was used.

    Examples
    --------
    >>> from manifoldc import PHA
    >>> PHA().fit_predict([[0, 0], [0, 1], [1, 0], [9, 9], [9, 8]])
    array([0, 0, 0, 1, 1], dtype=int32)
    """

    _method = "pha"

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        scale: float = DEFAULTS.scale,
        delta: float | None = None,
        metric: Metric = DEFAULTS.metric,
        box: ArrayLike | None = None,
        tolerance: float | None = None,
        n_threads: int | None = None,
        progress: Progress = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.scale = scale
        self.delta = delta
        self.metric = metric
        self.box = box
        self.tolerance = tolerance
        self.n_threads = n_threads
        self.progress = progress

    def _options(self, box: Floats | None, weights: Floats | None) -> Options:
        return Options(
            n_clusters=self.n_clusters,
            scale=self.scale,
            delta=self.delta,
            tolerance=self.tolerance,
            metric=self.metric,
            box=box,
            weights=weights,
        )


@with_shared_docs
class CSPV(_AllPairs):
    """Clustering by sorting potential values (Lu and Wan, 2012).

    It grows PHA's tree, and drops every edge that is longer than the bandwidth.

    Parameters
    ----------
    bandwidth : float, optional
        The longest edge that stays. By default the tree is cut where PHA would cut it.
    {field}
    {space}
    {tolerance}
    {running}

    Attributes
    ----------
    {clusterer_attributes}
    delta_ : float
        The `delta` that was used.

    Examples
    --------
    >>> from manifoldc import CSPV
    >>> X = [[1, 2], [1.5, 2.5], [3.5, 3], [4, 1.5], [5.5, 2], [6, 1.5]]
    >>> CSPV(bandwidth=3).fit_predict(X)
    array([1, 1, 0, 0, 0, 0], dtype=int32)
    """

    _method = "cspv"

    def __init__(
        self,
        bandwidth: float | None = None,
        *,
        scale: float = DEFAULTS.scale,
        delta: float | None = None,
        metric: Metric = DEFAULTS.metric,
        box: ArrayLike | None = None,
        tolerance: float | None = None,
        n_threads: int | None = None,
        progress: Progress = False,
    ) -> None:
        self.bandwidth = bandwidth
        self.scale = scale
        self.delta = delta
        self.metric = metric
        self.box = box
        self.tolerance = tolerance
        self.n_threads = n_threads
        self.progress = progress

    def _options(self, box: Floats | None, weights: Floats | None) -> Options:
        return Options(
            bandwidth=self.bandwidth,
            scale=self.scale,
            delta=self.delta,
            tolerance=self.tolerance,
            metric=self.metric,
            box=box,
            weights=weights,
        )
