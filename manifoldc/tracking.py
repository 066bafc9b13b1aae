"""Cluster ids that persist from one frame of a changing system to the next."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from manifoldc._base.clusterer import Clusterer
from manifoldc._binding import extension

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from manifoldc._base.clusterer import Clustering
    from manifoldc._support.types import Floats, Mask


class Tracker:
    """Cluster frame after frame, and keep each cluster's id while it lasts.

    Clusters are matched by where they are, so rows may be shuffled, added or removed. When a
    cluster splits, its largest part keeps the id; when clusters merge, the largest's id lives
    on. A new cluster gets a new id, and no id is used twice.

    Parameters
    ----------
    estimator : GHCPC, HCPC, PHA or CSPV
        Its parameters are read at every frame. It is not itself fitted.
    max_shift : float, optional
        How far a row may be from a cluster of the last frame and still speak for it. The
        default is twice the median distance from the cluster's rows to the nearest centre.

    Attributes
    ----------
    estimator_ : clusterer or None
        The last frame's fit; None before the first frame and after an empty one.
    ids_ : ndarray of shape (n_clusters,)
        The id of each of its clusters.

    Examples
    --------
    >>> from manifoldc import PHA, Tracker
    >>> tracker = Tracker(PHA(2))
    >>> tracker.update([[0], [1], [2], [20], [21]])
    array([0, 0, 0, 1, 1])
    >>> tracker.update([[21], [22], [23], [1], [2]])
    array([1, 1, 1, 0, 0])
    """

    def __init__(self, estimator: Clusterer, *, max_shift: float | None = None) -> None:
        if not isinstance(estimator, Clusterer):
            raise TypeError(f"estimator must be a clusterer such as GHCPC(), not {estimator!r}")
        if max_shift is not None:
            extension.check_number("max_shift", max_shift)
        self.estimator = estimator
        self.max_shift = max_shift
        self.estimator_: Clusterer | None = None
        self.ids_: NDArray[np.int64] = np.empty(0, np.int64)
        self._next_id = 0

    def update(self, frame: ArrayLike, sample_weight: ArrayLike | None = None) -> NDArray[np.int64]:
        """Cluster the next frame. After an error, the tracker is as it was.

        Parameters
        ----------
        frame : array-like of shape (n_rows, n_features)
            The points. In a frame with no rows, every cluster vanishes.
        sample_weight : array-like of shape (n_rows,), optional
            As in the estimator's `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
            Each row's cluster id, or -1 for noise that the estimator leaves unassigned.

        Examples
        --------
        >>> from manifoldc import PHA, Tracker
        >>> Tracker(PHA(2)).update([[0], [1], [9]])
        array([0, 0, 1])
        """
        if self.estimator.metric == "precomputed":
            raise ValueError("tracking needs coordinates, so metric cannot be precomputed")
        if _has_no_rows(frame):
            self.estimator_ = None
            self.ids_ = self.ids_[:0]
            return self.ids_.copy()
        last = self.estimator_
        if last is not None:
            last._new_rows(frame, last._fitted)  # refuses other columns than the last frame's
        current = type(self.estimator)(**self.estimator.get_params())
        current.fit(frame, sample_weight=sample_weight)

        ids = np.full(current.n_clusters_, -1, np.int64)
        if last is not None:
            for before, now in self._matches(last._fitted, current._fitted):
                ids[now] = self.ids_[before]
        new = np.flatnonzero(ids < 0)
        ids[new] = self._next_id + np.arange(len(new))
        self.estimator_ = current
        self.ids_ = ids
        self._next_id += len(new)
        return np.append(ids, -1)[current.labels_]  # a label of -1 takes the last entry

    def _matches(self, last: Clustering, current: Clustering) -> list[tuple[int, int]]:
        """Let each row vote for the cluster that was nearest, and pair clusters off by votes."""
        assert current.X is not None
        n_threads = self.estimator.n_threads
        (was_member, old_weight), (is_member, weight) = _members(last), _members(current)
        old_labels, labels = last.array("labels"), current.array("labels")
        nearest, distance = last.index(n_threads, was_member).nearest(current.X, n_threads)
        before, reach = old_labels[nearest], self._reach(last, was_member)
        votes = is_member & (distance <= reach[before])

        n_clusters = current.model["n_clusters"]
        pairs, pair = np.unique(
            (before * np.int64(n_clusters) + labels)[votes], return_inverse=True
        )
        closeness = 1 - distance[votes] / (2 * reach[before[votes]] + np.finfo(float).tiny)
        support, strength = (np.bincount(pair, weight[votes] * each) for each in (1, closeness))
        old, new = np.divmod(pairs, n_clusters)
        old_size = np.bincount(old_labels[was_member], old_weight[was_member], len(reach))
        new_size = np.bincount(labels[is_member], weight[is_member], n_clusters)
        enough = support >= np.minimum(old_size[old], new_size[new]) / 4  # more than a fringe

        matches, old_taken, new_taken = [], set(), set()
        for at in np.argsort(-strength, kind="stable"):
            if enough[at] and old[at] not in old_taken and new[at] not in new_taken:
                matches.append((old[at], new[at]))
                old_taken.add(old[at])
                new_taken.add(new[at])
        return matches

    def _reach(self, last: Clustering, is_member: Mask) -> Floats:
        """Return how far from each cluster a row may be and still speak for it."""
        assert last.X is not None
        n_threads, n_clusters = self.estimator.n_threads, last.model["n_clusters"]
        if self.max_shift is not None:
            return np.full(n_clusters, float(self.max_shift))
        is_center = np.zeros(len(is_member), bool)
        is_center[last.array("centers")] = True
        distance = last.index(n_threads, is_center).nearest(last.X[is_member], n_threads)[1]
        labels = last.array("labels")[is_member]
        sizes = np.bincount(labels, minlength=n_clusters)
        medians = distance[np.lexsort((distance, labels))][sizes.cumsum() - (sizes + 1) // 2]
        return 2 * np.maximum(medians, np.median(medians))  # a tiny cluster drifts like the rest


def _has_no_rows(frame: ArrayLike) -> bool:
    if isinstance(frame, list):
        return not frame
    return getattr(frame, "shape", ())[:1] == (0,)


def _members(fitted: Clustering) -> tuple[Mask, Floats]:
    """Return which rows show where their cluster is, and the rows' weights."""
    model = fitted.model
    weight = np.ones(model["n_rows"]) if model["weights"] is None else fitted.array("weights")
    is_member = weight > 0
    if model["noise"] is not None:
        is_member &= ~fitted.array("noise")
        is_member[fitted.array("centers")] = True
    return is_member, weight
