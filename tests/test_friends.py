import itertools

import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from samples import cases, noisy_blobs, same_partition
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from sklearn.metrics.pairwise import haversine_distances

import manifoldc as mc

SLANTED = np.array([[12.0, 0, 0], [4, 10, 0], [6, -5, 9]])


def plain_friends(dist, cutoff, order, min_samples=1, min_cluster_size=1, weights=None):
    """Return the labels from a matrix of distances. Earlier rows in `order` win ties."""
    weights = np.ones(len(dist)) if weights is None else weights
    friends = dist <= cutoff
    cores = order[
        ((weights > 0) & ((friends @ weights >= min_samples) | (min_samples == 1)))[order]
    ]
    if not len(cores):
        return np.full(len(dist), -1)
    groups = connected_components(friends[np.ix_(cores, cores)])[1]  # numbered by first core
    nearest = dist[:, cores].argmin(axis=1)
    group = np.where(friends[np.arange(len(dist)), cores[nearest]], groups[nearest], -1)
    sizes = np.bincount(group + 1, weights)[1:]
    label = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.append(np.where(sizes >= min_cluster_size, label, -1), -1)[group]


def slanted_distances(X, cell, reach=2):
    fractions = (X[:, None] - X) @ np.linalg.inv(cell)
    offsets = X[:, None] - X - fractions.round() @ cell
    shifts = itertools.product(range(-reach, reach + 1), repeat=len(cell))
    return np.min([np.linalg.norm(offsets + shift @ cell, axis=2) for shift in shifts], axis=0)


def through_the_tree(X, box=None):
    """Return rows and a box with the same distances, but too wide for the grid."""
    extra = 4 - X.shape[1]
    if np.ndim(box) == 2:
        box = np.pad(box, (0, extra)) + np.diag([0] * X.shape[1] + [np.inf] * extra)
    elif box is not None:
        box = np.r_[np.broadcast_to(box, X.shape[1]), [np.inf] * extra]
    return np.pad(X, ((0, 0), (0, extra))), box


