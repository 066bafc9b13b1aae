import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import noisy_blobs
from scipy.linalg import eigh, subspace_angles
from scipy.sparse.csgraph import csgraph_from_dense, dijkstra
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import manifoldc as mc

both = pytest.mark.parametrize("embedder", [mc.NPE, mc.GNPE])
X, Y = load_wine(return_X_y=True)


def plain_npe(X, y, k, reg, ridge, graph_neighbors=None, decay=0, metric="euclidean"):
    X, dist = X - X.mean(axis=0), cdist(X, X, metric.replace("manhattan", "cityblock"))
    dist[(y[:, None] != y) | np.eye(len(X), dtype=bool)] = np.inf
    if graph_neighbors:
        dist[dist > np.sort(dist)[:, [graph_neighbors - 1]]] = np.inf
        dist = dijkstra(csgraph_from_dense(dist, np.inf), directed=False)
        np.fill_diagonal(dist, np.inf)
    residuals = np.zeros_like(X)
    for row, lengths in enumerate(dist):
        near = [j for j in np.argsort(lengths)[:k] if lengths[j] < np.inf]
        if near:
            gram = (X[near] - X[row]) @ (X[near] - X[row]).T
            penalty = (
                reg * gram.trace() * np.exp(decay * (lengths[near] / lengths[near].mean() - 1))
            )
            weights = np.linalg.solve(gram + np.diag(penalty), np.ones(len(near)))
            residuals[row] = X[row] - weights @ X[near] / weights.sum()
    loss = residuals.T @ residuals
    return eigh(loss + ridge * loss.trace() / len(loss) * np.eye(len(loss)), X.T @ X)


def accuracy(model, X, y, n_train, supervised):
    Z = model.fit(X[:n_train], y[:n_train] if supervised else None).transform(X)
    return KNeighborsClassifier(1).fit(Z[:n_train], y[:n_train]).score(Z[n_train:], y[n_train:])


@both
@given(
    seed=st.integers(0, 999),
    n_classes=st.sampled_from([1, 3, 30]),
    k=st.integers(1, 20),
    ridge=st.sampled_from([0, 0.5]),
    metric=st.sampled_from(["euclidean", "sqeuclidean", "manhattan", "cosine", "correlation"]),
)
def test_against_the_plain_version(embedder, seed, n_classes, k, ridge, metric):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(90, 7)) * np.arange(1, 8), rng.integers(n_classes, size=90)
    geodesic = {"graph_neighbors": 3, "decay": 2} if embedder is mc.GNPE else {}
    values, axes = plain_npe(X, y, k, 0.01, ridge, metric=metric, **geodesic)
    model = embedder(3, n_neighbors=k, reg=0.01, ridge=ridge, metric=metric, **geodesic).fit(X, y)
    assert subspace_angles(model.components_.T, axes[:, :3]).max() < 1e-7
    assert_allclose(model.eigenvalues_, values[:3], rtol=1e-7)
    if ridge == 0:
        assert_allclose(np.linalg.norm(model.components_, axis=1), 1)


@both
@pytest.mark.parametrize("y", [None, Y])
def test_shift_scale_order_and_constant_columns_change_nothing(embedder, y):
    rows = np.round(X * 256) / 256
    expected = embedder(3).fit_transform(rows, y)
    close = {"atol": 1e-5 * expected.std(), "rtol": 0}
    assert_allclose(embedder(3).fit_transform(rows + 1e9, y), expected, **close)
    assert_allclose(embedder(3).fit_transform(np.c_[rows, np.full(178, 0.1)], y), expected, **close)
    flipped = embedder(3).fit_transform(rows[::-1], None if y is None else y[::-1])
    assert_allclose(flipped[::-1], expected, **close)
    for scale in (1e-300, 1e300):
        assert_allclose(embedder(3).fit_transform(rows * scale, y) / scale, expected, **close)


@both
@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_order_changes_nothing_where_different_rows_are_one_point(embedder, metric):
    rows, y = np.r_[X, 2 * X, 4 * X], np.tile(Y, 3)
    forward = embedder(metric=metric).fit(rows, y)
    backward = embedder(metric=metric).fit(rows[::-1], y[::-1])
    assert_allclose(backward.components_, forward.components_, atol=1e-7)


@both
def test_the_metric_is_stored(embedder, tmp_path):
    mc.save(embedder(metric="cosine").fit(X), tmp_path / "model.npz")
    assert mc.load(tmp_path / "model.npz").metric == "cosine"


