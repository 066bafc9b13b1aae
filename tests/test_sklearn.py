import pickle

import pytest
from numpy.testing import assert_array_equal
from samples import CLUSTERERS, TRUTH, for_three, three_blobs
from sklearn.base import clone, is_clusterer
from sklearn.exceptions import NotFittedError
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
