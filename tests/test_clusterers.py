"""What every clusterer promises about its results."""

import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import CLUSTERERS, TRUTH, cases, for_three, noisy_blobs, same_partition, three_blobs
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage

import manifoldc as mc

every_clusterer = pytest.mark.parametrize("clusterer", CLUSTERERS)
counted = pytest.mark.parametrize("clusterer", [c for c in CLUSTERERS if c is not mc.CSPV])
with_noise = pytest.mark.parametrize(
    "clusterer", [c for c in CLUSTERERS if hasattr(c, "noise_mask_")]
)


def results(model):
    return [model.labels_, model.potential_, model.parent_, model.rho_, model.linkage_]


@counted
@given(case=cases(), share=st.floats(0, 1))
def test_cut_and_linkage_agree_with_a_fresh_fit(clusterer, case, share):
    model = clusterer(**case.options).fit(case.X)
    assert is_valid_linkage(model.linkage_)
    assert is_monotonic(model.linkage_)
    assert_array_equal(model.cut(model.n_clusters_), model.labels_)
    distinct = np.count_nonzero(model.linkage_[:, 2]) + 1
    for count in {2, max(int(share * distinct), 1), distinct}:
        labels = model.cut(count)
        sizes = np.bincount(labels)
        assert len(sizes) == count
        assert sizes[-1] > 0
        assert np.all(np.diff(sizes) <= 0)
        assert_array_equal(clusterer(count, **case.options).fit_predict(case.X), labels)
        if count < len(labels) - 1:  # SciPy makes at least one merge, and before 1.12 two
            assert same_partition(fcluster(model.linkage_, count, "maxclust"), labels)


@every_clusterer
@given(case=cases())
def test_centers_and_parents(clusterer, case):
    model = clusterer(**case.options).fit(case.X)
    lowest = [model.potential_[model.labels_ == c].min() for c in range(model.n_clusters_)]
    assert_array_equal(model.labels_[model.centers_], np.arange(model.n_clusters_))
    assert_array_equal(model.potential_[model.centers_], lowest)
    assert np.all(model.potential_[model.parent_] <= model.potential_)
    dist = plain.distances(case.X, **case.options)
    assert_allclose(model.rho_, dist[np.arange(len(dist)), model.parent_], rtol=1e-9)


@every_clusterer
@given(case=cases(), weighted=st.booleans())
def test_row_order_changes_nothing(clusterer, case, weighted):
    rng = np.random.default_rng(0)
    order = rng.permutation(len(case.X))
    weights = rng.choice([0, 0.1, 0.3, 2], len(order)) if weighted else np.ones(len(order))
    weights[0] = 1
    first = clusterer(**case.options).fit(case.X, sample_weight=weights)
    second = clusterer(**case.options).fit(case.X[order], sample_weight=weights[order])
    assert_array_equal(second.labels_, first.labels_[order])
    assert_array_equal(second.potential_, first.potential_[order])


@every_clusterer
@given(case=cases())
def test_whole_weights_equal_repeated_rows(clusterer, case):
    counts = np.random.default_rng(0).integers(0, 4, len(case.X))
    counts[0] = 1
    weighted = clusterer(**case.options).fit(case.X, sample_weight=counts)
    repeated = clusterer(**case.options).fit(np.repeat(case.X, counts, axis=0))
    assert_array_equal(np.repeat(weighted.labels_, counts), repeated.labels_)
    assert_array_equal(np.repeat(weighted.potential_, counts), repeated.potential_)
    assert_array_equal(weighted.labels_, repeated.predict(case.X))


@every_clusterer
@pytest.mark.parametrize("weight", [1e-40, 1 / 180, 1e40])
def test_the_scale_of_equal_weights_keeps_the_blobs(clusterer, weight):
    labels = for_three(clusterer).fit_predict(three_blobs(), sample_weight=np.full(180, weight))
    assert_array_equal(labels, TRUTH)


@every_clusterer
@given(case=cases(tied=False, min_rows=15))
def test_a_precomputed_matrix_equals_its_points(clusterer, case):
    if case.options["metric"] in ("sqeuclidean", "cosine"):
        case.options["metric"] = "euclidean"  # a count takes their roots, but not a matrix's
    direct = clusterer(**case.options).fit(case.X)
    model = clusterer(metric="precomputed").fit(plain.distances(case.X, **case.options))
    assert_allclose(model.potential_, direct.potential_, rtol=1e-8)
    assert same_partition(model.labels_, direct.labels_)
    new = case.X[::2] * 1.01 + 0.01
    found = model.predict(plain.distances(new, case.X, **case.options))
    assert same_partition(found, direct.predict(new))


@every_clusterer
def test_a_precomputed_matrix_with_repeated_and_weightless_rows(clusterer):
    rows = np.r_[np.arange(180), np.arange(0, 180, 3)]
    X, weights = three_blobs()[rows], np.arange(len(rows)) % 5 > 0
    direct = for_three(clusterer).fit(X, sample_weight=weights)
    model = for_three(clusterer, metric="precomputed").fit(
        plain.distances(X), sample_weight=weights
    )
    assert_array_equal(model.labels_, direct.labels_)
    assert_allclose(model.potential_, direct.potential_)
    assert_array_equal(model.predict(plain.distances(X)), model.labels_)


