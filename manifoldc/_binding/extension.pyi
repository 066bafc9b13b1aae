from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from manifoldc._support.types import Floats, Graph, Indices, Listener, Mask, Matrix, Model

MAX_ROWS: int
MAX_CELLS: int
DEFAULTS: Options

# call.pxi

def simd() -> str: ...
def cpu_quota(root: bytes) -> int: ...
def default_threads() -> int: ...
def limit_threads(limit: int) -> None: ...
def release_memory() -> None: ...

# options.pxi

def check_count(name: str, value: object, least: int = 1) -> int: ...
def check_number(name: str, value: object) -> float: ...
def check_flag(name: str, value: object) -> bool: ...

# from_header.pxi

METRICS: dict[str, int]
MODEL_NUMBERS: tuple[str, ...]
MODEL_DTYPES: dict[str, np.dtype]

class Options:
    # The keywords and the attributes are the fields of mc_options.
    def __init__(self, **options: object) -> None: ...
    def __getattr__(self, name: str) -> Any: ...

def model_lengths(model: Model) -> dict[str, int]: ...

# clustering.pxi

def fit(
    method: str, X: Matrix, options: Options, n_threads: int | None, listener: Listener | None
) -> tuple[Indices, Model]: ...
def fit_graph(
    arrays: Graph, options: Options, n_threads: int | None, listener: Listener | None
) -> tuple[Indices, Model]: ...
def cut(model: Model, n_clusters: int, assign_noise: bool) -> Indices: ...
def linkage(model: Model) -> Floats: ...

class Predictor:
    def __init__(
        self,
        model: Model,
        X: Matrix | None,
        n_features: int,
        options: Options,
        n_threads: int | None,
    ) -> None: ...
    def predict(self, X: Matrix, n_threads: int | None, listener: Listener | None) -> Indices: ...
    def predict_graph(
        self, arrays: Graph, n_threads: int | None, listener: Listener | None
    ) -> Indices: ...

# frames.pxi

def cluster_properties(
    X: Matrix, labels: Indices, n_clusters: int, options: Options, n_threads: int | None
) -> dict[str, Any]: ...

class Tracks:
    def __init__(self, checkpoint: bytes | None = None) -> None: ...
    def update(
        self,
        model: Model | None,
        X: Matrix | None,
        options: Options,
        particle_ids: NDArray[np.int64] | None,
        n_threads: int | None,
    ) -> NDArray[np.int64]: ...
    def last(self) -> tuple[int, bytes, bytes, bytes]: ...
    def checkpoint(self) -> bytes: ...

# stages.pxi

def potential(
    X: Matrix, options: Options, n_threads: int | None, listener: Listener | None
) -> Floats: ...
def potential_matrix(
    X: Matrix, options: Options, n_threads: int | None, listener: Listener | None
) -> Floats: ...
def edge_weighted_tree(
    X: Matrix, options: Options, n_threads: int | None, listener: Listener | None
) -> tuple[Indices, Floats]: ...
def knee_noise(potentials: Floats, options: Options) -> Mask: ...
def layers(potentials: Floats, options: Options) -> tuple[Mask, Mask]: ...

# graphs.pxi

def neighbors(
    X: Matrix, options: Options, n_threads: int | None, listener: Listener | None, *, geodesic: bool
) -> tuple[Floats, Indices]: ...
def neighbor_graph(
    X: Matrix, options: Options, n_threads: int | None, listener: Listener | None
) -> Graph: ...

class Paths:
    def __init__(
        self,
        n_nodes: int,
        *,
        sources: Indices | None,
        distance_type: DTypeLike,
        return_predecessors: bool,
        n_nearest: int | None = None,
    ) -> None: ...

def shortest_paths(
    arrays: Graph, paths: Paths, n_threads: int | None, listener: Listener | None, *, directed: bool
) -> Any: ...
def geodesic_distances(
    X: Matrix,
    options: Options,
    paths: Paths,
    n_threads: int | None,
    listener: Listener | None,
    *,
    connect: bool,
) -> Any: ...
def geodesic_distances_graph(
    arrays: Graph,
    options: Options,
    paths: Paths,
    n_threads: int | None,
    listener: Listener | None,
    *,
    connect: bool,
) -> Any: ...
def residuals(
    X: Matrix,
    distances: Floats,
    indices: Indices,
    options: Options,
    n_threads: int | None,
    listener: Listener | None,
) -> Floats: ...
def project(
    X: Matrix, mean: Floats, components: Floats, n_threads: int | None, listener: Listener | None
) -> Floats: ...
