"""With no options, Python gives the bits that the C library gives with NULL for its options."""

import ctypes
import re
from pathlib import Path

import numpy as np
import plain
import pytest
from numpy.testing import assert_equal
from samples import noisy_blobs

import manifoldc as mc
from manifoldc._base.eigen import find_axes
from manifoldc._support.paths import shared_library

HEADER = re.sub(r"(?s)/\*.*?\*/", "", Path(mc.get_include(), "manifoldc.h").read_text())
SCALARS = {
    "int64_t": ctypes.c_int64,
    "size_t": ctypes.c_size_t,
    "int": ctypes.c_int,
    "int32_t": ctypes.c_int32,
    "double": ctypes.c_double,
}
# The parameters of each function that does work, and so returns a status.
CALLS = dict(re.findall(r"MC_API mc_status (mc_\w+)\(([^)]*)\)", HEADER))

N, D = 600, 2
X = noisy_blobs(N, D)
NEW_ROWS = noisy_blobs(50, D, seed=1)
POTENTIAL = mc.potential(X)


def c_type(declaration):
    return ctypes.c_void_p if "*" in declaration else SCALARS[declaration.split()[0]]


def c_struct(name):
    body = re.search(rf"typedef struct {name} \{{([^}}]*)\}}", HEADER)[1]
    fields = [(re.findall(r"\w+", each)[-1], c_type(each)) for each in body.split(";")[:-1]]
    return type(name, (ctypes.Structure,), {"_fields_": fields})


Options, Model, Graph, Paths = map(c_struct, ["mc_options", "mc_model", "mc_graph", "mc_paths"])


def as_argument(value):
    if isinstance(value, np.ndarray):
        return value.ctypes.data
    return ctypes.addressof(value) if isinstance(value, ctypes.Structure) else value


class Library:
    """The shared library with one workspace. It notes which functions were called."""

    def __init__(self):
        self.dll = ctypes.CDLL(shared_library())
        self.dll.mc_workspace_new.restype = ctypes.c_void_p
        self.dll.mc_last_model.restype = ctypes.POINTER(Model)
        self.workspace = ctypes.c_void_p(self.dll.mc_workspace_new())
        self.called = set()
        self.changed_defaults = {}

    def __call__(self, name, *arguments):
        function = self.dll[name]
        function.argtypes = [c_type(each) for each in CALLS[name].split(",")]
        assert function(self.workspace, *map(as_argument, arguments)) == 0
        self.called.add(name)

    def defaults(self):
        options = Options()
        self.dll.mc_options_init(ctypes.byref(options), ctypes.c_size_t(ctypes.sizeof(options)))
        return options

    def options(self, **given):
        """Return None, which is NULL, unless there is something to set."""
        if not given and not self.changed_defaults:
            return None
        options = self.defaults()
        for name, value in (self.changed_defaults | given).items():
            setattr(options, name, value)
        return options

    def on_rows(self, name, *outputs, **given):
        self(name, X, N, D, self.options(**given), *outputs)
        return outputs

    def model(self):
        return self.dll.mc_last_model(self.workspace).contents


@pytest.fixture
def c():
    library = Library()
    yield library
    library.dll.mc_workspace_free(library.workspace)


def integers(*shape):
    return np.zeros(shape, np.int32)


def c_graph(matrix):
    arrays = [matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data]
    graph = Graph(matrix.shape[0], *map(as_argument, arrays))
    graph.keep_alive = arrays
    return graph


def c_neighbors(c, name, **given):
    width = (c.options() or c.defaults()).n_neighbors
    return c.on_rows(name, integers(N, width), np.zeros((N, width)), **given)


# Each comparison returns what Python finds, and what C finds.


def clusterer(c, estimator, name):
    (labels,) = c.on_rows(name, integers(N))
    model = c.model()
    potential = np.frombuffer(ctypes.string_at(model.potential, 8 * N))
    cut = integers(N)
    c("mc_cut", model, 7, c.defaults().assign_noise, cut)
    linkage = np.zeros((N - 1, 4))
    c("mc_linkage", model, linkage)
    predictor = ctypes.c_void_p()
    predicted = integers(len(NEW_ROWS))
    c("mc_predictor_new", model, X, D, c.options(), ctypes.byref(predictor))
    c("mc_predict", predictor, NEW_ROWS, len(NEW_ROWS), D, predicted)
    c.dll.mc_predictor_free(predictor)

    fit = estimator().fit(X)
    found = [fit.labels_, fit.potential_, fit.cut(7), fit.linkage_, fit.predict(NEW_ROWS)]
    return found, [labels, potential, cut, linkage, predicted]


def ghcpc_on_a_graph(c):
    graph = mc.neighbor_graph(X, 20)
    labels = integers(N)
    c("mc_ghcpc_graph", c_graph(graph), c.options(), labels)
    potential = np.frombuffer(ctypes.string_at(c.model().potential, 8 * N))
    precomputed = c.options(metric=int(re.search(r"MC_PRECOMPUTED = (\d+)", HEADER)[1]))
    predictor = ctypes.c_void_p()
    predicted = integers(50)
    c("mc_predictor_new", c.model(), None, N, precomputed, ctypes.byref(predictor))
    c("mc_predict_graph", predictor, c_graph(graph[:50]), predicted)
    c.dll.mc_predictor_free(predictor)

    fit = mc.GHCPC(metric="precomputed").fit(graph)
    return [fit.labels_, fit.potential_, fit.predict(graph[:50])], [labels, potential, predicted]


