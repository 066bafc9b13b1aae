"""GHCPC's inner steps against plain versions, seen through the probe of tools/scorers."""

import importlib
import os
import re
import sys
from pathlib import Path

import numpy as np
import plain
import plain_ghcpc
import plain_scorers
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import noisy_blobs, same_partition
from scipy.special import expit

import manifoldc as mc

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses a Unix compiler's flags")
every_seed = pytest.mark.parametrize("seed", range(4))


@pytest.fixture(scope="module")
def tools():
    sys.path.insert(0, str(ROOT / "tools" / "scorers"))
    yield importlib.import_module
    sys.path.remove(str(ROOT / "tools" / "scorers"))


@pytest.fixture(scope="module")
def scorers():
    """The committed weights."""
    text = (ROOT / "manifoldc/core/ghcpc/fitted.pxd").read_text()
    return {
        name.lower(): np.array(numbers.replace("f", "").split(","), np.float32)
        for name, numbers in re.findall(r"(\w+)_WEIGHTS\[\] = \{([^}]*)\}", text)
    }


@pytest.fixture(scope="module")
def probe(tools, scorers, tmp_path_factory):
    probe = tools("probing").build_probe(tmp_path_factory.mktemp("probe"), ["-O0"])
    for name in ("branch", "context"):
        probe.set_scorer(name, scorers[name])
    return probe


def plain_forest(X):
    return plain_ghcpc.Forest(plain.distances(X), plain.coordinate_order(X))


def test_logarithm_and_exponential(probe):
    x = np.random.default_rng(0).uniform(-690, 690, 2000)
    assert_allclose([probe.own_exp(each) for each in x], np.exp(x), rtol=1e-11)
    assert_allclose([probe.own_log(each) for each in np.exp(x)], x, atol=1e-11)


@every_seed
def test_scorers(probe, scorers, seed):
    X = noisy_blobs(900, 2 + seed, seed)
    seen = probe.look(X, 12)
    candidates = seen["candidates"]
    measures = seen["branches"][candidates["branch"]]

    first = plain_scorers.first(scorers["branch"], measures)
    assert_allclose(seen["first_verdicts"][candidates["branch"]], expit(first), atol=1e-4)
    second = plain_scorers.second(scorers["context"], measures, candidates)
    assert_allclose(seen["verdicts"][candidates["branch"]], expit(second), atol=1e-4)
    clusters = seen["clusters"][seen["label"][seen["well"]]]
    scores = np.exp(plain_scorers.third(scorers["point"], clusters, seen["points"])[:, 0] / 8)
    by_rule = ~np.isclose(mc.GHCPC().fit(X).outlier_score_[seen["row"]], scores, rtol=1e-4)
    assert by_rule.mean() < 0.02


@every_seed
def test_a_candidates_parent_is_the_nearest_above_it(probe, seed):
    seen = probe.look(noisy_blobs(900, 2, seed), 12)
    parent = {child: number for number in seen["order"] for child in seen["children"][number]}
    place = {branch: at for at, branch in enumerate(seen["candidates"]["branch"])}
    for branch, found, _ in seen["candidates"]:
        above = parent.get(branch)
        while above is not None and above not in place:
            above = parent.get(above)
        assert found == place.get(above, -1)


@every_seed
def test_branch_measures(probe, seed):
    X = noisy_blobs(400, 2 + seed, seed)
    seen, forest = probe.look(X, 12), plain_forest(X)
    inside = seen["well"] == np.arange(len(seen["children"]))[:, None]
    for number in seen["order"]:
        inside[number] = inside[seen["children"][number]].any(axis=0)
    pull, span = forest.pull[seen["row"]], forest.span[seen["row"]]
    for number in seen["order"]:
        rows = inside[number]
        found = dict(zip(probe.MEASURES["branch"], seen["branches"][number], strict=True))
        inverse = np.clip(1 / np.mean(span[rows, :-1].T / span[rows, -1]) - 1, 0.05, 1)
        core = np.log(pull[rows].sum() / np.sum(pull[rows] ** 2))
        unevenness = 3 * (-np.log(pull[rows]).mean() - core) / np.sqrt(inverse)
        fine = np.mean(span[rows, :3].T * pull[rows])
        names = ["log_mass", "inverse_dimension", "unevenness", "fine"]
        expected = [np.log(rows.sum()), inverse, unevenness, fine]
        assert_allclose([found[name] for name in names], expected, atol=1e-3)


