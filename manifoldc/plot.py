"""Pictures of fits, drawn with Matplotlib. Each function takes its axes and returns them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldc._binding.extension import check_count
from manifoldc._support.docs import with_shared_docs
from manifoldc._support.inputs import as_groups, as_integers, as_matrix, as_vector
from manifoldc._support.tables import column_names
from manifoldc.stages import knee_noise
from manifoldc.tracking import Tracker

try:
    from matplotlib import colormaps, pyplot
    from matplotlib.collections import LineCollection
    from matplotlib.lines import Line2D
except ImportError as error:
    raise ImportError("manifoldc.plot needs Matplotlib: pip install matplotlib") from error

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from manifoldc._base.clusterer import Clusterer, HierarchicalClusterer
    from manifoldc._support.types import Floats, Indices, Mask
    from manifoldc.clustering import GHCPC

__all__ = [
    "cluster_sizes",
    "clusters",
    "decision_graph",
    "dendrogram",
    "embedding",
    "potential_curve",
    "suggested_counts",
    "tree",
]

_NOISE_GREY = "0.6"
_EDGE_STYLE: dict[str, Any] = {"colors": "0.4", "linewidths": 0.5, "zorder": 0}
# The strong colours first, and no grey, which is for noise.
_COLOURS = colormaps["tab20"]([*range(0, 14, 2), 16, 18, *range(1, 14, 2), 17, 19])
# The caller's names are drawn as they are, even with a dollar sign in them.
_AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
# More labels than this would overlap under a dendrogram of the default width.
_MOST_LEAF_LABELS = 60
# The width and the height of each of a row of small pictures, in inches.
_PANEL_INCHES = 2.8
# Such a picture has about a quarter of the usual area, and so have its dots.
_PANEL_SHRINK = 4
# A legend gains a column for each this many classes.
_CLASSES_PER_COLUMN = 7


@with_shared_docs
def clusters(model: Clusterer, X: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the rows in their clusters' colours, with noise as grey crosses.

    Parameters
    ----------
    model : clusterer
        Any that is fitted.
    {positions}
    {ax}

    Examples
    --------
    >>> from manifoldc import PHA, plot
    >>> X = [[0, 0], [0, 1], [9, 9]]
    >>> plot.clusters(PHA(2).fit(X), X).get_title()
    '2 clusters'
    """
    ax, points = _plane(ax, X, len(model.labels_))
    _scatter(ax, model, *points.T)
    title = _count_title(model.n_clusters_)
    n_noise = _noise(model, model.labels_).sum()
    if n_noise:
        title += f", {n_noise:,} noise"
    ax.set_title(title)
    return ax


@with_shared_docs
def suggested_counts(
    model: GHCPC, X: ArrayLike, *, axes: Sequence[Axes] | None = None
) -> list[Axes]:
    """Draw the clusters of each of `suggested_counts_` side by side, the automatic one first.

    Parameters
    ----------
    model : GHCPC
        A fitted one.
    {positions}
    axes : sequence of matplotlib.axes.Axes, optional
        Where to draw: at least one for each count, so five always do. Any left over are hidden.
        The default is a row in a new figure.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from manifoldc import GHCPC, plot
    >>> X, _ = make_moons(1000, noise=0.06, random_state=0)
    >>> plot.suggested_counts(GHCPC().fit(X), X)[0].get_title()
    '2 clusters'
    """
    counts = model.suggested_counts_.tolist()
    points, names = _two_columns(X, len(model.labels_))
    if axes is None:
        size = (_PANEL_INCHES * len(counts), _PANEL_INCHES)
        figure = pyplot.figure(figsize=size, layout="constrained")
        axes = figure.subplots(1, len(counts), sharex=True, sharey=True, squeeze=False).tolist()
    panels: list[Axes] = list(np.ravel(np.asarray(axes, dtype=object)))
    if len(panels) < len(counts):
        raise ValueError(f"axes has {len(panels)} entries, but there are {len(counts)} counts")

    for ax, count in zip(panels, counts, strict=False):
        labels = model.cut(count) if count > 0 else np.full(len(points), -1, np.int32)
        _scatter(ax, model, points[:, 0], points[:, 1], labels, _PANEL_SHRINK)
        _name_axes(ax, names)
        ax.set_title(_count_title(count))
    for ax in panels[len(counts) :]:
        ax.set_visible(False)
    return panels[: len(counts)]