def nearest_rows(c):
    """Python has no name for this search, so NumPy stands in."""
    c.on_rows("mc_pha", integers(N))
    predictor = ctypes.c_void_p()
    found = [integers(len(NEW_ROWS)), np.zeros(len(NEW_ROWS))]
    c("mc_predictor_new", c.model(), X, D, c.options(), ctypes.byref(predictor))
    c("mc_nearest", predictor, NEW_ROWS, len(NEW_ROWS), D, *found)
    c.dll.mc_predictor_free(predictor)
    distances = plain.distances(NEW_ROWS, X)
    return [distances.argmin(axis=1), distances.min(axis=1)], found


def friends_of_friends(c):
    return mc.FriendsOfFriends(0.5).fit_predict(X), *c.on_rows(
        "mc_friends_of_friends", integers(N), cutoff=0.5
    )


def cluster_properties(c):
    labels = mc.GHCPC().fit_predict(X)
    expected = mc.cluster_properties(X, labels)[1:]
    found = [np.zeros_like(each) for each in expected]
    wanted = c_struct("mc_properties")(*map(as_argument, found))
    c.on_rows("mc_cluster_properties", labels, labels.max() + 1, wanted)
    return list(expected), found


def tracker(c):
    """The clusters move, go missing for as long as the default memory lasts, and return."""
    c.dll.mc_tracker_new.restype = ctypes.c_void_p
    c.dll.mc_last_tracks.restype = ctypes.POINTER(c_struct("mc_tracks"))
    handle, in_python = ctypes.c_void_p(c.dll.mc_tracker_new()), mc.Tracker(mc.PHA(3))
    expected, found = [], []
    for frame in [X, X + 1, X[:0], X[:0], X[:0], X + 1]:
        found.append(np.zeros(len(frame), np.int64))
        c("mc_pha", frame, len(frame), D, c.options(n_clusters=3), integers(N))
        c("mc_track", handle, c.model(), frame, D, c.options(), None, found[-1])
        tracks = c.dll.mc_last_tracks(handle).contents
        c("mc_tracker_resume", handle, tracks.checkpoint, tracks.checkpoint_size)
        expected.append(in_python.update(frame))
    c.dll.mc_tracker_free(handle)
    return expected, found


def embedder(c, estimator, search, **given):
    """The eigenproblem between the two halves is solved only in Python."""
    residuals = np.zeros((N, D))
    c.on_rows(
        "mc_reconstruction_weights", *c_neighbors(c, search, **given), None, residuals, **given
    )
    mean, components, _ = find_axes(X, residuals, None, None, 2)
    embedding = np.zeros((N, 2))
    c("mc_project", X, N, D, mean, components, 2, embedding)
    return estimator().fit_transform(X), embedding


def stage(c, function, output):
    c.on_rows(f"mc_{function.__name__}", output)
    return function(X), output


def edge_weighted_tree(c):
    return mc.edge_weighted_tree(X), c.on_rows("mc_edge_weighted_tree", integers(N), np.zeros(N))


def minimum_linkage(c):
    (uncounted,) = c.on_rows("mc_minimum_linkage", integers(N))
    (counted,) = c.on_rows("mc_minimum_linkage", integers(N), n_clusters=2)
    return [mc.minimum_linkage(X), mc.minimum_linkage(X, n_clusters=2)], [uncounted, counted]


def knee_noise(c):
    noise = np.zeros(N, bool)
    c("mc_knee_noise", POTENTIAL, N, c.options(), noise)
    return mc.knee_noise(POTENTIAL), noise


def layers(c):
    low_and_high = np.zeros((2, N), bool)
    c("mc_layers", POTENTIAL, N, c.options(), *low_and_high)
    return np.array(mc.layers(POTENTIAL)), low_and_high


def neighbor_graph(c):
    graph = mc.neighbor_graph(X)
    indices, distances = c_neighbors(c, "mc_neighbors")
    offsets, targets, lengths = np.zeros(N + 1, np.int64), integers(24 * N), np.zeros(24 * N)
    c.on_rows("mc_neighbor_graph", offsets, targets, lengths)
    in_c = [indices.ravel(), distances.ravel(), targets[: offsets[N]], lengths[: offsets[N]]]
    return [graph.indices, graph.data] * 2, in_c


def geodesic_neighbors(c):
    indices, distances = c_neighbors(c, "mc_geodesic_neighbors")
    return mc.geodesic_neighbors(X), (distances, indices)


def shortest_paths(c):
    graph = mc.neighbor_graph(X)
    distances = np.zeros((N, N))
    paths = Paths(n_sources=N, distances=as_argument(distances))
    c("mc_shortest_paths", c_graph(graph), True, paths)
    return mc.shortest_paths(graph), distances


