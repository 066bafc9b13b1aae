import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import CLUSTERERS, TRUTH, for_three, three_blobs
from sklearn import config_context
from sklearn.base import clone, is_clusterer
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import manifoldc as mc

ESTIMATORS = [*CLUSTERERS, mc.NPE, mc.GNPE]

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*does not inherit from:UserWarning", "ignore::sklearn.exceptions.SkipTestWarning"
)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_estimator_checks(estimator):
    estimator_checks.check_estimator(estimator())
    estimator_checks.check_dataframe_column_names_consistency(estimator.__name__, estimator())


@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_clusterer_checks(clusterer):
    assert is_clusterer(clusterer())
    estimator_checks.check_clustering(clusterer.__name__, clusterer())
    estimator_checks.check_clustering(clusterer.__name__, clusterer(), readonly_memmap=True)
    estimator_checks.check_clusterer_compute_labels_predict(clusterer.__name__, clusterer())


@pytest.mark.parametrize("min_samples", [1, 3])
def test_friends_of_friends_checks(min_samples):
    model = mc.FriendsOfFriends(0.5, min_samples=min_samples)
    assert is_clusterer(model)
    estimator_checks.check_estimator(model)
    estimator_checks.check_dataframe_column_names_consistency("FriendsOfFriends", model)
    estimator_checks.check_clustering("FriendsOfFriends", model)
    estimator_checks.check_clusterer_compute_labels_predict("FriendsOfFriends", model)


@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_pipeline_pickle_and_clone(clusterer):
    pipeline = make_pipeline(StandardScaler(), for_three(clusterer, n_threads=1))
    assert_array_equal(pipeline.fit_predict(three_blobs()), TRUTH)
    assert_array_equal(pipeline.predict(three_blobs()), TRUTH)
    assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(three_blobs() + 0.01), TRUTH)
    with pytest.raises(NotFittedError):
        clone(pipeline[-1]).predict(three_blobs())


def test_repr_and_unknown_parameters():
    assert repr(mc.HCPC(3, metric="cosine")) == "HCPC(n_clusters=3, metric='cosine')"
    with pytest.raises(ValueError, match="Invalid parameter 'k'"):
        mc.HCPC().set_params(k=3)


@pytest.mark.parametrize("embedder", [mc.NPE, mc.GNPE])
@pytest.mark.parametrize(
    "check",
    [
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
def test_transformer_checks(embedder, check):
    getattr(estimator_checks, check)(embedder.__name__, embedder())


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


def after_a_scaler(*steps):
    scaler = StandardScaler(with_mean=False, with_std=False)
    return make_pipeline(scaler.set_fit_request(sample_weight=True), *steps)


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("model", [*map(for_three, CLUSTERERS), mc.FriendsOfFriends(3)], ids=repr)
def test_routed_weights_arrive_or_are_an_error(model):
    X, weights = three_blobs(), np.where(TRUTH == 2, 3.0, 1.0)
    weighted = clone(model).fit_predict(X, sample_weight=weights)
    plain = clone(model).fit_predict(X)
    assert np.any(weighted != plain)
    with pytest.raises(UnsetMetadataPassedError, match=type(model).__name__):
        after_a_scaler(model).fit(X, sample_weight=weights)
    for request, passed, expected in [
        (True, {"sample_weight": weights}, weighted),
        (False, {"sample_weight": weights}, plain),
        ("mass", {"mass": weights}, weighted),
    ]:
        asking = clone(model).set_fit_request(sample_weight=request).set_fit_request()
        pipeline = clone(pickle.loads(pickle.dumps(after_a_scaler(asking))))
        assert_array_equal(pipeline.fit(X, **passed)[-1].labels_, expected)
        assert_array_equal(pipeline.fit_predict(X, **passed), expected)


@pytest.mark.usefixtures("routing")
def test_weights_are_routed_past_an_embedding():
    X, weights = three_blobs(), np.where(TRUTH == 2, 3.0, 1.0)
    pipeline = after_a_scaler(mc.NPE(), mc.PHA(3).set_fit_request(sample_weight=True))
    expected = mc.PHA(3).fit(mc.NPE().fit_transform(X), sample_weight=weights)
    assert_array_equal(pipeline.fit(X, sample_weight=weights)[-1].potential_, expected.potential_)


def test_bad_requests_change_nothing():
    model = mc.PHA()
    with pytest.raises(RuntimeError, match="enable_metadata_routing=True"):
        model.set_fit_request(sample_weight=True)
    with config_context(enable_metadata_routing=True), pytest.raises(ValueError, match="alias"):
        model.set_fit_request(sample_weight="not a name")
    assert model.get_metadata_routing().fit.requests == {"sample_weight": None}


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_notebook_shows_the_diagram(estimator):
    model = estimator(2)
    assert "<span>Not fitted</span>" in model._repr_html_()
    assert "<span>Fitted</span>" in model.fit(three_blobs())._repr_mimebundle_()["text/html"]
    assert estimator.__name__ in make_pipeline(StandardScaler(), model)._repr_html_()
    with config_context(display="text"):
        assert model._repr_mimebundle_() == {"text/plain": repr(model)}


def test_a_notebook_without_scikit_learn_shows_text(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    assert mc.PHA()._repr_mimebundle_(include=None) == {"text/plain": "PHA()"}
