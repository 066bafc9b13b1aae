"""What every clusterer does with a fit: its attributes, `cut` and `predict`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from manifoldc._base.estimator import Estimator, Fitted
from manifoldc._base.routing import UNCHANGED, request_for_fit
from manifoldc._binding import extension
from manifoldc._binding.extension import MODEL_DTYPES, Options
from manifoldc._support.inputs import as_box, as_graph, as_matrix, as_weights, is_sparse
from manifoldc._support.progress import as_listener
from manifoldc._support.tables import column_names, with_named_columns

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from manifoldc._support.types import Floats, Indices, Matrix, Metric, Model, Progress


class Clustering(Fitted):
    """A model, with what `cut` and `predict` need to know about its fit."""

    X: Matrix | None = None  # a copy of the fitted rows in their own precision, unless precomputed
    box: Floats | None = None
    cutoff = 0.0  # of friends of friends

    def __init__(self, model: Model, metric: str, assign_noise: bool) -> None:
        self.model = model
        self.metric = metric
        self.assign_noise = assign_noise
        self.cache: dict[str, Any] = {}  # what is made on first use, and never stored

    def array(self, name: str) -> Any:
        """Return one of the model's arrays, as a copy that the caller may change."""
        if name not in self.cache:
            if self.model[name] is None:
                raise AttributeError(
                    f"this fit has no {name}, as it was stored by an earlier release; fit again"
                )
            self.cache[name] = np.frombuffer(self.model[name], MODEL_DTYPES[name]).copy()
        return self.cache[name]

    def linkage(self) -> Floats:
        """Return the hierarchy as SciPy's linkage matrix."""
        if "linkage" not in self.cache:
            self.cache["linkage"] = extension.linkage(self.model)
        return self.cache["linkage"]

    def predictor(self, exact: bool | None, n_threads: int | None) -> extension.Predictor:
        """Return the search index over the fitted rows."""
        name = f"predictor, exact={exact}"
        if name not in self.cache:
            options = Options(
                metric=self.metric,
                assign_noise=self.assign_noise,
                box=self.box,
                cutoff=self.cutoff,
                exact=exact,
            )
            self.cache[name] = extension.Predictor(
                self.model, self.X, self.n_features, options, n_threads
            )
        return self.cache[name]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "cache": {}}


class Clusterer(Estimator[Clustering]):
    """The base of the clusterers, which add their parameters, `_method` and `_options`."""

    _method: ClassVar[str]  # the C function's name, after "mc_"
    metric: Metric
    box: ArrayLike | None
    n_threads: int | None
    progress: Progress

    @with_named_columns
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
        fitted = self._cluster(X, sample_weight)
        fitted.columns = column_names(X)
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

    @with_named_columns
    def predict(self, X: ArrayLike) -> Indices:
        """Give each new row the label of its nearest fitted row.

        The first call builds a search index. After a fit with ``assign_noise=False``, a row
        far from the fitted ones gets -1. `FriendsOfFriends` looks only at its core rows, and
        gives -1 beyond the cutoff.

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
        exact = getattr(self, "exact", True)  # Only GHCPC can be approximate.
        listener = as_listener(self.progress)
        if fitted.metric == "precomputed" and is_sparse(X):
            self._check_width(np.shape(X)[-1], fitted)
            graph = as_graph("X", X, square=False)
            predictor = fitted.predictor(exact, self.n_threads)
            return predictor.predict_graph(graph, self.n_threads, listener)
        rows = self._new_rows(X, fitted)
        return fitted.predictor(exact, self.n_threads).predict(rows, self.n_threads, listener)

    def set_fit_request(self, *, sample_weight: bool | str | None = UNCHANGED) -> Self:
        """Say whether scikit-learn's metadata routing is to pass `sample_weight` to `fit`.

        Parameters
        ----------
        sample_weight : bool, str or None
            True takes the weights, and False goes without them. A name takes the metadata of
            that name as the weights. With None, as at first, passing weights is an error.

        Returns
        -------
        self

        Examples
        --------
        >>> from sklearn import config_context
        >>> from sklearn.pipeline import make_pipeline
        >>> from manifoldc import PHA
        >>> with config_context(enable_metadata_routing=True):
        ...     pipeline = make_pipeline(PHA(2).set_fit_request(sample_weight=True))
        ...     pipeline.fit_predict([[0], [1], [8], [9]], sample_weight=[1, 1, 5, 5])
        array([1, 1, 0, 0], dtype=int32)
        """
        request_for_fit(self, "sample_weight", sample_weight)
        return self

    @property
    def labels_(self) -> Indices:
        """Each row's cluster, numbered from 0 by falling size."""
        return self._fit_or_raise().array("labels")

    @property
    def n_clusters_(self) -> int:
        """The number of clusters."""
        return self._fit_or_raise().model["n_clusters"]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "clusterer"
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _options(self, box: Floats | None, weights: Floats | None) -> Options:
        """Return the method's own parameters for the core, with these two checked arrays."""
        raise NotImplementedError

    def _cluster(self, X: Any, sample_weight: Any) -> Clustering:
        """Return a new fit, and leave the estimator as it is."""
        rows = as_matrix(X)
        n_rows, n_features = rows.shape
        box = as_box(self.box, n_features)
        options = self._options(box, as_weights(sample_weight, n_rows))
        listener = as_listener(self.progress)
        labels, model = extension.fit(self._method, rows, options, self.n_threads, listener)

        fitted = Clustering(model, self.metric, options.assign_noise)
        fitted.n_features = n_features
        fitted.box = box
        fitted.cutoff = options.cutoff
        if self.metric != "precomputed":
            fitted.X = rows.copy()
        fitted.cache["labels"] = labels
        return fitted


class HierarchicalClusterer(Clusterer):
    """A clusterer whose fit has a potential, a tree and a hierarchy to cut."""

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
        return self._fit_or_raise().linkage()