def geodesic_distances(c):
    distances = np.zeros((N, N))
    c.on_rows("mc_geodesic_distances", True, Paths(n_sources=N, distances=as_argument(distances)))
    graph, in_graph = mc.neighbor_graph(X, 20), np.zeros((N, N))
    paths = Paths(n_sources=N, distances=as_argument(in_graph))
    c("mc_geodesic_distances_graph", c_graph(graph), c.options(), True, paths)
    in_python = [mc.geodesic_distances(X), mc.geodesic_distances(graph, metric="precomputed")]
    return in_python, [distances, in_graph]


# By public name: the comparison, and the options whose defaults it is able to tell from others.
COMPARISONS = {
    "GHCPC": (lambda c: clusterer(c, mc.GHCPC, "mc_ghcpc"), "metric assign_noise n_neighbors"),
    "GHCPC on a graph": (ghcpc_on_a_graph, "assign_noise n_neighbors"),
    "HCPC": (
        lambda c: clusterer(c, mc.HCPC, "mc_hcpc"),
        "metric assign_noise scale layer_fraction min_cluster_fraction",
    ),
    "PHA": (lambda c: clusterer(c, mc.PHA, "mc_pha"), "metric scale"),
    "CSPV": (lambda c: clusterer(c, mc.CSPV, "mc_cspv"), "metric scale"),
    "FriendsOfFriends": (friends_of_friends, "metric min_samples"),
    "nearest rows": (nearest_rows, "metric"),
    "cluster_properties": (cluster_properties, ""),
    "Tracker": (tracker, "memory max_shift"),
    "NPE": (lambda c: embedder(c, mc.NPE, "mc_neighbors", decay=0), "n_neighbors reg"),
    "GNPE": (
        lambda c: embedder(c, mc.GNPE, "mc_geodesic_neighbors", graph_neighbors=2),
        "n_neighbors reg decay",
    ),
    "potential": (lambda c: stage(c, mc.potential, np.zeros(N)), "metric scale"),
    "potential_matrix": (lambda c: stage(c, mc.potential_matrix, np.zeros((N, N))), "metric scale"),
    "edge_weighted_tree": (edge_weighted_tree, "metric scale"),
    "gamma_clusters": (lambda c: stage(c, mc.gamma_clusters, integers(N)), "metric"),
    "minimum_linkage": (minimum_linkage, "metric min_cluster_fraction"),
    "knee_noise": (knee_noise, ""),
    "layers": (layers, "layer_fraction"),
    "neighbor_graph": (neighbor_graph, "metric n_neighbors"),
    "geodesic_neighbors": (geodesic_neighbors, "metric n_neighbors graph_neighbors"),
    "shortest_paths": (shortest_paths, ""),
    "geodesic_distances": (geodesic_distances, "metric n_neighbors"),
}
ONLY_IN_PYTHON = {"ClusterProperties", "Event", "get_include", "get_library_dir", "load", "save"}
OTHER_DEFAULTS = {
    "metric": 2,
    "assign_noise": 0,
    "n_neighbors": 11,
    "graph_neighbors": 1,
    "scale": 5,
    "layer_fraction": 0.2,
    "min_cluster_fraction": 0,
    "reg": 0.2,
    "decay": 0.5,
    "min_samples": 2,
    "memory": 2,
    "max_shift": 0,
}


@pytest.mark.parametrize("name", COMPARISONS)
def test_python_equals_c(name, c):
    compare, _ = COMPARISONS[name]
    assert_equal(*compare(c))


@pytest.mark.parametrize(
    ("name", "option"),
    [(name, option) for name, (_, options) in COMPARISONS.items() for option in options.split()],
)
def test_another_default_would_show(name, option, c):
    compare, _ = COMPARISONS[name]
    c.changed_defaults = {option: OTHER_DEFAULTS[option]}
    in_python, in_c = compare(c)
    with pytest.raises(AssertionError):
        assert_equal(in_python, in_c)


def compare_strided_forms(c):
    """With no options, each reads packed doubles as its plain form does."""
    n = len(NEW_ROWS)
    c.on_rows("mc_pha", integers(N))
    predictor = ctypes.c_void_p()
    c("mc_predictor_new", c.model(), X, D, None, ctypes.byref(predictor))
    for name, before, after, make_outputs in [
        ("mc_predict", [predictor], [], lambda: [integers(n)]),
        ("mc_nearest", [predictor], [], lambda: [integers(n), np.zeros(n)]),
        ("mc_project", [], [X[0], X[1:3], 2], lambda: [np.zeros((n, 2))]),
    ]:
        plain, strided = make_outputs(), make_outputs()
        c(name, *before, NEW_ROWS, n, D, *after, *plain)
        c(f"{name}_strided", *before, NEW_ROWS, n, D, None, *after, *strided)
        np.testing.assert_equal(strided, plain)
    c.dll.mc_predictor_free(predictor)


def test_every_function_is_compared(c):
    compare_strided_forms(c)
    for compare, _ in COMPARISONS.values():
        compare(c)
    assert c.called == CALLS.keys()
    assert set(mc.__all__) - ONLY_IN_PYTHON <= COMPARISONS.keys()
