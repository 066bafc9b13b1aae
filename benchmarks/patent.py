"""The GNPE patent's experiment: nearest-neighbour accuracy on held-back rows, after embedding."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import data
import numpy as np
import report
from matplotlib import pyplot
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import manifoldc as mc

TRAINING_ROWS_A_CLASS = {
    "orl32": 5,
    "yale32": 6,
    "coil20": 20,
    "usps": 100,
    "isolet": 30,
    "digits": 60,
}
SPLITS = range(100, 110)  # seeds on which no default was chosen
METHODS: dict[str, Callable[[int], Any]] = {
    "Published NPE": partial(mc.NPE, reg=1e-3, ridge=0),
    "Geodesics, no ridge": partial(mc.GNPE, reg=1e-3, ridge=0),
    "NPE": mc.NPE,
    "GNPE": mc.GNPE,
}


def accuracy(Z: np.ndarray, y: np.ndarray, train: np.ndarray) -> float:
    test = np.setdiff1d(np.arange(len(y)), train)[:3000]
    return float(np.mean(y[train][cdist(Z[test], Z[train]).argmin(axis=1)] == y[test]))


def linear_peer(X: np.ndarray, y: np.ndarray | None, everything: np.ndarray) -> np.ndarray:
    """Return all the axes of PCA, or with classes of LDA with Ledoit-Wolf shrinkage."""
    if y is None:
        return PCA().fit(X).transform(everything)
    return LinearDiscriminantAnalysis("eigen", "auto").fit(X, y).transform(everything)


def real(folder: Path) -> None:
    for supervised, peer in ((True, "Shrinkage LDA"), (False, "PCA")):
        report.header(f"{'With' if supervised else 'Without'} classes", *METHODS, peer)
        table = []
        for name, each in TRAINING_ROWS_A_CLASS.items():
            X, y = data.real(folder, name)
            most, splits = 50 if name == "digits" else 80, []
            for rng in map(np.random.default_rng, SPLITS):
                rows = [rng.permutation(np.flatnonzero(y == c))[:each] for c in np.unique(y)]
                train = np.concatenate(rows)
                classes = y[train] if supervised else None
                found = [
                    make(most).fit(X[train], classes).transform(X) for make in METHODS.values()
                ]
                found.append(linear_peer(X[train], classes, X))
                splits.append([[accuracy(Z[:, :d], y, train) for d in (10, most)] for Z in found])
            table.append(np.mean(splits, axis=0))
            report.row(name, *(f"{low:.3f} / {high:.3f}" for low, high in table[-1]))
        report.row("**mean**", *(f"{low:.3f} / {high:.3f}" for low, high in np.mean(table, axis=0)))


def curved_set(name: str, n: int, rng: np.random.Generator) -> data.Labelled:
    """Draw a curved shape in the first of eight noisy dimensions."""
    along, strand = rng.uniform(size=n), rng.integers(2, size=n)
    if name == "two helices":
        turn = np.pi * (6 * along + strand)
        shape = np.c_[np.cos(turn), np.sin(turn), np.pi * along / 2]
    elif name == "five stacked loops":
        turn, strand = 2 * np.pi * along, rng.integers(5, size=n)
        shape = np.c_[
            np.cos(turn), np.sin(turn), np.cos(2 * turn) / 2, np.sin(2 * turn) / 2, 0.4 * strand
        ]
    elif name == "two spirals":
        radius = np.pi * (1 + 4 * along)
        turn = radius + np.pi * strand
        shape = radius[:, None] / 10 * np.c_[np.cos(turn), np.sin(turn)]
    else:
        turn, strand = 1.5 * np.pi * (1 + 2 * along), (6 * along).astype(int)
        shape = np.c_[turn * np.cos(turn), rng.uniform(0, 21, n), turn * np.sin(turn)] / 10
    return np.pad(shape, ((0, 0), (0, 8 - shape.shape[1]))) + rng.normal(0, 0.02, (n, 8)), strand


def curved(_: Path) -> None:
    report.header("Shape, 2 dimensions", "Rows", "Classes", "NPE", "GNPE")
    for name, n, supervised in (
        ("two helices", 250, True),
        ("five stacked loops", 500, False),
        ("two spirals", 250, True),
        ("swiss roll", 500, False),
    ):
        splits = []
        for rng in map(np.random.default_rng, SPLITS):
            X, y = curved_set(name, n + 1000, rng)
            fits = [make(2, supervised=supervised).fit(X[:n], y[:n]) for make in (mc.NPE, mc.GNPE)]
            splits.append([accuracy(fit.transform(X), y, np.arange(n)) for fit in fits])
        report.row(name, n, "yes" if supervised else "no", *np.mean(splits, axis=0))


def picture(_: Path) -> None:
    X, y = curved_set("two helices", 1250, np.random.default_rng(SPLITS[0]))
    figure = pyplot.figure(figsize=(10, 3.3), layout="constrained")
    space = figure.add_subplot(131, projection="3d", title="3 of 8 dimensions")
    space.scatter(*X[:, :3].T, c=np.array(["C0", "C1"])[y], s=4)
    for place, make in ((132, mc.NPE), (133, mc.GNPE)):
        Z = make(2).fit(X[:250], y[:250]).transform(X)
        title = f"{make.__name__}: accuracy {accuracy(Z, y, np.arange(250)):.2f}"
        mc.plot.embedding(Z, y, ax=figure.add_subplot(place, title=title))
    figure.savefig(Path(__file__).parent.parent / "docs" / "images" / "helix.png", dpi=90)


if __name__ == "__main__":
    report.main(__doc__, real, curved, picture)
