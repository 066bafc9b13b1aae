"""The networks of core/ghcpc/network.pxd in NumPy, and how they are fitted."""

from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

Floats = NDArray[np.float32]
Layers = list[Floats]  # each has its biases in the first row, and then a row for each input

INPUT_LIMIT = np.float32(12)  # as in network.pxd
PADDED_OUTPUTS = 8
CASES_PER_BATCH = 1024
BATCHES_FOR_SCALING = 100
LEARNING_RATE = 6e-3
# Small weights and blurred inputs make a smoother function, for data that is unlike the worlds.
WEIGHT_DECAY = 0.02
INPUT_BLUR = 0.08
# Adam's usual rates of forgetting.
MOMENTUM = 0.9
SQUARES_MOMENTUM = 0.99


def squash(measures: Floats) -> Floats:
    """Bring the measures smoothly within the limit."""
    return INPUT_LIMIT * measures / (INPUT_LIMIT + np.abs(measures))


def forward(layers: Layers, inputs: Floats) -> list[Floats]:
    """Return the inputs, each hidden layer, and last the log odds."""
    values = [inputs]
    for layer in layers:
        total = values[-1] @ layer[1:] + layer[0]
        values.append(total if layer is layers[-1] else np.maximum(total, 0))
    return values


def backward(layers: Layers, values: list[Floats], error: Floats) -> Layers:
    """Return the gradient of each layer, given that of the log odds."""
    gradients = []
    for layer, below in zip(layers[::-1], values[-2::-1], strict=True):
        gradients.append(np.vstack([error.sum(axis=0), below.T @ error]))
        if layer is not layers[0]:
            error = (error @ layer[1:].T) * (below > 0)
    return gradients[::-1]


def fit_network(inputs: Floats, targets: Floats, widths: tuple[int, ...], n_steps: int) -> Layers:
    """Fit the log odds of the targets, by cross-entropy and AdamW.

    `widths` are those of the hidden layers and of the outputs.
    """
    rng = np.random.default_rng(0)
    draw_rows = partial(rng.integers, len(inputs), size=CASES_PER_BATCH)
    sample = np.vstack([inputs[draw_rows()] for _ in range(BATCHES_FOR_SCALING)])
    mean = sample.mean(axis=0, dtype=float).astype(np.float32)
    scale = 1 / (sample.std(axis=0) + np.float32(1e-3))

    shapes = pairwise([len(mean), *widths])
    layers = [rng.normal(0, n**-0.5, (n + 1, m)).astype(np.float32) for n, m in shapes]
    layers[-1] *= 0.1
    # Drawing fresh noise for each batch would cost more than the rest of a step.
    blur = rng.normal(0, INPUT_BLUR, (200_000, len(mean))).astype(np.float32)
    drift = [np.zeros_like(layer) for layer in layers]
    squares = [np.full_like(layer, 1e-3) for layer in layers]
    for step in range(n_steps):
        rate = np.float32(LEARNING_RATE * (1 - step / n_steps))
        rows = draw_rows()
        start = rng.integers(len(blur) - len(rows))
        batch = (inputs.take(rows, axis=0) - mean) * scale + blur[start : start + len(rows)]
        values = forward(layers, batch)
        error = (expit(values[-1]) - targets.take(rows, axis=0)) / len(rows)
        for at, gradient in enumerate(backward(layers, values, error)):
            drift[at] += (1 - MOMENTUM) * (gradient - drift[at])
            squares[at] += (1 - SQUARES_MOMENTUM) * (gradient**2 - squares[at])
            layers[at] -= rate * drift[at] / (np.sqrt(squares[at]) + 1e-8)
            layers[at][1:] *= 1 - rate * WEIGHT_DECAY

    layers[0][1:] *= scale[:, None]
    layers[0][0] -= mean @ layers[0][1:]
    return layers


def flatten(layers: Layers) -> tuple[NDArray[np.int32], Floats]:
    """Return the widths and the weights as the core takes them, rounded as they will be written."""
    last = np.pad(layers[-1], [(0, 0), (0, PADDED_OUTPUTS - layers[-1].shape[1])])
    widths = [len(layer) - 1 for layer in layers] + [PADDED_OUTPUTS]
    weights = np.concatenate([layer.ravel() for layer in [*layers[:-1], last]])
    return np.array(widths, np.int32), weights.astype(float).round(4).astype(np.float32)
