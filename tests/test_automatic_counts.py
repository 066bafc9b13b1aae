"""The counts that HCPC, PHA, CSPV and minimum linkage choose, where anyone can see the answer."""

import numpy as np
import plain
import pytest
from numpy.testing import assert_array_equal
from samples import same_partition

import manifoldc as mc

METHODS = {
    "HCPC": lambda X, **options: mc.HCPC(**options).fit_predict(X),
    "PHA": lambda X, **options: mc.PHA(**options).fit_predict(X),
    "CSPV": lambda X, **options: mc.CSPV(**options).fit_predict(X),
    "linkage": mc.minimum_linkage,
}
every_method = pytest.mark.parametrize("method", METHODS)
# With a pile, HCPC's knee calls whole clusters noise, and then no count gives them back.
without_a_knee = pytest.mark.parametrize("method", ["PHA", "CSPV", "linkage"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def blobs(rng, centers, sizes):
    truth = np.repeat(np.arange(len(centers)), sizes)
    X = np.asarray(centers, float)[truth]
    return X + rng.normal(size=X.shape), truth


def grid(count, d, step):
    side = int(np.ceil(count ** (1 / d)))
    return step * (np.arange(count)[:, None] // float(side) ** np.arange(d) % side)


def ring(rng, n, d, spread=0.05):
    angle = rng.uniform(0, 2 * np.pi, n)
    X = rng.normal(0, spread, (n, max(d, 2)))
    X[:, :2] += np.c_[np.cos(angle), np.sin(angle)]
    return X


FEATURELESS = {
    "gaussian": lambda rng, n, d: rng.normal(size=(n, d)),
    "box": lambda rng, n, d: rng.uniform(size=(n, d)),
    "ring": ring,
    "lattice": lambda rng, n, d: grid(n, d, rng.uniform(0.1, 1)),
}


@every_method
@pytest.mark.parametrize("shape", FEATURELESS)
def test_a_featureless_sample_stays_whole(method, shape, rng):
    sizes = [30] * 4 + [100] * 4 + [400] * 3 + [1500]
    samples = [FEATURELESS[shape](rng, n, d) for n in sizes for d in (1, 2, 3, 8, 30)]
    assert np.mean([METHODS[method](X).max() == 0 for X in samples]) >= 0.95


@every_method
@pytest.mark.parametrize(("d", "spread"), [(2, 0), (8, 0.05), (30, 0.1)])
def test_a_crowded_ring_stays_whole(method, d, spread, rng):
    for n in (2500, 3000, 4000):
        assert METHODS[method](ring(rng, n, d, spread)).max() == 0


@every_method
@pytest.mark.parametrize(
    ("count", "size", "d"), [(2, 15, 2), (5, 100, 1), (5, 50, 30), (8, 60, 8), (64, 40, 2)]
)
def test_separate_blobs_are_found(method, count, size, d, rng):
    X, truth = blobs(rng, grid(count, d, 20), size)
    assert same_partition(METHODS[method](X), truth)


@without_a_knee
@pytest.mark.parametrize("sizes", [[12] * 300, [1000, 300, 100, 40], np.arange(100) % 8 + 16])
def test_many_or_unequal_blobs_are_found(method, sizes, rng):
    X, truth = blobs(rng, grid(len(sizes), 2, 40), sizes)
    assert same_partition(METHODS[method](X), truth)


@every_method
def test_a_far_blob_does_not_hide_near_ones(method, rng):
    X, truth = blobs(rng, [*grid(4, 2, 12), [1e5, 1e5]], 200)
    assert same_partition(METHODS[method](X), truth)


@every_method
def test_blobs_that_touch_are_counted(method, rng):
    assert METHODS[method](blobs(rng, grid(12, 2, 7), 150)[0]).max() == 11


@every_method
@pytest.mark.parametrize("count", [1, 3])
def test_repeating_every_row_changes_nothing(method, count, rng):
    X, truth = blobs(rng, grid(count, 2, 12), 100)
    assert same_partition(METHODS[method](np.repeat(X, 40, axis=0)), np.repeat(truth, 40))


@every_method
def test_repeating_one_row_does_not_split_a_blob(method, rng):
    X = rng.normal(size=(500, 2))
    assert METHODS[method](np.r_[X, np.tile(X[0], (2000, 1))]).max() == 0


@without_a_knee
@pytest.mark.parametrize(("row", "label"), [([0.5, 0], 0), ([-30, -30], 3)])
def test_a_pile_is_a_cluster_only_if_it_stands_apart(method, row, label, rng):
    X, truth = blobs(rng, grid(3, 2, 12), 400)
    labels = METHODS[method](np.r_[X, np.tile(row, (2000, 1))])
    assert same_partition(labels, np.r_[truth, np.full(2000, label)])


@every_method
@pytest.mark.parametrize("count", [1, 2, 5, 12])
def test_a_few_piles_are_clusters(method, count, rng):
    truth = np.repeat(np.arange(count), rng.integers(3, 500, count))
    assert same_partition(METHODS[method](rng.normal(size=(count, 3))[truth]), truth)


@every_method
@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan", "haversine", "precomputed"])
@pytest.mark.parametrize("count", [1, 4])
def test_other_metrics(method, metric, count, rng):
    X, truth = blobs(rng, grid(count, 2, 14), 100)
    X = plain.distances(X) if metric == "precomputed" else X / 100
    assert same_partition(METHODS[method](X, metric=metric), truth)


@pytest.mark.parametrize("count", [1, 3])
def test_linkage_counts_from_given_groups(count, rng):
    X, truth = blobs(rng, grid(count, 2, 14), 200)
    assert same_partition(mc.minimum_linkage(X, groups=2 * truth + (X[:, 0] % 14 < 7)), truth)


@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.parametrize(("fraction", "count"), [(0.02, 3), (0.2, 2)])
def test_a_raised_floor_binds(spread, fraction, count, rng):
    X = np.repeat([[0, 0], [50, 0], [0, 30]], [200, 200, 40], axis=0)
    X = X + spread * rng.normal(size=X.shape)
    assert mc.minimum_linkage(X, min_cluster_fraction=fraction).max() + 1 == count


@pytest.mark.parametrize("clusterer", [mc.HCPC, mc.PHA])
def test_the_count_is_a_cut_of_the_same_hierarchy(clusterer, rng):
    X = blobs(rng, grid(64, 2, 20), 80)[0]
    model = clusterer(n_threads=2).fit(X)
    assert_array_equal(model.cut(model.n_clusters_), model.labels_)
    assert_array_equal(clusterer(model.n_clusters_).fit(X).linkage_, model.linkage_)
    assert_array_equal(clusterer(n_threads=1).fit_predict(X[::-1])[::-1], model.labels_)


def borderline_samples(rng):
    """Yield samples that lie on either side of each test's bar."""
    for step in np.linspace(0, 1, 7):
        yield blobs(rng, grid(3, 2, 3.5 + 3 * step), [150, 100, 50])[0]
        yield blobs(rng, grid(4, 8, 5 + 5 * step), 40)[0]
        yield blobs(rng, grid(9, 2, 6 + 20 * step), 6)[0]
        X = rng.uniform(size=(300, 2)) * [0.2, 3]
        yield X + np.outer(X[:, 0] > 0.1, [0.05 + 0.15 * step, 0])


@every_method
def test_a_shuffled_matrix_gives_the_count_of_its_points(method, rng):
    for X in borderline_samples(rng):
        matrix = plain.distances(rng.permutation(X))
        assert METHODS[method](matrix, metric="precomputed").max() == METHODS[method](X).max()


def test_pha_counts_as_the_plain_rule_does(rng):
    counts = set()
    for X in borderline_samples(rng):
        model = mc.PHA().fit(X)
        assert model.n_clusters_ == plain.pha_count(plain.distances(X), model.potential_)
        counts.add(model.n_clusters_)
    assert counts >= {1, 3, 4, 9}


def test_linkage_counts_as_the_plain_rule_does(rng):
    seen = set()
    for X in borderline_samples(rng):
        count, proofs = plain.linkage_count(plain.distances(X[plain.coordinate_order(X)]))
        assert mc.minimum_linkage(X).max() + 1 == count
        seen |= proofs or {"none"}
    assert seen == {"none", "gap", "saddle", "valley", "channel"}
