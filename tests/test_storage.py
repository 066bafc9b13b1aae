import json
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from samples import CLUSTERERS, TRUTH, for_three, three_blobs

import manifoldc as mc

FRAME = pd.DataFrame(three_blobs(), columns=["größe", 'a "b"\n'])
STORED = Path(__file__).with_name("stored")
ESTIMATORS = [*CLUSTERERS, mc.NPE, mc.GNPE]


def attributes(model):
    names = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    return {name: getattr(model, name) for name in names if hasattr(model, name)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def round_trip(model, path):
    mc.save(model, path)
    loaded = mc.load(path)
    assert type(loaded) is type(model)
    assert_equal(loaded.get_params(), model.get_params())
    assert_equal(attributes(loaded), attributes(model))
    return loaded


def rewrite(path, header=(), **changes):
    with np.load(path) as file:
        arrays = dict(file) | changes
    arrays["header"] = np.array(json.dumps(json.loads(str(arrays["header"])) | dict(header)))
    with path.open("wb") as file:
        np.savez(file, **arrays)


@pytest.mark.parametrize("clusterer", CLUSTERERS)
@pytest.mark.parametrize("options", [{}, {"box": np.array([70, np.inf]), "metric": "manhattan"}])
def test_clusterers(clusterer, options, path):
    model = for_three(clusterer, **options).fit(FRAME, sample_weight=np.arange(180) % 4)
    loaded = round_trip(model, path)
    assert_array_equal(loaded.predict(FRAME + 70), model.predict(FRAME + 70))
    assert_array_equal(loaded.cut(9), model.cut(9))
    with pytest.raises(ValueError, match="same order"):
        loaded.predict(FRAME.iloc[:, ::-1])


def test_precomputed_and_unassigned_noise(path):
    dist = plain.distances(three_blobs())
    model = mc.HCPC(np.int64(3), metric="precomputed", assign_noise=False).fit(dist)
    assert_array_equal(
        round_trip(model, path).predict(dist * 1.01 + 1), model.predict(dist * 1.01 + 1)
    )


@pytest.mark.parametrize("embedder", [mc.NPE, mc.GNPE])
def test_embeddings(embedder, path):
    model = embedder().set_output(transform="pandas").fit(FRAME, TRUTH)
    assert round_trip(model, path).transform(FRAME).equals(model.transform(FRAME))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_unfitted(estimator, path):
    round_trip(estimator(2), path)


def test_one_row_and_odd_column_labels(path):
    frame = pd.DataFrame([[1, 2, 3]], columns=[("a", 1), 7, pd.Timestamp(0)])
    mc.save(mc.PHA(progress=lambda *_: None).fit(frame), path)
    assert_array_equal(mc.load(path).predict(frame), [0])


def test_columns_that_are_tuples_of_timestamps(path):
    names = pd.MultiIndex.from_product([["sales"], pd.date_range("2020", periods=2)])
    frame = pd.DataFrame(three_blobs(), columns=names)
    model = mc.PHA(3).fit(frame)
    for _ in range(2):
        model = round_trip(model, path)
        assert_array_equal(model.predict(frame), TRUTH)
        with pytest.raises(ValueError, match="same order"):
            model.predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize("min_samples", [1, 5, 1000])
def test_friends_of_friends(min_samples, path):
    model = mc.FriendsOfFriends(0.7, min_samples=min_samples, box=[[70, 0], [20, 70]])
    loaded = round_trip(model.fit(FRAME, sample_weight=np.arange(180) % 4), path)
    assert (model.n_clusters_ == 0) == (min_samples == 1000)
    assert_array_equal(loaded.predict(FRAME + 0.2), model.predict(FRAME + 0.2))


@pytest.mark.parametrize("name", ["probabilities_", "cluster_scores_", "suggested_counts_"])
def test_version_1_files_say_what_they_lack(name, path):
    model = round_trip(mc.load(STORED / "GHCPC-1.npz"), path)
    assert (model.min_gap, model.noise_threshold) == (None, 1)
    with pytest.raises(AttributeError, match=f"no {name[:-1]}, .* earlier release; fit again"):
        getattr(model, name)


@pytest.mark.parametrize("stored", sorted(STORED.glob("*.npz")), ids=lambda path: path.stem)
def test_files_of_every_format_open(stored):
    """Each was fitted to every third row of the blobs. They are never written again."""
    model, X = mc.load(stored), three_blobs()
    assert type(model).__name__ == stored.stem.partition("-")[0]
    if isinstance(model, mc.Tracker):
        assert_array_equal(model.update(X[70:]), TRUTH[70:])
        return
    assert list(model.feature_names_in_) == ["x", "y"]
    if isinstance(model, mc.NPE | mc.GNPE):
        assert_allclose(model.transform(X), (X - X[::3].mean(axis=0)) @ model.components_.T)
        return
    assert_array_equal(model.predict(X), TRUTH)
    if type(model) in CLUSTERERS:
        assert_array_equal(model.cut(3), TRUTH[::3])
        assert_allclose(model.rho_, np.linalg.norm(X[::3] - X[::3][model.parent_], axis=1))
        assert model.linkage_.shape == (59, 4)


def test_damage_anywhere_is_noticed_or_harmless(path):
    model = mc.HCPC(3).fit(three_blobs()[::9])
    mc.save(model, path)
    whole, refused = path.read_bytes(), 0
    for at in range(0, len(whole), 37):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                assert_equal(attributes(mc.load(path)), attributes(model))
            except ValueError as error:
                refused += 1
                assert "damaged" in str(error)  # noqa: PT017
    assert refused > len(whole) // 37


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"header": {"format_version": 3}}, "version 3, newer.*upgrade"),
        ({"header": {"estimator": "Other"}}, "damaged"),
        ({"rho": np.zeros(3)}, "rho has shape"),
        ({"rank": np.full(180, 180, np.int32)}, "out of range"),
        ({"merges": np.zeros(358, np.int32)}, "cycle"),
        ({"labels": np.zeros(180, object)}, "labels"),
        ({"labels": np.zeros(180)}, "labels has dtype float64"),
        ({"labels": np.full(180, 180, np.int32)}, "labels has the value 180"),
        ({"labels": np.full(180, -2, np.int32)}, "labels has the value -2"),
        ({"parent": np.full(180, -1, np.int32)}, "parent has the value -1"),
        ({"centers": np.full(3, 180, np.int32)}, "centers has the value 180"),
        ({"potential": np.full(180, np.nan)}, "potential has the value nan"),
        ({"X": np.full((180, 2), np.inf, np.float32)}, "X has the value inf"),
    ],
)
def test_files_that_are_refused(changes, cause, path):
    mc.save(mc.PHA(3).fit(FRAME), path)
    rewrite(path, **changes)
    with pytest.raises(ValueError, match=cause):
        mc.load(path)


