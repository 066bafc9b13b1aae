"""What docstrings do not spell out: shared descriptions, and the core's defaults."""

from collections.abc import Callable
from typing import TypeVar

from manifoldc._binding.extension import DEFAULTS, METRICS

Documented = TypeVar("Documented", bound=Callable[..., object])

_METRIC_NAMES = ", ".join(f'"{name}"' for name in METRICS)
_SHARED = {
    "X": """X : array-like of shape (n_rows, n_features)
    The points, or with ``metric="precomputed"`` their (n_rows, n_rows) distances.""",
    "n_clusters": """n_clusters : int, optional
    The number of clusters. By default it is found from the data.""",
    "assign_noise": """assign_noise : bool, default {default}
    Whether noise joins a cluster. If False, it is labelled -1.""",
    "field": """scale : float, default {default}
    `delta` is the mean distance to the nearest point, over `scale`.
delta : float, optional
    Points nearer than this pull no harder. If given, `scale` is not used.""",
    "tolerance": """tolerance : float, optional
    The relative error allowed in a potential, which makes large Euclidean data in up to
    three dimensions much faster. 0 is exact. The default is exact up to 50,000 distinct
    points, and 1e-6 beyond.""",
    "space": f"""metric : {{{_METRIC_NAMES}}}
    How distance is measured. The default is "{DEFAULTS.metric}". For "haversine", a row is a
    latitude and a longitude in radians, and a distance is an angle in radians too.
box : float or array-like, optional
    Periodic boundaries: one length, or one for each axis, with infinity for an open one. A
    triclinic cell, in up to six dimensions, is a square matrix whose rows are its vectors, or
    in three ``[a, b, c, alpha, beta, gamma]`` with the angles in degrees.""",
    "exact": """exact : bool, optional
    True finds the exact neighbours. False finds at least about 95% of them, with exact
    distances, which is far faster on many wide rows. None decides by size.""",
    "graph_exact": """exact : bool or None, default True
    False finds at least about 95% of the nearest neighbours, with exact distances, which is
    far faster on many wide rows. None decides by size.""",
    "sample_weight": """sample_weight : array-like of shape (n_rows,), optional
    A whole weight acts as that many copies of the row, and 0 takes away its influence.""",
    "running": """n_threads : int, optional
    The most threads to use; results do not depend on it. The default, or -1, is all the
    CPUs that the process is allowed, also by its container, ``OMP_NUM_THREADS`` and
    ``threadpool_limits``. -2 is all but one. ``OMP_THREAD_LIMIT`` caps any number.
progress : bool or callable, default False
    True shows a tqdm bar. A callable is given each stage's name and the fraction done.""",
    "paths": """sources : int or array-like of int, optional
    Where the paths start. The default is every row.
return_predecessors : bool, default False
    Whether to return the paths too.
dtype : {float64, float32}, default float64
    The type of the result. Paths are always summed in float64.""",
    "paths_returned": """distances : ndarray of shape (n_sources, n_rows)
    Infinite where there is no path.
predecessors : ndarray of shape (n_sources, n_rows)
    If asked for: the last stop before each row on its path, or -1 if there is none.""",
    "reconstruction": """n_components : int, default 2
    The dimensions of the embedding, at most the rank of the centred data.
n_neighbors : int, default {default}
    How many neighbours rebuild each row, up to 1,000. A row that has fewer uses those.
reg : float, default {default}
    The penalty on the weights, as a share of the trace of the neighbours' Gram matrix.
ridge : float, optional
    Added to the reconstruction error in every direction, as a share of its mean. By
    default it is chosen from the data. 0 is the published method, with axes of unit length.
supervised : bool, default True
    Whether to take neighbours only from a row's own class, when `fit` is given `y`.""",
    "neighbor_metric": f"""metric : str
    How neighbours are found: any metric of the clusterers but "precomputed". The default is
    "{DEFAULTS.metric}". The weights and the map are always those of the rows as given.""",
    "embedding_attributes": """components_ : ndarray of shape (n_components, n_features)
    The axes, best first. Each one's largest entry is positive.
mean_ : ndarray of shape (n_features,)
    The mean of the fitted rows.
eigenvalues_ : ndarray of shape (n_components,)
    The smallest ratios of reconstruction error, with the ridge, to variance.""",
    "model": """model : GHCPC, HCPC, PHA or CSPV
    A fitted clusterer.""",
    "positions": """X : array-like of shape (n_rows, n_features)
    Where to draw the fitted rows: the first two columns of the data, or of an embedding.""",
    "ax": """ax : matplotlib.axes.Axes, optional
    Where to draw. The default is a new figure.""",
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
    """Fill in a docstring.

    A line of the form ``{name}`` becomes the shared text of that name. In a line such as
    ``scale : float, default {default}``, the braces become the core's default for that option.
    """
    lines = (documented.__doc__ or "").split("\n")
    documented.__doc__ = "\n".join([_filled(line) if "{" in line else line for line in lines])
    return documented


def _filled(line: str) -> str:
    text = line.lstrip()
    if text.endswith("{default}"):
        default = getattr(DEFAULTS, text.partition(" : ")[0])
        return line.replace("{default}", str(default).removesuffix(".0"))
    if text.startswith("{") and text[1:-1] in _SHARED:
        margin = line.removesuffix(text)
        return "\n".join([margin + _filled(each) for each in _SHARED[text[1:-1]].split("\n")])
    return line
