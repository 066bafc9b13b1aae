"""Which rows of an embedding's data repeat an earlier row."""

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
    values = np.ascontiguousarray(values + 0.0)  # the sum turns -0 into 0
    _, firsts = np.unique(values.view(f"V{values.itemsize * values.shape[1]}"), return_index=True)
    if len(firsts) == len(suspects):
        return rows, residuals, classes
    is_kept = counts[kind] == 1
    is_kept[suspects[firsts]] = True
    return rows[is_kept], residuals[is_kept], None if classes is None else classes[is_kept]
