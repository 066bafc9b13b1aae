import pickle

import numpy as np
import pandas as pd
import pytest
from samples import CLUSTERERS, for_three

import manifoldc as mc

RNG = np.random.default_rng(0)


def ids_of(tracker, *blobs, box=None, noise=0):
    """Feed a shuffled frame of (x, y, size) blobs, and return each blob's id."""
    blob = np.repeat(np.arange(len(blobs)), [size for *_, size in blobs])
    X = np.array(blobs)[blob, :2] + RNG.normal(size=(len(blob), 2))
    X, blob = np.vstack([X, RNG.uniform(-20, 60, (noise, 2))]), np.r_[blob, np.full(noise, -1)]
    order = RNG.permutation(len(X))
    ids = tracker.update((X % box if box else X)[order])
    return [int(np.median(ids[blob[order] == each])) for each in range(len(blobs))]


@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_ids_follow_drifting_blobs_whose_sizes_swap(clusterer):
    tracker = mc.Tracker(for_three(clusterer, box=60))
    for step in range(25):
        blobs = [(3 * step, 0, 300 - 8 * step), (30, 20, 200), (-2 * step, 40, 100 + 8 * step)]
        assert ids_of(tracker, *blobs, box=60) == [0, 1, 2]
    assert not hasattr(tracker.estimator, "labels_")


@pytest.mark.parametrize("assign_noise", [True, False])
def test_appearing_splitting_merging_and_vanishing(assign_noise):
    tracker = mc.Tracker(mc.HCPC(assign_noise=assign_noise))

    def step(*blobs):
        tracker.estimator.set_params(n_clusters=len(blobs))
        return ids_of(tracker, *blobs, noise=30)

    assert step((0, 0, 500), (40, 0, 300)) == [0, 1]
    assert step((0, 0, 500), (40, 0, 300), (20, 40, 600)) == [0, 1, 2]
    assert step((-4, 0, 200), (3, 0, 300), (40, 0, 300), (20, 40, 600)) == [3, 0, 1, 2]
    assert step((1, 0, 500), (40, 0, 300), (20, 40, 600)) == [0, 1, 2]
    assert step((1, 0, 500), (40, 25, 300), (20, 40, 600)) == [0, 4, 2]  # one goes, another comes


def test_rings_with_one_centre_keep_their_ids():
    tracker = mc.Tracker(mc.GHCPC(2))
    for sizes in ([600, 400], [400, 600]):
        radius, angle = np.repeat([1, 3], sizes), RNG.uniform(0, 2 * np.pi, 1000)
        X = radius[:, None] * np.c_[np.cos(angle), np.sin(angle)] + RNG.normal(0, 0.05, (1000, 2))
        assert np.mean(tracker.update(X) == (radius == 3)) > 0.99


def test_max_shift():
    for max_shift, expected in [(None, [2, 3]), (15, [0, 1])]:
        tracker = mc.Tracker(mc.PHA(2), max_shift=max_shift)
        ids_of(tracker, (0, 0, 90), (0, 50, 60))
        assert ids_of(tracker, (12, 0, 90), (12, 50, 60)) == expected


def test_bad_and_empty_frames():
    tracker, blobs = mc.Tracker(mc.PHA(2)), [(0, 0, 90), (0, 50, 60)]
    ids_of(tracker, *blobs)
    for frame, cause in [([[0, np.nan]] * 3, "NaN"), (np.eye(3), "3 features")]:
        with pytest.raises(ValueError, match=cause):
            tracker.update(frame)
    assert ids_of(pickle.loads(pickle.dumps(tracker)), *blobs) == [0, 1]
    assert len(tracker.update(np.empty((0, 2)))) == 0
    assert ids_of(tracker, *blobs) == [2, 3]


def test_refusals():
    with pytest.raises(TypeError, match="must be a clusterer"):
        mc.Tracker(mc.PHA)
    with pytest.raises(ValueError, match="precomputed"):
        mc.Tracker(mc.PHA(metric="precomputed")).update(1 - np.eye(2))
    tracker = mc.Tracker(mc.PHA())
    tracker.update(pd.DataFrame({"x": [0, 1], "y": [2, 3]}))
    with pytest.raises(ValueError, match="same order"):
        tracker.update(pd.DataFrame({"y": [0, 1], "x": [2, 3]}))
