"""The exact search's fast paths, and the passes round it, against all the distances."""

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import noisy_blobs

import manifoldc as mc


def lattice(rng, n, d):
    side = np.ceil(n ** (1 / d))
    return np.arange(n)[:, None] // side ** np.arange(d) % side


# Each of these but the first leaves a shortlist in doubt in its own way.
KINDS = {
    "blobs": lambda rng, n, d: noisy_blobs(n, d),
    "ties": lattice,
    "near ties": lambda rng, n, d: lattice(rng, n, d) + 1e-7 * rng.normal(size=(n, d)),
    "near copies": lambda rng, n, d: (
        rng.normal(size=(n, d))[np.arange(n) // 5] + 1e-9 * rng.normal(size=(n, d))
    ),
    "all scales": lambda rng, n, d: rng.normal(size=(n, d)) * 10 ** rng.uniform(-30, 30, (n, 1)),
}


def nearest(X, k, **options):
    graph = mc.neighbor_graph(X, k, **options)
    return graph.indices.reshape(-1, k), graph.data.reshape(-1, k)


def assert_exact(X, k, **space):
    dist = plain.distances(X, **space)
    np.fill_diagonal(dist, np.inf)
    indices, lengths = nearest(X, k, **space)
    assert_allclose(lengths, np.sort(dist)[:, :k], rtol=1e-12)
    assert_allclose(lengths, np.take_along_axis(dist, indices, axis=1), rtol=1e-12)
    assert np.all(np.diff(np.sort(indices)) > 0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [1, 2, 3, 5, 6, 9, 32, 33])
def test_neighbours_are_exact(kind, d):
    """Five columns outlast the shortlist, and 6 to 32 have the narrow screen."""
    X = KINDS[kind](np.random.default_rng(d), 1201, d)
    for k in (1, 12, 15, 16):
        assert_exact(X, k)


@pytest.mark.parametrize("n", [2, 13, 16, 17, 18, 31, 33, 49])
def test_a_last_leaf_of_any_size(n):
    assert_exact(np.random.default_rng(n).normal(size=(n, 2)), min(n - 1, 12))


@pytest.mark.parametrize("space", [{"metric": "manhattan"}, {"box": 1.0}])
def test_a_shortlist_serves_other_spaces(space):
    assert_exact(np.random.default_rng(0).random((700, 3)), 12, **space)


@pytest.mark.parametrize("d", [2, 3, 7])
def test_ties_fall_alike_on_any_instruction_set(d, use_simd):
    X = np.random.default_rng(0).integers(0, 5000 ** (1 / d) + 1, (3000, d))
    found = []
    for simd in ("baseline", "avx2", "avx512"):
        use_simd(simd)
        found.append(mc.neighbor_graph(X, 12).indices)
    assert_array_equal(found[0], found[1])
    assert_array_equal(found[0], found[2])


@pytest.mark.parametrize("n_threads", [1, 2, 5])
@pytest.mark.parametrize("n_levels", [2, 7, 300])
def test_copies_are_found_among_long_and_short_runs(n_levels, n_threads):
    """The first column has many equal values, and some that only its offset makes equal."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, [n_levels, 40, 12], (30_000, 3)) * [1e-18, 1, 1]
    _, first, point = np.unique(X, axis=0, return_index=True, return_inverse=True)
    model = mc.GHCPC(n_threads=n_threads).fit(X)
    is_copy = first[point] != np.arange(len(X))
    assert_array_equal(model.parent_[is_copy], first[point][is_copy])
    assert np.count_nonzero(model.linkage_[:, 2] == 0) == is_copy.sum()


@pytest.mark.parametrize("n", [3000, 70_000])
def test_results_reach_their_own_rows(n):
    """The larger has its results packed into records on the way."""
    X = noisy_blobs(n, 2)
    model = mc.GHCPC().fit(X)
    indices, lengths = nearest(X, 12)
    pull = np.mean(1 / np.maximum(lengths, lengths.mean(axis=1, keepdims=True) / 4), axis=1)
    assert_allclose(model.potential_, -12 * pull * np.sqrt(pull / pull[indices].mean(axis=1)))
    assert_allclose(model.rho_, np.linalg.norm(X - X[model.parent_], axis=1))
    assert_array_equal(model.labels_[model.parent_], model.labels_)
    assert_array_equal(model.noise_mask_, model.outlier_score_ > 1)
