import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from samples import noisy_blobs

import manifoldc as mc

SLANTED = np.array([[30.0, 0, 0], [0, 30, 0], [15, 15, 21]])
CELLS = {
    "cube": 30 * np.eye(3),
    "slanted": SLANTED,
    "sheared": np.array([[1, 0, 0], [3, 1, 0], [-2, 5, 1]]) @ SLANTED,
}
every_cell = pytest.mark.parametrize("cell", CELLS.values(), ids=CELLS)


def wrapped(X, cell):
    return X - np.floor(X @ np.linalg.inv(cell)) @ cell


def assert_whole_cells(offsets, cell):
    fractions = offsets @ np.linalg.inv(cell)
    assert_allclose(fractions, fractions.round(), atol=1e-9)


def plain_percolation(X, cell, cutoff):
    """Walk one cluster's links, and tell whether any row is reached through two images."""
    shifts = np.array(list(itertools.product(range(-2, 3), repeat=len(cell))))
    X = wrapped(X, cell)
    image, waiting = {0: shifts[0] * 0}, [0]
    while waiting:
        row = waiting.pop()
        near = np.linalg.norm(X[:, None] + shifts @ cell - X[row], axis=2) <= cutoff
        for other, shift in zip(*np.nonzero(near), strict=True):
            if other not in image:
                image[other] = image[row] + shifts[shift]
                waiting.append(other)
            elif (image[other] != image[row] + shifts[shift]).any():
                return True
    return False


@pytest.mark.parametrize("cell", [None, *CELLS.values()], ids=["open", *CELLS])
def test_against_the_clusters_before_they_were_wrapped(cell):
    rng = np.random.default_rng(0)
    t = np.linspace(0, 1, 400)[:, None]
    shapes = [
        rng.normal(0, 1.5, (300, 3)),
        t * [24, 0, 0] + rng.normal(0, 0.1, (400, 3)),  # longer than half the box
        t * [100, 23, 0] + np.sin(9 * t) * [0, 0, 1],  # longer than three boxes
        rng.integers(-2, 2, (90, 3)).astype(float),  # with identical rows
        np.array([[-1.0, 70, 3]]),
        rng.uniform(0, 30, (50, 3)),  # noise
    ]
    whole = np.vstack(shapes)
    labels = np.repeat([0, 1, 2, 3, 4, -1], [len(shape) for shape in shapes])
    weights = rng.uniform(0.5, 2, len(whole))
    X = whole if cell is None else wrapped(whole, cell)
    found = mc.cluster_properties(X, labels, box=cell, sample_weight=weights)

    assert_array_equal(found.sizes, [300, 400, 400, 90, 1])
    assert not found.percolates.any()
    assert_array_equal(found.unwrapped[labels < 0], X[labels < 0])
    for label, shape in enumerate(shapes[:-1]):
        mass = weights[labels == label]
        center = np.average(shape, axis=0, weights=mass)
        tensor = np.cov(shape.T, aweights=mass, bias=True)
        assert_allclose(found.masses[label], mass.sum())
        assert_allclose(found.gyration[label], tensor, atol=1e-9)
        assert_allclose(found.radii[label], np.sqrt(tensor.trace()), atol=1e-9)
        expected = center if cell is None else wrapped(center, cell)
        assert_allclose(found.centers[label], expected, atol=1e-9)
        assert_allclose(found.unwrapped[labels == label], shape - center + expected, atol=1e-9)


@every_cell
@pytest.mark.parametrize("windings", [(1, 0, 0), (0, 1, 1), (2, 0, 0), (2, -2, 0)])
def test_a_loop_percolates_until_it_is_cut(cell, windings):
    t = np.linspace(0, 1, 600, endpoint=False)[:, None]
    basis = CELLS["cube"] if cell is CELLS["cube"] else SLANTED
    X = t * (windings @ basis) + np.c_[0 * t, np.cos(2 * np.pi * t), np.sin(2 * np.pi * t)] * 3
    for rows, expected in [(X, True), (X[:-8], False)]:
        found = mc.cluster_properties(wrapped(rows, cell), np.zeros(len(rows)), box=cell)
        assert found.percolates.tolist() == [expected]
        assert_whole_cells(found.unwrapped - rows, cell)


def test_loops_with_random_gaps_percolate():
    X = np.random.default_rng(0).uniform(0, 30, (20_000, 1))
    assert mc.cluster_properties(X, np.arange(20_000) % 100, box=30).percolates.mean() > 0.9


