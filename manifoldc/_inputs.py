"""The one place that turns what callers bring into clean arrays.

Values are checked in the core, so that C callers get the same checks.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldc._binding import MAX_CELLS, MAX_ROWS

if TYPE_CHECKING:
    from manifoldc._types import Floats, Indices

_FLOAT64 = np.dtype(np.float64)


def as_matrix(X: Any) -> Floats:
    """Return X as a C-contiguous float64 matrix with at least one row and one column."""
    array = X if type(X) is np.ndarray else _as_array("X", X)
    if array.ndim != 2:
        raise ValueError(
            f"X must be a 2-D array of rows, but has shape {array.shape}. Reshape your data: "
            "X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one row."
        )
    if not array.size:
        what = "feature(s)" if len(array) else "sample(s)"
        raise ValueError(f"X has 0 {what} (shape={array.shape}) while a minimum of 1 is required.")
    if len(array) > MAX_ROWS or array.size > MAX_CELLS:
        raise ValueError(
            f"X has shape {array.shape}; the limits are {MAX_ROWS:,} rows and {MAX_CELLS:,} values"
        )
    return as_floats("X", array)


def as_vector(name: str, values: Any, length: int | None = None) -> Floats:
    """Return one float64 for each row: `length` of them, or any number but none."""
    array = _as_array(name, values)
    if array.ndim != 1 or not len(array) or length not in (None, len(array)):
        wanted = f"({length},), one value a row" if length else "(n,) with n at least 1"
        raise ValueError(f"{name} must have shape {wanted}, not {array.shape}")
    return as_floats(name, array)


def as_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """Return a weight for each row, or None."""
    return None if sample_weight is None else as_vector("sample_weight", sample_weight, n_rows)


def as_box(box: Any, n_features: int) -> Floats | None:
    """Return a fresh array with a period for each axis, or None."""
    if box is None:
        return None
    array = _as_array("box", box)
    if array.shape not in ((), (n_features,)):
        raise ValueError(
            f"box must be one length, or one for each of X's {n_features} features, "
            f"but has shape {array.shape}"
        )
    return np.full(n_features, as_floats("box", array.reshape(-1)))


def as_groups(name: str, labels: Any, n_rows: int) -> Indices:
    """Return a number from 0 for each row, the same for rows whose labels are the same."""
    array = _as_array(name, labels)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"{name} must have shape ({n_rows},), one label a row, not {array.shape}")
    array = array.reshape(-1)
    if array.dtype != object:
        _refuse(name, array != array, "a missing value (NaN)")
        return np.unique(array, return_inverse=True)[1].astype(np.int32)
    _refuse(name, np.vectorize(_is_missing, otypes=[bool])(array), "a missing value")
    seen: dict[Any, int] = {}  # labels of mixed types cannot be sorted
    return np.array([seen.setdefault(label, len(seen)) for label in array], np.int32)


def as_floats(name: str, array: np.ndarray) -> Floats:
    """Return an array of real numbers as aligned, C-contiguous float64, copying if need be."""
    if array.dtype is _FLOAT64 and (flags := array.flags).c_contiguous and flags.aligned:
        return array
    kind = array.dtype.kind
    if kind == "O":
        return _objects_as_floats(name, array)
    if kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {array.dtype}")
    if kind not in "biuf":
        holds = "text" if kind in "SUT" else "dates, durations or records"
        raise TypeError(f"{name} must be numeric, but holds {holds} (dtype {array.dtype})")
    return np.require(array, np.float64, "CA")


def is_sparse(X: Any) -> bool:
    """Tell a SciPy sparse array or matrix, without importing SciPy."""
    return hasattr(type(X), "tocsr")


def column_names(X: Any) -> list[Any] | None:
    """Return a data frame's column labels, or None for anything else."""
    columns = getattr(X, "columns", None)
    return None if columns is None else list(columns)


def _as_array(name: str, values: Any) -> np.ndarray:
    if is_sparse(values):
        raise TypeError(f"{name} is sparse, but a dense array is required; use {name}.toarray()")
    try:
        if isinstance(values, list | tuple) and any(hasattr(row, "_mask") for row in values):
            values = np.ma.asarray(values)
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of one length: {error}") from None
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        _refuse(name, np.ma.getmaskarray(values), "a masked value")
    return array


def _objects_as_floats(name: str, array: np.ndarray) -> Floats:
    kinds = set(map(type, array.flat))
    for refused, cause, error in (
        ((str, bytes), "text, where it must be numeric,", TypeError),
        ((complex, np.complexfloating), "a complex value", ValueError),
        ((np.datetime64, np.timedelta64), "a date or duration, where it must be numeric,", TypeError),
    ):
        found = [kind for kind in kinds if issubclass(kind, refused)]
        if found:
            is_refused = np.vectorize(lambda value, found=found: type(value) in found)
            _refuse(name, is_refused(array), cause, error)
    if not all(issubclass(kind, int | float | np.number) for kind in kinds):
        _refuse(name, np.vectorize(_is_missing)(array), "a missing value")
    try:
        return array.astype(np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"{name} must be numeric: {error}") from None


def _is_missing(value: Any) -> bool:
    """Tell None, NaN and pandas' NA, whose comparisons are neither true nor false."""
    same = value == value
    return value is None or same is value is not True or (np.ndim(same) == 0 and not same)


def _refuse(name: str, bad: np.ndarray, cause: str, error: type[Exception] = ValueError) -> None:
    if bad.any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        where = ", ".join(f"{axis} {at}" for axis, at in zip(("row", "column"), place, strict=False))
        raise error(f"{name} has {cause} at {where}")
