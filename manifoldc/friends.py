"""Clusters by a physical cutoff."""

from __future__ import annotations

from typing import TYPE_CHECKING

from manifoldc._base.clusterer import Clusterer
from manifoldc._binding.extension import DEFAULTS, Options, check_number
from manifoldc._support.docs import with_shared_docs

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from manifoldc._support.types import Floats, Mask, Metric, Progress


@with_shared_docs
class FriendsOfFriends(Clusterer):
    """Link the rows that are within a cutoff of each other. With `min_samples` it is DBSCAN.

    This is minimum linkage, stopped at a distance that you know. Its memory is proportional to
    the rows, however many pairs are within the cutoff. It has no hierarchy, and so no `cut`.

    Parameters
    ----------
    cutoff : float
        Rows at this distance or less are friends.
    min_samples : int, default {default}
        Only *core* rows make links: those with this many friends, or this much weight in them,
        counting the row itself. Any other row joins its nearest core friend, or is noise. With 1,
        every row that has weight is a core row.
    min_cluster_size : float, default 1
        A group with fewer rows, or less weight, is noise. With 1, every group is a cluster,
        however light.
    {space}
    {running}

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster, numbered from 0 by falling size, or -1 for noise.
    n_clusters_ : int
        The number of clusters, which may be 0.
    noise_mask_ : ndarray of shape (n_rows,)
        Which rows are labelled -1.
    core_mask_ : ndarray of shape (n_rows,)
        Which rows are core rows.

    Examples
    --------
    >>> from manifoldc import FriendsOfFriends
    >>> X = [[0.5], [1.5], [4], [5], [7], [9.5]]
    >>> FriendsOfFriends(1, min_cluster_size=2, box=10).fit_predict(X)
    array([ 0,  0,  1,  1, -1,  0], dtype=int32)
    """

    _method = "friends_of_friends"

    def __init__(
        self,
        cutoff: float,
        *,
        min_samples: int = DEFAULTS.min_samples,
        min_cluster_size: float = 1,
        metric: Metric = DEFAULTS.metric,
        box: ArrayLike | None = None,
        n_threads: int | None = None,
        progress: Progress = False,
    ) -> None:
        self.cutoff = cutoff
        self.min_samples = min_samples
        self.min_cluster_size = min_cluster_size
        self.metric = metric
        self.box = box
        self.n_threads = n_threads
        self.progress = progress

    def _options(self, box: Floats | None, weights: Floats | None) -> Options:
        return Options(
            cutoff=check_number("cutoff", self.cutoff),
            min_samples=self.min_samples,
            min_cluster_size=self.min_cluster_size,
            assign_noise=False,
            metric=self.metric,
            box=box,
            weights=weights,
        )

    @property
    def noise_mask_(self) -> Mask:
        """Which rows are labelled -1."""
        return self._fit_or_raise().array("noise")

    @property
    def core_mask_(self) -> Mask:
        """Which rows have enough friends to make links."""
        return self._fit_or_raise().array("reach") >= 0
