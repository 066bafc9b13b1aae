"""Parameter descriptions that many docstrings share."""

from collections.abc import Callable
from textwrap import indent
from typing import TypeVar

Documented = TypeVar("Documented", bound=Callable[..., object])

_SHARED = {
    "X": """X : array-like of shape (n_rows, n_features)
    The points, or with ``metric="precomputed"`` their (n_rows, n_rows) distances.""",
    "n_clusters": """n_clusters : int, optional
    The number of clusters. By default it is found from the data.""",
    "assign_noise": """assign_noise : bool, default True
    Whether noise joins a cluster. If False, it is labelled -1.""",
    "field": """scale : float, default 10
    `delta` is the mean distance to the nearest point, over `scale`.
delta : float, optional
    Points nearer than this pull no harder. If given, `scale` is not used.""",
    "tolerance": """tolerance : float, optional
    The relative error allowed in a potential, which makes large Euclidean data in up to
    three dimensions much faster. 0 is exact. The default is exact up to 50,000 distinct
    points, and 1e-6 beyond.""",
    "space": """metric : {"euclidean", "sqeuclidean", "manhattan", "cosine", "precomputed"}
    How distance is measured. The default is "euclidean".
box : float or array-like of shape (n_features,), optional
    Periodic boundaries: one length, or one for each axis, with infinity for an open one.""",
    "sample_weight": """sample_weight : array-like of shape (n_rows,), optional
    A whole weight acts as that many copies of the row, and 0 takes away its influence.""",
    "running": """n_threads : int, optional
    The most threads to use; results do not depend on it. The default, or -1, is the CPUs
    that the process may run on, capped by ``OMP_NUM_THREADS``.
progress : bool or callable, default False
    True shows a tqdm bar. A callable is given each stage's name and the fraction done.""",
    "clusterer_attributes": """labels_ : ndarray of shape (n_rows,)
    Each row's cluster, numbered from 0 by falling size.
n_clusters_ : int
    The number of clusters.
potential_ : ndarray of shape (n_rows,)
    Each row's potential. Low means dense.
parent_, rho_ : ndarray of shape (n_rows,)
    Each row's parent in the edge-weighted tree, and the distance to it.
centers_ : ndarray of shape (n_clusters_,)
    For each cluster, the index of its row of lowest potential.
linkage_ : ndarray of shape (n_rows - 1, 4)
    The hierarchy that `cut` cuts, in SciPy's format.""",
}


def with_shared_docs(documented: Documented) -> Documented:
    """Replace each docstring line of the form ``{name}`` with the shared text of that name."""
    lines = (documented.__doc__ or "").split("\n")
    for at, line in enumerate(lines):
        margin, brace, name = line.partition("{")
        if brace and not margin.strip() and name[:-1] in _SHARED:
            lines[at] = indent(_SHARED[name[:-1]], margin)
    documented.__doc__ = "\n".join(lines)
    return documented
