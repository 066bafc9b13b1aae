"""The same rows give the same results through coordinates, a matrix and a neighbour graph."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import inf
from numpy.testing import assert_allclose, assert_array_equal
from samples import CLUSTERERS, TRUTH, cases, for_three, noisy_blobs, same_partition, three_blobs
from scipy import sparse
from scipy.sparse.csgraph import csgraph_from_dense, dijkstra
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, pairwise_distances

import manifoldc as mc


def repeated(X, most=20, seed=0):
    """Return each row up to `most` times, shuffled, and the row of X that each one is."""
    rng = np.random.default_rng(seed)
    source = rng.permutation(np.repeat(np.arange(len(X)), rng.integers(1, most, len(X))))
    return X[source], source


def edges_of(graph):
    graph = graph.tocoo()
    matrix = np.full(graph.shape, inf)
    matrix[graph.row, graph.col] = graph.data
    return matrix


@pytest.mark.parametrize("k", [1, 5, 12, 70])
def test_a_graph_of_repeated_rows_holds_that_of_the_distinct_rows(k):
    distinct = noisy_blobs(60, 3)
    X, source = repeated(distinct)
    graph = mc.neighbor_graph(X, k)
    assert graph.nnz <= k * (len(X) + 60)
    assert np.isfinite(edges_of(graph)).sum() == graph.nnz
    assert all((np.diff(row) >= 0).all() for row in np.split(graph.data, graph.indptr[1:-1]))
    folded, edges = np.full((60, 60), inf), graph.tocoo()
    folded[source[edges.row], source[edges.col]] = edges.data
    np.fill_diagonal(folded, inf)
    assert_array_equal(folded, edges_of(mc.neighbor_graph(distinct, min(k, 59))))


@pytest.mark.parametrize(
    "X", [repeated(three_blobs())[0], noisy_blobs(5000, 2).round(1)], ids=["repeated", "rounded"]
)
def test_a_graph_gives_the_potentials_of_its_rows(X):
    found = mc.GHCPC(metric="precomputed").fit(mc.neighbor_graph(X))
    assert_allclose(found.potential_, mc.GHCPC().fit(X).potential_, rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_shuffling_a_tied_graph_changes_no_bit(seed):
    graph = mc.neighbor_graph(noisy_blobs(3000, 2, seed).round())
    order = np.random.default_rng(seed).permutation(3000)
    moved = graph[order][:, order].sorted_indices()
    before, after = (mc.GHCPC(metric="precomputed").fit(each) for each in (graph, moved))
    assert_array_equal(after.labels_, before.labels_[order])
    assert_array_equal(after.potential_, before.potential_[order])


def test_copies_change_no_geodesic():
    distinct = noisy_blobs(80, 2).round(1)
    distinct = np.unique(distinct, axis=0)
    X, source = repeated(distinct)
    found, before = mc.geodesic_distances(X, 3, return_predecessors=True)
    assert_array_equal(found, mc.geodesic_distances(distinct, 3)[np.ix_(source, source)])
    start, row = np.nonzero(before >= 0)
    via = before[start, row]
    assert len(row) == len(X) * (len(X) - 1)
    assert_allclose(found[start, via] + cdist(X, X)[via, row], found[start, row])

    lengths, indices = mc.geodesic_neighbors(X)
    expected_lengths, expected_indices = mc.geodesic_neighbors(distinct)
    assert_array_equal(lengths, expected_lengths[source])
    assert_array_equal(np.where(indices < 0, -1, source[indices]), expected_indices[source])


@pytest.mark.parametrize("supervised", [False, True])
def test_gnpe_counts_copies_once(supervised):
    distinct, y = noisy_blobs(200, 5), np.arange(200) % 3
    X, source = repeated(distinct)
    found = mc.GNPE(supervised=supervised).fit(X, y[source]).transform(distinct)
    assert_allclose(found, mc.GNPE(supervised=supervised).fit_transform(distinct, y), atol=1e-8)


@given(cases(min_rows=15), st.integers(1, 9))
def test_geodesics_through_a_neighbor_graph(case, k):
    graph = mc.neighbor_graph(case.X, k, **case.options)
    found = mc.geodesic_distances(graph, k, metric="precomputed")
    assert_array_equal(found, mc.geodesic_distances(case.X, k, connect=False, **case.options))


def untidy_graph(n, rng):
    """Return a graph with one-way, repeated and infinite edges, loops, a hub and lone nodes."""
    degrees = rng.choice([0, 1, 3, 8, 25], n)
    degrees[0] = 3 * n
    degrees[-3:] = 0
    starts = np.arange(n).repeat(degrees)
    ends = (starts + rng.integers(-15, 15, len(starts))) % (n - 3)
    ends[starts == 0] = rng.integers(n - 3, size=degrees[0])
    lengths = np.where(rng.random(len(ends)) < 0.1, inf, rng.uniform(1, 2, len(ends)))
    graph = sparse.csr_array((lengths, ends, np.r_[0, degrees.cumsum()]), shape=(n, n))
    shortest = np.full((n, n), inf)
    np.minimum.at(shortest, (starts, ends), lengths)
    np.fill_diagonal(shortest, inf)
    return graph, np.minimum(shortest, shortest.T)


@pytest.mark.parametrize("k", [1, 2, 12, 15, 16, 17, 40, 5000])
@pytest.mark.parametrize("n", [30, 1500])
def test_a_graphs_nearest_are_along_edges_in_either_direction(n, k, use_simd):
    graph, shortest = untidy_graph(n, np.random.default_rng(n + k))
    kth = np.sort(shortest)[:, min(k, n) - 1, None]
    nearest = csgraph_from_dense(np.where(shortest <= kth, shortest, inf), null_value=inf)
    sources = np.arange(0, n, n // 30)
    expected = dijkstra(nearest, directed=False, indices=sources)
    for simd in ("baseline", "avx2", "avx512"):
        use_simd(simd)
        found = mc.geodesic_distances(
            graph, k, metric="precomputed", connect=False, sources=sources
        )
        assert_allclose(found, expected)


def test_a_graph_clusters_alike_however_its_edges_are_stored():
    graph = mc.neighbor_graph(noisy_blobs(3000, 2))
    both_ways = graph.maximum(graph.T)
    forms = graph, sparse.triu(both_ways), sparse.tril(both_ways)
    fits = [mc.GHCPC(n_neighbors=4, metric="precomputed").fit(form) for form in forms]
    for found in fits[1:]:
        assert_array_equal(found.potential_, fits[0].potential_)
        assert adjusted_rand_score(found.labels_, fits[0].labels_) > 0.95


@pytest.mark.parametrize("connect", [False, True])
def test_a_graphs_longer_edges_bridge_its_parts(connect):
    X = three_blobs()
    graph = mc.neighbor_graph(X, 179)
    found = mc.geodesic_distances(graph, 2, metric="precomputed", connect=connect)
    assert_array_equal(found, mc.geodesic_distances(X, 2, connect=connect))


@pytest.mark.parametrize("find", [mc.neighbor_graph, mc.geodesic_distances, mc.geodesic_neighbors])
def test_sparse_input_is_told_what_works(find):
    with pytest.raises(TypeError, match=r'TruncatedSVD.*metric="precomputed"'):
        find(sparse.eye_array(20))


def test_ambiguous_zeros_are_refused_and_both_ways_out_work():
    graph = np.array([[0.0, 1, 0], [1, 0, 2], [0, 2, 0]])
    with pytest.raises(ValueError, match=r"row 0, column 2.*csr_array.*null_value=None"):
        mc.shortest_paths(graph)
    assert mc.shortest_paths(sparse.csr_array(graph))[0, 2] == 3
    assert mc.shortest_paths(csgraph_from_dense(graph, null_value=None))[0, 2] == 0


def test_paths_through_a_hub():
    X = np.random.default_rng(0).normal(size=(400, 100))
    X[0] = 0
    graph = mc.neighbor_graph(X, 3)
    assert (graph.indices == 0).sum() > 300
    assert_allclose(mc.geodesic_neighbors(X)[0], np.sort(dijkstra(graph, False))[:, 1:13])


def with_infinity(A, B, beyond=12):
    matrix = cdist(A, B)
    return np.where(matrix > beyond, inf, matrix)


@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_infinity_means_far(clusterer):
    X = three_blobs()
    model = for_three(clusterer, metric="precomputed").fit(with_infinity(X, X))
    assert same_partition(model.labels_, TRUTH)
    assert np.isfinite(model.potential_).all()
    assert_array_equal(model.predict(with_infinity(X + 0.01, X)), model.labels_)


def test_a_new_row_that_is_far_from_all_is_noise():
    X = three_blobs()
    model = mc.GHCPC(metric="precomputed", assign_noise=False).fit(with_infinity(X, X))
    assert_array_equal(model.predict(np.full((1, 180), inf)), [-1])
    with pytest.raises(ValueError, match="NaN at row 0, column 0"):
        model.predict(np.full((1, 180), np.nan))


def test_infinite_distances_come_back_infinite():
    X = three_blobs()
    matrix = with_infinity(X, X)
    nearest = mc.neighbor_graph(matrix, 100, metric="precomputed").data.reshape(180, 100)
    assert_array_equal(nearest, np.sort(matrix)[:, 1:101])
    paths = mc.geodesic_distances(matrix, 2, metric="precomputed")
    assert_array_equal(np.isfinite(paths), TRUTH[:, None] == TRUTH)
    _, indices = mc.geodesic_neighbors(matrix, 100, 90, metric="precomputed")
    assert_array_equal((indices >= 0).sum(axis=1), np.bincount(TRUTH)[TRUTH] - 1)
    parent, rho = mc.edge_weighted_tree(matrix, metric="precomputed")
    assert_array_equal(rho, matrix[np.arange(180), parent])
    pulls = 1 / np.maximum(matrix, 0.1) - np.eye(180) / 0.1
    assert_allclose(mc.potential(matrix, metric="precomputed", delta=0.1), -pulls.sum(axis=1))


def test_infinity_on_one_side_is_not_symmetric():
    with pytest.raises(ValueError, match="symmetric, but row 1, column 0"):
        mc.PHA(metric="precomputed").fit([[0, inf], [1, 0]])


@pytest.mark.parametrize("clusterer", CLUSTERERS)
@pytest.mark.parametrize("measure", [cdist, pairwise_distances, with_infinity])
def test_shuffling_a_tied_matrix_changes_no_bit(clusterer, measure):
    X = noisy_blobs(300, 2).round() * 0.7
    matrix, new = measure(X, X), measure(X + 0.35, X)
    order = np.random.default_rng(0).permutation(300)
    before = clusterer(5, metric="precomputed").fit(matrix)
    after = clusterer(5, metric="precomputed").fit(matrix[np.ix_(order, order)])
    assert_array_equal(after.labels_, before.labels_[order])
    assert_array_equal(after.potential_, before.potential_[order])
    assert_array_equal(after.predict(new[:, order]), before.predict(new))


@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_a_shuffled_lattice_is_cut_alike_up_to_its_symmetry(clusterer):
    X, cuts = np.indices((9, 9)).reshape(2, -1).T, set()
    for seed in range(6):
        order = np.random.default_rng(seed).permutation(81)
        labels = clusterer(4, metric="precomputed").fit_predict(cdist(X[order], X[order]))
        grid = labels[order.argsort()].reshape(9, 9)
        cuts.add(
            min(np.rot90(side, turn).tobytes() for side in (grid, grid.T) for turn in range(4))
        )
    assert len(cuts) == 1


def test_a_chain_of_zeros_makes_one_point():
    matrix = cdist(*[np.array([[0.0], [0], [0], [5], [7]])] * 2)
    matrix[0, 1] = matrix[1, 0] = matrix[2, 0] = 1e-8
    paths = mc.geodesic_distances(matrix, 1, metric="precomputed", sources=0)
    assert_array_equal(paths, [[0, 0, 0, 5, 7]])
