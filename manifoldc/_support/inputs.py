"""The one place that turns what callers bring into clean arrays.

Values are checked in the core, so that C callers get the same checks.
"""

from __future__ import annotations

import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldc._binding.extension import MAX_CELLS, MAX_ROWS
from manifoldc._support.tables import column_names, describe_column, separate_columns

if TYPE_CHECKING:
    from manifoldc._support.types import Floats, Graph, Indices, Matrix

_FLOAT32 = np.dtype(np.float32)
_FLOAT64 = np.dtype(np.float64)
_VECTORS = (list, tuple, np.ndarray)
_TIMES = (np.datetime64, np.timedelta64, datetime.date, datetime.time, datetime.timedelta)
# Objects that NumPy might turn into floats, but should not: their types, the cause and the error.
_NOT_REAL_NUMBERS = (
    ((str, bytes), "text, where it must be numeric,", TypeError),
    ((complex, np.complexfloating), "a complex value", ValueError),
    (_TIMES, "a date or duration, where it must be numeric,", TypeError),
)


def as_matrix(X: Any, name: str = "X") -> Matrix:
    """Return X as a matrix with at least one row and one column.

    The core reads float32 and float64 with any strides, so those are not copied.
    """
    array = X if type(X) is np.ndarray else _as_rows(name, X)
    if array.ndim == 1 and _holds_vectors(array):
        array = _stack_vectors(name, array)
    if array.ndim != 2:
        raise ValueError(
            f"{name} must be a 2-D array, but has shape {array.shape}. Reshape your data: "
            "X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one row."
        )
    if not array.size:
        what = "feature(s)" if len(array) else "sample(s)"
        raise ValueError(
            f"{name} has 0 {what} (shape={array.shape}) while a minimum of 1 is required."
        )
    if len(array) > MAX_ROWS or array.size > MAX_CELLS:
        raise ValueError(
            f"{name} has shape {array.shape}; "
            f"the limits are {MAX_ROWS:,} rows and {MAX_CELLS:,} values"
        )
    if array.dtype is _FLOAT64 or array.dtype is _FLOAT32:
        row_stride, column_stride = array.strides
        if abs(row_stride) >= array.itemsize <= abs(column_stride):  # not so in a broadcast
            return array
    return as_floats(name, array)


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
    """Return a fresh array of periods, of the cell's vectors or of lengths and angles, or None."""
    if box is None:
        return None
    array = _as_array("box", box)
    if array.ndim == 0:
        return np.full(n_features, as_floats("box", array.reshape(1)))
    if array.shape not in box_shapes(n_features):
        angles = ", or three lengths and three angles" if n_features == 3 else ""
        raise ValueError(
            f"box must be one length, or one for each of X's {n_features} features, or a "
            f"{n_features} x {n_features} matrix of cell vectors{angles}, "
            f"but has shape {array.shape}"
        )
    return as_floats("box", array).copy()


def box_shapes(n_features: int) -> list[tuple[int, ...]]:
    """Return the shapes that `as_box` can give."""
    lengths_and_angles = [(6,)] if n_features == 3 else []
    return [(n_features,), (n_features, n_features), *lengths_and_angles]


def as_integers(name: str, values: Any, n_rows: int) -> np.ndarray:
    """Return one int64 for each row. Whole floats will do, as text files are read into those."""
    array = _as_array(name, values)
    if array.shape != (n_rows,):
        raise ValueError(f"{name} must have shape ({n_rows},), one a row, not {array.shape}")
    if array.dtype.kind == "f":
        is_whole = (array == np.floor(array)) & (np.abs(array) < np.float64(2**63))
        _refuse(name, ~is_whole, "a value that is not a whole number")
    elif array.dtype.kind not in "iu":
        raise TypeError(f"{name} must be integers, not of dtype {array.dtype}")
    return np.require(array, np.int64, ["C", "A"])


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


def as_classes(y: Any, n_rows: int) -> Indices:
    """Return a number for each row's class, and refuse a target that is not classes."""
    classes = as_groups("y", y, n_rows)
    labels = np.asarray(y).reshape(-1)
    if labels.dtype.kind in "fO":
        numbers = [label for label in set(labels.tolist()) if isinstance(label, float)]
        if not all(number.is_integer() for number in numbers):
            raise ValueError(
                "Unknown label type: y is continuous, but it is used as classes. "
                "Pass supervised=False to ignore it."
            )
    return classes


def as_sources(sources: Any, n_nodes: int) -> Indices | None:
    """Return one node or several as a vector of indices, or None."""
    if sources is None:
        return None
    array = _as_array("sources", sources)
    if array.ndim > 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(f"sources must be an integer or a list of them, not {sources!r}")
    array = array.reshape(-1)
    _refuse("sources", (array < 0) | (array >= n_nodes), f"an index outside 0 to {n_nodes - 1}")
    return array.astype(np.int32)


def as_graph(name: str, graph: Any, square: bool = True) -> Graph:
    """Return the compressed rows of a sparse matrix, or of a dense one with infinite gaps."""
    matrix = graph if is_sparse(graph) else as_matrix(graph, name)
    if square and matrix.shape[0] != matrix.shape[-1]:
        raise ValueError(f"{name} must be square, but has shape {matrix.shape}")
    return _sparse_graph(name, matrix) if is_sparse(graph) else _dense_graph(matrix)


