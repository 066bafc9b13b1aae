"""The stages of HCPC, each as a function."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from manifoldc._binding import extension
from manifoldc._support.docs import with_shared_docs
from manifoldc._support.inputs import as_box, as_groups, as_matrix, as_vector, as_weights
from manifoldc._support.progress import as_listener

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from manifoldc._support.types import Floats, Indices, Listener, Mask, Metric, Progress


@with_shared_docs
def potential(
    X: ArrayLike,
    *,
    scale: float = 10,
    delta: float | None = None,
    tolerance: float | None = None,
    metric: Metric = "euclidean",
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
    return extension.potential(*_prepare(locals()), False)


@with_shared_docs
def potential_matrix(
    X: ArrayLike,
    *,
    scale: float = 10,
    delta: float | None = None,
    metric: Metric = "euclidean",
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
    return extension.potential(*_prepare(locals()), True)


@with_shared_docs
def edge_weighted_tree(
    X: ArrayLike,
    *,
    potential: ArrayLike | None = None,
    metric: Metric = "euclidean",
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
    return extension.edge_weighted_tree(*_prepare(locals()))


@with_shared_docs
def gamma_clusters(
    X: ArrayLike,
    *,
    n_clusters: int | None = None,
    potential: ArrayLike | None = None,
    metric: Metric = "euclidean",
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
    return extension.fit("gamma_clusters", *_prepare(locals()))[0]


@with_shared_docs
def minimum_linkage(
    X: ArrayLike,
    *,
    n_clusters: int | None = None,
    groups: ArrayLike | None = None,
    min_cluster_fraction: float | None = None,
    metric: Metric = "euclidean",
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
    min_cluster_fraction : float, optional
        A group with a smaller share of the rows is not a cluster, unless `n_clusters` cannot
        be met otherwise. The default is 0 with `n_clusters`, which is plain single linkage,
        and HCPC's 0.02 without.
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
    if min_cluster_fraction is None:
        min_cluster_fraction = 0.02 if n_clusters is None else 0
    return extension.fit("minimum_linkage", *_prepare(locals()))[0]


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
    return extension.knee_noise(values, as_weights(sample_weight, len(values)))


@with_shared_docs
def layers(
    potential: ArrayLike, *, layer_fraction: float = 0.25, sample_weight: ArrayLike | None = None
) -> tuple[Mask, Mask]:
    """Flag the rows with the lowest potentials, and those with the highest.

    Parameters
    ----------
    potential : array-like of shape (n_rows,)
        Each row's potential. HCPC leaves out the noise first.
    layer_fraction : float, default 0.25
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
    return extension.layers(values, as_weights(sample_weight, len(values)), layer_fraction)


def _prepare(
    given: dict[str, Any],
) -> tuple[Floats, dict[str, Any], Floats | None, Floats | None, Listener | None]:
    """Turn a stage's arguments into the binding's: rows, options, box, weights and listener."""
    rows, options = as_matrix(given["X"]), dict(given)
    n_rows, n_features = rows.shape
    if given.get("potential") is not None:
        options["checked_potential"] = as_vector("potential", given["potential"], n_rows)
    if given.get("groups") is not None:
        options["checked_groups"] = as_groups("groups", given["groups"], n_rows)
    box, weights = as_box(given["box"], n_features), as_weights(given.get("sample_weight"), n_rows)
    return rows, options, box, weights, as_listener(given["progress"])
