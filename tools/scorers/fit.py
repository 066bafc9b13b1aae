"""Fit GHCPC's three scorers on generated data, and write core/ghcpc/fitted.pxd.

Usage: OPENBLAS_NUM_THREADS=1 python tools/scorers/fit.py

It needs Linux, Cython, a C compiler, NumPy and SciPy, and takes about ten minutes on two cores.
It is seeded, but another BLAS may round differently, and then finds other weights.
"""

import textwrap
from collections.abc import Callable
from functools import partial
from multiprocessing import get_context
from types import ModuleType
from typing import NamedTuple

import numpy as np
from cases import Cases, Tree, branch_cases, context_cases, point_cases
from network import DrawBatch, Floats, Layers, fit_network, flatten
from probing import FITTED, ROOT, build_probe
from scipy.special import expit
from worlds import World, world

N_WORLDS = 24_000
CASES_PER_BATCH = 1024
WORLDS_PER_BATCH = 24
# These two are as in choice.pxd.
BACKGROUND_COST = 0.16
BONUS_LIMIT = 0.3
# A lead of this much worth, for each unit of mass, makes a soft choice three times in four.
SOFTNESS = 0.05
# A near tie in one world has a huge slope, which would drown the rest of its batch.
STEEPEST_SLOPE = 2
# This keeps the bonus near 0 where it changes no choice.
BONUS_DECAY = 0.02

# The processes that make the cases inherit these.
probe: ModuleType
worlds: list[World]


def plain_batches(cases: list[Cases]) -> DrawBatch:
    """Draw cases at random, to fit the log odds of their targets by cross-entropy."""
    inputs = np.vstack([each.inputs for each in cases])
    targets = np.vstack([each.targets for each in cases])

    def draw_batch(rng: np.random.Generator) -> tuple[Floats, Callable]:
        rows = rng.integers(len(inputs), size=CASES_PER_BATCH)
        wanted = targets.take(rows, axis=0)
        return inputs.take(rows, axis=0), lambda log_odds: (expit(log_odds) - wanted) / len(rows)

    return draw_batch


def tree_slopes(above: np.ndarray, table: Floats, outputs: Floats) -> Floats:
    """Fit the match and the background by cross-entropy, and the bonus by the choice's reward."""
    true_match, true_background, weight, mass, reward = table
    match, background = expit(outputs[:, :2]).T
    raw_bonus = outputs[:, 2]
    damping = 1 / (1 + np.abs(raw_bonus))
    worth = match**1.5 - BACKGROUND_COST * background + BONUS_LIMIT * raw_bonus * damping
    _, gain = probe.reward_slopes(worth, mass, reward, above, SOFTNESS)
    gain = np.clip(gain, -STEEPEST_SLOPE, STEEPEST_SLOPE) * BONUS_LIMIT * damping**2
    slopes = [
        weight * (match - true_match),
        weight * (background - true_background),
        weight * BONUS_DECAY * raw_bonus - gain,
    ]
    return np.column_stack(slopes) / WORLDS_PER_BATCH


def tree_batches(trees: list[Tree]) -> DrawBatch:
    """Draw whole worlds, as one forest."""

    def draw_batch(rng: np.random.Generator) -> tuple[Floats, Callable]:
        drawn = [trees[i] for i in rng.integers(len(trees), size=WORLDS_PER_BATCH)]
        sizes = [len(tree.above) for tree in drawn]
        above = np.concatenate([tree.above for tree in drawn])
        above[above >= 0] += np.repeat(np.cumsum(sizes) - sizes, sizes)[above >= 0]
        table = np.hstack([tree.table for tree in drawn])
        return np.vstack([tree.inputs for tree in drawn]), partial(tree_slopes, above, table)

    return draw_batch


class Recipe(NamedTuple):
    """How one scorer is fitted."""

    make_cases: Callable
    make_batches: Callable
    widths: tuple[int, int, int]  # of its hidden layers and its outputs
    n_steps: int


# In this order, since what each sees depends on those before it.
RECIPES = {
    "branch": Recipe(branch_cases, plain_batches, (24, 16, 2), 40_000),
    "context": Recipe(context_cases, tree_batches, (64, 32, 3), 20_000),
    "point": Recipe(point_cases, plain_batches, (24, 8, 2), 50_000),
}


def in_parallel(function: Callable, count: int) -> list:
    """Map a function over the numbers below `count`."""
    with get_context("fork").Pool() as pool:
        return pool.map(function, range(count), chunksize=50)


def cases_of(name: str, number: int) -> Cases | Tree:
    """Return one world's cases for one scorer."""
    return RECIPES[name].make_cases(probe, worlds[number])


def fit_scorer(name: str) -> Layers:
    """Fit a scorer, and put it into the probe."""
    recipe = RECIPES[name]
    cases = in_parallel(partial(cases_of, name), len(worlds))
    layers = fit_network(recipe.make_batches(cases), recipe.widths, recipe.n_steps)
    probe.set_scorer(list(RECIPES).index(name), *flatten(layers))
    return layers


def as_cython(name: str, layers: Layers) -> str:
    """Return the declarations of one scorer."""
    widths, weights = flatten(layers)
    numbers = ", ".join(f"{round(float(weight), 4) + 0}f" for weight in weights)
    numbers = textwrap.fill(numbers, 100, initial_indent=" " * 8, subsequent_indent=" " * 8)
    prefix = name.upper()
    return f'''

cdef extern from *:
    """
    static const int32_t {prefix}_WIDTHS[] = {{{", ".join(map(str, widths))}}};
    static const float {prefix}_WEIGHTS[] = {{
{numbers}
    }};
    """
    const int32_t* {prefix}_WIDTHS
    const float* {prefix}_WEIGHTS


cdef inline Network {name}_scorer() noexcept nogil:
    return Network(widths={prefix}_WIDTHS, weights={prefix}_WEIGHTS)
'''


def write_fitted(scorers: dict[str, Layers]) -> None:
    """Write the file that the core compiles."""
    top = '''\
# cython: cdivision=True, cpow=True, infer_types=True
"""The weights of GHCPC's three scorers. Written by tools/scorers/fit.py; do not edit."""

from libc.stdint cimport int32_t

from manifoldc.core.ghcpc.network cimport Network
'''
    text = top + "".join(as_cython(name, layers) for name, layers in scorers.items())
    (ROOT / FITTED).write_text(text, "utf-8")


if __name__ == "__main__":
    probe = build_probe(ROOT / "build" / "probe", ["-O2", "-march=native"])
    worlds = in_parallel(world, N_WORLDS)
    write_fitted({name: fit_scorer(name) for name in RECIPES})
