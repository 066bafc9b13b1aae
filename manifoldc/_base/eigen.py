"""NPE's eigenproblem: the directions in which rows are rebuilt best, for their variance.

With R the residuals and X the centred rows, it solves (RᵀR + shift) a = λ XᵀX a in X's
principal axes, where XᵀX is diagonal. docs/methods.md gives the reasons for each choice.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldc._binding import extension

if TYPE_CHECKING:
    from manifoldc._support.types import Floats, Indices, Matrix

# A direction is null if its singular value is under this share of the largest. Cai's 1e-5 drops
# real columns of data in mixed units.
_NULL_SPREAD = 1e-10
# XᵀX is quick to decompose, but loses small directions. It is used only if its least eigenvalue
# is over this share of its largest, which leaves about half of a double's digits.
_LEAST_TRUSTED_SQUARE = 1e-7
# A direction with under this share of the largest spread may be only the rounding of float32.
_FLOAT32_SPREAD = 1e-6
# A direction's loss counts as at least this share of its variance, so that it has a logarithm.
_LEAST_LOSS = 1e-12
# The factors of the automatic ridge. The one without classes leans toward PCA.
_RIDGE_WITH_CLASSES = 0.5
_RIDGE_WITHOUT_CLASSES = 10.0
# This share of the diagonal is added, so that rounding cannot make Cholesky's method fail.
_CHOLESKY_JITTER = 1e-13
# Each class is parted from this many of the nearest classes. Farther ones would count for
# little, since a rival's share falls as this power of its distance.
_MOST_RIVALS = 12
_RIVAL_FALLOFF = 4
# Stands in for the nearest gap of a class whose rivals all coincide with it, to avoid inf / inf.
_NO_GAP = 1e300
# Entries of an axis that differ by under this share are equal but for rounding.
_TIED_ENTRIES = 1e-6


def find_axes(
    X: Matrix, residuals: Floats, classes: Indices | None, ridge: float | None, n_components: int
) -> tuple[Floats, Floats, Floats]:
    """Return the mean, the axes as rows, and their eigenvalues."""
    unit = _power_of_two_below(float(max(X.max(), -X.min())))  # keeps squares in range
    centred = np.divide(X, unit, dtype=np.float64, order="C")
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
    # From here on, coordinates are along the principal axes, and the largest spread is 1.
    errors = residuals / unit @ (basis / spread[0])
    loss = errors.T @ errors
    spread = spread / spread[0]

    if ridge == 0:
        values, axes = _unit_axes(loss, spread)
    else:
        shift = 0.0 if ridge is None else ridge * np.trace(loss) / len(loss)
        if shift == 0:  # no ridge was given, or there is no loss to take a share of
            shift = _automatic_shift(loss, spread, len(X), supervised=classes is not None)
        n_class_axes = 0 if classes is None else int(classes.max())
        values, axes = _scaled_axes(loss, spread, shift, max(n_components, n_class_axes))
        if ridge is None and classes is not None:
            _turn_to_close_classes(axes, _class_means(centred, classes) @ basis)
        axes /= np.linalg.norm(axes[:, 0])

    components = _with_fixed_signs(axes[:, :n_components].T @ basis.T)
    return (mean + rounding) * unit, components, np.maximum(values[:n_components], 0)


def _power_of_two_below(value: float) -> float:
    _, exponent = np.frexp(value)
    return np.ldexp(1.0, exponent - 1)


def _falling_eigenvectors(symmetric: Floats) -> Floats:
    """Return the eigenvectors as columns, the one with the largest eigenvalue first."""
    _, vectors = np.linalg.eigh(symmetric)
    return vectors[:, ::-1]


def _principal_axes(centred: Floats, mean: Floats) -> tuple[Floats, Floats]:
    """Return the singular values that are not rounding, and their directions as columns."""
    spread, basis = _singular_directions(centred)
    # Each value was rounded in proportion to its column's mean, and that alone makes a spread.
    offset = np.linalg.norm(basis * mean[:, None], axis=0)
    offset_rounding = np.finfo(np.float64).eps * np.sqrt(len(centred)) * offset
    is_real = spread > np.maximum(_NULL_SPREAD * spread[0], offset_rounding)
    return spread[is_real], basis[:, is_real]


def _singular_directions(centred: Floats) -> tuple[Floats, Floats]:
    """Return all singular values, largest first, and their directions as columns."""
    n_rows, n_features = centred.shape
    reduced: Any = centred
    if n_rows > n_features:
        squares, basis = np.linalg.eigh(centred.T @ centred)
        if squares[0] > _LEAST_TRUSTED_SQUARE * squares[-1]:
            return np.sqrt(squares[::-1]), basis[:, ::-1]
        reduced = np.linalg.qr(centred, mode="r")  # square, with the same values and directions
    _, spread, directions = np.linalg.svd(reduced, full_matrices=False)
    return spread, directions.T


def _unit_axes(loss: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """Return the eigenvalues with no ridge, and their axes as columns of length 1."""
    values, axes = np.linalg.eigh(loss / np.outer(spread, spread))
    axes = axes / spread[:, None]
    axes /= np.linalg.norm(axes, axis=0)
    return values, axes


def _automatic_shift(loss: Floats, spread: Floats, n_rows: int, supervised: bool) -> float:
    """Return a typical direction's error, times the root of the dimensions per row."""
    is_solid = spread > _FLOAT32_SPREAD  # the others would drag the geometric mean down
    losses = np.maximum(np.diag(loss), _LEAST_LOSS * spread**2)
    typical_loss = np.exp(np.log(losses[is_solid]).mean())
    factor = _RIDGE_WITH_CLASSES if supervised else _RIDGE_WITHOUT_CLASSES
    return factor * np.sqrt(is_solid.sum() / n_rows) * typical_loss


