"""Endless random batches from the cases of all the worlds. Every batch has the same shape."""

from collections.abc import Iterator

import numpy as np
from cases import Cases
from networks import WORLDS_PER_BATCH

CASES_PER_BATCH = 2048
# A world with more candidates than this is drawn less often, since they are much alike.
USUAL_CANDIDATES = 100
# One with more than this would crowd the other worlds out of its batch.
MOST_CANDIDATES = 1500
# A batch of trees holds about this many worlds, so that its weights add up to about 1.
USUAL_WORLDS = 20


def joined(cases: list[Cases]) -> Cases:
    """Put several worlds' arrays end to end."""
    return {key: np.concatenate([each[key] for each in cases]) for key in cases[0]}


def row_batches(cases: list[Cases]) -> Iterator[Cases]:
    """Yield rows from anywhere, all of the same weight."""
    rng = np.random.default_rng(0)
    everything = joined(cases)
    weight = np.full(CASES_PER_BATCH, 1 / CASES_PER_BATCH, np.float32)
    while True:
        rows = rng.integers(len(everything["targets"]), size=CASES_PER_BATCH)
        yield {key: each.take(rows, axis=0) for key, each in everything.items()} | {
            "weight": weight
        }


def point_batches(cases: list[Cases]) -> Iterator[Cases]:
    """Yield points, each with the measures of its cluster."""
    clusters = np.vstack([each["clusters"] for each in cases])
    starts = np.cumsum([0] + [len(each["clusters"]) for each in cases])
    rows = [
        {"points": each["points"], "targets": each["targets"], "label": each["label"] + start}
        for each, start in zip(cases, starts, strict=False)
    ]
    for batch in row_batches(rows):
        label = batch.pop("label")
        yield batch | {"clusters": clusters.take(label, axis=0)}


def tree_batches(cases: list[Cases]) -> Iterator[Cases]:
    """Yield all the candidates of as many worlds as fit. The rows that are left have no weight."""
    rng = np.random.default_rng(0)
    everything = joined(cases)
    sizes = np.array([len(each["parent"]) for each in cases])
    starts = np.cumsum(sizes) - sizes
    chances = np.minimum(USUAL_CANDIDATES / sizes, 1)
    # A world that is drawn less often makes up half of that, on a log scale.
    everything["weight"] /= np.repeat(np.sqrt(chances) * USUAL_WORLDS, sizes)
    reach = np.cumsum(chances * (sizes <= MOST_CANDIDATES))
    while True:
        drawn = np.searchsorted(reach, rng.uniform(0, reach[-1], WORLDS_PER_BATCH - 1))
        drawn = drawn[np.cumsum(sizes[drawn]) <= CASES_PER_BATCH]
        n_left = CASES_PER_BATCH - sizes[drawn].sum()
        lengths = np.r_[sizes[drawn], n_left]
        offset = np.repeat(np.cumsum(lengths) - lengths, lengths)
        rows = np.repeat(np.r_[starts[drawn], 0], lengths) + np.arange(CASES_PER_BATCH) - offset
        batch = {key: each.take(rows, axis=0) for key, each in everything.items()}
        batch["parent"] = np.where(batch["parent"] >= 0, batch["parent"] + offset, -1)
        batch["world"] = np.repeat(np.arange(len(lengths)), lengths)
        batch["weight"][CASES_PER_BATCH - n_left :] = 0
        yield batch
