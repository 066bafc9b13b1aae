"""The haversine and correlation metrics, against scikit-learn's distances."""

import numpy as np
import pytest
from sklearn.metrics import pairwise_distances

import manifoldc as mc


def places(rng, n):
    return np.c_[np.arcsin(rng.uniform(-1, 1, n)), rng.uniform(-7, 7, n)]


SAMPLES = {
    "haversine": ("haversine", places),
    "correlation": ("correlation", lambda rng, n: rng.normal(3, size=(n, 5))),
    "wide correlation": ("correlation", lambda rng, n: rng.normal(size=(n, 40)).cumsum(axis=1)),
}


@pytest.fixture(params=SAMPLES)
def sample(request):
    metric, draw = SAMPLES[request.param]
    X = draw(np.random.default_rng(0), 300)
    return metric, X, pairwise_distances(X, metric=metric)


def all_distances(X, metric):
    return mc.neighbor_graph(X, len(X) - 1, metric=metric).toarray()


def test_distances_are_those_of_scikit_learn(sample):
    metric, X, distances = sample
    np.testing.assert_allclose(all_distances(X, metric), distances, atol=1e-12)
    nearest = mc.neighbor_graph(X, 5, metric=metric).data.reshape(-1, 5)
    np.testing.assert_allclose(np.sort(nearest), np.sort(distances)[:, 1:6], atol=1e-12)


@pytest.mark.parametrize("delta", [None, 0.7, 3, 5])
def test_potentials_and_trees_are_those_of_the_matrix(sample, delta):
    metric, X, distances = sample
    potential = mc.potential(distances, metric="precomputed", delta=delta)
    np.testing.assert_allclose(mc.potential(X, metric=metric, delta=delta), potential, rtol=1e-9)
    if delta is None:
        found = mc.edge_weighted_tree(X, metric=metric)
        np.testing.assert_allclose(found, mc.edge_weighted_tree(distances, metric="precomputed"))


def test_a_stored_fit_predicts_by_the_nearest_row(sample, tmp_path):
    metric, X, distances = sample
    fit = mc.PHA(20, metric=metric).fit(X[:200])
    mc.save(fit, tmp_path / "fit.npz")
    wanted = fit.labels_[distances[200:, :200].argmin(axis=1)]
    np.testing.assert_array_equal(mc.load(tmp_path / "fit.npz").predict(X[200:]), wanted)


def test_float32_columns_give_the_same_bits(sample):
    metric, X, _ = sample
    X = np.asfortranarray(X, np.float32)
    wanted = mc.potential(X.astype(np.float64, order="C"), metric=metric)
    np.testing.assert_array_equal(mc.potential(X, metric=metric), wanted)


def test_clusters_over_the_date_line_and_a_pole_stay_whole():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [300, 200, 100])
    x, y, z = (
        np.array([[-1, 0, 0], [0, 0, 1], [0, 1, 0]])[truth] + rng.normal(0, 0.03, (600, 3))
    ).T
    X = np.c_[np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]
    np.testing.assert_array_equal(mc.GHCPC(metric="haversine").fit_predict(X), truth)


def test_arcs_are_right_to_rounding():
    angles = np.r_[np.geomspace(1e-12, 1, 50), np.linspace(1, 2.5, 50)]
    X = np.c_[np.zeros(101), np.r_[0, angles]]
    np.testing.assert_allclose(all_distances(X, "haversine")[0, 1:], angles, rtol=2e-15)
    assert all_distances([[0.3, 0], [-0.3, np.pi]], "haversine")[0, 1] == pytest.approx(np.pi)


@pytest.mark.parametrize(
    ("metric", "X"),
    [
        ("haversine", [[np.pi / 2, 0], [np.pi / 2, 2], [np.float32(np.pi / 2), -1]]),
        ("haversine", [[0.4, np.pi], [0.4, -np.pi]]),
        ("correlation", [[1, 2, 7], [3, 6, 21], [1e15 + 1, 1e15 + 2, 1e15 + 7]]),
        ("correlation", [[-1, 0, 1], [-1.7e308, 0, 1.7e308], [0, 5e-324, 1e-323]]),
    ],
)
def test_rows_that_mean_the_same_are_one_point(metric, X):
    with pytest.raises(ValueError, match="only 1 sample"):
        mc.PHA(2, metric=metric).fit(X)


@pytest.mark.parametrize(
    ("metric", "X", "cause"),
    [
        ("correlation", [[1, 2], [0.1, 0.1]], "constant in row 1"),
        ("haversine", [[0, 0], [52.5, 13.4]], "latitude of 52.5 in row 1.*in radians"),
        ("haversine", [[0, 0], [0, np.inf]], "infinity at row 1, column 1"),
    ],
)
def test_a_bad_row_is_refused_with_its_cause(metric, X, cause):
    fit = mc.PHA(metric=metric).fit([[0, 1], [1, 0]])
    for call in (fit.fit, fit.predict):
        with pytest.raises(ValueError, match=cause):
            call(X)


def test_a_box_or_other_columns_are_refused():
    for metric in ("haversine", "correlation"):
        with pytest.raises(ValueError, match=f"box cannot be used.*{metric}"):
            mc.potential(np.eye(2), metric=metric, box=9)
    for d in (1, 3):
        with pytest.raises(ValueError, match=f"latitude and longitude, but X has {d}"):
            mc.potential(np.zeros((4, d)), metric="haversine")
