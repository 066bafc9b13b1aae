"""The clusterers: their parameters and what each adds to a fit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from manifoldc._clusterer import Clusterer
from manifoldc._docs import with_shared_docs

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from manifoldc._types import Mask, Metric, Progress


class _FindsNoise(Clusterer):
    @property
    def noise_mask_(self) -> Mask:
        """Which rows are noise, whatever `assign_noise` and `n_clusters` are."""
        return self._fit_or_raise().array("noise")


class _AllPairs(Clusterer):
    @property
    def delta_(self) -> float:
        """The `delta` that the fit used."""
        return self._fit_or_raise().model["delta"]


@with_shared_docs
class HCPC(_AllPairs, _FindsNoise):
    """Potential-based hierarchical clustering of curved shapes in noise (Yu and Ge).

    Rows past the knee of the potential curve are set aside as noise. The lowest and the
    highest layer of the rest are split into sub-clusters, and everything is merged by
    minimum linkage. The potential sums over all pairs of points.

    Parameters
    ----------
    {n_clusters}
    {field}
    layer_fraction : float, default 0.25
        The share of the normal points in each layer, from 0 to 0.5.
    min_cluster_fraction : float, default 0.02
        A group with a smaller share of the normal points is not a cluster, unless
        `n_clusters` cannot be met otherwise. From 0 to 0.5.
    {assign_noise}
    {space}
    {tolerance}
    {running}

    Attributes
    ----------
    {clusterer_attributes}
    noise_mask_ : ndarray of shape (n_rows,)
        Which rows are past the knee.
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
        scale: float = 10,
        delta: float | None = None,
        layer_fraction: float = 0.25,
        min_cluster_fraction: float = 0.02,
        assign_noise: bool = True,
        metric: Metric = "euclidean",
        box: ArrayLike | None = None,
        tolerance: float | None = None,
        n_threads: int | None = None,
        progress: Progress = False,
    ) -> None:
        self.n_clusters, self.scale, self.delta = n_clusters, scale, delta
        self.layer_fraction, self.min_cluster_fraction = layer_fraction, min_cluster_fraction
        self.assign_noise, self.tolerance = assign_noise, tolerance
        self.metric, self.box, self.n_threads, self.progress = metric, box, n_threads, progress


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
        scale: float = 10,
        delta: float | None = None,
        metric: Metric = "euclidean",
        box: ArrayLike | None = None,
        tolerance: float | None = None,
        n_threads: int | None = None,
        progress: Progress = False,
    ) -> None:
        self.n_clusters, self.scale, self.delta, self.tolerance = n_clusters, scale, delta, tolerance
        self.metric, self.box, self.n_threads, self.progress = metric, box, n_threads, progress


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
        scale: float = 10,
        delta: float | None = None,
        metric: Metric = "euclidean",
        box: ArrayLike | None = None,
        tolerance: float | None = None,
        n_threads: int | None = None,
        progress: Progress = False,
    ) -> None:
        self.bandwidth, self.scale, self.delta, self.tolerance = bandwidth, scale, delta, tolerance
        self.metric, self.box, self.n_threads, self.progress = metric, box, n_threads, progress
