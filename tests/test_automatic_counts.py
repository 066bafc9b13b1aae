"""The counts that HCPC, PHA, CSPV and minimum linkage choose, where anyone can see the answer."""

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import same_partition

import manifoldc as mc

METHODS = {
    "HCPC": lambda X, **options: mc.HCPC(**options).fit_predict(X),
    "PHA": lambda X, **options: mc.PHA(**options).fit_predict(X),
    "CSPV": lambda X, **options: mc.CSPV(**options).fit_predict(X),
    "linkage": mc.minimum_linkage,
}
every_method = pytest.mark.parametrize("method", METHODS)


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
    is_split = [METHODS[method](ring(rng, n, d, spread)).max() > 0 for n in (2500, 3000, 4000)]
    assert sum(is_split) <= (1 if method == "HCPC" else 0)


@every_method
@pytest.mark.parametrize(
    ("count", "size", "d"), [(2, 15, 2), (5, 100, 1), (5, 50, 30), (8, 60, 8), (64, 40, 2)]
)
def test_separate_blobs_are_found(method, count, size, d, rng):
    X, truth = blobs(rng, grid(count, d, 20), size)
    assert same_partition(METHODS[method](X), truth)


@every_method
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


@every_method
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


def with_a_pile(rng, copies=2000, jitter=0.0):
    X, truth = blobs(rng, grid(3, 2, 12), 200)
    pile = X[0] + jitter * rng.normal(size=(copies, 2))
    return np.r_[X, pile], np.r_[truth, np.zeros(copies, int)]


PAST_THE_KNEE = {
    "pile": with_a_pile,
    "huge pile": lambda rng: with_a_pile(rng, 50_000),
    "blurred pile": lambda rng: with_a_pile(rng, 1000, 1e-9),
    "many": lambda rng: blobs(rng, grid(200, 2, 40), 12),
    "unequal": lambda rng: blobs(rng, grid(40, 2, 30), np.geomspace(10, 300, 40).astype(int)),
    "satellites": lambda rng: blobs(rng, grid(6, 8, 40), [1500] + [15] * 5),
}


@pytest.mark.parametrize("case", PAST_THE_KNEE)
def test_hcpc_loses_no_separate_cluster(case, rng):
    X, truth = PAST_THE_KNEE[case](rng)
    model, given = mc.HCPC(n_threads=2).fit(X), mc.HCPC(int(truth.max()) + 1).fit(X)
    assert same_partition(model.labels_, truth)
    assert_array_equal(given.linkage_, model.linkage_)
    assert np.all(np.bincount(truth, model.noise_mask_) <= np.bincount(truth) / 2)
    assert_array_equal(mc.HCPC(n_threads=1).fit_predict(X[::-1])[::-1], model.labels_)


def test_a_drowned_island_has_its_own_knee(rng):
    X = np.r_[blobs(rng, grid(5, 2, 40), [300, 100, 20, 12, 8])[0], [[500, 0], [500, 0.1]]]
    model = mc.HCPC().fit(X)
    noise = plain.noise_off_islands(plain.distances(X), model.potential_)
    assert_array_equal(model.noise_mask_, noise)
    assert noise[-2:].all()
    assert noise.sum() < plain.knee_noise(model.potential_).sum()


@pytest.mark.parametrize(("n_heavy", "pull"), [(1, 10), (12, 10), (13, 500)])
def test_only_a_few_piles_are_held_back(n_heavy, pull, rng):
    X, is_heavy = rng.normal(size=(200, 2)), np.arange(200) < n_heavy
    weight, held = np.where(is_heavy, 500, 1), np.where(is_heavy, pull, 1)
    model = mc.HCPC().fit(X, sample_weight=weight)
    pulls = (1 - np.eye(200)) / np.maximum(plain.distances(X), model.delta_)
    assert_allclose(-model.potential_, pulls @ held + (weight - 1) / model.delta_)


@pytest.mark.parametrize("clusterer", [mc.HCPC, mc.PHA])
def test_crowded_blobs_are_seldom_left_whole(clusterer, rng):
    samples = [blobs(rng, grid(4, 2, 4.5), 100)[0] for _ in range(20)]
    assert np.mean([clusterer().fit(X).n_clusters_ > 1 for X in samples]) >= 0.8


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
        by_valleys, by_ratio = plain.pha_counts(plain.distances(X), model.potential_)
        # Without a valley, the tests on the dense part decide whether the ratio counts.
        allowed = {max(by_valleys, by_ratio)} if by_valleys > 1 else {1, by_ratio}
        assert model.n_clusters_ in allowed
        counts.add(model.n_clusters_)
    assert counts >= {1, 3, 4, 9}


def test_linkage_counts_as_the_plain_rule_does(rng):
    seen = set()
    for X in borderline_samples(rng):
        count, proofs = plain.linkage_count(plain.distances(X[plain.coordinate_order(X)]))
        assert mc.minimum_linkage(X).max() + 1 == count
        seen |= proofs or {"none"}
    assert seen == {"none", "gap", "saddle", "valley", "channel"}
