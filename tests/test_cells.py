"""Triclinic cells, against brute force over many images."""

import itertools

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

import manifoldc as mc

METRICS = ["euclidean", "sqeuclidean", "manhattan"]
DODECAHEDRON = np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0.5**0.5]])


def rotated(cell):
    return cell @ np.linalg.qr(np.random.default_rng(1).normal(size=cell.shape))[0]


def leaning(d):
    return np.eye(d) + np.random.default_rng(d).uniform(-0.25, 0.25, (d, d))


# Each has short vectors, and how many of them brute force must go each way.
CELLS = {
    "hexagon": (np.array([[1, 0], [-0.5, 0.75**0.5]]), 3),
    "thin strip": (rotated(np.array([[0.05, 0], [0.02, 1]])), 25),
    "dodecahedron": (DODECAHEDRON, 2),
    "octahedron": (np.array([[1.0, 1, -1], [1, -1, 1], [-1, 1, 1]]), 2),
    "turned cube": (rotated(np.eye(3)), 2),
    "left-handed slab": (np.array([[0, 3, 0.1], [2, 0.7, 0], [0.4, 0.3, 0.6]]), 3),
    "four dimensions": (leaning(4), 2),
    "six dimensions": (leaning(6), 1),
}


def sheared(cell, rng):
    """Return other vectors for the same lattice."""
    cell = cell.copy()
    for _ in range(4):
        i, j = rng.choice(len(cell), 2, replace=False)
        cell[i] += rng.integers(-9, 10) * cell[j]
    return cell


def image_distances(A, B, cell, reach, metric="euclidean"):
    offsets = (A[:, None] - B).reshape(-1, len(cell))
    offsets -= (offsets @ np.linalg.inv(cell)).round() @ cell
    offsets = offsets.T.copy()
    least = np.full(offsets.shape[1], np.inf)
    for steps in itertools.product(range(-reach, reach + 1), repeat=len(cell)):
        moved = offsets + (steps @ cell)[:, None]
        least = np.minimum(least, (abs(moved) if metric == "manhattan" else moved**2).sum(axis=0))
    return (np.sqrt(least) if metric == "euclidean" else least).reshape(len(A), len(B))


def neighbor_distances(X, k, **space):
    graph = mc.neighbor_graph(X, k, **space)
    return np.sort(graph.data[graph.indptr[:-1, None] + np.arange(k)])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("name", CELLS)
def test_searches_and_potentials_take_the_nearest_image(name, metric):
    rng = np.random.default_rng(0)
    cell, reach = CELLS[name]
    n = 70 if len(cell) > 3 or reach > 3 else 200
    X = rng.uniform(-3, 3, (n, len(cell))) @ cell
    distances = image_distances(X, X, cell, reach, metric)
    space = {"box": sheared(cell, rng), "metric": metric}

    for k in (1, 7, n - 1):  # The last reaches past half of the cell.
        np.testing.assert_allclose(
            neighbor_distances(X, k, **space), np.sort(distances)[:, 1 : k + 1], atol=1e-9
        )
    pulls = mc.potential_matrix(X, delta=1e-3, **space)
    np.testing.assert_array_equal(pulls, pulls.T)
    wanted = mc.potential_matrix(distances, delta=1e-3, metric="precomputed")
    np.testing.assert_allclose(pulls, wanted, rtol=1e-7)
    np.testing.assert_allclose(mc.potential(X, delta=1e-3, **space), wanted.sum(axis=1), rtol=1e-7)

    potential = rng.normal(size=n)
    rho = mc.edge_weighted_tree(X, potential=potential, **space)[1]
    to_lower = np.where(potential < potential[:, None], distances, np.inf).min(axis=1)
    np.testing.assert_allclose(rho[to_lower < np.inf], to_lower[to_lower < np.inf], atol=1e-9)

    tree = minimum_spanning_tree(distances)
    tree.data[np.argsort(tree.data)[-4:]] = 0
    tree.eliminate_zeros()
    parts = connected_components(tree)[1]
    labels = mc.minimum_linkage(X, n_clusters=5, min_cluster_fraction=0, **space)
    np.testing.assert_array_equal(labels == labels[:, None], parts == parts[:, None])


@pytest.mark.parametrize("name", ["hexagon", "dodecahedron", "turned cube"])
def test_a_deep_tree_and_new_rows(name):
    rng = np.random.default_rng(0)
    cell = CELLS[name][0]
    X = rng.uniform(size=(4000, len(cell))) @ cell
    some = image_distances(X[:60], X, cell, 1)
    found = neighbor_distances(X, 12, box=cell)[:60]
    np.testing.assert_allclose(found, np.sort(some)[:, 1:13], atol=1e-12)

    fit = mc.PHA(300, box=cell).fit(X)
    new = rng.uniform(-50, 50, (60, len(cell)))
    nearest = image_distances(new, X, cell, 1).argmin(axis=1)
    np.testing.assert_array_equal(fit.predict(new), fit.labels_[nearest])


@pytest.mark.parametrize("metric", METRICS)
def test_ties_and_images_on_the_faces_are_exact(metric):
    cell = np.array([[6.0, 0, 0], [3, 5, 0], [-3, 2, 4]])
    X = np.array(list(itertools.product(range(-1, 7), range(6), range(5))), float)
    distances = image_distances(X, X, cell, 2, metric)
    space = {"box": sheared(cell, np.random.default_rng(0)), "metric": metric}
    np.testing.assert_array_equal(neighbor_distances(X, 30, **space), np.sort(distances)[:, 1:31])
    with pytest.raises(ValueError, match="only 120 sample"):  # The cell's volume is 120.
        mc.PHA(121, **space).fit(X)


