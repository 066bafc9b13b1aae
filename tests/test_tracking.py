import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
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
    assert tracker.n_frames_ == 1
    assert len(tracker.update(np.empty((0, 2)))) == 0
    assert (tracker.estimator_, tracker.ids_.size, tracker.n_frames_) == (None, 0, 2)
    assert ids_of(tracker, *blobs) == [0, 1]


def test_refusals():
    with pytest.raises(TypeError, match="must be a clusterer"):
        mc.Tracker(mc.PHA)
    with pytest.raises(ValueError, match="precomputed"):
        mc.Tracker(mc.PHA(metric="precomputed")).update(1 - np.eye(2))
    with pytest.raises(ValueError, match="memory must be from 0"):
        mc.Tracker(mc.PHA(), memory=-1)
    with pytest.raises(ValueError, match="max_shift must be at least 0"):
        mc.Tracker(mc.PHA(), max_shift=-1)
    tracker = mc.Tracker(mc.PHA())
    for particle_ids, cause in [([4, 5, 4], "one id at rows 0 and 2"), ([4], r"shape \(3,\)")]:
        with pytest.raises(ValueError, match=cause):
            tracker.update(np.eye(3), particle_ids=particle_ids)
    tracker.update(pd.DataFrame({"x": [0, 1], "y": [2, 3]}))
    with pytest.raises(ValueError, match="same order"):
        tracker.update(pd.DataFrame({"y": [0, 1], "x": [2, 3]}))


class Squares:
    """Frames of filled squares along a line, which are made of the same particles every time."""

    def __init__(self, by_particle, seed=0, **options):
        self.tracker = mc.Tracker(mc.FriendsOfFriends(0.6, min_cluster_size=20), **options)
        self.by_particle, self.rng = by_particle, np.random.default_rng(seed)

    def step(self, *places, sizes=(260, 230, 200, 170)):
        """Return each square's id, and the events. A square at None has evaporated."""
        squares = [
            self.rng.uniform([place - 1, -1], [place + 1, 1], (size, 2))
            if place is not None
            else self.rng.uniform(100, 1000, (size, 2))
            for place, size in zip(places, sizes, strict=False)
        ]
        X = np.vstack(squares)
        order = self.rng.permutation(len(X))
        ids = self.tracker.update(X[order], particle_ids=order << 20 if self.by_particle else None)
        firsts = np.cumsum([0, *sizes[: len(places) - 1]])
        return ids[np.argsort(order)][firsts].tolist(), self.tracker.events_


either_way = pytest.mark.parametrize("by_particle", [False, True])


@either_way
@pytest.mark.parametrize("seed", range(8))
def test_events(by_particle, seed):
    step = Squares(by_particle, seed, memory=0).step
    assert step(0, 3, 6) == ([0, 1, 2], [("birth", 0, ()), ("birth", 1, ()), ("birth", 2, ())])
    assert step(0, 3, 6) == ([0, 1, 2], [])
    assert step(1, 3, 5) == ([0, 0, 0], [("merge", 0, (1, 2))])
    assert step(0, 3, 6) == ([0, 3, 4], [("split", 0, (3, 4))])
    assert step(0, 3, 6, 9) == ([0, 3, 4, 5], [("birth", 5, ())])  # beside a bystander
    assert step(0, None, 6, 9) == ([0, -1, 4, 5], [("death", 3, ())])  # between two
    assert step(None, None, None, None)[1] == [("death", each, ()) for each in (0, 4, 5)]


@either_way
@pytest.mark.parametrize("memory", [1, 3])
def test_memory(by_particle, memory):
    step = Squares(by_particle, memory=memory).step
    step(0, 10)
    for _ in range(2):  # A return starts the count again.
        for _ in range(memory):
            assert step(0, None) == ([0, -1], [])
        assert step(0, 10) == ([0, 1], [])
    for _ in range(memory):
        step(None, 10)
    assert step(None, 10) == ([-1, 1], [("death", 0, ())])
    assert step(0, 10) == ([2, 1], [("birth", 2, ())])


@either_way
def test_one_bad_frame_wipes_no_id(by_particle):
    squares = Squares(by_particle)
    squares.step(0, 4, 8)
    for cutoff, events in [(1e-9, []), (5, [("split", 0, (1, 2))])]:
        squares.tracker.estimator.set_params(cutoff=cutoff)
        squares.step(0, 4, 8)
        squares.tracker.estimator.set_params(cutoff=0.6)
        sizes = (230, 250, 210) if events and not by_particle else (260, 230, 200)
        assert squares.step(0, 4, 8, sizes=sizes) == ([0, 1, 2], events)


def test_particle_ids_outrank_places_while_they_are_given():
    squares = Squares(by_particle=False)
    squares.step(0, 10)
    squares.by_particle = True
    assert squares.step(0, 10)[0] == [0, 1]
    assert squares.step(10, 0)[0] == [0, 1]
    assert squares.step(70, -50)[0] == [0, 1]
    squares.by_particle = False
    assert squares.step(-50, 70)[0] == [1, 0]


