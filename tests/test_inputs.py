"""Usual forms give the clean result; bad ones give an error that names the cause."""

from decimal import Decimal
from inspect import signature

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import CLUSTERERS, TRUTH, for_three, three_blobs
from scipy import sparse

import manifoldc as mc

CLEAN = np.rint(three_blobs() * 5 + 20)
CLEAN.flags.writeable = False
FRAME = pd.DataFrame(CLEAN, columns=["x", "y"])


def with_cell(value, dtype=float):
    X = CLEAN.astype(dtype)
    X[7, 1] = value
    return X


FORMS = {
    **{str(t): CLEAN.astype(t) for t in ("u1", "i2", "i8", "f2", "f4", "g", ">f8", ">i4", "O")},
    "fortran": np.asfortranarray(CLEAN),
    "strided": np.repeat(CLEAN, 3, axis=1)[:, ::3],
    "reversed": CLEAN[::-1].copy()[::-1],
    "unaligned": np.frombuffer(b"\0" + CLEAN.tobytes(), offset=1).reshape(CLEAN.shape),
    "read-only": CLEAN,
    "lists": CLEAN.tolist(),
    "tuple of rows": tuple(CLEAN),
    "memoryview": memoryview(CLEAN),
    "matrix": CLEAN.view(np.matrix),
    "nothing masked": np.ma.array(CLEAN, mask=False),
    "decimals": [[Decimal(value) for value in row] for row in CLEAN],
    "frame": FRAME,
    "nullable frame": FRAME.astype({"x": "Int64", "y": "Float32"}),
    "frame with a flag": FRAME.assign(flag=True),
    "column of vectors": pd.Series(list(CLEAN)),
    "offset": CLEAN + 1e9,
    "offset in many columns": np.c_[CLEAN, np.zeros((180, 30))] + 1e9,
}

REFUSED = {
    "NaN at row 7, column 1": with_cell(np.nan),
    "infinity at row 7, column 1": with_cell(-np.inf),
    "missing value at row 7, column 1": with_cell(None, object),
    "missing value at row 7, column 'x'": FRAME.astype("Int64").mask(FRAME.index.to_series() == 7),
    "masked value at row 7, column 1": np.ma.masked_equal(with_cell(-1), -1),
    "masked value at row 7": list(np.ma.masked_equal(with_cell(-1), -1)),
    "text.* at row 7, column 1": with_cell("1.5", object),
    "column 'name' has text.* at row 0": FRAME.assign(name="a"),
    "NaN at row 7, column 'y'": pd.DataFrame(with_cell(np.nan), columns=["x", "y"]),
    "infinity at row 7, column 0": pd.DataFrame(with_cell(np.inf), columns=[1, 0]),
    "holds text": CLEAN.astype(str),
    "Complex": CLEAN + 0j,
    "complex value at row 7": with_cell(1j, object),
    "dates": CLEAN.astype(int).astype("M8[s]"),
    "column 'day' must be numeric": FRAME.assign(day=pd.Timestamp(0)),
    "one length": [[1, 2], [3]],
    r"2-D.*\(180,\)": CLEAN[:, 0],
    r"2-D.*\(60, 3, 2\)": CLEAN.reshape(60, 3, 2),
    r"2-D.*\(\)": None,
    "0 sample": CLEAN[:0],
    "0 feature": CLEAN[:, :0],
    "sparse.*TruncatedSVD.*precomputed": sparse.csr_array(CLEAN),
    "limits are 1,000,000,000 rows": np.broadcast_to(np.float32(1), (2**31, 2)),
}

TAKE_ROWS = {
    **{each.__name__: each().fit for each in (*CLUSTERERS, mc.NPE, mc.GNPE)},
    **{
        name: getattr(mc, name)
        for name in mc.__all__
        if next(iter(signature(getattr(mc, name)).parameters), None) == "X"
    },
    "FriendsOfFriends": mc.FriendsOfFriends(3).fit,
    "cluster_properties": lambda X: mc.cluster_properties(X, TRUTH),
}


@pytest.mark.parametrize("clusterer", CLUSTERERS)
@pytest.mark.parametrize("form", FORMS)
def test_usual_forms(clusterer, form):
    model, clean = for_three(clusterer).fit(FORMS[form]), for_three(clusterer).fit(CLEAN)
    assert_array_equal(model.labels_, TRUTH)
    # More columns can change which of two equally near points is GHCPC's last neighbour.
    slack = 0.1 * (clusterer is mc.GHCPC and model.n_features_in_ > 3)
    assert_allclose(model.potential_, clean.potential_, rtol=slack)
    assert_array_equal(model.predict(FORMS[form]), TRUTH)


@pytest.mark.parametrize("clusterer", CLUSTERERS)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan"])
@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e150, 1e300])
def test_any_magnitude(clusterer, metric, scale):
    X = three_blobs()
    model = for_three(clusterer, metric=metric).fit(X * scale)
    clean = for_three(clusterer, metric=metric).fit(X)
    assert_array_equal(model.labels_, clean.labels_)
    assert_array_equal(model.predict((X + 0.01) * scale), clean.labels_)
    assert np.all(np.diff(model.linkage_[:, 2]) > 0)
    if metric != "sqeuclidean":  # whose distances may be out of a double's range
        assert_allclose(model.potential_ * scale, clean.potential_)