@both
def test_transform_is_one_product_with_fixed_signs(embedder):
    model = embedder(5).fit(X, Y)
    assert_allclose(
        model.transform(X + 1), (X + 1 - X.mean(axis=0)) @ model.components_.T, atol=1e-9
    )
    assert_array_equal(model.transform(X), embedder(5).fit_transform(X, Y))
    assert_array_equal(model.transform(X[7:8]), model.transform(X)[7:8])
    assert_array_equal(model.components_.max(axis=1), np.abs(model.components_).max(axis=1))


@both
def test_labels_in_any_form(embedder):
    expected, names = embedder().fit_transform(X, Y), np.array(["z", "b", "$a"])[Y]
    mixed = np.array([1, "1", (1,)], dtype=object)[Y]
    for y in (names, list(names), pd.Series(names, dtype="category"), Y * 2.0, Y[:, None], mixed):
        assert_allclose(embedder().fit_transform(X, y), expected, atol=1e-9)
    assert_array_equal(
        embedder(supervised=False).fit_transform(X, X[:, 0]), embedder().fit_transform(X)
    )


@both
@pytest.mark.parametrize("ridge", [None, 0, 1])
@pytest.mark.parametrize(
    ("rows", "y"),
    [
        (noisy_blobs(20, 300), np.arange(20) % 4),
        (noisy_blobs(40, 5), np.arange(40)),
        (noisy_blobs(40, 5), np.r_[np.zeros(37), 1, 1, 2]),
        (np.repeat(noisy_blobs(6, 4), 30, axis=0), None),
        (np.tile(noisy_blobs(20, 4), (4, 1)), np.repeat(np.arange(4), 20)),
        (noisy_blobs(200, 3) * [1e6, 1, 1], None),
        (np.eye(3), None),
    ],
    ids=["wide", "lone rows", "small classes", "copies", "same classes", "mixed units", "three"],
)
def test_awkward_data_embeds(embedder, ridge, rows, y):
    Z = embedder(ridge=ridge).fit_transform(rows, y)
    assert np.linalg.matrix_rank(Z / Z.std(axis=0)) == 2


@both
@pytest.mark.parametrize(
    ("rows", "y", "options", "cause"),
    [
        (X, X[:, 0], {}, "continuous.*supervised=False"),
        (X, X[:, 0].astype(object), {}, "continuous"),
        (X, Y[1:], {}, r"y must have shape \(178,\)"),
        (X, np.where(Y == 1, np.nan, Y), {}, "missing value .* row 59"),
        (X, ["a"] * 177 + [None], {}, "missing value at row 177"),
        (X, None, {"n_components": 14}, "has rank 13"),
        (X[:, :1] * [1, 2, 3] + 1e9, None, {}, "has rank 1"),
        (np.full((9, 3), 0.1), None, {}, "has rank 0"),
        (np.where(X[9, 4] == X, np.nan, X), Y, {}, "NaN at row 9, column 4"),
        (X, None, {"n_components": 0}, "n_components must be"),
        (X, None, {"ridge": -1}, "ridge must be"),
        (X, None, {"ridge": np.inf}, "ridge must be"),
        (X, None, {"metric": "precomputed"}, "needs coordinates"),
        (X, None, {"metric": "chebyshev"}, "metric must be one of"),
        (X * (np.arange(178) != 9)[:, None], Y, {"metric": "cosine"}, "only zeros in row 9,"),
        (X, None, {"reg": None}, "reg must be"),
        (np.arange(2200.0).reshape(-1, 2), None, {"n_neighbors": 1001}, "at most 1000"),
    ],
)
def test_refusals(embedder, rows, y, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        embedder(**options).fit(rows, y)


def test_classes_beat_pca_on_digits():
    digits = load_digits(return_X_y=True)
    assert accuracy(mc.GNPE(5), *digits, 900, True) > accuracy(PCA(5), *digits, 900, False) + 0.01


def test_geodesics_tell_close_strands_apart():
    gains = []
    for rng in map(np.random.default_rng, range(5)):
        angle, strand = rng.uniform(0, 2 * np.pi, 1000), rng.integers(5, size=1000)
        X = np.c_[np.cos(angle), np.sin(angle), np.cos(2 * angle) / 2, np.sin(2 * angle) / 2]
        X = np.c_[X, 0.4 * strand, np.zeros((1000, 3))] + rng.normal(0, 0.02, (1000, 8))
        gains.append(np.diff([accuracy(e(), X, strand, 500, False) for e in (mc.NPE, mc.GNPE)]))
    assert np.mean(gains) > 0.2


@both
def test_grid_search(embedder):
    pipeline = make_pipeline(embedder(), KNeighborsClassifier(3))
    grid = {f"{embedder.__name__.lower()}__n_components": [1, 4]}
    assert GridSearchCV(pipeline, grid, cv=3).fit(X, Y).best_score_ > 0.85
