"""What every clusterer does with a fit: its attributes, `cut` and `predict`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from manifoldc._base.estimator import Estimator, Fitted
from manifoldc._binding import extension
from manifoldc._support.inputs import (
    as_box,
    as_graph,
    as_matrix,
    as_weights,
    column_names,
    is_sparse,
)
from manifoldc._support.progress import as_listener

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from manifoldc._support.types import Floats, Graph, Indices, Mask, Metric, Progress

# The arrays of mc_model in manifoldc.h.
MODEL_DTYPES: dict[str, np.dtype] = {
    **dict.fromkeys(("labels", "centers", "parent", "rank", "merges"), np.dtype(np.int32)),
    **dict.fromkeys(
        ("potential", "rho", "outlier_score", "reach", "weights", "heights"), np.dtype(np.float64)
    ),
    "noise": np.dtype(np.bool_),
}


class Clustering(Fitted):
    """A model, with the settings of its fit and a copy of the rows, which `predict` needs."""

    model: dict[str, Any]
    X: Floats | None
    metric: str
    box: Floats | None
    assign_noise: bool
    derived: dict[str, Any]  # made on first use, and never stored

    def array(self, name: str) -> Any:
        """Return the caller's copy of one of the model's arrays."""
        if name not in self.derived:
            self.derived[name] = np.frombuffer(self.model[name], MODEL_DTYPES[name]).copy()
        return self.derived[name]

    def index(self, n_threads: int | None, only: Mask | None = None) -> extension.Predictor:
        """Build a search index over the fitted rows, or only some of them."""
        model = self.model if only is None else {**self.model, "weights": only.astype(np.float64)}
        settings = {"metric": self.metric, "assign_noise": self.assign_noise}
        return extension.Predictor(model, self.X, self.n_features, settings, self.box, n_threads)

    def label_sparse_rows(self, graph: Graph) -> Indices:
        """Predict from each new row's distances to only some of the fitted rows."""
        offsets, targets, lengths = graph
        row = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        if (bad := ~(lengths >= 0)).any():
            raise ValueError(f"X has a negative or NaN distance at row {row[bad.argmax()]}")
        if self.model["weights"] is not None:
            lengths = np.where(self.array("weights")[targets] > 0, lengths, np.inf)
        order = np.lexsort((targets, lengths, row))
        nearest = order[np.diff(row[order], prepend=-1) > 0]
        flags_noise = not self.assign_noise and self.model["reach"] is not None
        reach = self.array("reach")[targets[nearest]] if flags_noise else np.finfo(float).max
        nearest = nearest[lengths[nearest] <= reach]
        labels = np.full(len(offsets) - 1, -1, np.int32)
        labels[row[nearest]] = np.frombuffer(self.model["labels"], np.int32)[targets[nearest]]
        if not flags_noise and labels.min() < 0:
            raise ValueError(f"X has no distance to a fitted row at row {labels.argmin()}")
        return labels

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "derived": {}}


