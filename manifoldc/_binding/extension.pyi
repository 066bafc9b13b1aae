from typing import Any

from manifoldc._support.types import Floats, Graph, Indices, Listener, Mask

_Options = dict[str, Any]
_Model = dict[str, Any]

MAX_ROWS: int
MAX_CELLS: int
METRICS: dict[str, int]

def check_count(name: str, value: object) -> int: ...
def check_number(name: str, value: object) -> float: ...
def check_flag(name: str, value: object) -> bool: ...
def simd() -> str: ...
def release_memory() -> None: ...
def fit(
    method: str,
    X: Floats,
    given: _Options,
    box: Floats | None,
    weights: Floats | None,
    progress: Listener | None,
) -> tuple[Indices, _Model]: ...
def fit_graph(
    arrays: Graph, given: _Options, weights: Floats | None, progress: Listener | None
) -> tuple[Indices, _Model]: ...
def cut(model: _Model, n_clusters: int, assign_noise: bool) -> Indices: ...
def linkage(model: _Model) -> Floats: ...

class Predictor:
    def __init__(
        self,
        model: _Model,
        X: Floats | None,
        d: int,
        given: _Options,
        box: Floats | None,
        n_threads: int | None,
    ) -> None: ...
    def predict(self, X: Floats, n_threads: int | None, progress: Listener | None) -> Indices: ...
    def nearest(self, X: Floats, n_threads: int | None) -> tuple[Indices, Floats]: ...

def potential(
    X: Floats,
    given: _Options,
    box: Floats | None,
    weights: Floats | None,
    progress: Listener | None,
    pairwise: bool,
) -> Floats: ...
def edge_weighted_tree(
    X: Floats,
    given: _Options,
    box: Floats | None,
    weights: Floats | None,
    progress: Listener | None,
) -> tuple[Indices, Floats]: ...
def knee_noise(potentials: Floats, weights: Floats | None) -> Mask: ...
def layers(
    potentials: Floats, weights: Floats | None, layer_fraction: float
) -> tuple[Mask, Mask]: ...
def neighbors(
    X: Floats, given: _Options, box: Floats | None, progress: Listener | None, geodesic: bool
) -> tuple[Floats, Indices]: ...
def shortest_paths(
    arrays: Graph, sources: Indices | None, given: _Options, progress: Listener | None
) -> Any: ...
def geodesic_distances(
    X: Floats,
    sources: Indices | None,
    given: _Options,
    box: Floats | None,
    progress: Listener | None,
) -> Any: ...
def residuals(
    X: Floats, distances: Floats, index: Indices, given: _Options, progress: Listener | None
) -> Floats: ...
def project(
    X: Floats, mean: Floats, components: Floats, n_threads: int | None, progress: Listener | None
) -> Floats: ...
