"""The stages of HCPC, each as a function."""

from __future__ import annotations

from typing import TYPE_CHECKING

from manifoldc._binding import extension
from manifoldc._binding.extension import DEFAULTS, Options
from manifoldc._support.docs import with_shared_docs
from manifoldc._support.inputs import as_box, as_groups, as_matrix, as_vector, as_weights
from manifoldc._support.progress import as_listener
from manifoldc._support.tables import with_named_columns

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from manifoldc._support.types import Floats, Indices, Mask, Metric, Progress


@with_shared_docs
@with_named_columns
def potential(
    X: ArrayLike,
    *,
    scale: float = DEFAULTS.scale,
    delta: float | None = None,
    tolerance: float | None = None,
    metric: Metric = DEFAULTS.metric,
    box: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Floats:
    """Sum -1 / max(distance, delta) over all other rows, without storing the pairs.

    Parameters
    ----------
    {X}
    {field}
    {tolerance}
    {space}
    {sample_weight}
    {running}

    Returns
    -------
    ndarray of shape (n_rows,)
        Low means dense.

    Examples
    --------
    >>> from manifoldc import potential
    >>> potential([[0], [1], [5]])
    array([-1.2 , -1.25, -0.45])
    """
    rows = as_matrix(X)
    options = Options(
        scale=scale,
        delta=delta,
        tolerance=tolerance,
        metric=metric,
        box=as_box(box, rows.shape[1]),
        weights=as_weights(sample_weight, len(rows)),
    )
    return extension.potential(rows, options, n_threads, as_listener(progress))


@with_shared_docs
@with_named_columns
def potential_matrix(
    X: ArrayLike,
    *,
    scale: float = DEFAULTS.scale,
    delta: float | None = None,
    metric: Metric = DEFAULTS.metric,
    box: ArrayLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Floats:
    """Return -1 / max(distance, delta) for every pair of rows, up to 1,000,000 rows.

    Parameters
    ----------
    {X}
    {field}
    {space}
    {running}

    Returns
    -------
    ndarray of shape (n_rows, n_rows)
        Symmetric, with a zero diagonal. Its rows sum to `potential`.

    Examples
    --------
    >>> from manifoldc import potential_matrix
    >>> potential_matrix([[0], [1], [5]])
    array([[ 0.  , -1.  , -0.2 ],
           [-1.  ,  0.  , -0.25],
           [-0.2 , -0.25,  0.  ]])
    """
    rows = as_matrix(X)
    options = Options(
        scale=scale,
        delta=delta,
        metric=metric,
        box=as_box(box, rows.shape[1]),
    )
    return extension.potential_matrix(rows, options, n_threads, as_listener(progress))


@with_shared_docs
@with_named_columns
def edge_weighted_tree(
    X: ArrayLike,
    *,
    potential: ArrayLike | None = None,
    metric: Metric = DEFAULTS.metric,
    box: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> tuple[Indices, Floats]:
    """Link each row to its nearest row of lower potential.

    Equal potentials are ordered by the rows' coordinates. A repeated row hangs from its
    first copy.

    Parameters
    ----------
    {X}
    potential : array-like of shape (n_rows,), optional
        By default, ``potential(X)``. Identical rows share their lowest value.
    {space}
    {sample_weight}
    {running}

    Returns
    -------
    parent : ndarray of shape (n_rows,)
        The root, the row of lowest potential, is its own parent.
    rho : ndarray of shape (n_rows,)
        The distance to the parent.

    Examples
    --------
    >>> from manifoldc import edge_weighted_tree
    >>> edge_weighted_tree([[0], [1], [5]])
    (array([1, 1, 1], dtype=int32), array([1., 0., 4.]))
    """
    rows = as_matrix(X)
    options = Options(
        potential=_as_potential(potential, len(rows)),
        metric=metric,
        box=as_box(box, rows.shape[1]),
        weights=as_weights(sample_weight, len(rows)),
    )
    return extension.edge_weighted_tree(rows, options, n_threads, as_listener(progress))


@with_shared_docs
@with_named_columns
def gamma_clusters(
    X: ArrayLike,
    *,
    n_clusters: int | None = None,
    potential: ArrayLike | None = None,
    metric: Metric = DEFAULTS.metric,
    box: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Indices:
    """Make centres of the rows with outstanding ``|potential| * rho``; the rest follow parents.

    Parameters
    ----------
    {X}
    n_clusters : int, optional
        The number of centres. By default, a centre is half a standard deviation above the
        mean, which splits too much on purpose: `minimum_linkage` can mend that.
    potential : array-like of shape (n_rows,), optional
        By default, ``potential(X)``. Identical rows share their lowest value.
    {space}
    {sample_weight}
    {running}

    Returns
    -------
    ndarray of shape (n_rows,)
        Labels from 0, by falling size.

    Examples
    --------
    >>> from manifoldc import gamma_clusters
    >>> gamma_clusters([[0], [1], [2], [10], [11]])
    array([0, 0, 0, 1, 1], dtype=int32)
    """
    rows = as_matrix(X)
    options = Options(
        n_clusters=n_clusters,
        potential=_as_potential(potential, len(rows)),
        metric=metric,
        box=as_box(box, rows.shape[1]),
        weights=as_weights(sample_weight, len(rows)),
    )
    labels, _ = extension.fit("gamma_clusters", rows, options, n_threads, as_listener(progress))
    return labels


@with_shared_docs
@with_named_columns
def minimum_linkage(
    X: ArrayLike,
    *,
    n_clusters: int | None = None,
    groups: ArrayLike | None = None,
    min_cluster_fraction: float = DEFAULTS.min_cluster_fraction,
    metric: Metric = DEFAULTS.metric,
    box: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Indices:
    """Merge groups of rows, always the two with the closest pair of points.

    Parameters
    ----------
    {X}
    {n_clusters}
    groups : array-like of shape (n_rows,), optional
        Rows with the same label start merged. By default, only identical rows do.
    min_cluster_fraction : float, default {default}
        A group with a smaller share of the rows is not a cluster, unless `n_clusters` cannot
        be met otherwise. From 0, which is plain single linkage, to 0.5. Up to the default, the
        automatic count also takes smaller groups that clearly stand apart.
    {space}
    {sample_weight}
    {running}

    Returns
    -------
    ndarray of shape (n_rows,)
        Labels from 0, by falling size.

    Examples
    --------
    >>> from manifoldc import minimum_linkage
    >>> minimum_linkage([[0], [1], [5], [20]], n_clusters=2, groups=["a", "b", "c", "c"])
    array([0, 0, 1, 1], dtype=int32)
    """
    rows = as_matrix(X)
    options = Options(
        n_clusters=n_clusters,
        groups=None if groups is None else as_groups("groups", groups, len(rows)),
        min_cluster_fraction=min_cluster_fraction,
        metric=metric,
        box=as_box(box, rows.shape[1]),
        weights=as_weights(sample_weight, len(rows)),
    )
    labels, _ = extension.fit("minimum_linkage", rows, options, n_threads, as_listener(progress))
    return labels


@with_shared_docs
def knee_noise(potential: ArrayLike, *, sample_weight: ArrayLike | None = None) -> Mask:
    """Flag the rows past the knee of the rising potential curve.

    The knee is the point farthest below the chord of the curve's upper half.

    Parameters
    ----------
    potential : array-like of shape (n_rows,)
        Each row's potential.
    {sample_weight}

    Returns
    -------
    ndarray of shape (n_rows,)
        True for noise.

    Examples
    --------
    >>> from manifoldc import knee_noise
    >>> knee_noise([-9.3, -9.2, -9.1, -9.0, -8.9, -2.0])
    array([False, False, False, False, False,  True])
    """
    values = as_vector("potential", potential)
    options = Options(weights=as_weights(sample_weight, len(values)))
    return extension.knee_noise(values, options)


@with_shared_docs
def layers(
    potential: ArrayLike,
    *,
    layer_fraction: float = DEFAULTS.layer_fraction,
    sample_weight: ArrayLike | None = None,
) -> tuple[Mask, Mask]:
    """Flag the rows with the lowest potentials, and those with the highest.

    Parameters
    ----------
    potential : array-like of shape (n_rows,)
        Each row's potential. HCPC leaves out the noise first.
    layer_fraction : float, default {default}
        The share of the rows in each layer, from 0 to 0.5.
    {sample_weight}

    Returns
    -------
    low, high : ndarray of shape (n_rows,)
        Which rows are in each layer.

    Examples
    --------
    >>> from manifoldc import layers
    >>> layers([-4, -3, -2, -1])
    (array([ True, False, False, False]), array([False, False, False,  True]))
    """
    values = as_vector("potential", potential)
    options = Options(layer_fraction=layer_fraction, weights=as_weights(sample_weight, len(values)))
    return extension.layers(values, options)


def _as_potential(potential: ArrayLike | None, n_rows: int) -> Floats | None:
    return None if potential is None else as_vector("potential", potential, n_rows)