def test_values_that_all_but_vanish_are_ordinary():
    X = np.c_[three_blobs(), 1e-310 * np.arange(180), 1e-250 * np.arange(180)]
    assert_allclose(mc.potential(X), mc.potential(three_blobs()))


@pytest.mark.parametrize("cause", REFUSED)
@pytest.mark.parametrize("call", TAKE_ROWS)
def test_bad_rows(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        TAKE_ROWS[call](REFUSED[cause])


@pytest.mark.parametrize("call", sorted(TAKE_ROWS.keys() - {"cluster_properties"}))
def test_a_row_that_dwarfs_the_rest_is_refused(call):
    with pytest.raises(ValueError, match="in row 7, too large"):
        TAKE_ROWS[call](with_cell(1e300))


def test_properties_take_such_a_row_as_each_cluster_has_its_own_unit():
    found, clean = (mc.cluster_properties(X, TRUTH) for X in (with_cell(1e300), CLEAN))
    size = clean.sizes[0]
    assert_allclose(found.radii[0], 1e300 * np.sqrt(size - 1) / size)
    assert_array_equal(found.gyration[1:], clean.gyration[1:])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_clusters": 0}, "n_clusters must be from 1"),
        ({"n_clusters": 10**30}, "n_clusters must be from 1"),
        ({"n_clusters": 2.5}, "n_clusters must be an integer"),
        ({"n_clusters": True}, "n_clusters must be an integer"),
        ({"n_clusters": 180}, r"n_clusters is 180, but X has only \d+ .*distinct"),
        ({"scale": 0}, "scale must be at least"),
        ({"scale": "10"}, "scale must be a number"),
        ({"delta": 0}, "delta must be above 0"),
        ({"delta": np.nan}, "delta must be at least 0"),
        ({"delta": np.inf}, "delta is inf"),
        ({"tolerance": -1}, "tolerance must be at least 0"),
        ({"tolerance": 2}, "tolerance must be at most"),
        ({"layer_fraction": 0.6}, "layer_fraction must be at most 0.5"),
        ({"min_cluster_fraction": None}, "min_cluster_fraction must be a number"),
        ({"assign_noise": "no"}, "assign_noise must be True or False"),
        ({"assign_noise": None}, "assign_noise must be True or False"),
        ({"metric": "chebyshev"}, "metric must be one of"),
        ({"metric": "precomputed"}, "must be square"),
        ({"metric": "cosine", "box": 3}, "box cannot be used"),
        ({"box": [1, 2, 3]}, "box must be one length"),
        ({"box": [1, 0]}, "box must be positive, but is 0 on axis 1"),
        ({"box": np.nan}, "box must be positive"),
        ({"n_threads": 0}, "n_threads must be from 1"),
        ({"progress": "yes"}, "progress must be"),
    ],
)
def test_bad_parameters(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        mc.HCPC(**options).fit(CLEAN)


def test_numpy_scalars_are_parameters():
    model = mc.HCPC(np.int8(3), scale=np.float32(10), assign_noise=np.True_, n_threads=np.int64(-1))
    assert_array_equal(model.fit_predict(CLEAN), TRUTH)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ([1, 1], r"shape \(3,\)"),
        ([1, -1, 1], "negative at row 1"),
        ([1, 1, np.nan], "NaN at row 2"),
        ([0, 0, 0], "every sample_weight is zero"),
        ([1e300] * 3, "rescale"),
        (["1"] * 3, "text"),
    ],
)
def test_bad_weights(weights, cause):
    with pytest.raises((ValueError, TypeError), match=f"{cause}"):
        mc.PHA().fit([[0], [1], [2]], sample_weight=weights)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[0, 1], [2, 0]], "symmetric, but row 1, column 0"),
        ([[0, -1], [-1, 0]], "negative at row 0, column 1"),
        ([[0, 1], [1, 1]], "zero diagonal, but row 1"),
        ([[0, np.nan], [np.nan, 0]], "NaN at row 0"),
    ],
)
def test_bad_matrices(matrix, cause):
    with pytest.raises(ValueError, match=cause):
        mc.PHA(metric="precomputed").fit(matrix)


def test_a_zero_row_has_no_direction():
    with pytest.raises(ValueError, match="only zeros in row 1"):
        mc.PHA(metric="cosine").fit([[1, 2], [0, 0]])


def test_a_matrix_that_cannot_fit_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"1,?000,?001"):
        mc.potential_matrix(np.zeros((1_000_001, 1)))


def test_a_failed_fit_leaves_the_last_one():
    model = mc.PHA(3).fit(FRAME)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(with_cell(np.nan))
    assert_array_equal(model.predict(FRAME), TRUTH)
    assert list(model.feature_names_in_) == ["x", "y"]


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (FRAME[["y", "x"]], "same order"),
        (FRAME.rename(columns={"y": "z"}), "unseen at fit time:\n- z"),
        (CLEAN[:, :1], "1 features, but PHA is expecting 2"),
        (with_cell(np.nan), "NaN at row 7"),
    ],
)
def test_bad_new_rows(X, cause):
    with pytest.raises(ValueError, match=cause):
        mc.PHA().fit(FRAME).predict(X)
