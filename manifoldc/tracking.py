"""Cluster ids that persist from one frame of a changing system to the next."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from manifoldc._base.clusterer import Clusterer
from manifoldc._base.estimator import check_columns
from manifoldc._binding import extension
from manifoldc._binding.extension import DEFAULTS, Options
from manifoldc._support.docs import with_shared_docs
from manifoldc._support.inputs import as_integers
from manifoldc._support.tables import column_names

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from manifoldc._support.types import Floats

EventKind = Literal["birth", "death", "merge", "split"]
_KINDS: tuple[EventKind, ...] = ("birth", "death", "merge", "split")  # as in mc_event_kind


class Event(NamedTuple):
    """Something that happened to a cluster in a tracker's last frame.

    Attributes
    ----------
    kind : {"birth", "death", "merge", "split"}
        A merge is not also a death, nor a split a birth. A cluster that vanishes dies only once
        it has been away for longer than the tracker's memory.
    id : int
        The cluster that was born, died, took the others in, or shed them.
    others : tuple of int
        The clusters that joined it or left it.

    Examples
    --------
    >>> from manifoldc import FriendsOfFriends, Tracker
    >>> tracker = Tracker(FriendsOfFriends(1))
    >>> ids = tracker.update([[0], [1], [2], [4], [5]])
    >>> ids = tracker.update([[0], [1], [2], [3], [4]])
    >>> tracker.events_
    [Event(kind='merge', id=0, others=(1,))]
    """

    kind: EventKind
    id: int
    others: tuple[int, ...]


@with_shared_docs
class Tracker:
    """Cluster frame after frame, and keep each cluster's id while it lasts.

    Clusters are matched by their members if the frames have particle ids, and otherwise by where
    they are, so rows may be shuffled, added or removed. When a cluster splits, its largest part
    keeps the id; when clusters merge, the largest's id lives on. A new cluster gets a new id.

    `save` and `pickle` both checkpoint a tracker, so that a restarted run keeps its ids.

    Parameters
    ----------
    estimator : clusterer
        Its parameters are read at every frame. It is not itself fitted.
    max_shift : float, optional
        Without particle ids, how far a row may be from a cluster of another frame and still
        speak for it. The default is about the cluster's width.
    memory : int, default {default}
        For how many frames a cluster can be missing, or merged into another, and regain its id.

    Attributes
    ----------
    estimator_ : clusterer or None
        The last frame's fit; None before the first frame and after an empty one.
    ids_ : ndarray of shape (n_clusters,)
        The id of each of its clusters.
    sizes_ : ndarray of shape (n_clusters,)
        The rows of each, or their weight, without the noise.
    events_ : list of Event
        The last frame's births, deaths, merges and splits.
    n_frames_ : int
        The frames so far.

    Examples
    --------
    >>> from manifoldc import PHA, Tracker
    >>> tracker = Tracker(PHA(2))
    >>> tracker.update([[0], [1], [2], [20], [21]])
    array([0, 0, 0, 1, 1])
    >>> tracker.update([[21], [22], [23], [1], [2]])
    array([1, 1, 1, 0, 0])
    """

    def __init__(
        self, estimator: Clusterer, *, max_shift: float | None = None, memory: int = DEFAULTS.memory
    ) -> None:
        if not isinstance(estimator, Clusterer):
            raise TypeError(f"estimator must be a clusterer such as GHCPC(), not {estimator!r}")
        Options(max_shift=max_shift, memory=memory)  # checks them
        self.estimator = estimator
        self.max_shift = max_shift
        self.memory = memory
        self.estimator_: Clusterer | None = None
        self._columns: list[Any] | None = None  # of the last frame that had names
        self._tracks = extension.Tracks()

    def update(
        self,
        frame: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        box: ArrayLike | None = None,
        particle_ids: ArrayLike | None = None,
    ) -> NDArray[np.int64]:
        """Cluster the next frame. After an error, the tracker is as it was.

        Parameters
        ----------
        frame : array-like of shape (n_rows, n_features)
            The points. In a frame with no rows, every cluster is missing.
        sample_weight : array-like of shape (n_rows,), optional
            As in the estimator's `fit`.
        box : float or array-like, optional
            This frame's periodic box, in the place of the estimator's.
        particle_ids : array-like of int, of shape (n_rows,), optional
            A distinct number for each particle, the same in every frame. If the last frame had
            them too, clusters are matched by their members, however far they have moved.

        Returns
        -------
        ndarray of shape (n_rows,)
            Each row's cluster id, or -1 for noise that the estimator leaves unassigned.

        Examples
        --------
        >>> from manifoldc import PHA, Tracker
        >>> tracker = Tracker(PHA(2))
        >>> tracker.update([[0], [1], [9]], particle_ids=[7, 8, 9])
        array([0, 0, 1])
        >>> tracker.update([[0], [8], [9]], particle_ids=[9, 8, 7])
        array([1, 0, 0])
        """
        if self.estimator.metric == "precomputed":
            raise ValueError("tracking needs coordinates, so metric cannot be precomputed")
        if _has_no_rows(frame):
            ids = self._tracks.update(None, None, Options(memory=self.memory), None, None)
            self.estimator_ = None
            return ids
        if self._columns is not None:
            check_columns(self._columns, column_names(frame))

        current = self.estimator._unfitted_copy()
        if box is not None:
            current.box = box
        fitted = current.fit(frame, sample_weight=sample_weight)._fitted
        if particle_ids is not None:
            particle_ids = as_integers("particle_ids", particle_ids, fitted.model["n_rows"])
        options = Options(
            metric=fitted.metric,
            box=fitted.box,
            cutoff=fitted.cutoff,
            max_shift=self.max_shift,
            memory=self.memory,
        )
        ids = self._tracks.update(fitted.model, fitted.X, options, particle_ids, current.n_threads)
        self.estimator_ = current
        self._columns = fitted.columns or self._columns
        return ids

    @property
    def n_frames_(self) -> int:
        """The frames so far."""
        return self._tracks.last()[0]

    @property
    def ids_(self) -> NDArray[np.int64]:
        """The id of each of the last frame's clusters, in order of their labels."""
        return np.frombuffer(self._tracks.last()[1], np.int64).copy()

    @property
    def sizes_(self) -> Floats:
        """The rows of each of those clusters, or their weight, without the noise."""
        return np.frombuffer(self._tracks.last()[2], np.float64).copy()

    @property
    def events_(self) -> list[Event]:
        """The last frame's births, deaths, merges and splits."""
        records = np.frombuffer(self._tracks.last()[3], np.int64).reshape(-1, 3)
        grouped: dict[tuple[int, int], list[int]] = {}
        for kind, cluster, other in records.tolist():
            others = grouped.setdefault((kind, cluster), [])
            if other >= 0:
                others.append(other)
        return [
            Event(_KINDS[kind], cluster, tuple(sorted(others)))
            for (kind, cluster), others in grouped.items()
        ]

    def __copy__(self) -> Tracker:
        """Return a tracker that goes its own way from here."""
        copied = object.__new__(type(self))
        vars(copied).update(vars(self), _tracks=extension.Tracks(self._tracks.checkpoint()))
        return copied

    def __repr__(self) -> str:
        return f"Tracker({self.estimator!r}, max_shift={self.max_shift!r}, memory={self.memory!r})"


def _has_no_rows(frame: ArrayLike) -> bool:
    if isinstance(frame, list):
        return not frame
    return getattr(frame, "shape", ())[:1] == (0,)
