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
from cases import Cases, branch_cases, context_cases, point_cases
from network import Layers, fit_network, flatten
from probing import FITTED, ROOT, build_probe
from worlds import World, world

N_WORLDS = 24_000

# The processes that make the cases inherit these.
probe: ModuleType
worlds: list[World]


class Recipe(NamedTuple):
    """How one scorer is fitted."""

    make_cases: Callable
    widths: tuple[int, int, int]  # of its hidden layers and its outputs
    n_steps: int


# In this order, since what each sees depends on those before it.
RECIPES = {
    "branch": Recipe(branch_cases, (24, 16, 2), 40_000),
    "context": Recipe(context_cases, (64, 32, 2), 70_000),
    "point": Recipe(point_cases, (24, 8, 2), 50_000),
}


def in_parallel(function: Callable, count: int) -> list:
    """Map a function over the numbers below `count`."""
    with get_context("fork").Pool() as pool:
        return pool.map(function, range(count), chunksize=50)


def cases_of(name: str, number: int) -> Cases:
    """Return one world's cases for one scorer."""
    return RECIPES[name].make_cases(probe, worlds[number])


def fit_scorer(name: str) -> Layers:
    """Fit a scorer, and put it into the probe."""
    recipe = RECIPES[name]
    cases = in_parallel(partial(cases_of, name), len(worlds))
    inputs = np.vstack([each.inputs for each in cases])
    targets = np.vstack([each.targets for each in cases])
    layers = fit_network(inputs, targets, recipe.widths, recipe.n_steps)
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
