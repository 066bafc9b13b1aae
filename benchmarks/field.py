"""GHCPC's defaults on data from the fields that use it, beside the peers' defaults."""

import random
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import data
import igraph
import numpy as np
import report
from evoc import EVoC
from fast_hdbscan import HDBSCAN
from fast_plscan import PLSCAN
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin

import manifoldc as mc

# In the first two most rows are background, which is scored as one more class.
WITH_BACKGROUND = ("spots", "crowds")
GROUPS = (*WITH_BACKGROUND, "shapes", "cells", "cytometry", "embeddings")
WIDE = ("cells", "embeddings")
Labeller = Callable[[data.FieldSet], np.ndarray | None]


def plain_rows(field: data.FieldSet) -> np.ndarray:
    """Return rows for the peers, which are given neither a box nor the cosine metric."""
    X = np.ascontiguousarray(field.X)
    if field.options.get("metric") == "cosine":
        return X / np.linalg.norm(X, axis=1, keepdims=True)
    return X


def score(field: data.FieldSet, labels: np.ndarray | None) -> float:
    """Score all rows where there is background. Elsewhere, noise takes its nearest label."""
    if labels is None:
        return np.nan
    if field.group in WITH_BACKGROUND:
        return adjusted_rand_score(field.y, labels)
    kept, X = labels >= 0, plain_rows(field)
    if kept.any() and not kept.all():
        labels = labels.copy()
        labels[~kept] = labels[kept][pairwise_distances_argmin(X[~kept], X[kept])]
    return data.ari(field.y, labels)


def ghcpc(field: data.FieldSet) -> np.ndarray:
    assign_noise = field.group not in WITH_BACKGROUND
    return mc.GHCPC(assign_noise=assign_noise, **field.options).fit_predict(field.X)


def evoc(field: data.FieldSet) -> np.ndarray | None:
    """EVoC is made for embeddings, and fails on few columns."""
    if field.group not in WIDE:
        return None
    return EVoC(random_state=0).fit_predict(plain_rows(field).astype(np.float32))


def leiden(field: data.FieldSet) -> np.ndarray:
    """Maximise modularity on the graph of 15 neighbours, as single-cell pipelines do."""
    random.seed(0)
    edges = mc.neighbor_graph(field.X, 15, **field.options).tocoo()
    graph = igraph.Graph(len(field.X), np.c_[edges.row, edges.col].tolist()).simplify()
    return np.array(graph.community_leiden("modularity").membership)


def tuned_dbscan(field: data.FieldSet) -> np.ndarray:
    """Return the best of 18 settings by the truth, which no user could pick."""
    tries = []
    for min_samples in (5, 10, 20):
        reach = mc.neighbor_graph(field.X, min_samples, **field.options).max(axis=1).toarray()
        for cutoff in np.quantile(reach, [0.015, 0.05, 0.15, 0.3, 0.5, 0.8]):
            model = mc.FriendsOfFriends(cutoff, min_samples=min_samples, **field.options)
            tries.append(model.fit_predict(field.X))
    return max(tries, key=partial(score, field))


METHODS: dict[str, Labeller] = {
    "GHCPC": ghcpc,
    "HDBSCAN": lambda field: HDBSCAN(min_cluster_size=15).fit_predict(plain_rows(field)),
    "PLSCAN": lambda field: PLSCAN().fit_predict(plain_rows(field)),
    "EVoC": evoc,
    "Leiden": leiden,
    "DBSCAN, tuned on the truth": tuned_dbscan,
}


def scores(folder: Path) -> None:
    report.header("Data", *METHODS)
    for group in GROUPS:
        sets = list(data.field(folder, group))
        table = [[score(each, label(each)) for label in METHODS.values()] for each in sets]
        report.row(f"{group}, {len(sets)} sets", *np.mean(table, axis=0))


def gallery(folder: Path) -> None:
    sets = {each.name: each for group in WITH_BACKGROUND for each in data.field(folder, group)}
    views = [("smlm_s3", [0, 1]), ("gaia_ngc2323", [0, 1])]
    columns = {"Reference": lambda field: field.y - 1} | {
        name: METHODS[name] for name in ("GHCPC", "HDBSCAN")
    }
    colours = colormaps["tab20"]([*range(0, 14, 2), 16, 18, *range(1, 14, 2), 17, 19])
    figure = Figure(figsize=(10, 6.8), layout="constrained")
    for axes, (name, shown) in zip(figure.subplots(2, len(columns)), views, strict=True):
        X = sets[name].X[:, shown]
        for ax, (title, label) in zip(axes, columns.items(), strict=True):
            labels = label(sets[name])
            kept = labels >= 0
            ax.scatter(*X[~kept].T, color="0.75", s=150 / np.sqrt(len(X)), linewidths=0)
            ax.scatter(*X[kept].T, c=colours[labels[kept] % len(colours)], s=4, linewidths=0)
            ax.set(xticks=[], yticks=[], title=title)
        axes[0].set_ylabel(name)
    figure.savefig(Path(__file__).parent.parent / "docs" / "images" / "fields.png", dpi=85)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    report.main(__doc__, scores, gallery)