def test_results_have_the_same_bits_in_any_order_and_on_any_threads():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (3000, 3))
    order = rng.permutation(len(X))
    fit = mc.GHCPC(box=DODECAHEDRON, n_threads=1).fit(X)
    other = mc.GHCPC(box=DODECAHEDRON, n_threads=3).fit(X[order])
    np.testing.assert_array_equal(fit.potential_[order], other.potential_)
    np.testing.assert_array_equal(fit.labels_[order], other.labels_)

    graph = mc.neighbor_graph(X, 12, box=DODECAHEDRON)
    mutual = graph.multiply(graph.T > 0)
    assert mutual.nnz > len(X)
    assert (mutual != mutual.T).nnz == 0


@pytest.mark.parametrize("last", [4, np.inf])
def test_right_angles_give_the_bits_of_a_rectangular_box(last):
    X = np.random.default_rng(0).uniform(-9, 9, (300, 3))
    wanted = mc.potential(X, box=[2, 3, last])
    for box in (np.diag([2, 3, last]), [2, 3, last, 90, 90, 90]):
        np.testing.assert_array_equal(mc.potential(X, box=box), wanted)


def test_lengths_and_angles_are_those_of_the_vectors():
    cell = np.array([[5, 0, 0], [-1.3, 4, 0], [2.1, -0.8, 6]])
    lengths = np.linalg.norm(cell, axis=1)
    unit = cell / lengths[:, None]
    angles = np.degrees(np.arccos([unit[1] @ unit[2], unit[0] @ unit[2], unit[0] @ unit[1]]))
    X = np.random.default_rng(0).uniform(-9, 9, (100, 3))
    np.testing.assert_allclose(mc.potential(X, box=[*lengths, *angles]), mc.potential(X, box=cell))


@pytest.mark.parametrize("metric", METRICS)
def test_a_slanted_cell_with_an_open_axis(metric):
    X = np.random.default_rng(0).uniform(-3, 3, (150, 3))
    tall = np.array([[1, 0, 0], [-0.5, 0.75**0.5, 0], [0, 0, 100]])
    wanted = np.sort(image_distances(X, X, tall, 2, metric))[:, 1:21]
    found = neighbor_distances(X, 20, box=[1, 1, np.inf, 90, 90, 120], metric=metric)
    np.testing.assert_allclose(found, wanted)


def test_extreme_shears_scales_and_places():
    X = np.random.default_rng(0).integers(0, 4096, (100, 2)) / 64
    cell = np.array([[8.0, 0], [3, 7]])
    wanted = neighbor_distances(X, 9, box=cell)
    far = X + np.array([2.0**40, -(2.0**39)]) @ cell
    steep = np.array([[1, 0], [10**9, 1]]) @ cell
    np.testing.assert_array_equal(neighbor_distances(far, 9, box=steep), wanted)
    for scale in (2.0**-300, 2.0**300):
        found = neighbor_distances(X * scale, 9, box=cell * scale)
        np.testing.assert_array_equal(found, wanted * scale)
    fit = mc.PHA(3, box=cell).fit(X)
    assert fit.predict([[1e308, -1e308]]) == fit.predict([[0, 0]])


@pytest.mark.parametrize("box", [DODECAHEDRON, [1, 1, 1, 60, 60, 90]])
def test_a_stored_fit_keeps_its_cell(box, tmp_path):
    X = np.random.default_rng(0).uniform(size=(200, 3))
    fit = mc.PHA(9, box=box).fit(X)
    mc.save(fit, tmp_path / "fit.npz")
    loaded = mc.load(tmp_path / "fit.npz")
    np.testing.assert_array_equal(loaded.box, box)
    np.testing.assert_array_equal(loaded.predict(X + DODECAHEDRON[2]), fit.labels_)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ([[1, 0, 0], [0, 1, 0], [0.3, 0.7, 0]], "flat: its vectors are linearly dependent"),
        ([[1, 2, 0], [0, 0, 0], [0, 0, 1]], "flat: vector 1 is zero"),
        ([[1, 0, 0], [0.5, 1, 0], [0, 0, 1e-10]], "nearly flat"),
        ([[1, 0, 0], [np.nan, 1, 0], [0, 0, 1]], "NaN or infinity in vector 1"),
        ([[1, 0, 0], [0, 1, 0], [1, 0, np.inf]], "open along axis 2"),
        (DODECAHEDRON * 1e200, "magnitude of 1e\\+200"),
        (np.diag([1, 0, 1]), "positive, but is 0 on axis 1"),
        ([1, -1, 1, 90, 90, 60], "positive, but is -1 on axis 1"),
        ([1, 1, 1, 90, 180, 90], "angle of 180"),
        ([1, 1, 1, 90, np.nan, 90], "angle of nan"),
        ([1, 1, 1, 120, 120, 120], "flat: each angle"),
        ([1, 1, 1, 30, 40, 80], "flat: each angle"),
        ([1, 1, 1, 1.57, 1.57, 1.05], "angles in degrees"),
        (np.ones((3, 2)), "3 x 3 matrix of cell vectors, or three lengths and three angles"),
        (np.ones(9), "has shape \\(9,\\)"),
    ],
)
def test_a_bad_cell_is_refused_with_its_cause(box, cause):
    with pytest.raises(ValueError, match=cause):
        mc.GHCPC(box=box).fit(np.eye(3))


def test_the_limits_of_slanted_cells():
    with pytest.raises(ValueError, match="at most 6 dimensions, not 7"):
        mc.potential(np.eye(7), box=leaning(7))
    needle = rotated(np.diag([1, 1, 1e5]))
    with pytest.raises(ValueError, match="manhattan metric has too many images"):
        mc.potential(np.eye(3), box=needle, metric="manhattan")
