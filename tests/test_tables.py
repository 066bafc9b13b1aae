"""Tables of pandas, polars and Arrow act alike, and errors name their columns."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import TRUTH, three_blobs
from scipy import sparse

import manifoldc as mc

X = np.rint(three_blobs() * 5)
COLUMNS = {"x": X[:, 0], "y": X[:, 1]}
NOON = datetime.datetime(2020, 1, 1, 12)


@pytest.fixture(params=["pandas", "polars", "pyarrow"])
def table(request):
    library = pytest.importorskip(request.param)
    return library.table if request.param == "pyarrow" else library.DataFrame


def test_new_rows_are_accepted_and_their_columns_checked(table, tmp_path):
    model = mc.PHA(3).fit(table(COLUMNS))
    mc.save(model, tmp_path / "model.npz")
    for each in (model, mc.load(tmp_path / "model.npz")):
        assert list(each.feature_names_in_) == ["x", "y"]
        assert_array_equal(each.predict(table(COLUMNS)[:9]), TRUTH[:9])
        assert_array_equal(each.predict(pd.DataFrame(COLUMNS)), TRUTH)
        with pytest.raises(ValueError, match="same order"):
            each.predict(table({"y": X[:, 1], "x": X[:, 0]}))
    embedder = mc.NPE().fit(table(COLUMNS))
    assert_allclose(embedder.transform(table(COLUMNS)[:9]), mc.NPE().fit_transform(X)[:9])
    tracker = mc.Tracker(mc.PHA(3))
    first = tracker.update(table(COLUMNS))
    assert_array_equal(tracker.update(table(COLUMNS)[:170]), first[:170])


def test_columns_of_several_types(table):
    mixed = {"x": X[:, 0].astype("i2"), "y": [Decimal(y) for y in X[:, 1]], "flag": TRUTH == 0}
    assert_array_equal(mc.potential(table(mixed)), mc.potential(np.c_[X, TRUTH == 0]))


@pytest.mark.parametrize("others", [COLUMNS, {}], ids=["with numbers", "alone"])
@pytest.mark.parametrize(
    "value",
    [
        NOON,
        NOON.replace(tzinfo=datetime.UTC),
        NOON.date(),
        NOON.time(),
        NOON - NOON,
        "1.5",
        {"day": NOON, "hour": 12},
    ],
    ids=str,
)
def test_what_is_not_a_number_is_refused_by_name(table, value, others):
    with pytest.raises(TypeError, match=r"column 'when' .*must be numeric"):
        mc.PHA().fit(table({**others, "when": [value] * len(X)}))


@pytest.mark.parametrize("hole", [None, np.nan, np.inf])
def test_a_bad_cell_is_named_by_its_column(table, hole):
    holed = table({"x": X[:, 0], "y": [*X[:7, 1].tolist(), hole, *X[8:, 1].tolist()]})
    calls = [mc.PHA().fit(X).predict, mc.NPE().fit(X).transform, mc.Tracker(mc.PHA()).update]
    for call in [*calls, mc.GHCPC().fit_predict, lambda rows: mc.potential(X=rows)]:
        with pytest.raises(ValueError, match=r"at row 7, column 'y'$"):
            call(holed)


def test_distances_are_named_by_their_column(table):
    with pytest.raises(ValueError, match="row 1, column 'a' is not"):
        mc.PHA(metric="precomputed").fit(table({"a": [0, 2], "b": [1, 0]}))
    with pytest.raises(ValueError, match="negative weight at row 0, column 'b'"):
        mc.shortest_paths(table({"a": [0, 2], "b": [-1, 0]}))


def test_another_argument_does_not_borrow_the_names():
    with pytest.raises(ValueError, match=r"box has .* row 0, column 1"):
        mc.PHA(box=[[99, None], [0, 99]]).fit(pd.DataFrame(COLUMNS))


def test_a_column_of_vectors(table):
    vectors = table({"id": np.arange(len(X)), "vector": X.tolist()})
    with pytest.raises(TypeError, match=r"column 'vector' holds vectors.* X\['vector'\]"):
        mc.PHA(3).fit(vectors)
    model = mc.PHA(3).fit(vectors["vector"])
    assert model.n_features_in_ == 2
    assert_array_equal(model.predict(vectors["vector"]), TRUTH)


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (None, "missing value.* at row 2"),
        ([1.0], "length is not the first's 2 at row 2"),
        ([1.0, None], "at row 2, column 1"),
    ],
)
def test_a_bad_vector(table, last, cause):
    with pytest.raises(ValueError, match=cause):
        mc.PHA().fit(table({"vector": [[0.0, 1.0], [2.0, 3.0], last]})["vector"])


def test_the_advice_for_sparse_features_is_not_to_make_them_dense():
    with pytest.raises(TypeError, match="TruncatedSVD") as caught:
        mc.GHCPC().fit(X).predict(sparse.csr_array(X))
    assert "toarray" not in str(caught.value)