@every_clusterer
def test_a_box_joins_what_its_edge_divides(clusterer):
    X = three_blobs() + 50 * np.random.default_rng(0).integers(-3, 4, (180, 2))
    assert_array_equal(for_three(clusterer, box=50).fit_predict(X), TRUTH)


@every_clusterer
@given(case=cases())
def test_predict_takes_the_label_of_a_nearest_row(clusterer, case):
    model = clusterer(**case.options).fit(case.X)
    assert_array_equal(model.predict(case.X), model.labels_)
    new = case.X[::-1] + np.random.default_rng(0).integers(1, 5, case.X.shape) / 2
    labels, dist = model.predict(new), plain.distances(new, case.X, **case.options)
    to_label = np.where(labels[:, None] == model.labels_, dist, np.inf).min(axis=1)
    assert_allclose(to_label, dist.min(axis=1), rtol=1e-9)
    assert_array_equal([model.predict(row[None])[0] for row in new[:20]], labels[:20])


@with_noise
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan"])
def test_unassigned_noise(clusterer, metric):
    X = noisy_blobs(800, 2)
    model = clusterer(assign_noise=False, metric=metric).fit(X)
    assert model.noise_mask_.any()
    assert_array_equal(model.labels_ == -1, model.noise_mask_)
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.cut(2), clusterer(2, assign_noise=False, metric=metric).fit_predict(X))
    assert_array_equal(model.predict([[500, 0], [1e300, -1e300]]), [-1, -1])
    assert_array_equal(model.predict(X[model.centers_] + 1e-3), np.arange(model.n_clusters_))
    assert clusterer(metric=metric).fit(X).predict([[1e300, -1e300]])[0] >= 0


@with_noise
def test_a_count_is_met_even_by_clusters_of_noise(clusterer):
    labels = clusterer(200, assign_noise=False).fit_predict(noisy_blobs(200, 2))
    assert sorted(labels) == list(range(200))


@every_clusterer
@pytest.mark.parametrize("sentinel", [1e12, -1e150])
def test_a_sentinel_row(clusterer, sentinel):
    X = three_blobs()
    model, clean = for_three(clusterer).fit(np.vstack([X, [sentinel] * 2])), clusterer().fit(X)
    assert_allclose(model.potential_[:-1], clean.potential_, rtol=1e-9)
    if hasattr(model, "noise_mask_"):
        assert model.noise_mask_[-1]
        assert_array_equal(model.labels_[:-1], TRUTH)
        assert np.sum(model.noise_mask_[:-1] != clean.noise_mask_) <= 4
    else:
        assert np.sum(model.labels_ == model.labels_[-1]) == 1


@every_clusterer
@pytest.mark.parametrize(
    "X", [[[4.0]], [[0], [1]], [[0], [1], [9]], np.ones((50, 3)), [[0, -0.0]] * 2]
)
def test_the_smallest_inputs(clusterer, X):
    model = clusterer().fit(X)
    assert all(np.isfinite(result).all() for result in results(model))
    assert_array_equal(model.predict(X), model.labels_)
    assert model.n_clusters_ <= len(np.unique(X, axis=0))


@every_clusterer
@pytest.mark.parametrize(("n", "d"), [(5000, 2), (1500, 20)])
@pytest.mark.parametrize("options", [{}, {"metric": "manhattan", "box": 30}])
def test_same_bits_on_any_threads_and_instruction_set(clusterer, n, d, options, use_simd):
    X = np.round(noisy_blobs(n, d), 1)
    assert use_simd("baseline") == "baseline"
    expected = results(clusterer(n_threads=1, **options).fit(X))
    for simd, n_threads in [("avx2", 2), ("avx512", 5)]:
        use_simd(simd)
        found = results(clusterer(n_threads=n_threads, **options).fit(X))
        assert [each.tobytes() for each in found] == [each.tobytes() for each in expected]


@every_clusterer
def test_a_refit_keeps_nothing(clusterer):
    model = clusterer().fit(noisy_blobs(500, 3), sample_weight=np.arange(500))
    model.predict([[0, 0, 0]])
    assert len(results(model)[-1]) == 499
    fresh = clusterer().fit(three_blobs())
    for found, expected in zip(results(model.fit(three_blobs())), results(fresh), strict=True):
        assert_array_equal(found, expected)
    assert_array_equal(model.predict(three_blobs()), fresh.labels_)


@every_clusterer
def test_later_changes_by_the_caller_do_not_reach_the_fit(clusterer):
    X, box = three_blobs(), np.array([90.0, 90.0])
    model = for_three(clusterer, box=box)
    labels = model.fit_predict(X)
    X[:], box[:], labels[:] = 0, 1, 7
    model.set_params(metric="cosine")
    assert_array_equal(model.predict(three_blobs()), TRUTH)