def test_particle_ids_against_a_table_of_overlaps():
    """In a churning gas, a cluster that mostly is and was another keeps that one's id."""
    rng = np.random.default_rng(0)
    X, particles = rng.uniform(0, 40, (900, 2)), rng.integers(-(2**63), 2**63, 900)
    tracker = mc.Tracker(mc.FriendsOfFriends(1.2, box=40), memory=0)
    before, n_checked = tracker.update(X, particle_ids=particles), 0
    alive = set(before)
    for _ in range(12):
        X, order = X + rng.normal(0, 0.12, X.shape), rng.permutation(900)
        now = tracker.update(X[order], particle_ids=particles[order])[np.argsort(order)]
        overlap = pd.crosstab(before, now)
        is_most = 2 * overlap > np.maximum.outer(*(overlap.to_numpy().sum(axis) for axis in (1, 0)))
        old, new = np.nonzero(is_most.to_numpy())
        assert_array_equal(overlap.index[old], overlap.columns[new])
        n_checked += len(old)

        for kind, cluster, others in tracker.events_:  # which must account for every change
            named = set(others or [cluster])
            assert named.isdisjoint(alive) if kind in ("birth", "split") else named <= alive
            alive ^= named
        assert alive == set(now)
        assert_array_equal(tracker.sizes_, np.bincount(now)[tracker.ids_])
        before = now
    assert n_checked > 1000


def test_a_box_for_each_frame():
    rng = np.random.default_rng(0)
    tracker = mc.Tracker(mc.FriendsOfFriends(1, min_cluster_size=50, box=1000))
    for step in range(10):
        cell = np.array([[30 - step, 0], [step, 30]])
        X = np.r_[rng.normal(0, 0.7, (300, 2)), rng.normal([0.5, 0.5] @ cell, 0.7, (200, 2))]
        ids = tracker.update(X @ np.linalg.inv(cell) % 1 @ cell, box=cell)
        assert [np.median(ids[:300]), np.median(ids[300:]), ids.max()] == [0, 1, 1]
    assert tracker.estimator.box == 1000


def test_the_leaflets_of_a_vesicle_keep_their_ids():
    rng, tracker = np.random.default_rng(0), mc.Tracker(mc.FriendsOfFriends(1.9))
    for sizes in [(2100, 2000), (2000, 2100)] * 2:
        radius, X = np.repeat([8, 10.5], sizes), rng.normal(size=(4100, 3))
        X *= (radius / np.linalg.norm(X, axis=1))[:, None]
        assert_array_equal(tracker.update(X), radius > 9)


@pytest.mark.parametrize(
    "metric", ["manhattan", "sqeuclidean", "cosine", "correlation", "haversine"]
)
def test_every_metric(metric):
    rng, tracker = np.random.default_rng(0), mc.Tracker(mc.PHA(2, metric=metric))
    places = np.array([[1.0, 0, 0.5, 0], [0, 1, 0, 0.2]])[:, : 2 if metric == "haversine" else 4]
    for step, sizes in enumerate([(90, 60), (60, 90), (70, 80)]):
        truth = np.repeat([0, 1], sizes)
        X = rng.normal(places[truth] + 0.01 * step, 0.02)
        assert_array_equal(tracker.update(X), truth)


def churn(n_frames=8):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 90, (5000, 2))
    return [X := X + rng.normal(0, 0.15, X.shape) for _ in range(n_frames)]


def test_the_same_ids_however_it_is_run(use_simd):
    rng = np.random.default_rng(1)
    model = mc.FriendsOfFriends(1.3, min_cluster_size=6, box=90, n_threads=1)
    copies = rng.integers(0, 4, 5000)
    weighted, shuffled = mc.Tracker(model), mc.Tracker(copy.copy(model).set_params(n_threads=3))
    for X in churn():
        use_simd("baseline")
        expected = weighted.update(X, copies).repeat(copies)
        use_simd("avx512")
        order = rng.permutation(copies.sum())
        assert_array_equal(shuffled.update(X.repeat(copies, axis=0)[order]), expected[order])
        assert shuffled.events_ == weighted.events_


@either_way
def test_a_checkpoint_goes_on_as_the_tracker_does(by_particle, tmp_path):
    tracker = mc.Tracker(mc.FriendsOfFriends(1.1, min_cluster_size=4), max_shift=2.5, memory=2)
    options = {"box": 90, "particle_ids": np.arange(5000) if by_particle else None}
    for X in churn()[:4]:
        tracker.update(X, **options)
    mc.save(tracker, tmp_path / "tracker")
    resumed = [mc.load(tmp_path / "tracker"), pickle.loads(pickle.dumps(tracker))]
    resumed += [copy.copy(tracker), copy.deepcopy(tracker)]
    for X in churn()[4:]:
        assert all(each.events_ == tracker.events_ for each in resumed)
        expected = tracker.update(X, **options)
        for each in resumed:
            assert_array_equal(each.update(X, **options), expected)
    assert [each.n_frames_ for each in resumed] == [8] * 4


def test_a_damaged_checkpoint_is_refused_or_harmless():
    squares = Squares(by_particle=True)
    squares.step(0, 10, sizes=(40, 40))
    squares.step(0, None, sizes=(40, 40))
    kind, (whole,) = squares.tracker._tracks.__reduce__()
    for at in range(0, len(whole), 5):
        with pytest.raises(ValueError, match="checkpoint"):
            kind(whole[:at])
        try:
            squares.tracker._tracks = kind(whole[:at] + bytes([whole[at] ^ 0xC1]) + whole[at + 1 :])
        except ValueError:
            continue
        squares.by_particle = at % 2
        assert len(squares.step(0, 10, sizes=(40, 40))[0]) == 2
