"""The size, place and shape of each cluster, in a periodic box or without one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from manifoldc._binding import extension
from manifoldc._binding.extension import Options
from manifoldc._support.inputs import as_box, as_integers, as_matrix, as_weights
from manifoldc._support.tables import with_named_columns

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from manifoldc._support.types import Floats, Indices, Mask


class ClusterProperties(NamedTuple):
    """What `cluster_properties` found. All but `unwrapped` have an entry for each cluster.

    Attributes
    ----------
    labels : ndarray of shape (n_clusters,)
        The distinct labels, rising, without -1. For a clusterer's, these are 0, 1, 2 and so on.
    sizes : ndarray of shape (n_clusters,)
        The number of rows.
    masses : ndarray of shape (n_clusters,)
        The sum of their weights. Where it is 0, the centre, the tensor and the radius are NaN.
    centers : ndarray of shape (n_clusters, n_features)
        The centre of mass, inside the cell that the box's vectors span from the origin.
    gyration : ndarray of shape (n_clusters, n_features, n_features)
        The gyration tensor: the weighted covariance of the rows.
    radii : ndarray of shape (n_clusters,)
        The radius of gyration: the root of the tensor's trace.
    percolates : ndarray of shape (n_clusters,)
        Whether the cluster joins its own periodic image. If so, it has no true centre, and is
        measured as it lies when cut open at its widest gaps.
    unwrapped : ndarray of shape (n_rows, n_features)
        The image of each row that puts its cluster in one piece, round its centre. A row with
        the label -1 is left where it is.

    Examples
    --------
    >>> from manifoldc import cluster_properties
    >>> cluster_properties([[0], [2], [9]], [0, 0, 1]).sizes
    array([2, 1])
    """

    labels: NDArray[np.int64]
    sizes: NDArray[np.int64]
    masses: Floats
    centers: Floats
    gyration: Floats
    radii: Floats
    percolates: Mask
    unwrapped: Floats

    def to_dict(self) -> dict[str, np.ndarray]:
        """Return flat columns with a row for each cluster, for any library's data frame.

        Examples
        --------
        >>> from manifoldc import cluster_properties
        >>> list(cluster_properties([[0], [2]], [0, 0]).to_dict())
        ['label', 'size', 'mass', 'radius', 'percolates', 'center_0', 'gyration_0_0']
        """
        axes = range(self.centers.shape[1])
        return {
            "label": self.labels,
            "size": self.sizes,
            "mass": self.masses,
            "radius": self.radii,
            "percolates": self.percolates,
            **{f"center_{a}": self.centers[:, a] for a in axes},
            **{f"gyration_{a}_{b}": self.gyration[:, a, b] for a in axes for b in axes[a:]},
        }

    def to_frame(self) -> Any:
        """Return the columns of `to_dict` as a pandas data frame, indexed by label.

        Examples
        --------
        >>> from manifoldc import cluster_properties
        >>> cluster_properties([[0], [2], [9]], [0, 0, 7]).to_frame()["radius"].to_dict()
        {0: 1.0, 7: 0.0}
        """
        try:
            import pandas as pd
        except ImportError as error:
            raise ImportError("to_frame needs pandas: pip install pandas") from error
        return pd.DataFrame(self.to_dict()).set_index("label")


@with_named_columns
def cluster_properties(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    box: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    cutoff: float | None = None,
    n_threads: int | None = None,
) -> ClusterProperties:
    """Measure each cluster in one piece, even if it is longer than half the box.

    A cluster is unwrapped along its shortest links, by Euclidean distance.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        The points, wrapped or not.
    labels : array-like of int, of shape (n_rows,)
        Each row's cluster, or -1 for none: a clusterer's labels, or a tracker's ids.
    box : float or array-like, optional
        Periodic boundaries, in any form that the clusterers take.
    sample_weight : array-like of shape (n_rows,), optional
        The masses. The default is 1 for each row.
    cutoff : float, optional
        A cluster percolates if it comes this close to its own image; give that of
        `FriendsOfFriends`. By default, it does if that gap is like the longest links within it.
    n_threads : int, optional
        The most threads to use; results do not depend on it.

    Returns
    -------
    ClusterProperties

    Examples
    --------
    >>> from manifoldc import cluster_properties
    >>> found = cluster_properties([[9], [0], [1], [2], [5]], [0, 0, 0, 0, -1], box=10)
    >>> found.centers, found.unwrapped.ravel()
    (array([[0.5]]), array([-1.,  0.,  1.,  2.,  5.]))
    """
    rows = as_matrix(X)
    n_rows, n_features = rows.shape
    distinct, numbers = _numbered(as_integers("labels", labels, n_rows))
    if cutoff is not None and extension.check_number("cutoff", cutoff) == 0:
        raise ValueError("cutoff must be above 0, or None")
    options = Options(
        box=as_box(box, n_features), weights=as_weights(sample_weight, n_rows), cutoff=cutoff
    )
    found = extension.cluster_properties(rows, numbers, len(distinct), options, n_threads)
    return ClusterProperties(labels=distinct, **found)


def _numbered(labels: NDArray[np.int64]) -> tuple[NDArray[np.int64], Indices]:
    """Return the distinct labels other than -1, and each row's place among them, or -1."""
    if labels.min() < -1:
        raise ValueError(f"labels has {labels.min()} at row {labels.argmin()}; the lowest is -1")
    if labels.max() >= len(labels):
        distinct = np.unique(labels[labels >= 0])
        return distinct, np.searchsorted(distinct, labels, side="right").astype(np.int32) - 1
    # Small labels need no sort. The table's last entry is that of -1.
    is_used = np.zeros(labels.max() + 2, bool)
    is_used[labels] = True
    place = is_used.cumsum(dtype=np.int32) - 1
    place[-1] = -1
    return np.flatnonzero(is_used[:-1]), place[labels]
