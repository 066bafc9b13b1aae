"""Floats and strided rows are read where they lie, and give the bits of packed doubles."""

import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import manifoldc as mc

RNG = np.random.default_rng(0)
VALUES = (RNG.normal(size=(400, 3)) + 6 * RNG.integers(0, 2, (400, 1))).astype(np.float32)
CLASSES = RNG.integers(0, 3, len(VALUES))
WEIGHTS = RNG.integers(0, 3, len(VALUES))


def in_structs(X):
    """Return the values as a field of packed records, and so not aligned."""
    records = np.zeros(len(X), [("flag", "u1"), ("r", X.dtype, X.shape[1:]), ("id", "i4")])
    records["r"] = X
    return records["r"]


def with_gaps(X):
    spread = np.full((2 * len(X), 3 * X.shape[1]), np.nan, X.dtype)
    spread[::2, ::3] = X
    return spread[::2, ::3]


LAYOUTS = {
    "packed": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "structs": in_structs,
    "gaps": with_gaps,
    "backwards": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
}


@pytest.fixture(params=[(name, kind) for name in LAYOUTS for kind in ("f4", "f8")], ids=str)
def lay_out(request):
    name, kind = request.param
    return lambda X: LAYOUTS[name](X.astype(kind))


def results(lay_out):
    X = lay_out(VALUES)
    distances = lay_out(cdist(VALUES[:90], VALUES[:90]).astype(np.float32))
    fit = mc.GHCPC(box=[9, 8, np.inf]).fit(X, sample_weight=WEIGHTS)
    matrix_fit = mc.PHA(3, metric="precomputed").fit(distances, sample_weight=WEIGHTS[:90])
    embedding = mc.NPE().fit(X, CLASSES)
    return [
        *(fit.labels_, fit.potential_, fit.predict(X[::3]), fit.predict(X[:1])),
        *(matrix_fit.labels_, matrix_fit.potential_, matrix_fit.predict(distances[5:40])),
        *(embedding.components_, embedding.transform(X)),
        mc.potential(X, metric="cosine"),
        mc.potential(X[:, :1]),
        mc.neighbor_graph(X, 4).data,
        mc.geodesic_distances(X, sources=0),
        mc.shortest_paths(lay_out(1 + VALUES[:3] ** 2), sources=0),
    ]


def test_every_layout_gives_the_bits_of_packed_doubles(lay_out):
    expected = results(lambda X: X.astype(np.float64))
    for found, wanted in zip(results(lay_out), expected, strict=True):
        np.testing.assert_array_equal(found, wanted, strict=True)


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_bad_value_is_named_by_its_place(lay_out, value, cause):
    X = VALUES.copy()
    X[390, 1] = value
    for call in (mc.GHCPC().fit, mc.PHA().fit(VALUES).predict, mc.NPE().fit(VALUES).transform):
        with pytest.raises(ValueError, match=f"X has {cause} at row 390, column 1"):
            call(lay_out(X))


def test_a_negative_distance_is_named_by_its_place(lay_out):
    distances = cdist(VALUES[:50], VALUES[:50])
    distances[40, 3] = -1
    with pytest.raises(ValueError, match="X is negative at row 40, column 3"):
        mc.potential(lay_out(distances), metric="precomputed")


def test_broadcast_rows_and_columns():
    for X in (np.broadcast_to(VALUES[0], (9, 3)), np.broadcast_to(VALUES[:, :1], (400, 3))):
        np.testing.assert_array_equal(mc.potential(X), mc.potential(X.copy()))


def test_rows_are_not_copied(lay_out):
    X = lay_out(RNG.normal(size=(300, 200)))
    tracemalloc.start()
    mc.potential(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10


def test_a_fit_keeps_and_stores_its_rows_in_their_own_precision(tmp_path):
    X = with_gaps(VALUES)
    fit = mc.GHCPC().fit(X)
    X[:] = 0
    mc.save(fit, tmp_path / "fit.npz")
    with np.load(tmp_path / "fit.npz") as file:
        np.testing.assert_array_equal(file["X"], VALUES, strict=True)
    np.testing.assert_array_equal(mc.load(tmp_path / "fit.npz").predict(VALUES), fit.labels_)
