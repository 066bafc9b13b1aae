"""The HCPC paper's experiment: PHA, CSPV and HCPC on its four synthetic and five real sets."""

from pathlib import Path

import data
import numpy as np
import report
from sklearn.metrics import fowlkes_mallows_score
from sklearn.metrics.cluster import contingency_matrix

import manifoldc as mc

METHODS = ("PHA", "CSPV", "HCPC", "HCPC, automatic")


def scores(truth: np.ndarray, labels: np.ndarray) -> list[float]:
    """Return Fowlkes-Mallows, F1 (each class against its best cluster, by size) and ARI."""
    truth, labels = truth[truth > 0], labels[truth > 0]
    table = contingency_matrix(truth, labels)
    f1 = (2 * table / np.add.outer(table.sum(axis=1), table.sum(axis=0))).max(axis=1)
    mean_f1 = np.average(f1, weights=table.sum(axis=1))
    return [fowlkes_mallows_score(truth, labels), mean_f1, data.ari(truth, labels)]


def best_cspv(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Give CSPV its best bandwidth, as the paper does, by looking at the answer."""
    model = mc.CSPV().fit(X)
    counts = np.unique(np.geomspace(2, len(X) / 10, 40).astype(int))
    best = max(counts, key=lambda count: data.ari(y, model.cut(count)))
    return mc.CSPV(np.sort(model.rho_)[-best]).fit_predict(X)


def all_scores(X: np.ndarray, y: np.ndarray) -> list[list[float]]:
    k = len(np.unique(y[y > 0]))
    found = [mc.PHA(k).fit_predict(X), best_cspv(X, y), mc.HCPC(k).fit_predict(X)]
    return [scores(y, labels) for labels in [*found, mc.HCPC().fit_predict(X)]]


def cell(values: np.ndarray | list[float]) -> str:
    return " / ".join(f"{value:.2f}" for value in values)


def synthetic(_: Path) -> None:
    rng = np.random.default_rng(2027)
    report.header("Set", *METHODS)
    for number in (1, 2, 3, 4):
        draws = np.array([all_scores(*data.paper_set(number, rng)) for _ in range(50)])
        solved = (draws[:, :, 2] > 0.95).mean(axis=0)
        cells = [f"{cell(s)} ({p:.0%})" for s, p in zip(draws.mean(axis=0), solved, strict=True)]
        report.row(f"DS{number}", *cells)


def real(folder: Path) -> None:
    report.header("Set", *METHODS)
    for name in ("iris", "wine", "glass", "vowel", "letter"):
        report.row(name, *map(cell, all_scores(*data.real(folder, name))))


if __name__ == "__main__":
    report.main(__doc__, synthetic, real)