@given(
    cases(),
    st.sampled_from([0.002, 0.02, 0.1, 0.6]),
    st.sampled_from([1, 1, 3, 12]),
    st.sampled_from([1, 4]),
    st.booleans(),
)
def test_against_brute_force(case, quantile, min_samples, min_cluster_size, weighted):
    """The cutoff is one of the distances, and is often more than half of the box."""
    dist = plain.distances(case.X, **case.options)
    cutoff = np.quantile(dist[dist > 0], quantile, method="lower")
    if (case.X % 1).any():  # whose distances are rounded, and here in another way
        cutoff *= 1 + 1e-9
    weights = np.arange(1, len(dist) + 1) % 4 if weighted else None
    limits = {"min_samples": min_samples, "min_cluster_size": min_cluster_size}
    model = mc.FriendsOfFriends(cutoff, **limits, **case.options).fit(case.X, sample_weight=weights)

    X = case.X
    if case.options["metric"] == "cosine":
        X = X / np.linalg.norm(X, axis=1, keepdims=True)
    order = plain.coordinate_order(X, case.options.get("box"))
    assert_array_equal(model.labels_, plain_friends(dist, cutoff, order, weights=weights, **limits))
    assert_array_equal(model.predict(case.X), model.labels_)
    assert_array_equal(model.noise_mask_, model.labels_ < 0)
    assert model.n_clusters_ == model.labels_.max() + 1


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("box", [None, 2.0, 3.0, 4.0, 5.0, 23.0, 1e5])
@pytest.mark.parametrize("min_samples", [1, 3])
def test_pairs_exactly_at_the_cutoff(d, box, min_samples):
    side = 23 if d == 3 else 1000 // d**4
    X = np.random.default_rng(d).integers(-side // 2, side // 2, (500, d)).astype(float)
    dist, order = plain.distances(X, box=box), plain.coordinate_order(X, box)
    for cutoff in (1, np.sqrt(2), np.nextafter(np.sqrt(2), 0), np.sqrt(3), np.nextafter(1, 0), 2):
        expected = plain_friends(dist, cutoff, order, min_samples)
        for rows, cell in ((X, box), through_the_tree(X, box)):
            model = mc.FriendsOfFriends(cutoff, min_samples=min_samples, box=cell)
            assert_array_equal(model.fit_predict(rows), expected)


@pytest.mark.parametrize(
    "cell",
    [SLANTED, SLANTED[:2, :2] * 2, SLANTED * [1, 1, 0.2], SLANTED[::-1, ::-1], SLANTED / 5],
    ids=["usual", "plane", "thin", "turned", "small"],
)
@pytest.mark.parametrize("tied", [False, True])
def test_slanted_cells(cell, tied):
    X = np.random.default_rng(0).uniform(-30, 30, (160, len(cell)))
    if tied:
        X, cell = X.round(), (cell * 5).round() / 4
    dist = slanted_distances(X, cell, reach=3 if abs(np.linalg.det(cell)) < 500 else 2)
    sheared = np.array([[1, 0, 0], [7, 1, 0], [-3, 4, 1]])[: len(cell), : len(cell)] @ cell
    for quantile in (0.004, 0.012):
        cutoff = np.quantile(dist[dist > 0], quantile, method="lower") * (1 if tied else 1 + 1e-9)
        expected = plain_friends(dist, cutoff, np.arange(len(X)))
        labels = mc.FriendsOfFriends(cutoff, box=cell).fit_predict(X)
        assert same_partition(labels, expected)
        assert same_partition(mc.FriendsOfFriends(cutoff, box=sheared).fit_predict(X), expected)
        rows, box = through_the_tree(X, cell)
        assert_array_equal(mc.FriendsOfFriends(cutoff, box=box).fit_predict(rows), labels)


@pytest.mark.parametrize("seed", range(5))
def test_the_grid_and_the_tree_round_alike(seed):
    """In a crystal, rounding decides each pair at the cutoff, also through the cell's corners."""
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    basis = (np.eye(3) + 1) @ basis * (0.7 / np.sqrt(6))
    X, cell = np.indices((7, 7, 7)).reshape(3, -1).T @ basis, 7 * basis
    rows, box = through_the_tree(X, cell)
    for min_samples in (3, 4, 5, 6):
        by_grid = mc.FriendsOfFriends(0.7, min_samples=min_samples, box=cell).fit(X)
        by_tree = mc.FriendsOfFriends(0.7, min_samples=min_samples, box=box).fit(rows)
        assert_array_equal(by_grid.core_mask_, by_tree.core_mask_)
        assert_array_equal(by_grid.labels_, by_tree.labels_)
        assert_array_equal(by_grid.predict(X), by_grid.labels_)


def test_a_slanted_cell_with_an_open_axis():
    X = np.random.default_rng(0).uniform(0, 12, (700, 3))
    cell = np.array([[12, 0, 3], [0, np.inf, 0], [5, 0, 11]])
    rows, box = through_the_tree(X, cell)
    labels = mc.FriendsOfFriends(1, min_samples=3, box=cell).fit_predict(X)
    assert_array_equal(labels, mc.FriendsOfFriends(1, min_samples=3, box=box).fit_predict(rows))
    assert not same_partition(labels, mc.FriendsOfFriends(1, min_samples=3).fit_predict(X))


@pytest.mark.parametrize("metric", ["haversine", "correlation", "precomputed"])
def test_other_metrics(metric):
    X = np.random.default_rng(0).uniform(-1.5, 1.5, (400, 2 if metric == "haversine" else 5))
    dist = haversine_distances(X) if metric == "haversine" else cdist(X, X, "correlation")
    X = dist if metric == "precomputed" else X
    cutoff = np.quantile(dist, 0.01) * (1 + 1e-9)
    model = mc.FriendsOfFriends(cutoff, min_samples=4, metric=metric).fit(X)
    assert model.n_clusters_ > 5
    assert same_partition(model.labels_, plain_friends(dist, cutoff, np.arange(400), 4))
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("d", [2, 3, 8])
def test_it_is_dbscan(d):
    X = noisy_blobs(3000, d)
    peer = DBSCAN(0.06 * d**1.7, min_samples=7).fit(X)
    model = mc.FriendsOfFriends(peer.eps, min_samples=7).fit(X)
    assert_array_equal(np.flatnonzero(model.core_mask_), peer.core_sample_indices_)
    assert same_partition(model.labels_[model.core_mask_], peer.labels_[model.core_mask_])
    assert_array_equal(model.noise_mask_, peer.labels_ < 0)


@pytest.mark.parametrize("cutoff", [0.05, 0.4, 30])
@pytest.mark.parametrize("space", [1e3, 1e7, 1e13])
def test_a_dense_clump_in_a_vast_space(cutoff, space):
    rng = np.random.default_rng(0)
    clump, far = rng.normal(size=(6000, 3)), rng.uniform(0.2, 0.8, (5, 3)) * space
    expected = mc.FriendsOfFriends(cutoff).fit_predict(through_the_tree(clump)[0])
    for box in (None, space):
        labels = mc.FriendsOfFriends(cutoff, box=box).fit_predict(np.r_[clump + 20, far])
        assert same_partition(labels, np.r_[expected, -1 - np.arange(5)])


def test_a_crowd_with_ten_billion_pairs():
    X = np.random.default_rng(0).uniform(size=(200_000, 3))
    X[100_000:, 0] += 3.01
    labels = mc.FriendsOfFriends(2, min_samples=10).fit_predict(X)
    assert_array_equal(labels, X[:, 0] > 2)


@pytest.mark.parametrize(("d", "cutoff"), [(2, 0.06), (3, 0.25), (3, 2), (7, 1.3)])
@pytest.mark.parametrize("min_samples", [1, 5])
def test_the_same_labels_however_it_is_run(d, cutoff, min_samples, use_simd):
    rng = np.random.default_rng(0)
    X = noisy_blobs(12_000, d).round(2)
    model = mc.FriendsOfFriends(cutoff, min_samples=min_samples, n_threads=1)
    labels, order = model.fit_predict(X), rng.permutation(len(X))
    model.set_params(n_threads=4)
    for simd in ("baseline", "avx2", "avx512"):
        use_simd(simd)
        assert_array_equal(model.fit_predict(X[order]), labels[order])
    copies = rng.integers(0, 4, len(X))
    weighted = model.fit_predict(X, sample_weight=copies)
    assert_array_equal(model.fit_predict(X.repeat(copies, axis=0)), weighted.repeat(copies))


@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**900])
def test_extreme_magnitudes(scale):
    X = noisy_blobs(500, 3)
    labels = mc.FriendsOfFriends(0.7, box=20).fit_predict(X)
    model = mc.FriendsOfFriends(0.7 * scale, box=20 * scale)
    assert_array_equal(model.fit_predict(X * scale), labels)
    assert mc.FriendsOfFriends(scale).fit(X).n_clusters_ == (500 if scale < 1 else 1)
    assert mc.FriendsOfFriends(np.inf).fit(X * scale).n_clusters_ == 1


