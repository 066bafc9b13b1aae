"""How a network is fitted to its batches, and laid out for the core."""

from collections.abc import Callable, Iterator
from itertools import islice

import jax
import numpy as np
import optax
from cases import Floats
from networks import STRIP, Layer

Batch = dict[str, np.ndarray]

LEARNING_RATE = 8e-3
LARGEST_GRADIENT = 1.0
BATCHES_FOR_SCALING = 100
# Drawing fresh noise for each batch would cost more than the rest of a step.
ROWS_OF_NOISE = 200_000
DECIMALS = 4


class Standardiser:
    """It gives one kind of measures a mean of 0 and a deviation of 1, and then blurs them."""

    def __init__(self, sample: Floats, blur: float) -> None:
        self.rng = np.random.default_rng(0)
        self.mean = sample.mean(axis=0, dtype=float).astype(np.float32)
        self.scale = 1 / (sample.std(axis=0) + np.float32(0.01))
        self.noise = self.rng.normal(0, blur, (ROWS_OF_NOISE, len(self.mean))).astype(np.float32)

    def __call__(self, measures: Floats) -> Floats:
        """Return the inputs for one step."""
        start = self.rng.integers(ROWS_OF_NOISE - len(measures))
        return (measures - self.mean) * self.scale + self.noise[start : start + len(measures)]

    def fold_into(self, layers: list[Layer], taker: int, biased: int) -> None:
        """Make one of the layers take plain measures. It uses the biases of layer `biased`."""
        weights = layers[taker].weights * self.scale[:, None]
        biases = layers[biased].biases - self.mean @ weights
        layers[taker] = layers[taker]._replace(weights=weights)
        layers[biased] = layers[biased]._replace(biases=biases)


def make_standardisers(
    batches: Iterator[Batch], blurs: dict[str, float]
) -> dict[str, Standardiser]:
    """Return one for each kind of measures in the batches."""
    sample = list(islice(batches, BATCHES_FOR_SCALING))
    return {
        kind: Standardiser(np.vstack([batch[kind] for batch in sample]), blur)
        for kind, blur in blurs.items()
    }


def fit_layers(
    network: Callable,
    shapes: list[tuple[int, int]],
    batches: Iterator[Batch],
    n_steps: int,
    decay: float,
) -> list[Layer]:
    """Fit the log odds of the targets, by weighted cross-entropy and the Muon optimiser."""
    rng = np.random.default_rng(0)
    layers = [
        Layer(np.zeros(n_out, np.float32), np.float32(rng.normal(0, n_in**-0.5, (n_in, n_out))))
        for n_in, n_out in shapes
    ]
    rate = optax.linear_schedule(LEARNING_RATE, 0, n_steps)
    optimiser = optax.chain(
        optax.clip_by_global_norm(LARGEST_GRADIENT),
        optax.contrib.muon(rate, weight_decay=decay),
    )

    def loss(layers: list[Layer], batch: Batch) -> jax.Array:
        losses = optax.sigmoid_binary_cross_entropy(network(layers, batch), batch["targets"])
        return losses.sum(axis=1) @ batch["weight"]

    @jax.jit
    def step(layers: list[Layer], state: optax.OptState, batch: Batch) -> tuple:
        changes, state = optimiser.update(jax.grad(loss)(layers, batch), state, layers)
        return optax.apply_updates(layers, changes), state

    state = optimiser.init(layers)
    for batch in islice(batches, n_steps):
        layers, state = step(layers, state, batch)
    return jax.device_get(layers)


def flatten(layers: list[Layer]) -> Floats:
    """Return the weights as the core takes them, rounded as they will be written."""
    tables = [np.vstack(layer) for layer in layers]
    tables[-1] = np.pad(tables[-1], [(0, 0), (0, STRIP - tables[-1].shape[1])])
    weights = np.concatenate([table.ravel() for table in tables])
    return weights.astype(float).round(DECIMALS).astype(np.float32)
