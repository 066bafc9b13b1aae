import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import inf
from numpy.testing import assert_allclose, assert_array_equal
from samples import cases, noisy_blobs, three_blobs
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

import manifoldc as mc


@st.composite
def graphs(draw):
    """Draw a dense matrix with ties, zero and tiny lengths, hubs and unreachable nodes."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.sampled_from([1, 2, 7, 60, 150]))
    matrix = rng.choice([0, 1e-300, 1e-9, 1, 1, 2, *rng.random(20)], (n, n))
    matrix[rng.random((n, n)) > draw(st.sampled_from([0, 0.02, 0.1, 1]))] = inf
    matrix[0, 0] = inf  # which says that the zeros are edges
    return matrix


def hard_to_screen(kind, d, rng):
    """Draw rows whose neighbours differ by less than the screen's rounding."""
    X = rng.normal(size=(600, d))
    if kind == "near ties":
        return (X > 0) + 1e-7 * X
    if kind == "every length":
        return X * 10.0 ** rng.uniform(-20, 20, (600, 1))
    if kind == "on an axis":  # the largest value that a rough copy can hold
        return 1e-4 * X + np.eye(d)[rng.integers(d, size=600)] * rng.choice([-1, 1], (600, 1))
    return X + 10.0 ** rng.uniform(2, 5, (8, 1))[(group := rng.integers(8, size=600))] * X[group]


@pytest.mark.parametrize("kind", ["near ties", "every length", "on an axis", "far clusters"])
@pytest.mark.parametrize("d", [6, 7, 12, 301])
def test_the_screen_loses_no_neighbour(kind, d):
    X = hard_to_screen(kind, d, np.random.default_rng(d))
    found = mc.neighbor_graph(X, 5).data.reshape(-1, 5)
    assert_allclose(np.sort(found), np.sort(cdist(X, X))[:, 1:6], rtol=1e-13)


def floyd(matrix):
    paths = matrix.copy()
    np.fill_diagonal(paths, 0)
    for via in range(len(paths)):
        paths = np.minimum(paths, paths[:, [via]] + paths[via])
    return paths


@given(cases(), st.integers(1, 40))
def test_neighbors_are_the_nearest_other_rows(case, k):
    n, k = len(case.X), min(k, len(case.X) - 1)
    graph, dist = (
        mc.neighbor_graph(case.X, k, **case.options),
        plain.distances(case.X, **case.options),
    )
    np.fill_diagonal(dist, inf)
    first_k = graph.indptr[:n, None] + np.arange(k)
    index, length = graph.indices[first_k], graph.data[first_k]
    assert_allclose(length, np.sort(dist)[:, :k], rtol=1e-9)
    assert_allclose(length, np.take_along_axis(dist, index, axis=1), rtol=1e-9)
    assert all(len(set(row)) == k for row in index)


@pytest.mark.parametrize("d", [3, 50])
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (2.0**-900, 0), (2.0**900, 0)])
def test_neighbors_far_from_the_origin_and_at_any_scale(d, scale, offset):
    X = np.round(noisy_blobs(500, d) * 1024) / 1024
    clean, moved = mc.neighbor_graph(X), mc.neighbor_graph(X * scale + offset)
    assert_array_equal(moved.indices, clean.indices)
    assert_array_equal(moved.data, clean.data * scale)


@pytest.mark.parametrize("search", [mc.neighbor_graph, mc.geodesic_neighbors])
@pytest.mark.parametrize(("n", "k"), [(3, 3), (3, 10**9), (10**6, 10**6), (10**6, 10**9)])
def test_too_many_neighbors(search, n, k):
    with pytest.raises(ValueError, match=f"n_neighbors is {k}, but X has only {n} sample"):
        search(np.zeros((n, 1)), k)


@given(graphs(), st.booleans())
def test_paths_and_predecessors(matrix, directed):
    edges = matrix if directed else np.minimum(matrix, matrix.T)
    found, before = mc.shortest_paths(matrix, directed=directed, return_predecessors=True)
    assert_allclose(found, floyd(edges), rtol=1e-13)
    source, node = np.nonzero(before >= 0)
    via = before[source, node]
    assert_array_equal(found[source, via] + edges[via, node], found[source, node])
    assert_array_equal(before < 0, np.isinf(found) | np.eye(len(found), dtype=bool))