@pytest.mark.parametrize("name", ["header", "rho", "X", "components"])
def test_an_array_of_the_wrong_size_is_not_read(name, path):
    mc.save((mc.NPE() if name == "components" else mc.PHA()).fit(FRAME), path)
    huge = np.array("x" * 5_000_000) if name == "header" else np.zeros((1_250_000, 2))
    with np.load(path) as file:
        arrays = dict(file) | {name: huge}
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)
    tracemalloc.start()
    with pytest.raises(ValueError, match=f"damaged.*{name}"):
        mc.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < huge.nbytes / 10


def drop_from_fit(path, name):
    with np.load(path) as file:
        fit = json.loads(str(file["header"]))["fit"]
    fit.pop(name, None)
    fit["arrays"] = [each for each in fit["arrays"] if each != name]
    rewrite(path, {"fit": fit})


@pytest.mark.parametrize("name", ["rho", "n_points"])
def test_a_file_without_a_required_field(name, path):
    mc.save(mc.GHCPC().fit(FRAME), path)
    drop_from_fit(path, name)
    with pytest.raises(ValueError, match=f"lacks {name}"):
        mc.load(path)


def test_a_file_without_an_optional_result(path):
    mc.save(mc.GHCPC().fit(FRAME), path)
    drop_from_fit(path, "outlier_score")
    model = mc.load(path)
    assert_array_equal(model.predict(FRAME), TRUTH)
    with pytest.raises(AttributeError, match=r"no outlier_score, .*; fit again"):
        _ = model.outlier_score_


def test_a_failed_save_leaves_the_old_file_alone(path, monkeypatch):
    def disk_full(_):
        raise OSError("disk full")

    mc.save(mc.PHA(7), path)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="disk full"):
        mc.save(mc.PHA(8), path)
    assert list(path.parent.iterdir()) == [path]
    assert mc.load(path).n_clusters == 7


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions and links")
def test_saving_keeps_permissions_and_links(path):
    path.touch(0o600)
    path.with_name("link").symlink_to(path)
    mc.save(mc.PHA(7), path.with_name("link"))
    assert path.stat().st_mode & 0o777 == 0o600
    assert mc.load(path).n_clusters == 7


def test_swapped_arguments(path):
    with pytest.raises(TypeError, match="save takes one of"):
        mc.save(path, mc.PHA())
