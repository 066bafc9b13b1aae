"""Fit GHCPC's three scorers on generated data, and write core/ghcpc/fitted.pxd.

Usage: OPENBLAS_NUM_THREADS=1 python tools/scorers/fit.py

It needs Linux, a C compiler and the package's `fit` extra. It takes about a quarter of an hour on
two cores, and 10 GB. It is seeded, but another processor may round differently, and then finds
other weights.
"""

import textwrap
from collections.abc import Callable
from functools import partial
from multiprocessing import get_context
from multiprocessing.pool import Pool
from types import ModuleType
from typing import NamedTuple

import networks
from batches import point_batches, row_batches, tree_batches
from cases import Cases, Floats, branch_cases, context_cases, point_cases
from probing import FITTED, ROOT, build_probe
from training import DECIMALS, fit_layers, flatten, make_standardisers
from worlds import World, world

N_WORLDS = 48_000
WORLDS_PER_TASK = 100

# The processes that make the cases inherit these.
probe: ModuleType
worlds: list[World]


class Input(NamedTuple):
    """One kind of measures that a scorer takes."""

    blur: float  # in deviations; it makes a smoother function, for data that is unlike the worlds
    layer: int  # the one that takes them
    biased: int  # the one whose biases that layer uses


class Recipe(NamedTuple):
    """How one scorer is fitted."""

    make_cases: Callable
    make_batches: Callable
    network: Callable
    shapes: Callable  # of its layers, given the number of measures of each kind
    inputs: dict[str, Input]
    n_steps: int
    decay: float  # of the weights; it too makes a smoother function


# In this order, since what each sees depends on those before it.
RECIPES = {
    "branch": Recipe(
        branch_cases,
        row_batches,
        networks.branch_network,
        networks.branch_shapes,
        {"branches": Input(blur=0.1, layer=0, biased=0)},
        n_steps=30_000,
        decay=0.015,
    ),
    "context": Recipe(
        context_cases,
        tree_batches,
        networks.context_network,
        networks.context_shapes,
        {"branches": Input(blur=0.2, layer=0, biased=0)},
        n_steps=150_000,
        decay=0.002,
    ),
    "point": Recipe(
        point_cases,
        point_batches,
        networks.point_network,
        networks.point_shapes,
        {
            "clusters": Input(blur=0.15, layer=0, biased=0),
            "points": Input(blur=0.05, layer=2, biased=1),
        },
        n_steps=80_000,
        decay=0.015,
    ),
}


def cases_of(name: str, fitted: dict[str, Floats], number: int) -> Cases:
    """Return one world's cases for one scorer, given the scorers before it."""
    for earlier, weights in fitted.items():
        probe.set_scorer(earlier, weights)
    return RECIPES[name].make_cases(probe, worlds[number])


def make_cases(pool: Pool, name: str, fitted: dict[str, Floats]) -> list[Cases]:
    """Return every world's cases for one scorer."""
    return pool.map(partial(cases_of, name, fitted), range(len(worlds)), WORLDS_PER_TASK)


def fit_scorer(recipe: Recipe, cases: list[Cases]) -> Floats:
    """Return a scorer's weights."""
    batches = recipe.make_batches(cases)
    blurs = {kind: given.blur for kind, given in recipe.inputs.items()}
    standardisers = make_standardisers(batches, blurs)
    standard = (
        batch | {kind: each(batch[kind]) for kind, each in standardisers.items()}
        for batch in batches
    )
    shapes = recipe.shapes(*(len(each.mean) for each in standardisers.values()))
    layers = fit_layers(recipe.network, shapes, standard, recipe.n_steps, recipe.decay)
    for kind, given in recipe.inputs.items():
        standardisers[kind].fold_into(layers, given.layer, given.biased)
    return flatten(layers)


def as_cython(name: str, weights: Floats) -> str:
    """Return the declaration of one scorer."""
    numbers = ", ".join(f"{round(float(weight), DECIMALS) + 0}f" for weight in weights)
    numbers = textwrap.fill(numbers, 100, initial_indent=" " * 8, subsequent_indent=" " * 8)
    return f'''

cdef extern from *:
    """
    static const float {name.upper()}_WEIGHTS[] = {{
{numbers}
    }};
    """
    const float* {name.upper()}_WEIGHTS
'''


def write_fitted(fitted: dict[str, Floats]) -> None:
    """Write the file that the core compiles."""
    top = '''\
# cython: cdivision=True, cpow=True, infer_types=True
"""The weights of GHCPC's three scorers. Written by tools/scorers/fit.py; do not edit."""
'''
    text = top + "".join(as_cython(name, weights) for name, weights in fitted.items())
    (ROOT / FITTED).write_text(text, "utf-8")


def fit_scorers() -> dict[str, Floats]:
    """Fit each scorer in turn."""
    fitted: dict[str, Floats] = {}
    # The processes are forked before JAX starts its threads.
    with get_context("fork").Pool() as pool:
        for name, recipe in RECIPES.items():
            fitted[name] = fit_scorer(recipe, make_cases(pool, name, fitted))
    return fitted


if __name__ == "__main__":
    probe = build_probe(ROOT / "build" / "probe", ["-O2", "-march=native"])
    with get_context("fork").Pool() as makers:
        worlds = makers.map(world, range(N_WORLDS), WORLDS_PER_TASK)
    write_fitted(fit_scorers())
