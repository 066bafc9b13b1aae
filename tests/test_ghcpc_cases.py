"""GHCPC's defaults on inputs whose answer anyone can see. A truth of -1 is background."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import same_partition
from scipy import sparse
from scipy.cluster.hierarchy import fcluster
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, pairwise_distances

import manifoldc as mc

CORNERS = np.array([[0.0, 0], [13, 2], [4, 14]])


def blobs(rng, centres, sizes, widths=1.0):
    centres = np.asarray(centres, float)
    truth = np.repeat(np.arange(len(centres)), sizes)
    widths = np.broadcast_to(widths, len(centres))[truth, None]
    return centres[truth] + widths * rng.normal(size=(len(truth), centres.shape[1])), truth


def grid(side, d, step):
    return step * np.indices([side] * d).reshape(d, -1).T


def whole(X):
    return X, np.zeros(len(X), int)


def added(case, rows, label):
    return np.vstack([case[0], rows]), np.r_[case[1], np.full(len(rows), label)]


def copied(rng, case, copies, error=0.0):
    X, truth = (np.repeat(each, copies, axis=0) for each in case)
    return X + error * rng.normal(size=X.shape), truth


def rounded_column(rng):
    X, truth = blobs(rng, CORNERS, 800)
    return np.c_[X[:, 0], X[:, 1].round()], truth


def faces(rng):
    X, truth = blobs(rng, rng.normal(size=(21, 96)), [400] + [6] * 20, 0.4)
    return X / np.linalg.norm(X, axis=1, keepdims=True), truth


def junk_among_embeddings(rng):
    case = blobs(rng, rng.normal(size=(15, 150)), 60, 0.8)
    X, truth = added(case, rng.normal(size=(90, 150)), -1)
    return X / np.linalg.norm(X, axis=1, keepdims=True), truth


def crystal(_):
    X = grid(16, 3, 1.0)
    return whole(X[X.sum(axis=1) % 2 == 0])


def circle(rng, n, radius, width):
    angle = rng.uniform(0, 2 * np.pi, n)
    return rng.normal(radius * np.c_[np.cos(angle), np.sin(angle)], width)


def cusps(rng):
    """Sixteen clusters whose flanks overlap, and whose density rises steeply to each centre."""
    X, _ = blobs(rng, grid(4, 2, 3.5), 300, 0)
    return X + circle(rng, len(X), 1, 0) * rng.normal(0, 1.6, (len(X), 1))


CASES = {
    "two triples": lambda rng: blobs(rng, [[0], [200]], 3),
    "two dozens far apart": lambda rng: blobs(rng, [[0, 0], [1e6, 0]], 12),
    "2,025 dozens far apart": lambda rng: blobs(rng, grid(45, 2, 1e6), 12),
    "small groups": lambda rng: blobs(rng, grid(6, 3, 70), rng.integers(3, 13, 216)),
    "rare faces": faces,
    "a triple beside a blob": lambda rng: blobs(rng, [[0, 0], [60, 0]], [3000, 3], [1, 0.2]),
    "a satellite": lambda rng: blobs(rng, [[0, 0], [30, 30]], [50_000, 15]),
    "a far blob": lambda rng: blobs(rng, [*grid(2, 2, 8), [1e7, 1e7]], 400),
    "a touching pair and a far blob": lambda rng: blobs(rng, [[0, 0], [4.8, 0], [90, 0]], 600),
    "a sparse ring round a dense dot": lambda rng: added(
        blobs(rng, [[0, 0]], 300, 0.03), circle(rng, 120, 1, 0.03), 1
    ),
    "unequal widths": lambda rng: blobs(rng, [[0, 0], [12, 0], [150, 0]], 300, [0.1, 1, 10]),
    "sparse beside dense": lambda rng: blobs(rng, [[0, 0], [20, 20]], [3000, 300], [0.05, 2]),
    "a Gaussian": lambda rng: whole(rng.normal(size=(3000, 2))),
    "a wide Gaussian": lambda rng: whole(rng.normal(size=(3000, 30))),
    "a long line": lambda rng: whole(rng.uniform(size=(20_000, 1))),
    "two bumps on a line": lambda rng: blobs(rng, [[0], [8]], 1500),
    "a box": lambda rng: whole(rng.uniform(size=(5000, 3))),
    "a lattice": lambda _: whole(grid(50, 2, 1.0)),
    "a crystal": crystal,
    "flat colours": lambda rng: blobs(rng, 255 * np.eye(3), [500, 300, 40], 0),
    "flat colours with noise": lambda rng: blobs(rng, 255 * np.eye(3), [500, 300, 40], 1e-9),
    "a bump of whole numbers": lambda rng: whole(rng.normal(0, 1.5, (5000, 1)).round()),
    "far bumps": lambda rng: (lambda X, y: (X.round(), y))(*blobs(rng, [[0], [90], [999]], 5000)),
    "a far pile": lambda rng: added(blobs(rng, CORNERS, 300), np.full((4000, 2), -25.0), 3),
    "a pile in a blob": lambda rng: added(blobs(rng, CORNERS, 300), np.zeros((2000, 2)), 0),
    "a jittered pile in a blob": lambda rng: added(
        blobs(rng, CORNERS, 300), rng.normal(0, 1e-7, (2000, 2)), 0
    ),
    "jittered copies": lambda rng: copied(rng, blobs(rng, CORNERS, 150), 20, 1e-3),
    "visits": lambda rng: copied(
        rng, blobs(rng, grid(3, 2, 30), 80), np.minimum(rng.zipf(1.7, 720), 500), 1e-3
    ),
    "a rounded column": rounded_column,
    "spots": lambda rng: added(
        blobs(rng, 10 + grid(4, 2, 30), 30, 0.7), rng.uniform(0, 110, (1500, 2)), -1
    ),
    "a star cluster": lambda rng: added(
        blobs(rng, np.full((1, 5), 0.5), 200, 0.07), rng.normal(size=(8000, 5)), -1
    ),
    "junk among embeddings": junk_among_embeddings,
}
every_case = pytest.mark.parametrize("name", CASES)


def assert_right(model, truth):
    real = truth >= 0
    assert model.n_clusters_ == truth.max() + 1
    assert adjusted_rand_score(truth[real], model.labels_[real]) > 0.97
    if real.all():
        assert model.noise_mask_.mean() <= 0.02
    else:
        assert model.noise_mask_[real].mean() < 0.1
        assert model.noise_mask_[~real].mean() > 0.85


@every_case
def test_the_defaults_are_right(name):
    X, truth = CASES[name](np.random.default_rng(0))
    assert_right(mc.GHCPC().fit(X), truth)


@every_case
def test_the_results_agree_with_each_other(name):
    X, _ = CASES[name](np.random.default_rng(1))
    model = mc.GHCPC(assign_noise=False).fit(X)
    assert_array_equal(model.cut(model.n_clusters_), model.labels_)
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.labels_ < 0, model.outlier_score_ > 1)
    assert model.suggested_counts_[0] == model.n_clusters_
    assert np.all(model.probabilities_[model.noise_mask_] < 0.5)
    kept = model.labels_ >= 0
    read = fcluster(model.linkage_, model.n_clusters_, "maxclust")
    assert same_partition(read[kept], model.labels_[kept])

    order = np.random.default_rng(2).permutation(len(X))
    shuffled = mc.GHCPC(assign_noise=False, n_threads=1).fit(X[order])
    assert_array_equal(shuffled.labels_, model.labels_[order])
    assert_array_equal(shuffled.probabilities_, model.probabilities_[order])


@pytest.mark.parametrize("error", [1e-13, 1e-9, 1e-6])
@pytest.mark.parametrize("copies", [2, 3, 12, 13, 40])
def test_rounding_error_gives_the_result_of_exact_copies(copies, error):
    rng = np.random.default_rng(copies)
    case = blobs(rng, CORNERS, 120)
    exact = mc.GHCPC().fit(copied(rng, case, copies)[0])
    model = mc.GHCPC().fit(copied(rng, case, copies, error)[0])
    assert same_partition(model.labels_, exact.labels_)
    assert_array_equal(model.noise_mask_, exact.noise_mask_)


@pytest.mark.parametrize("route", [pairwise_distances, mc.neighbor_graph])
def test_repeats_give_the_same_clusters_by_every_route(route):
    rng = np.random.default_rng(0)
    X, truth = copied(rng, blobs(rng, 9 * rng.normal(size=(3, 20)), 50), 15)
    assert_right(mc.GHCPC(metric="precomputed").fit(route(X)), truth)


@pytest.mark.parametrize("seed", range(6))
def test_jittered_visits_give_the_clusters_of_their_counts(seed):
    rng = np.random.default_rng(seed)
    X, truth = blobs(rng, grid(4, 2, 30), 60)
    visits = np.minimum(rng.zipf(1.7, len(X)), 300)
    rows, truth = copied(rng, (X, truth), visits, 1.5e-3)
    assert same_partition(mc.GHCPC().fit_predict(rows), truth)


@pytest.mark.parametrize("distance", [1e3, 1e5, 1e9])
@pytest.mark.parametrize("n_far", [1, 4, 11, 40])
def test_far_rows_leave_the_clusters_alone(n_far, distance):
    rng = np.random.default_rng(n_far)
    X, truth = blobs(rng, CORNERS, 150)
    labels = mc.GHCPC().fit_predict(np.vstack([X, distance * rng.normal(size=(n_far, 2))]))
    assert same_partition(labels[: len(X)], truth)


def test_the_flanks_of_peaked_clusters_are_not_background():
    model = mc.GHCPC().fit(cusps(np.random.default_rng(0)))
    assert abs(model.n_clusters_ - 16) <= 1
    assert model.noise_mask_.mean() < 0.05


def test_a_row_with_no_edges_is_noise():
    X, truth = added(blobs(np.random.default_rng(0), CORNERS, 100), grid(2, 2, 99) + 50, -1)
    lengths = cdist(X, X)
    model = mc.GHCPC(metric="precomputed").fit(sparse.csr_array(lengths * (lengths < 3)))
    assert_right(model, truth)
    assert model.noise_mask_[-4:].all()


@pytest.mark.parametrize("floor", [5, 50, 200, 2000])
@pytest.mark.parametrize("centres", [[[0, 0]], [[0, 0], [5, 0]]])
def test_a_floor_below_every_size_changes_nothing(centres, floor):
    X, _ = blobs(np.random.default_rng(0), centres, 3000)
    plain, model = mc.GHCPC().fit(X), mc.GHCPC(min_cluster_size=floor).fit(X)
    assert model.n_clusters_ == len(centres)
    assert_array_equal(model.labels_, plain.labels_)
    assert_array_equal(model.outlier_score_, plain.outlier_score_)


def test_a_group_under_the_floor_joins_what_it_touches_or_is_noise():
    X, truth = blobs(np.random.default_rng(0), [[0, 0], [6, 0], [40, 40]], [1500, 500, 300])
    assert mc.GHCPC().fit(X).n_clusters_ == 3
    model = mc.GHCPC(min_cluster_size=800, assign_noise=False).fit(X)
    assert model.n_clusters_ == 1
    assert np.mean(model.labels_[truth < 2] == 0) > 0.98
    assert np.all(model.labels_[truth == 2] == -1)
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("assign_noise", [False, True])
def test_there_are_no_clusters_if_none_reaches_the_floor(assign_noise, tmp_path):
    X, truth = blobs(np.random.default_rng(0), 3 * CORNERS, 50)
    mc.save(mc.GHCPC(min_cluster_size=51, assign_noise=assign_noise).fit(X), tmp_path / "model")
    model = mc.load(tmp_path / "model")
    assert (model.n_clusters_, len(model.centers_), len(model.cluster_scores_)) == (0, 0, 0)
    assert model.noise_mask_.all()
    for labels in (model.labels_, model.cut(0), model.predict(X)):
        assert_array_equal(labels, -1)
    assert same_partition(model.cut(3), truth)


@pytest.mark.parametrize("route", ["euclidean", "sqeuclidean", "graph"])
def test_min_gap_joins_exactly_the_clusters_that_come_closer(route):
    X, _ = blobs(np.random.default_rng(0), [[0, 0], [12, 0], [30, 0], [99, 0]], 100)
    metric = "precomputed" if route == "graph" else route
    lengths = cdist(X, X, "euclidean" if route == "graph" else route)
    given = sparse.csr_array(lengths) if route == "graph" else X
    plain = mc.GHCPC(metric=metric, assign_noise=False).fit(given)
    members = [plain.labels_ == label for label in plain.labels_[np.arange(4) * 100]]
    gaps = sorted(lengths[np.ix_(*members[i : i + 2])].min() for i in range(3))
    for joined, gap in enumerate(gaps):
        for factor, count in ((0.999, 4 - joined), (1.001, 3 - joined)):
            model = mc.GHCPC(metric=metric, min_gap=factor * gap).fit(given)
            assert model.n_clusters_ == count
            assert_array_equal(model.cut(count), model.labels_)


@pytest.mark.parametrize("threshold", [0.01, 0.8, 1.5, np.inf])
def test_noise_threshold_also_rules_predict(threshold):
    rng = np.random.default_rng(0)
    X, _ = CASES["spots"](rng)
    model = mc.GHCPC(noise_threshold=threshold, assign_noise=False).fit(X)
    assert_array_equal(model.labels_ < 0, model.outlier_score_ > threshold)
    assert_array_equal(model.predict(X), model.labels_)
    new, usual = rng.uniform(0, 110, (2000, 2)), mc.GHCPC(assign_noise=False).fit(X)
    assert (np.sum(model.predict(new) < 0) > np.sum(usual.predict(new) < 0)) == (threshold < 1)


def test_confidence_is_low_where_clusters_meet_and_for_a_forced_count():
    X, _ = blobs(np.random.default_rng(0), [[-2.5, 0], [2.5, 0], [0, 40]], 1000)
    model = mc.GHCPC().fit(X)
    on_border = (np.abs(X[:, 0]) < 0.4) & (X[:, 1] < 20)
    doubt = 1 - model.probabilities_
    assert doubt[on_border].mean() > 0.05 > 0.01 > np.median(doubt)
    assert model.cluster_scores_.min() > 0.8
    assert np.sort(mc.GHCPC(4).fit(X).cluster_scores_)[0] < 0.55


def test_suggested_counts_hold_both_levels_of_nested_clusters():
    centres = grid(2, 2, 60)[:3, None] + grid(2, 2, 6)
    model = mc.GHCPC().fit(blobs(np.random.default_rng(0), centres.reshape(-1, 2), 200)[0])
    assert model.suggested_counts_[0] == 12
    assert 3 in model.suggested_counts_
    assert len(set(model.suggested_counts_)) == len(model.suggested_counts_) <= 5
