"""Approximate neighbours, against the exact ones."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import manifoldc as mc


def classes(n, d=33, count=12, seed=0):
    """Return float32 rows of well separated classes with 10 inner dimensions, and the classes."""
    rng = np.random.default_rng(seed)
    y = rng.integers(count, size=n)
    axes = rng.normal(size=(count, 10, d)) / 3
    X = 3 * rng.normal(size=(count, d))[y] + np.einsum(
        "ni,nid->nd", rng.normal(size=(n, 10)), axes[y]
    )
    return (X + 0.1 * rng.normal(size=(n, d))).astype(np.float32), y


def sheet(n, d=32, inner=12, seed=0):
    """Return one curved piece, on which a walk misses some neighbours."""
    rng = np.random.default_rng(seed)
    return np.tanh(rng.normal(size=(n, inner)) @ rng.normal(size=(inner, d)) / 3).astype(np.float32)


def lists(X, k=12, **options):
    graph = mc.neighbor_graph(X, k, **options)
    entries = graph.indptr[:-1, None] + np.arange(k)
    return graph.indices[entries], graph.data[entries]


def recalls(X, k=12, **options):
    """Return, for each row, the share of its list that is as near as its true kth neighbour."""
    last = lists(X, k, **options)[1][:, -1:]
    return (lists(X, k, exact=False, **options)[1] <= last * (1 + 1e-12)).mean(axis=1)


@pytest.mark.parametrize("k", [1, 12, 40])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "correlation"])
def test_most_neighbours_are_found_at_their_true_distances(k, metric):
    X = sheet(3001)
    indices, distances = lists(X, k, exact=False, metric=metric)
    true = cdist(X[::10], X, metric)
    assert np.allclose(distances[::10], np.take_along_axis(true, indices[::10], 1), rtol=1e-10)
    assert (np.diff(distances) >= 0).all()
    assert (np.diff(np.sort(np.c_[indices, np.arange(len(X))])) > 0).all()
    assert recalls(X, k, metric=metric).mean() >= 0.95


def test_the_option_chooses_the_search():
    small, large = sheet(3000), sheet(9000, d=256, inner=10)
    assert recalls(small).mean() < 1
    assert np.array_equal(lists(small, exact=None)[0], lists(small)[0])
    assert np.array_equal(lists(large, exact=None)[1], lists(large, exact=False)[1])
    with pytest.raises(TypeError, match="exact must be True or False"):
        mc.GHCPC(exact="no").fit(small)


def test_the_default_stays_exact_where_the_tree_excludes_most_points():
    X = sheet(9000, d=256, inner=2)
    assert np.array_equal(lists(X, exact=None)[1], lists(X)[1])


def test_data_without_structure_gets_more_work():
    assert recalls(np.random.default_rng(0).normal(size=(5000, 64))).mean() >= 0.95


@pytest.mark.parametrize("options", [{"metric": "manhattan"}, {"box": 5.0}])
def test_other_spaces_are_searched_exactly(options):
    X = sheet(700)
    assert np.array_equal(lists(X, exact=False, **options)[1], lists(X, **options)[1])


def test_a_hub_does_not_hide_the_other_neighbours():
    X = sheet(4000, inner=8)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    X[0] = 0
    assert recalls(X).mean() >= 0.95


@pytest.mark.parametrize("distance", [2, 3, 30, 1e15])
@pytest.mark.parametrize("seed", range(6))
def test_small_far_groups_find_each_other(distance, seed):
    rng = np.random.default_rng(seed)
    sizes = [2, 3, 5, 8, 13, 20, 40] * 4
    group = np.repeat(np.arange(len(sizes)), sizes)
    far = distance * rng.normal(size=(len(sizes), 33))[group]
    far += distance / 5 * rng.normal(size=far.shape)
    indices = lists(np.r_[far, classes(6000)[0]], exact=False)[0][: len(far)]
    n_mates = (np.r_[group, np.full(6000, -1)][indices] == group[:, None]).sum(axis=1)
    assert np.array_equal(n_mates, np.minimum(np.array(sizes)[group] - 1, 12))


@pytest.mark.parametrize("jitter", [0, 1e-9, 1e-4])
def test_copies_and_near_copies_get_their_exact_neighbours(jitter):
    X = classes(3000)[0].astype(float)
    X[:600] = X[:10].repeat(60, axis=0) + jitter * np.random.default_rng(2).normal(size=(600, 33))
    assert (recalls(X)[:600] == 1).all()


@pytest.mark.parametrize("rounded", [False, True])
def test_threads_row_order_and_precision_change_no_bit(rounded):
    X = classes(4000)[0]
    X = X.round() if rounded else X
    new = classes(500, seed=1)[0]
    order = np.random.default_rng(3).permutation(len(X))
    first = mc.GHCPC(exact=False, n_threads=1).fit(X)
    for rows in (X[order], X[order].astype(float), np.asfortranarray(X[order])):
        second = mc.GHCPC(exact=False, n_threads=3).fit(rows)
        assert np.array_equal(first.potential_[order], second.potential_)
        assert np.array_equal(first.labels_[order], second.labels_)
        assert np.array_equal(first.linkage_[:, 2], second.linkage_[:, 2])
        assert np.array_equal(first.predict(new), second.predict(new))


@pytest.mark.parametrize("scale", [1e-40, 1, 1e36])
def test_floats_that_are_read_in_place_give_the_bits_of_a_copy(scale, use_simd):
    table = (classes(1500, d=303)[0].astype(float) * scale).astype(np.float32)
    table[:50] = table[50]
    X = table[::-1, 1:-1]
    expected = lists(X.astype(float), exact=False)
    for simd in ("baseline", "avx2", "avx512"):
        use_simd(simd)
        assert np.array_equal(lists(X, exact=False), expected)
    table[7, 9] = np.nan
    with pytest.raises(ValueError, match="NaN at row 1492, column 8"):
        lists(X, exact=False)


def test_many_small_far_groups_are_kept():
    rng = np.random.default_rng(5)
    group = np.arange(200).repeat(8)
    far = 30 * rng.normal(size=(200, 33))[group] + 3 * rng.normal(size=(len(group), 33))
    indices = lists(np.r_[far, classes(6000)[0]], exact=False)[0][: len(far), :7]
    assert (indices // 8 == group[:, None]).mean() > 0.995


def test_weights_act_as_copies():
    X = classes(2000)[0]
    weights = np.random.default_rng(4).integers(3, size=len(X))
    weighted = mc.GHCPC(exact=False).fit(X, sample_weight=weights)
    repeated = mc.GHCPC(exact=False).fit(X.repeat(weights, axis=0))
    assert np.array_equal(weighted.potential_.repeat(weights), repeated.potential_)


def test_clusters_are_those_of_the_exact_fit():
    X = classes(5000)[0]
    exact, approximate = (mc.GHCPC(exact=flag).fit(X).labels_ for flag in (True, False))
    assert adjusted_rand_score(exact, approximate) > 0.99


@pytest.mark.parametrize("k", [1, 12])
def test_bridges_join_all_pieces_and_are_nearly_the_shortest(k):
    X = classes(3000, count=30)[0]

    def total_length(exact):
        options = {"sources": 0, "return_predecessors": True, "exact": exact}
        distances, before = mc.geodesic_distances(X, k, **options)
        assert np.isfinite(distances).all()
        steps = distances[0, 1:] - distances[0, before[0, 1:]]
        return np.sort(steps)[-29:].sum()

    assert total_length(False) == pytest.approx(total_length(True), rel=0.04)


def test_a_prediction_is_nearly_always_exact_and_needs_no_other_row():
    X = classes(5000, count=60)[0]
    fitted, new = X[:4000], X[4000:]
    model = mc.GHCPC(300, exact=False).fit(fitted)
    labels = model.predict(new)
    nearest = model.labels_[cdist(new, fitted).argmin(axis=1)]
    assert (labels == nearest).mean() > 0.98
    assert np.array_equal(model.predict(new[::-7]), labels[::-7])
    assert np.array_equal(model.predict(fitted), model.labels_)
    assert np.array_equal(model.set_params(exact=True).predict(new), nearest)


def test_predictions_reach_small_classes_that_are_all_equally_far_apart():
    X = classes(6000, d=128, count=250)[0]
    model = mc.GHCPC(250, exact=False).fit(X[:5000])
    labels = model.predict(X[5000:])
    assert (labels == model.set_params(exact=True).predict(X[5000:])).mean() > 0.98


@pytest.mark.parametrize("embedder", [mc.NPE, mc.GNPE])
def test_embeddings_take_the_option(embedder):
    X = sheet(3000)
    exact, approximate = (embedder(exact=flag).fit(X).eigenvalues_ for flag in (True, False))
    assert np.allclose(exact, approximate, rtol=0.05)
    assert not np.array_equal(exact, approximate)
