import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import cases, noisy_blobs, same_partition, three_blobs
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

import manifoldc as mc


@given(cases())
def test_potential_and_its_matrix(case):
    pairs = plain.potential_matrix(plain.distances(case.X, **case.options))
    assert_allclose(mc.potential_matrix(case.X, **case.options), pairs, rtol=1e-9)
    assert_allclose(mc.potential(case.X, **case.options), pairs.sum(axis=1), rtol=1e-9)


@pytest.mark.parametrize("n", [255, 256, 257, 513, 1024, 1290])
def test_potential_meets_every_pair_of_blocks_once(n):
    X = noisy_blobs(n, 2)
    expected = plain.potential_matrix(plain.distances(X), scale=0.5).sum(axis=1)
    assert_allclose(mc.potential(X, scale=0.5), expected, rtol=1e-14)


def test_the_pull_is_right_to_the_last_places():
    X = np.r_[0, 1.01 ** np.arange(-700, 700)][:, None]
    assert_allclose(mc.potential_matrix(X, delta=1e-9)[0, 1:], -1 / X[1:, 0], rtol=5e-16)


@given(cases(), st.booleans())
def test_tree(case, tied_potentials):
    potential = mc.potential(case.X, **case.options)
    if tied_potentials and case.options["metric"] != "cosine":  # its order is of unit rows
        potential = np.round(3 * potential / potential.mean())
    dist = plain.distances(case.X, **case.options)
    parent, rho = plain.tree(
        dist, potential, plain.coordinate_order(case.X, case.options.get("box"))
    )
    found = mc.edge_weighted_tree(case.X, potential=potential, **case.options)
    assert_allclose(found[1], rho, rtol=1e-9)
    assert_array_equal(found[0], parent)


@given(cases(tied=False, min_rows=15), st.sampled_from([None, 1, 4]))
def test_gamma_clusters(case, n_clusters):
    dist = plain.distances(case.X, **case.options)
    expected = plain.gamma_clusters(dist, mc.potential(case.X, **case.options), n_clusters)
    assert same_partition(
        mc.gamma_clusters(case.X, n_clusters=n_clusters, **case.options), expected
    )


@given(cases(tied=False, min_rows=15), st.sampled_from([1, 3, 20]), st.sampled_from([0, 0.1]))
def test_minimum_linkage(case, group_size, fraction):
    groups = np.argsort(np.argsort(case.X[:, 0])) // min(group_size, len(case.X) // 5)
    found = mc.minimum_linkage(
        case.X, n_clusters=4, groups=groups, min_cluster_fraction=fraction, **case.options
    )
    dist = plain.distances(case.X, **case.options)
    assert same_partition(found, plain.merge(dist, groups, 4, fraction))


@given(cases(tied=True))
def test_minimum_linkage_of_tied_points_at_every_height(case):
    dist = plain.distances(case.X, **case.options)
    heights = np.unique(linkage(squareform(dist), "single")[:, 2])
    for height in heights[:: 1 + len(heights) // 4]:
        expected = plain.components(len(dist), *np.nonzero(dist <= height))
        found = mc.minimum_linkage(
            case.X, n_clusters=expected.max() + 1, min_cluster_fraction=0, **case.options
        )
        assert same_partition(found, expected)


def test_minimum_linkage_finds_a_count():
    assert mc.minimum_linkage(three_blobs()).max() == 2


def test_minimum_linkage_does_not_split_a_given_group():
    with pytest.raises(ValueError, match="only 2 distinct groups"):
        mc.minimum_linkage([[0], [1], [2]], groups=[5, 5, 7], n_clusters=3)


@given(st.integers(0, 999), st.integers(8, 200))
def test_knee_and_layers_treat_weight_as_repetition(seed, n):
    rng = np.random.default_rng(seed)
    potential, counts = -rng.gamma(4, size=n) - 1, rng.integers(1, 4, n)
    repeated = np.repeat(potential, counts)
    assert_array_equal(mc.knee_noise(potential), plain.knee_noise(potential))
    assert_array_equal(mc.layers(potential), plain.layers(potential))
    noise = mc.knee_noise(potential, sample_weight=counts)
    assert_array_equal(np.repeat(noise, counts), plain.knee_noise(repeated))
    layers = mc.layers(potential, layer_fraction=0.4, sample_weight=counts)
    assert_array_equal(np.repeat(layers, counts, axis=1), plain.layers(repeated, 0.4))


def test_the_screen_loses_no_pair_among_tight_far_clusters():
    rng = np.random.default_rng(0)
    X = 1e6 * rng.normal(size=(5, 20))[rng.integers(5, size=600)] + rng.normal(size=(600, 20))
    X[:100] *= 1e-30
    potential = rng.random(600)
    expected = plain.tree(plain.distances(X), potential)[0]
    assert_array_equal(mc.edge_weighted_tree(X, potential=potential)[0], expected)
