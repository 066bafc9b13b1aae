"""The three scorers of core/ghcpc, in JAX. Each turns its layers and a batch into log odds."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.nn import relu
from jax.ops import segment_sum

# These are as in the core.
STRIP = 16
NOTE_SIZE = 32
N_ROUNDS = 3
CLUSTER_UNITS = 32
N_OUTPUTS = 2

# A batch of trees holds at most this many worlds, of which the last is padding.
WORLDS_PER_BATCH = 128


class Layer(NamedTuple):
    """The weights have a row for each input."""

    biases: Array
    weights: Array

    def __call__(self, inputs: Array) -> Array:
        """Return the weighted sums."""
        return inputs @ self.weights + self.biases


def branch_shapes(n_measures: int) -> list[tuple[int, int]]:
    """Return the inputs and outputs of each layer of `branch_network`."""
    return [(n_measures, STRIP), (STRIP, STRIP), (STRIP, N_OUTPUTS)]


def branch_network(layers: list[Layer], batch: dict[str, Array]) -> Array:
    """Score branches as candidates.pxd does."""
    entry, middle, last = layers
    return last(relu(middle(relu(entry(batch["branches"])))))


def context_shapes(n_measures: int) -> list[tuple[int, int]]:
    """Return the inputs and outputs of each layer of `context_network`."""
    one_round = [(NOTE_SIZE, NOTE_SIZE), (3 * NOTE_SIZE, NOTE_SIZE)]
    return [(n_measures, NOTE_SIZE), *one_round * N_ROUNDS, (NOTE_SIZE, N_OUTPUTS)]


def context_network(layers: list[Layer], batch: dict[str, Array]) -> Array:
    """Score the candidates of several worlds as context.pxd does. A parent of -1 is none."""
    entry, *rounds, last = layers
    parent, world = batch["parent"], batch["world"]
    mass = batch["mass"][:, None]
    has_parent = parent[:, None] >= 0
    share_of_parent = jnp.where(has_parent, mass / mass[parent], 0)
    share_of_world = mass / segment_sum(mass, world, WORLDS_PER_BATCH)[world]

    notes = relu(entry(batch["branches"]))
    for shared, own in zip(rounds[::2], rounds[1::2], strict=True):
        summaries = segment_sum(notes * share_of_world, world, WORLDS_PER_BATCH)
        children = segment_sum(notes * share_of_parent, parent, len(parent))
        relatives = jnp.hstack([notes, notes[parent] * has_parent, children])
        notes += relu(relatives @ own.weights + shared(summaries)[world])
    return last(notes)


def point_shapes(n_cluster_measures: int, n_point_measures: int) -> list[tuple[int, int]]:
    """Return the inputs and outputs of each layer of `point_network`."""
    for_clusters = [(n_cluster_measures, CLUSTER_UNITS), (CLUSTER_UNITS, STRIP)]
    return [*for_clusters, (n_point_measures, STRIP), (STRIP, STRIP), (STRIP, N_OUTPUTS)]


def point_network(layers: list[Layer], batch: dict[str, Array]) -> Array:
    """Score points as background.pxd does. Each comes with its cluster's measures."""
    cluster_entry, biases, entry, middle, last = layers
    first = relu(batch["points"] @ entry.weights + biases(relu(cluster_entry(batch["clusters"]))))
    return last(relu(middle(first)))
