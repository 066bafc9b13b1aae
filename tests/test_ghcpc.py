import numpy as np
import plain
import plain_ghcpc
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import TRUTH, cases, noisy_blobs, same_partition, three_blobs
from scipy import sparse
from scipy.cluster.hierarchy import is_valid_linkage
from sklearn.datasets import load_digits, make_moons
from sklearn.metrics import adjusted_rand_score

import manifoldc as mc


@given(cases(tied=False, min_rows=3, metrics=["euclidean", "manhattan"]), st.integers(1, 20))
def test_potentials_and_parents(case, k):
    model = mc.GHCPC(n_neighbors=k, **case.options).fit(case.X)
    forest = plain_ghcpc.Forest(
        plain.distances(case.X, **case.options),
        plain.coordinate_order(case.X, case.options.get("box")),
        k,
    )
    assert_allclose(model.potential_, forest.potential, rtol=1e-9)
    if k > 1:  # with one neighbour, a mutual pair ties
        assert_array_equal(model.parent_, forest.parent)


@pytest.mark.parametrize("d", [1, 2, 3, 8])
def test_featureless_data_is_mostly_one_cluster(d):
    rng = np.random.default_rng(d)
    draws = [draw(size=(n, d)) for draw in (rng.normal, rng.uniform) for n in (200, 2000) * 10]
    assert np.mean([mc.GHCPC().fit(X).n_clusters_ == 1 for X in draws]) >= 0.85


def test_one_cluster_in_noise_a_lattice_and_a_large_gaussian():
    rng = np.random.default_rng(0)
    for X in (
        np.vstack([rng.normal(size=(1000, 3)), rng.uniform(-12, 12, (100, 3))]),
        np.indices((60, 60)).reshape(2, -1).T,
        rng.normal(size=(30_000, 8)),
    ):
        assert mc.GHCPC().fit(X).n_clusters_ == 1


def test_large_overlapping_data_does_not_shatter():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 8)) + 4 * np.eye(8)[0] * rng.integers(3, size=(40_000, 1))
    assert mc.GHCPC().fit(X).n_clusters_ == 3


def test_many_clusters_on_a_curve_across_blocks_and_threads():
    truth = np.repeat(np.arange(100), 700)
    X = np.c_[7 * truth, 30 * np.sin(truth / 5)] + np.random.default_rng(0).normal(size=(70_000, 2))
    model = mc.GHCPC(n_threads=1).fit(X)
    assert model.n_clusters_ == 100
    assert adjusted_rand_score(truth, model.labels_) > 0.99
    assert_array_equal(mc.GHCPC(n_threads=3).fit(X).linkage_, model.linkage_)


def test_moons_in_noise_and_digits():
    X, moon = make_moons(2000, noise=0.05, random_state=0)
    model = mc.GHCPC().fit(np.vstack([X, np.random.default_rng(0).uniform(-2, 3, (200, 2))]))
    assert same_partition(model.labels_[:2000], moon)
    assert model.noise_mask_[:2000].mean() < 0.02
    assert model.noise_mask_[2000:].mean() > 0.7
    assert_array_equal(model.noise_mask_, model.outlier_score_ > 1)
    X, digit = load_digits(return_X_y=True)
    assert adjusted_rand_score(digit, mc.GHCPC().fit_predict(X)) > 0.75


def test_repeating_makes_no_cluster_but_counts_as_weight():
    X = three_blobs()
    once, heavy = mc.GHCPC().fit(X), mc.GHCPC().fit(np.vstack([X, np.tile(X[-1], (2000, 1))]))
    assert_array_equal(mc.GHCPC().fit(np.tile(X, (3, 1))).potential_[:180], once.potential_)
    assert same_partition(heavy.labels_[:180], TRUTH)
    assert heavy.labels_[-1] == 0
    assert heavy.potential_[-1] < once.potential_[-1]