@pytest.mark.parametrize(("d", "k"), [(2, 12), (3, 8), (6, 20), (3, 40)])
def test_contacts_add_up_to_the_edges_between_wells(probe, d, k):
    """Several tasks share these points, and the longer lists take more than one batch."""
    X = np.random.default_rng(0).random((700, d))
    seen = probe.look(X, k)
    forest = plain_ghcpc.Forest(plain.distances(X), plain.coordinate_order(X), k)
    edges = plain_ghcpc.edges_between(forest, seen["well"][np.argsort(seen["row"])])
    contacts = seen["contacts"]
    pairs = {frozenset([a, b]) for a, b, _ in contacts}
    assert pairs == {pair for pair in edges if len(pair) == 2}
    assert len(pairs) < len(contacts)
    offsets = []
    for pair in pairs:
        own = (contacts["a"] == min(pair)) & (contacts["b"] == max(pair))
        flux, _, saddle = np.transpose(edges[pair])
        assert_allclose(seen["flux"][own].sum(), flux.sum(), rtol=1e-5)
        offsets.append(contacts["saddle"][own].min() - np.log(saddle.min()))
    assert np.ptp(offsets) < 1e-4  # Levels are in the core's own unit of length.


def test_merging_in_two_blocks_mostly_equals_merging_in_strict_order(probe):
    X = np.random.default_rng(0).normal(size=(1100, 2))
    seen = probe.look(X, 12)
    assert len(seen["order"]) >= 128
    found, strict = seen["height"][seen["order"]], plain_ghcpc.heights(plain_forest(X))
    assert np.mean(np.abs(found[:, None] - strict).min(axis=1) < 1e-4) > 0.9


def test_following_chains_mostly_equals_merging_in_strict_order(probe):
    """Gamma is not quite reducible, so the two may differ in a few merges."""
    same = []
    for seed in range(12):
        X = np.random.default_rng(seed).normal(size=(150, 2 + seed % 3))
        seen = probe.look(X, 12)
        found = np.sort(seen["height"][seen["order"]])
        same.append(np.allclose(found, plain_ghcpc.heights(plain_forest(X)), atol=1e-3))
    assert sum(same) >= 9


@pytest.mark.parametrize("d", [1, 2, 5, 30])
def test_small_groups_and_islands(probe, d):
    rng = np.random.default_rng(d)
    sizes = [200, *rng.integers(1, 25, 20)]
    X = np.repeat(rng.uniform(0, 4000 / d, (21, d)), sizes, axis=0)
    X += rng.normal(size=X.shape)
    seen = probe.look(X, 12)
    expected = plain_ghcpc.islands(plain_forest(X))[seen["row"]]
    assert len(set(expected)) > 10
    assert same_partition(seen["island"][seen["well"]][expected >= 0], expected[expected >= 0])


@every_seed
def test_the_choice_is_the_best_and_the_rest_is_flooded(probe, seed):
    rng = np.random.default_rng(seed)
    X = np.vstack([noisy_blobs(600, 2, seed), rng.uniform(-20, 50, (900, 2))])
    seen = probe.look(X, 12)
    allowed = np.isin(np.arange(len(seen["value"])), seen["candidates"]["branch"])
    _, chosen = plain_ghcpc.best_choice(seen["children"], seen["value"], allowed, seen["order"][-1])
    owner = seen["owner"][: len(seen["label"])]
    assert set(owner) == {-1, *chosen}
    assert same_partition(plain_ghcpc.flood(owner, seen["contacts"]), seen["label"])


def test_fragments_of_rings_in_background_are_joined(probe):
    n_joined = 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        ring = np.exp(2j * np.pi * rng.random(3000))[:, None].view(float)
        seen = probe.look(np.vstack([rng.normal(ring, 0.007), rng.uniform(-2, 2, (4000, 2))]), 12)
        owner = seen["owner"][: len(seen["label"])]
        inverse = seen["branches"][:, probe.MEASURES["branch"].index("inverse_dimension")]
        joined = plain_ghcpc.join_fragments(
            owner, seen["contacts"], seen["verdicts"], seen["core"], inverse
        )
        assert same_partition(joined[owner >= 0], seen["label"][owner >= 0])
        n_joined += len(set(owner)) - len(set(joined))
    assert n_joined > 0


def test_worlds_are_seeded(tools):
    world = tools("worlds").world
    assert_array_equal(world(3).X, world(3).X)