@with_shared_docs
def potential_curve(model: HierarchicalClusterer, *, ax: Axes | None = None) -> Axes:
    """Draw the potentials in rising order, with the knee past which HCPC sees noise.

    Parameters
    ----------
    {model}
    {ax}

    Examples
    --------
    >>> from manifoldc import HCPC, plot
    >>> plot.potential_curve(HCPC().fit([[0], [1], [2], [3], [30]])).get_ylabel()
    'potential'
    """
    fitted = model._check_fitted()
    order = np.argsort(model.potential_, kind="stable")
    weights = None if fitted.model["weights"] is None else fitted.array("weights")[order]
    rising = model.potential_[order]
    position = np.arange(1, len(order) + 1) if weights is None else weights.cumsum()
    knee = np.count_nonzero(~knee_noise(rising, sample_weight=weights)) - 1

    ax = ax or _new_axes()
    ax.plot(position, rising, color=_COLOURS[0])
    ax.plot(position[knee], rising[knee], "o", color=_COLOURS[3], label="knee")
    ax.set(xlabel="rows, by rising potential", ylabel="potential")
    ax.legend(loc="upper left")
    return ax


@with_shared_docs
def decision_graph(model: HierarchicalClusterer, *, ax: Axes | None = None) -> Axes:
    """Draw each row's distance to its parent against its depth, and ring the centres.

    A centre stands out by a large product of the two, γ. A root is drawn at the largest ρ.

    Parameters
    ----------
    {model}
    {ax}

    Examples
    --------
    >>> from manifoldc import PHA, plot
    >>> plot.decision_graph(PHA(2).fit([[0], [1], [9]])).get_xlabel()
    '|potential|'
    """
    depth = -model.potential_
    is_root = model.parent_ == np.arange(len(depth))
    rho = np.where(is_root, model.rho_.max(), model.rho_)

    ax = ax or _new_axes()
    _scatter(ax, model, depth, rho)
    _ring(ax, depth[model.centers_], rho[model.centers_])
    ax.set(xlabel="|potential|", ylabel="ρ, distance to the parent")
    return ax


@with_shared_docs
def tree(model: HierarchicalClusterer, X: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the edge from each row to its parent. Edges between clusters are dashed.

    Parameters
    ----------
    {model}
    {positions}
    {ax}

    Examples
    --------
    >>> from manifoldc import PHA, plot
    >>> X = [[0, 0], [0, 1], [9, 9]]
    >>> len(plot.tree(PHA(2).fit(X), X).collections[0].get_segments())
    2
    """
    ax, points = _plane(ax, X, len(model.labels_))
    labels = model.labels_
    edges = np.stack([points, points[model.parent_]], axis=1)
    inside = (labels == labels[model.parent_]) | (labels < 0)
    ax.add_collection(LineCollection(list(edges[inside]), **_EDGE_STYLE))
    ax.add_collection(LineCollection(list(edges[~inside]), linestyles="--", **_EDGE_STYLE))
    _scatter(ax, model, *points.T)
    _ring(ax, *points[model.centers_].T)
    return ax


@with_shared_docs
def dendrogram(model: HierarchicalClusterer, *, n_leaves: int = 30, ax: Axes | None = None) -> Axes:
    """Draw the last merges of the hierarchy, however deep it is.

    Parameters
    ----------
    {model}
    n_leaves : int, default 30
        How many groups to start from. Up to 60 are labelled with their numbers of rows.
    {ax}

    Examples
    --------
    >>> from manifoldc import PHA, plot
    >>> ax = plot.dendrogram(PHA().fit([[0], [1], [2], [9]]), n_leaves=2)
    >>> sorted(label.get_text() for label in ax.get_xticklabels())
    ['1', '3']
    """
    linkage = model.linkage_
    n_rows = len(model.labels_)
    first_merge = n_rows - min(check_count("n_leaves", n_leaves), n_rows)
    first_between_clusters = n_rows - model.n_clusters_
    leaves = _leaves(linkage, first_merge)
    colours = [
        _NOISE_GREY if merge < first_between_clusters else "C0"
        for merge in range(first_merge, n_rows - 1)
    ]
    sizes = []
    if len(leaves) <= _MOST_LEAF_LABELS:
        sizes = ["1" if node < n_rows else f"{linkage[node - n_rows, 3]:,.0f}" for node in leaves]

    ax = ax or _new_axes()
    ax.add_collection(LineCollection(_brackets(linkage, first_merge, leaves), colors=colours))
    ax.autoscale_view()
    ax.set_xticks(range(len(sizes)), sizes, rotation=90, fontsize="small")
    ax.set(xlabel="rows in each group", ylabel="height")
    return ax


@with_shared_docs
def embedding(Z: ArrayLike, y: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the first two columns of an embedding, coloured by class.

    Parameters
    ----------
    Z : array-like of shape (n_rows, n_components)
        What `transform` returned.
    y : array-like of shape (n_rows,), optional
        Each row's class. Up to 18 classes get a legend.
    {ax}

    Examples
    --------
    >>> from manifoldc import plot
    >>> ax = plot.embedding([[0, 0], [1, 1]], ["cat", "dog"])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['cat', 'dog']
    """
    ax, points = _plane(ax, Z, None)
    classes = np.zeros(len(points), np.int32) if y is None else as_groups("y", y, len(points))
    colours = _COLOURS[classes % len(_COLOURS)]
    ax.scatter(points[:, 0], points[:, 1], s=_dot_area(points), c=colours, linewidths=0)
    if y is not None and classes.max() < len(_COLOURS):
        names = np.asarray(y).reshape(-1)[np.unique(classes, return_index=True)[1]]
        dots = [Line2D([], [], marker="o", linestyle="", color=c) for c in _COLOURS[: len(names)]]
        n_columns = 1 + len(names) // _CLASSES_PER_COLUMN
        legend = ax.legend(dots, ["class"] * len(names), fontsize="small", ncols=n_columns)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=str(name), **_AS_TYPED)  # a legend would drop a name like "_a"
    return ax


