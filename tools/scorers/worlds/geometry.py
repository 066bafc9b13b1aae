"""Measures and layouts that involve no chance."""

import numpy as np
from scipy.spatial import KDTree


def lengths(X: np.ndarray) -> np.ndarray:
    """Return the length of each row."""
    return np.linalg.norm(X, axis=1)


def on_sphere(X: np.ndarray) -> np.ndarray:
    """Scale each row to unit length."""
    return X / lengths(X)[:, None]


def on_circle(angle: np.ndarray) -> np.ndarray:
    """Return the points of the unit circle at the angles."""
    return np.c_[np.cos(angle), np.sin(angle)]


def distances_to(X: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the distance from each row to the nearest of the others."""
    return KDTree(others).query(X)[0]


def typical_spacing(X: np.ndarray, sample: np.ndarray) -> float:
    """Return the median distance from a sample of X's rows to their nearest neighbours in X."""
    return np.median(KDTree(X).query(sample, 2)[0][:, 1])


def uncrowded(centres: np.ndarray, radius: float) -> list[int]:
    """Return the indices of the centres that have no earlier centre within the radius."""
    crowded = {later for _, later in KDTree(centres).query_pairs(radius)}
    return [i for i in range(len(centres)) if i not in crowded]