@given(graphs(), st.integers(1, 9))
def test_stopping_at_the_nearest(matrix, k):
    full, found = mc.shortest_paths(matrix), mc.shortest_paths(matrix, n_nearest=k)
    assert_array_equal(np.sort(found)[:, : k + 1], np.sort(full)[:, : k + 1])
    assert np.isinf(np.sort(found)[:, k + 1 :]).all()
    assert np.all((found == full) | np.isinf(found))


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.coo_matrix])
def test_every_sparse_format(form, index, kind):
    ends = np.array([[0, 1, 2], [1, 2, 3]], index)
    graph = kind((np.array([1, 2, 4], np.uint8), ends), shape=(4, 4))
    graph = graph.tobsr((2, 2)) if form == "bsr" else graph.asformat(form)
    assert_array_equal(mc.shortest_paths(graph, sources=[0, 3]), [[0, 1, 3, 7], [inf, inf, inf, 0]])


def test_a_stored_zero_is_an_edge():
    graph = sparse.csr_array(([0.0, 1e-320], [1, 2], [0, 1, 2, 2]))
    assert_array_equal(mc.shortest_paths(graph, sources=0), [[0, 0, 1e-320]])


def test_sources_and_float32():
    graph = mc.neighbor_graph(noisy_blobs(3000, 2), 8)
    found = mc.shortest_paths(graph, sources=[5, 2999, 5], directed=False, dtype="float32")
    assert found.dtype == np.float32
    assert_array_equal(found, dijkstra(graph, False, [5, 2999, 5]).astype(np.float32))
    assert mc.shortest_paths(graph, sources=[]).shape == (0, 3000)


@pytest.mark.parametrize(
    ("graph", "options", "cause"),
    [
        ([[0, -1], [1, 0]], {}, "negative weight at row 0, column 1"),
        ([[0, -inf], [1, 0]], {}, "negative weight"),
        (sparse.csr_array([[0, 1], [np.nan, 0]]), {}, "NaN weight at row 1, column 0"),
        (sparse.csr_array([[0, 1j], [1, 0]]), {}, "Complex"),
        (np.ones((2, 3)), {}, "square"),
        (np.ones((2, 2)), {"sources": [0, 2]}, "outside 0 to 1"),
        (np.ones((2, 2)), {"sources": [True, False]}, "sources must be an integer"),
        (np.ones((2, 2)), {"dtype": int}, "float32 or float64"),
    ],
)
def test_bad_graphs(graph, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        mc.shortest_paths(graph, **options)


def test_a_result_that_cannot_fit_states_its_size():
    with pytest.raises(MemoryError, match=r"8,000\.0 GB|TiB"):
        mc.shortest_paths(sparse.csr_array((10**6, 10**6)))


@given(cases(min_rows=15), st.integers(1, 4))
def test_geodesics_follow_the_neighbor_graph(case, k):
    expected = dijkstra(mc.neighbor_graph(case.X, k, **case.options), directed=False)
    assert_allclose(mc.geodesic_distances(case.X, k, connect=False, **case.options), expected)
    length, index = mc.geodesic_neighbors(case.X, 10, k, **case.options)
    # Of identical rows only the first is listed, and never by its own copies.
    is_copy = np.tril(expected == 0, -1).any(axis=1)
    expected[(expected == 0) | is_copy] = inf
    assert_allclose(length, np.sort(expected)[:, :10])
    assert_allclose(length, np.where(index < 0, inf, np.take_along_axis(expected, index, axis=1)))


def test_parts_are_bridged_by_their_shortest_edges():
    X = np.repeat(three_blobs(), [3] + [1] * 179, axis=0)
    dist, edges = plain.distances(X), np.full((182, 182), inf)
    near = mc.neighbor_graph(X, 2).tocoo()
    edges[near.row, near.col] = edges[near.col, near.row] = near.data
    while np.isinf(paths := floyd(edges)).any():
        a, b = np.unravel_index(np.where(np.isinf(paths), dist, inf).argmin(), dist.shape)
        edges[a, b] = edges[b, a] = dist[a, b]
    assert_allclose(mc.geodesic_distances(X, 2), paths)


def test_same_bits_on_any_threads_and_instruction_set(use_simd):
    X, found = np.round(noisy_blobs(2500, 9)), []
    for simd, n_threads in [("baseline", 1), ("avx2", 2), ("avx512", 3)]:
        use_simd(simd)
        paths = mc.geodesic_distances(
            X, sources=range(20), return_predecessors=True, n_threads=n_threads
        )
        embedding = mc.GNPE(3, n_threads=n_threads).fit_transform(X)
        results = [*paths, *mc.geodesic_neighbors(X, n_threads=n_threads), embedding]
        found.append([each.tobytes() for each in results])
    assert found[0] == found[1] == found[2]
