"""The benchmarks' data. In a labelling, 0 is noise and clusters count from 1.

A data folder holds suite/, in the format of Gagolewski's clustering benchmark suite, and
real/NAME.npz and field/GROUP/NAME.npz, each with the rows X and the classes y.
docs/benchmarks.md names the sources.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

Labelled = tuple[np.ndarray, np.ndarray]


def real(folder: Path, name: str) -> Labelled:
    if name == "digits":
        X, y = load_digits(return_X_y=True)
        return X, y + 1
    with np.load(folder / "real" / f"{name}.npz") as file:
        return file["X64" if "X64" in file else "X"].astype(float), file["y"] + 1


def suite(folder: Path) -> Iterator[tuple[str, np.ndarray, list[np.ndarray]]]:
    """Yield each set's name, rows and reference labellings."""
    for path in sorted((folder / "suite").glob("*/*.data.gz")):
        name = path.name.removesuffix(".data.gz")
        references = sorted(path.parent.glob(f"{name}.labels*.gz"))
        yield name, np.loadtxt(path), [np.loadtxt(each, dtype=int) for each in references]


class FieldSet(NamedTuple):
    """A data set, with the metric or the box that it calls for."""

    group: str
    name: str
    X: np.ndarray
    y: np.ndarray
    options: dict


def field(folder: Path, group: str) -> Iterator[FieldSet]:
    for path in sorted((folder / "field" / group).glob("*.npz")):
        with np.load(path) as file:
            options = {key: file[key].tolist() for key in ("metric", "box") if key in file}
            yield FieldSet(
                group, path.stem, file["X"].astype(float), file["y"].astype(int), options
            )


def ari(truth: np.ndarray, labels: np.ndarray) -> float:
    """Return the adjusted Rand index over the rows that the reference does not call noise."""
    return adjusted_rand_score(truth[truth > 0], labels[truth > 0])


def in_noise(X: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Append uniform noise over the bounding box, widened by a tenth on each side."""
    margin = np.ptp(X, axis=0) / 10
    shape = (int(len(X) * fraction), X.shape[1])
    return np.vstack([X, rng.uniform(X.min(axis=0) - margin, X.max(axis=0) + margin, shape)])


def padded(labels: np.ndarray, n_rows: int) -> np.ndarray:
    """Label appended noise."""
    return np.pad(labels, (0, n_rows - len(labels)))


def blobs(n: int, d: int, rng: np.random.Generator) -> np.ndarray:
    """Return n shuffled rows: four Gaussian blobs of unequal spread, in 10% uniform noise."""
    centres = rng.uniform(0, 4, (4, d)) + 12 * np.eye(4, d) + 12 * np.arange(4)[:, None] / d
    blob = rng.integers(4, size=n)
    X = centres[blob] + rng.uniform(0.5, 1.2, (4, 1))[blob] * rng.normal(size=(n, d))
    return rng.permutation(in_noise(X, 0.1, rng))[:n]


def paper_set(number: int, rng: np.random.Generator) -> Labelled:
    """Draw one of the HCPC paper's four sets, rebuilt from its description."""

    def blob(n: int, spread: float, x: float = 0, y: float = 0) -> np.ndarray:
        return rng.normal((x, y), spread, (n, 2))

    def arc(n: int, radius: float, start: float, stop: float, spread: float) -> np.ndarray:
        angle = rng.uniform(start, stop, n)
        return radius * np.c_[np.cos(angle), np.sin(angle)] + blob(n, spread)

    if number == 1:
        parts = [blob(300, 1), blob(300, 1, 3, 5), blob(300, 1, 6, 0)]
    elif number == 2:
        parts = [blob(200, 0.35), arc(300, 3, 0, 2 * np.pi, 0.1), arc(500, 5.5, 0, 2 * np.pi, 0.1)]
    elif number == 3:
        parts = [
            arc(400, 5, -0.3, 3.44, 0.2),
            blob(200, 0.45, -1.8, 0.5),
            blob(200, 0.45, 1.8, 0.5),
        ]
    else:
        parts = [arc(400, 1, 0, np.pi, 0.05), arc(400, 1, -np.pi, 0, 0.05) + np.array([1, 0.5])]
    X = in_noise(np.vstack(parts), 0.05 if number > 2 else 0, rng)
    return X, padded(np.repeat(np.arange(len(parts)) + 1, [len(part) for part in parts]), len(X))
