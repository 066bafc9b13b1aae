"""The columns of pandas, polars and Arrow tables, without importing any of the three."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# What the three libraries call their integers and floats.
_NUMBER_TYPE = r"(?i)u?int(8|16|32|64)|float(16|32|64)?|double"
# An error about one cell of the rows or the graph. Its group is the column's number.
_ERROR_IN_A_CELL = r"(?:X|graph|the graph|a precomputed matrix) .*row \d+, column (\d+)"


def column_names(X: Any) -> list[Any] | None:
    """Return a table's column labels, or None for anything else."""
    names = X.column_names if _is_arrow(X) else getattr(X, "columns", None)
    return None if names is None else list(names)


def separate_columns(X: Any) -> Iterable[Any] | None:
    """Return a table's columns, unless they are all numbers of one type or X is not a table.

    To make one array of several types, polars turns dates into numbers, and pandas turns every
    value into an object. So such a table must be read a column at a time.
    """
    if _is_arrow(X):
        return None if _are_one_number_type(X.schema.types) else X.columns
    if hasattr(type(X), "get_columns"):  # polars
        return None if _are_one_number_type(X.dtypes) else map(_with_whole_records, X.get_columns())
    if hasattr(type(X), "itertuples"):  # pandas
        return None if _are_one_number_type(X.dtypes) else (column for _, column in X.items())
    return None


def describe_column(label: Any) -> str:
    """Return how an error refers to the column with this label."""
    return f"column {str(label)!r}" if isinstance(label, str) else f"column {label}"


def with_named_columns(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Make errors about a cell of the argument `X` or `graph` name its column, if it has a name.

    The core sees only an array, and so gives the column's number.
    """

    @functools.wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except (TypeError, ValueError) as error:
            cell = re.match(_ERROR_IN_A_CELL, str(error))
            if cell:
                given = inspect.signature(function).bind(*args, **kwargs).arguments
                _name_column(error, cell, column_names(given.get("X", given.get("graph"))) or [])
            raise

    return call


def _name_column(error: Exception, cell: re.Match[str], labels: list[Any]) -> None:
    number = int(cell[1])
    if number < len(labels):
        before = cell[0].removesuffix(f"column {number}")
        error.args = (before + describe_column(labels[number]) + cell.string[cell.end() :],)


def _is_arrow(X: Any) -> bool:
    # The class is asked, because a pandas frame has an attribute for each of its columns.
    return hasattr(type(X), "column_names") and hasattr(type(X), "schema")


def _are_one_number_type(types: Iterable[Any]) -> bool:
    distinct = set(types)
    return len(distinct) <= 1 and all(re.fullmatch(_NUMBER_TYPE, str(each)) for each in distinct)


def _with_whole_records(column: Any) -> Any:
    """Keep polars from making one array of a struct's fields, which may hide a date too."""
    return column.to_list() if hasattr(column.dtype, "fields") else column