def test_the_default_limits_keep_light_rows():
    model = mc.FriendsOfFriends(1)
    assert_array_equal(model.fit_predict([[0], [1], [5]], sample_weight=[1e-26] * 3), [0, 0, 1])
    model.set_params(min_cluster_size=2e-26)
    assert_array_equal(model.fit_predict([[0], [1], [5]], sample_weight=[1e-26] * 3), [0, 0, -1])


def test_new_rows_join_core_rows_only():
    model = mc.FriendsOfFriends(1, min_samples=3).fit([[0], [1], [2], [9]])
    assert_array_equal(model.predict([[0], [2], [2.1], [-0.5], [9]]), [0, 0, -1, -1, -1])


@pytest.mark.parametrize("limit", ["min_samples", "min_cluster_size"])
@pytest.mark.parametrize("d", [2, 5])
def test_no_clusters(limit, d):
    X = noisy_blobs(50, d)
    model = mc.FriendsOfFriends(1, **{limit: 51}).fit(X)
    assert model.n_clusters_ == 0
    assert model.noise_mask_.all()
    assert_array_equal([model.labels_, model.predict(X)], -1)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"cutoff": 0}, ValueError, "cutoff must be above 0"),
        ({"cutoff": np.nan}, ValueError, "cutoff must be at least 0"),
        ({"cutoff": None}, TypeError, "cutoff must be a number"),
        ({"cutoff": 1, "min_samples": 0}, ValueError, "min_samples must be from 1"),
        ({"cutoff": 1, "box": [[1, 1], [2, 2]]}, ValueError, "box is flat"),
    ],
)
def test_refusals(options, error, cause):
    with pytest.raises(error, match=cause):
        mc.FriendsOfFriends(**options).fit(np.eye(2))


def test_it_has_no_hierarchy():
    model = mc.FriendsOfFriends(1).fit(np.eye(2))
    assert not any(hasattr(model, name) for name in ("cut", "linkage_", "potential_"))
