"""NPE's eigenproblem: the directions in which rows are rebuilt best, for their variance.

With R the residuals and X the centred rows, it solves (RᵀR + shift) a = λ XᵀX a in X's
principal axes, where XᵀX is diagonal. docs/methods.md gives the reasons for each choice.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from manifoldc._binding import extension

if TYPE_CHECKING:
    from manifoldc._support.types import Floats, Indices


def find_axes(
    X: Floats, residuals: Floats, classes: Indices | None, ridge: float | None, n_components: int
) -> tuple[Floats, Floats, Floats]:
    """Return the mean, the axes as rows, and their eigenvalues."""
    unit = np.ldexp(1.0, np.frexp(max(X.max(), -X.min()))[1] - 1)  # keeps squares in range
    centred = X / unit
    mean = centred.mean(axis=0)
    centred -= mean
    rounding = centred.mean(axis=0)  # what a large offset left in the first mean
    centred -= rounding
    spread, basis = _principal_axes(centred, mean)
    if n_components > len(spread):
        raise ValueError(
            f"n_components is {n_components}, but the centred data, {len(X)} sample(s) of "
            f"{X.shape[1]} feature(s), has rank {len(spread)}"
        )
    errors = residuals / unit @ (basis / spread[0])
    loss, spread = errors.T @ errors, spread / spread[0]
    if ridge == 0:
        values, axes = np.linalg.eigh(loss / np.outer(spread, spread))
        axes = axes / spread[:, None]
        axes /= np.linalg.norm(axes, axis=0)
    else:
        shift = (ridge or 0) * np.trace(loss) / len(loss)
        shift = shift or _automatic_shift(loss, spread, len(X), classes is not None)
        n_classes = 0 if classes is None else int(classes.max())
        values, axes = _scaled_axes(loss, spread, shift, max(n_components, n_classes))
        if ridge is None and classes is not None:
            _turn_to_close_classes(axes, _class_means(centred, classes) @ basis)
        axes /= np.linalg.norm(axes[:, 0])
    rows = axes[:, :n_components].T @ basis.T
    return (mean + rounding) * unit, _with_fixed_signs(rows), np.maximum(values[:n_components], 0)


def _principal_axes(centred: Floats, mean: Floats) -> tuple[Floats, Floats]:
    """Return the singular values that are not rounding, and their directions as columns."""
    n_rows, n_features = centred.shape
    squares, basis = np.zeros(1), centred
    if n_rows > n_features:
        squares, basis = np.linalg.eigh(centred.T @ centred)
    if squares[0] > 1e-7 * squares[-1]:  # squaring is quick, but loses small directions
        spread, basis = np.sqrt(squares[::-1]), basis[:, ::-1]
    else:
        reduced = np.linalg.qr(centred, mode="r") if n_rows > n_features else centred
        _, spread, rows = np.linalg.svd(reduced, full_matrices=False)
        basis = rows.T
    offset_rounding = 2.0**-52 * np.sqrt(n_rows) * np.linalg.norm(basis * mean[:, None], axis=0)
    real = spread > np.maximum(1e-10 * spread[0], offset_rounding)
    return spread[real], basis[:, real]


def _automatic_shift(loss: Floats, spread: Floats, n_rows: int, supervised: bool) -> float:
    """Return a typical direction's error, times the root of the dimensions per row."""
    solid = spread > 1e-6  # directions of float32 rounding would drag the mean down
    typical = np.exp(np.log(np.maximum(np.diag(loss), 1e-12 * spread**2)[solid]).mean())
    return (0.5 if supervised else 10.0) * np.sqrt(solid.sum() / n_rows) * typical


def _scaled_axes(loss: Floats, spread: Floats, shift: float, count: int) -> tuple[Floats, Floats]:
    """Solve for 1 / λ, which keeps the wanted end accurate. Better axes come out longer."""
    whiten = np.linalg.inv(np.linalg.cholesky(loss + np.diag(shift + 1e-13 * np.diag(loss))))
    half = whiten * spread
    axes = whiten.T @ np.linalg.eigh(half @ half.T)[1][:, ::-1][:, :count]
    variance = np.square(spread[:, None] * axes).sum(axis=0)
    unexplained = (axes * (loss @ axes)).sum(axis=0) / variance
    return 1 / variance, axes / np.sqrt(1 + unexplained)


def _class_means(centred: Floats, classes: Indices) -> Floats:
    """Return the means of the classes that have more than one row."""
    sizes = np.bincount(classes)
    sums = np.add.reduceat(centred[np.argsort(classes, kind="stable")], sizes.cumsum() - sizes)
    return (sums / sizes[:, None])[sizes > 1]


def _turn_to_close_classes(axes: Floats, means: Floats) -> None:
    """Rotate the axes that span the class means, so that those that part close ones lead."""
    count = min(len(means) - 1, axes.shape[1])
    if count < 2:
        return
    means = means @ axes[:, :count]
    options = {"n_neighbors": min(12, len(means) - 1)}
    gaps, rivals = extension.neighbors(means, options, None, None, False)
    gaps[gaps == 0] = np.inf
    shares = (gaps.min(axis=1, keepdims=True, initial=1e300) / gaps) ** 4
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
    directions = (means[rivals] - means[:, None]) * (np.sqrt(shares) / gaps)[:, :, None]
    directions = directions.reshape(-1, count)
    if directions.any():
        axes[:, :count] = axes[:, :count] @ np.linalg.eigh(directions.T @ directions)[1][:, ::-1]


def _with_fixed_signs(rows: Floats) -> Floats:
    """Make each row's largest entry positive; of entries equal but for rounding, the first."""
    sizes = np.abs(rows)
    largest = (sizes > (1 - 1e-6) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return np.ascontiguousarray(rows * np.sign(rows[np.arange(len(rows)), largest])[:, None])
