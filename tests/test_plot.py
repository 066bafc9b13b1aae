import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_array_equal
from samples import CLUSTERERS, noisy_blobs, three_blobs

import manifoldc as mc


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("clusterer", CLUSTERERS)
@pytest.mark.parametrize("X", [noisy_blobs(300, 3), noisy_blobs(50, 1), np.ones((1, 2))])
def test_every_picture_draws_on_the_given_axes(clusterer, X):
    model, (figure, axes) = clusterer().fit(X), pyplot.subplots(1, 5)
    drawn = [
        mc.plot.clusters(model, X, ax=axes[0]),
        mc.plot.tree(model, X, ax=axes[1]),
        mc.plot.potential_curve(model, ax=axes[2]),
        mc.plot.decision_graph(model, ax=axes[3]),
        mc.plot.dendrogram(model, ax=axes[4]),
    ]
    figure.canvas.draw()
    assert drawn == list(axes)
    assert all(ax.has_data() for ax in axes)


def test_noise_and_the_knee_are_the_models():
    X = noisy_blobs(400, 2)
    model = mc.HCPC().fit(X, sample_weight=1 + np.arange(400) % 3)
    crosses = mc.plot.clusters(model, X).collections[0]
    assert_array_equal(crosses.get_offsets(), X[model.noise_mask_])
    knee = mc.plot.potential_curve(model).lines[1]
    assert knee.get_ydata() == model.potential_[~model.noise_mask_].max()


def test_a_dendrogram_of_a_deep_chain():
    model = mc.PHA().fit(1.002 ** np.arange(5000)[:, None])
    links = mc.plot.dendrogram(model, n_leaves=5000).collections[0].get_segments()
    assert_array_equal([link[1, 1] for link in links], model.linkage_[:, 2])


def test_users_text_stays_text():
    names = ["$x^$ in US$ and $", "_private"]
    frame = pd.DataFrame(np.eye(2), columns=names)
    ax = mc.plot.embedding(frame, names)
    ax.figure.canvas.draw()
    texts = [ax.xaxis.label, ax.yaxis.label, *ax.get_legend().get_texts()]
    assert [text.get_text() for text in texts] == names * 2
    assert not any(text.get_parse_math() for text in texts)


def test_other_rows_than_the_fits():
    with pytest.raises(ValueError, match="X has 2 rows, but the model was fitted to 3"):
        mc.plot.clusters(mc.PHA().fit(np.eye(3)), np.eye(2))


@pytest.mark.parametrize(("smallest", "title"), [(55, "2 clusters, 50 noise"), (99, "0 clusters")])
def test_friends_of_friends(smallest, title):
    model = mc.FriendsOfFriends(3, min_cluster_size=smallest).fit(three_blobs())
    ax = mc.plot.clusters(model, three_blobs())
    assert ax.get_title().startswith(title)
    assert len(ax.collections[0].get_offsets()) == model.noise_mask_.sum()


def test_cluster_sizes():
    frames = [[5, 5, 9, -1], [], [9, 9, 9, 2, 5], [-1]]
    ax = mc.plot.cluster_sizes(iter(frames), times=[0, 10, 20, 30], n_largest=2)
    assert [line.get_label() for line in ax.lines] == ["5", "9"]
    assert_array_equal(
        [line.get_ydata() for line in ax.lines], [[2, np.nan, 1, np.nan], [1, np.nan, 3, np.nan]]
    )
    assert ax.lines[0].get_xdata().tolist() == [0, 10, 20, 30]
    assert not mc.plot.cluster_sizes([[-1]]).lines
    with pytest.raises(ValueError, match="frames is empty"):
        mc.plot.cluster_sizes([])
    with pytest.raises(TypeError, match="keeps no history"):
        mc.plot.cluster_sizes(mc.Tracker(mc.PHA()))


def test_suggested_counts():
    X = noisy_blobs(900, 2)
    X = np.r_[X, X + 200]  # which has structure at two scales
    model = mc.GHCPC().fit(X)
    counts = model.suggested_counts_.tolist()
    assert len(counts) > 1
    given = pyplot.subplots(2, 3)[1]
    for axes in (
        mc.plot.suggested_counts(model, X),
        mc.plot.suggested_counts(model, X, axes=given),
    ):
        assert [int(ax.get_title().split()[0]) for ax in axes] == counts
        for ax, count in zip(axes, counts, strict=True):
            colours = np.unique(ax.collections[1].get_facecolors(), axis=0)
            assert len(colours) == len(set(model.cut(count)[~model.noise_mask_] % 18))
    assert sum(ax.get_visible() for ax in given.flat) == len(counts)
    with pytest.raises(ValueError, match="axes has 1 entries"):
        mc.plot.suggested_counts(model, X, axes=given[0, :1])


@pytest.mark.parametrize("assign_noise", [True, False])
def test_a_ghcpc_with_no_clusters(assign_noise, tmp_path):
    X = three_blobs()
    model = mc.GHCPC(min_cluster_size=500, assign_noise=assign_noise)
    tracker = mc.Tracker(model)
    assert_array_equal(tracker.update(X), -1)
    assert tracker.events_ == []
    mc.save(tracker.estimator_, tmp_path / "model")
    model = mc.load(tmp_path / "model")
    assert_array_equal(model.predict(X), -1)
    assert mc.plot.clusters(model, X).get_title() == "0 clusters, 180 noise"
    assert mc.plot.suggested_counts(model, X)[0].get_title() == "0 clusters"
    assert mc.plot.tree(model, X).has_data()
    assert mc.plot.decision_graph(model).has_data()
