"""PHA, CSPV and HCPC against their authors' values and plain versions."""

import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import cases, same_partition
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

import manifoldc as mc


def test_cspv_worked_example():
    X = [[1, 2], [1.5, 2.5], [3.5, 3], [4, 1.5], [5.5, 2], [6, 1.5]]
    model = mc.CSPV(3, delta=0.01).fit(X)
    expected = [-2.53563187, -2.73567542, -2.27912822, -2.46509972, -2.96417438, -2.67314863]
    assert_allclose(model.potential_, expected, atol=1e-8)
    assert_array_equal(model.labels_, [1, 1, 0, 0, 0, 0])


def test_cspv_keeps_an_edge_equal_to_the_bandwidth():
    assert mc.CSPV(2).fit([[0], [1], [3]]).n_clusters_ == 1
    assert mc.CSPV(np.nextafter(2, 0)).fit([[0], [1], [3]]).n_clusters_ == 2


# From Y. Lu's PHA_Clustering.m with S = 10: rows 0, 50 and 100, and the three longest edges.
@pytest.mark.parametrize(
    ("load", "potential", "parent", "longest", "sizes"),
    [
        (
            load_iris,
            [-161.641688437, -98.7604297961, -81.67364646931],
            [0, 52, 136],
            [0.734846922835, 0.8831760866328, 4.102438299353],
            [98, 50, 2],
        ),
        (
            load_wine,
            [-1.009549108086, -1.05412706941, -1.629911103528],
            [54, 46, 135],
            [190.6861054194, 220.1668076709, 295.2131938108],
            [130, 28, 20],
        ),
    ],
)
def test_pha_gives_its_authors_values(load, potential, parent, longest, sizes):
    model = mc.PHA(3).fit(load().data)
    assert_allclose(model.potential_[[0, 50, 100]], potential, rtol=1e-11)
    assert_array_equal(model.parent_[[0, 50, 100]], parent)
    assert_allclose(model.linkage_[-3:, 2], longest, rtol=1e-11)
    assert_array_equal(np.bincount(model.labels_), sizes)


@given(cases(tied=False, min_rows=15), st.integers(1, 6))
def test_pha_and_cspv_drop_the_longest_edges(case, n_clusters):
    model = mc.PHA(n_clusters, **case.options).fit(case.X)
    parent, rho = plain.tree(plain.distances(case.X, **case.options), model.potential_)
    bandwidth = np.sort(rho)[-n_clusters] * (1 + 1e-9)
    kept = np.flatnonzero(rho <= bandwidth)
    assert same_partition(model.labels_, plain.components(len(rho), kept, parent[kept]))
    assert_array_equal(mc.CSPV(bandwidth, **case.options).fit_predict(case.X), model.labels_)


@given(cases(tied=False, min_rows=33), st.integers(1, 5))
def test_hcpc_follows_its_seven_steps(case, n_clusters):
    labels, noise = plain.hcpc(plain.distances(case.X, **case.options), n_clusters)
    model = mc.HCPC(n_clusters, **case.options).fit(case.X)
    assert_array_equal(model.noise_mask_, noise)
    assert same_partition(model.labels_, labels)


def test_hcpc_counts_rings_in_most_draws():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [200, 300, 500])
    solved = 0
    for _ in range(20):
        angle = rng.uniform(0, 2 * np.pi, len(truth))
        X = np.array([0, 3, 5.5])[truth, None] * np.c_[np.cos(angle), np.sin(angle)]
        X += np.array([0.35, 0.1, 0.1])[truth, None] * rng.normal(size=X.shape)
        solved += adjusted_rand_score(truth, mc.HCPC().fit_predict(X)) > 0.95
    assert solved >= 17


def test_a_far_cluster_does_not_hide_near_ones_from_hcpc():
    X = np.repeat([[0, 0], [20, 0], [900, 0]], 200, axis=0)
    assert mc.HCPC().fit(X + np.random.default_rng(0).normal(size=X.shape)).n_clusters_ == 3