def _scaled_axes(loss: Floats, spread: Floats, shift: float, count: int) -> tuple[Floats, Floats]:
    """Return the `count` least eigenvalues, and their axes as columns, the better ones longer.

    It solves for 1 / λ, which keeps the wanted end accurate.
    """
    shifted = loss + np.diag(shift + _CHOLESKY_JITTER * np.diag(loss))
    whiten = np.linalg.inv(np.linalg.cholesky(shifted))
    whitened_spread = whiten * spread
    axes = whiten.T @ _falling_eigenvectors(whitened_spread @ whitened_spread.T)[:, :count]
    variance = np.square(spread[:, None] * axes).sum(axis=0)
    unexplained = (axes * (loss @ axes)).sum(axis=0) / variance
    return 1 / variance, axes / np.sqrt(1 + unexplained)


def _class_means(centred: Floats, classes: Indices) -> Floats:
    """Return the means of the classes that have more than one row."""
    sizes = np.bincount(classes)
    by_class = centred[np.argsort(classes, kind="stable")]
    sums = np.add.reduceat(by_class, sizes.cumsum() - sizes)
    return (sums / sizes[:, None])[sizes > 1]


def _turn_to_close_classes(axes: Floats, means: Floats) -> None:
    """Rotate the axes that span the class means, so that those that part close ones lead."""
    count = min(len(means) - 1, axes.shape[1])
    if count < 2:
        return
    means = means @ axes[:, :count]
    options = extension.Options(n_neighbors=min(_MOST_RIVALS, len(means) - 1))
    gaps, rivals = extension.neighbors(means, options, None, None, geodesic=False)
    gaps[gaps == 0] = np.inf  # no direction parts classes that coincide

    # Each class shares one vote among the directions to its rivals.
    nearest_gap = gaps.min(axis=1, keepdims=True, initial=_NO_GAP)
    shares = (nearest_gap / gaps) ** _RIVAL_FALLOFF
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
    directions = (means[rivals] - means[:, None]) * (np.sqrt(shares) / gaps)[:, :, None]
    directions = directions.reshape(-1, count)
    if directions.any():
        axes[:, :count] = axes[:, :count] @ _falling_eigenvectors(directions.T @ directions)


def _with_fixed_signs(rows: Floats) -> Floats:
    """Make each row's largest entry positive; of entries equal but for rounding, the first."""
    sizes = np.abs(rows)
    is_largest = sizes > (1 - _TIED_ENTRIES) * sizes.max(axis=1, keepdims=True)
    signs = np.sign(rows[np.arange(len(rows)), is_largest.argmax(axis=1)])
    return np.ascontiguousarray(rows * signs[:, None])
