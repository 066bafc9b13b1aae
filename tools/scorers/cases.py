"""What each scorer should learn from a world: the cases and their targets."""

from types import ModuleType

import numpy as np
from numpy.typing import NDArray
from worlds import World

Floats = NDArray[np.float32]
Cases = dict[str, np.ndarray]  # squashed measures, "targets" from 0 to 1, and what else is needed

INPUT_LIMIT = np.float32(12)  # as in network.pxd

# A world of the usual size gives a scorer about this many cases, and a larger one a few more.
CASES_PER_WORLD = 150
USUAL_ROWS = 1000
GROWTH_OF_CASES = 0.25
# No case is drawn more often than about this, or a tiny world could be learned by heart.
MOST_DRAWS = 5
# Background within a branch spoils its match this much as another cluster would, since the third
# scorer flags most of it.
BACKGROUND_IN_MATCH = 0.3
# This draws attention to the branches that may be chosen, however small.
MATCH_EMPHASIS = 0.3
# Even a branch that is nearly its parent counts as having grown by this share.
LEAST_GROWTH = 0.02

# Points in the sparsest sixth are the doubtful ones, so they are drawn this much more often.
SPARSE_LOG_TAIL = -1.8
SPARSE_EMPHASIS = 3
# Missing background is this much worse than flagging a member, which keeps its label by default.
BACKGROUND_EMPHASIS = 2
# A background is heavy from this share of the rows.
HEAVY_BACKGROUND = 0.4
# In a crowd, the few rows that are in clusters matter as much as all the rest, up to this factor.
MOST_MEMBER_EMPHASIS = 20


def squash(measures: Floats) -> Floats:
    """Bring the measures smoothly within the limit."""
    return INPUT_LIMIT * measures / (INPUT_LIMIT + np.abs(measures))


def look(probe: ModuleType, world: World) -> dict:
    """Return what the probe sees in a world, with the true label of each point."""
    seen = probe.look(world.X.astype(float), world.n_neighbors)
    seen["truth"] = world.y[seen["row"]]
    return seen


def branch_targets(probe: ModuleType, seen: dict) -> Floats:
    """Return each branch's mean Jaccard index with its points' clusters, and its background."""
    n_branches = len(seen["children"])
    n_labels = seen["truth"].max() + 1
    held = np.bincount(seen["well"] * n_labels + seen["truth"], minlength=n_branches * n_labels)
    held = held.reshape(n_branches, n_labels).astype(np.float32)
    sizes = held[:, 1:].sum(axis=0)
    probe.add_up(held, seen["children"], seen["order"])

    background, shared = held[:, 0], held[:, 1:]
    points = np.maximum(held.sum(axis=1), 1)
    union = (points - (1 - BACKGROUND_IN_MATCH) * background)[:, None] + sizes - shared
    match = np.sum(shared**2 / np.maximum(union, 1e-9), axis=1)
    return np.column_stack([match, background]) / points[:, None]


def importance(seen: dict, match: Floats) -> np.ndarray:
    """Favour large branches and good ones, and thin out chains of nearly equal branches."""
    mass = seen["mass"]
    share = mass / mass.max()
    growth = np.full(len(mass), np.log(2))
    for side in seen["children"][seen["order"]].T:
        growth[side] = np.log(mass[seen["order"]] / mass[side])
    interest = share + np.sqrt(share / len(mass)) + MATCH_EMPHASIS * np.sqrt(share) * match
    return interest * np.minimum(growth + LEAST_GROWTH, 1)


def expected_draws(chances: np.ndarray, world: World) -> np.ndarray:
    """Return how often each of a world's cases should count."""
    n_cases = CASES_PER_WORLD * (len(world.y) / USUAL_ROWS) ** GROWTH_OF_CASES
    return np.minimum(n_cases * chances / chances.sum(), MOST_DRAWS)


def draw(chances: np.ndarray, world: World) -> np.ndarray:
    """Draw the rows of a world's cases, some of them several times."""
    times = np.random.default_rng(world.seed).poisson(expected_draws(chances, world))
    return np.repeat(np.arange(len(chances)), times)


def branch_cases(probe: ModuleType, world: World) -> Cases:
    """Return the first scorer's cases."""
    seen = look(probe, world)
    targets = branch_targets(probe, seen)
    rows = draw(importance(seen, targets[:, 0]), world)
    return {"branches": squash(seen["branches"][rows]), "targets": targets[rows]}


def context_cases(probe: ModuleType, world: World) -> Cases:
    """Return the second scorer's: all the candidates, with a weight for each."""
    seen = look(probe, world)
    candidates = seen["candidates"]
    rows = candidates["branch"]
    draws = expected_draws(importance(seen, seen["first_verdicts"][:, 0])[rows], world)
    return {
        "branches": squash(seen["branches"][rows]),
        "targets": branch_targets(probe, seen)[rows],
        "parent": candidates["parent"],
        "mass": candidates["mass"],
        "weight": np.float32(draws / CASES_PER_WORLD),
    }


def point_cases(probe: ModuleType, world: World) -> Cases:
    """Return the third scorer's: whether a point is background, or of its cluster's main class."""
    seen = look(probe, world)
    truth = seen["truth"]
    label = seen["label"][seen["well"]]
    table = np.zeros((label.max() + 1, truth.max() + 1))
    np.add.at(table, (label, truth), 1)
    is_right = truth == 1 + table[:, 1:].argmax(axis=1)[label]

    measures = dict(zip(probe.MEASURES["point"], seen["points"].T, strict=True))
    is_owned = measures["well.is_owned"] > 0
    # In a heavy background, a cluster that was missed had better be noise than join a far one.
    is_lost = ~is_owned & ~is_right & (np.mean(truth == 0) > HEAVY_BACKGROUND)
    is_noise = (truth == 0) | is_lost
    chances = np.where(is_owned, min(1 / is_owned.mean(), MOST_MEMBER_EMPHASIS), 1.0)
    chances *= np.where(measures["log_tail"] < SPARSE_LOG_TAIL, SPARSE_EMPHASIS, 1)
    chances *= np.where(is_noise, BACKGROUND_EMPHASIS, 1)
    rows = draw(chances, world)
    return {
        "points": squash(seen["points"][rows]),
        "targets": np.float32(np.column_stack([is_noise, is_right])[rows]),
        "label": label[rows],
        "clusters": squash(seen["clusters"]),
    }
