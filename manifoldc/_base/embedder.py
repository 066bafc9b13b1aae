"""What NPE and GNPE share: the fit, and scikit-learn's protocol for transformers."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from manifoldc._base.copies import order_by_value, without_copies
from manifoldc._base.eigen import find_axes
from manifoldc._base.estimator import Estimator, Fitted
from manifoldc._binding import extension
from manifoldc._support.inputs import as_classes, as_matrix
from manifoldc._support.progress import as_listener
from manifoldc._support.tables import column_names, with_named_columns

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from manifoldc._binding.extension import Options
    from manifoldc._support.types import Floats, Indices, Listener, Matrix, Metric, Progress

# This keeps the shifted eigenproblem far from overflow. The core has the same limit for `reg`.
_LARGEST_RIDGE = 1e20
# To these metrics, rows that differ can be one point, as a row and its double are by cosine.
_MERGING_METRICS = ("cosine", "correlation", "haversine")


class Projection(Fitted):
    """A fitted linear map."""

    def __init__(self, mean: Floats, components: Floats, eigenvalues: Floats) -> None:
        self.mean = mean
        self.components = components
        self.eigenvalues = eigenvalues


class Embedder(Estimator[Projection]):
    """The base of the embeddings, which add their parameters, `_geodesic` and `_options`."""

    _geodesic: ClassVar[bool]  # whether neighbours are nearest along the data
    n_components: int
    n_neighbors: int
    ridge: float | None
    supervised: bool
    metric: Metric
    n_threads: int | None
    progress: Progress

    @with_named_columns
    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find the projection.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The points.
        y : array-like of shape (n_rows,), optional
            Each row's class, as numbers or text. Not used if `supervised` is False.

        Returns
        -------
        self

        Examples
        --------
        >>> from manifoldc import NPE
        >>> X = [[0, 0], [0, 9], [1, 0], [1, 9]]
        >>> NPE(1).fit(X, ["left", "left", "right", "right"]).components_.round(2) + 0
        array([[1., 0.]])
        """
        if self.metric == "precomputed":
            raise ValueError("a linear map needs coordinates, so metric cannot be precomputed")
        rows = as_matrix(X)
        listener = as_listener(self.progress)
        n_components = extension.check_count("n_components", self.n_components)
        ridge = self._checked_ridge()
        classes = None
        if extension.check_flag("supervised", self.supervised) and y is not None:
            classes = as_classes(y, len(rows))

        if self.metric in _MERGING_METRICS:
            residuals = self._residuals_in_fixed_order(rows, classes, listener)
        else:
            residuals = self._residuals(rows, classes, listener)
        if self._geodesic:  # the neighbours were distinct points, and so are the rows that count
            rows, residuals, classes = without_copies(rows, residuals, classes)
        if listener:
            listener("axes", 0.0)
        mean, components, eigenvalues = find_axes(rows, residuals, classes, ridge, n_components)
        if listener:
            listener("axes", 1.0)

        fitted = Projection(mean, components, eigenvalues)
        fitted.n_features = rows.shape[1]
        fitted.columns = column_names(X)
        self._fitted = fitted
        return self

    @with_named_columns
    def transform(self, X: ArrayLike) -> Any:
        """Project rows: ``(X - mean_) @ components_.T``.

        Parameters
        ----------
        X : array-like of shape (n_new, n_features)
            Any rows with the fit's columns.

        Returns
        -------
        ndarray of shape (n_new, n_components)
            Or a data frame, after `set_output`.

        Examples
        --------
        >>> from manifoldc import NPE
        >>> NPE(1).fit([[0, 7], [1, 7], [2, 7]]).transform([[5, 7]])
        array([[4.]])
        """
        fitted = self._check_fitted()
        rows = self._new_rows(X, fitted)
        listener = as_listener(self.progress)
        embedding = extension.project(
            rows, fitted.mean, fitted.components, self.n_threads, listener
        )
        return self._in_container(embedding, X)

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Any:
        """Call `fit` and then `transform` on the same rows.

        Examples
        --------
        >>> from manifoldc import NPE
        >>> NPE(1).fit_transform([[0, 7], [1, 7], [2, 7]]).ravel()
        array([-1.,  0.,  1.])
        """
        return self.fit(X, y).transform(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the output columns. Any `input_features` must be the fit's.

        Examples
        --------
        >>> from manifoldc import NPE
        >>> NPE(1).fit([[0], [1]]).get_feature_names_out()
        array(['npe0'], dtype=object)
        """
        fitted = self._check_fitted()
        if input_features is not None:
            given = list(np.asarray(input_features, dtype=object))
            if given != list(getattr(self, "feature_names_in_", given)):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(given) != fitted.n_features:
                raise ValueError(f"input_features should have length equal to {fitted.n_features}")
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{axis}" for axis in range(len(fitted.components))], dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what `transform` returns: "default" (an array), "pandas" or "polars".

        Examples
        --------
        >>> from manifoldc import NPE
        >>> NPE(1).set_output(transform="pandas").fit_transform([[0], [2]])
           npe0
        0  -1.0
        1   1.0
        """
        if transform not in (None, "default", "pandas", "polars"):
            raise ValueError(f"transform must be default, pandas or polars, not {transform!r}")
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # the name that clone copies
        return self

    @property
    def components_(self) -> Floats:
        """The axes, as rows."""
        return self._fit_or_raise().components

    @property
    def mean_(self) -> Floats:
        """The mean of the fitted rows."""
        return self._fit_or_raise().mean

    @property
    def eigenvalues_(self) -> Floats:
        """The smallest ratios of reconstruction error, with the ridge, to variance."""
        return self._fit_or_raise().eigenvalues

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags()
        return tags

    def _options(self, n_neighbors: int, classes: Indices | None) -> Options:
        """Return the method's own parameters for the core, with these two checked values."""
        raise NotImplementedError

    def _checked_ridge(self) -> float | None:
        if self.ridge is None:
            return None
        ridge = extension.check_number("ridge", self.ridge)
        if ridge > _LARGEST_RIDGE:
            raise ValueError(f"ridge must be at most {_LARGEST_RIDGE:g}, not {ridge}")
        return ridge

    def _residuals(
        self, rows: Matrix, classes: Indices | None, listener: Listener | None
    ) -> Floats:
        """Return each row less its reconstruction from its neighbours."""
        n_neighbors = extension.check_count("n_neighbors", self.n_neighbors)
        if len(rows) == 1:  # a row with no neighbour has no residual
            return np.zeros(rows.shape)
        options = self._options(min(n_neighbors, len(rows) - 1), classes)
        rows = np.ascontiguousarray(rows)  # Each is read again for every row that it rebuilds.
        distances, indices = extension.neighbors(
            rows, options, self.n_threads, listener, geodesic=self._geodesic
        )
        return extension.residuals(rows, distances, indices, options, self.n_threads, listener)

    def _residuals_in_fixed_order(
        self, rows: Matrix, classes: Indices | None, listener: Listener | None
    ) -> Floats:
        """Return residuals that do not depend on the order of the rows.

        Of several rows that are one point, a search lists the first. If their coordinates
        differ, it matters which that is, so the rows are sorted.
        """
        order = order_by_value(rows)
        sorted_classes = None if classes is None else classes[order]
        try:
            found = self._residuals(rows[order], sorted_classes, listener)
        except ValueError as error:
            refusal = error
        else:
            return found[np.argsort(order)]
        self._residuals(rows, classes, None)  # This refuses a bad row by the caller's number.
        raise refusal

    def _chosen_container(self) -> str | None:
        """Return what `set_output` was given, if anything."""
        return getattr(self, "_sklearn_output_config", {}).get("transform")

    def _in_container(self, embedding: Floats, X: Any) -> Any:
        """Wrap an embedding as `set_output` asks, or else as scikit-learn is set to."""
        container = self._chosen_container()
        sklearn = sys.modules.get("sklearn")
        if container is None and sklearn is not None:
            container = sklearn.get_config()["transform_output"]
        if container == "pandas":
            import pandas as pd

            index = X.index if isinstance(X, pd.DataFrame) else None
            return pd.DataFrame(embedding, index, self.get_feature_names_out())
        if container == "polars":
            import polars as pl

            return pl.DataFrame(embedding, list(self.get_feature_names_out()), orient="row")
        return embedding