@with_shared_docs
def cluster_sizes(
    frames: Iterable[ArrayLike],
    *,
    times: ArrayLike | None = None,
    n_largest: int = 18,
    ax: Axes | None = None,
) -> Axes:
    """Draw the size of each tracked cluster through time. A line has a gap where it was missing.

    Parameters
    ----------
    frames : iterable of array-like
        What `Tracker.update` returned for each frame. A generator will do, and is not stored.
    times : array-like of shape (n_frames,), optional
        The time of each frame. The default is its number.
    n_largest : int, default 18
        How many clusters to draw: those that grew largest. Up to 18 get a legend of their ids.
    {ax}

    Examples
    --------
    >>> from manifoldc import FriendsOfFriends, Tracker, plot
    >>> tracker = Tracker(FriendsOfFriends(1))
    >>> frames = [[[0], [1], [5]], [[0], [1], [2], [5]]]
    >>> ax = plot.cluster_sizes(tracker.update(frame) for frame in frames)
    >>> [line.get_ydata().tolist() for line in ax.lines]
    [[2.0, 3.0], [1.0, 1.0]]
    """
    if isinstance(frames, Tracker):
        raise TypeError("a tracker keeps no history; pass a list of what its update returned")
    n_largest = check_count("n_largest", n_largest)
    ids, sizes = _size_table(frames, n_largest)
    when = np.arange(len(sizes)) if times is None else as_vector("times", times, len(sizes))

    ax = ax or _new_axes()
    for place, cluster in enumerate(ids):
        colour = _COLOURS[place % len(_COLOURS)]
        ax.plot(when, sizes[:, place], ".-", markersize=3, color=colour, label=str(cluster))
    if 0 < len(ids) <= len(_COLOURS):
        ax.legend(title="id", fontsize="small", ncols=1 + len(ids) // _CLASSES_PER_COLUMN)
    ax.set(xlabel="frame" if times is None else "time", ylabel="rows in the cluster")
    ax.set_ylim(bottom=0)
    return ax


def _size_table(frames: Iterable[ArrayLike], n_largest: int) -> tuple[np.ndarray, Floats]:
    """Return the ids that grew largest, and their sizes by frame, with NaN where they were away."""
    tallies = []
    for frame in frames:
        n_rows = np.size(frame)
        ids = as_integers("a frame's ids", frame, n_rows)
        tallies.append(np.unique(ids[ids >= 0], return_counts=True))
    if not tallies:
        raise ValueError("frames is empty; it needs the ids of at least one frame")
    all_ids, all_sizes = (np.concatenate(each) for each in zip(*tallies, strict=True))
    by_size = all_ids[np.argsort(-all_sizes, kind="stable")]
    chosen = np.sort(by_size[np.sort(np.unique(by_size, return_index=True)[1])[:n_largest]])

    table = np.full((len(tallies), len(chosen)), np.nan)
    for row, (ids, sizes) in zip(table, tallies, strict=True):
        row[np.isin(chosen, ids)] = sizes[np.isin(ids, chosen)]
    return chosen, table


def _leaves(linkage: Floats, first_merge: int) -> list[int]:
    """Return the nodes that the merges from `first_merge` on start from, from left to right."""
    n_rows = len(linkage) + 1
    leaves = []
    stack = [2 * n_rows - 2]  # the root
    while stack:  # not recursion, which a chain of merges would overflow
        node = stack.pop()
        if node >= n_rows + first_merge:
            stack.extend(linkage[node - n_rows, :2].astype(int))
        else:
            leaves.append(node)
    return leaves


def _brackets(linkage: Floats, first_merge: int, leaves: list[int]) -> list[Any]:
    """Return the four corners of the line that draws each merge from `first_merge` on."""
    n_rows = len(linkage) + 1
    place = {node: (float(at), 0.0) for at, node in enumerate(leaves)}
    brackets = []
    for merge in range(first_merge, n_rows - 1):
        left_x, left_y = place[int(linkage[merge, 0])]
        right_x, right_y = place[int(linkage[merge, 1])]
        height = linkage[merge, 2]
        brackets.append([(left_x, left_y), (left_x, height), (right_x, height), (right_x, right_y)])
        place[n_rows + merge] = ((left_x + right_x) / 2, height)
    return brackets


def _new_axes() -> Axes:
    _, ax = pyplot.subplots()
    return ax


def _plane(ax: Axes | None, X: ArrayLike, n_rows: int | None) -> tuple[Axes, Floats]:
    """Return labelled axes, and the two columns to draw on them."""
    points, names = _two_columns(X, n_rows)
    ax = ax or _new_axes()
    _name_axes(ax, names)
    return ax, points


def _two_columns(X: ArrayLike, n_rows: int | None) -> tuple[Floats, list[Any]]:
    """Return the first two and their names. A single column is drawn against the row number."""
    points = as_matrix(X)[:, :2].astype(np.float64)
    names = column_names(X) or ["", ""]
    if n_rows not in (None, len(points)):
        raise ValueError(f"X has {len(points)} rows, but the model was fitted to {n_rows}")
    if points.shape[1] == 1:
        points = np.c_[points, np.arange(len(points))]
        names = [names[0], "row"]
    return points, names


def _name_axes(ax: Axes, names: list[Any]) -> None:
    ax.set_xlabel(str(names[0]), **_AS_TYPED)
    ax.set_ylabel(str(names[1]), **_AS_TYPED)


def _count_title(n_clusters: int) -> str:
    return "1 cluster" if n_clusters == 1 else f"{n_clusters:,} clusters"


def _noise(model: Clusterer, labels: Indices) -> Mask:
    return getattr(model, "noise_mask_", False) | (labels < 0)


def _dot_area(points: Floats) -> float:
    """Return the area of a marker in square points: the more there are, the smaller."""
    return float(np.clip(600 / np.sqrt(len(points)), 1, 30))


def _scatter(
    ax: Axes,
    model: Clusterer,
    x: Floats,
    y: Floats,
    labels: Indices | None = None,
    shrink: float = 1,
) -> None:
    """Draw the rows by the model's own labels, or by those of a cut."""
    labels = model.labels_ if labels is None else labels
    noise = _noise(model, labels)
    colours = _COLOURS[labels % len(_COLOURS)]
    area = _dot_area(x) / shrink
    ax.scatter(x[noise], y[noise], s=area, c=_NOISE_GREY, marker="x", linewidths=0.6)
    ax.scatter(x[~noise], y[~noise], s=area, c=colours[~noise], linewidths=0)


def _ring(ax: Axes, x: Floats, y: Floats) -> None:
    ax.scatter(x, y, s=90, facecolors="none", edgecolors="black")
