"""GHCPC's accuracy beside its peers: the mean adjusted Rand index, by the best reference."""

import warnings
from collections.abc import Callable
from pathlib import Path

import data
import numpy as np
import report
from fast_hdbscan import HDBSCAN
from genieclust import Genie
from lumbermark import Lumbermark
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.spatial import KDTree
from sklearn.metrics import f1_score

import manifoldc as mc

SEED = 2027
REAL = ("coil20", "usps", "pendigits", "isolet", "orl32", "vowel", "letter", "digits")
Labeller = Callable[[np.ndarray, int], np.ndarray]
Sets = dict[str, tuple[np.ndarray, list[np.ndarray]]]


def hdbscan(X: np.ndarray, size: int) -> np.ndarray:
    return HDBSCAN(min_cluster_size=size).fit_predict(X)


def filled(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give noise its nearest label, since the score counts every row of a true cluster."""
    kept = labels >= 0
    return labels[kept][KDTree(X[kept]).query(X)[1]] if kept.any() else 0 * labels


GIVEN: dict[str, Labeller] = {
    "GHCPC": lambda X, k: mc.GHCPC(k).fit_predict(X),
    "HCPC": lambda X, k: mc.HCPC(k).fit_predict(X),
    "Lumbermark": lambda X, k: Lumbermark(k).fit_predict(X),
    "Genie": lambda X, k: Genie(k).fit_predict(X),
}
AUTOMATIC: dict[str, Labeller] = {
    "GHCPC": lambda X, _: mc.GHCPC().fit_predict(X),
    "HCPC": lambda X, _: mc.HCPC().fit_predict(X),
    "HDBSCAN, size 5": lambda X, _: filled(X, hdbscan(X, 5)),
    "HDBSCAN, size 15": lambda X, _: filled(X, hdbscan(X, 15)),
}


def clean_and_noisy(folder: Path) -> tuple[Sets, Sets]:
    rng, clean, noisy = np.random.default_rng(SEED), {}, {}
    for name, X, references in data.suite(folder):
        if len(X) <= 10_000:
            clean[name] = X, references
            if X.shape[1] <= 3:
                more = data.in_noise(X, 0.1, rng)
                noisy[name] = more, [data.padded(y, len(more)) for y in references]
    return clean, noisy


def thinned(sets: Sets) -> Sets:
    """Drop a tenth of the rows, three times over, to lessen the luck of tuning on the sets."""
    rng, drawn = np.random.default_rng(SEED), {}
    for name, (X, references) in sets.items():
        for draw in range(3):
            kept = rng.uniform(size=len(X)) < 0.9
            drawn[f"{name} {draw}"] = X[kept], [y[kept] for y in references]
    return drawn


def real_sets(folder: Path) -> Sets:
    sets = {}
    for name in REAL:
        X, y = data.real(folder, name)
        rows = np.random.default_rng(SEED).permutation(len(X))[:5000]
        sets[name] = X[rows], [y[rows]]
    return sets


def generated() -> Sets:
    """Return Gaussian mixtures of unequal sizes, spreads and shapes; a third are rounded."""
    rng, sets = np.random.default_rng(SEED), {}
    for draw in range(60):
        d, k = rng.choice([1, 2, 3, 5, 10, 50]), rng.integers(2, 12)
        y = rng.choice(k, rng.choice([300, 1500, 8000]), p=rng.dirichlet(np.full(k, 4)))
        centres = rng.normal(size=(k, d))
        centres *= 9 / np.median(KDTree(centres).query(centres, 2)[0][:, 1])
        spread = rng.uniform(0.5, 1.5, (k, 1)) * rng.uniform(0.6, 1.4, (k, d))
        X = centres[y] + spread[y] * rng.normal(size=(len(y), d))
        X = np.pad(X, ((0, 0), (0, int(d == 1))))  # some peers refuse a single column
        classes = np.unique(y, return_inverse=True)[1] + 1
        sets[str(draw)] = X.round(1) if draw % 3 == 0 else X, [classes]
    return sets


def score(label: Labeller, X: np.ndarray, references: list[np.ndarray]) -> float:
    return max(data.ari(y, label(X, int(y.max()))) for y in references)


def scores(folder: Path) -> None:
    clean, noisy = clean_and_noisy(folder)
    families = {"clean": clean, "noisy": noisy, "real": real_sets(folder)}
    families |= {"thinned": thinned(clean), "generated": generated()}
    for title, methods in (("Count given", GIVEN), ("Automatic", AUTOMATIC)):
        report.header(title, *methods)
        losses = []
        for family, sets in families.items():
            table = [[score(m, *each) for m in methods.values()] for each in sets.values()]
            report.row(f"{family}, {len(sets)} sets", *np.mean(table, axis=0))
            for name, (own, _, *peers) in zip(sets, table, strict=True):
                if family in ("clean", "real") and max(peers) > own + 0.15:
                    losses.append(f"{name} ({own:.2f} against {max(peers):.2f})")
        print("\nGHCPC loses to a peer by over 0.15 on", ", ".join(losses))


def one_cluster_and_noise(folder: Path) -> None:
    rng, single = np.random.default_rng(SEED), []
    for n in (100, 500, 3000, 20_000) * 3:
        single += [draw(size=(n, d)) for draw in (rng.normal, rng.uniform) for d in (1, 2, 3, 8)]
        angle = rng.uniform(0, 2 * np.pi, n)
        single.append(np.c_[np.cos(angle), np.sin(angle)] + rng.normal(0, 0.05, (n, 2)))
    clean, noisy = clean_and_noisy(folder)
    report.header("", "One cluster where there is one", "Noise F1", "Clean rows flagged")
    for name, label in {
        "GHCPC": mc.GHCPC(assign_noise=False).fit_predict,
        "HCPC": mc.HCPC(assign_noise=False).fit_predict,
        "HDBSCAN, size 15": lambda X: hdbscan(X, 15),
    }.items():
        report.row(
            name,
            np.mean([label(X).max() <= 0 for X in single]),
            np.mean([f1_score(ys[0] == 0, label(X) < 0) for X, ys in noisy.values()]),
            np.mean([np.mean(label(X)[ys[0] > 0] < 0) for X, ys in clean.values()]),
        )


def gallery(folder: Path) -> None:
    clean, noisy = clean_and_noisy(folder)
    names = ("chameleon_t7_10k", "d31", "jain", "smile", "compound", "olympic")
    methods: dict[str, Labeller] = {
        "GHCPC": lambda X, _: mc.GHCPC(assign_noise=False).fit_predict(X),
        "HDBSCAN, size 15": lambda X, _: hdbscan(X, 15),
        "Genie, count given": GIVEN["Genie"],
        "HCPC": lambda X, _: mc.HCPC(assign_noise=False).fit_predict(X),
    }
    colours = colormaps["tab20"]([*range(0, 14, 2), 16, 18, *range(1, 14, 2), 17, 19])
    figure = Figure(figsize=(12, 8), layout="constrained")
    for axes, name in zip(figure.subplots(len(methods), len(names)).T, names, strict=True):
        X, (y, *_) = (noisy if name in ("jain", "smile") else clean)[name]
        axes[0].set_title(name)
        for ax, (method, label) in zip(axes, methods.items(), strict=True):
            labels = label(X, int(y.max()))
            paint = colours[labels % len(colours)]
            paint[labels < 0] = 0.7, 0.7, 0.7, 1
            ax.scatter(*X.T, c=paint, s=150 / np.sqrt(len(X)), linewidths=0)
            ax.set(xticks=[], yticks=[], ylabel=method if name == names[0] else "")
    figure.savefig(Path(__file__).parent.parent / "docs" / "images" / "gallery.png", dpi=85)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    report.main(__doc__, scores, one_cluster_and_noise, gallery)
