"""scikit-learn's estimator protocol, without importing scikit-learn, which is slow to load."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np

from manifoldc._base.routing import current_requests
from manifoldc._support.inputs import as_matrix
from manifoldc._support.tables import column_names

if TYPE_CHECKING:
    from collections.abc import Callable

    from manifoldc._support.types import Matrix

# An error lists this many column names of each kind, as scikit-learn's does.
_MOST_NAMES_LISTED = 5


class Fitted:
    """All that a fit found. An estimator swaps it whole, so a failed fit changes nothing."""

    n_features: int
    columns: list[Any] | None  # the labels of a data frame's columns


FittedT = TypeVar("FittedT", bound=Fitted)


class Estimator(Generic[FittedT]):
    """Parameters, fitted state and column checks, shared by every estimator."""

    _fitted: FittedT

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name."""
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Set parameters by name, for the next fit, and return the estimator."""
        unknown = sorted(params.keys() - self._defaults().keys())
        if unknown:
            raise ValueError(
                f"Invalid parameter {unknown[0]!r} for {type(self).__name__}; "
                f"it has {', '.join(self._defaults())}"
            )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def get_metadata_routing(self) -> Any:
        """Return scikit-learn's `MetadataRequest`, which says what `fit` wants passed to it."""
        return current_requests(self)

    @property
    def n_features_in_(self) -> int:
        """The number of columns in the fit."""
        return self._fit_or_raise().n_features

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The column names in the fit, if it had a data frame whose names are all text."""
        columns = self._fit_or_raise().columns
        if columns is None or not all(isinstance(name, str) for name in columns):
            raise AttributeError("feature_names_in_ needs a fit on columns with names")
        return np.array(columns, dtype=object)

    def __repr__(self) -> str:
        changed = [
            f"{name}={getattr(self, name)!r}"
            for name, default in self._defaults().items()
            if repr(getattr(self, name)) != repr(default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    @property
    def _repr_html_(self) -> Callable[[], str]:
        """What draws scikit-learn's diagram. A notebook that finds no such method shows text."""
        try:
            from sklearn import get_config
            from sklearn.utils import estimator_html_repr
        except ImportError:
            raise AttributeError("_repr_html_ needs scikit-learn") from None
        if get_config()["display"] != "diagram":
            raise AttributeError('_repr_html_ needs scikit-learn\'s display to be "diagram"')
        return lambda: estimator_html_repr(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        bundle = {"text/plain": repr(self)}
        if hasattr(self, "_repr_html_"):
            bundle["text/html"] = self._repr_html_()
        return bundle

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        """Return the constructor's parameters, with their defaults."""
        return {name: each.default for name, each in inspect.signature(cls).parameters.items()}

    def _unfitted_copy(self) -> Self:
        """Return an estimator with the same parameters, without the cost of reading a signature."""
        copied = object.__new__(type(self))
        vars(copied).update(vars(self))
        vars(copied).pop("_fitted", None)
        return copied

    def _fit_or_raise(self) -> FittedT:
        """Return the fit, for an attribute."""
        try:
            return self._fitted
        except AttributeError:
            raise AttributeError(f"this {type(self).__name__} is not fitted; call fit") from None

    def _check_fitted(self) -> FittedT:
        """Return the fit, for a method, which scikit-learn expects to raise its own error."""
        try:
            return self._fit_or_raise()
        except AttributeError as error:
            try:
                from sklearn.exceptions import NotFittedError
            except ImportError:
                raise ValueError(*error.args) from None
            raise NotFittedError(*error.args) from None

    def _new_rows(self, X: Any, fitted: Fitted) -> Matrix:
        """Return X as a matrix, once its columns are known to be those of the fit."""
        if fitted.columns is not None:
            check_columns(fitted.columns, column_names(X))
        matrix = as_matrix(X)
        self._check_width(matrix.shape[1], fitted)
        return matrix

    def _check_width(self, n_features: int, fitted: Fitted) -> None:
        if n_features != fitted.n_features:
            raise ValueError(
                f"X has {n_features} features, but {type(self).__name__} is expecting "
                f"{fitted.n_features} features as input"
            )


def check_columns(fitted: list[Any], given: list[Any] | None) -> None:
    """Refuse other columns in scikit-learn's words, which its checks and its users know."""
    if given is None:
        return
    before = [str(name) for name in fitted]
    now = [str(name) for name in given]
    if before == now:
        return
    unseen = set(now) - set(before)
    missing = set(before) - set(now)
    message = "The feature names should match those that were passed during fit.\n"
    if unseen:
        message += "Feature names unseen at fit time:\n" + _listed(unseen)
    if missing:
        message += "Feature names seen at fit time, yet now missing:\n" + _listed(missing)
    if not unseen and not missing:
        message += "Feature names must be in the same order as they were in fit.\n"
    raise ValueError(message)


def _listed(names: set[str]) -> str:
    shown = sorted(names)[:_MOST_NAMES_LISTED]
    if len(names) > len(shown):
        shown.append("...")
    return "".join(f"- {name}\n" for name in shown)