@pytest.mark.parametrize(
    "cell",
    [
        9 * np.eye(2),
        np.array([[9.0, 0], [4, 8]]),
        np.diag([30, 1.5]),
        np.array([[1.5, 0], [1, 30]]),
    ],
    ids=["square", "slanted", "under two cutoffs", "slanted and thin"],
)
@pytest.mark.parametrize("tied", [False, True])
def test_percolation_at_a_cutoff(cell, tied):
    rng, seen = np.random.default_rng(0), set()
    for density in np.linspace(0.8, 1.8, 12):
        X = rng.uniform(size=(int(density * np.linalg.det(cell)), 2)) @ cell
        X = (2 * X).round() / 2 if tied else X
        labels = mc.FriendsOfFriends(1, box=cell).fit_predict(X)
        found = mc.cluster_properties(X, labels, box=cell, cutoff=1)
        expected = [plain_percolation(X[labels == each], cell, 1) for each in found.labels]
        assert found.percolates.tolist() == expected
        seen.update(expected)
    assert seen == {False, True}


def test_open_axes_and_tiny_boxes():
    line = np.c_[np.arange(10.0), np.zeros(10), np.zeros(10)]
    for box, expected in [
        ([10, np.inf, np.inf], True),
        ([np.inf, 10, 10], False),
        (np.inf, False),
        ([[10, 0, 0], [0, np.inf, 0], [3, 0, 10]], True),
        ([[np.inf, 0, 0], [0, 10, 0], [0, 3, 10]], False),
        ([10, 10, 10, 70, 80, 60], True),
    ]:
        assert mc.cluster_properties(line, [0] * 10, box=box).percolates.tolist() == [expected]
    assert mc.cluster_properties([[0.0]], [0], box=1, cutoff=1).percolates.all()
    assert not mc.cluster_properties([[0.0]], [0], box=1).percolates.any()


@pytest.mark.parametrize("scale", [2.0**-800, 2.0**800])
def test_extreme_magnitudes(scale):
    X = noisy_blobs(600, 2)
    labels = mc.FriendsOfFriends(1, box=12).fit_predict(X)
    expected = mc.cluster_properties(X, labels, box=12)
    found = mc.cluster_properties(X * scale, labels, box=12 * scale)
    assert expected.percolates.any()
    assert_array_equal(found.percolates, expected.percolates)
    assert_array_equal(found.radii / scale, expected.radii)
    assert_array_equal(found.unwrapped / scale, expected.unwrapped)


def test_many_periodic_axes():
    X = np.random.default_rng(0).normal(0, 0.5, (200, 30))
    found = mc.cluster_properties(X % (2 * np.pi), [0] * 200, box=2 * np.pi)
    assert_allclose(found.radii, np.sqrt(X.var(axis=0).sum()))


@every_cell
def test_the_same_bits_however_it_is_run(cell, use_simd):
    rng = np.random.default_rng(0)
    X, weights = noisy_blobs(9000, 3).round(1).astype(np.float32), rng.uniform(size=9000)
    labels = mc.FriendsOfFriends(2, box=cell).fit_predict(X)
    expected = mc.cluster_properties(
        X.astype(float), labels, box=cell, sample_weight=weights, n_threads=1
    )
    order = rng.permutation(9000)
    for simd in ("baseline", "avx512"):
        use_simd(simd)
        found = mc.cluster_properties(
            np.asfortranarray(X[order]), labels[order], box=cell, sample_weight=weights[order]
        )
        assert_equal(tuple(found), (*expected[:-1], expected.unwrapped[order]))


@pytest.mark.parametrize("high", [3, 10**15])
def test_labels_with_gaps_and_clusters_without_mass(high):
    found = mc.cluster_properties(
        [[0], [2], [5], [7], [9]], [high, high, 1, 1, -1], sample_weight=[1, 3, 0, 0, 1]
    )
    table = found.to_frame()
    assert table.index.tolist() == [1, high]
    assert table["size"].tolist() == [2, 2]
    assert_array_equal(table["center_0"], [np.nan, 1.5])
    assert_array_equal(table["gyration_0_0"], [np.nan, 0.75])


def test_no_clusters():
    found = mc.cluster_properties(np.eye(3), [-1] * 3, box=5)
    assert found.gyration.shape == (0, 3, 3)
    assert found.to_frame().empty
    assert_array_equal(found.unwrapped, np.eye(3))


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"labels": [0]}, ValueError, r"labels must have shape \(2,\)"),
        ({"labels": [0, -2]}, ValueError, "labels has -2 at row 1"),
        ({"labels": [0, 0.5]}, ValueError, "not a whole number at row 1"),
        ({"labels": ["a", "b"]}, TypeError, "labels must be integers"),
        ({"X": [[0], [np.nan]]}, ValueError, "NaN at row 1"),
        ({"sample_weight": [1, -1]}, ValueError, "negative at row 1"),
        ({"box": 0}, ValueError, "box must be positive"),
        ({"cutoff": 0}, ValueError, "cutoff must be above 0"),
    ],
)
def test_refusals(changes, error, cause):
    with pytest.raises(error, match=cause):
        mc.cluster_properties(**{"X": [[0], [1]], "labels": [0, 0]} | changes)
