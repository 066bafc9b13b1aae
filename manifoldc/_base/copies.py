"""Which rows of an embedding's data repeat an earlier row, and an order for the rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from manifoldc._support.types import Floats, Indices, Matrix


def without_copies(
    rows: Matrix, residuals: Floats, classes: Indices | None
) -> tuple[Matrix, Floats, Indices | None]:
    """Return the three arrays without the rows that repeat an earlier row of the same class."""
    # Comparing whole rows is slow. Copies have the same residual, which rules out most rows.
    _, kind, counts = np.unique(residuals.max(axis=1), return_inverse=True, return_counts=True)
    suspects = np.flatnonzero(counts[kind] > 1)
    values = rows[suspects] if classes is None else np.c_[rows[suspects], classes[suspects]]
    _, firsts = np.unique(_as_records(values), return_index=True)
    if len(firsts) == len(suspects):
        return rows, residuals, classes
    is_kept = counts[kind] == 1
    is_kept[suspects[firsts]] = True
    return rows[is_kept], residuals[is_kept], None if classes is None else classes[is_kept]


def order_by_value(rows: Matrix) -> np.ndarray:
    """Return an order for the rows that depends only on their values."""
    return np.argsort(_as_records(rows), kind="stable")


def _as_records(rows: np.ndarray) -> np.ndarray:
    """Return each row's bytes as one value, so that whole rows can be sorted."""
    values = np.ascontiguousarray(rows + 0.0)  # the sum turns -0 into 0
    return values.view(f"V{values.itemsize * values.shape[1]}").ravel()
