from collections import defaultdict

import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import TRUTH, cases, noisy_blobs, same_partition, three_blobs
from scipy import sparse
from sklearn.datasets import load_digits, make_moons
from sklearn.metrics import adjusted_rand_score

import manifoldc as mc


def plain_forest(dist, k=12):
    near = np.argsort(dist)[:, 1 : k + 1]
    span = np.take_along_axis(dist, near, axis=1)
    pull = np.mean(1 / np.maximum(span, span.mean(axis=1, keepdims=True) / 4), axis=1)
    potential = -near.shape[1] * pull * np.sqrt(pull / pull[near].mean(axis=1))
    parent = [
        next((j for j in row[:3] if potential[j] < potential[i]), i) for i, row in enumerate(near)
    ]
    return near, span, pull, potential, np.array(parent)


def plain_heights(X):
    """Merge a connected graph's wells in strict order of gamma, and return the sorted heights."""
    near, span, pull, _, parent = plain_forest(plain.distances(X))
    well = plain.components(len(X), np.arange(len(X)), parent)
    fill, edges = span[:, :-1].mean(axis=1) / span[:, -1], defaultdict(list)
    for (i, place), j in np.ndenumerate(near):
        radius, flux = (1 / pull[i] + 1 / pull[j]) / 2, (1 if i in near[j] else 0.1) / 12
        edges[frozenset(well[[i, j]])].append((flux, 1 / radius, max(radius, 3 * span[i, place])))

    def describe(pair):
        flux, edge_pull, saddle = np.transpose(edges[pair])
        mass = np.array([np.sum(well == group) for group in pair])
        level = np.array([-np.log(pull[well == group].mean()) for group in pair])
        below = np.log(saddle.min()) - level
        small, large = np.sort(mass * ((below + np.sqrt(below**2 + 0.25)) / 2) ** 1.5)
        gamma = small * np.sqrt(large / (flux.sum() + 0.1 / 12))
        inverse = np.clip(1 / fill[np.isin(well, list(pair))].mean() - 1, 0.05, 1)
        floor = np.log(flux @ edge_pull / (flux @ edge_pull**2))
        valley = (floor - max(level.min(), level.max() - inverse)) / inverse
        return gamma, np.log(gamma * np.sqrt(mass.min())) + np.arcsinh(valley), tuple(pair)

    heights = []
    while pairs := [pair for pair in edges if len(pair) == 2]:
        _, height, (a, b) = min(map(describe, pairs))
        heights.append(np.logaddexp(height - 4.3, 0))
        well[well == a] = b
        for pair in [pair for pair in pairs if a in pair]:
            edges[pair - {a} | {b}] += edges.pop(pair)
    return np.sort(heights)


@given(cases(tied=False, min_rows=3, metrics=["euclidean", "manhattan"]), st.integers(1, 20))
def test_potentials_and_parents(case, k):
    model = mc.GHCPC(n_neighbors=k, **case.options).fit(case.X)
    *_, potential, parent = plain_forest(plain.distances(case.X, **case.options), k)
    assert_allclose(model.potential_, potential, rtol=1e-9)
    if k > 1:  # with one neighbour, a mutual pair ties
        assert_array_equal(model.parent_, parent)


def test_following_chains_mostly_equals_merging_in_strict_order():
    """Gamma is not quite reducible, so the two may differ in a few merges."""
    same = []
    for seed in range(12):
        X = np.random.default_rng(seed).normal(size=(150, 2 + seed % 3))
        expected = plain_heights(X)
        same.append(np.allclose(mc.GHCPC().fit(X).linkage_[-len(expected) :, 2], expected, 1e-4))
    assert sum(same) >= 9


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


def test_a_sparse_cluster_beside_a_dense_one_loses_only_its_tail_to_noise():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, 0.05, (3000, 2)), rng.normal(20, 2, (300, 2))])
    model = mc.GHCPC().fit(X)
    assert model.n_clusters_ == 2
    from_centre = np.linalg.norm(X[3000:] - 20, axis=1)
    assert model.noise_mask_[3000:].mean() < 0.2
    assert not model.noise_mask_[3000:][from_centre < 2].any()


def test_repeating_makes_no_cluster_but_counts_as_weight():
    X = three_blobs()
    once, heavy = mc.GHCPC().fit(X), mc.GHCPC().fit(np.vstack([X, np.tile(X[-1], (2000, 1))]))
    assert_array_equal(mc.GHCPC().fit(np.tile(X, (3, 1))).potential_[:180], once.potential_)
    assert same_partition(heavy.labels_[:180], TRUTH)
    assert heavy.labels_[-1] == 0
    assert heavy.potential_[-1] < once.potential_[-1]


@pytest.mark.parametrize(("size", "count"), [(None, 3), (50, 3), (51, 2), (100, 1)])
def test_min_cluster_size(size, count):
    labels = mc.GHCPC(min_cluster_size=size).fit_predict(three_blobs())
    assert labels.max() + 1 == count
    assert np.bincount(labels).min() >= (size or 1)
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