@pytest.mark.parametrize(("size", "count"), [(None, 3), (50, 3), (51, 2), (70, 1)])
def test_min_cluster_size(size, count):
    labels = mc.GHCPC(min_cluster_size=size, assign_noise=False).fit_predict(three_blobs())
    assert labels.max() + 1 == count
    assert np.bincount(labels[labels >= 0]).min() >= (size or 1)
    assert mc.GHCPC(5, min_cluster_size=size).fit_predict(three_blobs()).max() == 4


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_a_sparse_graph_equals_its_points(form):
    X = noisy_blobs(1500, 2)
    weights = 1 + np.arange(1500) % 2
    direct = mc.GHCPC().fit(X, sample_weight=weights)
    model = mc.GHCPC(metric="precomputed").fit(
        form(mc.neighbor_graph(X, 15)), sample_weight=weights
    )
    assert_allclose(model.potential_, direct.potential_)
    assert_array_equal(model.parent_, direct.parent_)
    assert adjusted_rand_score(model.labels_, direct.labels_) > 0.99


@pytest.mark.parametrize("n_hubs", [1, 2])
def test_hubs_absorb_thousands_of_wells(n_hubs):
    """Cliques of four lie in a ring, and every node has an edge to each hub."""
    rng, n = np.random.default_rng(0), 12_000
    node, inner, first = np.arange(n), np.arange(n).repeat(3), np.arange(0, n, 4)
    rows = np.r_[inner, first, np.tile(node, n_hubs)]
    mates = inner // 4 * 4 + (inner + np.tile([1, 2, 3], n)) % 4
    columns = np.r_[mates, (first + 5) % n, np.arange(n, n + n_hubs).repeat(n)]
    lengths = np.r_[rng.uniform(0.1, 0.11, 3 * n), rng.uniform(0.12, 0.14, len(rows) - 3 * n)]
    graph = sparse.coo_array((lengths, (rows, columns)), shape=(n + n_hubs,) * 2)
    alone, shared = (mc.GHCPC(metric="precomputed", n_threads=t).fit(graph) for t in (1, 3))
    assert_array_equal(alone.linkage_, shared.linkage_)
    assert is_valid_linkage(alone.linkage_)
    assert np.isfinite(alone.outlier_score_).all()
    n_wells = np.count_nonzero(alone.parent_ == np.arange(n + n_hubs))
    wells = alone.cut(n_wells)
    assert n_wells >= n // 4
    assert_array_equal(wells, wells[alone.parent_])


def test_a_graph_in_parts_with_copies_lone_rows_and_weightless_rows():
    X = np.vstack([three_blobs(), three_blobs()[:5], [[99, 99]]])
    dist = plain.distances(X)
    rows, columns = np.nonzero(np.triu(dist < 2.5))
    graph = sparse.coo_array((dist[rows, columns], (rows, columns)), shape=dist.shape)
    model = mc.GHCPC(metric="precomputed", assign_noise=False)
    labels = model.fit_predict(graph, sample_weight=np.arange(186) != 100)
    assert same_partition(labels[:180][labels[:180] >= 0], TRUTH[labels[:180] >= 0])
    assert_array_equal(model.parent_[180:185], np.arange(5))
    assert (model.n_clusters_, labels[-1]) == (3, -1)
    new = sparse.csr_array(
        ([0.1, 0.2, 50.0], ([0, 0, 1], [*model.centers_[1:], 0])), shape=(3, 186)
    )
    assert_array_equal(model.predict(new), [1, -1, -1])
    with pytest.raises(ValueError, match="no distance to a fitted row at row 2"):
        model.set_params(assign_noise=True).fit(graph).predict(new)


@pytest.mark.parametrize(
    ("graph", "cause"), [([[0, -1], [1, 0]], "negative"), ([[0, 1, 1], [1, 0, 1]], "square")]
)
def test_bad_graphs(graph, cause):
    with pytest.raises(ValueError, match=cause):
        mc.GHCPC(metric="precomputed").fit(sparse.csr_array(graph))
    with pytest.raises(TypeError, match="sparse"):
        mc.HCPC(metric="precomputed").fit(sparse.csr_array(graph))