class Clusterer(Estimator[Clustering]):
    """The base of the clusterers, which add their parameters and name their method."""

    _method: ClassVar[str]
    metric: Metric
    box: ArrayLike | None
    n_threads: int | None
    progress: Progress

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The points, or with ``metric="precomputed"`` their (n_rows, n_rows) distances.
        y : ignored
            There for scikit-learn's pipelines.
        sample_weight : array-like of shape (n_rows,), optional
            A whole weight acts as that many copies of the row. A row of weight 0 takes no
            part, and then follows its nearest point.

        Returns
        -------
        self

        Examples
        --------
        >>> from manifoldc import PHA
        >>> PHA(2).fit([[0], [1], [8], [9]], sample_weight=[1, 1, 5, 5]).labels_
        array([1, 1, 0, 0], dtype=int32)
        """
        fitted = Clustering()
        labels = self._fit_rows(fitted, X, sample_weight)
        fitted.columns, fitted.derived = column_names(X), {"labels": labels}
        fitted.metric, fitted.assign_noise = self.metric, getattr(self, "assign_noise", True)
        self._fitted = fitted
        return self

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Indices:
        """Cluster the rows of X as `fit` does, and return `labels_`.

        Examples
        --------
        >>> from manifoldc import PHA
        >>> PHA(2).fit_predict([[0], [1], [2], [9]])
        array([0, 0, 0, 1], dtype=int32)
        """
        return self.fit(X, y, sample_weight).labels_

    def predict(self, X: ArrayLike) -> Indices:
        """Give each new row the label of its nearest fitted row.

        The first call builds a search index. After a fit with ``assign_noise=False``, a row
        far from the fitted ones gets -1.

        Parameters
        ----------
        X : array-like of shape (n_new, n_features)
            With ``metric="precomputed"``, the (n_new, n_rows) distances to the fitted rows,
            dense or sparse.

        Returns
        -------
        ndarray of shape (n_new,)

        Examples
        --------
        >>> from manifoldc import PHA
        >>> PHA(2).fit([[0], [1], [2], [9]]).predict([[8.5], [-1]])
        array([1, 0], dtype=int32)
        """
        fitted = self._check_fitted()
        if fitted.metric == "precomputed" and is_sparse(X):
            self._check_width(np.shape(X)[-1], fitted)
            return fitted.label_sparse_rows(as_graph("X", X, square=False))
        rows = self._new_rows(X, fitted)
        predictor = fitted.derived.get("predictor")
        if predictor is None:
            predictor = fitted.derived["predictor"] = fitted.index(self.n_threads)
        return predictor.predict(rows, self.n_threads, as_listener(self.progress))

    def cut(self, n_clusters: int) -> Indices:
        """Return the labels that a fit with this count would give, without fitting again.

        Parameters
        ----------
        n_clusters : int
            From 1 to the number of distinct rows.

        Returns
        -------
        ndarray of shape (n_rows,)

        Examples
        --------
        >>> from manifoldc import PHA
        >>> PHA().fit([[0], [1], [4], [20]]).cut(3)
        array([0, 0, 1, 2], dtype=int32)
        """
        fitted = self._check_fitted()
        return extension.cut(fitted.model, n_clusters, fitted.assign_noise)

    @property
    def labels_(self) -> Indices:
        """Each row's cluster, numbered from 0 by falling size."""
        return self._fit_or_raise().array("labels")

    @property
    def n_clusters_(self) -> int:
        """The number of clusters."""
        return self._fit_or_raise().model["n_clusters"]

    @property
    def potential_(self) -> Floats:
        """Each row's potential. Low means dense."""
        return self._fit_or_raise().array("potential")

    @property
    def parent_(self) -> Indices:
        """Each row's parent in the edge-weighted tree. A root is its own parent."""
        return self._fit_or_raise().array("parent")

    @property
    def rho_(self) -> Floats:
        """Each row's distance to its parent."""
        return self._fit_or_raise().array("rho")

    @property
    def centers_(self) -> Indices:
        """For each cluster, the index of its row of lowest potential."""
        return self._fit_or_raise().array("centers")

    @property
    def linkage_(self) -> Floats:
        """The hierarchy that `cut` cuts, as SciPy's linkage matrix. Built on first use."""
        fitted = self._fit_or_raise()
        if "linkage" not in fitted.derived:
            fitted.derived["linkage"] = extension.linkage(fitted.model)
        return fitted.derived["linkage"]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "clusterer"
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _fit_rows(self, fitted: Clustering, X: Any, sample_weight: Any) -> Indices:
        rows = as_matrix(X)
        n_rows, fitted.n_features = rows.shape
        fitted.box, weights = as_box(self.box, fitted.n_features), as_weights(sample_weight, n_rows)
        labels, fitted.model = extension.fit(
            self._method, rows, vars(self), fitted.box, weights, as_listener(self.progress)
        )
        fitted.X = None if self.metric == "precomputed" else rows.copy()
        return labels