def as_floats(name: str, array: np.ndarray) -> Floats:
    """Return an array of real numbers as aligned, C-contiguous float64, copying if need be."""
    flags = array.flags
    if array.dtype is _FLOAT64 and flags.c_contiguous and flags.aligned:
        return array
    kind = array.dtype.kind
    if kind == "O":
        return _objects_as_floats(name, array)
    if kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {array.dtype}")
    if kind not in "biuf":
        holds = "text" if kind in "SUT" else "dates, durations or records"
        raise TypeError(f"{name} must be numeric, but holds {holds} (dtype {array.dtype})")
    return np.require(array, np.float64, ["C", "A"])


def is_sparse(X: Any) -> bool:
    """Tell a SciPy sparse array or matrix, without importing SciPy."""
    return hasattr(type(X), "tocsr")


def _as_rows(name: str, X: Any) -> np.ndarray:
    """Return a table, or anything else that is meant as rows of features, as an array."""
    if is_sparse(X):
        raise TypeError(
            f"{name} is sparse, but a dense array is required. If it holds features, first reduce "
            "them to dense columns, as scikit-learn's TruncatedSVD does. If it is a graph of "
            'distances, use GHCPC(metric="precomputed"), '
            'geodesic_distances(X, metric="precomputed") or shortest_paths(X).'
        )
    columns = separate_columns(X)
    if columns is None:
        return _as_array(name, X)
    labels = column_names(X) or []
    matrix = np.empty((len(X), len(labels)), order="F")
    for number, column in enumerate(columns):
        matrix[:, number] = _column_as_floats(name, labels[number], column)
    return matrix


def _column_as_floats(table: str, label: Any, column: Any) -> Floats:
    name = f"{table}'s {describe_column(label)}"
    values = np.asarray(column)
    if values.ndim > 1 or _holds_vectors(values):
        raise TypeError(
            f"{name} holds vectors, not numbers. To use them as the rows, pass that column "
            f"alone: {table}[{label!r}]."
        )
    return as_floats(name, values)


def _holds_vectors(column: np.ndarray) -> bool:
    return column.dtype == object and any(isinstance(value, _VECTORS) for value in column)


def _stack_vectors(name: str, column: np.ndarray) -> np.ndarray:
    """Return a column of vectors as a matrix with a row for each."""
    is_vector = np.array([isinstance(value, _VECTORS) for value in column])
    _refuse(name, ~is_vector, "a missing value or a scalar, among vectors,")
    lengths = np.array([len(vector) for vector in column])
    _refuse(name, lengths != lengths[0], f"a vector whose length is not the first's {lengths[0]}")
    return _as_array(name, list(column))


def _dense_graph(matrix: Matrix) -> Graph:
    is_edge = matrix != np.inf
    offsets = np.r_[0, is_edge.sum(axis=1).cumsum()].astype(np.int64)
    targets = np.broadcast_to(np.arange(matrix.shape[1], dtype=np.int32), matrix.shape)
    return offsets, targets[is_edge], matrix[is_edge].astype(np.float64, copy=False)


def _sparse_graph(name: str, matrix: Any) -> Graph:
    if matrix.ndim != 2 or min(matrix.shape) == 0 or max(matrix.shape) > MAX_ROWS:
        raise ValueError(
            f"{name} has shape {matrix.shape}; it needs 1 to {MAX_ROWS:,} rows and columns"
        )
    rows = matrix.tocsr()
    if matrix.format == "bsr" and matrix.blocksize != (1, 1):  # a block's filling is not edges
        rows = rows.copy()
        rows.eliminate_zeros()
    n_stored = min(len(rows.indices), len(rows.data))
    if len(rows.indptr) != rows.shape[0] + 1 or rows.indptr[-1] > n_stored:
        raise ValueError(f"{name} is damaged: its indptr does not match its shape and entries")
    offsets = np.require(rows.indptr, np.int64, ["C", "A"])
    targets = np.require(rows.indices, np.int32, ["C", "A"])
    return offsets, targets, as_floats(name, rows.data)


def _as_array(name: str, values: Any) -> np.ndarray:
    """Return a dense array of any dtype, and refuse what would hide a value."""
    if is_sparse(values):
        raise TypeError(f"{name} is sparse, but a dense array is required")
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
    for refused, cause, error in _NOT_REAL_NUMBERS:
        if any(issubclass(kind, refused) for kind in kinds):
            is_refused = np.array([isinstance(value, refused) for value in array.flat])
            _refuse(name, is_refused.reshape(array.shape), cause, error)
    if not all(issubclass(kind, int | float | np.number) for kind in kinds):
        _refuse(name, np.vectorize(_is_missing)(array), "a missing value")
    try:
        return array.astype(np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"{name} must be numeric: {error}") from None


def _is_missing(value: Any) -> bool:
    """Tell None, NaN and pandas' NA, whose comparisons are neither true nor false."""
    if value is None:
        return True
    same = value == value
    if same is value and value is not True:  # comparing NA gives NA
        return True
    return np.ndim(same) == 0 and not same


def _refuse(name: str, bad: np.ndarray, cause: str, error: type[Exception] = ValueError) -> None:
    """If any entry is bad, raise an error that gives the place of the first."""
    if not bad.any():
        return
    place = np.unravel_index(bad.argmax(), bad.shape)
    where = ", ".join(f"{axis} {at}" for axis, at in zip(("row", "column"), place, strict=False))
    raise error(f"{name} has {cause} at {where}")
